/* Cutting strings at bytes. The pieces point into the operand, so nothing is copied. */
#include "runtime/routines/text/sink.h"

enum { WORD_BYTES = 8, CHUNK_BYTES = 64 };
#define EACH_BYTE(value) (UINT64_C(0x0101010101010101) * (value))

static inline bool emit_range(tg_sink *sink, tg_string s, int64_t begin, int64_t end) {
    return tg_emit_string(sink, tg_substring(s, begin, end - begin));
}

/* The eight bytes from `at`, with the first lowest, and zeros for those beyond the end. */
static inline uint64_t word_at(tg_string s, int64_t at) {
    uint64_t word = 0;
    if (s.length < WORD_BYTES) {
        for (int64_t i = s.length - 1; i >= at; i--) word = word << 8 | (unsigned char)s.data[i];
        return word;
    }
    int64_t first = tg_min(at, s.length - WORD_BYTES);
    __builtin_memcpy(&word, s.data + first, WORD_BYTES);
    return word >> 8 * (at - first);
}

/* These set the top bit of each byte that qualifies. */
static inline uint64_t bytes_equal_to(uint64_t word, char byte) {
    word ^= EACH_BYTE((unsigned char)byte);
    return ~(((word & EACH_BYTE(0x7F)) + EACH_BYTE(0x7F)) | word);
}

static inline uint64_t spaces_in(uint64_t word) {
    uint64_t low = word & EACH_BYTE(0x7F);
    return bytes_equal_to(word, ' ') | ((low + EACH_BYTE(0x80 - '\t')) & ~(low + EACH_BYTE(0x7F - '\r')) & ~word);
}

/* A bit for each byte of a chunk at which a separator may begin. Walking those bits, unlike the bytes, takes no branch
 * that depends on the length of a piece. */
static inline uint64_t marks_in(tg_string s, int64_t at, tg_string separator) {
    int64_t count = tg_min(s.length - at, CHUNK_BYTES);
    uint64_t marks = 0;
    for (int64_t i = 0; i < count; i += WORD_BYTES) {
        uint64_t word = word_at(s, at + i);
        uint64_t tops = (separator.length ? bytes_equal_to(word, *separator.data) : spaces_in(word)) & EACH_BYTE(0x80);
        marks |= tops * UINT64_C(0x0002040810204081) >> 56 << i; /* which gathers the top bits in the highest byte */
    }
    return marks & UINT64_MAX >> (CHUNK_BYTES - count);
}

static bool has_at(tg_string s, int64_t at, tg_string part) {
    return part.length <= s.length - at && tg_same_string(tg_substring(s, at, part.length), part);
}

static bool split(const tg_routine_call *call, int64_t element, tg_sink *sink) {
    tg_string s = tg_input_string(call, 0, element), separator = tg_input_string(call, 1, 0);
    int64_t cuts_left = call->integers[0], begin = 0;
    if (cuts_left == 0) return tg_emit_string(sink, s);
    for (int64_t at = 0; at < s.length; at += CHUNK_BYTES)
        for (uint64_t marks = marks_in(s, at, separator); marks; marks &= marks - 1) {
            int64_t end = at + __builtin_ctzll(marks);
            if (separator.length > 1 && (end < begin || !has_at(s, end, separator))) continue;
            if (separator.length || end > begin) {
                if (cuts_left == 0) return emit_range(sink, s, begin, s.length);
                emit_range(sink, s, begin, end);
                cuts_left -= cuts_left > 0;
            }
            begin = end + tg_max(separator.length, 1);
        }
    if (separator.length || begin < s.length || cuts_left == 0) emit_range(sink, s, begin, s.length);
    return true;
}

bool tg_routine_split(tg_routine_call *call) { return tg_map_text_to_rows(call, split); }

static bool split_bytes(const tg_routine_call *call, int64_t element, tg_sink *sink) {
    tg_string s = tg_input_string(call, 0, element);
    for (int64_t at = 0; at < s.length; at++) emit_range(sink, s, at, at + 1);
    return true;
}

bool tg_routine_bytes_split(tg_routine_call *call) { return tg_map_text_to_rows(call, split_bytes); }

static bool strip(const tg_routine_call *call, int64_t element, tg_sink *sink) {
    return tg_emit_string(sink, tg_stripped(tg_input_string(call, 0, element)));
}

bool tg_routine_strip(tg_routine_call *call) { return tg_map_text(call, strip, call->outputs[0].count); }
