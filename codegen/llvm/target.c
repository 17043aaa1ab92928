/* The machines that code can be generated for, and which of them this machine can run. */
#include "codegen/llvm/target.h"

#include <llvm-c/Core.h>
#include <pthread.h>
#include <string.h>

#include "runtime/fork.h"

#define X86_TRIPLE "x86_64-unknown-linux-gnu"
#define ARM_TRIPLE "aarch64-unknown-linux-gnu"
#define X86_V2 "+cx16,+popcnt,+sahf,+sse3,+ssse3,+sse4.1,+sse4.2"
#define X86_V3 X86_V2 ",+avx,+avx2,+bmi,+bmi2,+f16c,+fma,+lzcnt,+movbe,+xsave"
#define X86_V4 X86_V3 ",+avx512f,+avx512bw,+avx512cd,+avx512dq,+avx512vl"

typedef struct cpu_model {
    const char *name, *triple, *llvm_name, *features;
} cpu_model;

static const cpu_model models[] = {
    {"x86-64", X86_TRIPLE, "x86-64", ""},           {"x86-64-v2", X86_TRIPLE, "x86-64-v2", X86_V2},
    {"x86-64-v3", X86_TRIPLE, "x86-64-v3", X86_V3}, {"x86-64-v4", X86_TRIPLE, "x86-64-v4", X86_V4},
    {"aarch64", ARM_TRIPLE, "generic", ""},
};

static void initialize_llvm(void) {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeX86AsmParser(); /* for the runtime's inline assembly */
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64Target();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmPrinter();
    LLVMInitializeAArch64AsmParser();
    LLVMInitializeARMTargetInfo();
    LLVMInitializeARMTarget();
    LLVMInitializeARMTargetMC();
    LLVMInitializeARMAsmPrinter();
    LLVMInitializeRISCVTargetInfo();
    LLVMInitializeRISCVTarget();
    LLVMInitializeRISCVTargetMC();
    LLVMInitializeRISCVAsmPrinter();
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
}

void tg_llvm_initialize(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    tg_delay_forks();
    pthread_once(&once, initialize_llvm);
    tg_allow_forks();
}

static void dispose_message(void *message) { LLVMDisposeMessage(message); }

const char *tg_arena_own_message(tg_arena *arena, char *message) {
    tg_arena_defer(arena, dispose_message, message);
    return message;
}

/* Feature lists are as LLVM writes them: "+avx,-avx2". */
static const char *next_feature(const char *list) {
    list += strcspn(list, ",");
    return *list ? list + 1 : list;
}

static bool has_feature(const char *list, const char *feature) {
    size_t length = strcspn(feature, ",");
    for (; *list; list = next_feature(list))
        if (strcspn(list, ",") == length && strncmp(list, feature, length) == 0) return true;
    return false;
}

static bool has_features(const char *list, const char *wanted) {
    for (; *wanted; wanted = next_feature(wanted))
        if (!has_feature(list, wanted)) return false;
    return true;
}

static bool same_architecture(const char *triple, const char *other) {
    return strncmp(triple, other, strcspn(triple, "-") + 1) == 0;
}

static cpu_model host_model(tg_arena *arena) {
    cpu_model host = {.name = "native"};
    host.triple = tg_arena_own_message(arena, LLVMGetDefaultTargetTriple());
    host.llvm_name = tg_arena_own_message(arena, LLVMGetHostCPUName());
    host.features = tg_arena_own_message(arena, LLVMGetHostCPUFeatures());
    return host;
}

static const cpu_model *find_model(tg_arena *arena, const char *name, const cpu_model *host) {
    if (!name || strcmp(name, host->name) == 0) return host;
    for (int i = 0; i < TG_COUNT(models); i++)
        if (strcmp(name, models[i].name) == 0) return &models[i];
    tg_throw(arena->trap, TG_INVALID_ARGUMENT,
             "unknown cpu \"%s\": choose native, x86-64, x86-64-v2, x86-64-v3, x86-64-v4 or aarch64", name);
}

static bool can_run(const cpu_model *machine, const cpu_model *code) {
    return same_architecture(code->triple, machine->triple) && has_features(machine->features, code->features);
}

static const cpu_model *highest_level(tg_arena *arena, const cpu_model *machine) {
    for (int i = TG_COUNT(models) - 1; i >= 0; i--)
        if (can_run(machine, &models[i])) return &models[i];
    tg_throw(arena->trap, TG_UNSUPPORTED, "cannot generate code for %s: only for x86-64 and AArch64", machine->triple);
}

const char *tg_native_level(tg_arena *arena) {
    cpu_model host = host_model(arena);
    return highest_level(arena, &host)->name;
}

/* Only whole levels count, so that the JIT and a compiled library give the same bits on the same CPU. */
static tg_target describe(const cpu_model *level) {
    if (same_architecture(level->triple, ARM_TRIPLE))
        return (tg_target){
            .vector_bytes = 16, .vector_registers = 32, .has_fma = true, .has_rounding = true, .has_f16 = true};
    tg_target target = {.vector_bytes = 16, .vector_registers = 16, .has_pair_products = true};
    if (has_feature(level->features, "+avx2")) target.vector_bytes = 32;
    if (has_feature(level->features, "+avx512f")) {
        target.vector_bytes = 64;
        target.vector_registers = 32;
    }
    target.has_fma = has_feature(level->features, "+fma");
    target.has_rounding = has_feature(level->features, "+sse4.1");
    target.has_f16 = has_feature(level->features, "+f16c");
    return target;
}

static void dispose_machine(void *machine) { LLVMDisposeTargetMachine(machine); }

LLVMTargetMachineRef tg_target_machine_create(tg_arena *arena, const char *triple, const char *cpu,
                                              const char *features) {
    tg_llvm_initialize();
    LLVMTargetRef back_end;
    char *why;
    if (LLVMGetTargetFromTriple(triple, &back_end, &why))
        tg_throw(arena->trap, TG_UNSUPPORTED, "cannot generate code for %s: %s", triple,
                 tg_arena_own_message(arena, why));
    tg_delay_forks();
    LLVMTargetMachineRef machine = LLVMCreateTargetMachine(back_end, triple, cpu, features, LLVMCodeGenLevelDefault,
                                                           LLVMRelocPIC, LLVMCodeModelSmall);
    tg_allow_forks();
    if (!machine) tg_throw(arena->trap, TG_UNSUPPORTED, "cannot generate code for %s", triple);
    tg_arena_defer(arena, dispose_machine, machine);
    return machine;
}

const tg_target *tg_target_create_cpu(tg_arena *arena, const char *name) {
    tg_llvm_initialize();
    cpu_model host = host_model(arena);
    const cpu_model *model = find_model(arena, name, &host);
    tg_target *target = TG_NEW(arena, tg_target, 1);
    *target = describe(highest_level(arena, model));
    /* No level has these, but integers are exact with them or without. */
    target->has_quad_products = has_feature(model->features, target->vector_bytes == 64 ? "+avx512vnni" : "+avxvnni");
    target->name = model->name;
    target->machine = tg_target_machine_create(arena, model->triple, model->llvm_name, model->features);
    target->runs_here = can_run(&host, model);
    return target;
}

const tg_target *tg_target_create_cuda(tg_arena *arena, int sm, bool allows_tf32, tg_experiments experiments) {
    /* What every supported LLVM knows. PTX 7.8 is the first with all of them, and needs driver 520. */
    static const int known[] = {90, 89, 86, 80, 75};
    int chosen = 0;
    while (chosen < TG_COUNT(known) && known[chosen] > sm) chosen++;
    if (chosen == TG_COUNT(known))
        tg_throw(arena->trap, TG_UNSUPPORTED, "cannot generate code for sm_%d: the oldest GPU is sm_75", sm);
    if (sm != 90) experiments &= ~(1U << TG_TRY_HOPPER);
    bool is_hopper = tg_tries(experiments, TG_TRY_HOPPER);

    tg_target *target = TG_NEW(arena, tg_target, 1);
    *target = (tg_target){.name = tg_arena_printf(arena, "sm_%d%s", known[chosen], is_hopper ? "a" : ""),
                          .vector_bytes = 16,
                          .has_fma = true,
                          .has_rounding = true,
                          .has_f16 = true,
                          .sm = known[chosen],
                          .allows_tf32 = allows_tf32,
                          .experiments = experiments};
    target->machine =
        tg_target_machine_create(arena, "nvptx64-nvidia-cuda", target->name, is_hopper ? "+ptx80" : "+ptx78");
    return target;
}
