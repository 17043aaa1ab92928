/* Runs a launch. Blocks run one after another, unless the kernel has atomic, volatile or relaxed accesses to global
 * memory: then there is one on each multiprocessor, and they take uneven turns from one such access to the next.
 * The last block starts first, since hardware promises no order and code that relies on one expects the other. */
#include "tests/cuda_standin/asynchrony.h"
#include "tests/cuda_standin/driver.h"
#include "tests/cuda_standin/global.h"

enum { REGISTER_ALIGNMENT = 64, MOST_RESIDENT_BLOCKS = 16, LONGEST_TURN = 8, PATIENCE = 1 << 16 };

/* Where warps cannot wait for each other they take turns in one register file, which stays in the cache. */
static int resident_warps(const block *b) {
    return b->launch->kernel->has_barrier || b->launch->kernel->polls ? warps_in(b) : 1;
}

static void create_block(block *b, const launch *l, grid *g) {
    *b = (block){l, g, .threads = l->block[0] * l->block[1] * l->block[2], .shared = required(malloc(SHARED_END))};
    if (l->finds_races && !l->kernel->is_asynchronous) start_history(&b->history, l);
    b->warps = zeroed(resident_warps(b) * sizeof *b->warps);
    for (warp *w = b->warps; w < b->warps + resident_warps(b); w++) {
        w->block = b;
        w->registers = required(aligned_alloc(REGISTER_ALIGNMENT, l->kernel->register_bytes));
        w->local = zeroed((size_t)WARP * l->kernel->local_bytes);
    }
    if (l->kernel->is_asynchronous) create_asynchrony(b);
}

static void destroy_block(block *b) {
    if (b->asynchrony) destroy_asynchrony(b);
    forget_news(b);
    for (warp *w = b->warps; w < b->warps + resident_warps(b); w++) {
        for (int lane = 0; lane < WARP; lane++) free(w->queues[lane].copies);
        free(w->registers);
        free(w->local);
    }
    free(b->warps);
    free(b->history.writers);
    free(b->shared);
}

static int in_turn(int n, int count) { return driver.order % 2 ? count - 1 - n : n; }

static void start_warps(block *b) {
    int resident = resident_warps(b);
    for (int n = 0; n < resident; n++)
        start_warp(&b->warps[n], resident > 1 ? n : in_turn(b->started_warps, warps_in(b)));
    b->started_warps += resident;
}

static uint64_t mixed(uint64_t x) {
    x = (x ^ x >> 31) * UINT64_C(0x9e3779b97f4a7c15);
    return x ^ x >> 29;
}

static uint64_t blocks_in(const launch *l) { return (uint64_t)l->grid[0] * l->grid[1] * l->grid[2]; }

static uint64_t position_of(uint64_t number, uint64_t count) {
    if (driver.order < 2) return driver.order ? number : count - 1 - number;
    /* Each step permutes the numbers of so many bits, so walking on comes back into range. */
    int bits = 64 - __builtin_clzll(count);
    do {
        number = low_bits(number * (mixed(driver.order) | 1) + mixed(~driver.order), bits);
        number ^= number >> (bits + 1) / 2;
    } while (number >= count);
    return number;
}

static void start_block(block *b, uint64_t number) {
    const launch *l = b->launch;
    uint64_t position = position_of(number, blocks_in(l));
    for (int axis = 0; axis < 3; position /= l->grid[axis++]) b->index[axis] = position % l->grid[axis];
    b->number = number;
    b->now = 1;
    b->last_barrier = 0;
    b->started_warps = 0;
    memset(b->shared + SHARED_END - l->kernel->shared_bytes, POISON, l->kernel->shared_bytes);
    memset(b->shared + l->kernel->dynamic_shared_start, POISON, l->dynamic_shared_bytes);
    note_barrier(&b->history, -1);
    forget_news(b);
    if (b->asynchrony) start_asynchrony(b);
    start_warps(b);
}

static const warp *first_live_warp(const block *b) {
    for (const warp *w = b->warps; w < b->warps + resident_warps(b); w++)
        if (w->live) return w;
    return NULL;
}

/* When nothing can run, all must stand at one barrier. */
static void pass_barrier(block *b, const warp *first) {
    if (b->asynchrony) report_deadlock(b);
    int lane = __builtin_ctz(first->live);
    int32_t pc = first->pc[lane];
    const instruction *i = &b->launch->kernel->code[pc];
    if (i->flow != BARRIER) fault(i, first, lane, LAUNCH_FAILED, "not all lanes reach this warp-wide instruction");
    for (warp *w = b->warps; w < b->warps + resident_warps(b); w++) {
        lanes absent = w->present & ~lanes_at(w, w->live, pc);
        if (absent) fault(i, w, __builtin_ctz(absent), LAUNCH_FAILED, "the thread does not reach this barrier");
        w->waiting = 0;
        park(w, ALL_LANES, pc + 1);
    }
    note_barrier(&b->history, -1);
    b->last_barrier = ++b->now;
    if (b->asynchrony) order_block(i, b);
}

/* Gives each warp a turn. Returns false if the block has ended. */
static bool step_block(block *b) {
    bool ran = false;
    for (int n = 0, count = resident_warps(b); n < count; n++) ran |= run_warp(&b->warps[in_turn(n, count)]);
    const warp *first = first_live_warp(b);
    if (first) {
        if (!ran) pass_barrier(b, first);
        return true;
    }
    if (b->started_warps < warps_in(b)) {
        start_warps(b);
        return true;
    }
    if (b->asynchrony) finish_asynchrony(b);
    b->grid->changes++;
    return false;
}

static void report_hang(const block *b) {
    for (const warp *w = b->warps; w < b->warps + warps_in(b); w++) {
        int lane = w->live & ~w->waiting ? __builtin_ctz(w->live & ~w->waiting) : -1;
        if (lane >= 0)
            fault(&b->launch->kernel->code[w->pc[lane]], w, lane, LAUNCH_FAILED,
                  "hangs: the running blocks only poll. Does one wait for a block that has not started?");
    }
}

static void run_blocks(block *blocks, int count) {
    const launch *l = blocks->launch;
    grid *g = blocks->grid;
    block *running[MOST_RESIDENT_BLOCKS];
    uint64_t started = 0, changes = 0, idle_turns = 0;
    for (int n = 0; n < count; n++) start_block(running[n] = &blocks[n], started++);
    for (uint64_t turn = 1; count; turn++) {
        uint64_t dice = mixed(turn + (driver.order << 32)) >> 16;
        block **b = &running[dice / LONGEST_TURN % count];
        bool goes_on = true;
        for (uint64_t steps = 0; steps <= dice % LONGEST_TURN && goes_on; steps++) goes_on = step_block(*b);
        idle_turns = g->changes == changes ? idle_turns + 1 : 0;
        changes = g->changes;
        if (l->kernel->polls && idle_turns > PATIENCE) report_hang(*b);
        if (goes_on) continue;
        if (started < blocks_in(l))
            start_block(*b, started++);
        else
            *b = running[--count];
    }
}

static void run_until_fault(block *blocks, int count) {
    if (!setjmp(blocks->grid->on_fault)) run_blocks(blocks, count);
}

result run_launch(const launch *l) {
    grid g = {.watch = l->finds_races ? create_global_watch() : NULL};
    block blocks[MOST_RESIDENT_BLOCKS];
    int most = !l->kernel->polls ? 1 : driver.multiprocessors, count = 0;
    do create_block(&blocks[count++], l, &g);
    while (count < most && count < MOST_RESIDENT_BLOCKS && (uint64_t)count < blocks_in(l));
    run_until_fault(blocks, count);
    report_traffic(l, &g.traffic);
    for (int n = 0; n < count; n++) destroy_block(&blocks[n]);
    if (g.watch) destroy_global_watch(g.watch);
    return g.error;
}
