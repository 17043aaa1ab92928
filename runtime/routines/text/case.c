/* Lower and upper case: of ASCII alone, or by Unicode's full mappings, with no rules of any one language. */
#include "runtime/routines/text/tables.h"
#include "runtime/routines/text/utf.h"

enum { IS_UPPER, IS_UNICODE };
enum { LETTERS = 26, CASE_BIT = 'a' - 'A', CAPITAL_SIGMA = 0x3A3, FINAL_SIGMA = 0x3C2 };

static bool changes(char byte, char first_letter) { return (unsigned char)(byte - first_letter) < LETTERS; }

static int32_t look_up(const tg_code_table *table, int32_t character) {
    int low = 0, high = table->count - 1;
    while (low < high) {
        int middle = (low + high) / 2;
        if (table->runs[middle].last < character)
            low = middle + 1;
        else
            high = middle;
    }
    const tg_code_run *run = &table->runs[low];
    return character >= run->first && character <= run->last && (character - run->first) % run->stride == 0 ? run->value
                                                                                                            : 0;
}

static bool precedes_cased(tg_string s, int64_t at) {
    int32_t casing = TG_CASE_IGNORABLE;
    while (casing == TG_CASE_IGNORABLE && at < s.length)
        casing = look_up(&tg_casings, tg_read_character(TG_UTF8, s, &at));
    return casing == TG_CASED;
}

static bool follows_cased(tg_string s, int64_t end) {
    int32_t casing = TG_CASE_IGNORABLE;
    while (casing == TG_CASE_IGNORABLE && end > 0) {
        int64_t begin = end - 1;
        while (begin > 0 && tg_is_continuation(s.data[begin])) begin--;
        int64_t at = begin;
        casing = look_up(&tg_casings, tg_read_character(TG_UTF8, s, &at));
        if (at != end) return false;
        end = begin;
    }
    return casing == TG_CASED;
}

static void write_unicode(tg_sink *sink, tg_string s, const tg_code_table *table) {
    for (int64_t at = 0; at < s.length;) {
        int64_t begin = at;
        int32_t character = tg_read_character(TG_UTF8, s, &at), change = look_up(table, character);
        if (change && character == CAPITAL_SIGMA && follows_cased(s, begin) && !precedes_cased(s, at)) {
            tg_write_character(sink, TG_UTF8, FINAL_SIGMA);
        } else if (change < TG_EXPANDS) {
            tg_write_character(sink, TG_UTF8, character + change);
        } else {
            const uint16_t *expansion = tg_case_expansions[change - TG_EXPANDS];
            for (int i = 0; i < TG_LONGEST_EXPANSION && expansion[i]; i++)
                tg_write_character(sink, TG_UTF8, expansion[i]);
        }
    }
}

static void write_ascii(tg_sink *sink, tg_string s, char first_letter) {
    char *to = tg_reserve(sink, s.length);
    for (int64_t at = 0; to && at < s.length; at++)
        to[at] = (char)(s.data[at] ^ (changes(s.data[at], first_letter) ? CASE_BIT : 0));
}

static bool change_case(const tg_routine_call *call, int64_t element, tg_sink *sink) {
    tg_string s = tg_input_string(call, 0, element);
    char first_letter = call->integers[IS_UPPER] ? 'a' : 'A';
    unsigned char all_bits = 0, any_changes = 0;
    for (int64_t at = 0; at < s.length; at++) {
        all_bits |= (unsigned char)s.data[at];
        any_changes |= changes(s.data[at], first_letter);
    }
    if (call->integers[IS_UNICODE] && all_bits >= 0x80)
        write_unicode(sink, s, call->integers[IS_UPPER] ? &tg_to_upper : &tg_to_lower);
    else if (any_changes)
        write_ascii(sink, s, first_letter);
    else
        return tg_emit_string(sink, s);
    return tg_emit_written(sink);
}

bool tg_routine_change_case(tg_routine_call *call) { return tg_map_text(call, change_case, call->outputs[0].count); }
