/* The bits of every float format, to and from double, which holds them all exactly. */
#ifndef TG_TESTS_CUDA_STANDIN_FLOATS_H
#define TG_TESTS_CUDA_STANDIN_FLOATS_H

#include <math.h>

#include "tests/cuda_standin/machine.h"

#define REINTERPRET(To, From, x) \
    (((union {                   \
         From from;              \
         To to;                  \
     }){x})                      \
         .to)

static inline float f32_of(uint32_t bits) { return REINTERPRET(float, uint32_t, bits); }

/* Arithmetic on a GPU gives one NaN in f32, whatever went in. */
static inline uint32_t f32_result(float x) { return x != x ? INT32_MAX : REINTERPRET(uint32_t, float, x); }

static inline float f32_of_f16(uint32_t h) {
    uint32_t magnitude = h & 0x7fff;
    float normal = f32_of((magnitude << 13) + (magnitude >= 0x7c00 ? 0x70000000 : 0x38000000));
    float x = magnitude < 0x400 ? (float)(int32_t)magnitude * 0x1p-24f : normal;
    return f32_of(REINTERPRET(uint32_t, float, x) | (h & 0x8000) << 16);
}

/* Of a paired type, these take one half. */
double float_value(uint64_t bits, type t, bool flushes);
uint64_t float_bits(double x, type t, rounding_mode rounding, bool flushes);

static inline double saturated(double x) { return x > 0 ? fmin(x, 1) : 0; }

#endif
