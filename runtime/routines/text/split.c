/* Cutting strings at bytes. The pieces point into the operand, so nothing is copied. */
#include "runtime/routines/text/sink.h"

static bool emit_range(tg_sink *sink, tg_string s, int64_t begin, int64_t end) {
    return tg_emit_string(sink, tg_substring(s, begin, end - begin));
}

static int64_t skip_spaces(tg_string s, int64_t at) {
    while (at < s.length && tg_is_space(s.data[at])) at++;
    return at;
}

static bool split_at_spaces(const tg_routine_call *call, int64_t element, tg_sink *sink) {
    tg_string s = tg_input_string(call, 0, element);
    int64_t cuts = call->integers[0];
    if (cuts == 0) return tg_emit_string(sink, s);
    for (int64_t at = skip_spaces(s, 0); at < s.length;) {
        int64_t begin = at;
        while (at < s.length && !tg_is_space(s.data[at])) at++;
        emit_range(sink, s, begin, at);
        if (at == s.length) break;
        at = skip_spaces(s, at + 1);
        if (cuts > 0 && --cuts == 0) return emit_range(sink, s, at, s.length);
    }
    return true;
}

/* The first place from `at` where the separator begins, or -1. */
static int64_t find(tg_string s, int64_t at, tg_string separator) {
    char first = separator.data[0];
    for (int64_t last = s.length - separator.length; at <= last; at++)
        if (s.data[at] == first &&
            (separator.length == 1 || tg_same_string(tg_substring(s, at, separator.length), separator)))
            return at;
    return -1;
}

static bool split_at_separator(const tg_routine_call *call, int64_t element, tg_sink *sink) {
    tg_string s = tg_input_string(call, 0, element), separator = tg_input_string(call, 1, 0);
    int64_t at = 0;
    for (int64_t cuts = 0; cuts != call->integers[0]; cuts++) {
        int64_t found = find(s, at, separator);
        if (found < 0) break;
        emit_range(sink, s, at, found);
        at = found + separator.length;
    }
    return emit_range(sink, s, at, s.length);
}

bool tg_routine_split(tg_routine_call *call) {
    return tg_map_text_to_rows(call, tg_input_string(call, 1, 0).length ? split_at_separator : split_at_spaces);
}

static bool split_bytes(const tg_routine_call *call, int64_t element, tg_sink *sink) {
    tg_string s = tg_input_string(call, 0, element);
    for (int64_t at = 0; at < s.length; at++) emit_range(sink, s, at, at + 1);
    return true;
}

bool tg_routine_bytes_split(tg_routine_call *call) { return tg_map_text_to_rows(call, split_bytes); }

static bool strip(const tg_routine_call *call, int64_t element, tg_sink *sink) {
    return tg_emit_string(sink, tg_stripped(tg_input_string(call, 0, element)));
}

bool tg_routine_strip(tg_routine_call *call) { return tg_map_text(call, strip, call->outputs[0].count); }
