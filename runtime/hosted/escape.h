/* Which characters may reach a terminal, a browser or a text file as they are. */
#ifndef TG_RUNTIME_HOSTED_ESCAPE_H
#define TG_RUNTIME_HOSTED_ESCAPE_H

#include <stddef.h>

/* The bytes in the first character of a text that is not empty; or 0 if its first byte must be escaped, because that
 * starts a control character, one that breaks or reorders a line, or no UTF-8 at all. */
size_t tg_plain_character_bytes(const char *text, size_t length);

#endif
