/* Only the tensors that a tg_value can show are kept. Any other goes after its last use, so evaluating a whole model
 * in one step takes no more memory than its widest point. */
#include "engine/eager.h"

#include <inttypes.h>
#include <string.h>

#include "engine/graph.h"
#include "ir/build.h"
#include "ir/compound.h"
#include "ir/eval/eval.h"
#include "ir/state.h"

enum { UNBOUND = -1 };

/* What a node has computed. */
typedef struct slot {
    tg_tensor **results;
    int result_count, last_use;
    bool kept, is_wanted;
} slot;

/* The node that a variable last agreed with, and the tensor that it held then. */
typedef struct agreement {
    const tg_node *node;
    tg_tensor *tensor;
} agreement;

struct tg_eager {
    tg_module *module;
    tg_map feeds; /* name -> tensor */
    TG_LIST(int64_t) symbols;
    TG_LIST(slot) slots; /* by node id */
    TG_LIST(tg_tensor *) operands;
    TG_LIST(agreement) agreements; /* as the module's variables */
    int evaluated_count, bound_input_count;
};

static void empty_slot(slot *s) {
    while (s->result_count > 0) tg_tensor_release(s->results[--s->result_count]);
}

static void empty_slots(void *argument) {
    tg_eager *eager = argument;
    for (int id = 0; id < eager->slots.count; id++) empty_slot(&eager->slots.items[id]);
}

tg_eager *tg_eager_create(tg_module *module) {
    tg_eager *eager = TG_NEW(&module->arena, tg_eager, 1);
    eager->module = module;
    tg_arena_defer(&module->arena, empty_slots, eager);
    return eager;
}

void tg_eager_feed(tg_eager *eager, const char *name, tg_tensor *tensor) {
    tg_arena *arena = &eager->module->arena;
    const tg_region *main = eager->module->main;
    for (int i = 0; i < main->inputs.count; i++)
        if (!strcmp(main->inputs.items[i]->text, name))
            tg_throw(arena->trap, TG_INVALID_ARGUMENT, "input '%s' is fed after it was declared", name);
    for (int i = 0; i < tg_part_count(tensor->layout); i++)
        tg_eager_feed(eager, tg_arena_printf(arena, "%s%s", name, tg_part_name(tensor->layout, i)), tensor->parts[i]);
    if (tensor->layout != TG_DENSE) return;
    void **fed = tg_map_at(arena, &eager->feeds, name, strlen(name));
    *fed = tg_arena_own_tensor(arena, tg_tensor_retain(tensor));
}

static void add_slots(tg_eager *eager) {
    tg_arena *arena = &eager->module->arena;
    const tg_region *main = eager->module->main;
    for (int id = eager->slots.count; id < main->nodes.count; id++) {
        const tg_node *node = main->nodes.items[id];
        int count = tg_node_is(node, TG_SEVERAL_RESULTS) ? node->result_count : 1;
        TG_PUSH(arena, &eager->slots, (slot){TG_NEW(arena, tg_tensor *, count), count, id, false, false});
        for (int i = 0; i < node->in_count; i++) eager->slots.items[node->in[i]->id].last_use = id;
    }
}

void tg_eager_keep(tg_eager *eager, const tg_node *node) {
    add_slots(eager);
    for (int i = 0; i < tg_part_count(tg_layout_of(node)); i++) tg_eager_keep(eager, node->in[i]);
    if (tg_layout_of(node) == TG_DENSE) eager->slots.items[node->id].kept = true;
}

void tg_eager_keep_pending(tg_eager *eager) {
    add_slots(eager);
    for (int id = eager->evaluated_count; id < eager->slots.count; id++) eager->slots.items[id].kept = true;
}

static _Noreturn void fail_input(tg_builder *b, const tg_node *input, const tg_tensor *tensor, const char *reason) {
    tg_arena *arena = &b->module->arena;
    tg_type fed = {tg_tensor_dtype(tensor),
                   tg_shape_from_dims(&b->module->sizes, tg_tensor_rank(tensor), tg_tensor_dims(tensor))};
    tg_fail(b, TG_INVALID_ARGUMENT, "input '%s' must be %s, not %s%s", input->text, tg_type_string(arena, &input->type),
            tg_type_string(arena, &fed), reason);
}

static void bind_variable(tg_eager *eager, const tg_node *input, tg_variable *variable) {
    tg_arena *arena = &eager->module->arena;
    tg_tensor *held = tg_arena_own_tensor(arena, tg_variable_get(variable));
    TG_PUSH(arena, &eager->agreements, (agreement){input, held});
    eager->slots.items[input->id].results[0] = tg_tensor_retain(tg_tensor_on_host(arena, held));
}

void tg_eager_refresh(tg_eager *eager) {
    tg_module *module = eager->module;
    for (int i = 0; i < eager->agreements.count; i++) {
        tg_variable_use *use = &module->variables.items[i];
        agreement *agreed = &eager->agreements.items[i];
        tg_tensor *held = tg_variable_get(use->variable);
        if (held == agreed->tensor || use->current != agreed->node) {
            tg_tensor_release(held);
            continue;
        }
        agreed->tensor = tg_arena_own_tensor(&module->arena, held);
        agreed->node = use->current = tg_build_host_constant(&(tg_builder){module, module->main, {0}}, held);
    }
}

static void assign_variables(tg_eager *eager) {
    for (int i = 0; i < eager->agreements.count; i++) {
        const tg_variable_use *use = &eager->module->variables.items[i];
        agreement *agreed = &eager->agreements.items[i];
        if (use->current == agreed->node) continue;
        *agreed = (agreement){use->current, tg_eager_tensor(eager, use->current)};
        tg_variable_set(use->variable, agreed->tensor, NULL);
    }
}

static void bind_input(tg_eager *eager, const tg_node *input) {
    tg_variable *variable = tg_variable_of_input(eager->module, input);
    if (variable) {
        bind_variable(eager, input, variable);
        return;
    }
    tg_builder b = {eager->module, eager->module->main, {.place = input->origin.place}};
    tg_tensor *tensor = tg_map_get(&eager->feeds, input->text, strlen(input->text));
    if (!tensor)
        tg_fail(&b, TG_INVALID_ARGUMENT, "input '%s' is missing: an eager graph must be fed first", input->text);
    const tg_shape *shape = &input->type.shape;
    if (tg_tensor_dtype(tensor) != input->type.dtype || tg_tensor_rank(tensor) != shape->rank)
        fail_input(&b, input, tensor, "");
    for (int axis = 0; axis < shape->rank; axis++) {
        if (tg_match_input_size(shape->dims[axis], tg_tensor_dims(tensor)[axis], eager->symbols.items)) continue;
        tg_size symbol = tg_input_size_of(shape->dims[axis]).symbol;
        int64_t value = symbol ? eager->symbols.items[symbol->value] : UNBOUND;
        fail_input(&b, input, tensor,
                   value == UNBOUND ? "" : tg_arena_printf(&b.module->arena, ": %s is %" PRId64, symbol->name, value));
    }
    eager->slots.items[input->id].results[0] = tg_tensor_retain(tensor);
}

static void release_if_done(slot *s, int id) {
    if (!s->kept && s->last_use == id) empty_slot(s);
}

static void evaluate(tg_eager *eager, const tg_node *node) {
    tg_arena *arena = &eager->module->arena;
    slot *slots = eager->slots.items;
    if (node->op == TG_OP_RESULT) {
        slots[node->id].results[0] = tg_tensor_retain(slots[node->in[0]->id].results[node->ints[0]]);
    } else if (node->op != TG_OP_INPUT) {
        eager->operands.count = 0;
        for (int i = 0; i < node->in_count; i++) TG_PUSH(arena, &eager->operands, slots[node->in[i]->id].results[0]);
        tg_evaluator evaluator = {.trap = arena->trap, .allocator = &arena->allocator, .symbols = eager->symbols.items};
        tg_eval_node(&evaluator, node, eager->operands.items, slots[node->id].results);
    }
    for (int i = 0; i < node->in_count; i++) release_if_done(&slots[node->in[i]->id], node->id);
    release_if_done(&slots[node->id], node->id);
}

/* A gradient uses nodes from within earlier ops, whose tensors have gone. */
static void revive_operands(tg_eager *eager) {
    const tg_region *main = eager->module->main;
    slot *slots = eager->slots.items;
    int first = eager->evaluated_count;
    for (int id = main->nodes.count - 1; id >= first; id--) {
        const tg_node *node = main->nodes.items[id];
        for (int i = 0; (id >= eager->evaluated_count || slots[id].is_wanted) && i < node->in_count; i++) {
            int operand = node->in[i]->id;
            if (operand >= eager->evaluated_count || slots[operand].result_count > 0) continue;
            slots[operand].is_wanted = true;
            first = (int)tg_min(first, operand);
        }
    }
    for (int id = first; id < eager->evaluated_count; id++) {
        if (!slots[id].is_wanted) continue;
        const tg_node *node = main->nodes.items[id];
        slots[id].is_wanted = false;
        slots[id].result_count = tg_node_is(node, TG_SEVERAL_RESULTS) ? node->result_count : 1;
        for (int i = 0; i < slots[id].result_count; i++) slots[id].results[i] = NULL;
        evaluate(eager, node);
    }
}

void tg_eager_advance(tg_eager *eager) {
    tg_module *module = eager->module;
    const tg_region *main = module->main;
    add_slots(eager);
    for (int i = 0; i < module->variables.count; i++) tg_eager_keep(eager, module->variables.items[i].current);
    while (eager->symbols.count < module->sizes.symbols.count) TG_PUSH(&module->arena, &eager->symbols, UNBOUND);
    while (eager->bound_input_count < main->inputs.count)
        bind_input(eager, main->inputs.items[eager->bound_input_count++]);
    revive_operands(eager);
    while (eager->evaluated_count < main->nodes.count) evaluate(eager, main->nodes.items[eager->evaluated_count++]);
    assign_variables(eager);
}

tg_tensor *tg_eager_tensor(const tg_eager *eager, const tg_node *node) {
    const slot *s = &eager->slots.items[node->id];
    return s->kept ? s->results[0] : NULL;
}
