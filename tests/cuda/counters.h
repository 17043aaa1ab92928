/* What the stand-in for the driver has counted. With a real driver, every count is 0. */
#ifndef TG_TESTS_CUDA_COUNTERS_H
#define TG_TESTS_CUDA_COUNTERS_H

#include "tests/cuda_standin/standin.h"

/* Sets a pointer to a function, and says whether the driver has it. */
bool find_in_driver(const char *name, void *out_function);
bool has_standin(void);
tg_standin_counters counters(void);
void assert_gpu_is_clean(void);

/* The macros count from the last call of this. */
void start_counting(void);
extern tg_standin_counters counted_from;
#define COUNTED(field) (counters().field - counted_from.field)
/* Only the stand-in can fail it. */
#define assert_counted(field, count) \
    ck_assert_msg(!has_standin() || COUNTED(field) == (int64_t)(count), #field " is %lld", (long long)COUNTED(field))

#endif
