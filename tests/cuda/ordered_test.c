/* The experiments `sort` and `scan`, against the evaluator, at the sizes where their paths change. On the stand-in each
 * run must also take just so many launches, and never wait. */
#include <math.h>
#include <stdio.h>

#include "runtime/program.h"
#include "tests/cuda/archs.h"
#include "tests/cuda/counters.h"
#include "tests/support/test.h"

enum { MOST_INPUTS = 3, MOST_RUNS = 14, TEXT_BYTES = 1024 };

typedef enum filling {
    WILD,     /* any bits, with many ties, zeros of both signs, infinities and NaNs */
    SMALL,    /* integers whose sums are exact */
    FRACTION, /* whose sums show their order */
    ZEROS,    /* of both signs, whose minimum shows their order */
    RISING,
    SPREAD, /* indices of M rows, and a few beyond them */
    SKEWED, /* likewise, but each row has half as many as the one before */
    BANDS,  /* rows that have 511, 512, 513 and so on */
} filling;

typedef struct input {
    const char *type;
    filling filling;
} input;

typedef struct sizes {
    int m, n, k, launches; /* a list ends at launches = 0, and NONE stands for that number */
} sizes;

enum { NONE = -1 };
enum { SYMBOLIC = 0, FIXED = 1, IN_FULL = 2 };

/* Inputs are a, b and c, and M, N and K stand for sizes. Statements may come before the formula, a line each. A
 * symbolic case compiles once for all its runs. `entry` ends the name of a launch that the program must have. */
typedef struct ordered_case {
    int flags;
    input inputs[MOST_INPUTS];
    const char *formula, *entry;
    sizes runs[MOST_RUNS];
    double tolerance;
} ordered_case;

#define ARGSORT(descending, count) "%0 = argsort a descending=" #descending " count=[" #count "]\n%0"
#define SCATTER(combiner) "%0 = scatter " #combiner " a, b, c\n%0"
#define SCAN(reduction, axis) "%0 = scan reduce_" #reduction " a axis=" #axis "\n%0"
/* clang-format off */
#define SORTS(dtype) {{#dtype "[M,N]", WILD}}
#define UPDATES(dtype, values, rows) {{#dtype "[M,N]", values}, {"i64[K]", rows}, {#dtype "[K,N]", values}}
#define SCALAR_UPDATES(dtype, values, rows) {{#dtype "[M]", values}, {"i64[K]", rows}, {#dtype "[K]", values}}

/* A thread sorts 9 items. A tile has 4608, or 2304 if keys have 64 bits or rows are known to be that short. Keys of d
 * bytes are sorted by radix beyond 4608 * 4^d. */
static const ordered_case sort_cases[] = {
    {SYMBOLIC, SORTS(f32), ARGSORT(0, N), "merges",
     {{0, 5, 0, NONE}, {5, 0, 0, NONE}, {600, 1, 0, 1}, {70, 9, 0, 1}, {300, 10, 0, 1}, {3, 288, 0, 1}, {17, 289, 0, 1},
      {2, 2305, 0, 1}, {1, 4608, 0, 1}, {2, 4609, 0, 2}, {1, 9216, 0, 2}, {2, 9217, 0, 3}, {1, 25000, 0, 4}}, 0},
    {SYMBOLIC, SORTS(f64), "sort(a, direction=\"DESCENDING\")", "merges", {{9, 100, 0, 1}, {1, 2304, 0, 1}, {2, 7000, 0, 3}}, 0},
    {SYMBOLIC, {{"f32[M,N]", WILD}, {"u8[K]", SMALL}}, ARGSORT(1, K), "merges",
     {{3, 50, 0, NONE}, {2, 5000, 0, NONE}, {40, 50, 1, 1}, {3, 1000, 9, 1}, {3, 1000, 10, 1}, {2, 4608, 73, 1},
      {2, 4609, 40, 2}, {1, 50000, 50, 2}, {2, 18433, 1152, 3}, {1, 18433, 1153, 4}, {1, 14000, 7000, 3}}, 0},
    {FIXED, SORTS(bf16), ARGSORT(1, 40), "tiles", {{2, 50257, 0, 2}}, 0},
    {FIXED, SORTS(f16), "argsort(a)", "merges", {{1, 5000, 0, 2}}, 0},
    {FIXED, {{"i32[M,N]", RISING}}, ARGSORT(1, N), "merges", {{1, 10000, 0, 3}}, 0},
    {FIXED, {{"u32[M,N]", RISING}}, ARGSORT(0, N), "merges", {{1, 10000, 0, 3}}, 0},
    {FIXED, SORTS(i64), ARGSORT(0, 1), "tiles", {{2, 2400, 0, 2}}, 0},
    {FIXED, SORTS(u64), ARGSORT(1, N), "tiles", {{300, 3, 0, 1}}, 0},
    {FIXED, SORTS(i8), "sort(a)", "tiles", {{7, 128, 0, 1}}, 0},
    {FIXED, SORTS(u8), ARGSORT(1, 2), "tiles", {{70, 8, 0, 1}}, 0},
    {FIXED, SORTS(i16), "sort(a, axis=0)", "tiles", {{30, 5, 0, 2}}, 0},
    {FIXED, SORTS(u16), ARGSORT(0, N), NULL, {{5, 1, 0, 1}}, 0},
    {FIXED, SORTS(bool), ARGSORT(1, N), "tiles", {{2, 2304, 0, 1}}, 0},
    {FIXED, {{"f32[K,M,N]", SMALL}, {"f32[M,1]", SMALL}}, "x = a * b\n%0 = argsort x descending=0 count=[5]\ncast(%0, f32) + b",
     "tiles", {{4, 33, 3, 1}}, 0},
    {FIXED, {{"f32[M,N]", SMALL}}, "%0 = argsort a descending=0 count=[N]\nreduce_sum(%0[:, :7], 1)", "tiles", {{4, 33, 0, 2}}, 0},
    {SYMBOLIC, SORTS(i8), ARGSORT(1, N), "dealing", {{1, 18432, 0, 3}, {2, 18433, 0, 3}, {1, 20480, 0, 3}}, 0},
    {FIXED, SORTS(f16), "sort(a)", "dealing", {{1, 73729, 0, 6}}, 0},
    {SYMBOLIC | IN_FULL, SORTS(f32), ARGSORT(0, N), "dealing", {{1, 1179648, 0, 9}, {1, 1179649, 0, 12}}, 0},
};

/* Each first copies its target. Up to 1024 updates are few, and a run of up to 512 is never regrouped. */
static const ordered_case scatter_cases[] = {
    {SYMBOLIC, UPDATES(f32, FRACTION, SPREAD), SCATTER(add), "vector_runs",
     {{5, 4, 0, 1}, {0, 4, 9, 1}, {5, 0, 9, NONE}, {5, 8, 1, 2}, {9, 300, 33, 2}, {9, 131, 32, 2}, {1, 1, 1024, 2},
      {40, 4, 1025, 4}, {3000, 3, 4609, 5}, {0, 4, 1100, 3}}, 0},
    {SYMBOLIC, SCALAR_UPDATES(f64, SMALL, SKEWED), SCATTER(add), "scalar_totals",
     {{20, 0, 1100, 4}, {1, 0, 4608, 4}, {255, 0, 18433, 6}, {256, 0, 18433, 7}, {300, 0, 74000, 10}}, 0},
    {SYMBOLIC, SCALAR_UPDATES(f32, SMALL, SPREAD), "%0 = constant 1.0 : f32[]\n%1 = broadcast %0 : f32[M - 1]\n%2 = scatter add %1, b, c\n%2",
     "dealing", {{20, 0, 18433, 6}}, 0},
    {FIXED, UPDATES(f32, SMALL, SKEWED), SCATTER(add), "vector_totals", {{50, 132, 2100, 4}}, 0},
    {FIXED, SCALAR_UPDATES(f32, FRACTION, SPREAD), SCATTER(add), "dealing", {{1000, 0, 73729, 10}}, 0},
    {FIXED, SCALAR_UPDATES(f32, FRACTION, BANDS), SCATTER(add), "scalar_runs", {{2, 0, 1100, 4}}, 0},
    {FIXED, SCALAR_UPDATES(f32, ZEROS, BANDS), SCATTER(min), "scalar_runs", {{12, 0, 6000, 5}}, 0},
    {FIXED, SCALAR_UPDATES(f32, ZEROS, SKEWED), "x = -abs(c)\nt = -abs(a)\n%0 = scatter add t, b, x\n%0", "scalar_runs",
     {{3, 0, 2000, 4}}, 0},
    {FIXED, UPDATES(f16, WILD, SPREAD), SCATTER(max), "vector_runs", {{700, 8, 1500, 4}}, 0},
    {FIXED, UPDATES(bool, SMALL, SPREAD), SCATTER(min), "vector_runs", {{900, 8, 1500, 4}}, 0},
    {FIXED, UPDATES(i8, WILD, SKEWED), SCATTER(add), "scalar_runs", {{9, 3, 1500, 4}}, 0},
    {FIXED, UPDATES(i64, WILD, SPREAD), SCATTER(mul), "vector_few", {{90, 2, 100, 2}}, 0},
    {SYMBOLIC, UPDATES(bf16, SMALL, SPREAD), SCATTER(replace), "vector_latest",
     {{5, 8, 0, 1}, {64, 1024, 1, 2}, {64, 264, 20, 2}, {7, 3, 1024, 2}, {7, 8, 1025, 4}, {3000, 1, 2000, 4}}, 0},
    {FIXED, UPDATES(f32, SMALL, SPREAD), SCATTER(replace), "vector_few", {{9, 64, 1, 2}}, 0},
    {SYMBOLIC, UPDATES(i32, WILD, SPREAD), SCATTER(add), "shared_atomics",
     {{5, 3, 0, 1}, {5, 3, 70, 2}, {5, 1, 4095, 2}, {5, 1, 4096, 2}, {2048, 2, 9000, 2}, {4097, 1, 17000, 2}}, 0},
    {FIXED, SCALAR_UPDATES(i64, WILD, SPREAD), SCATTER(min), "shared_atomics", {{300, 0, 5000, 2}}, 0},
    {FIXED, UPDATES(u64, WILD, SPREAD), SCATTER(max), "atomics", {{30, 3, 50, 2}}, 0},
    {FIXED, UPDATES(u32, WILD, SPREAD), SCATTER(min), "atomics", {{30, 3, 50, 2}}, 0},
    {FIXED, SCALAR_UPDATES(i32, WILD, SPREAD), SCATTER(max), "shared_atomics", {{900, 0, 4100, 2}}, 0},
    {FIXED, {{"f32[M,3,N]", SMALL}, {"i64[K]", SPREAD}, {"f32[K,N,3]", SMALL}},
     "x = transpose(c, [0, 2, 1]) * 2\ni = b % 23\n%0 = scatter add a, i, x\n%0", "vector_runs", {{40, 4, 1030, 4}}, 0},
};

/* A tile of f32 has 4096 elements, or 2048 if its rows are not aligned. The relay has a level for each factor of 32. */
static const ordered_case scan_cases[] = {
    {SYMBOLIC, {{"f32[M,N]", SMALL}}, SCAN(sum, 1), "vector_rows",
     {{0, 8, 0, NONE}, {3, 0, 0, NONE}, {300, 1, 0, 1}, {70, 16, 0, 1}, {70, 20, 0, 1}, {9, 512, 0, 1}, {9, 516, 0, 1},
      {3, 2047, 0, 1}, {3, 2049, 0, 2}, {2, 4096, 0, 1}, {3, 4100, 0, 2}, {2, 65535, 0, 2}, {2, 67585, 0, 2}}, 0},
    {FIXED, {{"f32[N]", FRACTION}}, SCAN(sum, 0), "vector_rows", {{0, 20000, 0, 2}}, 1e-6},
    {FIXED, {{"i64[N]", WILD}}, SCAN(sum, 0), "vector_rows", {{0, 140000, 0, 2}}, 0},
    {FIXED, {{"f64[N]", ZEROS}}, SCAN(min, 0), "scalar_rows", {{0, 70001, 0, 2}}, 0},
    {FIXED, {{"f32[M,N]", WILD}}, SCAN(max, 1), "vector_rows", {{90, 12, 0, 1}}, 0},
    {FIXED, {{"i16[N]", RISING}}, "x = a == 3000\n%0 = scan reduce_max x axis=0\n%0", "vector_rows", {{0, 16400, 0, 2}}, 0},
    {FIXED, {{"i8[M,N]", WILD}}, "x = a * 2 + 1\n%0 = scan reduce_prod x axis=1\n%0", "scalar_rows", {{2, 4099, 0, 2}}, 0},
    {FIXED, {{"f16[M,N]", SMALL}}, SCAN(sum, 1), "vector_rows", {{5, 1000, 0, 1}}, 0},
    {FIXED, {{"u16[M,N]", WILD}}, SCAN(sum, 1), "scalar_rows", {{300, 3, 0, 1}}, 0},
    {FIXED, {{"f32[M,N]", SMALL}, {"f32[N]", SMALL}}, "cumsum(a * b, 1, exclusive=true) * b + a", "vector_rows", {{2, 5000, 0, 2}}, 0},
    {FIXED, {{"f32[M,N]", SMALL}}, "cumsum(a, 1, reverse=true)", "vector_rows", {{3, 100, 0, 2}}, 0},
    {FIXED, {{"f32[M,N]", SMALL}}, "cumsum(round(lgamma(a * a + 3)), 1)", "vector_rows", {{2, 1028, 0, 2}}, 0},
    {FIXED, {{"f32[M,N]", SMALL}}, "transpose(cumsum(transpose(a), 1))", "rows", {{5000, 3, 0, 3}}, 0},
    {SYMBOLIC, {{"i32[M,N]", WILD}}, SCAN(sum, 0), "vector_columns", {{0, 4, 0, NONE}, {7, 12, 0, 4}, {4200, 3, 0, 6}, {130, 8, 0, 5}}, 0},
    {FIXED, {{"f64[K,M,N]", SMALL}}, "%0 = scan reduce_sum a axis=1\n%0 - a", "vector_columns", {{21, 70, 2, 1}}, 0},
    {FIXED | IN_FULL, {{"i32[N]", WILD}}, SCAN(sum, 0), "scalar_rows", {{0, 2048 * 1057 + 1, 0, 2}}, 0},
};

/* What must move through memory, in bytes. */
static const struct {
    ordered_case work;
    const char *experiment;
    int needed;
} traffic_cases[] = {
    {{FIXED, {{"f32[M,N]", SMALL}}, SCAN(sum, 1), "vector_rows", {{2, 32768, 0, 2}}, 0}, "scan", 2 * 32768 * (4 + 4)},
    {{FIXED, {{"f32[M,N]", SMALL}}, SCAN(sum, 0), "vector_columns", {{16, 1024, 0, 1}}, 0}, "scan", 16 * 1024 * (4 + 4)},
    {{FIXED, SORTS(f32), ARGSORT(0, N), "tiles", {{3, 1152, 0, 1}}, 0}, "sort", 3 * 1152 * (4 + 8)},
    {{FIXED, SORTS(f32), ARGSORT(1, 8), "tiles", {{1, 18432, 0, 2}}, 0}, "sort", 18432 * 4},
    {{FIXED, UPDATES(f32, SMALL, SKEWED), SCATTER(add), "vector_totals", {{16, 256, 2048, 4}}, 0}, "sort",
     2048 * 256 * 4 * 5 / 4}, /* each warp also looks at its slot and those near it */
};
/* clang-format on */

/* ---- Inputs ---- */

static void append_sized(char *text, const char *pattern, const sizes *fixed) {
    for (; *pattern; pattern++) {
        size_t length = strlen(text);
        bool is_size = strchr("MNK", *pattern) && strchr("],", pattern[1]);
        if (fixed && is_size)
            snprintf(text + length, TEXT_BYTES - length, "%d",
                     *pattern == 'M'   ? fixed->m
                     : *pattern == 'N' ? fixed->n
                                       : fixed->k);
        else
            snprintf(text + length, TEXT_BYTES - length, "%c", *pattern);
    }
}

static uint64_t next_bits(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return *state ^ *state >> 29;
}

static double next_value(filling kind, int64_t i, uint64_t bits, int rows) {
    static const double specials[] = {0.0, -0.0, 1, -1, INFINITY, -INFINITY, NAN, -NAN};
    int64_t number = (int64_t)(bits >> 33);
    switch (kind) {
    case WILD: return specials[number % TG_COUNT(specials)];
    case SMALL: return (double)(number % 5 - 2);
    case FRACTION: return (double)(number % 1000) / 997;
    case ZEROS: return specials[number % 2];
    case RISING: return floor((double)i / 3);
    case SPREAD: return (double)(number % (rows + 2) - 1);
    case SKEWED: return __builtin_ctzll(number | 1 << 30);
    case BANDS: return (double)(i % rows) + (i / rows >= 511 + i % rows ? rows : 0);
    }
    __builtin_unreachable();
}

static tg_tensor *make_input(const input *described, const sizes *s, uint64_t state) {
    char text[TEXT_BYTES] = "";
    append_sized(text, described->type, s);
    tg_graph *graph = tg_graph_create(NULL);
    tg_value declared = tg_input(graph, "x", text);
    int64_t dims[TG_MAX_RANK];
    for (int axis = 0; axis < tg_value_rank(declared); axis++) dims[axis] = tg_value_dim(declared, axis);
    tg_dtype dtype = tg_value_dtype(declared);
    tg_tensor *tensor = tg_tensor_create(dtype, tg_value_rank(declared), dims, NULL, NULL, NULL);
    tg_graph_destroy(graph);
    char *data = tg_tensor_data(tensor);
    for (int64_t i = 0; i < tg_tensor_element_count(tensor); i++) {
        uint64_t bits = next_bits(&state);
        tg_number value = {.f = next_value(described->filling, i, bits, s->m)};
        tg_number_store(dtype, data, i, tg_number_cast(value, TG_F64, dtype));
        if (described->filling == WILD && dtype != TG_BOOL && next_bits(&state) >> 62)
            memcpy(data + i * tg_dtype_size(dtype), &bits, tg_dtype_size(dtype));
    }
    return tensor;
}

/* ---- Running ---- */

static tg_graph *make_graph(const ordered_case *c) {
    const sizes *fixed = c->flags & FIXED ? c->runs : NULL;
    char text[TEXT_BYTES] = "", lines[TEXT_BYTES] = "\n";
    for (int i = 0; i < MOST_INPUTS && c->inputs[i].type; i++) {
        snprintf(text + strlen(text), TEXT_BYTES - strlen(text), "\ninput %c: ", 'a' + i);
        append_sized(text, c->inputs[i].type, fixed);
    }
    append_sized(lines, c->formula, fixed);
    const char *last = strrchr(lines, '\n');
    snprintf(text + strlen(text), TEXT_BYTES - strlen(text), "%.*s\noutput y = %s", (int)(last - lines), lines,
             last + 1);
    tg_graph *graph = tg_graph_create(NULL);
    tg_graph_parse(graph, "case.tg", text);
    return graph;
}

/* Gives the result on the host. `out_waits` leaves out the wait for that. */
static tg_tensor *run(tg_program *program, const ordered_case *c, const sizes *s, int *out_waits) {
    tg_device *device = tg_program_device(program);
    tg_context *context =
        tg_context_create(program, TG_OPTIONS(tg_context_options, .device_outputs = device != NULL), NULL);
    for (int i = 0; i < MOST_INPUTS && c->inputs[i].type; i++) {
        tg_tensor *made = make_input(&c->inputs[i], s, (uint64_t)i + s->n + s->k);
        tg_tensor *placed = device ? tg_tensor_to_device(made, device, NULL) : tg_tensor_retain(made);
        tg_context_set_input(context, (char[]){(char)('a' + i), 0}, placed);
        tg_tensor_release(placed);
        tg_tensor_release(made);
    }
    start_counting();
    ck_assert_msg(tg_context_run(context) == TG_OK, "%s", tg_context_error(context));
    *out_waits = (int)COUNTED(synchronisations);
    tg_error error;
    tg_tensor *result = tg_tensor_to_host(tg_context_output(context, "y"), NULL, &error);
    ck_assert_msg(result, "%s", error.message);
    tg_context_destroy(context);
    return result;
}

static void expect_same(const char *what, const tg_tensor *actual, const tg_tensor *expected, double tolerance) {
    ck_assert_int_eq(tg_tensor_element_count(actual), tg_tensor_element_count(expected));
    size_t bytes = tg_dtype_size(tg_tensor_dtype(expected));
    const char *found_bits = tg_tensor_data(actual), *wanted_bits = tg_tensor_data(expected);
    for (int64_t i = 0; i < tg_tensor_element_count(expected); i++) {
        if (memcmp(found_bits + i * bytes, wanted_bits + i * bytes, bytes) == 0) continue;
        double found = tg_tensor_get(actual, i), wanted = tg_tensor_get(expected, i);
        if (!(isnan(found) && isnan(wanted)) && !(fabs(found - wanted) < tolerance * fabs(wanted)))
            ck_abort_msg("%s: element %d is %.9g, not %.9g", what, (int)i, found, wanted);
    }
}

static void check_run(const ordered_case *c, const sizes *s, tg_program *eager, tg_program *compiled) {
    char what[TEXT_BYTES];
    snprintf(what, sizeof what, "%s with M=%d N=%d K=%d", c->inputs[0].type, s->m, s->n, s->k);
    int waits;
    tg_tensor *expected = run(eager, c, s, &waits), *actual = run(compiled, c, s, &waits);
    expect_same(what, actual, expected, c->tolerance);
    if (has_standin()) {
        ck_assert_msg(COUNTED(launches) == tg_max(s->launches, 0), "%s: %d launches", what, (int)COUNTED(launches));
        ck_assert_msg(waits == 0, "%s: %d waits", what, waits);
    } else { /* only a real GPU could do otherwise */
        tg_tensor *again = run(compiled, c, s, &waits);
        expect_same(what, again, actual, 0);
        tg_tensor_release(again);
    }
    tg_tensor_release(expected);
    tg_tensor_release(actual);
}

static bool has_entry(const tg_program *program, const char *ending) {
    const tg_device_code *code = tg_program_get_parts(program)->device;
    for (int i = 0; i < code->kernel_count; i++) {
        const char *found = strstr(code->kernels[i].name, ending);
        if (found && strcmp(found, ending) == 0) return true;
    }
    return false;
}

static void check_case(const ordered_case *c, int turn, const char *experiment) {
    tg_compile_options options = gpu_options(turn);
    options.experimental = experiment;
    tg_graph *graph = make_graph(c);
    tg_program *eager = tg_compile(graph, TG_OPTIONS(tg_compile_options, .eager = true));
    tg_program *compiled = tg_compile(graph, &options);
    ck_assert_msg(compiled, "%s", tg_graph_error(graph));
    tg_graph_destroy(graph);
    ck_assert_msg(!c->entry || has_entry(compiled, c->entry), "no launch is called %s", c->entry);
    for (const sizes *s = c->runs; s < c->runs + MOST_RUNS && s->launches; s++) check_run(c, s, eager, compiled);
    tg_program_release(eager);
    tg_program_release(compiled);
}

START_TEST(sorts_agree_with_eager) { check_case(&sort_cases[_i], _i, "sort"); }
END_TEST

START_TEST(scatters_agree_with_eager) { check_case(&scatter_cases[_i], _i, "sort"); }
END_TEST

START_TEST(scans_agree_with_eager) { check_case(&scan_cases[_i], _i, "scan"); }
END_TEST

START_TEST(accesses_fill_their_sectors) {
    enum { SECTOR_BYTES = 32 };
    check_case(&traffic_cases[_i].work, _i, traffic_cases[_i].experiment);
    double moved = (double)(COUNTED(traffic.loads.sectors) + COUNTED(traffic.stores.sectors)) * SECTOR_BYTES;
    ck_assert_double_le(moved / traffic_cases[_i].needed, 1.05);
    assert_counted(traffic.local_accesses, 0);
}
END_TEST

/* The long cases come last. */
static int count_cases(const ordered_case *cases, int count) {
    while (!testing_in_full() && cases[count - 1].flags & IN_FULL) count--;
    return count;
}

void add_tests(TCase *tests) {
    if (has_standin()) add_compiling_loop_test(tests, accesses_fill_their_sectors, 0, TG_COUNT(traffic_cases));
    add_compiling_loop_test(tests, sorts_agree_with_eager, 0, count_cases(sort_cases, TG_COUNT(sort_cases)));
    add_compiling_loop_test(tests, scatters_agree_with_eager, 0, count_cases(scatter_cases, TG_COUNT(scatter_cases)));
    add_compiling_loop_test(tests, scans_agree_with_eager, 0, count_cases(scan_cases, TG_COUNT(scan_cases)));
}
