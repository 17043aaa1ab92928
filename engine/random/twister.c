#include "engine/random/twister.h"

enum { COUNT = TG_TWISTER_WORDS, REACH = 397 };

static uint32_t spread(uint32_t word, uint32_t multiplier) { return (word ^ word >> 30) * multiplier; }

/* Goes round words 1 and after. Word 0 stands in for the last. */
static uint32_t step(uint32_t *words, uint32_t at) {
    if (at + 1 < COUNT) return at + 1;
    words[0] = words[at];
    return 1;
}

void tg_twister_init(tg_twister *twister, int64_t seed) {
    uint64_t magnitude = seed < 0 ? 0 - (uint64_t)seed : (uint64_t)seed;
    uint32_t *words = twister->words, key_words = magnitude >> 32 ? 2 : 1, at = 1;
    words[0] = 19650218;
    for (uint32_t i = 1; i < COUNT; i++) words[i] = spread(words[i - 1], 1812433253) + i;
    for (uint32_t i = 0; i < COUNT; i++, at = step(words, at)) {
        uint32_t part = i % key_words;
        words[at] = (words[at] ^ spread(words[at - 1], 1664525)) + (uint32_t)(magnitude >> 32 * part) + part;
    }
    for (uint32_t i = 1; i < COUNT; i++, at = step(words, at))
        words[at] = (words[at] ^ spread(words[at - 1], 1566083941)) - at;
    words[0] = UINT32_C(1) << 31;
    twister->next = 0;
}

static uint32_t next_word(tg_twister *twister) {
    uint32_t *words = twister->words;
    int at = twister->next;
    twister->next = (at + 1) % COUNT;
    uint32_t joined = (words[at] & UINT32_C(1) << 31) | (words[twister->next] & INT32_MAX);
    uint32_t word = words[at] = words[(at + REACH) % COUNT] ^ joined >> 1 ^ (joined & 1 ? 0x9908B0DF : 0);
    word ^= word >> 11;
    word ^= word << 7 & 0x9D2C5680;
    word ^= word << 15 & 0xEFC60000;
    return word ^ word >> 18;
}

int32_t tg_twister_next(tg_twister *twister) {
    uint32_t word = next_word(twister);
    while (word > INT32_MAX) word = next_word(twister);
    return (int32_t)word;
}
