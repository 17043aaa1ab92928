/* Losses of scores [batch, classes, places...] against labels [batch, places...]. */
#include "engine/onnx/network.h"

static tg_node *total(tg_builder *b, tg_node *x) {
    return tg_compose_reduce(b, TG_OP_REDUCE_SUM, x, tg_all_axes(tg_rank_of(x)), false);
}

static tg_node *scores(tg_onnx_call *c) {
    tg_expect_axes(c->b, tg_onnx_input(c, 0), "the scores", 2);
    return tg_compose_widen(c->b, tg_onnx_input(c, 0));
}

/* Where a label is not `ignore_index`. */
static tg_node *counted_labels(tg_onnx_call *c, tg_node *labels) {
    tg_builder *b = c->b;
    if (!tg_onnx_has(c, "ignore_index")) return tg_compose_full(b, &labels->type.shape, TG_BOOL, 1);
    tg_node *ignored = tg_build_number(b, TG_I64, (tg_number){.i = tg_onnx_int(c, "ignore_index", 0)});
    return tg_build_binary(b, TG_OP_NE, tg_build_cast(b, labels, TG_I64), ignored);
}

static tg_node *loss_of(tg_onnx_call *c, tg_node *log_probabilities) {
    enum { MEAN, SUM, NONE };
    tg_builder *b = c->b;
    int reduction = tg_onnx_choice(c, "reduction", (const char *[]){"mean", "sum", "none", NULL});
    int last = tg_rank_of(log_probabilities) - 1;
    tg_node *rows = tg_compose_move_axis(b, log_probabilities, CHANNEL_AXIS, last);
    tg_node *labels = tg_onnx_input(c, 1), *class_weights = tg_onnx_optional_input(c, 2);
    tg_size classes = tg_dim_of(rows, last);
    tg_expect_rank(b, labels, "the labels", last);
    require_same_leading(b, rows, labels, last);
    tg_node *counts = counted_labels(c, labels);
    labels = tg_checked_integers(b, or_zero(b, counts, labels), "the labels", tg_fixed_size(b, 0), classes);

    tg_node *weights = like(b, rows, 1), *losses = negated(b, tg_build_gather(b, rows, labels, last, last));
    if (class_weights) {
        tg_require_shape(b, class_weights, "the weights", &(tg_shape){1, {classes}});
        weights = tg_build_gather(b, tg_compose_widen(b, class_weights), labels, 0, 0);
        losses = mul(b, losses, weights);
    }
    losses = or_zero(b, counts, losses);
    if (reduction != NONE) losses = total(b, losses);
    if (reduction == MEAN) losses = over(b, losses, total(b, or_zero(b, counts, weights)));
    return tg_build_cast(b, losses, tg_onnx_input(c, 0)->type.dtype);
}

static tg_node *negative_log_likelihood(tg_onnx_call *c) { return loss_of(c, scores(c)); }

static tg_node *softmax_cross_entropy(tg_onnx_call *c) {
    tg_node *log_probabilities = tg_compose_log_softmax(c->b, scores(c), 1U << CHANNEL_AXIS);
    if (c->output_count > 1) c->outputs[1] = tg_build_cast(c->b, log_probabilities, tg_onnx_input(c, 0)->type.dtype);
    return loss_of(c, log_probabilities);
}

const tg_onnx_op tg_onnx_losses_ops[] = {
    {"NegativeLogLikelihoodLoss", 12, TG_FLOAT, negative_log_likelihood, 0},
    {"SoftmaxCrossEntropyLoss", 12, TG_FLOAT, softmax_cross_entropy, 0},
    {0},
};
