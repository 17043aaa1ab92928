#include "codegen/cuda/thread.h"

enum { HEAVY_CYCLES = 64, MOST_LANES = 8 };

bool tg_is_heavy(const tg_kernel *kernel) { return kernel->cycles > HEAVY_CYCLES; }

static int64_t lanes_of_access(tg_size offset, tg_dtype dtype, int axis) {
    return tg_varies_along(offset->axes, axis) ? TG_ACCESS_BYTES / (int64_t)tg_dtype_size(dtype) : MOST_LANES;
}

int tg_lanes_along(const tg_kernel *kernel, int axis) {
    int64_t lanes = MOST_LANES;
    for (int i = 0; i < kernel->exprs.count; i++) {
        tg_expr expr = kernel->exprs.items[i];
        if (expr->kind == TG_EXPR_LOAD) lanes = tg_min(lanes, lanes_of_access(expr->index, expr->dtype, axis));
    }
    for (int i = 0; i < kernel->stores.count; i++) {
        const tg_store *store = &kernel->stores.items[i];
        lanes = tg_min(lanes, lanes_of_access(store->offset, store->value->dtype, axis));
    }
    return (int)lanes;
}

LLVMValueRef tg_emit_grid_thread(tg_emitter *e, int threads) {
    LLVMValueRef first = tg_emit_mul(e, tg_emit_block_number(e), tg_i64(e, threads));
    return tg_emit_add(e, first, tg_emit_thread_number(e));
}

LLVMValueRef tg_count_lower_lanes(tg_emitter *e, LLVMValueRef lanes) {
    LLVMValueRef one = tg_i32(e, 1), thread = tg_emit_convert(e, LLVMTrunc, tg_emit_thread_number(e), e->i32);
    LLVMValueRef own = tg_emit_binary(e, LLVMShl, one, tg_emit_binary(e, LLVMURem, thread, tg_i32(e, TG_WARP)));
    return tg_emit_intrinsic1(e, "llvm.ctpop", tg_emit_binary(e, LLVMAnd, lanes, tg_emit_sub(e, own, one)));
}

void tg_emit_exit_unless(tg_emitter *e, LLVMValueRef condition) {
    tg_branch ends = tg_emit_if(e, LLVMBuildNot(e->builder, condition, ""));
    LLVMBuildRetVoid(e->builder);
    tg_emit_end_if(e, &ends);
}

void tg_point_align_lanes(tg_point *point, int axis, int lanes) {
    if (!lanes) return;
    point->lane_axis = axis;
    point->lanes = lanes;
    point->aligned = true;
}

tg_point tg_point_of_vector(tg_point *root, LLVMValueRef number, int lanes) {
    tg_emitter *e = root->frame->e;
    int axes = root->frame->kernel->parallel_count;
    tg_point point = tg_point_unravel(root, tg_emit_mul(e, number, tg_i64(e, tg_max(lanes, 1))), axes, 0);
    tg_point_align_lanes(&point, axes - 1, lanes);
    return point;
}

void tg_emit_stored_values(tg_point *point) {
    const tg_kernel *kernel = point->frame->kernel;
    for (int i = 0; i < kernel->stores.count; i++) tg_emit_expr(point, kernel->stores.items[i].value);
}

void tg_emit_stores_if(const tg_point *point, LLVMValueRef condition) {
    const tg_kernel *kernel = point->frame->kernel;
    tg_branch branch = tg_emit_if(point->frame->e, condition);
    tg_point inside = tg_point_at(point, TG_NO_AXIS, NULL);
    for (int i = 0; i < kernel->stores.count; i++) tg_emit_kernel_store(&inside, &kernel->stores.items[i]);
    tg_emit_end_if(point->frame->e, &branch);
}
