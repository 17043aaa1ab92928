/* What schedules and math functions may know about a machine. */
#ifndef TG_CODEGEN_LLVM_TARGET_H
#define TG_CODEGEN_LLVM_TARGET_H

#include <llvm-c/TargetMachine.h>

#include "ir/support/arena.h"
#include "runtime/experiments.h"

typedef struct tg_target {
    const char *name;
    LLVMTargetMachineRef machine;
    int vector_bytes, vector_registers;
    bool has_fma;           /* without it, llvm.fma is a library call */
    bool has_rounding;      /* likewise llvm.floor, llvm.ceil and llvm.roundeven */
    bool has_f16;           /* likewise conversions between half and float */
    bool has_pair_products; /* x86's pmaddwd, which adds two products of 16-bit integers */
    bool has_quad_products; /* x86's vpdpbusd, which adds four products of an unsigned byte and a signed one */
    bool runs_here;
    bool is_scalar;    /* a microcontroller: its vectors are pairs of registers, and its memory is scarce */
    bool freestanding; /* there is no runtime: one thread runs, and services are functions of the module */
    bool lacks_f32_sqrt, lacks_f64_sqrt;
    int sm;           /* of a GPU, such as 80; 0 for a CPU */
    bool allows_tf32; /* f32 contractions may round their operands for the tensor cores */
    tg_experiments experiments;
} tg_target;

/* `name` is as tg_compile_options.cpu. Throws on any other, because LLVM would abort. The arena owns the result. */
const tg_target *tg_target_create_cpu(tg_arena *arena, const char *name);
/* The highest of those names, other than "native", that this machine can run. */
const char *tg_native_level(tg_arena *arena);
/* For a compute capability such as 86. Its code is PTX, which later cards run too, unless it is for 90 and
 * tries Hopper's own instructions. Throws below 75. */
const tg_target *tg_target_create_cuda(tg_arena *arena, int sm, bool allows_tf32, tg_experiments experiments);

/* The arena owns it. LLVM may abort on a CPU or a feature that it does not know. */
LLVMTargetMachineRef tg_target_machine_create(tg_arena *arena, const char *triple, const char *cpu,
                                              const char *features);

/* Registers LLVM's back ends. Any thread may call it, any number of times. */
void tg_llvm_initialize(void);
/* Takes over a string that LLVM returned. */
const char *tg_arena_own_message(tg_arena *arena, char *message);

#endif
