/* States for the random ops. One holds the low and high halves of a counter, and then a key. Each function that gives
 * one gives a reference for the caller to release, or NULL on failure. */
#ifndef TENGRA_SEEDS_H
#define TENGRA_SEEDS_H

#include <tengra/variable.h>

/* As TensorFlow's Generator.from_seed(*seed). With NULL, it is filled from the system's entropy. */
TG_API tg_variable *tg_random_state_create(const int64_t *seed, const tg_allocator *allocator, tg_error *error);

/* TensorFlow's rules for a global seed and the seeds of ops, either of which may be NULL. Threads may share one. */
typedef struct tg_seeds tg_seeds;

TG_API tg_seeds *tg_seeds_create(const tg_allocator *allocator, tg_error *error);
TG_API void tg_seeds_destroy(tg_seeds *seeds);

/* As tf.random.set_seed(). Every seeded stream starts again, those in graphs with the seeds that they had. */
TG_API tg_status tg_seeds_set(tg_seeds *seeds, const int64_t *global_seed, tg_error *error);

/* The state for one eager call of an op. Calls with the same op, dtype and seed continue one stream. */
TG_API tg_variable *tg_seeds_for_call(tg_seeds *seeds, const char *op, tg_dtype dtype, const int64_t *op_seed,
                                      tg_error *error);
/* The state for one op of a graph. `*position` starts at 0 for each graph, and counts the ops that it gives a seed. */
TG_API tg_variable *tg_seeds_for_graph(tg_seeds *seeds, int64_t *position, const int64_t *op_seed, tg_error *error);

/* For a checkpoint: where every stream stands, as a vector of i64 for the caller to release. After it is put back, ops
 * in graphs continue the streams of those that had their seeds, in order, even if they are built later. */
TG_API tg_tensor *tg_seeds_snapshot(tg_seeds *seeds, tg_error *error);
TG_API tg_status tg_seeds_restore(tg_seeds *seeds, const tg_tensor *snapshot, tg_error *error);

#endif
