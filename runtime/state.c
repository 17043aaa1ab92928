/* A run keeps the variables that it assigns locked, so that runs on several threads lose no update. Of the others it
 * takes a reference, so that readers never wait for each other. A new value is written over the old one if the compiler
 * allows it and nobody else can see that. Otherwise it goes to a spare tensor, and the two change places. */
#include "runtime/context.h"
#include "runtime/variable.h"

void tg_context_bind_variable(tg_context *context, int index, tg_variable *variable) {
    tg_variable_state *state = &context->variables[index];
    if (state->variable == variable) return;
    tg_variable_retain(variable);
    tg_variable_release(state->variable);
    state->variable = variable;
    context->variables_ordered = false;
}

static void drop_spare(tg_context *context, tg_variable_state *state) {
    tg_context_drop(context, state->spare);
    state->spare = NULL;
}

void tg_context_reset_variables(tg_context *context) {
    for (int i = 0; i < context->parts->variable_count; i++) {
        drop_spare(context, &context->variables[i]);
        tg_context_bind_variable(context, i, context->parts->variables[i]);
    }
}

void tg_context_drop_variables(tg_context *context) {
    for (int i = 0; i < context->parts->variable_count; i++) {
        drop_spare(context, &context->variables[i]);
        tg_variable_release(context->variables[i].variable);
    }
}

static uintptr_t address_of(const tg_context *context, int64_t index) {
    return (uintptr_t)context->variables[index].variable;
}

/* Shell's sort, which needs no memory. */
static void sort_by_address(tg_context *context) {
    int64_t *order = context->lock_order;
    int count = context->parts->variable_count;
    for (int i = 0; i < count; i++) order[i] = i;
    for (int gap = count / 2; gap > 0; gap /= 2)
        for (int i = gap; i < count; i++)
            for (int j = i; j >= gap && address_of(context, order[j - gap]) > address_of(context, order[j]); j -= gap) {
                int64_t moved = order[j];
                order[j] = order[j - gap];
                order[j - gap] = moved;
            }
}

static bool order_locks(tg_context *context) {
    const tg_program_parts *parts = context->parts;
    const int64_t *order = context->lock_order;
    sort_by_address(context);
    for (int i = 1; i < parts->variable_count; i++) {
        if (address_of(context, order[i - 1]) != address_of(context, order[i]) ||
            tg_min(order[i - 1], order[i]) >= parts->assigned_count)
            continue;
        tg_error_set(&context->error, TG_INVALID_ARGUMENT,
                     "\"%s\" and \"%s\" cannot be the same variable, since the program assigns to it",
                     parts->variable_ports[order[i - 1]].port.name, parts->variable_ports[order[i]].port.name);
        return false;
    }
    return context->variables_ordered = true;
}

/* A variable moves to where it is used, and stays there. */
static bool bring_here(tg_context *context, tg_tensor **held) {
    tg_tensor *old = *held, *moved;
    if (context->loaded)
        moved = context->loaded->backend->bring(context, old);
    else
        moved = old->device ? old->device->copy_to_host(old, &old->allocator, &context->error) : old;
    if (!moved || moved == old) return moved;
    *held = moved;
    tg_tensor_release(old);
    return true;
}

static tg_tensor *choose_next(tg_context *context, const tg_variable_port *described, tg_variable_state *state) {
    bool can_fail_late = described->port.dtype == TG_STRING; /* in copying the bytes */
    if (described->in_place && !can_fail_late && tg_tensor_is_writable(state->current)) return state->current;
    if (state->spare && tg_tensor_is_writable(state->spare)) return state->spare;
    drop_spare(context, state);
    const tg_port *port = &described->port;
    state->spare = context->loaded ? context->loaded->backend->allocate_output(context, port, port->dims)
                                   : tg_tensor_allocate(port->dtype, port->rank, port->dims, &state->current->allocator,
                                                        &context->error);
    return state->spare;
}

static bool read_variable(tg_context *context, int64_t index) {
    const tg_program_parts *parts = context->parts;
    tg_variable_state *state = &context->variables[index];
    tg_tensor **held = tg_variable_lock(state->variable);
    bool is_here = bring_here(context, held);
    if (is_here) context->input_data[parts->input_count + index] = tg_tensor_data(state->current = *held);
    if (is_here && index < parts->assigned_count) {
        state->held = held;
        state->next = choose_next(context, &parts->variable_ports[index], state);
        return state->next;
    }
    tg_tensor_retain(state->current);
    tg_variable_unlock(state->variable);
    return is_here;
}

bool tg_context_read_variables(tg_context *context) {
    if (!context->variables_ordered && !order_locks(context)) return false;
    for (int i = 0; i < context->parts->variable_count; i++)
        if (!read_variable(context, context->lock_order[i])) return false;
    return true;
}

static void let_go(tg_context *context, const tg_tensor *tensor) {
    if (tensor && tensor->device) context->loaded->backend->let_go(context, tensor);
}

static void finish_assigned(tg_context *context, const tg_variable_port *port, tg_variable_state *state, bool assigns) {
    bool swaps = assigns && state->next != state->current;
    if (swaps) {
        *state->held = state->next;
        state->spare = state->current;
    }
    let_go(context, *state->held);
    tg_variable_unlock(state->variable);
    if (swaps && (port->in_place || state->spare->is_foreign)) drop_spare(context, state);
}

void tg_context_finish_variables(tg_context *context, bool assigns) {
    for (int i = 0; i < context->parts->variable_count; i++) {
        tg_variable_state *state = &context->variables[i];
        if (state->held)
            finish_assigned(context, &context->parts->variable_ports[i], state, assigns);
        else
            tg_context_drop(context, state->current);
        state->held = NULL;
        state->current = state->next = NULL;
    }
}
