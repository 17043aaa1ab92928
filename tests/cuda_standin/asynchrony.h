/* Kernels with mbarriers, named barriers, bulk copies or wgmma.
 *
 * An asynchronous operation takes effect when it is issued, but counts as unfinished for each thread until that thread
 * can know better. So a mistake fails in whatever order the warps run.
 *
 * What a warp knows is a vector clock over agents. An agent is a thread, whose time is the block's; a barrier, whose
 * time counts its phases; or the source of wgmmas or bulk stores, whose time counts its groups. A clock has two halves:
 * up to what time each agent's accesses are over, and up to what time they have also passed a fence.proxy.async. */
#ifndef TG_TESTS_CUDA_STANDIN_ASYNCHRONY_H
#define TG_TESTS_CUDA_STANDIN_ASYNCHRONY_H

#include "tests/cuda_standin/machine.h"

enum { NAMED_BARRIERS = 16, MAX_MBARRIERS = 128, MAX_STORERS = 64, MAX_WARPGROUPS = 8, CHUNK_BYTES = 16 };
/* The agents: these, and then the threads. */
enum {
    FIRST_NAMED_BARRIER = 0,
    FIRST_MBARRIER = FIRST_NAMED_BARRIER + NAMED_BARRIERS,
    FIRST_STORER = FIRST_MBARRIER + MAX_MBARRIERS,
    FIRST_WARPGROUP = FIRST_STORER + MAX_STORERS,
    FIRST_THREAD = FIRST_WARPGROUP + MAX_WARPGROUPS,
};

typedef struct {
    uint32_t phase, expected, arrived_warps, waiting_warps; /* the last two are sets */
    uint32_t *clock;
} named_barrier;

typedef struct {
    uint32_t address, count, pending;
    int64_t pending_bytes;
    uint32_t phase, first_phase, seen_phase; /* an address that is initialised again counts on */
    uint32_t copied_phase;                   /* when the last copy is over */
    const instruction *last_copy;
    int initialiser;
    bool fenced; /* the copy engine sees that it is initialised */
    uint32_t *gathering, *completed;
} mbarrier;

/* Groups count from 1. Operations join the one after the last that was committed. */
typedef struct {
    uint32_t committed, finished, last_used;
    const instruction *last_operation;
} group_queue;

typedef struct {
    int thread;
    group_queue groups;
} storer;

enum { REMEMBERED_GROUPS = 64 };

typedef struct {
    group_queue groups;
    uint32_t issue_times[REMEMBERED_GROUPS]; /* of each group's last wgmma */
    uint32_t fences, registers, wanted_registers;
} warpgroup;

typedef struct register_use {
    uint32_t written_until, read_until; /* groups */
    uint32_t touched_after;             /* one more than the number of fences before an ordinary instruction's use */
    uint32_t width;                     /* of the wgmma that writes it */
} register_use;

typedef struct asynchrony {
    uint32_t agents;
    uint32_t *scratch_clock;
    named_barrier named_barriers[NAMED_BARRIERS];
    mbarrier mbarriers[MAX_MBARRIERS];
    storer storers[MAX_STORERS];
    warpgroup warpgroups[MAX_WARPGROUPS];
    int mbarrier_count, storer_count;
    uint32_t spare_registers;
    struct chunk_uses *chunks; /* NULL if races are not sought */
} asynchrony;

/* ---- asynchrony.c ---- */

void create_asynchrony(block *b);
void destroy_asynchrony(block *b);
void start_asynchrony(block *b);
/* Fails if the block ends while something is in flight. */
void finish_asynchrony(block *b);
/* For when no warp can run. Returns if none waits for anything but a barrier of the whole warp or block. */
void report_deadlock(block *b);

/* Makes a clock if there is none yet, and zeroes it. */
void reset_clock(const block *b, uint32_t **clock);
void join_clocks(const block *b, uint32_t *to, const uint32_t *from);
/* Adds what the warp knows, and what these lanes have done. */
void release_to(uint32_t *clock, const warp *w, lanes set);
void order_block(const instruction *i, block *b);
/* Finishes all but the latest groups. Returns the number that are finished. */
uint32_t finish_groups(group_queue *q, uint64_t latest);
/* The group that a new operation joins. */
uint32_t join_group(group_queue *q, const instruction *i);

/* ---- hazards.c ---- */

typedef struct {
    int agent;   /* for threads, the first of their warp */
    lanes lanes; /* 1 for other agents */
    uint32_t time;
    bool writes, by_async_proxy;
    const uint32_t *clock; /* what is known when it starts, beyond the past of the lane that starts it */
} shared_use;

static inline shared_use thread_use(const warp *w, int lane, bool writes) {
    return (shared_use){FIRST_THREAD + w->number * WARP, 1u << lane, w->block->now, writes, false, w->clock};
}

void forget_uses(block *b);
void destroy_uses(asynchrony *a);
void note_use(const instruction *i, const warp *w, int lane, shared_use use, uint32_t address, uint32_t bytes);

/* ---- barriers.c ---- */

mbarrier *find_mbarrier(const instruction *i, warp *w, int lane, int operand_number, int32_t displacement);
/* A bulk copy's write, which is over with the mbarrier's current phase. complete_bytes() follows. */
shared_use begin_bulk_write(const instruction *i, const warp *w, int lane, mbarrier *m);
void complete_bytes(const instruction *i, warp *w, int lane, mbarrier *m, uint32_t bytes);

/* ---- warpgroup.c ---- */

static inline warpgroup *warpgroup_of(const warp *w) {
    return &w->block->asynchrony->warpgroups[w->number / WARPGROUP_WARPS];
}

/* Holds the warp until its group's last one comes, which gets the first of the four. The others get NULL. */
warp *gather_warpgroup(const instruction *i, warp *w);
uint32_t registers_at_entry(const kernel *k);
void watch_registers(const instruction *i, const warp *w, int lane);
/* Checks and notes the use of a register by a wgmma of this group, as an accumulator or for A. */
void claim_register(const instruction *i, const warp *w, uint32_t place, uint32_t group, bool accumulates);

/* ---- wgmma.c ---- */

handler multiply_in_warpgroup;

/* The copy engine and wgmma exchange the 16-byte chunks of a span of 32, 64 or 128 bytes by the bits of the address. */
static inline uint32_t swizzled(uint32_t address, uint32_t span) {
    return address ^ (address >> 3 & (span - CHUNK_BYTES));
}

#endif
