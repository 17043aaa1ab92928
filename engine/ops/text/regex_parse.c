/* From a pattern to its steps, by Thompson's construction. A counted repetition parses its operand again. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "engine/ops/text/regex.h"
#include "runtime/routines/text/utf.h"

enum { LAST_ASCII = 0x7F, LAST_CODE = 0x10FFFF, LONG_S = 0x17F, KELVIN_SIGN = 0x212A };
enum { MOST_STEPS = 100000, MOST_REPEATS = 1000, MOST_NESTING = 200, MOST_RANGES = 1 << 22, MOST_BYTES = 1 << 16 };
enum { MOST_REREAD_BYTES = 1 << 22 };
/* In the order of FLAG_LETTERS. Greed does not change whether there is a match. */
enum { IGNORES_CASE = 1, HAS_LINES = 2, DOT_TAKES_NEWLINE = 4 };
#define FLAG_LETTERS "imsU"

typedef struct parser {
    tg_builder *b;
    tg_arena *arena;
    tg_string text;
    int64_t at;
    unsigned flags;
    bool is_quoting;        /* between \Q and \E */
    int64_t end_of_option;  /* of the last "(?i)" or "\Q\E", which is nothing to repeat */
    int64_t last_class_end; /* where the last ":]" is */
    int64_t *reread_bytes;
    int depth;
    tg_regex regex;
} parser;

/* The `next` of its last step is yet to be set. */
typedef struct fragment {
    int first, last;
} fragment;

static _Noreturn void refuse(parser *p, tg_status status, const char *problem) {
    tg_fail(p->b, status, "byte %d of the pattern: %s", (int)p->at, problem);
}

static char peek(const parser *p) { return p->text.data[p->at]; }
static bool sees(const parser *p, const char *text) { return !strncmp(p->text.data + p->at, text, strlen(text)); }

static bool takes(parser *p, const char *text) {
    if (!sees(p, text)) return false;
    p->at += (int64_t)strlen(text);
    return true;
}

/* The position of the next byte among the letters, which it then moves past; or -1. */
static int take_one_of(parser *p, const char *letters) {
    const char *found = peek(p) ? strchr(letters, peek(p)) : NULL;
    p->at += found != NULL;
    return found ? (int)(found - letters) : -1;
}

static int32_t take_character(parser *p) {
    if (p->at == p->text.length) refuse(p, TG_INVALID_ARGUMENT, "it ends too soon");
    int32_t character = tg_read_character(TG_UTF8, p->text, &p->at);
    if (character == TG_MALFORMED) refuse(p, TG_INVALID_ARGUMENT, "it is not UTF-8");
    return character;
}

/* Up to `most_digits`, or -1 if there are none. A large number stays just large. */
static int take_number(parser *p, int base, int most_digits) {
    int value = -1;
    for (; most_digits && isxdigit((unsigned char)peek(p)); most_digits--, p->at++) {
        int digit = peek(p) <= '9' ? peek(p) - '0' : (peek(p) | ' ') - 'a' + 10;
        if (digit >= base) break;
        value = (int)tg_min(tg_max(value, 0) * base + digit, LAST_CODE + 1);
    }
    return value;
}

/* ---- Sets of characters ---- */

static void add_exactly(parser *p, tg_code_ranges *set, int64_t first, int64_t last) {
    if (++p->regex.range_count > MOST_RANGES) refuse(p, TG_UNSUPPORTED, "it repeats too much");
    if (first <= last) TG_PUSH(p->arena, set, (tg_code_range){(int32_t)first, (int32_t)last});
}

static void add_range(parser *p, tg_code_ranges *set, int32_t first, int32_t last) {
    add_exactly(p, set, first, last);
    if (!(p->flags & IGNORES_CASE)) return;
    if (last > LAST_ASCII) refuse(p, TG_UNSUPPORTED, "only the case of ASCII letters can be ignored");
    for (int32_t character = first; character <= last; character++) {
        int32_t lower = character | ' ';
        if (lower >= 'a' && lower <= 'z') add_exactly(p, set, character ^ ' ', character ^ ' ');
        if (lower == 's') add_exactly(p, set, LONG_S, LONG_S);
        if (lower == 'k') add_exactly(p, set, KELVIN_SIGN, KELVIN_SIGN);
    }
}

static int by_first(const void *x, const void *y) {
    return ((const tg_code_range *)x)->first - ((const tg_code_range *)y)->first;
}

static void add_set(parser *p, tg_code_ranges *set, tg_code_ranges more, bool is_negated) {
    if (more.count) qsort(more.items, (size_t)more.count, sizeof *more.items, by_first);
    int64_t gap = 0;
    for (int i = 0; i < more.count; gap = tg_max(gap, more.items[i++].last + 1))
        add_exactly(p, set, is_negated ? gap : more.items[i].first,
                    is_negated ? more.items[i].first - 1 : more.items[i].last);
    if (is_negated) add_exactly(p, set, gap, LAST_CODE);
}

/* `pairs` may start with a 0. */
static void add_pairs(parser *p, tg_code_ranges *set, const char *pairs, bool is_negated) {
    tg_code_ranges listed = {0};
    do add_range(p, &listed, pairs[0], pairs[1]);
    while (*(pairs += 2));
    add_set(p, set, listed, is_negated);
}

static bool takes_perl_class(parser *p, tg_code_ranges *set) {
    static const char *const classes[] = {"09", "\t\n\f\r  ", TG_WORD_RANGES};
    if (sees(p, "\\p") || sees(p, "\\P") || sees(p, "\\C"))
        refuse(p, TG_UNSUPPORTED, "\\p, \\P and \\C are not supported");
    if (!takes(p, "\\")) return false;
    int letter = take_one_of(p, "dDsSwW");
    if (letter >= 0) add_pairs(p, set, classes[letter / 2], letter % 2);
    p->at -= letter < 0;
    return letter >= 0;
}

static bool takes_named_class(parser *p, tg_code_ranges *set) {
    static const char *const classes[][2] = {
        {"alnum:]", "09AZaz"},
        {"alpha:]", "AZaz"},
        {"ascii:]", "\0\177"},
        {"blank:]", "\t\t  "},
        {"cntrl:]", "\0\037\177\177"},
        {"digit:]", "09"},
        {"graph:]", "!~"},
        {"lower:]", "az"},
        {"print:]", " ~"},
        {"punct:]", "!/:@[`{~"},
        {"space:]", "\t\r  "},
        {"upper:]", "AZ"},
        {"word:]", TG_WORD_RANGES},
        {"xdigit:]", "09AFaf"},
    };
    if (!sees(p, "[:") || p->last_class_end < p->at + 2) return false;
    takes(p, "[:");
    bool is_negated = takes(p, "^");
    int i = 0;
    while (i < TG_COUNT(classes) && !takes(p, classes[i][0])) i++;
    if (i == TG_COUNT(classes)) refuse(p, TG_INVALID_ARGUMENT, "there is no such class");
    add_pairs(p, set, classes[i][1], is_negated);
    return true;
}

/* After a backslash; or -1. One digit alone would refer to a group. */
static int32_t take_escaped(parser *p) {
    int control = take_one_of(p, "afnrtv");
    if (control >= 0) return "\a\f\n\r\t\v"[control];
    int64_t start = p->at;
    if (takes(p, "x{")) {
        int code = take_number(p, 16, INT32_MAX);
        return takes(p, "}") && code <= LAST_CODE ? code : -1;
    }
    bool is_hex = takes(p, "x");
    int code = is_hex ? take_number(p, 16, 2) : take_number(p, 8, 3);
    if (is_hex) return p->at - start == 3 ? code : -1;
    if (code >= 0) return code == 0 || p->at - start > 1 ? code : -1;
    code = take_character(p);
    return code <= LAST_ASCII && !isalnum(code) ? code : -1;
}

static int32_t take_literal(parser *p) {
    int32_t character = takes(p, "\\") ? take_escaped(p) : take_character(p);
    if (character < 0) refuse(p, TG_INVALID_ARGUMENT, "there is no such escape");
    return character;
}

static void parse_brackets(parser *p, tg_code_ranges *set) {
    tg_code_ranges listed = {0};
    bool is_negated = takes(p, "^");
    do {
        if (takes_named_class(p, &listed) || takes_perl_class(p, &listed)) continue;
        int32_t first = take_literal(p), last = !sees(p, "-]") && takes(p, "-") ? take_literal(p) : first;
        if (last < first) refuse(p, TG_INVALID_ARGUMENT, "the range runs backwards");
        add_range(p, &listed, first, last);
    } while (!takes(p, "]"));
    add_set(p, set, listed, is_negated);
}

/* ---- Steps ---- */

static fragment add_step(parser *p, tg_regex_kind kind, int other, tg_code_ranges ranges) {
    int index = p->regex.steps.count;
    if (index == MOST_STEPS) refuse(p, TG_UNSUPPORTED, "it repeats too much");
    TG_PUSH(p->arena, &p->regex.steps, (tg_regex_step){kind, -1, other, ranges});
    return (fragment){index, index};
}

static fragment marker(parser *p, tg_regex_kind kind) { return add_step(p, kind, -1, (tg_code_ranges){0}); }
static fragment nothing(parser *p) { return marker(p, TG_REGEX_FORK); }
static fragment fork_to(parser *p, fragment x) { return add_step(p, TG_REGEX_FORK, x.first, (tg_code_ranges){0}); }

static fragment then(parser *p, fragment x, fragment y) {
    p->regex.steps.items[x.last].next = y.first;
    return (fragment){x.first, y.last};
}

static fragment one_of(parser *p, fragment x, fragment y) {
    fragment end = nothing(p);
    return then(p, fork_to(p, then(p, x, end)), then(p, y, end));
}

/* ---- The grammar ---- */

static fragment parse_choices(parser *p);

static fragment option(parser *p) {
    p->end_of_option = p->at;
    return nothing(p);
}

/* After "(?". Returns whether a group follows, and not just the ")". */
static bool parse_group_options(parser *p) {
    if (takes(p, "P<") || takes(p, "<")) {
        while (isalnum((unsigned char)peek(p)) || peek(p) == '_') p->at++;
        if (takes(p, ">")) return true;
    } else {
        for (int flag; (flag = take_one_of(p, FLAG_LETTERS)) >= 0;) p->flags |= 1U << flag;
        if (takes(p, "-"))
            for (int flag; (flag = take_one_of(p, FLAG_LETTERS)) >= 0;) p->flags &= ~(1U << flag);
        int end = take_one_of(p, "):");
        if (end >= 0) return end;
    }
    refuse(p, TG_INVALID_ARGUMENT, "there is no such kind of group");
}

static fragment parse_group(parser *p) {
    unsigned outer_flags = p->flags;
    if (takes(p, "?") && !parse_group_options(p)) return option(p);
    if (++p->depth > MOST_NESTING) refuse(p, TG_UNSUPPORTED, "groups nest too deeply");
    fragment inner = parse_choices(p);
    if (!takes(p, ")")) refuse(p, TG_INVALID_ARGUMENT, "a group is not closed");
    p->depth--;
    p->flags = outer_flags;
    return inner;
}

static fragment parse_quoted(parser *p) {
    tg_code_ranges set = {0};
    if (p->at < p->text.length && !sees(p, "\\E")) {
        int32_t character = take_character(p);
        add_range(p, &set, character, character);
    }
    p->is_quoting = !takes(p, "\\E");
    return set.count ? add_step(p, TG_REGEX_CHARACTER, -1, set) : option(p);
}

static fragment parse_atom(parser *p) {
    if (p->is_quoting || takes(p, "\\Q")) return parse_quoted(p);
    if (takes(p, "(")) return parse_group(p);
    if (takes(p, "^")) return marker(p, p->flags & HAS_LINES ? TG_REGEX_LINE_START : TG_REGEX_TEXT_START);
    if (takes(p, "$")) return marker(p, p->flags & HAS_LINES ? TG_REGEX_LINE_END : TG_REGEX_TEXT_END);
    if (takes(p, "\\A")) return marker(p, TG_REGEX_TEXT_START);
    if (takes(p, "\\z")) return marker(p, TG_REGEX_TEXT_END);
    if (takes(p, "\\b")) return marker(p, TG_REGEX_WORD_EDGE);
    if (takes(p, "\\B")) return marker(p, TG_REGEX_NO_WORD_EDGE);
    tg_code_ranges set = {0};
    if (takes(p, "[")) {
        parse_brackets(p, &set);
    } else if (takes(p, ".")) {
        add_pairs(p, &set, "\n\n", true);
        if (p->flags & DOT_TAKES_NEWLINE) add_exactly(p, &set, '\n', '\n');
    } else if (!takes_perl_class(p, &set)) {
        int32_t character = take_literal(p);
        add_range(p, &set, character, character);
    }
    return add_step(p, TG_REGEX_CHARACTER, -1, set);
}

typedef struct repetition {
    int least, most; /* -1 for no limit */
} repetition;

static int take_count(parser *p) { return takes(p, "0") ? 0 : take_number(p, 10, INT32_MAX); }

/* A brace that starts no count is a literal. */
static bool takes_repetition(parser *p, repetition *out) {
    int64_t start = p->at;
    int sign = p->is_quoting ? -1 : take_one_of(p, "*+?{");
    if (sign < 0) return false;
    if (sign < 3) {
        *out = (repetition[]){{0, -1}, {1, -1}, {0, 1}}[sign];
    } else {
        out->least = take_count(p);
        out->most = takes(p, ",") ? take_count(p) : out->least;
        if (out->least < 0 || !takes(p, "}")) p->at = start;
        if (p->at == start) return false;
    }
    if (tg_max(out->least, out->most) > MOST_REPEATS || (out->most >= 0 && out->most < out->least))
        refuse(p, TG_INVALID_ARGUMENT, "the counts must ascend, up to 1000");
    takes(p, "?");
    return true;
}

/* The atom at which `earlier` stood. */
static fragment parse_again(parser *p, const parser *earlier) {
    parser again = *earlier;
    again.regex = p->regex;
    fragment atom = parse_atom(&again);
    p->regex = again.regex;
    *p->reread_bytes += again.at - earlier->at;
    if (*p->reread_bytes > MOST_REREAD_BYTES) refuse(p, TG_UNSUPPORTED, "it repeats too much");
    return atom;
}

static fragment parse_repeated(parser *p) {
    repetition r;
    if (takes_repetition(p, &r)) refuse(p, TG_INVALID_ARGUMENT, "there is nothing to repeat");
    const parser earlier = *p;
    fragment atom = parse_atom(p);
    if (p->at == p->end_of_option || !takes_repetition(p, &r)) return atom;
    fragment whole = nothing(p), end = nothing(p);
    int copies = r.most < 0 ? (int)tg_max(r.least, 1) : r.most;
    for (int i = 0; i < copies; i++) {
        if (i) atom = parse_again(p, &earlier);
        if (i >= r.least) whole = then(p, whole, fork_to(p, end));
        whole = then(p, whole, atom);
    }
    return then(p, r.most < 0 ? then(p, whole, fork_to(p, atom)) : whole, end);
}

static fragment parse_sequence(parser *p) {
    fragment whole = nothing(p);
    while (p->at < p->text.length && (p->is_quoting || (peek(p) != '|' && peek(p) != ')')))
        whole = then(p, whole, parse_repeated(p));
    return whole;
}

static fragment parse_choices(parser *p) {
    fragment whole = parse_sequence(p);
    while (takes(p, "|")) whole = one_of(p, whole, parse_sequence(p));
    return whole;
}

tg_regex tg_regex_parse(tg_builder *b, tg_arena *arena, tg_bytes pattern) {
    parser p = {.b = b, .arena = arena, .text = {pattern.data, pattern.length}, .reread_bytes = &(int64_t){0}};
    if (pattern.length > MOST_BYTES) tg_fail(b, TG_UNSUPPORTED, "the pattern is longer than %d bytes", MOST_BYTES);
    for (int64_t at = 0; at + 1 < pattern.length; at++)
        if (pattern.data[at] == ':' && pattern.data[at + 1] == ']') p.last_class_end = at;
    fragment whole = parse_choices(&p);
    if (p.at < pattern.length) refuse(&p, TG_INVALID_ARGUMENT, "no group is open");
    p.regex.start = then(&p, whole, marker(&p, TG_REGEX_MATCH)).first;
    return p.regex;
}
