/* What all of a library's contexts share. It is Tengra's only global state, and no call of a function touches it. */
#ifndef TG_RUNTIME_LIBRARY_SHARED_H
#define TG_RUNTIME_LIBRARY_SHARED_H

#include "runtime/library/library.h"

/* The library's functions, loaded on one device. */
typedef struct tg_library_programs {
    struct tg_library_programs *next;
    tg_allocator allocator;
    int gpu, count;
    tg_program *items[];
} tg_library_programs;

/* While there is a user, shutting down is refused. */
void tg_library_count_users(int change);
/* For a user. Loads them if they are not loaded yet; they last until shutdown. NULL on failure. */
const tg_library_programs *tg_library_load(const tg_library_options *options, tg_error *error);

#endif
