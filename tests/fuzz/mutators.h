/* Mutations that keep an input's structure. Most of libFuzzer's own break it, and so never get past the syntax. */
#ifndef TG_TESTS_FUZZ_MUTATORS_H
#define TG_TESTS_FUZZ_MUTATORS_H

#include "tests/fuzz/fuzz.h"

typedef struct mutant {
    uint8_t *bytes;
    size_t size_bytes, most_bytes;
    uint64_t random_state;
} mutant;

/* Each gives false if it changed nothing. The first is for .tg and JSON, and the second for protocol buffers. */
bool mutate_words(mutant *m);
bool mutate_fields(mutant *m);

size_t pick(mutant *m, size_t count);
/* Small, or at the edge of some type. */
int64_t pick_integer(mutant *m);
/* `with` may lie in the mutant. */
bool replace_range(mutant *m, size_t begin, size_t end, fuzz_input with);

/* Keeps the piece, and gives a recent one of that kind, from any input. It lasts until the next call. */
fuzz_input trade_piece(mutant *m, uint64_t kind, fuzz_input piece);

#endif
