/* What the integers of a call to a text routine mean, for the ops that build it too. */
#ifndef TG_RUNTIME_ROUTINES_TEXT_OPTIONS_H
#define TG_RUNTIME_ROUTINES_TEXT_OPTIONS_H

#include "runtime/support.h"

typedef enum tg_encoding { TG_UTF8, TG_UTF16_BE, TG_UTF16_LE, TG_UTF32_BE, TG_UTF32_LE } tg_encoding;
typedef enum tg_on_malformed { TG_REPLACE_MALFORMED, TG_REFUSE_MALFORMED, TG_SKIP_MALFORMED } tg_on_malformed;
enum { TG_REPLACEMENT_CHARACTER = 0xFFFD, TG_LAST_CODE_POINT = 0x10FFFF };

static inline bool tg_is_scalar_value(int64_t c) {
    return c >= 0 && c <= TG_LAST_CODE_POINT && (c < 0xD800 || c > 0xDFFF);
}

/* The integers of every unicode_* routine. */
enum {
    TG_INPUT_ENCODING,
    TG_OUTPUT_ENCODING,
    TG_ON_MALFORMED,
    TG_REPLACEMENT,
    TG_REPLACES_CONTROLS,
    TG_UNICODE_OPTION_COUNT
};

/* Those of as_string, as in printf: 'f', 'e' or 'g'; a flag, or 0; and two that are negative if left out. */
enum { TG_NOTATION, TG_FLAG, TG_PRECISION, TG_WIDTH, TG_NUMBER_OPTION_COUNT };

#endif
