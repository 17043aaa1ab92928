/* A scatter that replaces needs only the latest update of each row. Scratch memory has a position for each row, and
 * only those of updated rows are touched. One launch leaves there any of the row's updates, a second raises that to the
 * latest, and in a third that one is written. */
#include "codegen/cuda/scatter/updates.h"
#include "codegen/cuda/thread.h"

static LLVMValueRef count_update_blocks(tg_point *root, const tg_cuda_variant *variant) {
    return tg_emit_ceil_div(root->frame->e, tg_emit_update_count(root), tg_i64(root->frame->e, variant->threads));
}

static LLVMValueRef count_vector_blocks(tg_point *root, const tg_cuda_variant *variant) {
    tg_emitter *e = root->frame->e;
    LLVMValueRef vectors = tg_emit_row_vectors(root, variant->lanes);
    return tg_emit_ceil_div(e, tg_emit_mul(e, tg_emit_update_count(root), vectors), tg_i64(e, variant->threads));
}

typedef struct candidate {
    LLVMValueRef row, position, latest; /* an i32, and the address of its row's */
} candidate;

/* Ends the thread unless there is such an update, and it has a row. */
static candidate find_candidate(tg_point *root, LLVMValueRef position) {
    const tg_frame *frame = root->frame;
    tg_emitter *e = frame->e;
    tg_emit_exit_unless(e, tg_emit_icmp(e, LLVMIntSLT, position, tg_emit_update_count(root)));
    tg_point update = tg_point_of_update(root, position);
    candidate c = {.row = tg_emit_row(&update)};
    tg_emit_exit_unless(e, tg_emit_is_row(root, c.row));
    c.position = tg_emit_convert(e, LLVMTrunc, position, e->i32);
    c.latest = tg_emit_address(e, e->i32, tg_last_scratch(frame), c.row);
    return c;
}

static void emit_entering(tg_point *root, const tg_cuda_variant *variant) {
    tg_emitter *e = root->frame->e;
    candidate c = find_candidate(root, tg_emit_grid_thread(e, variant->threads));
    tg_emit_relaxed_store(e, c.position, c.latest);
}

/* A row that has one update needs no atomic. */
static void emit_raising(tg_point *root, const tg_cuda_variant *variant) {
    tg_emitter *e = root->frame->e;
    candidate c = find_candidate(root, tg_emit_grid_thread(e, variant->threads));
    tg_emit_exit_unless(e, tg_emit_icmp(e, LLVMIntUGT, c.position, tg_emit_relaxed_load(e, e->i32, c.latest)));
    tg_emit_atomic(e, LLVMAtomicRMWBinOpUMax, c.latest, c.position);
}

static void emit_writing(tg_point *root, const tg_cuda_variant *variant) {
    tg_emitter *e = root->frame->e;
    LLVMValueRef number = tg_emit_grid_thread(e, variant->threads), vectors = tg_emit_row_vectors(root, variant->lanes);
    LLVMValueRef position = tg_emit_binary(e, LLVMUDiv, number, vectors);
    candidate c = find_candidate(root, position);
    tg_emit_exit_unless(e, tg_emit_icmp(e, LLVMIntEQ, c.position, tg_emit_load(e, e->i32, 0, c.latest, NULL)));
    tg_point columns = tg_point_of_vector(root, tg_emit_binary(e, LLVMURem, number, vectors), variant->lanes);
    LLVMValueRef value = tg_emit_update_value(&columns, position);
    tg_store_columns(&columns, value, tg_target_address(&columns, c.row));
}

tg_cuda_variant tg_scatter_latest(tg_sizes *sizes, const tg_kernel *kernel, int lanes) {
    tg_cuda_variant writing = {.name = lanes ? "vector_latest" : "scalar_latest",
                               .threads = TG_BLOCK_THREADS,
                               .lanes = lanes,
                               .count_blocks = count_vector_blocks,
                               .emit = emit_writing};
    tg_cuda_variant raising = {.name = "raising",
                               .threads = TG_BLOCK_THREADS,
                               .count_blocks = count_update_blocks,
                               .emit = emit_raising,
                               .next = tg_arena_copy(sizes->arena, &writing, sizeof writing)};
    tg_cuda_variant entering = {.name = "entering",
                                .threads = TG_BLOCK_THREADS,
                                .count_blocks = count_update_blocks,
                                .emit = emit_entering,
                                .next = tg_arena_copy(sizes->arena, &raising, sizeof raising)};
    TG_PUSH(sizes->arena, &entering.scratch, (tg_cuda_scratch){TG_U32, .elements = tg_target_rows(sizes, kernel)});
    return entering;
}
