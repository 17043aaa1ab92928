/* Bytes read in order from memory, a gzip file or an archive, so that a format is parsed once for all three. */
#ifndef TG_ENGINE_FILES_STREAM_H
#define TG_ENGINE_FILES_STREAM_H

#include "ir/support/output.h"

/* No deflated data grows by more, which bounds what a compressed file's header may claim. */
enum { TG_LARGEST_DEFLATE_RATIO = 1032 };

typedef struct tg_stream tg_stream;
struct tg_stream {
    tg_arena *arena;
    const char *name;    /* what errors start with */
    uint64_t most_bytes; /* no more than this remain */
    /* Gives fewer bytes than were asked for only at the end. */
    size_t (*read)(tg_stream *stream, void *buffer, size_t size_bytes);
    void *source;
};

tg_stream tg_stream_over(tg_arena *arena, const char *name, const uint8_t *bytes, size_t size_bytes);
/* The same, but it inflates the bytes if they are gzipped. */
tg_stream tg_stream_open(tg_arena *arena, const char *name, const uint8_t *bytes, size_t size_bytes);

/* Replaces gzipped bytes by what they inflate to, and leaves others. */
void tg_inflate(tg_arena *arena, const char *name, const uint8_t **bytes, size_t *size_bytes);
void tg_write_gzipped(tg_output_file *output, const uint8_t *bytes, size_t size_bytes);

/* Both throw "NAME: message". */
_Noreturn void tg_file_fail(tg_arena *arena, const char *name, tg_status status, const char *format, ...) TG_PRINTF(4);
#define tg_stream_fail(stream, ...) tg_file_fail((stream)->arena, (stream)->name, __VA_ARGS__)
/* Throws if the stream ends first, inside `what`. */
void tg_stream_read(tg_stream *stream, void *buffer, size_t size_bytes, const char *what);

/* How a file lays out its elements. */
typedef struct tg_file_layout {
    tg_dtype dtype;
    int rank;
    int64_t dims[TG_MAX_RANK];
    bool big_endian, column_major;
    /* A string is so many units, of which the last may be zeros that do not count. A unit is a byte, or a code point.
     */
    int64_t string_units;
    bool is_unicode;
} tg_file_layout;

static inline int64_t tg_element_bytes(const tg_file_layout *layout) {
    if (layout->dtype != TG_STRING) return (int64_t)tg_dtype_size(layout->dtype);
    return layout->string_units * (layout->is_unicode ? (int64_t)sizeof(int32_t) : 1);
}

/* Reads the rest of the stream, which must be exactly these elements. The stream's arena owns the result. */
tg_tensor *tg_stream_read_elements(tg_stream *stream, const tg_file_layout *layout);

#endif
