#include "runtime/irregular.h"

#include "runtime/libc.h"

const char *tg_part_name(tg_layout layout, int part) {
    return part == TG_VALUES     ? ".values"
           : layout == TG_RAGGED ? ".row_splits"
           : part == TG_INDICES  ? ".indices"
                                 : ".dense_shape";
}

tg_layout tg_tensor_layout(const tg_tensor *tensor) { return tensor ? tensor->layout : TG_DENSE; }
tg_tensor *tg_tensor_values(const tg_tensor *tensor) { return tensor ? tensor->parts[TG_VALUES] : NULL; }

static tg_tensor *part_of(const tg_tensor *tensor, tg_layout layout, int part) {
    return tg_tensor_layout(tensor) == layout ? tensor->parts[part] : NULL;
}

tg_tensor *tg_tensor_row_splits(const tg_tensor *tensor) { return part_of(tensor, TG_RAGGED, TG_ROW_SPLITS); }
tg_tensor *tg_tensor_indices(const tg_tensor *tensor) { return part_of(tensor, TG_SPARSE, TG_INDICES); }
tg_tensor *tg_tensor_dense_shape(const tg_tensor *tensor) { return part_of(tensor, TG_SPARSE, TG_DENSE_SHAPE); }

int tg_tensor_ragged_rank(const tg_tensor *tensor) {
    int rank = 0;
    for (; tensor->layout == TG_RAGGED; tensor = tensor->parts[TG_VALUES]) rank++;
    return rank;
}

bool tg_tensor_expect_dense(const tg_tensor *tensor, const char *what, tg_error *error) {
    tg_layout layout = tg_tensor_layout(tensor);
    if (layout != TG_DENSE)
        tg_error_set(error, TG_INVALID_ARGUMENT, "%s takes a dense tensor, not a %s one", what,
                     layout == TG_RAGGED ? "ragged" : "sparse");
    return layout == TG_DENSE;
}

/* Returns the rank, or -1 on failure. */
static int find_dims(tg_layout layout, tg_tensor *const *parts, int64_t row_length, int64_t *out_dims,
                     tg_error *error) {
    const tg_tensor *values = parts[TG_VALUES], *dense_shape = layout == TG_SPARSE ? parts[TG_DENSE_SHAPE] : NULL;
    int64_t rank = dense_shape ? dense_shape->dims[0] : values->rank + 1;
    if (rank > TG_MAX_RANK) {
        tg_error_set(error, TG_UNSUPPORTED, "a tensor has at most %d axes", TG_MAX_RANK);
        return -1;
    }
    if (!dense_shape) {
        memcpy(out_dims + 1, values->dims, (size_t)values->rank * sizeof(int64_t));
        out_dims[0] = parts[TG_ROW_SPLITS]->dims[0] - 1;
        out_dims[1] = row_length;
    } else if (!dense_shape->device) {
        memcpy(out_dims, tg_tensor_data(dense_shape), dense_shape->size_bytes);
    } else if (!tg_tensor_download(dense_shape, 0, out_dims, dense_shape->size_bytes)) {
        tg_error_set(error, TG_DEVICE_ERROR, "cannot read a sparse tensor's shape from %s",
                     tg_device_name(dense_shape->device));
        return -1;
    }
    return (int)rank;
}

tg_tensor *tg_tensor_assemble(tg_layout layout, tg_tensor *const *parts, int64_t row_length, tg_error *error) {
    int64_t dims[TG_MAX_RANK], zeros[TG_MAX_RANK] = {0};
    const tg_tensor *values = parts[TG_VALUES];
    int rank = find_dims(layout, parts, row_length, dims, error);
    tg_tensor *tensor =
        rank < 0 ? NULL : tg_tensor_create_header(values->dtype, rank, zeros, &values->allocator, error);
    if (!tensor) return NULL;
    memcpy(tensor->dims, dims, (size_t)rank * sizeof(int64_t));
    tensor->layout = layout;
    tensor->wraps = true;
    tensor->data = tg_tensor_data(values);
    tensor->size_bytes = values->size_bytes;
    for (int i = 0; i < tg_part_count(layout); i++) {
        tensor->parts[i] = tg_tensor_retain(parts[i]);
        if (!tensor->device) tensor->device = parts[i]->device; /* strings stay on the host when the rest moves */
    }
    return tensor;
}

tg_tensor *tg_tensor_convert_parts(const tg_tensor *tensor, tg_part_converter *convert, const void *user,
                                   tg_error *error) {
    if (tensor->layout == TG_DENSE) return convert(tensor, user, error);
    tg_tensor *parts[TG_MOST_PARTS] = {0};
    int made = 0, count = tg_part_count(tensor->layout);
    while (made < count && (parts[made] = tg_tensor_convert_parts(tensor->parts[made], convert, user, error))) made++;
    tg_tensor *result = made == count ? tg_tensor_assemble(tensor->layout, parts,
                                                           tensor->layout == TG_RAGGED ? tensor->dims[1] : -1, error)
                                      : NULL;
    while (made > 0) tg_tensor_release(parts[--made]);
    return result;
}

static bool is_i64_of_rank(const tg_tensor *tensor, int rank) {
    return tensor && tensor->layout == TG_DENSE && tensor->dtype == TG_I64 && tensor->rank == rank;
}

static tg_tensor *refuse(const char *why, tg_error *error) {
    tg_error_set(error, TG_INVALID_ARGUMENT, "%s", why);
    return NULL;
}

/* Splits on a GPU are checked by the programs that take them. */
static bool check_splits(const tg_tensor *row_splits, int64_t value_count, tg_error *error) {
    const int64_t *splits = tg_tensor_data(row_splits);
    for (int64_t i = 0, last = row_splits->dims[0] - 1; i <= last && !row_splits->device; i++)
        if ((i ? splits[i] < splits[i - 1] : splits[i] != 0) || (i == last && splits[i] != value_count)) {
            tg_error_set_values(error, TG_INVALID_ARGUMENT, TG_BAD_SPLITS, (int64_t[]){i, splits[i], value_count});
            return false;
        }
    return true;
}

tg_tensor *tg_tensor_create_ragged(tg_tensor *values, tg_tensor *row_splits, tg_error *error) {
    if (!values || values->rank < 1 || values->layout == TG_SPARSE)
        return refuse("a ragged tensor's values must be dense or ragged, with at least one axis", error);
    if (!is_i64_of_rank(row_splits, 1) || row_splits->dims[0] < 1)
        return refuse("row splits must be an i64 vector that is not empty", error);
    if (!check_splits(row_splits, values->dims[0], error)) return NULL;
    return tg_tensor_assemble(TG_RAGGED, (tg_tensor *[]){values, row_splits}, -1, error);
}

tg_tensor *tg_tensor_create_sparse(tg_tensor *indices, tg_tensor *values, tg_tensor *dense_shape, tg_error *error) {
    if (!is_i64_of_rank(indices, 2) || !is_i64_of_rank(dense_shape, 1) || !values || values->layout != TG_DENSE ||
        values->rank != 1 || indices->dims[0] != values->dims[0] || indices->dims[1] != dense_shape->dims[0])
        return refuse("a sparse tensor needs indices i64[n, rank], n values and a shape i64[rank]", error);
    tg_tensor *tensor = tg_tensor_assemble(TG_SPARSE, (tg_tensor *[]){values, indices, dense_shape}, -1, error);
    for (int axis = 0; tensor && axis < tensor->rank; axis++)
        if (tensor->dims[axis] < 0) {
            tg_tensor_release(tensor);
            return refuse("a sparse tensor's shape has a negative size", error);
        }
    return tensor;
}
