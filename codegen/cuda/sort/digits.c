/* Sorts a long line by radix, a digit in each round, the lowest first. A round takes three launches: each block counts
 * the digits in its span, those counts are summed along the line, and each block deals its span out. It ranks the items
 * in shared memory first, so that those with one digit are written together. */
#include "codegen/cuda/sort/items.h"
#include "codegen/cuda/thread.h"
#include "codegen/emit/cut.h"

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS, THREADS = DIGITS, WARPS = THREADS / TG_WARP };
enum { STEPS = 16, SPAN = THREADS * STEPS, RESIDENT_BLOCKS = 2 };
/* A round moves half as much again as a merge does, and has more launches. */
enum { MERGES_PER_DIGIT = 2 };

/* Shared memory has these words, and then the span's items. Each warp has a counter for each digit. */
enum { WARP_SUMS = 0, BASES = WARP_SUMS + 2 * WARPS, COUNTERS = BASES + DIGITS, ITEMS = COUNTERS + WARPS * DIGITS };

/* ---- Whether, and how often ---- */

static int digits_up_to(int64_t key) { return (64 - __builtin_clzll(key | 1) + DIGIT_BITS - 1) / DIGIT_BITS; }

int64_t tg_longest_merged(const tg_sort *sort, int64_t highest_key) {
    return (int64_t)sort->tile << MERGES_PER_DIGIT * digits_up_to(highest_key);
}

LLVMValueRef tg_count_digits(tg_point *root, const tg_sort *sort) {
    tg_emitter *e = root->frame->e;
    if (!sort->may_deal) return tg_i64(e, 0);
    LLVMValueRef keys = tg_emit_add(e, tg_emit_size(root, sort->highest_key), tg_i64(e, 1));
    LLVMValueRef digits = tg_emit_ceil_div(e, tg_emit_ceil_log2(e, keys), tg_i64(e, DIGIT_BITS));
    digits = tg_emit_max(e, digits, tg_i64(e, 1));
    LLVMValueRef merges = tg_emit_mul(e, digits, tg_i64(e, MERGES_PER_DIGIT));
    LLVMValueRef longest_merged = tg_emit_binary(e, LLVMShl, tg_i64(e, sort->tile), merges);
    return tg_emit_select(e, tg_emit_icmp(e, LLVMIntSGT, tg_emit_size(root, sort->length), longest_merged), digits,
                          tg_i64(e, 0));
}

static LLVMValueRef count_rounds(tg_point *root, const tg_cuda_variant *variant) {
    return tg_count_digits(root, variant->details);
}

static tg_size spans_of(tg_sizes *sizes, const tg_sort *sort) {
    return tg_size_ceil_div(sizes, sort->length, tg_size_constant(sizes, SPAN));
}

static LLVMValueRef count_spans(tg_point *root, const tg_cuda_variant *variant) {
    const tg_sort *sort = variant->details;
    return tg_emit_size(root, tg_size_mul(root->frame->sizes, sort->lines, spans_of(root->frame->sizes, sort)));
}

static LLVMValueRef count_tallies(tg_point *root, const tg_cuda_variant *variant) {
    const tg_sort *sort = variant->details;
    return tg_emit_mul(root->frame->e, tg_emit_size(root, sort->lines), tg_i64(root->frame->e, DIGITS));
}

/* ---- What the launches share ---- */

static LLVMValueRef word_at(tg_emitter *e, LLVMValueRef words, LLVMValueRef index) {
    return tg_emit_address(e, e->i32, words, index);
}

static LLVMValueRef read_word(tg_emitter *e, LLVMValueRef words, LLVMValueRef index) {
    return tg_emit_load(e, e->i32, 0, word_at(e, words, index), NULL);
}

static LLVMValueRef shared_words(tg_emitter *e, int first) {
    return word_at(e, tg_emit_shared_memory(e), tg_i32(e, first));
}

/* Each digit of each line has a tally in scratch memory: a count for each span, and then their total. */
static LLVMValueRef tally_at(tg_point *root, const tg_sort *sort, LLVMValueRef number) {
    tg_emitter *e = root->frame->e;
    LLVMValueRef length = tg_emit_add(e, tg_emit_size(root, spans_of(root->frame->sizes, sort)), tg_i64(e, 1));
    return word_at(e, root->frame->buffers[sort->scratch + 1], tg_emit_mul(e, number, length));
}

/* Of the integers of the threads before this one. It has a barrier, and is for once in a launch. */
static LLVMValueRef sum_before(tg_emitter *e, LLVMValueRef value) {
    LLVMTypeRef type = LLVMTypeOf(value);
    LLVMValueRef thread = tg_emit_thread_number(e), size = tg_i64(e, TG_WARP), sums = shared_words(e, WARP_SUMS);
    LLVMValueRef lane = tg_emit_binary(e, LLVMURem, thread, size), warp = tg_emit_binary(e, LLVMUDiv, thread, size);
    LLVMValueRef sum = value, zero = LLVMConstNull(type);
    for (int distance = 1; distance < TG_WARP; distance *= 2) {
        LLVMValueRef lower = tg_emit_from_lane(e, sum, tg_emit_sub(e, lane, tg_i64(e, distance)));
        sum =
            tg_emit_add(e, sum, tg_emit_select(e, tg_emit_icmp(e, LLVMIntUGE, lane, tg_i64(e, distance)), lower, zero));
    }
    tg_branch is_last = tg_emit_if(e, tg_emit_icmp(e, LLVMIntEQ, lane, tg_i64(e, TG_WARP - 1)));
    tg_emit_store(e, sum, tg_emit_address(e, type, sums, warp), NULL);
    tg_emit_end_if(e, &is_last);
    tg_emit_barrier(e);
    for (int i = 0; i < WARPS - 1; i++) {
        LLVMValueRef other = tg_emit_load(e, type, 0, tg_emit_address(e, type, sums, tg_i64(e, i)), NULL);
        sum = tg_emit_add(e, sum, tg_emit_select(e, tg_emit_icmp(e, LLVMIntUGT, warp, tg_i64(e, i)), other, zero));
    }
    return tg_emit_sub(e, sum, value);
}

typedef struct thread {
    tg_emitter *e;
    const tg_sort *sort;
    LLVMValueRef round, turn; /* turns run so that the last round writes the first half of scratch memory */
    LLVMValueRef line, span, spans;
    LLVMValueRef tally;                      /* of the digit that has this thread's number */
    LLVMValueRef number, lane, warp, length; /* i32; the last is the span's */
    LLVMValueRef items[STEPS], exists[STEPS];
} thread;

static LLVMValueRef digit_of(const thread *t, LLVMValueRef item) {
    tg_emitter *e = t->e;
    LLVMValueRef key = tg_emit_convert(e, LLVMTrunc, tg_item_key(e, t->sort, item), e->i32);
    LLVMValueRef shift = tg_emit_mul(e, tg_emit_convert(e, LLVMTrunc, t->round, e->i32), tg_i32(e, DIGIT_BITS));
    return tg_emit_binary(e, LLVMAnd, tg_emit_binary(e, LLVMLShr, key, shift), tg_i32(e, DIGITS - 1));
}

/* A warp has a run of the span. What lies past the end is the greatest item that there can be, and so stays last. */
static void fetch_items(thread *t, tg_point *root, LLVMValueRef first) {
    tg_emitter *e = t->e;
    LLVMValueRef positions[STEPS], last = tg_emit_sub(e, t->length, tg_i32(e, 1));
    LLVMValueRef at = tg_emit_add(e, tg_emit_mul(e, t->warp, tg_i32(e, STEPS * TG_WARP)), t->lane);
    for (int i = 0; i < STEPS; i++, at = tg_emit_add(e, at, tg_i32(e, TG_WARP))) {
        t->exists[i] = tg_emit_icmp(e, LLVMIntSLE, at, last);
        positions[i] = tg_emit_add(e, first, tg_emit_convert(e, LLVMZExt, tg_emit_min(e, at, last), e->i64));
    }
    tg_fetch_items(root, t->sort, t->line, tg_emit_add(e, t->turn, tg_i64(e, 1)), positions, STEPS, t->items);
    for (int i = 0; i < STEPS; i++)
        t->items[i] = tg_emit_select(e, t->exists[i], t->items[i], LLVMConstAllOnes(LLVMTypeOf(t->items[i])));
}

static void take_span(thread *t, tg_point *root, const tg_sort *sort) {
    tg_emitter *e = root->frame->e;
    *t = (thread){.e = e, .sort = sort, .round = root->frame->round};
    t->turn = tg_emit_sub(e, tg_emit_sub(e, tg_count_digits(root, sort), t->round), tg_i64(e, 1));
    t->spans = tg_emit_size(root, spans_of(root->frame->sizes, sort));
    LLVMValueRef block = tg_emit_block_number(e), in_block = tg_emit_thread_number(e);
    t->line = tg_emit_binary(e, LLVMUDiv, block, t->spans);
    t->span = tg_emit_binary(e, LLVMURem, block, t->spans);
    t->tally = tally_at(root, sort, tg_emit_add(e, tg_emit_mul(e, t->line, tg_i64(e, DIGITS)), in_block));
    t->number = tg_emit_convert(e, LLVMTrunc, in_block, e->i32);
    t->lane = tg_emit_binary(e, LLVMURem, t->number, tg_i32(e, TG_WARP));
    t->warp = tg_emit_binary(e, LLVMUDiv, t->number, tg_i32(e, TG_WARP));
    LLVMValueRef first = tg_emit_mul(e, t->span, tg_i64(e, SPAN));
    LLVMValueRef length = tg_emit_min(e, tg_emit_sub(e, tg_emit_size(root, sort->length), first), tg_i64(e, SPAN));
    t->length = tg_emit_convert(e, LLVMTrunc, length, e->i32);
    fetch_items(t, root, first);
}

/* ---- Counting ---- */

static void emit_counting(tg_point *root, const tg_cuda_variant *variant) {
    tg_emitter *e = root->frame->e;
    thread t;
    take_span(&t, root, variant->details);
    LLVMValueRef counters = tg_emit_shared_memory(e), own = word_at(e, counters, t.number);
    tg_emit_store(e, tg_i32(e, 0), own, NULL);
    tg_emit_barrier(e);
    for (int i = 0; i < STEPS; i++) {
        tg_branch exists = tg_emit_if(e, t.exists[i]);
        tg_emit_atomic(e, LLVMAtomicRMWBinOpAdd, word_at(e, counters, digit_of(&t, t.items[i])), tg_i32(e, 1));
        tg_emit_end_if(e, &exists);
    }
    tg_emit_barrier(e);
    LLVMValueRef count = tg_emit_load(e, e->i32, 0, own, NULL);
    tg_emit_store(e, count, word_at(e, t.tally, t.span), NULL);
}

/* A block replaces each count of one tally by the sum of those before it. */
static void emit_summing(tg_point *root, const tg_cuda_variant *variant) {
    tg_emitter *e = root->frame->e;
    const tg_sort *sort = variant->details;
    LLVMValueRef tally = tally_at(root, sort, tg_emit_block_number(e)), number = tg_emit_thread_number(e);
    LLVMValueRef spans = tg_emit_size(root, spans_of(root->frame->sizes, sort));
    tg_cut shares = tg_cut_into(e, spans, tg_emit_ceil_div(e, spans, tg_i64(e, THREADS)));
    tg_interval own = tg_block_at(e, &shares, number);
    LLVMValueRef sum = tg_emit_variable(e, tg_i32(e, 0));
    for (int rewrites = false; rewrites <= true; rewrites++) {
        if (rewrites) tg_emit_set(e, sum, sum_before(e, tg_emit_get(e, sum)));
        tg_loop span = tg_emit_for(e, "span", own.begin, own.end, tg_i64(e, 1));
        LLVMValueRef before = tg_emit_get(e, sum);
        tg_emit_set(e, sum, tg_emit_add(e, before, read_word(e, tally, span.index)));
        if (rewrites) tg_emit_store(e, before, word_at(e, tally, span.index), NULL);
        tg_emit_end_for(e, &span);
    }
    tg_emit_exit_unless(e, tg_emit_icmp(e, LLVMIntEQ, number, tg_i64(e, THREADS - 1)));
    LLVMValueRef total = tg_emit_get(e, sum);
    tg_emit_store(e, total, word_at(e, tally, spans), NULL);
}

/* ---- Dealing ---- */

/* The lanes that have the same digit. LLVM would test each bit twice. */
static LLVMValueRef find_peers(tg_emitter *e, LLVMValueRef digit) {
    static const char agree[] = "{ .reg .pred is_set; setp.ne.u32 is_set, $1, 0;"
                                " vote.sync.ballot.b32 $0, is_set, 0xffffffff; @!is_set not.b32 $0, $0; }";
    LLVMValueRef peers = LLVMConstAllOnes(e->i32);
    for (int i = 0; i < DIGIT_BITS; i++) {
        LLVMValueRef bit = tg_emit_binary(e, LLVMAnd, digit, tg_i32(e, 1 << i));
        peers = tg_emit_binary(e, LLVMAnd, peers, tg_emit_ptx(e, e->i32, agree, "=r,r", &bit, 1));
    }
    return peers;
}

/* How many of the warp's items before this one have its digit. */
static LLVMValueRef rank_in_warp(const thread *t, LLVMValueRef counters, LLVMValueRef item) {
    tg_emitter *e = t->e;
    LLVMValueRef digit = digit_of(t, item), peers = find_peers(e, digit), counter = word_at(e, counters, digit);
    LLVMValueRef so_far = tg_emit_load(e, e->i32, 0, counter, NULL), earlier = tg_count_lower_lanes(e, peers);
    tg_emit_warp_barrier(e);
    tg_branch leads = tg_emit_if(e, LLVMBuildIsNull(e->builder, earlier, ""));
    tg_emit_store(e, tg_emit_add(e, so_far, tg_emit_intrinsic1(e, "llvm.ctpop", peers)), counter, NULL);
    tg_emit_end_if(e, &leads);
    tg_emit_warp_barrier(e);
    /* LLVM would put this sum off, and hold both terms in registers until then. */
    return tg_emit_ptx(e, e->i32, "add.u32 $0, $1, $2;", "=r,r,r", (LLVMValueRef[]){so_far, earlier}, 2);
}

/* A thread takes a digit. Each warp's counter becomes the first cell of its items, and the digit's base becomes what
 * takes a cell to its place in the line. One sum of two halves serves both. */
static void place_digits(const thread *t) {
    tg_emitter *e = t->e;
    LLVMValueRef counters = word_at(e, shared_words(e, COUNTERS), t->number), half = tg_i64(e, 32);
    LLVMValueRef in_line = read_word(e, t->tally, t->spans), in_earlier_spans = read_word(e, t->tally, t->span);
    LLVMValueRef in_earlier_warps[WARPS], in_span = tg_i32(e, 0);
    for (int warp = 0; warp < WARPS; warp++) {
        in_earlier_warps[warp] = in_span;
        in_span = tg_emit_add(e, in_span, read_word(e, counters, tg_i32(e, warp * DIGITS)));
    }
    LLVMValueRef upper = tg_emit_binary(e, LLVMShl, tg_emit_convert(e, LLVMZExt, in_line, e->i64), half);
    LLVMValueRef both = sum_before(e, tg_emit_binary(e, LLVMOr, upper, tg_emit_convert(e, LLVMZExt, in_span, e->i64)));
    LLVMValueRef cell = tg_emit_convert(e, LLVMTrunc, both, e->i32);
    LLVMValueRef place = tg_emit_convert(e, LLVMTrunc, tg_emit_binary(e, LLVMLShr, both, half), e->i32);
    for (int warp = 0; warp < WARPS; warp++) {
        LLVMValueRef first = tg_emit_add(e, cell, in_earlier_warps[warp]);
        tg_emit_store(e, first, word_at(e, counters, tg_i32(e, warp * DIGITS)), NULL);
    }
    LLVMValueRef base = tg_emit_sub(e, tg_emit_add(e, place, in_earlier_spans), cell);
    tg_emit_store(e, base, word_at(e, shared_words(e, BASES), t->number), NULL);
}

static LLVMValueRef find_place(const void *user, LLVMValueRef cell, LLVMValueRef item) {
    const thread *t = user;
    tg_emitter *e = t->e;
    LLVMValueRef digit = digit_of(t, item);
    return tg_emit_convert(e, LLVMZExt, tg_emit_add(e, read_word(e, shared_words(e, BASES), digit), cell), e->i64);
}

static void emit_dealing(tg_point *root, const tg_cuda_variant *variant) {
    tg_emitter *e = root->frame->e;
    thread t;
    tg_budget_registers(e, RESIDENT_BLOCKS);
    take_span(&t, root, variant->details);
    LLVMValueRef all_counters = shared_words(e, COUNTERS), cells = shared_words(e, ITEMS), ranks[STEPS];
    LLVMValueRef counters = word_at(e, all_counters, tg_emit_mul(e, t.warp, tg_i32(e, DIGITS)));
    for (int first = 0; first < DIGITS; first += TG_WARP)
        tg_emit_store(e, tg_i32(e, 0), word_at(e, counters, tg_emit_add(e, t.lane, tg_i32(e, first))), NULL);
    tg_emit_warp_barrier(e);
    for (int i = 0; i < STEPS; i++) ranks[i] = rank_in_warp(&t, counters, t.items[i]);
    tg_emit_barrier(e);
    place_digits(&t);
    tg_emit_barrier(e);
    for (int i = 0; i < STEPS; i++)
        tg_store_item(e, t.sort, t.items[i], cells,
                      tg_emit_add(e, read_word(e, counters, digit_of(&t, t.items[i])), ranks[i]));
    tg_emit_barrier(e);
    tg_delivery out = {.cells = cells,
                       .count = t.length,
                       .member = t.number,
                       .team_size = tg_i32(e, THREADS),
                       .line = t.line,
                       .turn = t.turn,
                       .is_last = LLVMBuildIsNull(e->builder, t.turn, ""),
                       .find_place = find_place,
                       .user = &t};
    tg_deliver_items(root, t.sort, &out);
}

/* ---- The launches ---- */

tg_size tg_tally_words(tg_sizes *sizes, const tg_sort *sort) {
    tg_size length = tg_size_add(sizes, spans_of(sizes, sort), tg_size_constant(sizes, 1));
    return tg_size_mul(sizes, tg_size_mul(sizes, sort->lines, tg_size_constant(sizes, DIGITS)), length);
}

tg_cuda_variant tg_sort_digits(tg_arena *arena, const tg_sort *sort, const tg_cuda_variant *next) {
    tg_cuda_variant launch = {.name = "dealing",
                              .threads = THREADS,
                              .shared_bytes = ITEMS * (int)sizeof(int32_t) + SPAN * sort->item_bits / 8,
                              .details = sort,
                              .count_blocks = count_spans,
                              .emit = emit_dealing,
                              .count_rounds = count_rounds,
                              .next = next};
    launch.next = tg_arena_copy(arena, &launch, sizeof launch);
    launch.name = "summing";
    launch.shared_bytes = DIGITS * sizeof(int32_t);
    launch.count_blocks = count_tallies;
    launch.emit = emit_summing;
    launch.next = tg_arena_copy(arena, &launch, sizeof launch);
    launch.name = "counting";
    launch.count_blocks = count_spans;
    launch.emit = emit_counting;
    return launch;
}
