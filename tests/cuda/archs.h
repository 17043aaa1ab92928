/* Tests take turns among the GPU generations that the device can run. Unless told otherwise, the stand-in is then the
 * newest of them. */
#ifndef TG_TESTS_CUDA_ARCHS_H
#define TG_TESTS_CUDA_ARCHS_H

#include <tengra/tengra.h>

enum { ARCH_COUNT = 3 };

tg_compile_options gpu_options(int turn);

#endif
