/* The life of an asynchronous block, and its clocks. */
#include "tests/cuda_standin/asynchrony.h"

static size_t clock_bytes(const block *b) { return 2 * sizeof(uint32_t) * b->asynchrony->agents; }

static size_t register_use_bytes(const block *b) {
    return b->launch->kernel->register_bytes / NARROW_REGISTER_BYTES * sizeof(register_use);
}

void reset_clock(const block *b, uint32_t **clock) {
    *clock = *clock ? memset(*clock, 0, clock_bytes(b)) : zeroed(clock_bytes(b));
}

void join_clocks(const block *b, uint32_t *to, const uint32_t *from) {
    size_t count = clock_bytes(b) / sizeof *to;
    for (size_t k = 0; k < count; k++) to[k] = from[k] > to[k] ? from[k] : to[k];
}

void release_to(uint32_t *clock, const warp *w, lanes set) {
    if (clock != w->clock) join_clocks(w->block, clock, w->clock);
    EACH_LANE(lane, set) clock[FIRST_THREAD + w->number * WARP + lane] = w->block->now;
    w->block->now++;
}

void order_block(const instruction *i, block *b) {
    uint32_t id = (uint32_t)get(i, b->warps, 0, 0), *all = b->warps->clock;
    if (id >= NAMED_BARRIERS || b->asynchrony->named_barriers[id].arrived_warps)
        fault(i, b->warps, 0, LAUNCH_FAILED, "barrier %u is not free for the whole block", id);
    for (int n = 0; n < warps_in(b); n++) release_to(all, &b->warps[n], ALL_LANES);
    for (int n = 1; n < warps_in(b); n++) memcpy(b->warps[n].clock, all, clock_bytes(b));
}

uint32_t join_group(group_queue *q, const instruction *i) {
    q->last_operation = i;
    return q->last_used = q->committed + 1;
}

uint32_t finish_groups(group_queue *q, uint64_t latest) {
    if (q->committed > q->finished + latest) q->finished = q->committed - (uint32_t)latest;
    return q->finished;
}

void create_asynchrony(block *b) {
    b->asynchrony = zeroed(sizeof *b->asynchrony);
    b->asynchrony->agents = FIRST_THREAD + warps_in(b) * WARP;
    reset_clock(b, &b->asynchrony->scratch_clock);
    for (int n = 0; n < warps_in(b) && b->launch->kernel->has_warpgroups; n++)
        b->warps[n].register_uses = zeroed(register_use_bytes(b));
}

void destroy_asynchrony(block *b) {
    asynchrony *a = b->asynchrony;
    for (int n = 0; n < warps_in(b); n++) {
        free(b->warps[n].clock);
        free(b->warps[n].register_uses);
    }
    for (int n = 0; n < NAMED_BARRIERS; n++) free(a->named_barriers[n].clock);
    for (int n = 0; n < MAX_MBARRIERS; n++) {
        free(a->mbarriers[n].gathering);
        free(a->mbarriers[n].completed);
    }
    destroy_uses(a);
    free(a->scratch_clock);
    free(a);
}

void start_asynchrony(block *b) {
    asynchrony *a = b->asynchrony;
    a->mbarrier_count = a->storer_count = 0;
    a->spare_registers = 0;
    for (warp *w = b->warps; w < b->warps + warps_in(b); w++) {
        reset_clock(b, &w->clock);
        if (w->register_uses) memset(w->register_uses, 0, register_use_bytes(b));
    }
    for (named_barrier *n = a->named_barriers; n < a->named_barriers + NAMED_BARRIERS; n++) {
        *n = (named_barrier){.clock = n->clock};
        reset_clock(b, &n->clock);
    }
    for (int n = 0; n < MAX_WARPGROUPS; n++)
        a->warpgroups[n] = (warpgroup){.registers = registers_at_entry(b->launch->kernel)};
    if (b->launch->finds_races) forget_uses(b);
}

static void require_finished(const block *b, const group_queue *q, int thread, const char *what) {
    if (q->last_used > q->finished)
        fault(q->last_operation, &b->warps[thread / WARP], thread % WARP, LAUNCH_FAILED,
              "the block ends while this %s is pending: commit it and wait for it", what);
}

void finish_asynchrony(block *b) {
    const asynchrony *a = b->asynchrony;
    for (int n = 0; n < a->storer_count; n++)
        require_finished(b, &a->storers[n].groups, a->storers[n].thread, "bulk store");
    for (int n = 0; n < MAX_WARPGROUPS; n++)
        require_finished(b, &a->warpgroups[n].groups, n * WARPGROUP_WARPS * WARP, "wgmma");
    for (const mbarrier *m = a->mbarriers; m < a->mbarriers + a->mbarrier_count; m++)
        if (m->copied_phase > m->seen_phase)
            fault(m->last_copy, b->warps, 0, LAUNCH_FAILED,
                  "the block ends while this copy is pending: no thread has waited for its mbarrier");
}

static void describe_wait(warp *w, int lane, const instruction *i) {
    fprintf(stderr, "CUDA stand-in: thread %d waits at PTX line %d", w->number * WARP + lane, i->line);
    if (i->flow == AWAIT) {
        const mbarrier *m = find_mbarrier(i, w, lane, 1, i->displacement[0]);
        fprintf(stderr, " for the mbarrier at 0x%x, whose phase %u lacks %u arrivals and %lld bytes", m->address,
                m->phase - m->first_phase, m->pending, (long long)m->pending_bytes);
    }
    fputc('\n', stderr);
}

static int stuck_lane(const warp *w) { return __builtin_ctz(w->awaiting ? w->awaiting : w->live); }

static const instruction *stuck_at(const warp *w) {
    return w->held_by ? w->held_by : &w->block->launch->kernel->code[w->pc[stuck_lane(w)]];
}

void report_deadlock(block *b) {
    warp *end = b->warps + warps_in(b), *stuck = b->warps;
    while (stuck < end && !stuck->held_by && !stuck->awaiting) stuck++;
    if (stuck == end) return;
    for (warp *w = b->warps; w < end; w++)
        if (w->live) describe_wait(w, stuck_lane(w), stuck_at(w));
    fault(stuck_at(stuck), stuck, stuck_lane(stuck), LAUNCH_FAILED, "deadlock: no thread can go on");
}
