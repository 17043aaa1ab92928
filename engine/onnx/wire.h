/* Protocol buffers, read in place. A message is a range of the mapped file, and a field is looked up by scanning it.
 * Nothing is decoded until it is asked for, so nesting costs no stack and weights are not copied. Every length is
 * tested against the enclosing message, and damage is thrown as TG_BAD_FILE. */
#ifndef TG_ENGINE_ONNX_WIRE_H
#define TG_ENGINE_ONNX_WIRE_H

#include "ir/support/mapping.h"

typedef struct tg_wire_file {
    tg_arena *arena; /* owns the strings that are read */
    const char *path;
    tg_mapping *mapping;
} tg_wire_file;

/* What is left of a message. One that is absent has a NULL `next`, and reads as empty. */
typedef struct tg_wire {
    const tg_wire_file *file;
    const uint8_t *next, *end;
} tg_wire;

typedef enum tg_wire_type {
    TG_WIRE_VARINT = 0,
    TG_WIRE_FIXED64 = 1,
    TG_WIRE_BYTES = 2,
    TG_WIRE_FIXED32 = 5
} tg_wire_type;

/* Moves `rest` past the next message or string with the field number. False if there is none. */
bool tg_wire_next(tg_wire *rest, int field, tg_wire *out_bytes);
const char *tg_wire_text(tg_wire bytes);

/* Fields that do not repeat. An absent string is "". */
tg_wire tg_wire_message(tg_wire message, int field);
const char *tg_wire_string(tg_wire message, int field);
int64_t tg_wire_integer(tg_wire message, int field, int64_t if_absent);

/* The numbers of a field, whether they are packed or not. */
typedef struct tg_wire_numbers {
    tg_wire rest;
    int field;
    tg_wire_type type;
    tg_wire packed;
} tg_wire_numbers;

static inline tg_wire_numbers tg_wire_numbers_of(tg_wire message, int field, tg_wire_type type) {
    return (tg_wire_numbers){.rest = message, .field = field, .type = type};
}
bool tg_wire_next_number(tg_wire_numbers *numbers, uint64_t *out_bits);
int64_t tg_wire_count(tg_wire_numbers numbers);

#endif
