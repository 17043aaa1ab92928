/* The elementwise ops. */
#include "engine/ops/math.h"
#include "engine/ops/ops.h"
#include "engine/typed.h"

static tg_node *unary(tg_builder *b, tg_op_call *c) { return tg_build_unary(b, c->op->primitive, c->in[0].node); }
static tg_node *binary(tg_builder *b, tg_op_call *c) {
    return tg_build_binary(b, c->op->primitive, c->in[0].node, c->in[1].node);
}

static tg_node *swapped(tg_builder *b, tg_op_call *c) {
    tg_broadcast_shapes(b, &c->in[0].node->type, &c->in[1].node->type); /* so that an error has the caller's order */
    return tg_build_binary(b, c->op->primitive, c->in[1].node, c->in[0].node);
}

static tg_node *divide(tg_builder *b, tg_op_call *c) {
    return tg_compose_true_quotient(b, c->in[0].node, c->in[1].node);
}

static tg_node *floordiv(tg_builder *b, tg_op_call *c) {
    return tg_compose_quotient(b, c->in[0].node, c->in[1].node, TG_DOWN);
}
static tg_node *floormod(tg_builder *b, tg_op_call *c) {
    return tg_compose_remainder(b, c->in[0].node, c->in[1].node, TG_DOWN);
}
static tg_node *power(tg_builder *b, tg_op_call *c) { return tg_compose_pow(b, c->in[0].node, c->in[1].node); }
static tg_node *sign(tg_builder *b, tg_op_call *c) { return tg_compose_sign(b, c->in[0].node); }
static tg_node *reciprocal(tg_builder *b, tg_op_call *c) { return tg_compose_reciprocal(b, c->in[0].node); }
static tg_node *square(tg_builder *b, tg_op_call *c) {
    return tg_build_binary(b, TG_OP_MUL, c->in[0].node, c->in[0].node);
}
static tg_node *clip(tg_builder *b, tg_op_call *c) {
    const tg_shape *shape = &c->in[0].node->type.shape; /* which the bounds may not enlarge */
    tg_node *lowest = tg_build_broadcast(b, c->in[1].node, shape);
    return tg_compose_clip(b, c->in[0].node, lowest, tg_build_broadcast(b, c->in[2].node, shape));
}

static tg_node *squared_difference(tg_builder *b, tg_op_call *c) {
    tg_node *difference = tg_build_binary(b, TG_OP_SUB, c->in[0].node, c->in[1].node);
    return tg_build_cast(b, tg_compose_squared_magnitude(b, difference), difference->type.dtype);
}

static tg_node *round_to_even(tg_builder *b, tg_op_call *c) {
    return tg_dtype_is(c->in[0].node->type.dtype, TG_FLOAT) ? unary(b, c) : c->in[0].node;
}

static tg_node *inverse_root(tg_builder *b, tg_op_call *c) {
    tg_node *root = tg_build_unary(b, TG_OP_SQRT, tg_compose_widen(b, c->in[0].node));
    return tg_build_cast(b, tg_compose_reciprocal(b, root), c->in[0].node->type.dtype);
}

static const tg_parameter one[] = {TG_NEEDS("x", OPERAND), {0}};
static const tg_parameter two[] = {TG_NEEDS("x", OPERAND), TG_NEEDS("y", OPERAND), {0}};

const tg_op tg_elementwise_ops[] = {
    {"add", binary, two, TG_ARITHMETIC | TG_TEXT, TG_OP_ADD},
    {"subtract", binary, two, TG_ARITHMETIC, TG_OP_SUB},
    {"multiply", binary, two, TG_ARITHMETIC, TG_OP_MUL},
    {"divide", divide, two, TG_ARITHMETIC, TG_NO_PRIMITIVE},
    {"floordiv", floordiv, two, TG_NUMBER, TG_NO_PRIMITIVE},
    {"floormod", floormod, two, TG_NUMBER, TG_NO_PRIMITIVE},
    {"pow", power, two, TG_ARITHMETIC, TG_NO_PRIMITIVE},
    {"squared_difference", squared_difference, two, TG_ARITHMETIC, TG_NO_PRIMITIVE},
    {"maximum", binary, two, TG_NUMBER, TG_OP_MAX},
    {"minimum", binary, two, TG_NUMBER, TG_OP_MIN},
    {"clip_by_value", clip,
     TG_PARAMETERS(TG_NEEDS("t", OPERAND), TG_NEEDS("clip_value_min", OPERAND), TG_NEEDS("clip_value_max", OPERAND)),
     TG_NUMBER, TG_NO_PRIMITIVE},
    {"negative", unary, one, TG_ARITHMETIC, TG_OP_NEG},
    {"abs", unary, one, TG_ARITHMETIC, TG_OP_ABS},
    {"sign", sign, one, TG_ARITHMETIC, TG_NO_PRIMITIVE},
    {"square", square, one, TG_ARITHMETIC, TG_NO_PRIMITIVE},
    {"round", round_to_even, one, TG_NUMBER, TG_OP_ROUND},
    {"floor", unary, one, TG_FLOAT, TG_OP_FLOOR},
    {"ceil", unary, one, TG_FLOAT, TG_OP_CEIL},
    {"sqrt", unary, one, TG_INEXACT, TG_OP_SQRT},
    {"rsqrt", inverse_root, one, TG_INEXACT, TG_NO_PRIMITIVE},
    {"reciprocal", reciprocal, one, TG_INEXACT, TG_NO_PRIMITIVE},
    {"exp", unary, one, TG_INEXACT, TG_OP_EXP},
    {"log", unary, one, TG_INEXACT, TG_OP_LOG},
    {"tanh", unary, one, TG_INEXACT, TG_OP_TANH},
    {"erf", unary, one, TG_FLOAT, TG_OP_ERF},
    {"sin", unary, one, TG_INEXACT, TG_OP_SIN},
    {"cos", unary, one, TG_INEXACT, TG_OP_COS},
    {"equal", binary, two, TG_ANY_DTYPE, TG_OP_EQ},
    {"not_equal", binary, two, TG_ANY_DTYPE, TG_OP_NE},
    {"less", binary, two, TG_NUMBER | TG_TEXT, TG_OP_LT},
    {"less_equal", binary, two, TG_NUMBER | TG_TEXT, TG_OP_LE},
    {"greater", swapped, two, TG_NUMBER | TG_TEXT, TG_OP_LT},
    {"greater_equal", swapped, two, TG_NUMBER | TG_TEXT, TG_OP_LE},
    {"logical_and", binary, two, TG_BOOLEAN, TG_OP_AND},
    {"logical_or", binary, two, TG_BOOLEAN, TG_OP_OR},
    {"logical_xor", binary, two, TG_BOOLEAN, TG_OP_XOR},
    {"logical_not", unary, one, TG_BOOLEAN, TG_OP_NOT},
    {"bitwise_and", binary, two, TG_INTEGER, TG_OP_AND},
    {"bitwise_or", binary, two, TG_INTEGER, TG_OP_OR},
    {"bitwise_xor", binary, two, TG_INTEGER, TG_OP_XOR},
    {"invert", unary, one, TG_INTEGER, TG_OP_NOT},
    {"left_shift", binary, two, TG_INTEGER, TG_OP_SHL},
    {"right_shift", binary, two, TG_INTEGER, TG_OP_SHR},
    {0},
};

tg_value tg_add_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y) {
    return TG_APPLY(where, graph, "add", tg_give(x), tg_give(y));
}

tg_value tg_subtract_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y) {
    return TG_APPLY(where, graph, "subtract", tg_give(x), tg_give(y));
}

tg_value tg_multiply_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y) {
    return TG_APPLY(where, graph, "multiply", tg_give(x), tg_give(y));
}

tg_value tg_squared_difference_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y) {
    return TG_APPLY(where, graph, "squared_difference", tg_give(x), tg_give(y));
}

tg_value tg_divide_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y) {
    return TG_APPLY(where, graph, "divide", tg_give(x), tg_give(y));
}

tg_value tg_floordiv_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y) {
    return TG_APPLY(where, graph, "floordiv", tg_give(x), tg_give(y));
}

tg_value tg_floormod_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y) {
    return TG_APPLY(where, graph, "floormod", tg_give(x), tg_give(y));
}

tg_value tg_pow_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y) {
    return TG_APPLY(where, graph, "pow", tg_give(x), tg_give(y));
}

tg_value tg_maximum_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y) {
    return TG_APPLY(where, graph, "maximum", tg_give(x), tg_give(y));
}

tg_value tg_minimum_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y) {
    return TG_APPLY(where, graph, "minimum", tg_give(x), tg_give(y));
}

tg_value tg_clip_by_value_at(tg_loc where, tg_graph *graph, tg_value t, tg_value clip_value_min,
                             tg_value clip_value_max) {
    return TG_APPLY(where, graph, "clip_by_value", tg_give(t), tg_give(clip_value_min), tg_give(clip_value_max));
}

tg_value tg_negative_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "negative", tg_give(x));
}

tg_value tg_abs_at(tg_loc where, tg_graph *graph, tg_value x) { return TG_APPLY(where, graph, "abs", tg_give(x)); }

tg_value tg_sign_at(tg_loc where, tg_graph *graph, tg_value x) { return TG_APPLY(where, graph, "sign", tg_give(x)); }

tg_value tg_square_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "square", tg_give(x));
}

tg_value tg_round_at(tg_loc where, tg_graph *graph, tg_value x) { return TG_APPLY(where, graph, "round", tg_give(x)); }

tg_value tg_floor_at(tg_loc where, tg_graph *graph, tg_value x) { return TG_APPLY(where, graph, "floor", tg_give(x)); }

tg_value tg_ceil_at(tg_loc where, tg_graph *graph, tg_value x) { return TG_APPLY(where, graph, "ceil", tg_give(x)); }

tg_value tg_sqrt_at(tg_loc where, tg_graph *graph, tg_value x) { return TG_APPLY(where, graph, "sqrt", tg_give(x)); }

tg_value tg_rsqrt_at(tg_loc where, tg_graph *graph, tg_value x) { return TG_APPLY(where, graph, "rsqrt", tg_give(x)); }

tg_value tg_reciprocal_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "reciprocal", tg_give(x));
}

tg_value tg_exp_at(tg_loc where, tg_graph *graph, tg_value x) { return TG_APPLY(where, graph, "exp", tg_give(x)); }

tg_value tg_log_at(tg_loc where, tg_graph *graph, tg_value x) { return TG_APPLY(where, graph, "log", tg_give(x)); }

tg_value tg_tanh_at(tg_loc where, tg_graph *graph, tg_value x) { return TG_APPLY(where, graph, "tanh", tg_give(x)); }

tg_value tg_erf_at(tg_loc where, tg_graph *graph, tg_value x) { return TG_APPLY(where, graph, "erf", tg_give(x)); }

tg_value tg_sin_at(tg_loc where, tg_graph *graph, tg_value x) { return TG_APPLY(where, graph, "sin", tg_give(x)); }

tg_value tg_cos_at(tg_loc where, tg_graph *graph, tg_value x) { return TG_APPLY(where, graph, "cos", tg_give(x)); }

tg_value tg_equal_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y) {
    return TG_APPLY(where, graph, "equal", tg_give(x), tg_give(y));
}

tg_value tg_not_equal_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y) {
    return TG_APPLY(where, graph, "not_equal", tg_give(x), tg_give(y));
}

tg_value tg_less_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y) {
    return TG_APPLY(where, graph, "less", tg_give(x), tg_give(y));
}

tg_value tg_less_equal_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y) {
    return TG_APPLY(where, graph, "less_equal", tg_give(x), tg_give(y));
}

tg_value tg_greater_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y) {
    return TG_APPLY(where, graph, "greater", tg_give(x), tg_give(y));
}

tg_value tg_greater_equal_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y) {
    return TG_APPLY(where, graph, "greater_equal", tg_give(x), tg_give(y));
}

tg_value tg_logical_and_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y) {
    return TG_APPLY(where, graph, "logical_and", tg_give(x), tg_give(y));
}

tg_value tg_logical_or_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y) {
    return TG_APPLY(where, graph, "logical_or", tg_give(x), tg_give(y));
}

tg_value tg_logical_xor_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y) {
    return TG_APPLY(where, graph, "logical_xor", tg_give(x), tg_give(y));
}

tg_value tg_logical_not_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "logical_not", tg_give(x));
}

tg_value tg_bitwise_and_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y) {
    return TG_APPLY(where, graph, "bitwise_and", tg_give(x), tg_give(y));
}

tg_value tg_bitwise_or_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y) {
    return TG_APPLY(where, graph, "bitwise_or", tg_give(x), tg_give(y));
}

tg_value tg_bitwise_xor_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y) {
    return TG_APPLY(where, graph, "bitwise_xor", tg_give(x), tg_give(y));
}

tg_value tg_left_shift_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y) {
    return TG_APPLY(where, graph, "left_shift", tg_give(x), tg_give(y));
}

tg_value tg_right_shift_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y) {
    return TG_APPLY(where, graph, "right_shift", tg_give(x), tg_give(y));
}

tg_value tg_invert_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "invert", tg_give(x));
}
