/* A running block and its warps, and what instructions are made from. */
#ifndef TG_TESTS_CUDA_STANDIN_MACHINE_H
#define TG_TESTS_CUDA_STANDIN_MACHINE_H

#include <setjmp.h>

#include "tests/cuda_standin/opcode.h"
#include "tests/cuda_standin/standin.h"

/* Who last touched each byte of shared memory, and when. An epoch ends at any barrier, a warp's or the block's. */
typedef struct {
    uint32_t *writers, *readers; /* NULL if races are not sought */
    uint32_t static_bytes;       /* these come first, and the dynamic ones follow */
    uint32_t bytes, now, last_barrier, last_warp_barrier[WARP];
} access_history;

/* What the blocks of a running launch share. */
typedef struct {
    tg_standin_traffic traffic;
    struct global_watch *watch; /* NULL if races are not sought */
    uint64_t changes;           /* grows when a block ends or memory changes */
    result error;
    jmp_buf on_fault;
} grid;

typedef struct {
    const launch *launch;
    grid *grid;
    uint32_t index[3], threads;
    uint64_t number;            /* in the order of starting */
    uint32_t now, last_barrier; /* time passes whenever threads synchronise */
    uint8_t *shared;            /* indexed by shared address */
    access_history history;
    struct asynchrony *asynchrony; /* NULL unless the kernel is asynchronous; then there is no history */
    struct block_news *news;       /* NULL until a thread fences or acquires */
    warp *warps;
    int started_warps;
} block;

typedef struct {
    uint32_t address, bytes, group;
    uint8_t data[16];
} async_copy;

typedef struct {
    async_copy *copies;
    uint32_t count, capacity, groups;
} async_queue;

struct warp {
    uint8_t *registers, *local;
    block *block;
    int number;
    lanes present, live, waiting;
    lanes awaiting;                     /* those of the waiting lanes that try again when an mbarrier's phase ends */
    const instruction *held_by;         /* what the whole warp has reached, and other warps have yet to; or NULL */
    uint32_t *clock;                    /* see asynchrony.h */
    struct register_use *register_uses; /* NULL unless the kernel has warpgroups */
    uint32_t last_barrier;
    int64_t instructions;
    int32_t pc[WARP];
    async_queue queues[WARP];
};

_Noreturn void fault(const instruction *i, const warp *w, int lane, result error, const char *format, ...)
    __attribute__((format(printf, 5, 6)));

void start_warp(warp *w, int number);
/* Returns whether it could run at all. */
bool run_warp(warp *w);
void park(warp *w, lanes set, int32_t pc);
lanes lanes_at(const warp *w, lanes among, int32_t pc);

void start_history(access_history *h, const launch *l);
/* For one warp, or with a negative number for the block. */
void note_barrier(access_history *h, int warp_number);
void note_shared_access(const instruction *i, const warp *w, int lane, uint32_t address, uint32_t bytes, bool writes);

typedef enum { READ, WRITE, ATOMIC } access_kind;
typedef struct {
    int operand;
    int32_t displacement;
    state_space space;
    uint32_t bytes;
    access_kind kind;
} memory_access;

/* Checks each active lane's address, and finds it on the host. Returns the lanes that race with another thread's write
 * to global memory, which they may do if they write what is there. */
lanes locate(const instruction *i, const warp *w, lanes active, memory_access a, uint8_t **out_places);
uint64_t window_of(state_space space);
/* For what one lane does alone: an address operand as a generic address, and the check of a range of any size. */
uint64_t address_in(const instruction *i, const warp *w, int lane, memory_access a);
uint8_t *locate_range(const instruction *i, const warp *w, int lane, memory_access a, uint64_t address,
                      uint32_t alignment);

/* traffic.c. Each takes one instruction of one warp. */
void count_global_access(tg_standin_transfers *t, const uint64_t *addresses, lanes active, uint32_t bytes);
void count_shared_access(tg_standin_traffic *t, const uint64_t *addresses, lanes active, uint32_t bytes);
void report_traffic(const launch *l, const tg_standin_traffic *t);

static inline int warps_in(const block *b) { return (int)(b->threads + WARP - 1) / WARP; }

#define EACH_LANE(lane, set) \
    for (int(lane), rest_ = (int)(set); rest_ && ((lane) = __builtin_ctz(rest_), 1); rest_ &= (int)(rest_ - 1u))

static inline void *operand(const instruction *i, const warp *w, int k) { return w->registers + i->at[k]; }

static inline uint64_t get(const instruction *i, const warp *w, int k, int lane) {
    return i->bits[k] == 64 ? ((uint64_t *)operand(i, w, k))[lane] : ((uint32_t *)operand(i, w, k))[lane];
}

static inline void set(const instruction *i, const warp *w, int k, int lane, uint64_t value) {
    if (i->bits[k] == 64)
        ((uint64_t *)operand(i, w, k))[lane] = value;
    else
        ((uint32_t *)operand(i, w, k))[lane] = (uint32_t)value;
}

static inline uint64_t low_bits(uint64_t x, int bits) { return bits >= 64 ? x : x & ((UINT64_C(1) << bits) - 1); }

static inline uint64_t extend(uint64_t x, type t) {
    return t.kind == SIGNED ? (uint64_t)((int64_t)(x << (64 - t.bits)) >> (64 - t.bits)) : low_bits(x, t.bits);
}

static inline lanes true_lanes(const uint32_t *predicate) {
    lanes set = 0;
#pragma GCC unroll 1 /* or it is unrolled before it can be vectorised */
    for (int lane = 0; lane < WARP; lane++) set |= (predicate[lane] & 1) << lane;
    return set;
}

static inline void commit(void *to, const void *values, size_t lane_bytes, lanes active) {
    if (active == ALL_LANES)
        memcpy(to, values, WARP * lane_bytes);
    else
        EACH_LANE(lane, active)
    memcpy((char *)to + lane * lane_bytes, (const char *)values + lane * lane_bytes, lane_bytes);
}

/* Calls i->scalar on each lane: for what is too rare to deserve a handler of its own. */
handler run_scalar;

/* Defines a handler that computes a result of type D from sources a, b and c, in a loop that the C compiler can
 * vectorise. Inactive lanes are computed too, so the formula must be safe on any bits. */
#define STORED(T) __typeof__(__builtin_choose_expr(sizeof(T) < 4, (uint32_t)0, (T)0))
#define LANEWISE(name, D, A, B, C, formula)                         \
    static void name(const instruction *i, warp *w, lanes active) { \
        const STORED(A) *as = operand(i, w, 1);                     \
        const STORED(B) *bs = operand(i, w, 2);                     \
        const STORED(C) *cs = operand(i, w, 3);                     \
        STORED(D) values[WARP];                                     \
        for (int lane = 0; lane < WARP; lane++) {                   \
            __attribute__((unused)) A a = (A)as[lane];              \
            __attribute__((unused)) B b = (B)bs[lane];              \
            __attribute__((unused)) C c = (C)cs[lane];              \
            values[lane] = (STORED(D))(formula);                    \
        }                                                           \
        commit(operand(i, w, 0), values, sizeof *values, active);   \
    }

#endif
