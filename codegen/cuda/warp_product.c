#include "codegen/cuda/warp_product.h"

#include "codegen/math/real.h"

enum { MATRICES = 4, SUMS = 4, MOST_ARGUMENTS = 10 };

void tg_emit_load_matrices(tg_emitter *e, LLVMValueRef cell, bool transposed, LLVMValueRef out_registers[4]) {
    const char *name = transposed ? "llvm.nvvm.ldmatrix.sync.aligned.m8n8.x4.trans.b16"
                                  : "llvm.nvvm.ldmatrix.sync.aligned.m8n8.x4.b16";
    LLVMValueRef all = tg_emit_intrinsic(e, name, (LLVMTypeRef[]){LLVMTypeOf(cell)}, 1, &cell, 1);
    for (int i = 0; i < MATRICES; i++) out_registers[i] = LLVMBuildExtractValue(e->builder, all, i, "");
}

/* Left to themselves, the tensor cores would truncate an f32. */
LLVMValueRef tg_as_warp_operand(tg_emitter *e, tg_dtype dtype, LLVMValueRef word) {
    if (dtype == TG_BF16) return word;
    if (dtype == TG_F16)
        return LLVMBuildBitCast(e->builder, word, LLVMVectorType(LLVMHalfTypeInContext(e->context), 2), "");
    LLVMValueRef real = tg_from_bits(e, word);
    return tg_emit_intrinsic(e, "llvm.nvvm.f2tf32.rna", NULL, 0, &real, 1);
}

void tg_emit_warp_product(tg_emitter *e, tg_dtype dtype, int chunks, const LLVMValueRef *left,
                          const LLVMValueRef *right, LLVMValueRef sums[4]) {
    const char *name = dtype == TG_F32    ? "llvm.nvvm.mma.m16n8k8.row.col.tf32"
                       : dtype == TG_BF16 ? "llvm.nvvm.mma.m16n8k16.row.col.bf16"
                       : chunks == 2      ? "llvm.nvvm.mma.m16n8k16.row.col.f32.f32"
                                          : "llvm.nvvm.mma.m16n8k8.row.col.f32.f32";
    LLVMValueRef arguments[MOST_ARGUMENTS];
    int count = 0;
    for (int i = 0; i < 2 * chunks; i++) arguments[count++] = left[i];
    for (int i = 0; i < chunks; i++) arguments[count++] = right[i];
    for (int i = 0; i < SUMS; i++) arguments[count++] = sums[i];
    LLVMValueRef result = tg_emit_intrinsic(e, name, NULL, 0, arguments, count);
    for (int i = 0; i < SUMS; i++) sums[i] = LLVMBuildExtractValue(e->builder, result, i, "");
}
