/* Ways of using a GPU that are off until they have been checked and measured on hardware. */
#ifndef TG_RUNTIME_EXPERIMENTS_H
#define TG_RUNTIME_EXPERIMENTS_H

#include <stdbool.h>

/* Stored programs hold the bits, and users' programs the names: add rows at the end, and take none away. */
#define TG_EXPERIMENTS(X)     \
    X(HOPPER, "hopper")       \
    X(TILES, "tiles")         \
    X(SPLIT_K, "split-k")     \
    X(ATTENTION, "attention") \
    X(SEGMENTS, "segments")   \
    X(SCAN, "scan")           \
    X(SORT, "sort")           \
    X(REPLAY, "replay")       \
    X(PINNED, "pinned")       \
    X(PACK, "pack")

typedef enum tg_experiment {
#define TG_EXPERIMENT_ID(id, name) TG_TRY_##id,
    TG_EXPERIMENTS(TG_EXPERIMENT_ID)
#undef TG_EXPERIMENT_ID
        TG_EXPERIMENT_COUNT
} tg_experiment;

/* A bit for each. */
typedef unsigned tg_experiments;

static inline bool tg_tries(tg_experiments chosen, tg_experiment experiment) { return chosen >> experiment & 1; }

#endif
