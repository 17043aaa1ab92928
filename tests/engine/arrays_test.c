/* The typed functions that index, rearrange, sort and count. */
#include "tests/engine/op_cases.h"

static tg_graph *g;
static tg_value x, v, t, p, j, k;

static void make_inputs(void) {
    g = create_fed_graph(TG_OPTIONS(tg_graph_options, .eager = true));
    x = tg_input(g, "x", "f32[2, 3]");
    v = tg_input(g, "v", "f32[3]");
    t = tg_input(g, "t", "f32[2, 3, 4]");
    p = tg_input(g, "p", "bool[3]");
    j = tg_input(g, "j", "i32[4]");
    k = tg_input(g, "k", "i64[2, 2]");
}

static void destroy_graph(void) { tg_graph_destroy(g); }

START_TEST(subscripts_match_the_text) {
    tg_value two = tg_scalar(g, TG_I32, 2);
    assert_same(tg_index(g, t, TG_SUBSCRIPTS(tg_at(-1), tg_ellipsis(), tg_new_axis(), tg_span(TG_OPEN, 0, -2))),
                "t[-1, ..., none, :0:-2]");
    assert_same(tg_index(g, t, TG_SUBSCRIPTS(tg_whole_axis(), tg_at_value(two), tg_span_of_values(NULL, NULL, two))),
                "t[:, 2, ::2]");
    assert_same(tg_index(g, v, TG_SUBSCRIPTS(tg_at_value(p))), "v[p]");
    assert_same(tg_index_update(g, x, TG_SUBSCRIPTS(tg_at(1)), v), "stack([x[0], v])");
    ck_assert_ptr_null(tg_index(g, x, 1, NULL));
    ck_assert_int_eq(tg_graph_status(g), TG_INVALID_ARGUMENT);
}
END_TEST

START_TEST(rearrangements_match_the_text) {
    tg_value parts[2], image = tg_reshape(g, t, TG_INTS(1, 2, 2, 6));
    tg_unstack(g, x, 2, 0, parts);
    assert_same(parts[1], "x[1]");
    assert_same(tg_mirror_pad(g, v, TG_INTS(2, 1), true), "pad(v, [[2, 1]], \"SYMMETRIC\")");
    assert_same(tg_roll(g, x, TG_INTS(2), TG_INTS(1)), "roll(x, 2, 1)");
    assert_same(tg_repeat(g, x, tg_vector(g, TG_I32, TG_INTS(0, 2)), 0), "repeat(x, [0, 2], 0)");
    assert_same(tg_reverse_sequence(g, x, tg_vector(g, TG_I32, TG_INTS(2, 3)), 1, 0), "reverse_sequence(x, [2, 3], 1)");
    assert_same(tg_depth_to_space(g, tg_space_to_depth(g, image, 2), 2), "reshape(t, [1, 2, 2, 6])");
    assert_same(tg_batch_to_space(g, tg_space_to_batch(g, t, TG_INTS(2), TG_INTS(1, 0)), TG_INTS(2), TG_INTS(1, 0)),
                "t");
}
END_TEST

#define SCATTER(name) assert_same(tg_##name(g, table, k, pair), #name "(transpose(x), k, [3, -9])")

START_TEST(gathers_and_scatters_match_the_text) {
    tg_value table = tg_transpose(g, x, TG_DEFAULT_INTS), pair = tg_vector(g, TG_F32, TG_INTS(3, -9));
    tg_value order = tg_vector(g, TG_I32, TG_INTS(2, 0, 1));
    SCATTER(tensor_scatter_nd_update), SCATTER(tensor_scatter_nd_add), SCATTER(tensor_scatter_nd_sub);
    SCATTER(tensor_scatter_nd_min), SCATTER(tensor_scatter_nd_max);
    assert_same(tg_gather_nd(g, t, k, 1), "gather_nd(t, k, 1)");
    assert_same(tg_embedding_lookup(g, v, k, NULL), "gather(v, k)");
    assert_same(tg_scatter_nd(g, k, pair, TG_INTS(3, 2)), "scatter_nd(k, [3.0, -9], [3, 2])");
    assert_same(tg_dynamic_stitch(g, 1, &order, &v), "roll(v, -1, 0)");
    assert_same(tg_invert_permutation(g, order), "identity([1, 2, 0])");
}
END_TEST

START_TEST(selections_match_the_text) {
    tg_value results[3];
    assert_same(tg_where_true(g, p), "where(p)");
    assert_same(tg_boolean_mask(g, x, p, 1), "x[:, ::2]");
    assert_same(tg_unravel_index(g, tg_abs(g, j), TG_INTS(3, 2)), "unravel_index(abs(j), [3, 2])");
    tg_unique(g, j, results);
    assert_same(results[0], "j[1:]");
    tg_unique_with_counts(g, j, results);
    assert_same(results[2], "identity([2, 1, 1])");
    tg_dynamic_partition(g, v, tg_cast(g, p, TG_I32), 2, results);
    assert_same(results[1], "v[p]");
}
END_TEST

#define RUNNING(name) assert_same(tg_##name(g, x, 1, true, false), #name "(x, 1, true)")
#define REDUCTION(name) assert_same(tg_##name(g, x, TG_INTS(-1), true), #name "(x, -1, true)")

START_TEST(sorts_and_statistics_match_the_text) {
    tg_value results[2], counting = tg_vector(g, TG_I32, TG_INTS(-3, 2));
    RUNNING(cumsum), RUNNING(cumprod), RUNNING(cumulative_logsumexp);
    REDUCTION(reduce_logsumexp), REDUCTION(reduce_variance), REDUCTION(reduce_std), REDUCTION(reduce_euclidean_norm);
    REDUCTION(count_nonzero);
    assert_same(tg_zero_fraction(g, k), "zero_fraction(k)");
    assert_same(tg_norm(g, x, 3, TG_INTS(0), false), "norm(x, 3, 0)");
    assert_same(tg_sort(g, x, 0, true), "sort(x, 0, \"DESCENDING\")");
    assert_same(tg_argsort(g, x, 1, false), "argsort(x)");
    tg_top_k(g, v, TG_INTS(2), results);
    assert_same(results[1], "identity([1, 0])");
    assert_same(tg_in_top_k(g, tg_vector(g, TG_I32, TG_INTS(0, 2)), x, 2), "identity([true, false])");
    assert_same(tg_searchsorted(g, counting, j, true), "identity([2, 2, 1, 0])");
    assert_same(tg_is_non_decreasing(g, j), "identity(false)");
    assert_same(tg_is_strictly_increasing(g, counting), "identity(true)");
}
END_TEST

#define SEGMENTS(name) assert_same(tg_segment_##name(g, v, ids), "segment_" #name "(v, [0, 0, 2])")
#define UNSORTED(name) \
    assert_same(tg_unsorted_segment_##name(g, v, ids, TG_INTS(4)), "unsorted_segment_" #name "(v, [0, 0, 2], 4)")

START_TEST(segments_match_the_text) {
    tg_value ids = tg_vector(g, TG_I32, TG_INTS(0, 0, 2));
    SEGMENTS(sum), SEGMENTS(prod), SEGMENTS(max), SEGMENTS(min), SEGMENTS(mean);
    UNSORTED(sum), UNSORTED(prod), UNSORTED(max), UNSORTED(min), UNSORTED(mean), UNSORTED(sqrt_n);
    assert_same(tg_bincount(g, ids, v, TG_INTS(4), TG_DEFAULT_INTS), "bincount([0, 0, 2], v, 4)");
    assert_same(tg_confusion_matrix(g, ids, ids, TG_DEFAULT_INTS), "confusion_matrix([0, 0, 2], [0, 0, 2])");
    assert_same(tg_histogram_fixed_width(g, x, tg_vector(g, TG_F32, TG_INTS(0, 4)), 2), "identity([4, 2])");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, make_inputs, destroy_graph);
    tcase_add_test(tests, subscripts_match_the_text);
    tcase_add_test(tests, rearrangements_match_the_text);
    tcase_add_test(tests, gathers_and_scatters_match_the_text);
    tcase_add_test(tests, selections_match_the_text);
    tcase_add_test(tests, sorts_and_statistics_match_the_text);
    tcase_add_test(tests, segments_match_the_text);
}
