/* Contraction kernels. An item is a block of rows by a block of columns, within one batch element:
 *
 *     for each block of the depth
 *         pack that block of the right operand, unless it is a constant          stays in L2
 *         for each strip of rows
 *             copy that strip of the left operand, unless it can be read in place  stays in L1
 *             multiply into scratch sums (strip.c)
 *             after the last block, run the fused tail over the sums, and store
 *
 * A left operand whose rows or depth have no fixed stride, as a convolution's windows, is read through two small tables
 * of offsets. Only the blocks of the depth affect rounding, and they depend on nothing but the depth. */
#include "codegen/cpu/lanes.h"
#include "codegen/cpu/schedule.h"
#include "codegen/cpu/strip.h"
#include "codegen/math/elementwise.h"

enum {
    DEPTH_BLOCK_BYTES = 1536,
    DEPTH_MULTIPLE = 16,
    RIGHT_BLOCK_BYTES = 192 << 10,
    MOST_COLUMN_GROUPS = 8,
    MOST_BLOCK_ROWS = 516,
    AMPLE_BLOCK_ROWS = 160, /* enough to pay for packing, or fetching, the right operand */
    FEWEST_BLOCK_ROWS = 24,
    ITEMS_PER_THREAD = 3, /* so that a slow thread does not hold up the others */
};

/* The strip heights that have code. Any remainder is a sum of them. */
static const int strip_heights[] = {TG_STRIP_ROWS, 4, 2, 1};

typedef struct schedule {
    tg_emitter *e;
    const tg_kernel *kernel;
    const tg_contraction *c;
    tg_dtype dtype;
    LLVMTypeRef element;
    tg_axis_set matrix_axes;
    bool left_in_place, left_turned, right_packed;
    tg_expr tabled; /* the left operand's load, if it goes through tables */
    LLVMValueRef batch;
    tg_cut rows, columns, depth;
    LLVMValueRef sums_at, left_at, tables_at, scratch_length; /* in elements; the right operand's block comes first */
} schedule;

/* Into at most `count` blocks that are as even as `multiple` lets them be. */
static tg_cut cut_evenly(tg_emitter *e, LLVMValueRef length, LLVMValueRef count, int multiple) {
    LLVMValueRef one = tg_i64(e, 1);
    LLVMValueRef even = tg_emit_ceil_div(e, length, tg_emit_max(e, count, one));
    return tg_cut_into(e, length, tg_emit_round_up(e, tg_emit_max(e, even, one), multiple));
}

/* Enough blocks that they fit in cache; and more, down to `smallest`, until with `others` they make `wanted` items. */
static LLVMValueRef block_count(tg_emitter *e, LLVMValueRef length, int smallest, LLVMValueRef largest,
                                LLVMValueRef wanted, LLVMValueRef others) {
    LLVMValueRef for_threads = tg_emit_ceil_div(e, wanted, tg_emit_max(e, others, tg_i64(e, 1)));
    for_threads = tg_emit_min(e, for_threads, tg_emit_ceil_div(e, length, tg_i64(e, smallest)));
    return tg_emit_max(e, for_threads, tg_emit_ceil_div(e, length, largest));
}

/* To make items for the threads, rows are cut while they stay ample, then columns, and then rows again. */
static void cut_blocks(schedule *s, tg_point *root, LLVMValueRef threads) {
    tg_emitter *e = s->e;
    int64_t element_bytes = (int64_t)tg_dtype_size(s->dtype);
    int group = tg_group_columns(e->target, s->dtype);
    LLVMValueRef one = tg_i64(e, 1), depth = tg_emit_size(root, s->kernel->extents[tg_sweep_axis(s->kernel)]);
    s->depth =
        cut_evenly(e, depth, tg_emit_ceil_div(e, depth, tg_i64(e, DEPTH_BLOCK_BYTES / element_bytes)), DEPTH_MULTIPLE);
    s->depth.count = tg_emit_max(e, s->depth.count, one); /* an empty sum is still written */

    LLVMValueRef wanted = tg_emit_select(e, tg_emit_icmp(e, LLVMIntSGT, threads, one),
                                         tg_emit_mul(e, threads, tg_i64(e, ITEMS_PER_THREAD)), one);
    LLVMValueRef groups =
        tg_emit_binary(e, LLVMUDiv, tg_i64(e, RIGHT_BLOCK_BYTES / tg_group_bytes(e->target)), s->depth.block);
    LLVMValueRef widest = tg_emit_mul(e, tg_emit_min(e, groups, tg_i64(e, MOST_COLUMN_GROUPS)), tg_i64(e, group));
    LLVMValueRef columns = tg_emit_size(root, s->kernel->extents[s->c->column_axis]);
    LLVMValueRef rows = s->c->row_axis == TG_NO_AXIS ? one : tg_emit_size(root, s->kernel->extents[s->c->row_axis]);
    LLVMValueRef ample = tg_emit_max(e, tg_emit_binary(e, LLVMUDiv, rows, tg_i64(e, AMPLE_BLOCK_ROWS)), one);
    LLVMValueRef from_rows = tg_emit_mul(e, s->batch, ample);
    s->columns = cut_evenly(e, columns, block_count(e, columns, group, widest, wanted, from_rows), group);

    LLVMValueRef so_far = tg_emit_mul(e, s->batch, s->columns.count);
    if (!s->right_packed) { /* each block of rows would pack it again, so an even share is enough */
        LLVMValueRef is_even = LLVMBuildIsNull(e->builder, tg_emit_binary(e, LLVMURem, so_far, threads), "");
        wanted = tg_emit_select(e, is_even, threads, wanted);
    }
    s->rows = cut_evenly(e, rows, block_count(e, rows, FEWEST_BLOCK_ROWS, tg_i64(e, MOST_BLOCK_ROWS), wanted, so_far),
                         TG_STRIP_ROWS);
}

/* Sums outlive their strip only if the depth has several blocks. */
static LLVMValueRef keeps_sums(const schedule *s) {
    return tg_emit_icmp(s->e, LLVMIntSGT, s->depth.count, tg_i64(s->e, 1));
}

static void lay_out_scratch(schedule *s) {
    tg_emitter *e = s->e;
    LLVMValueRef strip_rows = tg_i64(e, TG_STRIP_ROWS);
    s->sums_at = s->right_packed ? tg_i64(e, 0) : tg_emit_mul(e, s->depth.block, s->columns.block);
    LLVMValueRef sum_rows = tg_emit_select(e, keeps_sums(s), s->rows.block, strip_rows);
    s->left_at = tg_emit_add(e, s->sums_at, tg_emit_mul(e, sum_rows, s->columns.block));
    s->tables_at = s->left_at;
    LLVMValueRef left_rows = s->left_turned ? tg_i64(e, TG_TURNED_STEP) : strip_rows;
    if (!s->left_in_place) s->tables_at = tg_emit_add(e, s->left_at, tg_emit_mul(e, left_rows, s->depth.block));
    LLVMValueRef offsets = s->tabled ? tg_emit_add(e, s->depth.block, s->rows.block) : tg_i64(e, 0);
    LLVMValueRef per_offset = tg_i64(e, (int64_t)(sizeof(int64_t) / tg_dtype_size(s->dtype)));
    s->scratch_length = tg_emit_add(e, s->tables_at, tg_emit_mul(e, offsets, per_offset));
}

static bool can_read_left_in_place(tg_sizes *sizes, const tg_kernel *kernel) {
    const tg_contraction *c = &kernel->contraction;
    if (!tg_is_strided_load(sizes, c->left, tg_sweep_axis(kernel))) return false;
    return tg_size_is(tg_size_stride(sizes, c->left->index, tg_sweep_axis(kernel)), 1) &&
           (c->row_axis == TG_NO_AXIS || tg_is_strided_load(sizes, c->left, c->row_axis));
}

static tg_expr find_tabled_load(tg_sizes *sizes, const tg_kernel *kernel) {
    int depth_axis = tg_sweep_axis(kernel), row_axis = kernel->contraction.row_axis;
    tg_expr load = tg_separable_load(kernel->contraction.left, depth_axis, tg_axis_bit(row_axis));
    if (!load || row_axis == TG_NO_AXIS) return NULL;
    return tg_is_strided_load(sizes, load, depth_axis) && tg_is_strided_load(sizes, load, row_axis) ? NULL : load;
}

/* A transposed left operand, as in a weight's gradient, is copied one vector of rows at a time. */
static bool is_left_turned(const schedule *s, tg_sizes *sizes) {
    const tg_contraction *c = s->c;
    if (s->left_in_place || s->tabled || c->row_axis == TG_NO_AXIS || s->e->target->is_scalar) return false;
    return tg_count_gathers(sizes, c->left, c->row_axis) < tg_count_gathers(sizes, c->left, tg_sweep_axis(s->kernel));
}

static schedule plan(tg_point *root, LLVMValueRef threads) {
    const tg_frame *frame = root->frame;
    const tg_contraction *c = &frame->kernel->contraction;
    schedule s = {.e = frame->e,
                  .kernel = frame->kernel,
                  .c = c,
                  .dtype = c->product->dtype,
                  .element = tg_register_type(frame->e, c->product->dtype),
                  .matrix_axes = tg_axis_bit(c->row_axis) | tg_axis_bit(c->column_axis),
                  .left_in_place = can_read_left_in_place(frame->sizes, frame->kernel),
                  .right_packed = tg_takes_packed_constant(frame->kernel),
                  .tabled = find_tabled_load(frame->sizes, frame->kernel)};
    s.left_in_place |= s.tabled == c->left;
    s.left_turned = is_left_turned(&s, frame->sizes);
    s.batch = tg_emit_volume(root, s.kernel->parallel_count, s.matrix_axes);
    cut_blocks(&s, root, threads);
    lay_out_scratch(&s);
    return s;
}

static tg_cpu_work measure(tg_point *root, LLVMValueRef threads) {
    schedule s = plan(root, threads);
    tg_emitter *e = s.e;
    int64_t element_bytes = (int64_t)tg_dtype_size(s.dtype);
    /* Even a single row pays for loading the right operand. */
    LLVMValueRef rows = tg_emit_max(e, tg_emit_min(e, s.rows.block, s.rows.length), tg_i64(e, 2));
    LLVMValueRef vectors = tg_emit_ceil_div(e, s.columns.block, tg_i64(e, e->target->vector_bytes / element_bytes));
    LLVMValueRef cycles =
        tg_emit_add(e, tg_emit_ceil_div(e, s.depth.length, tg_i64(e, 2)), tg_i64(e, s.kernel->cycles));
    LLVMValueRef blocks = tg_emit_mul(e, s.rows.count, s.columns.count);
    return (tg_cpu_work){.items = tg_emit_mul(e, s.batch, blocks),
                         .item_cycles = tg_emit_mul(e, tg_emit_mul(e, rows, vectors), cycles),
                         .scratch_bytes = tg_emit_mul(e, s.scratch_length, tg_i64(e, element_bytes))};
}

/* ---- One item ---- */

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
static LLVMValueRef scratch_cell(const schedule *s, LLVMValueRef matrix, LLVMValueRef stride, LLVMValueRef row,
                                 LLVMValueRef first_row, LLVMValueRef column, LLVMValueRef first_column) {
    tg_emitter *e = s->e;
    LLVMValueRef line = tg_emit_mul(e, tg_emit_sub(e, row, first_row), stride);
    LLVMValueRef start = tg_emit_address(e, s->element, matrix, tg_emit_sub(e, line, first_column));
    return tg_emit_address(e, s->element, start, column);
}

static tg_panels emit_right_block(const schedule *s, block *b) {
    tg_emitter *e = s->e;
    LLVMValueRef width = tg_i64(e, tg_panel_columns(e->target, s->dtype));
    if (s->right_packed) {
        LLVMValueRef panels_before = tg_emit_mul(e, b->columns.begin, s->depth.length);
        LLVMValueRef offset = tg_emit_add(e, panels_before, tg_emit_mul(e, b->depth.begin, width));
        LLVMValueRef data = tg_emit_address(e, s->element, b->batch.frame->buffers[s->c->right->buffer], offset);
        return (tg_panels){data, tg_emit_mul(e, s->depth.length, width)};
    }
    tg_panels panels = {b->scratch, tg_emit_mul(e, s->depth.block, width)};
    tg_block right = {s->c->right, tg_sweep_axis(s->kernel), s->c->column_axis, b->depth, b->columns};
    tg_emit_pack_block(&b->batch, &right, panels, tg_panel_columns(e->target, s->dtype));
    return panels;
}

static LLVMValueRef left_offset(const schedule *s, const block *b, LLVMValueRef row, LLVMValueRef k) {
    tg_point line = tg_point_at(&b->batch, s->c->row_axis, row);
    tg_point element = tg_point_at(&line, tg_sweep_axis(s->kernel), k);
    return tg_emit_size(&element, s->tabled->index);
}

static LLVMValueRef table_entry(tg_emitter *e, LLVMValueRef table, LLVMValueRef index, LLVMValueRef first) {
    return tg_emit_address(e, e->i64, table, tg_emit_sub(e, index, first));
}

static void emit_row_offsets(const schedule *s, block *b) {
    tg_emitter *e = s->e;
    b->depth_offsets = tg_emit_address(e, s->element, b->scratch, s->tables_at);
    b->row_offsets = tg_emit_address(e, e->i64, b->depth_offsets, s->depth.block);
    tg_loop i = tg_emit_for(e, "row", b->rows.begin, b->rows.end, tg_i64(e, 1));
    LLVMValueRef offset = left_offset(s, b, i.index, tg_i64(e, 0));
    tg_emit_store(e, offset, table_entry(e, b->row_offsets, i.index, b->rows.begin), NULL);
    tg_emit_end_for(e, &i);
}

static void emit_depth_offsets(const schedule *s, const block *b) {
    tg_emitter *e = s->e;
    LLVMValueRef zero = tg_i64(e, 0), origin = left_offset(s, b, zero, zero);
    tg_loop k = tg_emit_for(e, "k", b->depth.begin, b->depth.end, tg_i64(e, 1));
    LLVMValueRef offset = tg_emit_sub(e, left_offset(s, b, zero, k.index), origin);
    tg_emit_store(e, offset, table_entry(e, b->depth_offsets, k.index, b->depth.begin), NULL);
    tg_emit_end_for(e, &k);
}

/* For a left operand that is converted as it is copied. */
static void bind_tabled_load(const schedule *s, const block *b, tg_point *point) {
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

static void emit_turned_strip(const schedule *s, block *b, tg_interval rows, tg_strip *strip) {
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

static void emit_left_strip(const schedule *s, block *b, tg_interval rows, tg_strip *strip) {
    tg_emitter *e = s->e;
    const tg_frame *frame = b->batch.frame;
    tg_expr left = s->c->left;
    int depth_axis = tg_sweep_axis(s->kernel), row_axis = s->c->row_axis;
    if (s->tabled == left) {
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
    strip->left_stride = s->depth.block;
    tg_loop i = tg_emit_for(e, "row", rows.begin, rows.end, tg_i64(e, 1));
    tg_point row = tg_point_at(&b->batch, row_axis, i.index);
    for (tg_lane_loop k = tg_lane_loop_over(&row, depth_axis, b->depth.begin, b->depth.end, 1);
         tg_lane_loop_next(&k);) {
        if (s->tabled) bind_tabled_load(s, b, &k.point);
        LLVMValueRef value = tg_emit_expr_lanes(&k.point, left);
        tg_emit_store(e, value,
                      scratch_cell(s, strip->left, s->depth.block, i.index, rows.begin, k.loop.index, b->depth.begin),
                      NULL);
    }
    tg_emit_end_for(e, &i);
}

/* Blocks start at a multiple of the full height, so a fixed row count tells which lower heights are needed. */
static bool needs_height(const schedule *s, int which) {
    tg_size rows = s->c->row_axis == TG_NO_AXIS ? NULL : s->kernel->extents[s->c->row_axis];
    if (rows && !tg_size_is_constant(rows)) return true;
    int64_t left = rows ? rows->value : 1;
    for (int i = 0; i < which; i++) left %= strip_heights[i];
    return left >= strip_heights[which];
}

static void emit_multiply(const schedule *s, tg_interval rows, const tg_strip *whole) {
    tg_emitter *e = s->e;
    LLVMValueRef done = tg_i64(e, 0), count = length_of(e, rows);
    for (int i = 0; i < TG_COUNT(strip_heights); i++) {
        if (!needs_height(s, i)) continue;
        LLVMValueRef after = tg_emit_add(e, done, tg_i64(e, strip_heights[i]));
        LLVMValueRef fits = tg_emit_icmp(e, LLVMIntSLE, after, count);
        tg_branch branch = tg_emit_if(e, fits);
        tg_strip part = tg_strip_after(e, s->dtype, whole, done);
        tg_emit_strip(e, s->dtype, strip_heights[i], s->kernel->extents[s->c->column_axis]->highest, &part);
        tg_emit_end_if(e, &branch);
        done = tg_emit_select(e, fits, after, done);
    }
}

static void emit_tail(const schedule *s, block *b, tg_interval rows, LLVMValueRef sums) {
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

static void emit_strips(const schedule *s, block *b) {
    tg_emitter *e = s->e;
    LLVMValueRef all_sums = tg_emit_address(e, s->element, b->scratch, s->sums_at);
    LLVMValueRef sums_step = tg_emit_select(e, keeps_sums(s), s->columns.block, tg_i64(e, 0));
    tg_strip strip = {.panels = b->panels, .sums_stride = s->columns.block};
    strip.depth = length_of(e, b->depth);
    strip.columns = length_of(e, b->columns);
    strip.accumulate = LLVMBuildNot(e->builder, b->is_first, "");

    tg_loop first = tg_emit_for(e, "strip", b->rows.begin, b->rows.end, tg_i64(e, TG_STRIP_ROWS));
    {
        tg_interval rows = {first.index, tg_emit_min(e, tg_emit_add(e, first.index, first.step), b->rows.end)};
        strip.sums = tg_emit_address(e, s->element, all_sums,
                                     tg_emit_mul(e, tg_emit_sub(e, first.index, b->rows.begin), sums_step));
        emit_left_strip(s, b, rows, &strip);
        emit_multiply(s, rows, &strip);
        tg_branch finished = tg_emit_if(e, b->is_last);
        emit_tail(s, b, rows, strip.sums);
        tg_emit_end_if(e, &finished);
    }
    tg_emit_end_for(e, &first);
}

static void emit(tg_point *root, const tg_cpu_range *range) {
    schedule s = plan(root, range->threads);
    tg_emitter *e = s.e;
    LLVMValueRef zero = tg_i64(e, 0), one = tg_i64(e, 1);
    tg_loop item = tg_emit_for(e, "item", range->begin, range->end, one);
    {
        block b = {.scratch = range->scratch};
        LLVMValueRef number = item.index;
        b.columns = tg_take_block(e, &s.columns, &number);
        b.rows = tg_take_block(e, &s.rows, &number);
        b.batch = tg_point_unravel(root, number, s.kernel->parallel_count, s.matrix_axes);
        if (s.tabled) emit_row_offsets(&s, &b);
        tg_loop part = tg_emit_for(e, "depth_block", zero, s.depth.count, one);
        {
            b.depth = tg_block_at(e, &s.depth, part.index);
            b.is_first = tg_emit_icmp(e, LLVMIntEQ, part.index, zero);
            b.is_last = tg_emit_icmp(e, LLVMIntEQ, b.depth.end, s.depth.length);
            b.panels = emit_right_block(&s, &b);
            if (s.tabled) emit_depth_offsets(&s, &b);
            emit_strips(&s, &b);
        }
        tg_emit_end_for(e, &part);
    }
    tg_emit_end_for(e, &item);
}

const tg_cpu_schedule tg_cpu_contraction = {measure, emit};
