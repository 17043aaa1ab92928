/* From one word to its tokens, by WordPiece or by byte-pair encoding. */
#include "runtime/routines/text/utf.h"
#include "runtime/routines/tokens/encoder.h"

static bool has_more_characters(tg_string s, int64_t count) {
    if (s.length <= count) return false;
    for (int64_t at = 0; at < s.length; at++) count -= !tg_is_continuation(s.data[at]);
    return count < 0;
}

bool tg_encode_word_pieces(tg_encoder *e, tg_string word) {
    const tg_tokenizer_settings *settings = &e->tokenizer->settings;
    if (has_more_characters(word, settings->most_characters)) return tg_add_id(e, settings->unknown_id);
    for (int64_t at = 0, first = e->count; at < word.length;) {
        int32_t id = tg_take_longest(e->tokenizer->tables[TG_WORDS], at ? settings->continuation : 0, word, &at);
        if (id < 0) {
            e->count = first;
            return tg_add_id(e, settings->unknown_id);
        }
        if (!tg_add_id(e, id)) return false;
    }
    return true;
}

/* ---- BPE ---- */

/* The word is a linked list of these. */
typedef struct symbol {
    int32_t id, previous, next;
} symbol;

/* A tournament finds the next merge, so a word takes n log n. Entry `count + i` is the rank of merging symbol i with
 * the next, above i; and entry j before those is the lesser of entries 2j and 2j + 1. */
typedef struct merging {
    tg_token_table merges;
    int64_t rank_count;
    uint64_t *tournament;
    symbol *symbols;
    int32_t count;
} merging;
_Static_assert(sizeof(symbol) + 2 * sizeof(uint64_t) <= TG_MERGING_BYTES, "the room for each byte");

static const uint64_t no_merge = UINT64_MAX;

static uint64_t lesser(uint64_t a, uint64_t b) { return a < b ? a : b; }

static uint64_t entry_for(const merging *m, int32_t i) {
    const symbol *left = &m->symbols[i];
    if (left->next == m->count) return no_merge;
    int64_t slot = tg_find_merge(m->merges, tg_merge_key(left->id, m->symbols[left->next].id));
    uint64_t rank = slot < 0 ? no_merge : ((const uint64_t *)m->merges.items)[slot] % (1 << TG_RANK_BITS) - 1;
    return rank < (uint64_t)m->rank_count ? rank << 32 | (uint64_t)i : no_merge;
}

static void enter(const merging *m, int32_t i, uint64_t entry) {
    uint64_t at = (uint64_t)m->count + (uint64_t)i;
    for (; at > 1; at /= 2) {
        m->tournament[at] = entry;
        entry = lesser(entry, m->tournament[at ^ 1]);
    }
    m->tournament[1] = entry;
}

static void merge_all(const merging *m, const int32_t *merged_ids) {
    for (int32_t i = 0; i < m->count; i++) m->tournament[(int64_t)m->count + i] = entry_for(m, i);
    for (int64_t at = m->count - 1; at > 0; at--)
        m->tournament[at] = lesser(m->tournament[2 * at], m->tournament[2 * at + 1]);
    while (m->tournament[1] != no_merge) {
        int32_t i = (int32_t)(m->tournament[1] & UINT32_MAX);
        symbol *left = &m->symbols[i];
        left->id = merged_ids[m->tournament[1] >> 32];
        enter(m, left->next, no_merge);
        left->next = m->symbols[left->next].next;
        if (left->next < m->count) m->symbols[left->next].previous = i;
        enter(m, i, entry_for(m, i));
        if (i > 0) enter(m, left->previous, entry_for(m, left->previous));
    }
}

/* A byte with no token is the unknown one, or is left out if there is none. */
static void list_bytes(merging *m, const tg_tokenizer *t, tg_string word) {
    const int32_t *byte_ids = t->tables[TG_BYTE_IDS].items;
    bool was_unknown = false;
    for (int64_t at = 0; at < word.length; at++) {
        int32_t id = byte_ids[(uint8_t)word.data[at]];
        bool is_unknown = id < 0;
        if (is_unknown) id = was_unknown && t->settings.fuses_unknown ? TG_NO_ID : t->settings.unknown_id;
        was_unknown = is_unknown;
        if (id < 0) continue;
        m->symbols[m->count] = (symbol){id, m->count - 1, m->count + 1};
        m->count++;
    }
}

bool tg_merge_bytes(tg_encoder *e, tg_string word) {
    if (word.length > tg_min(e->longest_word, INT32_MAX)) return tg_run_out_of_room(e);
    const tg_token_table *tables = e->tokenizer->tables;
    uint64_t *tournament = e->merging;
    merging m = {tables[TG_MERGES], TG_ITEMS_IN(tables[TG_MERGED_IDS], int32_t), tournament,
                 (symbol *)(tournament + 2 * word.length), 0};
    list_bytes(&m, e->tokenizer, word);
    if (m.count > 1) merge_all(&m, tables[TG_MERGED_IDS].items);
    for (int32_t i = 0; i < m.count; i = m.symbols[i].next)
        if (!tg_add_id(e, m.symbols[i].id)) return false;
    return true;
}

bool tg_encode_byte_pairs(tg_encoder *e, tg_string word) {
    int64_t end = 0;
    int32_t id = tg_take_longest(e->tokenizer->tables[TG_WORDS], 0, word, &end);
    return end == word.length ? tg_add_id(e, id) : tg_merge_bytes(e, word);
}
