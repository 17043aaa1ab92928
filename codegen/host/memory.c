/* The host program's memory. What is sized early is obtained at the start of the program, of a branch, or of the
 * outermost loop. The rest is obtained by the step that writes it. Slots only grow, so one does not undo the other. */
#include "codegen/host/scope.h"

const tg_host_slot *tg_host_slot_of(tg_host *host, const tg_stage *stage, int index) {
    tg_emitter *e = host->e;
    int number = stage->plan->first_slot + index;
    void **entry = tg_map_at(e->arena, &host->slots, &number, sizeof number);
    if (!*entry) {
        tg_host_slot *slot = *entry = TG_NEW(e->arena, tg_host_slot, 1);
        slot->number = tg_host_variable(host, tg_i64(e, number));
        slot->memory = tg_host_variable(host, LLVMConstNull(e->pointer));
        slot->capacity_bytes = tg_host_variable(host, tg_i64(e, 0));
    }
    return *entry;
}

static tg_plain_slot *list_plain_slots(tg_arena *arena, const tg_stage *stage) {
    tg_plain_slot *slots = TG_NEW(arena, tg_plain_slot, stage->plan->slots.count);
    for (int at = 0; at < stage->steps.count; at++) {
        const tg_node *node = stage->steps.items[at].node;
        for (int i = 0; node && i < node->result_count; i++) {
            int index = stage->plan->result_slots[node->id][i];
            if (index < 0) continue;
            slots[index].holds_results = true;
            if (node->op == TG_OP_WHILE) slots[index + 1].holds_results = true;
        }
    }
    return slots;
}

/* NULL if it is not plain. */
static tg_plain_slot *plain_slot(const tg_host *host, const tg_stage *stage, int index) {
    const tg_host_scope *s = host->scope;
    return stage == s->stage && s->plain_slots && !s->plain_slots[index].holds_results ? &s->plain_slots[index] : NULL;
}

LLVMValueRef tg_host_slot_memory(tg_host *host, int index) {
    const tg_plain_slot *plain = plain_slot(host, host->scope->stage, index);
    return plain ? plain->memory : tg_emit_get(host->e, tg_host_slot_of(host, host->scope->stage, index)->memory);
}

static LLVMValueRef ask_for(tg_host *host, int service, LLVMValueRef index, LLVMValueRef size) {
    tg_emitter *e = host->e;
    tg_host_check_overflow(host);
    LLVMValueRef arguments[] = {host->call, index, size};
    LLVMValueRef memory = tg_emit_service(e, service, e->pointer, arguments, TG_COUNT(arguments));
    tg_host_proceed_if(host, memory);
    return memory;
}

void tg_host_reserve(tg_host *host, const tg_host_slot *slot, LLVMValueRef size_bytes) {
    tg_emitter *e = host->e;
    tg_branch grows = {0};
    if (host->loop_depth > 0) {
        tg_host_check_overflow(host);
        LLVMValueRef is_new = LLVMBuildIsNull(e->builder, tg_emit_get(e, slot->memory), "");
        LLVMValueRef is_small = tg_emit_icmp(e, LLVMIntUGT, size_bytes, tg_emit_get(e, slot->capacity_bytes));
        grows = tg_emit_if(e, tg_emit_binary(e, LLVMOr, is_new, is_small));
    }
    LLVMValueRef number = tg_emit_get(e, slot->number);
    tg_emit_set(e, slot->memory, ask_for(host, TG_WORD_OF(tg_services, workspace), number, size_bytes));
    tg_emit_set(e, slot->capacity_bytes, size_bytes);
    if (host->loop_depth > 0) tg_emit_end_if(e, &grows);
}

static void reserve_own(tg_host *host, const tg_stage *stage, int index, LLVMValueRef size_bytes) {
    tg_plain_slot *plain = plain_slot(host, stage, index);
    LLVMValueRef number = tg_i64(host->e, stage->plan->first_slot + index);
    if (plain)
        plain->memory = ask_for(host, TG_WORD_OF(tg_services, workspace), number, size_bytes);
    else
        tg_host_reserve(host, tg_host_slot_of(host, stage, index), size_bytes);
}

static void trade(tg_emitter *e, LLVMValueRef a, LLVMValueRef b) {
    LLVMValueRef first = tg_emit_get(e, a);
    tg_emit_set(e, a, tg_emit_get(e, b));
    tg_emit_set(e, b, first);
}

void tg_host_trade(tg_host *host, const tg_host_slot *a, const tg_host_slot *b) {
    trade(host->e, a->number, b->number);
    trade(host->e, a->memory, b->memory);
    trade(host->e, a->capacity_bytes, b->capacity_bytes);
}

static void obtain_output(tg_host *host, int index) {
    tg_emitter *e = host->e;
    tg_host_scope *s = host->scope;
    const tg_type *type = &s->stage->region->outputs.items[index].value->type;
    if (s->destinations) {
        const tg_destination *to = &s->destinations[index];
        if (!to->is_reserved) tg_host_reserve(host, to->slot, tg_host_size(host, tg_type_bytes(host->sizes, type)));
        s->outputs[index] = to->slot ? tg_emit_get(e, to->slot->memory) : to->memory;
        return;
    }
    LLVMValueRef dims = tg_host_words(host, type->shape.rank);
    for (int axis = 0; axis < type->shape.rank; axis++)
        tg_emit_write_word(e, tg_host_size(host, type->shape.dims[axis]), dims, axis);
    s->outputs[index] = ask_for(host, TG_WORD_OF(tg_services, output), tg_i64(e, index), dims);
}

static void obtain_slots(tg_host *host, const tg_stage *stage) {
    for (int i = 0; i < stage->plan->slots.count; i++) {
        const tg_slot *slot = &stage->plan->slots.items[i];
        LLVMValueRef bytes = NULL;
        for (int j = 0; j < slot->tenant_bytes.count; j++) {
            LLVMValueRef own = tg_host_size(host, slot->tenant_bytes.items[j]);
            bytes = bytes ? tg_emit_max(host->e, bytes, own) : own;
        }
        if (bytes) reserve_own(host, stage, i, bytes);
    }
}

void tg_host_obtain_early(tg_host *host) {
    const tg_stage *stage = host->scope->stage;
    for (int i = 0; !stage->owner && i < stage->region->outputs.count; i++)
        if (tg_is_sized_early(stage, &stage->region->outputs.items[i].value->type)) obtain_output(host, i);
    if (host->loop_depth > 0) return;
    host->scope->plain_slots = list_plain_slots(host->e->arena, stage);
    obtain_slots(host, stage);
}

void tg_host_obtain_for_loop(tg_host *host, const tg_stage *body) {
    obtain_slots(host, body);
    for (const tg_step *step = body->steps.items; step && step < body->steps.items + body->steps.count; step++)
        for (int i = 0; step->node && i < step->node->region_count; i++)
            tg_host_obtain_for_loop(host, step->branches[i]);
}

void tg_host_obtain(tg_host *host, const tg_node *node) {
    const tg_host_scope *s = host->scope;
    tg_place place = s->stage->plan->places[node->id];
    if (place.kind == TG_IN_OUTPUT && !s->outputs[place.index]) obtain_output(host, place.index);
    if (place.kind == TG_IN_SLOT && !tg_is_sized_early(s->stage, &node->type))
        reserve_own(host, s->stage, place.index, tg_host_size(host, tg_type_bytes(host->sizes, &node->type)));
}
