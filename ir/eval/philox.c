#include "ir/eval/philox.h"

static uint64_t swap_words(uint64_t pair) { return pair << 32 | pair >> 32; }

uint64_t tg_philox_pair(uint64_t key, uint64_t low, uint64_t high, uint64_t position) {
    uint32_t keys[2] = {(uint32_t)key, (uint32_t)(key >> 32)};
    uint64_t pairs[2] = {low + position / TG_PHILOX_WORDS};
    pairs[1] = high + (pairs[0] < low);
    for (int round = 0; round < TG_PHILOX_ROUNDS; round++) {
        uint64_t products[2];
        for (int i = 0; i < 2; i++) products[i] = (pairs[i] & UINT32_MAX) * tg_philox_multipliers[i];
        for (int i = 0; i < 2; i++) {
            pairs[i] = swap_words(products[1 - i]) ^ pairs[i] >> 32 ^ keys[i];
            keys[i] += tg_philox_key_steps[i];
        }
    }
    return pairs[position / 2 % 2];
}
