/* A run that leaves nothing behind, for eager ops and traced functions. */
#include "runtime/context.h"

static tg_tensor *take_output(tg_context *context, tg_output_state *output) {
    tg_tensor *result = tg_tensor_retain(output->result);
    for (int i = 0; i < TG_COUNT(output->own); i++) tg_context_drop(context, output->own[i]);
    *output = (tg_output_state){0};
    return result;
}

tg_status tg_context_run_once(tg_context *context, const tg_loan *loan, tg_tensor *const *inputs,
                              tg_tensor **out_outputs) {
    int input_count = tg_program_input_count(context->program),
        output_count = tg_program_output_count(context->program);
    for (int i = 0; i < input_count; i++) tg_context_bind_input(context, i, inputs[i]);
    context->watch = loan->watch;
    if (loan->watch) loan->watch->only_loops_ask = context->parts->assigned_count > 0;
    tg_pool *own_pool = context->pool;
    if (!context->loaded) {
        context->pool = loan->pool;
        context->call.threads = loan->threads;
    }
    tg_status status = tg_context_run(context);
    if (loan->watch) loan->watch->only_loops_ask = false;
    if (tg_budget_of(&context->allocator)) tg_context_drop_workspace(context); /* the next call is another context's */
    context->pool = own_pool;
    for (int i = 0; i < output_count; i++) out_outputs[i] = take_output(context, &context->outputs[i]);
    for (int i = 0; i < input_count; i++) {
        tg_context_drop(context, context->inputs[i]);
        context->inputs[i] = NULL;
    }
    context->bindings_checked = false;
    return status;
}
