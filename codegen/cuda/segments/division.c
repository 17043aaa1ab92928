#include "codegen/cuda/segments/division.h"

#include <string.h>

#include "codegen/cuda/device.h"
#include "codegen/cuda/segments/bounds.h"

enum {
    VECTOR_SLICE_BITS = 3, /* 128 bytes */
    SCALAR_SLICE_BITS = 4,
    ROUND_CYCLES = 400,
    ROUND_REGISTERS = 56,
    TEAM_ROUND_BITS = 3,   /* of the most rounds that a team makes */
    PIECE_ROUND_BITS = 2,  /* of the fewest that a piece takes */
    FEWEST_PROBE_BITS = 6, /* closer probes would cost more than the rows between them */
    LONG_MEAN = 1 << 16,
    CACHE_BYTES = 24 << 20, /* what all multiprocessors of a large card can share of its second cache */
};

static LLVMValueRef plus(tg_emitter *e, LLVMValueRef x, int64_t y) { return tg_emit_add(e, x, tg_i64(e, y)); }

static LLVMValueRef exceeds(tg_emitter *e, LLVMValueRef x, LLVMValueRef y) { return tg_emit_icmp(e, LLVMIntSGT, x, y); }

/* How many runs of `1 << bits` cover `length`. */
static LLVMValueRef runs_in(tg_emitter *e, LLVMValueRef length, LLVMValueRef bits) {
    return tg_emit_binary(e, LLVMLShr, tg_emit_add(e, length, plus(e, tg_power(e, bits), -1)), bits);
}

/* The least exponent whose power of two reaches `count`, or else `most`. */
static LLVMValueRef bits_to_reach(tg_emitter *e, LLVMValueRef count, int most) {
    LLVMValueRef bits = tg_i64(e, 0);
    for (int i = 0; i < most; i++)
        bits = tg_emit_select(e, exceeds(e, count, tg_i64(e, 1 << i)), tg_i64(e, i + 1), bits);
    return bits;
}

static LLVMValueRef row_count(tg_point *root) {
    return tg_emit_size(root, root->frame->kernel->extents[tg_sweep_axis(root->frame->kernel)]);
}

tg_slices tg_slices_of(tg_point *root, int lanes) {
    tg_emitter *e = root->frame->e;
    const tg_kernel *kernel = root->frame->kernel;
    LLVMValueRef volume = tg_emit_volume(root, kernel->parallel_count, tg_axis_bit(TG_SEGMENT_AXIS));
    tg_slices slices = {.vectors = tg_emit_binary(e, LLVMUDiv, volume, tg_i64(e, tg_max(lanes, 1)))};
    int most_bits = tg_sweeps_rows(kernel) ? 0 : lanes ? VECTOR_SLICE_BITS : SCALAR_SLICE_BITS;
    slices.bits = bits_to_reach(e, slices.vectors, most_bits);
    slices.count = runs_in(e, slices.vectors, slices.bits);
    return slices;
}

static int registers_for(tg_expr expr, int lanes) { return (lanes * (int)tg_dtype_size(expr->dtype) + 3) / 4; }

/* As many as leave the code short, and the loaded values and the partials in registers. */
int tg_step_bits(const tg_kernel *kernel, int lanes) {
    int64_t cycles = 0, loaded = 0, kept = 0;
    for (int i = 0; i < kernel->exprs.count; i++) {
        tg_expr expr = kernel->exprs.items[i];
        int own_lanes = lanes && tg_varies_along(expr->axes, kernel->parallel_count - 1) ? lanes : 1;
        if (expr->kind == TG_EXPR_REDUCE) kept += INT64_C(2) * registers_for(expr, own_lanes);
        if (!tg_varies_along(expr->axes, tg_sweep_axis(kernel))) continue;
        if (expr->kind == TG_EXPR_LOAD || expr->kind == TG_EXPR_SCAN) loaded += registers_for(expr, own_lanes);
        cycles += (int64_t)own_lanes * tg_expr_cycles(expr);
    }
    int bits = TG_MOST_STEP_BITS;
    while (bits > 0 && (cycles << bits > ROUND_CYCLES || (loaded << bits) + kept > ROUND_REGISTERS)) bits--;
    return bits;
}

int tg_last_phase(const tg_kernel *kernel) {
    return kernel->sweeps.count - (kernel->sweeps.items[kernel->sweeps.count - 1].reductions.count == 0);
}

LLVMValueRef tg_cells_for_slice(tg_point *root, const tg_division *division) {
    tg_emitter *e = root->frame->e;
    return tg_emit_mul(e, runs_in(e, row_count(root), division->piece_bits), tg_i64(e, 2));
}

LLVMValueRef tg_plane_words(tg_point *root, const tg_division *division, int lanes) {
    tg_emitter *e = root->frame->e;
    tg_slices slices = tg_slices_of(root, lanes);
    LLVMValueRef cells = tg_emit_mul(e, slices.count, tg_cells_for_slice(root, division));
    return tg_emit_binary(e, LLVMShl, tg_emit_mul(e, cells, tg_i64(e, tg_max(lanes, 1))), slices.bits);
}

/* A resident team should cover most segments in its one round. A wide slice is read as well by a small team as by a
 * large one, which would leave more of its last round idle. */
static LLVMValueRef choose_member_bits(tg_point *root, const tg_slices *slices, int step_bits) {
    tg_emitter *e = root->frame->e;
    LLVMValueRef rows = tg_emit_min(e, tg_mean_sweep_length(root), tg_i64(e, LONG_MEAN));
    if (tg_teams_are_resident(root->frame->kernel))
        rows = tg_emit_add(e, rows, tg_emit_binary(e, LLVMLShr, rows, tg_i64(e, 1)));
    else
        rows = tg_emit_select(e, exceeds(e, slices->bits, tg_i64(e, 1)), tg_emit_ceil_div(e, rows, tg_i64(e, 3)), rows);
    LLVMValueRef bits = bits_to_reach(e, runs_in(e, rows, tg_i64(e, step_bits)), TG_WARP_BITS);
    return tg_emit_min(e, bits, tg_emit_sub(e, tg_i64(e, TG_WARP_BITS), slices->bits));
}

static tg_size find_loaded(tg_size size) {
    tg_size found = size->kind == TG_SIZE_LOADED ? size : NULL;
    for (int i = 0; i < size->count && !found; i++) found = find_loaded(size->args[i]);
    return found;
}

/* Rows of a table that is too large for the cache come from there after all, if one slice of the table fits it and
 * every segment has that slice gathered before the next. */
static LLVMValueRef prefers_slices(tg_point *root, const tg_slices *slices, int lanes) {
    tg_emitter *e = root->frame->e;
    const tg_kernel *kernel = root->frame->kernel;
    LLVMValueRef prefers = LLVMConstInt(e->i1, tg_sweeps_rows(kernel), false);
    for (int i = 0; i < kernel->exprs.count && lanes; i++) {
        tg_expr load = kernel->exprs.items[i];
        tg_size row = load->kind == TG_EXPR_LOAD ? find_loaded(load->index) : NULL;
        if (!row || !tg_varies_along(row->axes, tg_sweep_axis(kernel)) ||
            !tg_varies_along(load->axes, kernel->parallel_count - 1))
            continue;
        LLVMValueRef rows = tg_emit_min(e, tg_emit_size(root, row->args[0]), tg_i64(e, CACHE_BYTES));
        LLVMValueRef vector_bytes = tg_i64(e, lanes * (int64_t)tg_dtype_size(load->dtype));
        LLVMValueRef slice_bytes = tg_emit_binary(e, LLVMShl, tg_emit_mul(e, rows, vector_bytes), slices->bits);
        LLVMValueRef fits = tg_emit_icmp(e, LLVMIntSLE, slice_bytes, tg_i64(e, CACHE_BYTES));
        LLVMValueRef is_large = exceeds(e, tg_emit_mul(e, slice_bytes, slices->count), tg_i64(e, CACHE_BYTES));
        prefers = tg_emit_binary(e, LLVMOr, prefers, tg_emit_binary(e, LLVMAnd, fits, is_large));
    }
    return tg_emit_convert(e, LLVMZExt, prefers, e->i64);
}

static LLVMValueRef bit_length(tg_emitter *e, LLVMValueRef length) {
    LLVMValueRef zeros =
        tg_emit_intrinsic(e, "llvm.ctlz", &e->i64, 1, (LLVMValueRef[]){length, LLVMConstNull(e->i1)}, 2);
    return tg_emit_sub(e, tg_i64(e, 64), zeros);
}

/* Too much for a grid, or for memory, stays too much, and is refused. */
static LLVMValueRef capped_product(tg_emitter *e, LLVMValueRef x, LLVMValueRef y) {
    LLVMValueRef most = tg_i64(e, INT64_C(1) << 40), pair = tg_emit_intrinsic2(e, "llvm.smul.with.overflow", x, y);
    LLVMValueRef product = tg_emit_min(e, LLVMBuildExtractValue(e->builder, pair, 0, ""), most);
    return tg_emit_select(e, LLVMBuildExtractValue(e->builder, pair, 1, ""), most, product);
}

static tg_division divide(tg_point *root, const tg_slices *slices, int lanes) {
    tg_emitter *e = root->frame->e;
    const tg_kernel *kernel = root->frame->kernel;
    int step_bits = tg_step_bits(kernel, lanes);
    LLVMValueRef zero = tg_i64(e, 0), one = tg_i64(e, 1), length = row_count(root);
    LLVMValueRef count = tg_emit_size(root, kernel->extents[TG_SEGMENT_AXIS]);
    tg_division d = {.member_bits = choose_member_bits(root, slices, step_bits)};
    LLVMValueRef team_round = plus(e, d.member_bits, step_bits), team_bits = plus(e, team_round, TEAM_ROUND_BITS);
    LLVMValueRef warp_round = tg_emit_sub(e, tg_i64(e, TG_WARP_BITS + step_bits), slices->bits);
    /* A round loads a row even for an empty segment, so it needs there to be one. */
    d.team_rows = tg_teams_are_resident(kernel)
                      ? tg_emit_select(e, exceeds(e, length, zero), tg_power(e, team_round), tg_i64(e, -1))
                      : tg_power(e, team_bits);
    d.probe_bits = tg_emit_max(e, tg_emit_max(e, team_bits, warp_round), tg_i64(e, FEWEST_PROBE_BITS));
    d.piece_bits = tg_emit_max(e, d.probe_bits, plus(e, warp_round, PIECE_ROUND_BITS));
    /* Each piece may have to combine the totals of all, so there are hardly more pieces than one has rows. */
    d.piece_bits = tg_emit_max(e, d.piece_bits, tg_emit_binary(e, LLVMLShr, bit_length(e, length), one));
    d.scout_bits = tg_emit_min(e, d.piece_bits, plus(e, d.probe_bits, TG_WARP_BITS));
    LLVMValueRef has_segments = exceeds(e, count, zero);
    LLVMValueRef may_be_long = tg_emit_binary(e, LLVMAnd, has_segments, exceeds(e, length, tg_power(e, d.probe_bits)));
    d.scouts = tg_emit_select(e, may_be_long, capped_product(e, runs_in(e, length, d.scout_bits), slices->count), zero);
    d.first_half = tg_splits_of(root).first_half;
    d.by_slices = prefers_slices(root, slices, lanes);
    return d;
}

static void find_facts(tg_point *root, const tg_cuda_variant *variant, LLVMValueRef *out_facts) {
    tg_emitter *e = root->frame->e;
    tg_slices slices = tg_slices_of(root, variant->lanes);
    tg_division d = divide(root, &slices, variant->lanes);
    int planes = tg_reduction_number(root->frame->kernel, NULL);
    LLVMValueRef zero = tg_i64(e, 0),
                 longest_piece = tg_emit_add(e, tg_power(e, d.piece_bits), tg_power(e, d.probe_bits));
    d.mark_words = planes ? tg_emit_select(e, exceeds(e, row_count(root), longest_piece), d.scouts, zero) : zero;
    LLVMValueRef cell_words = capped_product(e, tg_plane_words(root, &d, variant->lanes), tg_i64(e, planes));
    d.cell_words = tg_emit_select(e, exceeds(e, d.mark_words, zero), cell_words, zero);
    memcpy((void *)out_facts, &d, sizeof d);
}

tg_division tg_division_of(const tg_frame *frame) {
    tg_division division;
    memcpy(&division, (const void *)frame->facts, sizeof division);
    return division;
}

static LLVMValueRef count_phases(tg_point *root, const tg_cuda_variant *variant) {
    (void)variant;
    tg_emitter *e = root->frame->e;
    LLVMValueRef may_cut = exceeds(e, tg_division_of(root->frame).mark_words, tg_i64(e, 0));
    return tg_emit_select(e, may_cut, tg_i64(e, tg_last_phase(root->frame->kernel) + 1), tg_i64(e, 1));
}

static LLVMValueRef count_blocks(tg_point *root, const tg_cuda_variant *variant) {
    tg_emitter *e = root->frame->e;
    tg_division d = tg_division_of(root->frame);
    tg_slices slices = tg_slices_of(root, variant->lanes);
    LLVMValueRef teams =
        capped_product(e, tg_emit_size(root, root->frame->kernel->extents[TG_SEGMENT_AXIS]), slices.count);
    teams = tg_emit_select(e, LLVMBuildIsNull(e->builder, root->frame->round, ""), teams, tg_i64(e, 0));
    LLVMValueRef teams_bits = tg_emit_sub(e, tg_i64(e, TG_WARP_BITS), tg_emit_add(e, d.member_bits, slices.bits));
    LLVMValueRef warps = tg_emit_add(e, d.scouts, runs_in(e, teams, teams_bits));
    return tg_emit_ceil_div(e, warps, tg_i64(e, variant->threads / TG_WARP));
}

#define FACT(field) ((int)(offsetof(tg_division, field) / sizeof(LLVMValueRef)))

void tg_divide_variant(tg_arena *arena, tg_cuda_variant *variant) {
    variant->fact_count = sizeof(tg_division) / sizeof(LLVMValueRef);
    variant->find_facts = find_facts;
    variant->count_rounds = count_phases;
    variant->count_blocks = count_blocks;
    TG_PUSH(arena, &variant->scratch, (tg_cuda_scratch){TG_I64, .fact = FACT(mark_words)});
    TG_PUSH(arena, &variant->scratch, (tg_cuda_scratch){TG_I64, .fact = FACT(cell_words)});
}
