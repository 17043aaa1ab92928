/* One sweep of a row or column kernel: its reductions and its stores, over part of the sweep axis. */
#ifndef TG_CODEGEN_CPU_SWEEP_H
#define TG_CODEGEN_CPU_SWEEP_H

#include "codegen/cpu/lanes.h"
#include "codegen/emit/reduce.h"

typedef struct tg_sweep_run {
    const tg_sweep *sweep;
    tg_partial *partials; /* one for each reduction; updated by each call */
    /* If not NULL, called first at each point of the loop. */
    void (*prepare)(void *user, tg_point *point, const tg_sweep *sweep);
    void *user;
} tg_sweep_run;

/* Starts each reduction afresh, with that many lanes. */
tg_sweep_run tg_sweep_begin(tg_emitter *e, const tg_sweep *sweep, int lanes);
/* A span with lanes puts them along the sweep axis. One without steps singly, and keeps the lanes of `outer`. */
void tg_sweep_emit(tg_sweep_run *run, const tg_point *outer, const tg_lane_span *span);
/* Makes the results known at `point`. */
void tg_sweep_end(const tg_sweep_run *run, tg_point *point);

/* A loop over blocks of steps. Each starts the run afresh, with `lanes`, and its result joins what the run had. */
typedef struct tg_sweep_blocks {
    tg_loop loop;
    tg_interval steps;
    tg_partial *totals;
} tg_sweep_blocks;

tg_sweep_blocks tg_sweep_blocks_begin(tg_emitter *e, tg_sweep_run *run, tg_interval steps, int64_t length, int lanes);
void tg_sweep_blocks_end(tg_emitter *e, tg_sweep_run *run, const tg_sweep_blocks *blocks);

/* Whether it looks for a position of 64 bits. Blocks of this length need only 32. */
bool tg_sweep_is_wide(tg_emitter *e, const tg_sweep_run *run);
enum { TG_POSITIONS_BLOCK = 1 << 30 };

#endif
