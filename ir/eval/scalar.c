/* Integers are computed in 64 bits, unsigned wherever they may wrap. Floats are computed in double, which is wide
 * enough that rounding a sum, product, quotient or root again gives the correctly rounded f32. */
#include "ir/eval/scalar.h"

#include <math.h>

static bool less(tg_dtype dtype, tg_number a, tg_number b) {
    if (tg_dtype_is(dtype, TG_FLOAT)) return a.f < b.f;
    return dtype == TG_U64 ? a.u < b.u : a.i < b.i;
}

static bool equal(tg_dtype dtype, tg_number a, tg_number b) {
    return tg_dtype_is(dtype, TG_FLOAT) ? a.f == b.f : a.u == b.u;
}

static bool is_nan(tg_dtype dtype, tg_number a) { return !equal(dtype, a, a); }

static double float_result(tg_primitive op, double a, double b) {
    switch (op) {
    case TG_OP_NEG: return -a;
    case TG_OP_ABS: return fabs(a);
    case TG_OP_FLOOR: return floor(a);
    case TG_OP_CEIL: return ceil(a);
    case TG_OP_ROUND: return nearbyint(a);
    case TG_OP_SQRT: return sqrt(a);
    case TG_OP_EXP: return exp(a);
    case TG_OP_EXPM1: return expm1(a);
    case TG_OP_LOG: return log(a);
    case TG_OP_LOG1P: return log1p(a);
    case TG_OP_TANH: return tanh(a);
    case TG_OP_ERF: return erf(a);
    case TG_OP_ERFC: return erfc(a);
    case TG_OP_LGAMMA: return lgamma_r(a, &(int){0});
    case TG_OP_SIN: return sin(a);
    case TG_OP_COS: return cos(a);
    case TG_OP_ADD: return a + b;
    case TG_OP_SUB: return a - b;
    case TG_OP_MUL: return a * b;
    case TG_OP_DIV: return a / b;
    case TG_OP_REM: return fmod(a, b);
    case TG_OP_POW: return pow(a, b);
    case TG_OP_ATAN2: return atan2(a, b);
    case TG_OP_COPYSIGN: return copysign(a, b);
    default: __builtin_unreachable();
    }
}

static uint64_t quotient(bool is_signed, tg_number a, tg_number b) {
    if (b.u == 0) return 0;
    if (!is_signed) return a.u / b.u;
    return b.i == -1 ? 0 - a.u : (uint64_t)(a.i / b.i);
}

static unsigned shift_count(tg_dtype dtype, tg_number count) {
    uint64_t most = 8 * tg_dtype_size(dtype) - 1;
    if (tg_dtype_is(dtype, TG_SIGNED) && count.i < 0) return 0;
    return (unsigned)(count.u < most ? count.u : most);
}

static uint64_t integer_result(tg_primitive op, tg_dtype dtype, tg_number a, tg_number b) {
    bool is_signed = tg_dtype_is(dtype, TG_SIGNED), is_negative = is_signed && a.i < 0;
    switch (op) {
    case TG_OP_NEG: return 0 - a.u;
    case TG_OP_ABS: return is_negative ? 0 - a.u : a.u;
    case TG_OP_NOT: return dtype == TG_BOOL ? !a.u : ~a.u;
    case TG_OP_ADD: return a.u + b.u;
    case TG_OP_SUB: return a.u - b.u;
    case TG_OP_MUL: return a.u * b.u;
    case TG_OP_DIV: return quotient(is_signed, a, b);
    case TG_OP_REM: return b.u ? a.u - b.u * quotient(is_signed, a, b) : 0;
    case TG_OP_AND: return a.u & b.u;
    case TG_OP_OR: return a.u | b.u;
    case TG_OP_XOR: return a.u ^ b.u;
    case TG_OP_SHL: return a.u << shift_count(dtype, b);
    case TG_OP_SHR: return is_negative ? ~(~a.u >> shift_count(dtype, b)) : a.u >> shift_count(dtype, b);
    default: __builtin_unreachable();
    }
}

tg_number tg_eval_scalar(tg_primitive op, tg_dtype dtype, tg_number a, tg_number b) {
    switch (op) {
    case TG_OP_MIN: return less(dtype, a, b) || is_nan(dtype, a) ? a : b;
    case TG_OP_MAX: return less(dtype, b, a) || is_nan(dtype, a) ? a : b;
    case TG_OP_EQ: return (tg_number){.i = equal(dtype, a, b)};
    case TG_OP_NE: return (tg_number){.i = !equal(dtype, a, b)};
    case TG_OP_LT: return (tg_number){.i = less(dtype, a, b)};
    case TG_OP_LE: return (tg_number){.i = less(dtype, a, b) || equal(dtype, a, b)};
    default: break;
    }
    if (!tg_dtype_is(dtype, TG_FLOAT)) return (tg_number){.u = integer_result(op, dtype, a, b)};
    double result = float_result(op, a.f, b.f);
    return (tg_number){.f = dtype == TG_F64 ? result : (float)result};
}
