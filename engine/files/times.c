/* ISO 8601. strptime() would take "2024-2-31" and depend on the locale, and knows no fractions of a second. */
#include <string.h>
#include <time.h>

#include "engine/files/cells.h"

static bool accept(const char **next, const char *any_of) {
    bool found = **next && strchr(any_of, **next);
    *next += found;
    return found;
}

static bool take_digits(const char **next, int count, int most, int *out_value) {
    *out_value = 0;
    for (int i = 0; i < count; i++, ++*next) {
        if (!tg_is_digit(**next)) return false;
        *out_value = 10 * *out_value + **next - '0';
    }
    return *out_value <= most;
}

static bool take_date(const char **next, int64_t *out_seconds) {
    int year, month, day;
    if (!take_digits(next, 4, 9999, &year) || !accept(next, "-") || !take_digits(next, 2, 12, &month) ||
        !accept(next, "-") || !take_digits(next, 2, 31, &day))
        return false;
    struct tm date = {.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day};
    *out_seconds = timegm(&date);
    return date.tm_mon == month - 1; /* which moves on from a day that does not exist */
}

static bool take_fraction(const char **next, int64_t *out_nanoseconds) {
    if (!tg_is_digit(**next)) return false;
    for (int64_t weight = 100000000; tg_is_digit(**next); weight /= 10, ++*next) {
        if (!weight && **next != '0') return false;
        *out_nanoseconds += weight * (**next - '0');
    }
    return true;
}

static bool take_clock(const char **next, tg_time *time) {
    int hour, minute, second;
    if (!take_digits(next, 2, 23, &hour) || !accept(next, ":") || !take_digits(next, 2, 59, &minute)) return false;
    time->seconds += 3600L * hour + 60L * minute;
    if (!accept(next, ":")) return true;
    if (!take_digits(next, 2, 60, &second)) return false;
    time->seconds += second;
    return !accept(next, ".,") || take_fraction(next, &time->nanoseconds);
}

static bool take_offset(const char **next, tg_time *time) {
    accept(next, " ");
    if (!**next || accept(next, "Zz")) return true;
    if (strcmp(*next, "UTC") == 0) {
        *next += strlen("UTC");
        return true;
    }
    int sign = **next == '-' ? -1 : 1, hours, minutes = 0;
    if (!accept(next, "+-") || !take_digits(next, 2, 23, &hours)) return false;
    if ((accept(next, ":") || **next) && !take_digits(next, 2, 59, &minutes)) return false;
    time->seconds -= sign * (3600L * hours + 60L * minutes);
    return true;
}

bool tg_parse_time(const char *text, tg_time *out_time) {
    *out_time = (tg_time){0};
    if (!take_date(&text, &out_time->seconds)) return false;
    if (accept(&text, "Tt ") && !(take_clock(&text, out_time) && take_offset(&text, out_time))) return false;
    return !*text;
}
