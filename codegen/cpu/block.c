/* The code for one block of a contraction: see blocking.h. */
#include "codegen/cpu/blocking.h"
#include "codegen/cpu/lanes.h"
#include "codegen/math/elementwise.h"

enum { MOST_UNFETCHED_WEIGHTS = 8192 };

typedef struct block {
    tg_point batch;
    tg_interval rows, columns, depth;
    LLVMValueRef scratch, is_first, is_last;
    LLVMValueRef row_offsets, depth_offsets;
    tg_panels panels;
} block;

static LLVMValueRef length_of(tg_emitter *e, tg_interval interval) {
    return tg_emit_sub(e, interval.end, interval.begin);
}

/* The address of [row - first_row, column - first_column] in a scratch matrix. */
static LLVMValueRef scratch_cell(const tg_blocking *s, LLVMValueRef matrix, LLVMValueRef stride, LLVMValueRef row,
                                 LLVMValueRef first_row, LLVMValueRef column, LLVMValueRef first_column) {
    tg_emitter *e = s->e;
    LLVMValueRef line = tg_emit_mul(e, tg_emit_sub(e, row, first_row), stride);
    LLVMValueRef start = tg_emit_address(e, s->element, matrix, tg_emit_sub(e, line, first_column));
    return tg_emit_address(e, s->element, start, column);
}

static void pack_right(const tg_blocking *s, const tg_point *batch, tg_interval depth, tg_interval columns,
                       LLVMValueRef scratch) {
    tg_expr_block right = {s->c->right, tg_sweep_axis(s->kernel), s->c->column_axis, depth, columns};
    tg_emit_pack_block(batch, &right, (tg_panels){scratch, s->panel_stride}, tg_panel_columns(s->e->target, s->dtype));
}

void tg_emit_whole_right(const tg_blocking *s, const tg_point *batch, LLVMValueRef scratch) {
    LLVMValueRef zero = tg_i64(s->e, 0);
    if (s->right == TG_PACKED_BEFOREHAND)
        pack_right(s, batch, (tg_interval){zero, s->depth.length}, (tg_interval){zero, s->columns.length}, scratch);
}

static LLVMValueRef lines_in(const tg_blocking *s, LLVMValueRef depth) {
    return tg_emit_ceil_div(s->e, depth, tg_i64(s->e, s->cell.steps));
}

/* In a right operand that is packed whole. */
static LLVMValueRef panels_at(const tg_blocking *s, const block *b, LLVMValueRef k, LLVMValueRef column) {
    tg_emitter *e = s->e;
    LLVMValueRef width = tg_i64(e, tg_panel_columns(e->target, s->dtype));
    LLVMValueRef before = tg_emit_mul(e, tg_emit_binary(e, LLVMUDiv, column, width), s->panel_stride);
    LLVMValueRef all =
        s->right == TG_PACKED_BEFOREHAND ? b->scratch : b->batch.frame->buffers[tg_right_load(s->kernel)->buffer];
    return tg_emit_address(e, tg_cell_type(e, s->cell), all,
                           tg_emit_add(e, before, tg_emit_mul(e, lines_in(s, k), width)));
}

static tg_panels emit_right_block(const tg_blocking *s, const block *b) {
    if (s->right != TG_PACKED_BY_BLOCK)
        return (tg_panels){panels_at(s, b, b->depth.begin, b->columns.begin), s->panel_stride};
    pack_right(s, &b->batch, b->depth, b->columns, b->scratch);
    return (tg_panels){b->scratch, s->panel_stride};
}

static bool has_large_weights(const tg_blocking *s) {
    if (s->right != TG_PACKED_WHEN_COMPILING) return false;
    const tg_size *extents = s->kernel->extents;
    return extents[tg_sweep_axis(s->kernel)]->value * extents[s->c->column_axis]->value > MOST_UNFETCHED_WEIGHTS;
}

/* Weights come from far memory, and a block's first strip would wait for them all. So the strips share out the fetching
 * of the block that this thread will most likely take next. */
static tg_fetch plan_fetch(const tg_blocking *s, const block *b) {
    tg_emitter *e = s->e;
    if (!has_large_weights(s) || e->target->is_scalar) return (tg_fetch){0};
    LLVMValueRef zero = tg_i64(e, 0), has_more = tg_emit_icmp(e, LLVMIntSLT, b->columns.end, s->columns.length);
    LLVMValueRef next_columns = panels_at(s, b, zero, tg_emit_select(e, has_more, b->columns.end, zero));
    LLVMValueRef next = tg_emit_select(e, b->is_last, next_columns, panels_at(s, b, b->depth.end, b->columns.begin));
    LLVMValueRef rows = tg_emit_add(e, length_of(e, b->rows), tg_i64(e, TG_STRIP_ROWS - TG_FEWEST_FETCHING_ROWS));
    return (tg_fetch){.panels = next, .count = tg_emit_binary(e, LLVMUDiv, rows, tg_i64(e, TG_STRIP_ROWS))};
}

static LLVMValueRef left_offset(const tg_blocking *s, const block *b, LLVMValueRef row, LLVMValueRef k) {
    tg_point line = tg_point_at(&b->batch, s->c->row_axis, row);
    tg_point element = tg_point_at(&line, tg_sweep_axis(s->kernel), k);
    return tg_emit_size(&element, s->tabled->index);
}

static LLVMValueRef table_entry(tg_emitter *e, LLVMValueRef table, LLVMValueRef index, LLVMValueRef first) {
    return tg_emit_address(e, e->i64, table, tg_emit_sub(e, index, first));
}

static void emit_row_offsets(const tg_blocking *s, block *b) {
    tg_emitter *e = s->e;
    b->depth_offsets = tg_emit_address(e, s->element, b->scratch, s->tables_at);
    b->row_offsets = tg_emit_address(e, e->i64, b->depth_offsets, s->depth.block);
    tg_loop i = tg_emit_for(e, "row", b->rows.begin, b->rows.end, tg_i64(e, 1));
    LLVMValueRef offset = left_offset(s, b, i.index, tg_i64(e, 0));
    tg_emit_store(e, offset, table_entry(e, b->row_offsets, i.index, b->rows.begin), NULL);
    tg_emit_end_for(e, &i);
}

static void emit_depth_offsets(const tg_blocking *s, const block *b) {
    tg_emitter *e = s->e;
    LLVMValueRef zero = tg_i64(e, 0), origin = left_offset(s, b, zero, zero);
    tg_loop k = tg_emit_for(e, "k", b->depth.begin, b->depth.end, tg_i64(e, 1));
    LLVMValueRef offset = tg_emit_sub(e, left_offset(s, b, zero, k.index), origin);
    tg_emit_store(e, offset, table_entry(e, b->depth_offsets, k.index, b->depth.begin), NULL);
    tg_emit_end_for(e, &k);
}

/* For a left operand that is converted as it is copied. */
static void bind_tabled_load(const tg_blocking *s, const block *b, tg_point *point) {
    tg_emitter *e = s->e;
    LLVMTypeRef stored = tg_memory_type(e, s->tabled->dtype);
    LLVMValueRef row = table_entry(e, b->row_offsets, point->axes[s->c->row_axis], b->rows.begin);
    LLVMValueRef depth = table_entry(e, b->depth_offsets, point->axes[point->lane_axis], b->depth.begin);
    LLVMValueRef start = tg_emit_load(e, e->i64, 0, row, NULL);
    LLVMValueRef offsets = tg_emit_load(e, e->i64, point->lanes, depth, point->mask);
    LLVMValueRef line = tg_emit_address(e, stored, point->frame->buffers[s->tabled->buffer], start);
    LLVMValueRef values = tg_emit_load(e, stored, point->lanes, tg_emit_address(e, stored, line, offsets), point->mask);
    tg_point_bind(point, s->tabled, tg_emit_from_memory(e, s->tabled->dtype, values));
}

static void emit_turned_strip(const tg_blocking *s, block *b, tg_interval rows, tg_strip *strip) {
    tg_emitter *e = s->e;
    strip->left_stride = tg_i64(e, 1);
    strip->is_turned = true;
    tg_loop k = tg_emit_for(e, "k", b->depth.begin, b->depth.end, tg_i64(e, 1));
    tg_point line = tg_point_at(&b->batch, tg_sweep_axis(s->kernel), k.index);
    tg_point across = tg_point_across(&line, s->c->row_axis, rows.begin, TG_TURNED_STEP, rows.end);
    LLVMValueRef value = tg_emit_expr_lanes(&across, s->c->left);
    LLVMValueRef step = tg_i64(e, TG_TURNED_STEP);
    tg_emit_store(e, value, scratch_cell(s, strip->left, step, k.index, b->depth.begin, rows.begin, rows.begin), NULL);
    tg_emit_end_for(e, &k);
}

/* Narrow factors take only the start of each row. */
static void copy_left_strip(const tg_blocking *s, block *b, tg_interval rows, tg_strip *strip) {
    tg_emitter *e = s->e;
    bool narrow = s->cell.steps > 1;
    strip->left_stride = s->depth.block;
    tg_loop i = tg_emit_for(e, "row", rows.begin, rows.end, tg_i64(e, 1));
    tg_point row = tg_point_at(&b->batch, s->c->row_axis, i.index);
    LLVMValueRef line =
        scratch_cell(s, strip->left, s->depth.block, i.index, rows.begin, b->depth.begin, b->depth.begin);
    int unroll = narrow ? TG_DEPTH_MULTIPLE / tg_register_lanes(e->target) : 1;
    for (tg_lane_loop k = tg_lane_loop_over(&row, tg_sweep_axis(s->kernel), b->depth.begin, b->depth.end, unroll);
         tg_lane_loop_next(&k);) {
        if (s->tabled) bind_tabled_load(s, b, &k.point);
        LLVMValueRef value = tg_emit_expr_lanes(&k.point, s->c->left);
        if (narrow) value = tg_emit_convert(e, LLVMTrunc, value, tg_memory_type(e, tg_factor_dtype(s->cell, s->dtype)));
        LLVMValueRef step = tg_emit_sub(e, k.loop.index, b->depth.begin);
        tg_emit_store(e, value, tg_emit_address(e, tg_element_type_of(value), line, step), NULL);
    }
    tg_emit_end_for(e, &i);
}

static void emit_left_strip(const tg_blocking *s, block *b, tg_interval rows, tg_strip *strip) {
    tg_emitter *e = s->e;
    const tg_frame *frame = b->batch.frame;
    tg_expr left = s->c->left;
    int depth_axis = tg_sweep_axis(s->kernel), row_axis = s->c->row_axis;
    if (s->tabled && s->tabled == left) {
        strip->left = frame->buffers[left->buffer];
        strip->left_stride = tg_i64(e, 0);
        strip->row_offsets = table_entry(e, b->row_offsets, rows.begin, b->rows.begin);
        strip->depth_offsets = b->depth_offsets;
        return;
    }
    if (s->left_in_place) {
        tg_point row = tg_point_at(&b->batch, row_axis, rows.begin);
        tg_point corner = tg_point_at(&row, depth_axis, b->depth.begin);
        strip->left = tg_emit_address(e, s->element, frame->buffers[left->buffer], tg_emit_size(&corner, left->index));
        strip->left_stride = row_axis == TG_NO_AXIS
                                 ? tg_i64(e, 0)
                                 : tg_emit_size(&corner, tg_size_stride(frame->sizes, left->index, row_axis));
        return;
    }
    strip->left = tg_emit_address(e, s->element, b->scratch, s->left_at);
    if (s->left_turned) {
        emit_turned_strip(s, b, rows, strip);
        return;
    }
    copy_left_strip(s, b, rows, strip);
}

/* The heights that get code, from the greatest and ending in 0. Blocks start at a multiple of the full height, so a
 * fixed row count leaves one known remainder. Any other is a sum of powers of two. */
static int next_height(const tg_blocking *s, int previous) {
    tg_size rows = s->c->row_axis == TG_NO_AXIS ? NULL : s->kernel->extents[s->c->row_axis];
    if (!previous) return rows ? (int)tg_min(rows->highest, TG_STRIP_ROWS) : 1;
    if (rows && !tg_size_is_constant(rows)) return previous > 4 ? 4 : previous > 2 ? 2 : previous - 1;
    return rows && previous == TG_STRIP_ROWS ? (int)(rows->value % TG_STRIP_ROWS) : 0;
}

static void emit_multiply(const tg_blocking *s, tg_interval rows, const tg_strip *whole) {
    tg_emitter *e = s->e;
    LLVMValueRef done = tg_i64(e, 0), count = length_of(e, rows);
    for (int height = next_height(s, 0); height; height = next_height(s, height)) {
        LLVMValueRef after = tg_emit_add(e, done, tg_i64(e, height));
        LLVMValueRef fits = tg_emit_icmp(e, LLVMIntSLE, after, count);
        tg_branch branch = tg_emit_if(e, fits);
        tg_strip part = tg_strip_after(e, s->dtype, whole, done);
        tg_emit_strip(e, s->dtype, height, s->kernel->extents[s->c->column_axis], &part);
        tg_emit_end_if(e, &branch);
        done = tg_emit_select(e, fits, after, done);
    }
}

static void emit_tail(const tg_blocking *s, block *b, tg_interval rows, LLVMValueRef sums) {
    tg_emitter *e = s->e;
    int unroll = (int)tg_min(tg_unroll_for(e->target, s->kernel),
                             tg_group_columns(e->target, s->dtype) / tg_register_lanes(e->target));
    tg_loop i = tg_emit_for(e, "row", rows.begin, rows.end, tg_i64(e, 1));
    tg_point row = tg_point_at(&b->batch, s->c->row_axis, i.index);
    for (tg_lane_loop j = tg_lane_loop_over(&row, s->c->column_axis, b->columns.begin, b->columns.end, unroll);
         tg_lane_loop_next(&j);) {
        LLVMValueRef cell =
            scratch_cell(s, sums, s->columns.block, i.index, rows.begin, j.loop.index, b->columns.begin);
        tg_point_bind(&j.point, s->c->product, tg_emit_load(e, s->element, j.point.lanes, cell, NULL));
        for (int k = 0; k < s->kernel->stores.count; k++) tg_emit_kernel_store(&j.point, &s->kernel->stores.items[k]);
    }
    tg_emit_end_for(e, &i);
}

/* What the tail will read and write arrives while the strip multiplies. */
static void prefetch_for_tail(const tg_blocking *s, block *b, tg_interval rows) {
    tg_emitter *e = s->e;
    if (e->target->is_scalar || s->stores_in_cache) return;
    tg_expr_list loads = {0};
    for (int i = 0; i < s->kernel->exprs.count; i++) {
        tg_expr expr = s->kernel->exprs.items[i];
        if (!tg_varies_along(expr->axes, tg_sweep_axis(s->kernel)) && (expr->axes & s->matrix_axes) == s->matrix_axes)
            TG_PUSH(e->arena, &loads, expr);
    }
    int lanes = tg_panel_columns(e->target, s->dtype);
    tg_branch finishes = tg_emit_if(e, b->is_last);
    tg_loop i = tg_emit_for(e, "row", rows.begin, rows.end, tg_i64(e, 1));
    tg_point row = tg_point_at(&b->batch, s->c->row_axis, i.index);
    tg_loop j = tg_emit_for(e, "line", b->columns.begin, b->columns.end, tg_i64(e, lanes));
    tg_point line = tg_point_across(&row, s->c->column_axis, j.index, lanes, NULL);
    tg_emit_prefetches(&line, &loads, s->c->column_axis, 0);
    for (int k = 0; k < s->kernel->stores.count; k++) tg_emit_store_prefetch(&line, &s->kernel->stores.items[k]);
    tg_emit_end_for(e, &j);
    tg_emit_end_for(e, &i);
    tg_emit_end_if(e, &finishes);
}

static void emit_strips(const tg_blocking *s, block *b) {
    tg_emitter *e = s->e;
    LLVMValueRef all_sums = tg_emit_address(e, s->element, b->scratch, s->sums_at);
    LLVMValueRef sums_step = tg_emit_select(e, tg_keeps_sums(s), s->columns.block, tg_i64(e, 0));
    tg_strip strip = {.panels = b->panels, .sums_stride = s->columns.block, .cell = s->cell};
    strip.depth = lines_in(s, length_of(e, b->depth));
    strip.columns = length_of(e, b->columns);
    strip.accumulate = LLVMBuildNot(e->builder, b->is_first, "");
    strip.fetch = plan_fetch(s, b);

    tg_loop first = tg_emit_for(e, "strip", b->rows.begin, b->rows.end, tg_i64(e, TG_STRIP_ROWS));
    {
        tg_interval rows = {first.index, tg_emit_min(e, tg_emit_add(e, first.index, first.step), b->rows.end)};
        strip.sums = tg_emit_address(e, s->element, all_sums,
                                     tg_emit_mul(e, tg_emit_sub(e, first.index, b->rows.begin), sums_step));
        if (strip.fetch.panels)
            strip.fetch.number = tg_emit_binary(e, LLVMUDiv, tg_emit_sub(e, first.index, b->rows.begin), first.step);
        emit_left_strip(s, b, rows, &strip);
        prefetch_for_tail(s, b, rows);
        emit_multiply(s, rows, &strip);
        tg_branch finished = tg_emit_if(e, b->is_last);
        emit_tail(s, b, rows, strip.sums);
        tg_emit_end_if(e, &finished);
    }
    tg_emit_end_for(e, &first);
}

void tg_emit_block(const tg_blocking *s, const tg_point *batch, tg_interval rows, tg_interval columns,
                   LLVMValueRef scratch) {
    tg_emitter *e = s->e;
    block b = {.batch = tg_point_at(batch, TG_NO_AXIS, NULL), .rows = rows, .columns = columns, .scratch = scratch};
    if (s->tabled) emit_row_offsets(s, &b);
    tg_loop part = tg_emit_for(e, "depth_block", tg_i64(e, 0), s->depth.count, tg_i64(e, 1));
    {
        b.depth = tg_block_at(e, &s->depth, part.index);
        b.is_first = LLVMBuildIsNull(e->builder, part.index, "");
        b.is_last = tg_emit_icmp(e, LLVMIntEQ, b.depth.end, s->depth.length);
        b.panels = emit_right_block(s, &b);
        if (s->tabled) emit_depth_offsets(s, &b);
        emit_strips(s, &b);
    }
    tg_emit_end_for(e, &part);
}
