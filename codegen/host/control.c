/* Binds, branches and loops in the host program. No loop value is copied: a round reads one slot and writes another,
 * and the two then trade places. One that is updated in place stays in the slot that the first round wrote. */
#include "codegen/host/scope.h"
#include "ir/shape/shape.h"

void tg_host_bind(tg_host *host, const tg_node *node) {
    tg_emitter *e = host->e;
    tg_size symbol = node->sizes[0];
    LLVMValueRef value = tg_host_read_size(host, node->in[0], node->ints[0]);
    if (node->in[0]->type.dtype == TG_U64) value = tg_emit_intrinsic2(e, "llvm.umin", value, tg_i64(e, INT64_MAX));
    host->frame.symbols[symbol->value] = symbol->lowest < 0 ? value : tg_emit_max(e, value, tg_i64(e, 0));
}

/* A variable for each size of a result. */
typedef struct dims {
    LLVMValueRef at[TG_MAX_RANK];
} dims;

static dims *make_dims(tg_host *host, const tg_node *node) {
    tg_emitter *e = host->e;
    dims *all = TG_NEW(e->arena, dims, node->result_count);
    for (int i = 0; i < node->result_count; i++)
        for (int axis = 0; axis < node->results[i].shape.rank; axis++)
            all[i].at[axis] = tg_emit_variable(e, tg_i64(e, 0));
    return all;
}

static void set_dims(tg_host *host, const dims *to, const tg_node *value) {
    for (int axis = 0; axis < value->type.shape.rank; axis++)
        tg_emit_set(host->e, to->at[axis], tg_host_size(host, value->type.shape.dims[axis]));
}

static void bind_symbols(tg_host *host, const tg_node *node, const dims *results) {
    for (int i = 0; i < node->binding_count; i++) {
        tg_binding binding = node->bindings[i];
        host->frame.symbols[binding.symbol->value] = tg_emit_get(host->e, results[binding.result].at[binding.axis]);
    }
}

static LLVMValueRef read_predicate(tg_host *host, const tg_node *node) {
    return LLVMBuildIsNotNull(host->e->builder, tg_host_read(host, node, tg_i64(host->e, 0)), "");
}

static LLVMValueRef *addresses_of_inputs(tg_host *host, const tg_node *node) {
    LLVMValueRef *inputs = TG_NEW(host->e->arena, LLVMValueRef, node->in_count);
    for (int i = 1; i < node->in_count; i++) inputs[i - 1] = tg_host_address(host, node->in[i]);
    return inputs;
}

static tg_destination destination_of(tg_host *host, const tg_node *node, int result, int offset) {
    const tg_stage *stage = host->scope->stage;
    int output = tg_output_of_result(stage, node, result), slot = stage->plan->result_slots[node->id][result];
    if (output >= 0) {
        const tg_node *value = stage->region->outputs.items[output].value;
        tg_host_obtain(host, value);
        return (tg_destination){.is_reserved = true, .memory = tg_host_address(host, value)};
    }
    if (slot < 0) return (tg_destination){0};
    return (tg_destination){.slot = tg_host_slot_of(host, stage, slot + offset),
                            .is_reserved = tg_is_sized_early(stage, &node->results[result])};
}

void tg_host_cond(tg_host *host, const tg_step *step) {
    tg_emitter *e = host->e;
    const tg_node *node = step->node;
    LLVMValueRef *inputs = addresses_of_inputs(host, node);
    tg_destination *destinations = TG_NEW(e->arena, tg_destination, node->result_count);
    for (int i = 0; i < node->result_count; i++) destinations[i] = destination_of(host, node, i, 0);
    const dims *results = make_dims(host, node);

    tg_branch branch = tg_emit_if(e, read_predicate(host, node->in[0]));
    for (int taken = 0; taken < 2; taken++) {
        if (taken) tg_emit_else(e, &branch);
        tg_host_enter(host, step->branches[taken], inputs, destinations);
        for (int i = 0; i < node->result_count; i++)
            set_dims(host, &results[i], node->regions[taken]->outputs.items[i].value);
        tg_host_leave(host);
    }
    tg_emit_end_if(e, &branch);
    bind_symbols(host, node, results);
}

typedef struct loop {
    tg_host *host;
    const tg_node *node;
    const tg_stage *body;
    int carried;
    tg_destination *destinations; /* by the body's output */
    const tg_host_slot **spares;  /* by result, as are the rest */
    const dims *results;
    LLVMValueRef *cursors; /* variables: where a loop value is, or how many bytes of pieces have been joined */
    LLVMValueRef has_run;
} loop;

static loop start_loop(tg_host *host, const tg_step *step) {
    tg_emitter *e = host->e;
    const tg_node *node = step->node;
    loop l = {.host = host,
              .node = node,
              .body = step->branches[0],
              .carried = (int)node->ints[0],
              .destinations = TG_NEW(e->arena, tg_destination, node->result_count + 1),
              .spares = TG_NEW(e->arena, const tg_host_slot *, node->result_count),
              .cursors = TG_NEW(e->arena, LLVMValueRef, node->result_count)};
    l.results = make_dims(host, node);
    l.has_run = tg_emit_variable(e, LLVMConstNull(e->i1));
    for (int i = 0; i < node->result_count; i++) {
        l.destinations[i + 1] = destination_of(host, node, i, 0);
        l.spares[i] = destination_of(host, node, i, 1).slot;
        l.cursors[i] = tg_emit_variable(e, i < l.carried ? tg_host_address(host, node->in[i + 1]) : tg_i64(e, 0));
        if (i < l.carried)
            set_dims(host, &l.results[i], node->in[i + 1]);
        else
            tg_host_reserve(host, l.destinations[i + 1].slot, tg_i64(e, 0));
    }
    if (host->loop_depth == 0) tg_host_obtain_for_loop(host, l.body);
    return l;
}

static void join_dims(const loop *l, int result, const tg_node *piece) {
    tg_host *host = l->host;
    tg_emitter *e = host->e;
    const LLVMValueRef *joined = l->results[result].at;
    LLVMValueRef rows = tg_host_size(host, piece->type.shape.dims[0]);
    tg_emit_set(e, joined[0], tg_emit_intrinsic2(e, "llvm.sadd.sat", tg_emit_get(e, joined[0]), rows));
    for (int axis = 1; axis < piece->type.shape.rank; axis++) {
        if (tg_binder_of(l->node->region, l->node->results[result].shape.dims[axis]) != l->node) continue;
        LLVMValueRef before = tg_emit_get(e, joined[axis]), now = tg_host_size(host, piece->type.shape.dims[axis]);
        LLVMValueRef differs = tg_emit_icmp(e, LLVMIntNE, before, now);
        tg_branch is_ragged = tg_emit_if(e, tg_emit_binary(e, LLVMAnd, tg_emit_get(e, l->has_run), differs));
        LLVMValueRef values[] = {tg_i64(e, result), tg_i64(e, axis), before, now};
        tg_host_fail(host, tg_ragged_pieces_message(e->arena, l->node), values, TG_COUNT(values), NULL, 0);
        tg_emit_end_if(e, &is_ragged);
        tg_emit_set(e, joined[axis], now);
    }
}

static void append(const loop *l, int result, const tg_node *piece) {
    tg_host *host = l->host;
    tg_emitter *e = host->e;
    const tg_host_slot *slot = l->destinations[result + 1].slot, *spare = l->spares[result];
    if (!slot || !spare) tg_throw(e->arena->trap, TG_INTERNAL, "a loop's stacked result has no slot");
    LLVMValueRef used = tg_emit_get(e, l->cursors[result]);
    LLVMValueRef size_bytes = tg_host_size(host, tg_type_bytes(host->sizes, &piece->type));
    LLVMValueRef needed = tg_emit_add(e, used, size_bytes);
    tg_branch is_full = tg_emit_if(e, tg_emit_icmp(e, LLVMIntUGT, needed, tg_emit_get(e, slot->capacity_bytes)));
    {
        tg_host_reserve(host, spare, tg_emit_add(e, needed, needed));
        LLVMValueRef larger = tg_emit_get(e, spare->memory);
        host->backend->emit_copy(host, larger, tg_emit_get(e, slot->memory), used);
        tg_host_trade(host, slot, spare);
    }
    tg_emit_end_if(e, &is_full);
    LLVMValueRef end = tg_emit_address(e, e->i8, tg_emit_get(e, slot->memory), used);
    host->backend->emit_copy(host, end, tg_host_address(host, piece), size_bytes);
    tg_emit_set(e, l->cursors[result], needed);
    join_dims(l, result, piece);
}

/* Returns whether there is to be another. */
static LLVMValueRef emit_round(const loop *l, LLVMValueRef *inputs) {
    tg_host *host = l->host;
    tg_emitter *e = host->e;
    const tg_region *body = l->body->region;
    for (int i = 0; i < l->carried; i++) {
        inputs[i] = tg_emit_get(e, l->cursors[i]);
        bind_symbols(host, body->inputs.items[i], &l->results[i]);
    }
    tg_host_enter(host, l->body, inputs, l->destinations);
    LLVMValueRef continues = read_predicate(host, body->outputs.items[0].value);
    for (int i = 0; i < l->node->result_count; i++) {
        const tg_node *value = body->outputs.items[i + 1].value;
        if (i >= l->carried) {
            append(l, i, value);
        } else if (tg_stage_delivers(l->body, i + 1)) {
            set_dims(host, &l->results[i], value);
            tg_emit_set(e, l->cursors[i], tg_host_address(host, value));
            if (!l->body->plan->in_place[i + 1]) tg_host_trade(host, l->destinations[i + 1].slot, l->spares[i]);
        }
    }
    tg_host_leave(host);
    tg_emit_set(e, l->has_run, LLVMConstAllOnes(e->i1));
    return continues;
}

static void emit_poll(tg_host *host) {
    tg_emitter *e = host->e;
    LLVMValueRef rounds = tg_host_variable(host, tg_i64(e, 1)), rounds_left = tg_host_variable(host, tg_i64(e, 1));
    tg_emit_set(e, rounds_left, tg_emit_sub(e, tg_emit_get(e, rounds_left), tg_i64(e, 1)));
    tg_branch is_due = tg_emit_if(e, LLVMBuildIsNull(e->builder, tg_emit_get(e, rounds_left), ""));
    LLVMValueRef arguments[] = {host->call, tg_emit_get(e, rounds)};
    LLVMValueRef next = tg_emit_service(e, TG_WORD_OF(tg_services, poll), e->i64, arguments, TG_COUNT(arguments));
    tg_host_proceed_if(host, next);
    tg_emit_set(e, rounds, next);
    tg_emit_set(e, rounds_left, next);
    tg_emit_end_if(e, &is_due);
}

void tg_host_while(tg_host *host, const tg_step *step) {
    const tg_counted_loop *counted =
        host->backend->define_loop_kernels ? tg_find_counted_loop(host->kernels, step) : NULL;
    if (counted) {
        tg_host_counted_loop(host, counted);
        return;
    }
    tg_emitter *e = host->e;
    const tg_node *node = step->node;
    LLVMValueRef *inputs = addresses_of_inputs(host, node);
    loop l = start_loop(host, step);
    LLVMValueRef starts = read_predicate(host, node->in[0]);
    LLVMBasicBlockRef round = tg_add_block(e, "round"), done = tg_add_block(e, "done");
    LLVMBuildCondBr(e->builder, starts, round, done);

    LLVMPositionBuilderAtEnd(e->builder, round);
    host->loop_depth++;
    LLVMValueRef continues = emit_round(&l, inputs);
    host->loop_depth--;
    if (!e->target->freestanding) emit_poll(host);
    LLVMBuildCondBr(e->builder, continues, round, done);

    LLVMPositionBuilderAtEnd(e->builder, done);
    LLVMValueRef *results = host->scope->loop_results[node->id] = TG_NEW(e->arena, LLVMValueRef, node->result_count);
    for (int i = 0; i < node->result_count; i++)
        results[i] = tg_emit_get(e, i < l.carried ? l.cursors[i] : l.destinations[i + 1].slot->memory);
    bind_symbols(host, node, l.results);
}
