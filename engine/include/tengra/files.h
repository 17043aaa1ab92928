/* Tensors in files. Reading recognises a format by its content, and writing chooses one by the extension. */
#ifndef TENGRA_FILES_H
#define TENGRA_FILES_H

#include <tengra/tensor.h>

/* Reads a NumPy .npy file or an IDX file (MNIST's format), either of which may be gzipped, or an .npz archive that
 * holds one tensor. The caller owns the result, which does not depend on the file. Returns NULL on failure. */
TG_API tg_tensor *tg_tensor_load(const char *path, const tg_allocator *allocator, tg_error *error);

/* The same, except that from an .npz archive of several tensors it reads the one called `name`. */
TG_API tg_tensor *tg_tensor_load_named(const char *path, const char *name, const tg_allocator *allocator,
                                       tg_error *error);

/* Writes named tensors as .npz, or a single one as .npy, which drops its name. The file appears whole or not at all:
 * after a failure, whatever was at `path` is still there. NumPy has no dtype for bf16, so that is refused. */
TG_API tg_status tg_tensor_save_named(const char *path, int count, const char *const *names, tg_tensor *const *tensors,
                                      const tg_allocator *allocator, tg_error *error);

/* The same for one tensor, which in an archive is called "arr_0". */
TG_API tg_status tg_tensor_save(const char *path, tg_tensor *tensor, const tg_allocator *allocator, tg_error *error);

#endif
