/* Making the variant that a call needs. */
#include <string.h>

#include "engine/function/function.h"
#include "ir/build.h"
#include "ir/text/tg.h"
#include "runtime/tensor.h"

/* A function that reads a size which keeps changing has a trace for each value. Only the newest are tried. */
enum { TRIED_TRACES = 8 };

typedef struct attempt {
    const tg_function *function;
    tg_tensor *const *inputs;
    const tg_variant *traced; /* to replay, or NULL to trace */
    const tg_variant *latest; /* that was made from it */
    tg_graph *graph;
    tg_variant *variant;
    tg_map symbols;
    int port_count;
} attempt;

/* Sizes that have been equal in every call so far share a symbol, so that they need no broadcasting at run time. */
static tg_size generalize(attempt *a, tg_size before, int64_t now) {
    if (tg_size_is(before, now)) return tg_size_constant(&a->graph->module.sizes, now);
    void **symbol = tg_map_at(&a->graph->module.arena, &a->symbols, (int64_t[]){before->id, now}, sizeof(int64_t[2]));
    if (!*symbol) *symbol = (void *)tg_size_symbol(&a->graph->module.sizes, NULL);
    return *symbol;
}

static tg_form choose_form(attempt *a, int index) {
    tg_builder *b = &a->graph->builder;
    tg_sizes *sizes = &b->module->sizes;
    const tg_declaration *declared = &a->function->inputs[index];
    if (declared->type && !declared->has_any_rank) return tg_parse_form(b, declared->type);
    if (!a->inputs)
        tg_fail(b, TG_INVALID_ARGUMENT, "the rank of input \"%s\" is not known without a call", declared->name);
    const tg_tensor *input = a->inputs[index];
    tg_form form = tg_form_of_tensor(sizes, input);
    if (declared->type) form.type.dtype = declared->dtype;
    for (int axis = 0; axis < input->rank; axis++) {
        tg_size *dim = &form.type.shape.dims[axis];
        tg_size before = a->latest && !declared->type ? a->latest->forms[index].type.shape.dims[axis] : *dim;
        if (before == *dim && !declared->type) continue;
        if (axis > 0 && axis <= form.ragged_rank)
            *dim = before && tg_size_is(before, input->dims[axis]) && !declared->type ? *dim : NULL;
        else if (declared->type || (form.layout != TG_DENSE && !tg_size_is(before, input->dims[axis])))
            *dim = tg_size_symbol(sizes, NULL);
        else
            *dim = generalize(a, before, input->dims[axis]);
    }
    return form;
}

static void expect_signature(void *argument) {
    attempt *a = argument;
    a->port_count = tg_graph_input_count(a->graph);
    if (!a->inputs || tg_variant_serves(a->variant, a->inputs)) return;
    tg_error *error = &a->graph->trap.error;
    tg_error_set(error, TG_INVALID_ARGUMENT, "the arguments do not fit the signature:");
    for (int i = 0; i < a->function->input_count; i++) {
        const tg_declaration *declared = &a->function->inputs[i];
        if (!declared->type) continue;
        tg_error_append(error, "%s \"%s\" must be %s, and is ", i ? ";" : "", declared->name, declared->type);
        tg_form given = tg_form_of_tensor(&a->graph->module.sizes, a->inputs[i]);
        tg_error_append(error, "%s", tg_form_string(&a->graph->module.arena, &given));
    }
    tg_rethrow(&a->graph->trap);
}

static void declare_inputs(void *argument) {
    attempt *a = argument;
    tg_graph *graph = a->graph;
    tg_variant *variant = a->variant = tg_variant_create(graph, a->function->input_count, a->inputs);
    for (int i = 0; i < variant->input_count; i++) {
        variant->forms[i] = choose_form(a, i);
        variant->inputs[i] =
            tg_graph_wrap(graph, tg_build_port_input(&graph->builder, a->function->inputs[i].name, &variant->forms[i]));
        variant->inputs[i]->hides_rank = a->function->inputs[i].has_any_rank && !a->traced;
    }
    variant->symbol_count = graph->module.sizes.symbols.count;
}

static void expect_no_other_ports(void *argument) {
    const attempt *a = argument;
    if (tg_graph_input_count(a->graph) != a->port_count)
        tg_fail(&a->graph->builder, TG_INVALID_ARGUMENT, "a traced function cannot declare inputs");
    if (tg_flatten(&a->graph->builder, a->graph->whole_outputs).count != tg_graph_output_count(a->graph))
        tg_fail(&a->graph->builder, TG_INVALID_ARGUMENT, "a traced function declares its outputs with tg_output()");
}

static tg_variant *make_variant(attempt *a, tg_error *error) {
    const tg_function *function = a->function;
    tg_graph *graph = a->graph = tg_graph_create(
        TG_OPTIONS(tg_graph_options, .allocator = &function->arena.allocator, .custom_ops = function->custom_ops));
    if (tg_graph_run(graph, TG_NOWHERE, NULL, declare_inputs, a) &&
        tg_graph_run(graph, TG_NOWHERE, NULL, expect_signature, a)) {
        tg_variant *variant = a->variant;
        if (a->traced) {
            variant->traced = a->traced;
            tg_replay(graph, a->traced->graph, &a->traced->recording, variant->inputs);
        } else {
            variant->recording = (tg_recording){.parameters = variant->inputs, .parameter_count = variant->input_count};
            graph->recording = &variant->recording;
            function->trace(graph, function->user, variant->input_count, variant->inputs);
        }
        tg_variant_seal(variant);
        if (tg_graph_run(graph, TG_NOWHERE, NULL, expect_no_other_ports, a)) return variant;
    }
    tg_error_set(error, tg_graph_status(graph), "%s", tg_graph_error(graph));
    tg_graph_destroy(graph);
    return NULL;
}

/* Whether the inputs differ from the variant's in no more than a replay may change. */
static bool is_like(const tg_function *function, const tg_variant *variant, tg_tensor *const *inputs) {
    for (int i = 0; inputs && i < function->input_count; i++)
        if (!function->inputs[i].has_any_rank && !tg_has_layout_of(inputs[i], &variant->forms[i])) return false;
    return true;
}

/* The latest variant of each of the newest traces that are like the call, newest first. */
static int find_candidates(const tg_function *function, tg_tensor *const *inputs, const tg_variant **out_latest) {
    int count = 0;
    for (const tg_variant *variant = function->variants; variant; variant = variant->next) {
        if (!is_like(function, variant, inputs)) continue;
        int place = 0;
        while (place < count && out_latest[place]->traced != variant->traced) place++;
        if (place == count && count < TRIED_TRACES) count++;
        for (place = (int)tg_min(place, count - 1); place > 0; place--) out_latest[place] = out_latest[place - 1];
        out_latest[0] = variant;
    }
    return count;
}

tg_variant *tg_function_specialize(tg_function *function, tg_tensor *const *inputs, tg_error *error) {
    const tg_variant *latest[TRIED_TRACES];
    int count = find_candidates(function, inputs, latest);
    tg_variant *variant = NULL;
    for (int i = 0; i < count && !variant; i++) {
        tg_error refusal;
        variant = make_variant(&(attempt){function, inputs, latest[i]->traced, .latest = latest[i]}, &refusal);
        if (variant || refusal.status != TG_OUT_OF_MEMORY) continue;
        if (error) *error = refusal;
        return NULL;
    }
    if (!variant) variant = make_variant(&(attempt){.function = function, .inputs = inputs}, error);
    tg_variant *_Atomic *end = &function->variants;
    for (tg_variant *found = NULL; variant && !atomic_compare_exchange_strong(end, &found, variant); found = NULL)
        end = &found->next;
    return variant;
}
