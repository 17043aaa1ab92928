#include "tests/codegen/random_value.h"

#include <float.h>
#include <math.h>

enum { MATH_ULPS = 4, TAME_BOUND = 4, FINITE_BOUND = 60000 /* in every float dtype */ };

/* SplitMix64. */
uint64_t random_bits(random_graph *graph) {
    uint64_t z = graph->state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

static int64_t size_in_trial(const random_graph *graph, int trial, tg_size size) {
    int64_t value;
    return tg_size_evaluate(size, graph->symbols[trial], &value) ? value : INT64_MAX;
}

static int64_t extreme_size(const generator *g, tg_size size, int64_t (*choose)(int64_t, int64_t)) {
    int64_t extreme = size_in_trial(g->graph, 0, size);
    for (int trial = 1; trial < g->graph->trial_count; trial++)
        extreme = choose(extreme, size_in_trial(g->graph, trial, size));
    return extreme;
}

int64_t largest_size(const generator *g, tg_size size) { return extreme_size(g, size, tg_max); }

int64_t smallest_size(const generator *g, tg_size size) {
    return tg_follows_from_inputs(g->b.region, &size, 1) ? extreme_size(g, size, tg_min) : 0;
}

/* ---- Data ---- */

static tg_number wild_number(random_graph *graph, tg_dtype dtype) {
    static const double floats[] = {NAN, INFINITY, -INFINITY, 0, -0.0, 0.5, -1.5, 2.5, 1e-7, 1e-40, 65504, 3e9, -1e19};
    uint64_t choice = random_bits(graph) % 8;
    tg_number bits = {.u = random_bits(graph)};
    if (tg_dtype_is(dtype, TG_FLOAT))
        return (tg_number){.f = choice < 2 ? floats[bits.u % TG_COUNT(floats)] : ldexp((double)bits.i, -60)};
    if (choice == 0) return bits.u % 2 ? tg_number_lowest(dtype) : tg_number_highest(dtype);
    return choice == 1 ? (tg_number){.i = bits.i % 2} : bits;
}

static tg_number random_number(random_graph *graph, tg_dtype dtype, data_kind kind) {
    if (dtype == TG_BOOL) return (tg_number){.u = random_bits(graph) % 2};
    if (kind == DATA_WILD) return wild_number(graph, dtype);
    tg_number bits = {.u = random_bits(graph)};
    int64_t small = (int64_t)(bits.u % 17) - 8;
    if (!tg_dtype_is(dtype, TG_FLOAT)) return (tg_number){.i = small};
    return (tg_number){.f = kind == DATA_COARSE ? (double)small / 4 : ldexp((double)bits.i, -62)};
}

static tg_tensor *random_tensor(random_graph *graph, int trial, const tg_type *type, data_kind kind) {
    tg_arena *arena = &graph->module.arena;
    int64_t dims[TG_MAX_RANK] = {0};
    for (int axis = 0; axis < type->shape.rank; axis++)
        dims[axis] = size_in_trial(graph, trial, type->shape.dims[axis]);
    tg_tensor *tensor = tg_arena_own_tensor(
        arena, tg_tensor_allocate(type->dtype, type->shape.rank, dims, &arena->allocator, &arena->trap->error));
    for (int64_t i = 0; i < tg_tensor_element_count(tensor); i++)
        tg_number_store(type->dtype, tg_tensor_data(tensor), i, random_number(graph, type->dtype, kind));
    return tensor;
}

tg_tensor *random_graph_input(random_graph *graph, int trial, int index) {
    return random_tensor(graph, trial, &graph->module.main->inputs.items[index]->type, graph->input_kinds.items[index]);
}

static tg_type source_type(generator *g, tg_dtype dtype, const tg_shape *shape, bool takes_symbols) {
    tg_type type = {dtype, *shape};
    for (int axis = 0; axis < shape->rank; axis++) {
        tg_size dim = shape->dims[axis];
        if (!tg_size_is_constant(dim) &&
            !(takes_symbols && dim->kind == TG_SIZE_SYMBOL && tg_follows_from_inputs(g->b.region, &dim, 1)))
            type.shape.dims[axis] = tg_size_constant(&g->graph->module.sizes, 1);
    }
    return type;
}

static random_value source_value(generator *g, tg_node *node, const tg_shape *shape, data_kind kind) {
    return (random_value){tg_build_broadcast(&g->b, node, shape), .bound = kind == DATA_WILD ? INFINITY : 2,
                          .grain = kind == DATA_COARSE ? 0.25 : 0};
}

random_value value_input(generator *g, tg_dtype dtype, const tg_shape *shape, data_kind kind) {
    tg_arena *arena = &g->graph->module.arena;
    tg_type type = source_type(g, dtype, shape, true);
    const char *name = tg_arena_printf(arena, "x%d", g->graph->input_kinds.count);
    TG_PUSH(arena, &g->graph->input_kinds, kind);
    return source_value(g, tg_build_input(&g->b, name, &type), shape, kind);
}

random_value value_constant(generator *g, tg_dtype dtype, const tg_shape *shape, data_kind kind) {
    tg_type type = source_type(g, dtype, shape, false);
    return source_value(g, tg_build_constant(&g->b, random_tensor(g->graph, 0, &type, kind)), shape, kind);
}

/* ---- Error analysis ---- */

static double epsilon(tg_dtype dtype) {
    if (tg_dtype_is_half(dtype)) return dtype == TG_F16 ? 0x1p-10 : 0x1p-7;
    return dtype == TG_F32 ? FLT_EPSILON : DBL_EPSILON;
}

static double accumulator_epsilon(tg_dtype dtype) { return epsilon(dtype == TG_F64 ? TG_F64 : TG_F32); }

/* The spacing of floats up to `bound`. Only f16's subnormals are coarse enough to count. */
static double ulp(tg_dtype dtype, double bound) { return epsilon(dtype) * bound + (dtype == TG_F16 ? 0x1p-24 : 0); }

bool is_testable(random_value x) {
    return is_exact(x) || (isfinite(x.bound) && x.error <= x.bound * fmin(0x1p-3, 0x1p15 * epsilon(dtype_of(x))));
}

/* The result of an op that rounds correctly, given the bound and the error of its exact result. */
static random_value rounded(tg_node *node, double bound, double grain, double error) {
    tg_dtype dtype = node->type.dtype;
    if (!tg_dtype_is(dtype, TG_FLOAT)) return (random_value){node, .bound = INFINITY};
    if (!(bound + error <= FINITE_BOUND)) return (random_value){node, INFINITY, 0, error == 0 ? 0 : INFINITY};
    double spacing = ulp(dtype, bound + error);
    if (error == 0) return (random_value){node, bound + spacing, grain, 0};
    return (random_value){node, bound + error + spacing, 0, error + spacing};
}

/* So that an exact factor adds no error, even if it is unbounded. */
static double scaled(double error, double factor) { return error == 0 ? 0 : error * factor; }

random_value value_scalar(generator *g, tg_dtype dtype, double number) {
    return (random_value){tg_build_scalar(&g->b, dtype, number), fabs(number), number == floor(number), 0};
}

random_value value_among(tg_node *node, random_value x, random_value y) {
    return (random_value){node, fmax(x.bound, y.bound), fmin(x.grain, y.grain), fmax(x.error, y.error)};
}

random_value value_tame(generator *g, random_value x) {
    if (!is_float(x) || x.bound <= TAME_BOUND) return x;
    random_value most = value_scalar(g, dtype_of(x), TAME_BOUND), least = value_unary(g, TG_OP_NEG, most);
    tg_node *below = tg_build_binary(&g->b, TG_OP_MIN, x.node, most.node);
    tg_node *node = tg_build_binary(&g->b, TG_OP_MAX, below, least.node);
    if (isinf(x.bound)) node = tg_build_select(&g->b, tg_build_binary(&g->b, TG_OP_EQ, node, node), node, most.node);
    return (random_value){node, TAME_BOUND, fmin(x.grain, 1), x.error};
}

random_value value_cast(generator *g, random_value x, tg_dtype dtype) {
    if (dtype_of(x) == dtype) return x;
    tg_node *node = tg_build_cast(&g->b, x.node, dtype);
    if (!is_float(x)) return rounded(node, dtype_of(x) == TG_BOOL ? 1 : INFINITY, 1, 0);
    return rounded(node, x.bound, x.grain, x.error);
}

random_value value_unary(generator *g, tg_primitive op, random_value x) {
    x.node = tg_build_unary(&g->b, op, x.node);
    if (op == TG_OP_SQRT) return rounded(x.node, INFINITY, 0, 0);
    if (op == TG_OP_FLOOR || op == TG_OP_CEIL || op == TG_OP_ROUND) return rounded(x.node, ceil(x.bound), 1, 0);
    return x;
}

random_value value_binary(generator *g, tg_primitive op, random_value x, random_value y) {
    /* The sign of a zero divisor would decide that of an infinity. */
    if (op == TG_OP_DIV && is_float(y)) y = value_unary(g, TG_OP_ABS, y);
    tg_node *node = tg_build_binary(&g->b, op, x.node, y.node);
    switch (op) {
    case TG_OP_ADD:
    case TG_OP_SUB: return rounded(node, x.bound + y.bound, fmin(x.grain, y.grain), x.error + y.error);
    case TG_OP_MUL:
        return rounded(node, x.bound * y.bound, x.grain * y.grain, scaled(x.error, y.bound) + scaled(y.error, x.bound));
    case TG_OP_MIN:
    case TG_OP_MAX: return value_among(node, x, y);
    default: return rounded(node, INFINITY, 0, 0);
    }
}

static random_value at_least_one(generator *g, random_value x) {
    x = value_unary(g, TG_OP_ABS, x);
    return value_binary(g, TG_OP_ADD, x, value_scalar(g, dtype_of(x), 1));
}

static random_value approximated(tg_node *node, double bound, double error) {
    return rounded(node, bound, 0, error + MATH_ULPS * ulp(node->type.dtype, bound));
}

random_value value_math(generator *g, tg_primitive op, random_value x) {
    x = value_tame(g, x);
    if (op == TG_OP_LOG || op == TG_OP_LOG1P || op == TG_OP_SQRT) x = at_least_one(g, x);
    tg_node *node = tg_build_unary(&g->b, op, x.node);
    switch (op) {
    case TG_OP_SQRT: return rounded(node, sqrt(x.bound), 0, x.error / 2);
    case TG_OP_LOG: return approximated(node, log(x.bound), x.error);
    case TG_OP_LOG1P: return approximated(node, log1p(x.bound), x.error);
    case TG_OP_ERFC: return approximated(node, 2, M_2_SQRTPI * x.error);
    case TG_OP_EXPM1:
    case TG_OP_EXP: return approximated(node, exp(x.bound), exp(x.bound) * x.error);
    default: return approximated(node, 1, M_2_SQRTPI * x.error); /* erf is the steepest of the rest */
    }
}

/* `y` is at least 1. */
static random_value divide(generator *g, random_value x, random_value y) {
    return rounded(tg_build_binary(&g->b, TG_OP_DIV, x.node, y.node), x.bound, 0, x.error + scaled(y.error, x.bound));
}

random_value value_ratio(generator *g, random_value x, random_value y) {
    return divide(g, x, at_least_one(g, value_tame(g, y)));
}

random_value value_power(generator *g, random_value x, random_value y) {
    x = at_least_one(g, value_tame(g, x));
    y = value_tame(g, y);
    return approximated(tg_build_binary(&g->b, TG_OP_POW, x.node, y.node), pow(x.bound, y.bound), 0);
}

/* A sum of up to `count` terms. It is the same in any order if every partial sum is a float. */
static random_value summed(tg_node *node, random_value term, int64_t count) {
    double n = (double)count, bound = n * term.bound, unit = accumulator_epsilon(node->type.dtype);
    bool is_associative = is_exact(term) && bound * unit <= term.grain;
    return rounded(node, bound, term.grain, is_associative ? 0 : n * term.error + n * unit * bound);
}

static tg_size reduced_count(generator *g, random_value x, uint32_t axes) {
    tg_sizes *sizes = &g->graph->module.sizes;
    tg_size count = tg_size_constant(sizes, 1);
    for (int axis = 0; axis < shape_of(x).rank; axis++)
        if (axes >> axis & 1) count = tg_size_mul(sizes, count, shape_of(x).dims[axis]);
    return count;
}

/* Products of other floats overflow, or not, by their order. */
static random_value signs_of(generator *g, random_value x) {
    random_value one = value_scalar(g, dtype_of(x), 1), minus_one = value_scalar(g, dtype_of(x), -1);
    tg_node *is_small = tg_build_binary(&g->b, TG_OP_LT, x.node, one.node);
    return value_among(tg_build_select(&g->b, is_small, minus_one.node, one.node), one, one);
}

/* Keeps a sum or a product from overflowing in one order and not in another. */
static random_value fit_for(generator *g, tg_primitive reduction, random_value x) {
    if (reduction == TG_OP_REDUCE_SUM && isinf(x.bound)) return value_tame(g, x);
    return reduction == TG_OP_REDUCE_PROD && is_float(x) ? signs_of(g, x) : x;
}

random_value value_reduce(generator *g, tg_primitive op, random_value x, uint32_t axes) {
    x = fit_for(g, op, x);
    tg_size count = reduced_count(g, x, axes);
    tg_node *node = tg_build_reduce(&g->b, op, x.node, axes);
    if (op == TG_OP_REDUCE_SUM) return summed(node, x, largest_size(g, count));
    if (op != TG_OP_REDUCE_PROD && smallest_size(g, count) == 0) x.bound = INFINITY;
    return value_among(node, x, x);
}

random_value value_scan(generator *g, tg_primitive op, random_value x, int axis) {
    x = fit_for(g, op, x);
    tg_node *node = tg_build_scan(&g->b, op, x.node, axis);
    return op == TG_OP_REDUCE_SUM ? summed(node, x, largest_size(g, shape_of(x).dims[axis])) : value_among(node, x, x);
}

random_value value_segment_reduce(generator *g, tg_primitive op, random_value x, tg_node *splits) {
    x = fit_for(g, op, x);
    tg_node *node = tg_build_segment_reduce(&g->b, op, x.node, splits);
    if (op == TG_OP_REDUCE_SUM) return summed(node, x, largest_size(g, shape_of(x).dims[0]));
    if (op != TG_OP_REDUCE_PROD) x.bound = INFINITY; /* a segment may be empty */
    return value_among(node, x, x);
}

random_value value_segment_scan(generator *g, tg_primitive op, random_value x, tg_node *splits) {
    x = fit_for(g, op, x);
    tg_node *node = tg_build_segment_scan(&g->b, op, x.node, splits);
    return op == TG_OP_REDUCE_SUM ? summed(node, x, largest_size(g, shape_of(x).dims[0])) : value_among(node, x, x);
}

random_value value_scatter(generator *g, tg_primitive combiner, random_value target, random_value indices,
                           random_value updates) {
    if (combiner == TG_OP_ADD) {
        target = fit_for(g, TG_OP_REDUCE_SUM, target);
        updates = fit_for(g, TG_OP_REDUCE_SUM, updates);
    }
    random_value either =
        value_among(tg_build_scatter(&g->b, combiner, target.node, indices.node, updates.node), target, updates);
    return combiner == TG_OP_ADD ? summed(either.node, either, largest_size(g, shape_of(updates).dims[0]) + 1) : either;
}

random_value value_contract(generator *g, random_value x, random_value y, int batch_rank) {
    if (isinf(x.bound)) x = value_tame(g, x);
    if (isinf(y.bound)) y = value_tame(g, y);
    random_value term = {NULL, x.bound * y.bound, x.grain * y.grain,
                         scaled(x.error, y.bound) + scaled(y.error, x.bound)};
    return summed(tg_build_contract(&g->b, x.node, y.node, batch_rank), term,
                  largest_size(g, shape_of(y).dims[batch_rank]));
}

random_value value_keep_axes(generator *g, random_value reduced, random_value x, uint32_t axes) {
    tg_shape shape = shape_of(x);
    for (int axis = 0; axis < shape.rank; axis++)
        if (axes >> axis & 1) shape.dims[axis] = tg_size_constant(&g->graph->module.sizes, 1);
    reduced.node = tg_build_reshape(&g->b, reduced.node, &shape);
    return reduced;
}

static tg_node *reduce_along(generator *g, tg_primitive op, random_value x, int axis) {
    random_value reduced = {.node = tg_build_reduce(&g->b, op, x.node, 1U << axis)};
    return value_keep_axes(g, reduced, x, 1U << axis).node;
}

/* Its terms are positive, so its errors are relative ones, of a result that is at most 1. */
random_value value_softmax(generator *g, random_value x, int axis) {
    x = value_tame(g, x);
    random_value top = value_among(reduce_along(g, TG_OP_REDUCE_MAX, x, axis), x, x);
    random_value shifted = value_binary(g, TG_OP_SUB, x, top);
    random_value power = approximated(tg_build_unary(&g->b, TG_OP_EXP, shifted.node), 1, expm1(shifted.error));
    tg_node *node = tg_build_binary(&g->b, TG_OP_DIV, power.node, reduce_along(g, TG_OP_REDUCE_SUM, power, axis));
    double n = (double)largest_size(g, shape_of(x).dims[axis]);
    return rounded(node, 1, 0, 2 * power.error + n * accumulator_epsilon(dtype_of(x)) + epsilon(dtype_of(x)));
}

/* The mean of nothing is NaN, but is then broadcast to nothing. */
static random_value mean_along(generator *g, random_value x, int axis) {
    tg_size count = shape_of(x).dims[axis];
    int64_t n = tg_max(1, largest_size(g, count));
    random_value sum = summed(reduce_along(g, TG_OP_REDUCE_SUM, x, axis), x, n);
    tg_node *divisor = tg_build_cast(&g->b, tg_build_size(&g->b, count), dtype_of(x));
    return rounded(tg_build_binary(&g->b, TG_OP_DIV, sum.node, divisor), sum.bound / (double)n, 0,
                   sum.error / (double)n);
}

random_value value_normalise(generator *g, random_value x, int axis) {
    tg_dtype dtype = dtype_of(x);
    x = value_cast(g, value_tame(g, x), tg_dtype_is_half(dtype) ? TG_F32 : dtype);
    random_value centred = value_binary(g, TG_OP_SUB, x, mean_along(g, x, axis));
    random_value variance = mean_along(g, value_binary(g, TG_OP_MUL, centred, centred), axis);
    variance = value_binary(g, TG_OP_ADD, variance, value_scalar(g, dtype_of(x), 1));
    random_value deviation =
        rounded(tg_build_unary(&g->b, TG_OP_SQRT, variance.node), sqrt(variance.bound), 0, variance.error / 2);
    return value_cast(g, divide(g, centred, deviation), dtype);
}
