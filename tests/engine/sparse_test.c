/* The sparse ops in an eager graph, and their typed functions. Each compiles to many kernels, so cases/sparse.def takes
 * only a few to every target. */
#include "tests/engine/op_cases.h"

static const op_case cases[] = {
    {"indices(sparse_from_dense(i))", "i64[3, 1]", "0 1 3"},
    {"sparse_to_dense(sparse_from_dense(e))", "f32[0, 3]", ""},
    {"a = sparse_from_dense(relu(x)); sparse_to_dense(sparse_transpose(a), -1)", "f32[3, 2]", "1 -1 -1 5 3 -1"},
    {"w = sparse_tensor([[2, 1], [0, 2], [0, 0]], v, [4, 3]); indices(sparse_reshape(w, [2, -1, 2]))", "i64[3, 3]",
     "1 0 1 0 1 0 0 0 0"},
    {"a = sparse_from_dense(relu(x)); shape(sparse_expand_dims(a, 1))", "i32[3]", "2 1 3"},
    {"a = sparse_from_dense(relu(x)); sparse_to_dense(sparse_slice(a, [0, 1], [2, 9]))", "f32[2, 2]", "0 3 5 0"},
    {"a = sparse_from_dense(relu(x)); first, second = sparse_split(a, 2, 1); sparse_to_dense(first)", "f32[2, 2]",
     "1 0 0 5"},
    {"a = sparse_from_dense(relu(x)); w = sparse_tensor([[2, 1], [0, 2], [0, 0]], v, [4, 3]); "
     "indices(sparse_concat([a, w], 1, true))",
     "i64[6, 2]", "0 0 0 2 0 3 0 5 1 1 2 4"},
    {"w = sparse_tensor([[2, 1], [0, 2], [0, 0]], v, [4, 3]); "
     "dense_shape(sparse_reset_shape(sparse_retain(w, v != 0.5)))",
     "i64[2]", "1 3"},
    {"w = sparse_tensor([[2, 1], [0, 2], [0, 0]], v, [4, 3]); filled, was_empty = sparse_fill_empty_rows(w, 9); "
     "values(filled)",
     "f32[5]", "2 -3 9 0.5 9"},
    {"kept, rows = sparse_mask(i, j, [-3, 8]); kept", "i32[3]", "7 -7 -9"},
    {"sparse_add(sparse_eye(n, m), x)", "f32[2, 3]", "2 -2 3 -4 6 -6.5"},
    {"a = sparse_from_dense(relu(x)); values(sparse_add(a, sparse_from_dense(-x), 4.5))", "f32[3]", "2 4 6.5"},
    {"a = sparse_from_dense(relu(x)); values(sparse_minimum(-a, sparse_eye(n, m)))", "f32[3]", "-1 -3 -5"},
    {"a = sparse_from_dense(relu(x)); values(v * a / 2)", "f32[3]", "0.25 -4.5 5"},
    {"w = sparse_tensor([[2, 1], [0, 2], [0, 0]], v, [4, 3]); sparse_reduce_max(-abs(w), 1)", "f32[4]", "-2 0 -0.5 0"},
    {"w = sparse_tensor([[2, 1], [0, 2], [0, 0]], v, [4, 3]); "
     "values(sparse_reduce_sum(w, 1, output_is_sparse=true))",
     "f32[2]", "-1 0.5"},
    {"w = sparse_tensor([[2, 1], [0, 2], [0, 0]], v, [4, 3]); values(sparse_reorder(sparse_softmax(w)))", "f32[3]",
     "0.006692851 0.99330717 1"},
    {"sparse_to_dense(sparse_bincount(k, axis=-1, maxlength=2))", "i64[2, 2]", "1 0 0 2"},
    {"ids = sparse_tensor([[0, 0], [0, 2], [2, 1]], [1, 0, 1], [4, 3]); "
     "bincount(ids, with_flat_values(ids, v), axis=-1)",
     "f32[4, 2]", "2 0.5 0 0 0 -3 0 0"},
    {"ids = sparse_tensor([[0, 0], [0, 2], [2, 1]], [1, 0, 1], [4, 3]); sparse_to_indicator(ids, n)", "bool[4, 2]",
     "1 1 0 0 0 1 0 0"},
    {"r = ragged_from_row_splits(transpose(x), [0, 2, 2, 3]); indices(ragged_to_sparse(r))", "i64[6, 3]",
     "0 0 0 0 0 1 0 1 0 0 1 1 2 0 0 2 0 1"},
    {"row_splits(ragged_from_sparse(sparse_from_dense(pad(x, [[1, 1], [0, 0]]))))", "i64[5]", "0 0 3 6 6"},
    {"sparse_dense_matmul(sparse_from_dense(relu(h)), h, adjoint_b=true)", "f16[2, 2]", "10 -23.5 -10 25"},
    {"sparse_segment_sqrt_n(x, [0, 1, 1], [1, 1, 2])", "f32[3, 3]", "0 0 0 -2.1213202 2.1213202 -2.4748738 -4 5 -6.5"},
    {"ids = sparse_tensor([[0, 0], [0, 2], [2, 1]], [1, 0, 1], [4, 3]); "
     "safe_embedding_lookup_sparse(x, ids, with_flat_values(ids, v), default_id=0)",
     "f32[4, 3]", "0 -0.60000002 1.1 1 -2 3 1 -2 3 1 -2 3"},
    {"safe_embedding_lookup_sparse(s, ragged_from_row_splits([-1, 5, 5, -2], [0, 3, 4]), combiner=\"sum\")", "f32[2]",
     "5 0"},
    {"r = ragged_from_row_splits(transpose(x), [0, 2, 2, 3]); flat_values(matmul(r, x))", "f32[3, 3]",
     "17 -22 29 -22 29 -38.5 29 -38.5 51.25"},
    {"r = ragged_from_row_splits(transpose(x), [0, 2, 2, 3]); flat_values(matmul(r, r, transpose_a=true))", "f32[6, 2]",
     "5 -14 -14 41 0 0 0 0 9 -19.5 -19.5 42.25"},
    {"r = ragged_from_row_splits(transpose(x), [0, 2, 2, 3]); flat_values(matmul(r, transpose(t, [1, 0, 2])))",
     "f32[3, 4]", "-48 -51 -54 -57 60 63 66 69 -106 -109.5 -113 -116.5"},
};

static const op_error mistakes[] = {
    {"w = sparse_tensor([[2, 1], [0, 2], [0, 0]], v, [4, 3]); sparse_to_dense(w)", "index 1 is out of order"},
    {"sparse_dense_matmul(sparse_tensor(-k, [1.0, 2.0], [3, 2]), x)", "element 0 of the indices along axis 0 is -2"},
    {"a = sparse_from_dense(relu(x)); sparse_dense_matmul(a, x)", "inner sizes 3 and 2 differ"},
    {"a = sparse_from_dense(relu(x)); w = sparse_tensor([[2, 1], [0, 2], [0, 0]], v, [4, 3]); "
     "values(sparse_add(a, w))",
     "the sizes 2 and 4 of axis 0 differ"},
    {"a = sparse_from_dense(relu(x)); values(x / a)", "the divisor must be dense"},
    {"values(sparse_reorder(x))", "'sp_input' must be sparse"},
    {"a = sparse_from_dense(relu(x)); values(ragged_from_sparse(a))", "index 1 is out of order or follows a gap"},
    {"w = sparse_tensor([[2, 1], [0, 2], [0, 0]], v, [4, 3]); sparse_aligned_values(w, sparse_reorder(w))",
     "differ in index 0"},
    {"ids = sparse_tensor([[0, 0], [0, 2], [2, 1]], [1, 0, 1], [4, 3]); embedding_lookup_sparse(x[:1], ids)",
     "element 0 of the ids is 1"},
    {"sparse_segment_sum(x, [0, 1], [1, 0])", "element 1 of the segment ids is 0"},
    {"matmul(ragged_from_row_splits(s, [0, 2, 3, 6]), x)", "innermost row 1 has 1 elements"},
    {"r = ragged_from_row_splits(transpose(x), [0, 2, 2, 3]); flat_values(ragged_attention(r, r, x))", "and v is f32"},
};

START_TEST(gives_the_expected_value) {
    const op_case *c = &cases[_i / 2];
    tg_graph *graph = create_case_graph(c->source, true, _i % 2);
    ck_assert_msg(tg_graph_status(graph) == TG_OK, "%s: %s", c->source, tg_graph_error(graph));
    assert_tensor(c->source, tg_value_tensor(tg_graph_output(graph, 0, NULL)), c->type, c->values);
    tg_graph_destroy(graph);
}
END_TEST

START_TEST(explains_a_mistake) {
    tg_graph *graph = create_case_graph(mistakes[_i / 2].source, true, _i % 2);
    assert_contains(tg_graph_error(graph), mistakes[_i / 2].message);
    tg_graph_destroy(graph);
}
END_TEST

static void assert_dense(tg_graph *g, tg_value sparse, const char *source) {
    assert_same(tg_sparse_to_dense(g, sparse, NULL), source);
}

START_TEST(typed_functions_match_dense_ops) {
    tg_graph *g = create_fed_graph(TG_OPTIONS(tg_graph_options, .eager = true));
    tg_value x = tg_input(g, "x", "f32[2, 3]"), k = tg_input(g, "k", "i64[2, 2]"), parts[2];
    tg_value a = tg_sparse_from_dense(g, x), eye = tg_sparse_eye(g, TG_INTS(2), TG_INTS(3), TG_F32);
    assert_dense(g, tg_sparse_reorder(g, tg_sparse_reshape(g, a, TG_INTS(3, -1))), "reshape(x, [3, 2])");
    assert_dense(g, tg_sparse_transpose(g, tg_sparse_expand_dims(g, a, 0), TG_DEFAULT_INTS), "transpose(x[none])");
    assert_dense(g, tg_sparse_slice(g, a, TG_INTS(1, 0), TG_INTS(1, 2)), "x[1:, :2]");
    tg_sparse_split(g, a, 2, 1, parts);
    assert_dense(g, tg_sparse_concat(g, 2, parts, 1, false), "x");
    assert_dense(g, tg_sparse_reset_shape(g, eye, TG_DEFAULT_INTS), "eye(2)");
    assert_dense(g, tg_sparse_add(g, a, eye, NULL), "x + eye(2, 3)");
    assert_dense(g, tg_sparse_maximum(g, a, eye), "maximum(x, eye(2, 3))");
    assert_dense(g, tg_sparse_minimum(g, a, eye), "minimum(x, eye(2, 3))");
    assert_dense(g, tg_sparse_softmax(g, eye), "eye(2, 3)");
    assert_dense(g, tg_sparse_reduce_max(g, a, TG_INTS(0), false, true), "reduce_max(x, 0)");
    assert_same(tg_sparse_reduce_sum(g, a, TG_INTS(1), true, false), "reduce_sum(x, 1, true)");
    assert_dense(g, tg_sparse_bincount(g, k, NULL, 0, TG_INTS(4), TG_DEFAULT_INTS),
                 "bincount(k, minlength=4, dtype=i64)");
    assert_same(tg_sparse_dense_matmul(g, a, x, false, true), "matmul(x, x, transpose_b=true)");
    tg_value rows = tg_vector(g, TG_I64, TG_INTS(1, 0)), zeros = tg_vector(g, TG_I64, TG_INTS(0, 0));
    assert_same(tg_sparse_segment_mean(g, x, rows, zeros, TG_DEFAULT_INTS), "reduce_mean(x, 0, true)");
    tg_value bags = tg_ragged_from_row_splits(g, rows, tg_vector(g, TG_I64, TG_INTS(0, 2, 2)));
    assert_same(tg_embedding_lookup_sparse(g, x, bags, NULL, "sum", NULL), "reduce_sum(x, 0, true)");
    assert_same(
        tg_safe_embedding_lookup_sparse(g, x, tg_ragged_to_sparse(g, bags), NULL, NULL, tg_scalar(g, TG_I32, 1), NULL),
        "stack([reduce_mean(x, 0), x[1]])");
    tg_value alone = tg_ragged_from_row_splits(g, x, tg_vector(g, TG_I64, TG_INTS(0, 1, 2)));
    assert_same(tg_flat_values_of(g, tg_ragged_attention(g, alone, alone, alone, NULL, false)), "x");
    tg_graph_destroy(g);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, gives_the_expected_value, 0, 2 * TG_COUNT(cases));
    tcase_add_loop_test(tests, explains_a_mistake, 0, 2 * TG_COUNT(mistakes));
    tcase_add_test(tests, typed_functions_match_dense_ops);
}
