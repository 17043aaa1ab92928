/* What --read and --blank say about the input files. */
#include <string.h>

#include "cli.h"

static const char *const keys[] = {"format",     "encoding", "delimiter",     "decimal",  "header",
                                   "skip_lines", "max_rows", "ignore_quotes", "time_unit"};

/* The last that is given, or NULL. */
static const char *option(const session *s, const char *key) {
    const flag_uses *given = &s->flags[FLAG_READ];
    for (int i = given->count - 1; i >= 0; i--)
        if (value_for(given->values[i], key)) return value_for(given->values[i], key);
    return NULL;
}

static void check_keys(session *s) {
    const flag_uses *given = &s->flags[FLAG_READ];
    for (int i = 0; i < given->count; i++) {
        int key = 0;
        while (key < COUNT(keys) && !value_for(given->values[i], keys[key])) key++;
        if (key == COUNT(keys)) fail_usage(s, "--read needs a known OPTION=VALUE, not '%s'", given->values[i]);
    }
}

static char character(session *s, const char *key) {
    const char *value = option(s, key);
    if (!value) return 0;
    if (strcmp(value, "tab") == 0 || strcmp(value, "\\t") == 0) return '\t';
    if (strlen(value) != 1) fail_usage(s, "--read %s needs one character, not '%s'", key, value);
    return *value;
}

static int64_t number(session *s, const char *key) {
    const char *value = option(s, key), *end = value;
    if (!value) return 0;
    int64_t parsed = parse_number(&end);
    if (parsed < 0 || *end) fail_usage(s, "--read %s needs a whole number, not '%s'", key, value);
    return parsed;
}

static bool is_yes(session *s, const char *key) {
    const char *value = option(s, key);
    if (!value || strcmp(value, "no") == 0) return false;
    if (strcmp(value, "yes") != 0) fail_usage(s, "--read %s needs yes or no, not '%s'", key, value);
    return true;
}

tg_file_options file_options(session *s) {
    check_keys(s);
    return (tg_file_options){
        .size = sizeof(tg_file_options),
        .format = option(s, "format"),
        .encoding = option(s, "encoding"),
        .skip_lines = number(s, "skip_lines"),
        .max_rows = number(s, "max_rows"),
        .header = !option(s, "header")  ? TG_HEADER_DETECTED
                  : is_yes(s, "header") ? TG_HEADER_PRESENT
                                        : TG_HEADER_ABSENT,
        .delimiter = character(s, "delimiter"),
        .decimal = character(s, "decimal"),
        .ignore_quotes = is_yes(s, "ignore_quotes"),
    };
}

tg_read_options read_options(const session *s, const char *input) {
    const flag_uses *given = &s->flags[FLAG_BLANK];
    const char *own = NULL, *shared = NULL;
    for (int i = 0; i < given->count; i++) {
        if (value_for(given->values[i], input)) own = value_for(given->values[i], input);
        if (!strchr(given->values[i], '=')) shared = given->values[i];
    }
    return (tg_read_options){sizeof(tg_read_options), .blank = own ? own : shared, .time_unit = option(s, "time_unit")};
}
