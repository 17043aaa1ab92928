#include "runtime/routines/text/utf.h"

enum { HIGH_SURROGATES = 0xD800, LOW_SURROGATES = 0xDC00, SURROGATE_BITS = 10, FIRST_PAIRED = 0x10000 };

static int32_t read_utf8(tg_string s, int64_t *at) {
    int lead = (unsigned char)s.data[(*at)++];
    if (lead < 0x80) return lead;
    if (lead < 0xC2 || lead > 0xF4) return TG_MALFORMED;
    int more = lead < 0xE0 ? 1 : lead < 0xF0 ? 2 : 3;
    /* The second byte's range rules out overlong forms, surrogates and what lies beyond Unicode. */
    int lowest = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    int highest = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    int32_t character = lead & (0x3F >> more);
    for (; more; more--, lowest = 0x80, highest = 0xBF) {
        int byte = *at < s.length ? (unsigned char)s.data[*at] : 0;
        if (byte < lowest || byte > highest) return TG_MALFORMED;
        character = character << 6 | (byte & 0x3F);
        (*at)++;
    }
    return character;
}

static int unit_bytes(tg_encoding encoding) { return encoding == TG_UTF16_BE || encoding == TG_UTF16_LE ? 2 : 4; }

static int shift_of_byte(tg_encoding encoding, int byte) {
    return 8 * (encoding == TG_UTF16_BE || encoding == TG_UTF32_BE ? unit_bytes(encoding) - 1 - byte : byte);
}

static int64_t read_unit(tg_encoding encoding, tg_string s, int64_t *at) {
    int64_t unit = 0;
    for (int byte = 0; byte < unit_bytes(encoding); byte++) {
        if (*at == s.length) return TG_MALFORMED;
        unit |= (int64_t)(unsigned char)s.data[(*at)++] << shift_of_byte(encoding, byte);
    }
    return unit;
}

static bool is_among(int64_t unit, int surrogates) {
    return unit >= surrogates && unit < surrogates + (1 << SURROGATE_BITS);
}

int32_t tg_read_character(tg_encoding encoding, tg_string s, int64_t *at) {
    if (encoding == TG_UTF8) return read_utf8(s, at);
    int64_t unit = read_unit(encoding, s, at), next = *at;
    if (unit_bytes(encoding) == 2 && is_among(unit, HIGH_SURROGATES)) {
        int64_t low = read_unit(encoding, s, &next);
        if (!is_among(low, LOW_SURROGATES)) return TG_MALFORMED;
        unit = FIRST_PAIRED + ((unit - HIGH_SURROGATES) << SURROGATE_BITS) + (low - LOW_SURROGATES);
        *at = next;
    }
    return tg_is_scalar_value(unit) ? (int32_t)unit : TG_MALFORMED;
}

bool tg_is_utf8(tg_string s) {
    for (int64_t at = 0; at < s.length;) {
        uint64_t bytes = UINT64_MAX;
        if (s.length - at >= (int64_t)sizeof bytes) __builtin_memcpy(&bytes, s.data + at, sizeof bytes);
        if (!(bytes & UINT64_C(0x8080808080808080)))
            at += sizeof bytes;
        else if ((uint8_t)s.data[at] < 0x80)
            at++;
        else if (tg_read_character(TG_UTF8, s, &at) == TG_MALFORMED)
            return false;
    }
    return true;
}

static void write_unit(tg_sink *sink, tg_encoding encoding, int32_t unit) {
    for (int byte = 0; byte < unit_bytes(encoding); byte++) tg_write_byte(sink, unit >> shift_of_byte(encoding, byte));
}

void tg_write_character(tg_sink *sink, tg_encoding encoding, int32_t character) {
    if (!tg_is_scalar_value(character)) character = TG_REPLACEMENT_CHARACTER;
    if (encoding == TG_UTF8) {
        static const int leads[] = {0, 0xC0, 0xE0, 0xF0};
        int more = character < 0x80 ? 0 : character < 0x800 ? 1 : character < FIRST_PAIRED ? 2 : 3;
        tg_write_byte(sink, leads[more] | character >> (6 * more));
        while (more--) tg_write_byte(sink, 0x80 | (character >> (6 * more) & 0x3F));
    } else if (unit_bytes(encoding) == 2 && character >= FIRST_PAIRED) {
        write_unit(sink, encoding, HIGH_SURROGATES + ((character - FIRST_PAIRED) >> SURROGATE_BITS));
        write_unit(sink, encoding, LOW_SURROGATES + character % (1 << SURROGATE_BITS));
    } else {
        write_unit(sink, encoding, character);
    }
}
