/* Cutting strings at bytes. The pieces point into the operand, so nothing is copied. */
#include "runtime/routines/text/sink.h"

enum { VECTOR_BYTES = 16, CHUNK_BYTES = 64 };
typedef unsigned char byte_vector __attribute__((vector_size(VECTOR_BYTES)));
typedef uint64_t word_vector __attribute__((vector_size(VECTOR_BYTES)));

static inline bool emit_range(tg_sink *sink, tg_string s, int64_t begin, int64_t end) {
    return tg_emit_string(sink, tg_substring(s, begin, end - begin));
}

/* A bit from each byte, for bytes that are all ones or all zeros. */
static inline uint64_t gather_bits(uint64_t bytes) {
    return (bytes & UINT64_C(0x8040201008040201)) * UINT64_C(0x0101010101010101) >> 56;
}

static inline uint64_t marks_in_vector(const char *text, tg_string separator) {
    byte_vector bytes;
    __builtin_memcpy(&bytes, text, VECTOR_BYTES);
    word_vector found = separator.length ? (word_vector)(bytes == (unsigned char)*separator.data)
                                         : (word_vector)((bytes == ' ') | (bytes - '\t' <= '\r' - '\t'));
    return gather_bits(found[0]) | gather_bits(found[1]) << 8;
}

/* A bit for each byte of a chunk at which a separator may begin. Walking those bits, unlike the bytes, takes no branch
 * that depends on the length of a piece. */
static inline uint64_t marks_in(tg_string s, int64_t at, tg_string separator) {
    uint64_t marks = 0;
    if (s.length < VECTOR_BYTES) {
        for (int i = 0; i < s.length; i++)
            marks |= (uint64_t)(separator.length ? s.data[i] == *separator.data : tg_is_space(s.data[i])) << i;
        return marks;
    }
    for (int64_t next = at, end = tg_min(at + CHUNK_BYTES, s.length); next < end; next += VECTOR_BYTES) {
        int64_t first = tg_min(next, s.length - VECTOR_BYTES); /* the last vector overlaps the one before */
        marks |= marks_in_vector(s.data + first, separator) >> (next - first) << (next - at);
    }
    return marks;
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
