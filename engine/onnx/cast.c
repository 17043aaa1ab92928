/* Conversions between element types. */
#include "engine/onnx/arguments.h"
#include "engine/ops/formula.h"
#include "engine/ops/text.h"

/* The standard leaves the digits open. These are ONNX Runtime's. */
static tg_node *to_text(tg_onnx_call *c, tg_node *x) {
    enum { DIGITS = 8 };
    tg_builder *b = c->b;
    if (x->type.dtype == TG_BOOL) x = tg_build_cast(b, x, TG_U8);
    if (!tg_dtype_is(x->type.dtype, TG_FLOAT)) return TG_ONNX_APPLY(c, "as_string", node_term(x));
    tg_term shortest = {.kind = TG_TERM_BOOL, .name = "shortest", .boolean = true};
    tg_node *text = TG_ONNX_APPLY(c, "as_string", node_term(x), integer_term(c, DIGITS), shortest);
    text = pick(b, equals_k(b, x, INFINITY), tg_compose_literal(b, "INF"), text);
    text = pick(b, equals_k(b, x, -INFINITY), tg_compose_literal(b, "-INF"), text);
    return pick(b, is_nan(b, x), tg_compose_literal(b, "NaN"), text);
}

static tg_node *from_text(tg_onnx_call *c, tg_node *x, tg_dtype dtype) {
    tg_term parsed = {.kind = TG_TERM_DTYPE, .dtype = dtype == TG_BOOL ? TG_F64 : dtype};
    return tg_build_cast(c->b, TG_ONNX_APPLY(c, "string_to_number", node_term(x), parsed), dtype);
}

static tg_node *cast_to(tg_onnx_call *c, tg_dtype dtype) {
    /* These concern only the 8-bit floats, which are refused. */
    tg_onnx_flag(c, "saturate", true);
    tg_onnx_choice(c, "round_mode", (const char *[]){"up", "down", "nearest", NULL});
    tg_node *x = tg_onnx_input(c, 0);
    if (tg_is_string(x) == (dtype == TG_STRING)) return tg_build_cast(c->b, x, dtype);
    return tg_is_string(x) ? from_text(c, x, dtype) : to_text(c, x);
}

static tg_dtype target_of(tg_onnx_call *c) { return tg_onnx_dtype(c->b, tg_onnx_int(c, tg_onnx_required(c, "to"), 0)); }

static tg_node *cast(tg_onnx_call *c) { return cast_to(c, target_of(c)); }
static tg_node *cast_like(tg_onnx_call *c) { return cast_to(c, tg_onnx_input(c, 1)->type.dtype); }

static tg_node *bit_cast(tg_onnx_call *c) {
    tg_node *x = tg_onnx_input(c, 0);
    tg_dtype dtype = target_of(c);
    if (tg_dtype_size(dtype) != tg_dtype_size(x->type.dtype) || dtype == TG_STRING)
        tg_reject(c->b, "the bits of %T cannot be read as %s", &x->type, tg_dtype_name(dtype));
    if (dtype == TG_BOOL || x->type.dtype == TG_BOOL) return tg_build_cast(c->b, x, dtype);
    return TG_ONNX_APPLY(c, "bitcast", node_term(x), {.kind = TG_TERM_DTYPE, .dtype = dtype});
}

const tg_onnx_op tg_onnx_cast_ops[] = {
    {"BitCast", 26, TG_NOT_TEXT, bit_cast, 0},
    {"Cast", 1, TG_ANY_DTYPE, cast, 0},
    {"CastLike", 15, TG_ANY_DTYPE, cast_like, 0},
    {0},
};
