/* What importing and exporting through Arrow share: its types, and data that has been taken over. */
#ifndef TG_RUNTIME_HOSTED_ARROW_ARROW_H
#define TG_RUNTIME_HOSTED_ARROW_ARROW_H

#include <tengra/arrow.h>

#include "runtime/irregular.h"

/* ---- types.c ---- */

typedef enum tg_arrow_kind {
    TG_ARROW_UNKNOWN,
    TG_ARROW_NULL,
    TG_ARROW_NUMBER,
    TG_ARROW_BOOL,
    TG_ARROW_BYTES,
    TG_ARROW_FIXED_BYTES,
    TG_ARROW_BYTES_VIEW,
    TG_ARROW_LIST,
    TG_ARROW_FIXED_LIST,
    TG_ARROW_LIST_VIEW,
    TG_ARROW_STRUCT
} tg_arrow_kind;

/* A dictionary has the type of its indices. */
typedef struct tg_arrow_type {
    tg_arrow_kind kind;
    tg_dtype dtype; /* of its elements, or of its offsets if it has those */
    int64_t width;  /* of a list or a string of a fixed size */
} tg_arrow_type;

tg_arrow_type tg_arrow_type_of(const struct ArrowSchema *schema);
/* NULL if Arrow has no such numbers. */
const char *tg_arrow_format_of(tg_dtype dtype);

/* ---- source.c ---- */

/* Of lists, structs and dictionaries within each other. */
enum { TG_ARROW_MOST_LEVELS = 32 };

/* A root owns the schema and the chunks, whose structure has been checked. A column takes one more turn than its parent
 * on the way down from the root's schema. */
struct tg_arrow {
    atomic_long references;
    tg_allocator allocator;
    tg_arrow *root; /* a column holds a reference to it */
    int turn_count;
    int turns[TG_ARROW_MOST_LEVELS]; /* the field to take at each struct */

    struct ArrowSchema schema;
    struct ArrowArray *chunks;
    int64_t chunk_count, chunk_capacity;
};

tg_arrow *tg_arrow_retain(tg_arrow *arrow);
/* The items, where they have room for one more. NULL on failure, which leaves them as they were. */
void *tg_arrow_grow(void *items, int64_t count, int64_t *capacity, size_t item_bytes, const tg_allocator *allocator,
                    tg_error *error);
/* Adds ` of column "a.b"` to the message, if it is a column. */
void tg_arrow_append_column(const tg_arrow *arrow, tg_error *error);

/* ---- import.c ---- */

/* Consecutive elements of an array, counted from the start of its buffers. They are all null if `array` is NULL. */
typedef struct tg_arrow_span {
    const struct ArrowArray *array;
    int64_t first, count;
} tg_arrow_span;

/* The elements that one axis of a tensor is made of, in order. A span with an array holds no null. */
typedef struct tg_arrow_spans {
    tg_arrow_span *items;
    int64_t count, capacity, element_count;
    bool all_null; /* by their type */
} tg_arrow_spans;

typedef struct tg_arrow_reader {
    tg_arrow *arrow;
    const tg_tensor *fill;
    const tg_allocator *allocator;
    tg_error *error;
    /* What is wrong with one element, and its position. Each level on the way out turns that into one of its own. */
    const char *fault;
    int64_t fault_at;
} tg_arrow_reader;

static inline bool tg_arrow_blame(tg_arrow_reader *r, int64_t position, const char *fault) {
    r->fault = fault;
    r->fault_at = position;
    return false;
}

/* Buffers need not be aligned. An unsigned 64-bit one that is too large comes out negative. */
int64_t tg_arrow_load_index(tg_dtype dtype, const void *buffer, int64_t position);
/* A vector over a buffer of the reader's data. */
tg_tensor *tg_arrow_share(tg_arrow_reader *r, tg_dtype dtype, int64_t count, const void *data);
/* Has a tensor keep the reader's data alive. */
void tg_arrow_attach(tg_arrow_reader *r, tg_tensor *tensor);

/* ---- leaves.c ---- */

/* A vector of numbers, bools or strings. */
tg_tensor *tg_arrow_read_leaves(tg_arrow_reader *r, tg_arrow_type type, const tg_arrow_spans *spans);

#endif
