#include "codegen/snapshot.h"

/* Larger constants are dumped without their values. */
enum { DUMPED_ELEMENTS = 1024 };

static void print_graph(tg_text *text, const tg_snapshot *snapshot, tg_constant_store *aside) {
    tg_module_print_with(text, snapshot->module, DUMPED_ELEMENTS, snapshot->can_be_evaluated ? aside : NULL);
    if (!snapshot->can_be_evaluated)
        tg_text_printf(text, "# This text does not run again: only the compiler can join its strings or pairs.\n");
}

void tg_snapshot_print(tg_text *text, const tg_snapshot *snapshot, tg_constant_store *aside) {
    switch (snapshot->pass->product) {
    case TG_GIVES_GRAPH: print_graph(text, snapshot, aside); break;
    case TG_GIVES_STAGE: tg_stage_print(text, snapshot->stage); break;
    case TG_GIVES_KERNELS:
        for (int i = 0; i < snapshot->kernels->all.count; i++) tg_kernel_print(text, snapshot->kernels->all.items[i]);
        break;
    case TG_GIVES_LLVM: tg_text_printf(text, "%s", snapshot->llvm); break;
    case TG_GIVES_PTX: tg_text_printf(text, "%s", snapshot->ptx); break;
    case TG_GIVES_ASSEMBLY: tg_text_printf(text, "%s", snapshot->assembly); break;
    }
}
