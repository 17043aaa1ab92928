#include "tests/fuzz/mutators.h"

#include <stdlib.h>
#include <string.h>

size_t pick(mutant *m, size_t count) {
    m->random_state = m->random_state * 6364136223846793005U + 1442695040888963407U;
    return (m->random_state >> 33) % count;
}

int64_t pick_integer(mutant *m) {
    static const int powers[] = {4, 8, 16, 31, 32, 40, 61, 62, 63};
    if (pick(m, 2)) return (int64_t)pick(m, pick(m, 4) ? 8 : 32) - 3;
    uint64_t magnitude = ((uint64_t)1 << powers[pick(m, TG_COUNT(powers))]) - pick(m, 2);
    return (int64_t)(pick(m, 4) ? magnitude : 0 - magnitude);
}

bool replace_range(mutant *m, size_t begin, size_t end, fuzz_input with) {
    size_t size_bytes = m->size_bytes - (end - begin) + with.size_bytes;
    if (size_bytes > m->most_bytes || size_bytes == 0) return false;
    uint8_t *copy = exact_copy(with);
    memmove(m->bytes + begin + with.size_bytes, m->bytes + end, m->size_bytes - end);
    memcpy(m->bytes + begin, copy, with.size_bytes);
    free(copy);
    m->size_bytes = size_bytes;
    return true;
}

fuzz_input trade_piece(mutant *m, uint64_t kind, fuzz_input piece) {
    enum { KINDS = 251, PIECES_OF_A_KIND = 32, LONGEST_BYTES = 254 };
    static struct kept_piece {
        uint8_t size_bytes, bytes[LONGEST_BYTES];
    } kept[KINDS][PIECES_OF_A_KIND];
    struct kept_piece *row = kept[kind % KINDS], *place = &row[pick(m, PIECES_OF_A_KIND)];
    if (piece.size_bytes <= LONGEST_BYTES) {
        place->size_bytes = (uint8_t)piece.size_bytes;
        memcpy(place->bytes, piece.bytes, piece.size_bytes);
    }
    place = &row[pick(m, PIECES_OF_A_KIND)];
    return (fuzz_input){place->bytes, place->size_bytes};
}
