#include "engine/onnx/wire.h"

#include <string.h>

static _Noreturn void damaged(const tg_wire *at, const char *reason) {
    tg_throw(at->file->arena->trap, TG_BAD_FILE, "%s: truncated, damaged or not an ONNX model: %s, at byte %td",
             at->file->path, reason, at->next - at->file->mapping->bytes);
}

static tg_wire take(tg_wire *rest, uint64_t size_bytes) {
    if (size_bytes > (uint64_t)(rest->end - rest->next)) damaged(rest, "a field runs past the end");
    tg_wire taken = {rest->file, rest->next, rest->next + size_bytes};
    rest->next = taken.end;
    return taken;
}

static uint64_t read_varint(tg_wire *rest) {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        uint8_t byte = *take(rest, 1).next;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) return value;
    }
    damaged(rest, "a number is too long");
}

static uint64_t read_number(tg_wire *rest, uint64_t type) {
    if (type == TG_WIRE_VARINT) return read_varint(rest);
    if (type != TG_WIRE_FIXED32 && type != TG_WIRE_FIXED64) damaged(rest, "a field has an unknown encoding");
    size_t size_bytes = type == TG_WIRE_FIXED32 ? sizeof(uint32_t) : sizeof(uint64_t);
    uint64_t bits = 0;
    memcpy(&bits, take(rest, size_bytes).next, size_bytes);
    return bits;
}

typedef struct field_value {
    uint64_t type, bits;
    tg_wire bytes;
} field_value;

/* Skips other fields. The one that is found is encoded as `type`, or holds bytes. */
static bool find(tg_wire *rest, int field, tg_wire_type type, field_value *out_value) {
    while (rest->next != rest->end) {
        uint64_t key = read_varint(rest), number = key >> 3;
        if (number == 0) damaged(rest, "a field has the number 0");
        *out_value = (field_value){.type = key & 7};
        if (out_value->type == TG_WIRE_BYTES)
            out_value->bytes = take(rest, read_varint(rest));
        else
            out_value->bits = read_number(rest, out_value->type);
        if (number != (uint64_t)field) continue;
        if (out_value->type != type && out_value->type != TG_WIRE_BYTES)
            damaged(rest, "a field has the wrong encoding");
        return true;
    }
    return false;
}

bool tg_wire_next(tg_wire *rest, int field, tg_wire *out_bytes) {
    field_value value;
    if (!find(rest, field, TG_WIRE_BYTES, &value)) return false;
    *out_bytes = value.bytes;
    return true;
}

const char *tg_wire_text(tg_wire bytes) {
    if (bytes.next == bytes.end) return "";
    size_t length = (size_t)(bytes.end - bytes.next);
    if (memchr(bytes.next, 0, length)) damaged(&bytes, "a name holds a zero byte");
    return memcpy(TG_NEW(bytes.file->arena, char, length + 1), bytes.next, length);
}

tg_wire tg_wire_message(tg_wire message, int field) {
    tg_wire found = {.file = message.file};
    for (int count = 0; tg_wire_next(&message, field, &found); count++)
        if (count) damaged(&found, "a field is given twice");
    return found;
}

const char *tg_wire_string(tg_wire message, int field) { return tg_wire_text(tg_wire_message(message, field)); }

int64_t tg_wire_integer(tg_wire message, int field, int64_t if_absent) {
    tg_wire_numbers numbers = tg_wire_numbers_of(message, field, TG_WIRE_VARINT);
    int64_t last = if_absent;
    for (uint64_t bits; tg_wire_next_number(&numbers, &bits);) last = (int64_t)bits;
    return last;
}

bool tg_wire_next_number(tg_wire_numbers *numbers, uint64_t *out_bits) {
    while (numbers->packed.next == numbers->packed.end) {
        field_value value;
        if (!find(&numbers->rest, numbers->field, numbers->type, &value)) return false;
        if (value.type != TG_WIRE_BYTES) {
            *out_bits = value.bits;
            return true;
        }
        numbers->packed = value.bytes;
    }
    *out_bits = read_number(&numbers->packed, numbers->type);
    return true;
}

int64_t tg_wire_count(tg_wire_numbers numbers) {
    int64_t count = 0;
    for (uint64_t bits; tg_wire_next_number(&numbers, &bits);) count++;
    return count;
}
