/* Sorts each tile of a line. A team takes a tile, so a block has many teams if lines are short. Each member sorts a
 * chunk in registers, and then the team merges pairs of runs in shared memory until one is left. A run keeps no more
 * chunks than the wanted places need, so fewer and fewer members work if those are few. */
#include "codegen/cuda/sort/items.h"
#include "codegen/cuda/thread.h"

enum { RESIDENT_WIDE_BLOCKS = 2 }; /* a chunk of 64-bit keys would spill with more */

/* ---- Rounds ---- */

static LLVMValueRef selects(tg_point *root, const tg_sort *sort) {
    tg_emitter *e = root->frame->e;
    return tg_emit_icmp(e, LLVMIntSLE, tg_emit_size(root, sort->count), tg_i64(e, tg_most_selected(sort)));
}

/* Replaces the length in a variable by what a round of selecting leaves of it. */
static void shorten(tg_emitter *e, const tg_sort *sort, LLVMValueRef length, LLVMValueRef count) {
    LLVMValueRef before = tg_emit_get(e, length), tile = tg_i64(e, sort->tile);
    LLVMValueRef from_whole = tg_emit_mul(e, tg_emit_binary(e, LLVMUDiv, before, tile), count);
    tg_emit_set(e, length,
                tg_emit_add(e, from_whole, tg_emit_min(e, tg_emit_binary(e, LLVMURem, before, tile), count)));
}

static LLVMValueRef count_rounds(tg_point *root, const tg_cuda_variant *variant) {
    tg_emitter *e = root->frame->e;
    const tg_sort *sort = variant->details;
    LLVMValueRef count = tg_emit_size(root, sort->count),
                 length = tg_emit_variable(e, tg_emit_size(root, sort->length));
    LLVMValueRef rounds = tg_emit_variable(e, tg_i64(e, 0)), may_go_on = selects(root, sort);
    LLVMBasicBlockRef round = tg_emit_do(e, "round");
    LLVMValueRef is_long = tg_emit_icmp(e, LLVMIntSGT, tg_emit_get(e, length), tg_i64(e, sort->tile));
    tg_emit_set(e, rounds, tg_emit_add(e, tg_emit_get(e, rounds), tg_i64(e, 1)));
    shorten(e, sort, length, count);
    tg_emit_while(e, round, tg_emit_binary(e, LLVMAnd, may_go_on, is_long));
    return tg_emit_get(e, rounds);
}

/* How this round is cut. A team has 1 << team_shift members. */
typedef struct cutting {
    LLVMValueRef round, length, tiles_per_line, tiles, team_shift;
} cutting;

static cutting cut_round(tg_point *root, const tg_sort *sort) {
    tg_emitter *e = root->frame->e;
    LLVMValueRef zero = tg_i64(e, 0), tile = tg_i64(e, sort->tile), count = tg_emit_size(root, sort->count);
    cutting c = {.round = sort->may_select ? root->frame->round : zero, .length = tg_emit_size(root, sort->length)};
    if (sort->may_select) {
        LLVMValueRef length = tg_emit_variable(e, c.length);
        tg_loop earlier = tg_emit_for(e, "earlier", zero, c.round, tg_i64(e, 1));
        shorten(e, sort, length, count);
        tg_emit_end_for(e, &earlier);
        c.length = tg_emit_get(e, length);
    }
    c.tiles_per_line = tg_emit_ceil_div(e, c.length, tile);
    c.tiles = tg_emit_mul(e, tg_emit_size(root, sort->lines), c.tiles_per_line);
    LLVMValueRef longest = tg_emit_min(e, c.length, tile);
    c.team_shift = tg_emit_ceil_log2(e, tg_emit_ceil_div(e, longest, tg_i64(e, sort->chunk)));
    return c;
}

static LLVMValueRef count_blocks(tg_point *root, const tg_cuda_variant *variant) {
    tg_emitter *e = root->frame->e;
    const tg_sort *sort = variant->details;
    cutting c = cut_round(root, sort);
    LLVMValueRef blocks =
        tg_emit_ceil_div(e, tg_emit_binary(e, LLVMShl, c.tiles, c.team_shift), tg_i64(e, sort->threads));
    LLVMValueRef is_wanted = LLVMBuildIsNotNull(e->builder, tg_emit_size(root, sort->count), "");
    LLVMValueRef is_merged = LLVMBuildIsNull(e->builder, tg_count_digits(root, sort), "");
    return tg_emit_select(e, tg_emit_binary(e, LLVMAnd, is_wanted, is_merged), blocks, tg_i64(e, 0));
}

/* ---- A thread ---- */

typedef struct thread {
    tg_emitter *e;
    const tg_sort *sort;
    cutting cut;
    LLVMValueRef active;            /* false in a team past the end */
    LLVMValueRef line, tile, first; /* `first` is the position where the tile starts */
    LLVMValueRef member, length, chunks;
    LLVMValueRef cells, own_cells; /* the team's, and this member's chunk of them */
} thread;

static LLVMValueRef chunks_in_items(const thread *t, LLVMValueRef chunks) {
    return tg_emit_mul(t->e, chunks, tg_i32(t->e, t->sort->chunk));
}

/* A block has several teams only if each takes a whole line, so all its teams have the same length. */
static thread locate(tg_point *root, const tg_sort *sort) {
    tg_emitter *e = root->frame->e;
    thread t = {.e = e, .sort = sort, .cut = cut_round(root, sort)};
    LLVMValueRef in_block = tg_emit_thread_number(e), tile = tg_i64(e, sort->tile);
    LLVMValueRef in_grid = tg_emit_grid_thread(e, sort->threads);
    LLVMValueRef team = tg_emit_binary(e, LLVMLShr, in_grid, t.cut.team_shift);
    t.member = tg_narrow(e, tg_emit_sub(e, in_grid, tg_emit_binary(e, LLVMShl, team, t.cut.team_shift)));
    t.active = tg_emit_icmp(e, LLVMIntSLT, team, t.cut.tiles);
    t.line = tg_emit_binary(e, LLVMUDiv, team, t.cut.tiles_per_line);
    t.tile = tg_emit_binary(e, LLVMURem, team, t.cut.tiles_per_line);
    t.first = tg_emit_mul(e, t.tile, tile);
    t.length = tg_narrow(e, tg_emit_min(e, tg_emit_sub(e, t.cut.length, t.first), tile));
    t.chunks = tg_emit_ceil_div(e, t.length, tg_i32(e, sort->chunk));
    LLVMValueRef leader = tg_emit_sub(e, tg_narrow(e, in_block), t.member);
    t.cells = tg_items_from(e, sort, tg_emit_shared_memory(e), chunks_in_items(&t, leader));
    t.own_cells = tg_items_from(e, sort, t.cells, chunks_in_items(&t, t.member));
    return t;
}

static LLVMValueRef is_among(const thread *t, LLVMValueRef members) {
    return tg_emit_binary(t->e, LLVMAnd, t->active, tg_emit_icmp(t->e, LLVMIntSLT, t->member, members));
}

/* Items carry their positions, so a chunk may be any of them, and neighbouring members take neighbouring ones. */
static void fetch_chunk(const thread *t, tg_point *root, LLVMValueRef *out_items) {
    tg_emitter *e = t->e;
    LLVMValueRef last = tg_emit_sub(e, t->length, tg_i32(e, 1)), at = t->member;
    LLVMValueRef positions[TG_LONGEST_CHUNK], exists[TG_LONGEST_CHUNK];
    int count = t->sort->chunk;
    for (int i = 0; i < count; i++, at = tg_emit_add(e, at, t->chunks)) {
        positions[i] = tg_emit_add(e, t->first, tg_widen(e, tg_emit_min(e, at, last)));
        exists[i] = tg_emit_icmp(e, LLVMIntSLE, at, last);
    }
    tg_fetch_items(root, t->sort, t->line, tg_emit_sub(e, t->cut.round, tg_i64(e, 1)), positions, count, out_items);
    for (int i = 0; i < count; i++)
        out_items[i] = tg_emit_select(e, exists[i], out_items[i], LLVMConstAllOnes(LLVMTypeOf(out_items[i])));
}

static void order_pair(tg_emitter *e, LLVMValueRef *lower, LLVMValueRef *upper) {
    LLVMValueRef x = *lower, y = *upper, swaps = tg_emit_icmp(e, LLVMIntULT, y, x);
    *lower = tg_emit_select(e, swaps, y, x);
    *upper = tg_emit_select(e, swaps, x, y);
}

/* Batcher's odd-even network. */
static void sort_registers(tg_emitter *e, LLVMValueRef *items, int count) {
    for (int run = 1; run < count; run *= 2)
        for (int gap = run; gap > 0; gap /= 2)
            for (int i = gap % run; i + gap < count; i++)
                if ((i - gap % run) / gap % 2 == 0 && i / (2 * run) == (i + gap) / (2 * run))
                    order_pair(e, &items[i], &items[i + gap]);
}

static void sort_chunk(const thread *t, tg_point *root) {
    tg_emitter *e = t->e;
    LLVMValueRef items[TG_LONGEST_CHUNK] = {0};
    tg_branch has_chunk = tg_emit_if(e, is_among(t, t->chunks));
    fetch_chunk(t, root, items);
    sort_registers(e, items, t->sort->chunk);
    for (int i = 0; i < t->sort->chunk; i++) tg_store_item(e, t->sort, items[i], t->own_cells, tg_i32(e, i));
    tg_emit_end_if(e, &has_chunk);
    tg_emit_barrier(e);
}

/* Runs of 1 << `shift` chunks lie end to end, and only the last may be short. Returns the chunks of the merged runs. */
static LLVMValueRef merge_pairs(const thread *t, LLVMValueRef chunks, LLVMValueRef shift, LLVMValueRef next_shift) {
    tg_emitter *e = t->e;
    LLVMValueRef one = tg_i32(e, 1), pair_shift = tg_emit_add(e, shift, one);
    LLVMValueRef whole_pairs = tg_emit_binary(e, LLVMLShr, chunks, pair_shift);
    LLVMValueRef rest = tg_emit_sub(e, chunks, tg_emit_binary(e, LLVMShl, whole_pairs, pair_shift));
    rest = tg_emit_min(e, rest, tg_emit_binary(e, LLVMShl, one, next_shift));
    LLVMValueRef next_chunks = tg_emit_add(e, tg_emit_binary(e, LLVMShl, whole_pairs, next_shift), rest);

    LLVMValueRef number = tg_emit_binary(e, LLVMLShr, t->member, next_shift);
    LLVMValueRef start = tg_emit_sub(e, t->member, tg_emit_binary(e, LLVMShl, number, next_shift));
    LLVMValueRef before = tg_emit_binary(e, LLVMShl, number, pair_shift), left = tg_emit_sub(e, chunks, before);
    tg_run_pair pair = {.cells = tg_items_from(e, t->sort, t->cells, chunks_in_items(t, before))};
    pair.middle = chunks_in_items(t, tg_emit_min(e, left, tg_emit_binary(e, LLVMShl, one, shift)));
    pair.end = chunks_in_items(t, tg_emit_min(e, left, tg_emit_binary(e, LLVMShl, one, pair_shift)));
    start = chunks_in_items(t, start);
    tg_merge_chunk(e, t->sort, pair, start, t->own_cells, is_among(t, next_chunks));
    tg_emit_barrier(e);
    return next_chunks;
}

static void merge_runs(const thread *t, LLVMValueRef kept) {
    tg_emitter *e = t->e;
    LLVMValueRef zero = tg_i32(e, 0), one = tg_i32(e, 1), chunks = tg_emit_variable(e, t->chunks);
    LLVMValueRef widest = tg_emit_ceil_log2(e, tg_emit_ceil_div(e, kept, tg_i32(e, t->sort->chunk)));
    tg_loop level = tg_emit_for(e, "level", zero, tg_emit_ceil_log2(e, t->chunks), one);
    LLVMValueRef shift = tg_emit_min(e, level.index, widest);
    LLVMValueRef next_shift = tg_emit_min(e, tg_emit_add(e, level.index, one), widest);
    tg_emit_set(e, chunks, merge_pairs(t, tg_emit_get(e, chunks), shift, next_shift));
    tg_emit_end_for(e, &level);
}

static void emit(tg_point *root, const tg_cuda_variant *variant) {
    tg_emitter *e = root->frame->e;
    const tg_sort *sort = variant->details;
    if (!sort->highest_key) tg_budget_registers(e, RESIDENT_WIDE_BLOCKS);
    thread t = locate(root, sort);
    LLVMValueRef count = tg_emit_size(root, sort->count),
                 kept = tg_narrow(e, tg_emit_min(e, count, tg_widen(e, t.length)));
    sort_chunk(&t, root);
    if (sort->length->highest > sort->chunk) merge_runs(&t, kept);

    tg_delivery out = {
        .cells = t.cells, .member = t.member, .line = t.line, .first_place = t.first, .turn = t.cut.round};
    out.count = tg_emit_select(e, t.active, kept, tg_i32(e, 0));
    out.team_size = tg_emit_binary(e, LLVMShl, tg_i32(e, 1), tg_narrow(e, t.cut.team_shift));
    out.is_last = tg_emit_icmp(e, LLVMIntEQ, t.cut.tiles_per_line, tg_i64(e, 1));
    if (sort->may_select) {
        LLVMValueRef packed = tg_emit_mul(e, t.tile, count);
        out.first_place = tg_emit_select(e, selects(root, sort), packed, t.first);
    }
    tg_deliver_items(root, sort, &out);
}

tg_cuda_variant tg_sort_tiles(const tg_sort *sort, const tg_cuda_variant *next) {
    return (tg_cuda_variant){.name = "tiles",
                             .threads = sort->threads,
                             .shared_bytes = tg_cells_bytes(sort, sort->threads),
                             .details = sort,
                             .count_blocks = count_blocks,
                             .emit = emit,
                             .count_rounds = sort->may_select ? count_rounds : NULL,
                             .next = next};
}
