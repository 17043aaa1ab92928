/* The experiment "segments", against the reference evaluator, on rows of every length at which it changes its ways. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "ir/graph.h"
#include "runtime/program.h"
#include "tests/cuda/archs.h"
#include "tests/cuda/counters.h"
#include "tests/support/test.h"

enum { TEXT_BYTES = 2048, MOST_SEGMENTS = 1 << 17, TABLE_ROWS = 50, UNWRITTEN = 0x7b };

#define SUM(x) "%0 = segment_reduce reduce_sum " x ", s\n"
#define RAGGED(op) "y = flat_values(" op "(ragged_from_row_splits(x, s, validate=false)"
#define BAG "z = gather(table, ids) * cast(ids[:, none], f32)\n" SUM("z") "y = %0 + r"

/* The splits `s` cut the M rows of `x` and `ids` into K segments, and `r` has a row for each segment. The data are
 * small integers, so most results are exact. */
static const struct model {
    const char *dtype, *row, *formula; /* `row` has the axes after the first */
    int width;                         /* N; or 0 for single elements, whose rows can be much longer */
    double tolerance;
    bool has_gradient;
} models[] = {
    {"f32", "", RAGGED("softmax") "))", 0, 2e-6, true},
    {"f32", ", N", BAG, 36, 0, false},
    {"i64", "", "%0 = segment_scan reduce_sum x, s\n%1 = expand r, s length=M\ny = %0 * x + %1", 0, 0, false},
    {"f64", ", N", "%0 = segment_scan reduce_sum x, s\ny = %0 - x", 6, 0, false},
    {"f32", ", N", SUM("x") "%1 = expand %0, s length=M\nd = x * %1\n%2 = segment_reduce reduce_max d, s\ny = %2 + %0",
     3, 0, false},
    {"i16", "", "%0 = expand r, s length=M\ny = %0 + x", 0, 0, false},
    /* Only in a full test. */
    {"f32", "", SUM("x") "y = %0", 0, 0, true},
    {"f32", "", RAGGED("log_softmax") "))", 0, 2e-5, true},
    {"f64", "", RAGGED("softmax") "))", 0, 1e-13, false},
    {"f32", ", N", RAGGED("softmax") ", axis=1))", 20, 2e-6, true},
    {"f32", ", N", BAG, 70, 0, false},
    {"f32", ", N", "z = x + gather(table, ids)\n" SUM("z") "y = %0", 8, 0, true},
    {"f16", ", N", "%0 = segment_reduce reduce_max x, s\ny = %0 + r", 72, 0, false},
    {"i8", ", 3, N", "%0 = segment_reduce reduce_prod x, s\ny = %0", 8, 0, false},
    {"f32", "", "z = x > -2\n%0 = segment_reduce reduce_min z, s\ny = %0", 0, 0, false},
    {"f32", ", N", "z = x > 1\n%0 = segment_scan reduce_max z, s\ny = %0", 16, 0, false},
    {"f32", "", "%0 = segment_scan reduce_sum x, s\ny = %0", 0, 0, true},
    {"f32", ", N", "z = cast(range(M), f32)[none, :] % 3 * table[0][:, none]\nt = transpose(z)\n" SUM("t") "y = %0", 5,
     0, false},
    {"f32", "", "z = lgamma(abs(x) + 1) + pow(abs(x), x * x)\n" SUM("z") "y = %0", 0, 1e-5, false},
    {"f32", "", "y = reduce_variance(ragged_from_row_splits(x, s), axis=1)", 0, 1e-5, false},
    {"c64", ", N", "z = reduce_sum(ragged_from_row_splits(x, s), axis=1)\ny = real(z) - imag(z)", 4, 0, false},
};

enum { SAMPLED_MODELS = 6 };

/* ---- Splits ---- */

typedef struct splits {
    int64_t count, length, at[MOST_SEGMENTS + 1];
} splits;

static void add_segments(splits *s, int64_t count, int64_t length) {
    while (count-- > 0) s->at[++s->count] = s->length += length;
}

typedef enum spread { SHORT, AROUND_POWERS, ONE_GIANT, POWER_LAW, ALL_LONG, ALL_EMPTY, ONE, NONE, SPREAD_COUNT } spread;

/* `longest` is about the length at which a segment is first cut. */
static splits *make_splits(spread kind, int64_t longest) {
    splits *s = calloc(1, sizeof *s);
    ck_assert(s);
    for (int i = 0; kind == SHORT && i < 70; i++) add_segments(s, 1, i * i % 61);
    for (int64_t power = 4; kind == AROUND_POWERS && power <= longest; power *= 2) {
        add_segments(s, 1, power);
        add_segments(s, power, 0);
        add_segments(s, 1, power + 1);
    }
    for (int64_t spare = longest / 8; kind == AROUND_POWERS && spare <= longest / 2; spare *= 2) {
        add_segments(s, 1, longest + spare);
        add_segments(s, 1, longest + spare + 1);
    }
    if (kind == ONE_GIANT) {
        add_segments(s, 300, 0);
        add_segments(s, 1, 20 * longest + 3);
        add_segments(s, longest, 0);
    }
    for (int i = 1; kind == POWER_LAW && i < 200; i++) add_segments(s, 1, 3 * longest / i);
    if (kind == ALL_LONG) add_segments(s, 2, 5 * longest - 1);
    if (kind == ALL_EMPTY) add_segments(s, 40, 0);
    if (kind == ONE) add_segments(s, 1, 9 * longest);
    return s;
}

static int64_t longest_for(const struct model *model) { return model->width ? 128 : 1024; }

/* ---- Running ---- */

static tg_compile_options balanced_options(int turn) {
    tg_compile_options options = gpu_options(turn);
    options.experimental = "segments";
    options.verify = true;
    return options;
}

static tg_program *compile_text(const char *text, bool has_gradient, const tg_compile_options *options) {
    tg_graph *graph = tg_graph_create(NULL);
    tg_graph_parse(graph, "model.tg", text);
    if (has_gradient) {
        tg_value y = tg_graph_output(graph, 0, NULL), x = tg_graph_input(graph, 0, NULL), gradient;
        tg_gradients(graph, tg_multiply(graph, y, tg_stop_gradient(graph, y)), 1, &x, &gradient);
        tg_output(graph, "gradient", gradient);
    }
    tg_program *program = tg_compile(graph, options);
    ck_assert_msg(program, "%s", tg_graph_error(graph));
    tg_graph_destroy(graph);
    return program;
}

/* With `fixed`, the sizes are those of these splits. */
static tg_program *compile_model(const struct model *model, const splits *fixed, const tg_compile_options *options) {
    char pattern[TEXT_BYTES], text[TEXT_BYTES] = "";
    snprintf(pattern, sizeof pattern,
             "input x: %s[M%s]\ninput r: %s[K%s]\ninput table: %s[%d%s]\ninput ids: i32[M]\ninput s: i64[K + 1]\n%s\n"
             "output result = y",
             model->dtype, model->row, model->dtype, model->row, model->dtype, TABLE_ROWS, model->row, model->formula);
    for (const char *c = pattern; *c; c++) {
        size_t used = strlen(text);
        if (fixed && strchr("MKN", *c))
            snprintf(text + used, sizeof text - used, "%d",
                     (int)(*c == 'M'   ? fixed->length
                           : *c == 'K' ? fixed->count
                                       : model->width));
        else
            snprintf(text + used, sizeof text - used, "%c", *c);
    }
    return compile_text(text, model->has_gradient, options);
}

static void give(tg_context *context, const char *name, tg_tensor *tensor) {
    ck_assert(tg_context_set_input(context, name, tensor) == TG_OK);
    tg_tensor_release(tensor);
}

/* The elements are `count` integers from `lowest`, and follow from their position less `shift`. */
static tg_tensor *small_integers(tg_dtype dtype, int rank, const int64_t *dims, int lowest, int count, int64_t shift) {
    tg_tensor *tensor = tg_tensor_create(dtype, rank, dims, NULL, NULL, NULL);
    int parts = dtype == TG_C64 ? 2 : 1;
    if (parts == 2) dtype = TG_F32;
    for (int64_t i = 0; i < parts * tg_tensor_element_count(tensor); i++) {
        uint64_t mixed = (uint64_t)(i - shift) * 6364136223846793005U;
        tg_number value = {.i = (int64_t)((mixed ^ mixed >> 29) * 1442695040888963407U >> 33) % count + lowest};
        tg_number_store(dtype, tg_tensor_data(tensor), i, tg_number_cast(value, TG_I64, dtype));
    }
    return tensor;
}

static tg_context *prepare(tg_program *program, const struct model *model, const splits *s, int64_t shift) {
    tg_context *context = tg_context_create(program, NULL, NULL);
    const tg_port *x = tg_program_input(program, 0);
    const char *names[] = {"x", "r", "table"};
    const int64_t rows[] = {s->length, s->count, TABLE_ROWS};
    for (int i = 0; i < TG_COUNT(names); i++) {
        int64_t dims[] = {rows[i], x->rank == 3 ? 3 : model->width, model->width};
        give(context, names[i], small_integers(x->dtype, x->rank, dims, -2, 5, i ? i : shift));
    }
    give(context, "ids", small_integers(TG_I32, 1, &s->length, 0, TABLE_ROWS, 3));
    give(context, "s", tg_tensor_create(TG_I64, 1, &(int64_t){s->count + 1}, s->at, NULL, NULL));
    return context;
}

static tg_context *run(tg_context *context) {
    ck_assert_msg(tg_context_run(context) == TG_OK, "%s", tg_context_error(context));
    return context;
}

static void expect_close(tg_context *actual, tg_context *expected, const char *name, double tolerance, int trial) {
    const tg_tensor *got = tg_context_output(actual, name), *want = tg_context_output(expected, name);
    ck_assert_int_eq(tg_tensor_element_count(got), tg_tensor_element_count(want));
    for (int64_t i = 0; i < tg_tensor_element_count(want); i++) {
        double found = tg_tensor_get(got, i), wanted = tg_tensor_get(want, i);
        if (found == wanted || (isnan(found) && isnan(wanted))) continue;
        if (!(fabs(found - wanted) <= tolerance * fmax(fabs(wanted), 1)))
            ck_abort_msg("in trial %d, element %d of %s is %.9g, not %.9g", trial, (int)i, name, found, wanted);
    }
}

static bool is_balanced(const tg_program *program) {
    const tg_device_code *code = tg_program_get_parts(program)->device;
    int count = 0;
    for (int i = 0; i < code->kernel_count; i++) {
        if (!strstr(code->kernels[i].name, "segment_")) continue;
        if (!strstr(code->kernels[i].name, "_balanced")) return false;
        count++;
    }
    return count > 0;
}

static void compare(tg_program *program, tg_program *eager, const struct model *model, spread kind) {
    splits *s = make_splits(kind, longest_for(model));
    tg_context *actual = run(prepare(program, model, s, 0)), *expected = run(prepare(eager, model, s, 0));
    expect_close(actual, expected, "result", model->tolerance, kind);
    /* A gradient takes the difference of sums over a whole segment. */
    if (model->has_gradient) expect_close(actual, expected, "gradient", 100 * model->tolerance, kind);
    tg_context_destroy(actual);
    tg_context_destroy(expected);
    free(s);
}

/* Each fault makes segments overlap. With the last, only one runs backwards, far from most that overlap. */
static void damage(splits *s, int fault) {
    const int64_t wrong[] = {-1, s->length + 1, INT64_MAX, INT64_MIN, 0, s->length, s->length / 2, 7};
    for (int64_t i = 0; i <= s->count; i++) {
        if (fault == 0) s->at[i] = i % 2 ? s->length : 0;
        if (fault == 1) s->at[i] = s->length - s->at[i];
        if (fault == 2 && i % 3 == 0) s->at[i] = wrong[i * i / 9 % TG_COUNT(wrong)];
        if (fault == 3) s->at[i] = i * i * 7919 % s->length;
        if (fault == 4 && i > s->count / 3 && i < s->count) s->at[i] -= s->length / 8;
    }
}

enum { FAULT_COUNT = 5 };

static void expect_all_written(tg_program *program, const struct model *model, int fault) {
    splits *s = make_splits(POWER_LAW, longest_for(model) / 2);
    tg_context *context = run(prepare(program, model, s, 0));
    tg_tensor *host = tg_tensor_retain(tg_context_output(context, "result"));
    size_t element_bytes = tg_dtype_size(tg_tensor_dtype(host));
    char *data = memset(tg_tensor_data(host), UNWRITTEN, tg_tensor_size_bytes(host)), unwritten[sizeof(int64_t)];
    memset(unwritten, UNWRITTEN, sizeof unwritten);
    tg_tensor *result = tg_tensor_to_device(host, tg_program_device(program), NULL);
    damage(s, fault);
    give(context, "s", tg_tensor_create(TG_I64, 1, &(int64_t){s->count + 1}, s->at, NULL, NULL));
    tg_context_set_output(context, "result", result);
    ck_assert(tg_context_run(context) == TG_OK && tg_tensor_copy(host, result, NULL) == TG_OK);
    for (size_t at = 0; at < tg_tensor_size_bytes(host); at += element_bytes)
        if (memcmp(data + at, unwritten, element_bytes) == 0)
            ck_abort_msg("fault %d leaves element %zu unwritten", fault, at / element_bytes);
    tg_context_destroy(context);
    tg_tensor_release(result);
    tg_tensor_release(host);
    free(s);
}

START_TEST(any_lengths_agree_with_eager) {
    const struct model *model = &models[_i];
    tg_compile_options options = balanced_options(testing_in_full() ? _i : ARCH_COUNT - 1);
    tg_program *program = compile_model(model, NULL, &options);
    tg_program *eager = compile_model(model, NULL, TG_OPTIONS(tg_compile_options, .eager = true));
    ck_assert(is_balanced(program));
    for (spread kind = 0; kind < SPREAD_COUNT; kind++) compare(program, eager, model, kind);
    for (int fault = 0; _i < SAMPLED_MODELS && fault < FAULT_COUNT; fault++) expect_all_written(program, model, fault);
    tg_program_release(program);
    if (testing_in_full() || _i == 1) {
        splits *s = make_splits(AROUND_POWERS, longest_for(model));
        program = compile_model(model, s, &options);
        compare(program, eager, model, AROUND_POWERS);
        tg_program_release(program);
        free(s);
    }
    tg_program_release(eager);
}
END_TEST

START_TEST(bad_splits_make_no_race_without_the_experiment) {
    tg_compile_options options = gpu_options(ARCH_COUNT - 1);
    options.experimental = "none";
    tg_program *program = compile_model(&models[_i], NULL, &options);
    for (int fault = 2; fault < FAULT_COUNT; fault++) expect_all_written(program, &models[_i], fault);
    tg_program_release(program);
}
END_TEST

enum { SKEW_COUNT = 4, FEWEST_BUSY_WARPS = 40 };

/* One giant, a power law, a cluster of long segments, and bad splits that give every other segment all the rows. */
static splits *skewed_splits(int skew, int64_t length) {
    enum { COUNT = 4096 };
    splits *s = make_splits(NONE, 0);
    if (skew == 0) add_segments(s, 1, length);
    for (int i = 1; skew == 1 && i <= COUNT; i++) add_segments(s, 1, length / 8 / i);
    if (skew == 2) add_segments(s, 128, length / 128);
    if (skew == 3) add_segments(s, COUNT, length / COUNT);
    add_segments(s, COUNT - s->count, 0);
    if (skew == 3) damage(s, 0);
    return s;
}

START_TEST(no_warp_has_much_of_the_work) {
    const struct model *model = &models[_i];
    tg_compile_options options = balanced_options(ARCH_COUNT - 1);
    tg_program *program = compile_model(model, NULL, &options);
    int64_t for_giant = 0;
    for (int skew = 0; skew < SKEW_COUNT; skew++) {
        splits *s = skewed_splits(skew, model->width ? 1 << 14 : 1 << 17);
        tg_standin_traffic before = counters().traffic;
        tg_context_destroy(run(prepare(program, model, s, 0)));
        int64_t all = counters().traffic.instructions - before.instructions;
        if (skew == 0) for_giant = all;
        ck_assert_int_lt(FEWEST_BUSY_WARPS * (counters().traffic.busiest_warp - before.busiest_warp), all);
        ck_assert_int_lt(all, 2 * for_giant);
        free(s);
    }
    tg_program_release(program);
}
END_TEST

static const struct model rounded_sum = {"f32", "", "z = x * 0.37 + 0.1\n" SUM("z") "y = %0", 0, 0, false};

START_TEST(a_sum_has_the_same_bits_wherever_its_segment_starts) {
    enum { LONG = 20011, REST = 1500 };
    tg_compile_options options = balanced_options(ARCH_COUNT - 1);
    tg_program *program = compile_model(&rounded_sum, NULL, &options);
    double first = 0;
    for (int before = 0; before < REST; before += 211) {
        splits *s = make_splits(NONE, 0);
        add_segments(s, 1, before);
        add_segments(s, 1, LONG);
        add_segments(s, 1, REST - before);
        add_segments(s, 999, 0);
        tg_context *context = run(prepare(program, &rounded_sum, s, before));
        double sum = tg_tensor_get(tg_context_output(context, "result"), 1);
        if (before == 0) first = sum;
        ck_assert(sum == first && sum > 0);
        tg_context_destroy(context);
        free(s);
    }
    tg_program_release(program);
}
END_TEST

/* A slice of this table fits a GPU's cache, and the whole does not. */
START_TEST(a_large_table_is_gathered_by_slices) {
    enum { ROWS = 50000, WIDTH = 132 };
    static const char text[] = "input table: i32[rows, 132]\ninput ids: i32[m]\ninput s: i64[k]\n"
                               "output result = reduce_sum(gather(table, ragged_from_row_splits(ids, s)), axis=1)";
    tg_compile_options options[] = {balanced_options(ARCH_COUNT - 1), {.size = sizeof *options, .eager = true}};
    tg_context *contexts[2];
    splits *s = make_splits(POWER_LAW, 128);
    tg_tensor *table = small_integers(TG_I32, 2, (int64_t[]){ROWS, WIDTH}, -9, 19, 0);
    for (int i = 0; i < 2; i++) {
        tg_program *program = compile_text(text, false, &options[i]);
        contexts[i] = tg_context_create(program, NULL, NULL);
        give(contexts[i], "table", tg_tensor_retain(table));
        give(contexts[i], "ids", small_integers(TG_I32, 1, &s->length, 0, ROWS, 0));
        give(contexts[i], "s", tg_tensor_create(TG_I64, 1, &(int64_t){s->count + 1}, s->at, NULL, NULL));
        run(contexts[i]);
        tg_program_release(program);
    }
    expect_close(contexts[0], contexts[1], "result", 0, 0);
    for (int i = 0; i < 2; i++) tg_context_destroy(contexts[i]);
    tg_tensor_release(table);
    free(s);
}
END_TEST

static tg_tensor *ordered_indices(const splits *s, int64_t columns) {
    tg_tensor *tensor = tg_tensor_create(TG_I64, 2, (int64_t[]){s->length, 2}, NULL, NULL, NULL);
    int64_t *indices = tg_tensor_data(tensor);
    for (int64_t row = 0; row < s->count; row++)
        for (int64_t i = s->at[row]; i < s->at[row + 1]; i++) {
            indices[2 * i] = row;
            indices[2 * i + 1] = i * 7 % columns;
        }
    return tensor;
}

/* Four launches test the indices, two find the splits, and two multiply. */
START_TEST(an_ordered_sparse_product_needs_no_sort) {
    static const char text[] =
        "input a: sparse f32[199, 50]\ninput d: f32[50, 8]\noutput result = sparse_dense_matmul(a, d)";
    tg_compile_options options[] = {{.size = sizeof *options, .eager = true}, balanced_options(ARCH_COUNT - 1)};
    tg_context *contexts[2];
    splits *s = make_splits(POWER_LAW, 256);
    for (int i = 0; i < 2; i++) {
        tg_program *program = compile_text(text, false, &options[i]);
        contexts[i] = tg_context_create(program, NULL, NULL);
        give(contexts[i], "a.values", small_integers(TG_F32, 1, &s->length, -2, 5, 0));
        give(contexts[i], "a.indices", ordered_indices(s, TABLE_ROWS));
        give(contexts[i], "a.dense_shape",
             tg_tensor_create(TG_I64, 1, &(int64_t){2}, (int64_t[]){s->count, TABLE_ROWS}, NULL, NULL));
        give(contexts[i], "d", small_integers(TG_F32, 2, (int64_t[]){TABLE_ROWS, 8}, -2, 5, 1));
        int64_t launches = counters().launches;
        run(contexts[i]);
        if (has_standin() && i == 1) ck_assert_int_eq(counters().launches - launches, 8);
        tg_program_release(program);
    }
    expect_close(contexts[1], contexts[0], "result", 0, 0);
    for (int i = 0; i < 2; i++) tg_context_destroy(contexts[i]);
    free(s);
}
END_TEST

void add_tests(TCase *tests) {
    add_compiling_loop_test(tests, any_lengths_agree_with_eager, 0,
                            testing_in_full() ? TG_COUNT(models) : SAMPLED_MODELS);
    add_compiling_loop_test(tests, bad_splits_make_no_race_without_the_experiment, 0, 4);
    if (has_standin()) add_compiling_loop_test(tests, no_warp_has_much_of_the_work, 0, 4);
    tcase_add_test(tests, a_sum_has_the_same_bits_wherever_its_segment_starts);
    tcase_add_test(tests, a_large_table_is_gathered_by_slices);
    tcase_add_test(tests, an_ordered_sparse_product_needs_no_sort);
}
