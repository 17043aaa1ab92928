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

/* Tensor cores add exact products in a wide register, and truncate the sum. */
static inline uint32_t truncated(double sum) {
    float nearest = (float)sum;
    return f32_result(nearest) - ((fabs((double)nearest) > fabs(sum)) & (fabsf(nearest) < INFINITY));
}

/* Widens the operands of a tensor core in so many 32-bit words. TF32 ignores the low bits of an f32. */
static inline void widen_operands(const void *operands, int word_count, type t, float *values) {
    const uint16_t *halves = operands;
    const uint32_t *words = operands;
    if (t.kind == TENSOR_FLOAT)
        for (int k = 0; k < word_count; k++) values[k] = f32_of(words[k] & 0xffffe000);
    else if (t.kind == BRAIN_FLOAT)
        for (int k = 0; k < 2 * word_count; k++) values[k] = f32_of((uint32_t)halves[k] << 16);
    else
        for (int k = 0; k < 2 * word_count; k++) values[k] = f32_of_f16(halves[k]);
}

static inline bool is_f32(type t) { return t.kind == FLOAT && t.bits == 32 && !t.paired; }

/* Of a paired type, these take one half. */
double float_value(uint64_t bits, type t, bool flushes);
uint64_t float_bits(double x, type t, rounding_mode rounding, bool flushes);

static inline double saturated(double x) { return x > 0 ? fmin(x, 1) : 0; }

#endif
