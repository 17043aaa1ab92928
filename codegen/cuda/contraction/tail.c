/* What becomes of finished sums. Neighbouring threads take neighbouring columns of a patch, and each keeps to its own.
 */
#include "codegen/cuda/contraction/block.h"
#include "codegen/math/elementwise.h"

enum { FINISHING_THREADS = 128 };

/* A thread's sums in one row. Its place counts within the patch. */
typedef struct run {
    LLVMValueRef row, column, sums;
    tg_point point;
} run;

typedef LLVMValueRef run_reader(const tg_tile_block *b, const tg_patch *patch, const run *r);
typedef void run_writer(const tg_tile_block *b, const tg_patch *patch, run *runs, int count);

static LLVMTypeRef stored_type(const tg_tile_block *b) { return tg_memory_type(b->e, b->plan->finished->dtype); }

/* ---- Readers and writers ---- */

static LLVMValueRef add_slices(const tg_tile_block *b, const tg_patch *patch, const run *r) {
    tg_emitter *e = b->e;
    LLVMValueRef total = NULL;
    for (int slice = 0; slice < b->plan->shape.slices; slice++) {
        tg_coordinate row = {r->row, slice * b->plan->shape.lines[TG_LEFT]};
        LLVMValueRef cell = tg_tile_cell(e, patch->memory, &b->plan->sums, row, (tg_coordinate){r->column, 0});
        LLVMValueRef sum = tg_load_cells(e, stored_type(b), r->point.lanes, cell);
        total = total ? tg_emit_add(e, total, sum) : sum;
    }
    return total;
}

static LLVMValueRef partial_sums_at(const tg_tile_block *b, const tg_patch *patch, const run *r, LLVMValueRef job) {
    tg_emitter *e = b->e;
    LLVMValueRef row =
        tg_int_k(e, LLVMMul, tg_emit_add(e, patch->start[TG_LEFT], r->row), b->plan->shape.lines[TG_RIGHT]);
    LLVMValueRef cell =
        tg_emit_convert(e, LLVMZExt, tg_emit_add(e, row, tg_emit_add(e, patch->start[TG_RIGHT], r->column)), e->i64);
    cell = tg_emit_add(e, cell, tg_int_k(e, LLVMMul, job, tg_tile_area(&b->plan->shape)));
    return tg_emit_address(e, stored_type(b), b->batch.frame->buffers[b->plan->split.buffer], cell);
}

static void store_part(const tg_tile_block *b, const tg_patch *patch, run *runs, int count) {
    for (run *r = runs; r < runs + count; r++) tg_store_cells(b->e, r->sums, partial_sums_at(b, patch, r, b->job));
}

static LLVMValueRef add_parts(const tg_tile_block *b, const tg_patch *patch, const run *r) {
    tg_emitter *e = b->e;
    LLVMValueRef total = tg_emit_variable(e, LLVMConstNull(tg_with_lanes(stored_type(b), r->point.lanes)));
    tg_loop job = tg_emit_for(e, "job", b->job, tg_emit_add(e, b->job, b->parts), tg_i64(e, 1));
    LLVMValueRef part = tg_load_cells(e, stored_type(b), r->point.lanes, partial_sums_at(b, patch, r, job.index));
    tg_emit_set(e, total, tg_emit_add(e, tg_emit_get(e, total), part));
    tg_emit_end_for(e, &job);
    return tg_emit_get(e, total);
}

/* Every load comes before the first store, so that they are in flight together, and so that a row may come twice. */
static void run_tail(const tg_tile_block *b, const tg_patch *patch, run *runs, int count) {
    (void)patch;
    const tg_kernel *kernel = b->batch.frame->kernel;
    for (run *r = runs; r < runs + count; r++) {
        tg_point_bind(&r->point, b->plan->finished, tg_emit_from_memory(b->e, b->plan->finished->dtype, r->sums));
        for (int i = 0; i < kernel->exprs.count; i++) {
            tg_expr expr = kernel->exprs.items[i];
            if (expr->kind == TG_EXPR_LOAD && !tg_varies_along(expr->axes, tg_sweep_axis(kernel)))
                tg_emit_expr(&r->point, expr);
        }
    }
    for (run *r = runs; r < runs + count; r++)
        for (int i = 0; i < kernel->stores.count; i++) tg_emit_kernel_store(&r->point, &kernel->stores.items[i]);
}

/* ---- Walking a patch ---- */

static LLVMValueRef line_counter(const tg_tile_block *b, const tg_patch *patch, int side, LLVMValueRef line) {
    line = tg_emit_convert(b->e, LLVMZExt, tg_emit_add(b->e, patch->start[side], line), b->e->i64);
    return tg_emit_add(b->e, b->first_line[side], line);
}

static LLVMValueRef lines_in_patch(const tg_tile_block *b, const tg_patch *patch, int side) {
    return tg_emit_room(b->e, line_counter(b, patch, side, tg_i32(b->e, 0)), b->line_count[side], patch->lines[side]);
}

static int threads_in_row(const tg_contraction_plan *plan, int columns, int threads) {
    int width = 1;
    while (width < threads && width * plan->tail_lanes < columns) width *= 2;
    return width;
}

static void walk_patch(const tg_tile_block *b, const tg_patch *patch, run_reader *read, run_writer *write) {
    tg_emitter *e = b->e;
    const tg_contraction *c = &b->batch.frame->kernel->contraction;
    int lanes = b->plan->tail_lanes, width = threads_in_row(b->plan, patch->lines[TG_RIGHT], patch->threads);
    int height = patch->threads / width,
        count = (int)tg_max(1, tg_min(b->plan->tail_rows, patch->lines[TG_LEFT] / height));
    LLVMValueRef rows = lines_in_patch(b, patch, TG_LEFT), columns = lines_in_patch(b, patch, TG_RIGHT);
    LLVMValueRef first_column = tg_int_k(e, LLVMMul, tg_emit_digit(e, patch->thread, 1, width), lanes);
    tg_loop j = tg_emit_for(e, "column", first_column, columns, tg_i32(e, width * lanes));
    LLVMValueRef counter = line_counter(b, patch, TG_RIGHT, j.index);
    tg_point column = lanes > 1 ? tg_point_across(&b->batch, c->column_axis, counter, lanes, NULL)
                                : tg_point_at(&b->batch, c->column_axis, counter);
    column.aligned = lanes > 1;
    tg_loop i = tg_emit_for(e, "row", tg_int_k(e, LLVMUDiv, patch->thread, width), rows, tg_i32(e, height * count));
    {
        /* A row that is out of range takes the first one's place, so none needs a branch. */
        run runs[TG_MOST_TAIL_ROWS];
        for (int k = 0; k < count; k++) {
            LLVMValueRef row = tg_int_k(e, LLVMAdd, i.index, (int64_t)k * height);
            row = tg_emit_select(e, tg_emit_icmp(e, LLVMIntSLT, row, rows), row, i.index);
            runs[k] =
                (run){row, j.index, .point = tg_point_at(&column, c->row_axis, line_counter(b, patch, TG_LEFT, row))};
            runs[k].sums = read(b, patch, &runs[k]);
        }
        write(b, patch, runs, count);
    }
    tg_emit_end_for(e, &i);
    tg_emit_end_for(e, &j);
}

void tg_finish_patch(tg_tile_block *b, const tg_patch *patch) {
    tg_size parts = b->plan->split.parts;
    if (tg_size_is_constant(parts)) {
        walk_patch(b, patch, add_slices, parts->value > 1 ? store_part : run_tail);
        return;
    }
    tg_branch is_split = tg_emit_if(b->e, tg_icmp_k(b->e, LLVMIntSGT, b->parts, 1));
    walk_patch(b, patch, add_slices, store_part);
    tg_emit_else(b->e, &is_split);
    walk_patch(b, patch, add_slices, run_tail);
    tg_emit_end_if(b->e, &is_split);
}

/* ---- The launch that adds the parts. Each thread takes one run, so a block has a few rows of a tile. ---- */

static int finishing_rows(const tg_contraction_plan *plan) {
    int rows = FINISHING_THREADS / threads_in_row(plan, plan->shape.lines[TG_RIGHT], FINISHING_THREADS);
    return (int)tg_min(rows, plan->shape.lines[TG_LEFT]);
}

static int blocks_in_tile(const tg_contraction_plan *plan) { return plan->shape.lines[TG_LEFT] / finishing_rows(plan); }

static LLVMValueRef count_finishing_blocks(tg_point *root, const tg_cuda_variant *variant) {
    tg_emitter *e = root->frame->e;
    const tg_contraction_plan *plan = variant->details;
    LLVMValueRef blocks = tg_int_k(e, LLVMMul, tg_emit_tile_count(root, plan), blocks_in_tile(plan));
    return tg_emit_select(e, tg_icmp_k(e, LLVMIntSGT, tg_emit_size(root, plan->split.parts), 1), blocks, tg_i64(e, 0));
}

static void emit_finishing_block(tg_point *root, const tg_cuda_variant *variant) {
    tg_emitter *e = root->frame->e;
    const tg_contraction_plan *plan = variant->details;
    tg_tile_block b = tg_start_block(e, plan, NULL, 0);
    LLVMValueRef block = tg_emit_block_number(e), tile = tg_int_k(e, LLVMUDiv, block, blocks_in_tile(plan));
    tg_take_job(&b, root, tg_emit_mul(e, tile, tg_emit_size(root, plan->split.parts)));
    LLVMValueRef band = tg_emit_convert(e, LLVMTrunc, tg_int_k(e, LLVMURem, block, blocks_in_tile(plan)), e->i32);
    tg_patch patch = {.thread = b.thread,
                      .start = {tg_int_k(e, LLVMMul, band, finishing_rows(plan)), tg_i32(e, 0)},
                      .threads = FINISHING_THREADS,
                      .lines = {finishing_rows(plan), plan->shape.lines[TG_RIGHT]}};
    walk_patch(&b, &patch, add_parts, run_tail);
}

tg_cuda_variant tg_finishing_launch(const tg_contraction_plan *plan) {
    return (tg_cuda_variant){.threads = FINISHING_THREADS,
                             .details = plan,
                             .count_blocks = count_finishing_blocks,
                             .emit = emit_finishing_block};
}
