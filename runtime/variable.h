/* The inside of a variable, for the parts of the runtime that look at one on every run. */
#ifndef TG_RUNTIME_VARIABLE_H
#define TG_RUNTIME_VARIABLE_H

#include <tengra/variable.h>

#include "runtime/tensor.h"

/* Whoever holds the lock may read and replace the tensor, and may write into it if tg_tensor_is_writable(). Several
 * variables are locked in the order of their addresses. */
tg_tensor **tg_variable_lock(tg_variable *variable);
/* NULL if another holds the lock. */
tg_tensor **tg_variable_try_lock(tg_variable *variable);
void tg_variable_unlock(tg_variable *variable);

/* Whether anybody but the caller holds it. */
bool tg_variable_is_shared(tg_variable *variable);

#endif
