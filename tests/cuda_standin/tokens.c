/* PTX's tokens. An opcode with its modifiers, a directive and a number are each one word. */
#include <ctype.h>
#include <stdarg.h>

#include "tests/cuda_standin/parser.h"

static bool in_word(char c) { return isalnum((unsigned char)c) || c == '_' || c == '$' || c == '%' || c == '.'; }

static const char *token_end(const char *c) {
    if (*c == '"') {
        const char *close = strchr(c + 1, '"');
        return close ? close + 1 : c + 1;
    }
    if (!in_word(*c)) return c + 1;
    while (in_word(*c) || (c[0] == ':' && c[1] == ':')) c += *c == ':' ? 2 : 1;
    return c;
}

void tokenise(parser *p, const char *text) {
    char *spelling = p->spellings = zeroed(2 * strlen(text));
    int line = 1;
    for (bool in_comment = false; *text;) {
        if (!strncmp(text, in_comment ? "*/" : "/*", 2)) {
            in_comment = !in_comment;
            text += 2;
        } else if (in_comment || isspace((unsigned char)*text)) {
            line += *text++ == '\n';
        } else if (text[0] == '/' && text[1] == '/') {
            text += strcspn(text, "\n");
        } else {
            size_t length = token_end(text) - text;
            *APPEND(p->tokens, p->token_count) = (token){memcpy(spelling, text, length), line};
            spelling += length + 1;
            text += length;
        }
    }
    *APPEND(p->tokens, p->token_count) = (token){"", line};
    p->at = p->tokens;
}

void reject(parser *p, const char *format, ...) {
    char what[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    snprintf(p->log, p->log_bytes, "stand-in, PTX line %d: %s", p->at[p->at > p->tokens ? -1 : 0].line, what);
    longjmp(p->on_error, 1);
}

const char *next(parser *p) {
    if (!*p->at->text) reject(p, "unexpected end");
    return p->at++->text;
}

bool take(parser *p, const char *text) {
    bool found = *p->at->text == *text && same(p->at->text, text);
    p->at += found;
    return found;
}

void expect(parser *p, const char *text) {
    if (!take(p, text)) reject(p, "expected '%s' before '%s'", text, p->at->text);
}

bool at_number(const parser *p) { return isdigit((unsigned char)*p->at->text) || *p->at->text == '-'; }

/* Floats are written as their bits: 0f3F800000 or 0d3FF0000000000000. */
uint64_t parse_number(parser *p) {
    bool negative = take(p, "-");
    const char *text = next(p);
    bool as_bits = text[0] == '0' && text[1] && strchr("fFdD", text[1]);
    char *end;
    uint64_t value = as_bits ? strtoull(text + 2, &end, 16) : strtoull(text, &end, 0);
    if (end == text || (*end && !same(end, "U")) || (negative && as_bits)) reject(p, "'%s' is not a number", text);
    return negative ? -value : value;
}
