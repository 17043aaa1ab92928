/* The innermost values of Arrow data. Numbers in one piece are shared, and so are the bytes of strings. */
#include <math.h>
#include <string.h>

#include "runtime/hosted/arrow/arrow.h"

/* A view starts with its length. A short string follows, and a long one says where it is. */
enum { MOST_INLINE_BYTES = 12 };
typedef struct view {
    int32_t length;
    char prefix[4];
    int32_t buffer, offset;
} view;

static bool read_view(const struct ArrowArray *array, int64_t position, tg_string *out) {
    const char *place = (const char *)array->buffers[1] + (size_t)position * sizeof(view);
    view v;
    memcpy(&v, place, sizeof v);
    *out = (tg_string){place + offsetof(view, prefix), v.length};
    if (v.length <= MOST_INLINE_BYTES) return v.length >= 0;
    const void *sizes = array->buffers[array->n_buffers - 1];
    if (v.buffer < 0 || v.buffer >= array->n_buffers - 3 || !sizes || !array->buffers[2 + v.buffer] || v.offset < 0 ||
        (int64_t)v.offset + v.length > tg_arrow_load_index(TG_I64, sizes, v.buffer))
        return false;
    out->data = (const char *)array->buffers[2 + v.buffer] + v.offset;
    return true;
}

/* The interface gives no buffer's size, so the array's last offset stands for it. */
static bool read_string(tg_arrow_type type, const struct ArrowArray *array, int64_t position, tg_string *out) {
    if (type.kind == TG_ARROW_BYTES_VIEW) return read_view(array, position, out);
    const void **buffers = array->buffers;
    if (type.kind == TG_ARROW_FIXED_BYTES) {
        *out = (tg_string){type.width ? (const char *)buffers[1] + position * type.width : NULL, type.width};
        return true;
    }
    int64_t first = tg_arrow_load_index(type.dtype, buffers[1], position),
            end = tg_arrow_load_index(type.dtype, buffers[1], position + 1);
    if (first < 0 || end < first || (end > first && !buffers[2]) ||
        end > tg_arrow_load_index(type.dtype, buffers[1], array->offset + array->length))
        return false;
    *out = (tg_string){end > first ? (const char *)buffers[2] + first : NULL, end - first};
    return true;
}

static bool copy_span(tg_arrow_reader *r, tg_arrow_type type, tg_arrow_span span, tg_tensor *to, int64_t at) {
    const uint8_t *from = span.array->buffers[1];
    if (type.kind == TG_ARROW_NUMBER) {
        size_t width = tg_dtype_size(type.dtype);
        memcpy((char *)to->data + (size_t)at * width, from + (size_t)span.first * width, (size_t)span.count * width);
        return true;
    }
    for (int64_t k = span.first; k < span.first + span.count; k++, at++) {
        if (type.kind == TG_ARROW_BOOL)
            ((uint8_t *)to->data)[at] = from[k / 8] >> k % 8 & 1;
        else if (!read_string(type, span.array, k, (tg_string *)to->data + at))
            return tg_arrow_blame(r, at, "has offsets that fall, or that reach beyond the bytes");
    }
    return true;
}

/* A float is rounded to another, and anything else must stay the same number. */
static bool convert_fill(const tg_tensor *fill, tg_dtype dtype, void *out) {
    if (fill->dtype == dtype) memcpy(out, fill->data, fill->size_bytes);
    if (!tg_dtype_is(fill->dtype, TG_PLAIN) || !tg_dtype_is(dtype, TG_PLAIN)) return fill->dtype == dtype;
    tg_number given = tg_number_load(fill->dtype, fill->data, 0);
    tg_number_store(dtype, out, 0, tg_number_cast(given, fill->dtype, dtype));
    double before = tg_number_cast(given, fill->dtype, TG_F64).f,
           after = tg_number_cast(tg_number_load(dtype, out, 0), dtype, TG_F64).f;
    return tg_dtype_is(dtype, TG_FLOAT) ? isfinite(before) == isfinite(after) : before == after;
}

static bool fill_span(tg_arrow_reader *r, int64_t count, tg_tensor *to, int64_t at) {
    tg_string element; /* the largest */
    if (!convert_fill(r->fill, to->dtype, &element))
        return tg_arrow_blame(r, at, "has a null, and its type cannot hold the fill");
    size_t width = tg_dtype_size(to->dtype);
    for (int64_t k = at; k < at + count; k++) memcpy((char *)to->data + (size_t)k * width, &element, width);
    return true;
}

static const void *find_shareable(tg_arrow_type type, const tg_arrow_spans *spans) {
    if (type.kind != TG_ARROW_NUMBER || spans->count != 1 || !spans->items->array) return NULL;
    size_t width = tg_dtype_size(type.dtype);
    const char *data = (const char *)spans->items->array->buffers[1] + (size_t)spans->items->first * width;
    return (uintptr_t)data % width == 0 ? data : NULL;
}

static tg_dtype dtype_of(const tg_arrow_reader *r, tg_arrow_type type) {
    if (type.kind == TG_ARROW_NULL) return r->fill ? r->fill->dtype : type.dtype;
    return type.kind == TG_ARROW_NUMBER || type.kind == TG_ARROW_BOOL ? type.dtype : TG_STRING;
}

tg_tensor *tg_arrow_read_leaves(tg_arrow_reader *r, tg_arrow_type type, const tg_arrow_spans *spans) {
    const void *shared = find_shareable(type, spans);
    if (shared) return tg_arrow_share(r, type.dtype, spans->element_count, shared);
    tg_tensor *tensor = tg_tensor_allocate(dtype_of(r, type), 1, &spans->element_count, r->allocator, r->error);
    bool fine = tensor, is_filled = false;
    for (int64_t i = 0, at = 0; fine && i < spans->count; at += spans->items[i++].count) {
        tg_arrow_span span = spans->items[i];
        is_filled |= !span.array;
        fine = span.array ? copy_span(r, type, span, tensor, at) : fill_span(r, span.count, tensor, at);
    }
    if (fine && tensor->dtype == TG_STRING) {
        if (is_filled)
            fine = tg_tensor_keep_text(tensor, r->error); /* the fill's bytes are the caller's */
        else
            tg_arrow_attach(r, tensor);
    }
    if (!fine) tg_tensor_release(tensor);
    return fine ? tensor : NULL;
}
