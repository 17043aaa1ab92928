/* A scatter that sorts. The updates of each row are then a run of slots, still in their order. A thread takes a vector
 * of columns in one slot, and that of a run's first slot combines the whole run.
 *
 * A long run would keep that thread for too long. So earlier launches combine each aligned span of 128 slots that lies
 * within one, then each 128 of those, and so on, and the thread takes those totals where it can. That regroups a long
 * sum, as a reduction does, in a way that depends only on the indices. */
#include "codegen/cuda/scatter/updates.h"
#include "codegen/cuda/sort/sort.h"
#include "codegen/cuda/thread.h"
#include "codegen/math/elementwise.h"

enum { LEVEL_BITS = 7, SPAN = 1 << LEVEL_BITS, LONGEST_WHOLE_BITS = 9, LONGEST_WHOLE_RUN = 1 << LONGEST_WHOLE_BITS };

/* Levels of totals, such that the highest has no more than a whole run has slots. */
static LLVMValueRef count_levels(tg_point *root, const tg_cuda_variant *variant) {
    tg_emitter *e = root->frame->e;
    const tg_sort *sort = variant->details;
    LLVMValueRef runs = tg_emit_ceil_div(e, tg_emit_size(root, sort->length), tg_i64(e, LONGEST_WHOLE_RUN));
    return tg_emit_ceil_div(e, tg_emit_ceil_log2(e, runs), tg_i64(e, LEVEL_BITS));
}

/* A level goes by its shift: its spans have 1 << shift slots. That of the slots themselves is 0. */
static LLVMValueRef shift_of_round(const tg_frame *frame) {
    tg_emitter *e = frame->e;
    return frame->round ? tg_emit_mul(e, tg_emit_add(e, frame->round, tg_i64(e, 1)), tg_i64(e, LEVEL_BITS))
                        : tg_i64(e, 0);
}

static LLVMValueRef count_spans(tg_point *root, const tg_sort *sort) {
    LLVMValueRef slots = tg_emit_size(root, sort->length);
    return tg_emit_binary(root->frame->e, LLVMLShr, slots, shift_of_round(root->frame));
}

static LLVMValueRef count_blocks(tg_point *root, const tg_cuda_variant *variant) {
    tg_emitter *e = root->frame->e;
    LLVMValueRef vectors = tg_emit_row_vectors(root, variant->lanes);
    return tg_emit_ceil_div(e, tg_emit_mul(e, count_spans(root, variant->details), vectors),
                            tg_i64(e, variant->threads));
}

typedef struct thread {
    tg_emitter *e;
    const tg_sort *sort;
    LLVMValueRef items, slots, width;
    LLVMValueRef span, first, row; /* its own span, the first slot of that, and the row there */
    LLVMValueRef totals;           /* of its columns */
    LLVMTypeRef element;
    tg_point columns;
} thread;

static LLVMValueRef row_in(const thread *t, LLVMValueRef slot) {
    return tg_item_key(t->e, t->sort, tg_load_item(t->e, t->sort, t->items, slot));
}

/* Whether there is a slot so far from the first, and it has the same row. */
static LLVMValueRef reaches(const thread *t, LLVMValueRef distance) {
    tg_emitter *e = t->e;
    LLVMValueRef slot = tg_emit_add(e, t->first, distance), exists = tg_emit_icmp(e, LLVMIntULT, slot, t->slots);
    LLVMValueRef row = row_in(t, tg_emit_select(e, exists, slot, t->first));
    return tg_emit_binary(e, LLVMAnd, exists, tg_emit_icmp(e, LLVMIntEQ, row, t->row));
}

/* Ends the thread if it has no span. */
static thread locate(tg_point *root, const tg_cuda_variant *variant) {
    const tg_frame *frame = root->frame;
    tg_emitter *e = frame->e;
    thread t = {.e = e, .sort = variant->details, .element = tg_memory_type(e, tg_kernel_update(frame->kernel)->dtype)};
    tg_budget_for_terms(frame);
    LLVMValueRef number = tg_emit_grid_thread(e, variant->threads), vectors = tg_emit_row_vectors(root, variant->lanes);
    t.span = tg_emit_binary(e, LLVMUDiv, number, vectors);
    tg_emit_exit_unless(e, tg_emit_icmp(e, LLVMIntSLT, t.span, count_spans(root, t.sort)));
    t.items = tg_sorted_items(root, t.sort);
    t.slots = tg_emit_size(root, t.sort->length);
    t.width = tg_emit_row_vectors(root, 0);
    t.first = tg_emit_binary(e, LLVMShl, t.span, shift_of_round(frame));
    t.row = row_in(&t, t.first);
    LLVMValueRef vector = tg_emit_binary(e, LLVMURem, number, vectors);
    LLVMValueRef column = tg_emit_mul(e, vector, tg_i64(e, tg_max(variant->lanes, 1)));
    t.totals = tg_emit_address(e, t.element, tg_last_scratch(frame), column);
    t.columns = tg_point_of_vector(root, vector, variant->lanes);
    return t;
}

/* ---- Terms ---- */

static LLVMValueRef find_update(const void *user, LLVMValueRef slot) {
    const thread *t = user;
    return tg_item_position(t->e, t->sort, tg_load_item(t->e, t->sort, t->items, slot));
}

static LLVMValueRef find_total(const void *user, LLVMValueRef number) {
    const thread *t = user;
    return tg_emit_address(t->e, t->element, t->totals, tg_emit_mul(t->e, number, t->width));
}

/* The totals of a level start as far into scratch memory as there are of them, which leaves room for those above. */
static LLVMValueRef number_of_total(const thread *t, LLVMValueRef shift, LLVMValueRef span) {
    return tg_emit_add(t->e, tg_emit_binary(t->e, LLVMLShr, t->slots, shift), span);
}

static void combine_spans(const thread *t, LLVMValueRef shift, tg_interval spans, LLVMValueRef total) {
    tg_emitter *e = t->e;
    tg_branch are_slots = tg_emit_if(e, LLVMBuildIsNull(e->builder, shift, ""));
    tg_combine_terms(&t->columns, &(tg_terms){t, find_update, tg_emit_update_value}, spans, total);
    tg_emit_else(e, &are_slots);
    spans.begin = number_of_total(t, shift, spans.begin);
    spans.end = number_of_total(t, shift, spans.end);
    tg_combine_terms(&t->columns, &(tg_terms){t, find_total, tg_load_columns}, spans, total);
    tg_emit_end_if(e, &are_slots);
}

/* ---- Totals ---- */

/* For a sum that is -0, which alone leaves every number as it is. */
static LLVMValueRef emit_neutral(tg_emitter *e, tg_expr update) {
    tg_number neutral = tg_reduction_identity(tg_combiner_reduction(update->op), update->dtype);
    if (update->op == TG_OP_ADD && tg_dtype_is(update->dtype, TG_FLOAT)) neutral.f = -0.0;
    return tg_emit_number(e, update->dtype, neutral);
}

/* A run that is too long has at least half of its other slots on one side of the span, which rules out most others. */
static void emit_totals(tg_point *root, const tg_cuda_variant *variant) {
    enum { REACH = (LONGEST_WHOLE_RUN + SPAN) / 2 };
    thread t = locate(root, variant);
    tg_emitter *e = t.e;
    LLVMValueRef shift = shift_of_round(root->frame), one = tg_i64(e, 1), reach = tg_i64(e, REACH);
    LLVMValueRef last = tg_emit_sub(e, tg_emit_binary(e, LLVMShl, one, shift), one);
    LLVMValueRef is_filled = reaches(&t, last), goes_on = reaches(&t, reach);
    LLVMValueRef may_be_long = tg_emit_binary(e, LLVMOr, goes_on, reaches(&t, tg_emit_sub(e, last, reach)));
    LLVMValueRef is_needed = tg_emit_binary(e, LLVMAnd, is_filled, may_be_long);
    tg_emit_exit_unless(e, tg_emit_binary(e, LLVMAnd, is_needed, tg_emit_is_row(root, t.row)));

    LLVMValueRef neutral = emit_neutral(e, tg_kernel_update(root->frame->kernel));
    LLVMValueRef total = tg_emit_variable(e, tg_emit_splat(e, neutral, variant->lanes));
    LLVMValueRef begin = tg_emit_mul(e, t.span, tg_i64(e, SPAN));
    tg_interval below = {begin, tg_emit_add(e, begin, tg_i64(e, SPAN))};
    combine_spans(&t, tg_emit_sub(e, shift, tg_i64(e, LEVEL_BITS)), below, total);
    LLVMValueRef address = find_total(&t, number_of_total(&t, shift, t.span));
    tg_store_columns(&t.columns, tg_emit_get(e, total), address);
}

/* ---- Runs ---- */

/* By steps that double and then halve, so a run of one slot takes one probe. */
static LLVMValueRef measure_run(const thread *t) {
    tg_emitter *e = t->e;
    LLVMValueRef one = tg_i64(e, 1), last = tg_emit_variable(e, tg_i64(e, 0)), step = tg_emit_variable(e, one);
    LLVMValueRef grows = tg_emit_variable(e, LLVMConstAllOnes(e->i1));
    LLVMBasicBlockRef probing = tg_emit_do(e, "probing");
    LLVMValueRef known = tg_emit_get(e, last), stride = tg_emit_get(e, step), probe = tg_emit_add(e, known, stride);
    LLVMValueRef hits = reaches(t, probe), doubles = tg_emit_binary(e, LLVMAnd, tg_emit_get(e, grows), hits);
    LLVMValueRef half = tg_emit_binary(e, LLVMLShr, stride, one);
    stride = tg_emit_select(e, doubles, tg_emit_add(e, stride, stride), half);
    tg_emit_set(e, last, tg_emit_select(e, hits, probe, known));
    tg_emit_set(e, grows, doubles);
    tg_emit_set(e, step, stride);
    tg_emit_while(e, probing, LLVMBuildIsNotNull(e->builder, stride, ""));
    return tg_emit_add(e, tg_emit_get(e, last), one);
}

/* Of the highest level, up to `highest`, that has a span from `slot` which does not pass `end`. */
static LLVMValueRef widest_shift(tg_emitter *e, LLVMValueRef slot, LLVMValueRef end, LLVMValueRef highest) {
    LLVMValueRef one = tg_i64(e, 1), bits = tg_i64(e, LEVEL_BITS);
    LLVMValueRef aligned =
        tg_emit_intrinsic(e, "llvm.cttz", &e->i64, 1, (LLVMValueRef[]){slot, LLVMConstNull(e->i1)}, 2);
    LLVMValueRef fitting = tg_emit_sub(e, tg_emit_ceil_log2(e, tg_emit_add(e, tg_emit_sub(e, end, slot), one)), one);
    LLVMValueRef level = tg_emit_binary(e, LLVMUDiv, tg_emit_min(e, aligned, fitting), bits);
    return tg_emit_mul(e, tg_emit_min(e, level, highest), bits);
}

static void emit_runs(tg_point *root, const tg_cuda_variant *variant) {
    thread t = locate(root, variant);
    tg_emitter *e = t.e;
    LLVMValueRef leads = LLVMBuildNot(e->builder, reaches(&t, tg_i64(e, -1)), "");
    tg_emit_exit_unless(e, tg_emit_binary(e, LLVMAnd, leads, tg_emit_is_row(root, t.row)));
    LLVMValueRef address = tg_target_address(&t.columns, t.row);
    LLVMValueRef total = tg_emit_variable(e, tg_load_columns(&t.columns, address));
    LLVMValueRef length = measure_run(&t), end = tg_emit_add(e, t.first, length), next = tg_emit_variable(e, t.first);
    LLVMValueRef is_long = tg_emit_icmp(e, LLVMIntSGT, length, tg_i64(e, LONGEST_WHOLE_RUN));
    LLVMValueRef highest = tg_emit_select(e, is_long, count_levels(root, variant), tg_i64(e, 0));
    LLVMBasicBlockRef stretch = tg_emit_do(e, "stretch");
    {
        /* A stretch ends where the level above has a span to offer. */
        LLVMValueRef slot = tg_emit_get(e, next), shift = widest_shift(e, slot, end, highest);
        tg_interval spans = {tg_emit_binary(e, LLVMLShr, slot, shift), NULL};
        LLVMValueRef boundary =
            tg_emit_add(e, tg_emit_binary(e, LLVMOr, spans.begin, tg_i64(e, SPAN - 1)), tg_i64(e, 1));
        spans.end = tg_emit_min(e, tg_emit_binary(e, LLVMLShr, end, shift), boundary);
        combine_spans(&t, shift, spans, total);
        slot = tg_emit_binary(e, LLVMShl, spans.end, shift);
        tg_emit_set(e, next, slot);
        tg_emit_while(e, stretch, tg_emit_icmp(e, LLVMIntSLT, slot, end));
    }
    tg_store_columns(&t.columns, tg_emit_get(e, total), address);
}

tg_cuda_variant tg_scatter_runs(tg_sizes *sizes, const tg_kernel *kernel, int lanes) {
    tg_size count = tg_update_count(sizes, kernel);
    tg_sort *sort = TG_NEW(sizes->arena, tg_sort, 1);
    *sort = (tg_sort){
        .length = count, .count = count, .highest_key = tg_target_rows(sizes, kernel), .emit_key = tg_emit_row};
    tg_cuda_variant runs = {.name = lanes ? "vector_runs" : "scalar_runs",
                            .threads = TG_BLOCK_THREADS,
                            .lanes = lanes,
                            .details = sort,
                            .count_blocks = count_blocks,
                            .emit = emit_runs};
    tg_cuda_variant totals = runs;
    totals.name = lanes ? "vector_totals" : "scalar_totals";
    totals.emit = emit_totals;
    totals.count_rounds = count_levels;
    totals.next = tg_arena_copy(sizes->arena, &runs, sizeof runs);

    tg_cuda_variant all = tg_plan_sort(sizes, kernel, sort, tg_arena_copy(sizes->arena, &totals, sizeof totals));
    tg_size rows = tg_size_div(sizes, count, tg_size_constant(sizes, SPAN / 2));
    tg_size elements = tg_size_mul(sizes, rows, tg_kernel_volume(sizes, kernel, kernel->parallel_count));
    TG_PUSH(sizes->arena, &all.scratch, (tg_cuda_scratch){tg_kernel_update(kernel)->dtype, .elements = elements});
    return all;
}
