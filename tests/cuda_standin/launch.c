/* Modules, functions, and the limits on a launch. */
#include "tests/cuda_standin/assembler.h"
#include "tests/cuda_standin/driver.h"

typedef struct {
    object object;
    ptx_module ptx;
} module;

static void destroy_contents(object *o) { destroy_module(&((module *)o)->ptx); }

int cuModuleLoadDataEx(tg_cu_handle *out_module, const void *text, unsigned option_count, int *options, void **values) {
    FALLIBLE;
    context *c;
    TRY(current_context(&c));
    if (!text) return INVALID_VALUE;
    char *log = NULL;
    size_t log_bytes = 0;
    for (unsigned k = 0; k < option_count; k++) {
        if (options[k] == TG_CU_JIT_ERROR_LOG) log = values[k];
        if (options[k] == TG_CU_JIT_ERROR_LOG_BYTES) log_bytes = (unsigned)(uintptr_t)values[k];
    }
    module *m = new_object(c, MODULE, sizeof *m, destroy_contents);
    if (!parse_module(&m->ptx, text, c->device, driver.sm, log, log ? log_bytes : 0) || !assembles(text)) {
        destroy_object(&m->object);
        return INVALID_PTX;
    }
    *out_module = m;
    driver.counters.live_objects++;
    return SUCCESS;
}

int cuModuleUnload(tg_cu_handle handle) {
    LOCKED;
    context *c;
    TRY(current_context(&c));
    object *o = find_object(handle, MODULE);
    if (!o || o->context != c) return INVALID_HANDLE;
    TRY(finish_context(c));
    destroy_object(o);
    driver.counters.live_objects--;
    return SUCCESS;
}

int cuModuleGetFunction(tg_cu_handle *out_function, tg_cu_handle handle, const char *name) {
    FALLIBLE;
    context *c;
    TRY(current_context(&c));
    const module *m = find_object(handle, MODULE);
    if (!m) return INVALID_HANDLE;
    for (int k = 0; k < m->ptx.kernel_count; k++) {
        if (!same(m->ptx.kernels[k].name, name)) continue;
        *out_function = &m->ptx.kernels[k];
        return SUCCESS;
    }
    return NOT_FOUND;
}

/* A function serves only in the context that loaded it. */
static result check_function(tg_cu_handle handle, context **out_context) {
    TRY(current_context(out_context));
    for (const object *o = (*out_context)->objects; o; o = o->next) {
        const module *m = (const module *)o;
        for (int k = 0; o->kind == MODULE && k < m->ptx.kernel_count; k++)
            if (handle == &m->ptx.kernels[k]) return SUCCESS;
    }
    return INVALID_HANDLE;
}

static int most_shared_bytes(int sm) {
    return (sm < 80 ? 64 : sm == 80 || sm == 87 ? 163 : sm == 90 || sm == 100 ? 227 : 99) << 10;
}

int cuFuncSetAttribute(tg_cu_handle function, int attribute, int value) {
    FALLIBLE;
    context *c;
    TRY(check_function(function, &c));
    kernel *k = function;
    if (attribute != TG_CU_MAX_DYNAMIC_SHARED_BYTES) return INVALID_VALUE;
    if (value < 0 || value > most_shared_bytes(driver.sm) - (int)k->shared_bytes) return INVALID_VALUE;
    k->max_dynamic_shared_bytes = value;
    return SUCCESS;
}

static bool within_limits(const launch *l) {
    static const uint32_t largest_grid[] = {INT32_MAX, 65535, 65535}, largest_block[] = {1024, 1024, 64};
    const kernel *k = l->kernel;
    for (int axis = 0; axis < 3; axis++) {
        if (!l->grid[axis] || l->grid[axis] > largest_grid[axis]) return false;
        if (!l->block[axis] || l->block[axis] > largest_block[axis]) return false;
        if (k->required_threads[axis] && l->block[axis] != k->required_threads[axis]) return false;
    }
    uint32_t threads = l->block[0] * l->block[1] * l->block[2];
    return threads <= MAX_BLOCK_THREADS && (!k->max_threads || threads <= k->max_threads) &&
           l->dynamic_shared_bytes <= k->max_dynamic_shared_bytes;
}

/* `extra` is {1, the parameters in one buffer, 2, a pointer to its size, 0}, with the pairs in either order. */
static bool copy_buffer(const launch *l, void **extra) {
    const void *buffer = NULL;
    size_t bytes = 0;
    for (; *extra; extra += 2) {
        if ((uintptr_t)*extra == 1)
            buffer = extra[1];
        else if ((uintptr_t)*extra == 2)
            bytes = *(size_t *)extra[1];
        else
            return false;
    }
    if (!buffer || bytes != l->kernel->parameter_bytes) return false;
    memcpy(l->parameters, buffer, bytes);
    return true;
}

static bool copy_parameters(const launch *l, void **arguments, void **extra) {
    const kernel *k = l->kernel;
    if (extra) return !arguments && copy_buffer(l, extra);
    for (uint32_t n = 0; n < k->parameter_count; n++) {
        if (!arguments || !arguments[n]) return false;
        memcpy(l->parameters + k->parameters[n].offset, arguments[n], k->parameters[n].bytes);
    }
    return true;
}

result describe_launch(const tg_cu_kernel_node *given, context **out_context, launch *out_launch) {
    TRY(check_function(given->function, out_context));
    launch l = {.kernel = given->function,
                .dynamic_shared_bytes = given->shared_bytes,
                .device = (*out_context)->device,
                .finds_races = setting("TENGRA_STANDIN_RACES", 1)};
    memcpy(l.grid, given->grid, sizeof l.grid);
    memcpy(l.block, given->block, sizeof l.block);
    if (!within_limits(&l)) return INVALID_VALUE;
    l.parameters = zeroed(l.kernel->parameter_bytes);
    if (!copy_parameters(&l, given->parameters, given->extra)) {
        free(l.parameters);
        return INVALID_VALUE;
    }
    *out_launch = l;
    return SUCCESS;
}

int cuLaunchKernel(tg_cu_handle function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                   unsigned block_y, unsigned block_z, unsigned shared_bytes, tg_cu_handle stream, void **arguments,
                   void **extra) {
    FALLIBLE;
    context *c;
    launch l;
    tg_cu_kernel_node given = {function, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, arguments,
                               extra};
    TRY(describe_launch(&given, &c, &l));
    result outcome = queue_launch(c, stream, &l);
    if (outcome) free(l.parameters);
    return outcome;
}
