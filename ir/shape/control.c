/* Shape rules of the effects, and of the nodes that own regions. */
#include "ir/shape/shape.h"

/* A message need not show all its values, but must not ask for more. */
static void expect_message(tg_builder *b, const char *text, int value_count) {
    if (!text) tg_reject(b, "needs a message");
    int holes = 0;
    for (const char *next = text; *next; next++)
        if (next[0] == '{' && (next[1] == '{' || next[1] == '}')) holes += *++next == '}';
    if (holes > value_count) tg_reject(b, "the message has %d \"{}\" but only %d values", holes, value_count);
}

static bool is_scalar_of(const tg_type *type, tg_dtype dtype) { return type->dtype == dtype && type->shape.rank == 0; }

void tg_rule_require(tg_builder *b, tg_node *node) {
    tg_expect_ints(b, node, 1);
    if (node->ints[0] < TG_EQUAL || node->ints[0] > TG_BROADCASTS_TO)
        tg_reject(b, "there is no relation number %L", node->ints[0]);
    if (node->size_count < 2) tg_reject(b, "needs two sizes to compare");
    expect_message(b, node->text, node->size_count - 2);
}

void tg_rule_check(tg_builder *b, tg_node *node) {
    if (node->in_count > 2) tg_reject(b, "takes 1 or 2 operands, not %d", node->in_count);
    if (!is_scalar_of(&node->in[0]->type, TG_I64))
        tg_reject(b, "the position must be i64[], not %T", &node->in[0]->type);
    if (node->in_count == 2) tg_expect_dtype(b, &node->in[1]->type, TG_INTEGER);
    expect_message(b, node->text, node->in_count + node->size_count);
}

static bool equal_in(tg_builder *b, tg_region *region, tg_size x, tg_size y) {
    return tg_holds(&(tg_builder){.module = b->module, .region = region}, x, TG_EQUAL, y);
}

static tg_size merged_in(tg_builder *b, tg_region *region, tg_size size) {
    return tg_merged_size(&(tg_builder){.module = b->module, .region = region}, size);
}

static bool same_dtype_and_rank(const tg_type *x, const tg_type *y) {
    return x->dtype == y->dtype && x->shape.rank == y->shape.rank;
}

static const tg_type *output_type(const tg_region *region, int index) {
    return &region->outputs.items[index].value->type;
}

/* The types of a node's results, as they are being inferred. */
typedef struct inference {
    tg_builder *b;
    const tg_node *node;
    tg_type *results;
    tg_map symbols; /* what a size stands for -> its new symbol */
    tg_map taken;
} inference;

static inference start_inference(tg_builder *b, const tg_node *node, int count) {
    if (node->result_count && node->result_count != count)
        tg_reject(b, "has %d results, not %d", count, node->result_count);
    return (inference){.b = b, .node = node, .results = TG_NEW(&b->module->arena, tg_type, count)};
}

/* One symbol for all the sizes that stand for `x` and `y`: the one that the node was given there, if that is new. */
static tg_size new_symbol(inference *k, int result, int axis, tg_size x, tg_size y) {
    tg_module *module = k->b->module;
    void **symbol = tg_map_at(&module->arena, &k->symbols, (tg_size[]){x, y}, sizeof(tg_size[2]));
    if (*symbol) return *symbol;
    const tg_shape *given = k->node->result_count ? &k->node->results[result].shape : NULL;
    tg_size size = given && axis < given->rank ? given->dims[axis] : NULL;
    if (!size || size->kind != TG_SIZE_SYMBOL || tg_binder_of(k->b->region, size) ||
        tg_map_get(&k->taken, &size->id, sizeof size->id))
        size = tg_size_symbol(&module->sizes, NULL);
    *tg_map_at(&module->arena, &k->taken, &size->id, sizeof size->id) = *symbol = (void *)size;
    return size;
}

/* A branch may have merged symbols that the other has not, so a size comes from one whose form holds in both. */
static tg_size size_of_either(inference *k, int result, int axis) {
    tg_region *const *branches = k->node->regions;
    tg_size dims[2];
    for (int i = 0; i < 2; i++) dims[i] = output_type(branches[i], result)->shape.dims[axis];
    for (int attempt = 0; attempt < 4; attempt++) {
        int own = attempt % 2;
        if (attempt >= 2) dims[own] = merged_in(k->b, branches[own], dims[own]);
        if (tg_is_bound_outside(branches[own], dims[own]) && equal_in(k->b, branches[!own], dims[own], dims[!own]))
            return dims[own];
    }
    return new_symbol(k, result, axis, dims[0], dims[1]);
}

static void infer_cond_result(inference *k, int index) {
    const tg_type *x = output_type(k->node->regions[0], index), *y = output_type(k->node->regions[1], index);
    if (!same_dtype_and_rank(x, y)) tg_reject(k->b, "result %d is %T in one branch and %T in the other", index, x, y);
    k->results[index] = *x;
    for (int axis = 0; axis < x->shape.rank; axis++)
        k->results[index].shape.dims[axis] = size_of_either(k, index, axis);
}

/* Stands for the values that a loop's body binds its inputs' symbols from: its operands, or else its own outputs. */
typedef struct round_start {
    const tg_node *loop;
    bool is_first;
} round_start;

static const tg_type *value_at(const round_start *start, int input) {
    return start->is_first ? &start->loop->in[input + 1]->type : output_type(start->loop->regions[0], input + 1);
}

static tg_size symbol_at(void *user, tg_size symbol) {
    const round_start *start = user;
    const tg_region *body = start->loop->regions[0];
    for (int input = 0; !tg_is_bound_outside(body, symbol) && input < start->loop->ints[0]; input++) {
        const tg_node *node = body->inputs.items[input];
        for (int i = 0; i < node->binding_count; i++)
            if (node->bindings[i].symbol == symbol) return value_at(start, input)->shape.dims[node->bindings[i].axis];
    }
    return symbol;
}

static void check_region(tg_builder *b, const tg_node *node, const tg_region *region, int first_fixed) {
    const char *what = node->op == TG_OP_COND ? "a branch" : "the body";
    if (region->parent != b->region) tg_reject(b, "%s was made for another region", what);
    if (region->inputs.count != node->in_count - 1)
        tg_reject(b, "%s takes %d inputs but is given %d", what, region->inputs.count, node->in_count - 1);
    for (int input = 0; input < region->inputs.count; input++) {
        const tg_type *taken = &region->inputs.items[input]->type, *given = &node->in[input + 1]->type;
        bool agree = same_dtype_and_rank(taken, given);
        for (int i = 0; agree && i < taken->shape.rank; i++) {
            tg_size dim = taken->shape.dims[i];
            bool is_own = dim->kind == TG_SIZE_SYMBOL && tg_binder_of(region, dim) &&
                          tg_binder_of(region, dim)->op == TG_OP_INPUT && !tg_is_bound_outside(region, dim);
            agree = (input < first_fixed && is_own) ||
                    (tg_is_bound_outside(region, dim) && tg_holds(b, dim, TG_EQUAL, given->shape.dims[i]));
        }
        if (!agree) tg_reject(b, "input %d of %s is %T but is given %T", input, what, taken, given);
    }
}

static void expect_predicate(tg_builder *b, const tg_type *type) {
    if (!is_scalar_of(type, TG_BOOL)) tg_reject(b, "the predicate must be bool[], not %T", type);
}

void tg_rule_cond(tg_builder *b, tg_node *node) {
    expect_predicate(b, &node->in[0]->type);
    if (node->region_count != 2) tg_reject(b, "takes 2 regions, not %d", node->region_count);
    for (int i = 0; i < 2; i++) check_region(b, node, node->regions[i], 0);
    int count = node->regions[0]->outputs.count, other_count = node->regions[1]->outputs.count;
    if (count != other_count) tg_reject(b, "one branch has %d results and the other %d", count, other_count);
    inference k = start_inference(b, node, count);
    for (int i = 0; i < count; i++) infer_cond_result(&k, i);
    node->results = k.results;
    node->result_count = count;
}

/* What the body takes must be what the first round gets, and what each round leaves for the next. */
static void require_loop_value(tg_builder *b, const tg_node *loop, int index, bool is_first) {
    round_start start = {loop, is_first};
    tg_builder where = {b->module, is_first ? b->region : loop->regions[0], b->origin};
    const tg_type *taken = &loop->regions[0]->inputs.items[index]->type, *given = value_at(&start, index);
    for (int axis = 0; axis < taken->shape.rank; axis++) {
        tg_size dim = tg_size_substitute(&b->module->sizes, taken->shape.dims[axis], symbol_at, &start);
        tg_require(&where, dim, TG_EQUAL, given->shape.dims[axis], "loop value %d is %T before a round and %T after it",
                   index, is_first ? given : taken, given);
    }
}

static void infer_loop_value(inference *k, int index) {
    const tg_region *body = k->node->regions[0];
    tg_type *type = &k->results[index];
    *type = body->inputs.items[index]->type;
    for (int axis = 0; axis < type->shape.rank; axis++)
        if (!tg_is_bound_outside(body, type->shape.dims[axis]))
            type->shape.dims[axis] = new_symbol(k, index, axis, type->shape.dims[axis], NULL);
}

static void infer_joined_pieces(inference *k, int index) {
    tg_builder *b = k->b;
    tg_region *body = k->node->regions[0];
    tg_type *type = &k->results[index];
    *type = *output_type(body, index + 1);
    if (type->shape.rank == 0) tg_reject(b, "result %d cannot be joined, since it is %T", index, type);
    tg_size zero = tg_size_constant(&b->module->sizes, 0);
    for (int axis = 0; axis < type->shape.rank; axis++) {
        tg_size dim = merged_in(b, body, type->shape.dims[axis]);
        bool needs_no_round = axis > 0 && tg_is_bound_outside(body, dim) && tg_holds(b, zero, TG_AT_MOST, dim);
        type->shape.dims[axis] = needs_no_round ? dim : new_symbol(k, index, axis, axis ? dim : NULL, dim);
    }
}

void tg_rule_while(tg_builder *b, tg_node *node) {
    expect_predicate(b, &node->in[0]->type);
    tg_expect_ints(b, node, 1);
    if (node->region_count != 1) tg_reject(b, "takes 1 region, not %d", node->region_count);
    const tg_region *body = node->regions[0];
    if (node->ints[0] < 0 || node->ints[0] >= node->in_count || node->ints[0] >= body->outputs.count)
        tg_reject(b, "cannot carry %L values with %d operands and %d outputs", node->ints[0], node->in_count,
                  body->outputs.count);
    int carried = (int)node->ints[0], count = body->outputs.count - 1;
    check_region(b, node, body, carried);
    expect_predicate(b, output_type(body, 0));
    for (int i = 0; i < carried; i++) {
        const tg_type *before = &body->inputs.items[i]->type, *after = output_type(body, i + 1);
        if (!same_dtype_and_rank(before, after))
            tg_reject(b, "loop value %d is %T before a round and %T after it", i, before, after);
    }
    for (int i = 0; i < 2 * carried; i++) require_loop_value(b, node, i % carried, i < carried);
    inference k = start_inference(b, node, count);
    for (int i = 0; i < count; i++) (i < carried ? infer_loop_value : infer_joined_pieces)(&k, i);
    node->results = k.results;
    node->result_count = count;
}

void tg_rule_mark(tg_builder *b, tg_node *node) {
    if (node->int_count < 1 || node->ints[0] < 1 || node->ints[0] > node->in_count)
        tg_reject(b, "needs a count of values among its operands");
    int count = (int)node->ints[0];
    const tg_region *rule = node->region_count ? node->regions[0] : NULL;
    if (rule && (node->region_count > 1 || node->in_count != rule->inputs.count + rule->outputs.count ||
                 rule->inputs.count < count))
        tg_reject(b, "its region does not fit its operands");
    tg_type *results = TG_NEW(&b->module->arena, tg_type, count);
    for (int i = 0; i < count; i++)
        results[i] = (tg_type){node->in[i]->type.dtype, tg_merged_shape(b, &node->in[i]->type.shape)};
    node->results = results;
    node->result_count = count;
}

void tg_rule_result(tg_builder *b, tg_node *node) {
    const tg_node *owner = node->in[0];
    const char *name = tg_primitives[owner->op].name;
    if (!tg_node_is(owner, TG_SEVERAL_RESULTS)) tg_reject(b, "a %s does not have several results", name);
    tg_expect_ints(b, node, 1);
    if (node->ints[0] < 0 || node->ints[0] >= owner->result_count)
        tg_reject(b, "a %s with %d results has no result %L", name, owner->result_count, node->ints[0]);
    node->type = owner->results[node->ints[0]];
}
