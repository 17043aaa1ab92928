/* A graph's life, its signature and its values, and the frame around every public call that builds. */
#include "engine/graph.h"

#include <string.h>

#include "engine/custom/custom.h"
#include "engine/function/recording.h"
#include "ir/build.h"
#include "ir/capture.h"
#include "ir/state.h"
#include "ir/text/tg.h"

/* Errors from below the builders, such as a size that overflows, do not know whom to blame. */
static void record_error(tg_graph *graph) {
    if (graph->error.status != TG_OK) return;
    const tg_error *thrown = &graph->module.arena.trap->error;
    const tg_origin *origin = &graph->builder.origin;
    if (origin->place && origin->op && strncmp(thrown->message, origin->place, strlen(origin->place)) != 0)
        tg_error_set(&graph->error, thrown->status, "%s: %s: %s", origin->place, origin->op, thrown->message);
    else
        graph->error = *thrown;
}

static bool attempt(tg_graph *graph, void (*body)(void *), void *argument) {
    bool succeeded = tg_try(graph->module.arena.trap, body, argument) == TG_OK;
    if (!succeeded) record_error(graph);
    graph->builder.origin = (tg_origin){0};
    return succeeded;
}

typedef struct creation {
    tg_graph *graph;
    tg_graph_options options;
} creation;

static void initialise(void *argument) {
    const creation *c = argument;
    tg_graph *graph = c->graph;
    tg_module_init(&graph->module, &graph->allocator, &graph->trap);
    graph->builder = (tg_builder){.module = &graph->module, .region = graph->module.main};
    tg_module_use_ops(&graph->module, c->options.custom_ops);
    if (c->options.eager) graph->eager = tg_eager_create(&graph->module);
}

tg_graph *tg_graph_create(const tg_graph_options *options) {
    tg_graph_options read = {0};
    tg_error error;
    bool valid = tg_options_read(&read, sizeof read, options, &error) == TG_OK;
    tg_allocator allocator = tg_allocator_or_default(valid ? read.allocator : NULL);
    tg_graph *graph = tg_allocate_zeros(&allocator, sizeof *graph, NULL);
    if (!graph) return NULL;
    graph->references = 1;
    graph->allocator = allocator;
    tg_arena_init(&graph->dump, &allocator, &graph->trap);
    graph->module.arena.trap = &graph->trap;
    attempt(graph, initialise, &(creation){graph, valid ? read : (tg_graph_options){0}});
    if (!valid) graph->error = error;
    return graph;
}

tg_graph *tg_graph_retain(tg_graph *graph) {
    if (graph) graph->references++;
    return graph;
}

void tg_graph_destroy(tg_graph *graph) {
    if (!graph || --graph->references > 0) return;
    tg_arena_deinit(&graph->dump);
    tg_module_deinit(&graph->module);
    tg_allocator allocator = graph->allocator;
    tg_deallocate(&allocator, graph, sizeof *graph);
}

void tg_graph_drop(void *graph) { tg_graph_destroy(graph); }

tg_status tg_graph_status(const tg_graph *graph) { return graph ? graph->error.status : TG_OUT_OF_MEMORY; }

const char *tg_graph_error(const tg_graph *graph) {
    return graph ? graph->error.message : "out of memory: the graph could not be created";
}

void tg_graph_fail(tg_graph *graph, tg_status status, const char *message) {
    if (tg_graph_status(graph) == TG_OK)
        tg_error_set(&graph->error, status == TG_OK ? TG_INVALID_ARGUMENT : status, "%s", message ? message : "failed");
}

static const char *intern_place(tg_graph *graph, tg_loc where) {
    if (!where.file) return NULL;
    tg_arena *arena = &graph->module.arena;
    void **lines = tg_map_at(arena, &graph->files, where.file, strlen(where.file));
    if (!*lines) *lines = TG_NEW(arena, tg_map, 1);
    void **place = tg_map_at(arena, *lines, &where.line, sizeof where.line);
    if (!*place) *place = tg_arena_printf(arena, "%s:%d", where.file, where.line);
    return *place;
}

static void wrap_new_ports(tg_graph *graph) {
    const tg_region *main = graph->module.main;
    tg_arena *arena = &graph->module.arena;
    while (graph->seen_input_count < main->inputs.count) {
        tg_node *input = main->inputs.items[graph->seen_input_count++];
        if (!tg_variable_of_input(&graph->module, input)) TG_PUSH(arena, &graph->inputs, tg_graph_wrap(graph, input));
    }
    while (graph->outputs.count < main->outputs.count)
        TG_PUSH(arena, &graph->outputs, tg_graph_wrap(graph, main->outputs.items[graph->outputs.count].value));
}

typedef struct public_call {
    tg_graph *graph;
    tg_loc where;
    const char *op;
    void (*body)(void *);
    void *argument;
} public_call;

static void run_call(void *argument) {
    const public_call *call = argument;
    tg_graph *graph = call->graph;
    graph->builder.origin = (tg_origin){intern_place(graph, call->where), .op = call->op};
    if (graph->eager && !graph->builder.region->parent) tg_eager_refresh(graph->eager);
    call->body(call->argument);
    wrap_new_ports(graph);
    if (graph->eager) tg_eager_advance(graph->eager);
}

bool tg_graph_run(tg_graph *graph, tg_loc where, const char *op, void (*body)(void *), void *argument) {
    return tg_graph_status(graph) == TG_OK &&
           attempt(graph, run_call, &(public_call){graph, where, op, body, argument});
}

tg_value tg_graph_wrap(tg_graph *graph, tg_node *node) {
    tg_value value = TG_NEW(&graph->module.arena, struct tg_value_impl, 1);
    *value = (struct tg_value_impl){.graph = graph, .node = node, .number = graph->value_count++};
    if (graph->eager && !node->region->parent) tg_eager_keep(graph->eager, node);
    return value;
}

tg_tensor *tg_tensor_on_host(tg_arena *arena, tg_tensor *tensor) {
    if (!tg_tensor_device(tensor)) return tensor;
    return tg_arena_own_tensor(arena, tg_tensor_to_host(tensor, &arena->allocator, &arena->trap->error));
}

static tg_node *build_constant_part(void *user, tg_tensor *part) {
    tg_builder *b = user;
    return tg_build_constant(b, tg_tensor_on_host(&b->module->arena, part));
}

tg_node *tg_build_host_constant(tg_builder *b, tg_tensor *tensor) {
    return tg_build_from_parts(b, tensor, build_constant_part, b);
}

void tg_graph_expect_argument(tg_graph *graph, const void *pointer, const char *what) {
    if (!pointer) tg_fail(&graph->builder, TG_INVALID_ARGUMENT, "'%s' is NULL", what);
}

void tg_graph_expect_top_level(tg_graph *graph) {
    if (graph->yielded)
        tg_fail(&graph->builder, TG_INVALID_ARGUMENT, "a branch or a loop cannot declare inputs or outputs");
}

tg_node *tg_graph_unwrap(tg_graph *graph, tg_value value, const char *what) {
    tg_graph_expect_argument(graph, value, what);
    if (value->graph != graph) tg_fail(&graph->builder, TG_INVALID_ARGUMENT, "'%s' belongs to another graph", what);
    if (!tg_is_in_scope(&graph->builder, value->node))
        tg_fail(&graph->builder, TG_INVALID_ARGUMENT, "'%s' was made in a branch or a loop that has ended", what);
    return value->node;
}

/* The arguments of the calls below, each of which uses a few. */
typedef struct port {
    tg_graph *graph;
    const char *name, *type;
    tg_tensor *tensor;
    tg_value value;
} port;

static void add_input(void *argument) {
    port *p = argument;
    tg_graph_expect_top_level(p->graph);
    tg_graph_expect_argument(p->graph, p->name, "name");
    tg_graph_expect_argument(p->graph, p->type, "type");
    tg_form form = tg_parse_form(&p->graph->builder, p->type);
    tg_node *input = tg_build_port_input(&p->graph->builder, p->name, &form);
    wrap_new_ports(p->graph);
    p->value =
        form.layout == TG_DENSE ? p->graph->inputs.items[p->graph->inputs.count - 1] : tg_graph_wrap(p->graph, input);
}

tg_value tg_input_at(tg_loc where, tg_graph *graph, const char *name, const char *type) {
    port p = {graph, .name = name, .type = type};
    return tg_graph_run(graph, where, "input", add_input, &p) ? p.value : NULL;
}

static void add_output(void *argument) {
    port *p = argument;
    tg_graph_expect_top_level(p->graph);
    tg_graph_expect_argument(p->graph, p->name, "name");
    tg_node *node = tg_graph_unwrap(p->graph, p->value, "value");
    tg_add_port_output(&p->graph->builder, p->name, node);
    TG_PUSH(&p->graph->module.arena, &p->graph->whole_outputs, node);
    tg_record_output(p->graph, p->name, p->value);
}

void tg_output_at(tg_loc where, tg_graph *graph, const char *name, tg_value value) {
    tg_graph_run(graph, where, "output", add_output, &(port){graph, .name = name, .value = value});
}

static void expect_host_tensor(const port *p) {
    tg_graph_expect_argument(p->graph, p->tensor, "tensor");
    if (tg_tensor_device(p->tensor))
        tg_fail(&p->graph->builder, TG_INVALID_ARGUMENT, "the tensor is on %s: copy it with tg_tensor_to_host() first",
                tg_device_name(tg_tensor_device(p->tensor)));
}

static void add_constant(void *argument) {
    port *p = argument;
    expect_host_tensor(p);
    p->value = tg_graph_wrap(p->graph, tg_build_host_constant(&p->graph->builder, p->tensor));
    tg_record_constant(p->graph, p->tensor, p->value);
}

tg_value tg_constant_at(tg_loc where, tg_graph *graph, tg_tensor *tensor) {
    port p = {graph, .tensor = tensor};
    return tg_graph_run(graph, where, "constant", add_constant, &p) ? p.value : NULL;
}

static void feed(void *argument) {
    port *p = argument;
    tg_graph_expect_argument(p->graph, p->name, "name");
    expect_host_tensor(p);
    if (p->graph->eager) tg_eager_feed(p->graph->eager, p->name, p->tensor);
}

void tg_graph_feed(tg_graph *graph, const char *name, tg_tensor *tensor) {
    tg_graph_run(graph, TG_NOWHERE, "feed", feed, &(port){graph, .name = name, .tensor = tensor});
}

int tg_graph_input_count(const tg_graph *graph) { return graph ? graph->inputs.count : 0; }
int tg_graph_output_count(const tg_graph *graph) { return graph ? graph->outputs.count : 0; }

tg_value tg_graph_input(tg_graph *graph, int index, const char **out_name) {
    bool exists = index >= 0 && index < tg_graph_input_count(graph);
    if (out_name) *out_name = exists ? graph->inputs.items[index]->node->text : NULL;
    return exists ? graph->inputs.items[index] : NULL;
}

tg_value tg_graph_output(tg_graph *graph, int index, const char **out_name) {
    bool exists = index >= 0 && index < tg_graph_output_count(graph);
    if (out_name) *out_name = exists ? graph->module.main->outputs.items[index].name : NULL;
    return exists ? graph->outputs.items[index] : NULL;
}

static tg_form form_of(tg_value value) { return tg_form_of(&value->graph->module.sizes, value->node); }

tg_layout tg_value_layout(tg_value value) { return value ? tg_layout_of(value->node) : TG_DENSE; }

tg_dtype tg_value_dtype(tg_value value) { return value ? value->node->type.dtype : TG_F32; }

int tg_value_rank(tg_value value) {
    if (!value || value->hides_rank) return -1;
    return (int)tg_record_reading(value, TG_READS_RANK, form_of(value).type.shape.rank);
}

int64_t tg_value_dim(tg_value value, int axis) {
    int rank = tg_value_rank(value);
    if (!value || axis < -rank || axis >= rank) return -1;
    if (axis < 0) axis += rank;
    tg_size dim = form_of(value).type.shape.dims[axis];
    return dim && tg_size_is_constant(dim) ? tg_record_reading(value, axis, dim->value) : -1;
}

static void print_type(void *argument) {
    tg_value value = argument;
    tg_arena *arena = &value->graph->module.arena;
    tg_form form = form_of(value);
    value->type = value->hides_rank ? tg_arena_printf(arena, "%s[...]", tg_dtype_name(form.type.dtype))
                                    : tg_form_string(arena, &form);
}

const char *tg_value_type(tg_value value) {
    return value && (value->type || attempt(value->graph, print_type, value)) ? value->type : "";
}

static void assemble(void *argument) {
    tg_value value = argument;
    tg_graph *graph = value->graph;
    tg_nodes parts = tg_flatten(&graph->builder, (tg_nodes){&value->node, 1, 1});
    tg_tensor **tensors = TG_NEW(&graph->module.arena, tg_tensor *, parts.count);
    for (int i = 0; i < parts.count; i++) {
        tensors[i] = tg_eager_tensor(graph->eager, parts.items[i]);
        if (!tensors[i]) return;
    }
    value->assembled = tg_gather_parts(&graph->module.arena, value->node, &(tg_tensor *const *){tensors});
}

tg_tensor *tg_value_tensor(tg_value value) {
    if (!value || !value->graph->eager || value->node->region->parent) return NULL;
    if (tg_layout_of(value->node) == TG_DENSE) return tg_eager_tensor(value->graph->eager, value->node);
    if (!value->assembled) attempt(value->graph, assemble, value);
    return value->assembled;
}
