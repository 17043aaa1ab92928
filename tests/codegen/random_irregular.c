#include "tests/codegen/random_irregular.h"

#include <math.h>
#include <stdlib.h>

#include "tests/support/allocators.h"
#include "tests/support/test.h"

enum { MOST_STEPS = 4, MOST_DOUBLINGS = 2, MOST_ROWS = 12, MOST_COLUMNS = 70, MOST_VALUES = MOST_ROWS * MOST_COLUMNS };

/* The inputs that one compiled program is run on. The longest row is `columns` long. */
static const struct {
    int rows, columns;
    double density;
} trials[] = {{5, 6, 0.6}, {0, 0, 0}, {4, 0, 0}, {MOST_ROWS, 3, 0.3}, {3, MOST_COLUMNS, 0.9}, {1, 1, 1}, {9, 37, 0}};

/* A dense result, with one element for each row of `x`. */
typedef struct summary {
    tg_layout layout;
    const char *expression;
    double (*compute)(const grid *x, int row);
} summary;

typedef struct entry {
    double value;
    int column;
} entry;

static double sum_of(const grid *x, int row, double (*term)(entry e)) {
    double sum = 0;
    for (int j = 0; j < x->columns; j++)
        if (cell_at(x, row, j)->stored) sum += term((entry){cell_at(x, row, j)->value, j});
    return sum;
}

static double exponential(entry e) { return exp(e.value); }
static double weighted_exponential(entry e) { return e.value * exp(e.value); }
static double table_entry(entry e) { return 11 * pow(2, fmod(fabs(e.value), 3)); }
static double times_column(entry e) { return e.value * e.column; }

static double mean(const grid *x, int row) { return row_sum(x, row) / row_length(x, row); }
static double bag(const grid *x, int row) { return sum_of(x, row, table_entry); }
static double moment(const grid *x, int row) { return sum_of(x, row, times_column); }

static double expectation(const grid *x, int row) {
    return row_length(x, row) ? sum_of(x, row, weighted_exponential) / sum_of(x, row, exponential) : 0;
}

static double largest_or_zero(const grid *x, int row) {
    double largest = 0;
    for (int j = 0; j < x->columns; j++) largest = fmax(largest, cell_at(x, row, j)->value);
    return largest;
}

static const summary summaries[] = {
    {TG_RAGGED, "reduce_sum(x, axis=1)", row_sum},
    {TG_RAGGED, "reduce_mean(x, axis=1)", mean},
    {TG_RAGGED, "maximum(reduce_max(x, axis=1), 0)", largest_or_zero},
    {TG_RAGGED, "reduce_sum(softmax(x) * x, axis=1)", expectation},
    {TG_RAGGED, "reduce_sum(gather([[1., 10], [2, 20], [4, 40]], cast(abs(x), i32) % 3), axis=[1, 2])", bag},
    {TG_SPARSE, "sparse_reduce_sum(x, 1)", row_sum},
    {TG_SPARSE, "maximum(sparse_reduce_max(x, 1), 0)", largest_or_zero},
    {TG_SPARSE, "sparse_reduce_sum(sparse_softmax(x) * sparse_to_dense(x), 1)", expectation},
    {TG_SPARSE, "sparse_dense_matmul(x, cast(range(dense_shape(x)[1]), f32)[:, none])[:, 0]", moment},
};

typedef struct experiment {
    unsigned short random[3];
    tg_layout first_layout, last_layout;
    bool trusts_parts; /* they are dense inputs, which nothing checks */
    const irregular_step *steps[MOST_STEPS];
    int step_count;
    const summary *summary;
    tg_error source; /* as a buffer of text */
} experiment;

static int below(experiment *e, int limit) { return (int)(erand48(e->random) * limit); }

static const char *declare_inputs(const experiment *e) {
    if (e->first_layout == TG_SPARSE) return "input x: sparse f32[rows, ?]\ninput r: f32[rows]\nx = x * r[:, none]\n";
    if (!e->trusts_parts) return "input x: f32[rows, ragged]\ninput r: f32[rows]\nx = x * r[:, none]\n";
    return "input values: f32[?]\ninput splits: i64[rows + 1]\ninput r: f32[rows]\n"
           "x = ragged_from_row_splits(values, splits, validate=false) * r[:, none]\n";
}

static void write_model(experiment *e) {
    tg_layout layout = e->first_layout;
    tg_error_append(&e->source, "%s", declare_inputs(e));
    for (int wanted = 1 + below(e, MOST_STEPS), doublings = 0; e->step_count < wanted;) {
        const irregular_step *step = &irregular_steps[below(e, irregular_step_count)];
        if (step->from != layout || (step->shape != SAME_SHAPE && ++doublings > MOST_DOUBLINGS)) continue;
        e->steps[e->step_count++] = step;
        layout = step->to;
        tg_error_append(&e->source, "x = %s\n", step->expression);
    }
    while (!e->summary || e->summary->layout != layout) e->summary = &summaries[below(e, TG_COUNT(summaries))];
    e->last_layout = layout;
    tg_error_append(&e->source, "output y = x\noutput summary = %s\n", e->summary->expression);
}

/* ---- Running ---- */

typedef struct inputs {
    float values[MOST_VALUES], r[MOST_ROWS];
    int64_t count, rows, splits[MOST_ROWS + 1], indices[MOST_VALUES][2], shape[2];
} inputs;

/* Returns what the model's first line makes of them. */
static grid invent(experiment *e, int trial, inputs *in) {
    grid x = create_grid(trials[trial].rows, trials[trial].columns);
    *in = (inputs){.rows = x.rows, .shape = {x.rows, x.columns}};
    for (int i = 0, full = below(e, x.rows); i < x.rows; in->splits[++i] = in->count) {
        in->r[i] = (float)(below(e, 4) - 1);
        double density = i == full ? 1 : below(e, 4) ? trials[trial].density : 0;
        for (int j = 0, length = 0; j < x.columns; j++) {
            if (erand48(e->random) >= density) continue;
            in->indices[in->count][0] = i;
            in->indices[in->count][1] = j;
            in->values[in->count] = (float)(below(e, 9) - 4);
            *cell_at(&x, i, e->first_layout == TG_RAGGED ? length++ : j) =
                (cell){true, in->values[in->count++] * in->r[i]};
        }
    }
    return x;
}

static void give(tg_context *context, const char *name, tg_dtype dtype, int rank, const int64_t *dims,
                 const void *data) {
    tg_tensor *tensor = tg_tensor_create(dtype, rank, dims, data, &guarded_allocator, NULL);
    tg_context_set_input(context, name, tensor);
    tg_tensor_release(tensor);
}

static tg_status run_on(const experiment *e, tg_context *context, const inputs *in) {
    give(context, "r", TG_F32, 1, &in->rows, in->r);
    give(context, e->trusts_parts ? "values" : "x.values", TG_F32, 1, &in->count, in->values);
    if (e->first_layout == TG_RAGGED) {
        give(context, e->trusts_parts ? "splits" : "x.row_splits", TG_I64, 1, &(int64_t){in->rows + 1}, in->splits);
    } else {
        give(context, "x.indices", TG_I64, 2, (int64_t[]){in->count, 2}, in->indices);
        give(context, "x.dense_shape", TG_I64, 1, &(int64_t){2}, in->shape);
    }
    return tg_context_run(context);
}

/* Compares an output with the elements that it should have, one at a time. */
typedef struct cursor {
    const char *name, *label;
    const tg_tensor *tensor;
    int64_t position;
} cursor;

static cursor open_output(tg_context *context, const char *name, const char *label) {
    return (cursor){name, label, tg_context_output(context, name), 0};
}

static void expect_next(cursor *c, double want) {
    double got = tg_tensor_get(c->tensor, c->position++);
    if (fabs(got - want) <= 1e-5 * fmax(fabs(want), 1) || (isnan(got) && isnan(want))) return;
    ck_abort_msg("element %d of %s is %g, not %g, %s", (int)c->position - 1, c->name, got, want, c->label);
}

static void expect_end(const cursor *c) {
    ck_assert_msg(c->position == tg_tensor_element_count(c->tensor), "%s should have %d elements, %s", c->name,
                  (int)c->position, c->label);
}

static void compare(const experiment *e, tg_context *context, const grid *y, const char *label) {
    bool is_ragged = e->last_layout == TG_RAGGED;
    cursor values = open_output(context, "y.values", label), summaries_of_rows = open_output(context, "summary", label);
    cursor places = open_output(context, is_ragged ? "y.row_splits" : "y.indices", label);
    if (is_ragged) expect_next(&places, 0);
    for (int i = 0; i < y->rows; i++) {
        for (int j = 0; j < y->columns; j++) {
            if (!cell_at(y, i, j)->stored) continue;
            expect_next(&values, cell_at(y, i, j)->value);
            if (is_ragged) continue;
            expect_next(&places, i);
            expect_next(&places, j);
        }
        if (is_ragged) expect_next(&places, (double)values.position);
        expect_next(&summaries_of_rows, e->summary->compute(y, i));
    }
    expect_end(&values);
    expect_end(&places);
    expect_end(&summaries_of_rows);
    if (is_ragged) return;
    cursor shape = open_output(context, "y.dense_shape", label);
    expect_next(&shape, y->rows);
    expect_next(&shape, y->columns);
}

/* Any answer will do, and any refusal, but no access beyond a buffer. Splits that are checked must be refused. */
static void run_on_damage(experiment *e, tg_context *context, inputs *in, const char *label) {
    const int64_t wrong[] = {-1, -40, in->count + 1, in->count + 90, INT64_MAX, INT64_MIN};
    in->splits[below(e, (int)in->rows + 1)] = wrong[below(e, TG_COUNT(wrong))];
    in->indices[below(e, (int)in->count)][below(e, 2)] = wrong[below(e, TG_COUNT(wrong))];
    tg_status status = run_on(e, context, in);
    ck_assert_msg(status != TG_INTERNAL && status != TG_DEVICE_ERROR, "%s, %s", tg_context_error(context), label);
    ck_assert_msg(status != TG_OK || e->trusts_parts || e->first_layout == TG_SPARSE, "bad splits passed, %s", label);
}

static void run_trials(experiment e, tg_graph *graph, const char *way, const tg_compile_options *options) {
    tg_program *program = tg_compile(graph, options);
    ck_assert_msg(program, "%s, %s, in\n%s", tg_graph_error(graph), way, e.source.message);
    tg_context *context =
        tg_context_create(program, TG_OPTIONS(tg_context_options, .allocator = &guarded_allocator), NULL);
    for (int trial = 0; trial < TG_COUNT(trials); trial++) {
        tg_error label;
        tg_error_set(&label, TG_OK, "%s, in trial %d of\n%s", way, trial, e.source.message);
        inputs in;
        grid y = invent(&e, trial, &in);
        for (int i = 0; i < e.step_count; i++) y = take_step(e.steps[i], y);
        ck_assert_msg(run_on(&e, context, &in) == TG_OK, "%s, %s", tg_context_error(context), label.message);
        compare(&e, context, &y, label.message);
        free(y.cells);
        for (int i = 0; i < 2; i++) run_on_damage(&e, context, &in, label.message);
    }
    tg_context_destroy(context);
    tg_program_release(program);
}

void run_irregular_experiment(int seed, tg_compile_options options) {
    experiment e = {.random = {(unsigned short)(seed * 40503U), (unsigned short)(seed * 25717U), (unsigned short)seed},
                    .first_layout = seed % 3 == 2 ? TG_SPARSE : TG_RAGGED,
                    .trusts_parts = seed % 3 == 1};
    write_model(&e);
    tg_graph *graph = tg_graph_create(TG_OPTIONS(tg_graph_options, .allocator = &guarded_allocator));
    tg_graph_parse(graph, "model.tg", e.source.message);
    options.verify = true;
    run_trials(e, graph, options.eager ? "eager" : options.disable ? "unfused" : "fused", &options);
    tg_graph_destroy(graph);
}
