/* A string that grows in an arena. */
#ifndef TG_IR_SUPPORT_TEXT_H
#define TG_IR_SUPPORT_TEXT_H

#include "ir/support/arena.h"

/* Start one as {.arena = arena}. */
typedef struct tg_text {
    tg_arena *arena;
    char *chars;
    size_t length, capacity;
} tg_text;

void tg_text_append(tg_text *text, const char *chars, size_t length);
void tg_text_printf(tg_text *text, const char *format, ...) TG_PRINTF(2);
/* In double quotes, with the escapes of .tg text. */
void tg_text_quote(tg_text *text, const char *string);
void tg_text_quote_bytes(tg_text *text, const char *bytes, size_t length);
/* As tg_escape(), in the arena. */
const char *tg_escaped(tg_arena *arena, const char *string);
static inline const char *tg_text_string(const tg_text *text) { return text->chars ? text->chars : ""; }

/* A word is made of these, whatever the locale, and does not start with a digit. */
static inline bool tg_is_digit(char c) { return c >= '0' && c <= '9'; }
static inline bool tg_is_word_char(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || tg_is_digit(c);
}

#endif
