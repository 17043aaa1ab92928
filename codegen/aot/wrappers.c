/* The functions that a library exports. Each gathers its arguments and calls runtime/library/library.h. */
#include "codegen/aot/c_text.h"
#include "codegen/aot/interface.h"
#include "codegen/aot/signature.h"
#include "codegen/host/words.h"
#include "runtime/library/library.h"

typedef struct exporter {
    tg_emitter *e;
    const char *prefix;
    tg_symbol_list names;
} exporter;

enum { MOST_ARGUMENTS = 5 };

static LLVMValueRef call_runtime(tg_emitter *e, const char *what, LLVMTypeRef result, LLVMValueRef *arguments,
                                 int count) {
    const char *name = tg_arena_printf(e->arena, "tg_library_%s", what);
    LLVMTypeRef types[MOST_ARGUMENTS];
    for (int i = 0; i < count; i++) types[i] = LLVMTypeOf(arguments[i]);
    LLVMValueRef callee = LLVMGetNamedFunction(e->module, name);
    if (!callee) callee = LLVMAddFunction(e->module, name, LLVMFunctionType(result, types, (unsigned)count, false));
    return tg_emit_call(e, callee, arguments, count);
}

/* Starts a function, and returns its parameters. They are pointers, but for `size_count` sizes from `first_size` on. */
static LLVMValueRef *begin_export_with(exporter *x, const char *name, LLVMTypeRef result, int count, int first_size,
                                       int size_count) {
    tg_emitter *e = x->e;
    LLVMTypeRef *types = TG_NEW(e->arena, LLVMTypeRef, count);
    for (int i = 0; i < count; i++) types[i] = i >= first_size && i < first_size + size_count ? e->i64 : e->pointer;
    LLVMValueRef function = tg_emit_function(e, name, result, types, count);
    LLVMSetLinkage(function, LLVMExternalLinkage);
    TG_PUSH(e->arena, &x->names, name);
    LLVMValueRef *parameters = TG_NEW(e->arena, LLVMValueRef, count);
    LLVMGetParams(function, parameters);
    return parameters;
}

/* The sizes follow the first pointer. */
static LLVMValueRef *begin_export(exporter *x, const char *stem, const char *suffix, LLVMTypeRef result,
                                  int pointer_count, int size_count) {
    const char *name = tg_arena_printf(x->e->arena, "%s%s", stem, suffix);
    return begin_export_with(x, name, result, pointer_count + size_count, 1, size_count);
}

/* The sizes follow all pointers. */
static void export_forward(exporter *x, const char *what, LLVMTypeRef result, int pointer_count, int size_count) {
    tg_emitter *e = x->e;
    int count = pointer_count + size_count;
    const char *name = tg_arena_printf(e->arena, "%s_%s", x->prefix, what);
    LLVMValueRef value =
        call_runtime(e, what, result, begin_export_with(x, name, result, count, pointer_count, size_count), count);
    LLVMBuildRet(e->builder, result == e->none ? NULL : value);
}

static void export_text(exporter *x, const char *suffix, const char *text) {
    begin_export(x, x->prefix, suffix, x->e->pointer, 0, 0);
    LLVMBuildRet(x->e->builder, LLVMBuildGlobalString(x->e->builder, text, "text"));
}

static LLVMValueRef gather(tg_emitter *e, const LLVMValueRef *values, int count) {
    LLVMValueRef words = tg_emit_alloca(e, LLVMArrayType2(e->i64, (uint64_t)count));
    for (int i = 0; i < count; i++) tg_emit_write_word(e, values[i], words, i);
    return words;
}

static LLVMValueRef gather_sizes(tg_emitter *e, const tg_signature *signature, const LLVMValueRef *sizes) {
    int count = signature->function->parts.symbol_count;
    LLVMValueRef *by_symbol = TG_NEW(e->arena, LLVMValueRef, count);
    for (int symbol = 0; symbol < count; symbol++) by_symbol[symbol] = tg_i64(e, -1);
    for (int i = 0; i < signature->sizes.count; i++) by_symbol[signature->sizes.items[i].symbol] = sizes[i];
    return gather(e, by_symbol, count);
}

static void clear_results(tg_emitter *e, const tg_signature *signature, LLVMValueRef results) {
    const tg_program_parts *parts = &signature->function->parts;
    int64_t words = 1;
    for (int i = 0; i < parts->output_count; i++) words += TG_RESULT_SHAPE + parts->outputs[i].rank;
    LLVMValueRef arguments[] = {results, tg_i64(e, words * (int64_t)sizeof(tg_result_word))};
    call_runtime(e, "clear", e->none, arguments, TG_COUNT(arguments));
}

typedef struct call_form {
    const char *suffix, *runtime_name;
    bool takes_inputs, fills_struct;
} call_form;

static void export_call(exporter *x, const tg_signature *signature, int number, const call_form *form) {
    tg_emitter *e = x->e;
    const tg_program_parts *parts = &signature->function->parts;
    int input_count = form->takes_inputs ? parts->input_count : 0;
    int output_count = form->fills_struct ? 1 : parts->output_count;
    LLVMValueRef *parameters = begin_export(x, signature->identifier, form->suffix, e->i32,
                                            1 + input_count + output_count, signature->sizes.count);
    const LLVMValueRef *sizes = parameters + 1, *inputs = sizes + signature->sizes.count;
    const LLVMValueRef *outputs = inputs + input_count;
    if (form->fills_struct) clear_results(e, signature, *outputs);
    LLVMValueRef arguments[MOST_ARGUMENTS] = {parameters[0], tg_i64(e, number), gather_sizes(e, signature, sizes)};
    int count = 3;
    if (form->takes_inputs) arguments[count++] = gather(e, inputs, input_count);
    arguments[count++] = form->fills_struct ? *outputs : gather(e, outputs, output_count);
    LLVMBuildRet(e->builder, call_runtime(e, form->runtime_name, e->i32, arguments, count));
}

static void export_function(exporter *x, const tg_signature *signature, int number) {
    static const call_form forms[] = {
        {"", "run", true, false}, {"_shapes", "shapes", false, true}, {"_alloc", "alloc", true, true}};
    for (int i = 0; i < TG_COUNT(forms); i++) export_call(x, signature, number, &forms[i]);
    LLVMValueRef *results = begin_export(x, signature->identifier, "_free", x->e->none, 1, 0);
    call_runtime(x->e, "free", x->e->none, results, 1);
    clear_results(x->e, signature, *results);
    LLVMBuildRetVoid(x->e->builder);
}

tg_symbol_list tg_interface_emit(tg_emitter *e, const char *name, const tg_manifest *manifest) {
    exporter x = {.e = e, .prefix = tg_c_prefix(e->arena, name)};
    export_forward(&x, "context_create", e->i32, 2, 0);
    export_forward(&x, "context_destroy", e->none, 1, 0);
    export_forward(&x, "error", e->pointer, 1, 0);
    export_forward(&x, "shutdown", e->i32, 0, 0);
    export_forward(&x, "cpu", e->pointer, 0, 0);
    if (tg_list_variables(e->arena, manifest).count) {
        export_forward(&x, "variable_name", e->pointer, 1, 1);
        export_forward(&x, "variable_bytes", e->i64, 2, 0);
        export_forward(&x, "variable_get", e->i32, 3, 1);
        export_forward(&x, "variable_set", e->i32, 3, 1);
    }
    export_text(&x, "_version", manifest->version);
    export_text(&x, "_model_hash", manifest->model_hash);
    export_text(&x, "_target", manifest->target);
    const tg_signature *signatures = tg_name_functions(e->arena, x.prefix, manifest);
    for (int i = 0; i < manifest->function_count; i++) export_function(&x, &signatures[i], i);
    return x.names;
}
