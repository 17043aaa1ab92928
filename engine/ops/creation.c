/* Ops that make tensors from shapes and numbers. A filled tensor is a broadcast and a range is arithmetic on an iota,
 * so neither takes memory until a program stores it. */
#include <math.h>

#include "engine/ops/ops.h"
#include "engine/typed.h"

static bool is_whole(double value) { return value == trunc(value) && fabs(value) < 0x1p63; }

static void expect_scalar(tg_builder *b, const tg_node *x, const char *what) {
    if (x->type.shape.rank != 0)
        tg_fail(b, TG_INVALID_ARGUMENT, "'%s' must be a scalar, not %s", what, tg_type_of(b, x));
}

static void expect_exact_dtype(tg_builder *b, const tg_node *x, const tg_argument *dtype) {
    if (dtype->present && x->type.dtype != dtype->dtype)
        tg_fail(b, TG_INVALID_ARGUMENT, "%s is not of dtype %s: cast it", tg_type_of(b, x),
                tg_dtype_name(dtype->dtype));
}

static tg_node *identity(tg_builder *b, tg_op_call *c) {
    expect_exact_dtype(b, c->in[0].node, &c->in[1]);
    return c->in[0].node;
}

static tg_node *filled(tg_builder *b, const tg_argument *dims, tg_node *value) {
    tg_shape shape = tg_checked_shape(b, dims->count, dims->sizes);
    return tg_build_broadcast(b, value, &shape);
}

static tg_node *filled_like(tg_builder *b, const tg_op_call *c, double value) {
    const tg_type *type = &c->in[0].node->type;
    return tg_build_broadcast(b, tg_build_scalar(b, c->in[1].present ? c->in[1].dtype : type->dtype, value),
                              &type->shape);
}

static tg_node *zeros(tg_builder *b, tg_op_call *c) {
    return filled(b, &c->in[0], tg_build_scalar(b, c->in[1].dtype, 0));
}
static tg_node *ones(tg_builder *b, tg_op_call *c) {
    return filled(b, &c->in[0], tg_build_scalar(b, c->in[1].dtype, 1));
}
static tg_node *zeros_like(tg_builder *b, tg_op_call *c) { return filled_like(b, c, 0); }
static tg_node *ones_like(tg_builder *b, tg_op_call *c) { return filled_like(b, c, 1); }

static tg_node *fill(tg_builder *b, tg_op_call *c) {
    expect_scalar(b, c->in[1].node, "value");
    return filled(b, &c->in[0], c->in[1].node);
}

/* A bound as a size, or NULL if it is a float that is not known to be whole. */
static tg_size whole_bound(tg_builder *b, const tg_node *bound) {
    int count;
    if (tg_dtype_is(bound->type.dtype, TG_INTEGER)) return tg_known_elements(b, bound, "a bound", &count)[0];
    if (bound->op == TG_OP_CAST && bound->in[0]->known) return bound->in[0]->known[0];
    if (bound->op != TG_OP_CONSTANT) return NULL;
    double value = tg_tensor_get(bound->tensor, 0);
    return is_whole(value) ? tg_fixed_size(b, (int64_t)value) : NULL;
}

static double float_bound(tg_builder *b, const tg_node *bound) {
    if (bound->op == TG_OP_CONSTANT) return tg_tensor_get(bound->tensor, 0);
    tg_size size = whole_bound(b, bound);
    if (!size || !tg_size_is_constant(size))
        tg_fail(b, TG_UNSUPPORTED, "the bounds must be constants, or whole numbers that follow from shapes");
    return (double)size->value;
}

/* Not positive if the range is empty. TensorFlow counts in the range's own precision. */
static tg_size count_floats(tg_builder *b, const tg_node *start, const tg_node *limit, const tg_node *delta) {
    double first = float_bound(b, start), end = float_bound(b, limit), step = float_bound(b, delta);
    double steps = start->type.dtype == TG_F64 ? (end - first) / step : ((float)end - (float)first) / (float)step;
    if (!is_whole(ceil(steps)) || !isfinite(step))
        tg_fail(b, TG_INVALID_ARGUMENT, "cannot count from %g to %g in steps of %g", first, end, step);
    return tg_fixed_size(b, steps < 0 ? -1 : (int64_t)ceil(steps));
}

/* start + delta * [0, 1, ...], computed in the dtype of the two. */
static tg_node *progression(tg_builder *b, tg_node *start, tg_node *delta, tg_size count) {
    tg_shape shape = {1, {count}};
    tg_node *steps = tg_build_cast(b, tg_build_iota(b, &shape, 0), start->type.dtype);
    return tg_build_binary(b, TG_OP_ADD, tg_build_binary(b, TG_OP_MUL, steps, delta), start);
}

/* With `strict`, a `delta` that leads away from the limit is an error. */
static tg_node *count_up(tg_builder *b, tg_node *start, tg_node *limit, tg_node *delta, bool strict) {
    tg_sizes *sizes = &b->module->sizes;
    expect_scalar(b, start, "start");
    expect_scalar(b, limit, "limit");
    expect_scalar(b, delta, "delta");
    tg_expect_dtype(b, &start->type, TG_NUMBER);
    tg_expect_same_dtype(b, &start->type, &limit->type);
    tg_expect_same_dtype(b, &start->type, &delta->type);
    tg_size first = whole_bound(b, start), end = whole_bound(b, limit), step = whole_bound(b, delta);
    tg_size zero = tg_fixed_size(b, 0), span, stride = tg_fixed_size(b, 1);
    if (step == zero) tg_fail(b, TG_INVALID_ARGUMENT, "'delta' is 0");
    if (step && !tg_size_is_constant(step)) tg_fail(b, TG_UNSUPPORTED, "'delta' must be constant");
    if (first && end && step) {
        span = step->value > 0 ? tg_size_sub(sizes, end, first) : tg_size_sub(sizes, first, end);
        stride = step->value > 0 ? step : tg_size_sub(sizes, zero, step);
    } else {
        span = count_floats(b, start, limit, delta);
    }
    if (strict) tg_require(b, zero, TG_AT_MOST, span, "'delta' leads away from 'limit'");
    tg_size count = tg_size_ceil_div(sizes, tg_size_max(sizes, span, zero), stride);
    tg_node *wide_start = tg_compose_widen(b, start);
    return tg_build_cast(b, progression(b, wide_start, tg_compose_widen(b, delta), count), start->type.dtype);
}

tg_node *tg_compose_range(tg_builder *b, tg_node *start, tg_node *limit, tg_node *delta) {
    return count_up(b, start, limit, delta, false);
}

static tg_node *range(tg_builder *b, tg_op_call *c) {
    tg_dtype dtype = c->in[3].present ? c->in[3].dtype : c->in[0].node->type.dtype;
    tg_node *start = tg_build_cast(b, c->in[0].node, dtype);
    tg_node *delta = c->in[2].present ? tg_build_cast(b, c->in[2].node, dtype) : tg_build_scalar(b, dtype, 1);
    if (!c->in[1].present) return count_up(b, tg_build_scalar(b, dtype, 0), start, delta, true);
    return count_up(b, start, tg_build_cast(b, c->in[1].node, dtype), delta, true);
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
        expect_scalar(b, choices[i - ON], c->op->parameters[i].name);
        expect_exact_dtype(b, choices[i - ON], &in[DTYPE]);
    }
    int axis = tg_resolve_axis(b, in[AXIS].integer, indices->type.shape.rank + 1);
    indices = tg_compose_expand_dims(b, tg_build_cast(b, indices, TG_I64), 1U << axis);
    tg_shape shape = indices->type.shape;
    shape.dims[axis] = tg_checked_shape(b, 1, &in[DEPTH].size).dims[0];
    return tg_build_select(b, tg_build_binary(b, TG_OP_EQ, indices, tg_build_iota(b, &shape, axis)), choices[0],
                           choices[1]);
}

/* `sizes` is a size primitive. */
static tg_node *sizes_as(tg_builder *b, tg_node *sizes, tg_dtype dtype) {
    if (dtype != TG_I32 && dtype != TG_I64)
        tg_fail(b, TG_INVALID_ARGUMENT, "gives i32 or i64, not %s", tg_dtype_name(dtype));
    for (int i = 0; dtype == TG_I32 && i < sizes->size_count; i++)
        tg_require(b, sizes->sizes[i], TG_AT_MOST, tg_fixed_size(b, INT32_MAX), "%S does not fit i32: ask for i64",
                   sizes->sizes[i]);
    return tg_build_cast(b, sizes, dtype);
}

static tg_node *shape_of(tg_builder *b, tg_op_call *c) {
    const tg_shape *shape = &c->in[0].node->type.shape;
    return sizes_as(b, tg_build_sizes(b, shape->rank, shape->dims), c->in[1].dtype);
}

static tg_node *size_of(tg_builder *b, tg_op_call *c) {
    return sizes_as(b, tg_build_size(b, tg_shape_elements(&b->module->sizes, &c->in[0].node->type.shape)),
                    c->in[1].dtype);
}

static const tg_parameter shaped[] = {TG_NEEDS("shape", SIZES), TG_DEFAULTS("dtype", DTYPE, TG_F32), {0}};
static const tg_parameter like[] = {TG_NEEDS("input", OPERAND), TG_MAY_TAKE("dtype", DTYPE), {0}};
static const tg_parameter measured[] = {TG_NEEDS("input", OPERAND), TG_DEFAULTS("out_type", DTYPE, TG_I32), {0}};

const tg_op tg_creation_ops[] = {
    {"convert_to_tensor", identity, TG_PARAMETERS(TG_NEEDS("value", OPERAND), TG_MAY_TAKE("dtype", OPERAND_DTYPE)),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"identity", identity, TG_PARAMETERS(TG_NEEDS("input", OPERAND)), TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"zeros", zeros, shaped, TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"ones", ones, shaped, TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"zeros_like", zeros_like, like, TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"ones_like", ones_like, like, TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"fill", fill, TG_PARAMETERS(TG_NEEDS("dims", SIZES), TG_NEEDS("value", OPERAND)), TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"range", range,
     TG_PARAMETERS(TG_NEEDS("start", OPERAND), TG_MAY_TAKE("limit", OPERAND), TG_MAY_TAKE("delta", OPERAND),
                   TG_MAY_TAKE("dtype", OPERAND_DTYPE)),
     TG_NUMBER, TG_NO_PRIMITIVE},
    {"one_hot", one_hot,
     TG_PARAMETERS(TG_NEEDS("indices", TENSOR), TG_NEEDS("depth", SIZE), TG_MAY_TAKE("on_value", OPERAND),
                   TG_MAY_TAKE("off_value", OPERAND), TG_DEFAULTS("axis", INT, -1),
                   TG_MAY_TAKE("dtype", OPERAND_DTYPE)),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"shape", shape_of, measured, TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"size", size_of, measured, TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {0},
};

/* C has one type for all numbers here, so the dtype says which kind was meant. */
static tg_arg give_number(tg_dtype dtype, double value) {
    if (dtype == TG_BOOL && (value == 0 || value == 1)) return tg_give_bool(value == 1);
    return tg_dtype_name(dtype) && tg_dtype_is(dtype, TG_INTEGER) && is_whole(value) ? tg_give_int((int64_t)value)
                                                                                     : tg_give_float(value);
}

tg_value tg_scalar_at(tg_loc where, tg_graph *graph, tg_dtype dtype, double value) {
    return TG_APPLY(where, graph, "convert_to_tensor", give_number(dtype, value), tg_give_dtype(dtype));
}

tg_value tg_vector_at(tg_loc where, tg_graph *graph, tg_dtype dtype, tg_ints elements) {
    return TG_APPLY(where, graph, "convert_to_tensor", tg_give_ints(elements), tg_give_dtype(dtype));
}

tg_value tg_zeros_at(tg_loc where, tg_graph *graph, tg_ints shape, tg_dtype dtype) {
    return TG_APPLY(where, graph, "zeros", tg_give_ints(shape), tg_give_dtype(dtype));
}

tg_value tg_ones_at(tg_loc where, tg_graph *graph, tg_ints shape, tg_dtype dtype) {
    return TG_APPLY(where, graph, "ones", tg_give_ints(shape), tg_give_dtype(dtype));
}

tg_value tg_zeros_like_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "zeros_like", tg_give(x));
}

tg_value tg_ones_like_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "ones_like", tg_give(x));
}

tg_value tg_fill_at(tg_loc where, tg_graph *graph, tg_ints shape, tg_value value) {
    return TG_APPLY(where, graph, "fill", tg_give_ints(shape), tg_give(value));
}

tg_value tg_range_at(tg_loc where, tg_graph *graph, tg_value start, tg_value limit, tg_value delta) {
    return TG_APPLY(where, graph, "range", tg_give(start), tg_give(limit), tg_give(delta));
}

tg_value tg_one_hot_at(tg_loc where, tg_graph *graph, tg_value indices, int64_t depth, int axis, tg_dtype dtype) {
    return TG_APPLY(where, graph, "one_hot", tg_give(indices), tg_give_int(depth), tg_give_nothing(), tg_give_nothing(),
                    tg_give_int(axis), tg_give_dtype(dtype));
}

tg_value tg_shape_of_at(tg_loc where, tg_graph *graph, tg_value x, tg_dtype dtype) {
    return TG_APPLY(where, graph, "shape", tg_give(x), tg_give_dtype(dtype));
}

tg_value tg_size_of_at(tg_loc where, tg_graph *graph, tg_value x, tg_dtype dtype) {
    return TG_APPLY(where, graph, "size", tg_give(x), tg_give_dtype(dtype));
}

tg_value tg_identity_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "identity", tg_give(x));
}
