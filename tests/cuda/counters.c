#include "tests/cuda/counters.h"

#include <dlfcn.h>

#include "tests/support/test.h"

tg_standin_counters counted_from;

bool find_in_driver(const char *name, void *out_function) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW), *function = driver ? dlsym(driver, name) : NULL;
    memcpy(out_function, (const void *)&function, sizeof function);
    return function;
}

bool has_standin(void) {
    tg_standin_count_fn *count;
    return find_in_driver(TG_STANDIN_COUNT, (void *)&count);
}

tg_standin_counters counters(void) {
    tg_standin_count_fn *count;
    return find_in_driver(TG_STANDIN_COUNT, (void *)&count) ? count() : (tg_standin_counters){0};
}

void assert_gpu_is_clean(void) { ck_assert(counters().live_allocations == 0 && counters().live_objects == 0); }

void start_counting(void) { counted_from = counters(); }
