/* Runs nodes and regions. All that can fail in a node happens before its result is allocated, so a node holds nothing
 * when it throws, and a region keeps what it holds in an arena. */
#include "ir/eval/eval.h"

#include "ir/eval/control.h"
#include "ir/eval/loops.h"
#include "runtime/tensor.h"

static int64_t size_value(const tg_evaluator *e, const tg_node *node, tg_size size) {
    int64_t value;
    if (tg_size_evaluate(size, e->symbols, &value)) return value;
    const char *place = node->origin.place, *op = node->origin.op;
    tg_throw(e->trap, TG_INVALID_ARGUMENT, "%s%s%s: a size overflows", place ? place : "", place ? ": " : "",
             op ? op : tg_primitives[node->op].name);
}

/* Throws the node's text. Its "{}"s take `leading`, and then the node's sizes from `first_size` on. */
static _Noreturn void fail_with_values(const tg_evaluator *e, const tg_node *node, const int64_t *leading,
                                       int leading_count, int first_size) {
    tg_allocator allocator = tg_allocator_or_default(e->allocator);
    size_t size_bytes = (size_t)(leading_count + node->size_count) * sizeof(int64_t);
    int64_t *values = tg_allocate(&allocator, size_bytes, &e->trap->error);
    if (!values) tg_rethrow(e->trap);
    int64_t *value = values;
    for (int i = 0; i < leading_count; i++) *value++ = leading[i];
    for (int i = first_size; i < node->size_count; i++, value++)
        if (!tg_size_evaluate(node->sizes[i], e->symbols, value)) *value = INT64_MAX;
    tg_error_set_values(&e->trap->error, TG_INVALID_ARGUMENT, node->text, values);
    tg_deallocate(&allocator, values, size_bytes);
    tg_rethrow(e->trap);
}

static void run_require(const tg_evaluator *e, const tg_node *node) {
    int64_t left = size_value(e, node, node->sizes[0]), right = size_value(e, node, node->sizes[1]);
    tg_relation relation = (tg_relation)node->ints[0];
    if (left == right || (relation == TG_AT_MOST && left < right) || (relation == TG_BROADCASTS_TO && left == 1))
        return;
    fail_with_values(e, node, NULL, 0, 2);
}

static void run_check(const tg_evaluator *e, const tg_node *node, tg_tensor *const *in) {
    int64_t position = *(const int64_t *)tg_tensor_data(in[0]), leading[2] = {position, 0};
    if (position == INT64_MAX) return;
    bool has_values = node->in_count > 1;
    if (has_values && position >= 0 && position < tg_tensor_element_count(in[1]))
        leading[1] = tg_number_load(tg_tensor_dtype(in[1]), tg_tensor_data(in[1]), position).i;
    fail_with_values(e, node, leading, has_values ? 2 : 1, 0);
}

/* `sizes` holds the values of a slice's starts or a pad's offsets. */
static void fill(tg_tensor *result, const tg_node *node, tg_tensor *const *in, const int64_t *sizes) {
    const int64_t *ints = node->ints;
    switch (node->op) {
    case TG_OP_IOTA: tg_eval_iota(result, (int)ints[0]); break;
    case TG_OP_RESHAPE:
    case TG_OP_BITCAST: tg_eval_copy(result, in[0]); break;
    case TG_OP_TRANSPOSE: tg_eval_transpose(result, in[0], ints); break;
    case TG_OP_BROADCAST: tg_eval_broadcast(result, in[0]); break;
    case TG_OP_SLICE: tg_eval_slice(result, in[0], sizes, ints); break;
    case TG_OP_WINDOW: tg_eval_window(result, in[0], (int)ints[0], ints + 1); break;
    case TG_OP_PAD: tg_eval_pad(result, in[0], in[1], sizes); break;
    case TG_OP_CONCAT: tg_eval_concat(result, in, node->in_count, (int)ints[0]); break;
    case TG_OP_GATHER: tg_eval_gather(result, in[0], in[1], (int)ints[0], (int)ints[1]); break;
    case TG_OP_SCATTER: tg_eval_scatter(result, (tg_primitive)ints[0], in[0], in[1], in[2]); break;
    case TG_OP_SEARCH: tg_eval_search(result, in[0], in[1], ints[0]); break;
    case TG_OP_ARGSORT: tg_eval_argsort(result, in[0], ints[0]); break;
    case TG_OP_SCAN:
        tg_eval_scan(result, (tg_primitive)ints[0], in[0], (int)ints[1], node->in_count > 1 ? in[1] : NULL,
                     node->in_count > 1 ? sizes[0] : 0);
        break;
    case TG_OP_SEGMENT_REDUCE: tg_eval_segment_reduce(result, (tg_primitive)ints[0], in[0], in[1]); break;
    case TG_OP_EXPAND: tg_eval_expand(result, in[0], in[1]); break;
    case TG_OP_SEGMENT_SCAN: tg_eval_segment_scan(result, (tg_primitive)ints[0], in[0], in[1]); break;
    case TG_OP_SEGMENT_SPLITS: tg_eval_segment_splits(result, in[0]); break;
    case TG_OP_CONTRACT: tg_eval_contract(result, in[0], in[1], (int)ints[0]); break;
    case TG_OP_PAIR: tg_eval_pair(result, in[0], in[1]); break;
    case TG_OP_FIRST:
    case TG_OP_SECOND: tg_eval_part(result, in[0], node->op == TG_OP_SECOND); break;
    case TG_OP_PHILOX: tg_eval_philox(result, in); break;
    case TG_OP_SELECT: tg_eval_select(result, in[0], in[1], in[2]); break;
    default:
        if (tg_node_is(node, TG_REDUCTION))
            tg_eval_reduce(result, node->op, in[0], ints, node->int_count);
        else
            tg_eval_elementwise(result, node->op, in[0], in[node->in_count - 1]);
    }
}

static tg_tensor *allocate_result(const tg_evaluator *e, const tg_node *node) {
    const tg_shape *shape = &node->type.shape;
    int64_t dims[TG_MAX_RANK];
    for (int axis = 0; axis < shape->rank; axis++) dims[axis] = size_value(e, node, shape->dims[axis]);
    tg_tensor *result = tg_tensor_allocate(node->type.dtype, shape->rank, dims, e->allocator, &e->trap->error);
    if (!result) tg_rethrow(e->trap);
    return result;
}

static tg_tensor *compute_sizes(const tg_evaluator *e, const tg_node *node) {
    for (int i = 0; i < node->size_count; i++) size_value(e, node, node->sizes[i]); /* throws while nothing is held */
    tg_tensor *result = allocate_result(e, node);
    int64_t *data = tg_tensor_data(result);
    for (int i = 0; i < node->size_count; i++) data[i] = size_value(e, node, node->sizes[i]);
    return result;
}

static tg_tensor *compute(const tg_evaluator *e, const tg_node *node, tg_tensor *const *in) {
    int64_t sizes[TG_MAX_RANK] = {0};
    for (int i = 0; i < node->size_count; i++) sizes[i] = size_value(e, node, node->sizes[i]);
    tg_tensor *result = allocate_result(e, node);
    if (tg_tensor_element_count(result) > 0) fill(result, node, in, sizes);
    if (tg_tensor_keep_text(result, &e->trap->error)) return result;
    tg_tensor_release(result);
    tg_rethrow(e->trap);
}

static void run_bind(const tg_evaluator *e, const tg_node *node, const tg_tensor *x) {
    int64_t value = tg_number_load(tg_tensor_dtype(x), tg_tensor_data(x), node->ints[0]).i;
    if (tg_tensor_dtype(x) == TG_U64 && value < 0) value = INT64_MAX;
    e->symbols[node->sizes[0]->value] = tg_max(value, node->sizes[0]->lowest);
}

static void bind_sizes(const tg_evaluator *e, const tg_node *node, tg_tensor *const *results) {
    for (const tg_binding *b = node->bindings; b && b < node->bindings + node->binding_count; b++)
        e->symbols[b->symbol->value] = tg_tensor_dims(results[b->result])[b->axis];
}

void tg_eval_node(const tg_evaluator *evaluator, const tg_node *node, tg_tensor *const *operands,
                  tg_tensor **out_results) {
    switch (node->op) {
    case TG_OP_INPUT:
    case TG_OP_RESULT: tg_throw(evaluator->trap, TG_INTERNAL, "cannot compute %s", tg_primitives[node->op].name);
    case TG_OP_CONSTANT: out_results[0] = tg_tensor_retain(node->tensor); break;
    case TG_OP_SIZE: out_results[0] = compute_sizes(evaluator, node); break;
    case TG_OP_REQUIRE: run_require(evaluator, node); break;
    case TG_OP_CHECK: run_check(evaluator, node, operands); break;
    case TG_OP_COND: {
        bool holds = *(const uint8_t *)tg_tensor_data(operands[0]);
        tg_eval_region(evaluator, node->regions[holds ? 0 : 1], operands + 1, out_results);
        break;
    }
    case TG_OP_WHILE: tg_eval_while(evaluator, node, operands, out_results); break;
    case TG_OP_CALL: tg_eval_call(evaluator, node, operands, out_results); break;
    case TG_OP_MARK:
        for (int i = 0; i < node->result_count; i++) out_results[i] = tg_tensor_retain(operands[i]);
        break;
    case TG_OP_BIND: run_bind(evaluator, node, operands[0]); return;
    default: out_results[0] = compute(evaluator, node, operands);
    }
    bind_sizes(evaluator, node, out_results);
}

/* What a node has computed. */
typedef struct slot {
    tg_tensor **results;
    int result_count, last_use;
} slot;

typedef struct frame {
    const tg_evaluator *evaluator;
    const tg_region *region;
    tg_tensor *const *inputs, **outputs;
    tg_arena arena;
    slot *slots;          /* by node id */
    tg_tensor **operands; /* room for those of any node */
} frame;

static void empty_slot(slot *s) {
    while (s->result_count > 0) tg_tensor_release(s->results[--s->result_count]);
}

static void make_slots(frame *f) {
    const tg_region *region = f->region;
    f->slots = TG_NEW(&f->arena, slot, region->nodes.count);
    int64_t most_operands = 0;
    for (int id = 0; id < region->nodes.count; id++) {
        const tg_node *node = region->nodes.items[id];
        int count = tg_node_is(node, TG_SEVERAL_RESULTS) ? node->result_count : 1;
        f->slots[id] = (slot){TG_NEW(&f->arena, tg_tensor *, count), count, id};
        for (int i = 0; i < node->in_count; i++) f->slots[node->in[i]->id].last_use = id;
        most_operands = tg_max(most_operands, node->in_count);
    }
    for (int i = 0; i < region->outputs.count; i++)
        f->slots[region->outputs.items[i].value->id].last_use = region->nodes.count;
    f->operands = TG_NEW(&f->arena, tg_tensor *, most_operands);
}

static void count_work(const tg_evaluator *e, const tg_node *node, tg_tensor *const *operands) {
    enum { NODE_CYCLES = 500, ELEMENT_CYCLES = 50 };
    int64_t elements = 0;
    for (int i = 0; i < node->in_count; i++) elements += tg_min(tg_tensor_element_count(operands[i]), INT32_MAX);
    if (!tg_watch_allows(e->watch, NODE_CYCLES + ELEMENT_CYCLES * tg_min(elements, INT32_MAX), &e->trap->error))
        tg_rethrow(e->trap);
}

static void run_node(frame *f, const tg_node *node) {
    slot *own = &f->slots[node->id];
    if (node->op == TG_OP_RESULT) {
        own->results[0] = tg_tensor_retain(f->slots[node->in[0]->id].results[node->ints[0]]);
    } else if (node->op != TG_OP_INPUT) {
        for (int i = 0; i < node->in_count; i++) f->operands[i] = f->slots[node->in[i]->id].results[0];
        if (f->evaluator->watch) count_work(f->evaluator, node, f->operands);
        tg_eval_node(f->evaluator, node, f->operands, own->results);
        if (f->evaluator->on_node) f->evaluator->on_node(f->evaluator->on_node_user, node, f->operands, own->results);
    }
    for (int i = 0; i < node->in_count; i++)
        if (f->slots[node->in[i]->id].last_use == node->id) empty_slot(&f->slots[node->in[i]->id]);
    if (own->last_use == node->id) empty_slot(own);
}

static void run_region(void *argument) {
    frame *f = argument;
    const tg_region *region = f->region;
    make_slots(f);
    for (int i = 0; i < region->inputs.count; i++) {
        f->slots[region->inputs.items[i]->id].results[0] = tg_tensor_retain(f->inputs[i]);
        if (region->parent) bind_sizes(f->evaluator, region->inputs.items[i], &f->inputs[i]);
    }
    for (int id = 0; id < region->nodes.count; id++) run_node(f, region->nodes.items[id]);
    for (int i = 0; i < region->outputs.count; i++)
        f->outputs[i] = tg_tensor_retain(f->slots[region->outputs.items[i].value->id].results[0]);
}

void tg_eval_region(const tg_evaluator *evaluator, const tg_region *region, tg_tensor *const *inputs,
                    tg_tensor **out_outputs) {
    frame f = {.evaluator = evaluator, .region = region, .inputs = inputs, .outputs = out_outputs};
    tg_arena_init(&f.arena, evaluator->allocator, evaluator->trap);
    tg_status status = tg_try(evaluator->trap, run_region, &f);
    for (int id = 0; f.slots && id < region->nodes.count; id++) empty_slot(&f.slots[id]);
    tg_arena_deinit(&f.arena);
    if (status != TG_OK) tg_rethrow(evaluator->trap);
}
