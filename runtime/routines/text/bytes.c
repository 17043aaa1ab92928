/* Strings that hold binary data: raw numbers, and base64 in the alphabet that is safe in URLs. */
#include "runtime/routines/text/sink.h"

enum { IS_LITTLE_ENDIAN, IS_PADDED };

static void reverse_each(unsigned char *bytes, int64_t length, int64_t part_bytes) {
    for (unsigned char *part = bytes; part < bytes + length; part += part_bytes)
        for (int64_t low = 0, high = part_bytes - 1; low < high; low++, high--) {
            unsigned char byte = part[low];
            part[low] = part[high];
            part[high] = byte;
        }
}

static bool decode_raw(const tg_routine_call *call, int64_t element, tg_sink *sink) {
    const tg_view *rows = &call->outputs[0];
    tg_string s = tg_input_string(call, 0, element);
    int64_t length = rows->dims[1] * (int64_t)tg_dtype_size(rows->dtype);
    if (!call->integers[IS_PADDED] && s.length != length)
        return tg_refuse(sink, "has %lld bytes, but element 0 has %lld", (long long)s.length, (long long)length);
    unsigned char *row = (unsigned char *)rows->data + element * length;
    s.length = tg_min(s.length, length);
    __builtin_memset(tg_put_string((char *)row, s), 0, (size_t)(length - s.length));
    if (!call->integers[IS_LITTLE_ENDIAN]) reverse_each(row, length, (int64_t)tg_dtype_alignment(rows->dtype));
    for (int64_t i = 0; rows->dtype == TG_BOOL && i < length; i++) row[i] = row[i] != 0;
    return true;
}

bool tg_routine_decode_raw(tg_routine_call *call) {
    const tg_view *rows = &call->outputs[0];
    int64_t count = call->inputs[0].count, size_bytes = (int64_t)tg_dtype_size(rows->dtype);
    if (!rows->data) {
        int64_t length = count ? tg_input_string(call, 0, 0).length : 0, dims[] = {count, length / size_bytes};
        if (length % size_bytes)
            return call->fail(call, "element 0 has %lld bytes, which is not a whole number of %s", (long long)length,
                              tg_dtype_name(rows->dtype));
        if (!call->allocate(call, 0, dims)) return false;
    }
    return tg_map_text(call, decode_raw, count);
}

static bool encode_base64(const tg_routine_call *call, int64_t element, tg_sink *sink) {
    static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
    tg_string s = tg_input_string(call, 0, element);
    for (int64_t at = 0; at < s.length; at += 3) {
        int count = (int)tg_min(s.length - at, 3), group = 0;
        for (int i = 0; i < count; i++) group |= (unsigned char)s.data[at + i] << (16 - 8 * i);
        for (int i = 0; i <= count; i++) tg_write_byte(sink, alphabet[group >> (18 - 6 * i) & 63]);
        if (call->integers[0]) tg_write_copies(sink, '=', 3 - count);
    }
    return tg_emit_written(sink);
}

bool tg_routine_encode_base64(tg_routine_call *call) {
    return tg_map_text(call, encode_base64, call->outputs[0].count);
}

static int sextet_of(char c) {
    if (c >= 'A' && c <= 'Z') return c - 'A';
    if (c >= 'a' && c <= 'z') return c - 'a' + 26;
    if (c >= '0' && c <= '9') return c - '0' + 52;
    return c == '-' ? 62 : c == '_' ? 63 : -1;
}

static bool decode_base64(const tg_routine_call *call, int64_t element, tg_sink *sink) {
    tg_string s = tg_input_string(call, 0, element);
    if (s.length % 4 == 1) return tg_refuse(sink, "has a length that base64 cannot have");
    if (s.length && s.length % 4 == 0 && s.data[s.length - 1] == '=') s.length -= s.data[s.length - 2] == '=' ? 2 : 1;
    unsigned held = 0, held_bits = 0;
    for (int64_t at = 0; at < s.length; at++) {
        int sextet = sextet_of(s.data[at]);
        if (sextet < 0) return tg_refuse(sink, "is not URL-safe base64 at byte %lld", (long long)at);
        held = held << 6 | (unsigned)sextet;
        held_bits += 6;
        if (held_bits < 8) continue;
        held_bits -= 8;
        tg_write_byte(sink, (int)(held >> held_bits & 0xFF));
    }
    return tg_emit_written(sink);
}

bool tg_routine_decode_base64(tg_routine_call *call) {
    return tg_map_text(call, decode_base64, call->outputs[0].count);
}
