/* The evaluator's loops for the primitives that work through a row in order. None needs memory beyond its result. */
#include <string.h>

#include "ir/eval/loops.h"
#include "ir/eval/scalar.h"

static int64_t last_dim(const tg_tensor *x) { return tg_tensor_dims(x)[tg_tensor_rank(x) - 1]; }

static int64_t dims_product(const tg_tensor *x, int begin, int end) {
    int64_t product = 1;
    for (int axis = begin; axis < end; axis++) product *= tg_tensor_dims(x)[axis];
    return product;
}

static tg_number element(const tg_tensor *x, int64_t position) {
    return tg_number_load(tg_tensor_dtype(x), tg_tensor_data(x), position);
}

static bool less(tg_dtype dtype, tg_number a, tg_number b) { return tg_eval_scalar(TG_OP_LT, dtype, a, b).i; }

void tg_eval_scatter(tg_tensor *result, tg_primitive combiner, const tg_tensor *target, const tg_tensor *indices,
                     const tg_tensor *updates) {
    tg_eval_copy(result, target);
    tg_dtype dtype = tg_tensor_dtype(result);
    const int64_t *index = tg_tensor_data(indices);
    int64_t rows = tg_tensor_dims(result)[0], width = tg_tensor_element_count(result) / rows;
    int64_t row_bytes = width * (int64_t)tg_dtype_size(dtype);
    char *data = tg_tensor_data(result);
    for (int64_t i = 0; i < tg_tensor_element_count(indices); i++) {
        if (index[i] < 0 || index[i] >= rows) continue;
        char *row = data + index[i] * row_bytes;
        if (combiner == TG_REPLACE) {
            memcpy(row, (const char *)tg_tensor_data(updates) + i * row_bytes, (size_t)row_bytes);
            continue;
        }
        for (int64_t j = 0; j < width; j++) {
            tg_number old = tg_number_load(dtype, row, j);
            tg_number_store(dtype, row, j, tg_eval_scalar(combiner, dtype, old, element(updates, i * width + j)));
        }
    }
}

void tg_eval_search(tg_tensor *result, const tg_tensor *rows, const tg_tensor *values, bool right) {
    tg_dtype dtype = tg_tensor_dtype(rows);
    int64_t *data = tg_tensor_data(result), length = last_dim(rows);
    int64_t per_row = dims_product(values, tg_tensor_rank(rows) - 1, tg_tensor_rank(values));
    for (int64_t i = 0, count = tg_tensor_element_count(result); i < count; i++) {
        tg_number value = element(values, i);
        data[i] = 0;
        for (int64_t choices = length + 1; choices > 1; choices -= choices / 2) {
            tg_number probe = element(rows, i / per_row * length + data[i] + choices / 2 - 1);
            if (right ? !less(dtype, value, probe) : less(dtype, probe, value)) data[i] += choices / 2;
        }
    }
}

typedef struct sorted_row {
    const tg_tensor *x;
    int64_t start;
    bool descending;
} sorted_row;

static bool ranks_below(tg_dtype dtype, tg_number a, tg_number b) {
    bool is_number = tg_eval_scalar(TG_OP_EQ, dtype, a, a).i;
    return is_number && !tg_eval_scalar(TG_OP_LE, dtype, b, a).i;
}

/* Positions break ties, so that any way of sorting is stable. */
static bool precedes(const sorted_row *r, int64_t i, int64_t j) {
    tg_dtype dtype = tg_tensor_dtype(r->x);
    tg_number a = element(r->x, r->start + (r->descending ? j : i));
    tg_number b = element(r->x, r->start + (r->descending ? i : j));
    return i < j ? !ranks_below(dtype, b, a) : ranks_below(dtype, a, b);
}

/* Puts `position` at or below heap[at], in a heap whose root is the last in order. */
static void sift_down(const sorted_row *r, int64_t *heap, int64_t count, int64_t at, int64_t position) {
    for (int64_t child = 2 * at + 1; child < count; at = child, child = 2 * at + 1) {
        if (child + 1 < count && precedes(r, heap[child], heap[child + 1])) child++;
        if (precedes(r, heap[child], position)) break;
        heap[at] = heap[child];
    }
    heap[at] = position;
}

static void sort_row(const sorted_row *r, int64_t length, int64_t *heap, int64_t count) {
    for (int64_t i = count - 1; i >= 0; i--) sift_down(r, heap, count, i, i);
    for (int64_t i = count; i < length; i++)
        if (precedes(r, i, heap[0])) sift_down(r, heap, count, 0, i);
    while (--count > 0) {
        int64_t displaced = heap[count];
        heap[count] = heap[0];
        sift_down(r, heap, count, 0, displaced);
    }
}

void tg_eval_argsort(tg_tensor *result, const tg_tensor *x, bool descending) {
    int64_t *data = tg_tensor_data(result), length = last_dim(x), count = last_dim(result);
    for (int64_t row = 0; row < tg_tensor_element_count(result) / count; row++)
        sort_row(&(sorted_row){x, row * length, descending}, length, data + row * count, count);
}

void tg_eval_scan(tg_tensor *result, tg_primitive reduction, const tg_tensor *x, int axis, const tg_tensor *starts,
                  int64_t block) {
    tg_dtype dtype = tg_tensor_dtype(x), wide = tg_dtype_is(dtype, TG_FLOAT) ? TG_F64 : dtype;
    int64_t length = tg_tensor_dims(x)[axis], stride = dims_product(x, axis + 1, tg_tensor_rank(x));
    for (int64_t row = 0; row < tg_tensor_element_count(x) / length; row++) {
        tg_number total = tg_reduction_identity(reduction, dtype);
        for (int64_t i = 0; i < length; i++) {
            int64_t at = (row / stride * length + i) * stride + row % stride;
            if (starts && i % block == 0)
                total =
                    element(starts, (row / stride * tg_tensor_dims(starts)[axis] + i / block) * stride + row % stride);
            total = tg_eval_scalar(tg_reduction_combiner(reduction), wide, total, element(x, at));
            tg_number_store(dtype, tg_tensor_data(result), at, total);
        }
    }
}
