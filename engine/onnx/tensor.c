/* Element types and TensorProtos. A tensor's sizes are believed only once the data for them has been found. */
#include <inttypes.h>
#include <string.h>

#include "engine/onnx/importer.h"
#include "engine/ops/axes.h"
#include "engine/ops/gather.h"

/* By ONNX's code. `field` holds the elements where they are not raw, and is 0 for a type that Tengra lacks. */
static const struct {
    const char *name;
    tg_dtype dtype;
    int field;
    tg_wire_type encoding;
} types[] = {
    [0] = {.name = "undefined"},
    [1] = {"float", TG_F32, ONNX_TENSOR_FLOATS, TG_WIRE_FIXED32},
    [2] = {"uint8", TG_U8, ONNX_TENSOR_INT32S, TG_WIRE_VARINT},
    [3] = {"int8", TG_I8, ONNX_TENSOR_INT32S, TG_WIRE_VARINT},
    [4] = {"uint16", TG_U16, ONNX_TENSOR_INT32S, TG_WIRE_VARINT},
    [5] = {"int16", TG_I16, ONNX_TENSOR_INT32S, TG_WIRE_VARINT},
    [6] = {"int32", TG_I32, ONNX_TENSOR_INT32S, TG_WIRE_VARINT},
    [7] = {"int64", TG_I64, ONNX_TENSOR_INT64S, TG_WIRE_VARINT},
    [8] = {"string", TG_STRING, ONNX_TENSOR_STRINGS, TG_WIRE_BYTES},
    [9] = {"bool", TG_BOOL, ONNX_TENSOR_INT32S, TG_WIRE_VARINT},
    [10] = {"float16", TG_F16, ONNX_TENSOR_INT32S, TG_WIRE_VARINT},
    [11] = {"double", TG_F64, ONNX_TENSOR_DOUBLES, TG_WIRE_FIXED64},
    [12] = {"uint32", TG_U32, ONNX_TENSOR_UINT64S, TG_WIRE_VARINT},
    [13] = {"uint64", TG_U64, ONNX_TENSOR_UINT64S, TG_WIRE_VARINT},
    [14] = {"complex64", TG_C64, ONNX_TENSOR_FLOATS, TG_WIRE_FIXED32},
    [15] = {"complex128", TG_C128, ONNX_TENSOR_DOUBLES, TG_WIRE_FIXED64},
    [16] = {"bfloat16", TG_BF16, ONNX_TENSOR_INT32S, TG_WIRE_VARINT},
    [17] = {.name = "float8e4m3fn"},
    [18] = {.name = "float8e4m3fnuz"},
    [19] = {.name = "float8e5m2"},
    [20] = {.name = "float8e5m2fnuz"},
    [21] = {.name = "uint4"},
    [22] = {.name = "int4"},
    [23] = {.name = "float4e2m1"},
    [24] = {.name = "float8e8m0"},
    [25] = {.name = "uint2"},
    [26] = {.name = "int2"},
};

bool tg_onnx_has_dtype(int64_t code) { return code >= 0 && code < TG_COUNT(types) && types[code].field; }

tg_dtype tg_onnx_dtype(tg_builder *b, int64_t code) {
    if (code < 0 || code >= TG_COUNT(types))
        tg_fail(b, TG_UNSUPPORTED, "element type %" PRId64 " is not supported", code);
    if (!types[code].field) tg_fail(b, TG_UNSUPPORTED, "element type %s is not supported", types[code].name);
    return types[code].dtype;
}

int tg_onnx_dtype_code(tg_dtype dtype) {
    int code = TG_COUNT(types) - 1;
    while (code && !(types[code].field && types[code].dtype == dtype)) code--;
    return code;
}

static tg_tensor *allocate(tg_onnx_model *model, tg_dtype dtype, int rank, const int64_t *dims) {
    tg_arena *arena = model->scratch;
    return tg_arena_own_tensor(arena, tg_tensor_allocate(dtype, rank, dims, &arena->allocator, &arena->trap->error));
}

static int numbers_in(tg_dtype dtype) { return tg_dtype_is(dtype, TG_COMPLEX) ? 2 : 1; }

/* In every encoding, the low bytes of a number are the element, or its part. */
tg_tensor *tg_onnx_numbers(tg_onnx_model *model, tg_dtype dtype, int rank, const int64_t *dims,
                           tg_wire_numbers numbers) {
    tg_tensor *tensor = allocate(model, dtype, rank, dims);
    uint8_t *data = tg_tensor_data(tensor);
    size_t width = tg_dtype_size(dtype) / (size_t)numbers_in(dtype), size_bytes = tg_tensor_size_bytes(tensor);
    for (size_t at = 0; at < size_bytes; at += width) {
        uint64_t bits = 0; /* which a scalar may leave unsaid */
        tg_wire_next_number(&numbers, &bits);
        if (dtype == TG_BOOL) bits = bits != 0;
        memcpy(data + at, &bits, width);
    }
    return tensor;
}

typedef struct header {
    tg_dtype dtype;
    int rank;
    int64_t dims[TG_MAX_RANK], count, size_bytes;
} header;

static header read_header(tg_builder *b, tg_wire proto, int field, tg_dtype dtype) {
    header h = {.dtype = dtype, .count = 1};
    tg_wire_numbers dims = tg_wire_numbers_of(proto, field, TG_WIRE_VARINT);
    for (uint64_t dim; tg_wire_next_number(&dims, &dim);) {
        if (h.rank == TG_MAX_RANK) tg_fail(b, TG_UNSUPPORTED, "the rank is beyond the limit of %d", TG_MAX_RANK);
        if (dim > INT64_MAX || __builtin_mul_overflow(h.count, dim, &h.count) ||
            h.count > INT64_MAX / (int64_t)tg_dtype_size(TG_C128))
            tg_fail(b, TG_BAD_FILE, "damaged: the tensor's sizes are negative or overflow");
        h.dims[h.rank++] = (int64_t)dim;
    }
    h.size_bytes = h.count * (int64_t)tg_dtype_size(dtype);
    return h;
}

static tg_tensor *from_raw(tg_onnx_model *model, const header *h, tg_mapping *mapping, const uint8_t *raw) {
    if (h->dtype != TG_BOOL) return tg_mapping_tensor(model->scratch, mapping, h->dtype, h->rank, h->dims, raw);
    tg_tensor *tensor = allocate(model, TG_BOOL, h->rank, h->dims);
    uint8_t *data = tg_tensor_data(tensor);
    for (int64_t i = 0; i < h->count; i++) data[i] = raw[i] != 0;
    return tensor;
}

static void expect_amount(tg_builder *b, int64_t found, int64_t needed, const char *unit) {
    if (found != needed)
        tg_fail(b, TG_BAD_FILE, "damaged: the tensor holds %" PRId64 " %s, and its shape needs %" PRId64, found, unit,
                needed);
}

static tg_tensor *from_strings(tg_onnx_model *model, const header *h, tg_wire proto) {
    tg_arena *arena = model->scratch;
    TG_LIST(tg_string) strings = {0};
    for (tg_wire bytes; tg_wire_next(&proto, ONNX_TENSOR_STRINGS, &bytes);)
        TG_PUSH(arena, &strings, (tg_string){(const char *)bytes.next, bytes.end - bytes.next});
    expect_amount(model->b, strings.count, h->count, "strings");
    return tg_arena_own_tensor(
        arena, tg_tensor_create(TG_STRING, h->rank, h->dims, strings.items, &arena->allocator, &arena->trap->error));
}

static tg_tensor *from_numbers(tg_onnx_model *model, header h, tg_wire proto, int64_t code) {
    if (tg_wire_integer(proto, ONNX_TENSOR_IS_EXTERNAL, 0)) {
        tg_mapping *mapping;
        const uint8_t *data = tg_onnx_external_data(model, proto, h.size_bytes, &mapping);
        return from_raw(model, &h, mapping, data);
    }
    tg_wire raw = tg_wire_message(proto, ONNX_TENSOR_RAW);
    if (raw.next != raw.end) {
        expect_amount(model->b, raw.end - raw.next, h.size_bytes, "bytes");
        return from_raw(model, &h, model->file.mapping, raw.next);
    }
    tg_wire_numbers numbers = tg_wire_numbers_of(proto, types[code].field, types[code].encoding);
    expect_amount(model->b, tg_wire_count(numbers), h.count * numbers_in(h.dtype), "elements");
    return tg_onnx_numbers(model, h.dtype, h.rank, h.dims, numbers);
}

tg_tensor *tg_onnx_tensor(tg_onnx_model *model, tg_wire proto) {
    int64_t code = tg_wire_integer(proto, ONNX_TENSOR_DTYPE, 0);
    header h = read_header(model->b, proto, ONNX_TENSOR_DIMS, tg_onnx_dtype(model->b, code));
    return h.dtype == TG_STRING ? from_strings(model, &h, proto) : from_numbers(model, h, proto, code);
}

tg_tensor *tg_onnx_unpacked(tg_onnx_model *model, tg_wire proto, int bits, tg_dtype dtype, const tg_number *meanings) {
    enum { UINT8_CODE = 2 };
    header h = read_header(model->b, proto, ONNX_TENSOR_DIMS, dtype);
    int64_t size_bytes = (h.count * bits + 7) / 8;
    const uint8_t *bytes = tg_tensor_data(
        from_numbers(model, (header){TG_U8, 1, {size_bytes}, size_bytes, size_bytes}, proto, UINT8_CODE));
    tg_tensor *tensor = allocate(model, dtype, h.rank, h.dims);
    void *data = tg_tensor_data(tensor);
    for (int64_t i = 0; i < h.count; i++)
        tg_number_store(dtype, data, i, meanings[bytes[i * bits / 8] >> i * bits % 8 & ((1 << bits) - 1)]);
    return tensor;
}

/* Its sizes are not backed by data, so it is left to a run to fill it. */
tg_node *tg_onnx_sparse_tensor(tg_onnx_model *model, tg_wire proto) {
    tg_builder *b = model->b;
    tg_node *values = tg_build_constant(b, tg_onnx_tensor(model, tg_wire_message(proto, ONNX_SPARSE_VALUES)));
    tg_node *indices = tg_build_constant(b, tg_onnx_tensor(model, tg_wire_message(proto, ONNX_SPARSE_INDICES)));
    header h = read_header(b, proto, ONNX_SPARSE_DIMS, values->type.dtype);
    tg_shape shape = tg_shape_from_dims(&b->module->sizes, h.rank, h.dims);
    tg_node *zeros = tg_compose_full(b, &shape, h.dtype, 0);
    tg_expect_rank(b, values, "the values", 1);
    if (tg_rank_of(indices) == 1) {
        zeros = tg_compose_flatten(b, zeros);
        indices = tg_compose_expand_dims(b, indices, 1U << 1);
    }
    return tg_build_reshape(b, tg_compose_scatter_nd(b, TG_REPLACE, zeros, indices, values), &shape);
}

const char *tg_onnx_initializer_name(tg_wire proto, bool is_sparse) {
    return tg_wire_string(is_sparse ? tg_wire_message(proto, ONNX_SPARSE_VALUES) : proto, ONNX_TENSOR_NAME);
}
