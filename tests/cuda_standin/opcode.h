/* From an opcode's words to a handler. Each family of instructions accepts the words that it understands, and an
 * opcode with any left over is unknown, so no modifier is ever ignored by accident. */
#ifndef TG_TESTS_CUDA_STANDIN_OPCODE_H
#define TG_TESTS_CUDA_STANDIN_OPCODE_H

#include "tests/cuda_standin/ptx.h"

enum { MAX_WORDS = 16 };

typedef struct {
    char text[128];
    const char *words[MAX_WORDS]; /* all but the types */
    type types[MAX_WORDS];
    int word_count, type_count;
    uint32_t accepted;        /* a bit for each word */
    int widths[MAX_OPERANDS]; /* of the operands as written: 1 but for vectors */
    int operand_count, needed_sm;
    bool needs_sm_90a, is_asynchronous;
    /* The decoder's answer. A letter for each operand, after a digit if it is a vector:
     *   t the type   T or wider   s the source type or wider   w twice the type   e a vector's share of the type
     *   u 32 bits    p predicate  a address                    l label
     *   q 64 bits    D the accumulators of a wgmma */
    char signature[16];
} opcode;

type type_named(const char *name);
/* Expects the widths and the operand count. */
bool decode(opcode *o, const char *text, instruction *i);

/* Takes all of the dotted words, or none. The first may be the mnemonic. */
bool accept(opcode *o, const char *words);
/* The number of the choice that was taken, or -1. Choices are separated by spaces. */
int accept_one(opcode *o, const char *choices);
/* Completes a decoding, and returns whether there is a handler. */
bool decoded(opcode *o, instruction *i, handler *run, const char *signature, ...) __attribute__((format(printf, 4, 5)));
void need_sm(opcode *o, int sm);

static inline bool is_float(type t) { return t.kind >= FLOAT; }
static inline bool is_half(type t) { return is_float(t) && (t.bits == 16 || t.paired); }

typedef bool decoder(opcode *o, instruction *i);
decoder decode_control, decode_access, decode_collective, decode_conversion, decode_move, decode_comparison,
    decode_float, decode_integer, decode_barrier, decode_bulk, decode_warpgroup, decode_wgmma;

#endif
