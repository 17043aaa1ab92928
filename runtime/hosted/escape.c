#include "runtime/hosted/escape.h"

#include <stdio.h>
#include <string.h>
#include <tengra/base.h>

#include "runtime/routines/text/utf.h"

size_t tg_plain_character_bytes(const char *text, size_t length) {
    int64_t bytes = 0;
    int32_t c = tg_read_character(TG_UTF8, (tg_string){text, (int64_t)length}, &bytes);
    bool is_control = c < ' ' || (c >= 0x7f && c <= 0x9f);
    bool steers_line = (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
    return is_control || steers_line ? 0 : (size_t)bytes;
}

size_t tg_escape(const char *text, char *buffer, size_t capacity) {
    size_t length = 0, written = 0;
    for (size_t left = text ? strlen(text) : 0; left;) {
        char escape[sizeof "\\xff"];
        size_t plain = tg_plain_character_bytes(text, left), taken = plain ? plain : 1;
        size_t added = plain ? plain : (size_t)snprintf(escape, sizeof escape, "\\x%02x", (unsigned char)*text);
        length += added;
        if (length < capacity) {
            memcpy(buffer + written, plain ? text : escape, added);
            written = length;
        }
        text += taken;
        left -= taken;
    }
    if (capacity) buffer[written] = '\0';
    return length;
}
