/* dlopen() for a file that a user names, which may be anything. */
#ifndef TG_RUNTIME_HOSTED_SHARED_OBJECT_H
#define TG_RUNTIME_HOSTED_SHARED_OBJECT_H

#include <tengra/base.h>

/* A handle for dlsym() and dlclose(), or NULL on failure. */
void *tg_shared_object_open(const char *path, tg_error *error);

#endif
