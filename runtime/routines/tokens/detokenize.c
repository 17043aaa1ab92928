/* The detokenize routine. Its inputs are ids, their splits and the tokenizer, and its integer is whether to skip
 * special tokens. All that a decoder does to one token was done when the tokenizer was loaded. */
#include "runtime/routines/text/utf.h"
#include "runtime/routines/tokens/tokenizer.h"

enum { LONGEST_CHARACTER = 4 };

/* Bytes that may begin a character which later tokens end. */
typedef struct pending {
    char bytes[LONGEST_CHARACTER];
    int64_t count;
} pending;

/* What is no character becomes U+FFFD. */
static void write_first(tg_sink *sink, pending *p) {
    int64_t used = 0;
    tg_write_character(sink, TG_UTF8, tg_read_character(TG_UTF8, (tg_string){p->bytes, p->count}, &used));
    p->count -= used;
    for (int i = 0; i < p->count; i++) p->bytes[i] = p->bytes[used + i];
}

static void write_token(tg_sink *sink, pending *p, tg_string s, bool is_whole) {
    if (is_whole) {
        while (p->count && s.length) write_first(sink, p);
        tg_write(sink, s);
        return;
    }
    for (int64_t at = 0; at < s.length; at++) {
        p->bytes[p->count++] = s.data[at];
        if (p->count == LONGEST_CHARACTER) write_first(sink, p);
    }
}

static tg_string spell(tg_token_table bytes, const tg_spelling *token, bool is_first) {
    is_first |= (token->flags & TG_ALWAYS_AS_FIRST) != 0;
    int64_t end = tg_max(tg_min(is_first ? token->later : token[1].start, bytes.size_bytes), 0);
    int64_t begin = tg_max(tg_min(is_first ? token->start : token->later, end), 0);
    return (tg_string){(const char *)bytes.items + begin, end - begin};
}

static bool decode_row(const tg_routine_call *call, int64_t element, tg_sink *sink) {
    tg_token_table tables[TG_TOKENIZER_TABLE_COUNT];
    tg_find_tokenizer_tables(&call->inputs[2], tables);
    const tg_spelling *spellings = tables[TG_SPELLINGS].items;
    const int64_t *ids = call->inputs[0].data, id_count = TG_ITEMS_IN(tables[TG_SPELLINGS], tg_spelling) - 1;
    tg_row_range row = tg_input_row(call, element);
    pending p = {0};
    bool is_first = true;
    for (int64_t i = row.begin; i < row.end; i++) {
        if (ids[i] < 0) return tg_refuse(sink, "has the negative id %lld", (long long)ids[i]);
        int32_t flags = ids[i] < id_count ? spellings[ids[i]].flags : 0;
        if (!(flags & TG_IS_TOKEN) || (flags & TG_IS_SPECIAL && call->integers[0])) continue;
        write_token(sink, &p, spell(tables[TG_SPELLED_BYTES], &spellings[ids[i]], is_first),
                    !(flags & TG_IS_PART_OF_CHARACTER));
        is_first = false;
    }
    while (p.count) write_first(sink, &p);
    return tg_emit_written(sink);
}

bool tg_routine_detokenize(tg_routine_call *call) {
    tg_tokenizer tokenizer;
    return tg_open_tokenizer(call, &call->inputs[2], &tokenizer) &&
           tg_map_text(call, decode_row, call->outputs[0].count);
}
