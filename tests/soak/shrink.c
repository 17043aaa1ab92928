/* Every change is to the text, and one that makes no sense simply does not build. Values are named v0, v1 and so on,
 * and a line that makes one ends in a comment with its type. */
#include "tests/soak/shrink.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct shrinker {
    script *best;
    bool (*still_fails)(void *user, const script *candidate);
    void *user;
    int tries_left;
} shrinker;

typedef struct span {
    const char *text;
    int length;
} span;

/* Without its newline, and with a NULL text if there is no such line. */
static span line_of(const script *s, int index) {
    const char *at = s->text;
    for (; *at && index > 0; index--) at += strcspn(at, "\n") + (strchr(at, '\n') != NULL);
    return (span){*at ? at : NULL, (int)strcspn(at, "\n")};
}

static int line_count(const script *s) {
    int count = 0;
    while (line_of(s, count).text) count++;
    return count;
}

static bool starts_with(span s, const char *start) { return !strncmp(s.text, start, strlen(start)); }
static span word_at(const char *text) { return (span){text, (int)tg_max(word_length(text), 1)}; }
static bool are_equal(span a, span b) { return a.length == b.length && !memcmp(a.text, b.text, (size_t)a.length); }
static bool is_value(span word) { return word.text[0] == 'v' && isdigit((unsigned char)word.text[1]); }

/* An empty `replacement` removes the line. */
static script with_line(const script *s, span line, const char *replacement) {
    script changed = {0};
    const char *rest = line.text + line.length;
    script_printf(&changed, "%.*s%s%s", (int)(line.text - s->text), s->text, replacement,
                  rest + (!*replacement && *rest));
    return changed;
}

static int count_uses(const script *s, span name) {
    int count = 0;
    for (span word = word_at(s->text); *word.text; word = word_at(word.text + word.length))
        count += are_equal(word, name);
    return count;
}

/* Whether the line only gives names that nothing uses. */
static bool is_dead(const script *s, span line) {
    const char *names = line.text;
    if (starts_with(line, "input ") || starts_with(line, "var ")) names = strchr(names, ' ') + 1;
    if (!is_value(word_at(names))) return false;
    for (; is_value(word_at(names)); names += strspn(names, ", ")) {
        if (count_uses(s, word_at(names)) > 1) return false;
        names += word_length(names);
    }
    return true;
}

static bool attempt(shrinker *k, const script *candidate) {
    if (k->tries_left <= 0 || !strcmp(candidate->text, k->best->text)) return false;
    k->tries_left--;
    if (!k->still_fails(k->user, candidate)) return false;
    *k->best = *candidate;
    return true;
}

static bool attempt_without_dead_lines(shrinker *k, script candidate) {
    for (int i = line_count(&candidate) - 1; i > 0; i--)
        if (is_dead(&candidate, line_of(&candidate, i))) candidate = with_line(&candidate, line_of(&candidate, i), "");
    return attempt(k, &candidate);
}

static bool keep_one_output(shrinker *k) {
    for (int kept = line_count(k->best) - 1; kept > 0 && starts_with(line_of(k->best, kept), "output "); kept--) {
        script candidate = *k->best;
        for (int i = line_count(&candidate) - 1; i > 0; i--)
            if (i != kept && starts_with(line_of(&candidate, i), "output "))
                candidate = with_line(&candidate, line_of(&candidate, i), "");
        if (attempt_without_dead_lines(k, candidate)) return true;
    }
    return false;
}

/* Removes it, or makes its value an input, or one of its operands. */
static bool simplify_line(shrinker *k, int index) {
    span line = line_of(k->best, index), name = word_at(line.text);
    if (starts_with(line, "input ") || starts_with(line, "var ")) return false;
    if (!is_value(name) || is_dead(k->best, line)) return attempt_without_dead_lines(k, with_line(k->best, line, ""));
    char replacement[200];
    const char *type = memchr(line.text, '#', (size_t)line.length), *end = line.text + line.length;
    if (type) {
        snprintf(replacement, sizeof replacement, "input %.*s:%.*s", name.length, name.text, (int)(end - type - 1),
                 type + 1);
        if (attempt_without_dead_lines(k, with_line(k->best, line, replacement))) return true;
    }
    span operand = word_at(line.text + strcspn(line.text, "=\n"));
    while (operand.text < end && !is_value(operand)) operand = word_at(operand.text + operand.length);
    if (operand.text >= end) return false;
    script rest = with_line(k->best, line, ""), renamed = {0};
    for (span word = word_at(rest.text); *word.text; word = word_at(word.text + word.length)) {
        span kept = are_equal(word, name) ? operand : word;
        script_printf(&renamed, "%.*s", kept.length, kept.text);
    }
    return attempt_without_dead_lines(k, renamed);
}

static int size_in(span word) {
    const char *digits = word.text + is_symbol(word.text);
    return isdigit((unsigned char)*digits) ? (int)strtol(digits, NULL, 10) : -1;
}

static bool replace_size(shrinker *k, int size, int smaller) {
    span header = line_of(k->best, 0);
    script candidate = {0};
    script_printf(&candidate, "%.*s", header.length, header.text);
    for (span word = word_at(header.text + header.length); *word.text; word = word_at(word.text + word.length)) {
        if (size_in(word) == size)
            script_printf(&candidate, "%s%d", is_symbol(word.text) ? "n" : "", smaller);
        else
            script_printf(&candidate, "%.*s", word.length, word.text);
    }
    return attempt(k, &candidate);
}

/* Of any input. */
static int largest_size_below(const script *s, int limit) {
    int largest = 0;
    for (int i = 1; line_of(s, i).text; i++) {
        span line = line_of(s, i);
        if (!starts_with(line, "input ")) continue;
        for (span word = word_at(line.text); word.text < line.text + line.length;
             word = word_at(word.text + word.length))
            if (size_in(word) < limit) largest = (int)tg_max(largest, size_in(word));
    }
    return largest;
}

static bool shrink_sizes(shrinker *k) {
    bool has_shrunk = false;
    for (int size = largest_size_below(k->best, INT32_MAX); size > 1; size = largest_size_below(k->best, size))
        has_shrunk |= replace_size(k, size, size > 3 ? 2 : 1) || (size > 5 && replace_size(k, size, size / 2 + 1));
    return has_shrunk;
}

void shrink(script *s, bool (*still_fails)(void *user, const script *candidate), void *user, int most_tries) {
    shrinker k = {s, still_fails, user, most_tries};
    keep_one_output(&k);
    for (bool has_shrunk = true; has_shrunk;) {
        has_shrunk = false;
        for (int i = line_count(s) - 1; i > 0; i = (int)tg_min(i, line_count(s)) - 1)
            has_shrunk |= simplify_line(&k, i);
        has_shrunk |= shrink_sizes(&k);
    }
    script fixed = script_with_fixed_sizes(s);
    attempt(&k, &fixed);
}
