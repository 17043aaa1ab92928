/* Ragged attention and ragged products, with all their rows in one launch. */
#include <math.h>
#include <stdio.h>

#include "tests/cuda/attention_runs.h"
#include "tests/support/test.h"

enum { TEXT_BYTES = 1024, FEW_LAUNCHES = 40, FEW_WAITS = 16 };

#define OP "ragged_attention(q, k, v)"
#define CAUSAL_OP "ragged_attention(q, k, v, scale=0.75, causal=true)"
#define MATMULS "matmul(softmax(matmul(q, k, transpose_b=true) * 0.75), v)"

typedef struct ragged_case {
    const char *formula, *type, *kernel;
    int rows, longest;
    attention_form form;
    bool has_own_keys; /* whose rows differ in length from the queries' */
} ragged_case;

static const ragged_case cases[] = {
    {CAUSAL_OP, "bf16[b, ragged, 2, 16]", "of_attention", 50, 150, BY_WARPS, true},
    {MATMULS, "f32[b, ragged, 8]", "of_contraction", 50, 40, BY_WARPS, false},
    {OP, "f32[b, ragged, 5]", "of_attention", 1100, 3, BY_WARPS, false},
    /* Only in full. */
    {OP, "f32[b, ragged, 64]", "of_attention", 0, 0, BY_WARPS, false},
    {OP, "f32[b, ragged, 64]", "of_attention", 3, 0, BY_WARPS, false},
    {OP, "f32[1, ragged, 32]", "attention", 1, 70, BY_WARPS, true},
    {OP, "f32[7, ragged, 3, 32]", "of_attention", 7, 70, BY_WARPS_IN_TF32, true},
    {CAUSAL_OP, "f32[b, ragged, h, 8]", "of_attention", 33, 200, BY_WARPS, false},
    {CAUSAL_OP, "f16[b, ragged, 64]", "of_attention", 9, 200, BY_WARPGROUPS, true},
    {"matmul(q, v, transpose_a=true)", "f32[b, ragged, 12]", "of_contraction", 20, 70, BY_WARPS, false},
    {"matmul(q, v, transpose_b=true)", "f32[b, ragged, 3]", "of_contraction", 20, 70, BY_WARPS, true},
    {MATMULS, "f16[b, ragged, 24]", "of_contraction", 9, 70, BY_WARPGROUPS, false},
};

/* Every fifth row is empty, and most are short. */
static tg_tensor *make_splits(const ragged_case *c, int seed) {
    tg_tensor *tensor = tg_tensor_create(TG_I64, 1, &(int64_t){c->rows + 1}, NULL, NULL, NULL);
    int64_t *splits = tg_tensor_data(tensor);
    splits[0] = 0;
    for (int i = 0; i < c->rows; i++) {
        int length = i % 16 == 0 ? c->longest - seed * (c->longest > 0) : (i * i + seed) % (c->longest / 4 + 2);
        splits[i + 1] = splits[i] + ((i + seed) % 5 == 4 || !c->longest ? 0 : length);
    }
    return tensor;
}

static tg_graph *make_graph(const ragged_case *c) {
    char text[TEXT_BYTES];
    snprintf(text, sizeof text, "input q: %s\ninput k: %s\ninput v: %s\noutput y = flat_values(%s)", c->type, c->type,
             c->type, c->formula);
    return parse_graph(text);
}

/* The values and then the splits of each. */
static void make_inputs(const ragged_case *c, tg_graph *graph, tg_tensor **inputs) {
    enum { HEADS = 2 };
    tg_program *program = tg_compile(graph, TG_OPTIONS(tg_compile_options, .eager = true));
    for (int i = 0; i < tg_program_input_count(program); i += 2) {
        const tg_port *port = tg_program_input(program, i);
        inputs[i + 1] = make_splits(c, i && c->has_own_keys);
        int64_t dims[TG_MAX_RANK] = {((const int64_t *)tg_tensor_data(inputs[i + 1]))[c->rows]};
        for (int axis = 1; axis < port->rank; axis++) dims[axis] = port->dims[axis] < 0 ? HEADS : port->dims[axis];
        inputs[i] = make_operand(port->dtype, port->rank, dims, (uint64_t)i);
    }
    tg_program_release(program);
}

/* An infinite value, late in the first row, must spoil all of that row's column and none of the next row's. */
START_TEST(takes_a_few_launches_for_any_number_of_rows) {
    const ragged_case *c = &cases[_i];
    tg_compile_options options;
    if (!attention_options(&options, c->form)) return;
    tg_graph *graph = make_graph(c);
    assert_contains(dump_graph(graph, "emit-llvm", &options), c->kernel);
    tg_tensor *inputs[MOST_ATTENTION_INPUTS] = {0};
    make_inputs(c, graph, inputs);
    tg_tensor *values = inputs[4];
    if (c->rows > 1 && c->longest) {
        int64_t place = (c->longest - 2) * tg_tensor_element_count(values) / tg_tensor_dims(values)[0];
        tg_number_store(tg_tensor_dtype(values), tg_tensor_data(values), place, (tg_number){.f = NAN});
    }
    attention_result result = run_against_evaluator(graph, &options, inputs, 1);
    ck_assert_int_le(result.launches, FEW_LAUNCHES);
    ck_assert_int_le(result.waits, FEW_WAITS);
    for (int i = 0; i < MOST_ATTENTION_INPUTS; i++) tg_tensor_release(inputs[i]);
    tg_tensor_release(result.output);
    tg_graph_destroy(graph);
}
END_TEST

/* ---- Splits that nothing has checked ---- */

static void run_unchecked(const tg_compile_options *options, char *out_message) {
    tg_graph *graph = parse_graph("input x: f32[n, 8]\ninput splits: i64[m]\n"
                                  "r = ragged_from_row_splits(x, splits, validate=false)\n"
                                  "output y = flat_values(ragged_attention(r, r, r))");
    tg_program *program = tg_compile(graph, options);
    ck_assert_msg(program, "%s", tg_graph_error(graph));
    tg_tensor *x = make_operand(TG_F32, 2, (int64_t[]){30, 8}, 0);
    tg_tensor *splits = tg_tensor_create(TG_I64, 1, &(int64_t){5}, (int64_t[]){0, 20, 35, 10, 30}, NULL, NULL);
    tg_context *context = tg_context_create(program, NULL, NULL);
    tg_context_set_input(context, "x", x);
    tg_context_set_input(context, "splits", splits);
    ck_assert_int_eq(tg_context_run(context), TG_INVALID_ARGUMENT);
    snprintf(out_message, TEXT_BYTES, "%s", tg_context_error(context));
    tg_context_destroy(context);
    tg_tensor_release(x);
    tg_tensor_release(splits);
    tg_program_release(program);
    tg_graph_destroy(graph);
}

START_TEST(fails_as_the_first_bad_row_does) {
    tg_compile_options options;
    if (!attention_options(&options, BY_WARPS)) return;
    char found[TEXT_BYTES], wanted[TEXT_BYTES];
    run_unchecked(&options, found);
    run_unchecked(TG_OPTIONS(tg_compile_options, .eager = true), wanted);
    ck_assert_str_eq(found, wanted);
    assert_contains(found, "cannot take 15 elements from 20");
}
END_TEST

void add_tests(TCase *tests) {
    enum { QUICK_CASES = 3 };
    add_compiling_loop_test(tests, takes_a_few_launches_for_any_number_of_rows, 0,
                            testing_in_full() ? TG_COUNT(cases) : QUICK_CASES);
    tcase_add_test(tests, fails_as_the_first_bad_row_does);
}
