#include "ir/support/text.h"

#include <stdio.h>
#include <string.h>

#include "runtime/hosted/escape.h"

/* Lengthens the text, and returns where the new characters go. Arena memory is zeroed, so it stays terminated. */
static char *extend(tg_text *text, size_t added) {
    if (!text->chars || text->length + added >= text->capacity) {
        size_t capacity = 2 * (text->length + added) + 32;
        char *chars = TG_NEW(text->arena, char, capacity);
        if (text->chars) memcpy(chars, text->chars, text->length);
        text->chars = chars;
        text->capacity = capacity;
    }
    text->length += added;
    return text->chars + text->length - added;
}

void tg_text_append(tg_text *text, const char *chars, size_t length) { memcpy(extend(text, length), chars, length); }

void tg_text_printf(tg_text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *end = extend(text, length);
    va_start(arguments, format);
    vsnprintf(end, length + 1, format, arguments);
    va_end(arguments);
}

void tg_text_quote(tg_text *text, const char *string) { tg_text_quote_bytes(text, string, strlen(string)); }

void tg_text_quote_bytes(tg_text *text, const char *bytes, size_t length) {
    tg_text_append(text, "\"", 1);
    for (size_t at = 0; at < length;) {
        size_t plain = tg_plain_character_bytes(bytes + at, length - at);
        if (bytes[at] == '"' || bytes[at] == '\\') tg_text_append(text, "\\", 1);
        if (plain)
            tg_text_append(text, bytes + at, plain);
        else
            tg_text_printf(text, "\\x%02x", (unsigned char)bytes[at]);
        at += plain ? plain : 1;
    }
    tg_text_append(text, "\"", 1);
}

const char *tg_escaped(tg_arena *arena, const char *string) {
    size_t capacity = tg_escape(string, NULL, 0) + 1;
    char *escaped = TG_NEW(arena, char, capacity);
    tg_escape(string, escaped, capacity);
    return escaped;
}
