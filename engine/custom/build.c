/* Building a custom op. The user's function gets a tg_graph that adds its nodes to the module being built, whether that
 * is a graph's, a parser's or an executor's. Its calls catch their own errors, so nothing unwinds through it. */
#include "engine/custom/custom.h"
#include "engine/graph.h"
#include "engine/ops/ops.h"
#include "engine/typed.h"

typedef struct tg_declared_results {
    TG_LIST(tg_type) types;
    tg_map open_sizes; /* negative number -> symbol */
} declared_results;

/* It lives as long as the module, whose nodes point to its places. */
static tg_graph *graph_onto(tg_builder *b) {
    tg_arena *arena = &b->module->arena;
    tg_graph *graph = tg_graph_create(TG_OPTIONS(tg_graph_options, .allocator = &arena->allocator));
    tg_arena_defer(arena, tg_graph_drop, graph);
    if (tg_graph_status(graph) != TG_OK) tg_fail(b, tg_graph_status(graph), "%s", tg_graph_error(graph));
    graph->module.arena.trap = arena->trap;
    graph->builder = *b;
    return graph;
}

static tg_arg public_argument(tg_graph *graph, tg_parameter_kind kind, const tg_argument *given) {
    if (!given->present) return tg_give_nothing();
    switch (kind) {
    case TG_TAKES_TENSOR: return tg_give(tg_graph_wrap(graph, given->node));
    case TG_TAKES_INT: return tg_give_int(given->integer);
    case TG_TAKES_INTS: return (tg_arg){.kind = TG_ARG_INTS, .count = given->count, .as.integers = given->integers};
    case TG_TAKES_FLOAT: return tg_give_float(given->real);
    case TG_TAKES_BOOL: return tg_give_bool(given->boolean);
    case TG_TAKES_DTYPE: return tg_give_dtype(given->dtype);
    case TG_TAKES_STRING: return (tg_arg){.kind = TG_ARG_STRING, .count = given->count, .as.chars = given->string};
    default: break;
    }
    tg_value *values = TG_NEW(&graph->module.arena, tg_value, given->count);
    for (int i = 0; i < given->count; i++) values[i] = tg_graph_wrap(graph, given->nodes[i]);
    return tg_give_values(given->count, values);
}

typedef struct kernel_arguments {
    tg_nodes inputs;
    TG_LIST(tg_size) integers;
    TG_LIST(tg_bytes) strings;
} kernel_arguments;

static void pass_to_kernel(tg_builder *b, kernel_arguments *k, const tg_arg *arg) {
    tg_arena *arena = &b->module->arena;
    switch (arg->kind) {
    case TG_ARG_VALUE: TG_PUSH(arena, &k->inputs, arg->as.value->node); break;
    case TG_ARG_FLOAT: TG_PUSH(arena, &k->inputs, tg_build_scalar(b, TG_F64, arg->as.real)); break;
    case TG_ARG_INT: TG_PUSH(arena, &k->integers, tg_fixed_size(b, arg->as.integer)); break;
    case TG_ARG_BOOL: TG_PUSH(arena, &k->integers, tg_fixed_size(b, arg->as.boolean)); break;
    case TG_ARG_DTYPE: TG_PUSH(arena, &k->integers, tg_fixed_size(b, arg->as.dtype)); break;
    case TG_ARG_STRING: TG_PUSH(arena, &k->strings, (tg_bytes){arg->as.chars, arg->count}); break;
    default:
        for (int i = 0; i < arg->count; i++) {
            tg_arg item = arg->kind == TG_ARG_INTS ? tg_give_int(arg->as.integers[i]) : tg_give(arg->as.values[i]);
            pass_to_kernel(b, k, &item);
        }
    }
}

static void call_kernel(tg_builder *b, tg_op_call *call, const tg_arg *arguments, const declared_results *declared) {
    kernel_arguments k = {0};
    for (int i = 0; call->op->parameters[i].name; i++) pass_to_kernel(b, &k, &arguments[i]);
    tg_call_arguments all = {((const tg_added_op *)call->op)->symbol,
                             k.inputs.items,
                             k.integers.items,
                             k.strings.items,
                             declared->types.items,
                             k.inputs.count,
                             k.integers.count,
                             k.strings.count,
                             declared->types.count,
                             .in_engine = {0}};
    call->results = (tg_nodes){tg_build_call(b, &all), all.result_count, all.result_count};
}

tg_node *tg_build_custom(tg_builder *b, tg_op_call *call) {
    const tg_added_op *op = (const tg_added_op *)call->op;
    tg_graph *graph = graph_onto(b);
    tg_arg arguments[TG_MAX_PARAMETERS];
    for (int i = 0; op->op.parameters[i].name; i++)
        arguments[i] = public_argument(graph, op->op.parameters[i].kind, &call->in[i]);
    declared_results *declared = TG_NEW(&b->module->arena, declared_results, 1);
    graph->declared = op->symbol ? declared : NULL;
    graph->yielded = TG_NEW(&b->module->arena, tg_nodes, 1);
    op->build(graph, op->user, arguments);
    if (graph->error.status != TG_OK) tg_fail(b, graph->error.status, "%s", graph->error.message);
    call->results = *graph->yielded;
    if (op->symbol && call->results.count)
        tg_fail(b, TG_INVALID_ARGUMENT, "a kernel's shape rule uses tg_declare_result(), not tg_yield()");
    if (op->symbol) call_kernel(b, call, arguments, declared);
    return NULL;
}

typedef struct declaration {
    tg_graph *graph;
    tg_dtype dtype;
    tg_ints shape;
} declaration;

static const tg_size *sizes_of(tg_graph *graph, tg_ints shape, int *out_count) {
    tg_builder *b = &graph->builder;
    if (shape.count == TG_INTS_ARE_VALUE)
        return tg_known_elements(b, tg_graph_unwrap(graph, shape.value, "shape"), "'shape'", out_count);
    if (shape.count < 0 || (shape.count && !shape.items)) tg_fail(b, TG_INVALID_ARGUMENT, "'shape' is missing");
    tg_size *sizes = TG_NEW(&b->module->arena, tg_size, shape.count);
    for (int i = 0; i < shape.count; i++) sizes[i] = tg_fixed_size(b, shape.items[i]);
    *out_count = shape.count;
    return sizes;
}

static void declare(void *argument) {
    const declaration *d = argument;
    tg_builder *b = &d->graph->builder;
    declared_results *declared = d->graph->declared;
    if (!declared) tg_fail(b, TG_INVALID_ARGUMENT, "no kernel's shape rule is running");
    int rank;
    const tg_size *dims = sizes_of(d->graph, d->shape, &rank);
    tg_type type = {.dtype = d->dtype};
    for (int axis = 0; axis < rank; axis++) {
        tg_size dim = dims[axis];
        if (tg_size_is_constant(dim) && dim->value < 0) {
            void **symbol = tg_map_at(&b->module->arena, &declared->open_sizes, &dim->value, sizeof dim->value);
            if (!*symbol) *symbol = (void *)tg_size_symbol(&b->module->sizes, NULL);
            dim = *symbol;
        }
        tg_shape_append(&b->module->sizes, &type.shape, dim);
    }
    TG_PUSH(&b->module->arena, &declared->types, type);
}

void tg_declare_result_at(tg_loc where, tg_graph *graph, tg_dtype dtype, tg_ints shape) {
    tg_graph_run(graph, where, "declare_result", declare, &(declaration){graph, dtype, shape});
}
