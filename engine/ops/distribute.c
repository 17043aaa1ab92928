/* all_reduce. Its gradient is that of the sum of all ranks' targets, so every rank must differentiate it too. */
#include <tengra/distribute.h>

#include "engine/ops/formula.h"
#include "engine/typed.h"
#include "ir/gradient/gradient.h"
#include "runtime/routines/mpi.h"

static tg_node *combine(tg_builder *b, tg_node *x, int64_t reduction);

/* Ranks that tie for an extreme share its gradient. */
static tg_node *pull_back(const tg_pullback *p) {
    tg_builder *b = p->b;
    int64_t reduction = p->node->ints[1];
    tg_node *x = p->in[0], *gradient = tg_build_broadcast(b, p->gradient, &x->type.shape);
    if (reduction == TG_RANKS_SUM || reduction == TG_RANKS_MEAN) return combine(b, gradient, reduction);
    tg_node *is_extreme = tg_build_cast(b, is_equal(b, x, p->result), x->type.dtype);
    tg_node *total = combine(b, gradient, TG_RANKS_SUM), *ties = combine(b, is_extreme, TG_RANKS_SUM);
    return mul(b, is_extreme, over(b, total, ties));
}

static tg_node *combine(tg_builder *b, tg_node *x, int64_t reduction) {
    tg_dtype dtype = x->type.dtype;
    bool is_float = tg_dtype_is(dtype, TG_FLOAT);
    tg_node *wide = is_float ? tg_compose_widen(b, x) : tg_build_cast(b, x, dtype == TG_U64 ? TG_U64 : TG_I64);
    tg_size how = tg_fixed_size(b, reduction);
    tg_call_arguments call = {
        "all_reduce", &wide, &how, .results = &wide->type, .input_count = 1, .integer_count = 1, .result_count = 1};
    tg_node *result = tg_build_cast(b, tg_build_call(b, &call)[0], dtype);
    return is_float ? tg_with_gradient(b, result, pull_back, (tg_nodes){&x, 1, 1}, 1, &reduction) : result;
}

static tg_node *all_reduce(tg_builder *b, tg_op_call *c) {
    if (c->in[1].integer == TG_RANKS_MEAN) tg_expect_dtype(b, &c->in[0].node->type, TG_FLOAT);
    return combine(b, c->in[0].node, c->in[1].integer);
}

const tg_op tg_distribute_ops[] = {
    {"all_reduce", all_reduce, TG_PARAMETERS(TG_NEEDS("x", OPERAND), TG_CHOOSES("reduction", "sum|mean|min|max")),
     TG_NUMBER, TG_NO_PRIMITIVE},
    {0},
};

tg_value tg_all_reduce_at(tg_loc where, tg_graph *graph, tg_value x, const char *reduction) {
    return TG_APPLY(where, graph, "all_reduce", tg_give(x), tg_give_string(reduction));
}
