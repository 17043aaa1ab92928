#include "codegen/cpu/blocking.h"

#include "codegen/math/elementwise.h"

enum {
    DEPTH_BLOCK_BYTES = 1536,
    RIGHT_BLOCK_BYTES = 192 << 10,
    MOST_COLUMN_GROUPS = 8,
    MOST_BLOCK_ROWS = 516,
    AMPLE_BLOCK_ROWS = 160, /* enough to pay for packing, or fetching, the right operand */
    FEWEST_BLOCK_ROWS = 24,
    /* So that a slow thread does not hold up the others. Where nothing is packed for each, items can be finer still. */
    ITEMS_PER_THREAD = 3,
    FINE_ITEMS_PER_THREAD = 16,
    FEWEST_FINE_ROWS = 48,
};

/* Into at most `count` blocks that are as even as `multiple` lets them be. */
static tg_cut cut_evenly(tg_emitter *e, LLVMValueRef length, LLVMValueRef count, int multiple) {
    LLVMValueRef one = tg_i64(e, 1);
    LLVMValueRef even = tg_emit_ceil_div(e, length, tg_emit_max(e, count, one));
    return tg_cut_into(e, length, tg_emit_round_up(e, tg_emit_max(e, even, one), multiple));
}

/* Blocks that differ by at most `multiple`, so that there can be just as many as are asked for. */
static tg_even_cut spread(tg_emitter *e, LLVMValueRef length, LLVMValueRef count, int multiple) {
    LLVMValueRef one = tg_i64(e, 1), units = tg_emit_ceil_div(e, length, tg_i64(e, multiple));
    count = tg_emit_min(e, count, units);
    LLVMValueRef most = tg_emit_max(e, tg_emit_ceil_div(e, units, tg_emit_max(e, count, one)), one);
    return (tg_even_cut){length, tg_emit_mul(e, most, tg_i64(e, multiple)), count, multiple};
}

tg_interval tg_even_block_at(tg_emitter *e, const tg_even_cut *cut, LLVMValueRef number) {
    LLVMValueRef multiple = tg_i64(e, cut->multiple), units = tg_emit_ceil_div(e, cut->length, multiple), bounds[2];
    for (int i = 0; i < 2; i++) {
        LLVMValueRef before = tg_emit_mul(e, units, tg_emit_add(e, number, tg_i64(e, i)));
        bounds[i] = tg_emit_mul(e, tg_emit_binary(e, LLVMUDiv, before, cut->count), multiple);
    }
    return (tg_interval){bounds[0], tg_emit_min(e, bounds[1], cut->length)};
}

tg_interval tg_take_even_block(tg_emitter *e, const tg_even_cut *cut, LLVMValueRef *number) {
    tg_interval taken = tg_even_block_at(e, cut, tg_emit_binary(e, LLVMURem, *number, cut->count));
    *number = tg_emit_binary(e, LLVMUDiv, *number, cut->count);
    return taken;
}

/* What one axis must add to the `others` that there are, for `wanted` items. */
typedef struct need {
    LLVMValueRef wanted, others, threads;
} need;

static LLVMValueRef is_even_share(tg_emitter *e, LLVMValueRef items, LLVMValueRef threads) {
    return LLVMBuildIsNull(e->builder, tg_emit_binary(e, LLVMURem, items, threads), "");
}

/* Enough blocks that they fit in cache; and more, down to `smallest`, for the threads to have an even share. */
static LLVMValueRef block_count(tg_emitter *e, LLVMValueRef length, int smallest, LLVMValueRef largest, need n) {
    LLVMValueRef most = tg_emit_ceil_div(e, length, tg_i64(e, smallest)), fewest = tg_emit_ceil_div(e, length, largest);
    LLVMValueRef count = tg_emit_max(e, tg_emit_ceil_div(e, n.wanted, tg_emit_max(e, n.others, tg_i64(e, 1))), fewest);
    LLVMValueRef rounded = tg_emit_mul(e, tg_emit_ceil_div(e, count, n.threads), n.threads);
    LLVMValueRef stays = tg_emit_binary(e, LLVMOr, is_even_share(e, tg_emit_mul(e, count, n.others), n.threads),
                                        tg_emit_icmp(e, LLVMIntSLT, count, n.threads));
    return tg_emit_max(e, tg_emit_min(e, tg_emit_select(e, stays, count, rounded), most), fewest);
}

static void cut_depth(tg_blocking *s, tg_point *root) {
    tg_emitter *e = s->e;
    LLVMValueRef depth = tg_emit_size(root, s->kernel->extents[tg_sweep_axis(s->kernel)]);
    LLVMValueRef deepest = tg_i64(e, DEPTH_BLOCK_BYTES * s->cell.steps / (int64_t)tg_dtype_size(s->dtype));
    s->depth = cut_evenly(e, depth, tg_emit_ceil_div(e, depth, deepest), TG_DEPTH_MULTIPLE);
    s->depth.count = tg_emit_max(e, s->depth.count, tg_i64(e, 1)); /* an empty sum is still written */
}

static LLVMValueRef items_wanted(tg_emitter *e, LLVMValueRef threads, int each) {
    LLVMValueRef one = tg_i64(e, 1), several = tg_emit_mul(e, threads, tg_i64(e, each));
    return tg_emit_select(e, tg_emit_icmp(e, LLVMIntSGT, threads, one), several, one);
}

static void cut_columns(tg_blocking *s, tg_point *root, need n) {
    tg_emitter *e = s->e;
    int group = tg_group_columns(e->target, s->dtype);
    int64_t step_bytes = group * (int64_t)tg_dtype_size(s->cell.dtype);
    LLVMValueRef groups = tg_emit_binary(e, LLVMUDiv, tg_i64(e, RIGHT_BLOCK_BYTES / step_bytes), s->depth.block);
    LLVMValueRef widest = tg_emit_mul(e, tg_emit_min(e, groups, tg_i64(e, MOST_COLUMN_GROUPS)), tg_i64(e, group));
    LLVMValueRef columns = tg_emit_size(root, s->kernel->extents[s->c->column_axis]);
    s->columns = spread(e, columns, block_count(e, columns, group, widest, n), group);
}

static LLVMValueRef row_block_count(tg_emitter *e, LLVMValueRef rows, int smallest, need n) {
    return block_count(e, rows, smallest, tg_i64(e, MOST_BLOCK_ROWS), n);
}

static tg_even_cut cut_rows_finely(tg_emitter *e, LLVMValueRef rows, LLVMValueRef others, LLVMValueRef threads) {
    need fine = {items_wanted(e, threads, FINE_ITEMS_PER_THREAD), others, threads};
    need least = {items_wanted(e, threads, ITEMS_PER_THREAD), others, threads};
    LLVMValueRef count = row_block_count(e, rows, FEWEST_FINE_ROWS, fine);
    return spread(e, rows, tg_emit_max(e, count, row_block_count(e, rows, FEWEST_BLOCK_ROWS, least)), TG_STRIP_ROWS);
}

/* An even share for each thread is then enough. */
tg_even_cut tg_cut_rows(tg_emitter *e, LLVMValueRef rows, LLVMValueRef others, LLVMValueRef threads) {
    LLVMValueRef wanted =
        tg_emit_select(e, is_even_share(e, others, threads), threads, items_wanted(e, threads, ITEMS_PER_THREAD));
    return spread(e, rows, row_block_count(e, rows, FEWEST_BLOCK_ROWS, (need){wanted, others, threads}), TG_STRIP_ROWS);
}

/* In lines. A panel holds the depth of a block, or all of it. */
static LLVMValueRef panel_depth(const tg_blocking *s) {
    if (s->right == TG_PACKED_BY_BLOCK) return s->depth.block;
    if (s->right == TG_PACKED_BEFOREHAND) return tg_emit_round_up(s->e, s->depth.length, TG_DEPTH_MULTIPLE);
    return tg_emit_ceil_div(s->e, s->depth.length, tg_i64(s->e, s->cell.steps));
}

static LLVMValueRef packed_columns(const tg_blocking *s) {
    if (s->right == TG_PACKED_WHEN_COMPILING) return tg_i64(s->e, 0);
    if (s->right == TG_PACKED_BY_BLOCK) return s->columns.block;
    return tg_emit_round_up(s->e, s->columns.length, tg_group_columns(s->e->target, s->dtype));
}

static void lay_out_scratch(tg_blocking *s) {
    tg_emitter *e = s->e;
    LLVMValueRef strip_rows = tg_i64(e, TG_STRIP_ROWS);
    s->panel_stride = tg_emit_mul(e, panel_depth(s), tg_i64(e, tg_panel_columns(e->target, s->dtype)));
    s->sums_at = tg_emit_mul(e, panel_depth(s), packed_columns(s));
    LLVMValueRef sum_rows = tg_emit_select(e, tg_keeps_sums(s), s->rows.block, strip_rows);
    s->left_at = tg_emit_add(e, s->sums_at, tg_emit_mul(e, sum_rows, s->columns.block));
    s->tables_at = s->left_at;
    LLVMValueRef left_rows = s->left_turned ? tg_i64(e, TG_TURNED_STEP) : strip_rows;
    if (!s->left_in_place) s->tables_at = tg_emit_add(e, s->left_at, tg_emit_mul(e, left_rows, s->depth.block));
    LLVMValueRef offsets = s->tabled ? tg_emit_add(e, s->depth.block, s->rows.block) : tg_i64(e, 0);
    LLVMValueRef per_offset = tg_i64(e, (int64_t)(sizeof(int64_t) / tg_dtype_size(s->dtype)));
    LLVMValueRef length = tg_emit_add(e, s->tables_at, tg_emit_mul(e, offsets, per_offset));
    s->scratch_bytes = tg_emit_mul(e, length, tg_i64(e, (int64_t)tg_dtype_size(s->dtype)));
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
static bool is_left_turned(const tg_blocking *s, tg_sizes *sizes) {
    const tg_contraction *c = s->c;
    if (s->left_in_place || s->tabled || s->cell.steps > 1 || c->row_axis == TG_NO_AXIS || s->e->target->is_scalar)
        return false;
    return tg_count_gathers(sizes, c->left, c->row_axis) < tg_count_gathers(sizes, c->left, tg_sweep_axis(s->kernel));
}

static tg_blocking start_blocking(tg_point *root, tg_right_packing unless_constant) {
    const tg_frame *frame = root->frame;
    const tg_contraction *c = &frame->kernel->contraction;
    tg_blocking s = {.e = frame->e,
                     .kernel = frame->kernel,
                     .c = c,
                     .dtype = c->product->dtype,
                     .element = tg_register_type(frame->e, c->product->dtype),
                     .matrix_axes = tg_matrix_axes(frame->kernel),
                     .left_in_place = can_read_left_in_place(frame->sizes, frame->kernel),
                     .right = tg_takes_packed_constant(frame->kernel) ? TG_PACKED_WHEN_COMPILING : unless_constant,
                     .cell = tg_panel_cell(frame->e->target, frame->kernel),
                     .tabled = find_tabled_load(frame->sizes, frame->kernel)};
    s.left_in_place |= s.tabled == c->left;
    s.left_turned = is_left_turned(&s, frame->sizes);
    s.batch = tg_emit_volume(root, s.kernel->parallel_count, s.matrix_axes);
    cut_depth(&s, root);
    return s;
}

static LLVMValueRef emit_row_count(const tg_blocking *s, tg_point *root) {
    return s->c->row_axis == TG_NO_AXIS ? tg_i64(s->e, 1) : tg_emit_size(root, s->kernel->extents[s->c->row_axis]);
}

/* Rows are cut while they stay ample, then columns, and then rows again. */
tg_blocking tg_block_for_threads(tg_point *root, LLVMValueRef threads) {
    tg_blocking s = start_blocking(root, TG_PACKED_BY_BLOCK);
    tg_emitter *e = s.e;
    LLVMValueRef rows = emit_row_count(&s, root);
    bool packs = s.right == TG_PACKED_BY_BLOCK || !s.left_in_place;
    LLVMValueRef wanted = items_wanted(e, threads, packs ? ITEMS_PER_THREAD : FINE_ITEMS_PER_THREAD);
    LLVMValueRef ample = tg_emit_max(e, tg_emit_binary(e, LLVMUDiv, rows, tg_i64(e, AMPLE_BLOCK_ROWS)), tg_i64(e, 1));
    cut_columns(&s, root, (need){wanted, tg_emit_mul(e, s.batch, ample), threads});
    LLVMValueRef so_far = tg_emit_mul(e, s.batch, s.columns.count);
    s.rows = s.right == TG_PACKED_BY_BLOCK ? tg_cut_rows(e, rows, so_far, threads)
                                           : cut_rows_finely(e, rows, so_far, threads);
    lay_out_scratch(&s);
    return s;
}

tg_blocking tg_block_for_passes(tg_point *root, int pass_rows) {
    tg_blocking s = start_blocking(root, TG_PACKED_BEFOREHAND);
    LLVMValueRef one = tg_i64(s.e, 1);
    cut_columns(&s, root, (need){one, one, one});
    s.rows = (tg_even_cut){.length = emit_row_count(&s, root), .block = tg_i64(s.e, pass_rows)};
    lay_out_scratch(&s);
    return s;
}

/* Even a single row pays for loading the right operand. */
LLVMValueRef tg_block_cycles(const tg_blocking *s, LLVMValueRef rows, LLVMValueRef columns) {
    tg_emitter *e = s->e;
    int64_t lanes = e->target->vector_bytes / (int64_t)tg_dtype_size(s->dtype);
    rows = tg_emit_max(e, tg_emit_min(e, rows, s->rows.length), tg_i64(e, 2));
    LLVMValueRef cycles =
        tg_emit_add(e, tg_emit_ceil_div(e, s->depth.length, tg_i64(e, 2)), tg_i64(e, s->kernel->cycles));
    return tg_emit_mul(e, tg_emit_mul(e, rows, tg_emit_ceil_div(e, columns, tg_i64(e, lanes))), cycles);
}
