/* Cuts .tg text into tokens. A lexer owns nothing, so a copy of one looks ahead. */
#ifndef TG_IR_TEXT_LEXER_H
#define TG_IR_TEXT_LEXER_H

#include "ir/support/text.h"

typedef enum tg_token_kind {
    TG_TOKEN_END,
    TG_TOKEN_NEWLINE, /* outside ( ) and [ ] */
    TG_TOKEN_NAME,
    TG_TOKEN_NODE, /* %3 */
    TG_TOKEN_INTEGER,
    TG_TOKEN_FLOAT,
    TG_TOKEN_IMAGINARY, /* 2j */
    TG_TOKEN_STRING,
    TG_TOKEN_BYTES, /* a string that holds a zero byte, and so cannot be a name */
    TG_TOKEN_MARK,  /* punctuation, or an operator */
    TG_TOKEN_BAD,
} tg_token_kind;

typedef struct tg_token {
    tg_token_kind kind;
    const char *start;
    size_t length, line, column; /* columns count characters, from 1 */
    const char *problem;         /* of a bad one */
} tg_token;

typedef struct tg_lexer {
    const char *next, *end;
    size_t line, column, open_brackets;
    tg_token token;
} tg_lexer;

/* Stands on the first token. */
tg_lexer tg_lexer_start(const char *text, size_t length);
void tg_lexer_advance(tg_lexer *lexer);

bool tg_token_is(tg_token token, const char *spelling);
/* A string's contents, or any other token's own text. */
const char *tg_token_text(tg_arena *arena, tg_token token);
/* The contents of a string or of bytes, and then a 0. */
const char *tg_token_bytes(tg_arena *arena, tg_token token, size_t *out_count);
/* False if it takes more than 64 bits. */
bool tg_token_integer(tg_token token, uint64_t *out_value);
/* Of any number, correctly rounded whatever the locale. Infinity if it is too large. */
double tg_token_real(tg_token token);

#endif
