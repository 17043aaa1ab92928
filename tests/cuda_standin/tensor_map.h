/* What the stand-in keeps in the 128 opaque bytes of a tensor map. */
#ifndef TG_TESTS_CUDA_STANDIN_TENSOR_MAP_H
#define TG_TESTS_CUDA_STANDIN_TENSOR_MAP_H

#include "tests/cuda_standin/common.h"

enum { MAX_MAP_RANK = 5, MAP_ALIGNMENT = 64, MAP_BYTES = 128, MAP_MARK = 0x70616d74 };

/* The innermost axis comes first. */
typedef struct {
    uint32_t mark;
    uint8_t rank, element_bytes;
    uint8_t span; /* of the swizzle in bytes; 16 for none */
    bool rounds_to_tf32;
    uint64_t address, sizes[MAX_MAP_RANK], strides[MAX_MAP_RANK];
    uint16_t box[MAX_MAP_RANK]; /* the elements that are moved */
    uint8_t steps[MAX_MAP_RANK];
} tensor_map;

_Static_assert(sizeof(tensor_map) <= MAP_BYTES, "a tensor map is 128 bytes");

#endif
