#include "codegen/cuda/scan/relay.h"

#include "codegen/cuda/thread.h"
#include "codegen/emit/reduce.h"
#include "codegen/emit/scan.h"
#include "codegen/math/elementwise.h"

/* The memory has the ticket, and then a cell of one or two words for each total. A line has all its levels together,
 * and the upper ones add less than one cell for every TILES_PER_SPARE. */
enum { TICKET_WORDS = 1, PART_BITS = 32, MOST_PARTS = 2, TILES_PER_SPARE = 16 };

static int part_count(const tg_kernel *kernel) { return tg_dtype_size(kernel->scan->dtype) > PART_BITS / 8 ? 2 : 1; }

/* ---- Clearing ---- */

static LLVMValueRef count_clearing_blocks(tg_point *root, const tg_cuda_variant *variant) {
    tg_emitter *e = root->frame->e;
    return tg_emit_ceil_div(e, tg_emit_size(root, variant->scratch.items[0].elements), tg_i64(e, variant->threads));
}

static void emit_clearing(tg_point *root, const tg_cuda_variant *variant) {
    tg_emitter *e = root->frame->e;
    LLVMValueRef word = tg_emit_grid_thread(e, variant->threads);
    tg_branch exists =
        tg_emit_if(e, tg_emit_icmp(e, LLVMIntSLT, word, tg_emit_size(root, variant->scratch.items[0].elements)));
    tg_emit_store(e, tg_i64(e, 0), tg_emit_address(e, e->i64, tg_last_scratch(root->frame), word), NULL);
    tg_emit_end_if(e, &exists);
}

tg_cuda_variant tg_with_relay(tg_sizes *sizes, const tg_kernel *kernel, tg_size tiles_per_line,
                              const tg_cuda_variant *scan) {
    tg_size zero = tg_size_constant(sizes, 0), one = tg_size_constant(sizes, 1);
    tg_size spare = tg_size_div(sizes, tiles_per_line, tg_size_constant(sizes, TILES_PER_SPARE));
    tg_size cells = tg_size_mul(sizes, tg_kernel_volume(sizes, kernel, kernel->parallel_count),
                                tg_size_add(sizes, tiles_per_line, spare));
    tg_size words = tg_size_mul(sizes, cells, tg_size_constant(sizes, part_count(kernel)));
    words = tg_size_add(sizes, words, tg_size_constant(sizes, TICKET_WORDS));
    words = tg_size_select(sizes, tg_size_max(sizes, tg_size_sub(sizes, tiles_per_line, one), zero), zero, words);
    tg_cuda_variant clearing = {.name = tg_arena_printf(sizes->arena, "%s_clearing", scan->name),
                                .conditions = scan->conditions,
                                .threads = TG_BLOCK_THREADS,
                                .count_blocks = count_clearing_blocks,
                                .emit = emit_clearing,
                                .next = tg_arena_copy(sizes->arena, scan, sizeof *scan)};
    TG_PUSH(sizes->arena, &clearing.scratch, (tg_cuda_scratch){TG_U64, .elements = words});
    return clearing;
}

/* ---- Relaying ---- */

LLVMValueRef tg_take_ticket(const tg_frame *frame) {
    return tg_emit_atomic(frame->e, LLVMAtomicRMWBinOpAdd, tg_last_scratch(frame), tg_i64(frame->e, 1));
}

LLVMValueRef tg_scan_lanes(const tg_frame *frame, LLVMValueRef value, LLVMValueRef member, int largest) {
    tg_emitter *e = frame->e;
    for (int distance = 1; distance < largest; distance *= 2) {
        LLVMValueRef lower = tg_emit_from_lane(e, value, tg_emit_sub(e, tg_emit_thread_number(e), tg_i64(e, distance)));
        LLVMValueRef has_lower = tg_emit_icmp(e, LLVMIntUGE, member, tg_int_like(e, member, distance));
        value = tg_emit_select(e, has_lower, tg_scan_combine(frame, lower, value), value);
    }
    return value;
}

static LLVMValueRef word_address(const tg_frame *frame, LLVMValueRef cell, int part) {
    tg_emitter *e = frame->e;
    LLVMValueRef first =
        tg_emit_mul(e, tg_emit_convert(e, LLVMZExt, cell, e->i64), tg_i64(e, part_count(frame->kernel)));
    return tg_emit_address(e, e->i64, tg_last_scratch(frame), tg_emit_add(e, first, tg_i64(e, TICKET_WORDS + part)));
}

static LLVMTypeRef bits_type(const tg_frame *frame) {
    return LLVMIntTypeInContext(frame->e->context, 8 * (unsigned)tg_dtype_size(frame->kernel->scan->dtype));
}

/* A word's flag is its lowest bit, and its part is its upper half. */
static void publish(const tg_frame *frame, LLVMValueRef cell, LLVMValueRef total) {
    tg_emitter *e = frame->e;
    LLVMValueRef bits = tg_emit_to_memory(e, frame->kernel->scan->dtype, total);
    bits = LLVMBuildZExtOrBitCast(e->builder, LLVMBuildBitCast(e->builder, bits, bits_type(frame), ""), e->i64, "");
    for (int part = 0; part < part_count(frame->kernel); part++) {
        LLVMValueRef raised = part ? bits : tg_emit_binary(e, LLVMShl, bits, tg_i64(e, PART_BITS));
        LLVMValueRef word = tg_emit_binary(e, LLVMOr, raised, tg_i64(e, 1));
        tg_emit_relaxed_store(e, word, word_address(frame, cell, part));
    }
}

/* The total in the cell, or the identity in a lane that `wants` none. The warp waits as one. */
static LLVMValueRef await_total(const tg_frame *frame, LLVMValueRef cell, LLVMValueRef wants) {
    tg_emitter *e = frame->e;
    tg_expr scan = frame->kernel->scan;
    LLVMValueRef bits = tg_emit_variable(e, tg_i64(e, 0)), lacks = tg_emit_variable(e, wants);
    LLVMBasicBlockRef waiting = tg_emit_do(e, "waiting");
    tg_branch looks = tg_emit_if(e, tg_emit_get(e, lacks));
    {
        LLVMValueRef flags = tg_emit_relaxed_load(e, e->i64, word_address(frame, cell, 0));
        LLVMValueRef found = tg_emit_binary(e, LLVMLShr, flags, tg_i64(e, PART_BITS));
        if (part_count(frame->kernel) == MOST_PARTS) {
            LLVMValueRef upper = tg_emit_relaxed_load(e, e->i64, word_address(frame, cell, 1));
            found =
                tg_emit_binary(e, LLVMOr, found, tg_emit_binary(e, LLVMAnd, upper, tg_i64(e, ~(int64_t)UINT32_MAX)));
            flags = tg_emit_binary(e, LLVMAnd, flags, upper);
        }
        tg_emit_set(e, bits, found);
        tg_emit_set(e, lacks, LLVMBuildIsNull(e->builder, tg_emit_binary(e, LLVMAnd, flags, tg_i64(e, 1)), ""));
    }
    tg_emit_end_if(e, &looks);
    tg_emit_while(e, waiting, LLVMBuildIsNotNull(e->builder, tg_emit_ballot(e, tg_emit_get(e, lacks)), ""));
    LLVMValueRef total = LLVMBuildTruncOrBitCast(e->builder, tg_emit_get(e, bits), bits_type(frame), "");
    total =
        tg_emit_from_memory(e, scan->dtype, LLVMBuildBitCast(e->builder, total, tg_memory_type(e, scan->dtype), ""));
    return tg_emit_select(e, wants, total, tg_partial_identity(e, scan, 0).value);
}

/* A grid has less than 2^31 blocks, so an i32 numbers the cells. */
LLVMValueRef tg_relay_total(const tg_frame *frame, LLVMValueRef line, LLVMValueRef tile, LLVMValueRef tiles_per_line,
                            LLVMValueRef total) {
    tg_emitter *e = frame->e;
    LLVMValueRef warp = tg_i32(e, TG_WARP), last_lane = tg_i32(e, TG_WARP - 1);
    LLVMValueRef lane = tg_emit_binary(e, LLVMURem, tg_narrow(e, tg_emit_thread_number(e)), warp);
    LLVMValueRef spare = tg_emit_binary(e, LLVMUDiv, tiles_per_line, tg_i64(e, TILES_PER_SPARE));
    LLVMValueRef line_start = tg_emit_mul(e, line, tg_emit_add(e, tiles_per_line, spare));
    /* Of a level: where its cells start, how many there are, and which is this tile's. */
    LLVMValueRef start = tg_emit_variable(e, tg_narrow(e, line_start));
    LLVMValueRef count = tg_emit_variable(e, tg_narrow(e, tiles_per_line)),
                 number = tg_emit_variable(e, tg_narrow(e, tile));
    LLVMValueRef own = tg_emit_variable(e, total),
                 publishes = tg_emit_variable(e, LLVMBuildIsNull(e->builder, lane, ""));
    LLVMValueRef before = tg_emit_variable(e, tg_partial_identity(e, frame->kernel->scan, 0).value);
    LLVMBasicBlockRef level = tg_emit_do(e, "level");
    {
        LLVMValueRef first = tg_emit_get(e, start), at = tg_emit_get(e, number), cells = tg_emit_get(e, count);
        LLVMValueRef cell = tg_emit_add(e, first, at), digit = tg_emit_binary(e, LLVMURem, at, warp);
        tg_branch ends_group = tg_emit_if(e, tg_emit_get(e, publishes));
        publish(frame, cell, tg_emit_get(e, own));
        tg_emit_end_if(e, &ends_group);
        LLVMValueRef wants = tg_emit_icmp(e, LLVMIntSLT, lane, digit);
        LLVMValueRef earlier = await_total(frame, tg_emit_add(e, tg_emit_sub(e, cell, digit), lane), wants);
        earlier = tg_emit_from_lane(e, tg_scan_lanes(frame, earlier, lane, TG_WARP), last_lane);
        tg_emit_set(e, before, tg_scan_combine(frame, earlier, tg_emit_get(e, before)));
        tg_emit_set(e, own, tg_scan_combine(frame, earlier, tg_emit_get(e, own)));
        LLVMValueRef is_last = tg_emit_icmp(e, LLVMIntEQ, digit, last_lane);
        tg_emit_set(e, publishes, tg_emit_binary(e, LLVMAnd, tg_emit_get(e, publishes), is_last));
        tg_emit_set(e, start, tg_emit_add(e, first, cells));
        tg_emit_set(e, number, tg_emit_binary(e, LLVMUDiv, at, warp));
        tg_emit_set(e, count, tg_emit_binary(e, LLVMUDiv, cells, warp));
        tg_emit_while(e, level, tg_emit_icmp(e, LLVMIntSGE, cells, warp));
    }
    return tg_emit_get(e, before);
}
