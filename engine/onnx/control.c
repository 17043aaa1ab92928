/* ONNX's control flow. */
#include "engine/ops/control.h"
#include "engine/onnx/importer.h"

typedef struct branches {
    tg_onnx_model *model;
    tg_wire graphs[2];
} branches;

static tg_nodes import_then(tg_builder *b, void *user, tg_node *const *none) {
    (void)b, (void)none;
    const branches *both = user;
    return tg_onnx_subgraph(both->model, both->graphs[0]);
}

static tg_nodes import_else(tg_builder *b, void *user, tg_node *const *none) {
    (void)b, (void)none;
    const branches *both = user;
    return tg_onnx_subgraph(both->model, both->graphs[1]);
}

static tg_wire graph_attribute(tg_onnx_call *c, const char *name) {
    return tg_wire_message(tg_onnx_attribute_proto(c, tg_onnx_required(c, name), ONNX_KIND_GRAPH),
                           ONNX_ATTRIBUTE_GRAPH);
}

static tg_node *import_if(tg_onnx_call *c) {
    branches both = {c->model, {graph_attribute(c, "then_branch"), graph_attribute(c, "else_branch")}};
    tg_nodes results = tg_flow_cond(c->b, tg_compose_truth(c->b, tg_onnx_input(c, 0)), import_then, import_else, &both);
    if (results.count != c->output_count)
        tg_fail(c->b, TG_BAD_FILE, "the branches have %d outputs, and the node %d", results.count, c->output_count);
    for (int i = 0; i < results.count; i++) c->outputs[i] = results.items[i];
    return results.items[0];
}

const tg_onnx_op tg_onnx_control_ops[] = {{"If", 1, TG_BOOLEAN, import_if, TG_OP_COUNT}, {0}};
