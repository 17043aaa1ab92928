/* What the hardware can do, as tg_measure_flops() and tg_measure_bandwidth(). The arena keeps the memory. */
#ifndef TG_CODEGEN_PROFILE_LIMITS_H
#define TG_CODEGEN_PROFILE_LIMITS_H

#include "ir/support/arena.h"

double tg_peak_flops(tg_arena *arena, int threads);
double tg_copy_bandwidth(tg_arena *arena, int threads, size_t size_bytes);

#endif
