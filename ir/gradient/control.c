/* The gradients of cond and while. Each builds the forward region again inside the backward one, so a loop keeps only
 * its loop values from each round, and of those only the ones that the gradient turns out to need. */
#include "ir/flow.h"
#include "ir/gradient/rules.h"
#include "ir/recompute.h"
#include "ir/shape/shape.h"

/* A region, built again so that it can be differentiated by itself. */
typedef struct rerun {
    tg_id_span span;
    tg_node **inputs;
    tg_nodes outputs;
} rerun;

static rerun run_again(tg_builder *b, const tg_region *region, tg_node *const *operands) {
    rerun r = {.inputs = TG_NEW(&b->module->arena, tg_node *, region->inputs.count)};
    for (int i = 0; i < region->inputs.count; i++) { /* a node of its own, since two operands may be one */
        tg_node copy = {.op = TG_OP_RESHAPE, .type = operands[i]->type, .in = &operands[i], .in_count = 1};
        r.inputs[i] = tg_has_gradient(copy.type.dtype) ? tg_node_add(b, &copy) : operands[i];
    }
    r.span.begin = b->region->nodes.count;
    r.outputs = tg_recompute(b, region, r.inputs);
    r.span.end = b->region->nodes.count;
    return r;
}

/* The gradients of the inputs that are wanted, and then of the step's sources. Some may be NULL. */
static tg_nodes pull_rerun(tg_builder *b, const tg_region_step *step, const rerun *r, tg_node *const *seeds,
                           const bool *is_wanted) {
    TG_LIST(tg_source) sources = {0};
    for (int i = 1; i < step->node->in_count; i++)
        if (is_wanted[i]) TG_PUSH(&b->module->arena, &sources, (tg_source){.node = r->inputs[i - 1]});
    for (int i = 0; i < step->source_count; i++) TG_PUSH(&b->module->arena, &sources, step->sources[i]);
    tg_differentiation request = {r->outputs, seeds, sources.items, sources.count, &r->span, 1, NULL};
    return tg_nodes_of(b, sources.count, tg_differentiate(b, &request));
}

/* The operands that are wanted, and then the sources, as zeros. */
static tg_nodes zero_gradients(tg_builder *b, const tg_region_step *step, const bool *is_wanted) {
    tg_nodes zeros = {0};
    for (int i = 0; i < step->node->in_count + step->source_count; i++) {
        if (i < step->node->in_count && !is_wanted[i]) continue;
        tg_type type = i < step->node->in_count ? step->node->in[i]->type
                                                : tg_source_type(b, step->sources[i - step->node->in_count]);
        TG_PUSH(&b->module->arena, &zeros, tg_build_zeros(b, &type));
    }
    return zeros;
}

static tg_node **spread(const tg_region_step *step, const bool *is_wanted, tg_node *const *gradients) {
    const tg_node *node = step->node;
    tg_node **all = TG_NEW(&step->b->module->arena, tg_node *, node->in_count + step->source_count);
    for (int i = 0; i < node->in_count; i++)
        if (is_wanted[i]) all[i] = tg_build_reshape(step->b, *gradients++, &node->in[i]->type.shape);
    for (int i = 0; i < step->source_count; i++) all[node->in_count + i] = *gradients++;
    return all;
}

static tg_nodes pull_branch(tg_builder *b, const tg_region_step *step, int branch) {
    rerun r = run_again(b, step->node->regions[branch], step->node->in + 1);
    tg_nodes gradients = pull_rerun(b, step, &r, step->seeds, step->is_active),
             zeros = zero_gradients(b, step, step->is_active);
    for (int i = 0; i < zeros.count && i < gradients.count; i++)
        if (gradients.items[i]) zeros.items[i] = tg_build_reshape(b, gradients.items[i], &zeros.items[i]->type.shape);
    return zeros;
}

static tg_nodes pull_if_true(tg_builder *b, void *step, tg_node *const *arguments) {
    (void)arguments;
    return pull_branch(b, step, 0);
}

static tg_nodes pull_if_false(tg_builder *b, void *step, tg_node *const *arguments) {
    (void)arguments;
    return pull_branch(b, step, 1);
}

tg_node **tg_pull_cond(const tg_region_step *step) {
    return spread(step, step->is_active,
                  tg_flow_branch(step->b, step->node->in[0], pull_if_true, pull_if_false, (void *)step).items);
}

typedef struct loop {
    const tg_region_step *step;
    const tg_region *body;
    int carried, piece_count, gradient_count;
    uint32_t *varying_axes; /* of each loop value */
    bool *is_wanted;        /* by operand */
    tg_nodes history;       /* for each loop value, its elements in every round, and then its sizes in every round */
} loop;

static tg_nodes first_value(tg_builder *b, void *user, tg_node *const *values) {
    (void)user;
    return TG_NODES(b, values[0]);
}

static tg_nodes with_invariants(tg_builder *b, const loop *l, tg_node *const *carried) {
    const tg_node *node = l->step->node;
    tg_nodes inputs = tg_nodes_of(b, l->carried, carried);
    tg_nodes_append(b, &inputs, tg_nodes_of(b, node->in_count - 1 - l->carried, node->in + 1 + l->carried));
    return inputs;
}

static tg_shape one_round_of(tg_builder *b, const tg_shape *shape) {
    tg_shape round = {1, {tg_fixed_size(b, 1)}};
    tg_append_dims(b, &round, shape, 0, shape->rank);
    return round;
}

/* Its loop values are the predicate, the original's, and a count of rounds. */
static tg_nodes recording_round(tg_builder *b, void *user, tg_node *const *values) {
    const loop *l = user;
    tg_arena *arena = &b->module->arena;
    tg_nodes next = tg_recompute(b, l->body, with_invariants(b, l, values + 1).items);
    next.count = 1 + l->carried;
    tg_node *rounds = values[1 + l->carried];
    TG_PUSH(arena, &next, tg_build_binary(b, TG_OP_ADD, rounds, like(b, rounds, 1)));
    for (int i = 0; i < l->carried; i++) {
        const tg_shape *shape = &values[1 + i]->type.shape;
        tg_shape kept =
            l->varying_axes[i] ? (tg_shape){1, {tg_shape_elements(&b->module->sizes, shape)}} : one_round_of(b, shape);
        TG_PUSH(arena, &next, tg_build_reshape(b, values[1 + i], &kept));
        TG_PUSH(arena, &next, tg_build_sizes(b, shape->rank, shape->dims));
    }
    return next;
}

/* Returns the number of rounds. */
static tg_node *record_history(loop *l) {
    tg_builder *b = l->step->b;
    tg_nodes initial = tg_nodes_of(b, 1 + l->carried, l->step->node->in);
    TG_PUSH(&b->module->arena, &initial, tg_build_scalar(b, TG_I64, 0));
    uint32_t *varying_axes = TG_NEW(&b->module->arena, uint32_t, initial.count);
    for (int i = 0; i < l->carried; i++) varying_axes[1 + i] = l->varying_axes[i];
    tg_nodes results = tg_flow_while(b, &(tg_flow_loop){initial, varying_axes, first_value, recording_round, l});
    l->history = tg_nodes_of(b, 2 * l->carried, results.items + initial.count);
    return results.items[initial.count - 1];
}

/* The `count` rows before `*end`, which then moves back over them. */
static tg_node *take_last(tg_builder *b, tg_node *rows, tg_node **end, tg_size count) {
    *end = tg_build_binary(b, TG_OP_SUB, *end, tg_build_size(b, count));
    return tg_build_take(b, rows, 0, tg_build_bind_count(b, *end), count, 1);
}

static tg_node *recall(tg_builder *b, const loop *l, int index, tg_size round, tg_node **end) {
    tg_sizes *sizes = &b->module->sizes;
    tg_node *const *kept = &l->history.items[(size_t)index * 2];
    tg_shape shape = l->body->inputs.items[index]->type.shape;
    if (!l->varying_axes[index])
        return tg_build_reshape(b, tg_build_take(b, kept[0], 0, round, tg_fixed_size(b, 1), 1), &shape);
    for (int axis = 0; axis < shape.rank; axis++) {
        if (!(l->varying_axes[index] >> axis & 1)) continue;
        tg_size position =
            tg_size_add(sizes, tg_size_mul(sizes, round, tg_fixed_size(b, shape.rank)), tg_fixed_size(b, axis));
        shape.dims[axis] = tg_build_bind_count(b, tg_build_gather(b, kept[1], tg_build_size(b, position), 0, 0));
    }
    return tg_build_reshape(b, take_last(b, kept[0], end, tg_shape_elements(sizes, &shape)), &shape);
}

static tg_nodes rounds_remain(tg_builder *b, void *user, tg_node *const *values) {
    (void)user;
    return TG_NODES(b, tg_build_binary(b, TG_OP_LT, like(b, values[0], 0), values[0]));
}

/* Its loop values are the rounds that remain; the gradients so far; and for each result, where the part of its history
 * or of its pieces that remains ends. */
static tg_nodes backward_round(tg_builder *b, void *user, tg_node *const *values) {
    const loop *l = user;
    tg_arena *arena = &b->module->arena;
    tg_nodes next = tg_nodes_of(b, 1 + l->gradient_count + l->carried + l->piece_count, values);
    tg_node **gradients = next.items + 1, **ends = gradients + l->gradient_count;
    next.items[0] = tg_build_binary(b, TG_OP_SUB, values[0], like(b, values[0], 1));
    tg_size round = tg_build_bind_count(b, next.items[0]);
    tg_node **carried = TG_NEW(arena, tg_node *, l->carried),
            **seeds = TG_NEW(arena, tg_node *, l->body->outputs.count);
    for (int i = 0; i < l->carried; i++) carried[i] = recall(b, l, i, round, &ends[i]);
    rerun r = run_again(b, l->body, with_invariants(b, l, carried).items);

    int carried_gradients = 0;
    for (int i = 0; i < l->carried + l->piece_count; i++)
        if (i < l->carried && l->is_wanted[1 + i])
            seeds[1 + i] = gradients[carried_gradients++];
        else if (i >= l->carried && l->step->seeds[i])
            seeds[1 + i] = take_last(b, l->step->seeds[i], &ends[i], r.outputs.items[1 + i]->type.shape.dims[0]);
    tg_nodes pulled = pull_rerun(b, l->step, &r, seeds, l->is_wanted);
    for (int i = 0, at = 0; i < l->carried; i++) {
        if (!l->is_wanted[1 + i]) continue;
        gradients[at] = pulled.items[at] ? tg_build_reshape(b, pulled.items[at], &carried[i]->type.shape)
                                         : tg_build_zeros(b, &carried[i]->type);
        at++;
    }
    for (int i = carried_gradients; i < pulled.count; i++)
        gradients[i] = tg_accumulate(b, gradients[i], pulled.items[i]);
    return next;
}

static loop describe_loop(const tg_region_step *step) {
    tg_arena *arena = &step->b->module->arena;
    const tg_node *node = step->node;
    int carried = (int)node->ints[0];
    loop l = {.step = step,
              .body = node->regions[0],
              .carried = carried,
              .piece_count = node->result_count - carried,
              .varying_axes = TG_NEW(arena, uint32_t, carried),
              .is_wanted = tg_arena_copy(arena, step->is_active, (size_t)node->in_count * sizeof(bool))};
    for (int i = 0; i < carried; i++) {
        const tg_node *input = l.body->inputs.items[i];
        l.is_wanted[1 + i] = tg_has_gradient(input->type.dtype);
        for (int axis = 0; axis < input->type.shape.rank; axis++) {
            const tg_node *binder = tg_binder_of(l.body, input->type.shape.dims[axis]);
            l.varying_axes[i] |= (uint32_t)(binder && binder->region == l.body) << axis;
        }
    }
    return l;
}

tg_node **tg_pull_while(const tg_region_step *step) {
    tg_builder *b = step->b;
    tg_arena *arena = &b->module->arena;
    loop l = describe_loop(step);
    tg_nodes initial = TG_NODES(b, record_history(&l));
    tg_nodes_append(b, &initial, zero_gradients(b, step, l.is_wanted));
    l.gradient_count = initial.count - 1;
    uint32_t *varying_axes = TG_NEW(arena, uint32_t, initial.count + step->node->result_count);
    for (int i = 0, at = 1; i < step->node->result_count; i++) {
        const tg_type *type = &step->node->results[i];
        TG_PUSH(arena, &initial,
                tg_build_size(b, (i < l.carried ? &l.history.items[(size_t)i * 2]->type : type)->shape.dims[0]));
        if (i >= l.carried || !l.is_wanted[1 + i]) continue;
        initial.items[at] = step->seeds[i] ? step->seeds[i] : tg_build_zeros(b, type);
        varying_axes[at++] = l.varying_axes[i];
    }
    return spread(step, l.is_wanted,
                  tg_flow_while(b, &(tg_flow_loop){initial, varying_axes, rounds_remain, backward_round, &l}).items +
                      1);
}
