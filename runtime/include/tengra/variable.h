/* Variables: tensors that change. A program that uses one reads it when a run starts, and assigns to it when the run
 * has succeeded. Its dtype and shape never change. References may be taken and dropped from any thread. */
#ifndef TENGRA_VARIABLE_H
#define TENGRA_VARIABLE_H

#include <tengra/tensor.h>

typedef struct tg_variable tg_variable;

/* A variable that starts with the tensor's value, with no copy until one is needed. The name may be NULL. */
TG_API tg_variable *tg_variable_create(tg_tensor *initial, const char *name, tg_error *error);
/* Both accept NULL. */
TG_API tg_variable *tg_variable_retain(tg_variable *variable);
TG_API void tg_variable_release(tg_variable *variable);

/* The name is "variable" if it was given none. NULL counts as a variable of rank -1. */
TG_API const char *tg_variable_name(const tg_variable *variable);
TG_API tg_dtype tg_variable_dtype(const tg_variable *variable);
TG_API int tg_variable_rank(const tg_variable *variable);
TG_API const int64_t *tg_variable_dims(const tg_variable *variable);
/* The ordinal of the GPU that it is on, or -1. A run moves the variables that it uses to its own device. */
TG_API int tg_variable_gpu(const tg_variable *variable);

/* A reference, for the caller to release, to what it holds now, which may be on a GPU. Later assignments do not change
 * that tensor. Like tg_variable_set(), this waits for a run that is assigning to the variable. */
TG_API tg_tensor *tg_variable_get(tg_variable *variable);
/* Has it hold the tensor, which must have its dtype and shape. */
TG_API tg_status tg_variable_set(tg_variable *variable, tg_tensor *tensor, tg_error *error);

#endif
