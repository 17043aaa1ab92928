/* From a user's settings to the machines that code is generated for. Throws on a setting that cannot be met. */
#ifndef TG_CODEGEN_PLACEMENT_H
#define TG_CODEGEN_PLACEMENT_H

#include "codegen/compile.h"
#include "codegen/llvm/target.h"

typedef struct tg_placement {
    const tg_target *cpu; /* NULL for the reference evaluator */
    const tg_target *gpu; /* NULL if the kernels run on the CPU too */
    int ordinal;
} tg_placement;

/* For code that will run in this process. */
tg_placement tg_place_here(tg_arena *arena, const tg_compile_settings *settings);
/* For code that is only looked at, so the machines need not be present. */
tg_placement tg_place_for_dump(tg_arena *arena, const tg_compile_settings *settings, bool needs_gpu);
/* For a library, which finds its GPU when it runs. NULL if it is for the CPU. */
const tg_target *tg_gpu_for_library(tg_arena *arena, const tg_compile_settings *settings);
/* The name of a setting that is given and that only a GPU takes, or NULL. */
const char *tg_gpu_setting_in(const tg_compile_settings *settings);

#endif
