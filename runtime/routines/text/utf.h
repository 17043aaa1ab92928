/* Reading and writing characters in the encodings of Unicode. */
#ifndef TG_RUNTIME_ROUTINES_TEXT_UTF_H
#define TG_RUNTIME_ROUTINES_TEXT_UTF_H

#include "runtime/routines/text/options.h"
#include "runtime/routines/text/sink.h"

enum { TG_MALFORMED = -1 };

static inline bool tg_is_continuation(char byte) { return (byte & 0xC0) == 0x80; }

/* The character at `*at`, which is within the string, and moves past it. For TG_MALFORMED, it moves past the longest
 * run of bytes that could have begun one. */
int32_t tg_read_character(tg_encoding encoding, tg_string s, int64_t *at);
bool tg_is_utf8(tg_string s);
/* Anything but a scalar value is written as the replacement character. */
void tg_write_character(tg_sink *sink, tg_encoding encoding, int32_t character);

#endif
