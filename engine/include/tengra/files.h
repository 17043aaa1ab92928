/* Tensors in files. Reading recognises a format by its content, and writing chooses one by the extension. */
#ifndef TENGRA_FILES_H
#define TENGRA_FILES_H

#include <tengra/variable.h>

/* Reads a NumPy .npy file or an IDX file (MNIST's format), either of which may be gzipped, or an .npz or safetensors
 * archive that holds one tensor. A PNG or JPEG image is u8[height, width, channels], or u16 for a 16-bit PNG. The
 * caller owns the result, which does not depend on the file. Returns NULL on failure. */
TG_API tg_tensor *tg_tensor_load(const char *path, const tg_allocator *allocator, tg_error *error);

/* The same, except that from an archive of several tensors it reads the one called `name`. */
TG_API tg_tensor *tg_tensor_load_named(const char *path, const char *name, const tg_allocator *allocator,
                                       tg_error *error);

/* Writes named tensors as .safetensors or .npz, or a single one as .npy, which drops its name. The file appears whole
 * or not at all: after a failure, whatever was at `path` is still there. NumPy has no dtype for bf16, and safetensors
 * none for c128. */
TG_API tg_status tg_tensor_save_named(const char *path, int count, const char *const *names, tg_tensor *const *tensors,
                                      const tg_allocator *allocator, tg_error *error);

/* The same for one tensor, which in an archive is called "arr_0". */
TG_API tg_status tg_tensor_save(const char *path, tg_tensor *tensor, const tg_allocator *allocator, tg_error *error);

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
