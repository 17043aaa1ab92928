#include "engine/function/recording.h"

#include <string.h>

#include "engine/terms.h"

static const tg_arg *copy_list(tg_arena *arena, const tg_arg *list, tg_arg_visitor *visit, void *user, int depth) {
    int count = tg_arg_item_count(list);
    tg_arg *items = TG_NEW(arena, tg_arg, count);
    for (int i = 0; i < count; i++) {
        tg_arg *item = &items[i];
        *item = tg_arg_item(list, i);
        if (item->name) item->name = tg_arena_printf(arena, "%s", item->name);
        if (item->kind == TG_ARG_STRING && item->count > 0 && item->as.chars)
            item->as.chars = tg_arena_copy(arena, item->as.chars, (size_t)item->count);
        if (!tg_arg_is_list(item)) {
            visit(user, item);
        } else if (tg_arg_item_count(item) >= 0 && item->as.items && depth <= TG_MOST_NESTING) {
            item->as.items = copy_list(arena, item, visit, user, depth + 1);
            if (item->kind != TG_ARG_SLICE) item->kind = TG_ARG_LIST;
        }
    }
    return items;
}

const tg_arg *tg_copy_arguments(tg_arena *arena, const tg_arg *arguments, int count, tg_arg_visitor *visit,
                                void *user) {
    if (count < 0 || !arguments) return arguments;
    return copy_list(arena, &(tg_arg){.kind = TG_ARG_LIST, .count = count, .as.items = arguments}, visit, user, 0);
}

/* A call on its way into the recording. */
typedef struct entry {
    tg_graph *graph;
    tg_recorded_call call;
    bool hides_rank;
    TG_LIST(tg_recorded_body *) bodies;
} entry;

static void append(void *argument) {
    entry *e = argument;
    TG_PUSH(&e->graph->module.arena, &e->graph->recording->calls, e->call);
}

typedef struct opening {
    tg_graph *graph;
    tg_recorded_body *body;
    tg_recording run;
} opening;

static void open_run(void *argument) {
    opening *o = argument;
    tg_arena *arena = &o->graph->module.arena;
    tg_recording *run = tg_arena_copy(arena, &o->run, sizeof o->run);
    TG_PUSH(arena, &o->body->runs, run);
    o->graph->recording = run;
}

static void record_body(tg_graph *graph, void *user, int count, const tg_value *arguments) {
    tg_recorded_body *body = user;
    tg_recording *outer = graph->recording;
    if (tg_graph_run(graph, TG_NOWHERE, NULL, open_run,
                     &(opening){graph, body, {.parameters = arguments, .parameter_count = count}}))
        body->build(graph, body->user, count, arguments);
    graph->recording = outer;
}

static void keep_argument(void *user, tg_arg *arg) {
    entry *e = user;
    tg_arena *arena = &e->graph->module.arena;
    if (arg->kind == TG_ARG_VALUE && arg->as.value) e->hides_rank |= arg->as.value->hides_rank;
    if ((arg->kind == TG_ARG_TENSOR || arg->kind == TG_ARG_ARRAY) && arg->as.tensor)
        arg->as.tensor = tg_tensor_on_host(arena, tg_arena_own_tensor(arena, tg_tensor_retain(arg->as.tensor)));
    if (arg->kind == TG_ARG_VARIABLE && arg->as.variable)
        tg_arena_own_variable(arena, tg_variable_retain(arg->as.variable));
    if (arg->kind != TG_ARG_BODY || !arg->as.body.build) return;
    tg_recorded_body *body = TG_NEW(arena, tg_recorded_body, 1);
    *body = (tg_recorded_body){.build = arg->as.body.build, .user = arg->as.body.user};
    TG_PUSH(arena, &e->bodies, body);
    arg->as.body.build = record_body;
    arg->as.body.user = body;
}

static void keep_call(void *argument) {
    entry *e = argument;
    tg_arena *arena = &e->graph->module.arena;
    tg_recorded_call *call = &e->call;
    if (call->where.file) call->where.file = tg_arena_printf(arena, "%s", call->where.file);
    if (call->name) call->name = tg_arena_printf(arena, "%s", call->name);
    call->arguments = tg_copy_arguments(arena, call->arguments, call->count, keep_argument, e);
}

int tg_record_op(tg_loc where, tg_graph *graph, const char *op, const tg_arg *arguments, int count,
                 const tg_value **out_results) {
    entry e = {graph, {TG_CALLED_OP, where, op, arguments, .count = count}, false, {0}};
    tg_recorded_call *call = &e.call;
    tg_graph_run(graph, where, "apply", keep_call, &e);
    call->result_count = tg_graph_build_op(where, graph, op, call->arguments, count, &call->results);
    bool succeeded = tg_graph_run(graph, where, call->name, append, &e);
    for (int i = 0; i < e.bodies.count; i++)
        for (int run = 0; run < e.bodies.items[i]->runs.count; run++)
            e.hides_rank |= e.bodies.items[i]->runs.items[run]->hides_rank;
    for (int i = 0; i < call->result_count; i++) call->results[i]->hides_rank = e.hides_rank;
    if (out_results) *out_results = succeeded ? call->results : NULL;
    return succeeded ? call->result_count : -1;
}

static void drop_model(void *model) { tg_model_release(model); }

void tg_record_model_call(tg_graph *graph, const tg_recorded_call *call) {
    if (!graph->recording) return;
    tg_arena *arena = &graph->module.arena;
    tg_arena_defer(arena, drop_model, tg_model_retain(call->model));
    entry e = {.graph = graph, .call = *call};
    tg_value *inputs = TG_NEW(arena, tg_value, call->count);
    for (int i = 0; i < call->count; i++) {
        inputs[i] = call->inputs[i];
        e.hides_rank |= inputs[i] && inputs[i]->hides_rank;
    }
    e.call.inputs = inputs;
    keep_call(&e);
    append(&e);
    for (int i = 0; i < call->result_count; i++)
        if (call->results[i]) call->results[i]->hides_rank = e.hides_rank;
}

void tg_record_output(tg_graph *graph, const char *name, tg_value value) {
    if (!graph->recording) return;
    entry e = {.graph = graph, .call = {.kind = TG_CALLED_OUTPUT, .name = name, .value = value}};
    keep_call(&e);
    append(&e);
    graph->recording->hides_rank |= value->hides_rank;
}

void tg_record_constant(tg_graph *graph, tg_tensor *given, tg_value constant) {
    if (!graph->recording) return;
    tg_arg tensor = {.kind = TG_ARG_TENSOR, .as.tensor = given};
    entry e = {.graph = graph, .call = {.name = "identity", .arguments = &tensor, .count = 1, .result_count = 1}};
    e.call.results = tg_arena_copy(&graph->module.arena, (const void *)&constant, sizeof(tg_value));
    keep_call(&e);
    append(&e);
}

int64_t tg_record_reading(tg_value value, int axis, int64_t answer) {
    entry e = {.graph = value->graph, .call = {.kind = TG_CALLED_READ, .value = value, .axis = axis, .answer = answer}};
    if (value->graph->recording) tg_graph_run(value->graph, TG_NOWHERE, NULL, append, &e);
    return answer;
}
