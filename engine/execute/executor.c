/* An executor's life, the frame around its calls, and the running of compiled programs. */
#include "engine/execute/executor.h"

#include "codegen/experiments.h"
#include "engine/graph.h"
#include "runtime/context.h"
#include "runtime/cores.h"

static bool read_options(tg_executor_options *out_options, const tg_executor_options *given, int *out_ordinal,
                         tg_error *error) {
    if (tg_options_read(out_options, sizeof *out_options, given, error) != TG_OK ||
        tg_device_parse(out_options->device, out_ordinal, error) != TG_OK)
        return false;
    if (out_options->threads < 0 || out_options->threads > TG_MAX_THREADS)
        return !tg_error_set(error, TG_INVALID_ARGUMENT, "cannot use %d threads", out_options->threads);
    if (out_options->reference && *out_ordinal != TG_HOST)
        return !tg_error_set(error, TG_UNSUPPORTED, "the reference evaluator runs only on the CPU");
    if (!out_options->threads) out_options->threads = tg_usable_cores();
    return true;
}

/* The caller's strings need not last. */
static void read_names(void *argument) {
    tg_executor *executor = argument;
    tg_executor_options *options = &executor->options;
    executor->matmul_dtype = tg_read_matmul_dtype(&executor->trap, options->matmul_dtype);
    options->matmul_dtype = tg_dtype_name(executor->matmul_dtype);
    if (!options->experimental) return;
    executor->experiments = tg_experiments_parse(&executor->arena, options->experimental);
    options->experimental = tg_experiments_print(&executor->arena, executor->experiments);
}

tg_executor *tg_executor_create(const tg_executor_options *options, tg_error *error) {
    tg_executor_options read;
    int ordinal;
    if (!read_options(&read, options, &ordinal, error)) return NULL;
    tg_allocator allocator = tg_allocator_or_default(read.allocator);
    tg_budget *budget = read.memory_limit_bytes ? tg_budget_open(&allocator, read.memory_limit_bytes, error) : NULL;
    if (read.memory_limit_bytes && !budget) return NULL;
    tg_executor *executor = tg_allocate_zeros(&allocator, sizeof *executor, error);
    if (!executor) {
        tg_budget_close(budget);
        return NULL;
    }
    executor->own_budget = budget;
    executor->own_watch = (tg_watch){.should_stop = read.should_stop, .user = read.user};
    if (read.should_stop) executor->watch = &executor->own_watch;
    executor->options = read;
    tg_op_set_retain(read.custom_ops);
    executor->allocator = allocator;
    tg_arena_init(&executor->arena, &executor->allocator, &executor->trap);
    tg_arena_init(&executor->kernel_arena, &executor->allocator, &executor->trap);
    if (tg_try(&executor->trap, read_names, executor) == TG_OK)
        executor->pool = tg_pool_create(read.threads, &executor->allocator, error);
    else if (error)
        *error = executor->trap.error;
    if (executor->pool && ordinal != TG_HOST) executor->device = tg_device_open(read.device, read.allocator, error);
    if (executor->pool && (executor->device || ordinal == TG_HOST)) return executor;
    tg_executor_destroy(executor);
    return NULL;
}

static void drop_results(tg_executor *executor) {
    while (executor->results.count > 0) tg_tensor_release(executor->results.items[--executor->results.count]);
}

void tg_executor_destroy(tg_executor *executor) {
    if (!executor) return;
    drop_results(executor);
    tg_arena_deinit(&executor->kernel_arena);
    tg_arena_deinit(&executor->arena);
    tg_op_set_release(executor->options.custom_ops);
    tg_pool_destroy(executor->pool);
    tg_device_release(executor->device);
    tg_budget_close(executor->own_budget);
    tg_allocator allocator = executor->allocator;
    tg_deallocate(&allocator, executor, sizeof *executor);
}

tg_status tg_executor_status(const tg_executor *executor) {
    return executor ? executor->error.status : TG_INVALID_ARGUMENT;
}

const char *tg_executor_error(const tg_executor *executor) {
    return executor ? executor->error.message : "the executor is NULL";
}

void tg_executor_drop_results(tg_executor *executor) {
    if (executor) drop_results(executor);
}

int tg_executor_serve(tg_executor *executor, void (*body)(void *), void *argument, tg_tensor *const **out_results) {
    if (out_results) *out_results = NULL;
    if (!executor) return -1;
    /* The last results may be this call's arguments, so they go only afterwards. */
    tg_tensors earlier = executor->results;
    executor->results = executor->spare_results;
    executor->spare_results = (tg_tensors){0};
    executor->error.status = tg_try(&executor->trap, body, argument);
    tg_executor_wait(executor, false);
    while (earlier.count > 0) tg_tensor_release(earlier.items[--earlier.count]);
    executor->spare_results = earlier;
    if (executor->error.status != TG_OK) {
        executor->error = executor->trap.error;
        drop_results(executor);
        return -1;
    }
    executor->error.message[0] = '\0';
    if (out_results) *out_results = executor->results.items;
    return executor->results.count;
}

tg_tensor **tg_executor_add_results(tg_executor *executor, int count) {
    for (int i = 0; i < count; i++) TG_PUSH(&executor->arena, &executor->results, NULL);
    return count ? executor->results.items + executor->results.count - count : NULL;
}

void tg_executor_assemble(tg_executor *executor, tg_arena *arena, tg_nodes like, tg_tensor **parts, int part_count) {
    for (int i = 0, next = 0; i < part_count; i++)
        if (!parts[i]) parts[i] = tg_arena_own_tensor(arena, tg_tensor_retain(executor->results.items[next++]));
    drop_results(executor);
    tg_tensor **results = tg_executor_add_results(executor, like.count), *const *next = parts;
    for (int i = 0; i < like.count; i++) results[i] = tg_tensor_retain(tg_gather_parts(arena, like.items[i], &next));
}

void tg_executor_wait(tg_executor *executor, bool begins) {
    if (executor->waiting != begins && executor->options.on_wait)
        executor->options.on_wait(executor->options.user, begins);
    executor->waiting = begins;
}

tg_compile_settings tg_executor_settings(const tg_executor *executor) {
    return (tg_compile_settings){.eager = executor->options.reference,
                                 .check_numerics = executor->options.check_numerics,
                                 .tf32 = executor->device && executor->options.tf32,
                                 .experimental = executor->device ? executor->options.experimental : NULL,
                                 .matmul_dtype = executor->options.matmul_dtype,
                                 .device = tg_device_name(executor->device)};
}

tg_tensor *tg_executor_reach(const tg_executor *executor, tg_arena *arena, tg_tensor *tensor) {
    bool is_near = executor->device && tensor->device && executor->device->ordinal == tensor->device->ordinal;
    return is_near ? tensor : tg_tensor_on_host(arena, tensor);
}

tg_context *tg_executor_create_context(tg_executor *executor, tg_program *program) {
    bool on_gpu = executor->device != NULL;
    tg_context *context =
        tg_context_create(program,
                          TG_OPTIONS(tg_context_options, .threads = 1, .allocator = &executor->allocator,
                                     .stream = on_gpu ? TG_DEFAULT_STREAM : NULL, .device_outputs = on_gpu),
                          &executor->trap.error);
    if (!context) tg_rethrow(&executor->trap);
    return context;
}

bool tg_executor_run(tg_executor *executor, tg_context *context, tg_tensor *const *inputs, tg_tensor **out_results) {
    tg_loan loan = {executor->pool, executor->options.threads, executor->watch};
    tg_executor_wait(executor, true);
    bool succeeded = tg_context_run_once(context, &loan, inputs, out_results) == TG_OK;
    tg_executor_wait(executor, false);
    if (!succeeded) executor->trap.error = context->error;
    return succeeded;
}
