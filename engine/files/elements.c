/* The elements that follow a binary format's header, in whichever order of bytes and of axes it has them. */
#include <inttypes.h>
#include <string.h>
#include <utf8proc.h>

#include "engine/files/convert.h"
#include "engine/files/stream.h"

static void swap_bytes(tg_tensor *tensor) {
    size_t width = tg_dtype_alignment(tg_tensor_dtype(tensor)), size_bytes = tg_tensor_size_bytes(tensor);
    uint8_t *bytes = tg_tensor_data(tensor);
    for (size_t at = 0; width > 1 && at < size_bytes; at += width)
        for (size_t low = at, high = at + width - 1; low < high; low++, high--) {
            uint8_t byte = bytes[low];
            bytes[low] = bytes[high];
            bytes[high] = byte;
        }
}

static void normalise_bools(tg_tensor *tensor) {
    uint8_t *bytes = tg_tensor_data(tensor);
    for (size_t i = 0, count = tg_tensor_size_bytes(tensor); i < count; i++) bytes[i] = bytes[i] != 0;
}

static tg_tensor *to_row_major(tg_arena *arena, const tg_file_layout *layout, const tg_tensor *columns) {
    tg_tensor *rows = tg_new_tensor(arena, layout->dtype, layout->rank, layout->dims);
    const uint8_t *from = tg_tensor_data(columns);
    uint8_t *to = tg_tensor_data(rows);
    int64_t width = (int64_t)tg_dtype_size(layout->dtype), count = tg_tensor_element_count(rows);
    for (int64_t source = 0; source < count; source++) {
        int64_t target = 0, rest = source;
        for (int axis = 0; axis < layout->rank; axis++) {
            target = target * layout->dims[axis] + rest % layout->dims[axis];
            rest /= layout->dims[axis];
        }
        memcpy(to + target * width, from + source * width, (size_t)width);
    }
    return rows;
}

/* Refuses a header that claims more than the file can hold, before anything is allocated for it. */
static size_t claimed_bytes(tg_stream *stream, const tg_file_layout *layout) {
    int64_t size_bytes = tg_element_bytes(layout);
    bool empty = false;
    for (int axis = 0; axis < layout->rank; axis++) {
        empty |= layout->dims[axis] == 0;
        if (__builtin_mul_overflow(size_bytes, tg_max(layout->dims[axis], 1), &size_bytes))
            tg_stream_fail(stream, TG_BAD_FILE, "damaged: the sizes in the header overflow");
    }
    if (!empty && (uint64_t)size_bytes > stream->most_bytes)
        tg_stream_fail(stream, TG_BAD_FILE,
                       "truncated: the file is too short for the %" PRId64 " bytes of data that its header claims",
                       size_bytes);
    return empty ? 0 : (size_t)size_bytes;
}

/* In place, since no code point takes more than its 4 bytes. Returns the length. */
static int64_t encode_as_utf8(tg_stream *stream, int32_t *units, int64_t count) {
    uint8_t *begin = (uint8_t *)units, *end = begin;
    for (int64_t i = 0; i < count; i++) {
        if (!utf8proc_codepoint_valid(units[i]))
            tg_stream_fail(stream, TG_BAD_FILE, "damaged: a string holds 0x%" PRIx32 ", which is no character",
                           (uint32_t)units[i]);
        end += utf8proc_encode_char(units[i], end);
    }
    return end - begin;
}

/* They point into `units`. */
static tg_tensor *cut_strings(tg_stream *stream, const tg_file_layout *layout, tg_tensor *units) {
    tg_tensor *tensor = tg_new_tensor(stream->arena, TG_STRING, layout->rank, layout->dims);
    tg_string *strings = tg_tensor_data(tensor);
    for (int64_t i = 0, count = tg_tensor_element_count(tensor); i < count; i++) {
        void *start = (char *)tg_tensor_data(units) + i * tg_element_bytes(layout);
        tg_string string = {start, layout->string_units};
        if (layout->is_unicode) string.length = encode_as_utf8(stream, start, layout->string_units);
        while (string.length && !string.data[string.length - 1]) string.length--;
        strings[i] = string;
    }
    return tensor;
}

static tg_tensor *allocate(tg_arena *arena, const tg_file_layout *layout, size_t size_bytes) {
    if (layout->dtype != TG_STRING) return tg_new_tensor(arena, layout->dtype, layout->rank, layout->dims);
    tg_dtype unit = layout->is_unicode ? TG_I32 : TG_U8;
    return tg_new_tensor(arena, unit, 1, (int64_t[]){(int64_t)(size_bytes / tg_dtype_size(unit))});
}

tg_tensor *tg_stream_read_elements(tg_stream *stream, const tg_file_layout *layout) {
    size_t size_bytes = claimed_bytes(stream, layout);
    tg_tensor *tensor = allocate(stream->arena, layout, size_bytes);
    tg_stream_read(stream, tg_tensor_data(tensor), size_bytes, "its data");
    uint8_t extra; /* reaching the end also has the checksum tested */
    if (stream->read(stream, &extra, 1))
        tg_stream_fail(stream, TG_BAD_FILE,
                       "damaged: the file holds more than the %zu bytes of data that its header claims", size_bytes);
    if (layout->big_endian) swap_bytes(tensor);
    if (layout->dtype == TG_BOOL) normalise_bools(tensor);
    if (layout->dtype == TG_STRING) tensor = cut_strings(stream, layout, tensor);
    if (layout->column_major && layout->rank > 1) tensor = to_row_major(stream->arena, layout, tensor);
    return tg_keep_strings(stream->arena, tensor);
}
