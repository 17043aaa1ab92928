/* For routines on strings. A view of dtype TG_STRING holds tg_string elements, whose bytes must not be written.
 *
 * An output's element may be any part of an input's element, with no copy. For new bytes, measure them all, ask
 * call->text() for that many, and fill them; it cannot be called from a task. Nothing else may be pointed at: neither
 * scratch memory nor the call's own `strings`. Every element of an output must be written, and {NULL, 0} is empty.
 *
 * A routine's shape rule must refuse every other dtype where it reads or writes strings, and strings where it reads or
 * writes numbers, or a model file could forge an address. */
#ifndef TG_RUNTIME_ROUTINES_STRINGS_H
#define TG_RUNTIME_ROUTINES_STRINGS_H

#include "runtime/routines/routines.h"
#include "runtime/support.h"

static inline tg_string *tg_strings_of(const tg_view *view) { return view->data; }

/* What to multiply an element's position by in an input of an elementwise routine, which may be a scalar. */
static inline int64_t tg_step_of(const tg_view *input) { return input->rank > 0; }

/* For parallel(): a rough cost of one element, if each of its bytes takes a cycle. A few elements stand for all. */
static inline int64_t tg_string_cycles(const tg_view *strings) {
    enum { SAMPLES = 8, PER_ELEMENT = 16 };
    int64_t bytes = 0;
    for (int i = 0; i < SAMPLES && strings->count; i++)
        bytes += tg_strings_of(strings)[strings->count / SAMPLES * i].length;
    return PER_ELEMENT + bytes / SAMPLES;
}

/* The range must lie within the string. */
static inline tg_string tg_substring(tg_string s, int64_t start, int64_t length) {
    return (tg_string){length ? s.data + start : NULL, length};
}

/* Returns the end of the copy. */
static inline char *tg_put_string(char *to, tg_string s) {
    if (s.length) __builtin_memcpy(to, s.data, (size_t)s.length);
    return to + s.length;
}

/* Negative, zero or positive, in the order of unsigned bytes. */
static inline int tg_compare_strings(tg_string a, tg_string b) {
    int64_t shared = tg_min(a.length, b.length);
    int order = shared ? __builtin_memcmp(a.data, b.data, (size_t)shared) : 0;
    return order ? order : (a.length > b.length) - (a.length < b.length);
}

static inline bool tg_same_string(tg_string a, tg_string b) {
    return a.length == b.length && tg_compare_strings(a, b) == 0;
}

#endif
