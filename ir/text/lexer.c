#include "ir/text/lexer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NUMBER = 1100 }; /* any double can be written out exactly */

/* 0 past the end. */
static char peek(const tg_lexer *lexer, size_t ahead) {
    if (ahead >= (size_t)(lexer->end - lexer->next)) return '\0';
    return lexer->next[ahead];
}

static bool continues_character(char c) { return ((unsigned char)c & 0xc0) == 0x80; }

/* A line ends in LF, in CR and LF, or in CR alone. */
static bool at_line_end(const tg_lexer *lexer) {
    return peek(lexer, 0) == '\n' || (peek(lexer, 0) == '\r' && peek(lexer, 1) != '\n');
}

static void skip(tg_lexer *lexer, size_t count) {
    for (; count > 0; count--, lexer->next++) {
        lexer->line += at_line_end(lexer);
        lexer->column = at_line_end(lexer) ? 1 : lexer->column + !continues_character(*lexer->next);
    }
}

static void skip_while(tg_lexer *lexer, bool (*holds)(char)) {
    while (holds(peek(lexer, 0))) skip(lexer, 1);
}

static bool starts_with(const tg_lexer *lexer, const char *text) {
    size_t length = strlen(text);
    return length <= (size_t)(lexer->end - lexer->next) && memcmp(lexer->next, text, length) == 0;
}

static int hex_value(char c) {
    if (tg_is_digit(c)) return c - '0';
    if (c >= 'a' && c <= 'f') return c - 'a' + 10;
    return c >= 'A' && c <= 'F' ? c - 'A' + 10 : -1;
}

static bool is_hex_digit(char c) { return hex_value(c) >= 0; }
static bool is_one_of(char c, const char *set) { return c && strchr(set, c); }

static void skip_blanks(tg_lexer *lexer) {
    for (;;) {
        if (peek(lexer, 0) == '#')
            while (lexer->next < lexer->end && !at_line_end(lexer)) skip(lexer, 1);
        if (at_line_end(lexer) ? !lexer->open_brackets : !is_one_of(peek(lexer, 0), " \t\r")) return;
        skip(lexer, 1);
    }
}

static tg_token_kind bad(tg_lexer *lexer, const char *problem) {
    lexer->token.problem = problem;
    return TG_TOKEN_BAD;
}

static tg_token_kind scan_decimal(tg_lexer *lexer) {
    tg_token_kind kind = TG_TOKEN_INTEGER;
    skip_while(lexer, tg_is_digit);
    if (peek(lexer, 0) == '.') {
        kind = TG_TOKEN_FLOAT;
        skip(lexer, 1);
        skip_while(lexer, tg_is_digit);
    }
    size_t exponent_at = is_one_of(peek(lexer, 1), "+-") ? 2 : 1;
    if (!is_one_of(peek(lexer, 0), "eE") || !tg_is_digit(peek(lexer, exponent_at))) return kind;
    skip(lexer, exponent_at);
    skip_while(lexer, tg_is_digit);
    return TG_TOKEN_FLOAT;
}

static tg_token_kind scan_number(tg_lexer *lexer) {
    tg_token_kind kind = TG_TOKEN_INTEGER;
    if (starts_with(lexer, "0x") && is_hex_digit(peek(lexer, 2))) {
        skip(lexer, 2);
        skip_while(lexer, is_hex_digit);
    } else {
        kind = scan_decimal(lexer);
        if (peek(lexer, 0) == 'j') kind = TG_TOKEN_IMAGINARY;
        skip(lexer, kind == TG_TOKEN_IMAGINARY);
    }
    if (tg_is_word_char(peek(lexer, 0)) || peek(lexer, 0) == '.') return bad(lexer, "malformed number");
    return lexer->next - lexer->token.start > LONGEST_NUMBER ? bad(lexer, "the number is too long") : kind;
}

/* 0 if the backslash starts no escape. */
static size_t escape_length(const tg_lexer *lexer) {
    if (is_one_of(peek(lexer, 1), "\"\\nt")) return 2;
    bool is_byte = peek(lexer, 1) == 'x' && is_hex_digit(peek(lexer, 2)) && is_hex_digit(peek(lexer, 3));
    return is_byte ? 4 : 0;
}

static tg_token_kind scan_string(tg_lexer *lexer) {
    tg_token_kind kind = TG_TOKEN_STRING;
    skip(lexer, 1);
    for (char c; (c = peek(lexer, 0)) != '"';) {
        if (!c || c == '\n') return bad(lexer, "the string is not closed");
        size_t length = c == '\\' ? escape_length(lexer) : 1;
        if (!length) return bad(lexer, "the string has an unknown escape; write a backslash as \\\\");
        if (starts_with(lexer, "\\x00")) kind = TG_TOKEN_BYTES;
        skip(lexer, length);
    }
    skip(lexer, 1);
    return kind;
}

static tg_token_kind scan_mark(tg_lexer *lexer) {
    static const char *const long_marks[] = {"...", "==", "!=", "<=", ">=", "//", "**"};
    char c = *lexer->next;
    for (int i = 0; i < TG_COUNT(long_marks); i++)
        if (c == *long_marks[i] && starts_with(lexer, long_marks[i])) {
            skip(lexer, strlen(long_marks[i]));
            return TG_TOKEN_MARK;
        }
    skip(lexer, 1);
    if (c == '(' || c == '[') lexer->open_brackets++;
    if ((c == ')' || c == ']') && lexer->open_brackets) lexer->open_brackets--;
    if (c == '\n' || c == '\r') return TG_TOKEN_NEWLINE;
    if (c == '\'') return bad(lexer, "strings take double quotes");
    return is_one_of(c, "()[]{},:=?+-*/%@<>") ? TG_TOKEN_MARK : bad(lexer, "unexpected character");
}

static tg_token_kind scan(tg_lexer *lexer) {
    if (lexer->next == lexer->end) return TG_TOKEN_END;
    char c = *lexer->next;
    if (tg_is_digit(c) || (c == '.' && tg_is_digit(peek(lexer, 1)))) return scan_number(lexer);
    if (c == '"') return scan_string(lexer);
    if (!tg_is_word_char(peek(lexer, c == '%' ? 1 : 0))) return scan_mark(lexer);
    skip(lexer, 1);
    skip_while(lexer, tg_is_word_char);
    return c == '%' ? TG_TOKEN_NODE : TG_TOKEN_NAME;
}

void tg_lexer_advance(tg_lexer *lexer) {
    skip_blanks(lexer);
    lexer->token = (tg_token){.start = lexer->next, .line = lexer->line, .column = lexer->column};
    lexer->token.kind = scan(lexer);
    lexer->token.length = (size_t)(lexer->next - lexer->token.start);
}

tg_lexer tg_lexer_start(const char *text, size_t length) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (!length) text = ""; /* it may be NULL */
    tg_lexer lexer = {.next = text, .end = text + length, .line = 1, .column = 1};
    if (starts_with(&lexer, byte_order_mark)) lexer.next += strlen(byte_order_mark);
    tg_lexer_advance(&lexer);
    return lexer;
}

bool tg_token_is(tg_token token, const char *spelling) {
    return token.length == strlen(spelling) && memcmp(token.start, spelling, token.length) == 0;
}

const char *tg_token_bytes(tg_arena *arena, tg_token token, size_t *out_count) {
    char *text = TG_NEW(arena, char, token.length + 1), *out = text;
    for (const char *c = token.start + 1; *c != '"'; c++) {
        if (*c != '\\') {
            *out++ = *c;
        } else if (*++c == 'x') {
            *out++ = (char)(16 * hex_value(c[1]) + hex_value(c[2]));
            c += 2;
        } else {
            *out++ = (char)(*c == 'n' ? '\n' : *c == 't' ? '\t' : *c);
        }
    }
    *out_count = (size_t)(out - text);
    return text;
}

const char *tg_token_text(tg_arena *arena, tg_token token) {
    if (token.kind == TG_TOKEN_STRING) return tg_token_bytes(arena, token, &(size_t){0});
    return memcpy(TG_NEW(arena, char, token.length + 1), token.start, token.length);
}

static bool is_hex(tg_token token) { return token.length > 2 && token.start[1] == 'x'; }

bool tg_token_integer(tg_token token, uint64_t *out_value) {
    *out_value = 0;
    for (size_t i = is_hex(token) ? 2 : 0; i < token.length; i++)
        if (__builtin_mul_overflow(*out_value, is_hex(token) ? 16 : 10, out_value) ||
            __builtin_add_overflow(*out_value, hex_value(token.start[i]), out_value))
            return false;
    return true;
}

/* The locale only spells the decimal point, so "1.25e3" goes to strtod() as "125e1". */
double tg_token_real(tg_token token) {
    enum { EXPONENT_ROOM = 32, HUGE_EXPONENT = 1000000 };
    char text[LONGEST_NUMBER + EXPONENT_ROOM] = "";
    memcpy(text, token.start, token.length - (token.kind == TG_TOKEN_IMAGINARY));
    char *point = strchr(text, '.');
    if (point) {
        size_t places = strspn(point + 1, "0123456789");
        char *rest = point + 1 + places;
        int64_t exponent = *rest ? strtol(rest + 1, NULL, 10) : 0;
        exponent = tg_max(-HUGE_EXPONENT, tg_min(exponent, HUGE_EXPONENT));
        memmove(point, point + 1, places);
        snprintf(point + places, EXPONENT_ROOM, "e%d", (int)exponent - (int)places);
    }
    return strtod(text, NULL);
}
