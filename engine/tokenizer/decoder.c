/* The decoder. Those that are supported treat each token alone, so each one's text is worked out here, once. */
#include <string.h>

#include "engine/tokenizer/loader.h"
#include "runtime/routines/text/utf.h"

typedef struct decoder {
    const tg_tokenizer_loader *loader;
    bool is_byte_level, has_prefix, cleans_up;
    tg_string prefix;
    tg_text bytes;
} decoder;

/* In place, in the text from `start` on. No replacement is longer than what it replaces. */
static void replace_all(tg_text *text, size_t start, const char *from, const char *to) {
    size_t from_length = strlen(from), written = start;
    for (size_t at = start; at < text->length;) {
        if (text->length - at < from_length || memcmp(text->chars + at, from, from_length) != 0) {
            text->chars[written++] = text->chars[at++];
            continue;
        }
        for (const char *c = to; *c; c++) text->chars[written++] = *c;
        at += from_length;
    }
    text->length = written;
}

static void clean_up(tg_text *text, size_t start) {
    static const char *const changes[][2] = {{" .", "."},   {" ?", "?"},     {" !", "!"},    {" ,", ","},
                                             {" ' ", "'"},  {" n't", "n't"}, {" 'm", "'m"},  {" do not", " don't"},
                                             {" 's", "'s"}, {" 've", "'ve"}, {" 're", "'re"}};
    if (text->length == start || !memchr(text->chars + start, ' ', text->length - start)) return;
    for (int i = 0; i < TG_COUNT(changes); i++) replace_all(text, start, changes[i][0], changes[i][1]);
}

static void write_word_piece(decoder *d, tg_string token, bool is_first) {
    size_t start = d->bytes.length;
    bool continues = !is_first && d->has_prefix && token.length >= d->prefix.length &&
                     !memcmp(token.data, d->prefix.data, (size_t)d->prefix.length);
    int64_t skipped = continues ? d->prefix.length : 0;
    if (!is_first && !continues) tg_text_append(&d->bytes, " ", 1);
    tg_text_append(&d->bytes, token.data + skipped, (size_t)(token.length - skipped));
    if (d->cleans_up) clean_up(&d->bytes, start);
}

static tg_spelling spell(decoder *d, const tg_vocabulary_entry *entry) {
    tg_spelling s = {(int32_t)d->bytes.length, (int32_t)d->bytes.length, 0};
    if (!entry) return s;
    /* `tokenizers` goes by the text, so a special token that the normalizer changes is not skipped. */
    const tg_vocabulary_entry *namesake = tg_find_vocabulary_entry(d->loader, entry->text);
    s.flags = TG_IS_TOKEN | (namesake && namesake->is_special ? TG_IS_SPECIAL : 0);
    if (d->is_byte_level) {
        tg_string bytes = entry->text;
        tg_bytes_of_token(d->loader->arena, entry->text, &bytes);
        tg_text_append(&d->bytes, bytes.data, (size_t)bytes.length);
        s.later = (int32_t)d->bytes.length;
        s.flags |= TG_ALWAYS_AS_FIRST | (tg_is_utf8(bytes) ? 0 : TG_IS_PART_OF_CHARACTER);
    } else {
        write_word_piece(d, entry->text, true);
        s.later = (int32_t)d->bytes.length;
        write_word_piece(d, entry->text, false);
    }
    return s;
}

/* With none, tokens are joined by spaces. */
static void read_options(tg_field f, decoder *d) {
    if (!f.json) return;
    d->is_byte_level = tg_field_choice(tg_field_member(f, "type"), "WordPiece|ByteLevel");
    tg_field_expect_only(f, d->is_byte_level ? "type|add_prefix_space|trim_offsets|use_regex" : "type|prefix|cleanup");
    if (d->is_byte_level) return;
    d->has_prefix = true;
    d->prefix = tg_field_string(tg_field_member(f, "prefix"));
    d->cleans_up = tg_field_flag(f, "cleanup", true);
}

void tg_read_decoder(tg_field f) {
    tg_tokenizer_loader *l = f.loader;
    decoder d = {.loader = l, .bytes.arena = l->arena};
    read_options(f, &d);
    int64_t count = 1;
    for (int i = 0; i < l->entries.count; i++) count = tg_max(count, l->entries.items[i]->id + 2);
    const tg_vocabulary_entry **by_id = TG_NEW(l->arena, const tg_vocabulary_entry *, count);
    for (int i = 0; i < l->entries.count; i++) by_id[l->entries.items[i]->id] = l->entries.items[i];
    tg_spelling *spellings = TG_NEW(l->arena, tg_spelling, count);
    for (int64_t id = 0; id < count; id++) spellings[id] = spell(&d, by_id[id]);
    l->made.tables[TG_SPELLINGS] = (tg_token_table){spellings, count * (int64_t)sizeof *spellings};
    l->made.tables[TG_SPELLED_BYTES] = (tg_token_table){d.bytes.chars, (int64_t)d.bytes.length};
}
