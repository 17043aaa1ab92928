/* What lets a forked child go on, whatever its parent's other threads were doing. Only the runtime in Tengra's own
 * libraries hears of forks. In a compiled library nothing that these guard is shared between contexts. */
#ifndef TG_RUNTIME_FORK_H
#define TG_RUNTIME_FORK_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* A fork waits while any thread is between these two. They must not nest, or wait for a thread that is outside. */
void tg_delay_forks(void);
void tg_allow_forks(void);

/* A mutex that a forked child finds free. All zeros is unlocked, and it needs no destroying. */
typedef struct tg_lock {
    uint64_t mutex[16];     /* a libc_mutex */
    atomic_long generation; /* of the process that last took it */
} tg_lock;

void tg_lock_take(tg_lock *lock);
/* False if another holds it. */
bool tg_lock_try(tg_lock *lock);
void tg_lock_give(tg_lock *lock);

#endif
