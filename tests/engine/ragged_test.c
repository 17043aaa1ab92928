/* The C functions for ragged values agree with the text. */
#include "tests/engine/op_cases.h"

#define ROWS "r = ragged_from_row_splits(i, [0, 1, 1, 4]); "

START_TEST(typed_functions_build_their_ops) {
    tg_graph *g = create_fed_graph(TG_OPTIONS(tg_graph_options, .eager = true));
    tg_value i = tg_vector(g, TG_I32, TG_INTS(7, -7, 0, -9)), lengths = tg_vector(g, TG_I64, TG_INTS(1, 0, 3));
    tg_value r = tg_ragged_from_row_lengths(g, i, lengths), ids = tg_value_rowids(g, r), pair[2];
    tg_value padded = tg_ragged_to_tensor(g, r, NULL, TG_DEFAULT_INTS);
    tg_group_by(g, i, ids, pair);
    tg_value same[] = {
        r,
        tg_ragged_from_row_starts(g, i, tg_row_starts(g, r)),
        tg_ragged_from_row_limits(g, i, tg_row_limits(g, r)),
        tg_ragged_from_value_rowids(g, i, ids, tg_nrows(g, r)),
        tg_ragged_from_tensor(g, padded, tg_row_lengths(g, r, 1), NULL, 1),
        tg_ragged_from_row_splits(g, i, tg_segment_ids_to_row_splits(g, ids, TG_DEFAULT_INTS)),
        tg_stack_dynamic_partitions(g, i, tg_row_splits_to_segment_ids(g, tg_row_splits_of(g, r)), 3),
        tg_with_values(g, tg_ragged_range(g, lengths, NULL, NULL), tg_values_of(g, pair[1])),
        tg_merge_dims(g, tg_ragged_stack(g, 1, &r, 0), 0, 1),
        tg_merge_dims(g, tg_ragged_from_uniform_row_length(g, r, 1), 1, 2),
        tg_ragged_boolean_mask(g, r, tg_equal(g, r, r)),
    };
    for (int n = 0; n < TG_COUNT(same); n++)
        assert_same(tg_ragged_to_tensor(g, same[n], NULL, TG_INTS(-1, 4)), ROWS "ragged_to_tensor(r, shape=[3, 4])");
    assert_same(tg_bounding_shape(g, r), "constant([3, 3], i64)");
    assert_same(pair[0], "constant([0, 2], i64)");
    tg_matching_flat_values(g, 2, same, pair);
    assert_same(pair[1], "i");

    tg_arg seven = {.kind = TG_ARG_INT, .as.integer = 7};
    tg_arg rows[] = {{.kind = TG_ARG_LIST}, {.kind = TG_ARG_LIST, .count = 1, .as.items = &seven}};
    tg_value constant = tg_ragged_constant(g, (tg_arg){.kind = TG_ARG_LIST, .count = 2, .as.items = rows}, TG_F32);
    assert_same(tg_ragged_to_tensor(g, constant, NULL, TG_DEFAULT_INTS), "constant([[0.0], [7.0]])");
    tg_graph_destroy(g);
}
END_TEST

void add_tests(TCase *tests) { tcase_add_test(tests, typed_functions_build_their_ops); }
