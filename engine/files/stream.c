#include "engine/files/stream.h"

#include <limits.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

enum { GZIP_WRAPPER = 16, PART_BYTES = 1 << 16 };

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files are read and written for little-endian hosts");

void tg_file_fail(tg_arena *arena, const char *name, tg_status status, const char *format, ...) {
    tg_error reason;
    va_list arguments;
    va_start(arguments, format);
    tg_error_set_v(&reason, status, format, arguments);
    va_end(arguments);
    tg_throw(arena->trap, status, "%s: %s", name, reason.message);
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

/* A safetensors file can start with the same two bytes, but then has a brace where gzip has none. */
static bool is_gzipped(const uint8_t *bytes, size_t size_bytes) {
    enum { BRACE_AT = 8 };
    return size_bytes >= 2 && memcmp(bytes, "\x1f\x8b", 2) == 0 && (size_bytes <= BRACE_AT || bytes[BRACE_AT] != '{');
}

tg_stream tg_stream_open(tg_arena *arena, const char *name, const uint8_t *bytes, size_t size_bytes) {
    tg_stream plain = tg_stream_over(arena, name, bytes, size_bytes);
    if (!is_gzipped(bytes, size_bytes)) return plain;

    memory *source = plain.source;
    source->inflater = (z_stream){.next_in = bytes, .zalloc = zlib_allocate, .zfree = zlib_release, .opaque = arena};
    int result = inflateInit2(&source->inflater, GZIP_WRAPPER + MAX_WBITS);
    if (result != Z_OK) tg_throw(arena->trap, TG_INTERNAL, "%s: cannot start zlib: %s", name, zError(result));
    return (tg_stream){arena, name, (uint64_t)size_bytes * TG_LARGEST_DEFLATE_RATIO, read_gzipped, source};
}

/* The first pass measures and finds any damage, so that no memory is taken on the file's word. */
void tg_inflate(tg_arena *arena, const char *name, const uint8_t **bytes, size_t *size_bytes) {
    if (!is_gzipped(*bytes, *size_bytes)) return;
    tg_stream stream = tg_stream_open(arena, name, *bytes, *size_bytes);
    uint8_t *part = TG_NEW(arena, uint8_t, PART_BYTES);
    size_t total = 0;
    for (size_t count; (count = stream.read(&stream, part, PART_BYTES));) total += count;
    stream = tg_stream_open(arena, name, *bytes, *size_bytes);
    uint8_t *inflated = TG_NEW(arena, uint8_t, total);
    tg_stream_read(&stream, inflated, total, "its data");
    *bytes = inflated;
    *size_bytes = total;
}

void tg_write_gzipped(tg_output_file *output, const uint8_t *bytes, size_t size_bytes) {
    tg_arena *arena = output->arena;
    z_stream deflater = {.next_in = bytes, .zalloc = zlib_allocate, .zfree = zlib_release, .opaque = arena};
    int result = deflateInit2(&deflater, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WRAPPER + MAX_WBITS, MAX_MEM_LEVEL,
                              Z_DEFAULT_STRATEGY);
    uint8_t *part = TG_NEW(arena, uint8_t, PART_BYTES);
    while (result == Z_OK) {
        int64_t left = bytes + size_bytes - deflater.next_in;
        deflater.avail_in = (uInt)tg_min(left, UINT_MAX);
        deflater.next_out = part;
        deflater.avail_out = PART_BYTES;
        result = deflate(&deflater, left > UINT_MAX ? Z_NO_FLUSH : Z_FINISH);
        tg_output_write(output, part, PART_BYTES - deflater.avail_out);
    }
    if (result != Z_STREAM_END) tg_file_fail(arena, output->path, TG_INTERNAL, "zlib failed: %s", zError(result));
}
