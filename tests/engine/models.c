/* y = sum(x) > 0 ? 2 * x : max(x) > 0 ? x - sum(x) : 6 // x. The branches use data, a constant and a shape from two
 * levels up, and the last can fail. */
#include "tests/engine/models.h"

typedef struct outer_values {
    tg_value x, flat, shape, sum, zero;
} outer_values;

static void doubled(tg_graph *g, void *user, int count, const tg_value *none) {
    (void)count, (void)none;
    const outer_values *outer = user;
    tg_yield(g, tg_add(g, outer->x, outer->x));
}

static void shifted(tg_graph *g, void *user, int count, const tg_value *none) {
    (void)count, (void)none;
    const outer_values *outer = user;
    tg_yield(g, tg_reshape(g, tg_subtract(g, outer->flat, outer->sum), TG_INTS_OF(outer->shape)));
}

static void inverted(tg_graph *g, void *user, int count, const tg_value *none) {
    (void)count, (void)none;
    const outer_values *outer = user;
    tg_yield(g, tg_cast(g, tg_floordiv(g, tg_scalar(g, TG_I32, 6), tg_cast(g, outer->x, TG_I32)), TG_F32));
}

static void shifted_or_inverted(tg_graph *g, void *user, int count, const tg_value *none) {
    (void)count, (void)none;
    const outer_values *outer = user;
    tg_value any_positive = tg_greater(g, tg_reduce_max(g, outer->x, TG_ALL_AXES, false), outer->zero);
    tg_value y;
    tg_cond(g, any_positive, shifted, inverted, user, 1, &y);
    tg_yield(g, y);
}

tg_value build_branching_model(tg_graph *g) {
    outer_values outer = {.x = tg_input(g, "x", "f32[n, m]")};
    outer.flat = tg_reshape(g, outer.x, TG_INTS(-1));
    outer.shape = tg_shape_of(g, outer.x, TG_I32);
    outer.sum = tg_reduce_sum(g, outer.x, TG_ALL_AXES, false);
    outer.zero = tg_scalar(g, TG_F32, 0);
    tg_value y;
    tg_cond(g, tg_greater(g, outer.sum, outer.zero), doubled, shifted_or_inverted, &outer, 1, &y);
    tg_output(g, "y", y);
    return y;
}

const branching_case branching_cases[] = {
    {{.dtype = TG_F32, .rank = 2, .dims = {1, 2}, .values = "3 0"}, "f32[1, 2]", "6 0", NULL},
    {{.dtype = TG_F32, .rank = 2, .dims = {3, 1}, .values = "1 0 -5"}, "f32[3, 1]", "5 4 -1", NULL},
    {{.dtype = TG_F32, .rank = 2, .dims = {1, 2}, .values = "-4 -1"}, "f32[1, 2]", "-2 -6", NULL},
    {{.dtype = TG_F32, .rank = 2, .dims = {1, 2}, .values = "-4 0"}, NULL, NULL, "element 1 of the divisor is 0"},
};
const int branching_case_count = TG_COUNT(branching_cases);
