/* The compiler's state after a pass, for dumps and for the tools that inspect a model. It needs no LLVM header. */
#ifndef TG_CODEGEN_SNAPSHOT_H
#define TG_CODEGEN_SNAPSHOT_H

#include "codegen/compile.h"
#include "codegen/kernel/kernel.h"
#include "ir/text/tg.h"

typedef enum tg_product {
    TG_GIVES_GRAPH,
    TG_GIVES_STAGE,
    TG_GIVES_KERNELS,
    TG_GIVES_LLVM,
    TG_GIVES_PTX,
    TG_GIVES_ASSEMBLY,
} tg_product;

typedef struct tg_pass_info {
    const char *name;
    const char *stage; /* what users call the state after it, or NULL */
    tg_product product;
    bool is_optional;
} tg_pass_info;

/* Each pass in turn, and then NULL. */
const tg_pass_info *tg_pass_at(int index);

/* What no pass has made yet is NULL. */
typedef struct tg_snapshot {
    const tg_pass_info *pass; /* the last that ran */
    tg_module *module;
    bool can_be_evaluated; /* the pass gives a graph, with the source's ports */
    const tg_stage *stage;
    const tg_kernels *kernels;
    const char *llvm, *ptx, *assembly;
    const char *target; /* as "x86-64-v3" or "sm_80" */
    bool runs_here;     /* this machine can run the code for its CPU */
} tg_snapshot;

/* Both work on a copy of the source, which the arena owns. The first runs the pipeline up to a stage or a pass, and the
 * second runs a list of graph passes in its order. The machines that the settings name need not be present. */
tg_snapshot tg_snapshot_at(tg_arena *arena, const tg_module *source, const tg_compile_settings *settings,
                           const char *stage);
tg_snapshot tg_snapshot_after(tg_arena *arena, const tg_module *source, const tg_compile_settings *settings,
                              const char *passes);

/* What the last pass gave. `aside` takes the large constants of a graph, which with NULL are left out. */
void tg_snapshot_print(tg_text *text, const tg_snapshot *snapshot, tg_constant_store *aside);

#endif
