/* The tokenize routine. Its inputs are the tokenizer and one or two tensors of strings, and its outputs are the ids,
 * for pairs their type ids, and the splits.
 *
 * To measure a text is to encode it, so that is done once, into scratch memory that nearly always suffices. The few
 * texts that need more are done again, with more. Then the rows are cut to length, and filled from the template. */
#include "runtime/routines/text/utf.h"
#include "runtime/routines/tokens/encoder.h"

enum { SIDES = 2, SPARE_ITEMS = 16, BUFFER_GROWTH = 3, USUAL_WORD_BYTES = 4096, BYTE_CYCLES = 20, TEXT_CYCLES = 100 };
enum { UNFINISHED = -1, MALFORMED = -2 };

typedef struct encoded {
    tg_string text;
    int32_t *ids;
    int64_t count; /* or one of the above */
} encoded;

typedef struct job {
    const tg_routine_call *call;
    tg_tokenizer tokenizer;
    const tg_template_item *items, *items_end;
    bool adds_special_tokens;
    int64_t special_count;
    int64_t most_ids; /* from the texts of one row */
    int64_t rows, sides;
    encoded *texts;      /* [rows, sides] */
    int64_t growth;      /* how many ids there is room for, for each byte */
    tg_encoder prepared; /* all but its memory */
} job;

/* ---- Encoding ---- */

static int64_t room_for(const job *j, int64_t length) { return (length + SPARE_ITEMS) * j->growth; }

static void encode_texts(const void *argument, int64_t begin, int64_t end, void *scratch) {
    const job *j = argument;
    tg_encoder e = j->prepared;
    e.merging = scratch;
    for (int i = 0; i < TG_TEXT_BUFFERS; i++)
        e.buffers[i] = (char *)scratch + e.longest_word * TG_MERGING_BYTES + i * e.buffer_bytes;
    for (encoded *own = j->texts + begin; own < j->texts + end; own++) {
        if (own->count != UNFINISHED) continue;
        own->count = MALFORMED;
        if (!tg_is_utf8(own->text)) continue;
        e.ids = own->ids;
        e.count = 0;
        e.capacity = room_for(j, own->text.length);
        e.lacks_room = false;
        tg_encode_text(&e, own->text);
        own->count = e.lacks_room ? UNFINISHED : e.count;
    }
}

static bool encode_unfinished(tg_routine_call *call, job *j, int64_t longest_word) {
    int64_t count = j->rows * j->sides, room = 0, longest = 0;
    for (const encoded *own = j->texts; own < j->texts + count; own++) {
        if (own->count != UNFINISHED) continue;
        room += room_for(j, own->text.length);
        longest = tg_max(longest, own->text.length);
    }
    if (!room) return true;
    int32_t *ids = call->scratch(call, room * (int64_t)sizeof *ids);
    if (!ids) return false;
    for (encoded *own = j->texts; own < j->texts + count; own++) {
        if (own->count != UNFINISHED) continue;
        own->ids = ids;
        ids += room_for(j, own->text.length);
    }
    tg_encoder *e = &j->prepared;
    e->buffer_bytes = (BUFFER_GROWTH * room_for(j, longest) / TG_CACHE_LINE_BYTES + 1) * TG_CACHE_LINE_BYTES;
    e->longest_word = j->tokenizer.settings.is_byte_level ? tg_min(longest_word, room_for(j, longest)) : 0;
    return call->parallel(call, encode_texts, j, count, TEXT_CYCLES + BYTE_CYCLES * (room / count),
                          e->longest_word * TG_MERGING_BYTES + TG_TEXT_BUFFERS * e->buffer_bytes);
}

static bool encode_all(tg_routine_call *call, job *j) {
    static const int growths[] = {1, 1, 4, 16, 64};
    j->texts = call->scratch(call, j->rows * j->sides * (int64_t)sizeof *j->texts);
    if (!j->texts) return false;
    for (int64_t row = 0; row < j->rows; row++)
        for (int side = 0; side < j->sides; side++) {
            const tg_view *strings = &call->inputs[1 + side];
            tg_string text = tg_strings_of(strings)[row * tg_step_of(strings)];
            j->texts[row * j->sides + side] = (encoded){text, NULL, UNFINISHED};
        }
    /* How a pair is cut depends on the full lengths. */
    bool needs_all =
        j->sides > 1 || j->tokenizer.settings.truncates_left || j->tokenizer.settings.truncation != TG_LONGEST_FIRST;
    j->prepared = (tg_encoder){.tokenizer = &j->tokenizer, .enough = needs_all ? INT64_MAX : j->most_ids};
    for (int round = 0; round < TG_COUNT(growths); round++) {
        j->growth = growths[round];
        if (!encode_unfinished(call, j, round ? INT64_MAX : USUAL_WORD_BYTES)) return false;
    }
    return true;
}

/* ---- Truncation ---- */

static void keep(const job *j, encoded *text, int64_t count) {
    if (j->tokenizer.settings.truncates_left) text->ids += text->count - count;
    text->count = count;
}

/* False if the text that may be cut is too short. */
static bool truncate_row(const job *j, encoded *row) {
    int64_t excess = row[0].count + (j->sides > 1 ? row[1].count : 0) - j->most_ids;
    if (excess <= 0) return true;
    int32_t strategy = j->most_ids ? j->tokenizer.settings.truncation : TG_LONGEST_FIRST;
    if (strategy == TG_LONGEST_FIRST) {
        encoded *longer = row;
        int64_t kept = 0;
        if (j->sides > 1) {
            encoded *shorter = row + (row[0].count > row[1].count);
            longer = row + (shorter == row);
            kept = tg_min(shorter->count, j->most_ids / 2);
            keep(j, shorter, kept);
        }
        keep(j, longer, j->most_ids - kept);
        return true;
    }
    int side = strategy == TG_ONLY_SECOND;
    if (side == j->sides || row[side].count <= excess) return false;
    keep(j, &row[side], row[side].count - excess);
    return true;
}

/* ---- Rows ---- */

/* NULL for a special token. */
static const encoded *text_of(const job *j, int64_t row, const tg_template_item *item) {
    return item->id >= 0 ? NULL : &j->texts[row * j->sides + (j->sides > 1 && item->id == TG_SECOND_TEXT)];
}

static bool measure_row(tg_routine_call *call, const job *j, int64_t row, int64_t *splits) {
    encoded *own = &j->texts[row * j->sides];
    for (int side = 0; side < j->sides; side++)
        if (own[side].count < 0)
            return call->fail(call, "element %lld%s %s", (long long)row, side ? " of the second texts" : "",
                              own[side].count == MALFORMED ? "is not UTF-8" : "grows too long as it is normalised");
    if (!truncate_row(j, own))
        return call->fail(call, "element %lld is too long, and cutting only its %s text cannot make it fit",
                          (long long)row, j->tokenizer.settings.truncation == TG_ONLY_SECOND ? "second" : "first");
    splits[row + 1] = splits[row] + j->special_count;
    for (const tg_template_item *item = j->items; item < j->items_end; item++)
        if (item->id < 0) splits[row + 1] += text_of(j, row, item)->count;
    return true;
}

static void fill_rows(const void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const job *j = argument;
    const tg_view *outputs = j->call->outputs;
    int64_t *ids = outputs[0].data, *type_ids = j->sides > 1 ? outputs[1].data : NULL;
    int64_t at = ((const int64_t *)outputs[j->sides].data)[begin];
    for (int64_t row = begin; row < end; row++)
        for (const tg_template_item *item = j->items; item < j->items_end; item++) {
            const encoded *text = text_of(j, row, item);
            const int32_t *from = text ? text->ids : &item->id;
            int64_t count = text ? text->count : j->adds_special_tokens;
            for (int64_t i = 0; i < count; i++) ids[at + i] = from[i];
            for (int64_t i = 0; type_ids && i < count; i++) type_ids[at + i] = item->type_id;
            at += count;
        }
}

static bool plan(tg_routine_call *call, job *j) {
    tg_token_table template = j->tokenizer.tables[j->sides > 1 ? TG_PAIR_TEMPLATE : TG_SINGLE_TEMPLATE];
    j->items = template.items;
    j->items_end = j->items + TG_ITEMS_IN(template, tg_template_item);
    j->adds_special_tokens = call->integers[TG_ADDS_SPECIAL_TOKENS];
    for (const tg_template_item *item = j->items; item < j->items_end; item++)
        j->special_count += item->id >= 0 && j->adds_special_tokens;
    int64_t given = call->integers[TG_MAX_LENGTH], max_length = given ? given : j->tokenizer.settings.max_length;
    j->most_ids = max_length < 0 ? INT64_MAX : max_length - j->special_count;
    return j->most_ids >= 0 || call->fail(call, "a max_length of %lld has no room for the %lld special tokens",
                                          (long long)max_length, (long long)j->special_count);
}

bool tg_routine_tokenize(tg_routine_call *call) {
    const tg_view *last = &call->outputs[call->output_count - 1];
    job j = {.call = call, .rows = last->count - 1, .sides = call->input_count - 1};
    if (!tg_open_tokenizer(call, call->inputs, &j.tokenizer) || !plan(call, &j) || !encode_all(call, &j)) return false;
    int64_t *splits = last->data;
    splits[0] = 0;
    for (int64_t row = 0; row < j.rows; row++)
        if (!measure_row(call, &j, row, splits)) return false;
    for (int i = 0; i < j.sides; i++)
        if (!call->allocate(call, i, &splits[j.rows])) return false;
    return !j.rows || call->parallel(call, fill_rows, &j, j.rows, SPARE_ITEMS + splits[j.rows] / j.rows, 0);
}
