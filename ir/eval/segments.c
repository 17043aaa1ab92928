/* The evaluator's loops over segments. Each segment starts where the last one ended, and the last ends with the axis,
 * so that any splits fill the whole result in one pass. */
#include <string.h>

#include "ir/eval/loops.h"
#include "ir/eval/scalar.h"

/* One segment at a time: rows [begin, end). */
typedef struct walk {
    const int64_t *splits;
    int64_t count, length, segment, begin, end;
} walk;

static walk start_walk(const tg_tensor *splits, const tg_tensor *flat) {
    return (walk){tg_tensor_data(splits), tg_tensor_element_count(splits) - 1, tg_tensor_dims(flat)[0], -1, 0, 0};
}

static bool next_segment(walk *w) {
    if (++w->segment == w->count) return false;
    w->begin = w->end;
    w->end = w->segment + 1 == w->count ? w->length : tg_min(tg_max(w->splits[w->segment + 1], w->begin), w->length);
    return true;
}

static int64_t row_elements(const tg_tensor *result) {
    return tg_tensor_element_count(result) / tg_tensor_dims(result)[0];
}

static void accumulate(tg_tensor *result, tg_primitive reduction, const tg_tensor *x, const tg_tensor *splits,
                       bool is_running) {
    tg_dtype dtype = tg_tensor_dtype(x), wide = tg_dtype_is(dtype, TG_FLOAT) ? TG_F64 : dtype;
    tg_primitive combiner = tg_reduction_combiner(reduction);
    int64_t width = row_elements(result);
    const void *in = tg_tensor_data(x);
    void *out = tg_tensor_data(result);
    for (walk w = start_walk(splits, x); next_segment(&w);)
        for (int64_t column = 0; column < width; column++) {
            tg_number total = tg_reduction_identity(reduction, dtype);
            for (int64_t at = w.begin * width + column; at < w.end * width; at += width) {
                total = tg_eval_scalar(combiner, wide, total, tg_number_load(dtype, in, at));
                if (is_running) tg_number_store(dtype, out, at, total);
            }
            if (!is_running) tg_number_store(dtype, out, w.segment * width + column, total);
        }
}

void tg_eval_segment_reduce(tg_tensor *result, tg_primitive reduction, const tg_tensor *x, const tg_tensor *splits) {
    accumulate(result, reduction, x, splits, false);
}

void tg_eval_segment_scan(tg_tensor *result, tg_primitive reduction, const tg_tensor *x, const tg_tensor *splits) {
    accumulate(result, reduction, x, splits, true);
}

void tg_eval_expand(tg_tensor *result, const tg_tensor *rows, const tg_tensor *splits) {
    int64_t row_bytes = row_elements(result) * (int64_t)tg_dtype_size(tg_tensor_dtype(result));
    const char *in = tg_tensor_data(rows);
    char *out = tg_tensor_data(result);
    for (walk w = start_walk(splits, result); next_segment(&w);)
        for (int64_t row = w.begin; row < w.end; row++)
            memcpy(out + row * row_bytes, in + w.segment * row_bytes, (size_t)row_bytes);
}

void tg_eval_segment_splits(tg_tensor *result, const tg_tensor *ids) {
    const int64_t *in = tg_tensor_data(ids);
    int64_t *out = tg_tensor_data(result), length = tg_tensor_element_count(ids), row = 0;
    for (int64_t segment = 0; segment < tg_tensor_element_count(result); segment++) {
        while (row < length && in[row] < segment) row++;
        out[segment] = row;
    }
}
