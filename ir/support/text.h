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
static inline const char *tg_text_string(const tg_text *text) { return text->chars ? text->chars : ""; }

#endif
