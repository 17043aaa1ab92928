/* The math functions against MPFR, held to the bounds in docs/numerics.md. With TENGRA_TEST_FULL set, it also prints
 * the largest errors that it saw. */
#include <float.h>
#include <math.h>
#include <stdio.h>

#include <mpfr.h>

#include "ir/build.h"
#include "ir/math/functions.h"
#include "tests/codegen/map_jit.h"
#include "tests/support/test.h"

enum { REFERENCE_BITS = 96 };

typedef struct function {
    const char *name;
    tg_primitive op;
    tg_function_builder *composite; /* in place of the op */
    int (*unary)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);
    int (*binary)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t);
    double bound_ulps;
    double busy_range; /* most of what is interesting lies within this distance of 0 */
} function;

static int log_gamma(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t mode) {
    return mpfr_lgamma(result, &(int){0}, x, mode);
}

static int digamma(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t mode) {
    if (mpfr_zero_p(x)) return mpfr_set_d(result, NAN, mode); /* as TensorFlow has it */
    return mpfr_digamma(result, x, mode);
}

/* The y >= 0 at which erf, or erfc, is `target`: by bisection of its bits, and then a step of Newton's method. */
static void solve(mpfr_ptr y, double target, bool of_complement) {
    union {
        uint64_t bits;
        double value;
    } guess = {0};
    for (int bit = 62; bit >= 0; bit--) {
        guess.bits ^= UINT64_C(1) << bit;
        if (!(of_complement ? erfcl(guess.value) >= target : erfl(guess.value) <= target))
            guess.bits ^= UINT64_C(1) << bit;
    }
    long double root = guess.value, slope = M_2_SQRTPI * expl(-root * root);
    long double excess = of_complement ? target - erfcl(root) : erfl(root) - target;
    mpfr_set_ld(y, target > 0 ? root - excess / slope : target < 0 ? NAN : of_complement ? INFINITY : 0, MPFR_RNDN);
}

/* MPFR lacks these three, so their reference is the C library's long double. */
static int inverse_erf(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t mode) {
    double a = fabs(mpfr_get_d(x, mode));
    if (isnan(a)) return mpfr_set(result, x, mode);
    solve(result, a < 0.5 ? a : 1 - a, a >= 0.5);
    return mpfr_copysign(result, result, x, mode);
}

static int inverse_erfc(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t mode) {
    double q = mpfr_get_d(x, mode);
    if (q >= 0 && q < 0.5) {
        solve(result, q, true);
        return 0;
    }
    mpfr_set_d(result, q < 0 ? NAN : 1 - q, mode);
    MPFR_DECL_INIT(rest, DBL_MANT_DIG);
    mpfr_set(rest, result, mode);
    return inverse_erf(result, rest, mode);
}

static int normal_quantile(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t mode) {
    MPFR_DECL_INIT(factor, REFERENCE_BITS);
    mpfr_mul_2si(factor, x, 1, mode);
    inverse_erfc(result, factor, mode);
    mpfr_sqrt_ui(factor, 2, mode);
    mpfr_mul(result, result, factor, mode);
    return mpfr_zero_p(result) ? 0 : mpfr_neg(result, result, mode);
}

static const function functions[] = {
    {"floor", TG_OP_FLOOR, NULL, mpfr_rint_floor, NULL, 0, 100},
    {"ceil", TG_OP_CEIL, NULL, mpfr_rint_ceil, NULL, 0, 100},
    {"round", TG_OP_ROUND, NULL, mpfr_rint_roundeven, NULL, 0, 100},
    {"sqrt", TG_OP_SQRT, NULL, mpfr_sqrt, NULL, 0.5, 4},
    {"exp", TG_OP_EXP, NULL, mpfr_exp, NULL, 1.5, 750},
    {"expm1", TG_OP_EXPM1, NULL, mpfr_expm1, NULL, 2.5, 750},
    {"log", TG_OP_LOG, NULL, mpfr_log, NULL, 1, 4},
    {"log1p", TG_OP_LOG1P, NULL, mpfr_log1p, NULL, 2, 4},
    {"tanh", TG_OP_TANH, NULL, mpfr_tanh, NULL, 3, 20},
    {"erf", TG_OP_ERF, NULL, mpfr_erf, NULL, 4, 7},
    {"erfc", TG_OP_ERFC, NULL, mpfr_erfc, NULL, 5, 28},
    {"lgamma", TG_OP_LGAMMA, NULL, log_gamma, NULL, 8, 20},
    {"sin", TG_OP_SIN, NULL, mpfr_sin, NULL, 2, 0x1p21},
    {"cos", TG_OP_COS, NULL, mpfr_cos, NULL, 2, 0x1p21},
    {"pow", TG_OP_POW, NULL, NULL, mpfr_pow, 1, 40},
    {"atan2", TG_OP_ATAN2, NULL, NULL, mpfr_atan2, 2.5, 4},
    {"rem", TG_OP_REM, NULL, NULL, mpfr_fmod, 0, 1e9},
    {"tan", TG_OP_COUNT, tg_build_tan, mpfr_tan, NULL, 4, 0x1p21},
    {"asin", TG_OP_COUNT, tg_build_asin, mpfr_asin, NULL, 3.5, 1},
    {"acos", TG_OP_COUNT, tg_build_acos, mpfr_acos, NULL, 3.5, 1},
    {"atan", TG_OP_COUNT, tg_build_atan, mpfr_atan, NULL, 2.5, 4},
    {"sinh", TG_OP_COUNT, tg_build_sinh, mpfr_sinh, NULL, 4, 750},
    {"cosh", TG_OP_COUNT, tg_build_cosh, mpfr_cosh, NULL, 4, 750},
    {"asinh", TG_OP_COUNT, tg_build_asinh, mpfr_asinh, NULL, 3, 20},
    {"acosh", TG_OP_COUNT, tg_build_acosh, mpfr_acosh, NULL, 3.5, 20},
    {"atanh", TG_OP_COUNT, tg_build_atanh, mpfr_atanh, NULL, 3, 1},
    {"erfinv", TG_OP_COUNT, tg_build_erfinv, inverse_erf, NULL, 5, 1},
    {"erfcinv", TG_OP_COUNT, tg_build_erfcinv, inverse_erfc, NULL, 5, 2},
    {"ndtri", TG_OP_COUNT, tg_build_ndtri, normal_quantile, NULL, 6, 1},
    {"digamma", TG_OP_COUNT, tg_build_digamma, digamma, NULL, 4, 20},
};

/* Each is tried with both signs. */
static const double special_values[] = {
    0, 1, 2, 3, 4, 10, 0.5, 1.5, 2.5, 0.1, INFINITY, NAN,
    /* the ends of both formats, and the neighbours of 1 and 1/2 */
    FLT_TRUE_MIN, FLT_MIN, FLT_MAX, 0x1.8p127, DBL_TRUE_MIN, 3 * DBL_TRUE_MIN, DBL_MIN, DBL_MAX, 0x1.4p1023,
    1 - 0x1p-24, 1 + 0x1p-23, 1 - 0x1p-53, 1 + 0x1p-52, 0.5 - 0x1p-25, 0.5 - 0x1p-54,
    /* where fractions, and then odd numbers, run out */
    0x1p23 - 0.5, 0x1p23 + 1, 0x1p24 - 1, 0x1p24, 0x1p52 - 0.5, 0x1p52 + 1, 0x1p53 - 1, 0x1p53,
    /* where exp overflows, turns subnormal and reaches 0 */
    0x1.62e42ep6, 0x1.62e43p6, 87.4, 103.9, 104, 0x1.62e42fefa39efp9, 0x1.62e42fefa39fp9, 708.4, 745.1, 745.2,
    /* the f32 and the f64 that come closest to a multiple of pi/2, and either side of the change of method */
    0x1.f37c8ap95, 0x1.6ac5b262ca1ffp849, M_PI, M_PI_2, 0x1p20, 0x1p20 + 1,
    /* near zeros of digamma that lie far below 0 */
    0x1.3aaa0614675f3p43, 0x1p43 - 17 * 0x1p-9, 0x1p36 - 0.0399, 0x1p30 - 0.0477, 0x1p20 - 0.0709};

static uint64_t random_bits(uint64_t *state) {
    uint64_t z = *state += 0x9e3779b97f4a7c15; /* SplitMix64 */
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

static double random_signed(uint64_t *state) { return (double)(int64_t)random_bits(state) * 0x1p-63; }

static double random_value(uint64_t *state, const function *f, tg_dtype dtype) {
    uint64_t choice = random_bits(state), scale = choice >> 8;
    double unit = random_signed(state), whole = round(ldexp(unit, (int)(scale % 22)));
    int largest_exponent = dtype == TG_F32 ? FLT_MAX_EXP : DBL_MAX_EXP, lowest = -largest_exponent - 40;
    switch (choice % 8) {
    case 0: return ldexp(unit, lowest + (int)(scale % (uint64_t)(largest_exponent - lowest)));
    case 1: return 1 + ldexp(unit, -(int)(scale % 50));
    case 2: return whole * (f->op == TG_OP_SIN || f->op == TG_OP_COS ? M_PI_2 : 0.5);
    case 3:
    case 4: return 2 * unit;
    default: return ldexp(unit * f->busy_range, -(int)(scale % 4) * (int)(scale / 4 % 4));
    }
}

/* The true result is (high + low) * ulp. */
typedef struct reference {
    double rounded, ulp, high, low;
} reference;

typedef struct sample {
    int count;
    void *x, *y;
    reference *want;
} sample;

static double element(tg_dtype dtype, const void *data, int i) { return tg_number_load(dtype, data, i).f; }

static reference compute_reference(const function *f, tg_dtype dtype, double x, double y) {
    MPFR_DECL_INIT(a, DBL_MANT_DIG);
    MPFR_DECL_INIT(b, DBL_MANT_DIG);
    MPFR_DECL_INIT(result, REFERENCE_BITS);
    mpfr_set_d(a, x, MPFR_RNDN);
    mpfr_set_d(b, y, MPFR_RNDN);
    if (f->unary)
        f->unary(result, a, MPFR_RNDN);
    else
        f->binary(result, a, b, MPFR_RNDN);
    reference r = {.rounded = dtype == TG_F32 ? mpfr_get_flt(result, MPFR_RNDN) : mpfr_get_d(result, MPFR_RNDN)};
    if (!mpfr_regular_p(result) || isinf(r.rounded)) return r;
    int last_place = dtype == TG_F32 ? (int)tg_max(mpfr_get_exp(result), FLT_MIN_EXP) - FLT_MANT_DIG
                                     : (int)tg_max(mpfr_get_exp(result), DBL_MIN_EXP) - DBL_MANT_DIG;
    /* Between its poles lgamma is a difference, as digamma always is, whose error does not shrink with it. */
    if ((f->op == TG_OP_LGAMMA && x < 0) || f->unary == digamma) last_place = (int)tg_max(last_place, 3 - DBL_MANT_DIG);
    r.ulp = ldexp(1, last_place);
    mpfr_mul_2si(result, result, -last_place, MPFR_RNDN);
    r.high = mpfr_get_d(result, MPFR_RNDN);
    mpfr_sub_d(result, result, r.high, MPFR_RNDN);
    r.low = mpfr_get_d(result, MPFR_RNDN);
    return r;
}

/* NaNs, infinities, exact zeros and signs have no tolerance. */
static double error_in_ulps(double got, reference want) {
    if (isnan(got) || isnan(want.rounded)) return isnan(got) && isnan(want.rounded) ? 0 : INFINITY;
    if (!signbit(got) != !signbit(want.rounded)) return INFINITY;
    if (want.ulp == 0) return got == want.rounded ? 0 : INFINITY;
    return fabs(got / want.ulp - want.high - want.low);
}

static double special_value(int index) { return (index % 2 ? -1 : 1) * special_values[index / 2]; }

static sample draw_sample(tg_arena *arena, const function *f, tg_dtype dtype) {
    int specials = 2 * TG_COUNT(special_values), fixed = f->binary ? specials * specials : specials;
    sample s = {.count = fixed + (testing_in_full() ? 300000 : 10000)};
    s.x = TG_NEW(arena, double, s.count + MOST_LANES);
    s.y = TG_NEW(arena, double, s.count + MOST_LANES);
    s.want = TG_NEW(arena, reference, s.count);
    uint64_t state = f->op;
    for (int i = 0; i < s.count; i++) {
        double x = i < fixed ? special_value(i % specials) : random_value(&state, f, dtype);
        double y = i < fixed ? special_value(i / specials) : random_value(&state, f, dtype);
        /* pow is hardest where its result nears either end of the range. */
        if (i >= fixed && f->op == TG_OP_POW && i % 2) {
            x = fabs(x);
            y = random_signed(&state) * (dtype == TG_F32 ? 105 : 750) / log(x);
        }
        tg_number_store(dtype, s.x, i, (tg_number){.f = x});
        tg_number_store(dtype, s.y, i, (tg_number){.f = y});
        s.want[i] = compute_reference(f, dtype, element(dtype, s.x, i), element(dtype, s.y, i));
    }
    mpfr_free_cache();
    return s;
}

static double largest_error(const function *f, tg_dtype dtype, const sample *s, const void *out, const char *cpu) {
    double largest = 0;
    for (int i = 0; i < s->count; i++) {
        double got = element(dtype, out, i), error = error_in_ulps(got, s->want[i]);
        if (error > f->bound_ulps)
            ck_abort_msg("%s %s(%a, %a) on %s is %a, not %a: %.2f ULP", tg_dtype_name(dtype), f->name,
                         element(dtype, s->x, i), element(dtype, s->y, i), cpu, got, s->want[i].rounded, error);
        largest = fmax(largest, error);
    }
    return largest;
}

static void deinit_module(void *module) { tg_module_deinit(module); }

static const tg_region *formula_of(tg_arena *arena, const function *f, tg_dtype dtype) {
    if (!f->composite) return NULL;
    tg_module *module = TG_NEW(arena, tg_module, 1);
    tg_arena_defer(arena, deinit_module, module);
    tg_module_init(module, NULL, arena->trap);
    tg_builder *b = &(tg_builder){.module = module, .region = module->main};
    tg_region_add_output(b, "y", f->composite(b, tg_build_input(b, "x", &(tg_type){.dtype = dtype})));
    return module->main;
}

static void check_function(tg_arena *arena, int row) {
    const function *f = &functions[row / 2];
    tg_dtype dtype = row % 2 ? TG_F64 : TG_F32;
    sample s = draw_sample(arena, f, dtype);
    const tg_region *formula = formula_of(arena, f, dtype);
    double *scalar_out = TG_NEW(arena, double, s.count), *vector_out = TG_NEW(arena, double, s.count + MOST_LANES);
    for (int cpu = 0; cpu < CPU_COUNT; cpu++) {
        const tg_target *target = tg_target_create_cpu(arena, cpu_names[cpu]);
        int lanes = target->vector_bytes / (int)tg_dtype_size(dtype);
        map_fn *scalar = compile_formula(arena, target, (map_spec){f->op, dtype, dtype, 0, NULL}, formula);
        map_fn *vector = compile_formula(arena, target, (map_spec){f->op, dtype, dtype, lanes, NULL}, formula);
        if (!target->runs_here) continue;
        scalar(s.x, s.y, NULL, scalar_out, s.count);
        vector(s.x, s.y, NULL, vector_out, s.count);
        double error = largest_error(f, dtype, &s, vector_out, target->name);
        for (int i = 0; i < s.count; i++) {
            double alone = element(dtype, scalar_out, i), in_vector = element(dtype, vector_out, i);
            if (error_in_ulps(alone, (reference){.rounded = in_vector}) > 0)
                ck_abort_msg("element %d on %s is %a alone and %a in a vector", i, target->name, alone, in_vector);
        }
        if (testing_in_full()) printf("%s %s on %s: %.2f ULP\n", tg_dtype_name(dtype), f->name, target->name, error);
    }
}

START_TEST(stays_within_its_bound) { with_arena(check_function, _i); }
END_TEST

/* Results that people compare with ==, though the bounds alone would not promise them. */
static const struct {
    tg_primitive op;
    double x, y, want;
} exact_cases[] = {
    {TG_OP_EXP, 0, 0, 1},           {TG_OP_EXP, -1e4, 0, 0},     {TG_OP_COS, 0, 0, 1},
    {TG_OP_TANH, 19.5, 0, 1},       {TG_OP_TANH, -1e30, 0, -1},  {TG_OP_TANH, INFINITY, 0, 1},
    {TG_OP_ERF, 6, 0, 1},           {TG_OP_ERF, -1e30, 0, -1},   {TG_OP_ERF, -INFINITY, 0, -1},
    {TG_OP_POW, 3, 2, 9},           {TG_OP_POW, -7, 7, -823543}, {TG_OP_POW, 10, 10, 1e10},
    {TG_OP_POW, 2, -140, 0x1p-140}, {TG_OP_POW, 1369, 0.5, 37},  {TG_OP_POW, 12345.5, 1, 12345.5},
    {TG_OP_POW, NAN, 0, 1},         {TG_OP_POW, 1, NAN, 1},      {TG_OP_POW, -1, INFINITY, 1},
};

static void check_exact_cases(tg_arena *arena, int cpu) {
    const tg_target *target = tg_target_create_cpu(arena, cpu_names[cpu]);
    for (int i = 0; i < 2 * TG_COUNT(exact_cases) && target->runs_here; i++) {
        tg_dtype dtype = i % 2 ? TG_F64 : TG_F32;
        double *cells = TG_NEW(arena, double, 3);
        tg_number_store(dtype, &cells[0], 0, (tg_number){.f = exact_cases[i / 2].x});
        tg_number_store(dtype, &cells[1], 0, (tg_number){.f = exact_cases[i / 2].y});
        map_fn *map = compile_map(arena, target, (map_spec){exact_cases[i / 2].op, dtype, dtype, 0, NULL});
        map(&cells[0], &cells[1], NULL, &cells[2], 1);
        double got = element(dtype, &cells[2], 0);
        ck_assert_msg(got == exact_cases[i / 2].want, "case %d in %s gives %a", i / 2, tg_dtype_name(dtype), got);
    }
}

START_TEST(is_exact_where_expected) { with_arena(check_exact_cases, _i); }
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, stays_within_its_bound, 0, 2 * TG_COUNT(functions));
    tcase_add_loop_test(tests, is_exact_where_expected, 0, CPU_COUNT);
}
