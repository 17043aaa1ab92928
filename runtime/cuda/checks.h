/* Checks whose outcome the host has yet to read. Each has a note in the host's memory, which its kernel writes only if
 * it fails, so reading them all takes one wait and no copy. */
#ifndef TG_RUNTIME_CUDA_CHECKS_H
#define TG_RUNTIME_CUDA_CHECKS_H

#include "runtime/cuda/gpu.h"

enum { TG_MOST_PENDING_CHECKS = 128 };

typedef struct tg_pending_check {
    const char *message;
    tg_dtype dtype;
    bool names_element;
    int64_t values[2 + TG_MOST_CHECK_SIZES]; /* the position and the element go before the sizes */
} tg_pending_check;

typedef struct tg_checks {
    tg_check_note *notes;
    tg_cu_address notes_on_device;
    tg_cu_handle event; /* for the caller to mark where the last one is made */
    int count;
    tg_pending_check pending[TG_MOST_PENDING_CHECKS];
} tg_checks;

/* These two need the GPU to be current. The second accepts NULL. */
tg_checks *tg_checks_create(const tg_gpu *gpu, const tg_allocator *allocator, tg_error *error);
void tg_checks_destroy(tg_checks *checks, const tg_gpu *gpu, const tg_allocator *allocator);

/* There must be room. Returns the address of the note, for its kernel. */
tg_cu_address tg_checks_add(tg_checks *checks, const tg_device_check *check);
/* Once their kernels have run, or never will: reports the first that failed, and forgets all. Accepts NULL. */
bool tg_checks_judge(tg_checks *checks, tg_error *error);

#endif
