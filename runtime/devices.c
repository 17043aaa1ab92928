/* The devices that there are: their names, and the back end for each. */
#include "runtime/cuda/module.h"

tg_status tg_device_parse(const char *name, int *out_ordinal, tg_error *error) {
    enum { PREFIX = sizeof "cuda:" - 1, MOST_DIGITS = 9 };
    *out_ordinal = TG_HOST;
    if (!name || strcmp(name, "cpu") == 0) return TG_OK;
    size_t digits = strncmp(name, "cuda:", PREFIX) == 0 ? strspn(name + PREFIX, "0123456789") : 0;
    if (strcmp(name, "cuda") != 0 && (!digits || digits > MOST_DIGITS || name[PREFIX + digits]))
        return tg_error_set(error, TG_INVALID_ARGUMENT, "unknown device \"%s\": use cpu, cuda or cuda:N", name);
    *out_ordinal = digits ? (int)strtoll(name + PREFIX, NULL, 10) : 0;
    return TG_OK;
}

tg_program *tg_program_create(const tg_program_parts *parts, const tg_allocator *allocator, tg_error *error) {
    return tg_program_create_on(parts->device ? &tg_cuda_backend : NULL, parts, allocator, error);
}
