#include "tests/soak/data.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/soak/dice.h"
#include "tests/support/allocators.h"
#include "tests/support/test.h"

static bool starts_with(const char *text, const char *start) { return !strncmp(text, start, strlen(start)); }

bool read_declaration(const char *line, declaration *out_declaration) {
    declaration d = {.is_variable = starts_with(line, "var ")};
    char dtype[8];
    if (!d.is_variable && !starts_with(line, "input ")) return false;
    if (sscanf(line, "%*s %15[^:]: %7[^[]", d.name, dtype) != 2 || !tg_dtype_from_name(dtype, &d.dtype)) return false;
    d.dims = strchr(line, '[') + 1;
    d.wish = line + strcspn(line, "#\n");
    if (*d.wish == '#') d.wish += 2;
    d.is_constant = starts_with(d.wish, "constant");
    *out_declaration = d;
    return true;
}

static int64_t read_size(const char *word, uint64_t seed, int trial) {
    int64_t size = strtoll(word + is_symbol(word), NULL, 10);
    if (!is_symbol(word) || trial < FULL_SIZE_TRIALS) return size;
    dice d = dice_for(seed, (uint64_t)(size * TRIAL_COUNT + trial));
    if (roll_below(&d, TRIAL_COUNT + 4) < trial + 4) return size;
    return one_in(&d, 3) ? tg_min(size, roll_below(&d, 3)) : size - roll_below(&d, size / 2 + 1);
}

static tg_number wild_number(dice *d, tg_dtype dtype) {
    static const double floats[] = {NAN,   NAN,    INFINITY, INFINITY, 0,     0,      0,      1,     65504, 6e-8,
                                    1e-40, 5e-324, 3e38,     1e308,    1e-20, 0x1p31, 0x1p63, 88.75, 710,   1e10};
    if (tg_dtype_is(dtype, TG_FLOAT)) return (tg_number){.f = copysign(ROLL_ITEM(d, floats), roll_signed(d))};
    if (dtype == TG_BOOL) return (tg_number){.i = roll_below(d, 2)};
    tg_number integers[] = {
        tg_number_lowest(dtype), tg_number_highest(dtype), {.i = -1}, {.i = 0}, {.u = roll_bits(d)}};
    return ROLL_ITEM(d, integers);
}

static void fill_numbers(dice *d, tg_tensor *tensor, bool is_positive, bool is_wild) {
    static const int rarities[] = {0, 0, 2, 8, 64, 1024};
    tg_dtype dtype = tg_dtype_part(tg_tensor_dtype(tensor));
    int rarity = is_wild ? ROLL_ITEM(d, rarities) : 0;
    bool is_coarse = one_in(d, 3); /* which makes ties */
    for (int64_t i = 0, count = (int64_t)(tg_tensor_size_bytes(tensor) / tg_dtype_size(dtype)); i < count; i++) {
        tg_number x;
        if (rarity && one_in(d, rarity))
            x = wild_number(d, dtype);
        else if (tg_dtype_is(dtype, TG_FLOAT))
            x.f = (is_coarse ? (roll_below(d, 17) - 8) / 4.0 : 2 * roll_signed(d)) + (is_positive ? 2.25 : 0);
        else if (dtype == TG_BOOL)
            x.i = roll_below(d, 2);
        else
            x.i = roll_below(d, is_coarse ? 5 : 41) + (is_positive ? 1 : is_coarse ? -2 : -20);
        tg_number_store(dtype, tg_tensor_data(tensor), i, x);
    }
}

static int compare_integers(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

static void fill_positions(tg_arena *arena, dice *d, tg_tensor *tensor, const char *wish, int limit, bool is_wild) {
    int count = (int)tg_tensor_element_count(tensor), *positions = TG_NEW(arena, int, count);
    bool is_splits = starts_with(wish, "splits"), is_lopsided = one_in(d, 4);
    for (int i = 0; i < count; i++) {
        if (starts_with(wish, "permutation")) {
            int other = roll_below(d, i + 1);
            positions[i] = positions[other];
            positions[other] = i;
        } else {
            positions[i] = roll_below(d, (is_lopsided ? limit / 8 : limit) + is_splits);
        }
    }
    if (is_splits || starts_with(wish, "ascending")) qsort(positions, (size_t)count, sizeof(int), compare_integers);
    if (count && is_splits) {
        positions[0] = 0;
        positions[count - 1] = limit;
    }
    if (count && is_wild && starts_with(wish, "below") && one_in(d, 8))
        positions[roll_below(d, count)] = one_in(d, 2) ? -1 : limit;
    tg_dtype dtype = tg_tensor_dtype(tensor);
    for (int i = 0; i < count; i++)
        tg_number_store(dtype, tg_tensor_data(tensor), i,
                        tg_number_cast((tg_number){.i = positions[i]}, TG_I64, dtype));
}

static const tg_string *make_strings(tg_arena *arena, dice *d, int64_t count, bool is_positive, bool is_wild) {
    static const char *const pieces[] = {"",    "a",        "ab",           " ",    "Pear", "1", ",",
                                         "x y", "\xc3\xb1", "\xe2\x82\xac", "\xff", "\xc3"};
    enum { MALFORMED = 2 };
    tg_string *strings = TG_NEW(arena, tg_string, count);
    for (int64_t i = 0; i < count; i++) {
        const char *text = is_positive ? tg_arena_printf(arena, "%d", 1 + roll_below(d, 99)) : "";
        for (int left = is_positive ? 0 : roll_below(d, 4); left > 0; left--)
            text = tg_arena_printf(arena, "%s%s", text,
                                   pieces[roll_below(d, TG_COUNT(pieces) - (is_wild ? 0 : MALFORMED))]);
        strings[i] = (tg_string){text, (int64_t)strlen(text)};
    }
    return strings;
}

static void release_tensor(void *tensor) { tg_tensor_release(tensor); }

tg_tensor *make_data(tg_arena *arena, const declaration *d, uint64_t seed, int trial) {
    int64_t dims[TG_MAX_RANK], count = 1;
    int rank = 0;
    for (const char *at = d->dims; word_length(at) && rank < TG_MAX_RANK; at += strspn(at, ", ")) {
        count *= dims[rank++] = read_size(at, seed, trial);
        at += word_length(at);
    }
    dice own = dice_for(seed, (uint64_t)trial);
    for (const char *letter = d->name; *letter; letter++) own = dice_for(own.state, (uint64_t)*letter);
    bool is_wild = trial % 2, is_positive = starts_with(d->wish, "positive"), is_text = d->dtype == TG_STRING;
    const void *strings = is_text ? make_strings(arena, &own, count, is_positive, is_wild) : NULL;
    tg_tensor *tensor = tg_tensor_create(d->dtype, rank, dims, strings, &guarded_allocator, &arena->trap->error);
    if (!tensor) tg_rethrow(arena->trap);
    tg_arena_defer(arena, release_tensor, tensor);
    if (is_text) return tensor;
    if (word_length(d->wish) && !is_positive && !d->is_constant) {
        const char *limit = d->wish + word_length(d->wish);
        fill_positions(arena, &own, tensor, d->wish, *limit == ' ' ? (int)read_size(limit + 1, seed, trial) : 0,
                       is_wild);
    } else {
        fill_numbers(&own, tensor, is_positive, is_wild);
    }
    return tensor;
}

static void print_number(tg_text *text, const tg_tensor *tensor, int64_t position, const char *after) {
    tg_dtype dtype = tg_dtype_part(tg_tensor_dtype(tensor));
    tg_number number = tg_number_load(dtype, tg_tensor_data(tensor), position);
    char digits[TG_NUMBER_TEXT_BYTES];
    if (tg_dtype_is(dtype, TG_FLOAT) && isfinite(number.f))
        snprintf(digits, sizeof digits, "%.17g", number.f); /* much faster than the shortest form */
    else
        tg_number_format(dtype, number, digits);
    tg_text_printf(text, "%s%s", digits, after);
}

void print_data(tg_text *text, const tg_tensor *tensor) {
    if (tg_tensor_rank(tensor)) tg_text_printf(text, "[");
    for (int64_t i = 0, count = tg_tensor_element_count(tensor); i < count; i++) {
        if (i) tg_text_printf(text, ", ");
        if (tg_tensor_dtype(tensor) == TG_STRING) {
            tg_string string = tg_tensor_get_string(tensor, i);
            tg_text_quote_bytes(text, string.data, (size_t)string.length);
        } else if (tg_dtype_is(tg_tensor_dtype(tensor), TG_COMPLEX)) {
            tg_text_printf(text, "(");
            print_number(text, tensor, 2 * i, ", ");
            print_number(text, tensor, 2 * i + 1, ")");
        } else {
            print_number(text, tensor, i, "");
        }
    }
    if (tg_tensor_rank(tensor)) tg_text_printf(text, "]");
}
