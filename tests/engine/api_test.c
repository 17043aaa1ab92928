/* The C API on eager graphs: typed functions, errors, values, branches and loading. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "engine/graph.h"
#include "ir/eval/eval.h"
#include "tests/engine/models.h"
#include "tests/engine/op_cases.h"
#include "tests/support/allocators.h"

static tg_graph *eager_graph(void) { return create_fed_graph(TG_OPTIONS(tg_graph_options, .eager = true)); }

static void assert_value(tg_graph *g, tg_value value, const char *type, const char *values) {
    ck_assert_str_eq(tg_graph_error(g), "");
    assert_tensor(type, tg_value_tensor(value), type, values);
}

static void assert_failed(tg_graph *g, tg_status status, const char *message) {
    assert_contains(tg_graph_error(g), message);
    ck_assert_int_eq(tg_graph_status(g), status);
    tg_graph_destroy(g);
}

#define UNARY(name, x) assert_same(tg_##name(g, x), #name "(" #x ")")
#define BINARY(name, x, y) assert_same(tg_##name(g, x, y), #name "(" #x ", " #y ")")
#define REDUCTION(name, x) assert_same(tg_##name(g, x, TG_INTS(-1), true), #name "(" #x ", -1, true)")

START_TEST(elementwise_functions_match_the_text) {
    tg_graph *g = eager_graph();
    tg_value x = tg_input(g, "x", "f32[n, m]"), v = tg_input(g, "v", "f32[m]"), p = tg_input(g, "p", "bool[m]");
    tg_value i = tg_input(g, "i", "i32[4]"), j = tg_input(g, "j", "i32[4]");
    UNARY(negative, x), UNARY(abs, x), UNARY(sign, x), UNARY(square, x), UNARY(round, v), UNARY(floor, x);
    UNARY(ceil, v), UNARY(sqrt, x), UNARY(rsqrt, x), UNARY(reciprocal, x), UNARY(exp, x), UNARY(log, x);
    UNARY(tanh, x), UNARY(erf, x), UNARY(sin, x), UNARY(cos, x), UNARY(logical_not, p), UNARY(invert, i);
    UNARY(sigmoid, x), UNARY(relu, x), UNARY(identity, x), UNARY(zeros_like, i), UNARY(ones_like, p);
    BINARY(add, x, v), BINARY(subtract, x, v), BINARY(multiply, x, v), BINARY(divide, i, j), BINARY(floordiv, i, j);
    BINARY(floormod, i, j), BINARY(pow, x, v), BINARY(squared_difference, x, v), BINARY(maximum, x, v);
    BINARY(minimum, x, v), BINARY(equal, i, j), BINARY(not_equal, i, j), BINARY(less, x, v), BINARY(less_equal, x, x);
    BINARY(greater, x, v), BINARY(greater_equal, x, x), BINARY(logical_and, p, p), BINARY(logical_or, p, p);
    BINARY(logical_xor, p, p), BINARY(bitwise_and, i, j), BINARY(bitwise_or, i, j), BINARY(bitwise_xor, i, j);
    BINARY(left_shift, i, j), BINARY(right_shift, i, j);
    assert_same(tg_clip_by_value(g, x, tg_scalar(g, TG_F32, -1), v), "clip_by_value(x, -1, v)");
    assert_same(tg_where(g, p, x, v), "where(p, x, v)");
    assert_same(tg_cast(g, x, TG_I8), "cast(x, i8)");
    assert_same(tg_bitcast(g, x, TG_U32), "bitcast(x, u32)");
    tg_graph_destroy(g);
}
END_TEST

START_TEST(other_functions_match_the_text) {
    tg_graph *g = eager_graph();
    tg_value x = tg_input(g, "x", "f32[n, m]"), v = tg_input(g, "v", "f32[m]"), p = tg_input(g, "p", "bool[m]");
    tg_value t = tg_input(g, "t", "f32[2, 3, 4]"), k = tg_input(g, "k", "i64[2, 2]"), half = tg_scalar(g, TG_F32, 0.5);
    REDUCTION(reduce_sum, x), REDUCTION(reduce_prod, x), REDUCTION(reduce_mean, x), REDUCTION(reduce_max, x);
    REDUCTION(reduce_min, x), REDUCTION(reduce_all, p), REDUCTION(reduce_any, p);
    BINARY(argmax, x, 1), BINARY(argmin, x, 0), BINARY(softmax, x, 0), BINARY(log_softmax, x, -1);
    BINARY(gelu, x, true), BINARY(matmul, x, t), BINARY(expand_dims, x, -1);
    assert_same(tg_reduce_sum(g, x, TG_ALL_AXES, false), "reduce_sum(x)");
    assert_same(tg_reduce_sum(g, x, TG_NO_INTS, false), "x");
    assert_same(tg_matmul_transposed(g, x, x, false, true), "x @ transpose(x)");
    assert_same(tg_layer_norm(g, x, v, half, TG_DEFAULT_INTS, 0.25), "layer_norm(x, v, 0.5, epsilon=0.25)");
    assert_same(tg_layer_norm(g, x, NULL, NULL, TG_DEFAULT_INTS, 0.25), "layer_norm(x, epsilon=0.25)");
    assert_same(tg_scalar(g, TG_BOOL, 1), "identity(true)");
    assert_same(tg_vector(g, TG_U8, TG_INTS(1, 255)), "cast([1, 255], u8)");
    assert_same(tg_zeros(g, TG_INTS(2, 1), TG_I8), "zeros([2, 1], i8)");
    assert_same(tg_ones(g, TG_NO_INTS, TG_BF16), "ones([], bf16)");
    assert_same(tg_fill(g, TG_INTS_OF(tg_shape_of(g, x, TG_I64)), half), "fill([2, 3], 0.5)");
    assert_same(tg_range(g, tg_scalar(g, TG_I32, 1), tg_size_of(g, x, TG_I32), tg_scalar(g, TG_I32, 2)),
                "range(1, 6, 2)");
    assert_same(tg_range(g, tg_scalar(g, TG_I32, 3), NULL, NULL), "range(3)");
    assert_same(tg_eye(g, TG_INTS(2), TG_DEFAULT_INTS, TG_NO_INTS, TG_I8), "eye(2, dtype=i8)");
    assert_same(tg_one_hot(g, k, 3, 0, TG_I8), "one_hot(k, 3, axis=0, dtype=i8)");
    assert_same(tg_reshape(g, t, TG_INTS(-1, 8)), "reshape(t, [3, 8])");
    assert_same(tg_transpose(g, t, TG_DEFAULT_INTS), "transpose(t, [2, 1, 0])");
    assert_same(tg_squeeze(g, tg_expand_dims(g, x, 0), TG_INTS(0)), "x");
    assert_same(tg_broadcast_to(g, v, TG_INTS(2, 3)), "stack([v, v])");
    assert_same(tg_concat(g, 2, (tg_value[]){x, x}, 1), "concat([x, x], 1)");
    assert_same(tg_stack(g, 2, (tg_value[]){x, x}, 1), "stack([x, x], 1)");
    assert_same(tg_slice(g, x, TG_INTS(1, 0), TG_INTS(-1, 2)), "slice(x, [1, 0], [1, 2])");
    assert_same(tg_strided_slice(g, v, TG_INTS(1), TG_INTS(9), TG_DEFAULT_INTS, NULL), "slice(v, [1], [2])");
    tg_slice_masks masks = {.begin = 8, .end = 8, .ellipsis = 1, .new_axis = 2, .shrink_axis = 4};
    assert_same(tg_strided_slice(g, t, TG_INTS(0, 0, 1, 0), TG_INTS(0, 0, 0, 0), TG_INTS(1, 1, 1, -1), &masks),
                "reverse(gather(t, [1], 1), 2)");
    assert_same(tg_reverse(g, x, TG_INTS(1)), "reverse(x, 1)");
    assert_same(tg_tile(g, x, TG_INTS(2, 1)), "concat([x, x], 0)");
    assert_same(tg_pad(g, x, TG_INTS(1, 0, 0, 2), half), "pad(x, [[1, 0], [0, 2]], constant_values=0.5)");
    assert_same(tg_pad(g, v, TG_INTS(1, 0), NULL), "pad(v, [[1, 0]])");
    assert_same(tg_gather(g, x, k, 1, 1), "gather(x, k, batch_dims=1)");
    tg_value parts[2];
    tg_split(g, x, 2, TG_DEFAULT_INTS, 0, parts);
    assert_same(parts[1], "gather(x, [1])");
    tg_split(g, x, 2, TG_INTS(-1, 1), 1, parts);
    assert_same(parts[0], "gather(x, [0, 1], 1)");
    tg_graph_destroy(g);
}
END_TEST

START_TEST(the_first_error_names_its_line_and_sticks) {
    tg_graph *g = tg_graph_create(NULL);
    tg_value x = tg_input(g, "x", "f32[batch, 784]"), w = tg_input(g, "w", "f32[128, 10]"), parts[] = {x, x};
    int line = __LINE__ + 1;
    ck_assert_ptr_null(tg_matmul(g, x, w));
    ck_assert_ptr_null(tg_relu(g, x));
    ck_assert_ptr_null(tg_input(g, "x", "nonsense"));
    tg_split(g, x, 2, TG_DEFAULT_INTS, 1, parts);
    ck_assert(!parts[0] && !parts[1]);
    tg_output(g, "y", x);
    ck_assert_int_eq(tg_graph_output_count(g), 0);
    ck_assert_str_eq(tg_value_type(w), "f32[128, 10]");
    tg_error want;
    tg_error_set(&want, TG_OK,
                 "%s:%d: matmul: cannot multiply f32[batch, 784] by f32[128, 10]: inner sizes 784 and 128 differ",
                 __FILE__, line);
    ck_assert_str_eq(tg_graph_error(g), want.message);
    tg_graph_destroy(g);
}
END_TEST

static void give_nothing(tg_graph *g, void *user, int count, const tg_value *none) {
    (void)g, (void)user, (void)count, (void)none;
}
static void give_one(tg_graph *g, void *user, int count, const tg_value *none) {
    (void)count, (void)none;
    tg_yield(g, *(tg_value *)user = tg_scalar(g, TG_F32, 1));
}
static void declare_input(tg_graph *g, void *user, int count, const tg_value *none) {
    (void)count, (void)none;
    tg_yield(g, tg_input(g, user, "f32[3]"));
}

/* Makes mistake number `which`, and returns a part of its message, or NULL after the last. */
static const char *make_mistake(tg_graph *g, tg_graph *other, int which) {
    tg_value x = tg_input(g, "x", "f32[n, m]"), yes = tg_scalar(g, TG_BOOL, 1), out[3], inner = NULL;
    switch (which) {
    case 0: return tg_add(g, x, NULL), "add: 'y' is NULL";
    case 1: return tg_exp(g, tg_scalar(other, TG_F32, 1)), "exp: 'x' belongs to another graph";
    case 2: return tg_input(g, NULL, "f32[]"), "'name' is NULL";
    case 3: return tg_input(g, "v", NULL), "'type' is NULL";
    case 4: return tg_input(g, "x", "f32[]"), "x";
    case 5: return tg_output(g, "y", x), tg_output(g, "y", x), "y";
    case 6: return tg_output(g, NULL, x), "'name' is NULL";
    case 7: return tg_constant(g, NULL), "'tensor' is NULL";
    case 8: return tg_graph_feed(g, "v", NULL), "'tensor' is NULL";
    case 9: return tg_graph_load(g, NULL), "'path' is NULL";
    case 10: return tg_graph_load(g, "model.pb"), "model.pb: a model's name must end in .tg or .onnx";
    case 11: return tg_graph_parse(g, "a.tg", NULL), "'text' is NULL";
    case 12: return tg_cast(g, x, (tg_dtype)99), "99 is not a dtype";
    case 13: return tg_scalar(g, (tg_dtype)99, 1), "99 is not a dtype";
    case 14: return tg_scalar(g, TG_I32, 0.5), "cannot convert 0.5 to i32";
    case 15: return tg_concat(g, 2, NULL, 0), "'values' is NULL";
    case 16: return tg_concat(g, -1, &x, 0), "'values' has a count of -1";
    case 17: return tg_reshape(g, x, TG_DEFAULT_INTS), "missing argument 'shape'";
    case 18: return tg_split(g, x, 3, TG_INTS(1, 2), 1, out), "gives 2 results, not 3";
    case 19: return tg_split(g, x, 3, TG_DEFAULT_INTS, 1, NULL), "'out_results' is NULL";
    case 20: return tg_zeros(g, TG_INTS(INT64_MAX, 4), TG_F32), "api_test.c:";
    case 21: return tg_cond(g, x, give_one, give_one, &inner, 1, out), "the predicate must be bool[]";
    case 22: return tg_cond(g, yes, give_one, NULL, &inner, 1, out), "'false_fn' is NULL";
    case 23: return tg_cond(g, yes, give_nothing, give_nothing, NULL, 1, out), "gives 0 results, not 1";
    case 24: return tg_cond(g, yes, declare_input, declare_input, "v", 1, out), "cannot declare inputs";
    default: return NULL;
    }
}

START_TEST(misuse_is_an_error) {
    for (int which = 0;; which++) {
        tg_graph *g = create_fed_graph(TG_OPTIONS(tg_graph_options, .eager = _i)), *other = tg_graph_create(NULL);
        const char *message = make_mistake(g, other, which);
        ck_assert_msg(!message || tg_graph_status(g) != TG_OK, "mistake %d passed", which);
        if (message) assert_contains(tg_graph_error(g), message);
        tg_graph_destroy(g);
        tg_graph_destroy(other);
        if (!message) return;
    }
}
END_TEST

START_TEST(a_null_graph_has_failed) {
    ck_assert_ptr_null(tg_relu(NULL, tg_input(NULL, "x", "f32[]")));
    ck_assert_int_eq(tg_graph_load(NULL, "a.tg"), TG_OUT_OF_MEMORY);
    ck_assert_ptr_null(tg_graph_input(NULL, 0, NULL));
    ck_assert_int_eq(tg_value_rank(NULL), -1);
    ck_assert_str_eq(tg_value_type(NULL), "");
    ck_assert_ptr_null(tg_value_tensor(NULL));
    ck_assert_ptr_null(build_branching_model(NULL));
    assert_failed(NULL, TG_OUT_OF_MEMORY, "out of memory");
    assert_failed(tg_graph_create(&(tg_graph_options){.eager = true}), TG_INVALID_ARGUMENT, "size");
}
END_TEST

START_TEST(values_show_their_types) {
    tg_graph *g = tg_graph_create(NULL);
    tg_value x = tg_input(g, "x", "i16[batch, 3, 4]");
    tg_output(g, "y", tg_reshape(g, x, TG_INTS(-1, 6)));
    const char *name;
    ck_assert_ptr_eq(tg_graph_input(g, 0, &name), x);
    ck_assert_str_eq(name, "x");
    tg_value y = tg_graph_output(g, 0, &name);
    ck_assert_str_eq(name, "y");
    ck_assert_str_eq(tg_value_type(y), "i16[2*batch, 6]");
    ck_assert(tg_value_dtype(y) == TG_I16 && tg_value_rank(y) == 2 && tg_value_dim(y, 0) == -1 &&
              tg_value_dim(y, 1) == 6);
    ck_assert(!tg_value_tensor(y) && !tg_graph_output(g, 1, &name) && !name);
    tg_squeeze(g, x, TG_DEFAULT_INTS);
    assert_failed(g, TG_UNSUPPORTED, "must be constant, and batch is known only at run time");
}
END_TEST

static const struct {
    const char *name, *type, *message;
} bad_inputs[] = {
    {"x", "f64[2, 3]", "input 'x' must be f64[2, 3], not f32[2, 3]"},
    {"x", "f32[n]", "input 'x' must be f32[n], not f32[2, 3]"},
    {"x", "f32[n, 4]", "input 'x' must be f32[n, 4], not f32[2, 3]"},
    {"x", "f32[n, n]", "input 'x' must be f32[n, n], not f32[2, 3]: n is 2"},
    {"w", "f32[]", "input 'w' is missing"},
};

START_TEST(what_is_fed_must_match) {
    tg_graph *g = eager_graph();
    ck_assert_ptr_null(tg_input(g, bad_inputs[_i].name, bad_inputs[_i].type));
    assert_failed(g, TG_INVALID_ARGUMENT, bad_inputs[_i].message);
}
END_TEST

START_TEST(feeding_comes_first) {
    tg_graph *g = eager_graph();
    tg_graph_feed(g, "v", tg_value_tensor(tg_input(g, "v", "f32[3]")));
    assert_failed(g, TG_INVALID_ARGUMENT, "input 'v' is fed after it was declared");
}
END_TEST

START_TEST(an_eager_graph_takes_one_branch) {
    tg_graph *g = eager_graph();
    tg_tensor *input = op_input_tensor(&branching_cases[_i].input);
    tg_graph_feed(g, "x", input);
    tg_tensor_release(input);
    tg_value y = build_branching_model(g);
    if (branching_cases[_i].message)
        assert_contains(tg_graph_error(g), branching_cases[_i].message);
    else
        assert_value(g, y, branching_cases[_i].type, branching_cases[_i].values);
    tg_graph_destroy(g);
}
END_TEST

typedef struct evaluation {
    tg_graph *graph;
    tg_tensor *input, *output;
} evaluation;

static void verify_and_evaluate(void *argument) {
    evaluation *e = argument;
    tg_verify(&e->graph->module);
    tg_evaluator evaluator = {.trap = &e->graph->trap, .symbols = (int64_t *)tg_tensor_dims(e->input)};
    tg_eval_region(&evaluator, e->graph->module.main, &e->input, &e->output);
}

START_TEST(branches_capture_what_they_use) {
    const branching_case *c = &branching_cases[_i];
    evaluation e = {tg_graph_create(NULL), op_input_tensor(&c->input), NULL};
    ck_assert_msg(build_branching_model(e.graph), "%s", tg_graph_error(e.graph));
    tg_try(&e.graph->trap, verify_and_evaluate, &e);
    if (c->message)
        assert_contains(e.graph->trap.error.message, c->message);
    else
        assert_tensor(e.graph->trap.error.message, e.output, c->type, c->values);
    tg_tensor_release(e.input);
    tg_tensor_release(e.output);
    tg_graph_destroy(e.graph);
}
END_TEST

static void write_file(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    ck_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

START_TEST(constants_are_found_beside_the_text) {
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/load-XXXXXX", binary_folder());
    ck_assert_ptr_nonnull(mkdtemp(folder));
    tg_error model, weights;
    tg_error_set(&model, TG_OK, "%s/model.tg", folder);
    tg_error_set(&weights, TG_OK, "%s/w.npy", folder);
    write_file(model.message, "input v: f32[?]\nconst w = load(\"w.npy\")\noutput y = w * v");
    tg_tensor *w = op_input_tensor(&op_inputs[0]);
    ck_assert_int_eq(tg_tensor_save(weights.message, w, NULL, NULL), TG_OK);
    tg_tensor_release(w);

    tg_graph *g = eager_graph();
    tg_graph_load(g, model.message);
    assert_value(g, tg_reduce_sum(g, tg_graph_output(g, 0, NULL), TG_INTS(1), false), "f32[2]", "-12.5 27.5");
    tg_graph_destroy(g);

    unlink(weights.message);
    g = eager_graph();
    tg_graph_load(g, model.message);
    assert_failed(g, TG_IO_ERROR, "model.tg:2:");
    unlink(model.message);
    rmdir(folder);
    g = eager_graph();
    tg_graph_load(g, model.message);
    assert_failed(g, TG_IO_ERROR, "model.tg: cannot read");
}
END_TEST

typedef struct usage {
    size_t live_bytes, peak_bytes;
} usage;

static void *counted_allocate(void *user, size_t size_bytes, size_t alignment) {
    usage *u = user;
    u->live_bytes += size_bytes;
    if (u->live_bytes > u->peak_bytes) u->peak_bytes = u->live_bytes;
    return aligned_alloc(alignment, (size_bytes + alignment - 1) / alignment * alignment);
}

static void counted_release(void *user, void *memory, size_t size_bytes) {
    ((usage *)user)->live_bytes -= size_bytes;
    free(memory);
}

START_TEST(an_eager_graph_drops_what_no_value_shows) {
    enum { MEBIBYTE = 1 << 20 };
    usage u = {0};
    tg_graph *g = tg_graph_create(TG_OPTIONS(tg_graph_options, .eager = true,
                                             .allocator = &(tg_allocator){counted_allocate, counted_release, &u}));
    ck_assert_int_eq(tg_graph_parse(g, "chain.tg", "output y = ones([512, 512]) + 1 + 1 + 1 + 1 + 1 + 1 + 1"), TG_OK);
    ck_assert(tg_tensor_get(tg_value_tensor(tg_graph_output(g, 0, NULL)), 0) == 8);
    ck_assert(u.live_bytes / MEBIBYTE == 1 && u.peak_bytes / MEBIBYTE == 2);
    tg_graph_destroy(g);
    ck_assert_uint_eq(u.live_bytes, 0);
}
END_TEST

static tg_status build_models(const tg_allocator *allocator, void *eager) {
    tg_graph *g = create_fed_graph(TG_OPTIONS(tg_graph_options, .eager = *(bool *)eager, .allocator = allocator));
    tg_value_type(build_branching_model(g));
    tg_graph_parse(g, "more.tg", "input t: f32[?, 3, 4]\noutput z = softmax(gelu(t @ ones([4, 2])) + [1, 2])");
    tg_status status = tg_graph_status(g);
    tg_graph_destroy(g);
    return status;
}

START_TEST(building_survives_failed_allocations) { fail_each_allocation(build_models, &(bool){_i}); }
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, elementwise_functions_match_the_text);
    tcase_add_test(tests, other_functions_match_the_text);
    tcase_add_test(tests, the_first_error_names_its_line_and_sticks);
    tcase_add_loop_test(tests, misuse_is_an_error, 0, 2);
    tcase_add_test(tests, a_null_graph_has_failed);
    tcase_add_test(tests, values_show_their_types);
    tcase_add_loop_test(tests, what_is_fed_must_match, 0, TG_COUNT(bad_inputs));
    tcase_add_test(tests, feeding_comes_first);
    tcase_add_loop_test(tests, an_eager_graph_takes_one_branch, 0, branching_case_count);
    tcase_add_loop_test(tests, branches_capture_what_they_use, 0, branching_case_count);
    tcase_add_test(tests, constants_are_found_beside_the_text);
    tcase_add_test(tests, an_eager_graph_drops_what_no_value_shows);
    tcase_add_loop_test(tests, building_survives_failed_allocations, 0, 2);
}
