/* The function that a user calls: it checks the arguments, and hands them and the weights to the host program.
 *
 *     int NAME(void *workspace, size_t workspace_bytes, INPUTS..., OUTPUTS..., NAME_error *error); */
#include "codegen/aot/freestanding_function.h"
#include "codegen/math/real.h"

enum { WORKSPACE, WORKSPACE_BYTES, FIRST_PORT };

typedef struct entry {
    tg_freestanding_function *f;
    tg_emitter *e;
    LLVMValueRef function, error;
    LLVMTypeRef size_type;
} entry;

static LLVMValueRef status(tg_emitter *e, tg_status value) { return LLVMConstInt(e->i32, value, false); }

static void refuse_if(const entry *n, LLVMValueRef condition, const char *message) {
    tg_emitter *e = n->e;
    n->f->message_bytes = tg_max(n->f->message_bytes, tg_message_bytes(message));
    tg_branch refused = tg_emit_if(e, condition);
    tg_emit_message(e, n->error, LLVMBuildGlobalString(e->builder, message, "message"), LLVMConstNull(e->pointer));
    LLVMBuildRet(e->builder, status(e, TG_INVALID_ARGUMENT));
    tg_emit_end_if(e, &refused);
}

static void check_pointer(const entry *n, LLVMValueRef pointer, int alignment, const char *what) {
    tg_emitter *e = n->e;
    LLVMValueRef address = LLVMBuildPtrToInt(e->builder, pointer, n->size_type, "");
    LLVMValueRef misaligned = tg_icmp_k(e, LLVMIntNE, tg_int_k(e, LLVMAnd, address, alignment - 1), 0);
    refuse_if(n, LLVMBuildIsNull(e->builder, pointer, ""), tg_arena_printf(e->arena, "%s is NULL", what));
    refuse_if(n, misaligned, tg_arena_printf(e->arena, "%s is not aligned to %d bytes", what, alignment));
}

static LLVMValueRef checked_workspace(const entry *n) {
    tg_emitter *e = n->e;
    LLVMValueRef workspace = LLVMGetParam(n->function, WORKSPACE);
    check_pointer(n, workspace, tg_workspace_alignment(e->target), "the workspace");
    refuse_if(n, tg_icmp_k(e, LLVMIntULT, LLVMGetParam(n->function, WORKSPACE_BYTES), n->f->workspace_bytes),
              tg_arena_printf(e->arena, "the workspace is smaller than %lld bytes", (long long)n->f->workspace_bytes));
    return workspace;
}

/* An empty tensor may be NULL, which the host program would take for a failure. */
static LLVMValueRef checked_port(const entry *n, int index) {
    tg_arena *arena = n->e->arena;
    const tg_port *port = tg_port_at(&n->f->parts, index);
    if (tg_port_elements(port) == 0) return LLVMGetParam(n->function, WORKSPACE);
    tg_text what = {.arena = arena};
    tg_text_printf(&what, "%s \"", index < n->f->parts.input_count ? "input" : "output");
    for (const char *c = port->name; *c; c++) tg_text_printf(&what, "%s%c", *c == '{' ? "{" : "", *c);
    tg_text_printf(&what, "\"");
    LLVMValueRef data = LLVMGetParam(n->function, FIRST_PORT + index);
    check_pointer(n, data, (int)tg_dtype_alignment(port->dtype), tg_text_string(&what));
    return data;
}

/* With no address of their own, equal weights are merged. */
static LLVMValueRef define_weights(tg_emitter *e, const tg_tensor *tensor) {
    size_t size_bytes = tg_tensor_size_bytes(tensor);
    LLVMValueRef bytes = LLVMConstStringInContext2(e->context, tg_tensor_data(tensor), size_bytes, true);
    LLVMValueRef global = LLVMAddGlobal(e->module, LLVMTypeOf(bytes), "weights");
    LLVMSetInitializer(global, bytes);
    LLVMSetGlobalConstant(global, true);
    LLVMSetLinkage(global, LLVMPrivateLinkage);
    LLVMSetUnnamedAddress(global, LLVMGlobalUnnamedAddr);
    LLVMSetAlignment(global, tg_workspace_alignment(e->target));
    return global;
}

/* Words on the stack, which a field of the tg_call points to. They are gone once the host program is inlined. */
static LLVMValueRef add_words(tg_emitter *e, LLVMValueRef call, int field, int count) {
    LLVMValueRef words = tg_emit_alloca(e, LLVMArrayType2(e->i64, count));
    tg_emit_write_word(e, words, call, field);
    return words;
}

static LLVMValueRef emit_call_record(const entry *n) {
    tg_emitter *e = n->e;
    const tg_program_parts *parts = &n->f->parts;
    LLVMValueRef call = tg_emit_alloca(e, LLVMArrayType2(e->i64, sizeof(tg_call) / sizeof(int64_t)));
    LLVMValueRef memory = add_words(e, call, TG_WORD_OF(tg_call, code), TG_FIRST_OUTPUT_WORD + parts->output_count);
    LLVMValueRef inputs = add_words(e, call, TG_WORD_OF(tg_call, inputs), parts->input_count);
    LLVMValueRef constants = add_words(e, call, TG_WORD_OF(tg_call, constants), parts->constant_count);
    tg_emit_write_word(e, checked_workspace(n), memory, TG_WORKSPACE_WORD);
    tg_emit_write_word(e, n->error, memory, TG_MESSAGE_WORD);
    for (int i = 0; i < parts->input_count; i++) tg_emit_write_word(e, checked_port(n, i), inputs, i);
    for (int i = 0; i < parts->output_count; i++)
        tg_emit_write_word(e, checked_port(n, parts->input_count + i), memory, TG_FIRST_OUTPUT_WORD + i);
    for (int i = 0; i < parts->constant_count; i++)
        tg_emit_write_word(e, define_weights(e, parts->constants[i]), constants, i);
    return call;
}

void tg_define_public_function(tg_freestanding_function *function) {
    tg_emitter *e = function->e;
    LLVMValueRef host = LLVMGetNamedFunction(e->module, TG_ENTRY_NAME);
    LLVMSetLinkage(host, LLVMInternalLinkage);
    tg_add_attribute(e, host, LLVMAttributeFunctionIndex, "alwaysinline");
    LLVMValueRef namesake = LLVMGetNamedFunction(e->module, function->symbol);
    if (namesake) LLVMSetValueName2(namesake, "", 0);

    entry n = {function, e, .size_type = LLVMIntPtrTypeInContext(e->context, LLVMGetModuleDataLayout(e->module))};
    int count = FIRST_PORT + tg_port_count(&function->parts) + 1;
    LLVMTypeRef *types = TG_NEW(e->arena, LLVMTypeRef, count);
    for (int i = 0; i < count; i++) types[i] = i == WORKSPACE_BYTES ? n.size_type : e->pointer;
    n.function = tg_emit_function(e, function->symbol, e->i32, types, count);
    n.error = LLVMGetLastParam(n.function);
    LLVMSetLinkage(n.function, LLVMExternalLinkage);
    tg_add_attribute(e, n.function, LLVMAttributeReturnIndex, "signext");

    LLVMValueRef call = emit_call_record(&n);
    LLVMValueRef succeeded = LLVMBuildIsNotNull(e->builder, tg_emit_call(e, host, &call, 1), "");
    LLVMBuildRet(e->builder, tg_emit_select(e, succeeded, status(e, TG_OK), status(e, TG_INVALID_ARGUMENT)));
}
