/* Sizes as text. Parts that commute are sorted by their text, so it does not depend on when they were made. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "ir/size/algebra.h"

typedef struct part {
    int rank; /* lower ones come first */
    const char *text;
} part;

static int compare_parts(const void *left, const void *right) {
    const part *a = left, *b = right;
    return a->rank != b->rank ? a->rank - b->rank : strcmp(a->text, b->text);
}

static const char *join_sorted(tg_arena *arena, part *parts, int count, const char *separator) {
    qsort(parts, (size_t)count, sizeof *parts, compare_parts);
    tg_text text = {.arena = arena};
    for (int i = 0; i < count; i++) tg_text_printf(&text, "%s%s", i ? separator : "", parts[i].text);
    return tg_text_string(&text);
}

/* The text of an operand of * or /. */
static const char *operand_string(tg_arena *arena, tg_size size) {
    bool is_compound = size->kind == TG_SIZE_SUM || size->kind == TG_SIZE_PRODUCT || size->kind == TG_SIZE_DIV;
    return is_compound ? tg_arena_printf(arena, "(%s)", tg_size_string(arena, size)) : tg_size_string(arena, size);
}

static const char *join_args(tg_arena *arena, tg_size size, const char *(*string)(tg_arena *, tg_size),
                             const char *separator) {
    part *parts = TG_NEW(arena, part, size->count);
    for (int i = 0; i < size->count; i++)
        parts[i] = (part){tg_size_is_constant(size->args[i]), string(arena, size->args[i])};
    return join_sorted(arena, parts, size->count, separator);
}

/* The magnitude of the lowest integer is no size, so that one is added with its sign. */
static bool is_subtracted(int64_t scale) { return scale < 0 && scale != INT64_MIN; }

/* As " + 2*n". A `leading` minus binds tighter than a division. */
static const char *term_string(tg_arena *arena, tg_size_term term, bool leading) {
    char sign = is_subtracted(term.scale) ? '-' : '+';
    int64_t factor = sign == '-' ? -term.scale : term.scale;
    if (!term.product) return tg_arena_printf(arena, " %c %" PRId64, sign, factor);
    bool needs_brackets = term.product->kind == TG_SIZE_DIV && (factor != 1 || (leading && term.scale < 0));
    const char *product = (needs_brackets ? operand_string : tg_size_string)(arena, term.product);
    if (factor == 1) return tg_arena_printf(arena, " %c %s", sign, product);
    return tg_arena_printf(arena, " %c %" PRId64 "*%s", sign, factor, product);
}

static const char *sum_string(tg_arena *arena, tg_size sum) {
    int count = tg_size_term_count(sum);
    bool starts_negative = true;
    for (int i = 0; i < sum->count; i++) starts_negative &= is_subtracted(sum->scales[i]);
    part *parts = TG_NEW(arena, part, count);
    for (int i = 0; i < count; i++) {
        tg_size_term term = tg_size_term_at(sum, i);
        parts[i] = (part){term.product ? is_subtracted(term.scale) : 2, term_string(arena, term, starts_negative)};
    }
    const char *after_first_sign = join_sorted(arena, parts, count, "") + strlen(" + ");
    return starts_negative ? tg_arena_printf(arena, "-%s", after_first_sign) : after_first_sign;
}

/* Imported models name sizes freely, as in "past + 1", which must not read as a sum. */
static const char *symbol_string(tg_arena *arena, const char *name) {
    const char *end = name;
    while (tg_is_word_char(*end)) end++;
    if (end > name && !*end && !tg_is_digit(*name)) return tg_arena_printf(arena, "%s", name);
    tg_text text = {.arena = arena};
    tg_text_quote(&text, name);
    return tg_text_string(&text);
}

const char *tg_size_string(tg_arena *arena, tg_size size) {
    const tg_size *args = size->args;
    switch (size->kind) {
    case TG_SIZE_CONSTANT: return tg_arena_printf(arena, "%" PRId64, size->value);
    case TG_SIZE_SUM: return sum_string(arena, size);
    case TG_SIZE_PRODUCT: return join_args(arena, size, operand_string, "*");
    case TG_SIZE_SYMBOL: break;
    case TG_SIZE_AXIS: return tg_arena_printf(arena, "i%" PRId64, size->value);
    case TG_SIZE_LOADED: return tg_arena_printf(arena, "@%d", size->id);
    case TG_SIZE_DIV:
        return tg_arena_printf(arena, "%s/%s", operand_string(arena, args[0]), operand_string(arena, args[1]));
    case TG_SIZE_MIN: return tg_arena_printf(arena, "min(%s)", join_args(arena, size, tg_size_string, ", "));
    case TG_SIZE_MAX: return tg_arena_printf(arena, "max(%s)", join_args(arena, size, tg_size_string, ", "));
    case TG_SIZE_SELECT:
        return tg_arena_printf(arena, "select(%s, %s, %s)", tg_size_string(arena, args[0]),
                               tg_size_string(arena, args[1]), tg_size_string(arena, args[2]));
    case TG_SIZE_BROADCAST:
        return tg_arena_printf(arena, "broadcast(%s)", join_args(arena, size, tg_size_string, ", "));
    }
    return symbol_string(arena, size->name);
}

void tg_size_print(tg_text *text, tg_size size) { tg_text_printf(text, "%s", tg_size_string(text->arena, size)); }
