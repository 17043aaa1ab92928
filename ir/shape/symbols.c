/* Where symbols get their values. An input binds its symbols for its whole region, and any other node for the nodes
 * after it. Regions within see those of the regions around them, and none leaves its region. */
#include "ir/shape/shape.h"

const tg_node *tg_binder_of(const tg_region *region, tg_size symbol) {
    const tg_node *binder = NULL;
    for (; region && !binder; region = region->parent)
        binder = tg_map_get(&region->binders, &symbol->id, sizeof symbol->id);
    return binder;
}

tg_input_size tg_input_size_of(tg_size size) {
    if (size->kind == TG_SIZE_SYMBOL) return (tg_input_size){size, 0};
    bool is_shifted = size->kind == TG_SIZE_SUM && size->count == 1 && size->scales[0] == 1 &&
                      size->args[0]->kind == TG_SIZE_SYMBOL && size->value > 0 && size->value <= INT32_MAX;
    return (tg_input_size){is_shifted ? size->args[0] : NULL, size->value};
}

bool tg_match_input_size(tg_size size, int64_t actual, int64_t *symbols) {
    tg_input_size input = tg_input_size_of(size);
    int64_t rest = actual - input.number;
    if (!input.symbol || rest < 0) return rest == 0;
    int64_t *symbol = &symbols[input.symbol->value];
    if (*symbol < 0) *symbol = rest;
    return *symbol == rest;
}

static bool all_symbols(const tg_size *sizes, int count, bool (*test)(void *, tg_size), void *user) {
    for (int i = 0; i < count; i++)
        if (!tg_size_all_symbols(sizes[i], test, user)) return false;
    return true;
}

bool tg_node_all_symbols(const tg_node *node, bool (*test)(void *user, tg_size symbol), void *user) {
    for (int i = 0; i < node->result_count; i++)
        if (!all_symbols(node->results[i].shape.dims, node->results[i].shape.rank, test, user)) return false;
    return all_symbols(node->sizes, node->size_count, test, user) &&
           all_symbols(node->type.shape.dims, node->type.shape.rank, test, user);
}

static bool has_binder(void *region, tg_size symbol) { return tg_binder_of(region, symbol); }

bool tg_is_bound(const tg_region *region, tg_size size) {
    return tg_size_all_symbols(size, has_binder, (void *)region);
}

static bool is_not_own(void *region, tg_size symbol) {
    return !tg_map_get(&((const tg_region *)region)->binders, &symbol->id, sizeof symbol->id);
}

bool tg_is_bound_outside(const tg_region *region, tg_size size) {
    return tg_size_all_symbols(size, is_not_own, (void *)region);
}

typedef struct deadline {
    const tg_region *region;
    int64_t time;
} deadline;

static int64_t binding_time(const tg_region *region, tg_size symbol) {
    const tg_node *binder = tg_binder_of(region, symbol);
    return binder ? ((int64_t)binder->region->depth << 32) + (binder->op == TG_OP_INPUT ? 0 : binder->id + 1) : 0;
}

static bool is_in_time(void *user, tg_size symbol) {
    const deadline *d = user;
    return binding_time(d->region, symbol) <= d->time;
}

bool tg_is_bound_by_the_time_of(const tg_region *region, tg_size symbol, tg_size size) {
    return tg_size_all_symbols(size, is_in_time, &(deadline){region, binding_time(region, symbol)});
}

bool tg_is_bound_before(const tg_node *node, tg_size size) {
    return tg_size_all_symbols(size, is_in_time,
                               &(deadline){node->region, ((int64_t)node->region->depth << 32) + node->id});
}

bool tg_follows_from_inputs(const tg_region *region, const tg_size *sizes, int count) {
    return all_symbols(sizes, count, is_in_time, &(deadline){region, 0});
}

typedef TG_LIST(tg_binding) binding_list;

static void bind_if_new(tg_builder *b, tg_node *node, binding_list *bindings, tg_binding binding) {
    tg_size symbol = binding.symbol;
    if (symbol->kind != TG_SIZE_SYMBOL || tg_binder_of(b->region, symbol)) return;
    *tg_map_at(&b->module->arena, &b->region->binders, &symbol->id, sizeof symbol->id) = node;
    TG_PUSH(&b->module->arena, bindings, binding);
}

void tg_record_bindings(tg_builder *b, tg_node *node) {
    binding_list bindings = {0};
    bool is_input = node->op == TG_OP_INPUT;
    for (int result = 0; result < (is_input ? 1 : node->result_count); result++) {
        const tg_shape *shape = is_input ? &node->type.shape : &node->results[result].shape;
        for (int axis = 0; axis < shape->rank; axis++) {
            tg_size dim = shape->dims[axis],
                    given = is_input && !b->region->parent ? tg_input_size_of(dim).symbol : NULL;
            bind_if_new(b, node, &bindings, (tg_binding){given ? given : dim, result, axis});
        }
    }
    if (node->op == TG_OP_BIND) bind_if_new(b, node, &bindings, (tg_binding){.symbol = node->sizes[0]});
    node->bindings = bindings.items;
    node->binding_count = bindings.count;
}

void tg_rule_bind(tg_builder *b, tg_node *node) {
    const tg_type *type = &node->in[0]->type;
    tg_expect_dtype(b, type, TG_INTEGER);
    tg_expect_ints(b, node, 1);
    tg_expect_sizes(b, node, 1);
    if (node->ints[0] < 0 || node->ints[0] >= tg_shape_static_elements(&type->shape))
        tg_reject(b, "%T may have no element %L", type, node->ints[0]);
    if (node->sizes[0]->kind != TG_SIZE_SYMBOL || tg_binder_of(b->region, node->sizes[0]))
        tg_reject(b, "%S is not a new symbol", node->sizes[0]);
    if (node->region_count || node->result_count) tg_reject(b, "has no regions and no results");
}
