#include "codegen/cuda/scatter/updates.h"

#include "codegen/cuda/thread.h"
#include "codegen/math/elementwise.h"

enum { TERMS_AT_ONCE = 8 };

tg_size tg_update_count(tg_sizes *sizes, const tg_kernel *kernel) {
    return kernel->has_sweep ? kernel->extents[tg_sweep_axis(kernel)] : tg_size_constant(sizes, 1);
}

LLVMValueRef tg_emit_update_count(tg_point *root) {
    return tg_emit_size(root, tg_update_count(root->frame->sizes, root->frame->kernel));
}

tg_size tg_target_rows(tg_sizes *sizes, const tg_kernel *kernel) {
    tg_expr rows = tg_kernel_update(kernel)->in[2];
    return rows->index ? rows->index : tg_size_constant(sizes, rows->number.i);
}

LLVMValueRef tg_emit_row_vectors(tg_point *root, int lanes) {
    tg_emitter *e = root->frame->e;
    LLVMValueRef width = tg_emit_volume(root, root->frame->kernel->parallel_count, 0);
    return tg_emit_binary(e, LLVMUDiv, width, tg_i64(e, tg_max(lanes, 1)));
}

tg_point tg_point_of_update(const tg_point *outer, LLVMValueRef position) {
    return tg_point_at(outer, tg_sweep_axis(outer->frame->kernel), position);
}

LLVMValueRef tg_emit_row(tg_point *point) {
    tg_expr update = tg_kernel_update(point->frame->kernel);
    LLVMValueRef index = tg_emit_expr(point, update->in[1]);
    return tg_emit_intrinsic2(point->frame->e, "llvm.umin", index, tg_emit_expr(point, update->in[2]));
}

LLVMValueRef tg_emit_is_row(tg_point *root, LLVMValueRef row) {
    tg_point scope = tg_point_at(root, TG_NO_AXIS, NULL);
    return tg_emit_icmp(root->frame->e, LLVMIntULT, row,
                        tg_emit_expr(&scope, tg_kernel_update(root->frame->kernel)->in[2]));
}

LLVMValueRef tg_target_address(const tg_point *columns, LLVMValueRef row) {
    tg_expr update = tg_kernel_update(columns->frame->kernel);
    tg_point point = tg_point_at(columns, TG_NO_AXIS, NULL);
    tg_point_bind(&point, update->in[1], row);
    return tg_emit_update_address(&point, update);
}

static tg_dtype target_dtype(const tg_point *point) { return tg_kernel_update(point->frame->kernel)->dtype; }

static unsigned vector_bytes(const tg_point *columns) {
    return (unsigned)tg_max(columns->lanes, 1) * (unsigned)tg_dtype_size(target_dtype(columns));
}

LLVMValueRef tg_load_columns(const tg_point *columns, LLVMValueRef address) {
    tg_emitter *e = columns->frame->e;
    LLVMValueRef stored = tg_emit_load(e, tg_memory_type(e, target_dtype(columns)), columns->lanes, address, NULL);
    LLVMSetAlignment(stored, vector_bytes(columns));
    return tg_emit_from_memory(e, target_dtype(columns), stored);
}

void tg_store_columns(const tg_point *columns, LLVMValueRef value, LLVMValueRef address) {
    tg_emitter *e = columns->frame->e;
    LLVMValueRef stored = tg_emit_to_memory(e, target_dtype(columns), value);
    LLVMSetAlignment(LLVMBuildStore(e->builder, stored, address), vector_bytes(columns));
}

LLVMValueRef tg_emit_update_value(const tg_point *columns, LLVMValueRef position) {
    tg_point point = tg_point_of_update(columns, position);
    return tg_emit_expr_lanes(&point, tg_kernel_update(columns->frame->kernel)->in[0]);
}

void tg_budget_for_terms(const tg_frame *frame) { tg_budget_registers(frame->e, tg_is_heavy(frame->kernel) ? 2 : 4); }

/* There is a whole number of batches. */
static void combine_batches(const tg_point *columns, const tg_terms *terms, tg_interval numbers, int batch,
                            LLVMValueRef total) {
    tg_emitter *e = columns->frame->e;
    LLVMValueRef values[TERMS_AT_ONCE];
    tg_loop first = tg_emit_for(e, "term", numbers.begin, numbers.end, tg_i64(e, batch));
    for (int i = 0; i < batch; i++) values[i] = terms->find(terms->user, tg_emit_add(e, first.index, tg_i64(e, i)));
    for (int i = 0; i < batch; i++) values[i] = terms->fetch(columns, values[i]);
    for (int i = 0; i < batch; i++)
        tg_emit_set(e, total,
                    tg_emit_combined(e, tg_kernel_update(columns->frame->kernel), tg_emit_get(e, total), values[i]));
    tg_emit_end_for(e, &first);
}

void tg_combine_terms(const tg_point *columns, const tg_terms *terms, tg_interval numbers, LLVMValueRef total) {
    const tg_frame *frame = columns->frame;
    tg_emitter *e = frame->e;
    if (!tg_is_heavy(frame->kernel) && tg_update_count(frame->sizes, frame->kernel)->highest >= TERMS_AT_ONCE) {
        LLVMValueRef rest =
            tg_emit_binary(e, LLVMURem, tg_emit_sub(e, numbers.end, numbers.begin), tg_i64(e, TERMS_AT_ONCE));
        tg_interval whole = {numbers.begin, tg_emit_sub(e, numbers.end, rest)};
        combine_batches(columns, terms, whole, TERMS_AT_ONCE, total);
        numbers.begin = whole.end;
    }
    combine_batches(columns, terms, numbers, 1, total);
}
