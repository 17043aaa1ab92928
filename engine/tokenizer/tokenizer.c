/* The file as a whole: parsing it, its limits on length, and packing the tables into one vector. */
#include "engine/tokenizer/tokenizer.h"

#include <inttypes.h>
#include <string.h>

#include "engine/files/json_tree.h"
#include "engine/tokenizer/loader.h"
#include "ir/support/mapping.h"
#include "runtime/routines/text/utf.h"

/* Keeps every position within 32 bits. */
enum { LARGEST_FILE_BYTES = 1 << 27, WORD_BYTES = sizeof(int64_t) };

/* json-c would cut a key short there. */
static bool has_escaped_nul(tg_string s) {
    static const char escape[] = "\\u0000";
    for (int64_t at = 0; at + (int64_t)sizeof escape <= s.length; at++) {
        if (s.data[at] != '\\') continue;
        if (!memcmp(s.data + at++, escape, sizeof escape - 1)) return true;
    }
    return false;
}

static tg_field parse(tg_tokenizer_loader *l) {
    tg_field file = {l, NULL, ""};
    const tg_mapping *mapping = tg_mapping_open(l->arena, l->path);
    tg_string text = {(const char *)mapping->bytes, (int64_t)mapping->size_bytes};
    if (text.length > LARGEST_FILE_BYTES) tg_field_refuse(file, "has more than %d bytes", LARGEST_FILE_BYTES);
    if (!tg_is_utf8(text)) tg_field_fail(file, "is not UTF-8");
    if (has_escaped_nul(text)) tg_field_refuse(file, "has \\u0000 in a string, which is not supported");
    tg_json_text json = tg_json_parse(l->arena, text, JSON_TOKENER_DEFAULT_DEPTH);
    if (json.problem) tg_field_fail(file, "is not JSON: at byte %" PRId64 ": %s", json.offset, json.problem);
    file.json = json.root;
    return file;
}

/* The stride concerns only what is cut off. */
static void read_truncation(tg_field f) {
    tg_tokenizer_settings *settings = &f.loader->made.settings;
    settings->max_length = -1;
    if (!f.json) return;
    tg_field_expect_only(f, "max_length|strategy|direction|stride");
    tg_field direction = tg_field_member(f, "direction");
    settings->max_length = tg_field_natural(tg_field_member(f, "max_length"), INT32_MAX);
    settings->truncation = tg_field_choice(tg_field_member(f, "strategy"), "LongestFirst|OnlyFirst|OnlySecond");
    settings->truncates_left = direction.json && tg_field_choice(direction, "Right|Left");
}

static int64_t words_in(tg_token_table table) { return (table.size_bytes + WORD_BYTES - 1) / WORD_BYTES; }

static tg_tensor *pack(tg_arena *arena, const tg_tokenizer *made) {
    int64_t count = sizeof(tg_tokenizer_header) / WORD_BYTES;
    for (int i = 0; i < TG_TOKENIZER_TABLE_COUNT; i++) count += words_in(made->tables[i]);
    tg_tensor *vector =
        tg_arena_own_tensor(arena, tg_tensor_create(TG_I64, 1, &count, NULL, &arena->allocator, &arena->trap->error));
    tg_tokenizer_header *header = tg_tensor_data(vector);
    header->settings = made->settings;
    int64_t *next = (int64_t *)(header + 1);
    for (int i = 0; i < TG_TOKENIZER_TABLE_COUNT; next += words_in(made->tables[i++])) {
        header->size_bytes[i] = made->tables[i].size_bytes;
        tg_put_string((char *)next, (tg_string){made->tables[i].items, made->tables[i].size_bytes});
    }
    return vector;
}

/* Rows are ragged, so the padding is not read. */
tg_tensor *tg_read_tokenizer(tg_arena *arena, const char *path) {
    tg_tokenizer_loader l = {.arena = tg_arena_child(arena), .path = path, .made.settings.format = TG_TOKENIZER_FORMAT};
    tg_field file = parse(&l), model = tg_field_member(file, "model"), version = tg_field_member(file, "version");
    if (!model.json) tg_field_fail(file, "is not a tokenizer.json: it has no \"model\"");
    tg_field_expect_only(file, "version|truncation|padding|added_tokens|normalizer|pre_tokenizer|post_processor|"
                               "decoder|model");
    if (version.json) tg_field_choice(version, "1.0");
    read_truncation(tg_field_member(file, "truncation"));
    tg_read_normalizer(tg_field_member(file, "normalizer"));
    tg_read_pre_tokenizer(tg_field_member(file, "pre_tokenizer"));
    tg_read_tokenizer_model(model);
    tg_read_added_tokens(tg_field_member(file, "added_tokens"));
    tg_read_post_processor(tg_field_member(file, "post_processor"));
    tg_read_decoder(tg_field_member(file, "decoder"));
    tg_tensor *vector = pack(arena, &l.made);
    tg_arena_deinit(l.arena);
    return vector;
}
