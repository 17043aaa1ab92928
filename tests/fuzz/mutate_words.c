/* Replaces a number by another, or a name, a string, a group in brackets or a line by one of its kind. */
#include <stdio.h>
#include <string.h>

#include "ir/support/text.h"
#include "tests/fuzz/mutators.h"

enum { LINE, CALLEE, TYPE, NAME };

static bool is_word(const mutant *m, size_t at) { return at < m->size_bytes && tg_is_word_char((char)m->bytes[at]); }

static size_t after_next(const mutant *m, size_t at, uint8_t byte) {
    const uint8_t *found = memchr(m->bytes + at, byte, m->size_bytes - at);
    return found ? (size_t)(found - m->bytes) + 1 : m->size_bytes;
}

static size_t after_group(const mutant *m, size_t at) {
    for (int depth = 0; at < m->size_bytes;) {
        uint8_t c = m->bytes[at++];
        depth += (c == '(' || c == '[' || c == '{') - (c == ')' || c == ']' || c == '}');
        if (!depth) break;
    }
    return at;
}

static bool trade(mutant *m, uint64_t kind, size_t begin, size_t end) {
    fuzz_input other = trade_piece(m, kind, (fuzz_input){m->bytes + begin, end - begin});
    bool inserts = kind == LINE && pick(m, 2);
    return other.size_bytes && replace_range(m, begin, inserts ? begin : end, other);
}

static bool mutate_word(mutant *m, size_t begin) {
    size_t end = begin;
    while (begin && is_word(m, begin - 1)) begin--;
    while (is_word(m, end)) end++;
    uint8_t next = end < m->size_bytes ? m->bytes[end] : 0;
    bool is_an_item = next == ',' || next == ']' || next == ')';
    if (!tg_is_digit((char)m->bytes[begin]) && !(is_an_item && pick(m, 2)))
        return trade(m, next == '(' ? CALLEE : next == '[' ? TYPE : NAME, begin, end);
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%lld", (long long)pick_integer(m));
    return replace_range(m, begin, end, (fuzz_input){(const uint8_t *)digits, (size_t)length});
}

bool mutate_words(mutant *m) {
    size_t at = pick(m, m->size_bytes);
    if (!pick(m, 8)) {
        while (at && m->bytes[at - 1] != '\n') at--;
        return trade(m, LINE, at, after_next(m, at, '\n'));
    }
    bool wants_number = pick(m, 2);
    for (; at < m->size_bytes; at++) {
        uint8_t c = m->bytes[at];
        if (wants_number ? tg_is_digit((char)c) && !(at && is_word(m, at - 1)) : is_word(m, at))
            return mutate_word(m, at);
        if (wants_number) continue;
        if (c == '(' || c == '[' || c == '{') return trade(m, c, at, after_group(m, at));
        if (c == '"' && is_word(m, at + 1)) return trade(m, c, at, after_next(m, at + 1, '"'));
    }
    return false;
}
