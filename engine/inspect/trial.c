#include "engine/inspect/trial.h"

#include "engine/graph.h"
#include "ir/ports.h"
#include "runtime/context.h"

static void release_program(void *program) { tg_program_release(program); }
static void destroy_context(void *context) { tg_context_destroy(context); }

/* Nothing else holds the copy's tensor, so a run may write it in place, as it would the user's. */
static tg_variable *copy_variable(tg_arena *arena, tg_variable *variable) {
    tg_error *error = &arena->trap->error;
    tg_arena *scratch = tg_arena_child(arena);
    const tg_tensor *held = tg_variable_on_host(scratch, variable);
    tg_tensor *copy = tg_tensor_create(tg_tensor_dtype(held), tg_tensor_rank(held), tg_tensor_dims(held),
                                       tg_tensor_data(held), &arena->allocator, error);
    tg_variable *made =
        tg_arena_own_variable(arena, tg_variable_create(tg_arena_own_tensor(scratch, copy), NULL, error));
    tg_arena_deinit(scratch);
    return made;
}

static _Noreturn void fail_as(tg_arena *arena, const tg_context *context) {
    arena->trap->error = context->error;
    tg_rethrow(arena->trap);
}

tg_context *tg_trial_open(tg_arena *arena, const tg_module *module, const tg_compile_settings *settings,
                          const tg_feed *feed) {
    if (feed->count < 0 || (feed->count && (!feed->names || !feed->tensors)))
        tg_throw(arena->trap, TG_INVALID_ARGUMENT, "the inputs or their names are missing");
    tg_program *program = tg_module_compile(module, settings);
    tg_arena_defer(arena, release_program, program);
    tg_context_options options = feed->running;
    options.size = sizeof options;
    options.allocator = &arena->allocator;
    tg_context *context = tg_context_create(program, &options, &arena->trap->error);
    if (!context) tg_rethrow(arena->trap);
    tg_arena_defer(arena, destroy_context, context);
    for (int i = 0; i < tg_program_variable_count(program); i++)
        tg_context_bind_variable(context, i, copy_variable(arena, tg_program_variable(program, i)));
    for (int i = 0; i < feed->count; i++)
        tg_context_set_input(context, feed->names[i],
                             feed->tensors[i] ? tg_tensor_on_host(arena, feed->tensors[i]) : NULL);
    if (tg_context_check_bindings(context) != TG_OK) fail_as(arena, context);
    return context;
}

static tg_tensor **collect_results(tg_arena *arena, tg_context *context) {
    const tg_program_parts *parts = context->parts;
    tg_tensor **tensors = TG_NEW(arena, tg_tensor *, parts->output_count + parts->assigned_count);
    for (int i = 0; i < parts->output_count; i++)
        tensors[i] = tg_arena_own_tensor(arena, tg_tensor_retain(tg_context_written(context, i)));
    for (int i = 0; i < parts->assigned_count; i++)
        tensors[parts->output_count + i] = tg_variable_on_host(arena, context->variables[i].variable);
    return tensors;
}

tg_outcome tg_trial_run(tg_arena *arena, const tg_module *module, const tg_compile_settings *settings,
                        const tg_feed *feed) {
    tg_arena *scratch = tg_arena_child(arena);
    tg_context *context = tg_trial_open(scratch, module, settings, feed);
    tg_status status = tg_context_run(context);
    if (status != TG_OK && status != TG_INVALID_ARGUMENT) fail_as(arena, context);
    tg_outcome outcome = status == TG_OK
                             ? (tg_outcome){.tensors = collect_results(arena, context)}
                             : (tg_outcome){.failure = tg_arena_printf(arena, "%s", context->error.message)};
    tg_arena_deinit(scratch);
    return outcome;
}
