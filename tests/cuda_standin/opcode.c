#include <stdarg.h>

#include "tests/cuda_standin/opcode.h"

type type_named(const char *name) {
    static const struct {
        const char *name;
        type type;
    } types[] = {
        {"pred", {PREDICATE, 1, false}},     {"b8", {BITS, 8, false}},        {"b16", {BITS, 16, false}},
        {"b32", {BITS, 32, false}},          {"b64", {BITS, 64, false}},      {"u8", {UNSIGNED, 8, false}},
        {"u16", {UNSIGNED, 16, false}},      {"u32", {UNSIGNED, 32, false}},  {"u64", {UNSIGNED, 64, false}},
        {"s8", {SIGNED, 8, false}},          {"s16", {SIGNED, 16, false}},    {"s32", {SIGNED, 32, false}},
        {"s64", {SIGNED, 64, false}},        {"f16", {FLOAT, 16, false}},     {"f16x2", {FLOAT, 32, true}},
        {"f32", {FLOAT, 32, false}},         {"f64", {FLOAT, 64, false}},     {"bf16", {BRAIN_FLOAT, 16, false}},
        {"bf16x2", {BRAIN_FLOAT, 32, true}}, {"u16x2", {UNSIGNED, 32, true}}, {"s16x2", {SIGNED, 32, true}},
        {"tf32", {TENSOR_FLOAT, 32, false}},
    };
    for (int t = 0; t < COUNT(types); t++)
        if (*name == *types[t].name && same(name, types[t].name)) return types[t].type;
    return (type){0};
}

/* The mnemonic must be taken first, because some are also modifiers of others, as in atom.add. */
static uint32_t find_word(const opcode *o, uint32_t taken, const char *word, size_t length) {
    for (int k = 0; k < (taken ? o->word_count : 1); k++)
        if (!(taken >> k & 1) && !strncmp(o->words[k], word, length) && !o->words[k][length]) return 1u << k;
    return 0;
}

static bool accept_span(opcode *o, const char *words, const char *end) {
    uint32_t taken = o->accepted;
    while (words < end) {
        size_t length = strcspn(words, ". ");
        uint32_t found = find_word(o, taken, words, length);
        if (!found) return false;
        taken |= found;
        words += length + 1;
    }
    o->accepted = taken;
    return true;
}

bool accept(opcode *o, const char *words) { return accept_one(o, words) == 0; }

int accept_one(opcode *o, const char *choices) {
    for (int number = 0; *choices; number++) {
        const char *end = choices + strcspn(choices, " ");
        if (accept_span(o, choices, end)) return number;
        choices = end + (*end != 0);
    }
    return -1;
}

bool decoded(opcode *o, instruction *i, handler *run, const char *signature, ...) {
    va_list arguments;
    va_start(arguments, signature);
    vsnprintf(o->signature, sizeof o->signature, signature, arguments);
    va_end(arguments);
    i->run = run;
    return run != NULL;
}

void need_sm(opcode *o, int sm) {
    if (sm > o->needed_sm) o->needed_sm = sm;
}

static bool split(opcode *o, const char *text) {
    if (snprintf(o->text, sizeof o->text, "%s", text) >= (int)sizeof o->text) return false;
    for (char *rest = o->text, *word; (word = strsep(&rest, "."));) {
        if (o->word_count == MAX_WORDS || o->type_count == MAX_WORDS) return false;
        type t = type_named(word);
        if (t.kind)
            o->types[o->type_count++] = t;
        else
            o->words[o->word_count++] = word;
    }
    return o->word_count > 0;
}

bool decode(opcode *o, const char *text, instruction *i) {
    static decoder *const families[] = {decode_move,    decode_integer,    decode_float,      decode_barrier,
                                        decode_bulk,    decode_wgmma,      decode_warpgroup,  decode_access,
                                        decode_control, decode_comparison, decode_conversion, decode_collective};
    if (!split(o, text)) return false;
    i->type = o->types[0];
    i->source = o->types[1];
    for (int f = 0; f < COUNT(families) && !o->accepted; f++)
        if (families[f](o, i)) return o->accepted == (1u << o->word_count) - 1;
    return false;
}
