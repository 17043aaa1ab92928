/* Tensors whose elements follow from their own indices. Each is arithmetic on an iota, so it takes no memory until a
 * program stores it. */
#include "engine/ops/grids.h"

#include "engine/arguments.h"
#include "engine/ops/math.h"
#include "engine/ops/ops.h"
#include "engine/typed.h"
#include "ir/math/formula.h"

/* ---- range ---- */

static bool is_whole(double value) { return value == trunc(value) && fabs(value) < 0x1p63; }

/* A bound as a size, or NULL if it is a float that is not known to be whole. */
static tg_size whole_bound(tg_builder *b, const tg_node *bound) {
    int count;
    if (tg_dtype_is(bound->type.dtype, TG_INTEGER)) return tg_known_elements(b, bound, "a bound", &count)[0];
    if (bound->op == TG_OP_CAST && bound->in[0]->known) return bound->in[0]->known[0];
    if (bound->op != TG_OP_CONSTANT) return NULL;
    double value = tg_tensor_get(bound->tensor, 0);
    return is_whole(value) ? tg_fixed_size(b, (int64_t)value) : NULL;
}

/* NaN if the bound is not a constant. */
static double constant_bound(const tg_node *bound) {
    tg_dtype dtype = bound->type.dtype;
    if (bound->op == TG_OP_CAST) bound = bound->in[0];
    if (bound->op != TG_OP_CONSTANT) return NAN;
    return tg_number_cast((tg_number){.f = tg_tensor_get(bound->tensor, 0)}, TG_F64, dtype).f;
}

/* Negative if `delta` leads away from the limit. TensorFlow counts in the range's own precision. */
static tg_size count_floats(tg_builder *b, tg_node *start, tg_node *limit, tg_node *delta) {
    double first = constant_bound(start), end = constant_bound(limit), step = constant_bound(delta);
    if (!isnan(first) && !isnan(end) && !isnan(step)) {
        double steps = start->type.dtype == TG_F64 ? (end - first) / step : ((float)end - (float)first) / (float)step;
        if (!is_whole(ceil(steps)) || !isfinite(step))
            tg_fail(b, TG_INVALID_ARGUMENT, "cannot count from %g to %g in steps of %g", first, end, step);
        return tg_fixed_size(b, steps < 0 ? -1 : (int64_t)ceil(steps));
    }
    tg_build_check(b, tg_compose_with_scalar(b, TG_OP_NE, delta, 0), NULL, "'delta' is 0", 0, NULL);
    tg_node *span = sub(b, tg_compose_widen(b, limit), tg_compose_widen(b, start));
    tg_node *steps = over(b, span, tg_compose_widen(b, delta));
    tg_build_check(b, below_k(b, abs_of(b, steps), 0x1p63), NULL, "the steps cannot be counted", 0, NULL);
    steps = unless_k(b, tg_build_unary(b, TG_OP_CEIL, steps), below_k(b, steps, 0), -1);
    return tg_build_bind(b, tg_build_cast(b, steps, TG_I64));
}

/* With `strict`, a `delta` that leads away from the limit is an error. */
static tg_size count_steps(tg_builder *b, tg_node *start, tg_node *limit, tg_node *delta, bool strict) {
    tg_sizes *sizes = &b->module->sizes;
    tg_size first = whole_bound(b, start), end = whole_bound(b, limit), step = whole_bound(b, delta);
    tg_size zero = tg_fixed_size(b, 0), one = tg_fixed_size(b, 1), span, stride = one;
    if (step) {
        stride = tg_size_max(sizes, step, tg_size_sub(sizes, zero, step));
        tg_require(b, one, TG_AT_MOST, stride, "'delta' is 0");
    }
    if (first && end && step) {
        tg_size direction = tg_size_max(sizes, tg_size_min(sizes, step, one), tg_fixed_size(b, -1));
        span = tg_size_mul(sizes, tg_size_sub(sizes, end, first), direction);
    } else {
        span = count_floats(b, start, limit, delta);
        stride = one;
    }
    if (strict) tg_require(b, zero, TG_AT_MOST, span, "'delta' leads away from 'limit'");
    return tg_size_ceil_div(sizes, tg_size_max(sizes, span, zero), tg_size_max(sizes, stride, one));
}

static tg_node *count_up(tg_builder *b, tg_node *start, tg_node *limit, tg_node *delta, bool strict) {
    tg_expect_scalar(b, start, "start");
    tg_expect_scalar(b, limit, "limit");
    tg_expect_scalar(b, delta, "delta");
    tg_expect_dtype(b, &start->type, TG_NUMBER);
    tg_expect_same_dtype(b, &start->type, &limit->type);
    tg_expect_same_dtype(b, &start->type, &delta->type);
    tg_shape shape = {1, {count_steps(b, start, limit, delta, strict)}};
    tg_node *first = tg_compose_widen(b, start),
            *steps = tg_build_cast(b, tg_build_iota(b, &shape, 0), first->type.dtype);
    return tg_build_cast(b, add(b, mul(b, steps, tg_compose_widen(b, delta)), first), start->type.dtype);
}

tg_node *tg_compose_range(tg_builder *b, tg_node *start, tg_node *limit, tg_node *delta) {
    return count_up(b, start, limit, delta, false);
}

void tg_range_bounds(tg_builder *b, const tg_op_call *c, tg_node *bounds[3]) {
    enum { START, LIMIT, DELTA, DTYPE };
    const tg_dtype *given = c->in[DTYPE].present ? &c->in[DTYPE].dtype : NULL;
    tg_dtype dtype = TG_BOOL;
    for (int i = 0; i < DTYPE; i++) {
        bounds[i] = NULL;
        if (!c->in[i].present) continue;
        bounds[i] = tg_term_to_tensor(b, c->op->parameters[i].name, c->in[i].term, given);
        tg_expect_dtype(b, &bounds[i]->type, TG_NUMBER);
        if (tg_shape_static_elements(&bounds[i]->type.shape) == 1)
            bounds[i] = tg_build_reshape(b, bounds[i], &(tg_shape){0});
        if (bounds[i]->type.dtype > dtype) dtype = bounds[i]->type.dtype;
    }
    if (given) dtype = *given;
    bool from_zero = !bounds[LIMIT];
    for (int i = 0; i < DTYPE; i++)
        bounds[i] = bounds[i] ? tg_build_cast(b, bounds[i], dtype) : tg_build_scalar(b, dtype, i == DELTA);
    if (!from_zero) return;
    tg_node *zero = bounds[LIMIT];
    bounds[LIMIT] = bounds[START];
    bounds[START] = zero;
}

static tg_node *range(tg_builder *b, tg_op_call *c) {
    tg_node *bounds[3];
    tg_range_bounds(b, c, bounds);
    return count_up(b, bounds[0], bounds[1], bounds[2], true);
}

/* ---- The rest ---- */

/* The indices along `axis` of a new axis that is put there, ready to broadcast against `rank` axes in all. */
static tg_node *indices_along(tg_builder *b, int rank, int axis, tg_size count) {
    tg_shape shape = {0};
    for (int i = 0; i < rank; i++) tg_shape_append(&b->module->sizes, &shape, tg_fixed_size(b, 1));
    shape.dims[axis] = tg_checked_shape(b, 1, &count).dims[0];
    return tg_build_iota(b, &shape, axis);
}

/* Both ends are exact. */
static tg_node *linspace(tg_builder *b, tg_op_call *c) {
    tg_sizes *sizes = &b->module->sizes;
    tg_shape shape = tg_broadcast_shapes(b, &c->in[0].node->type, &c->in[1].node->type);
    int axis = tg_resolve_axis(b, c->in[3].integer, shape.rank + 1);
    tg_dtype dtype = tg_true_quotient_dtype(c->in[0].node->type.dtype);
    tg_node *ends[2];
    for (int i = 0; i < 2; i++) {
        tg_node *end = tg_compose_widen(b, tg_build_cast(b, c->in[i].node, dtype));
        ends[i] = tg_compose_expand_dims(b, tg_build_broadcast(b, end, &shape), 1U << axis);
    }
    tg_size one = tg_fixed_size(b, 1);
    tg_node *index = indices_along(b, shape.rank + 1, axis, c->in[2].size);
    tg_node *last = tg_build_size(b, tg_size_max(sizes, tg_size_sub(sizes, c->in[2].size, one), one));
    tg_node *delta = over(b, sub(b, ends[1], ends[0]), tg_build_cast(b, last, ends[0]->type.dtype));
    tg_node *inner = add(b, ends[0], mul(b, delta, tg_build_cast(b, index, delta->type.dtype)));
    inner = pick(b, equals_k(b, index, 0), ends[0], inner);
    return tg_build_cast(b, pick(b, is_equal(b, index, last), ends[1], inner), dtype);
}

static tg_node *eye(tg_builder *b, tg_op_call *c) {
    tg_size matrix[] = {c->in[0].size, c->in[c->in[1].present].size};
    tg_shape shape = tg_checked_shape(b, c->in[2].count, c->in[2].sizes), square = tg_checked_shape(b, 2, matrix);
    tg_append_dims(b, &shape, &square, 0, 2);
    tg_node *row = tg_build_iota(b, &shape, shape.rank - 2);
    return tg_build_cast(b, is_equal(b, row, tg_build_iota(b, &shape, shape.rank - 1)), c->in[3].dtype);
}

static tg_node *one_hot(tg_builder *b, tg_op_call *c) {
    enum { INDICES, DEPTH, ON, OFF, AXIS, DTYPE };
    const tg_argument *in = c->in;
    tg_node *indices = in[INDICES].node, *choices[2];
    tg_expect_dtype(b, &indices->type, TG_INTEGER);
    const tg_node *given = in[ON].present ? in[ON].node : in[OFF].node;
    tg_dtype dtype = in[DTYPE].present ? in[DTYPE].dtype : TG_F32;
    for (int i = ON; i <= OFF; i++) {
        choices[i - ON] = in[i].node ? in[i].node : tg_build_scalar(b, given ? given->type.dtype : dtype, i == ON);
        tg_expect_scalar(b, choices[i - ON], c->op->parameters[i].name);
        if (in[DTYPE].present) tg_expect_exact_dtype(b, choices[i - ON], dtype);
    }
    int rank = indices->type.shape.rank + 1, axis = tg_resolve_axis(b, in[AXIS].integer, rank);
    indices = tg_compose_expand_dims(b, tg_build_cast(b, indices, TG_I64), 1U << axis);
    return pick(b, is_equal(b, indices, indices_along(b, rank, axis, in[DEPTH].size)), choices[0], choices[1]);
}

static tg_node *sequence_mask(tg_builder *b, tg_op_call *c) {
    tg_node *lengths = c->in[0].node;
    int rank = lengths->type.shape.rank;
    if (tg_dtype_is(lengths->type.dtype, TG_FLOAT)) lengths = tg_build_unary(b, TG_OP_CEIL, lengths);
    lengths = tg_build_cast(b, lengths, TG_I64);
    tg_size width = c->in[1].size;
    if (!width) {
        tg_node *longest = tg_compose_reduce(b, TG_OP_REDUCE_MAX, lengths, tg_all_axes(rank), false);
        width = tg_build_bind_count(b, tg_compose_with_scalar(b, TG_OP_MAX, longest, 0));
    }
    tg_node *column = tg_compose_expand_dims(b, lengths, 1U << rank);
    return tg_build_cast(b, is_less(b, indices_along(b, rank + 1, rank, width), column), c->in[2].dtype);
}

/* The first two vectors swap axes under "xy" indexing. */
static tg_node *meshgrid(tg_builder *b, tg_op_call *c) {
    int count = c->in[0].count, swaps = c->in[1].integer == 0 && count > 1;
    tg_shape shape = {0};
    for (int axis = 0; axis < count; axis++) {
        const tg_node *x = c->in[0].nodes[axis < 2 ? axis ^ swaps : axis];
        tg_shape_append(&b->module->sizes, &shape, tg_shape_elements(&b->module->sizes, &x->type.shape));
    }
    for (int i = 0; i < count; i++) {
        int axis = i < 2 ? i ^ swaps : i;
        tg_node *vector = tg_build_reshape(b, c->in[0].nodes[i], &(tg_shape){1, {shape.dims[axis]}});
        tg_node *grid =
            tg_build_broadcast(b, tg_compose_expand_dims(b, vector, tg_all_axes(count) & ~(1U << axis)), &shape);
        TG_PUSH(&b->module->arena, &c->results, grid);
    }
    return NULL;
}

const tg_op tg_grids_ops[] = {
    {"range", range,
     TG_PARAMETERS(TG_NEEDS("start", TERM), TG_MAY_TAKE("limit", TERM), TG_MAY_TAKE("delta", TERM),
                   TG_MAY_TAKE("dtype", DTYPE)),
     TG_NUMBER, TG_NO_PRIMITIVE},
    {"linspace", linspace,
     TG_PARAMETERS(TG_NEEDS("start", OPERAND), TG_NEEDS("stop", OPERAND), TG_NEEDS("num", SIZE),
                   TG_DEFAULTS("axis", INT, 0)),
     TG_ARITHMETIC, TG_NO_PRIMITIVE},
    {"eye", eye,
     TG_PARAMETERS(TG_NEEDS("num_rows", SIZE), TG_MAY_TAKE("num_columns", SIZE), TG_MAY_TAKE("batch_shape", SIZES),
                   TG_DEFAULTS("dtype", DTYPE, TG_F32)),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"one_hot", one_hot,
     TG_PARAMETERS(TG_NEEDS("indices", TENSOR), TG_NEEDS("depth", SIZE), TG_MAY_TAKE("on_value", OPERAND),
                   TG_MAY_TAKE("off_value", OPERAND), TG_DEFAULTS("axis", INT, -1),
                   TG_MAY_TAKE("dtype", OPERAND_DTYPE)),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"sequence_mask", sequence_mask,
     TG_PARAMETERS(TG_NEEDS("lengths", OPERAND), TG_MAY_TAKE("maxlen", SIZE), TG_DEFAULTS("dtype", DTYPE, TG_BOOL)),
     TG_NUMBER, TG_NO_PRIMITIVE},
    {"meshgrid", meshgrid, TG_PARAMETERS(TG_NEEDS("args", TENSORS), TG_CHOOSES("indexing", "xy|ij")), TG_ANY_DTYPE,
     TG_NO_PRIMITIVE},
    {0},
};

tg_value tg_range_at(tg_loc where, tg_graph *graph, tg_value start, tg_value limit, tg_value delta) {
    return TG_APPLY(where, graph, "range", tg_give(start), tg_give_optional(limit), tg_give_optional(delta));
}

tg_value tg_one_hot_at(tg_loc where, tg_graph *graph, tg_value indices, int64_t depth, int axis, tg_dtype dtype) {
    return TG_APPLY(where, graph, "one_hot", tg_give(indices), tg_give_int(depth), tg_give_nothing(), tg_give_nothing(),
                    tg_give_int(axis), tg_give_dtype(dtype));
}

tg_value tg_linspace_at(tg_loc where, tg_graph *graph, tg_value start, tg_value stop, int64_t num, int axis) {
    return TG_APPLY(where, graph, "linspace", tg_give(start), tg_give(stop), tg_give_int(num), tg_give_int(axis));
}

tg_value tg_eye_at(tg_loc where, tg_graph *graph, tg_ints num_rows, tg_ints num_columns, tg_ints batch_shape,
                   tg_dtype dtype) {
    return TG_APPLY(where, graph, "eye", tg_give_ints(num_rows), tg_give_ints(num_columns), tg_give_ints(batch_shape),
                    tg_give_dtype(dtype));
}

tg_value tg_sequence_mask_at(tg_loc where, tg_graph *graph, tg_value lengths, tg_value maxlen, tg_dtype dtype) {
    return TG_APPLY(where, graph, "sequence_mask", tg_give(lengths), tg_give_optional(maxlen), tg_give_dtype(dtype));
}

void tg_meshgrid_at(tg_loc where, tg_graph *graph, int count, const tg_value *vectors, const char *indexing,
                    tg_value *out_results) {
    tg_graph_apply_several(where, graph, "meshgrid", TG_ARGS(tg_give_values(count, vectors), tg_give_string(indexing)),
                           count, out_results);
}
