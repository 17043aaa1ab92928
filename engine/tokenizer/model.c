/* The model: its vocabulary, and the tables that WordPiece and BPE search. */
#include <string.h>

#include "engine/tokenizer/loader.h"
#include "runtime/routines/tokens/characters.h"

enum { BYTE_VALUES = 256, SOFT_HYPHEN = 0xAD };

tg_vocabulary_entry *tg_add_vocabulary_entry(tg_tokenizer_loader *l, tg_string text, int32_t id) {
    tg_vocabulary_entry *entry = tg_arena_copy(l->arena, &(tg_vocabulary_entry){text, id, false}, sizeof *entry);
    *tg_map_at(l->arena, &l->entries_by_text, text.data, (size_t)text.length) = entry;
    TG_PUSH(l->arena, &l->entries, entry);
    return entry;
}

const tg_vocabulary_entry *tg_find_vocabulary_entry(const tg_tokenizer_loader *l, tg_string text) {
    return tg_map_get(&l->entries_by_text, text.data, (size_t)text.length);
}

static void read_vocabulary(tg_field f) {
    tg_field_expect(f, json_type_object);
    struct json_object_iterator member = json_object_iter_begin(f.json);
    for (int left = json_object_object_length(f.json); left > 0; left--, json_object_iter_next(&member)) {
        const char *token = json_object_iter_peek_name(&member);
        json_object *json = json_object_iter_peek_value(&member);
        int64_t id = json_object_is_type(json, json_type_int) ? json_object_get_int64(json) : -1;
        if (id < 0 || id >> TG_ID_BITS) id = tg_field_id(tg_field_member(f, token));
        tg_add_vocabulary_entry(f.loader, (tg_string){token, (int64_t)strlen(token)}, (int32_t)id);
    }
}

static int32_t id_of(tg_field f, tg_string token) {
    const tg_vocabulary_entry *entry = tg_find_vocabulary_entry(f.loader, token);
    if (!entry) tg_field_fail(f, "needs \"%.*s\", which is not in the vocabulary", (int)token.length, token.data);
    return entry->id;
}

/* ---- WordPiece ---- */

static void read_word_piece(tg_field f) {
    tg_tokenizer_loader *l = f.loader;
    tg_tokenizer_settings *settings = &l->made.settings;
    tg_field_expect_only(f, "type|vocab|unk_token|continuing_subword_prefix|max_input_chars_per_word");
    if (l->splits_into_bytes) tg_field_refuse(f, "is WordPiece, which is not supported after ByteLevel");
    read_vocabulary(tg_field_member(f, "vocab"));
    tg_field unknown = tg_field_member(f, "unk_token");
    settings->unknown_id = id_of(unknown, tg_field_string(unknown));
    settings->most_characters = tg_field_natural(tg_field_member(f, "max_input_chars_per_word"), INT32_MAX);

    tg_string prefix = tg_field_string(tg_field_member(f, "continuing_subword_prefix"));
    tg_trie_keys keys = {0};
    TG_PUSH(l->arena, &keys, (tg_trie_key){prefix, TG_NO_ID, 1}); /* has its node exist */
    for (int i = 0; i < l->entries.count; i++)
        TG_PUSH(l->arena, &keys, (tg_trie_key){l->entries.items[i]->text, l->entries.items[i]->id, 0});
    tg_token_table words = l->made.tables[TG_WORDS] = tg_build_trie(l->arena, keys);
    for (int64_t at = 0; at < prefix.length; at++)
        settings->continuation = (int32_t)tg_trie_child(words, settings->continuation, prefix.data[at]);
}

/* ---- Byte-level BPE ---- */

static bool is_visible(int32_t byte) {
    return (byte > ' ' && byte <= '~') || (byte > 0xA0 && byte < BYTE_VALUES && byte != SOFT_HYPHEN);
}

/* A byte that is visible in Latin-1 stands for itself, and the others have the code points from 256 on, in order. */
static int byte_of(int32_t character) {
    if (character < BYTE_VALUES) return is_visible(character) ? character : -1;
    for (int byte = 0; byte <= SOFT_HYPHEN; byte++)
        if (!is_visible(byte) && character-- == BYTE_VALUES) return byte;
    return -1;
}

bool tg_bytes_of_token(tg_arena *arena, tg_string token, tg_string *out_bytes) {
    char *bytes = TG_NEW(arena, char, token.length);
    int64_t count = 0;
    for (int64_t at = 0; at < token.length;) {
        int byte = byte_of(tg_take_character(token, &at));
        if (byte < 0) return false;
        bytes[count++] = (char)byte;
    }
    *out_bytes = (tg_string){bytes, count};
    return true;
}

/* As "a b", or as ["a", "b"]. */
static void read_merge(tg_field f, tg_string *out_left, tg_string *out_right) {
    if (json_object_is_type(f.json, json_type_array)) {
        if (tg_field_count(f) != 2) tg_field_fail(f, "is not two tokens");
        *out_left = tg_field_string((tg_field){f.loader, json_object_array_get_idx(f.json, 0), f.name});
        *out_right = tg_field_string((tg_field){f.loader, json_object_array_get_idx(f.json, 1), f.name});
        return;
    }
    tg_string both = tg_field_string(f);
    const char *space = strchr(both.data, ' ');
    if (!space || strchr(space + 1, ' ')) tg_field_fail(f, "is not two tokens");
    *out_left = (tg_string){both.data, space - both.data};
    *out_right = (tg_string){space + 1, both.length - out_left->length - 1};
}

static void read_merges(tg_field list) {
    tg_tokenizer_loader *l = list.loader;
    int count = tg_field_count(list);
    if (count >= (1 << TG_RANK_BITS) - 1) tg_field_refuse(list, "has too many items: %d", count);
    int64_t slot_count = 1;
    while (slot_count <= 2 * (int64_t)count) slot_count *= 2;
    uint64_t *slots = TG_NEW(l->arena, uint64_t, slot_count);
    int32_t *merged_ids = TG_NEW(l->arena, int32_t, count);
    l->made.tables[TG_MERGES] = (tg_token_table){slots, slot_count * (int64_t)sizeof *slots};
    l->made.tables[TG_MERGED_IDS] = (tg_token_table){merged_ids, count * (int64_t)sizeof *merged_ids};
    tg_text joined = {.arena = l->arena};
    for (int rank = 0; rank < count; rank++) {
        tg_field merge = tg_field_item(list, rank);
        tg_string left, right;
        read_merge(merge, &left, &right);
        int32_t left_id = id_of(merge, left), right_id = id_of(merge, right);
        uint64_t key = tg_merge_key(left_id, right_id);
        slots[tg_find_merge(l->made.tables[TG_MERGES], key)] = key + 1 + (uint64_t)rank;
        joined.length = 0;
        tg_text_append(&joined, left.data, (size_t)left.length);
        tg_text_append(&joined, right.data, (size_t)right.length);
        merged_ids[rank] = id_of(merge, (tg_string){tg_text_string(&joined), (int64_t)joined.length});
    }
}

/* Most words of a text are such, and then need no merging. */
static tg_trie_keys those_that_merge_whole(tg_tokenizer_loader *l, tg_trie_keys words) {
    enum { LONGEST_WORD = 256 };
    int32_t id;
    tg_encoder e = {.tokenizer = &l->made,
                    .merging = tg_arena_array(l->arena, LONGEST_WORD, TG_MERGING_BYTES),
                    .longest_word = LONGEST_WORD,
                    .ids = &id,
                    .capacity = 1};
    int kept = 0;
    for (int i = 0; i < words.count; i++) {
        e.count = 0;
        if (tg_merge_bytes(&e, words.items[i].text) && e.count && id == words.items[i].value)
            words.items[kept++] = words.items[i];
    }
    words.count = kept;
    return words;
}

static tg_trie_keys list_words(tg_tokenizer_loader *l) {
    tg_trie_keys words = {0};
    for (int i = 0; i < l->entries.count; i++) {
        tg_trie_key word = {.value = l->entries.items[i]->id};
        if (tg_bytes_of_token(l->arena, l->entries.items[i]->text, &word.text)) TG_PUSH(l->arena, &words, word);
    }
    return words;
}

/* The unknown token need exist only if some byte has none. */
static void index_bytes(tg_field unknown, tg_trie_keys words) {
    tg_tokenizer *made = &unknown.loader->made;
    int32_t *ids = TG_NEW(unknown.loader->arena, int32_t, BYTE_VALUES);
    for (int byte = 0; byte < BYTE_VALUES; byte++) ids[byte] = TG_NO_ID;
    int missing = BYTE_VALUES;
    for (int i = 0; i < words.count; i++) {
        if (words.items[i].text.length != 1) continue;
        ids[(uint8_t)words.items[i].text.data[0]] = words.items[i].value;
        missing--;
    }
    made->tables[TG_BYTE_IDS] = (tg_token_table){ids, BYTE_VALUES * sizeof *ids};
    made->settings.unknown_id = missing && unknown.json ? id_of(unknown, tg_field_string(unknown)) : TG_NO_ID;
}

/* Refuses all but null, false, 0 and "". */
static void expect_unused(tg_field model, const char *key) {
    tg_field f = tg_field_member(model, key);
    if (json_object_get_boolean(f.json) || json_object_is_type(f.json, json_type_array) ||
        json_object_is_type(f.json, json_type_object))
        tg_field_refuse(f, "is %s, which is not supported", json_object_to_json_string(f.json));
}

static void read_byte_pairs(tg_field f) {
    tg_tokenizer_loader *l = f.loader;
    tg_field_expect_only(f, "type|vocab|merges|unk_token|fuse_unk|ignore_merges|dropout|byte_fallback|"
                            "continuing_subword_prefix|end_of_word_suffix");
    expect_unused(f, "dropout");
    expect_unused(f, "byte_fallback");
    expect_unused(f, "continuing_subword_prefix");
    expect_unused(f, "end_of_word_suffix");
    if (!l->splits_into_bytes) tg_field_refuse(f, "is BPE, which is supported only after the ByteLevel pre_tokenizer");
    read_vocabulary(tg_field_member(f, "vocab"));
    l->made.settings.is_byte_level = true;
    l->made.settings.fuses_unknown = tg_field_flag(f, "fuse_unk", false);
    read_merges(tg_field_member(f, "merges"));
    tg_trie_keys words = list_words(l);
    index_bytes(tg_field_member(f, "unk_token"), words);
    if (!tg_field_flag(f, "ignore_merges", false)) words = those_that_merge_whole(l, words);
    l->made.tables[TG_WORDS] = tg_build_trie(l->arena, words);
}

/* Old files do not give the type. */
void tg_read_tokenizer_model(tg_field f) {
    tg_field type = tg_field_member(f, "type");
    if (type.json ? tg_field_choice(type, "WordPiece|BPE") : tg_field_member(f, "merges").json != NULL)
        read_byte_pairs(f);
    else if (type.json || tg_field_member(f, "max_input_chars_per_word").json)
        read_word_piece(f);
    else
        tg_field_refuse(f, "is neither WordPiece nor BPE, which are supported");
}
