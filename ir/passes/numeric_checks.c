/* Adds a check after each op that computes floats. It tests what the user's op gives, and not the primitives within,
 * some of which pass through an infinity on purpose. An op that is given an infinity, such as a mask, may hand it on.
 */
#include "ir/passes/passes.h"
#include "ir/passes/rewrite.h"

/* What is known of an old node. */
typedef struct fact {
    bool leaves_op;    /* another op uses it, or it is an output */
    bool is_unchecked; /* arithmetic has gone into it since the last check */
    tg_node *excuse;   /* a bool scalar that is true if it may hold an infinity that no op made; or NULL */
} fact;

static bool has_only_origin(const tg_region *region, const tg_origin *origin) {
    for (int id = 0; id < region->nodes.count; id++) {
        const tg_node *node = region->nodes.items[id];
        if (!tg_is_same_op(&node->origin, origin)) return false;
        for (int i = 0; i < node->region_count; i++)
            if (!has_only_origin(node->regions[i], origin)) return false;
    }
    return true;
}

/* False for a call, and for the loops within one op, such as a solver. */
static bool holds_other_ops(const tg_node *owner) {
    for (int i = 0; i < owner->region_count; i++)
        if (!has_only_origin(owner->regions[i], &owner->origin)) return true;
    return false;
}

static void *find_results(tg_rewriter *r, const tg_region *old) {
    const bool *outputs_leave_op = r->rules->user;
    fact *facts = TG_NEW(r->scratch, fact, old->nodes.count);
    for (int id = 0; id < old->nodes.count; id++) {
        const tg_node *node = old->nodes.items[id];
        for (int i = 0; i < node->in_count; i++)
            facts[node->in[i]->id].leaves_op |= !tg_is_same_op(&node->origin, &node->in[i]->origin);
    }
    for (int i = 0; *outputs_leave_op && i < old->outputs.count; i++)
        facts[old->outputs.items[i].value->id].leaves_op = true;
    return facts;
}

static tg_node *is_no_nan(tg_builder *b, tg_node *x) { return tg_build_binary(b, TG_OP_EQ, x, x); }

static tg_node *is_no_infinity(tg_builder *b, tg_node *x) {
    tg_node *magnitude = tg_build_unary(b, TG_OP_ABS, x);
    return tg_build_binary(b, TG_OP_NE, magnitude, tg_build_scalar(b, x->type.dtype, __builtin_inf()));
}

static tg_node *first_failure(tg_builder *b, tg_node *x, tg_node *(*test)(tg_builder *, tg_node *)) {
    if (!tg_dtype_is(x->type.dtype, TG_COMPLEX)) return tg_build_first_failure(b, test(b, x));
    tg_node *real = test(b, tg_build_first(b, x));
    return tg_build_first_failure(b, tg_build_binary(b, TG_OP_AND, real, test(b, tg_build_second(b, x))));
}

static tg_node *no_position(tg_builder *b) { return tg_build_number(b, TG_I64, (tg_number){.i = INT64_MAX}); }
static tg_node *is_position(tg_builder *b, tg_node *x) { return tg_build_binary(b, TG_OP_NE, x, no_position(b)); }

static bool holds_infinity(const tg_tensor *tensor) {
    tg_dtype part = tg_dtype_part(tg_tensor_dtype(tensor));
    const void *data = tg_tensor_data(tensor);
    for (size_t i = 0, count = tg_tensor_size_bytes(tensor) / tg_dtype_size(part); i < count; i++)
        if (__builtin_isinf(tg_number_load(part, data, (int64_t)i).f)) return true;
    return false;
}

static bool only_moves(const tg_node *node) {
    static const tg_primitive movers[] = {TG_OP_GATHER, TG_OP_SELECT, TG_OP_EXPAND, TG_OP_PAIR,
                                          TG_OP_FIRST,  TG_OP_SECOND, TG_OP_RESULT};
    for (int i = 0; i < TG_COUNT(movers); i++)
        if (node->op == movers[i]) return true;
    return tg_node_is(node, TG_VIEW) || (node->op == TG_OP_SCATTER && node->ints[0] == TG_REPLACE);
}

static void inherit(tg_builder *b, fact *facts, const tg_node *old) {
    fact *own = &facts[old->id];
    own->is_unchecked = !only_moves(old);
    for (int i = 0; i < old->in_count; i++) {
        const fact *operand = &facts[old->in[i]->id];
        own->is_unchecked |= operand->is_unchecked;
        if (!operand->excuse || operand->excuse == own->excuse) continue;
        own->excuse = own->excuse ? tg_build_binary(b, TG_OP_OR, own->excuse, operand->excuse) : operand->excuse;
    }
}

static void check(tg_rewriter *r, fact *own, tg_node *x) {
    tg_builder *b = &r->b;
    const char *what = b->origin.is_gradient ? "gradient" : "result";
    tg_build_check_at(b, first_failure(b, x, is_no_nan), NULL,
                      tg_arena_printf(r->scratch, "element {} of its %s is NaN", what), 0, NULL);
    tg_node *infinity = first_failure(b, x, is_no_infinity);
    tg_build_check_at(b, own->excuse ? tg_build_select(b, own->excuse, no_position(b), infinity) : infinity, NULL,
                      tg_arena_printf(r->scratch, "element {} of its %s is infinite", what), 0, NULL);
    if (own->excuse) own->excuse = is_position(b, infinity);
    own->is_unchecked = false;
}

static tg_node *keep_with_regions(tg_rewriter *r, const tg_node *old, const tg_node *proto) {
    bool *outputs_leave_op = r->rules->user, outer = *outputs_leave_op;
    fact *facts = r->state;
    bool checks_within = *outputs_leave_op = holds_other_ops(old);
    tg_node *node = tg_rewrite_keep(r, proto);
    *outputs_leave_op = outer;
    if (!checks_within) inherit(&r->b, facts, old);
    return node;
}

static tg_node *keep_and_check(tg_rewriter *r, const tg_node *old, tg_node *proto) {
    if (tg_node_is(old, TG_SEVERAL_RESULTS)) return keep_with_regions(r, old, proto);
    tg_node *node = tg_rewrite_keep(r, proto);
    if (tg_node_is(old, TG_EFFECT) || !tg_dtype_is(old->type.dtype, TG_INEXACT)) return node;
    tg_builder *b = &r->b;
    fact *facts = r->state, *own = &facts[old->id];
    if (old->op == TG_OP_CONSTANT)
        own->excuse = holds_infinity(old->tensor) ? tg_build_scalar(b, TG_BOOL, 1) : NULL;
    else if (old->op == TG_OP_INPUT || (old->op == TG_OP_RESULT && !facts[old->in[0]->id].is_unchecked))
        own->excuse = is_position(b, first_failure(b, node, is_no_infinity));
    else
        inherit(b, facts, old);
    if (own->leaves_op && own->is_unchecked) check(r, own, node);
    return node;
}

void tg_add_numeric_checks(tg_module *module) {
    const tg_rewrite_rules rules = {
        .prepare = find_results, .rewrite = keep_and_check, .drops_unused = true, .user = &(bool){true}};
    tg_region *checked = tg_rewrite(module, module->main, &rules);
    module->main = tg_rewrite(module, checked, &(tg_rewrite_rules){.drops_unused = true});
}
