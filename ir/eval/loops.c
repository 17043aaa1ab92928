/* Most primitives are one loop over the result, with a cursor that follows it through each operand. Views move bytes,
 * so they keep a NaN's bits. */
#include "ir/eval/loops.h"

#include <string.h>

#include "ir/eval/philox.h"
#include "ir/eval/scalar.h"

/* Visits a box of indices in row-major order, and then starts over. `at` is a position in some tensor. */
typedef struct cursor {
    int rank;
    int64_t at, dims[TG_MAX_RANK], strides[TG_MAX_RANK], index[TG_MAX_RANK];
} cursor;

static void add_axis(cursor *c, int64_t dim, int64_t stride) {
    if (dim == 1) return;
    c->dims[c->rank] = dim;
    c->strides[c->rank++] = stride;
}

/* Returns the position, and moves on. */
static inline int64_t next(cursor *c) {
    int64_t at = c->at;
    for (int axis = c->rank - 1; axis >= 0; axis--) {
        if (++c->index[axis] < c->dims[axis]) {
            c->at += c->strides[axis];
            break;
        }
        c->at -= (c->dims[axis] - 1) * c->strides[axis];
        c->index[axis] = 0;
    }
    return at;
}

static int64_t dim_of(const tg_tensor *x, int axis) { return tg_tensor_dims(x)[axis]; }

/* The elements in axes `begin` and after. 0 for an empty tensor, whose other sizes could overflow. */
static int64_t elements_from(const tg_tensor *x, int begin) {
    int64_t product = tg_tensor_element_count(x) > 0;
    for (int axis = begin; axis < tg_tensor_rank(x); axis++) product *= dim_of(x, axis);
    return product;
}

static int64_t stride_of(const tg_tensor *x, int axis) { return elements_from(x, axis + 1); }

static cursor broadcast_cursor(const tg_tensor *result, const tg_tensor *x) {
    cursor c = {0};
    int added = tg_tensor_rank(result) - tg_tensor_rank(x);
    for (int axis = 0; axis < tg_tensor_rank(result); axis++) {
        bool repeats = axis < added || dim_of(x, axis - added) == 1;
        add_axis(&c, dim_of(result, axis), repeats ? 0 : stride_of(x, axis - added));
    }
    return c;
}

static void copy_elements(tg_tensor *result, int64_t to, const tg_tensor *x, int64_t from, int64_t count) {
    int64_t width = (int64_t)tg_dtype_size(tg_tensor_dtype(x));
    memcpy((char *)tg_tensor_data(result) + to * width, (const char *)tg_tensor_data(x) + from * width,
           (size_t)(count * width));
}

static void read_through(tg_tensor *result, const tg_tensor *x, cursor from) {
    for (int64_t i = 0, count = tg_tensor_element_count(result); i < count; i++)
        copy_elements(result, i, x, next(&from), 1);
}

/* Copies `x` into the box of `result` that begins at `corner`. */
static void place(tg_tensor *result, const tg_tensor *x, const int64_t *corner) {
    int64_t count = tg_tensor_element_count(x);
    if (count == 0) return;
    cursor to = {0};
    for (int axis = 0; axis < tg_tensor_rank(x); axis++) {
        to.at += corner[axis] * stride_of(result, axis);
        add_axis(&to, dim_of(x, axis), stride_of(result, axis));
    }
    for (int64_t i = 0; i < count; i++) copy_elements(result, next(&to), x, i, 1);
}

void tg_eval_iota(tg_tensor *result, int axis) {
    int64_t *data = tg_tensor_data(result);
    cursor index = {0};
    for (int i = 0; i < tg_tensor_rank(result); i++) add_axis(&index, dim_of(result, i), i == axis);
    for (int64_t i = 0, count = tg_tensor_element_count(result); i < count; i++) data[i] = next(&index);
}

void tg_eval_copy(tg_tensor *result, const tg_tensor *x) { copy_elements(result, 0, x, 0, tg_tensor_element_count(x)); }

void tg_eval_transpose(tg_tensor *result, const tg_tensor *x, const int64_t *perm) {
    cursor from = {0};
    for (int axis = 0; axis < tg_tensor_rank(x); axis++)
        add_axis(&from, dim_of(result, axis), stride_of(x, (int)perm[axis]));
    read_through(result, x, from);
}

void tg_eval_broadcast(tg_tensor *result, const tg_tensor *x) { read_through(result, x, broadcast_cursor(result, x)); }

void tg_eval_slice(tg_tensor *result, const tg_tensor *x, const int64_t *starts, const int64_t *steps) {
    cursor from = {0};
    for (int axis = 0; axis < tg_tensor_rank(x); axis++) {
        from.at += starts[axis] * stride_of(x, axis);
        /* A step that is never taken may be large enough to overflow. */
        if (dim_of(result, axis) > 1) add_axis(&from, dim_of(result, axis), steps[axis] * stride_of(x, axis));
    }
    read_through(result, x, from);
}

void tg_eval_window(tg_tensor *result, const tg_tensor *x, int axis, const int64_t *steps) {
    cursor from = {0};
    for (int i = 0; i < tg_tensor_rank(result); i++) {
        int64_t step = i == axis || i == axis + 1 ? steps[i - axis] : 1;
        if (dim_of(result, i) > 1) add_axis(&from, dim_of(result, i), step * stride_of(x, i - (i > axis)));
    }
    read_through(result, x, from);
}

void tg_eval_pad(tg_tensor *result, const tg_tensor *x, const tg_tensor *fill, const int64_t *before) {
    tg_eval_broadcast(result, fill);
    place(result, x, before);
}

void tg_eval_concat(tg_tensor *result, tg_tensor *const *parts, int count, int axis) {
    if (tg_tensor_element_count(result) == 0) return;
    int64_t whole = elements_from(result, axis), rows = tg_tensor_element_count(result) / whole, start = 0;
    for (int i = 0; i < count; i++) {
        int64_t length = tg_tensor_element_count(parts[i]) / rows;
        for (int64_t row = 0; row < rows; row++)
            copy_elements(result, row * whole + start, parts[i], row * length, length);
        start += length;
    }
}

/* As x[batch, outer, indices[batch, pick], inner]. */
void tg_eval_gather(tg_tensor *result, const tg_tensor *x, const tg_tensor *indices, int axis, int batch_rank) {
    memset(tg_tensor_data(result), 0, tg_tensor_size_bytes(result));
    if (tg_tensor_element_count(x) == 0) return;
    const int64_t *index = tg_tensor_data(indices);
    int64_t extent = dim_of(x, axis), inner = stride_of(x, axis), picks = elements_from(indices, batch_rank);
    int64_t rows = tg_tensor_element_count(x) / (extent * inner),
            outer = elements_from(x, batch_rank) / (extent * inner);
    for (int64_t row = 0; row < rows; row++)
        for (int64_t pick = 0; pick < picks; pick++) {
            int64_t at = index[row / outer * picks + pick];
            if (at >= 0 && at < extent)
                copy_elements(result, (row * picks + pick) * inner, x, (row * extent + at) * inner, inner);
        }
}

/* The elements that one result of a reduction is made of. */
typedef struct row {
    tg_dtype dtype;
    const void *data;
    int64_t start, length;
    cursor offset;
} row;

static tg_number next_in_row(row *r) { return tg_number_load(r->dtype, r->data, r->start + next(&r->offset)); }

static tg_number fold(row *r, tg_primitive op, tg_number total) {
    tg_dtype wide = tg_dtype_is(r->dtype, TG_FLOAT) ? TG_F64 : r->dtype;
    for (int64_t i = 0; i < r->length; i++) total = tg_eval_scalar(op, wide, total, next_in_row(r));
    return total;
}

/* By halves, so that a long sum of f64 is no less accurate than the compiled one. */
static double sum_of_floats(row *r, int64_t count) {
    enum { LONGEST_RUN = 128 };
    if (count > LONGEST_RUN) {
        double first_half = sum_of_floats(r, count / 2);
        return first_half + sum_of_floats(r, count - count / 2);
    }
    double total = tg_reduction_identity(TG_OP_REDUCE_SUM, r->dtype).f;
    while (count-- > 0) total += next_in_row(r).f;
    return total;
}

static tg_number position_of_best(row *r, bool largest) {
    tg_number best = next_in_row(r), position = {.i = 0};
    for (int64_t i = 1; i < r->length; i++) {
        tg_number x = next_in_row(r);
        bool best_is_nan = tg_eval_scalar(TG_OP_NE, r->dtype, best, best).i;
        if (best_is_nan || tg_eval_scalar(TG_OP_LE, r->dtype, largest ? x : best, largest ? best : x).i) continue;
        best = x;
        position.i = i;
    }
    return position;
}

static tg_number reduce_row(row *r, tg_primitive op) {
    if (op == TG_OP_ARGMAX || op == TG_OP_ARGMIN) return position_of_best(r, op == TG_OP_ARGMAX);
    if (op == TG_OP_REDUCE_SUM && tg_dtype_is(r->dtype, TG_FLOAT)) return (tg_number){.f = sum_of_floats(r, r->length)};
    return fold(r, tg_reduction_combiner(op), tg_reduction_identity(op, r->dtype));
}

void tg_eval_reduce(tg_tensor *result, tg_primitive op, const tg_tensor *x, const int64_t *axes, int axis_count) {
    int64_t count = tg_tensor_element_count(result);
    row r = {.dtype = tg_tensor_dtype(x), .data = tg_tensor_data(x), .length = tg_tensor_element_count(x) / count};
    cursor kept = {0};
    for (int axis = 0, seen = 0; axis < tg_tensor_rank(x); axis++) {
        bool is_reduced = seen < axis_count && axes[seen] == axis;
        seen += is_reduced;
        add_axis(is_reduced ? &r.offset : &kept, dim_of(x, axis), stride_of(x, axis));
    }
    for (int64_t i = 0; i < count; i++) {
        r.start = next(&kept);
        tg_number_store(tg_tensor_dtype(result), tg_tensor_data(result), i, reduce_row(&r, op));
    }
}

/* Results are made a tile at a time, so that widening an element is paid for by many products. */
enum { TILE_ROWS = 32, TILE_COLUMNS = 64 };

typedef struct product {
    tg_dtype dtype;
    const void *x, *y;
    void *result;
    int64_t m, k, n;
} product;

static void add_multiple(tg_number *sums, tg_number factor, const tg_number *terms, int64_t count, bool is_float) {
    if (is_float)
        for (int64_t j = 0; j < count; j++) sums[j].f += factor.f * terms[j].f;
    else
        for (int64_t j = 0; j < count; j++) sums[j].u += factor.u * terms[j].u;
}

static void multiply_tile(const product *p, int64_t batch, int64_t top, int64_t left) {
    tg_number sums[TILE_ROWS][TILE_COLUMNS] = {0}, terms[TILE_COLUMNS];
    int64_t rows = tg_min(TILE_ROWS, p->m - top), columns = tg_min(TILE_COLUMNS, p->n - left);
    int64_t first_row = batch * p->m + top;
    bool is_float = tg_dtype_is(p->dtype, TG_FLOAT);
    for (int64_t k = 0; k < p->k; k++) {
        for (int64_t j = 0; j < columns; j++)
            terms[j] = tg_number_load(p->dtype, p->y, (batch * p->k + k) * p->n + left + j);
        for (int64_t i = 0; i < rows; i++)
            add_multiple(sums[i], tg_number_load(p->dtype, p->x, (first_row + i) * p->k + k), terms, columns, is_float);
    }
    for (int64_t i = 0; i < rows; i++)
        for (int64_t j = 0; j < columns; j++)
            tg_number_store(p->dtype, p->result, (first_row + i) * p->n + left + j, sums[i][j]);
}

void tg_eval_contract(tg_tensor *result, const tg_tensor *x, const tg_tensor *y, int batch_rank) {
    int64_t n = elements_from(result, tg_tensor_rank(x) - 1), matrix = elements_from(result, batch_rank);
    product p = {.dtype = tg_tensor_dtype(x),
                 .x = tg_tensor_data(x),
                 .y = tg_tensor_data(y),
                 .result = tg_tensor_data(result),
                 .m = matrix / n,
                 .k = dim_of(y, batch_rank),
                 .n = n};
    for (int64_t batch = 0; batch < tg_tensor_element_count(result) / matrix; batch++)
        for (int64_t left = 0; left < p.n; left += TILE_COLUMNS)
            for (int64_t top = 0; top < p.m; top += TILE_ROWS) multiply_tile(&p, batch, top, left);
}

void tg_eval_pair(tg_tensor *result, const tg_tensor *first, const tg_tensor *second) {
    cursor in_first = broadcast_cursor(result, first), in_second = broadcast_cursor(result, second);
    for (int64_t i = 0, count = tg_tensor_element_count(result); i < count; i++) {
        copy_elements(result, 2 * i, first, next(&in_first), 1);
        copy_elements(result, 2 * i + 1, second, next(&in_second), 1);
    }
}

void tg_eval_part(tg_tensor *result, const tg_tensor *x, int which) {
    size_t width = tg_dtype_size(tg_tensor_dtype(result)), count = (size_t)tg_tensor_element_count(result);
    const char *parts = (const char *)tg_tensor_data(x) + (size_t)which * width;
    for (size_t i = 0; i < count; i++) memcpy((char *)tg_tensor_data(result) + i * width, parts + 2 * i * width, width);
}

void tg_eval_select(tg_tensor *result, const tg_tensor *condition, const tg_tensor *x, const tg_tensor *y) {
    const uint8_t *flags = tg_tensor_data(condition);
    cursor in_flags = broadcast_cursor(result, condition);
    cursor in_x = broadcast_cursor(result, x), in_y = broadcast_cursor(result, y);
    for (int64_t i = 0, count = tg_tensor_element_count(result); i < count; i++) {
        int64_t x_at = next(&in_x), y_at = next(&in_y);
        bool flag = flags[next(&in_flags)];
        copy_elements(result, i, flag ? x : y, flag ? x_at : y_at, 1);
    }
}

void tg_eval_philox(tg_tensor *result, tg_tensor *const *operands) {
    enum { KEY, LOW, HIGH, POSITION, COUNT };
    cursor cursors[COUNT];
    for (int i = 0; i < COUNT; i++) cursors[i] = broadcast_cursor(result, operands[i]);
    for (int64_t at = 0, count = tg_tensor_element_count(result); at < count; at++) {
        uint64_t in[COUNT];
        for (int i = 0; i < COUNT; i++) in[i] = ((const uint64_t *)tg_tensor_data(operands[i]))[next(&cursors[i])];
        tg_number bits = {.u = tg_philox_pair(in[KEY], in[LOW], in[HIGH], in[POSITION])};
        if (tg_tensor_dtype(result) == TG_U32) bits.u >>= in[POSITION] % 2 * 32;
        tg_number_store(tg_tensor_dtype(result), tg_tensor_data(result), at, bits);
    }
}

void tg_eval_elementwise(tg_tensor *result, tg_primitive op, const tg_tensor *x, const tg_tensor *y) {
    tg_dtype from = tg_tensor_dtype(x), to = tg_tensor_dtype(result);
    const void *x_data = tg_tensor_data(x), *y_data = tg_tensor_data(y);
    void *data = tg_tensor_data(result);
    cursor in_x = broadcast_cursor(result, x), in_y = broadcast_cursor(result, y);
    for (int64_t i = 0, count = tg_tensor_element_count(result); i < count; i++) {
        tg_number a = tg_number_load(from, x_data, next(&in_x)), b = tg_number_load(from, y_data, next(&in_y));
        tg_number_store(to, data, i, op == TG_OP_CAST ? tg_number_cast(a, from, to) : tg_eval_scalar(op, from, a, b));
    }
}
