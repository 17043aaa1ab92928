/* What one thread does of a sort. It works on items: 64 bits, with a position in the lower half and the leading bits of
 * its key in the upper. Items are distinct, and their order as integers is the stable order of those bits. */
#ifndef TG_RUNTIME_ROUTINES_SORT_ITEMS_H
#define TG_RUNTIME_ROUTINES_SORT_ITEMS_H

#include "runtime/support.h"

enum { TG_POSITION_BITS = 32, TG_DIGIT_BITS = 11, TG_DIGIT_COUNT = 1 << TG_DIGIT_BITS };

typedef struct tg_keys {
    const void *data;
    bool is_wide;
} tg_keys;

static inline uint64_t tg_key_at(tg_keys keys, int64_t position) {
    return keys.is_wide ? ((const uint64_t *)keys.data)[position] : ((const uint32_t *)keys.data)[position];
}

typedef struct tg_key_range {
    uint64_t lowest, highest;
} tg_key_range;

static inline tg_key_range tg_range_with(tg_key_range range, uint64_t key) {
    return (tg_key_range){key < range.lowest ? key : range.lowest, key > range.highest ? key : range.highest};
}

/* An item holds (key - lowest) >> dropped_bits, which takes `bits` bits. */
typedef struct tg_packing {
    uint64_t lowest;
    int dropped_bits, bits;
} tg_packing;

/* Of keys [begin, end). */
tg_key_range tg_range_of(tg_keys keys, int64_t begin, int64_t end);
tg_packing tg_packing_for(tg_key_range range, int64_t count);

static inline uint64_t tg_pack(tg_keys keys, tg_packing packing, int64_t position) {
    return (tg_key_at(keys, position) - packing.lowest) >> packing.dropped_bits << TG_POSITION_BITS |
           (uint64_t)position;
}

static inline int64_t tg_position_of(uint64_t item) { return (uint32_t)item; }

/* Sorts by whole keys. The items differ only in the lowest `packing.bits` of their upper halves, and those with equal
 * keys are in order already. `spare` has room for as many. Returns whichever of the two holds the result. */
uint64_t *tg_sort_items(tg_keys keys, tg_packing packing, uint64_t *items, uint64_t *spare, int64_t count);
/* Likewise, but packs them first, for items of which only the positions are right, and leaves the result in `items`. */
void tg_sort_positions(tg_keys keys, uint64_t *items, uint64_t *spare, int64_t count);

#endif
