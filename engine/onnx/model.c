/* A tg_model's life, and calling a model within a graph: by its handle from C, and by its path as an op. */
#include <string.h>

#include "engine/function/recording.h"
#include "engine/onnx/onnx.h"
#include "engine/overloads.h"
#include "ir/flow.h"

typedef struct opening {
    tg_model *model;
    const char *path;
    bool is_in_memory;
    const void *bytes;
    size_t size_bytes;
} opening;

static void read_model(void *argument) {
    const opening *o = argument;
    tg_arena *arena = &o->model->arena;
    if (!o->path) tg_throw(arena->trap, TG_INVALID_ARGUMENT, "the model's name is NULL");
    if (o->size_bytes && !o->bytes) tg_throw(arena->trap, TG_INVALID_ARGUMENT, "%s: the bytes are NULL", o->path);
    tg_mapping *mapping =
        o->is_in_memory ? tg_mapping_copy(arena, o->bytes, o->size_bytes) : tg_mapping_open(arena, o->path);
    o->model->source = (tg_onnx_source){tg_arena_printf(arena, "%s", o->path), mapping, o->is_in_memory};
    tg_onnx_describe(o->model);
}

static tg_model *create(opening o, const tg_allocator *allocator, tg_error *error) {
    tg_model *model = o.model = tg_allocate_zeros(allocator, sizeof *model, error);
    if (!model) return NULL;
    model->references = 1;
    tg_arena_init(&model->arena, allocator, &model->trap);
    if (tg_try(&model->trap, read_model, &o) == TG_OK) return model;
    if (error) *error = model->trap.error;
    tg_model_release(model);
    return NULL;
}

tg_model *tg_model_open(const char *path, const tg_allocator *allocator, tg_error *error) {
    return create((opening){.path = path}, allocator, error);
}

tg_model *tg_model_open_bytes(const char *name, const void *bytes, size_t size_bytes, const tg_allocator *allocator,
                              tg_error *error) {
    return create((opening){NULL, name, true, bytes, size_bytes}, allocator, error);
}

tg_model *tg_model_retain(tg_model *model) {
    if (model) model->references++;
    return model;
}

void tg_model_release(tg_model *model) {
    if (!model || --model->references > 0) return;
    tg_allocator allocator = model->arena.allocator;
    tg_arena_deinit(&model->arena);
    tg_deallocate(&allocator, model, sizeof *model);
}

int tg_model_input_count(const tg_model *model) { return model ? model->inputs.count : 0; }
int tg_model_output_count(const tg_model *model) { return model ? model->outputs.count : 0; }

const tg_model_port *tg_model_input(const tg_model *model, int index) {
    return index >= 0 && index < tg_model_input_count(model) ? &model->inputs.items[index] : NULL;
}

const tg_model_port *tg_model_output(const tg_model *model, int index) {
    return index >= 0 && index < tg_model_output_count(model) ? &model->outputs.items[index] : NULL;
}

const char *tg_model_must_know(const tg_model *model) { return model ? model->must_know : NULL; }

typedef struct call {
    tg_graph *graph;
    tg_recorded_call given;
} call;

static void build_call(void *argument) {
    call *c = argument;
    tg_graph *graph = c->graph;
    tg_arena *arena = &graph->module.arena;
    tg_recorded_call *given = &c->given;
    tg_graph_expect_argument(graph, given->model, "model");
    if (given->count < 0) tg_fail(&graph->builder, TG_INVALID_ARGUMENT, "the count of inputs is negative");
    if (given->count) tg_graph_expect_argument(graph, (const void *)given->inputs, "inputs");
    tg_nodes inputs = {0};
    for (int i = 0; i < given->count; i++)
        TG_PUSH(arena, &inputs, given->inputs[i] ? tg_graph_unwrap(graph, given->inputs[i], "inputs") : NULL);
    tg_nodes outputs = tg_onnx_inline(&graph->builder, given->model->source, inputs, NULL);
    tg_value *values = TG_NEW(arena, tg_value, outputs.count);
    for (int i = 0; i < outputs.count; i++)
        values[i] = outputs.items[i] ? tg_graph_wrap(graph, outputs.items[i]) : NULL;
    given->results = values;
    given->result_count = outputs.count;
    tg_record_model_call(graph, given);
}

int tg_call_model_at(tg_loc where, tg_graph *graph, tg_model *model, int count, const tg_value *inputs,
                     const tg_value **out_outputs) {
    call c = {graph, {.kind = TG_CALLED_MODEL, .where = where, .model = model, .inputs = inputs, .count = count}};
    bool succeeded = tg_graph_run(graph, where, "call_model", build_call, &c);
    if (out_outputs) *out_outputs = succeeded ? c.given.results : NULL;
    return succeeded ? c.given.result_count : -1;
}

static const char *const *input_names(tg_builder *b, const tg_term *list, int count) {
    const char **names = TG_NEW(&b->module->arena, const char *, count);
    for (int i = 0; i < count; i++) {
        if (list->kind != TG_TERM_LIST || list->count != count || list->items[i].kind != TG_TERM_STRING)
            tg_fail(b, TG_INVALID_ARGUMENT, "'names' takes a list with a string for each input");
        names[i] = list->items[i].string;
    }
    return names;
}

static tg_node *call_model(tg_builder *b, tg_op_call *c) {
    tg_arena *scratch = tg_arena_child(&b->module->arena);
    const char *path = c->in[0].string;
    tg_nodes inputs = tg_nodes_of(b, c->in[1].count, c->in[1].nodes);

    c->results = tg_onnx_inline(b, (tg_onnx_source){path, tg_mapping_open(scratch, path), false}, inputs,
                                c->in[2].present ? input_names(b, c->in[2].term, inputs.count) : NULL);
    tg_arena_deinit(scratch);
    for (int i = 0; i < c->results.count; i++)
        if (!c->results.items[i]) tg_fail(b, TG_UNSUPPORTED, "output %d is an optional with no value", i);
    return NULL;
}

const tg_op tg_model_ops[] = {
    {"call_model", call_model,
     TG_PARAMETERS(TG_NEEDS("path", STRING), TG_NEEDS("inputs", TENSORS), TG_MAY_TAKE("names", TERM)), TG_ANY_DTYPE,
     TG_NO_PRIMITIVE},
    {0},
};

const tg_overload tg_model_overloads[] = {{"call_model", TG_RAGGED, NULL}, {0}};
