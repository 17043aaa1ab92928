#include "runtime/fork.h"

#include "runtime/libc.h"

_Static_assert(sizeof(libc_mutex) <= sizeof((tg_lock){0}).mutex, "a lock holds a mutex");

static struct {
    atomic_long delayers;
    atomic_bool is_pending;
    libc_mutex mutex; /* held by the thread that forks */
    long generation;  /* how many forks lie between the first process and this one */
} forks;

/* This counts itself and then reads `is_pending`; a fork does the reverse, so one of them sees the other. */
void tg_delay_forks(void) {
    for (forks.delayers++; forks.is_pending; forks.delayers++) {
        forks.delayers--;
        pthread_mutex_lock(&forks.mutex);
        pthread_mutex_unlock(&forks.mutex);
    }
}

void tg_allow_forks(void) { forks.delayers--; }

#if __STDC_HOSTED__
static void before_fork(void) {
    enum { NAP_NS = 100000 };
    pthread_mutex_lock(&forks.mutex);
    forks.is_pending = true;
    while (forks.delayers) nanosleep(&(libc_timespec){0, NAP_NS}, NULL);
}

static void after_fork(void) {
    forks.is_pending = false;
    pthread_mutex_unlock(&forks.mutex);
}

static void begin_child(void) {
    forks.delayers = 0; /* one may have been about to back off */
    forks.generation++;
    after_fork();
}

__attribute__((constructor)) static void hear_of_forks(void) { pthread_atfork(before_fork, after_fork, begin_child); }
#endif

/* The first of a child's threads to come frees the mutex, and meanwhile has the generation negative. */
static libc_mutex *mutex_of(tg_lock *lock) {
    libc_mutex *mutex = (libc_mutex *)lock->mutex;
    for (long seen; (seen = lock->generation) != forks.generation;) {
        if (seen == -forks.generation || !atomic_compare_exchange_strong(&lock->generation, &seen, -forks.generation)) {
            sched_yield();
            continue;
        }
        pthread_mutex_init(mutex, NULL);
        lock->generation = forks.generation;
    }
    return mutex;
}

void tg_lock_take(tg_lock *lock) { pthread_mutex_lock(mutex_of(lock)); }

bool tg_lock_try(tg_lock *lock) { return pthread_mutex_trylock(mutex_of(lock)) == 0; }

void tg_lock_give(tg_lock *lock) { pthread_mutex_unlock((libc_mutex *)lock->mutex); }
