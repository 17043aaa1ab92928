/* Bytes read in order from memory, a gzip file or an archive, so that a format is parsed once for all three. */
#ifndef TG_ENGINE_FILES_STREAM_H
#define TG_ENGINE_FILES_STREAM_H

#include "ir/support/arena.h"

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

/* Throws "NAME: message". */
_Noreturn void tg_stream_fail(tg_stream *stream, tg_status status, const char *format, ...) TG_PRINTF(3);
/* Throws if the stream ends first, inside `what`. */
void tg_stream_read(tg_stream *stream, void *buffer, size_t size_bytes, const char *what);

/* How a file lays out its elements. */
typedef struct tg_file_layout {
    tg_dtype dtype;
    int rank;
    int64_t dims[TG_MAX_RANK];
    bool big_endian, column_major;
} tg_file_layout;

/* Reads the rest of the stream, which must be exactly these elements. The stream's arena owns the result. */
tg_tensor *tg_stream_read_elements(tg_stream *stream, const tg_file_layout *layout);

#endif
