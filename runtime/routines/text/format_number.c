/* Numbers to text, as printf writes them in the C locale. A float is expanded exactly, and then rounded once. */
#include "runtime/routines/text/decimal.h"
#include "runtime/routines/text/options.h"

enum { DEFAULT_PRECISION = 6, LOWEST_PLAIN_EXPONENT = -4, MOST_INTEGER_DIGITS = 20 };
enum { FRACTION_BITS = 52, EXPONENT_MASK = 0x7FF, LOWEST_EXPONENT = -1074 };

/* Writes what comes before a body of `length` bytes, and returns how many spaces are to follow it. */
static int64_t open_field(tg_sink *sink, const int64_t *options, char sign, int64_t length, bool takes_zeros) {
    int64_t spare = tg_max(options[TG_WIDTH], 0) - length - (sign != 0);
    bool is_left = options[TG_FLAG] == '-', has_zeros = takes_zeros && options[TG_FLAG] == '0';
    if (!is_left && !has_zeros) tg_write_copies(sink, ' ', spare);
    if (sign) tg_write_byte(sink, sign);
    if (has_zeros) tg_write_copies(sink, '0', spare);
    return is_left ? spare : 0;
}

static bool close_field(tg_sink *sink, int64_t spaces) {
    tg_write_copies(sink, ' ', spaces);
    return tg_emit_written(sink);
}

static bool emit_field(tg_sink *sink, const int64_t *options, char sign, tg_string body, bool takes_zeros) {
    int64_t spaces = open_field(sink, options, sign, body.length, takes_zeros);
    tg_write(sink, body);
    return close_field(sink, spaces);
}

static char sign_for(const int64_t *options, bool is_negative) {
    return (char)(is_negative ? '-' : options[TG_FLAG] == '+' || options[TG_FLAG] == ' ' ? options[TG_FLAG] : 0);
}

static bool emit_integer(tg_sink *sink, const int64_t *options, char sign, uint64_t size) {
    char digits[MOST_INTEGER_DIGITS];
    int at = MOST_INTEGER_DIGITS;
    for (; size || at == MOST_INTEGER_DIGITS; size /= 10) digits[--at] = (char)('0' + size % 10);
    return emit_field(sink, options, sign, (tg_string){digits + at, MOST_INTEGER_DIGITS - at}, true);
}

/* ---- Floats ---- */

typedef struct layout {
    bool has_exponent, has_point;
    int64_t fraction_digits;
} layout;

/* Also rounds the digits to those that will show. */
static layout lay_out(tg_decimal *d, const int64_t *options) {
    int64_t precision = options[TG_PRECISION] < 0 ? DEFAULT_PRECISION : options[TG_PRECISION];
    bool keeps_all = options[TG_FLAG] == '#';
    layout l = {.has_exponent = options[TG_NOTATION] == 'e', .fraction_digits = precision};
    if (options[TG_NOTATION] == 'g') {
        precision = tg_max(precision, 1);
        tg_round_decimal(d, precision);
        l.has_exponent = d->point - 1 < LOWEST_PLAIN_EXPONENT || d->point > precision;
        l.fraction_digits = tg_max((keeps_all ? precision : d->count) - (l.has_exponent ? 1 : d->point), 0);
    } else {
        tg_round_decimal(d, precision + (l.has_exponent ? 1 : d->point));
    }
    l.has_point = l.fraction_digits || keeps_all;
    return l;
}

/* `count` digits from `first`, with zeros on either side of those that it has. Returns their end. */
static char *put_digits(char *to, const tg_decimal *d, int64_t first, int64_t count) {
    for (int64_t at = first; at < first + count; at++) *to++ = (char)(at >= 0 && at < d->count ? d->digits[at] : '0');
    return to;
}

static int exponent_size(const tg_decimal *d) { return d->point < 1 ? 1 - d->point : d->point - 1; }

static int64_t length_of_body(const tg_decimal *d, layout l) {
    int64_t rest = l.has_exponent ? (int64_t)sizeof "1e+00" - 1 + (exponent_size(d) >= 100) : tg_max(d->point, 1);
    return l.has_point + l.fraction_digits + rest;
}

static void put_body(char *to, const tg_decimal *d, layout l) {
    int point = l.has_exponent ? 1 : d->point, size = exponent_size(d);
    to = put_digits(to, d, tg_min(point - 1, 0), tg_max(point, 1));
    if (l.has_point) *to++ = '.';
    to = put_digits(to, d, point, l.fraction_digits);
    if (!l.has_exponent) return;
    *to++ = 'e';
    *to++ = d->point < 1 ? '-' : '+';
    if (size >= 100) *to++ = (char)('0' + size / 100);
    *to++ = (char)('0' + size / 10 % 10);
    *to = (char)('0' + size % 10);
}

static bool emit_float(tg_sink *sink, const int64_t *options, uint64_t bits) {
    char sign = sign_for(options, bits >> 63);
    uint64_t leading_one = UINT64_C(1) << FRACTION_BITS, fraction = bits & (leading_one - 1);
    int field = (int)(bits >> FRACTION_BITS & EXPONENT_MASK);
    if (field == EXPONENT_MASK) return emit_field(sink, options, sign, (tg_string){fraction ? "nan" : "inf", 3}, false);
    tg_decimal d;
    tg_expand_decimal(field ? fraction | leading_one : fraction, LOWEST_EXPONENT + (field ? field - 1 : 0), &d);
    layout l = lay_out(&d, options);
    int64_t length = length_of_body(&d, l), spaces = open_field(sink, options, sign, length, true);
    char *body = tg_reserve(sink, length);
    if (body) put_body(body, &d, l);
    return close_field(sink, spaces);
}

static bool as_string(const tg_routine_call *call, int64_t element, tg_sink *sink) {
    const int64_t *options = call->integers;
    const tg_view *x = &call->inputs[0];
    if (x->dtype == TG_STRING) return emit_field(sink, options, 0, tg_input_string(call, 0, element), false);
    uint64_t bits = (uint64_t)tg_input_word(call, 0, element);
    if (x->dtype == TG_F64) return emit_float(sink, options, bits);
    if (x->dtype == TG_U64) return emit_integer(sink, options, 0, bits);
    return emit_integer(sink, options, sign_for(options, bits >> 63), bits >> 63 ? 0 - bits : bits);
}

bool tg_routine_as_string(tg_routine_call *call) {
    if (call->integers[TG_PRECISION] > INT32_MAX || call->integers[TG_WIDTH] > INT32_MAX)
        return call->fail(call, "'precision' and 'width' must be at most %d", INT32_MAX);
    return tg_map_text(call, as_string, call->outputs[0].count);
}
