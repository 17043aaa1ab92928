/* Records of RFC 4180, each into one element of every output. Input i + 1 is empty, or the default for output i. */
#include "runtime/routines/text/decimal.h"

enum { DELIMITER, USES_QUOTES, FIRST_SELECTED };

typedef struct reader {
    tg_string record;
    int64_t at;
    char delimiter;
    bool uses_quotes;
} reader;

/* These read the field at `r->at` and the delimiter after it, and return what is wrong with it, or NULL. */

static const char *read_plain(reader *r, tg_string *out_field) {
    int64_t end = r->at;
    for (; end < r->record.length && r->record.data[end] != r->delimiter; end++) {
        char c = r->record.data[end];
        if (c <= '"' && (c == '\n' || c == '\r' || (c == '"' && r->uses_quotes)))
            return "a quote or a line break, and is not quoted";
    }
    *out_field = tg_substring(r->record, r->at, end - r->at);
    r->at = end + 1;
    return NULL;
}

static void write_unescaped(tg_sink *sink, tg_string escaped) {
    for (int64_t at = 0; at < escaped.length; at += escaped.data[at] == '"' ? 2 : 1)
        tg_write_byte(sink, escaped.data[at]);
}

/* The field is left with its quotes doubled. */
static const char *read_quoted(reader *r, tg_string *out_field, bool *out_is_escaped) {
    const char *text = r->record.data;
    for (int64_t begin = r->at + 1, at = begin; at < r->record.length; at++) {
        if (text[at] != '"') continue;
        if (at + 1 == r->record.length || text[at + 1] == r->delimiter) {
            *out_field = tg_substring(r->record, begin, at - begin);
            r->at = at + 2;
            return NULL;
        }
        if (text[++at] != '"') return "a quote that is not doubled";
        *out_is_escaped = true;
    }
    return "no closing quote";
}

static bool is_missing(const tg_routine_call *call, tg_string field, bool is_escaped) {
    tg_string marker = tg_attribute(call, 0);
    if (!is_escaped) return !field.length || tg_same_string(field, marker);
    int64_t matched = 0, at = 0;
    for (; at < field.length && matched < marker.length && field.data[at] == marker.data[matched]; matched++)
        at += field.data[at] == '"' ? 2 : 1;
    return at == field.length && matched == marker.length;
}

/* Returns what is wrong with the field, or NULL. */
static const char *store(const tg_routine_call *call, int64_t output, int64_t element, tg_string field, bool is_escaped,
                         tg_sink *sink) {
    const tg_view *column = &call->outputs[output], *fallback = &call->inputs[output + 1];
    if (is_missing(call, field, is_escaped)) {
        size_t size_bytes = tg_dtype_size(column->dtype);
        if (!fallback->count) return "no value and no default";
        __builtin_memcpy((char *)column->data + (size_t)element * size_bytes, fallback->data, size_bytes);
    } else if (column->dtype == TG_STRING) {
        if (is_escaped) write_unescaped(sink, field);
        tg_strings_of(column)[element] = is_escaped ? tg_take_written(sink) : field;
    } else if (!tg_parse_number(field, column, element)) {
        return "no number of its column's type";
    }
    return NULL;
}

/* Line breaks before a field are passed over. An empty field counts at the end only if a delimiter ends the record. */
static bool has_field(reader *r) {
    const tg_string s = r->record;
    while (r->at < s.length && (s.data[r->at] == '\n' || s.data[r->at] == '\r')) r->at++;
    return r->at < s.length || (r->at == s.length && s.length && s.data[s.length - 1] == r->delimiter);
}

static bool decode_record(const tg_routine_call *call, int64_t element, tg_sink *sink) {
    reader r = {tg_input_string(call, 0, element), 0, (char)call->integers[DELIMITER],
                call->integers[USES_QUOTES] != 0};
    bool selects = call->integer_count > FIRST_SELECTED;
    int64_t found = 0;
    for (int64_t column = 0; !(selects && found == call->output_count) && has_field(&r); column++) {
        tg_string field = {0};
        bool is_escaped = false, is_quoted = r.uses_quotes && r.at < r.record.length && r.record.data[r.at] == '"';
        const char *problem = is_quoted ? read_quoted(&r, &field, &is_escaped) : read_plain(&r, &field);
        bool is_wanted = !selects || call->integers[FIRST_SELECTED + found] == column;
        if (!problem && is_wanted && found < call->output_count)
            problem = store(call, found, element, field, is_escaped, sink);
        found += is_wanted;
        if (problem) return tg_refuse(sink, "is a record whose field %lld has %s", (long long)column, problem);
    }
    return found == call->output_count ||
           tg_refuse(sink, "has %lld fields where %lld are wanted", (long long)found, (long long)call->output_count);
}

bool tg_routine_decode_csv(tg_routine_call *call) {
    if (call->integer_count > FIRST_SELECTED && call->integer_count - FIRST_SELECTED != call->output_count)
        return call->fail(call, "takes one selected column for each result");
    return tg_map_text(call, decode_record, call->inputs[0].count);
}
