/* Two correct runs of a graph may differ: they round math functions and sums in their own ways, and a comparison or an
 * argmax can make much of that. To learn how much, the evaluator runs the graph again, and moves the result of each
 * such primitive by about as much as docs/numerics.md allows. Every other primitive must give the same bits. */
#ifndef TG_TESTS_SOAK_NOISE_H
#define TG_TESTS_SOAK_NOISE_H

#include "ir/graph.h"

/* The outputs of the main region, which belong to the arena; or NULL if the run failed. `loudness` scales the
 * noise, which at 1 is as large as a usual error. */
tg_tensor **evaluate_with_noise(tg_arena *arena, const tg_module *module, tg_tensor *const *inputs, uint64_t seed,
                                double loudness);

#endif
