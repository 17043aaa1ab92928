/* Runs each math function of one argument on every f16 and bf16, and on a sample of f32. With TENGRA_SWEEP set to some
 * names, or to "all", it runs those on every f32 instead. TENGRA_SWEEP_CPU chooses the CPU level of that. */
#include <math.h>
#include <stdlib.h>
#include <tengra/tengra.h>
#include <time.h>

#include "tests/codegen/math_functions.h"
#include "tests/support/test.h"

enum { BATCH = 1 << 16, LONGEST_RUN = 1 << 13, SHORTEST_RUN = 16 };

typedef struct float_format {
    tg_dtype dtype;
    int fraction_bits;
    double least_normal, overflow;
} float_format;

static const float_format f16 = {TG_F16, 10, 0x1p-14, 0x1p16}, bf16 = {TG_BF16, 7, 0x1p-126, 0x1p128},
                          f32 = {TG_F32, 23, 0x1p-126, 0x1p128};

typedef struct sweep {
    const math_function *function;
    const float_format *format;
    const char *cpu;
    tg_context *context;
    tg_tensor *input;
    const void *results;
    double worst_ulps, worst_x, worst_result;
    double turn_step, turn_sines[LONGEST_RUN], turn_cosines[LONGEST_RUN]; /* of the multiples of the step */
} sweep;

static sweep start_sweep(const math_function *function, const float_format *format, const char *cpu) {
    char text[128];
    snprintf(text, sizeof text, "input x: %s[%d]\noutput y = %s%s\n", tg_dtype_name(format->dtype), BATCH,
             function->call ? function->call : function->name, function->call ? "" : "(x)");
    tg_graph *graph = tg_graph_create(NULL);
    tg_graph_parse(graph, "sweep.tg", text);
    tg_program *program = tg_compile(graph, TG_OPTIONS(tg_compile_options, .cpu = cpu));
    ck_assert_msg(program, "%s", tg_graph_error(graph));
    sweep s = {.function = function, .format = format, .cpu = cpu};
    s.context = tg_context_create(program, TG_OPTIONS(tg_context_options, .threads = 1), NULL);
    s.input = tg_tensor_create(format->dtype, 1, &(int64_t){BATCH}, NULL, NULL, NULL);
    tg_program_release(program);
    tg_graph_destroy(graph);
    return s;
}

/* On the bit patterns first, first + step, and so on. */
static void run_batch(sweep *s, uint32_t first, uint32_t step) {
    void *data = tg_tensor_data(s->input);
    if (s->format == &f32)
        for (uint32_t i = 0; i < BATCH; i++) ((uint32_t *)data)[i] = first + i * step;
    else
        for (uint32_t i = 0; i < BATCH; i++) ((uint16_t *)data)[i] = (uint16_t)(first + i * step);
    tg_context_set_input(s->context, "x", s->input);
    if (tg_context_run(s->context) != TG_OK) ck_abort_msg("%s", tg_context_error(s->context));
    s->results = tg_tensor_data(tg_context_output(s->context, "y"));
}

static double argument(const sweep *s, int i) {
    return tg_number_load(s->format->dtype, tg_tensor_data(s->input), i).f;
}

/* An infinity counts as the number after the largest. */
static double capped(const sweep *s, double y) {
    return fabs(y) > s->format->overflow ? copysign(s->format->overflow, y) : y;
}

static double unit(const sweep *s, double x, double y) {
    double magnitude = fmax(fabs(y), s->function->scale ? s->function->scale(x) : 0);
    magnitude = fmin(fmax(magnitude, s->format->least_normal), s->format->overflow / 2);
    return ldexp(1, ilogb(magnitude) - s->format->fraction_bits);
}

static double error_in_ulps(const sweep *s, double x, double got, double want) {
    if (isnan(got) || isnan(want)) return isnan(got) && isnan(want) ? 0 : INFINITY;
    if (!s->function->scale && !signbit(got) != !signbit(want)) return INFINITY;
    return fabs(capped(s, got) - capped(s, want)) / unit(s, x, want);
}

static void judge(sweep *s, int i) {
    double x = argument(s, i), got = tg_number_load(s->format->dtype, s->results, i).f;
    double want = s->function->reference(x);
    if (got == want && got != 0) return;
    double error = error_in_ulps(s, x, got, want);
    if (error <= s->worst_ulps) return;
    s->worst_ulps = error;
    s->worst_x = x;
    s->worst_result = got;
}

/* ---- Runs of neighbouring floats ----
 * The reference is slow, but over a short run it is a cubic to within a thousandth of an ULP. So the cubic clears most
 * results, and the reference judges those that may be the worst so far. */

typedef struct cubic {
    double at[3], terms[4];
} cubic;

static inline double cubic_at(cubic c, double i) {
    return c.terms[0] + (i - c.at[0]) * (c.terms[1] + (i - c.at[1]) * (c.terms[2] + (i - c.at[2]) * c.terms[3]));
}

static cubic interpolate(const int at[4], const double values[4]) {
    cubic c = {{at[0], at[1], at[2]}, {values[0], values[1], values[2], values[3]}};
    for (int order = 1; order < 4; order++)
        for (int k = 3; k >= order; k--) c.terms[k] = (c.terms[k] - c.terms[k - 1]) / (at[k] - at[k - order]);
    return c;
}

/* Judges the results that are not plainly within `allowed` of their estimates. The first loop is one that vectorises.
 */
static void judge_doubtful(sweep *s, int first, int count, const double *estimates, const double *allowed) {
    const float *got = (const float *)s->results + first;
    for (int start = 0; start < count; start += SHORTEST_RUN) {
        int64_t doubts = 0;
        for (int i = start; i < start + SHORTEST_RUN; i++) doubts |= !(fabs(got[i] - estimates[i]) <= allowed[i]);
        for (int i = start; doubts && i < start + SHORTEST_RUN; i++)
            if (!(fabs(got[i] - estimates[i]) <= allowed[i])) judge(s, first + i);
    }
}

/* An exact function is wrong by half a unit or not at all. */
static double cleared_ulps(const sweep *s) { return fmax(s->worst_ulps, 0.25); }

/* Where the reference is one NaN, infinity or zero throughout. */
static void judge_level_run(sweep *s, int first, int count, float want) {
    const uint32_t *got = s->results, infinity = 0x7f800000;
    uint32_t bits, doubts = 0;
    memcpy(&bits, &want, sizeof bits);
    uint32_t mask = s->function->scale && want == 0 ? INT32_MAX : UINT32_MAX;
    if (isnan(want))
        for (int i = first; i < first + count; i++) doubts |= (got[i] & INT32_MAX) <= infinity;
    else
        for (int i = first; i < first + count; i++) doubts |= (got[i] ^ bits) & mask;
    for (int i = first; doubts && i < first + count; i++) judge(s, i);
}

static void judge_run(sweep *s, int first, int count) {
    /* Four points to fit, and two to test the fit. They are unevenly spaced, so that no period hides between them. */
    int at[] = {0, count / 4 - 1, 3 * count / 4, count - 1, count / 9, count / 2 + 1};
    double values[TG_COUNT(at)], least_unit = INFINITY;
    bool is_level = true, keeps_sign = true;
    for (int k = 0; k < TG_COUNT(at); k++) {
        double x = argument(s, first + at[k]);
        values[k] = capped(s, s->function->reference(x));
        least_unit = fmin(least_unit, unit(s, x, values[k]));
        if (fabs(values[k]) < 0x1p-160) values[k] *= 0;
        is_level &= values[k] == values[0] || (isnan(values[k]) && isnan(values[0]));
        keeps_sign &= !signbit(values[k]) == !signbit(values[0]);
    }
    if (is_level && (values[0] == 0 || !(fabs(values[0]) < f32.overflow))) {
        judge_level_run(s, first, count, (float)values[0]);
        return;
    }
    cubic c = interpolate(at, values);
    double slack = least_unit * 0x1p-10;
    if (keeps_sign && fabs(cubic_at(c, at[4]) - values[4]) <= slack / 8 &&
        fabs(cubic_at(c, at[5]) - values[5]) <= slack / 8) {
        double estimates[LONGEST_RUN], allowed[LONGEST_RUN], limit = cleared_ulps(s) * least_unit - slack;
        for (int i = 0; i < count; i++) {
            estimates[i] = cubic_at(c, i);
            allowed[i] = limit;
        }
        judge_doubtful(s, first, count, estimates, allowed);
    } else if (count == LONGEST_RUN || (count > SHORTEST_RUN && fabs(values[4] - values[0]) < 0x1p19 * least_unit)) {
        for (int part = 0; part < 8; part++) judge_run(s, first + part * count / 8, count / 8);
    } else {
        for (int i = first; i < first + count; i++) judge(s, i);
    }
}

/* No cubic follows a sine of large numbers. But they are evenly spaced, so the formula for a sum of angles does. */
static void judge_periodic_run(sweep *s, int first) {
    double x = argument(s, first), step = argument(s, first + 1) - x;
    for (int i = 0; step != s->turn_step && i < LONGEST_RUN; i++) {
        s->turn_sines[i] = sin(i * step);
        s->turn_cosines[i] = cos(i * step);
    }
    s->turn_step = step;
    double estimates[LONGEST_RUN], allowed[LONGEST_RUN], sine = sin(x), cosine = cos(x);
    double relative = (cleared_ulps(s) - 0x1p-10) * 0x1p-23;
    bool is_tangent = s->function->reference == tan, is_cosine = s->function->reference == cos;
    for (int i = 0; i < LONGEST_RUN; i++) {
        double up = sine * s->turn_cosines[i] + cosine * s->turn_sines[i];
        double across = cosine * s->turn_cosines[i] - sine * s->turn_sines[i];
        union {
            double value;
            uint64_t bits;
        } power = {estimates[i] = (is_cosine ? across : up) / (is_tangent ? across : 1)};
        power.bits &= UINT64_C(0x7ff) << 52;
        allowed[i] = fabs(up * across) < 0x1p-16 ? -1 : relative * power.value; /* the formula cancels near a zero */
    }
    judge_doubtful(s, first, LONGEST_RUN, estimates, allowed);
}

static void judge_longest_run(sweep *s, int first) {
    double (*reference)(double) = s->function->reference, x = argument(s, first);
    if ((reference == sin || reference == cos || reference == tan) && isfinite(x) && fabs(x) >= 1)
        judge_periodic_run(s, first);
    else
        judge_run(s, first, LONGEST_RUN);
}

/* ---- The tests ---- */

static void settle_with_mpfr(sweep *s) {
    if (!s->function->exact || s->worst_ulps == 0 || isinf(s->worst_ulps)) return;
    MPFR_DECL_INIT(x, 96);
    mpfr_set_d(x, s->worst_x, MPFR_RNDN);
    s->function->exact(x, x, MPFR_RNDN);
    ck_assert_double_eq_tol(error_in_ulps(s, s->worst_x, s->worst_result, mpfr_get_d(x, MPFR_RNDN)), s->worst_ulps,
                            1e-3);
    mpfr_free_cache();
}

static void finish_sweep(sweep *s, const char *coverage) {
    tg_context_destroy(s->context);
    tg_tensor_release(s->input);
    settle_with_mpfr(s);
    /* A narrow result is an f32 one, rounded. */
    double bound = s->function->bound_ulps;
    if (s->format != &f32 && bound > 0) bound = 0.5 + ldexp(bound, s->format->fraction_bits - f32.fraction_bits);
    char report[256];
    snprintf(report, sizeof report, "%s on %s %s, %s: %.3f ULP at %a, which gives %a", s->function->name, coverage,
             tg_dtype_name(s->format->dtype), s->cpu, s->worst_ulps, s->worst_x, s->worst_result);
    if (testing_in_full() || getenv("TENGRA_SWEEP")) printf("%s (%.0f s)\n", report, (double)clock() / CLOCKS_PER_SEC);
    fflush(stdout);
    ck_assert_msg(s->worst_ulps <= bound, "%s", report);
}

static void sweep_one_batch(sweep *s, uint32_t step) {
    run_batch(s, 0, step);
    for (int i = 0; i < BATCH; i++) judge(s, i);
}

static const char *const cpus[] = {
    "native",
#ifdef __x86_64__
    "x86-64",
#endif
};

static int cpu_count(void) { return testing_in_full() ? TG_COUNT(cpus) : 1; }

START_TEST(every_narrow_float_is_rounded_once) {
    for (int cpu = 0; cpu < cpu_count(); cpu++) {
        sweep s = start_sweep(&math_functions[_i / 2], _i % 2 ? &bf16 : &f16, cpus[cpu]);
        sweep_one_batch(&s, 1);
        finish_sweep(&s, "every");
    }
}
END_TEST

START_TEST(a_sample_of_f32_is_within_its_bound) {
    for (int cpu = 0; cpu < cpu_count(); cpu++) {
        sweep s = start_sweep(&math_functions[_i], &f32, cpus[cpu]);
        sweep_one_batch(&s, BATCH + 1);
        finish_sweep(&s, "sampled");
    }
}
END_TEST

START_TEST(every_f32_is_within_its_bound) {
    const char *cpu = getenv("TENGRA_SWEEP_CPU");
    sweep s = start_sweep(&math_functions[_i], &f32, cpu ? cpu : "native");
    sweep_one_batch(&s, BATCH + 1); /* finds an error near the worst, below which the cubics clear results */
    for (uint64_t first = 0; first <= UINT32_MAX && isfinite(s.worst_ulps); first += BATCH) {
        run_batch(&s, (uint32_t)first, 1);
        for (int i = 0; i < BATCH; i += LONGEST_RUN) judge_longest_run(&s, i);
    }
    finish_sweep(&s, "every");
}
END_TEST

static void add_full_sweeps(TCase *tests, const char *names) {
    tcase_set_timeout(tests, 0);
    for (size_t length; (length = strcspn(names += strspn(names, " "), " ")); names += length) {
        bool is_all = length == 3 && !strncmp(names, "all", length), is_known = is_all;
        for (int i = 0; i < math_function_count; i++) {
            const char *name = math_functions[i].name;
            if (!is_all && (strlen(name) != length || strncmp(name, names, length) != 0)) continue;
            tcase_add_loop_test(tests, every_f32_is_within_its_bound, i, i + 1);
            is_known = true;
        }
        if (is_known) continue;
        fprintf(stderr, "tests/codegen/math_functions.c has no function \"%.*s\"\n", (int)length, names);
        exit(EXIT_FAILURE);
    }
}

void add_tests(TCase *tests) {
    const char *names = getenv("TENGRA_SWEEP");
    if (names) {
        add_full_sweeps(tests, names);
        return;
    }
    add_compiling_loop_test(tests, every_narrow_float_is_rounded_once, 0, 2 * math_function_count);
    add_compiling_loop_test(tests, a_sample_of_f32_is_within_its_bound, 0, math_function_count);
}
