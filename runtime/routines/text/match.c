/* Running a deterministic automaton over characters. Input 1 has the first character of each column, ascending. Input 2
 * has a row for each state: the next state for each column, and then whether it accepts. Any table is safe. */
#include "runtime/routines/text/utf.h"

static int64_t column_of(const tg_view *starts, int32_t character) {
    const int32_t *firsts = starts->data;
    int64_t low = 0;
    for (int64_t count = starts->count; count > 1; count -= count / 2)
        if (firsts[low + count / 2] <= character) low += count / 2;
    return low;
}

static bool accepts(const tg_view *starts, const tg_view *table, tg_string s) {
    const int32_t *cells = table->data;
    int64_t width = starts->count + 1, state = 0;
    for (int64_t at = 0; state >= 0 && (state + 1) * width <= table->count;) {
        if (at == s.length) return cells[state * width + starts->count];
        int32_t character = tg_read_character(TG_UTF8, s, &at);
        if (character == TG_MALFORMED) break;
        state = cells[state * width + column_of(starts, character)];
    }
    return false;
}

static bool full_match(const tg_routine_call *call, int64_t element, tg_sink *sink) {
    (void)sink;
    ((bool *)call->outputs[0].data)[element] =
        accepts(&call->inputs[1], &call->inputs[2], tg_input_string(call, 0, element));
    return true;
}

bool tg_routine_full_match(tg_routine_call *call) { return tg_map_text(call, full_match, call->outputs[0].count); }
