/* Eager results that need no computing: a constant, or a run of an operand's elements, which shares its memory. */
#include <string.h>

#include "engine/execute/executor.h"
#include "runtime/context.h"

/* How many elements into its operand a slice starts, or -1 unless its elements follow each other there. */
static int64_t start_of_run(const tg_node *slice) {
    const tg_shape *whole = &slice->in[0]->type.shape;
    int64_t start = 0;
    bool within_one_row = true;
    for (int axis = 0; axis < whole->rank; axis++) {
        tg_size dim = slice->type.shape.dims[axis];
        if (!tg_size_is_constant(slice->sizes[axis]) || !tg_size_is_constant(dim) ||
            !tg_size_is_constant(whole->dims[axis]))
            return -1;
        if (dim->value == 0 || slice->ints[axis] != 1 || (!within_one_row && dim != whole->dims[axis])) return -1;
        start = start * whole->dims[axis]->value + slice->sizes[axis]->value;
        within_one_row &= dim->value == 1;
    }
    return start;
}

static bool is_marked(const tg_node *node) {
    return node->op == TG_OP_RESULT && node->in[0]->op == TG_OP_MARK && node->ints[0] == 0;
}

/* The input or constant that holds the node's elements, or NULL. */
static const tg_node *source_of(const tg_node *node, int64_t *out_start) {
    if (tg_shape_static_elements(&node->type.shape) < 0) return NULL;
    for (*out_start = 0; node->op == TG_OP_RESHAPE || node->op == TG_OP_SLICE || is_marked(node); node = node->in[0]) {
        if (is_marked(node)) node = node->in[0];
        int64_t start = node->op == TG_OP_SLICE ? start_of_run(node) : 0;
        if (start < 0) return NULL;
        *out_start += start;
    }
    return node->op == TG_OP_INPUT || node->op == TG_OP_CONSTANT ? node : NULL;
}

static void release_owner(void *owner) { tg_tensor_release(owner); }

/* A view never holds another, so a loop that takes one of the last builds no chain to keep and to free. */
static tg_tensor *view_of(tg_executor *executor, tg_tensor *source, int64_t start, int rank, const int64_t *dims) {
    char *data = (char *)source->data + (size_t)start * tg_dtype_size(source->dtype);
    tg_tensor *owner = source->release == release_owner ? source->owner : source;
    tg_tensor *view = tg_tensor_wrap(source->dtype, rank, dims, data, release_owner, owner, &executor->allocator,
                                     &executor->trap.error);
    if (!view) tg_rethrow(&executor->trap);
    tg_tensor_retain(owner);
    return view;
}

void tg_executor_separate_results(tg_executor *executor) {
    for (int i = 0; i < executor->results.count; i++) {
        tg_tensor *result = executor->results.items[i];
        if (result->device || !tg_tensor_is_shared(result)) continue;
        executor->results.items[i] = view_of(executor, result, 0, result->rank, result->dims);
        tg_tensor_release(result);
    }
}

/* As in TensorFlow, `identity` is the way to put a tensor on a device, so that later calls need not upload it. */
static bool is_moved(tg_execution *e, const tg_node *source) {
    if (strcmp(e->call.op->name, "identity") != 0 || source->type.dtype == TG_STRING) return false;
    const tg_device *from = tg_tensor_device(tg_execution_tensor(e, source)), *to = e->executor->device;
    return (from ? from->ordinal : TG_HOST) != (to ? to->ordinal : TG_HOST);
}

bool tg_execute_as_views(tg_execution *e, tg_nodes results) {
    int64_t start;
    if (e->b.region->has_effect || e->b.module->variables.count || results.count == 0) return false;
    for (int i = 0; i < results.count; i++) {
        const tg_node *source = source_of(results.items[i], &start);
        if (!source || is_moved(e, source) ||
            ((source != results.items[i] || e->is_taped) && tg_tensor_device(tg_execution_tensor(e, source))))
            return false;
    }
    for (int i = 0; e->reads_variable && i < results.count; i++) /* a view would have its next update copy all of it */
        if (source_of(results.items[i], &start) != results.items[i]) return false;
    tg_tensor **views = tg_executor_add_results(e->executor, results.count);
    for (int i = 0; i < results.count; i++) {
        const tg_node *result = results.items[i], *source = source_of(result, &start);
        tg_tensor *tensor = tg_execution_tensor(e, source);
        int64_t dims[TG_MAX_RANK];
        tg_shape_to_dims(&result->type.shape, dims);
        views[i] = source == result ? tg_tensor_retain(tensor)
                                    : view_of(e->executor, tensor, start, result->type.shape.rank, dims);
    }
    return true;
}
