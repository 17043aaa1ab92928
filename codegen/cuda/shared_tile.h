/* Matrices in shared memory: where their elements lie, and copies into them. Numbers within a tile are i32. */
#ifndef TG_CODEGEN_CUDA_SHARED_TILE_H
#define TG_CODEGEN_CUDA_SHARED_TILE_H

#include "codegen/cuda/device.h"
#include "codegen/math/real.h"

/* In row r, the element of column c lies at c ^ (r / period % phases * distance), which puts the rows that a warp reads
 * together in different banks. */
typedef struct tg_tile_layout {
    int start_bytes, element_bytes, rows, columns;
    int period, phases, distance;
} tg_tile_layout;

/* A coordinate in a tile. The part that is known when compiling ends up in an instruction's immediate offset. */
typedef struct tg_coordinate {
    LLVMValueRef base;
    int shift;
} tg_coordinate;

/* number / unit % count */
static inline LLVMValueRef tg_emit_digit(tg_emitter *e, LLVMValueRef number, int unit, int count) {
    return tg_int_k(e, LLVMURem, tg_int_k(e, LLVMUDiv, number, unit), count);
}

/* How much of a tile of `length` that begins at `first` lies before `end`. */
static inline LLVMValueRef tg_emit_room(tg_emitter *e, LLVMValueRef first, LLVMValueRef end, int length) {
    return tg_emit_convert(e, LLVMTrunc, tg_emit_min(e, tg_emit_sub(e, end, first), tg_i64(e, length)), e->i32);
}

/* The layout's own start counts from `start`. */
LLVMValueRef tg_tile_cell(tg_emitter *e, LLVMValueRef start, const tg_tile_layout *layout, tg_coordinate row,
                          tg_coordinate column);
/* Scalars, or vectors that are aligned to their size. */
LLVMValueRef tg_load_cells(tg_emitter *e, LLVMTypeRef element, int lanes, LLVMValueRef cell);
void tg_store_cells(tg_emitter *e, LLVMValueRef value, LLVMValueRef cell);

/* cp.async, from sm_80 on. With `inside`, a piece for which that is false reads nothing and becomes zeros. */
void tg_emit_async_copy(tg_emitter *e, LLVMValueRef to, LLVMValueRef from, int bytes, LLVMValueRef inside);
/* Makes a group of the thread's copies since the last, even if there are none. */
void tg_emit_commit_copies(tg_emitter *e);
/* Waits for the thread's groups, apart from that many of the latest. */
void tg_emit_await_copies(tg_emitter *e, int still_pending);

#endif
