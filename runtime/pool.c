/* A job's items are dealt out in contiguous shares, one per thread, so that successive kernels find their data in the
 * same core's cache. A thread that finishes its share helps with the others, so nobody waits for a worker that is
 * asleep or has no core: the caller, thread 0, waits only for those that have entered the job. */
#include "runtime/pool.h"

#include <stdatomic.h>

#include "runtime/cores.h"
#include "runtime/libc.h"
#include "runtime/support.h"

enum {
    SHARE_CYCLES = 7500,       /* less is not worth another thread */
    WAKING_CYCLES = 150000,    /* or waking one that sleeps */
    CROWDING_CYCLES = 1000000, /* or one that has no core of its own */
    SMALLEST_CHUNK_CYCLES = 2000,
    LARGEST_CHUNK_CYCLES = 50000,
    SPIN_NS = 100000,       /* bridges the gap between two kernels */
    BUSY_SPIN_NS = 1000000, /* outlasts another thread's last item */
    UNYIELDING_SPIN_NS = 20000,
    PAUSES_PER_CLOCK_READ = 32
};

/* The gate is one word, so that entering a job and closing it cannot cross. From the top: the job's number; how many
 * threads it wants, which is 0 once it is closed; and how many workers are inside. */
enum { GATE_FIELD_BITS = 16, GATE_FIELD_MASK = (1 << GATE_FIELD_BITS) - 1 };

static uint32_t gate_job(uint64_t gate) { return (uint32_t)(gate >> 2 * GATE_FIELD_BITS); }
static int gate_wanted(uint64_t gate) { return (int)(gate >> GATE_FIELD_BITS & GATE_FIELD_MASK); }
static int gate_inside(uint64_t gate) { return (int)(gate & GATE_FIELD_MASK); }
static bool gate_is_idle(uint64_t gate) { return !gate_wanted(gate) && !gate_inside(gate); }

/* Padded by hand, not aligned: an allocator may give less alignment than it was asked for. */
typedef struct member {
    char own_line_before[TG_CACHE_LINE_BYTES];
    _Atomic int64_t next; /* the unclaimed part of its share is [next, end) */
    int64_t end;
    char own_line_after[TG_CACHE_LINE_BYTES];
    tg_pool *pool;
    tg_reusable scratch;
    libc_thread thread;
    int index;
    uint32_t last_job;
    atomic_bool asleep;
    libc_mutex mutex;
    libc_condition woken;
} member;

struct tg_pool {
    _Atomic uint64_t gate;
    tg_job job;
    int64_t smallest_chunk, largest_chunk;
    atomic_bool stopping;
    atomic_bool crowded; /* the last job had more threads than there are cores */
    int threads, cores;
    int started; /* members that can sleep and be woken: none, or the caller and some workers */
    int process; /* in which they started */
    tg_parallel_for *parallel_for;
    void *parallel_for_user;
    tg_allocator allocator;
    char own_line[TG_CACHE_LINE_BYTES];
    tg_division costliest;
    int64_t lone_cycles,
        lone_ns; /* work that the caller has lately done while the workers slept, and when it last did */
    member members[];
};

static size_t pool_bytes(int threads) { return sizeof(tg_pool) + (size_t)threads * sizeof(member); }

static void pause_core(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

static bool is_invited(const member *worker, uint64_t gate) {
    return worker->index < gate_wanted(gate) && gate_job(gate) != worker->last_job;
}

/* The caller waits for its job to end, and a worker for one that wants it. */
static bool can_go_on(const member *self, uint64_t gate) {
    if (self->index == 0) return gate_is_idle(gate);
    return is_invited(self, gate) || self->pool->stopping;
}

/* False if it is time to sleep. Yields on the way, in case the thread that is waited for needs this core. */
static bool spin(const member *self) {
    tg_pool *pool = self->pool;
    int64_t start_ns = 0, busy_ns = 0;
    for (int turn = 1; !can_go_on(self, pool->gate); turn++) {
        pause_core();
        if (turn % PAUSES_PER_CLOCK_READ) continue;
        int64_t time_ns = tg_now_ns();
        if (!start_ns) start_ns = busy_ns = time_ns;
        if (!pool->crowded && !gate_is_idle(pool->gate)) busy_ns = time_ns;
        if (time_ns - busy_ns > SPIN_NS || time_ns - start_ns > BUSY_SPIN_NS) return false;
        if (pool->crowded || time_ns - start_ns > UNYIELDING_SPIN_NS) sched_yield();
    }
    return true;
}

/* A waker changes the gate and then reads `asleep`; this does the reverse, so one of them sees the other. Being woken
 * for a job that is already over leads to more spinning, because the next is likely to be near. */
static void await(member *self) {
    while (!spin(self)) {
        pthread_mutex_lock(&self->mutex);
        self->asleep = true;
        if (!can_go_on(self, self->pool->gate)) pthread_cond_wait(&self->woken, &self->mutex);
        self->asleep = false;
        pthread_mutex_unlock(&self->mutex);
    }
}

static void wake(member *sleeper) {
    if (!sleeper->asleep || !atomic_exchange(&sleeper->asleep, false)) return;
    pthread_mutex_lock(&sleeper->mutex); /* it is then past its last look at the gate */
    pthread_mutex_unlock(&sleeper->mutex);
    pthread_cond_signal(&sleeper->woken);
}

/* Chunks shrink as a share runs out, so that threads finish together. Returns what is left of the quota of items. */
static int64_t drain(const tg_pool *pool, member *share, void *scratch, int64_t quota) {
    int64_t begin = atomic_load_explicit(&share->next, memory_order_relaxed);
    while (begin < share->end && quota > 0) {
        int64_t left = share->end - begin;
        int64_t end = begin + tg_min(tg_max(left / 4, pool->smallest_chunk), tg_min(left, pool->largest_chunk));
        if (!atomic_compare_exchange_weak_explicit(&share->next, &begin, end, memory_order_relaxed,
                                                   memory_order_relaxed))
            continue;
        pool->job.kernel(pool->job.arguments, begin, end, scratch);
        quota -= end - begin;
        begin = end;
    }
    return quota;
}

/* False if it has used up its quota, and may have left items. */
static bool drain_all(const member *self, int wanted, int64_t quota) {
    tg_pool *pool = self->pool;
    for (int i = 0; i < wanted; i++)
        quota = drain(pool, &pool->members[(self->index + i) % wanted], self->scratch.memory, quota);
    return quota > 0;
}

/* Wake-ups fan out as a binary tree, so that the caller pays for two at most. */
static void wake_children(const member *self, int wanted) {
    for (int child = 2 * self->index + 1; child <= 2 * self->index + 2 && child < wanted; child++)
        wake(&self->pool->members[child]);
}

static void *work(void *argument) {
    member *self = argument;
    tg_pool *pool = self->pool;
    for (await(self); !pool->stopping; await(self)) {
        uint64_t gate = pool->gate;
        if (!is_invited(self, gate) || !atomic_compare_exchange_strong(&pool->gate, &gate, gate + 1)) continue;
        self->last_job = gate_job(gate);
        wake_children(self, gate_wanted(gate));
        drain_all(self, gate_wanted(gate), INT64_MAX);
        if (gate_is_idle(atomic_fetch_sub(&pool->gate, 1) - 1)) wake(&pool->members[0]);
    }
    return NULL;
}

tg_pool *tg_pool_create(int threads, const tg_allocator *allocator, tg_error *error) {
    tg_pool *pool = tg_allocate_zeros(allocator, pool_bytes(threads), error);
    if (!pool) return NULL;
    pool->threads = threads;
    pool->allocator = tg_allocator_or_default(allocator);
    for (int i = 0; i < threads; i++) {
        pool->members[i].pool = pool;
        pool->members[i].index = i;
    }
    return pool;
}

void tg_pool_delegate(tg_pool *pool, tg_parallel_for *parallel_for, void *user) {
    pool->parallel_for = parallel_for;
    pool->parallel_for_user = user;
}

/* A forked child has none of its parent's threads, and starts its own. */
static void forget_foreign_workers(tg_pool *pool) {
    int process = getpid();
    if (pool->process == process) return;
    pool->process = process;
    pool->started = 0;
}

static void deinit_sleep(member *sleeper) {
    pthread_cond_destroy(&sleeper->woken);
    pthread_mutex_destroy(&sleeper->mutex);
}

static bool start_members(tg_pool *pool, int wanted, tg_error *error) {
    forget_foreign_workers(pool);
    for (; pool->started < wanted; pool->started++) {
        member *fresh = &pool->members[pool->started];
        fresh->asleep = false;
        pthread_mutex_init(&fresh->mutex, NULL);
        pthread_cond_init(&fresh->woken, NULL);
        int failure = fresh->index ? pthread_create(&fresh->thread, NULL, work, fresh) : 0;
        if (!failure) continue;
        deinit_sleep(fresh);
        tg_error_set(error, TG_OUT_OF_MEMORY, "cannot start thread %d of %d (%s): ask for fewer threads",
                     fresh->index + 1, pool->threads, strerror(failure));
        return false;
    }
    return true;
}

void tg_pool_drop_scratch(tg_pool *pool) {
    for (int i = 0; i < pool->threads; i++) tg_reusable_deinit(&pool->members[i].scratch, &pool->allocator);
}

void tg_pool_destroy(tg_pool *pool) {
    if (!pool) return;
    forget_foreign_workers(pool);
    pool->stopping = true;
    for (int i = 1; i < pool->started; i++) wake(&pool->members[i]);
    for (int i = 1; i < pool->started; i++) pthread_join(pool->members[i].thread, NULL);
    for (int i = 0; i < pool->started; i++) deinit_sleep(&pool->members[i]);
    tg_pool_drop_scratch(pool);
    tg_deallocate(&pool->allocator, pool, pool_bytes(pool->threads));
}

/* Small jobs wake the workers only once they have come in a run that adds up to a large one. */
static bool is_worth_waking(tg_pool *pool, int64_t cycles) {
    if (cycles >= WAKING_CYCLES || (pool->started > 1 && !pool->members[1].asleep)) return true;
    int64_t time_ns = tg_now_ns();
    pool->lone_cycles = cycles + (time_ns - pool->lone_ns < SPIN_NS ? pool->lone_cycles : 0);
    pool->lone_ns = time_ns;
    return pool->lone_cycles >= WAKING_CYCLES;
}

static tg_division divide(tg_pool *pool, const tg_job *job) {
    tg_division division = {.items = job->items};
    if (__builtin_mul_overflow(job->items, tg_max(job->item_cycles, 1), &division.cycles)) division.cycles = INT64_MAX;
    division.threads = (int)tg_max(1, tg_min(tg_min(pool->threads, job->items), division.cycles / SHARE_CYCLES));
    if (division.cycles > pool->costliest.cycles) pool->costliest = division;
    return division;
}

static int threads_to_invite(tg_pool *pool, tg_division division) {
    if (!is_worth_waking(pool, division.cycles)) return 1;
    if (!pool->cores) pool->cores = tg_usable_cores();
    return (int)tg_min(division.threads, tg_max(pool->cores, division.cycles / CROWDING_CYCLES));
}

tg_division tg_pool_take_division(tg_pool *pool) {
    tg_division costliest = pool->costliest;
    pool->costliest = (tg_division){0};
    return costliest;
}

static void deal(tg_pool *pool, const tg_job *job, int wanted) {
    int64_t item_cycles = tg_max(job->item_cycles, 1), begin = 0;
    pool->job = *job;
    pool->smallest_chunk = tg_max(1, SMALLEST_CHUNK_CYCLES / item_cycles);
    pool->largest_chunk = tg_max(1, LARGEST_CHUNK_CYCLES / item_cycles);
    for (int i = 0; i < wanted; i++) {
        atomic_store_explicit(&pool->members[i].next, begin, memory_order_relaxed);
        begin += job->items / wanted + (i < job->items % wanted);
        pool->members[i].end = begin;
    }
}

/* A job as its caller sees it. */
typedef struct errand {
    tg_pool *pool;
    int wanted;
    int64_t quota; /* the items that a thread does before the watch is due */
    tg_watch *watch;
    tg_error *error;
} errand;

static bool run_alone(const errand *e, const tg_job *job) {
    for (int64_t begin = 0;;) {
        int64_t end = begin + tg_min(e->quota, job->items - begin);
        job->kernel(job->arguments, begin, end, e->pool->members[0].scratch.memory);
        if (end == job->items) return true;
        if (!tg_watch_ask(e->watch, e->error)) return false;
        begin = end;
    }
}

static void do_delegated_task(void *argument, int index) {
    const errand *e = argument;
    drain_all(&e->pool->members[index], e->wanted, e->quota);
}

static bool has_items_left(const errand *e) {
    for (const member *share = e->pool->members; share < e->pool->members + e->wanted; share++)
        if (share->next < share->end) return true;
    return false;
}

/* No task need run on the calling thread, which alone may ask, so the tasks return when the watch is due. */
static bool run_delegated(errand *e) {
    do {
        e->pool->parallel_for(e->pool->parallel_for_user, e->wanted, do_delegated_task, e);
        if (!has_items_left(e)) return true;
    } while (tg_watch_ask(e->watch, e->error));
    return false;
}

/* The workers go on while the caller asks. To stop them, it claims all that is left. */
static bool run_with_workers(const errand *e) {
    tg_pool *pool = e->pool;
    member *caller = &pool->members[0];
    atomic_store_explicit(&pool->crowded, e->wanted > pool->cores, memory_order_relaxed);
    uint64_t opening = (uint64_t)e->wanted << GATE_FIELD_BITS;
    pool->gate = (uint64_t)++caller->last_job << 2 * GATE_FIELD_BITS | opening;
    wake_children(caller, e->wanted);
    bool goes_on = true;
    while (goes_on && !drain_all(caller, e->wanted, e->quota)) goes_on = tg_watch_ask(e->watch, e->error);
    for (int i = 0; !goes_on && i < e->wanted; i++) pool->members[i].next = pool->members[i].end;
    pool->gate -= opening;
    await(caller);
    return goes_on;
}

/* Every thread that could take part gets its memory, whoever does now, so that a later run needs no more. */
bool tg_pool_run(tg_pool *pool, const tg_job *job, tg_watch *watch, tg_error *error) {
    if (job->items <= 0) return true;
    tg_division division = divide(pool, job);
    if (!tg_watch_allows(watch, division.cycles, error)) return false;
    errand e = {pool, division.threads, INT64_MAX, watch, error};
    if (division.cycles > TG_WATCHED_CYCLES && watch && !watch->only_loops_ask)
        e.quota = tg_max(1, TG_WATCHED_CYCLES / tg_max(job->item_cycles, 1));
    for (int i = 0; i < e.wanted; i++)
        if (!tg_reusable_reserve(&pool->members[i].scratch, job->scratch_bytes, &pool->allocator, error)) return false;
    if (e.wanted > 1 && !pool->parallel_for) e.wanted = threads_to_invite(pool, division);
    if (e.wanted == 1) return run_alone(&e, job);
    deal(pool, job, e.wanted);
    if (pool->parallel_for) return run_delegated(&e);
    return start_members(pool, division.threads, error) && run_with_workers(&e);
}
