/* The processor is asked directly: the C compiler's own probe lives in a helper library that differs between them. */
#include "runtime/levels.h"
#include "runtime/libc.h"
#include "runtime/support.h"

#if defined(__x86_64__)

typedef struct registers {
    uint32_t a, b, c, d;
} registers;

static registers cpuid(uint32_t leaf) {
    registers r;
    __asm__("cpuid" : "=a"(r.a), "=b"(r.b), "=c"(r.c), "=d"(r.d) : "a"(leaf), "c"(0));
    return r;
}

enum { BASIC, LEAF_7, EXTENDED, WORD_COUNT };
/* Sets of registers, as xgetbv reports those that the system saves when it switches threads. */
enum { YMM = 0x06, ZMM = 0xe6 };

typedef struct machine {
    uint32_t words[WORD_COUNT], saved_registers;
} machine;

/* A hypervisor takes microseconds over each question, so they are asked once. */
static machine describe_machine(void) {
    enum { HAS_XGETBV = 1 << 27 };
    machine m = {{cpuid(1).c, cpuid(0).a >= 7 ? cpuid(7).b : 0, cpuid(0x80000001).c}, 0};
    if (m.words[BASIC] & HAS_XGETBV) __asm__ volatile("xgetbv" : "=a"(m.saved_registers) : "c"(0) : "edx");
    return m;
}

typedef struct feature {
    char name[9];
    uint8_t word, bit, registers;
} feature;

static const feature features[] = {
    {"sse3", BASIC, 0, 0},         {"ssse3", BASIC, 9, 0},        {"fma", BASIC, 12, YMM},
    {"cx16", BASIC, 13, 0},        {"sse4.1", BASIC, 19, 0},      {"sse4.2", BASIC, 20, 0},
    {"movbe", BASIC, 22, 0},       {"popcnt", BASIC, 23, 0},      {"xsave", BASIC, 26, 0},
    {"avx", BASIC, 28, YMM},       {"f16c", BASIC, 29, YMM},      {"bmi", LEAF_7, 3, 0},
    {"avx2", LEAF_7, 5, YMM},      {"bmi2", LEAF_7, 8, 0},        {"avx512f", LEAF_7, 16, ZMM},
    {"avx512dq", LEAF_7, 17, ZMM}, {"avx512cd", LEAF_7, 28, ZMM}, {"avx512bw", LEAF_7, 30, ZMM},
    {"avx512vl", LEAF_7, 31, ZMM}, {"sahf", EXTENDED, 0, 0},      {"lzcnt", EXTENDED, 5, 0}};

static bool has_feature(const machine *m, const char *name, size_t length) {
    for (const feature *f = features; f < features + TG_COUNT(features); f++)
        if (strlen(f->name) == length && strncmp(f->name, name, length) == 0)
            return m->words[f->word] >> f->bit & 1 && (m->saved_registers & f->registers) == f->registers;
    return false;
}

#else

/* AArch64 has one level, which asks for nothing. */
typedef char machine;

static machine describe_machine(void) { return 0; }

static bool has_feature(const machine *m, const char *name, size_t length) {
    (void)m, (void)name, (void)length;
    return false;
}

#endif

/* The first name in the list that the machine lacks, or NULL. */
static const char *missing_feature(const machine *m, const char *list) {
    for (const char *plus = strchr(list, '+'); plus; plus = strchr(plus + 1, '+'))
        if (!has_feature(m, plus + 1, strcspn(plus + 1, ","))) return plus + 1;
    return NULL;
}

int tg_choose_level(const tg_cpu_level *levels, int64_t count, tg_error *error) {
    machine m = describe_machine();
    const char *missing = NULL;
    for (int i = 0; i < count; i++) {
        missing = missing_feature(&m, levels[i].features);
        if (!missing) return i;
    }
    if (missing)
        tg_error_set(
            error, TG_UNSUPPORTED,
            "the library was compiled for the cpu \"%s\", but this machine lacks %.*s: compile it without --cpu",
            levels[count - 1].name, (int)strcspn(missing, ","), missing);
    else
        tg_error_set(error, TG_BAD_FILE, "the library holds no code");
    return -1;
}
