/* The ops that make complex numbers and take them apart. A real number counts as one with no imaginary part. */
#include "engine/ops/linalg.h"
#include "engine/ops/math.h"
#include "engine/ops/ops.h"
#include "engine/typed.h"
#include "ir/math/formula.h"

tg_node *tg_compose_squared_magnitude(tg_builder *b, tg_node *x) {
    if (!tg_is_complex(x)) return squared(b, x);
    tg_node *re = squared(b, tg_build_first(b, x));
    return add(b, re, squared(b, tg_build_second(b, x)));
}

static tg_node *from_parts(tg_builder *b, tg_op_call *c) {
    tg_node *real = c->in[0].node;
    if (tg_dtype_is_half(real->type.dtype))
        tg_fail(b, TG_INVALID_ARGUMENT, "takes f32 or f64, not %s", tg_type_of(b, real));
    return tg_build_complex(b, real, c->in[1].node);
}

static tg_node *real_part(tg_builder *b, tg_op_call *c) { return tg_compose_real_part(b, c->in[0].node); }

static tg_node *imaginary_part(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node;
    return tg_is_complex(x) ? tg_build_second(b, x) : tg_build_broadcast(b, like(b, x, 0), &x->type.shape);
}

static tg_node *conjugate(tg_builder *b, tg_op_call *c) { return tg_build_conjugate(b, c->in[0].node); }

static tg_node *angle(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node;
    if (!tg_is_complex(x)) return unless_k(b, like(b, x, 0), below_k(b, x, 0), M_PI);
    tg_node *re = tg_build_first(b, x);
    return atan2_of(b, tg_build_second(b, x), re);
}

static const tg_parameter one[] = {TG_NEEDS("input", OPERAND), {0}};

const tg_op tg_complex_ops[] = {
    {"complex", from_parts, TG_PARAMETERS(TG_NEEDS("real", OPERAND), TG_NEEDS("imag", OPERAND)), TG_FLOAT,
     TG_NO_PRIMITIVE},
    {"real", real_part, one, TG_ARITHMETIC, TG_NO_PRIMITIVE},
    {"imag", imaginary_part, one, TG_ARITHMETIC, TG_NO_PRIMITIVE},
    {"conj", conjugate, TG_PARAMETERS(TG_NEEDS("x", OPERAND)), TG_ARITHMETIC, TG_NO_PRIMITIVE},
    {"angle", angle, one, TG_INEXACT, TG_NO_PRIMITIVE},
    {0},
};

tg_value tg_complex_at(tg_loc where, tg_graph *graph, tg_value real, tg_value imag) {
    return TG_APPLY(where, graph, "complex", tg_give(real), tg_give(imag));
}

tg_value tg_real_at(tg_loc where, tg_graph *graph, tg_value input) {
    return TG_APPLY(where, graph, "real", tg_give(input));
}

tg_value tg_imag_at(tg_loc where, tg_graph *graph, tg_value input) {
    return TG_APPLY(where, graph, "imag", tg_give(input));
}

tg_value tg_conj_at(tg_loc where, tg_graph *graph, tg_value x) { return TG_APPLY(where, graph, "conj", tg_give(x)); }

tg_value tg_angle_at(tg_loc where, tg_graph *graph, tg_value input) {
    return TG_APPLY(where, graph, "angle", tg_give(input));
}
