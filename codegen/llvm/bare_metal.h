/* The microcontrollers that code can be generated for: Cortex-M and RISC-V. */
#ifndef TG_CODEGEN_LLVM_BARE_METAL_H
#define TG_CODEGEN_LLVM_BARE_METAL_H

#include "codegen/llvm/target.h"

/* NULL if the triple is not one of theirs. Throws if the CPU is not one of the triple's; NULL picks its plainest. */
const tg_target *tg_target_create_bare_metal(tg_arena *arena, const char *triple, const char *cpu);
/* For a message. */
const char *tg_bare_metal_triples(tg_arena *arena);

#endif
