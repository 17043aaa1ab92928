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
    int count; /* only safetensors allows 0 */
    const char *const *names;
    tg_tensor *const *tensors;
} tg_named_tensors;

/* What precedes the data of tensor number `index` in a .npy file. */
tg_text tg_npy_header(tg_arena *arena, const char *path, const tg_named_tensors *contents, int index);

/* Both replace `path` in one step. */
void tg_npy_write(tg_arena *arena, const char *path, const tg_named_tensors *contents);
void tg_npz_write(tg_arena *arena, const char *path, const tg_named_tensors *contents);

bool tg_is_safetensors(const tg_mapping *file);
/* All of its tensors, or if `only` is not NULL and there are several, the one of that name. */
tg_named_tensors tg_safetensors_parse(tg_arena *arena, const char *path, const tg_mapping *file, const char *only);
void tg_safetensors_store(tg_arena *arena, const char *path, const tg_named_tensors *contents);

/* `names` may be NULL. */
typedef struct tg_named_variables {
    int count;
    const char *const *names;
    tg_variable *const *variables;
} tg_named_variables;

void tg_save_variables(tg_arena *arena, const char *path, const tg_named_variables *state);
void tg_restore_variables(tg_arena *arena, const char *path, const tg_named_variables *state);

#endif
