/* Chooses how to sort, and shares out the work. Where few positions are wanted, one pass over a row skips the keys that
 * cannot be among them. Otherwise a row is sorted whole: by one thread, or if it is long, in buckets by all of them. */
#include "runtime/routines/routines.h"
#include "runtime/routines/sort_items.h"

enum { MOST_INSERTED = 16, SELECTED_FRACTION = 8, SKIPPED_TOGETHER = 32 };
enum { LONG_ROW = 1 << 16, SHORTEST_BLOCK = 1 << 14, MOST_BLOCKS = 32 };
enum { SORT_CYCLES = 20, PASS_CYCLES = 3, ROW_CYCLES = 50 };

typedef struct sorting {
    tg_keys keys;
    int64_t rows, length, count;
    int64_t *positions;
} sorting;

static tg_keys keys_of(const sorting *sort, int64_t row) {
    size_t key_bytes = sort->keys.is_wide ? sizeof(uint64_t) : sizeof(uint32_t);
    return (tg_keys){(const char *)sort->keys.data + (size_t)(row * sort->length) * key_bytes, sort->keys.is_wide};
}

static void write_positions(int64_t *positions, const uint64_t *items, int64_t count) {
    for (int64_t i = 0; i < count; i++) positions[i] = tg_position_of(items[i]);
}

/* ---- Selecting ---- */

/* A loop of fixed length over one type, which compilers turn into vectors. */
static bool has_any_below(const uint32_t *keys, uint32_t limit) {
    uint32_t any = 0;
    for (int i = 0; i < SKIPPED_TOGETHER; i++) any |= keys[i] < limit ? UINT32_MAX : 0;
    return any;
}

/* The first position from `at` whose key is below `limit`, or `end`. */
static int64_t next_below(tg_keys keys, int64_t at, int64_t end, uint64_t limit) {
    for (; at < end; at++) {
        while (!keys.is_wide && at % SKIPPED_TOGETHER == 0 && at + SKIPPED_TOGETHER < end &&
               !has_any_below((const uint32_t *)keys.data + at, (uint32_t)limit))
            at += SKIPPED_TOGETHER;
        if (tg_key_at(keys, at) < limit) break;
    }
    return at;
}

/* Drops whatever is at `last`. */
static void insert(uint64_t *best, int64_t *positions, int64_t last, uint64_t key, int64_t position) {
    for (; last > 0 && key < best[last - 1]; last--) {
        best[last] = best[last - 1];
        positions[last] = positions[last - 1];
    }
    best[last] = key;
    positions[last] = position;
}

static void select_by_insertion(const sorting *sort, tg_keys keys, int64_t *positions) {
    uint64_t best[MOST_INSERTED] = {0};
    int64_t at = 0, last = sort->count - 1;
    for (; at <= last; at++) insert(best, positions, at, tg_key_at(keys, at), at);
    for (; (at = next_below(keys, at, sort->length, best[last])) < sort->length; at++)
        insert(best, positions, last, tg_key_at(keys, at), at);
}

/* Gathers candidates until there are twice too many, and then keeps the better half. */
static void select_in_rounds(const sorting *sort, tg_keys keys, int64_t *positions, uint64_t *items) {
    int64_t room = 2 * sort->count, held = room, at = 0;
    for (; at < room; at++) items[at] = (uint64_t)at;
    while (held > sort->count) {
        tg_sort_positions(keys, items, items + room, held);
        uint64_t limit = tg_key_at(keys, tg_position_of(items[sort->count - 1]));
        for (held = sort->count; held < room && (at = next_below(keys, at, sort->length, limit)) < sort->length; at++)
            items[held++] = (uint64_t)at;
    }
    write_positions(positions, items, sort->count);
}

/* ---- A row for each thread ---- */

static bool selects(const sorting *sort) { return sort->count <= sort->length / SELECTED_FRACTION; }

static void sort_whole(const sorting *sort, tg_keys keys, int64_t *positions, uint64_t *items) {
    tg_packing packing = tg_packing_for(tg_range_of(keys, 0, sort->length), sort->length);
    for (int64_t i = 0; i < sort->length; i++) items[i] = tg_pack(keys, packing, i);
    write_positions(positions, tg_sort_items(keys, packing, items, items + sort->length, sort->length), sort->count);
}

static void sort_rows(const void *argument, int64_t begin, int64_t end, void *scratch) {
    const sorting *sort = argument;
    for (int64_t row = begin; row < end; row++) {
        tg_keys keys = keys_of(sort, row);
        int64_t *positions = sort->positions + row * sort->count;
        if (!selects(sort))
            sort_whole(sort, keys, positions, scratch);
        else if (sort->count <= MOST_INSERTED)
            select_by_insertion(sort, keys, positions);
        else
            select_in_rounds(sort, keys, positions, scratch);
    }
}

/* ---- One row for all threads ---- */

/* Blocks of the row are dealt into buckets by the leading digit, and each bucket is then sorted in cache. */
typedef struct long_row {
    tg_keys keys;
    int64_t length, count, blocks;
    int64_t *positions;
    uint64_t *items, *spare;
    tg_key_range *ranges;               /* by block */
    uint32_t (*places)[TG_DIGIT_COUNT]; /* by block and bucket: how many, then where they begin, then where they end */
    tg_packing packing;
    int bits_below_digit;
} long_row;

static int64_t block_start(const long_row *r, int64_t block) { return r->length * block / r->blocks; }

static void measure_blocks(const void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const long_row *r = argument;
    for (int64_t block = begin; block < end; block++)
        r->ranges[block] = tg_range_of(r->keys, block_start(r, block), block_start(r, block + 1));
}

static void count_blocks(const void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const long_row r = *(const long_row *)argument;
    for (int64_t block = begin; block < end; block++) {
        uint32_t *counts = r.places[block];
        for (int bucket = 0; bucket < TG_DIGIT_COUNT; bucket++) counts[bucket] = 0;
        for (int64_t i = block_start(&r, block), stop = block_start(&r, block + 1); i < stop; i++)
            counts[tg_pack(r.keys, r.packing, i) >> (TG_POSITION_BITS + r.bits_below_digit)]++;
    }
}

static void deal_blocks(const void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const long_row r = *(const long_row *)argument;
    for (int64_t block = begin; block < end; block++)
        for (int64_t i = block_start(&r, block), stop = block_start(&r, block + 1); i < stop; i++) {
            uint64_t item = tg_pack(r.keys, r.packing, i);
            r.items[r.places[block][item >> (TG_POSITION_BITS + r.bits_below_digit)]++] = item;
        }
}

static void sort_buckets(const void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const long_row *r = argument;
    const uint32_t *ends = r->places[r->blocks - 1];
    tg_packing packing = r->packing;
    packing.bits = r->bits_below_digit;
    for (int64_t bucket = begin; bucket < end; bucket++) {
        int64_t first = bucket ? ends[bucket - 1] : 0, held = ends[bucket] - first;
        if (first >= r->count) return;
        const uint64_t *sorted = tg_sort_items(r->keys, packing, r->items + first, r->spare + first, held);
        write_positions(r->positions + first, sorted, tg_min(held, r->count - first));
    }
}

static void choose_packing(long_row *r) {
    tg_key_range range = r->ranges[0];
    for (int64_t block = 1; block < r->blocks; block++)
        range = tg_range_with(tg_range_with(range, r->ranges[block].lowest), r->ranges[block].highest);
    r->packing = tg_packing_for(range, r->length);
    r->bits_below_digit = (int)tg_max(r->packing.bits - TG_DIGIT_BITS, 0);
}

static void start_buckets(const long_row *r) {
    uint32_t total = 0;
    for (int bucket = 0; bucket < TG_DIGIT_COUNT; bucket++)
        for (int64_t block = 0; block < r->blocks; block++) {
            uint32_t own = r->places[block][bucket];
            r->places[block][bucket] = total;
            total += own;
        }
}

static bool sort_long_row(tg_routine_call *call, long_row *r) {
    int64_t block_cycles = r->length / r->blocks * PASS_CYCLES;
    if (!call->parallel(call, measure_blocks, r, r->blocks, block_cycles, 0)) return false;
    choose_packing(r);
    if (!call->parallel(call, count_blocks, r, r->blocks, block_cycles, 0)) return false;
    start_buckets(r);
    /* Buckets are uneven, and the claim that each is costly has them dealt out one at a time. */
    return call->parallel(call, deal_blocks, r, r->blocks, block_cycles, 0) &&
           call->parallel(call, sort_buckets, r, TG_DIGIT_COUNT, r->length, 0);
}

static bool sort_long_rows(tg_routine_call *call, const sorting *sort) {
    tg_key_range ranges[MOST_BLOCKS];
    int64_t row_bytes = sort->length * (int64_t)sizeof(uint64_t);
    long_row r = {.length = sort->length,
                  .count = sort->count,
                  .blocks = tg_min(sort->length / SHORTEST_BLOCK, MOST_BLOCKS),
                  .ranges = ranges};
    bool has_room = sort->count == sort->length; /* so the positions' own memory is the spare */
    r.places = call->scratch(call, r.blocks * (int64_t)sizeof *r.places);
    r.items = r.places ? call->scratch(call, has_room ? row_bytes : 2 * row_bytes) : NULL;
    if (!r.items) return false;
    for (int64_t row = 0; row < sort->rows; row++) {
        r.keys = keys_of(sort, row);
        r.positions = sort->positions + row * sort->count;
        r.spare = has_room ? (uint64_t *)r.positions : r.items + sort->length;
        if (!sort_long_row(call, &r)) return false;
    }
    return true;
}

bool tg_routine_argsort(tg_routine_call *call) {
    const tg_view *keys = &call->inputs[0], *positions = &call->outputs[0];
    sorting sort = {
        {keys->data, keys->dtype == TG_U64}, keys->dims[0], keys->dims[1], positions->dims[1], positions->data};
    if (positions->count == 0) return true;
    if (sort.length >= LONG_ROW && !selects(&sort)) return sort_long_rows(call, &sort);
    int64_t items = selects(&sort) ? 2 * sort.count : sort.length;
    return call->parallel(call, sort_rows, &sort, sort.rows, ROW_CYCLES + sort.length / 2 + items * SORT_CYCLES,
                          2 * items * (int64_t)sizeof(uint64_t));
}
