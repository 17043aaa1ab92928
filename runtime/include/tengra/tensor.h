/* Tensors: dense, row-major, reference-counted arrays. References may be taken and dropped from any thread. */
#ifndef TENGRA_TENSOR_H
#define TENGRA_TENSOR_H

#include <tengra/base.h>

typedef struct tg_tensor tg_tensor;

/* A new tensor that holds a copy of `data`, or zeros if `data` is NULL. Returns NULL on failure. For TG_STRING, `data`
 * is an array of tg_string, whose bytes are copied too. */
TG_API tg_tensor *tg_tensor_create(tg_dtype dtype, int rank, const int64_t *dims, const void *data,
                                   const tg_allocator *allocator, tg_error *error);

/* A tensor over the caller's memory, with no copy. `data` must be aligned for one element. When the last reference
 * goes, `release(owner)` is called, unless `release` is NULL. On failure it is not called. */
TG_API tg_tensor *tg_tensor_wrap(tg_dtype dtype, int rank, const int64_t *dims, void *data,
                                 void (*release)(void *owner), void *owner, const tg_allocator *allocator,
                                 tg_error *error);

/* Strings from C's: one for each element, each ending at its 0. They are copied. */
TG_API tg_tensor *tg_tensor_create_strings(int rank, const int64_t *dims, const char *const *strings,
                                           const tg_allocator *allocator, tg_error *error);
/* Strings over the caller's bytes, with no copy of those. Element i is [offsets[i], offsets[i + 1]). The offsets are
 * read only now, and `release` is as above. */
TG_API tg_tensor *tg_tensor_wrap_strings(int rank, const int64_t *dims, const char *bytes, const int64_t *offsets,
                                         void (*release)(void *owner), void *owner, const tg_allocator *allocator,
                                         tg_error *error);

/* Both accept NULL. */
TG_API tg_tensor *tg_tensor_retain(tg_tensor *tensor);
TG_API void tg_tensor_release(tg_tensor *tensor);

/* NULL counts as a tensor of rank -1 with no elements. The data of a real one is never NULL. */
TG_API tg_dtype tg_tensor_dtype(const tg_tensor *tensor);
TG_API int tg_tensor_rank(const tg_tensor *tensor);
TG_API const int64_t *tg_tensor_dims(const tg_tensor *tensor);
TG_API int64_t tg_tensor_element_count(const tg_tensor *tensor);
TG_API size_t tg_tensor_size_bytes(const tg_tensor *tensor);
TG_API void *tg_tensor_data(const tg_tensor *tensor);

/* The element at a row-major position, converted to double; of a complex number, its real part. NaN if there is no
 * such element. On a GPU, each call waits for a copy, and gives NaN if that fails. */
TG_API double tg_tensor_get(const tg_tensor *tensor, int64_t position);
/* Likewise for a tensor of strings, which is always on the host. The bytes live as long as the tensor. The length is
 * -1 if there is no such element. */
TG_API tg_string tg_tensor_get_string(const tg_tensor *tensor, int64_t position);

/* Writes the type and the values in nested brackets, as snprintf would, and returns the length of the whole text.
 * A tensor of more than `max_elements` shows only both ends of each long axis; 0 shows everything. A tensor on a GPU is
 * copied to the host first. */
TG_API size_t tg_tensor_format(const tg_tensor *tensor, int64_t max_elements, char *buffer, size_t capacity);

#endif
