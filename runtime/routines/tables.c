/* Making and searching hash tables. An integer key is its eight bytes. */
#include "runtime/routines/tables.h"

#include "runtime/libc.h"
#include "runtime/routines/hashes.h"
#include "runtime/routines/strings.h"

enum { WORD_BYTES = sizeof(int64_t), CYCLES_PER_PROBE = 40, BATCH = 32 };
static const uint64_t position_bits = UINT32_MAX;

static tg_string key_at(const tg_view *keys, int64_t i) {
    return keys->dtype == TG_STRING ? tg_strings_of(keys)[i]
                                    : (tg_string){(const char *)keys->data + i * WORD_BYTES, WORD_BYTES};
}

static int64_t position_in(uint64_t slot) { return (int64_t)(slot & position_bits) - 1; }
static bool may_hold(uint64_t slot, uint64_t hash) { return (slot ^ hash) <= position_bits; }

/* At most half of them are used. 0 on failure. */
static int64_t slots_for(tg_routine_call *call, int64_t key_count) {
    if (key_count >= (int64_t)position_bits) return call->fail(call, "cannot index %lld keys", (long long)key_count);
    int64_t count = 2;
    while (count < 2 * key_count) count *= 2;
    return count;
}

/* Returns the position of the first key that equals it. */
static int64_t insert(uint64_t *slots, int64_t slot_count, const tg_view *keys, int64_t position, uint64_t hash) {
    for (uint64_t at = hash;; at++) {
        uint64_t *slot = &slots[at & (uint64_t)(slot_count - 1)];
        if (!*slot) {
            *slot = (hash & ~position_bits) | (uint64_t)(position + 1);
            return position;
        }
        if (may_hold(*slot, hash) && tg_same_string(key_at(keys, position_in(*slot)), key_at(keys, position)))
            return position_in(*slot);
    }
}

static void hash_all(const void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const tg_routine_call *call = argument;
    uint64_t *hashes = call->outputs->data;
    for (int64_t i = begin; i < end; i++) hashes[i] = tg_farm_fingerprint(tg_strings_of(call->inputs)[i]);
}

bool tg_routine_first_strings(tg_routine_call *call) {
    enum { LOOKAHEAD = 8 };
    const tg_view *keys = call->inputs;
    int64_t slot_count = slots_for(call, keys->count), *firsts = call->outputs->data;
    uint64_t *slots = slot_count ? call->scratch(call, slot_count * WORD_BYTES) : NULL;
    if (!slots || !call->parallel(call, hash_all, call, keys->count, tg_string_cycles(keys), 0)) return false;
    memset(slots, 0, (size_t)slot_count * WORD_BYTES);
    for (int64_t i = 0; i < keys->count; i++) {
        if (i + LOOKAHEAD < keys->count) __builtin_prefetch(&slots[firsts[i + LOOKAHEAD] & (slot_count - 1)]);
        firsts[i] = insert(slots, slot_count, keys, i, (uint64_t)firsts[i]);
    }
    return true;
}

bool tg_routine_index_keys(tg_routine_call *call) {
    const tg_view *keys = call->inputs;
    int64_t slot_count = slots_for(call, keys->count), length = 0;
    if (!slot_count) return false;
    for (int64_t i = 0; i < keys->count; i++)
        if (__builtin_add_overflow(length, key_at(keys, i).length, &length))
            return call->fail(call, "the keys are too long");
    int64_t words = TG_TABLE_HEADER_WORDS + slot_count + keys->count + 1 + length / WORD_BYTES + 1;
    int64_t *table = call->allocate(call, 0, &words);
    if (!table) return false;
    memset(table, 0, (size_t)words * WORD_BYTES);
    table[TG_TABLE_KEYS] = keys->count;
    table[TG_TABLE_SLOTS] = slot_count;
    table[TG_TABLE_HAS_STRINGS] = keys->dtype == TG_STRING;
    int64_t *slots = table + TG_TABLE_HEADER_WORDS, *ends = slots + slot_count;
    for (int64_t i = 0; i < keys->count; i++) {
        tg_string key = key_at(keys, i);
        table[TG_TABLE_DISTINCT_KEYS] += insert((uint64_t *)slots, slot_count, keys, i, tg_farm_fingerprint(key)) == i;
        tg_put_string((char *)(ends + keys->count + 1) + ends[i], key);
        ends[i + 1] = ends[i] + key.length;
    }
    return true;
}

typedef struct finder {
    const tg_view *wanted;
    int64_t *positions;
    const uint64_t *slots, *ends;
    const char *bytes;
    uint64_t slot_count, key_count, byte_count;
} finder;

/* A table may come from a file, so nothing in it is trusted. */
static bool is_key(const finder *f, uint64_t position, tg_string key) {
    if (position >= f->key_count) return false;
    uint64_t begin = f->ends[position], end = f->ends[position + 1];
    return begin <= end && end <= f->byte_count &&
           tg_same_string((tg_string){f->bytes + begin, (int64_t)(end - begin)}, key);
}

static uint64_t slot_at(const finder *f, uint64_t place) { return f->slots[place & (f->slot_count - 1)]; }

static int64_t find(const finder *f, tg_string key, uint64_t hash) {
    for (uint64_t probe = 0; probe < f->slot_count; probe++) {
        uint64_t slot = slot_at(f, hash + probe);
        if (!slot) break;
        if (may_hold(slot, hash) && is_key(f, (uint64_t)position_in(slot), key)) return position_in(slot);
    }
    return -1;
}

/* A search is three loads, each of which needs the last. Those of a batch of keys wait for memory together. */
static void find_all(const void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const finder *f = argument;
    for (int64_t first = begin; first < end; first += BATCH) {
        int count = (int)tg_min(BATCH, end - first);
        uint64_t hashes[BATCH];
        for (int i = 0; i < count; i++) {
            hashes[i] = tg_farm_fingerprint(key_at(f->wanted, first + i));
            __builtin_prefetch(&f->slots[hashes[i] & (f->slot_count - 1)]);
        }
        for (int i = 0; i < count; i++) {
            uint64_t position = (uint64_t)position_in(slot_at(f, hashes[i]));
            if (position < f->key_count && f->ends[position] < f->byte_count)
                __builtin_prefetch(f->bytes + f->ends[position]);
        }
        for (int i = 0; i < count; i++) f->positions[first + i] = find(f, key_at(f->wanted, first + i), hashes[i]);
    }
}

bool tg_routine_find_keys(tg_routine_call *call) {
    const tg_view *wanted = &call->inputs[0];
    const uint64_t *table = call->inputs[1].data;
    int64_t room = call->inputs[1].count - TG_TABLE_HEADER_WORDS;
    if (room < 0 || !table[TG_TABLE_SLOTS] || table[TG_TABLE_SLOTS] > (uint64_t)room ||
        table[TG_TABLE_KEYS] >= (uint64_t)room - table[TG_TABLE_SLOTS])
        return call->fail(call, "the table is not one that lookup_table made");
    bool has_strings = table[TG_TABLE_HAS_STRINGS];
    if (has_strings != (wanted->dtype == TG_STRING))
        return call->fail(call, "the table's keys are %s",
                          has_strings ? "strings, not integers" : "integers, not strings");
    finder f = {wanted, call->outputs->data, table + TG_TABLE_HEADER_WORDS, .slot_count = table[TG_TABLE_SLOTS],
                .key_count = table[TG_TABLE_KEYS]};
    f.ends = f.slots + f.slot_count;
    f.bytes = (const char *)(f.ends + f.key_count + 1);
    f.byte_count = ((uint64_t)room - f.slot_count - f.key_count - 1) * WORD_BYTES;
    return call->parallel(call, find_all, &f, wanted->count, CYCLES_PER_PROBE, 0);
}
