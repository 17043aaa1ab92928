/* The inside of a tensor, for the parts of the runtime that look at one on every run. */
#ifndef TG_RUNTIME_TENSOR_H
#define TG_RUNTIME_TENSOR_H

#include <stdatomic.h>

#include <tengra/irregular.h>

#include "runtime/support.h"

enum { TG_MOST_PARTS = 3 };

struct tg_tensor {
    atomic_long references;
    void *data; /* NULL if there is a `fetch`, so read a tensor that others made with tg_tensor_data() */
    size_t size_bytes;
    tg_device *device; /* NULL for the host */
    tg_dtype dtype;
    int rank;
    bool wraps;      /* the data is not the allocator's, and goes back through `release` */
    bool is_foreign; /* the data is the caller's */
    tg_layout layout;
    tg_tensor *parts[TG_MOST_PARTS]; /* see irregular.h */
    /* The bytes of its strings, if it owns them; and those that it had before, which a run's inputs may still use. */
    tg_reusable text, former_text;
    void *(*fetch)(void *owner); /* gives the data of a read-only tensor that gets it at its first use */
    void (*release)(void *owner);
    void *owner;
    tg_allocator allocator;
    int64_t dims[];
};

/* Fails on sizes that are negative or overflow. */
bool tg_tensor_measure(tg_dtype dtype, int rank, const int64_t *dims, size_t *out_size_bytes, tg_error *error);
/* A tensor with no data yet. */
tg_tensor *tg_tensor_create_header(tg_dtype dtype, int rank, const int64_t *dims, const tg_allocator *allocator,
                                   tg_error *error);
/* Has a tensor of strings own its bytes, in order and without gaps, wherever they were. Leaves any other as it is.
 * On failure, the strings are empty. */
bool tg_tensor_keep_text(tg_tensor *tensor, tg_error *error);
/* Copies part of a tensor that is on a device. */
bool tg_tensor_download(const tg_tensor *tensor, size_t offset_bytes, void *to, size_t size_bytes);

static inline bool tg_tensor_has_dims(const tg_tensor *tensor, const int64_t *dims) {
    for (int axis = 0; axis < tensor->rank; axis++)
        if (tensor->dims[axis] != dims[axis]) return false;
    return true;
}

/* If not, the caller's is the only reference, and all that other holders did with the data is over. */
static inline bool tg_tensor_is_shared(tg_tensor *tensor) {
    return atomic_load_explicit(&tensor->references, memory_order_acquire) > 1;
}

/* Whether its one holder may write into it unseen. The caller's memory has holders that are not counted. */
static inline bool tg_tensor_is_writable(tg_tensor *tensor) {
    return !tensor->is_foreign && !tg_tensor_is_shared(tensor);
}

#endif
