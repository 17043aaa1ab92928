/* Merges the pairs of a line's runs, once in each round. A block makes a span of places. Two of its warps search for
 * where that begins and ends in the runs, and it brings what lies between into shared memory and merges it there. So
 * all blocks do the same work, whatever the keys, and memory is read and written in order. */
#include "codegen/cuda/sort/items.h"
#include "codegen/cuda/thread.h"

enum { SPAN = TG_BLOCK_THREADS * TG_LONGEST_CHUNK, SPLITS = 2 };

LLVMValueRef tg_count_merges(tg_point *root, const tg_sort *sort) {
    tg_emitter *e = root->frame->e;
    LLVMValueRef tiles = tg_emit_ceil_div(e, tg_emit_size(root, sort->length), tg_i64(e, sort->tile));
    LLVMValueRef merges = tg_emit_ceil_log2(e, tiles), most = tg_i64(e, tg_most_selected(sort));
    LLVMValueRef keeps_many = tg_emit_icmp(e, LLVMIntSGT, tg_emit_size(root, sort->count), most);
    LLVMValueRef is_merged = LLVMBuildIsNull(e->builder, tg_count_digits(root, sort), "");
    return tg_emit_select(e, tg_emit_binary(e, LLVMAnd, keeps_many, is_merged), merges, tg_i64(e, 0));
}

static LLVMValueRef count_rounds(tg_point *root, const tg_cuda_variant *variant) {
    return tg_count_merges(root, variant->details);
}

static LLVMValueRef count_spans(tg_point *root, const tg_sort *sort) {
    return tg_emit_ceil_div(root->frame->e, tg_emit_size(root, sort->length), tg_i64(root->frame->e, SPAN));
}

static LLVMValueRef count_blocks(tg_point *root, const tg_cuda_variant *variant) {
    const tg_sort *sort = variant->details;
    LLVMValueRef spans = count_spans(root, sort);
    return tg_emit_mul(root->frame->e, tg_emit_size(root, sort->lines), spans);
}

typedef struct run {
    LLVMValueRef items, length;
} run;

typedef struct block {
    tg_emitter *e;
    const tg_sort *sort;
    LLVMValueRef line, first_place;
    run first, second;
    LLVMValueRef begin, end; /* of the span, within their merge */
} block;

/* A run holds no more than the wanted places, but starts where it would if it held all. */
static block locate(tg_point *root, const tg_sort *sort) {
    tg_emitter *e = root->frame->e;
    LLVMValueRef round = root->frame->round, number = tg_emit_block_number(e), spans = count_spans(root, sort);
    LLVMValueRef span = tg_emit_binary(e, LLVMURem, number, spans), count = tg_emit_size(root, sort->count);
    block b = {.e = e, .sort = sort, .line = tg_emit_binary(e, LLVMUDiv, number, spans)};
    b.first_place = tg_emit_mul(e, span, tg_i64(e, SPAN));
    LLVMValueRef pair_spans = tg_emit_binary(e, LLVMShl, tg_i64(e, 2 * sort->tile / SPAN), round);
    b.begin =
        tg_emit_mul(e, tg_emit_binary(e, LLVMAnd, span, tg_emit_sub(e, pair_spans, tg_i64(e, 1))), tg_i64(e, SPAN));

    LLVMValueRef width = tg_emit_binary(e, LLVMShl, tg_i64(e, sort->tile), round),
                 longest = tg_emit_min(e, width, count);
    LLVMValueRef start = tg_emit_sub(e, b.first_place, b.begin);
    LLVMValueRef left = tg_emit_sub(e, tg_emit_size(root, sort->length), start);
    b.first.items = tg_items_from(e, sort, tg_line_items(root, sort, b.line, round), start);
    b.first.length = tg_emit_min(e, left, longest);
    b.second.items = tg_items_from(e, sort, b.first.items, width);
    b.second.length = tg_emit_min(e, tg_emit_max(e, tg_emit_sub(e, left, width), tg_i64(e, 0)), longest);
    LLVMValueRef merged = tg_emit_min(e, tg_emit_add(e, b.first.length, b.second.length), count);
    b.end = tg_emit_min(e, tg_emit_add(e, b.begin, tg_i64(e, SPAN)), merged);
    return b;
}

/* How many of the first `places` come from the first run. Each step waits for memory, so a warp probes 32 ways. */
static LLVMValueRef find_split(const block *b, LLVMValueRef places, LLVMValueRef lane) {
    tg_emitter *e = b->e;
    LLVMValueRef one = tg_i64(e, 1), least = tg_emit_max(e, tg_emit_sub(e, places, b->second.length), tg_i64(e, 0));
    LLVMValueRef most = tg_emit_min(e, places, b->first.length);
    LLVMValueRef low = tg_emit_variable(e, least), high = tg_emit_variable(e, most);
    tg_branch is_open = tg_emit_if(e, tg_emit_icmp(e, LLVMIntSLT, least, most));
    LLVMBasicBlockRef narrowing = tg_emit_do(e, "narrowing");
    {
        LLVMValueRef from = tg_emit_get(e, low), to = tg_emit_get(e, high);
        LLVMValueRef gap = tg_emit_ceil_div(e, tg_emit_sub(e, to, from), tg_i64(e, TG_WARP));
        LLVMValueRef guess = tg_emit_add(e, from, tg_emit_mul(e, tg_emit_add(e, lane, one), gap));
        LLVMValueRef is_possible = tg_emit_icmp(e, LLVMIntSLE, guess, to);
        guess = tg_emit_min(e, guess, to);
        LLVMValueRef last_taken = tg_load_item(e, b->sort, b->first.items, tg_emit_sub(e, guess, one));
        LLVMValueRef first_left = tg_load_item(e, b->sort, b->second.items, tg_emit_sub(e, places, guess));
        LLVMValueRef holds =
            tg_emit_binary(e, LLVMAnd, is_possible, tg_emit_icmp(e, LLVMIntULT, last_taken, first_left));
        LLVMValueRef gaps = tg_emit_intrinsic1(e, "llvm.ctpop", tg_emit_ballot(e, holds));
        from = tg_emit_add(e, from, tg_emit_mul(e, tg_emit_convert(e, LLVMZExt, gaps, e->i64), gap));
        to = tg_emit_min(e, to, tg_emit_sub(e, tg_emit_add(e, from, gap), one));
        tg_emit_set(e, low, from);
        tg_emit_set(e, high, to);
        tg_emit_while(e, narrowing, tg_emit_icmp(e, LLVMIntSLT, from, to));
    }
    tg_emit_end_if(e, &is_open);
    return tg_emit_get(e, low);
}

/* After the cells. */
static int splits_offset(const tg_sort *sort) {
    return (tg_cells_bytes(sort, TG_BLOCK_THREADS) + TG_ACCESS_BYTES - 1) / TG_ACCESS_BYTES * TG_ACCESS_BYTES;
}

static void find_splits(const block *b, LLVMValueRef *out_splits) {
    tg_emitter *e = b->e;
    LLVMValueRef splits = tg_emit_address(e, e->i8, tg_emit_shared_memory(e), tg_i64(e, splits_offset(b->sort)));
    LLVMValueRef thread = tg_emit_thread_number(e), warp = tg_emit_binary(e, LLVMUDiv, thread, tg_i64(e, TG_WARP));
    tg_branch searches = tg_emit_if(e, tg_emit_icmp(e, LLVMIntSLT, warp, tg_i64(e, SPLITS)));
    LLVMValueRef lane = tg_emit_binary(e, LLVMURem, thread, tg_i64(e, TG_WARP));
    LLVMValueRef split =
        find_split(b, tg_emit_select(e, LLVMBuildIsNull(e->builder, warp, ""), b->begin, b->end), lane);
    tg_branch leads = tg_emit_if(e, LLVMBuildIsNull(e->builder, lane, ""));
    tg_emit_store(e, split, tg_emit_address(e, e->i64, splits, warp), NULL);
    tg_emit_end_if(e, &leads);
    tg_emit_end_if(e, &searches);
    tg_emit_barrier(e);
    for (int i = 0; i < SPLITS; i++)
        out_splits[i] = tg_emit_load(e, e->i64, 0, tg_emit_address(e, e->i64, splits, tg_i64(e, i)), NULL);
}

/* Brings the span's part of each run into shared memory. */
static tg_run_pair fetch_parts(const block *b, LLVMValueRef thread) {
    tg_emitter *e = b->e;
    LLVMValueRef splits[SPLITS], items[TG_LONGEST_CHUNK];
    find_splits(b, splits);
    tg_run_pair pair = {.cells = tg_emit_shared_memory(e)};
    pair.middle = tg_emit_convert(e, LLVMTrunc, tg_emit_sub(e, splits[1], splits[0]), e->i32);
    pair.end = tg_emit_convert(e, LLVMTrunc, tg_emit_sub(e, b->end, b->begin), e->i32);
    LLVMValueRef first = tg_items_from(e, b->sort, b->first.items, splits[0]);
    LLVMValueRef second = tg_items_from(e, b->sort, b->second.items, tg_emit_sub(e, b->begin, splits[1]));
    LLVMValueRef last = tg_emit_sub(e, pair.end, tg_i32(e, 1));
    for (int i = 0; i < TG_LONGEST_CHUNK; i++) {
        LLVMValueRef cell = tg_emit_min(e, tg_emit_add(e, thread, tg_i32(e, i * TG_BLOCK_THREADS)), last);
        LLVMValueRef source = tg_emit_select(e, tg_emit_icmp(e, LLVMIntSLT, cell, pair.middle), first, second);
        items[i] = tg_load_item(e, b->sort, source, cell);
    }
    LLVMValueRef own = tg_items_from(e, b->sort, pair.cells, thread);
    for (int i = 0; i < TG_LONGEST_CHUNK; i++)
        tg_store_item(e, b->sort, items[i], own, tg_i32(e, i * TG_BLOCK_THREADS));
    tg_emit_barrier(e);
    return pair;
}

static void emit(tg_point *root, const tg_cuda_variant *variant) {
    tg_emitter *e = root->frame->e;
    const tg_sort *sort = variant->details;
    block b = locate(root, sort);
    tg_delivery out = {.team_size = tg_i32(e, TG_BLOCK_THREADS), .line = b.line, .first_place = b.first_place};
    out.member = tg_emit_convert(e, LLVMTrunc, tg_emit_thread_number(e), e->i32);
    out.turn = tg_emit_add(e, root->frame->round, tg_i64(e, 1));
    out.is_last = tg_emit_icmp(e, LLVMIntEQ, out.turn, tg_count_merges(root, sort));

    tg_branch is_wanted = tg_emit_if(e, tg_emit_icmp(e, LLVMIntSLT, b.begin, b.end));
    tg_run_pair pair = fetch_parts(&b, out.member);
    LLVMValueRef start = tg_emit_mul(e, out.member, tg_i32(e, sort->chunk));
    LLVMValueRef target = tg_items_from(e, sort, pair.cells, start);
    tg_merge_chunk(e, sort, pair, start, target, tg_emit_icmp(e, LLVMIntSLT, start, pair.end));
    tg_emit_barrier(e);
    out.cells = pair.cells;
    out.count = pair.end;
    tg_deliver_items(root, sort, &out);
    tg_emit_end_if(e, &is_wanted);
}

tg_cuda_variant tg_sort_merges(const tg_sort *sort, const tg_cuda_variant *next) {
    return (tg_cuda_variant){.name = "merges",
                             .threads = TG_BLOCK_THREADS,
                             .shared_bytes = splits_offset(sort) + SPLITS * (int)sizeof(int64_t),
                             .details = sort,
                             .count_blocks = count_blocks,
                             .emit = emit,
                             .count_rounds = count_rounds,
                             .next = next};
}
