#include "engine/ops/slopes.h"

#include "engine/ops/formula.h"
#include "ir/capture.h"
#include "ir/flow.h"

tg_node *tg_with_slope(tg_builder *b, tg_node *y, tg_gradient_rule *rule, tg_node *x, uint32_t axes) {
    return tg_with_gradient(b, y, rule, TG_NODES(b, x), 1, &(int64_t){axes});
}

tg_node *tg_pull_relu(const tg_pullback *p) { return or_zero(p->b, above_k(p->b, p->result, 0), p->gradient); }

tg_node *tg_pull_sigmoid(const tg_pullback *p) {
    tg_builder *b = p->b;
    tg_node *rest = sub(b, like(b, p->result, 1), p->result);
    return mul(b, mul(b, p->gradient, p->result), rest);
}

tg_node *tg_pull_gated(const tg_pullback *p) {
    tg_builder *b = p->b;
    if (p->operand == 0) return mul(b, p->gradient, tg_compose_sigmoid(b, p->in[1]));
    tg_node *rest = sub(b, like(b, p->result, 1), tg_compose_sigmoid(b, p->in[1]));
    return mul(b, mul(b, p->gradient, p->result), rest);
}

tg_node *tg_pull_softplus(const tg_pullback *p) { return mul(p->b, p->gradient, tg_compose_sigmoid(p->b, p->in[0])); }

static tg_node *sum_along(const tg_pullback *p, tg_node *x) {
    return tg_compose_reduce(p->b, TG_OP_REDUCE_SUM, x, (uint32_t)p->node->ints[1], true);
}

tg_node *tg_pull_softmax(const tg_pullback *p) {
    tg_builder *b = p->b;
    tg_node *y = tg_compose_widen(b, p->result), *gradient = tg_compose_widen(b, p->gradient);
    return tg_build_cast(b, mul(b, sub(b, gradient, sum_along(p, mul(b, gradient, y))), y), p->result->type.dtype);
}

tg_node *tg_pull_log_softmax(const tg_pullback *p) {
    tg_builder *b = p->b;
    tg_node *shares = exp_of(b, tg_compose_widen(b, p->result)), *gradient = tg_compose_widen(b, p->gradient);
    return tg_build_cast(b, sub(b, gradient, mul(b, shares, sum_along(p, gradient))), p->result->type.dtype);
}

/* A mark holds windows as their first axis and each one's stride and dilation, and its last input lists their sizes. */
enum { INTS_PER_WINDOW = 2, SIZES_PER_WINDOW = 4 };

tg_node *tg_with_window_slope(tg_builder *b, tg_node *y, tg_gradient_rule *rule, tg_node *x, tg_node *filter,
                              const tg_windows *windows) {
    int64_t ints[1 + INTS_PER_WINDOW * TG_MAX_RANK] = {windows->first_axis}, *next_int = ints + 1;
    tg_size sizes[SIZES_PER_WINDOW * TG_MAX_RANK], *next_size = sizes;
    for (const tg_window *w = windows->along; w < windows->along + windows->rank; w++) {
        *next_int++ = w->stride;
        *next_int++ = w->dilation;
        *next_size++ = w->width;
        *next_size++ = w->before;
        *next_size++ = w->after;
        *next_size++ = w->count;
    }
    tg_node *listed = tg_build_sizes(b, (int)(next_size - sizes), sizes);
    return tg_with_gradient(b, y, rule, filter ? TG_NODES(b, x, filter, listed) : TG_NODES(b, x, listed),
                            (int)(next_int - ints), ints);
}

static tg_windows windows_of(const tg_pullback *p) {
    const tg_node *listed = p->node->in[p->node->in_count - 1];
    tg_windows windows = {.first_axis = (int)p->node->ints[1], .rank = listed->size_count / SIZES_PER_WINDOW};
    const int64_t *ints = p->node->ints + 2;
    const tg_size *sizes = listed->sizes;
    for (int i = 0; i < windows.rank; i++, ints += INTS_PER_WINDOW, sizes += SIZES_PER_WINDOW)
        windows.along[i] = (tg_window){sizes[0], ints[0], ints[1], sizes[1], sizes[2], sizes[3]};
    return windows;
}

tg_node *tg_pull_convolution(const tg_pullback *p) {
    tg_windows windows = windows_of(p);
    tg_node *x = p->in[0], *filter = p->in[1];
    return p->operand == 0
               ? tg_compose_convolution_input_gradient(p->b, &x->type.shape, filter, p->gradient, &windows)
               : tg_compose_convolution_filter_gradient(p->b, x, &filter->type.shape, p->gradient, &windows);
}

/* The first of a window's largest elements takes it all. */
tg_node *tg_pull_max_pool(const tg_pullback *p) {
    tg_builder *b = p->b;
    tg_windows windows = windows_of(p);
    int axis = windows.first_axis + windows.rank;
    tg_node *x = tg_capture(b, p->in[0]);
    tg_id_span span = {b->region->nodes.count, 0};
    tg_node *taps = tg_compose_taps(b, x, &windows, tg_build_number(b, x->type.dtype, tg_number_lowest(x->type.dtype)));
    span.end = b->region->nodes.count;
    tg_node *places = tg_build_cast(b, tg_build_iota(b, &taps->type.shape, axis), TG_I32);
    tg_node *loses = tg_build_binary(b, TG_OP_LT, taps, tg_compose_expand_dims(b, p->result, 1U << axis));
    tg_node *winner =
        tg_compose_reduce(b, TG_OP_REDUCE_MIN, pick(b, loses, like(b, places, INT32_MAX), places), 1U << axis, true);
    tg_node *wins = is_equal(b, places, winner);
    tg_node *seed = or_zero(b, wins, tg_compose_expand_dims(b, p->gradient, 1U << axis));
    return tg_differentiate(
        b, &(tg_differentiation){TG_NODES(b, taps), &seed, &(tg_source){.node = x}, 1, &span, 1, NULL})[0];
}
