/* Sharing columns with other libraries through the Arrow C data interface, with no copy where the layouts agree.
 *
 *     tg_arrow *table = tg_arrow_import_stream(&stream, NULL, &error);
 *     tg_arrow *column = tg_arrow_column(table, 0, &error);
 *     tg_tensor *tensor = tg_tensor_from_arrow(column, NULL, &error);
 *     tg_arrow_release(column);
 *     tg_arrow_release(table);
 *
 * A call that fails returns NULL, and one that is given NULL leaves the error as it is, so it is enough to check the
 * last. The structs have the guards that their specification sets, so this header works beside Arrow's own. */
#ifndef TENGRA_ARROW_H
#define TENGRA_ARROW_H

#include <tengra/tensor.h>

#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    struct ArrowSchema **children, *dictionary;
    void (*release)(struct ArrowSchema *self);
    void *private_data;
};

struct ArrowArray {
    int64_t length, null_count, offset, n_buffers, n_children;
    const void **buffers;
    struct ArrowArray **children, *dictionary;
    void (*release)(struct ArrowArray *self);
    void *private_data;
};

#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *self, struct ArrowSchema *out);
    int (*get_next)(struct ArrowArrayStream *self, struct ArrowArray *out);
    const char *(*get_last_error)(struct ArrowArrayStream *self);
    void (*release)(struct ArrowArrayStream *self);
    void *private_data;
};

#endif

/* An array or a table, in any number of chunks; or one of its columns. It is immutable, so threads may share it. */
typedef struct tg_arrow tg_arrow;

/* These take over the structs, even if they fail. The second reads the stream to its end. */
TG_API tg_arrow *tg_arrow_import(struct ArrowSchema *schema, struct ArrowArray *array, const tg_allocator *allocator,
                                 tg_error *error);
TG_API tg_arrow *tg_arrow_import_stream(struct ArrowArrayStream *stream, const tg_allocator *allocator,
                                        tg_error *error);
/* The producer gets its memory back once the columns and the tensors that share it are gone too. Accepts NULL. */
TG_API void tg_arrow_release(tg_arrow *arrow);

/* A table, a struct, a map and lists of structs have columns. The count is -1 for anything else. A name is borrowed,
 * and NULL if `index` is out of range. A column is the caller's to release. */
TG_API int tg_arrow_column_count(const tg_arrow *arrow);
TG_API const char *tg_arrow_column_name(const tg_arrow *arrow, int index);
TG_API tg_arrow *tg_arrow_column(tg_arrow *arrow, int index, tg_error *error);

/* The values of what has no columns. A list is a ragged axis, and a list of a fixed size a dense one. Times are their
 * integers, and a dictionary is looked up. A null is an error that names its row, unless there is a `fill`: a scalar on
 * the host that takes its place, and makes a null list an empty row. The tensor must not be written to. */
TG_API tg_tensor *tg_tensor_from_arrow(tg_arrow *arrow, tg_tensor *fill, tg_error *error);

/* Lends a dense or ragged tensor, with at least one axis, until the structs are released. Strings are Arrow's large
 * strings if all are UTF-8, and otherwise large binaries. A tensor on a GPU is copied to the host. */
TG_API tg_status tg_tensor_to_arrow(tg_tensor *tensor, struct ArrowSchema *out_schema, struct ArrowArray *out_array,
                                    tg_error *error);

#endif
