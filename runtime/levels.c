/* The processor is asked directly: the C compiler's own probe lives in a helper library that differs between them. */
#include "runtime/levels.h"
#include "runtime/libc.h"
#include "runtime/support.h"

/* A bit in one of the words that the machine describes itself with. */
typedef struct feature {
    char name[17];
    uint8_t word, bit;
    uint8_t needs; /* the feature is of use only if the system has switched on all of these */
} feature;

#if defined(__x86_64__)

enum { BASIC_C, LEAF7_B, LEAF7_C, LEAF7_D, LEAF7_1_A, LEAF7_1_D, EXTENDED_C, WORD_COUNT };
enum { YMM = 1, ZMM = 2, APX = 4 };

/* clang-format off */
static const feature features[] = {
    {"sse3", BASIC_C, 0, 0},            {"pclmul", BASIC_C, 1, 0},          {"ssse3", BASIC_C, 9, 0},
    {"fma", BASIC_C, 12, YMM},          {"cx16", BASIC_C, 13, 0},           {"sse4.1", BASIC_C, 19, 0},
    {"sse4.2", BASIC_C, 20, 0},         {"movbe", BASIC_C, 22, 0},          {"popcnt", BASIC_C, 23, 0},
    {"avx", BASIC_C, 28, YMM},          {"f16c", BASIC_C, 29, YMM},
    {"bmi", LEAF7_B, 3, 0},             {"avx2", LEAF7_B, 5, YMM},          {"bmi2", LEAF7_B, 8, 0},
    {"avx512f", LEAF7_B, 16, ZMM},      {"avx512dq", LEAF7_B, 17, ZMM},     {"adx", LEAF7_B, 19, 0},
    {"avx512ifma", LEAF7_B, 21, ZMM},   {"avx512cd", LEAF7_B, 28, ZMM},     {"avx512bw", LEAF7_B, 30, ZMM},
    {"avx512vl", LEAF7_B, 31, ZMM},
    {"avx512vbmi", LEAF7_C, 1, ZMM},    {"avx512vbmi2", LEAF7_C, 6, ZMM},   {"gfni", LEAF7_C, 8, 0},
    {"vpclmulqdq", LEAF7_C, 10, YMM},   {"avx512vnni", LEAF7_C, 11, ZMM},   {"avx512bitalg", LEAF7_C, 12, ZMM},
    {"avx512vpopcntdq", LEAF7_C, 14, ZMM},
    {"avx512fp16", LEAF7_D, 23, ZMM},
    {"avxvnni", LEAF7_1_A, 4, YMM},     {"avx512bf16", LEAF7_1_A, 5, ZMM},  {"avxifma", LEAF7_1_A, 23, YMM},
    {"avxvnniint8", LEAF7_1_D, 4, YMM}, {"avxneconvert", LEAF7_1_D, 5, YMM}, {"avxvnniint16", LEAF7_1_D, 10, YMM},
    {"egpr", LEAF7_1_D, 21, APX},
    {"sahf", EXTENDED_C, 0, 0},         {"lzcnt", EXTENDED_C, 5, 0},        {"sse4a", EXTENDED_C, 6, 0},
    {"xop", EXTENDED_C, 11, YMM},       {"fma4", EXTENDED_C, 16, YMM},      {"tbm", EXTENDED_C, 21, 0},
};
/* clang-format on */

typedef struct registers {
    uint32_t a, b, c, d;
} registers;

static registers cpuid(uint32_t leaf, uint32_t subleaf) {
    registers r;
    __asm__("cpuid" : "=a"(r.a), "=b"(r.b), "=c"(r.c), "=d"(r.d) : "a"(leaf), "c"(subleaf));
    return r;
}

/* The registers that the system saves when it switches threads. */
static unsigned saved_registers(uint32_t basic_c) {
    enum { HAS_XGETBV = 1 << 27, YMM_STATE = 0x6, ZMM_STATE = 0xe6, APX_STATE = 1 << 19 };
    uint32_t state = 0, high;
    if (basic_c & HAS_XGETBV) __asm__ volatile("xgetbv" : "=a"(state), "=d"(high) : "c"(0));
    return ((state & YMM_STATE) == YMM_STATE ? YMM : 0) | ((state & ZMM_STATE) == ZMM_STATE ? ZMM : 0) |
           (state & APX_STATE ? APX : 0);
}

static unsigned describe_machine(uint64_t out_words[WORD_COUNT]) {
    registers basic = cpuid(1, 0), leaf7 = {0}, leaf7_1 = {0};
    if (cpuid(0, 0).a >= 7) leaf7 = cpuid(7, 0);
    if (leaf7.a >= 1) leaf7_1 = cpuid(7, 1);
    out_words[BASIC_C] = basic.c;
    out_words[LEAF7_B] = leaf7.b;
    out_words[LEAF7_C] = leaf7.c;
    out_words[LEAF7_D] = leaf7.d;
    out_words[LEAF7_1_A] = leaf7_1.a;
    out_words[LEAF7_1_D] = leaf7_1.d;
    out_words[EXTENDED_C] = cpuid(0x80000001, 0).c;
    return saved_registers(basic.c);
}

#else

/* AArch64, where Linux reports only what can be used. */
enum { HWCAP, HWCAP2, WORD_COUNT };

static const feature features[] = {
    {"crc", HWCAP, 7, 0},      {"lse", HWCAP, 8, 0},        {"fullfp16", HWCAP, 10, 0}, {"rdm", HWCAP, 12, 0},
    {"rcpc", HWCAP, 15, 0},    {"complxnum", HWCAP, 14, 0}, {"sha3", HWCAP, 17, 0},     {"dotprod", HWCAP, 20, 0},
    {"fp16fml", HWCAP, 23, 0}, {"sve", HWCAP, 22, 0},       {"sve2", HWCAP2, 1, 0},     {"i8mm", HWCAP2, 13, 0},
    {"bf16", HWCAP2, 14, 0},
};

static unsigned describe_machine(uint64_t out_words[WORD_COUNT]) {
    out_words[HWCAP] = getauxval(AT_HWCAP);
    out_words[HWCAP2] = getauxval(AT_HWCAP2);
    return 0;
}

#endif

static bool lists(const char *list, const char *name) {
    size_t length = strlen(name);
    for (const char *plus = strchr(list, '+'); plus; plus = strchr(plus + 1, '+'))
        if (strncmp(plus + 1, name, length) == 0 && (plus[1 + length] == ',' || !plus[1 + length])) return true;
    return false;
}

/* NULL if there is none. */
static const char *missing_feature(const tg_cpu_level *level, const uint64_t *words, unsigned switched_on) {
    for (const feature *f = features; f < features + TG_COUNT(features); f++) {
        bool usable = words[f->word] >> f->bit & 1 && !(f->needs & ~switched_on);
        if (!usable && lists(level->features, f->name)) return f->name;
    }
    return NULL;
}

int tg_choose_level(const tg_cpu_level *levels, int64_t count, tg_error *error) {
    uint64_t words[WORD_COUNT];
    unsigned switched_on = describe_machine(words);
    for (int i = 0; i < count; i++)
        if (!missing_feature(&levels[i], words, switched_on)) return i;
    if (count > 0)
        tg_error_set(error, TG_UNSUPPORTED,
                     "the library was compiled for the cpu \"%s\", but this machine lacks %s: compile it without --cpu",
                     levels[count - 1].name, missing_feature(&levels[count - 1], words, switched_on));
    else
        tg_error_set(error, TG_BAD_FILE, "the library holds no code");
    return -1;
}
