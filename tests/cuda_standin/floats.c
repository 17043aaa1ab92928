/* Float arithmetic. Plain f32 and f64 are vectorised; half types, .ftz, .sat and .approx go lane by lane through
 * double. An approximate instruction gives the rounded true value, which is within its bounds but not the hardware's
 * bits. */
#include "tests/cuda_standin/floats.h"

/* A NaN loses to a number, and -0 is below +0. */
#define LESSER(a, b) ((b) != (b) || (a) < (b) || ((a) == (b) && signbit(a)) ? (a) : (b))
#define GREATER(a, b) ((b) != (b) || (a) > (b) || ((a) == (b) && signbit(b)) ? (a) : (b))

#define IN_DOUBLE(name, formula) \
    static double name##_double(double a, double b, double c) { return (void)b, (void)c, (formula); }
#define ARITHMETIC(name, single, formula)                                   \
    LANEWISE(name##_f32, uint32_t, float, float, float, f32_result(single)) \
    LANEWISE(name##_f64, double, double, double, double, formula)           \
    IN_DOUBLE(name, formula)

ARITHMETIC(add, a + b, a + b)
ARITHMETIC(sub, a - b, a - b)
ARITHMETIC(mul, (a * b), (a * b))
ARITHMETIC(div, a / b, a / b)
ARITHMETIC(fma, fmaf(a, b, c), fma(a, b, c))
ARITHMETIC(rcp, 1 / a, 1 / a)
ARITHMETIC(sqrt, sqrtf(a), sqrt(a))
ARITHMETIC(min, LESSER(a, b), LESSER(a, b))
ARITHMETIC(max, GREATER(a, b), GREATER(a, b))
ARITHMETIC(min_nan, a != a || b != b ? NAN : LESSER(a, b), a != a || b != b ? NAN : LESSER(a, b))
ARITHMETIC(max_nan, a != a || b != b ? NAN : GREATER(a, b), a != a || b != b ? NAN : GREATER(a, b))
ARITHMETIC(neg, -a, -a)
ARITHMETIC(abs, fabsf(a), fabs(a))
LANEWISE(copysign_f32, float, float, float, float, copysignf(b, a))
LANEWISE(copysign_f64, double, double, double, double, copysign(b, a))
IN_DOUBLE(copysign, copysign(b, a))
IN_DOUBLE(rsqrt, 1 / sqrt(a))
IN_DOUBLE(ex2, exp2(a))
IN_DOUBLE(lg2, log2(a))
IN_DOUBLE(sin, sin(a))
IN_DOUBLE(cos, cos(a))
IN_DOUBLE(tanh, tanh(a))

#define EXACT(name) name##_double, name##_f32, name##_f64
#define APPROXIMATE(name) name##_double, NULL, NULL

static const struct {
    const char *spellings, *signature;
    int f16_sm, bf16_sm; /* 0 if there is no such form */
    double (*in_double)(double, double, double);
    handler *f32, *f64;
} operations[] = {
    {"add.rn add", "ttt", 53, 90, EXACT(add)},
    {"sub.rn sub", "ttt", 53, 90, EXACT(sub)},
    {"mul.rn mul", "ttt", 53, 90, EXACT(mul)},
    {"fma.rn mad.rn", "tttt", 53, 80, EXACT(fma)},
    {"div.rn div.full div.approx", "ttt", 0, 0, EXACT(div)},
    {"rcp.rn rcp.approx", "tt", 0, 0, EXACT(rcp)},
    {"sqrt.rn sqrt.approx", "tt", 0, 0, EXACT(sqrt)},
    {"min.NaN", "ttt", 80, 80, EXACT(min_nan)},
    {"max.NaN", "ttt", 80, 80, EXACT(max_nan)},
    {"min", "ttt", 80, 80, EXACT(min)},
    {"max", "ttt", 80, 80, EXACT(max)},
    {"neg", "tt", 53, 80, EXACT(neg)},
    {"abs", "tt", 53, 80, EXACT(abs)},
    {"copysign", "ttt", 0, 0, EXACT(copysign)},
    {"rsqrt.approx", "tt", 0, 0, APPROXIMATE(rsqrt)},
    {"ex2.approx", "tt", 75, 90, APPROXIMATE(ex2)},
    {"lg2.approx", "tt", 0, 0, APPROXIMATE(lg2)},
    {"sin.approx", "tt", 0, 0, APPROXIMATE(sin)},
    {"cos.approx", "tt", 0, 0, APPROXIMATE(cos)},
    {"tanh.approx", "tt", 75, 90, APPROXIMATE(tanh)},
};

/* The mode is the row of the table. */
static uint64_t compute_part(const instruction *i, const uint64_t *sources, int shift) {
    double x[3];
    for (int k = 0; k < COUNT(x); k++) x[k] = float_value(sources[k] >> shift, i->type, i->flushes);
    bool single_fma = operations[i->mode].f32 == fma_f32 && i->type.bits == 32 && !i->type.paired;
    double y =
        single_fma ? fmaf((float)x[0], (float)x[1], (float)x[2]) : operations[i->mode].in_double(x[0], x[1], x[2]);
    return float_bits(i->saturates ? saturated(y) : y, i->type, NEAREST_EVEN, i->flushes) << shift;
}

static uint64_t compute(const instruction *i, const uint64_t *sources) {
    return compute_part(i, sources, 0) | (i->type.paired ? compute_part(i, sources, 16) : 0);
}

static uint64_t classify(const instruction *i, const uint64_t *sources) {
    double x = float_value(*sources, i->type, false);
    bool subnormal = x != 0 && float_value(*sources, i->type, true) == 0;
    const bool answers[] = {isfinite(x), isinf(x), !isnan(x), isnan(x), isfinite(x) && !subnormal, subnormal};
    return answers[i->mode];
}

bool decode_float(opcode *o, instruction *i) {
    if (!is_float(i->type)) return false;
    if (accept(o, "testp")) {
        int test = accept_one(o, "finite infinite number notanumber normal subnormal");
        i->mode = test;
        i->scalar = classify;
        return test >= 0 && decoded(o, i, run_scalar, "pt");
    }
    int row = 0;
    while (row < COUNT(operations) && accept_one(o, operations[row].spellings) < 0) row++;
    if (row == COUNT(operations)) return false;
    i->mode = row;
    i->scalar = compute;
    i->flushes = accept(o, "ftz");
    i->saturates = accept(o, "sat");
    handler *run = i->type.bits == 64 ? operations[row].f64 : operations[row].f32;
    if (run == min_nan_f64 || run == max_nan_f64) return false;
    if (run == min_nan_f32 || run == max_nan_f32) need_sm(o, 80);
    if (is_half(i->type)) {
        int sm = i->type.kind == FLOAT ? operations[row].f16_sm : operations[row].bf16_sm;
        if (!sm) return false;
        need_sm(o, sm);
    }
    if (!run || is_half(i->type) || i->flushes || i->saturates) run = run_scalar;
    return decoded(o, i, run, "%s", operations[row].signature);
}
