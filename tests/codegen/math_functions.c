#include "tests/codegen/math_functions.h"

#include <float.h>
#include <math.h>

#include "runtime/support.h"

static double reciprocal(double x) { return 1 / x; }
static double rsqrt(double x) { return 1 / sqrt(x); }
static double log_gamma(double x) { return lgamma_r(x, &(int){0}); }
static int exact_log_gamma(mpfr_ptr y, mpfr_srcptr x, mpfr_rnd_t mode) { return mpfr_lgamma(y, &(int){0}, x, mode); }

static double digamma(double x) {
    if (x <= 0) return x == floor(x) ? NAN : digamma(1 - x) - M_PI / tan(M_PI * (x - round(x)));
    long double sum = 0, shifted = x;
    while (shifted < 30) sum += 1 / shifted++;
    long double z = 1 / (shifted * shifted);
    return (double)(logl(shifted) - sum - 0.5 / shifted - z * (1 / 12.L - z * (1 / 120.L - z * (1 / 252.L - z / 240))));
}

/* The y >= 0 at which erf, or erfc, is `target`, by bisection of its bits. */
static double solve(double target, bool of_complement) {
    if (!(target > 0)) return target != 0 ? NAN : of_complement ? INFINITY : 0;
    union {
        uint64_t bits;
        double value;
    } guess = {0};
    for (int bit = 62; bit >= 0; bit--) {
        guess.bits ^= UINT64_C(1) << bit;
        if (!(of_complement ? erfc(guess.value) >= target : erf(guess.value) <= target))
            guess.bits ^= UINT64_C(1) << bit;
    }
    return guess.value;
}

static double erfinv(double x) { return copysign(fabs(x) < 0.5 ? solve(fabs(x), false) : solve(1 - fabs(x), true), x); }
static double erfcinv(double x) { return x < 0.5 ? solve(x, true) : erfinv(1 - x); }
static double ndtri(double x) { return 0 - M_SQRT2 * erfcinv(2 * x); }

/* Times e^-|x|. The power series has only positive terms, so it serves for as long as they are finite. */
static double scaled_bessel(double x, int order) {
    double a = fabs(x), term = 1, sum = 1;
    if (a < 200) {
        for (int k = 1; term > sum * DBL_EPSILON; k++) sum += term *= a * a / (4 * k * (k + order));
        sum *= exp(-a) * (order ? a / 2 : 1);
    } else {
        for (int k = 1; k < 8; k++) sum += term *= ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8 * k * a);
        sum /= sqrt(2 * M_PI * a);
    }
    return order ? copysign(sum, x) : sum;
}

static double bessel_i0e(double x) { return scaled_bessel(x, 0); }
static double bessel_i1e(double x) { return scaled_bessel(x, 1); }
static double bessel_i0(double x) { return isinf(x) ? INFINITY : bessel_i0e(x) * exp(fabs(x)); }
static double bessel_i1(double x) { return isinf(x) ? x : bessel_i1e(x) * exp(fabs(x)); }

static double sigmoid(double x) { return 1 / (1 + exp(-x)); }
static double softplus(double x) { return (x > 0 ? x : 0) + log1p(exp(-fabs(x))); }
static double log_sigmoid(double x) { return -softplus(-x); }
static double softsign(double x) { return x / (fabs(x) + 1); }
static double silu(double x) { return x * sigmoid(x); }
static double elu(double x) { return x < 0 ? expm1(x) : x; }
static double selu(double x) { return 1.0507009873554805 * (x < 0 ? 1.6732632423543772 * expm1(x) : x); }
static double gelu(double x) { return x / 2 * erfc(-x * M_SQRT1_2); }
static double tanh_gelu(double x) { return x * sigmoid(M_2_SQRTPI * M_SQRT2 * (x + 0.044715 * x * x * x)); }

static double scale_of_f64_difference(double x) { return (void)x, 0x1p-27; }
/* 1 + erf cancels. */
static double scale_of_gelu(double x) { return x < 0 ? -x : 0; }
/* Where e^-x overflows, sigmoid is 0 and not a subnormal. */
static double scale_of_sigmoid(double x) { return x < -88.72 ? 0x1p-105 : 0; }
static double scale_of_silu(double x) { return 128 * scale_of_sigmoid(x); }

const math_function math_functions[] = {
    {"exp", exp, mpfr_exp, 1.5, NULL, NULL},
    {"log", log, mpfr_log, 1, NULL, NULL},
    {"tanh", tanh, mpfr_tanh, 3, NULL, NULL},
    {"erf", erf, mpfr_erf, 4, NULL, NULL},
    {"expm1", expm1, mpfr_expm1, 2.5, NULL, NULL},
    {"log1p", log1p, mpfr_log1p, 2, NULL, NULL},
    {"erfc", erfc, mpfr_erfc, 5, NULL, NULL},
    {"sqrt", sqrt, mpfr_sqrt, 0.5, NULL, NULL},
    {"floor", floor, mpfr_rint_floor, 0, NULL, NULL},
    {"ceil", ceil, mpfr_rint_ceil, 0, NULL, NULL},
    {"round", nearbyint, mpfr_rint_roundeven, 0, NULL, NULL},
    {"lgamma", log_gamma, exact_log_gamma, 8, NULL, NULL},
    {"sin", sin, mpfr_sin, 2, NULL, NULL},
    {"cos", cos, mpfr_cos, 2, NULL, NULL},
    {"reciprocal", reciprocal, NULL, 0.5, NULL, NULL},
    {"rsqrt", rsqrt, NULL, 1.5, NULL, NULL},
    {"sigmoid", sigmoid, NULL, 3, scale_of_sigmoid, NULL},
    {"softplus", softplus, NULL, 3, NULL, NULL},
    {"log_sigmoid", log_sigmoid, NULL, 3, NULL, NULL},
    {"softsign", softsign, NULL, 1.5, NULL, NULL},
    {"silu", silu, NULL, 4, scale_of_silu, NULL},
    {"elu", elu, NULL, 2.5, NULL, NULL},
    {"selu", selu, NULL, 4, NULL, NULL},
    {"gelu", gelu, NULL, 4, scale_of_gelu, NULL},
    {"tanh_gelu", tanh_gelu, NULL, 4, scale_of_gelu, "gelu(x, true)"},
    {"asin", asin, mpfr_asin, 3.5, NULL, NULL},
    {"acos", acos, mpfr_acos, 3.5, NULL, NULL},
    {"atan", atan, mpfr_atan, 2.5, NULL, NULL},
    {"sinh", sinh, mpfr_sinh, 4, NULL, NULL},
    {"cosh", cosh, mpfr_cosh, 4, NULL, NULL},
    {"asinh", asinh, mpfr_asinh, 3, NULL, NULL},
    {"acosh", acosh, mpfr_acosh, 3.5, NULL, NULL},
    {"atanh", atanh, mpfr_atanh, 3, NULL, NULL},
    {"erfinv", erfinv, NULL, 5, NULL, NULL},
    {"erfcinv", erfcinv, NULL, 5, NULL, NULL},
    {"ndtri", ndtri, NULL, 6, NULL, NULL},
    {"bessel_i0", bessel_i0, NULL, 1, NULL, NULL},
    {"bessel_i1", bessel_i1, NULL, 1, NULL, NULL},
    {"bessel_i0e", bessel_i0e, NULL, 1, NULL, NULL},
    {"bessel_i1e", bessel_i1e, NULL, 1, NULL, NULL},
    {"digamma", digamma, mpfr_digamma, 4, scale_of_f64_difference, NULL},
    {"tan", tan, mpfr_tan, 4, NULL, NULL},
};
const int math_function_count = TG_COUNT(math_functions);
