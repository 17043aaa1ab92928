/* Matsumoto and Nishimura's MT19937, as Python's `random` seeds it. TensorFlow takes the seeds of eager ops from that.
 */
#ifndef TG_ENGINE_RANDOM_TWISTER_H
#define TG_ENGINE_RANDOM_TWISTER_H

#include <stdint.h>

enum { TG_TWISTER_WORDS = 624 };

typedef struct tg_twister {
    uint32_t words[TG_TWISTER_WORDS];
    int next;
} tg_twister;

/* As random.Random(seed). */
void tg_twister_init(tg_twister *twister, int64_t seed);
/* As its randint(0, 2**31 - 1). */
int32_t tg_twister_next(tg_twister *twister);

#endif
