/* Ragged and sparse values in and out of the libraries that tools/irregular_test.py compiles. */
#include "kept.h"
#include "product.h"
#include "rows.h"
#include "support.h"

#define HOLDS(array, type, ...) (memcmp(array, (const type[]){__VA_ARGS__}, sizeof((const type[]){__VA_ARGS__})) == 0)

static void scale_rows(void) {
    const float values[] = {1, 2, 3}, scale[] = {1, 5, -1};
    int64_t splits[] = {0, 2, 2, 3}, y_splits[4];
    float y_values[3], sums[3];
    rows_context *context;
    rows_run_outputs shapes;
    CHECK(rows_context_create(NULL, &context) == ROWS_OK);
    CHECK(rows_run_shapes(context, 3, 7, &shapes) == ROWS_OK);
    CHECK(shapes.y_values.count == 7 && shapes.y_row_splits.count == 4);
    CHECK(rows_run(context, 3, 3, values, splits, scale, y_values, y_splits, sums) == ROWS_OK);
    CHECK(HOLDS(y_values, float, 1, 2, -3) && HOLDS(y_splits, int64_t, 0, 2, 2, 3) && HOLDS(sums, float, 3, 0, 3));
    CHECK(rows_run(context, 0, 0, NULL, splits, NULL, NULL, y_splits, NULL) == ROWS_OK && y_splits[0] == 0);
    CHECK(rows_run(context, -1, 0, NULL, splits, NULL, NULL, y_splits, NULL) == ROWS_INVALID_ARGUMENT);
    CHECK(rows_run_shapes(context, INT64_MAX, 0, &shapes) == ROWS_INVALID_ARGUMENT);
    splits[1] = INT64_MAX;
    CHECK(rows_run(context, 3, 3, values, splits, scale, y_values, y_splits, sums) == ROWS_INVALID_ARGUMENT);
    CHECK(strstr(rows_error(context), "of the row splits"));
    rows_context_destroy(context);
}

static void keep_positives(void) {
    const int32_t values[] = {1, -2, 3};
    const int64_t inner[] = {0, 2, 3}, outer[] = {0, 0, 0, 0, 2};
    kept_context *context;
    kept_run_outputs out;
    CHECK(kept_context_create(NULL, &context) == KEPT_OK);
    CHECK(kept_run_alloc(context, 4, 3, 2, values, inner, outer, &out) == KEPT_OK);
    CHECK(out.y_values_values.count == 2 && HOLDS(out.y_values_values.data, int32_t, 1, 3));
    CHECK(HOLDS(out.y_values_row_splits.data, int64_t, 0, 1, 2) && out.y_row_splits.count == 5);
    kept_run_free(&out);
    kept_context_destroy(context);
}

static void multiply_sparse(void) {
    const float values[] = {2, 3}, bias[] = {1, 5, -1};
    const int64_t indices[] = {0, 2, 2, 1}, shape[] = {3, 3};
    product_context *context;
    product_run_outputs out;
    CHECK(product_context_create(NULL, &context) == PRODUCT_OK);
    CHECK(product_run_alloc(context, 3, 2, values, indices, shape, bias, &out) == PRODUCT_OK);
    CHECK(HOLDS(out.y.data, float, 201, 5, 29) && HOLDS(out.t_indices.data, int64_t, 1, 2, 2, 0));
    product_run_free(&out);
    product_context_destroy(context);
}

int main(void) {
    scale_rows();
    keep_positives();
    multiply_sparse();
    return 0;
}
