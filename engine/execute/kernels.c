/* Compiled eager ops. A call is walked once to make its key and to list its tensors, and on a miss once more, to build
 * the same op on inputs and symbols. Sizes that are equal share a symbol, so nothing is broadcast at run time. */
#include <string.h>

#include "engine/execute/executor.h"
#include "engine/graph.h"
#include "ir/ports.h"
#include "runtime/context.h"

/* A short axis, such as a filter's, is worth code of its own. */
enum { LONGEST_FIXED_AXIS = 7 };

typedef TG_LIST(tg_variable *) variables;

typedef struct shared_part {
    const tg_node *given;
    tg_node *made;
} shared_part;

typedef struct walk {
    tg_execution *execution;
    tg_arena *arena;
    bool exact;    /* fixes every size and each small integer tensor, for an op that cannot be built otherwise */
    tg_builder *b; /* NULL while making the key */
    tg_text key;
    tg_tensors inputs;
    TG_LIST(int64_t) symbols; /* their values */
    TG_LIST(shared_part) parts;
    variables read_from; /* for each input */
    variables used;
    variables stand_ins; /* one for each, while building */
} walk;

static void note(walk *w, int64_t word) { tg_text_append(&w->key, (const char *)&word, sizeof word); }

static void note_bytes(walk *w, const void *bytes, size_t size_bytes) {
    note(w, (int64_t)size_bytes);
    if (size_bytes) tg_text_append(&w->key, bytes, size_bytes);
}

static tg_size fixed_size(walk *w, int64_t value) {
    note(w, value);
    return w->b ? tg_size_constant(&w->b->module->sizes, value) : NULL;
}

static tg_size walk_size(walk *w, int64_t value, int64_t largest_fixed) {
    bool is_fixed = w->exact || value < INT32_MIN || value > INT32_MAX || (value >= -1 && value <= largest_fixed);
    note(w, is_fixed);
    if (is_fixed) return fixed_size(w, value);
    int number = 0;
    int64_t magnitude = value < 0 ? -value : value;
    while (number < w->symbols.count && w->symbols.items[number] != magnitude) number++;
    if (number == w->symbols.count) TG_PUSH(w->arena, &w->symbols, magnitude);
    note(w, value < 0 ? ~number : number);
    if (!w->b) return NULL;
    tg_sizes *sizes = &w->b->module->sizes;
    tg_size symbol = sizes->symbols.items[number];
    return value < 0 ? tg_size_sub(sizes, tg_size_constant(sizes, 0), symbol) : symbol;
}

static tg_node *add_input(walk *w, tg_tensor *tensor, tg_variable *read_from) {
    tg_type type = {tg_tensor_dtype(tensor), {.rank = tg_tensor_rank(tensor)}};
    note(w, type.dtype);
    note(w, type.shape.rank);
    for (int axis = 0; axis < type.shape.rank; axis++)
        type.shape.dims[axis] = walk_size(w, tg_tensor_dims(tensor)[axis], LONGEST_FIXED_AXIS);
    TG_PUSH(w->arena, &w->inputs, tensor);
    TG_PUSH(w->arena, &w->read_from, read_from);
    return w->b ? tg_build_input(w->b, tg_arena_printf(w->arena, "%d", w->inputs.count), &type) : NULL;
}

/* As exponents, these have much faster forms than pow. */
static bool is_common_exponent(const tg_tensor *tensor) {
    double value =
        tg_tensor_rank(tensor) == 0 && tg_dtype_is(tg_tensor_dtype(tensor), TG_FLOAT) ? tg_tensor_get(tensor, 0) : 0;
    return value == 2 || value == 3 || value == 0.5 || value == -1;
}

static tg_node *walk_node(walk *w, const tg_node *node);

/* A part that operands share is one input. */
static tg_node *walk_part(walk *w, const tg_node *part) {
    int position = 0;
    while (position < w->parts.count && w->parts.items[position].given != part) position++;
    note(w, position);
    if (position < w->parts.count) return w->parts.items[position].made;
    TG_PUSH(w->arena, &w->parts, (shared_part){part, NULL});
    tg_node *made = walk_node(w, part);
    return w->parts.items[position].made = made;
}

static tg_node *walk_compound(walk *w, const tg_node *node) {
    tg_node *values = walk_node(w, node->in[TG_VALUES]), *positions = walk_part(w, node->in[TG_ROW_SPLITS]);
    if (tg_is_ragged(node)) {
        note(w, node->size_count);
        tg_size length = tg_row_length(node) ? walk_size(w, tg_row_length(node)->value, LONGEST_FIXED_AXIS) : NULL;
        return w->b ? tg_build_ragged(w->b, values, positions, length) : NULL;
    }
    const tg_tensor *dense_shape =
        tg_tensor_on_host(w->arena, tg_execution_tensor(w->execution, node->in[TG_DENSE_SHAPE]));
    tg_size dims[TG_MAX_RANK];
    int rank = (int)dense_shape->dims[0];
    for (int axis = 0; axis < rank; axis++)
        dims[axis] = walk_size(w, ((const int64_t *)tg_tensor_data(dense_shape))[axis], 1);
    return w->b ? tg_build_sparse(w->b, positions, values, tg_build_sizes(w->b, rank, dims)) : NULL;
}

/* A tape must see how a list of tensors became one. */
static tg_node *walk_conversion(walk *w, const tg_node *node) {
    tg_node copy = *node, **operands = TG_NEW(w->arena, tg_node *, node->in_count);
    note_bytes(w, (int[]){node->op, node->in_count, node->type.dtype, node->type.shape.rank}, sizeof(int[4]));
    note_bytes(w, node->ints, (size_t)node->int_count * sizeof(int64_t));
    for (int i = 0; i < node->in_count; i++) operands[i] = walk_node(w, node->in[i]);
    for (int axis = 0; tg_node_is(node, TG_GIVEN_SHAPE) && axis < node->type.shape.rank; axis++)
        copy.type.shape.dims[axis] = walk_size(w, node->type.shape.dims[axis]->value, LONGEST_FIXED_AXIS);
    copy.in = operands;
    return w->b ? tg_node_add(w->b, &copy) : NULL;
}

static tg_node *walk_node(walk *w, const tg_node *node) {
    note(w, tg_layout_of(node));
    if (tg_layout_of(node) != TG_DENSE) return walk_compound(w, node);
    note(w, w->execution->is_taped && node->in_count);
    if (w->execution->is_taped && node->in_count) return walk_conversion(w, node);
    tg_tensor *tensor = tg_execution_tensor(w->execution, node);
    bool is_fixed = node->op == TG_OP_CONSTANT && (w->exact ? node->known != NULL : is_common_exponent(tensor));
    note(w, is_fixed);
    if (!is_fixed)
        return add_input(w, tensor, tg_map_get(&w->execution->variables_by_node, &node->id, sizeof node->id));
    note(w, tg_tensor_dtype(tensor));
    note_bytes(w, tg_tensor_dims(tensor), (size_t)tg_tensor_rank(tensor) * sizeof(int64_t));
    note_bytes(w, tg_tensor_data(tensor), tg_tensor_size_bytes(tensor));
    return w->b ? tg_build_constant(w->b, tensor) : NULL;
}

/* It has the type and no data, so that a program keeps no variable of the user's alive. */
static tg_variable *stand_in_for(tg_arena *arena, const tg_variable *variable) {
    tg_error *error = &arena->trap->error;
    tg_tensor *hollow = tg_tensor_create_header(tg_variable_dtype(variable), tg_variable_rank(variable),
                                                tg_variable_dims(variable), &arena->allocator, error);
    tg_arena_own_tensor(arena, hollow)->wraps = true;
    return tg_arena_own_variable(arena, tg_variable_create(hollow, NULL, error));
}

static int position_among(const variables *list, const tg_variable *variable) {
    int position = 0;
    while (position < list->count && list->items[position] != variable) position++;
    return position;
}

static tg_variable *walk_variable(walk *w, tg_variable *variable) {
    int position = position_among(&w->used, variable);
    note(w, position);
    note(w, tg_variable_dtype(variable));
    note_bytes(w, tg_variable_dims(variable), (size_t)tg_variable_rank(variable) * sizeof(int64_t));
    if (position == w->used.count) {
        TG_PUSH(w->arena, &w->used, variable);
        if (w->b) TG_PUSH(w->arena, &w->stand_ins, stand_in_for(w->arena, variable));
    }
    return w->b ? w->stand_ins.items[position] : variable;
}

static void note_real(walk *w, double real) { note_bytes(w, &real, sizeof real); }

static tg_term walk_term(walk *w, const tg_term *term, bool is_step) {
    tg_term copy = *term;
    note(w, term->kind);
    note(w, term->count);
    note(w, (int64_t)term->natural + term->boolean + term->adapts + term->dtype);
    note_real(w, term->real);
    note_real(w, term->imaginary);
    if (term->kind == TG_TERM_STRING) note_bytes(w, term->string, (size_t)term->count);
    if (term->kind == TG_TERM_VALUE) copy.node = walk_node(w, term->node);
    if (term->kind == TG_TERM_SIZE) copy.size = walk_size(w, term->size->value, is_step ? INT64_MAX : 1);
    if (term->kind != TG_TERM_LIST && term->kind != TG_TERM_SLICE) return copy;
    tg_term *items = TG_NEW(w->arena, tg_term, term->count);
    for (int i = 0; i < term->count; i++)
        items[i] = walk_term(w, &term->items[i], term->kind == TG_TERM_SLICE && i == 2);
    copy.items = items;
    return copy;
}

static void walk_sizes(walk *w, tg_argument *argument) {
    tg_size *sizes = TG_NEW(w->arena, tg_size, argument->count);
    for (int i = 0; i < argument->count; i++)
        sizes[i] =
            argument->integers ? fixed_size(w, argument->integers[i]) : walk_size(w, argument->sizes[i]->value, 1);
    argument->sizes = sizes;
    if (argument->size) argument->size = sizes[0];
}

static void walk_argument(walk *w, tg_parameter_kind kind, tg_argument *argument) {
    note(w, argument->present + 2 * argument->is_list + 4 * argument->boolean + 8 * argument->dtype);
    note(w, argument->count);
    note(w, argument->integer);
    note_real(w, argument->real);
    if (argument->variable) argument->variable = walk_variable(w, argument->variable);
    if (argument->string) note_bytes(w, argument->string, (size_t)argument->count);
    if (argument->node) argument->node = walk_node(w, argument->node);
    if (argument->nodes) {
        tg_node **nodes = TG_NEW(w->arena, tg_node *, argument->count);
        for (int i = 0; i < argument->count; i++) nodes[i] = walk_node(w, argument->nodes[i]);
        argument->nodes = nodes;
    }
    if (argument->sizes) walk_sizes(w, argument);
    if (kind != TG_TAKES_TERM || !argument->present) return;
    tg_term term = walk_term(w, argument->term, false);
    argument->term = tg_arena_copy(w->arena, &term, sizeof term);
}

/* A symbol that is no operand's size gets its value from an empty input. */
static void add_symbol_inputs(walk *w) {
    for (int i = 0; i < w->symbols.count; i++) {
        bool is_bound = false;
        for (int input = 0; input < w->inputs.count; input++)
            for (int axis = 0; axis < tg_tensor_rank(w->inputs.items[input]); axis++)
                is_bound |= w->symbols.items[i] > LONGEST_FIXED_AXIS &&
                            tg_tensor_dims(w->inputs.items[input])[axis] == w->symbols.items[i];
        if (is_bound) continue;
        int64_t dims[] = {0, w->symbols.items[i]};
        tg_tensor *carrier = tg_tensor_allocate(TG_U8, 2, dims, &w->arena->allocator, &w->arena->trap->error);
        tg_arena_own_tensor(w->arena, carrier);
        TG_PUSH(w->arena, &w->inputs, carrier);
        TG_PUSH(w->arena, &w->read_from, NULL);
        if (!w->b) continue;
        tg_sizes *sizes = &w->b->module->sizes;
        tg_type type = {TG_U8, {2, {tg_size_constant(sizes, 0), sizes->symbols.items[i]}}};
        tg_build_input(w->b, tg_arena_printf(w->arena, "%d", w->inputs.count), &type);
    }
}

static tg_op_call walk_call(walk *w) {
    tg_op_call call = w->execution->call;
    w->key = (tg_text){.arena = w->arena};
    w->inputs.count = w->read_from.count = w->symbols.count = w->used.count = w->parts.count = 0;
    note(w, (intptr_t)call.op + w->exact);
    for (int i = 0; call.op->parameters[i].name; i++) walk_argument(w, call.op->parameters[i].kind, &call.in[i]);
    add_symbol_inputs(w);
    for (int i = 0; i < w->execution->part_count; i++) note(w, !w->execution->at_hand[i]);
    return call;
}

static void build(void *argument) {
    walk *w = argument;
    tg_op_call call = walk_call(w);
    tg_nodes results = tg_flatten(w->b, tg_op_expand(w->b, &call));
    const tg_execution *e = w->execution;
    if (e->at_hand && results.count != e->part_count)
        tg_fail(w->b, TG_UNSUPPORTED, "the results' layout depends on sizes");
    for (int i = 0; i < results.count; i++)
        if (!e->at_hand || !e->at_hand[i])
            tg_region_add_output(w->b, tg_arena_printf(w->arena, "%d", i), results.items[i]);
}

/* Its facts are, for each of the graph's variables, the position of the call's that it stands for. They are there but
 * the graph is not if such calls must be exact. */
static void make_entry(const walk *w, tg_kernel_entry *entry) {
    tg_executor *executor = w->execution->executor;
    tg_graph *graph = tg_executor_graph(executor, w->arena);
    tg_module *module = &graph->module;
    tg_builder b = {module, module->main, w->execution->b.origin};
    walk builder = {.execution = w->execution, .arena = w->arena, .exact = w->exact, .b = &b};
    for (int i = 0; i < w->symbols.count; i++) tg_size_symbol(&module->sizes, NULL);
    tg_status status = tg_try(&executor->trap, build, &builder);
    if (status != TG_OK && (status != TG_UNSUPPORTED || w->exact)) tg_rethrow(&executor->trap);
    tg_variable_ports ports;
    tg_main_with_variables(w->arena, module, &ports);
    int *uses = TG_NEW(&executor->kernel_arena, int, ports.count);
    for (int i = 0; i < ports.count; i++) uses[i] = position_among(&builder.stand_ins, ports.variables[i]);
    entry->graph = status == TG_OK ? tg_executor_keep(executor, graph) : NULL;
    entry->facts = uses;
}

static tg_kernel_entry *find_entry(walk *w, tg_execution *e) {
    for (*w = (walk){.execution = e, .arena = &e->b.module->arena};; w->exact = true) {
        walk_call(w);
        tg_kernel_entry *entry = tg_executor_entry(e->executor, &w->key);
        if (!entry->facts) make_entry(w, entry);
        if (entry->graph) return entry;
    }
}

tg_run tg_execution_run(tg_execution *e) {
    walk w;
    const tg_kernel_entry *entry = find_entry(&w, e);
    tg_run run = {entry->graph, w.inputs, {w.read_from.items, w.read_from.count, w.read_from.capacity}};
    for (int i = 0; i < entry->graph->module.variables.count; i++) {
        TG_PUSH(w.arena, &run.inputs, tg_execution_read(e, w.used.items[((const int *)entry->facts)[i]]));
        TG_PUSH(w.arena, &run.read_from, NULL);
    }
    return run;
}

void tg_execute_compiled(tg_execution *e) {
    walk w;
    tg_kernel_entry *entry = find_entry(&w, e);
    tg_context *context = tg_executor_context(e->executor, entry);
    for (int i = 0; i < w.inputs.count; i++)
        w.inputs.items[i] = tg_executor_reach(e->executor, w.arena, w.inputs.items[i]);
    tg_tensor **results = tg_executor_add_results(e->executor, tg_program_output_count(context->program));
    for (int i = 0; i < context->parts->variable_count; i++)
        tg_context_bind_variable(context, i, w.used.items[((const int *)entry->facts)[i]]);
    bool succeeded = tg_executor_run(e->executor, context, w.inputs.items, results);
    tg_context_reset_variables(context);
    if (!succeeded) tg_rethrow(w.arena->trap);
}
