/* Finds races in shared memory: a write and another thread's access to the same byte, with no barrier between.
 * Each byte keeps a stamp for its last write, and one for its reads since the last barrier of the block.
 * That is quick, but knows only barriers of a whole warp or block: hazards.c takes the kernels that have more. */
#include "tests/cuda_standin/machine.h"

/* A stamp is an epoch, above these. */
enum { LANE_BITS = WARP - 1, THREAD_BITS = 1023, MANY_LANES = 1024, MANY_WARPS = 2048, EPOCH = 4096, WHO = EPOCH - 1 };

void start_history(access_history *h, const launch *l) {
    if (!l->kernel->shared_bytes && !l->dynamic_shared_bytes) return;
    h->static_bytes = l->kernel->shared_bytes;
    h->bytes = h->static_bytes + l->kernel->dynamic_shared_start + l->dynamic_shared_bytes;
    h->writers = zeroed(2 * sizeof *h->writers * h->bytes);
    h->readers = h->writers + h->bytes;
}

void note_barrier(access_history *h, int warp_number) {
    if (!h->writers) return;
    h->now += EPOCH;
    if (!h->now) {
        memset(h->writers, 0, 2 * sizeof *h->writers * h->bytes);
        memset(h->last_warp_barrier, 0, sizeof h->last_warp_barrier);
        h->now = h->last_barrier = EPOCH;
    }
    if (warp_number < 0)
        h->last_barrier = h->now;
    else
        h->last_warp_barrier[warp_number] = h->now;
}

static inline bool other_warp(uint32_t stamp, uint32_t thread) {
    return ((stamp ^ thread) & (MANY_WARPS | (THREAD_BITS & ~LANE_BITS))) != 0;
}

static inline bool conflicts(uint32_t stamp, uint32_t thread, uint32_t barrier, uint32_t warp_barrier) {
    return (stamp >= barrier) & ((stamp & WHO) != thread) & (other_warp(stamp, thread) | (stamp >= warp_barrier));
}

static inline uint32_t with_reader(uint32_t stamp, uint32_t thread, uint32_t barrier, uint32_t now) {
    uint32_t others = ((stamp & WHO) != thread ? MANY_LANES : 0) | (other_warp(stamp, thread) ? MANY_WARPS : 0);
    return now | (stamp < barrier ? thread : (stamp & WHO) | others);
}

static inline __attribute__((always_inline)) void note(const instruction *i, const warp *w, int lane, uint32_t address,
                                                       size_t bytes, bool writes) {
    const access_history *h = &w->block->history;
    uint32_t place = (address + h->static_bytes) % SHARED_END;
    uint32_t *restrict writers = h->writers + place, *restrict readers = h->readers + place;
    uint32_t thread = w->number * WARP + lane, now = h->now;
    uint32_t barrier = h->last_barrier, warp_barrier = h->last_warp_barrier[w->number];
    uint32_t written = 0, read = 0;
#pragma GCC unroll 1
    for (size_t k = 0; k < bytes; k++)
        written |= writers[k] & -(uint32_t)conflicts(writers[k], thread, barrier, warp_barrier);
    if (writes) {
#pragma GCC unroll 1
        for (size_t k = 0; k < bytes; k++) {
            read |= readers[k] & -(uint32_t)conflicts(readers[k], thread, barrier, warp_barrier);
            writers[k] = now | thread;
        }
    } else {
#pragma GCC unroll 1
        for (size_t k = 0; k < bytes; k++) readers[k] = with_reader(readers[k], thread, barrier, now);
    }
    if (written | read)
        fault(i, w, lane, LAUNCH_FAILED, "race: %s shared address 0x%x, which another thread %s since the last barrier",
              writes ? "writes" : "reads", address, written ? "wrote" : "read");
}

/* The common sizes are spelled out so that each becomes a few vector instructions. */
void note_shared_access(const instruction *i, const warp *w, int lane, uint32_t address, uint32_t bytes, bool writes) {
    if (bytes == 16)
        note(i, w, lane, address, 16, writes);
    else if (bytes == 4)
        note(i, w, lane, address, 4, writes);
    else
        note(i, w, lane, address, bytes, writes);
}
