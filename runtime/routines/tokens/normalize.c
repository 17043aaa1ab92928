/* Normalisers. Each is a pass from one buffer to the other, and is skipped if no character of the text concerns it. */
#include "runtime/routines/tokens/characters.h"
#include "runtime/routines/tokens/encoder.h"

typedef struct output {
    char *bytes;
    int64_t length, capacity; /* what does not fit is only counted */
    tg_traits seen;           /* at least those of all its characters */
} output;

static void put(output *out, tg_string s, int64_t begin, int64_t end) {
    if (end - begin <= out->capacity - out->length)
        __builtin_memcpy(out->bytes + out->length, s.data + begin, (size_t)(end - begin));
    out->length += end - begin;
}

static void put_character(output *out, int32_t character) {
    static const uint8_t leads[] = {0, 0xC0, 0xE0, 0xF0};
    int more = character < 0x80 ? 0 : character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
    for (int i = 0; i <= more && out->length + more < out->capacity; i++) {
        int32_t bits = character >> 6 * (more - i);
        out->bytes[out->length + i] = (char)(i ? 0x80 | (bits & 0x3F) : leads[more] | bits);
    }
    out->length += more + 1;
    out->seen |= tg_traits_of(character);
}

static void put_replacement(output *out, const tg_replacements *table, int32_t character) {
    const tg_replacement *row = table->rows;
    for (int count = table->count; count > 1; count -= count / 2)
        row += row[count / 2].character <= character ? count / 2 : 0;
    tg_string text = {(const char *)table->text + row->start, row->length};
    for (int64_t at = 0; at < text.length;) put_character(out, tg_take_character(text, &at));
}

/* ---- Those that take one character at a time ---- */

static void put_decomposed(output *out, int32_t character) {
    int32_t syllable = character - TG_FIRST_SYLLABLE;
    if (!tg_is_among(syllable, 0, TG_SYLLABLES)) {
        put_replacement(out, &tg_decompositions, character);
        return;
    }
    put_character(out, TG_FIRST_LEAD + syllable / TG_TRAILS / TG_VOWELS);
    put_character(out, TG_FIRST_VOWEL + syllable / TG_TRAILS % TG_VOWELS);
    if (syllable % TG_TRAILS) put_character(out, TG_NO_TRAIL + syllable % TG_TRAILS);
}

static void put_changed(output *out, tg_normalizer step, int32_t character) {
    tg_traits traits = tg_traits_of(character);
    if (step == TG_CLEAN && !(traits & TG_IS_CONTROL)) {
        put_character(out, ' ');
    } else if (step == TG_SPACE_CHINESE) {
        put_character(out, ' ');
        put_character(out, character);
        put_character(out, ' ');
    } else if (step == TG_DECOMPOSE_COMPATIBLY && traits & TG_DECOMPOSES_COMPATIBLY) {
        put_replacement(out, &tg_compatible_decompositions, character);
    } else if (step == TG_DECOMPOSE || step == TG_DECOMPOSE_COMPATIBLY) {
        put_decomposed(out, character);
    } else if (step == TG_LOWER_CASE && character < TG_FIRST_BEYOND_ASCII) {
        put_character(out, character - 'A' + 'a');
    } else if (step == TG_LOWER_CASE) {
        put_replacement(out, &tg_lower_cases, character);
    }
}

/* ---- The canonical order, and composition ---- */

static int class_of(tg_traits traits) { return (int)(traits >> TG_CLASS_SHIFT); }

/* One sweep for each class that is there, so a long run takes linear time. */
static void put_in_order(output *out, tg_string marks) {
    enum { CLASSES = 256 };
    for (int class = 0, next; class < CLASSES; class = next) {
        next = CLASSES;
        for (int64_t at = 0; at < marks.length;) {
            int64_t begin = at;
            int own = class_of(tg_take_traits(marks, &at));
            if (own == class) put(out, marks, begin, at);
            if (own > class && own < next) next = own;
        }
    }
}

/* 0 if there is none. */
static int32_t composite_of(int32_t first, int32_t second) {
    if (tg_is_among(first, TG_FIRST_LEAD, TG_LEADS) && tg_is_among(second, TG_FIRST_VOWEL, TG_VOWELS))
        return TG_FIRST_SYLLABLE + ((first - TG_FIRST_LEAD) * TG_VOWELS + second - TG_FIRST_VOWEL) * TG_TRAILS;
    if (tg_is_among(first, TG_FIRST_SYLLABLE, TG_SYLLABLES) && tg_is_among(second, TG_NO_TRAIL + 1, TG_TRAILS - 1))
        return (first - TG_FIRST_SYLLABLE) % TG_TRAILS ? 0 : first + second - TG_NO_TRAIL;
    const tg_composition *row = tg_compositions;
    for (int count = tg_composition_count; count > 1; count -= count / 2) {
        const tg_composition *middle = row + count / 2;
        if (middle->first < first || (middle->first == first && middle->second <= second)) row = middle;
    }
    return row->first == first && row->second == second ? row->composite : 0;
}

/* Moves past the character at `*at` and those that belong to it. Returns what it becomes by taking in those that it
 * can, and puts the others. */
static int32_t absorb(output *out, tg_string s, int64_t *at) {
    int32_t starter = tg_take_character(s, at);
    for (int blocking_class = -1; *at < s.length;) {
        int64_t next = *at;
        int32_t character = tg_take_character(s, &next);
        tg_traits traits = tg_traits_of(character);
        bool may_compose = traits & TG_MAY_COMPOSE && blocking_class < class_of(traits);
        int32_t composite = may_compose ? composite_of(starter, character) : 0;
        if (composite) {
            starter = composite;
        } else if (traits & TG_HAS_CLASS) {
            blocking_class = class_of(traits);
            put(out, s, *at, next);
        } else {
            break;
        }
        *at = next;
    }
    return starter;
}

static void compose(output *out, tg_string s) {
    for (int64_t at = 0; at < s.length;) {
        int64_t mark = tg_skip_until(s, at, TG_MAY_COMPOSE | TG_HAS_CLASS);
        int64_t starter = mark > at ? tg_max(tg_step_back(s, mark), at) : at, again = starter;
        put(out, s, at, starter);
        at = starter;
        output nowhere = {.bytes = out->bytes, .capacity = 0};
        put_character(out, absorb(&nowhere, s, &at));
        absorb(out, s, &again);
    }
}

/* ---- The passes ---- */

static const tg_traits concerns[TG_NORMALIZER_COUNT] = {
    [TG_CLEAN] = TG_IS_CONTROL | TG_IS_UNUSUAL_SPACE,
    [TG_SPACE_CHINESE] = TG_IS_CHINESE,
    [TG_DECOMPOSE] = TG_DECOMPOSES | TG_IS_SYLLABLE,
    [TG_DECOMPOSE_COMPATIBLY] = TG_DECOMPOSES | TG_IS_SYLLABLE | TG_DECOMPOSES_COMPATIBLY,
    [TG_ORDER_MARKS] = TG_HAS_CLASS,
    [TG_COMPOSE] = TG_MAY_COMPOSE,
    [TG_DROP_NONSPACING] = TG_IS_NONSPACING,
    [TG_DROP_MARKS] = TG_IS_MARK,
    [TG_LOWER_CASE] = TG_HAS_LOWER_CASE,
};

static void rewrite(output *out, tg_normalizer step, tg_string s) {
    for (int64_t at = 0; at < s.length;) {
        int64_t begin = tg_skip_until(s, at, concerns[step]);
        if (begin > at) put(out, s, at, begin);
        at = begin;
        if (at == s.length) break;
        if (step == TG_ORDER_MARKS) {
            at = tg_skip_while(s, at, TG_HAS_CLASS);
            put_in_order(out, (tg_string){s.data + begin, at - begin});
        } else {
            put_changed(out, step, tg_take_character(s, &at));
        }
    }
}

static tg_string stripped(tg_normalizer step, tg_string s) {
    int64_t begin = step == TG_STRIP_LEFT ? tg_skip_while(s, 0, TG_IS_SPACE) : 0;
    int64_t end = step == TG_STRIP_RIGHT ? tg_skip_spaces_back(s, s.length, 0) : s.length;
    return (tg_string){s.data + begin, end - begin};
}

bool tg_normalize(tg_encoder *e, tg_string *text) {
    const tg_steps *steps = &e->tokenizer->settings.normalizers;
    tg_string s = *text;
    tg_traits seen = 0;
    for (int64_t at = 0; steps->count && at < s.length;) seen |= tg_take_traits(s, &at);
    for (int i = 0, passes = 0; i < steps->count; i++) {
        tg_normalizer step = (tg_normalizer)steps->kinds[i];
        if (!concerns[step]) s = stripped(step, s);
        if (!(seen & concerns[step])) continue;
        output out = {.bytes = e->buffers[passes++ % 2], .capacity = e->buffer_bytes, .seen = seen};
        if (step == TG_COMPOSE)
            compose(&out, s);
        else
            rewrite(&out, step, s);
        if (out.length > out.capacity) return tg_run_out_of_room(e);
        s = (tg_string){out.bytes, out.length};
        seen = out.seen;
    }
    *text = s;
    return true;
}
