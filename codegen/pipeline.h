/* The passes from a graph to optimised LLVM IR, which the JIT and the ahead-of-time compiler share. */
#ifndef TG_CODEGEN_PIPELINE_H
#define TG_CODEGEN_PIPELINE_H

#include "codegen/host/host.h"
#include "codegen/llvm/object.h"
#include "codegen/placement.h"
#include "runtime/program.h"

typedef struct tg_lowered {
    const tg_module *module; /* the compiler's copy, with any fixed shapes in its signature */
    const tg_stage *stage;   /* with its memory planned */
    tg_emitter *emitter;     /* its module's one external symbol is TG_ENTRY_NAME */
    tg_program_parts parts;  /* without entry and code */
    tg_object object;        /* from tg_lower_to_object(), which uses up the emitter */
} tg_lowered;

/* The arena owns the result. The constants, their order and the slots are the same for every CPU. */
tg_lowered tg_lower_to_llvm(tg_arena *arena, const tg_module *source, const tg_compile_settings *settings,
                            tg_placement placement);
tg_lowered tg_lower_to_object(tg_arena *arena, const tg_module *source, const tg_compile_settings *settings,
                              tg_placement placement);

/* For steps around the pipeline that should be timed like its passes. */
void tg_report_pass(const tg_compile_settings *settings, const char *name, double start_seconds);

#endif
