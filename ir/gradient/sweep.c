/* One sweep forward finds the nodes that follow from a source, and one backward gives each of them its gradient. */
#include "ir/capture.h"
#include "ir/gradient/rules.h"
#include "ir/recompute.h"

static tg_gradient_rule *const rules[TG_OP_COUNT] = {
    [TG_OP_RESHAPE] = tg_pull_reshape,
    [TG_OP_TRANSPOSE] = tg_pull_transpose,
    [TG_OP_BROADCAST] = tg_pull_broadcast,
    [TG_OP_SLICE] = tg_pull_slice,
    [TG_OP_PAD] = tg_pull_pad,
    [TG_OP_CONCAT] = tg_pull_concat,
    [TG_OP_WINDOW] = tg_pull_window,
    [TG_OP_GATHER] = tg_pull_gather,
    [TG_OP_SCATTER] = tg_pull_scatter,
    [TG_OP_SCAN] = tg_pull_scan,
    [TG_OP_SEGMENT_REDUCE] = tg_pull_reduce,
    [TG_OP_EXPAND] = tg_pull_expand,
    [TG_OP_SEGMENT_SCAN] = tg_pull_scan,
    [TG_OP_REDUCE_SUM] = tg_pull_reduce,
    [TG_OP_REDUCE_PROD] = tg_pull_reduce,
    [TG_OP_REDUCE_MAX] = tg_pull_reduce,
    [TG_OP_REDUCE_MIN] = tg_pull_reduce,
    [TG_OP_CONTRACT] = tg_pull_contract,
};

/* Sources by what identifies them: a variable, a constant's tensor, or a node. */
typedef struct source_index {
    const tg_differentiation *request;
    tg_map first_with_key;
    bool any_variable;
} source_index;

static const void *key_of_node(const tg_node *node) {
    return node->op == TG_OP_CONSTANT ? (const void *)node->tensor
           : node->variable           ? (const void *)node->variable
                                      : node;
}

static const void *key_of_source(tg_builder *b, tg_source source) {
    if (source.variable) return source.variable;
    return source.node->op == TG_OP_CONSTANT ? key_of_node(source.node) : tg_capture(b, source.node);
}

static source_index index_sources(tg_builder *b, const tg_differentiation *request, bool any_variable) {
    source_index index = {.request = request, .any_variable = any_variable};
    for (int i = request->source_count - 1; i >= 0; i--) {
        const void *key = key_of_source(b, request->sources[i]);
        *tg_map_at(&b->module->arena, &index.first_with_key, (const void *)&key, sizeof key) =
            (void *)&request->sources[i];
    }
    return index;
}

/* -1 if it is none. */
static int find_source(const source_index *index, const void *key) {
    const tg_source *source = tg_map_get(&index->first_with_key, (const void *)&key, sizeof key);
    return source ? (int)(source - index->request->sources) : -1;
}

/* Marks in `out_used`, which may be NULL, the sources that are in the node's regions. */
static bool holds_source(const source_index *index, const tg_node *owner, bool *out_used) {
    bool holds = false;
    for (int i = 0; i < owner->region_count; i++)
        for (int id = 0; id < owner->regions[i]->nodes.count; id++) {
            const tg_node *node = owner->regions[i]->nodes.items[id];
            int source = node->op == TG_OP_CONSTANT || node->variable ? find_source(index, key_of_node(node)) : -1;
            if (source >= 0 && out_used) out_used[source] = true;
            holds |= holds_source(index, node, out_used) || source >= 0 || (node->variable && index->any_variable);
        }
    return holds;
}

static bool *find_spanned(tg_builder *b, const tg_differentiation *request) {
    int count = b->region->nodes.count;
    bool *is_spanned = TG_NEW(&b->module->arena, bool, count);
    for (const tg_id_span *span = request->spans; span < request->spans + request->span_count; span++)
        for (int id = span->begin; id < span->end && id < count; id++) is_spanned[id] = true;
    return is_spanned;
}

/* The operands that a gradient may reach. Of a mark's, those are its inputs. */
static tg_id_span passing_operands(const tg_node *node) {
    if (node->op != TG_OP_MARK) return (tg_id_span){0, node->in_count};
    return (tg_id_span){node->result_count,
                        node->region_count ? node->result_count + node->regions[0]->outputs.count : node->in_count};
}

static bool *find_active(tg_builder *b, const source_index *index, const bool *is_spanned, int count) {
    bool *is_active = TG_NEW(&b->module->arena, bool, count);
    for (int id = 0; id < count; id++) {
        const tg_node *node = b->region->nodes.items[id];
        if (!tg_node_is(node, TG_SEVERAL_RESULTS) && !tg_has_gradient(node->type.dtype)) continue;
        bool is_source = find_source(index, key_of_node(node)) >= 0 || (node->variable && index->any_variable);
        is_active[id] = is_source && (is_spanned[id] || !node->variable);
        if (!is_spanned[id]) continue;
        tg_id_span operands = passing_operands(node);
        for (int i = operands.begin; i < operands.end; i++) is_active[id] |= is_active[node->in[i]->id];
        is_active[id] |= node->op != TG_OP_MARK && holds_source(index, node, NULL);
    }
    return is_active;
}

static tg_builder forward_builder(const tg_builder *b, const tg_differentiation *request) {
    return (tg_builder){b->module, request->region ? request->region : b->region, b->origin};
}

bool *tg_find_active(tg_builder *backward, const tg_differentiation *request, bool any_variable) {
    tg_builder forward = forward_builder(backward, request), *b = &forward;
    source_index index = index_sources(b, request, any_variable);
    return find_active(b, &index, find_spanned(b, request), b->region->nodes.count);
}

typedef struct sweep {
    tg_builder b;
    source_index index;
    const bool *is_spanned, *is_active;
    tg_node **gradients;  /* by id */
    tg_node ***seeds;     /* by id, for a node that has several results */
    tg_node **of_sources; /* by source */
} sweep;

static void pass_to(sweep *s, const tg_node *node, tg_node *gradient) {
    if (!gradient || !s->is_active[node->id]) return;
    s->gradients[node->id] =
        tg_accumulate(&s->b, s->gradients[node->id], tg_unbroadcast(&s->b, gradient, &node->type.shape));
}

static void pass_to_source(sweep *s, int source, tg_node *gradient) {
    if (source >= 0) s->of_sources[source] = tg_accumulate(&s->b, s->of_sources[source], gradient);
}

static void pull_by_rule(sweep *s, tg_gradient_rule *rule, const tg_node *node, tg_node *result, tg_node *gradient) {
    if (!rule) tg_fail(&s->b, TG_UNSUPPORTED, "has no gradient");
    tg_id_span operands = passing_operands(node);
    for (int i = operands.begin; i < operands.end; i++)
        if (s->is_active[node->in[i]->id])
            pass_to(s, node->in[i],
                    rule(&(tg_pullback){&s->b, node, node->in + operands.begin, result, gradient, i - operands.begin}));
}

static void pull_through_regions(sweep *s, const tg_node *node) {
    tg_arena *arena = &s->b.module->arena;
    const tg_differentiation *request = s->index.request;
    bool *is_used = TG_NEW(arena, bool, request->source_count), *is_active = TG_NEW(arena, bool, node->in_count);
    holds_source(&s->index, node, is_used);
    TG_LIST(tg_source) used = {0};
    for (int i = 0; i < request->source_count; i++)
        if (is_used[i]) TG_PUSH(arena, &used, request->sources[i]);
    for (int i = 0; i < node->in_count; i++) is_active[i] = s->is_active[node->in[i]->id];
    tg_region_step step = {&s->b, node, s->seeds[node->id], is_active, used.items, used.count};
    tg_node **gradients = node->op == TG_OP_COND ? tg_pull_cond(&step) : tg_pull_while(&step);
    for (int i = 0; i < node->in_count; i++) pass_to(s, node->in[i], *gradients++);
    for (int i = 0; i < request->source_count; i++)
        if (is_used[i]) pass_to_source(s, i, *gradients++);
}

static void pull_through_custom_rule(sweep *s, const tg_node *mark) {
    tg_builder *b = &s->b;
    tg_id_span operands = passing_operands(mark);
    tg_nodes inputs = {0};
    for (int i = 0; i < mark->result_count; i++)
        TG_PUSH(&b->module->arena, &inputs,
                s->seeds[mark->id][i] ? s->seeds[mark->id][i] : tg_build_zeros(b, &mark->results[i]));
    for (int i = operands.end; i < mark->in_count; i++) TG_PUSH(&b->module->arena, &inputs, mark->in[i]);
    tg_nodes gradients = tg_recompute(b, mark->regions[0], inputs.items);
    for (int i = 0; i < gradients.count; i++) pass_to(s, mark->in[operands.begin + i], gradients.items[i]);
}

static void pull_through_result(sweep *s, tg_node *result) {
    const tg_node *owner = result->in[0];
    tg_node *gradient = s->gradients[result->id];
    if (owner->op == TG_OP_MARK && !owner->region_count) {
        if (owner->variable) pass_to_source(s, find_source(&s->index, owner->variable), gradient);
        if (owner->rule) pull_by_rule(s, owner->rule, owner, result, gradient);
        return;
    }
    if (!s->seeds[owner->id]) s->seeds[owner->id] = TG_NEW(&s->b.module->arena, tg_node *, owner->result_count);
    tg_node **seed = &s->seeds[owner->id][result->ints[0]];
    *seed = tg_accumulate(&s->b, *seed, gradient);
}

static void pull_through(sweep *s, tg_node *node) {
    tg_node *gradient = s->gradients[node->id];
    if (gradient) pass_to_source(s, find_source(&s->index, key_of_node(node)), gradient);
    if (!s->is_spanned[node->id] || node->in_count == 0 || !(gradient || s->seeds[node->id])) return;
    s->b.origin = node->origin;
    s->b.origin.is_gradient = true;
    if (node->op == TG_OP_RESULT) {
        if (s->is_active[node->in[0]->id]) pull_through_result(s, node);
    } else if (node->op == TG_OP_MARK) {
        pull_through_custom_rule(s, node);
    } else if (node->region_count) {
        pull_through_regions(s, node);
    } else {
        pull_by_rule(s, tg_node_is(node, TG_IS_ELEMENTWISE) ? tg_pull_elementwise : rules[node->op], node, node,
                     gradient);
    }
}

tg_node **tg_differentiate(tg_builder *backward, const tg_differentiation *request) {
    tg_builder forward = forward_builder(backward, request), *b = &forward;
    tg_arena *arena = &b->module->arena;
    sweep s = {.b = *backward,
               .index = index_sources(b, request, false),
               .of_sources = TG_NEW(arena, tg_node *, request->source_count)};
    tg_node **targets = TG_NEW(arena, tg_node *, request->targets.count);
    for (int i = 0; i < request->targets.count; i++) targets[i] = tg_capture(b, request->targets.items[i]);
    int count = b->region->nodes.count;
    s.is_spanned = find_spanned(b, request);
    s.is_active = find_active(b, &s.index, s.is_spanned, count);
    s.gradients = TG_NEW(arena, tg_node *, count);
    s.seeds = TG_NEW(arena, tg_node **, count);
    for (int i = 0; i < request->targets.count; i++)
        if (request->seeds[i])
            pass_to(&s, targets[i], tg_build_reshape(backward, request->seeds[i], &targets[i]->type.shape));
    for (int id = count - 1; id >= 0; id--) pull_through(&s, b->region->nodes.items[id]);
    for (int i = 0; i < request->source_count; i++)
        s.of_sources[i] = s.of_sources[find_source(&s.index, key_of_source(b, request->sources[i]))];
    return s.of_sources;
}
