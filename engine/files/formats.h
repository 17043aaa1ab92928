/* The formats of tensor files. Everything here throws on failure, and its arena owns what it returns. */
#ifndef TG_ENGINE_FILES_FORMATS_H
#define TG_ENGINE_FILES_FORMATS_H

#include <tengra/files.h>

#include "engine/files/convert.h"
#include "engine/files/stream.h"
#include "ir/support/output.h"
#include "ir/support/text.h"

typedef struct tg_file_format tg_file_format;

struct tg_tensor_file {
    tg_trap trap;
    tg_arena arena;
    const char *path;
    tg_file_options options;
    /* Inflated, except for the formats that are read as a stream. */
    const uint8_t *bytes;
    size_t size_bytes;
    const tg_file_format *format;

    /* What the format's `index` finds, when it is first needed. */
    const char **names; /* NULL until then */
    int name_count;
    void *contents;
    const tg_file_format *indexed_as; /* what plain text has turned out to be */
};

/* One call of tg_tensor_file_read(). */
typedef struct tg_reading {
    tg_arena *arena;
    tg_tensor_file *file;
    tg_read_options options;
    tg_wanted_type type;
} tg_reading;

typedef struct tg_named_tensors {
    int count; /* only safetensors allows 0 */
    const char *const *names;
    tg_tensor *const *tensors;
} tg_named_tensors;

typedef struct tg_writing {
    tg_arena *arena;
    const char *path;
    tg_named_tensors contents;
    bool compress;
    tg_output_file *output;
} tg_writing;

struct tg_file_format {
    const char *name, *other_extension;
    /* By the first bytes. NULL for a format that goes by its extension. */
    bool (*recognises)(const uint8_t *bytes, size_t size_bytes);
    bool is_streamed; /* it reads gzipped bytes as they are inflated */
    /* Optional. Sets the file's contents, and then its names. */
    void (*index)(tg_tensor_file *file);
    bool (*has)(tg_arena *arena, const tg_tensor_file *file, const char *name); /* with `index` */
    /* The result need not have the wanted type yet. */
    tg_tensor *(*read)(tg_reading *r);

    void (*write)(tg_writing *w); /* optional */
    bool writes_several, writes_ragged;
    bool writes_parts; /* it is given what it cannot write whole as dense parts */
};

extern const tg_file_format tg_npy_format, tg_npz_format, tg_safetensors_format, tg_idx_format, tg_pb_format,
    tg_png_format, tg_jpeg_format, tg_json_format, tg_csv_format, tg_tsv_format, tg_txt_format, tg_bytes_format,
    tg_unnamed_text_format;

/* ---- formats.c ---- */

/* Throws if there is none. */
const tg_file_format *tg_format_called(tg_arena *arena, const char *path, const char *name);
/* NULL if the extension, before any .gz, is not known. */
const tg_file_format *tg_format_of_path(const char *path);
bool tg_is_gzip_path(const char *path);
/* Sets the file's format, and inflates its bytes if that needs it. */
void tg_choose_format(tg_tensor_file *file);

/* ---- archive.c ---- */

/* Runs the format's `index`, once. */
void tg_index_file(tg_tensor_file *file);
/* Gives the file room for that many names. */
void tg_reserve_names(tg_tensor_file *file, int count);
/* As in "'a', 'b'". */
const char *tg_list_names(tg_arena *arena, const tg_tensor_file *file);
bool tg_archive_has(tg_arena *arena, const tg_tensor_file *file, const char *name);
typedef tg_tensor *tg_entry_reader(tg_reading *r, int index);
tg_tensor *tg_read_archive(tg_reading *r, tg_entry_reader *read_entry);
/* With the parts of sparse tensors in their place, and those of ragged ones unless `keeps_ragged`. */
tg_named_tensors tg_split_into_parts(tg_arena *arena, const tg_named_tensors *wholes, bool keeps_ragged);

/* ---- image.c ---- */

/* Throws if the file is an image of a kind that is not decoded. */
void tg_refuse_other_images(tg_arena *arena, const tg_tensor_file *file);

/* ---- npy.c ---- */

tg_tensor *tg_npy_read(tg_stream *stream);

typedef struct tg_npy_plan {
    const tg_tensor *tensor;
    tg_text header;
    tg_file_layout layout;
    uint64_t size_bytes; /* of the file */
} tg_npy_plan;

tg_npy_plan tg_npy_prepare(tg_writing *w, int index);
void tg_npy_emit(const tg_npy_plan *plan, void (*write)(void *sink, const void *bytes, size_t size_bytes), void *sink);

/* ---- safetensors.c ---- */

/* All of its tensors, whatever the extension. */
tg_named_tensors tg_safetensors_parse(tg_arena *arena, const char *path);
bool tg_safetensors_holds(tg_dtype dtype);

/* ---- save.c ---- */

/* Replaces `path` in one step, and waits for the disk. */
void tg_write_tensors(tg_arena *arena, const char *path, const tg_file_format *format, const tg_named_tensors *contents,
                      bool compress);
/* Throws "PATH: cannot write 'NAME': message". */
_Noreturn void tg_refuse_tensor(const tg_writing *w, int index, const char *format, ...) TG_PRINTF(3);

/* ---- checkpoint.c ---- */

/* `names` may be NULL. */
typedef struct tg_named_variables {
    int count;
    const char *const *names;
    tg_variable *const *variables;
} tg_named_variables;

void tg_save_variables(tg_arena *arena, const char *path, const tg_named_variables *state);
void tg_restore_variables(tg_arena *arena, const char *path, const tg_named_variables *state);

#endif
