/* Calls a routine, on one thread. */
#include "ir/eval/control.h"
#include "ir/routines.h"
#include "runtime/invoke.h"
#include "runtime/tensor.h"

typedef struct caller {
    const tg_evaluator *e;
    const tg_node *node;
    tg_tensor *const *operands;
    tg_arena arena;
    tg_tensor **results;
    tg_pool *pool;
    tg_scratch scratch;
} caller;

static int64_t *values_of(caller *c, const tg_size *sizes, int count) {
    int64_t *values = TG_NEW(&c->arena, int64_t, count);
    for (int i = 0; i < count; i++) {
        values[i] = tg_open_size(c->node, sizes[i]);
        if (!values[i] && !tg_size_evaluate(sizes[i], c->e->symbols, &values[i]))
            tg_throw(c->e->trap, TG_INVALID_ARGUMENT, "%sa size overflows", tg_call_origin(&c->arena, c->node));
    }
    return values;
}

static tg_view *make_views(caller *c) {
    const tg_node *node = c->node;
    tg_view *views = TG_NEW(&c->arena, tg_view, node->in_count + node->result_count), *next = views;
    for (int i = 0; i < node->in_count; i++) {
        const tg_tensor *x = c->operands[i];
        *next++ = (tg_view){tg_tensor_data(x), tg_tensor_dims(x), tg_tensor_element_count(x), tg_tensor_dtype(x),
                            tg_tensor_rank(x)};
    }
    for (int i = 0; i < node->result_count; i++) {
        const tg_shape *shape = &node->results[i].shape;
        *next++ = (tg_view){NULL, values_of(c, shape->dims, shape->rank), 0, node->results[i].dtype, shape->rank};
    }
    return views;
}

static void *obtain(tg_invocation *invocation, int output, int64_t size_bytes) {
    (void)size_bytes;
    const caller *c = invocation->user;
    const tg_view *view = &invocation->call.outputs[output];
    c->results[output] = tg_tensor_allocate(view->dtype, view->rank, view->dims, c->e->allocator, invocation->error);
    return c->results[output] ? tg_tensor_data(c->results[output]) : NULL;
}

static void call(void *argument) {
    caller *c = argument;
    const tg_node *node = c->node;
    tg_trap *trap = c->e->trap;
    c->results = TG_NEW(&c->arena, tg_tensor *, node->result_count);
    c->pool = tg_pool_create(1, c->e->allocator, &trap->error);
    if (!c->pool) tg_rethrow(trap);
    tg_call_site site = {.routine = node->routine,
                         .origin = tg_call_origin(&c->arena, node),
                         .views = make_views(c),
                         .integers = values_of(c, node->sizes, node->size_count),
                         .strings = node->strings,
                         .input_count = node->in_count,
                         .output_count = node->result_count,
                         .integer_count = node->size_count,
                         .string_count = node->string_count};
    tg_invocation invocation = {.site = &site,
                                .obtain = obtain,
                                .user = c,
                                .pool = c->pool,
                                .watch = c->e->watch,
                                .scratch = &c->scratch,
                                .allocator = &c->arena.allocator,
                                .error = &trap->error};
    if (!tg_invoke(&invocation)) tg_rethrow(trap);
    for (int i = 0; i < node->result_count; i++)
        if (!tg_tensor_keep_text(c->results[i], &trap->error)) tg_rethrow(trap);
}

void tg_eval_call(const tg_evaluator *e, const tg_node *node, tg_tensor *const *operands, tg_tensor **out_results) {
    caller c = {.e = e, .node = node, .operands = operands};
    tg_arena_init(&c.arena, e->allocator, e->trap);
    tg_status status = tg_try(e->trap, call, &c);
    for (int i = 0; c.results && i < node->result_count; i++) {
        if (status == TG_OK) out_results[i] = tg_tensor_retain(c.results[i]);
        tg_tensor_release(c.results[i]);
    }
    tg_pool_destroy(c.pool);
    tg_scratch_deinit(&c.scratch, &c.arena.allocator);
    tg_arena_deinit(&c.arena);
    if (status != TG_OK) tg_rethrow(e->trap);
}
