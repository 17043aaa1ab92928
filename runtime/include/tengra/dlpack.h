/* Sharing tensors with other libraries through DLPack, with no copy, on the CPU and on GPUs. The structs are DLPack's
 * own, so this header works with or without its dlpack.h. */
#ifndef TENGRA_DLPACK_H
#define TENGRA_DLPACK_H

#include <tengra/device.h>

struct DLManagedTensorVersioned; /* DLPack 1.x */
struct DLManagedTensor;          /* earlier, with no flags */

/* Lends the tensor until the result's deleter is called. The borrower must not write to it. On a GPU this waits for the
 * runs that use it, so it is ready on any stream. Returns NULL on failure. */
TG_API struct DLManagedTensorVersioned *tg_tensor_to_dlpack(tg_tensor *tensor, tg_error *error);
TG_API struct DLManagedTensor *tg_tensor_to_legacy_dlpack(tg_tensor *tensor, tg_error *error);

/* A tensor over another library's memory, which must be dense, row-major and aligned for one element; if it is not,
 * the status is TG_UNSUPPORTED. On a GPU it must be ready on the default stream. The tensor calls the deleter when its
 * last reference goes. On failure the result is NULL, and `managed` stays the caller's. */
TG_API tg_tensor *tg_tensor_from_dlpack(struct DLManagedTensorVersioned *managed, const tg_allocator *allocator,
                                        tg_error *error);
TG_API tg_tensor *tg_tensor_from_legacy_dlpack(struct DLManagedTensor *managed, const tg_allocator *allocator,
                                               tg_error *error);

#endif
