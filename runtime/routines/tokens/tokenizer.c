#include "runtime/routines/tokens/tokenizer.h"

static bool are_known(const tg_steps *steps, int kind_count) {
    if (steps->count < 0 || steps->count > TG_MOST_STEPS) return false;
    for (int i = 0; i < steps->count; i++)
        if (steps->kinds[i] < 0 || steps->kinds[i] >= kind_count) return false;
    return true;
}

bool tg_find_tokenizer_tables(const tg_view *vector, tg_token_table *out_tables) {
    enum { WORD_BYTES = sizeof(int64_t) };
    const tg_tokenizer_header *header = vector->data;
    int64_t word = sizeof *header / WORD_BYTES;
    for (int i = 0; i < TG_TOKENIZER_TABLE_COUNT; i++) {
        int64_t size_bytes = header->size_bytes[i];
        if (size_bytes < 0 || size_bytes > (vector->count - word) * WORD_BYTES) return false;
        out_tables[i] = (tg_token_table){(const int64_t *)vector->data + word, size_bytes};
        word += (size_bytes + WORD_BYTES - 1) / WORD_BYTES;
    }
    return true;
}

static bool has_node(tg_token_table trie, int64_t node) { return node >= 0 && node < TG_ITEMS_IN(trie, tg_trie_node); }

static bool is_sound(const tg_tokenizer *t) {
    return t->settings.format == TG_TOKENIZER_FORMAT && are_known(&t->settings.normalizers, TG_NORMALIZER_COUNT) &&
           are_known(&t->settings.splitters, TG_SPLITTER_COUNT) &&
           has_node(t->tables[TG_WORDS], t->settings.continuation) && has_node(t->tables[TG_RAW_ADDED], 0) &&
           has_node(t->tables[TG_NORMALIZED_ADDED], 0) &&
           (!t->settings.is_byte_level || TG_ITEMS_IN(t->tables[TG_BYTE_IDS], int32_t) > UINT8_MAX);
}

bool tg_open_tokenizer(tg_routine_call *call, const tg_view *vector, tg_tokenizer *out_tokenizer) {
    if ((size_t)vector->count >= sizeof(tg_tokenizer_header) / sizeof(int64_t)) {
        out_tokenizer->settings = ((const tg_tokenizer_header *)vector->data)->settings;
        if (tg_find_tokenizer_tables(vector, out_tokenizer->tables) && is_sound(out_tokenizer)) return true;
    }
    return call->fail(call, "the tokenizer is not one that this version's load_tokenizer made");
}
