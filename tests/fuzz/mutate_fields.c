/* Changes, drops, repeats or trades one field of a protocol buffer, and mends the lengths around it. It knows no
 * schema: bytes that parse as a message are one. */
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "tests/fuzz/mutators.h"

enum { VARINT = 0, FIXED64 = 1, BYTES = 2, FIXED32 = 5, MOST_DEPTH = 16 };

typedef struct field {
    uint64_t tag;
    size_t begin, after_tag, contents, end;
} field;

static bool take_varint(const mutant *m, size_t *at, size_t end, uint64_t *out_value) {
    *out_value = 0;
    for (int shift = 0; *at < end && shift < 64; shift += 7) {
        *out_value |= (uint64_t)(m->bytes[*at] & 0x7f) << shift;
        if (m->bytes[(*at)++] < 0x80) return true;
    }
    return false;
}

static bool take_field(const mutant *m, size_t at, size_t end, field *out) {
    out->begin = at;
    if (!take_varint(m, &at, end, &out->tag)) return false;
    out->after_tag = at;
    uint64_t type = out->tag & 7, value = 0;
    if ((type == VARINT || type == BYTES) ? !take_varint(m, &at, end, &value) : type != FIXED32 && type != FIXED64)
        return false;
    uint64_t length = type == BYTES ? value : type == FIXED32 ? 4 : type == FIXED64 ? 8 : 0;
    out->contents = at;
    out->end = at + length;
    return out->tag >> 3 && length <= end - at;
}

static bool replace_by_varint(mutant *m, size_t begin, size_t end, uint64_t value) {
    uint8_t bytes[10];
    size_t count = 0;
    for (; value >= 0x80; value >>= 7) bytes[count++] = (uint8_t)(value | 0x80);
    bytes[count++] = (uint8_t)value;
    return replace_range(m, begin, end, (fuzz_input){bytes, count});
}

static void mend_length(mutant *m, field f, size_t old_bytes) {
    replace_by_varint(m, f.after_tag, f.contents, f.end - f.contents + m->size_bytes - old_bytes);
}

/* Long fields are likelier. Gives false unless the range is a message. */
static bool pick_field(mutant *m, size_t begin, size_t end, field *out) {
    enum { WEIGHT_OF_A_FIELD = 4 };
    size_t total = 0;
    for (field f = {.end = begin}; f.end < end;) {
        if (!take_field(m, f.end, end, &f)) return false;
        size_t weight = WEIGHT_OF_A_FIELD + f.end - f.begin;
        total += weight;
        if (pick(m, total) < weight) *out = f;
    }
    return total > 0;
}

static bool is_text(const mutant *m, field f) {
    for (size_t at = f.contents; at < f.end; at++)
        if (!isprint(m->bytes[at])) return false;
    return true;
}

static bool change_packed_varint(mutant *m, field f) {
    size_t begin = f.contents + pick(m, f.end - f.contents), old_bytes = m->size_bytes;
    while (begin > f.contents && m->bytes[begin - 1] >= 0x80) begin--;
    size_t end = begin;
    if (!take_varint(m, &end, f.end, &(uint64_t){0}) || !replace_by_varint(m, begin, end, (uint64_t)pick_integer(m)))
        return false;
    mend_length(m, f, old_bytes);
    return true;
}

static bool change_number(mutant *m, field f) {
    static const float reals[] = {0, -1, 0.5F, 3, 1e-30F, 1e9F, 1e19F, -3e38F, INFINITY, NAN};
    int64_t integer = pick_integer(m);
    size_t length = f.end - f.contents;
    if ((f.tag & 7) == VARINT) return replace_by_varint(m, f.after_tag, f.end, (uint64_t)integer);
    if (is_text(m, f)) return false;
    bool is_packed = (f.tag & 7) == BYTES && (length % sizeof *reals || !pick(m, 3));
    if (is_packed) return change_packed_varint(m, f);
    size_t width = length % sizeof integer || !pick(m, 3) ? sizeof *reals : sizeof integer;
    const void *number = width == sizeof integer ? (const void *)&integer : &reals[pick(m, TG_COUNT(reals))];
    memcpy(m->bytes + f.contents + pick(m, length / width) * width, number, width);
    return true;
}

static bool change_field(mutant *m, field f, uint64_t kind) {
    fuzz_input whole = {m->bytes + f.begin, f.end - f.begin}, other = trade_piece(m, kind, whole);
    switch (pick(m, 3)) {
    case 0: return replace_range(m, f.begin, f.end, (fuzz_input){whole.bytes, 0});
    case 1: return replace_range(m, f.end, f.end, pick(m, 2) || !other.size_bytes ? whole : other);
    default: return other.size_bytes && replace_range(m, f.begin, f.end, other);
    }
}

/* `kind` stands for the tags of the fields around. */
static bool mutate_within(mutant *m, field f, uint64_t kind, int depth, bool wants_number) {
    field inner = {0};
    bool goes_in = (f.tag & 7) == BYTES && depth < MOST_DEPTH && (wants_number || depth < 2 || pick(m, 4));
    if (!goes_in || !pick_field(m, f.contents, f.end, &inner))
        return depth && (wants_number ? change_number(m, f) : change_field(m, f, kind));
    size_t old_bytes = m->size_bytes;
    if (!mutate_within(m, inner, 31 * kind + inner.tag, depth + 1, wants_number)) return false;
    if (depth) mend_length(m, f, old_bytes);
    return true;
}

bool mutate_fields(mutant *m) {
    enum { TRIES = 8 };
    bool wants_number = pick(m, 3);
    for (int i = 0; i < TRIES; i++)
        if (mutate_within(m, (field){BYTES, .end = m->size_bytes}, 0, 0, wants_number)) return true;
    return false;
}
