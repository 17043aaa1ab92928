/* Writes the C file that defines what runtime/routines/text/tables.h declares. The build runs it, so that the runtime
 * has utf8proc's knowledge of case without depending on the library. */
#include "runtime/routines/text/tables.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <utf8proc.h>

#include "tools/tables/characters.h"

/* ---- Powers of ten, whose leading bits are those of the powers of five ---- */

enum { LIMBS = 64, LIMB_BITS = 32 };

/* In fixed point, with half of the limbs after it: 5^308 fits, and 5^-342 keeps more than 128 bits. */
typedef struct fixed {
    uint32_t limbs[LIMBS]; /* the highest first */
} fixed;

static fixed power_of_five(int power) {
    fixed x = {.limbs[LIMBS / 2 - 1] = 1};
    for (; power > 0; power--)
        for (uint64_t i = LIMBS, carry = 0; i-- > 0; carry >>= LIMB_BITS) {
            carry += UINT64_C(5) * x.limbs[i];
            x.limbs[i] = (uint32_t)carry;
        }
    for (; power < 0; power++)
        for (uint64_t i = 0, rest = 0; i < LIMBS; i++, rest %= 5) {
            rest = rest << LIMB_BITS | x.limbs[i];
            x.limbs[i] = (uint32_t)(rest / 5);
        }
    return x;
}

static unsigned bit_of(const fixed *x, int at) {
    return x->limbs[at / LIMB_BITS] >> (LIMB_BITS - 1 - at % LIMB_BITS) & 1;
}

static void write_powers(FILE *out) {
    fprintf(out, "const uint64_t tg_powers_of_ten[][2] = {\n");
    for (int power = TG_LOWEST_POWER; power <= TG_HIGHEST_POWER; power++) {
        fixed x = power_of_five(power);
        uint64_t halves[2] = {0};
        int first = 0;
        while (!bit_of(&x, first)) first++;
        for (int i = 0; i < 128; i++) halves[i / 64] = halves[i / 64] << 1 | bit_of(&x, first + i);
        fprintf(out, "    {0x%016" PRIx64 ", 0x%016" PRIx64 "},\n", halves[0], halves[1]);
    }
    fprintf(out, "};\n");
}

/* ---- Case ---- */

enum { CODE_POINTS = 0x110000, MOST_EXPANSIONS = 256, CAPITAL_DOTTED_I = 0x130 };

typedef struct expansions {
    int count;
    int32_t rows[MOST_EXPANSIONS][TG_LONGEST_EXPANSION];
} expansions;

/* 0 for a code point that is left out of the table. */
typedef int32_t property(int32_t c, expansions *all);

/* utf8proc maps case one character to one, but folds it in full. What folds to several characters changes case to as
 * many, those of the folding. Returns 0 for any other. */
static int32_t expand(int32_t c, int32_t (*change)(int32_t), expansions *all) {
    int32_t folded[TG_LONGEST_EXPANSION];
    utf8proc_ssize_t count = utf8proc_decompose_char(c, folded, TG_LONGEST_EXPANSION, UTF8PROC_CASEFOLD, NULL);
    if (count < 2 || count > TG_LONGEST_EXPANSION || all->count == MOST_EXPANSIONS) return 0;
    for (int i = 0; i < count; i++) all->rows[all->count][i] = change(folded[i]);
    return TG_EXPANDS + all->count++;
}

static int32_t to_lower(int32_t c, expansions *all) {
    return c == CAPITAL_DOTTED_I ? expand(c, utf8proc_tolower, all) : utf8proc_tolower(c) - c;
}

static int32_t to_upper(int32_t c, expansions *all) {
    int32_t expanded = utf8proc_category(c) == UTF8PROC_CATEGORY_LU ? 0 : expand(c, utf8proc_toupper, all);
    return expanded ? expanded : utf8proc_toupper(c) - c;
}

static int32_t casing(int32_t c, expansions *all) {
    (void)all;
    /* Apostrophes, stops and colons that can stand within a word, by Unicode's rules for word breaks. */
    static const int32_t inner_marks[] = {'\'',   '.',    ':',    0xB7,   0x387,  0x55F,  0x5F4,  0x2018, 0x2019,
                                          0x2024, 0x2027, 0xFE13, 0xFE52, 0xFE55, 0xFF07, 0xFF0E, 0xFF1A};
    for (size_t i = 0; i < sizeof inner_marks / sizeof *inner_marks; i++)
        if (c == inner_marks[i]) return TG_CASE_IGNORABLE;
    switch (utf8proc_category(c)) {
    case UTF8PROC_CATEGORY_MN:
    case UTF8PROC_CATEGORY_ME:
    case UTF8PROC_CATEGORY_CF:
    case UTF8PROC_CATEGORY_LM:
    case UTF8PROC_CATEGORY_SK: return TG_CASE_IGNORABLE;
    case UTF8PROC_CATEGORY_LU:
    case UTF8PROC_CATEGORY_LL:
    case UTF8PROC_CATEGORY_LT: return TG_CASED;
    default: return utf8proc_tolower(c) != utf8proc_toupper(c) ? TG_CASED : TG_UNCASED;
    }
}

static void write_run(FILE *out, const tg_code_run *run) {
    if (run->value) fprintf(out, "    {%d, %d, %d, %d},\n", run->first, run->last, run->stride, run->value);
}

static void write_table(FILE *out, const char *name, property *value_of, expansions *all) {
    fprintf(out, "static const tg_code_run %s[] = {\n", name);
    tg_code_run run = {0};
    for (int32_t c = 0; c < CODE_POINTS; c++) {
        int32_t value = value_of(c, all), gap = c - run.last;
        if (!value) continue;
        if (value == run.value && (run.first == run.last || gap == run.stride)) {
            run = (tg_code_run){run.first, c, gap, value};
        } else {
            write_run(out, &run);
            run = (tg_code_run){c, c, 1, value};
        }
    }
    write_run(out, &run);
    fprintf(out, "};\nconst tg_code_table tg_%s = {%s, sizeof %s / sizeof *%s};\n", name, name, name, name);
}

static void write_case(FILE *out) {
    expansions all = {0};
    write_table(out, "to_lower", to_lower, &all);
    write_table(out, "to_upper", to_upper, &all);
    write_table(out, "casings", casing, &all);
    fprintf(out, "const uint16_t tg_case_expansions[][TG_LONGEST_EXPANSION] = {\n");
    for (int i = 0; i < all.count; i++)
        fprintf(out, "    {%d, %d, %d},\n", all.rows[i][0], all.rows[i][1], all.rows[i][2]);
    fprintf(out, "};\n");
}

int main(int argc, char **argv) {
    FILE *out = argc == 2 ? fopen(argv[1], "w") : NULL;
    if (!out) {
        fprintf(stderr, "usage: tables FILE, which must be writable\n");
        return 1;
    }
    fprintf(out, "/* Written by tools/tables, for Unicode %s. */\n", utf8proc_unicode_version());
    fprintf(out, "#include \"runtime/routines/text/tables.h\"\n");
    write_powers(out);
    write_case(out);
    bool fits = write_characters(out);
    if (!fits) fprintf(stderr, "tables: the tables of characters do not fit their types\n");
    bool has_failed = !fits || ferror(out);
    return fclose(out) || has_failed;
}
