/* A few items are placed by counting, and more by radix passes over just the bits in which the keys differ. Neither
 * branches on a key. Keys that differ in many bits are sorted by the leading ones, and ties by the rest. */
#include "runtime/routines/sort_items.h"

#include "runtime/libc.h"

enum { MOST_COUNTED = 40, FEWEST_DIGIT_BITS = 6 };

static int bit_length(uint64_t x) { return x ? 64 - __builtin_clzll(x) : 0; }

tg_key_range tg_range_of(tg_keys keys, int64_t begin, int64_t end) {
    tg_key_range range = {UINT64_MAX, 0};
    for (int64_t i = begin; i < end; i++) range = tg_range_with(range, tg_key_at(keys, i));
    return range;
}

/* A short row saves passes by dropping bits that would tell few of its keys apart. */
tg_packing tg_packing_for(tg_key_range range, int64_t count) {
    bool is_short = count > MOST_COUNTED && count < TG_DIGIT_COUNT;
    int room = is_short ? bit_length((uint64_t)count) + TG_DIGIT_BITS : 64 - TG_POSITION_BITS;
    int bits = bit_length(range.highest - range.lowest), kept = (int)tg_min(bits, room);
    return (tg_packing){range.lowest, bits - kept, kept};
}

static void place_by_counting(const uint64_t *from, uint64_t *to, int64_t count) {
    for (int64_t i = 0; i < count; i += 2) {
        uint64_t first = from[i], second = from[tg_min(i + 1, count - 1)];
        int64_t below_first = 0, below_second = 0;
        for (int64_t j = 0; j < count; j++) {
            below_first += from[j] < first;
            below_second += from[j] < second;
        }
        to[below_first] = first;
        to[below_second] = second;
    }
}

/* Turns how many there are of each digit into where each begins. */
static void start_digits(uint32_t *counts, int digit_count) {
    uint32_t total = 0;
    for (int digit = 0; digit < digit_count; digit++) {
        uint32_t own = counts[digit];
        counts[digit] = total;
        total += own;
    }
}

/* Each pass but the last counts the next digit as it moves the items. */
static uint64_t *place_by_digits(uint64_t *from, uint64_t *to, int64_t count, int bits) {
    int widest = (int)tg_max(tg_min(bit_length((uint64_t)count), TG_DIGIT_BITS), FEWEST_DIGIT_BITS);
    int passes = (bits + widest - 1) / widest, width = (bits + passes - 1) / passes;
    uint64_t mask = ((uint64_t)1 << width) - 1;
    uint32_t tables[2][TG_DIGIT_COUNT];
    memset(tables[0], 0, sizeof(uint32_t) << width);
    for (int64_t i = 0; i < count; i++) tables[0][from[i] >> TG_POSITION_BITS & mask]++;
    for (int pass = 0, shift = TG_POSITION_BITS; pass < passes; pass++, shift += width) {
        uint32_t *places = tables[pass % 2], *next_counts = tables[1 - pass % 2];
        start_digits(places, 1 << width);
        if (pass + 1 < passes) {
            memset(next_counts, 0, sizeof(uint32_t) << width);
            for (int64_t i = 0; i < count; i++) {
                uint64_t item = from[i], digits = item >> shift;
                to[places[digits & mask]++] = item;
                next_counts[digits >> width & mask]++;
            }
        } else {
            for (int64_t i = 0; i < count; i++) to[places[from[i] >> shift & mask]++] = from[i];
        }
        uint64_t *emptied = from;
        from = to;
        to = emptied;
    }
    return from;
}

/* A run's keys differ only in the dropped bits, so this recurses three times at most. */
static void sort_ties(tg_keys keys, uint64_t *items, uint64_t *spare, int64_t count) {
    for (int64_t begin = 0, end = 1; begin < count; begin = end++) {
        while (end < count && (items[end] ^ items[begin]) >> TG_POSITION_BITS == 0) end++;
        if (end - begin > 1) tg_sort_positions(keys, items + begin, spare, end - begin);
    }
}

uint64_t *tg_sort_items(tg_keys keys, tg_packing packing, uint64_t *items, uint64_t *spare, int64_t count) {
    uint64_t *sorted = items;
    if (packing.bits > 0 && count <= MOST_COUNTED)
        place_by_counting(items, sorted = spare, count);
    else if (packing.bits > 0)
        sorted = place_by_digits(items, spare, count, packing.bits);
    if (packing.dropped_bits) sort_ties(keys, sorted, sorted == items ? spare : items, count);
    return sorted;
}

void tg_sort_positions(tg_keys keys, uint64_t *items, uint64_t *spare, int64_t count) {
    tg_key_range range = {UINT64_MAX, 0};
    for (int64_t i = 0; i < count; i++) range = tg_range_with(range, tg_key_at(keys, tg_position_of(items[i])));
    tg_packing packing = tg_packing_for(range, count);
    for (int64_t i = 0; i < count; i++) items[i] = tg_pack(keys, packing, tg_position_of(items[i]));
    if (tg_sort_items(keys, packing, items, spare, count) == spare) memcpy(items, spare, (size_t)count * sizeof *items);
}
