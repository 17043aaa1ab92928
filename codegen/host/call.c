/* Calling a routine from the host program: a tg_call_site on the stack, and one service. */
#include "codegen/host/scope.h"
#include "ir/routines.h"

enum { VIEW_WORDS = sizeof(tg_view) / sizeof(int64_t), SITE_WORDS = sizeof(tg_call_site) / sizeof(int64_t) };

typedef TG_LIST(LLVMValueRef) word_list;

static LLVMValueRef on_stack(tg_emitter *e, const LLVMValueRef *values, int count) {
    LLVMValueRef words = tg_emit_alloca(e, LLVMArrayType2(e->i64, (uint64_t)count));
    for (int i = 0; i < count; i++) tg_emit_write_word(e, values[i], words, i);
    return words;
}

static LLVMValueRef sizes_on_stack(tg_host *host, const tg_node *call, const tg_size *sizes, int count) {
    LLVMValueRef *values = TG_NEW(host->e->arena, LLVMValueRef, count);
    for (int i = 0; i < count; i++) {
        int64_t open = tg_open_size(call, sizes[i]);
        values[i] = open ? tg_i64(host->e, open) : tg_host_size(host, sizes[i]);
    }
    return on_stack(host->e, values, count);
}

static LLVMValueRef emit_views(tg_host *host, const tg_node *call) {
    tg_emitter *e = host->e;
    int count = call->in_count + call->result_count;
    LLVMValueRef *words = TG_NEW(e->arena, LLVMValueRef, count * VIEW_WORDS), *view = words;
    for (int i = 0; i < count; i++, view += VIEW_WORDS) {
        const tg_node *input = i < call->in_count ? call->in[i] : NULL;
        tg_type type = input ? input->type : call->results[i - call->in_count];
        if (call->seen_as && call->seen_as[i] != type.dtype) {
            type.dtype = call->seen_as[i];
            type.shape.rank--;
        }
        view[TG_WORD_OF(tg_view, data)] = input ? tg_host_address(host, input) : LLVMConstNull(e->pointer);
        view[TG_WORD_OF(tg_view, dims)] = sizes_on_stack(host, call, type.shape.dims, type.shape.rank);
        view[TG_WORD_OF(tg_view, count)] =
            input ? tg_host_size(host, tg_shape_elements(host->sizes, &type.shape)) : tg_i64(e, 0);
        view[TG_WORD_OF(tg_view, dtype)] = tg_i64(e, (int64_t)type.shape.rank << 32 | type.dtype);
    }
    return on_stack(e, words, count * VIEW_WORDS);
}

static LLVMValueRef emit_strings(tg_emitter *e, const tg_node *call) {
    word_list words = {0};
    for (int i = 0; i < call->string_count; i++) {
        tg_bytes string = call->strings[i];
        LLVMValueRef bytes = LLVMConstStringInContext2(e->context, string.data, (size_t)string.length, false);
        LLVMValueRef global = LLVMAddGlobal(e->module, LLVMTypeOf(bytes), "string");
        LLVMSetInitializer(global, bytes);
        LLVMSetGlobalConstant(global, true);
        LLVMSetLinkage(global, LLVMPrivateLinkage);
        TG_PUSH(e->arena, &words, global);
        TG_PUSH(e->arena, &words, tg_i64(e, string.length));
    }
    return on_stack(e, words.items, words.count);
}

static const tg_host_slot *slot_of_result(tg_host *host, const tg_node *call, int result) {
    const tg_stage *stage = host->scope->stage;
    return tg_host_slot_of(host, stage, stage->plan->result_slots[call->id][result]);
}

static LLVMValueRef emit_slots(tg_host *host, const tg_node *call) {
    LLVMValueRef *numbers = TG_NEW(host->e->arena, LLVMValueRef, call->result_count);
    for (int i = 0; i < call->result_count; i++)
        numbers[i] = tg_emit_get(host->e, slot_of_result(host, call, i)->number);
    return on_stack(host->e, numbers, call->result_count);
}

void tg_host_declare_routines(tg_host *host, const tg_region *main) {
    tg_emitter *e = host->e;
    tg_calls calls = tg_list_calls(e->arena, main);
    for (int i = 0; i < calls.count; i++) {
        if (e->target->freestanding)
            tg_throw(e->arena->trap, TG_UNSUPPORTED,
                     "%sa freestanding object cannot call a routine on the host, as strings and printing need",
                     tg_call_origin(e->arena, calls.items[i]));
        LLVMAddFunction(e->module, tg_routine_symbol(e->arena, calls.items[i]),
                        LLVMFunctionType(e->i8, &e->pointer, 1, false));
    }
}

static void take_outputs(tg_host *host, const tg_node *call, LLVMValueRef views) {
    tg_emitter *e = host->e;
    int first = call->in_count * VIEW_WORDS;
    for (int i = 0; i < call->result_count; i++) {
        int word = first + i * VIEW_WORDS + TG_WORD_OF(tg_view, data);
        tg_emit_set(e, slot_of_result(host, call, i)->memory, tg_emit_read_word(e, e->pointer, views, word));
    }
    for (int i = 0; i < call->binding_count; i++) {
        tg_binding binding = call->bindings[i];
        int word = first + binding.result * VIEW_WORDS + TG_WORD_OF(tg_view, dims);
        LLVMValueRef dims = tg_emit_read_word(e, e->pointer, views, word);
        host->frame.symbols[binding.symbol->value] = tg_emit_read_word(e, e->i64, dims, binding.axis);
    }
}

void tg_host_call(tg_host *host, const tg_node *call) {
    tg_emitter *e = host->e;
    LLVMValueRef site[SITE_WORDS];
    site[TG_WORD_OF(tg_call_site, routine)] = LLVMGetNamedFunction(e->module, tg_routine_symbol(e->arena, call));
    site[TG_WORD_OF(tg_call_site, origin)] =
        LLVMBuildGlobalString(e->builder, tg_call_origin(e->arena, call), "origin");
    site[TG_WORD_OF(tg_call_site, views)] = emit_views(host, call);
    site[TG_WORD_OF(tg_call_site, integers)] = sizes_on_stack(host, call, call->sizes, call->size_count);
    site[TG_WORD_OF(tg_call_site, strings)] = emit_strings(e, call);
    site[TG_WORD_OF(tg_call_site, input_count)] = tg_i64(e, call->in_count);
    site[TG_WORD_OF(tg_call_site, output_count)] = tg_i64(e, call->result_count);
    site[TG_WORD_OF(tg_call_site, integer_count)] = tg_i64(e, call->size_count);
    site[TG_WORD_OF(tg_call_site, string_count)] = tg_i64(e, call->string_count);
    site[TG_WORD_OF(tg_call_site, slots)] = emit_slots(host, call);
    tg_host_check_overflow(host);
    LLVMValueRef arguments[] = {host->call, on_stack(e, site, SITE_WORDS)};
    tg_host_proceed_if(host, tg_emit_service(e, TG_WORD_OF(tg_services, call), e->i8, arguments, TG_COUNT(arguments)));
    take_outputs(host, call, site[TG_WORD_OF(tg_call_site, views)]);
}
