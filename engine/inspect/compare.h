/* How far a compiled result lies from the reference's. */
#ifndef TG_ENGINE_INSPECT_COMPARE_H
#define TG_ENGINE_INSPECT_COMPARE_H

#include "ir/graph.h"

typedef struct tg_tolerance {
    double rtol, atol;
} tg_tolerance;

/* For the narrowest floats that the region computes with. */
double tg_default_rtol(const tg_region *region, bool tf32, tg_dtype matmul_dtype);

typedef struct tg_comparison {
    const char *difference; /* in words; NULL if they agree */
    double largest_error;   /* of a float: its distance beyond atol, over its scale */
} tg_comparison;

/* NaN equals NaN. Anything but floats must be equal. */
tg_comparison tg_compare(tg_arena *arena, const tg_tensor *reference, const tg_tensor *compiled,
                         tg_tolerance tolerance);

#endif
