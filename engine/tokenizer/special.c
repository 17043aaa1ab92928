/* The tokens that do not come from the model: added ones, which are found in the text, and the post_processor's. */
#include "engine/tokenizer/loader.h"

/* ---- Added tokens ---- */

enum { LONGEST_ADDED_BYTES = 4096 };

static tg_string normalized(tg_field f, tg_string text) {
    enum { MOST_GROWTH = 64 };
    tg_arena *scratch = tg_arena_child(f.loader->arena);
    tg_encoder e = {.tokenizer = &f.loader->made, .buffer_bytes = text.length * MOST_GROWTH};
    for (int i = 0; i < TG_PREFIX_BUFFER; i++) e.buffers[i] = TG_NEW(scratch, char, e.buffer_bytes);
    if (!tg_normalize(&e, &text) || !text.length) tg_field_refuse(f, "does not survive the normalizer");
    text.data = tg_arena_copy(f.loader->arena, text.data, (size_t)text.length);
    tg_arena_deinit(scratch);
    return text;
}

static int32_t read_flags(tg_field token) {
    return (tg_field_flag(token, "lstrip", false) ? TG_STRIPS_LEFT : 0) |
           (tg_field_flag(token, "rstrip", false) ? TG_STRIPS_RIGHT : 0) |
           (tg_field_flag(token, "single_word", false) ? TG_IS_SINGLE_WORD : 0);
}

/* As in `tokenizers`, the id that is written does not count: a token has the model's, or else the next. */
void tg_read_added_tokens(tg_field list) {
    tg_tokenizer_loader *l = list.loader;
    tg_trie_keys keys[2] = {0};
    tg_map seen = {0};
    int32_t next_id = l->entries.count;
    for (int i = 0, count = list.json ? tg_field_count(list) : 0; i < count; i++) {
        tg_field token = tg_field_item(list, i);
        tg_field_expect_only(token, "id|content|single_word|lstrip|rstrip|normalized|special");
        tg_field_id(tg_field_member(token, "id"));
        tg_string text = tg_field_string(tg_field_member(token, "content"));
        if (!text.length) continue;
        if (text.length > LONGEST_ADDED_BYTES) tg_field_refuse(token, "has more than %d bytes", LONGEST_ADDED_BYTES);
        void **earlier = tg_map_at(l->arena, &seen, text.data, (size_t)text.length);
        if (*earlier) tg_field_refuse(token, "adds \"%s\" again", text.data);
        const tg_vocabulary_entry *known = tg_find_vocabulary_entry(l, text);
        tg_vocabulary_entry *entry = *earlier = tg_add_vocabulary_entry(l, text, known ? known->id : next_id++);
        if (entry->id >> TG_ID_BITS) tg_field_refuse(token, "makes too many tokens");
        entry->is_special = tg_field_flag(token, "special", false);
        bool is_normalized = tg_field_flag(token, "normalized", !entry->is_special);
        if (is_normalized) entry->text = normalized(token, text);
        tg_trie_key key = {entry->text, entry->id << TG_ADDED_FLAG_BITS | read_flags(token),
                           entry->is_special ? i : count + i};
        TG_PUSH(l->arena, &keys[is_normalized], key);
    }
    l->made.tables[TG_RAW_ADDED] = tg_build_trie(l->arena, keys[0]);
    l->made.tables[TG_NORMALIZED_ADDED] = tg_build_trie(l->arena, keys[1]);
}

/* ---- Post-processors, all of which become templates ---- */

enum { LONGEST_TEMPLATE = 4096 };
typedef TG_LIST(tg_template_item) template;

static void set_template(tg_tokenizer_loader *l, tg_tokenizer_table which, const tg_template_item *items, int count) {
    size_t size_bytes = (size_t)count * sizeof *items;
    l->made.tables[which] = (tg_token_table){tg_arena_copy(l->arena, items, size_bytes), (int64_t)size_bytes};
}

static void read_template_piece(tg_field piece, tg_field special_tokens, bool is_pair, template *items) {
    tg_arena *arena = piece.loader->arena;
    bool is_text = tg_field_member(piece, "Sequence").json;
    const char *kind = is_text ? "Sequence" : "SpecialToken";
    tg_field_expect_only(piece, kind);
    piece = tg_field_member(piece, kind);
    tg_field_expect_only(piece, "id|type_id");
    tg_field name = tg_field_member(piece, "id");
    int32_t type_id = tg_field_natural(tg_field_member(piece, "type_id"), INT32_MAX);
    if (is_text) {
        int32_t text = tg_field_choice(name, is_pair ? "A|B" : "A") ? TG_SECOND_TEXT : TG_FIRST_TEXT;
        TG_PUSH(arena, items, (tg_template_item){text, type_id});
        return;
    }
    tg_field token = tg_field_member(special_tokens, tg_field_string(name).data);
    tg_field_expect_only(token, "id|ids|tokens");
    tg_field ids = tg_field_member(token, "ids");
    for (int i = 0; i < tg_field_count(ids); i++)
        TG_PUSH(arena, items, (tg_template_item){tg_field_id(tg_field_item(ids, i)), type_id});
}

static void read_template(tg_field f, const char *key, tg_tokenizer_table which) {
    tg_field pieces = tg_field_member(f, key), special_tokens = tg_field_member(f, "special_tokens");
    template items = {0};
    for (int i = 0; i < tg_field_count(pieces); i++) {
        read_template_piece(tg_field_item(pieces, i), special_tokens, which == TG_PAIR_TEMPLATE, &items);
        if (items.count > LONGEST_TEMPLATE) tg_field_refuse(pieces, "has more than %d tokens", LONGEST_TEMPLATE);
    }
    if (!items.count) tg_field_refuse(pieces, "is empty");
    set_template(f.loader, which, items.items, items.count);
}

static void read_bert_processing(tg_field f, bool is_roberta) {
    tg_field_expect_only(f, is_roberta ? "type|cls|sep|trim_offsets|add_prefix_space" : "type|cls|sep");
    int32_t cls = tg_field_id(tg_field_item(tg_field_member(f, "cls"), 1));
    int32_t sep = tg_field_id(tg_field_item(tg_field_member(f, "sep"), 1));
    const tg_template_item bert[] = {{cls, 0}, {TG_FIRST_TEXT, 0}, {sep, 0}, {TG_SECOND_TEXT, 1}, {sep, 1}};
    const tg_template_item roberta[] = {{cls, 0}, {TG_FIRST_TEXT, 0},  {sep, 0},
                                        {sep, 0}, {TG_SECOND_TEXT, 0}, {sep, 0}};
    set_template(f.loader, TG_SINGLE_TEMPLATE, bert, 3);
    set_template(f.loader, TG_PAIR_TEMPLATE, is_roberta ? roberta : bert,
                 is_roberta ? TG_COUNT(roberta) : TG_COUNT(bert));
}

/* Recurses as deep as the JSON parser lets it nest. */
static void read_processor(tg_field f) {
    enum { TEMPLATE, BERT, ROBERTA, BYTE_LEVEL, SEQUENCE };
    int type = tg_field_choice(tg_field_member(f, "type"),
                               "TemplateProcessing|BertProcessing|RobertaProcessing|ByteLevel|Sequence");
    if (type == SEQUENCE) {
        tg_field_expect_only(f, "type|processors");
        tg_field list = tg_field_member(f, "processors");
        for (int i = 0; i < tg_field_count(list); i++) read_processor(tg_field_item(list, i));
    } else if (type == BYTE_LEVEL) { /* which changes only offsets */
        tg_field_expect_only(f, "type|add_prefix_space|trim_offsets|use_regex");
    } else if (f.loader->made.tables[TG_SINGLE_TEMPLATE].items) {
        tg_field_refuse(f, "is the second to add tokens, and only one is supported");
    } else if (type == TEMPLATE) {
        tg_field_expect_only(f, "type|single|pair|special_tokens");
        read_template(f, "single", TG_SINGLE_TEMPLATE);
        read_template(f, "pair", TG_PAIR_TEMPLATE);
    } else {
        read_bert_processing(f, type == ROBERTA);
    }
}

void tg_read_post_processor(tg_field f) {
    static const tg_template_item plain[] = {{TG_FIRST_TEXT, 0}, {TG_SECOND_TEXT, 1}};
    if (f.json) read_processor(f);
    if (f.loader->made.tables[TG_SINGLE_TEMPLATE].items) return;
    set_template(f.loader, TG_SINGLE_TEMPLATE, plain, 1);
    set_template(f.loader, TG_PAIR_TEMPLATE, plain, 2);
}
