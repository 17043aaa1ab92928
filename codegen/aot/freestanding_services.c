/* The services of runtime/abi.h, for a program whose sizes are all known. Every request for memory is a constant in the
 * host program, so the workspace is laid out by reading the calls: the slots in turn, and then the largest scratch. */
#include "codegen/aot/freestanding_function.h"

/* Parameters, as in tg_services. */
enum { CALL = 0, OUTPUT_INDEX = 1, SLOT = 1, SLOT_BYTES = 2, MESSAGE = 1, VALUES = 2 };
enum { KERNEL = 1, ARGUMENTS = 2, ITEMS = 3, SCRATCH_BYTES = 5 };

static int64_t constant_argument(tg_emitter *e, LLVMUseRef call, int index) {
    LLVMValueRef argument = LLVMGetOperand(LLVMGetUser(call), index);
    if (!LLVMIsAConstantInt(argument) || LLVMConstIntGetSExtValue(argument) < 0)
        tg_throw(e->arena->trap, TG_UNSUPPORTED,
                 "a freestanding object needs static shapes, but the size of a value within depends on data");
    return LLVMConstIntGetSExtValue(argument);
}

/* Returns the offset. A total that overflows stays the largest, and is refused later. */
static int64_t reserve(tg_freestanding_function *f, int64_t size_bytes) {
    int64_t offset = f->workspace_bytes, padding = -size_bytes & (tg_workspace_alignment(f->e->target) - 1);
    f->workspace_bytes = size_bytes > INT64_MAX - offset - padding ? INT64_MAX : offset + size_bytes + padding;
    return offset;
}

static LLVMValueRef callers_memory(tg_emitter *e, LLVMValueRef word) {
    LLVMValueRef call = LLVMGetParam(tg_current_function(e), CALL);
    LLVMValueRef words = tg_emit_read_word(e, e->pointer, call, TG_WORD_OF(tg_call, code));
    return tg_emit_load(e, e->pointer, 0, tg_emit_address(e, e->i64, words, word), NULL);
}

static LLVMValueRef workspace_at(tg_emitter *e, LLVMValueRef offset) {
    return LLVMBuildInBoundsGEP2(e->builder, e->i8, callers_memory(e, tg_i64(e, TG_WORKSPACE_WORD)), &offset, 1, "");
}

static void define_output(tg_freestanding_function *f, LLVMValueRef service) {
    tg_emitter *e = f->e;
    LLVMValueRef word = tg_emit_add(e, LLVMGetParam(service, OUTPUT_INDEX), tg_i64(e, TG_FIRST_OUTPUT_WORD));
    LLVMBuildRet(e->builder, callers_memory(e, word));
}

/* Each slot is asked for in one place, where its offset takes the place of its number. */
static void define_workspace(tg_freestanding_function *f, LLVMValueRef service) {
    tg_emitter *e = f->e;
    for (LLVMUseRef call = LLVMGetFirstUse(service); call; call = LLVMGetNextUse(call))
        LLVMSetOperand(LLVMGetUser(call), SLOT, tg_i64(e, reserve(f, constant_argument(e, call, SLOT_BYTES))));
    LLVMBuildRet(e->builder, workspace_at(e, LLVMGetParam(service, SLOT)));
}

static void define_launch(tg_freestanding_function *f, LLVMValueRef service) {
    tg_emitter *e = f->e;
    int64_t scratch_bytes = 0;
    for (LLVMUseRef call = LLVMGetFirstUse(service); call; call = LLVMGetNextUse(call)) {
        scratch_bytes = tg_max(scratch_bytes, constant_argument(e, call, SCRATCH_BYTES));
        LLVMValueRef launcher = LLVMGetBasicBlockParent(LLVMGetInstructionParent(LLVMGetUser(call)));
        tg_add_attribute(e, launcher, LLVMAttributeFunctionIndex, "alwaysinline");
    }
    LLVMValueRef items = LLVMGetParam(service, ITEMS), zero = tg_i64(e, 0);
    tg_branch has_work = tg_emit_if(e, tg_emit_icmp(e, LLVMIntSGT, items, zero));
    LLVMTypeRef types[] = {e->pointer, e->i64, e->i64, e->pointer};
    LLVMValueRef scratch = workspace_at(e, tg_i64(e, reserve(f, scratch_bytes)));
    LLVMValueRef arguments[] = {LLVMGetParam(service, ARGUMENTS), zero, items, scratch};
    LLVMBuildCall2(e->builder, LLVMFunctionType(e->none, types, TG_COUNT(types), false), LLVMGetParam(service, KERNEL),
                   arguments, TG_COUNT(arguments), "");
    tg_emit_end_if(e, &has_work);
    LLVMBuildRet(e->builder, LLVMConstInt(e->i8, true, false));
}

static void define_fail(tg_freestanding_function *f, LLVMValueRef service) {
    tg_emitter *e = f->e;
    for (LLVMUseRef call = LLVMGetFirstUse(service); call; call = LLVMGetNextUse(call)) {
        LLVMValueRef text = LLVMGetInitializer(LLVMGetOperand(LLVMGetUser(call), MESSAGE));
        size_t length;
        if (!LLVMIsNull(text))
            f->message_bytes = tg_max(f->message_bytes, tg_message_bytes(LLVMGetAsString(text, &length)));
    }
    LLVMValueRef to = callers_memory(e, tg_i64(e, TG_MESSAGE_WORD));
    tg_emit_message(e, to, LLVMGetParam(service, MESSAGE), LLVMGetParam(service, VALUES));
    LLVMBuildRetVoid(e->builder);
}

void tg_define_services(tg_freestanding_function *function) {
    static const struct {
        int word;
        void (*define)(tg_freestanding_function *, LLVMValueRef);
    } services[] = {{TG_WORD_OF(tg_services, output), define_output},
                    {TG_WORD_OF(tg_services, workspace), define_workspace},
                    {TG_WORD_OF(tg_services, launch), define_launch},
                    {TG_WORD_OF(tg_services, fail), define_fail}};
    tg_emitter *e = function->e;
    for (int i = 0; i < TG_COUNT(services); i++) {
        LLVMValueRef service = tg_declared_service(e, services[i].word);
        if (!service) continue;
        LLVMSetLinkage(service, LLVMInternalLinkage);
        tg_add_attribute(e, service, LLVMAttributeFunctionIndex, "alwaysinline");
        LLVMPositionBuilderAtEnd(e->builder, LLVMAppendBasicBlockInContext(e->context, service, "entry"));
        services[i].define(function, service);
    }
    if (!function->workspace_bytes) reserve(function, 1);
}
