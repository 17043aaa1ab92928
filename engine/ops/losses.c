/* Losses, in forms that neither overflow nor cancel. f16 and bf16 are computed in f32 and rounded once. */
#include <math.h>

#include "engine/arguments.h"
#include "engine/ops/formula.h"
#include "engine/typed.h"

/* max(x, 0) and log(1 + exp(-|x|)), which add up to softplus. Selects keep the gradient right at 0. */
typedef struct softplus_parts {
    tg_node *ramp, *rest;
} softplus_parts;

static softplus_parts split_softplus(tg_builder *b, tg_node *x) {
    tg_node *rises = at_most(b, like(b, x, 0), x);
    tg_node *decay = exp_of(b, pick(b, rises, negated(b, x), x));
    return (softplus_parts){or_zero(b, rises, x), log1p_of(b, decay)};
}

static tg_node *sigmoid_cross_entropy(tg_builder *b, tg_op_call *c) {
    require_same_shape(b, c->in[0].node, c->in[1].node);
    tg_node *labels = tg_compose_widen(b, c->in[0].node), *logits = tg_compose_widen(b, c->in[1].node);
    softplus_parts parts = split_softplus(b, logits);
    tg_node *loss = add(b, sub(b, parts.ramp, mul(b, logits, labels)), parts.rest);
    return tg_build_cast(b, loss, c->in[1].node->type.dtype);
}

static tg_node *weighted_cross_entropy(tg_builder *b, tg_op_call *c) {
    require_same_shape(b, c->in[0].node, c->in[1].node);
    tg_node *labels = tg_compose_widen(b, c->in[0].node), *logits = tg_compose_widen(b, c->in[1].node);
    tg_node *one = like(b, logits, 1), *extra = sub(b, tg_compose_widen(b, c->in[2].node), one);
    tg_node *weight = add(b, one, mul(b, extra, labels)), *linear = mul(b, sub(b, one, labels), logits);
    softplus_parts parts = split_softplus(b, negated(b, logits));
    tg_node *loss = add(b, linear, mul(b, weight, add(b, parts.ramp, parts.rest)));
    return tg_build_cast(b, loss, c->in[1].node->type.dtype);
}

static tg_node *surprises(tg_builder *b, tg_node *logits, uint32_t axes) {
    return negated(b, tg_compose_log_softmax(b, logits, axes));
}

static tg_node *softmax_cross_entropy(tg_builder *b, tg_op_call *c) {
    tg_node *logits = tg_compose_widen(b, c->in[1].node);
    tg_node *labels = tg_term_to_tensor(b, "labels", c->in[0].term, &logits->type.dtype);
    tg_shape shape = tg_broadcast_shapes(b, &labels->type, &logits->type);
    uint32_t axes = 1U << tg_resolve_axis(b, c->in[2].integer, shape.rank);
    tg_node *terms = surprises(b, tg_build_broadcast(b, logits, &shape), axes);
    terms = mul(b, tg_build_cast(b, labels, logits->type.dtype), terms);
    return tg_build_cast(b, tg_build_reduce(b, TG_OP_REDUCE_SUM, terms, axes), c->in[1].node->type.dtype);
}

/* A select in place of a gather keeps the whole loss, and its gradient, within one kernel over the rows. */
static tg_node *sparse_softmax_cross_entropy(tg_builder *b, tg_op_call *c) {
    tg_node *given = c->in[0].node, *logits = c->in[1].node;
    tg_expect_axes(b, logits, "logits", 1);
    int last = tg_rank_of(logits) - 1;
    tg_expect_rank(b, given, "labels", last);
    require_same_leading(b, given, logits, last);
    tg_size classes = dim_from_end(logits, 1);
    tg_node *labels = tg_checked_integers(b, given, "labels", tg_fixed_size(b, 0), classes);
    tg_node *each_class = tg_compose_counting(b, classes);
    tg_node *is_label = is_equal(b, tg_compose_expand_dims(b, labels, 1U << last), each_class);
    tg_node *terms = or_zero(b, is_label, surprises(b, tg_compose_widen(b, logits), 1U << last));
    return tg_build_cast(b, tg_build_reduce(b, TG_OP_REDUCE_SUM, terms, 1U << last), logits->type.dtype);
}

/* Stirling's approximation of log(x!), and 0 for x in [0, 1]. */
static tg_node *log_factorial(tg_builder *b, tg_node *x) {
    tg_node *one = like(b, x, 1), *from_zero = at_most(b, like(b, x, 0), x);
    tg_node *is_small = both(b, from_zero, at_most(b, x, one));
    x = pick(b, is_small, one, x);
    tg_node *log_x = log_of(b, x);
    tg_node *half_log = mul_k(b, add_k(b, log_x, log(2 * M_PI)), 0.5);
    tg_node *stirling = add(b, sub(b, mul(b, x, log_x), x), half_log);
    return pick(b, is_small, like(b, x, 0), stirling);
}

static tg_node *log_poisson_loss(tg_builder *b, tg_op_call *c) {
    require_same_shape(b, c->in[0].node, c->in[1].node);
    tg_node *targets = tg_compose_widen(b, c->in[0].node), *log_rate = tg_compose_widen(b, c->in[1].node);
    tg_node *rate = exp_of(b, log_rate), *loss = sub(b, rate, mul(b, log_rate, targets));
    if (c->in[2].boolean) loss = add(b, loss, log_factorial(b, targets));
    return tg_build_cast(b, loss, c->in[1].node->type.dtype);
}

static tg_node *l2_loss(tg_builder *b, tg_op_call *c) {
    tg_node *x = tg_compose_widen(b, c->in[0].node);
    tg_node *sum = tg_compose_reduce(b, TG_OP_REDUCE_SUM, mul(b, x, x), tg_all_axes(tg_rank_of(x)), false);
    return tg_build_cast(b, mul_k(b, sum, 0.5), c->in[0].node->type.dtype);
}

#define LOGITS TG_NEEDS("logits", OPERAND)

const tg_op tg_losses_ops[] = {
    {"sigmoid_cross_entropy_with_logits", sigmoid_cross_entropy, TG_PARAMETERS(TG_NEEDS("labels", OPERAND), LOGITS),
     TG_FLOAT, TG_NO_PRIMITIVE},
    {"weighted_cross_entropy_with_logits", weighted_cross_entropy,
     TG_PARAMETERS(TG_NEEDS("labels", OPERAND), LOGITS, TG_NEEDS("pos_weight", OPERAND)), TG_FLOAT, TG_NO_PRIMITIVE},
    {"softmax_cross_entropy_with_logits", softmax_cross_entropy,
     TG_PARAMETERS(TG_NEEDS("labels", TERM), LOGITS, TG_DEFAULTS("axis", INT, -1)), TG_FLOAT, TG_NO_PRIMITIVE},
    {"sparse_softmax_cross_entropy_with_logits", sparse_softmax_cross_entropy,
     TG_PARAMETERS(TG_NEEDS("labels", TENSOR), LOGITS), TG_FLOAT, TG_NO_PRIMITIVE},
    {"log_poisson_loss", log_poisson_loss,
     TG_PARAMETERS(TG_NEEDS("targets", OPERAND), TG_NEEDS("log_input", OPERAND),
                   TG_DEFAULTS("compute_full_loss", BOOL, false)),
     TG_FLOAT, TG_NO_PRIMITIVE},
    {"l2_loss", l2_loss, TG_PARAMETERS(TG_NEEDS("t", OPERAND)), TG_FLOAT, TG_NO_PRIMITIVE},
    {0},
};

tg_value tg_sigmoid_cross_entropy_with_logits_at(tg_loc where, tg_graph *graph, tg_value labels, tg_value logits) {
    return TG_APPLY(where, graph, "sigmoid_cross_entropy_with_logits", tg_give(labels), tg_give(logits));
}

tg_value tg_weighted_cross_entropy_with_logits_at(tg_loc where, tg_graph *graph, tg_value labels, tg_value logits,
                                                  tg_value pos_weight) {
    return TG_APPLY(where, graph, "weighted_cross_entropy_with_logits", tg_give(labels), tg_give(logits),
                    tg_give(pos_weight));
}

tg_value tg_softmax_cross_entropy_with_logits_at(tg_loc where, tg_graph *graph, tg_value labels, tg_value logits,
                                                 int axis) {
    return TG_APPLY(where, graph, "softmax_cross_entropy_with_logits", tg_give(labels), tg_give(logits),
                    tg_give_int(axis));
}

tg_value tg_sparse_softmax_cross_entropy_with_logits_at(tg_loc where, tg_graph *graph, tg_value labels,
                                                        tg_value logits) {
    return TG_APPLY(where, graph, "sparse_softmax_cross_entropy_with_logits", tg_give(labels), tg_give(logits));
}

tg_value tg_log_poisson_loss_at(tg_loc where, tg_graph *graph, tg_value targets, tg_value log_input,
                                bool compute_full_loss) {
    return TG_APPLY(where, graph, "log_poisson_loss", tg_give(targets), tg_give(log_input),
                    tg_give_bool(compute_full_loss));
}

tg_value tg_l2_loss_at(tg_loc where, tg_graph *graph, tg_value t) {
    return TG_APPLY(where, graph, "l2_loss", tg_give(t));
}
