#include "engine/files/stream.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files are read and written for little-endian hosts");

void tg_stream_fail(tg_stream *stream, tg_status status, const char *format, ...) {
    tg_error reason;
    va_list arguments;
    va_start(arguments, format);
    tg_error_set_v(&reason, status, format, arguments);
    va_end(arguments);
    tg_throw(stream->arena->trap, status, "%s: %s", stream->name, reason.message);
}

void tg_stream_read(tg_stream *stream, void *buffer, size_t size_bytes, const char *what) {
    if (size_bytes > stream->most_bytes || (size_bytes && stream->read(stream, buffer, size_bytes) < size_bytes))
        tg_stream_fail(stream, TG_BAD_FILE, "truncated: the file ends inside %s", what);
    stream->most_bytes -= size_bytes;
}

typedef struct memory {
    const uint8_t *next, *end;
    z_stream inflater;
    bool inside_member;
} memory;

static size_t read_plain(tg_stream *stream, void *buffer, size_t size_bytes) {
    memory *source = stream->source;
    size_t count = (size_t)tg_min((int64_t)size_bytes, source->end - source->next);
    memcpy(buffer, source->next, count);
    source->next += count;
    return count;
}

/* A gzip file is any number of members, each with its own checksum. */
static size_t read_gzipped(tg_stream *stream, void *buffer, size_t size_bytes) {
    memory *source = stream->source;
    z_stream *inflater = &source->inflater;
    uint8_t *const begin = buffer, *const end = begin + size_bytes;
    inflater->next_out = begin;
    while (inflater->next_out < end && (source->inside_member || inflater->next_in < source->end)) {
        inflater->avail_in = (uInt)tg_min(source->end - inflater->next_in, UINT_MAX);
        inflater->avail_out = (uInt)tg_min(end - inflater->next_out, UINT_MAX);
        int result = inflate(inflater, Z_NO_FLUSH);
        if (result == Z_BUF_ERROR) tg_stream_fail(stream, TG_BAD_FILE, "truncated: the gzip data ends early");
        if (result != Z_OK && result != Z_STREAM_END)
            tg_stream_fail(stream, TG_BAD_FILE, "damaged gzip data: %s",
                           inflater->msg ? inflater->msg : zError(result));
        source->inside_member = result == Z_OK;
        if (result == Z_STREAM_END) inflateReset(inflater);
    }
    return (size_t)(inflater->next_out - begin);
}

/* zlib's state is all in the arena, so it needs no inflateEnd(). */
static void *zlib_allocate(void *arena, uInt count, uInt size_bytes) {
    return tg_arena_array(arena, count, size_bytes);
}
static void zlib_release(void *arena, void *block) { (void)arena, (void)block; }

tg_stream tg_stream_over(tg_arena *arena, const char *name, const uint8_t *bytes, size_t size_bytes) {
    memory *source = TG_NEW(arena, memory, 1);
    *source = (memory){.next = bytes, .end = bytes + size_bytes};
    return (tg_stream){arena, name, size_bytes, read_plain, source};
}

tg_stream tg_stream_open(tg_arena *arena, const char *name, const uint8_t *bytes, size_t size_bytes) {
    enum { GZIP_WRAPPER = 16 };
    tg_stream plain = tg_stream_over(arena, name, bytes, size_bytes);
    if (size_bytes < 2 || memcmp(bytes, "\x1f\x8b", 2) != 0) return plain;

    memory *source = plain.source;
    source->inflater = (z_stream){.next_in = bytes, .zalloc = zlib_allocate, .zfree = zlib_release, .opaque = arena};
    int result = inflateInit2(&source->inflater, GZIP_WRAPPER + MAX_WBITS);
    if (result != Z_OK) tg_throw(arena->trap, TG_INTERNAL, "%s: cannot start zlib: %s", name, zError(result));
    return (tg_stream){arena, name, (uint64_t)size_bytes * TG_LARGEST_DEFLATE_RATIO, read_gzipped, source};
}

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

static tg_tensor *allocate(tg_arena *arena, const tg_file_layout *layout) {
    return tg_arena_own_tensor(
        arena, tg_tensor_allocate(layout->dtype, layout->rank, layout->dims, &arena->allocator, &arena->trap->error));
}

static tg_tensor *to_row_major(tg_arena *arena, const tg_file_layout *layout, const tg_tensor *columns) {
    tg_tensor *rows = allocate(arena, layout);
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
    int64_t size_bytes = (int64_t)tg_dtype_size(layout->dtype);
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

tg_tensor *tg_stream_read_elements(tg_stream *stream, const tg_file_layout *layout) {
    size_t size_bytes = claimed_bytes(stream, layout);
    tg_tensor *tensor = allocate(stream->arena, layout);
    tg_stream_read(stream, tg_tensor_data(tensor), size_bytes, "its data");
    uint8_t extra; /* reaching the end also has the checksum tested */
    if (stream->read(stream, &extra, 1))
        tg_stream_fail(stream, TG_BAD_FILE,
                       "damaged: the file holds more than the %zu bytes of data that its header claims", size_bytes);
    if (layout->big_endian) swap_bytes(tensor);
    if (layout->dtype == TG_BOOL) normalise_bools(tensor);
    return layout->column_major && layout->rank > 1 ? to_row_major(stream->arena, layout, tensor) : tensor;
}
