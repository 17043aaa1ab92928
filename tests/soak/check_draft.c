/* Asks Tengra whether a draft builds, and of what types its new values are. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tengra/tengra.h>

#include "engine/graph.h"
#include "tests/soak/draft.h"

/* What the evaluator can do in a fraction of a second, and LLVM too. */
enum { MOST_ELEMENTS = 4000000, PRODUCTS_PER_ELEMENT = 8, MOST_NODES = 2500, GUESSED_SIZE = 20 };

static double element_count(const tg_shape *shape) {
    double count = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        count *= tg_size_is_constant(shape->dims[axis]) ? (double)shape->dims[axis]->value : GUESSED_SIZE;
    return count;
}

static double cost_of(const tg_region *region, int *node_count) {
    double cost = 0;
    *node_count += region->nodes.count;
    for (int id = 0; id < region->nodes.count; id++) {
        const tg_node *node = region->nodes.items[id];
        double elements = element_count(&node->type.shape);
        if (node->op == TG_OP_CONTRACT)
            elements *=
                1 + element_count(&(tg_shape){1, {node->in[1]->type.shape.dims[node->ints[0]]}}) / PRODUCTS_PER_ELEMENT;
        cost += elements;
        for (int i = 0; i < node->region_count; i++)
            cost += cost_of(node->regions[i], node_count) * (node->op == TG_OP_WHILE ? GUESSED_SIZE : 1);
    }
    return cost;
}

static tg_graph *build(writer *w, const script *s) {
    w->workbench->script = *s;
    tg_graph *graph = tg_graph_create(NULL);
    tg_status status = tg_graph_parse(graph, script_path(), s->text);
    if (status == TG_OK) return graph;
    w->workbench->has_failed = status == TG_INTERNAL;
    tg_graph_destroy(graph);
    return NULL;
}

/* As "f32[3, ragged]", or NULL if there is no such output. */
static const char *type_of_output(tg_graph *graph, const char *wanted) {
    for (int i = 0; i < graph->module.part_ports.count; i++)
        if (!strcmp(graph->module.part_ports.items[i].whole_name, wanted))
            return graph->module.part_ports.items[i].whole_type;
    for (int i = 0; i < tg_graph_output_count(graph); i++) {
        const char *name;
        tg_value output = tg_graph_output(graph, i, &name);
        if (!strcmp(name, wanted)) return tg_value_type(output);
    }
    return NULL;
}

static bool learn_type(tg_graph *graph, int index, value *v) {
    char name[16], dtype[8];
    snprintf(name, sizeof name, "v%d", index);
    const char *type = type_of_output(graph, name);
    if (!type) return false;
    v->layout = strstr(type, "sparse ") ? TG_SPARSE : strstr(type, "ragged") ? TG_RAGGED : TG_DENSE;
    if (sscanf(type, v->layout == TG_SPARSE ? "sparse %7[^[]" : "%7[^[]", dtype) != 1) return false;
    for (const char *at = strchr(type, '[') + 1; *at != ']'; at += *at == ',') {
        if (v->rank == MOST_AXES) return false;
        char *end;
        int64_t size = strtoll(at, &end, 10);
        v->dims[v->rank++] = end > at && (*end == ',' || *end == ']') ? size : -1;
        for (int depth = 0; depth || (*at != ',' && *at != ']'); at++) depth += (*at == '(') - (*at == ')');
    }
    return tg_dtype_from_name(dtype, &v->dtype);
}

static void find_aliases(draft *d, const tg_region *region) {
    for (int i = 0; i < region->outputs.count; i++) {
        const tg_region_output *output = &region->outputs.items[i];
        d->values[strtol(output->name + 1, NULL, 10)].is_alias =
            output->value->id < d->node_count || output->value->op == TG_OP_INPUT;
    }
    d->node_count = region->nodes.count;
}

bool check_draft(writer *w, int first) {
    if (w->workbench->has_failed) return false;
    draft *d = &w->draft;
    script symbolic = d->script;
    for (int i = first; i < d->value_count; i++)
        if (!d->values[i].is_input) script_printf(&symbolic, "output v%d\n", i);
    script fixed = script_with_fixed_sizes(&symbolic);
    tg_graph *graph = build(w, &fixed);
    int node_count = 0;
    bool is_good = graph && cost_of(graph->module.main, &node_count) <= MOST_ELEMENTS && node_count <= MOST_NODES;
    for (int i = first; is_good && i < d->value_count; i++)
        if (!d->values[i].is_input) is_good = learn_type(graph, i, &d->values[i]);
    if (is_good) find_aliases(d, graph->module.main);
    tg_graph_destroy(graph);
    if (!is_good || fixed.length == symbolic.length) return is_good;
    graph = build(w, &symbolic);
    is_good = graph != NULL;
    tg_graph_destroy(graph);
    return is_good;
}
