/* The walk over a model: its opset, the ops that it needs, and then its inputs, nodes and outputs in order. */
#include <inttypes.h>
#include <string.h>

#include "engine/onnx/importer.h"
#include "engine/onnx/onnx.h"
#include "ir/capture.h"

enum { OLDEST_OPSET = 6, NEWEST_OPSET = 29, MOST_NESTING = 100 };

/* The names of one graph. A subgraph sees those around it too. */
typedef struct scope {
    const struct scope *outer;
    tg_map values; /* name -> named_value */
    int depth;
} scope;

typedef struct importer {
    tg_onnx_model model;
    tg_map ops; /* name -> tg_onnx_op */
    scope *scope;
} importer;

/* An initializer is read when it is first used, and again if that was in a branch that has ended. */
typedef struct named_value {
    tg_node *node;
    tg_wire initializer;
} named_value;

static void blame_file(tg_onnx_model *model) { model->b->origin = (tg_origin){.place = model->file.path}; }

static void blame(tg_onnx_model *model, const char *kind, const char *name) {
    tg_builder *b = model->b;
    b->origin = (tg_origin){.place = tg_arena_printf(&b->module->arena, "%s: %s '%s'", model->file.path, kind, name)};
}

static bool is_default_domain(const char *domain) { return !*domain || strcmp(domain, "ai.onnx") == 0; }

/* 0 if the model does not use the default domain. */
static int read_opset(tg_builder *b, tg_wire proto) {
    int count = 0;
    for (tg_wire opset; tg_wire_next(&proto, ONNX_MODEL_OPSET, &opset); count++) {
        if (!is_default_domain(tg_wire_string(opset, ONNX_OPSET_DOMAIN))) continue;
        int64_t version = tg_wire_integer(opset, ONNX_OPSET_VERSION, 0);
        if (version < OLDEST_OPSET || version > NEWEST_OPSET)
            tg_fail(b, TG_UNSUPPORTED, "opset %" PRId64 " is not supported: only %d to %d are", version, OLDEST_OPSET,
                    NEWEST_OPSET);
        return (int)version;
    }
    if (!count) tg_fail(b, TG_BAD_FILE, "truncated, damaged or not an ONNX model: it names no opset");
    return 0;
}

static void index_ops(importer *im) {
    static const tg_onnx_op *const families[] = {
#define TG_ONNX_FAMILY(name, title) tg_onnx_##name##_ops,
#include "engine/onnx/families.def"
#undef TG_ONNX_FAMILY
    };
    for (int i = 0; i < TG_COUNT(families); i++)
        for (const tg_onnx_op *op = families[i]; op->name; op++)
            *tg_map_at(im->model.scratch, &im->ops, op->name, strlen(op->name)) = (void *)op;
}

static const tg_onnx_op *find_op(const importer *im, tg_wire node) {
    const char *name = tg_wire_string(node, ONNX_NODE_OP);
    return is_default_domain(tg_wire_string(node, ONNX_NODE_DOMAIN)) ? tg_map_get(&im->ops, name, strlen(name)) : NULL;
}

static void note_missing_op(tg_text *list, tg_map *listed, tg_wire node) {
    const char *domain = tg_wire_string(node, ONNX_NODE_DOMAIN);
    char *name =
        tg_arena_printf(list->arena, "%s.%s", *domain ? domain : "ai.onnx", tg_wire_string(node, ONNX_NODE_OP));
    void **seen = tg_map_at(list->arena, listed, name, strlen(name));
    if (!*seen) tg_text_printf(list, "%s%s", list->length ? ", " : "", name);
    *seen = name;
}

/* Looks inside subgraphs too, so that one message tells the whole story. */
static void refuse_missing_ops(importer *im, tg_wire main_graph) {
    tg_arena *arena = im->model.scratch;
    tg_text missing = {.arena = arena};
    tg_map listed = {0};
    TG_LIST(tg_wire) graphs = {0};
    TG_PUSH(arena, &graphs, main_graph);
    for (int i = 0; i < graphs.count; i++)
        for (tg_wire graph = graphs.items[i], node; tg_wire_next(&graph, ONNX_GRAPH_NODE, &node);) {
            if (!find_op(im, node)) note_missing_op(&missing, &listed, node);
            for (tg_wire attribute; tg_wire_next(&node, ONNX_NODE_ATTRIBUTE, &attribute);) {
                tg_wire subgraph = tg_wire_message(attribute, ONNX_ATTRIBUTE_GRAPH);
                if (subgraph.next) TG_PUSH(arena, &graphs, subgraph);
            }
        }
    if (missing.length)
        tg_fail(im->model.b, TG_UNSUPPORTED, "unsupported ops (opset %d): %s", im->model.opset,
                tg_text_string(&missing));
}

static void define(importer *im, const char *name, named_value value) {
    void **place = tg_map_at(im->model.scratch, &im->scope->values, name, strlen(name));
    if (*place) tg_fail(im->model.b, TG_BAD_FILE, "'%s' is defined twice", name);
    *place = tg_arena_copy(im->model.scratch, &value, sizeof value);
}

static tg_node *look_up(importer *im, const char *name) {
    tg_builder *b = im->model.b;
    named_value *value = NULL;
    for (const scope *s = im->scope; s && !value; s = s->outer) value = tg_map_get(&s->values, name, strlen(name));
    if (!value) tg_fail(b, TG_BAD_FILE, "'%s' is not an input, an initializer or the output of an earlier node", name);
    if (!value->node || !tg_is_in_scope(b, value->node)) {
        tg_origin user = b->origin;
        blame(&im->model, "initializer", name);
        value->node = tg_build_constant(b, tg_onnx_tensor(&im->model, value->initializer));
        b->origin = user;
    }
    return value->node;
}

static tg_size read_dim(tg_sizes *sizes, tg_wire dim) {
    int64_t value = tg_wire_integer(dim, ONNX_DIM_VALUE, -1);
    if (value >= 0) return tg_size_constant(sizes, value);
    const char *name = tg_wire_string(dim, ONNX_DIM_PARAM);
    return tg_size_symbol(sizes, *name && strcmp(name, "?") != 0 ? name : NULL);
}

static tg_type read_type(tg_builder *b, tg_wire proto) {
    tg_wire tensor = tg_wire_message(proto, ONNX_TYPE_TENSOR), shape = tg_wire_message(tensor, ONNX_TENSOR_TYPE_SHAPE);
    if (!tensor.next) tg_fail(b, TG_UNSUPPORTED, "only dense tensors are supported");
    tg_type type = {.dtype = tg_onnx_dtype(b, tg_wire_integer(tensor, ONNX_TENSOR_TYPE_DTYPE, 0))};
    if (!shape.next) tg_fail(b, TG_UNSUPPORTED, "an unknown rank is not supported");
    for (tg_wire dim; tg_wire_next(&shape, ONNX_SHAPE_DIM, &dim);)
        tg_shape_append(&b->module->sizes, &type.shape, read_dim(&b->module->sizes, dim));
    return type;
}

static void import_sources(importer *im, tg_wire graph) {
    tg_builder *b = im->model.b;
    for (tg_wire rest = graph, tensor; tg_wire_next(&rest, ONNX_GRAPH_SPARSE_INITIALIZER, &tensor);)
        tg_fail(b, TG_UNSUPPORTED, "sparse initializers are not supported");
    for (tg_wire rest = graph, tensor; tg_wire_next(&rest, ONNX_GRAPH_INITIALIZER, &tensor);)
        define(im, tg_wire_string(tensor, ONNX_TENSOR_NAME), (named_value){.initializer = tensor});
    for (tg_wire input; tg_wire_next(&graph, ONNX_GRAPH_INPUT, &input);) {
        const char *name = tg_wire_string(input, ONNX_VALUE_NAME);
        const named_value *earlier = tg_map_get(&im->scope->values, name, strlen(name));
        if (earlier && earlier->initializer.next) continue;
        blame(&im->model, "input", name);
        tg_type type = read_type(b, tg_wire_message(input, ONNX_VALUE_TYPE));
        define(im, name, (named_value){.node = tg_build_input(b, name, &type)});
    }
}

static tg_onnx_call read_call(importer *im, tg_wire node, const tg_onnx_op *op) {
    tg_onnx_model *model = &im->model;
    tg_onnx_call c = {
        .model = model, .b = model->b, .sizes = &model->b->module->sizes, .opset = model->opset, .op = op};
    for (tg_wire rest = node, input; tg_wire_next(&rest, ONNX_NODE_INPUT, &input);) {
        tg_node *value = input.next == input.end ? NULL : look_up(im, tg_wire_text(input));
        TG_PUSH(model->scratch, &c.inputs, (tg_onnx_operand){.value = value});
    }
    for (tg_wire rest = node, proto; tg_wire_next(&rest, ONNX_NODE_ATTRIBUTE, &proto);)
        TG_PUSH(model->scratch, &c.attributes,
                (tg_onnx_attribute){.name = tg_wire_string(proto, ONNX_ATTRIBUTE_NAME), .proto = proto});
    for (tg_wire output; tg_wire_next(&node, ONNX_NODE_OUTPUT, &output);) c.output_count++;
    if (!c.output_count) tg_fail(c.b, TG_BAD_FILE, "the node has no output");
    c.outputs = TG_NEW(model->scratch, tg_node *, c.output_count);
    return c;
}

static void refuse_leftovers(const tg_onnx_call *c) {
    for (int i = 0; i < c->attributes.count; i++)
        if (!c->attributes.items[i].was_read)
            tg_fail(c->b, TG_UNSUPPORTED, "attribute '%s' is not supported in opset %d", c->attributes.items[i].name,
                    c->opset);
    for (int i = 0; i < c->inputs.count; i++)
        if (c->inputs.items[i].value && !c->inputs.items[i].was_read)
            tg_fail(c->b, TG_UNSUPPORTED, "input %d is not supported in opset %d", i, c->opset);
}

static void import_node(importer *im, tg_wire node) {
    tg_builder *b = im->model.b;
    const char *name = tg_wire_string(node, ONNX_NODE_NAME);
    tg_wire outputs = node, output;
    if (!*name && tg_wire_next(&outputs, ONNX_NODE_OUTPUT, &output)) name = tg_wire_text(output);
    blame(&im->model, "node", name);
    const tg_onnx_op *op = find_op(im, node);
    b->origin.op = op->name;
    if (im->model.opset < op->since) tg_fail(b, TG_BAD_FILE, "the op does not exist in opset %d", im->model.opset);

    tg_onnx_call c = read_call(im, node, op);
    tg_node *first = op->import(&c);
    c.outputs[0] = first;
    refuse_leftovers(&c);
    for (int i = 0; tg_wire_next(&node, ONNX_NODE_OUTPUT, &output); i++) {
        if (output.next == output.end) continue;
        if (!c.outputs[i]) tg_fail(b, TG_UNSUPPORTED, "output %d is not supported", i);
        define(im, tg_wire_text(output), (named_value){.node = c.outputs[i]});
    }
}

static void import_outputs(importer *im, tg_wire graph) {
    blame_file(&im->model);
    int count = 0;
    for (tg_wire output; tg_wire_next(&graph, ONNX_GRAPH_OUTPUT, &output); count++) {
        const char *name = tg_wire_string(output, ONNX_VALUE_NAME);
        blame(&im->model, "output", name);
        tg_region_add_output(im->model.b, name, look_up(im, name));
    }
    if (!count) tg_fail(im->model.b, TG_BAD_FILE, "the graph has no output");
}

tg_nodes tg_onnx_subgraph(tg_onnx_model *model, tg_wire graph) {
    importer *im = (importer *)model;
    tg_builder *b = model->b;
    tg_origin owner = b->origin;
    scope *outer = im->scope, inner = {outer, .depth = outer->depth + 1};
    if (inner.depth > MOST_NESTING) tg_fail(b, TG_UNSUPPORTED, "subgraphs nest more than %d deep", MOST_NESTING);
    if (tg_wire_message(graph, ONNX_GRAPH_INPUT).next) tg_fail(b, TG_BAD_FILE, "a branch cannot have inputs");
    im->scope = &inner;
    import_sources(im, graph);
    for (tg_wire rest = graph, node; tg_wire_next(&rest, ONNX_GRAPH_NODE, &node);) import_node(im, node);
    b->origin = owner;
    tg_nodes results = {0};
    for (tg_wire output; tg_wire_next(&graph, ONNX_GRAPH_OUTPUT, &output);)
        TG_PUSH(&b->module->arena, &results, look_up(im, tg_wire_string(output, ONNX_VALUE_NAME)));
    im->scope = outer;
    return results;
}

void tg_onnx_import(tg_builder *b, const char *path) {
    tg_arena *scratch = tg_arena_child(&b->module->arena);
    tg_mapping *mapping = tg_mapping_open(scratch, path);
    importer im = {.model = {.b = b,
                             .scratch = scratch,
                             .file = {scratch, tg_arena_printf(&b->module->arena, "%s", path), mapping}}};
    im.scope = TG_NEW(scratch, scope, 1);
    blame_file(&im.model);

    tg_wire proto = {&im.model.file, mapping->bytes, mapping->bytes + mapping->size_bytes};
    tg_wire graph = tg_wire_message(proto, ONNX_MODEL_GRAPH);
    if (!graph.next) tg_fail(b, TG_BAD_FILE, "truncated, damaged or not an ONNX model: it has no graph");
    im.model.opset = read_opset(b, proto);
    index_ops(&im);
    refuse_missing_ops(&im, graph);

    import_sources(&im, graph);
    for (tg_wire rest = graph, node; tg_wire_next(&rest, ONNX_GRAPH_NODE, &node);) import_node(&im, node);
    import_outputs(&im, graph);
    tg_arena_deinit(scratch);
}
