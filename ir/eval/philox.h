/* Philox4x32-10, from Salmon, Moraes, Dror and Shaw, "Parallel Random Numbers: As Easy as 1, 2, 3" (2011). It encrypts
 * a counter of four 32-bit words under a key of two. */
#ifndef TG_IR_EVAL_PHILOX_H
#define TG_IR_EVAL_PHILOX_H

#include <stdint.h>

enum { TG_PHILOX_ROUNDS = 10, TG_PHILOX_WORDS = 4 };

/* The first of each serves words 0 and 1, and the second words 2 and 3. */
static const uint32_t tg_philox_multipliers[2] = {0xD2511F53, 0xCD9E8D57};
static const uint32_t tg_philox_key_steps[2] = {0x9E3779B9, 0xBB67AE85};

/* The two words of the stream that hold the one at `position`: see the philox primitive. */
uint64_t tg_philox_pair(uint64_t key, uint64_t low, uint64_t high, uint64_t position);

#endif
