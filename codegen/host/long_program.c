/* LLVM allocates registers in time that grows with the live values times the blocks, and a host program has some of
 * each for every step. A long one spends its time in kernels, so its values go to the stack, and it is compiled the
 * quick way. */
#include "codegen/host/host.h"

enum { MOST_OPTIMIZED_BLOCKS = 128 };

static LLVMValueRef first_after_phis(LLVMValueRef instruction) {
    while (LLVMIsAPHINode(instruction)) instruction = LLVMGetNextInstruction(instruction);
    return instruction;
}

static LLVMValueRef spill(tg_emitter *e, LLVMValueRef value) {
    LLVMPositionBuilderBefore(e->builder, LLVMGetNextInstruction(value));
    LLVMValueRef place = tg_emit_alloca(e, LLVMTypeOf(value));
    LLVMPositionBuilderBefore(e->builder, first_after_phis(LLVMGetNextInstruction(value)));
    tg_emit_set(e, place, value);
    return place;
}

/* Has each user in another block load the value. */
static void confine_to_block(tg_emitter *e, LLVMValueRef value) {
    LLVMValueRef place = NULL;
    for (LLVMUseRef use = LLVMGetFirstUse(value), next; use; use = next) {
        next = LLVMGetNextUse(use);
        LLVMValueRef user = LLVMGetUser(use);
        if (LLVMGetInstructionParent(user) == LLVMGetInstructionParent(value) || LLVMIsAPHINode(user)) continue;
        if (!place) place = spill(e, value);
        int operand = 0;
        while (LLVMGetOperandUse(user, (unsigned)operand) != use) operand++;
        LLVMPositionBuilderBefore(e->builder, user);
        LLVMSetOperand(user, (unsigned)operand, tg_emit_get(e, place));
    }
}

void tg_ease_long_host(tg_emitter *e) {
    LLVMValueRef entry = LLVMGetNamedFunction(e->module, TG_ENTRY_NAME);
    if (e->target->freestanding || LLVMCountBasicBlocks(entry) <= MOST_OPTIMIZED_BLOCKS) return;
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(entry); block; block = LLVMGetNextBasicBlock(block))
        for (LLVMValueRef value = LLVMGetFirstInstruction(block); value; value = LLVMGetNextInstruction(value))
            if (!LLVMIsAAllocaInst(value)) confine_to_block(e, value);
    tg_add_attribute(e, entry, LLVMAttributeFunctionIndex, "noinline");
    tg_add_attribute(e, entry, LLVMAttributeFunctionIndex, "optnone");
}
