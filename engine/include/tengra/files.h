/* Tensors in files, which docs/files.md describes. Reading recognises a binary format by its content and a text format
 * by its extension, and writing chooses one by the extension. Any of them may be gzipped. */
#ifndef TENGRA_FILES_H
#define TENGRA_FILES_H

#include <tengra/variable.h>

/* ---- Reading ---- */

/* The tensor in a .npy, IDX or ONNX .pb file, in JSON, or in an .npz or safetensors archive that holds one; a CSV or
 * TSV table; the lines of a .txt file; or a PNG or JPEG image, as u8[height, width, channels] (u16 from a 16-bit PNG).
 * The caller owns the result, which does not depend on the file. Returns NULL on failure. */
TG_API tg_tensor *tg_tensor_load(const char *path, const tg_allocator *allocator, tg_error *error);

/* The same, except that from a file of several tensors or columns it reads the one called `name`. */
TG_API tg_tensor *tg_tensor_load_named(const char *path, const char *name, const tg_allocator *allocator,
                                       tg_error *error);

/* An open file, for reading with options or for reading several tensors. One thread may use it at a time. */
typedef struct tg_tensor_file tg_tensor_file;

typedef enum tg_table_header { TG_HEADER_DETECTED, TG_HEADER_PRESENT, TG_HEADER_ABSENT } tg_table_header;

/* By default, each of these is found from the file. Where that would be a guess, the error names the one to set. */
typedef struct tg_file_options {
    size_t size;
    const tg_allocator *allocator;
    /* "npy", "npz", "safetensors", "idx", "pb", "png", "jpeg", "json", "csv", "tsv", "txt", or "bytes" for the whole
     * file as one string. */
    const char *format;
    const char *encoding; /* of text with no byte-order mark, as iconv names it. The default is UTF-8. */

    /* For a table: */
    int64_t skip_lines; /* above it */
    int64_t max_rows;   /* of data */
    tg_table_header header;
    char delimiter, decimal;
    bool ignore_quotes; /* they are ordinary characters */
} tg_file_options;

/* Both return NULL on failure. The second does not copy the bytes, which must outlive it; its `name` stands for a path,
 * in messages and for the extension. */
TG_API tg_tensor_file *tg_tensor_file_open(const char *path, const tg_file_options *options, tg_error *error);
TG_API tg_tensor_file *tg_tensor_file_open_bytes(const char *name, const void *bytes, size_t size_bytes,
                                                 const tg_file_options *options, tg_error *error);
/* Accepts NULL. */
TG_API void tg_tensor_file_close(tg_tensor_file *file);

/* The names of an archive's entries, a table's columns or a JSON object's members, and then NULL. They last as long as
 * the file. Other files have none. Returns NULL on failure. */
TG_API const char *const *tg_tensor_file_names(tg_tensor_file *file, tg_error *error);
/* Whether `name` is one of those, or names a ragged or sparse tensor that is there as parts. False on failure. */
TG_API bool tg_tensor_file_has(tg_tensor_file *file, const char *name);

typedef struct tg_read_options {
    size_t size;
    /* What to read. Of a table: a column, or several with commas between. By default, all of the file. */
    const char *name;
    /* If there is nothing of that name, a file of one tensor gives it, and so does a table that `type` fits. */
    bool name_is_optional;
    /* A dtype, or a type as a tg_port spells it: "f32", "u8[?, ?, 3]", "i32[batch, ragged]". Elements are converted,
     * and floats round, but overflow or a dropped fraction is TG_BAD_CONVERSION. The sizes also choose an image's
     * channels, and the rank of what text holds. */
    const char *type;
    const char *blank;     /* the text that stands in for an empty cell or a JSON null, which is otherwise an error */
    const char *time_unit; /* in which ISO 8601 times count from 1970 UTC: "s" (the default), "ms", "us" or "ns" */
} tg_read_options;

/* The caller owns the result, which does not depend on the file. Returns NULL on failure. */
TG_API tg_tensor *tg_tensor_file_read(tg_tensor_file *file, const tg_read_options *options, tg_error *error);

/* ---- Writing ---- */

typedef struct tg_write_options {
    size_t size;
    const tg_allocator *allocator;
    const char *format; /* in place of the extension's, named as for reading */
    bool compress;      /* the entries of an .npz */
} tg_write_options;

/* Writes named tensors as .npz, .safetensors, .json, or the columns of .csv or .tsv; or a single one, which may also be
 * .npy, .pb, .png or .txt. A further .gz compresses the file. It appears whole or not at all: after a failure, whatever
 * was at `path` is still there. An archive holds a ragged or sparse tensor as its parts, such as "x.row_splits". */
TG_API tg_status tg_tensor_file_write(const char *path, int count, const char *const *names, tg_tensor *const *tensors,
                                      const tg_write_options *options, tg_error *error);

/* The same with no options. */
TG_API tg_status tg_tensor_save_named(const char *path, int count, const char *const *names, tg_tensor *const *tensors,
                                      const tg_allocator *allocator, tg_error *error);

/* The same for one tensor, which in an archive is called "arr_0". */
TG_API tg_status tg_tensor_save(const char *path, tg_tensor *tensor, const tg_allocator *allocator, tg_error *error);

/* ---- Weights and checkpoints ---- */

/* Shows each tensor of a safetensors file to `visit`, once all have been read. It retains those that it wants. */
typedef void tg_tensor_visitor(void *user, const char *name, tg_tensor *tensor);
TG_API tg_status tg_safetensors_read(const char *path, tg_tensor_visitor *visit, void *user,
                                     const tg_allocator *allocator, tg_error *error);
/* As tg_tensor_save_named(), whatever the extension, and there may be no tensors. It waits for the disk. */
TG_API tg_status tg_safetensors_write(const char *path, int count, const char *const *names, tg_tensor *const *tensors,
                                      const tg_allocator *allocator, tg_error *error);

/* Writes what the variables all hold at one moment, as safetensors. With NULL for `names` they go by their own, which
 * must differ. A random state is a variable too, and tg_optimizer_variables() lists an optimizer's. */
TG_API tg_status tg_checkpoint_save(const char *path, int count, const char *const *names,
                                    tg_variable *const *variables, const tg_allocator *allocator, tg_error *error);
/* Sets them all at one moment, or none if one is missing or has another type. The file may hold more. */
TG_API tg_status tg_checkpoint_restore(const char *path, int count, const char *const *names,
                                       tg_variable *const *variables, const tg_allocator *allocator, tg_error *error);

#endif
