#include "codegen/llvm/hidden_masks.h"

#include <string.h>

enum { AVX2_BYTES = 32 };

static void hide_mask(tg_emitter *e, LLVMValueRef load) {
    unsigned at = LLVMGetNumArgOperands(load) - 2;
    LLVMValueRef mask = LLVMGetOperand(load, at);
    unsigned long long bytes = LLVMStoreSizeOfType(LLVMGetModuleDataLayout(e->module), tg_element_type_of(load));
    int lanes = tg_lanes_of(load);
    /* Narrower elements have no such instruction, and a lone comparison, as a tail has, shows no lane to be false. */
    if (bytes < 4 || lanes < 2 || LLVMIsConstant(mask) || LLVMIsAICmpInst(mask)) return;
    LLVMPositionBuilderBefore(e->builder, load);
    LLVMTypeRef words = tg_with_lanes(bytes == 4 ? e->i32 : e->i64, lanes);
    LLVMTypeRef floats = tg_with_lanes(bytes == 4 ? e->f32 : e->f64, lanes);
    LLVMValueRef signs = LLVMBuildBitCast(e->builder, LLVMBuildSExt(e->builder, mask, words, ""), floats, "");
    signs =
        LLVMBuildBitCast(e->builder, tg_emit_intrinsic(e, "llvm.arithmetic.fence", &floats, 1, &signs, 1), words, "");
    LLVMSetOperand(load, at, LLVMBuildICmp(e->builder, LLVMIntSLT, signs, LLVMConstNull(words), ""));
}

void tg_hide_load_masks(tg_emitter *e) {
    static const char name[] = "llvm.masked.load";
    if (e->target->sm || e->target->vector_bytes != AVX2_BYTES) return;
    unsigned masked_load = LLVMLookupIntrinsicID(name, strlen(name));
    for (LLVMValueRef f = LLVMGetFirstFunction(e->module); f; f = LLVMGetNextFunction(f)) {
        if (LLVMGetIntrinsicID(f) != masked_load) continue;
        for (LLVMUseRef use = LLVMGetFirstUse(f); use; use = LLVMGetNextUse(use)) hide_mask(e, LLVMGetUser(use));
    }
    LLVMClearInsertionPosition(e->builder);
}
