#include "runtime/invoke.h"

#include "runtime/libc.h"
#include "runtime/tensor.h"

void tg_scratch_deinit(tg_scratch *scratch, const tg_allocator *allocator) {
    for (int i = 0; i < TG_MOST_SCRATCH_BLOCKS; i++) tg_reusable_deinit(&scratch->blocks[i], allocator);
    tg_text_heap_deinit(&scratch->text, allocator);
}

TG_PRINTF(2) static bool fail(tg_routine_call *call, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    tg_error_set_v(((tg_invocation *)call)->error, TG_INVALID_ARGUMENT, format, arguments);
    va_end(arguments);
    return false;
}

/* Gives its value to a size that was open, in all outputs. */
static void decide(const tg_routine_call *call, int64_t open, int64_t size) {
    for (const tg_view *view = call->outputs; view < call->outputs + call->output_count; view++)
        for (int axis = 0; axis < view->rank; axis++)
            if (view->dims[axis] == open) ((int64_t *)view->dims)[axis] = size;
}

static bool settle_dims(tg_routine_call *call, int output, const int64_t *dims) {
    if (output < 0 || output >= call->output_count || call->outputs[output].data)
        return fail(call, "the kernel has no output %d that is yet to be allocated", output);
    const tg_view *view = &call->outputs[output];
    for (int axis = 0; axis < view->rank; axis++) {
        if (view->dims[axis] < 0 && dims[axis] >= 0) decide(call, view->dims[axis], dims[axis]);
        if (view->dims[axis] != dims[axis] || dims[axis] < 0)
            return fail(call, "the kernel cannot give axis %d of output %d the size %lld", axis, output,
                        (long long)dims[axis]);
    }
    return true;
}

static void *allocate(tg_routine_call *call, int output, const int64_t *dims) {
    tg_invocation *self = (tg_invocation *)call;
    if (!settle_dims(call, output, dims)) return NULL;
    tg_view *view = (tg_view *)&call->outputs[output];
    size_t size_bytes;
    if (!tg_tensor_measure(view->dtype, view->rank, view->dims, &size_bytes, self->error)) return NULL;
    view->count = (int64_t)(size_bytes / tg_dtype_size(view->dtype));
    return view->data = self->obtain(self, output, (int64_t)size_bytes);
}

static void *scratch(tg_routine_call *call, int64_t size_bytes) {
    tg_invocation *self = (tg_invocation *)call;
    if (self->scratch_count < TG_MOST_SCRATCH_BLOCKS)
        return tg_reusable_reserve(&self->scratch->blocks[self->scratch_count++], size_bytes, self->allocator,
                                   self->error);
    fail(call, "the kernel asks for scratch memory more than %d times", TG_MOST_SCRATCH_BLOCKS);
    return NULL;
}

static char *text(tg_routine_call *call, int64_t size_bytes) {
    tg_invocation *self = (tg_invocation *)call;
    return tg_text_heap_take(&self->scratch->text, size_bytes, self->allocator, self->error);
}

static bool parallel(tg_routine_call *call, tg_task *task, const void *argument, int64_t items, int64_t item_cycles,
                     int64_t scratch_bytes) {
    const tg_invocation *self = (tg_invocation *)call;
    return tg_pool_run(self->pool, &(tg_job){task, argument, items, item_cycles, scratch_bytes}, self->watch,
                       self->error);
}

static bool is_sized(const tg_view *view) {
    for (int axis = 0; axis < view->rank; axis++)
        if (view->dims[axis] < 0) return false;
    return true;
}

static bool run(tg_invocation *self) {
    tg_routine_call *call = &self->call;
    for (int i = 0; i < call->output_count; i++)
        if (is_sized(&call->outputs[i]) && !allocate(call, i, call->outputs[i].dims)) return false;
    bool succeeded = self->site->routine(call);
    if (self->error->status != TG_OK) return false;
    if (!succeeded) return fail(call, "the kernel failed");
    for (int i = 0; i < call->output_count; i++)
        if (!call->outputs[i].data) return fail(call, "the kernel did not allocate output %d", i);
    return true;
}

bool tg_invoke(tg_invocation *invocation) {
    const tg_call_site *site = invocation->site;
    tg_error *error = invocation->error;
    invocation->call = (tg_routine_call){site->views,
                                         site->views + site->input_count,
                                         site->integers,
                                         site->strings,
                                         site->input_count,
                                         site->output_count,
                                         site->integer_count,
                                         site->string_count,
                                         allocate,
                                         scratch,
                                         parallel,
                                         fail,
                                         text};
    error->status = TG_OK;
    if (run(invocation)) return true;
    tg_error_set(error, error->status, "%s%s", site->origin, error->message);
    return false;
}
