#include "tests/cuda/archs.h"

#include <stdlib.h>

#include "runtime/program.h"
#include "tests/support/test.h"

static const struct {
    const char *name;
    int sm;
} archs[ARCH_COUNT] = {{"sm_75", 75}, {"sm_80", 80}, {"sm_90", 90}};

tg_compile_options gpu_options(int turn) {
    setenv("TENGRA_STANDIN_SM", "90", false);
    int sm, chosen = turn % ARCH_COUNT;
    tg_error error;
    ck_assert_msg(tg_device_capability(0, &sm, &error) == TG_OK, "%s", error.message);
    while (chosen && archs[chosen].sm > sm) chosen--;
    return (tg_compile_options){.size = sizeof(tg_compile_options), .device = "cuda", .arch = archs[chosen].name};
}
