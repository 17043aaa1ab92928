/* Hopper's own instructions: barriers in shared memory, and warpgroups that multiply tiles asynchronously. */
#ifndef TG_CODEGEN_CUDA_HOPPER_H
#define TG_CODEGEN_CUDA_HOPPER_H

#include <tengra/base.h>

#include "codegen/cuda/device.h"

/* Tiles are made of 128-byte rows, in which 16-byte chunk c of row r lies at c ^ r % 8. So they start at a multiple of
 * 1024 bytes. One multiplication takes 64 lines of its first operand, and 32 bytes of depth. */
enum {
    TG_WARPGROUP = 4 * TG_WARP,
    TG_SWIZZLED_BYTES = 128,
    TG_TILE_ALIGNMENT = 8 * TG_SWIZZLED_BYTES,
    TG_WARPGROUP_LINES = 64,
    TG_WARPGROUP_DEPTH_BYTES = 32,
    TG_MAILBOX_BYTES = 8,
    TG_HOPPER_SHARED_BYTES = 227 * 1024,
};

/* As tg_emit_shared_memory(), aligned for tiles. */
LLVMValueRef tg_emit_tile_memory(tg_emitter *e);
/* What instructions take for a pointer into shared memory: an i32. */
LLVMValueRef tg_emit_shared_address(tg_emitter *e, LLVMValueRef pointer);

/* ---- Roles ---- */

/* An i32 that the assembler can see to be the same throughout a warp. */
LLVMValueRef tg_emit_warpgroup_number(tg_emitter *e);
/* Has the warpgroup give back registers, or wait for more, until each thread has `count`, a multiple of 8. Each role
 * must be one side of a single branch, in a variant that has `resident_blocks`. */
void tg_emit_shed_registers(tg_emitter *e, int count);
void tg_emit_claim_registers(tg_emitter *e, int count);

/* ---- Mailboxes, which PTX calls mbarriers. A phase ends when all its arrivals, and the bytes that they announced,
 * have come. They are given as pointers into shared memory. ---- */

/* For one thread, which then publishes all that it has set up, before a barrier of the block. */
void tg_emit_mailbox_init(tg_emitter *e, LLVMValueRef mailbox, int arrivals);
void tg_emit_publish_mailboxes(tg_emitter *e);
/* Only where the i1 is true, with no branch. */
void tg_emit_arrive_if(tg_emitter *e, LLVMValueRef mailbox, LLVMValueRef condition);
void tg_emit_arrive_announcing(tg_emitter *e, LLVMValueRef mailbox, int bytes);
/* Arrives later, when the copies that the thread has started with cp.async are done. */
void tg_emit_arrive_after_copies(tg_emitter *e, LLVMValueRef mailbox);
/* Waits for the end of the phase whose lowest bit is the i32 `parity`. On a new mailbox, 1 passes at once. */
void tg_emit_await_phase(tg_emitter *e, LLVMValueRef mailbox, LLVMValueRef parity);
/* Lets the tensor cores see what has been stored or copied into shared memory by this thread, or by those that it
 * has waited for. */
void tg_emit_publish_stores(tg_emitter *e);

/* ---- Multiplying ---- */

/* An operand in shared memory. If its rows run across its lines and not along the depth, which needs 16-bit elements,
 * each 64 lines are a panel of their own. */
typedef struct tg_shared_matrix {
    LLVMValueRef descriptor;
    bool along_depth;
} tg_shared_matrix;

tg_shared_matrix tg_describe_matrix(tg_emitter *e, LLVMValueRef start, bool along_depth, int panel_bytes);
/* The same, `bytes` further on in memory. */
tg_shared_matrix tg_move_matrix(tg_emitter *e, tg_shared_matrix matrix, int bytes);
/* The same, `steps` times 32 bytes deeper. Along the depth, that must stay within a row. */
tg_shared_matrix tg_deepen_matrix(tg_emitter *e, tg_shared_matrix matrix, int steps);

/* The sums of 64 by `columns`, as columns / 2 variables in each thread. They lie as those of mma.sync do, four for each
 * 8 columns, and warp w has the rows from 16w. */
typedef struct tg_warpgroup_sums {
    const LLVMValueRef *variables;
    int columns;
} tg_warpgroup_sums;

typedef struct tg_warpgroup_product {
    tg_dtype dtype; /* f32 stands for TF32, which is truncated */
    tg_shared_matrix first, second;
    const LLVMValueRef *registers; /* four i32 in place of `first`, as mma.sync takes them; or NULL */
    LLVMValueRef adds;             /* an i1: if false, the product replaces the sums. NULL is true. */
} tg_warpgroup_product;

/* A batch is: begin, start some products, end. Its sums and registers may be touched only once it has been awaited. */
void tg_emit_begin_products(tg_emitter *e);
void tg_emit_start_product(tg_emitter *e, tg_warpgroup_sums sums, const tg_warpgroup_product *product);
void tg_emit_end_products(tg_emitter *e);
/* Waits for all but the latest `pending` batches. */
void tg_emit_await_products(tg_emitter *e, int pending);
/* No instruction, but LLVM moves no use of the sums across it. It goes after the wait for them, and between other code
 * that changes them and the next batch. */
void tg_emit_pin_sums(tg_emitter *e, tg_warpgroup_sums sums);
/* Likewise for an i32 of an operand, which must be ready before its batch begins. */
LLVMValueRef tg_emit_pin_register(tg_emitter *e, LLVMValueRef word);

#endif
