#include "codegen/cuda/sort/items.h"
#include "codegen/cuda/thread.h"

enum { WORD_BITS = 64, DELIVERED_AT_ONCE = 3 };

/* ---- In registers and in memory ---- */

LLVMTypeRef tg_item_type(tg_emitter *e, const tg_sort *sort) {
    return LLVMIntTypeInContext(e->context, (unsigned)sort->item_bits);
}

static LLVMValueRef resized(tg_emitter *e, LLVMValueRef x, LLVMTypeRef type) {
    return LLVMBuildIntCast2(e->builder, x, type, false, "");
}

static LLVMValueRef joined(tg_emitter *e, const tg_sort *sort, LLVMValueRef key, LLVMValueRef position) {
    key = resized(e, key, tg_item_type(e, sort));
    key = tg_emit_binary(e, LLVMShl, key, tg_int_like(e, key, sort->position_bits));
    return tg_emit_binary(e, LLVMOr, key, resized(e, position, LLVMTypeOf(key)));
}

LLVMValueRef tg_item_key(tg_emitter *e, const tg_sort *sort, LLVMValueRef item) {
    return resized(e, tg_emit_binary(e, LLVMLShr, item, tg_int_like(e, item, sort->position_bits)), e->i64);
}

LLVMValueRef tg_item_position(tg_emitter *e, const tg_sort *sort, LLVMValueRef item) {
    LLVMValueRef mask = tg_i64(e, (int64_t)(UINT64_MAX >> (WORD_BITS - sort->position_bits)));
    return tg_emit_binary(e, LLVMAnd, resized(e, item, e->i64), mask);
}

LLVMValueRef tg_items_from(tg_emitter *e, const tg_sort *sort, LLVMValueRef items, LLVMValueRef index) {
    return tg_emit_address(e, tg_item_type(e, sort), items, index);
}

/* An item of two words moves as a vector, which is one access. */
LLVMValueRef tg_load_item(tg_emitter *e, const tg_sort *sort, LLVMValueRef items, LLVMValueRef index) {
    LLVMValueRef address = tg_items_from(e, sort, items, index);
    if (sort->item_bits <= WORD_BITS) return tg_emit_load(e, tg_item_type(e, sort), 0, address, NULL);
    LLVMValueRef words = tg_emit_load(e, e->i64, 2, address, NULL);
    LLVMSetAlignment(words, TG_ACCESS_BYTES);
    LLVMValueRef position = tg_emit_lanes(e, words, 0, 0);
    return joined(e, sort, tg_emit_lanes(e, words, 1, 0), position);
}

void tg_store_item(tg_emitter *e, const tg_sort *sort, LLVMValueRef item, LLVMValueRef items, LLVMValueRef index) {
    LLVMValueRef address = tg_items_from(e, sort, items, index);
    if (sort->item_bits > WORD_BITS) {
        LLVMValueRef words = tg_emit_splat(e, tg_item_position(e, sort, item), 2);
        item = LLVMBuildInsertElement(e->builder, words, tg_item_key(e, sort, item), tg_i32(e, 1), "");
    }
    LLVMSetAlignment(LLVMBuildStore(e->builder, item, address), (unsigned)sort->item_bits / 8);
}

LLVMValueRef tg_line_items(tg_point *root, const tg_sort *sort, LLVMValueRef line, LLVMValueRef turn) {
    tg_emitter *e = root->frame->e;
    LLVMValueRef half = tg_emit_binary(e, LLVMAnd, turn, tg_i64(e, 1));
    line = tg_emit_add(e, line, tg_emit_mul(e, half, tg_emit_size(root, sort->lines)));
    LLVMValueRef start = tg_emit_mul(e, line, tg_emit_size(root, sort->pitch));
    return tg_items_from(e, sort, root->frame->buffers[sort->scratch], start);
}

void tg_fetch_items(tg_point *root, const tg_sort *sort, LLVMValueRef line, LLVMValueRef turn,
                    const LLVMValueRef *positions, int count, LLVMValueRef *out_items) {
    tg_emitter *e = root->frame->e;
    LLVMValueRef round = root->frame->round ? root->frame->round : tg_i64(e, 0);
    for (int i = 0; i < count; i++) out_items[i] = tg_emit_alloca(e, tg_item_type(e, sort));
    tg_point scope = tg_point_unravel(root, line, sort->line_axes, 0);
    tg_branch is_first = tg_emit_if(e, LLVMBuildIsNull(e->builder, round, ""));
    for (int i = 0; i < count; i++) {
        tg_point point = tg_point_at(&scope, tg_sweep_axis(root->frame->kernel), positions[i]);
        tg_emit_set(e, out_items[i], joined(e, sort, sort->emit_key(&point), positions[i]));
    }
    if (root->frame->round) {
        tg_emit_else(e, &is_first);
        LLVMValueRef left = tg_line_items(&scope, sort, line, turn);
        for (int i = 0; i < count; i++) tg_emit_set(e, out_items[i], tg_load_item(e, sort, left, positions[i]));
    }
    tg_emit_end_if(e, &is_first);
    for (int i = 0; i < count; i++) out_items[i] = tg_emit_get(e, out_items[i]);
}

/* ---- Merging ---- */

/* How many of the first `start` places of the merge come from the first run. */
static LLVMValueRef find_split(tg_emitter *e, const tg_sort *sort, tg_run_pair pair, LLVMValueRef start) {
    LLVMValueRef one = tg_i32(e, 1), second_length = tg_emit_sub(e, pair.end, pair.middle);
    LLVMValueRef low = tg_emit_variable(e, tg_emit_max(e, tg_emit_sub(e, start, second_length), tg_i32(e, 0)));
    LLVMValueRef high = tg_emit_variable(e, tg_emit_min(e, start, pair.middle));
    LLVMValueRef mirror = tg_emit_sub(e, tg_emit_add(e, pair.middle, start), one);
    LLVMValueRef least = tg_emit_get(e, low);
    tg_branch is_open = tg_emit_if(e, tg_emit_icmp(e, LLVMIntSLT, least, tg_emit_get(e, high)));
    LLVMBasicBlockRef halving = tg_emit_do(e, "halving");
    {
        LLVMValueRef from = tg_emit_get(e, low), to = tg_emit_get(e, high);
        LLVMValueRef probe = tg_emit_binary(e, LLVMLShr, tg_emit_add(e, from, to), one);
        LLVMValueRef first = tg_load_item(e, sort, pair.cells, probe);
        LLVMValueRef second = tg_load_item(e, sort, pair.cells, tg_emit_sub(e, mirror, probe));
        LLVMValueRef is_taken = tg_emit_icmp(e, LLVMIntULT, first, second);
        from = tg_emit_select(e, is_taken, tg_emit_add(e, probe, one), from);
        to = tg_emit_select(e, is_taken, to, probe);
        tg_emit_set(e, low, from);
        tg_emit_set(e, high, to);
        tg_emit_while(e, halving, tg_emit_icmp(e, LLVMIntSLT, from, to));
    }
    tg_emit_end_if(e, &is_open);
    return tg_emit_get(e, low);
}

/* The front of what is left of a run. */
typedef struct cursor {
    LLVMValueRef at, item;
} cursor;

static cursor cursor_at(tg_emitter *e, const tg_sort *sort, LLVMValueRef cells, LLVMValueRef at, LLVMValueRef end) {
    LLVMValueRef item = tg_load_item(e, sort, cells, at);
    return (cursor){at,
                    tg_emit_select(e, tg_emit_icmp(e, LLVMIntSLT, at, end), item, LLVMConstAllOnes(LLVMTypeOf(item)))};
}

static cursor select_cursor(tg_emitter *e, LLVMValueRef condition, cursor x, cursor y) {
    LLVMValueRef at = tg_emit_select(e, condition, x.at, y.at);
    return (cursor){at, tg_emit_select(e, condition, x.item, y.item)};
}

void tg_merge_chunk(tg_emitter *e, const tg_sort *sort, tg_run_pair pair, LLVMValueRef start, LLVMValueRef target,
                    LLVMValueRef busy) {
    LLVMValueRef merged[TG_LONGEST_CHUNK];
    for (int i = 0; i < sort->chunk; i++) merged[i] = tg_emit_variable(e, LLVMGetPoison(tg_item_type(e, sort)));
    tg_branch reads = tg_emit_if(e, busy);
    LLVMValueRef split = find_split(e, sort, pair, start);
    cursor first = cursor_at(e, sort, pair.cells, split, pair.middle);
    cursor second = cursor_at(e, sort, pair.cells, tg_emit_sub(e, tg_emit_add(e, pair.middle, start), split), pair.end);
    for (int i = 0; i < sort->chunk; i++) {
        LLVMValueRef takes_second = tg_emit_icmp(e, LLVMIntULT, second.item, first.item);
        cursor taken = select_cursor(e, takes_second, second, first);
        tg_emit_set(e, merged[i], taken.item);
        LLVMValueRef end = tg_emit_select(e, takes_second, pair.end, pair.middle);
        cursor next = cursor_at(e, sort, pair.cells, tg_emit_add(e, taken.at, tg_i32(e, 1)), end);
        first = select_cursor(e, takes_second, first, next);
        second = select_cursor(e, takes_second, next, second);
    }
    tg_emit_end_if(e, &reads);
    tg_emit_barrier(e);
    tg_branch writes = tg_emit_if(e, busy);
    for (int i = 0; i < sort->chunk; i++) tg_store_item(e, sort, tg_emit_get(e, merged[i]), target, tg_i32(e, i));
    tg_emit_end_if(e, &writes);
}

/* ---- Delivering ---- */

static LLVMValueRef place_of(tg_emitter *e, const tg_delivery *d, LLVMValueRef cell, LLVMValueRef item) {
    return d->find_place ? d->find_place(d->user, cell, item)
                         : tg_emit_add(e, d->first_place, resized(e, cell, e->i64));
}

static void deliver_to_scratch(tg_point *root, const tg_sort *sort, const tg_delivery *d) {
    tg_emitter *e = root->frame->e;
    tg_point scope = tg_point_at(root, TG_NO_AXIS, NULL);
    LLVMValueRef target = tg_line_items(&scope, sort, d->line, d->turn);
    tg_loop cell = tg_emit_for(e, "cell", d->member, d->count, d->team_size);
    LLVMValueRef item = tg_load_item(e, sort, d->cells, cell.index);
    tg_store_item(e, sort, item, target, place_of(e, d, cell.index, item));
    tg_emit_end_for(e, &cell);
}

/* The stores often gather by position, so several places have their loads in flight together. */
static void deliver_to_stores(tg_point *root, const tg_sort *sort, const tg_delivery *d) {
    tg_emitter *e = root->frame->e;
    const tg_kernel *kernel = root->frame->kernel;
    tg_point line = tg_point_unravel(root, d->line, sort->line_axes, 0), places[DELIVERED_AT_ONCE];
    LLVMValueRef exists[DELIVERED_AT_ONCE], last = tg_emit_sub(e, d->count, tg_i32(e, 1));
    int steps = (int)tg_min(DELIVERED_AT_ONCE, tg_max(sort->count->highest, 1));
    int place_axis = sort->line_axes < kernel->parallel_count ? sort->line_axes : TG_NO_AXIS;
    tg_loop first = tg_emit_for(e, "cell", d->member, d->count, tg_emit_mul(e, d->team_size, tg_i32(e, steps)));
    for (int i = 0; i < steps; i++) {
        LLVMValueRef cell = tg_emit_add(e, first.index, tg_emit_mul(e, d->team_size, tg_i32(e, i)));
        exists[i] = tg_emit_icmp(e, LLVMIntSLE, cell, last);
        cell = tg_emit_min(e, cell, last);
        LLVMValueRef item = tg_load_item(e, sort, d->cells, cell);
        places[i] = tg_point_at(&line, place_axis, place_of(e, d, cell, item));
        tg_point_bind(&places[i], sort->positions, tg_item_position(e, sort, item));
        tg_emit_stored_values(&places[i]);
    }
    for (int i = 0; i < steps; i++) tg_emit_stores_if(&places[i], exists[i]);
    tg_emit_end_for(e, &first);
}

void tg_deliver_items(tg_point *root, const tg_sort *sort, const tg_delivery *delivery) {
    if (!sort->positions || !tg_may_span_tiles(sort)) {
        (sort->positions ? deliver_to_stores : deliver_to_scratch)(root, sort, delivery);
        return;
    }
    tg_branch is_last = tg_emit_if(root->frame->e, delivery->is_last);
    deliver_to_stores(root, sort, delivery);
    tg_emit_else(root->frame->e, &is_last);
    deliver_to_scratch(root, sort, delivery);
    tg_emit_end_if(root->frame->e, &is_last);
}
