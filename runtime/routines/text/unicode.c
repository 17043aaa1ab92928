/* Strings as characters. */
#include "runtime/routines/text/utf.h"

static tg_encoding input_encoding(const tg_routine_call *call) {
    return (tg_encoding)call->integers[TG_INPUT_ENCODING];
}

static void write_output(const tg_routine_call *call, tg_sink *sink, int32_t character) {
    tg_write_character(sink, (tg_encoding)call->integers[TG_OUTPUT_ENCODING], character);
}

static int32_t replacement(const tg_routine_call *call) { return (int32_t)call->integers[TG_REPLACEMENT]; }

/* ---- Decoding ---- */

/* `original` is the bytes that the character came from, or empty if it stands in for them. */
typedef void character_taker(const tg_routine_call *call, tg_sink *sink, int32_t character, tg_string original);

static bool is_noncharacter(int32_t c) { return (c >= 0xFDD0 && c <= 0xFDEF) || (c & 0xFFFE) == 0xFFFE; }

static void note_offset(const tg_routine_call *call, const tg_sink *sink, int64_t offset) {
    if (sink->has_outputs && call->output_count == 3) ((int64_t *)call->outputs[1].data)[sink->count] = offset;
}

static inline bool decode_with(const tg_routine_call *call, int64_t element, tg_sink *sink, character_taker *take) {
    tg_string s = tg_input_string(call, 0, element);
    tg_encoding encoding = input_encoding(call);
    int64_t policy = call->integers[TG_ON_MALFORMED], lowest = call->integers[TG_REPLACES_CONTROLS] ? ' ' : 0;
    for (int64_t at = 0; at < s.length;) {
        int64_t begin = at;
        bool is_ascii = encoding == TG_UTF8 && !(s.data[at] & 0x80);
        int32_t character = is_ascii ? s.data[at++] : tg_read_character(encoding, s, &at);
        if (character == TG_MALFORMED && policy == TG_REFUSE_MALFORMED)
            return tg_refuse(sink, "is not valid %s at byte %lld", encoding == TG_UTF8 ? "UTF-8" : "Unicode",
                             (long long)begin);
        bool is_kept = character >= lowest;
        if (!is_kept && policy == TG_SKIP_MALFORMED) continue;
        note_offset(call, sink, begin);
        take(call, sink, is_kept ? character : replacement(call), tg_substring(s, begin, is_kept ? at - begin : 0));
    }
    return true;
}

static void take_code_point(const tg_routine_call *call, tg_sink *sink, int32_t character, tg_string original) {
    (void)original;
    if (sink->has_outputs) ((int32_t *)call->outputs[0].data)[sink->count] = character;
    sink->count++;
}

/* TensorFlow encodes what it has decoded, which replaces noncharacters. */
static void take_piece(const tg_routine_call *call, tg_sink *sink, int32_t character, tg_string original) {
    bool is_replaced = is_noncharacter(character) && call->integers[TG_ON_MALFORMED] == TG_REPLACE_MALFORMED;
    if (original.length && !is_replaced) {
        tg_emit_string(sink, original);
    } else {
        write_output(call, sink, replacement(call));
        tg_emit_written(sink);
    }
}

static void take_recoded(const tg_routine_call *call, tg_sink *sink, int32_t character, tg_string original) {
    (void)original;
    write_output(call, sink, character);
}

static bool decode(const tg_routine_call *call, int64_t element, tg_sink *sink) {
    return decode_with(call, element, sink, take_code_point);
}

static bool split(const tg_routine_call *call, int64_t element, tg_sink *sink) {
    return decode_with(call, element, sink, take_piece);
}

static bool transcode(const tg_routine_call *call, int64_t element, tg_sink *sink) {
    return decode_with(call, element, sink, take_recoded) && tg_emit_written(sink);
}

bool tg_routine_unicode_decode(tg_routine_call *call) { return tg_map_text_to_rows(call, decode); }
bool tg_routine_unicode_split(tg_routine_call *call) { return tg_map_text_to_rows(call, split); }
bool tg_routine_unicode_transcode(tg_routine_call *call) {
    return tg_map_text(call, transcode, call->outputs[0].count);
}

/* ---- Encoding ---- */

static bool encode(const tg_routine_call *call, int64_t element, tg_sink *sink) {
    const int32_t *code_points = call->inputs[0].data;
    int64_t policy = call->integers[TG_ON_MALFORMED];
    tg_row_range row = tg_input_row(call, element);
    for (int64_t at = row.begin; at < row.end; at++) {
        int32_t c = code_points[at];
        bool is_valid = tg_is_scalar_value(c) && !is_noncharacter(c);
        if (!is_valid && policy == TG_REFUSE_MALFORMED)
            return tg_refuse(sink, "has %d at position %lld, which is not a character", c, (long long)(at - row.begin));
        if (!is_valid && policy == TG_REPLACE_MALFORMED) c = replacement(call);
        if (c >= 0 && c <= TG_LAST_CODE_POINT) write_output(call, sink, c);
    }
    return tg_emit_written(sink);
}

bool tg_routine_unicode_encode(tg_routine_call *call) { return tg_map_text(call, encode, call->outputs[0].count); }

/* ---- Counting, in which every byte but a continuation begins a character ---- */

static bool count_characters(const tg_routine_call *call, int64_t element, tg_sink *sink) {
    (void)sink;
    tg_string s = tg_input_string(call, 0, element);
    int64_t count = 0;
    for (int64_t at = 0; at < s.length; at++) count += !tg_is_continuation(s.data[at]);
    ((int64_t *)call->outputs[0].data)[element] = count;
    return true;
}

bool tg_routine_utf8_length(tg_routine_call *call) {
    return tg_map_text(call, count_characters, call->outputs[0].count);
}

/* Moves by `count` characters, in either direction, or until the string ends. Returns whether it got that far. */
static bool move(tg_string s, int64_t *at, int64_t count) {
    int step = count < 0 ? -1 : 1;
    for (int64_t end = count < 0 ? 0 : s.length; count && *at != end; count -= step) {
        *at += step;
        while (*at != end && tg_is_continuation(s.data[*at])) *at += step;
    }
    return count == 0;
}

static bool take_characters(const tg_routine_call *call, int64_t element, tg_sink *sink) {
    tg_string s = tg_input_string(call, 0, element);
    int64_t position = tg_input_word(call, 1, element), begin = position < 0 ? s.length : 0;
    if (!move(s, &begin, position)) return tg_refuse(sink, "has no position %lld", (long long)position);
    int64_t end = begin;
    move(s, &end, tg_max(tg_input_word(call, 2, element), 0));
    return tg_emit_string(sink, tg_substring(s, begin, end - begin));
}

bool tg_routine_utf8_substr(tg_routine_call *call) {
    return tg_map_text(call, take_characters, call->outputs[0].count);
}
