/* Works around a fault in LLVM 19's AVX2 back end. If it finds out late that a masked load's mask is false throughout
 * one register, as that of `splat(c) & <0, 0, 0, 0, 1, 1, 1, 1>` is, it loads that register with no mask at all. */
#ifndef TG_CODEGEN_LLVM_HIDDEN_MASKS_H
#define TG_CODEGEN_LLVM_HIDDEN_MASKS_H

#include "codegen/llvm/emit.h"

/* Puts each such mask behind a fence, which costs at most a shift. For after the passes, which make some constant. */
void tg_hide_load_masks(tg_emitter *e);

#endif
