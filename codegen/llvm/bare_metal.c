#include "codegen/llvm/bare_metal.h"

#include <string.h>

#include "ir/support/text.h"

typedef enum float_unit { NO_FPU, F32_FPU, F64_FPU } float_unit;

typedef struct core {
    const char *triple, *name, *llvm_name, *features;
    float_unit fpu;
} core;

/* A Cortex-M's FPU and DSP instructions are optional, and it may be set to trap on an unaligned access. */
#define CORTEX_M "+strict-align"
#define SOFT_FLOAT ",+soft-float,-fpregs"
#define IMAC "+m,+a,+c"

/* A triple's rows are together, and its first is the default. LLVM takes RISC-V's float ABI from the features. */
static const core cores[] = {
    {"thumbv7m-none-eabi", "cortex-m3", "cortex-m3", CORTEX_M SOFT_FLOAT, NO_FPU},
    {"thumbv7em-none-eabi", "cortex-m4", "cortex-m4", CORTEX_M SOFT_FLOAT, NO_FPU},
    {"thumbv7em-none-eabi", "cortex-m7", "cortex-m7", CORTEX_M SOFT_FLOAT, NO_FPU},
    {"thumbv7em-none-eabihf", "cortex-m4", "cortex-m4", CORTEX_M, F32_FPU},
    {"thumbv7em-none-eabihf", "cortex-m7", "cortex-m7", CORTEX_M, F64_FPU},
    {"thumbv8m.main-none-eabi", "cortex-m33", "cortex-m33", CORTEX_M SOFT_FLOAT ",-dsp", NO_FPU},
    {"thumbv8m.main-none-eabihf", "cortex-m33", "cortex-m33", CORTEX_M ",-dsp", F32_FPU},
    {"riscv32-unknown-elf", "rv32imac", "generic-rv32", IMAC, NO_FPU},
    {"riscv32-unknown-elf", "rv32imafc", "generic-rv32", IMAC ",+f", F32_FPU},
    {"riscv32-unknown-elf", "rv32gc", "generic-rv32", IMAC ",+f,+d", F64_FPU},
    {"riscv64-unknown-elf", "rv64imac", "generic-rv64", IMAC, NO_FPU},
    {"riscv64-unknown-elf", "rv64gc", "generic-rv64", IMAC ",+f,+d", F64_FPU},
};

/* A vector must hold a double. The FPU's 32 registers make 16 such pairs, and the integer registers far fewer.
 * An FPU for floats alone has no FMA that doubles could use. */
static const tg_target *create(tg_arena *arena, const core *c) {
    /* As written, LLVM would take "eabihf" for the operating system. */
    const char *triple = tg_arena_own_message(arena, LLVMNormalizeTargetTriple(c->triple));
    tg_target *target = TG_NEW(arena, tg_target, 1);
    *target = (tg_target){.name = c->name,
                          .machine = tg_target_machine_create(arena, triple, c->llvm_name, c->features),
                          .vector_bytes = 8,
                          .vector_registers = c->fpu == NO_FPU ? 8 : 16,
                          .has_fma = c->fpu == F64_FPU,
                          .is_scalar = true,
                          .freestanding = true,
                          .lacks_f32_sqrt = c->fpu == NO_FPU,
                          .lacks_f64_sqrt = c->fpu != F64_FPU};
    return target;
}

const tg_target *tg_target_create_bare_metal(tg_arena *arena, const char *triple, const char *cpu) {
    tg_text choices = {.arena = arena};
    for (const core *c = cores; c < cores + TG_COUNT(cores); c++) {
        if (strcmp(triple, c->triple) != 0) continue;
        if (!cpu || strcmp(cpu, c->name) == 0) return create(arena, c);
        tg_text_printf(&choices, "%s%s", choices.length ? ", " : "", c->name);
    }
    if (!choices.length) return NULL;
    tg_throw(arena->trap, TG_INVALID_ARGUMENT, "unknown cpu \"%s\" for %s: choose from %s", cpu, triple,
             tg_text_string(&choices));
}

const char *tg_bare_metal_triples(tg_arena *arena) {
    tg_text text = {.arena = arena};
    for (int i = 0; i < TG_COUNT(cores); i++)
        if (i == 0 || strcmp(cores[i].triple, cores[i - 1].triple) != 0)
            tg_text_printf(&text, "%s%s", i ? ", " : "", cores[i].triple);
    return tg_text_string(&text);
}
