/* A number is first spelled plainly, without the marks between its thousands, and then goes to the C library. */
#include "engine/files/cells.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { LONGEST_NUMBER = 512, GROUP_DIGITS = 3, NANOSECONDS = 1000000000 };

static bool is_one_of(const char *text, const char *const *words) {
    while (*words && strcasecmp(text, *words) != 0) words++;
    return *words;
}

static bool is_blank(const char *text) {
    return !text || is_one_of(text, (const char *[]){"", "NA", "N/A", "#N/A", "<NA>", "NaT", "null", "None", NULL});
}

static bool is_bool(const char *text) { return is_one_of(text, (const char *[]){"true", "false", NULL}); }

static bool skip(const char **next, const char *prefix) {
    bool found = strncmp(*next, prefix, strlen(prefix)) == 0;
    if (found) *next += strlen(prefix);
    return found;
}

typedef struct numeral {
    char plain[LONGEST_NUMBER + 2]; /* without any of its marks */
    char mark;                      /* the last one, or 0 */
    size_t mark_at;
    bool may_be_decimal, may_be_grouping; /* what that mark can be */
    bool is_real;                         /* whatever it is */
} numeral;

/* Moves past a mark. Every kind of space and apostrophe counts as ' '. */
static char take_mark(const char **next) {
    if (**next == '.' || **next == ',') return *(*next)++;
    if (!**next || **next == 'e') return 0;
    return skip(next, " ") || skip(next, "'") || skip(next, "\u00a0") || skip(next, "\u202f") || skip(next, "\u2019")
               ? ' '
               : 0;
}

static size_t copy_digits(const char **next, char **end) {
    size_t count = 0;
    for (; tg_is_digit(**next); count++) *(*end)++ = *(*next)++;
    return count;
}

static bool scan_mantissa(const char **next, char **end, numeral *n) {
    bool starts_with_zero = **next == '0';
    size_t digits = copy_digits(next, end);
    bool is_grouped = digits && digits <= GROUP_DIGITS && !starts_with_zero;
    for (char mark; (mark = take_mark(next));) {
        bool is_first = !n->mark, is_new = mark != n->mark;
        n->may_be_decimal = mark != ' ' && (is_first || (is_grouped && is_new));
        n->mark = mark;
        n->mark_at = (size_t)(*end - n->plain);
        size_t run = copy_digits(next, end);
        digits += run;
        n->may_be_grouping = is_grouped = is_grouped && run == GROUP_DIGITS && (is_first || !is_new);
    }
    return digits;
}

static bool scan_numeral(const char *next, numeral *n) {
    if (strnlen(next, LONGEST_NUMBER) == LONGEST_NUMBER) return false;
    n->mark = 0;
    n->is_real = n->may_be_decimal = n->may_be_grouping = false;
    char *end = n->plain;
    if (!tg_is_digit(*next) && !skip(&next, "+") && (skip(&next, "-") || skip(&next, "\u2212"))) *end++ = '-';
    if (!tg_is_digit(*next) && is_one_of(next, (const char *[]){"nan", "inf", "infinity", NULL})) {
        memcpy(end, next, strlen(next) + 1);
        return n->is_real = true;
    }
    if (!scan_mantissa(&next, &end, n)) return false;
    if (*next == 'e' || *next == 'E') {
        *end++ = *next++;
        if (*next == '+' || *next == '-') *end++ = *next++;
        if (!copy_digits(&next, &end)) return false;
        n->is_real = true;
        n->may_be_grouping = false;
    }
    *end = 0;
    return !*next && (!n->mark || n->may_be_decimal || n->may_be_grouping);
}

static bool has_decimal_mark(const numeral *n, char decimal) {
    return n->may_be_decimal && (!n->may_be_grouping || n->mark == decimal);
}

char tg_decimal_mark_of(const char *text) {
    numeral n;
    if (!scan_numeral(text, &n) || n.may_be_decimal == n.may_be_grouping || n.mark == ' ') return 0;
    return n.may_be_decimal == (n.mark == '.') ? '.' : ',';
}

tg_cell_kind tg_kind_of_cell(const char *text, char decimal) {
    numeral n;
    tg_time time;
    if (!text) return TG_CELL_BLANK;
    if (scan_numeral(text, &n)) return n.is_real || has_decimal_mark(&n, decimal) ? TG_CELL_REAL : TG_CELL_INTEGER;
    if (tg_parse_time(text, &time)) return TG_CELL_TIME;
    return is_bool(text) ? TG_CELL_BOOL : is_blank(text) ? TG_CELL_BLANK : TG_CELL_WORDS;
}

tg_dtype tg_dtype_for_cells(const int64_t counts[TG_CELL_KIND_COUNT]) {
    int64_t whole = counts[TG_CELL_INTEGER] + counts[TG_CELL_TIME];
    /* A few words among numbers are mistakes, to be reported. */
    if (counts[TG_CELL_WORDS] > whole + counts[TG_CELL_BOOL] + counts[TG_CELL_REAL]) return TG_STRING;
    return counts[TG_CELL_REAL] ? TG_F64 : whole ? TG_I64 : counts[TG_CELL_BOOL] ? TG_BOOL : TG_F64;
}

static int64_t ticks_per_second(const tg_reading *r) {
    static const char *const units[] = {"s", "ms", "us", "ns"};
    int64_t ticks = 1;
    for (int i = 0; i < TG_COUNT(units); i++, ticks *= 1000)
        if (!r->options.time_unit || strcmp(r->options.time_unit, units[i]) == 0) return ticks;
    tg_file_fail(r->arena, r->file->path, TG_INVALID_ARGUMENT, "'time_unit' must be s, ms, us or ns, not '%s'",
                 r->options.time_unit);
}

static void release_locale(void *locale) { freelocale(locale); }

tg_cell_reader tg_start_cells(const tg_reading *r, tg_dtype dtype, char decimal) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    if (!plain) tg_file_fail(r->arena, r->file->path, TG_OUT_OF_MEMORY, "out of memory for a locale");
    tg_arena_defer(r->arena, release_locale, plain);
    return (tg_cell_reader){r->arena, dtype, decimal, r->options.blank, ticks_per_second(r), .plain_locale = plain};
}

static const char *complain(const tg_cell_reader *cells, const char *text, const char *problem) {
    enum { MOST_SHOWN = 40, CONTINUATION_MASK = 0xc0, CONTINUATION = 0x80 };
    size_t length = strnlen(text, MOST_SHOWN);
    while (length && (text[length] & CONTINUATION_MASK) == CONTINUATION) length--;
    return tg_arena_printf(cells->arena, "'%.*s%s' %s", (int)length, text, text[length] ? "..." : "", problem);
}

static const char *misfit(const tg_cell_reader *cells, const char *text, const char *problem) {
    if (!problem) return NULL;
    return complain(cells, text, tg_arena_printf(cells->arena, "%s %s", problem, tg_dtype_name(cells->dtype)));
}

static const char *store_numeral(const tg_cell_reader *cells, const char *text, numeral *n, void *data,
                                 int64_t position) {
    if (n->may_be_decimal && n->may_be_grouping && !cells->decimal)
        return complain(cells, text, "may have a decimal mark or one between thousands: set the option 'decimal'");
    if (has_decimal_mark(n, cells->decimal)) {
        char *mark = n->plain + n->mark_at;
        memmove(mark + 1, mark, strlen(mark) + 1);
        *mark = '.';
    }
    /* Straight to the dtype's own precision, so that it rounds once. */
    tg_dtype part = tg_dtype_part(cells->dtype);
    long double value = part == TG_F32                ? strtof_l(n->plain, NULL, cells->plain_locale)
                        : tg_dtype_is(part, TG_FLOAT) ? strtod_l(n->plain, NULL, cells->plain_locale)
                                                      : strtold_l(n->plain, NULL, cells->plain_locale);
    if (isinf(value) && !strpbrk(n->plain, "iI")) return misfit(cells, text, "overflows");
    return misfit(cells, text, tg_store_exactly(value, cells->dtype, data, position));
}

static const char *store_time(tg_cell_reader *cells, const char *text, tg_time time, void *data, int64_t position) {
    if (!tg_dtype_is(cells->dtype, TG_INTEGER)) return misfit(cells, text, "is a time, which needs i64 and not");
    cells->has_met_times = true;
    int64_t tick_nanoseconds = NANOSECONDS / cells->ticks_per_second, fraction = time.nanoseconds / tick_nanoseconds;
    if (time.nanoseconds % tick_nanoseconds)
        return complain(cells, text, "would lose part of a second: set the option 'time_unit' to ms, us or ns");
    long double ticks = (long double)time.seconds * cells->ticks_per_second + fraction;
    return misfit(cells, text, tg_store_exactly(ticks, cells->dtype, data, position));
}

/* As in 31/01/2024. */
static bool resembles_a_date(const char *text) {
    size_t first = strspn(text, "0123456789");
    return first && text[first] && strchr("/-.", text[first]) && strchr(text + first + 1, text[first]);
}

static const char *store_value(tg_cell_reader *cells, const char *text, void *data, int64_t position) {
    numeral n;
    tg_time time;
    if (scan_numeral(text, &n)) return store_numeral(cells, text, &n, data, position);
    if (tg_parse_time(text, &time)) return store_time(cells, text, time, data, position);
    if (is_bool(text)) return tg_store_exactly(strcasecmp(text, "true") == 0, cells->dtype, data, position);
    return complain(cells, text,
                    resembles_a_date(text)    ? "is not a number, nor an ISO 8601 time such as 2024-01-31T09:30:00Z"
                    : cells->dtype == TG_BOOL ? "is neither true nor false"
                                              : "is not a number");
}

const char *tg_store_cell(tg_cell_reader *cells, const char *text, void *data, int64_t position) {
    bool is_missing = !text || (cells->dtype != TG_STRING && !tg_is_digit(*text) && *text != '-' && is_blank(text));
    if (is_missing && !cells->blank)
        return text && *text ? complain(cells, text, "marks a missing value: give a default with the option 'blank'")
                             : "the value is missing: give a default with the option 'blank'";
    if (cells->dtype == TG_STRING) {
        if (is_missing) text = cells->blank;
        ((tg_string *)data)[position] = (tg_string){text, (int64_t)strlen(text)};
        return NULL;
    }
    if (!is_missing) return store_value(cells, text, data, position);
    tg_cell_reader plain = *cells;
    plain.decimal = '.';
    const char *problem = store_value(&plain, cells->blank, data, position);
    return problem ? tg_arena_printf(cells->arena, "the value is missing, and the default %s", problem) : NULL;
}
