/* A loop is built on the assumption that its symbolic sizes stay as they are, which keeps every equality in the usual
 * case. If the body proves that wrong, the region is dropped and the body is built again. */
#include "ir/flow.h"

#include "ir/blank.h"
#include "ir/build.h"
#include "ir/capture.h"
#include "ir/compound.h"
#include "ir/shape/shape.h"
#include "ir/state.h"

tg_nodes tg_nodes_of(tg_builder *b, int count, tg_node *const *nodes) {
    tg_nodes list = {0};
    for (int i = 0; i < count; i++) TG_PUSH(&b->module->arena, &list, nodes[i]);
    return list;
}

void tg_nodes_append(tg_builder *b, tg_nodes *list, tg_nodes more) {
    for (int i = 0; i < more.count; i++) TG_PUSH(&b->module->arena, list, more.items[i]);
}

static tg_builder within(const tg_builder *b, tg_region *region) { return (tg_builder){b->module, region, b->origin}; }

/* Whatever a block blames, the nodes that follow it belong to the op. */
static tg_nodes run_block(tg_builder *b, tg_region *region, tg_block *block, void *user, tg_node *const *arguments) {
    tg_builder outer = *b;
    b->region = region;
    tg_nodes results = block(b, user, arguments);
    *b = outer;
    return results;
}

static tg_variable *variable_of(const tg_builder *b, const tg_frame_variable *followed) {
    return b->module->variables.items[followed->index].variable;
}

void tg_expect_predicate(tg_builder *b, const tg_node *predicate) {
    if (predicate->type.dtype != TG_BOOL || predicate->type.shape.rank != 0)
        tg_fail(b, TG_INVALID_ARGUMENT, "the predicate must be bool[], not %s",
                tg_type_string(&b->module->arena, &predicate->type));
}

static bool gives_shape(const tg_node *rows, const tg_node *blank) {
    return tg_is_blank(blank) && !tg_is_blank(rows) && rows->type.shape.rank > 0;
}

/* `rows` are what `region` gives. Sizes that only it knows become 0. */
static tg_node *shape_blank(tg_builder *b, const tg_node *blank, const tg_node *rows, const tg_region *region) {
    tg_shape shape = rows->type.shape;
    for (int axis = 1; axis < shape.rank; axis++)
        if (!tg_is_bound_outside(region, shape.dims[axis])) shape.dims[axis] = tg_size_constant(&b->module->sizes, 0);
    return tg_build_zero_rows(b, blank, shape);
}

static const char *form_string(tg_builder *b, const tg_node *x) {
    tg_form form = tg_form_of(&b->module->sizes, x);
    return tg_form_string(&b->module->arena, &form);
}

typedef TG_LIST(tg_variable *) variables;

static variables assigned_in_either(tg_builder *b, tg_region *const *branches) {
    variables assigned = {0};
    for (int side = 0; side < 2; side++)
        for (int i = 0; i < branches[side]->frame->variables.count; i++) {
            const tg_frame_variable *followed = branches[side]->frame->variables.items[i];
            if (!side || !tg_map_get(&branches[0]->frame->variables_by_index, &followed->index, sizeof followed->index))
                TG_PUSH(&b->module->arena, &assigned, variable_of(b, followed));
        }
    return assigned;
}

tg_nodes tg_flow_branch(tg_builder *b, tg_node *predicate, tg_block *if_true, tg_block *if_false, void *user) {
    tg_expect_predicate(b, predicate);
    tg_region *branches[2];
    for (int side = 0; side < 2; side++) branches[side] = tg_open_region(b);
    for (int side = 0; side < 2; side++) branches[side]->frame->twin = branches[!side];
    tg_nodes values[2];
    for (int side = 0; side < 2; side++)
        values[side] = run_block(b, branches[side], side ? if_false : if_true, user, NULL);
    int count = values[0].count;
    if (count != values[1].count)
        tg_fail(b, TG_INVALID_ARGUMENT, "one branch has %d results and the other %d", count, values[1].count);

    tg_nodes like = values[0];
    for (int i = 0; i < count; i++)
        if (!tg_same_layout(like.items[i], values[1].items[i]))
            tg_fail(b, TG_INVALID_ARGUMENT, "result %d is %s in one branch and %s in the other", i,
                    form_string(b, like.items[i]), form_string(b, values[1].items[i]));
    for (int side = 0; side < 2; side++) values[side] = tg_flatten(b, values[side]);
    count = values[0].count;

    variables assigned = assigned_in_either(b, branches);
    for (int side = 0; side < 2; side++) {
        tg_builder inner = within(b, branches[side]);
        for (int i = 0; i < count; i++) {
            tg_node *own = values[side].items[i], *other = values[!side].items[i];
            tg_region_add_output(&inner, NULL,
                                 gives_shape(other, own) ? shape_blank(&inner, own, other, branches[!side]) : own);
        }
        for (int i = 0; i < assigned.count; i++)
            tg_region_add_output(&inner, NULL, tg_build_read(&inner, assigned.items[i]));
    }
    tg_nodes operands = TG_NODES(b, predicate), results = {0};
    tg_nodes_append(b, &operands, tg_close_region(branches[0]));
    tg_close_region(branches[1]);
    tg_node *cond = tg_build_cond(b, operands.count, operands.items, branches[0], branches[1]);
    for (int i = 0; i < count; i++) TG_PUSH(&b->module->arena, &results, tg_build_result(b, cond, i));
    for (int i = 0; i < assigned.count; i++) tg_build_assign(b, assigned.items[i], tg_build_result(b, cond, count + i));
    return tg_unflatten(b, like, results);
}

tg_nodes tg_flow_cond(tg_builder *b, tg_node *predicate, tg_block *if_true, tg_block *if_false, void *user) {
    tg_expect_predicate(b, predicate);
    if (!predicate->known || !predicate->known_is_exact || !tg_size_is_constant(predicate->known[0]))
        return tg_flow_branch(b, predicate, if_true, if_false, user);
    return run_block(b, b->region, predicate->known[0]->value ? if_true : if_false, user, NULL);
}

tg_node *tg_flow_test(tg_builder *b, const tg_flow_loop *loop, tg_node *const *values) {
    tg_nodes given = run_block(b, b->region, loop->condition, loop->user, values);
    if (given.count != 1) tg_fail(b, TG_INVALID_ARGUMENT, "the condition must give 1 value, not %d", given.count);
    tg_expect_predicate(b, given.items[0]);
    return given.items[0];
}

/* The axes on which `next` may differ from `first`. Throws if it must not. */
static uint32_t changed_axes(tg_builder *b, int index, const tg_type *first, const tg_type *next, uint32_t declared) {
    uint32_t changed = 0;
    const char *problem = NULL;
    if (first->dtype != next->dtype || first->shape.rank != next->shape.rank) problem = "its dtype and rank must stay";
    for (int axis = 0; !problem && axis < first->shape.rank; axis++) {
        if (tg_holds(b, first->shape.dims[axis], TG_EQUAL, next->shape.dims[axis])) continue;
        changed |= 1u << axis;
        if (tg_size_is_constant(first->shape.dims[axis]) && !(declared >> axis & 1))
            problem = "declare the sizes that may change in shape_invariants";
    }
    if (problem)
        tg_fail(b, TG_INVALID_ARGUMENT, "loop value %d enters as %s but is %s after a round: %s", index,
                tg_type_string(&b->module->arena, first), tg_type_string(&b->module->arena, next), problem);
    return changed;
}

static uint32_t declared_axes(const tg_flow_loop *loop, int index) {
    return loop->varying_axes ? loop->varying_axes[index] : 0;
}

static tg_nodes run_body(tg_builder *b, tg_region *region, const tg_flow_loop *loop, tg_node *const *values) {
    tg_nodes results = run_block(b, region, loop->body, loop->user, values);
    if (results.count < loop->initial.count)
        tg_fail(b, TG_INVALID_ARGUMENT, "the body gives %d values for %d loop values", results.count,
                loop->initial.count);
    for (int i = 0; i < loop->initial.count; i++)
        if (!tg_same_layout(loop->initial.items[i], results.items[i]))
            tg_fail(b, TG_INVALID_ARGUMENT, "loop value %d enters as %s but is %s after a round", i,
                    form_string(b, loop->initial.items[i]), form_string(b, results.items[i]));
    return results;
}

tg_nodes tg_flow_round(tg_builder *b, const tg_flow_loop *loop, tg_node *const *values) {
    tg_nodes results = run_body(b, b->region, loop, values);
    for (int i = 0; i < loop->initial.count; i++)
        if (tg_layout_of(results.items[i]) == TG_DENSE && !tg_is_blank(loop->initial.items[i]))
            changed_axes(b, i, &loop->initial.items[i]->type, &results.items[i]->type, declared_axes(loop, i));
    return results;
}

/* What is assumed of a loop's values, and the body that was built on that. */
typedef struct loop_body {
    tg_nodes initial;
    uint32_t *varying_axes;
    tg_region *region;
    tg_nodes inputs, results;
} loop_body;

static void build_body(tg_builder *b, const tg_flow_loop *loop, loop_body *body) {
    body->region = tg_open_region(b);
    body->inputs = (tg_nodes){0};
    tg_builder inner = within(b, body->region);
    for (int i = 0; i < body->initial.count; i++) {
        tg_type type = body->initial.items[i]->type;
        for (int axis = 0; axis < type.shape.rank; axis++)
            if (body->varying_axes[i] >> axis & 1) type.shape.dims[axis] = tg_size_symbol(&b->module->sizes, NULL);
        TG_PUSH(&b->module->arena, &body->inputs, tg_build_input(&inner, NULL, &type));
    }
    body->results = run_body(b, body->region, loop, body->inputs.items);
}

/* Returns whether what was assumed of a loop value had to change. */
static bool learn(tg_builder *b, loop_body *body, int index) {
    tg_node **first = &body->initial.items[index], *next = body->results.items[index];
    uint32_t *varying = &body->varying_axes[index], before = *varying;
    bool takes_shape = gives_shape(next, *first);
    if (takes_shape) {
        *first = shape_blank(b, *first, next, body->region);
        for (int axis = 1; axis < next->type.shape.rank; axis++)
            *varying |= (uint32_t)!tg_is_bound_outside(body->region, next->type.shape.dims[axis]) << axis;
    }
    tg_builder inner = within(b, body->region);
    *varying |= changed_axes(&inner, index, &(*first)->type, &next->type, *varying);
    return takes_shape || *varying != before;
}

static loop_body build_stable_body(tg_builder *b, const tg_flow_loop *loop) {
    int count = loop->initial.count;
    loop_body body = {.initial = tg_nodes_of(b, count, loop->initial.items),
                      .varying_axes = TG_NEW(&b->module->arena, uint32_t, count)};
    for (int i = 0; i < count; i++) {
        const tg_shape *shape = &body.initial.items[i]->type.shape;
        for (int axis = 0; axis < shape->rank; axis++)
            if (tg_size_is_constant(shape->dims[axis])) body.varying_axes[i] |= declared_axes(loop, i) & 1u << axis;
    }
    for (bool has_learnt = true; has_learnt;) {
        build_body(b, loop, &body);
        has_learnt = false;
        for (int i = 0; i < count; i++) has_learnt |= learn(b, &body, i);
    }
    return body;
}

/* Inputs were added as they were needed, but the primitive takes them in an order. */
static void put_inputs_first(tg_builder *b, tg_region *region, tg_nodes inputs) {
    tg_nodes ordered = tg_nodes_of(b, inputs.count, inputs.items);
    for (int id = 0; id < region->nodes.count; id++)
        if (region->nodes.items[id]->op != TG_OP_INPUT) TG_PUSH(&b->module->arena, &ordered, region->nodes.items[id]);
    for (int id = 0; id < ordered.count; id++) {
        ordered.items[id]->id = id;
        region->nodes.items[id] = ordered.items[id];
        if (id < inputs.count) region->inputs.items[id] = ordered.items[id];
    }
}

/* Makes operands of the variables that the body has assigned, or else of those that it has only read. */
static variables pass_variables(tg_builder *b, loop_body *body, tg_nodes *operands, bool assigned) {
    tg_arena *arena = &b->module->arena;
    const tg_region_frame *frame = body->region->frame;
    variables passed = {0};
    for (int i = 0; i < frame->variables.count; i++) {
        const tg_frame_variable *followed = frame->variables.items[i];
        if ((followed->current != followed->input) != assigned) continue;
        TG_PUSH(arena, &passed, variable_of(b, followed));
        TG_PUSH(arena, &body->inputs, followed->input);
        TG_PUSH(arena, operands, tg_build_read(b, variable_of(b, followed)));
    }
    return passed;
}

static tg_nodes loop_over_dense(tg_builder *b, const tg_flow_loop *loop, tg_node *first_test) {
    int count = loop->initial.count;
    loop_body body = build_stable_body(b, loop);
    tg_builder inner = within(b, body.region);
    tg_region_add_output(&inner, NULL, tg_flow_test(&inner, loop, body.results.items));
    for (int i = 0; i < count; i++) tg_region_add_output(&inner, NULL, body.results.items[i]);

    tg_nodes operands = TG_NODES(b, first_test), results = {0};
    tg_nodes_append(b, &operands, body.initial);
    variables assigned = pass_variables(b, &body, &operands, true);
    for (int i = 0; i < assigned.count; i++)
        tg_region_add_output(&inner, NULL, tg_build_read(&inner, assigned.items[i]));
    for (int i = count; i < body.results.count; i++) tg_region_add_output(&inner, NULL, body.results.items[i]);
    pass_variables(b, &body, &operands, false);
    tg_nodes_append(b, &body.inputs, body.region->frame->inputs);
    tg_nodes_append(b, &operands, tg_close_region(body.region));
    put_inputs_first(b, body.region, body.inputs);

    tg_node *node = tg_build_while(b, operands.count, operands.items, count + assigned.count, body.region);
    for (int i = 0; i < body.results.count; i++)
        TG_PUSH(&b->module->arena, &results, tg_build_result(b, node, i < count ? i : i + assigned.count));
    for (int i = 0; i < assigned.count; i++) tg_build_assign(b, assigned.items[i], tg_build_result(b, node, count + i));
    return results;
}

/* A loop over ragged or sparse values, as one over their parts. */
typedef struct loop_over_parts {
    const tg_flow_loop *whole;
    int part_count;
} loop_over_parts;

static tg_nodes whole_values(tg_builder *b, const loop_over_parts *loop, tg_node *const *parts) {
    return tg_unflatten(b, loop->whole->initial, tg_nodes_of(b, loop->part_count, parts));
}

static tg_nodes test_parts(tg_builder *b, void *user, tg_node *const *parts) {
    const loop_over_parts *loop = user;
    return loop->whole->condition(b, loop->whole->user, whole_values(b, loop, parts).items);
}

static tg_nodes step_parts(tg_builder *b, void *user, tg_node *const *parts) {
    const loop_over_parts *loop = user;
    tg_nodes results = run_body(b, b->region, loop->whole, whole_values(b, loop, parts).items);
    for (int i = loop->whole->initial.count; i < results.count; i++)
        if (tg_layout_of(results.items[i]) != TG_DENSE)
            tg_fail(b, TG_UNSUPPORTED, "a round cannot give %s", form_string(b, results.items[i]));
    return tg_flatten(b, results);
}

tg_nodes tg_flow_while_from(tg_builder *b, const tg_flow_loop *loop, tg_node *first_test) {
    tg_nodes parts = tg_flatten(b, loop->initial);
    if (parts.count == loop->initial.count) return loop_over_dense(b, loop, first_test);
    uint32_t *varying_axes = TG_NEW(&b->module->arena, uint32_t, parts.count), *next = varying_axes;
    for (int i = 0; i < loop->initial.count; i++) {
        tg_node *value = loop->initial.items[i];
        int count = tg_flatten(b, TG_NODES(b, value)).count;
        for (int part = 0; part < count; part++)
            *next++ = count == 1 ? declared_axes(loop, i) : !(tg_is_sparse(value) && part == TG_DENSE_SHAPE);
    }
    tg_flow_loop flat = {parts, varying_axes, test_parts, step_parts, &(loop_over_parts){loop, parts.count}};
    return tg_unflatten(b, loop->initial, loop_over_dense(b, &flat, first_test));
}

tg_nodes tg_flow_while(tg_builder *b, const tg_flow_loop *loop) {
    return tg_flow_while_from(b, loop, tg_flow_test(b, loop, loop->initial.items));
}
