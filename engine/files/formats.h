/* The formats of tensor files. Everything here throws on failure, and its arena owns what it returns. */
#ifndef TG_ENGINE_FILES_FORMATS_H
#define TG_ENGINE_FILES_FORMATS_H

#include "engine/files/stream.h"
#include "ir/support/mapping.h"
#include "ir/support/text.h"

/* A file's first bytes, which tell the formats apart. */
enum { TG_MAGIC_BYTES = 4 };

/* Reads .npy or IDX, whichever the stream holds. */
tg_tensor *tg_read_tensor(tg_stream *stream);

/* Given the magic, these read the rest of the header. They return false, having read nothing, for another format's. */
bool tg_npy_read_header(tg_stream *stream, const uint8_t magic[TG_MAGIC_BYTES], tg_file_layout *out_layout);
bool tg_idx_read_header(tg_stream *stream, const uint8_t magic[TG_MAGIC_BYTES], tg_file_layout *out_layout);

/* The entry called `name`, or the only one. `name` may be NULL. */
tg_tensor *tg_npz_read(tg_arena *arena, const char *path, const tg_mapping *file, const char *name);

typedef struct tg_named_tensors {
    int count; /* at least 1 */
    const char *const *names;
    tg_tensor *const *tensors;
} tg_named_tensors;

/* What precedes the data of tensor number `index` in a .npy file. */
tg_text tg_npy_header(tg_arena *arena, const char *path, const tg_named_tensors *contents, int index);

/* Both replace `path` in one step. */
void tg_npy_write(tg_arena *arena, const char *path, const tg_named_tensors *contents);
void tg_npz_write(tg_arena *arena, const char *path, const tg_named_tensors *contents);

#endif
