#ifndef TG_TESTS_CUDA_STANDIN_ASSEMBLER_H
#define TG_TESTS_CUDA_STANDIN_ASSEMBLER_H

#include "tests/cuda_standin/common.h"

/* Has NVIDIA's own assembler judge the PTX, for each of sm_75, sm_80 and sm_90 that its target allows, or for sm_90a.
 * Its complaints go to stderr. True if the build found no assembler. */
bool assembles(const char *ptx);

#endif
