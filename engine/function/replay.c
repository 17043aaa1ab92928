#include "engine/function/recording.h"

typedef struct replay {
    tg_graph *graph;
    const tg_graph *traced;
    tg_value *values; /* by the number of the traced value */
    const tg_recorded_call *call;
    const tg_arg *arguments; /* of that call, in the new graph */
    tg_value *inputs;        /* likewise, if it calls a model */
} replay;

typedef struct replayed_body {
    replay *replay;
    const tg_recorded_body *recorded;
    int run_count;
} replayed_body;

static void replay_calls(replay *r, const tg_recording *recording, int count, const tg_value *parameters);

static void diverge(replay *r) { tg_graph_fail(r->graph, TG_UNSUPPORTED, "the recorded calls do not apply"); }

static void replay_body(tg_graph *graph, void *user, int count, const tg_value *arguments) {
    (void)graph;
    replayed_body *body = user;
    int recorded_count = body->recorded->runs.count;
    if (recorded_count == 0)
        diverge(body->replay);
    else
        replay_calls(body->replay, body->recorded->runs.items[tg_min(body->run_count++, recorded_count - 1)], count,
                     arguments);
}

static void translate_argument(void *user, tg_arg *arg) {
    replay *r = user;
    if (arg->kind == TG_ARG_VALUE) arg->as.value = r->values[arg->as.value->number];
    if (arg->kind != TG_ARG_BODY) return;
    arg->as.body.build = replay_body;
    arg->as.body.user =
        tg_arena_copy(&r->graph->module.arena, &(replayed_body){r, arg->as.body.user, 0}, sizeof(replayed_body));
}

static void translate_arguments(void *argument) {
    replay *r = argument;
    r->arguments =
        tg_copy_arguments(&r->graph->module.arena, r->call->arguments, r->call->count, translate_argument, r);
}

static void translate_inputs(void *argument) {
    replay *r = argument;
    r->inputs = TG_NEW(&r->graph->module.arena, tg_value, r->call->count);
    for (int i = 0; i < r->call->count; i++)
        if (r->call->inputs[i]) r->inputs[i] = r->values[r->call->inputs[i]->number];
}

static void pair_values(replay *r, const tg_value *traced, int traced_count, const tg_value *values, int count) {
    if (count != traced_count) diverge(r);
    for (int i = 0; count == traced_count && i < count; i++) {
        if (!traced[i] != !values[i]) diverge(r);
        if (traced[i]) r->values[traced[i]->number] = values[i];
    }
}

static void replay_call(replay *r, const tg_recorded_call *call) {
    tg_value value = call->value ? r->values[call->value->number] : NULL;
    const tg_value *results;
    switch (call->kind) {
    case TG_CALLED_OP: {
        r->call = call;
        tg_graph_run(r->graph, call->where, call->name, translate_arguments, r);
        int count = tg_apply_at(call->where, r->graph, call->name, call->count, r->arguments, &results);
        pair_values(r, call->results, call->result_count, results, count);
        break;
    }
    case TG_CALLED_MODEL: {
        r->call = call;
        tg_graph_run(r->graph, call->where, NULL, translate_inputs, r);
        int count = tg_call_model_at(call->where, r->graph, call->model, call->count, r->inputs, &results);
        pair_values(r, call->results, call->result_count, results, count);
        break;
    }
    case TG_CALLED_OUTPUT:
        if (call->name)
            tg_output_at(call->where, r->graph, call->name, value);
        else
            tg_yield_at(call->where, r->graph, value);
        break;
    case TG_CALLED_READ:
        if (call->answer != (call->axis == TG_READS_RANK ? tg_value_rank(value) : tg_value_dim(value, call->axis)))
            diverge(r);
    }
}

static void replay_calls(replay *r, const tg_recording *recording, int count, const tg_value *parameters) {
    pair_values(r, recording->parameters, recording->parameter_count, parameters, count);
    for (int i = 0; i < recording->calls.count && tg_graph_status(r->graph) == TG_OK; i++)
        replay_call(r, &recording->calls.items[i]);
}

static void make_room(void *argument) {
    replay *r = argument;
    r->values = TG_NEW(&r->graph->module.arena, tg_value, r->traced->value_count);
}

void tg_replay(tg_graph *graph, const tg_graph *traced, const tg_recording *recording, const tg_value *parameters) {
    replay r = {.graph = graph, .traced = traced};
    if (tg_graph_run(graph, TG_NOWHERE, NULL, make_room, &r))
        replay_calls(&r, recording, recording->parameter_count, parameters);
}
