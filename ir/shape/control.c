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

static bool same_dtype_and_rank(const tg_type *x, const tg_type *y) {
    return x->dtype == y->dtype && x->shape.rank == y->shape.rank;
}

/* A branch may have merged symbols that the other has not, so each size comes from one whose form holds in both. */
static tg_type result_type(tg_builder *b, const tg_node *cond, int index) {
    tg_region *if_true = cond->regions[0], *if_false = cond->regions[1];
    const tg_type *x = &if_true->outputs.items[index].value->type, *y = &if_false->outputs.items[index].value->type;
    tg_type type = *x;
    bool agree = same_dtype_and_rank(x, y);
    for (int i = 0; agree && i < type.shape.rank; i++) {
        if (equal_in(b, if_false, x->shape.dims[i], y->shape.dims[i])) continue;
        type.shape.dims[i] = y->shape.dims[i];
        agree = equal_in(b, if_true, x->shape.dims[i], y->shape.dims[i]);
    }
    if (!agree) tg_reject(b, "result %d is %T in one branch and %T in the other", index, x, y);
    return type;
}

static void check_branch(tg_builder *b, const tg_node *cond, const tg_region *branch) {
    if (branch->parent != b->region) tg_reject(b, "a branch was made for another region");
    if (branch->inputs.count != cond->in_count - 1)
        tg_reject(b, "a branch takes %d inputs but is given %d", branch->inputs.count, cond->in_count - 1);
    for (int input = 0; input < branch->inputs.count; input++) {
        const tg_type *taken = &branch->inputs.items[input]->type, *given = &cond->in[input + 1]->type;
        bool agree = same_dtype_and_rank(taken, given);
        for (int i = 0; agree && i < taken->shape.rank; i++)
            agree = tg_holds(b, taken->shape.dims[i], TG_EQUAL, given->shape.dims[i]);
        if (!agree) tg_reject(b, "input %d of a branch is %T but is given %T", input, taken, given);
    }
}

void tg_rule_cond(tg_builder *b, tg_node *node) {
    if (!is_scalar_of(&node->in[0]->type, TG_BOOL))
        tg_reject(b, "the predicate must be bool[], not %T", &node->in[0]->type);
    if (node->region_count != 2) tg_reject(b, "takes 2 regions, not %d", node->region_count);
    for (int i = 0; i < 2; i++) check_branch(b, node, node->regions[i]);
    int count = node->regions[0]->outputs.count, other_count = node->regions[1]->outputs.count;
    if (count != other_count) tg_reject(b, "one branch has %d results and the other %d", count, other_count);
    for (int i = 0; i < count; i++) result_type(b, node, i);
}

void tg_rule_result(tg_builder *b, tg_node *node) {
    const tg_node *owner = node->in[0];
    const char *name = tg_primitives[owner->op].name;
    if (!tg_node_is(owner, TG_SEVERAL_RESULTS)) tg_reject(b, "a %s does not have several results", name);
    tg_expect_ints(b, node, 1);
    if (node->ints[0] < 0 || node->ints[0] >= tg_node_result_count(owner))
        tg_reject(b, "a %s with %d results has no result %L", name, tg_node_result_count(owner), node->ints[0]);
    node->type = result_type(b, owner, (int)node->ints[0]);
}
