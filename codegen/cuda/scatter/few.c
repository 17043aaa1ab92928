/* A scatter of few updates needs no sort. Each block reads all their rows into shared memory. A warp takes one update,
 * or some of its columns, and lists those that share its row. It acts for them all if its own comes first in the list,
 * or last where they replace. */
#include "codegen/cuda/scatter/updates.h"
#include "codegen/cuda/thread.h"

enum { WARPS = TG_BLOCK_THREADS / TG_WARP, AMPLE_WARPS = 16384 };

/* Shared memory has so many i32 rows, and then so many i16 positions for each warp. */
static int capacity(tg_sizes *sizes, const tg_kernel *kernel) {
    int most = (int)tg_min(tg_update_count(sizes, kernel)->highest, TG_FEW_UPDATES);
    return (most + TG_BLOCK_THREADS - 1) / TG_BLOCK_THREADS * TG_BLOCK_THREADS;
}

/* Each makes the list anew, so there are no more than it takes to fill the card. */
static LLVMValueRef warps_per_update(tg_point *root, int lanes) {
    tg_emitter *e = root->frame->e;
    LLVMValueRef ample =
        tg_emit_ceil_div(e, tg_i64(e, AMPLE_WARPS), tg_emit_max(e, tg_emit_update_count(root), tg_i64(e, 1)));
    return tg_emit_min(e, tg_emit_ceil_div(e, tg_emit_row_vectors(root, lanes), tg_i64(e, TG_WARP)), ample);
}

static LLVMValueRef count_blocks(tg_point *root, const tg_cuda_variant *variant) {
    tg_emitter *e = root->frame->e;
    LLVMValueRef warps = warps_per_update(root, variant->lanes);
    return tg_emit_ceil_div(e, tg_emit_mul(e, tg_emit_update_count(root), warps), tg_i64(e, WARPS));
}

typedef struct warp {
    tg_emitter *e;
    int capacity;
    LLVMValueRef update_count, lane;
    LLVMValueRef rows, list; /* in shared memory */
} warp;

static void share_rows(const warp *w, tg_point *root) {
    tg_emitter *e = w->e;
    LLVMValueRef last = tg_emit_sub(e, w->update_count, tg_i64(e, 1)), thread = tg_emit_thread_number(e);
    LLVMValueRef rows[TG_FEW_UPDATES / TG_BLOCK_THREADS], positions[TG_COUNT(rows)];
    for (int i = 0; i < w->capacity / TG_BLOCK_THREADS; i++) {
        positions[i] = tg_emit_add(e, thread, tg_i64(e, i * TG_BLOCK_THREADS));
        tg_point update = tg_point_of_update(root, tg_emit_min(e, positions[i], last));
        rows[i] = tg_emit_convert(e, LLVMTrunc, tg_emit_row(&update), e->i32);
    }
    for (int i = 0; i < w->capacity / TG_BLOCK_THREADS; i++)
        tg_emit_store(e, rows[i], tg_emit_address(e, e->i32, w->rows, positions[i]), NULL);
    tg_emit_barrier(e);
}

static LLVMValueRef read_row(const warp *w, LLVMValueRef position) {
    return tg_emit_load(w->e, w->e->i32, 0, tg_emit_address(w->e, w->e->i32, w->rows, position), NULL);
}

/* Returns the length of the list. */
static LLVMValueRef list_updates(const warp *w, LLVMValueRef row) {
    tg_emitter *e = w->e;
    LLVMValueRef lane = tg_emit_convert(e, LLVMTrunc, w->lane, e->i32);
    LLVMValueRef count = tg_emit_convert(e, LLVMTrunc, w->update_count, e->i32),
                 length = tg_emit_variable(e, tg_i32(e, 0));
    tg_loop first = tg_emit_for(e, "update", tg_i32(e, 0), count, tg_i32(e, TG_WARP));
    {
        LLVMValueRef position = tg_emit_add(e, first.index, lane),
                     exists = tg_emit_icmp(e, LLVMIntSLT, position, count);
        LLVMValueRef matches =
            tg_emit_binary(e, LLVMAnd, exists, tg_emit_icmp(e, LLVMIntEQ, read_row(w, position), row));
        LLVMValueRef all = tg_emit_ballot(e, matches), so_far = tg_emit_get(e, length);
        tg_branch joins = tg_emit_if(e, matches);
        LLVMValueRef place = tg_emit_add(e, so_far, tg_count_lower_lanes(e, all));
        position = tg_emit_convert(e, LLVMTrunc, position, e->i16);
        tg_emit_store(e, position, tg_emit_address(e, e->i16, w->list, place), NULL);
        tg_emit_end_if(e, &joins);
        tg_emit_set(e, length, tg_emit_add(e, so_far, tg_emit_intrinsic1(e, "llvm.ctpop", all)));
    }
    tg_emit_end_for(e, &first);
    tg_emit_warp_barrier(e);
    return tg_emit_convert(e, LLVMZExt, tg_emit_get(e, length), e->i64);
}

static LLVMValueRef find_listed(const void *user, LLVMValueRef number) {
    const warp *w = user;
    tg_emitter *e = w->e;
    return tg_emit_convert(e, LLVMZExt, tg_emit_load(e, e->i16, 0, tg_emit_address(e, e->i16, w->list, number), NULL),
                           e->i64);
}

static void update_row(const warp *w, tg_point *root, int lanes, LLVMValueRef number) {
    tg_emitter *e = w->e;
    bool replaces = tg_kernel_update(root->frame->kernel)->op == TG_REPLACE;
    LLVMValueRef parts = warps_per_update(root, lanes), own = tg_emit_binary(e, LLVMUDiv, number, parts);
    tg_branch exists = tg_emit_if(e, tg_emit_icmp(e, LLVMIntSLT, own, w->update_count));
    tg_point update = tg_point_of_update(root, own);
    LLVMValueRef row = tg_emit_row(&update);
    tg_interval listed = {tg_i64(e, 0), list_updates(w, tg_emit_convert(e, LLVMTrunc, row, e->i32))};
    LLVMValueRef leader = find_listed(w, replaces ? tg_emit_sub(e, listed.end, tg_i64(e, 1)) : listed.begin);
    LLVMValueRef leads = tg_emit_icmp(e, LLVMIntEQ, leader, own);
    tg_branch acts = tg_emit_if(e, tg_emit_binary(e, LLVMAnd, leads, tg_emit_is_row(root, row)));

    LLVMValueRef first = tg_emit_mul(e, tg_emit_binary(e, LLVMURem, number, parts), tg_i64(e, TG_WARP));
    LLVMValueRef vectors = tg_emit_row_vectors(root, lanes), stride = tg_emit_mul(e, parts, tg_i64(e, TG_WARP));
    tg_loop vector = tg_emit_for(e, "vector", tg_emit_add(e, first, w->lane), vectors, stride);
    tg_point columns = tg_point_of_vector(root, vector.index, lanes);
    LLVMValueRef address = tg_target_address(&columns, row);
    LLVMValueRef total =
        tg_emit_variable(e, replaces ? tg_emit_update_value(&columns, own) : tg_load_columns(&columns, address));
    if (!replaces) tg_combine_terms(&columns, &(tg_terms){w, find_listed, tg_emit_update_value}, listed, total);
    tg_store_columns(&columns, tg_emit_get(e, total), address);
    tg_emit_end_for(e, &vector);
    tg_emit_end_if(e, &acts);
    tg_emit_end_if(e, &exists);
}

static void emit(tg_point *root, const tg_cuda_variant *variant) {
    tg_emitter *e = root->frame->e;
    warp w = {.e = e, .capacity = capacity(root->frame->sizes, root->frame->kernel), .rows = tg_emit_shared_memory(e)};
    LLVMValueRef thread = tg_emit_thread_number(e), size = tg_i64(e, TG_WARP), room = tg_i64(e, w.capacity);
    LLVMValueRef lists = tg_emit_address(e, e->i32, w.rows, room);
    w.list = tg_emit_address(e, e->i16, lists, tg_emit_mul(e, tg_emit_binary(e, LLVMUDiv, thread, size), room));
    w.lane = tg_emit_binary(e, LLVMURem, thread, size);
    w.update_count = tg_emit_update_count(root);
    tg_budget_for_terms(root->frame);
    share_rows(&w, root);
    update_row(&w, root, variant->lanes, tg_emit_binary(e, LLVMUDiv, tg_emit_grid_thread(e, variant->threads), size));
}

tg_cuda_variant tg_scatter_few(tg_sizes *sizes, const tg_kernel *kernel, int lanes) {
    tg_cuda_variant variant = {.name = lanes ? "vector_few" : "scalar_few",
                               .threads = TG_BLOCK_THREADS,
                               .shared_bytes =
                                   capacity(sizes, kernel) * (int)(sizeof(int32_t) + WARPS * sizeof(int16_t)),
                               .lanes = lanes,
                               .count_blocks = count_blocks,
                               .emit = emit};
    tg_need_at_most(sizes, &variant.conditions, tg_update_count(sizes, kernel),
                    tg_size_constant(sizes, TG_FEW_UPDATES));
    return variant;
}
