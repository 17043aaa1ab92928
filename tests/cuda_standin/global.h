/* The search for races in global memory, within one launch, by PTX's memory model.
 *
 * Two accesses to a byte race if one writes, one is not strong, and nothing orders them. Writing the same value is let
 * pass. Within a block, barriers order accesses. Between blocks, a release does (st.release, or a fence and then a
 * strong write by the same thread) once it has been acquired (ld.acquire, or a strong read and then a fence). */
#ifndef TG_TESTS_CUDA_STANDIN_GLOBAL_H
#define TG_TESTS_CUDA_STANDIN_GLOBAL_H

#include "tests/cuda_standin/machine.h"

/* Who touched memory, and when. 0 is nobody. Two stamps differ the more, the further apart their threads are. */
typedef union {
    struct {
        __extension__ uint64_t strong : 1, within_block : 1, time : 26, thread : 10, block : 26;
    };
    uint64_t bits;
} stamp;

/* A set of releases, which never changes. NULL is the empty one. */
typedef struct news news;

typedef struct global_watch {
    struct shadow *shadows;
    struct logged_read *log;
    struct release_event *releases;
    uint32_t *latest_releases; /* for each block */
    news *all_news;
    uint32_t shadow_count, log_count, release_count, block_count, published_count;
    size_t shadow_bytes;
    stamp rivals[WARP]; /* of the last write, for each lane */
} global_watch;

/* ---- global_races.c ---- */

global_watch *create_global_watch(void);
void destroy_global_watch(global_watch *g);
/* These fail on a race, but for one of two writes: then they return the lanes, or true, and the caller compares values.
 */
lanes note_global_access(const instruction *i, const warp *w, lanes active, const uint64_t *addresses, memory_access a);
bool note_global_range(const instruction *i, const warp *w, int lane, uint64_t address, uint32_t bytes, bool writes);
_Noreturn void refuse_rival(const instruction *i, const warp *w, int lane);

/* ---- releases.c ---- */

/* Whether the access happens before what the lane does now. */
bool is_over(stamp s, const warp *w, int lane);
handler fence_device;
/* What a strong read learns, and what a strong write leaves for its readers in addition to `kept`. */
void receive_news(const instruction *i, const warp *w, int lane, const news *n);
const news *send_news(const instruction *i, const warp *w, lanes active, int lane, const news *kept);
void forget_news(block *b);
void destroy_releases(global_watch *g);

#endif
