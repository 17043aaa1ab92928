/* Named barriers, mbarriers, and the fences between threads and the asynchronous proxy.
 * Whoever arrives at a barrier must know that its last phase is over, or on hardware it might count for that one. */
#include "tests/cuda_standin/asynchrony.h"

/* ---- bar.sync and bar.arrive with a count. The mode says to wait. ---- */

static void arrive_by_name(const instruction *i, warp *w, lanes active) {
    block *b = w->block;
    uint32_t id = (uint32_t)get(i, w, 0, 0), threads = (uint32_t)get(i, w, 1, 0);
    EACH_LANE(lane, active) {
        if (get(i, w, 0, lane) != id || get(i, w, 1, lane) != threads)
            fault(i, w, lane, LAUNCH_FAILED, "the lanes of a warp name different barriers");
    }
    if (id >= NAMED_BARRIERS || !threads || threads % WARP || threads > b->threads)
        fault(i, w, 0, LAUNCH_FAILED, "there is no barrier %u for %u threads", id, threads);
    named_barrier *n = &b->asynchrony->named_barriers[id];
    if (n->arrived_warps && n->expected != threads)
        fault(i, w, 0, LAUNCH_FAILED, "barrier %u is in use for %u threads, not %u", id, n->expected, threads);
    if (n->arrived_warps >> w->number & 1 || w->clock[FIRST_NAMED_BARRIER + id] < n->phase)
        fault(i, w, 0, LAUNCH_FAILED, "arrives at barrier %u while its last use may not be over", id);
    n->expected = threads;
    n->arrived_warps |= 1u << w->number;
    n->waiting_warps |= (uint32_t)i->mode << w->number;
    if (i->mode) w->held_by = i;
    release_to(n->clock, w, active);
    if ((uint32_t)__builtin_popcount(n->arrived_warps) * WARP < threads) return;
    n->clock[FIRST_NAMED_BARRIER + id] = ++n->phase;
    EACH_LANE(number, n->waiting_warps) {
        join_clocks(b, b->warps[number].clock, n->clock);
        b->warps[number].held_by = NULL;
    }
    n->arrived_warps = n->waiting_warps = 0;
}

/* ---- mbarriers. Their bytes in shared memory hold a mark and a number, so that overwriting them is seen. ---- */

#define MARK UINT64_C(0x7ff8ba221e200000)
enum { LARGEST_COUNT = (1 << 20) - 1 };

static int agent_of(const warp *w, const mbarrier *m) {
    return FIRST_MBARRIER + (int)(m - w->block->asynchrony->mbarriers);
}

static uint64_t *locate_mbarrier(const instruction *i, warp *w, int lane, memory_access a) {
    uint64_t address = address_in(i, w, lane, a);
    if (address - SHARED_WINDOW >= WINDOW_BYTES)
        fault(i, w, lane, ILLEGAL_ADDRESS, "an mbarrier must be in shared memory");
    uint64_t *place = (uint64_t *)locate_range(i, w, lane, a, address, a.bytes);
    note_use(i, w, lane, thread_use(w, lane, a.kind == WRITE), (uint32_t)address, a.bytes);
    return place;
}

mbarrier *find_mbarrier(const instruction *i, warp *w, int lane, int operand_number, int32_t displacement) {
    asynchrony *a = w->block->asynchrony;
    const uint64_t *place =
        locate_mbarrier(i, w, lane, (memory_access){operand_number, displacement, i->space, 8, READ});
    uint64_t number = *place - MARK;
    uint32_t address = (uint32_t)((const uint8_t *)place - w->block->shared);
    if (number >= (uint64_t)a->mbarrier_count || a->mbarriers[number].address != address)
        fault(i, w, lane, LAUNCH_FAILED, "shared address 0x%x holds no initialised mbarrier", address);
    return &a->mbarriers[number];
}

static void initialise(const instruction *i, warp *w, lanes active) {
    asynchrony *a = w->block->asynchrony;
    EACH_LANE(lane, active) {
        uint64_t *place = locate_mbarrier(i, w, lane, (memory_access){0, i->displacement[0], i->space, 8, WRITE});
        uint32_t address = (uint32_t)((uint8_t *)place - w->block->shared), count = (uint32_t)get(i, w, 1, lane);
        if (!count || count > LARGEST_COUNT) fault(i, w, lane, LAUNCH_FAILED, "an mbarrier cannot count to %u", count);
        int number = 0;
        while (number < a->mbarrier_count && a->mbarriers[number].address != address) number++;
        if (number == MAX_MBARRIERS)
            fault(i, w, lane, LAUNCH_FAILED, "more than %d mbarriers are not modelled", number);
        if (*place == MARK + number) fault(i, w, lane, LAUNCH_FAILED, "the mbarrier is initialised already");
        mbarrier *m = &a->mbarriers[number];
        uint32_t phase = number < a->mbarrier_count ? m->phase : 0;
        if (number == a->mbarrier_count) a->mbarrier_count++;
        *m = (mbarrier){address,
                        count,
                        count,
                        .phase = phase,
                        .first_phase = phase,
                        .seen_phase = phase,
                        .initialiser = w->number * WARP + lane,
                        .gathering = m->gathering,
                        .completed = m->completed};
        reset_clock(w->block, &m->gathering);
        reset_clock(w->block, &m->completed);
        *place = MARK + number;
    }
}

static void invalidate(const instruction *i, warp *w, lanes active) {
    EACH_LANE(lane, active) {
        const mbarrier *m = find_mbarrier(i, w, lane, 0, i->displacement[0]);
        if (m->copied_phase > w->clock[agent_of(w, m)])
            fault(i, w, lane, LAUNCH_FAILED, "a copy may still signal this mbarrier");
        *locate_mbarrier(i, w, lane, (memory_access){0, i->displacement[0], i->space, 8, WRITE}) = UINT64_MAX;
    }
}

static void require_current_phase(const instruction *i, const warp *w, int lane, const mbarrier *m) {
    if (m->phase > m->first_phase && w->clock[agent_of(w, m)] < m->phase)
        fault(i, w, lane, LAUNCH_FAILED,
              "signals the mbarrier at 0x%x without knowing that its phase %u is over: a wait is missing, or the phase "
              "expected too few arrivals or bytes",
              m->address, m->phase - m->first_phase - 1);
}

/* Takes away from what the phase lacks, and ends it if that leaves nothing. */
static void advance(const instruction *i, warp *w, int lane, mbarrier *m, uint32_t arrivals, int64_t bytes) {
    block *b = w->block;
    require_current_phase(i, w, lane, m);
    if (arrivals > m->pending)
        fault(i, w, lane, LAUNCH_FAILED, "too many arrivals at the mbarrier at 0x%x", m->address);
    m->pending -= arrivals;
    m->pending_bytes -= bytes;
    if (llabs(m->pending_bytes) > LARGEST_COUNT)
        fault(i, w, lane, LAUNCH_FAILED, "the mbarrier's count of bytes overflows");
    if (m->pending || m->pending_bytes) return;
    m->pending = m->count;
    m->gathering[agent_of(w, m)] = ++m->phase;
    join_clocks(b, m->completed, m->gathering);
    for (warp *other = b->warps; other < b->warps + warps_in(b); other++) {
        other->waiting &= ~other->awaiting;
        other->awaiting = 0;
    }
}

static void expect_bytes(const instruction *i, warp *w, lanes active) {
    EACH_LANE(lane, active) {
        advance(i, w, lane, find_mbarrier(i, w, lane, 0, i->displacement[0]), 0, -(int64_t)get(i, w, 1, lane));
    }
}

/* The mode says that the last operand is a number of bytes to expect, and not of arrivals. */
static void arrive(const instruction *i, warp *w, lanes active) {
    EACH_LANE(lane, active) {
        mbarrier *m = find_mbarrier(i, w, lane, 1, i->displacement[0]);
        uint32_t amount = i->operand_count > 2 ? (uint32_t)get(i, w, 2, lane) : 1, phase = m->phase;
        release_to(m->gathering, w, 1u << lane);
        advance(i, w, lane, m, i->mode ? 1 : amount, i->mode ? -(int64_t)amount : 0);
        set(i, w, 0, lane, phase);
    }
}

/* try_wait waits for as long as it takes. The mode says that it is given a parity, and not what an arrival returned. */
static void await_phase(const instruction *i, warp *w, lanes active) {
    const mbarrier *acquired = NULL;
    EACH_LANE(lane, active) {
        mbarrier *m = find_mbarrier(i, w, lane, 1, i->displacement[0]);
        uint64_t given = get(i, w, 2, lane);
        if (i->mode && given > 1) fault(i, w, lane, LAUNCH_FAILED, "a parity must be 0 or 1");
        if (i->mode ? (m->phase - m->first_phase) % 2 == given : m->phase == given) {
            w->awaiting |= 1u << lane;
            continue;
        }
        if (m != acquired) join_clocks(w->block, w->clock, m->completed);
        acquired = m;
        m->seen_phase = m->phase;
        set(i, w, 0, lane, true);
    }
}

static shared_use begin_write(const instruction *i, const warp *w, int lane, mbarrier *m, bool by_async_proxy) {
    require_current_phase(i, w, lane, m);
    m->copied_phase = m->phase + 1;
    m->last_copy = i;
    return (shared_use){agent_of(w, m), 1, m->copied_phase, true, by_async_proxy, w->clock};
}

shared_use begin_bulk_write(const instruction *i, const warp *w, int lane, mbarrier *m) {
    if (!m->fenced)
        fault(i, w, lane, LAUNCH_FAILED, "no fence.mbarrier_init or fence.proxy.async follows the mbarrier's init");
    return begin_write(i, w, lane, m, true);
}

void complete_bytes(const instruction *i, warp *w, int lane, mbarrier *m, uint32_t bytes) {
    advance(i, w, lane, m, 0, bytes);
}

/* The thread's cp.asyncs become the mbarrier's, and nothing else that it did is released. The mode is .noinc. */
static void arrive_after_copies(const instruction *i, warp *w, lanes active) {
    EACH_LANE(lane, active) {
        mbarrier *m = find_mbarrier(i, w, lane, 0, i->displacement[0]);
        async_queue *q = &w->queues[lane];
        for (const async_copy *copy = q->copies; q->count; q->count--, copy++) {
            note_use(i, w, lane, begin_write(i, w, lane, m, false), copy->address, copy->bytes);
            memcpy(w->block->shared + copy->address, copy->data, copy->bytes);
        }
        advance(i, w, lane, m, i->mode, 0);
    }
}

/* ---- Fences ---- */

static void fence_initialisations(const instruction *i, warp *w, lanes active) {
    (void)i;
    asynchrony *a = w->block->asynchrony;
    for (mbarrier *m = a->mbarriers; m < a->mbarriers + a->mbarrier_count; m++)
        m->fenced |= m->initialiser / WARP == w->number && active >> m->initialiser % WARP & 1;
}

/* It serves for the lanes' own writes, and for all that they know of. */
static void fence_proxies(const instruction *i, warp *w, lanes active) {
    asynchrony *a = w->block->asynchrony;
    uint32_t *fenced = w->clock + a->agents;
    for (uint32_t k = 0, count = a->agents; k < count; k++)
        fenced[k] = w->clock[k] > fenced[k] ? w->clock[k] : fenced[k];
    EACH_LANE(lane, active) fenced[FIRST_THREAD + w->number * WARP + lane] = w->block->now;
    w->block->now++;
    fence_initialisations(i, w, active);
}

/* ---- Decoding ---- */

static bool decode_mbarrier(opcode *o, instruction *i) {
    if (accept(o, "init")) return decoded(o, i, initialise, "au");
    if (accept(o, "inval")) return decoded(o, i, invalidate, "a");
    if (accept(o, "arrive")) {
        accept(o, "release.cta");
        i->mode = accept(o, "expect_tx");
        if (o->operand_count > 2) need_sm(o, 90);
        return decoded(o, i, arrive, i->mode || o->operand_count > 2 ? "qau" : "qa");
    }
    need_sm(o, 90);
    if (accept(o, "expect_tx")) {
        accept(o, "relaxed.cta");
        return decoded(o, i, expect_bytes, "au");
    }
    if (!accept(o, "try_wait")) return false;
    accept(o, "acquire.cta");
    i->mode = accept(o, "parity");
    i->flow = AWAIT;
    return decoded(o, i, await_phase, "pa%c%s", i->mode ? 'u' : 'q', o->operand_count > 3 ? "u" : "");
}

static bool decode_any(opcode *o, instruction *i) {
    int named = o->operand_count == 2 ? accept_one(o, "bar.arrive barrier.arrive bar.sync barrier.sync") : -1;
    if (named >= 0) {
        accept(o, "cta");
        accept(o, "aligned");
        i->mode = named >= 2;
        i->flow = COLLECTIVE;
        return decoded(o, i, arrive_by_name, "uu");
    }
    int fence = accept_one(o, "fence.mbarrier_init.release.cluster fence.proxy.async");
    if (fence >= 0) {
        if (fence) accept(o, "shared::cta");
        need_sm(o, 90);
        return decoded(o, i, fence ? fence_proxies : fence_initialisations, "%s", "");
    }
    int which = accept_one(o, "cp.async.mbarrier.arrive mbarrier");
    if (which < 0 || i->type.bits != 64) return false;
    need_sm(o, 80);
    i->space = accept_one(o, "shared shared::cta") >= 0 ? SHARED : GENERIC;
    if (which) return decode_mbarrier(o, i);
    i->mode = accept(o, "noinc");
    return decoded(o, i, arrive_after_copies, "a");
}

bool decode_barrier(opcode *o, instruction *i) { return o->is_asynchronous = decode_any(o, i); }
