/* Finds the largest magnitudes of the operands. A hidden key still brings an infinite value into the result, as a NaN,
 * and a mask that is added hides only products of bounded size. So skipping needs to know. A launch of its own reads
 * each operand once, and leaves a magnitude for each of its blocks. Magnitudes are compared as bits, which puts NaN on
 * top. */
#include <math.h>

#include "codegen/cuda/attention/block.h"

enum { BLOCKS = 512, THREADS = 256, PIECES_AT_ONCE = 4, WORD_LANES = TG_ACCESS_BYTES / sizeof(int32_t) };
/* Below these lengths, reading the operands costs about as much as skipping saves. */
enum { SHORTEST_ON_TENSOR_CORES = 512, SHORTEST = 256 };

static int shortest_length(const tg_attention_plan *plan) {
    return plan->on_tensor_cores ? SHORTEST_ON_TENSOR_CORES : SHORTEST;
}

static int first_surveyed(const tg_attention_plan *plan) { return plan->mask.needs_products ? TG_QUERIES : TG_VALUES; }

bool tg_may_survey(const tg_kernel *kernel, const tg_attention_plan *plan) {
    int64_t rows = kernel->extents[kernel->attention.row_axis]->highest;
    return plan->mask.may_hide && !kernel->is_one_launch &&
           tg_min(rows, kernel->extents[tg_sweep_axis(kernel)]->highest) >= shortest_length(plan);
}

static LLVMValueRef is_long(tg_point *root, const tg_attention_plan *plan) {
    tg_emitter *e = root->frame->e;
    const tg_kernel *kernel = root->frame->kernel;
    LLVMValueRef rows = tg_emit_size(root, kernel->extents[kernel->attention.row_axis]);
    LLVMValueRef shorter = tg_emit_min(e, rows, tg_emit_size(root, kernel->extents[tg_sweep_axis(kernel)]));
    return tg_icmp_k(e, LLVMIntSGE, shorter, shortest_length(plan));
}

/* ---- Scanning ---- */

static LLVMValueRef with_lanes_of(tg_emitter *e, LLVMValueRef largest, LLVMValueRef bits) {
    if (!tg_lanes_of(bits)) return tg_emit_intrinsic2(e, "llvm.umax", largest, bits);
    for (int i = 0; i < tg_lanes_of(bits); i++) largest = with_lanes_of(e, largest, tg_emit_lanes(e, bits, i, 0));
    return largest;
}

static LLVMValueRef across_warp(tg_emitter *e, LLVMValueRef largest) {
    for (int distance = 1; distance < TG_WARP; distance *= 2)
        largest = with_lanes_of(e, largest, tg_emit_exchange(e, largest, distance));
    return largest;
}

/* Through a word for each warp at `cells`, which are free again afterwards. */
static LLVMValueRef across_block(tg_emitter *e, LLVMValueRef largest, LLVMValueRef cells, int threads) {
    LLVMValueRef thread = tg_emit_thread_number(e), own = across_warp(e, largest);
    tg_branch leads = tg_emit_if(e, tg_icmp_k(e, LLVMIntEQ, tg_int_k(e, LLVMURem, thread, TG_WARP), 0));
    tg_store_cells(e, own, tg_emit_address(e, e->i32, cells, tg_int_k(e, LLVMUDiv, thread, TG_WARP)));
    tg_emit_end_if(e, &leads);
    tg_emit_barrier(e);
    largest = tg_i32(e, 0);
    for (int warp = 0; warp < threads / TG_WARP; warp += WORD_LANES) {
        LLVMValueRef cell = tg_emit_address(e, e->i32, cells, tg_i64(e, warp));
        largest = with_lanes_of(e, largest, tg_load_cells(e, e->i32, WORD_LANES, cell));
    }
    tg_emit_barrier(e);
    return largest;
}

/* So many lines make as many pieces as the threads take at once, or a few less. */
static int lines_at_once(const tg_attention_operand *operand, int threads) {
    int lines = threads * PIECES_AT_ONCE * operand->lanes / operand->width;
    return operand->along_lines ? lines / operand->lanes * operand->lanes : lines;
}

/* Takes the lines from `first`, which is before `end`, into the variable `largest`. A piece that is out of range takes
 * the last one's place. */
static void scan_lines(tg_point *batch, const tg_attention_operand *operand, int threads, LLVMValueRef first,
                       LLVMValueRef end, LLVMValueRef largest) {
    tg_emitter *e = batch->frame->e;
    int line_lanes = operand->along_lines ? operand->lanes : 1, width_lanes = operand->lanes / line_lanes;
    int run = (operand->along_lines ? lines_at_once(operand, threads) : operand->width) / operand->lanes;
    LLVMValueRef thread = tg_emit_convert(e, LLVMTrunc, tg_emit_thread_number(e), e->i32), zero = tg_i64(e, 0);
    for (int i = 0; i < PIECES_AT_ONCE; i++) {
        LLVMValueRef piece = tg_int_k(e, LLVMAdd, thread, (int64_t)i * threads);
        tg_coordinate inner = {tg_int_k(e, LLVMMul, tg_int_k(e, LLVMURem, piece, run), operand->lanes), 0};
        tg_coordinate outer = {tg_int_k(e, LLVMUDiv, piece, run), 0};
        LLVMValueRef line = tg_counter_at(e, first, operand->along_lines ? inner : outer);
        LLVMValueRef width = tg_counter_at(e, zero, operand->along_lines ? outer : inner);
        tg_point point =
            tg_point_at(batch, operand->line_axis, tg_emit_min(e, line, tg_int_k(e, LLVMSub, end, line_lanes)));
        point.axes[operand->width_axis] = tg_emit_min(e, width, tg_i64(e, operand->width - width_lanes));
        tg_set_operand_lanes(&point, operand);
        LLVMValueRef bits = tg_int_k(e, LLVMAnd, tg_to_bits(e, tg_emit_expr(&point, operand->value)), INT32_MAX);
        tg_emit_set(e, largest, with_lanes_of(e, tg_emit_get(e, largest), bits));
    }
}

LLVMValueRef tg_skips_non_finite(tg_attention_block *b, const tg_key_span *span) {
    tg_emitter *e = b->e;
    const tg_attention_operand *values = &b->plan->operands[TG_VALUES];
    int threads = b->plan->warps * TG_WARP;
    LLVMValueRef largest = tg_emit_variable(e, tg_i32(e, 0));
    LLVMValueRef begins[] = {tg_i64(e, 0), tg_first_key(b, span->end)},
                 ends[] = {tg_first_key(b, span->begin), b->key_count};
    for (int side = 0; side < 2; side++) {
        tg_loop line = tg_emit_for(e, "skipped", begins[side], ends[side], tg_i64(e, lines_at_once(values, threads)));
        scan_lines(&b->batch, values, threads, line.index, ends[side], largest);
        tg_emit_end_for(e, &line);
    }
    LLVMValueRef cells = tg_emit_address(e, e->i8, b->shared, tg_i64(e, b->plan->operands[TG_KEYS].layout.start_bytes));
    return tg_fcmp_k(e, LLVMRealUGE, tg_from_bits(e, across_block(e, tg_emit_get(e, largest), cells, threads)),
                     0x1p127);
}

/* ---- The launch ---- */

/* The survey's scratch comes before any other. */
static LLVMValueRef result_address(const tg_frame *frame, const tg_attention_plan *plan, int operand,
                                   LLVMValueRef block) {
    tg_emitter *e = frame->e;
    LLVMValueRef results = frame->buffers[frame->kernel->buffers.count - 1 - (plan->has_span_table || plan->parts)];
    return tg_emit_address(e, e->i32, results, tg_int_k(e, LLVMAdd, block, (int64_t)operand * BLOCKS));
}

static LLVMValueRef survey_operand(tg_point *root, const tg_attention_operand *operand) {
    tg_emitter *e = root->frame->e;
    const tg_kernel *kernel = root->frame->kernel;
    tg_axis_set skipped = ~operand->value->axes | tg_axis_bit(operand->line_axis) | tg_axis_bit(operand->width_axis);
    skipped &= tg_axis_bit(kernel->parallel_count) - 1;
    LLVMValueRef lines = tg_emit_size(root, kernel->extents[operand->line_axis]);
    LLVMValueRef at_once = tg_i64(e, lines_at_once(operand, THREADS)), parts = tg_emit_ceil_div(e, lines, at_once);
    LLVMValueRef count = tg_emit_mul(e, tg_emit_volume(root, kernel->parallel_count, skipped), parts);
    LLVMValueRef largest = tg_emit_variable(e, tg_i32(e, 0));
    tg_loop part = tg_emit_for(e, "part", tg_emit_block_number(e), count, tg_i64(e, BLOCKS));
    {
        LLVMValueRef first = tg_emit_mul(e, tg_emit_binary(e, LLVMURem, part.index, parts), at_once);
        LLVMValueRef position = tg_emit_binary(e, LLVMUDiv, part.index, parts);
        tg_point batch = tg_point_unravel(root, position, kernel->parallel_count, skipped);
        scan_lines(&batch, operand, THREADS, first, lines, largest);
    }
    tg_emit_end_for(e, &part);
    return across_block(e, tg_emit_get(e, largest), tg_emit_shared_memory(e), THREADS);
}

static void emit_survey(tg_point *root, const tg_cuda_variant *variant) {
    tg_emitter *e = root->frame->e;
    const tg_attention_plan *plan = variant->details;
    for (int i = first_surveyed(plan); i < TG_ATTENTION_OPERANDS; i++) {
        LLVMValueRef largest = survey_operand(root, &plan->operands[i]);
        tg_branch leads = tg_emit_if(e, tg_icmp_k(e, LLVMIntEQ, tg_emit_thread_number(e), 0));
        tg_store_cells(e, largest, result_address(root->frame, plan, i, tg_emit_block_number(e)));
        tg_emit_end_if(e, &leads);
    }
}

static LLVMValueRef count_blocks(tg_point *root, const tg_cuda_variant *variant) {
    tg_emitter *e = root->frame->e;
    LLVMValueRef has_work = tg_icmp_k(e, LLVMIntSGT, tg_count_batches(root), 0);
    has_work = tg_emit_binary(e, LLVMAnd, has_work, is_long(root, variant->details));
    return tg_emit_select(e, has_work, tg_i64(e, BLOCKS), tg_i64(e, 0));
}

tg_cuda_variant tg_after_survey(tg_sizes *sizes, tg_cuda_variant variant) {
    tg_cuda_variant survey = {.name = tg_arena_printf(sizes->arena, "survey_for_%s", variant.name),
                              .threads = THREADS,
                              .shared_bytes = THREADS / TG_WARP * sizeof(int32_t),
                              .details = variant.details,
                              .count_blocks = count_blocks,
                              .emit = emit_survey,
                              .next = tg_arena_copy(sizes->arena, &variant, sizeof variant)};
    tg_cuda_scratch results = {.dtype = TG_U32,
                               .elements = tg_size_constant(sizes, (int64_t)TG_ATTENTION_OPERANDS * BLOCKS)};
    TG_PUSH(sizes->arena, &survey.scratch, results);
    for (int i = 0; i < variant.scratch.count; i++) TG_PUSH(sizes->arena, &survey.scratch, variant.scratch.items[i]);
    return survey;
}

tg_magnitudes tg_read_survey(const tg_attention_block *b) {
    tg_emitter *e = b->e;
    tg_point here = tg_point_at(&b->batch, TG_NO_AXIS, NULL);
    LLVMValueRef has_run = is_long(&here, b->plan);
    tg_coordinate own = {tg_int_k(e, LLVMMul, tg_emit_digit(e, b->thread, 1, TG_WARP), WORD_LANES), 0};
    tg_magnitudes magnitudes = {0};
    for (int i = first_surveyed(b->plan); i < TG_ATTENTION_OPERANDS; i++) {
        LLVMValueRef magnitude = tg_emit_variable(e, LLVMConstReal(e->f32, NAN)), largest = tg_i32(e, 0);
        tg_branch branch = tg_emit_if(e, has_run);
        for (own.shift = 0; own.shift < BLOCKS; own.shift += TG_WARP * WORD_LANES) {
            LLVMValueRef address = result_address(here.frame, b->plan, i, tg_counter_at(e, tg_i64(e, 0), own));
            largest = with_lanes_of(e, largest, tg_load_cells(e, e->i32, WORD_LANES, address));
        }
        tg_emit_set(e, magnitude, tg_from_bits(e, across_warp(e, largest)));
        tg_emit_end_if(e, &branch);
        magnitudes.of[i] = tg_emit_get(e, magnitude);
    }
    return magnitudes;
}
