/* tg_execute(): builds the op, and picks the way to its results. The choice follows from sizes alone, and never from
 * what ran before, so one call always gives the same bits. */
#include <string.h>

#include "engine/execute/executor.h"
#include "engine/graph.h"
#include "engine/tape/tape.h"
#include "ir/eval/eval.h"
#include "ir/gradient/gradient.h"

enum { SMALL_OPERAND = 64 /* elements */, MANY_PARTS = 16 };

typedef struct request {
    tg_term_maker maker;
    tg_execution execution;
    tg_module module;
    const char *op;
    const tg_arg *arguments;
    int count;
    int64_t small_operand;
    tg_map parts; /* tensor -> node */
} request;

/* Builders look into a constant, and a small integer tensor may be a shape or an axis. */
static tg_node *make_node(request *r, tg_tensor *tensor) {
    tg_execution *e = &r->execution;
    tg_variable *variable = e->last_read;
    e->last_read = NULL;
    bool is_followed = e->executor->tape_count && tg_tapes_follow(e->executor, tensor, variable);
    e->is_taped |= is_followed;
    bool is_small = !is_followed && tg_tensor_element_count(tensor) <= r->small_operand;
    if (is_small && (!tensor->device || tg_dtype_is(tensor->dtype, TG_INTEGER)))
        return tg_build_host_constant(&e->b, tensor);
    tg_module *module = e->b.module;
    tg_type type = {tensor->dtype, tg_shape_from_dims(&module->sizes, tensor->rank, tensor->dims)};
    TG_PUSH(&module->arena, &e->inputs, tensor);
    tg_node *input = tg_build_input(&e->b, tg_arena_printf(&module->arena, "%d", e->inputs.count), &type);
    if (is_followed) *tg_map_at(&module->arena, &e->variables_by_node, &input->id, sizeof input->id) = variable;
    return input;
}

/* Ragged tensors that share a partition then need no check that theirs agree. */
static tg_node *node_of_part(void *user, tg_tensor *part) {
    request *r = user;
    void **node = tg_map_at(&r->module.arena, &r->parts, (const void *)&part, sizeof(tg_tensor *));
    if (!*node) *node = make_node(r, part);
    return *node;
}

static tg_node *node_of(tg_term_maker *maker, const tg_arg *arg, const char *name) {
    if (arg->kind == TG_ARG_VALUE)
        tg_fail(maker->b, TG_INVALID_ARGUMENT, "'%s' is a value of a graph, not a tensor", name);
    tg_tensor *tensor = arg->as.tensor;
    return tensor->layout == TG_DENSE ? make_node((request *)maker, tensor)
                                      : tg_build_from_parts(maker->b, tensor, node_of_part, maker);
}

static const tg_callable *refuse_function(tg_term_maker *maker, const tg_arg *arg, const char *name) {
    (void)arg;
    tg_fail(maker->b, TG_UNSUPPORTED, "'%s' is a body, which only a graph can build", name);
}

static tg_tensor *read_variable(tg_term_maker *maker, tg_variable *variable) {
    tg_execution *e = &((request *)maker)->execution;
    e->last_read = variable;
    return tg_execution_read(e, variable);
}

static const tg_op *find_op(tg_execution *e, const char *name) {
    if (!name) tg_fail(&e->b, TG_INVALID_ARGUMENT, "'op' is NULL");
    const tg_op *op = tg_map_get(&e->executor->ops, name, strlen(name));
    if (op) return op;
    op = tg_op_find(&e->b, name);
    *tg_map_at(&e->executor->arena, &e->executor->ops, name, strlen(name)) = (void *)op;
    return op;
}

/* Such a program would serve only that number of parts, and take far longer to compile than the copies take. */
static bool joins_many(const tg_region *region, tg_nodes results) {
    int parts = 0;
    for (int id = 0; id < region->nodes.count; id++)
        if (region->nodes.items[id]->op == TG_OP_CONCAT) parts += region->nodes.items[id]->in_count;
    return results.count == 1 && results.items[0]->op == TG_OP_CONCAT && parts > MANY_PARTS;
}

/* Recurses as deep as the conversion of an argument goes: a cast, or a stack for each level of its lists. */
tg_tensor *tg_execution_tensor(tg_execution *e, const tg_node *node) {
    if (node->op == TG_OP_CONSTANT) return node->tensor;
    for (int i = 0; node->op == TG_OP_INPUT && i < e->inputs.count; i++)
        if (e->b.region->inputs.items[i] == node) return e->inputs.items[i];
    tg_arena *arena = &e->b.module->arena;
    tg_tensor **operands = TG_NEW(arena, tg_tensor *, node->in_count), *result;
    for (int i = 0; i < node->in_count; i++)
        operands[i] = tg_tensor_on_host(&e->b.module->arena, tg_execution_tensor(e, node->in[i]));
    tg_evaluator evaluator = tg_executor_evaluator(e->executor, &e->b.module->arena, e->b.module);
    tg_eval_node(&evaluator, node, operands, &result);
    return tg_arena_own_tensor(arena, result);
}

static void evaluate(tg_execution *e, tg_nodes results) {
    tg_region *region = e->b.region;
    tg_arena *arena = &e->b.module->arena;
    bool may_copy = e->executor->options.check_numerics || e->executor->matmul_dtype != TG_F32;
    for (int i = 0; i < results.count; i++) {
        const char *name = may_copy ? tg_arena_printf(arena, "%d", i) : "";
        TG_PUSH(arena, &region->outputs, (tg_region_output){name, results.items[i]});
    }
    for (int i = 0; i < e->inputs.count; i++)
        e->inputs.items[i] = tg_tensor_on_host(&e->b.module->arena, e->inputs.items[i]);
    tg_evaluator evaluator = tg_executor_evaluator(e->executor, &e->b.module->arena, e->b.module);
    tg_tensor **outputs = tg_executor_add_results(e->executor, results.count);
    if (e->b.module->variables.count)
        tg_evaluate_with_variables(e, &evaluator, outputs);
    else
        tg_eval_region(&evaluator, tg_executor_module(e->executor, arena, e->b.module)->main, e->inputs.items, outputs);
}

static void prepare(request *r, int64_t small_operand) {
    tg_execution *e = &r->execution;
    tg_module_init(&r->module, &e->executor->allocator, &e->executor->trap);
    tg_module_use_ops(&r->module, e->executor->options.custom_ops);
    e->b = (tg_builder){.module = &r->module, .region = r->module.main};
    e->inputs = (tg_tensors){0};
    r->maker = (tg_term_maker){&e->b, node_of, refuse_function, read_variable};
    r->small_operand = small_operand;
    r->parts = e->variables_by_node = (tg_map){0};
    const tg_op *op = find_op(e, r->op);
    e->b.origin.op = op->name;
    tg_op_prepare(&e->b, op, tg_make_terms(&r->maker, op, r->arguments, r->count), r->count, &e->call);
}

static void find_results(tg_execution *e, tg_nodes results) {
    tg_executor *executor = e->executor;
    if (tg_execute_as_views(e, results) || tg_execute_as_assignment(e, results)) return;
    bool is_small = tg_is_small_work(e->b.region, NULL);
    if (executor->device || !(is_small || joins_many(e->b.region, results) || executor->options.reference)) {
        tg_execute_compiled(e);
        return;
    }
    tg_executor_wait(executor, !is_small);
    evaluate(e, results);
}

static void compute(tg_execution *e, tg_nodes results) {
    bool is_differentiable = false;
    for (int i = 0; e->is_taped && i < results.count; i++)
        is_differentiable |= tg_has_gradient(results.items[i]->type.dtype);
    if (!is_differentiable) {
        find_results(e, results);
        return;
    }
    tg_run run = tg_execution_run(e);
    find_results(e, results);
    tg_tapes_record(e->executor, &run);
}

static bool is_at_hand(const tg_node *part) {
    for (int i = 0; i < part->size_count; i++)
        if (!tg_size_is_constant(part->sizes[i])) return false;
    return part->op == TG_OP_INPUT || part->op == TG_OP_CONSTANT || part->op == TG_OP_SIZE;
}

/* Ragged and sparse results share the parts that they have from an operand. */
static void compute_parts(tg_execution *e, tg_nodes results) {
    tg_arena *arena = &e->b.module->arena;
    tg_nodes parts = tg_flatten(&e->b, results), computed = {0};
    tg_tensor **tensors = TG_NEW(arena, tg_tensor *, parts.count);
    for (int i = 0; i < parts.count; i++)
        if (e->b.module->variables.count == 0 && is_at_hand(parts.items[i]))
            tensors[i] = tg_execution_tensor(e, parts.items[i]);
        else
            TG_PUSH(arena, &computed, parts.items[i]);
    e->at_hand = tensors;
    e->part_count = parts.count;
    if (computed.count || e->b.region->has_effect) compute(e, computed);
    tg_executor_assemble(e->executor, arena, results, tensors, parts.count);
}

static void execute(void *argument) {
    request *r = argument;
    tg_execution *e = &r->execution;
    prepare(r, SMALL_OPERAND);
    if (r->module.sizes.symbols.count > 0) { /* a long tensor was a list of sizes after all */
        tg_module_deinit(&r->module);
        prepare(r, INT64_MAX);
    }
    tg_nodes results = tg_op_expand(&e->b, &e->call);
    bool are_dense = true;
    for (int i = 0; i < results.count; i++) are_dense &= tg_layout_of(results.items[i]) == TG_DENSE;
    (are_dense ? compute : compute_parts)(e, results);
}

int tg_execute_at(tg_loc where, tg_executor *executor, const char *op, int count, const tg_arg *arguments,
                  tg_tensor *const **out_results) {
    request r = {.execution.executor = executor, .op = op, .arguments = arguments, .count = count};
    int result_count = tg_executor_serve(executor, execute, &r, out_results);
    if (!executor) return -1;
    tg_module_deinit(&r.module);
    if (result_count < 0 && where.file)
        tg_error_set(&executor->error, executor->error.status, "%s:%d: %s", where.file, where.line,
                     executor->trap.error.message);
    return result_count;
}
