/* The tokenizers' tables of characters. */
#include "tools/tables/characters.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "runtime/routines/tokens/characters.h"
#include "tools/tables/versions.h"

enum { CODE_POINTS = TG_LAST_CODE_POINT + 1, LONGEST = 18, CAPITAL_DOTTED_I = 0x130, DOT_ABOVE = 0x307 };

static bool is_in(const code_range *ranges, int count, int32_t c) {
    for (int i = 0; i < count && ranges[i].first <= c; i++)
        if (c <= ranges[i].last) return true;
    return false;
}
#define IS_IN(ranges, c) is_in(ranges, TG_COUNT(ranges), c)

/* ---- What characters become ---- */

typedef struct sequence {
    int count;
    int32_t characters[LONGEST];
} sequence;

static sequence decomposed(int32_t c, utf8proc_option_t options) {
    sequence s = {1, {c}};
    if (utf8proc_get_property(c)->decomp_seqindex != UINT16_MAX && !IS_IN(unknown_to_normalizers, c))
        s.count = (int)utf8proc_decompose_char(c, s.characters, LONGEST, UTF8PROC_DECOMPOSE | options, NULL);
    return s;
}

static sequence canonical(int32_t c) { return decomposed(c, 0); }
static sequence compatible(int32_t c) { return decomposed(c, UTF8PROC_COMPAT); }

static sequence lowered(int32_t c) {
    if (c == CAPITAL_DOTTED_I) return (sequence){2, {'i', DOT_ABOVE}};
    for (const new_capitals *own = newer_capitals; own < newer_capitals + TG_COUNT(newer_capitals); own++)
        if (c >= own->first && c <= own->last) return (sequence){1, {own->first_small + c - own->first}};
    return (sequence){1, {utf8proc_tolower(c)}};
}

static bool differ(sequence a, sequence b) {
    return a.count != b.count || memcmp(a.characters, b.characters, (size_t)a.count * sizeof(int32_t)) != 0;
}

/* 0 unless it composes to one character. */
static int32_t composed(sequence s) {
    return utf8proc_normalize_utf32(s.characters, s.count, UTF8PROC_COMPOSE | UTF8PROC_STABLE) == 1 ? s.characters[0]
                                                                                                    : 0;
}

/* ---- Traits ---- */

static bool is_between(utf8proc_category_t category, utf8proc_category_t first, utf8proc_category_t last) {
    return category >= first && category <= last;
}

static tg_traits trait_if(bool condition, tg_traits traits) { return condition ? traits : 0; }

static utf8proc_category_t newest_category(int32_t c) {
    utf8proc_category_t category = utf8proc_category(c);
    if (category != UTF8PROC_CATEGORY_CN || c > newer_letters[TG_COUNT(newer_letters) - 1].last) return category;
    if (IS_IN(newer_small_letters, c)) return UTF8PROC_CATEGORY_LL;
    if (IS_IN(newer_letters, c)) return lowered(c).characters[0] != c ? UTF8PROC_CATEGORY_LU : UTF8PROC_CATEGORY_LO;
    return IS_IN(newer_marks, c) ? UTF8PROC_CATEGORY_MN : IS_IN(newer_digits, c) ? UTF8PROC_CATEGORY_ND : category;
}

static tg_traits pattern_traits(int32_t c) {
    /* The joiners, and letters in circles and squares. */
    static const code_range in_words[] = {
        {0x200C, 0x200D}, {0x24B6, 0x24E9}, {0x1F130, 0x1F149}, {0x1F150, 0x1F169}, {0x1F170, 0x1F189}};
    utf8proc_category_t k = newest_category(c);
    bool is_space = is_between(k, UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZP) || (c >= '\t' && c <= '\r') || c == 0x85;
    bool is_word = is_between(k, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_NL) || k == UTF8PROC_CATEGORY_PC;
    return trait_if(is_space, TG_IS_SPACE) | trait_if(is_space && c != ' ', TG_IS_UNUSUAL_SPACE) |
           trait_if(c == '\r' || c == '\n', TG_IS_NEWLINE) | trait_if(is_word || IS_IN(in_words, c), TG_IS_WORD) |
           trait_if(is_between(k, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LO), TG_IS_LETTER) |
           trait_if(is_between(k, UTF8PROC_CATEGORY_ND, UTF8PROC_CATEGORY_NO), TG_IS_NUMBER | TG_IS_DIGIT) |
           trait_if(IS_IN(newest_digits, c), TG_IS_DIGIT) |
           trait_if(is_between(k, UTF8PROC_CATEGORY_LM, UTF8PROC_CATEGORY_ME), TG_MAY_BE_UPPER | TG_MAY_BE_LOWER) |
           trait_if(k == UTF8PROC_CATEGORY_LU || k == UTF8PROC_CATEGORY_LT, TG_MAY_BE_UPPER) |
           trait_if(k == UTF8PROC_CATEGORY_LL, TG_MAY_BE_LOWER);
}

static tg_traits bert_traits(int32_t c) {
    static const code_range chinese[] = {{0x3400, 0x4DBF},   {0x4E00, 0x9FFF},   {0xF900, 0xFAFF},  {0x20000, 0x2A6DF},
                                         {0x2A700, 0x2B81F}, {0x2B920, 0x2CEAF}, {0x2F800, 0x2FA1F}};
    utf8proc_category_t k = utf8proc_category(c);
    if (k != UTF8PROC_CATEGORY_CN && IS_IN(unknown_to_bert, c)) k = UTF8PROC_CATEGORY_CN;
    bool is_control = is_between(k, UTF8PROC_CATEGORY_CC, UTF8PROC_CATEGORY_CO) && c != '\t' && c != '\n' && c != '\r';
    utf8proc_category_t last_punctuation = c < TG_FIRST_BEYOND_ASCII ? UTF8PROC_CATEGORY_SO : UTF8PROC_CATEGORY_PO;
    return trait_if(is_control || c == TG_REPLACEMENT_CHARACTER, TG_IS_CONTROL) |
           trait_if(is_between(k, UTF8PROC_CATEGORY_PC, last_punctuation) || IS_IN(former_punctuation, c),
                    TG_IS_PUNCTUATION) |
           trait_if(k == UTF8PROC_CATEGORY_MN || IS_IN(former_nonspacing, c), TG_IS_NONSPACING) |
           trait_if(IS_IN(chinese, c), TG_IS_CHINESE);
}

static tg_traits normalizer_traits(int32_t c) {
    const sequence itself = {1, {c}};
    bool is_mark = is_between(utf8proc_category(c), UTF8PROC_CATEGORY_MN, UTF8PROC_CATEGORY_ME) &&
                   !IS_IN(unknown_to_normalizers, c);
    tg_traits class = trait_if(is_mark, (tg_traits)utf8proc_get_property(c)->combining_class);
    return class << TG_CLASS_SHIFT | trait_if(class, TG_HAS_CLASS) |
           trait_if(is_mark || IS_IN(former_marks, c), TG_IS_MARK) |
           trait_if(differ(lowered(c), itself), TG_HAS_LOWER_CASE) |
           trait_if(differ(canonical(c), itself), TG_DECOMPOSES) |
           trait_if(differ(compatible(c), canonical(c)), TG_DECOMPOSES_COMPATIBLY) |
           trait_if(tg_is_among(c, TG_FIRST_SYLLABLE, TG_SYLLABLES), TG_IS_SYLLABLE) |
           trait_if(tg_is_among(c, TG_FIRST_VOWEL, TG_VOWELS) || tg_is_among(c, TG_NO_TRAIL + 1, TG_TRAILS - 1),
                    TG_MAY_COMPOSE);
}

/* ---- Writing ---- */

static bool write_replacements(FILE *out, const char *name, const tg_traits *traits, tg_traits trait,
                               sequence (*change)(int32_t)) {
    uint8_t text[UINT16_MAX];
    int length = 0;
    fprintf(out, "static const tg_replacement %s[] = {\n", name);
    for (int32_t c = 0; c < CODE_POINTS; c++) {
        if (!(traits[c] & trait)) continue;
        if (length + LONGEST * sizeof(int32_t) > sizeof text) return false;
        int start = length;
        sequence s = change(c);
        for (int i = 0; i < s.count; i++) length += (int)utf8proc_encode_char(s.characters[i], text + length);
        fprintf(out, "    {%d, %d, %d},\n", c, start, length - start);
    }
    fprintf(out, "};\nstatic const uint8_t %s_text[] = {\n", name);
    for (int i = 0; i < length; i++) fprintf(out, "%d,%s", text[i], (i + 1) % 32 ? "" : "\n");
    fprintf(out, "};\nconst tg_replacements tg_%s = {%s, sizeof %s / sizeof *%s, %s_text};\n", name, name, name, name,
            name);
    return true;
}

static int by_parts(const void *a, const void *b) {
    const tg_composition *x = a, *y = b;
    return x->first != y->first ? x->first - y->first : x->second - y->second;
}

/* A composite's two parts are the last character of its decomposition, and what the rest composes to. */
static bool write_compositions(FILE *out, tg_traits *traits) {
    enum { MOST_COMPOSITIONS = 2048 };
    tg_composition rows[MOST_COMPOSITIONS];
    int count = 0;
    for (int32_t c = 0; c < CODE_POINTS; c++) {
        if (!(traits[c] & TG_DECOMPOSES) || composed(canonical(c)) != c) continue;
        if (count == MOST_COMPOSITIONS) return false;
        sequence s = canonical(c);
        int32_t second = s.characters[--s.count];
        rows[count++] = (tg_composition){composed(s), second, c};
        traits[second] |= TG_MAY_COMPOSE;
    }
    qsort(rows, (size_t)count, sizeof *rows, by_parts);
    fprintf(out, "const int tg_composition_count = %d;\nconst tg_composition tg_compositions[] = {\n", count);
    for (int i = 0; i < count; i++)
        fprintf(out, "    {%d, %d, %d},\n", rows[i].first, rows[i].second, rows[i].composite);
    fprintf(out, "};\n");
    return true;
}

enum { MOST_SETS = UINT8_MAX + 1, MOST_ROWS = 512 };

typedef struct trait_tables {
    int set_count, row_count;
    tg_traits sets[MOST_SETS];
    uint8_t rows[MOST_ROWS][TG_TRAIT_BLOCK];
} trait_tables;

/* The position of an item that equals it, which is added if need be; or -1 if there is no room. */
static int intern(void *items, int *count, int capacity, const void *item, size_t item_bytes) {
    for (int i = 0; i < *count; i++)
        if (!memcmp((char *)items + i * item_bytes, item, item_bytes)) return i;
    if (*count == capacity) return -1;
    memcpy((char *)items + *count * item_bytes, item, item_bytes);
    return (*count)++;
}

static void write_sets(FILE *out, const char *name, const tg_traits *sets, int count) {
    fprintf(out, "const tg_traits %s[] = {\n", name);
    for (int i = 0; i < count; i++) fprintf(out, "    %#x,\n", sets[i]);
    fprintf(out, "};\n");
}

static bool write_traits(FILE *out, const tg_traits *traits) {
    trait_tables t = {0};
    fprintf(out, "const uint16_t tg_trait_row_of[] = {\n");
    for (const tg_traits *block = traits; block < traits + CODE_POINTS; block += TG_TRAIT_BLOCK) {
        uint8_t row[TG_TRAIT_BLOCK];
        for (int i = 0, set = 0; i < TG_TRAIT_BLOCK; i++) {
            if (!i || block[i] != block[i - 1]) set = intern(t.sets, &t.set_count, MOST_SETS, block + i, sizeof *block);
            if (set < 0) return false;
            row[i] = (uint8_t)set;
        }
        int position = intern(t.rows, &t.row_count, MOST_ROWS, row, sizeof row);
        if (position < 0) return false;
        fprintf(out, "%d,\n", position);
    }
    fprintf(out, "};\nconst uint8_t tg_trait_rows[][TG_TRAIT_BLOCK] = {\n");
    for (int row = 0; row < t.row_count; row++)
        for (int i = 0; i < TG_TRAIT_BLOCK; i++)
            fprintf(out, "%s%d%s", i ? "," : "{", t.rows[row][i], i + 1 < TG_TRAIT_BLOCK ? "" : "},\n");
    fprintf(out, "};\n");
    write_sets(out, "tg_trait_sets", t.sets, t.set_count);
    write_sets(out, "tg_ascii_traits", traits, TG_FIRST_BEYOND_ASCII);
    return true;
}

bool write_characters(FILE *out) {
    tg_traits *traits = calloc(CODE_POINTS, sizeof *traits);
    if (!traits) return false;
    for (int32_t c = 0; c < CODE_POINTS; c++) traits[c] = pattern_traits(c) | bert_traits(c) | normalizer_traits(c);
    fprintf(out, "#include \"runtime/routines/tokens/characters.h\"\n");
    bool fits = write_replacements(out, "lower_cases", traits, TG_HAS_LOWER_CASE, lowered) &&
                write_replacements(out, "decompositions", traits, TG_DECOMPOSES, canonical) &&
                write_replacements(out, "compatible_decompositions", traits, TG_DECOMPOSES_COMPATIBLY, compatible) &&
                write_compositions(out, traits) && write_traits(out, traits);
    free(traits);
    return fits;
}
