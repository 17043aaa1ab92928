/* The functions that are a power series near 0 and an expansion about infinity beyond, computed in f64. */
#include "ir/math/formula.h"
#include "ir/math/functions.h"

/* ---- Bessel ---- */

tg_node *tg_build_bessel_i(tg_builder *b, tg_node *x, int order, bool scaled) {
    enum { FAR = 20 };
    bool is_f64 = x->type.dtype == TG_F64;
    tg_node *wide = tg_build_cast(b, x, TG_F64), *sign = polarity(b, wide), *a = mul(b, wide, sign);
    tg_node *is_far = above_k(b, a, FAR), *near = unless_k(b, a, is_far, 0), *far = pick(b, is_far, a, like(b, a, FAR));

    tg_node *square = squared(b, near), *series = like(b, a, 1);
    for (int k = is_f64 ? 36 : 26; k >= 1; k--)
        series = add_k(b, mul(b, series, mul_k(b, square, 0.25 / (k * (k + order)))), 1);
    if (order) series = mul(b, series, mul_k(b, near, 0.5));

    tg_node *inverse = one_over(b, far), *expansion = like(b, a, 1);
    for (int k = is_f64 ? 22 : 7; k >= 1; k--)
        expansion =
            add_k(b, mul(b, expansion, mul_k(b, inverse, ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8.0 * k))), 1);
    expansion = over(b, mul_k(b, expansion, 1 / sqrt(2 * M_PI)), sqrt_of(b, far));

    if (scaled) {
        series = mul(b, series, exp_of(b, negated(b, near)));
    } else {
        tg_node *root = exp_of(b, mul_k(b, far, 0.5));
        expansion = unless_k(b, mul(b, mul(b, expansion, root), root), equals_k(b, root, INFINITY), INFINITY);
    }
    tg_node *result = pick(b, is_far, expansion, series);
    return tg_build_cast(b, order ? mul(b, result, sign) : result, x->type.dtype);
}

/* ---- The incomplete gamma function ----
 * One loop sums the series of the lower function and, by Lentz's method, the continued fraction of the upper one. Each
 * element is given a harmless x for the one that it does not need. */

enum { ROUND, TERM, SUM, NUMERATORS, DENOMINATORS, FRACTION, CARRIED };
enum { SHAPE = CARRIED, NEAR_X, FAR_X, LOOP_INPUTS };
enum { MOST_ROUNDS = 1 << 20 };

static tg_node *is_unsummed(tg_builder *b, tg_node *const *v) { return is_less(b, mul_k(b, v[SUM], 0x1p-55), v[TERM]); }

static tg_region *gamma_round(tg_builder *outer, tg_node *const *first) {
    tg_builder *b = &(tg_builder){outer->module, tg_region_create(outer->module, outer->region), outer->origin};
    tg_node *v[LOOP_INPUTS];
    for (int i = 0; i < LOOP_INPUTS; i++) v[i] = tg_build_input(b, NULL, &first[i]->type);
    tg_node *k = v[ROUND] = add_k(b, v[ROUND], 1);
    v[TERM] = mul(b, v[TERM], over(b, v[NEAR_X], add(b, v[SHAPE], k)));
    v[SUM] = add(b, v[SUM], v[TERM]);

    tg_node *above = mul(b, k, sub(b, v[SHAPE], k));
    tg_node *below = add(b, sub(b, v[FAR_X], v[SHAPE]), add_k(b, add(b, k, k), 1));
    v[NUMERATORS] = add(b, below, over(b, above, v[NUMERATORS]));
    v[DENOMINATORS] = add(b, below, over(b, above, v[DENOMINATORS]));
    tg_node *change = over(b, v[NUMERATORS], v[DENOMINATORS]);
    v[FRACTION] = mul(b, v[FRACTION], change);

    tg_node *moves = either(b, is_unsummed(b, v), above_k(b, abs_of(b, add_k(b, change, -1)), 0x1p-52));
    moves = tg_build_reduce(b, TG_OP_REDUCE_MAX, moves, (1U << moves->type.shape.rank) - 1);
    tg_region_add_output(b, NULL, both(b, moves, below_k(b, k, MOST_ROUNDS)));
    for (int i = 0; i < CARRIED; i++) tg_region_add_output(b, NULL, v[i]);
    return b->region;
}

tg_node *tg_build_igamma(tg_builder *b, tg_node *a, tg_node *x, bool upper) {
    tg_dtype dtype = x->type.dtype;
    tg_shape shape = tg_broadcast_shapes(b, &a->type, &x->type);
    a = tg_build_broadcast(b, tg_build_cast(b, a, TG_F64), &shape);
    x = tg_build_broadcast(b, tg_build_cast(b, x, TG_F64), &shape);
    /* Outside the domain the sums may never settle. A NaN holds up no round. */
    a = pick(b, above_k(b, a, 0), a, like(b, a, NAN));
    x = unless_k(b, x, below_k(b, x, 0), NAN);
    tg_node *is_near = is_less(b, x, add_k(b, a, 1));
    tg_node *operands[1 + LOOP_INPUTS] = {tg_build_scalar(b, TG_BOOL, true)}, **v = operands + 1;
    v[ROUND] = like(b, a, 0);
    v[SHAPE] = a;
    v[NEAR_X] = pick(b, is_near, x, like(b, x, 0));
    v[FAR_X] = pick(b, is_near, add_k(b, add(b, a, a), 1000), x);
    v[TERM] = v[SUM] = one_over(b, a);
    v[NUMERATORS] = tg_build_broadcast(b, like(b, a, 1e300), &shape);
    v[DENOMINATORS] = add_k(b, sub(b, v[FAR_X], a), 1);
    v[FRACTION] = one_over(b, v[DENOMINATORS]);
    tg_node *loop = tg_build_while(b, TG_COUNT(operands), operands, CARRIED, gamma_round(b, v));
    for (int i = 0; i < CARRIED; i++) v[i] = tg_build_result(b, loop, i);

    tg_node *scale = exp_of(b, sub(b, sub(b, mul(b, a, log_of(b, x)), x), tg_build_unary(b, TG_OP_LGAMMA, a)));
    tg_node *part = unless_k(b, mul(b, scale, pick(b, is_near, v[SUM], v[FRACTION])), equals_k(b, x, INFINITY), 0);
    tg_node *result = upper ? pick(b, is_near, one_minus(b, part), part) : pick(b, is_near, part, one_minus(b, part));
    result = unless_k(b, pick(b, above_k(b, a, 0), result, like(b, a, NAN)), is_unsummed(b, v), NAN);
    return tg_build_cast(b, result, dtype);
}
