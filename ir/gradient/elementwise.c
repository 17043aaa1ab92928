/* The derivatives of the elementwise primitives, with TensorFlow's choices where there is none. */
#include "ir/gradient/rules.h"
#include "ir/math/functions.h"

static const double TWO_OVER_ROOT_PI = 1.1283791670955126;

static tg_node *slope_of_erf(tg_builder *b, tg_node *x, double sign) {
    tg_node *bell = tg_build_unary(b, TG_OP_EXP, negated(b, mul(b, x, x)));
    return mul(b, bell, like(b, x, sign * TWO_OVER_ROOT_PI));
}

static tg_node *pull_pow(const tg_pullback *p) {
    tg_builder *b = p->b;
    tg_node *x = p->in[0], *y = p->in[1], *one = like(b, x, 1), *zero = like(b, x, 0);
    if (p->operand == 1) {
        tg_node *base = tg_build_select(b, tg_build_binary(b, TG_OP_LT, zero, x), x, one);
        return mul(b, p->gradient, mul(b, p->result, tg_build_unary(b, TG_OP_LOG, base)));
    }
    tg_node *exponent = tg_build_select(b, tg_build_binary(b, TG_OP_EQ, y, zero), one, add_k(b, y, -1));
    return mul(b, mul(b, p->gradient, y), tg_build_binary(b, TG_OP_POW, x, exponent));
}

static tg_node *pull_binary(const tg_pullback *p) {
    tg_builder *b = p->b;
    tg_node *x = p->in[0], *y = p->in[1], *g = p->gradient;
    bool is_first = p->operand == 0;
    switch (p->node->op) {
    case TG_OP_ADD: return g;
    case TG_OP_SUB: return is_first ? g : negated(b, g);
    case TG_OP_MUL: return mul(b, g, is_first ? y : x);
    case TG_OP_DIV: return is_first ? over(b, g, y) : mul(b, g, over(b, negated(b, p->result), y));
    case TG_OP_REM: {
        if (is_first) return g;
        tg_node *quotient = over(b, tg_build_binary(b, TG_OP_SUB, p->result, x), y);
        return mul(b, g, tg_build_unary(b, TG_OP_ROUND, quotient));
    }
    case TG_OP_POW: return pull_pow(p);
    case TG_OP_ATAN2: {
        tg_node *squares = mul(b, x, x);
        squares = tg_build_binary(b, TG_OP_ADD, squares, mul(b, y, y));
        return mul(b, g, over(b, is_first ? y : negated(b, x), squares));
    }
    case TG_OP_COPYSIGN: {
        tg_node *signs[] = {is_first ? polarity(b, x) : NULL, is_first ? polarity(b, y) : NULL};
        return is_first ? mul(b, g, mul(b, signs[0], signs[1])) : NULL;
    }
    case TG_OP_MIN:
    case TG_OP_MAX: {
        bool is_min = p->node->op == TG_OP_MIN;
        tg_node *first_wins = tg_build_binary(b, TG_OP_LE, is_min ? x : y, is_min ? y : x);
        return tg_only_where(b, is_first ? first_wins : tg_build_unary(b, TG_OP_NOT, first_wins), g);
    }
    case TG_OP_PAIR: return is_first ? tg_build_first(b, g) : tg_build_second(b, g);
    default: tg_fail(b, TG_UNSUPPORTED, "has no gradient");
    }
}

static tg_node *pull_unary(const tg_pullback *p) {
    tg_builder *b = p->b;
    tg_node *x = p->in[0], *y = p->result, *g = p->gradient;
    switch (p->node->op) {
    case TG_OP_FLOOR:
    case TG_OP_CEIL:
    case TG_OP_ROUND:
    case TG_OP_BITCAST: return NULL;
    case TG_OP_NEG: return negated(b, g);
    case TG_OP_ABS: {
        tg_node *is_signed = tg_build_binary(b, TG_OP_NE, x, like(b, x, 0));
        return mul(b, g, tg_only_where(b, is_signed, polarity(b, x)));
    }
    case TG_OP_SQRT: return over(b, mul(b, g, like(b, g, 0.5)), y);
    case TG_OP_EXP: return mul(b, g, y);
    case TG_OP_EXPM1: return mul(b, g, tg_build_unary(b, TG_OP_EXP, x));
    case TG_OP_LOG: return over(b, g, x);
    case TG_OP_LOG1P: return over(b, g, add_k(b, x, 1));
    case TG_OP_TANH: return mul(b, g, add_k(b, negated(b, mul(b, y, y)), 1));
    case TG_OP_ERF: return mul(b, g, slope_of_erf(b, x, 1));
    case TG_OP_ERFC: return mul(b, g, slope_of_erf(b, x, -1));
    case TG_OP_LGAMMA:
        return mul(
            b, g,
            tg_build_cast(
                b, tg_build_digamma(b, tg_build_cast(b, x, tg_dtype_is_half(x->type.dtype) ? TG_F32 : x->type.dtype)),
                x->type.dtype));
    case TG_OP_SIN: return mul(b, g, tg_build_unary(b, TG_OP_COS, x));
    case TG_OP_COS: return mul(b, g, negated(b, tg_build_unary(b, TG_OP_SIN, x)));
    case TG_OP_CAST: return tg_build_cast(b, g, x->type.dtype);
    case TG_OP_FIRST: return tg_build_pair(b, x->type.dtype, g, like(b, g, 0));
    case TG_OP_SECOND: return tg_build_pair(b, x->type.dtype, like(b, g, 0), g);
    default: tg_fail(b, TG_UNSUPPORTED, "has no gradient");
    }
}

tg_node *tg_pull_elementwise(const tg_pullback *p) {
    if (p->node->op != TG_OP_SELECT) return p->node->in_count == 1 ? pull_unary(p) : pull_binary(p);
    return tg_only_where(p->b, p->operand == 1 ? p->in[0] : tg_build_unary(p->b, TG_OP_NOT, p->in[0]), p->gradient);
}
