/* NonMaxSuppression. The boxes that pass the score threshold are sorted once. Each round of a loop then takes the best
 * that is left, for all images and classes at once, and strikes out those that overlap it. */
#include "engine/onnx/network.h"
#include "engine/ops/selection.h"
#include "ir/flow.h"

enum { ROUND, ALIVE };

/* Each is [batch, classes, candidates]. */
typedef struct boxes {
    tg_node *low[2], *high[2];
} boxes;

typedef struct suppression {
    boxes candidates;
    tg_node *most_rounds, *most_overlap;
} suppression;

static boxes gather_boxes(tg_builder *b, tg_node *given, tg_node *order, bool are_centred) {
    boxes result;
    for (int side = 0; side < 2; side++) {
        tg_node *parts[2];
        for (int i = 0; i < 2; i++)
            parts[i] = tg_build_gather(b, tg_compose_at(b, given, 2, side + 2 * i), order, 1, 1);
        tg_node *half = mul_k(b, parts[1], 0.5);
        result.low[side] = are_centred ? sub(b, parts[0], half) : min_of(b, parts[0], parts[1]);
        result.high[side] = are_centred ? add(b, parts[0], half) : max_of(b, parts[0], parts[1]);
    }
    return result;
}

static tg_node *area(tg_builder *b, const boxes *x) {
    return mul(b, tg_compose_relu(b, sub(b, x->high[0], x->low[0])), tg_compose_relu(b, sub(b, x->high[1], x->low[1])));
}

/* The intersection over the union of each candidate and the chosen one. */
static tg_node *overlaps(tg_builder *b, const boxes *all, tg_node *chosen) {
    boxes one, shared;
    for (int side = 0; side < 2; side++) {
        one.low[side] = tg_build_gather(b, all->low[side], chosen, 2, 2);
        one.high[side] = tg_build_gather(b, all->high[side], chosen, 2, 2);
        shared.low[side] = max_of(b, all->low[side], one.low[side]);
        shared.high[side] = min_of(b, all->high[side], one.high[side]);
    }
    tg_node *intersection = area(b, &shared);
    return over(b, intersection, sub(b, add(b, area(b, all), area(b, &one)), intersection));
}

static tg_nodes goes_on(tg_builder *b, void *user, tg_node *const *values) {
    tg_node *is_any_left = tg_build_reduce(b, TG_OP_REDUCE_MAX, values[ALIVE], tg_all_axes(3));
    tg_node *result = both(b, is_any_left, is_less(b, values[ROUND], ((const suppression *)user)->most_rounds));
    return TG_NODES(b, result);
}

/* The piece is the candidate that each class chose, or how many there are if none was left. */
static tg_nodes choose(tg_builder *b, void *user, tg_node *const *values) {
    const suppression *s = user;
    tg_size count = tg_dim_of(values[ALIVE], 2);
    tg_node *numbers = tg_compose_counting(b, count), *round = add_k(b, values[ROUND], 1);
    tg_node *chosen =
        tg_compose_reduce(b, TG_OP_REDUCE_MIN, pick(b, values[ALIVE], numbers, tg_build_size(b, count)), 1U << 2, true);
    tg_node *is_struck =
        either(b, is_equal(b, numbers, chosen), is_less(b, s->most_overlap, overlaps(b, &s->candidates, chosen)));
    tg_node *alive = both(b, values[ALIVE], tg_build_unary(b, TG_OP_NOT, is_struck));
    tg_node *piece = tg_compose_move_axis(b, chosen, 2, 0);
    return TG_NODES(b, round, alive, piece);
}

/* Rows of an image, a class and a box, from the choices [batch, classes, rounds]. */
static tg_node *selected_rows(tg_builder *b, tg_node *choices, tg_node *order) {
    tg_node *positions = tg_compose_true_positions(b, is_less(b, choices, tg_build_size(b, tg_dim_of(order, 2))));
    tg_node *coordinates = tg_compose_coordinates(b, positions, &choices->type.shape);
    tg_node *numbers =
        tg_build_gather(b, tg_compose_flatten(b, tg_build_gather(b, order, choices, 2, 2)), positions, 0, 0);
    tg_node *parts[] = {tg_build_take(b, coordinates, 1, tg_fixed_size(b, 0), tg_fixed_size(b, 2), 1),
                        tg_compose_align_first(b, numbers, 2)};
    return tg_build_concat(b, 2, parts, 1);
}

static tg_node *non_max_suppression(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *given = tg_onnx_input(c, 0), *scores = tg_onnx_input(c, 1), *most_rounds = tg_onnx_optional_scalar(c, 2);
    tg_node *most_overlap = tg_onnx_optional_scalar(c, 3), *threshold = tg_onnx_optional_scalar(c, 4);
    tg_expect_rank(b, scores, "scores", 3);
    tg_expect_same_dtype(b, &given->type, &scores->type);
    tg_require_shape(b, given, "boxes",
                     &(tg_shape){3, {tg_dim_of(scores, 0), tg_dim_of(scores, 2), tg_fixed_size(b, 4)}});
    tg_node *passes = threshold ? is_less(b, threshold, scores) : is_equal(b, scores, scores);
    tg_node *counts = tg_compose_reduce(b, TG_OP_REDUCE_SUM, tg_build_cast(b, passes, TG_I64), 1U << 2, true);
    tg_size most = tg_onnx_count(c, tg_build_reduce(b, TG_OP_REDUCE_MAX, counts, tg_all_axes(3)));
    most = tg_size_min(c->sizes, most, tg_dim_of(scores, 2));
    /* With no threshold, even -inf passes, so it is NaN that sorts last. */
    tg_node *order = tg_build_argsort(b, pick(b, passes, negated(b, scores), like(b, scores, NAN)), false, most);

    suppression s = {gather_boxes(b, given, order, tg_onnx_flag(c, "center_point_box", false)),
                     most_rounds ? most_rounds : like(b, counts, 0), most_overlap ? most_overlap : like(b, scores, 0)};
    tg_node *first = like(b, counts, 0), *alive = is_less(b, tg_compose_counting(b, most), counts);
    tg_nodes results = tg_flow_while(
        b, &(tg_flow_loop){.initial = TG_NODES(b, first, alive), .condition = goes_on, .body = choose, .user = &s});
    return selected_rows(b, tg_compose_move_axis(b, results.items[ALIVE + 1], 0, 2), order);
}

const tg_onnx_op tg_onnx_suppression_ops[] = {
    {"NonMaxSuppression", 10, TG_FLOAT, non_max_suppression, 0},
    {0},
};
