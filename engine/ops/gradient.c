/* Gradients as ops, for a graph. tape/ does the same for an executor. */
#include "ir/gradient/gradient.h"

#include "engine/ops/ops.h"
#include "engine/typed.h"

static tg_source source_of(tg_node *x) {
    tg_variable *variable = x->op == TG_OP_RESULT ? x->in[0]->variable : NULL;
    return (tg_source){variable ? NULL : x, variable};
}

static tg_source *sources_of(tg_builder *b, const tg_argument *values) {
    tg_source *sources = TG_NEW(&b->module->arena, tg_source, values->count);
    for (int i = 0; i < values->count; i++) sources[i] = source_of(values->nodes[i]);
    return sources;
}

/* A tape's spans each lie between two nodes. With none, every node counts. */
static void choose_spans(tg_builder *b, const tg_argument *bounds, tg_differentiation *request) {
    const tg_region *deepest = bounds->count ? bounds->nodes[0]->region : b->module->main;
    for (int i = 0; i < request->targets.count; i++)
        if (request->targets.items[i]->region->depth > deepest->depth) deepest = request->targets.items[i]->region;
    request->region = (tg_region *)deepest;
    request->span_count = bounds->present ? bounds->count / 2 : 1;
    tg_id_span *spans = TG_NEW(&b->module->arena, tg_id_span, request->span_count);
    if (!bounds->present) spans[0].end = INT32_MAX;
    for (int i = 0; i < bounds->count; i++) {
        if (bounds->nodes[i]->region != deepest || bounds->count % 2)
            tg_fail(b, TG_UNSUPPORTED, "a tape must record in the same branch or loop body as its target");
        *(i % 2 ? &spans[i / 2].end : &spans[i / 2].begin) = bounds->nodes[i]->id;
    }
    request->spans = spans;
}

static bool is_same_source(tg_source x, tg_source y) {
    if (x.variable || y.variable) return x.variable == y.variable;
    return x.node == y.node || (x.node->op == TG_OP_CONSTANT && x.node->tensor == y.node->tensor);
}

/* A tape follows variables, what it watches, and what comes of those. */
static bool *find_followed(tg_builder *b, tg_differentiation request, const tg_argument *watched) {
    const tg_source *sources = request.sources;
    int count = request.source_count;
    request.sources = sources_of(b, watched);
    request.source_count = watched->count;
    const bool *is_active = tg_find_active(b, &request, true);
    bool *is_followed = TG_NEW(&b->module->arena, bool, count);
    for (int i = 0; i < count; i++) {
        const tg_node *node = sources[i].node;
        is_followed[i] = !node || (node->region == request.region && is_active[node->id]);
        for (int j = 0; j < watched->count && !is_followed[i]; j++)
            is_followed[i] = is_same_source(sources[i], request.sources[j]);
    }
    return is_followed;
}

static tg_node **make_seeds(tg_builder *b, const tg_argument *targets, const tg_argument *given) {
    if (given->present && given->count != targets->count)
        tg_reject(b, "there are %d of 'grad_ys' for %d of 'ys'", given->count, targets->count);
    tg_node **seeds = TG_NEW(&b->module->arena, tg_node *, targets->count);
    for (int i = 0; i < targets->count; i++) {
        const tg_type *type = &targets->nodes[i]->type;
        if (!tg_has_gradient(type->dtype)) continue;
        tg_node *seed = given->present ? given->nodes[i] : tg_build_scalar(b, type->dtype, 1);
        tg_expect_same_dtype(b, type, &seed->type);
        seeds[i] = tg_build_broadcast(b, seed, &type->shape);
    }
    return seeds;
}

static tg_node *gradients(tg_builder *b, tg_op_call *c) {
    enum { YS, XS, GRAD_YS, GIVES_ZEROS, WATCHED, SPANS };
    const tg_argument *xs = &c->in[XS];
    tg_differentiation request = {.targets = {(tg_node **)c->in[YS].nodes, c->in[YS].count, 0},
                                  .seeds = make_seeds(b, &c->in[YS], &c->in[GRAD_YS]),
                                  .sources = sources_of(b, xs),
                                  .source_count = xs->count};
    choose_spans(b, &c->in[SPANS], &request);
    const bool *is_followed = c->in[WATCHED].present ? find_followed(b, request, &c->in[WATCHED]) : NULL;
    tg_node **found = tg_differentiate(b, &request);
    tg_type none = {TG_BOOL, {1, {tg_fixed_size(b, 0)}}};
    for (int i = 0; i < xs->count; i++) {
        bool is_connected = found[i] && (!is_followed || is_followed[i]);
        tg_node *gradient =
            is_connected ? found[i] : tg_build_zeros(b, c->in[GIVES_ZEROS].integer ? &xs->nodes[i]->type : &none);
        TG_PUSH(&b->module->arena, &c->results, gradient);
    }
    return NULL;
}

static tg_node *stop_gradient(tg_builder *b, tg_op_call *c) { return tg_without_gradient(b, c->in[0].node); }

static tg_node *custom_gradient(tg_builder *b, tg_op_call *c) {
    tg_nodes values = {(tg_node **)c->in[0].nodes, c->in[0].count, 0},
             inputs = {(tg_node **)c->in[1].nodes, c->in[1].count, 0};
    if (values.count == 0) tg_reject(b, "'values' is empty");
    c->results = tg_with_custom_gradient(b, values, inputs, c->in[2].function);
    return NULL;
}

const tg_op tg_gradient_ops[] = {
    {"gradients", gradients,
     TG_PARAMETERS(TG_NEEDS("ys", TENSORS), TG_NEEDS("xs", TENSORS), TG_MAY_TAKE("grad_ys", TENSORS),
                   TG_CHOOSES("unconnected_gradients", "none|zero"), TG_MAY_TAKE("watched", TENSORS),
                   TG_MAY_TAKE("spans", TENSORS)),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"stop_gradient", stop_gradient, TG_PARAMETERS(TG_NEEDS("input", OPERAND)), TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"custom_gradient", custom_gradient,
     TG_PARAMETERS(TG_NEEDS("values", TENSORS), TG_NEEDS("inputs", TENSORS), TG_NEEDS("gradient", FUNCTION)),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {0},
};

void tg_gradients_at(tg_loc where, tg_graph *graph, tg_value ys, int count, const tg_value *xs, tg_value *out_results) {
    tg_graph_apply_several(where, graph, "gradients",
                           TG_ARGS(tg_give(ys), tg_give_values(count, xs), tg_give_nothing(), tg_give_string("zero")),
                           count, out_results);
}

tg_value tg_stop_gradient_at(tg_loc where, tg_graph *graph, tg_value input) {
    return TG_APPLY(where, graph, "stop_gradient", tg_give(input));
}

tg_value tg_custom_gradient_at(tg_loc where, tg_graph *graph, tg_value value, int count, const tg_value *inputs,
                               tg_body *gradient, void *user) {
    return TG_APPLY(where, graph, "custom_gradient", tg_give(value), tg_give_values(count, inputs),
                    tg_give_body(gradient, user));
}
