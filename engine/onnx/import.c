/* The walk over a graph or a function: its names, and its nodes in order. A function is expanded where it is called. */
#include <string.h>

#include "engine/onnx/walk.h"
#include "ir/capture.h"

/* The names of one graph or function. A subgraph sees those around it too. */
typedef struct tg_onnx_scope {
    const struct tg_onnx_scope *outer;
    const tg_onnx_body *body;
    const tg_map *attributes; /* of the function's call: name -> tg_wire */
    tg_map values;            /* name -> named_value */
    int depth;
} scope;

/* An initializer is read when it is first used, and gets another node if that was in a branch that has ended. */
typedef struct named_value {
    tg_onnx_value value;
    tg_wire initializer;
    tg_tensor *widened;
    bool is_sparse;
} named_value;

const char *tg_onnx_node_name(tg_wire node) {
    const char *name = tg_wire_string(node, ONNX_NODE_NAME);
    for (tg_wire output; !*name && tg_wire_next(&node, ONNX_NODE_OUTPUT, &output);) name = tg_wire_text(output);
    return name;
}

void tg_onnx_blame(tg_onnx_model *model, const char *kind, const char *name) {
    enum { LONGEST_SHOWN_NAME = 200 };
    const char *path = model->file.path;
    char shown[LONGEST_SHOWN_NAME + 1];
    tg_escape(name, shown, sizeof shown);
    model->b->origin =
        (tg_origin){.place = kind ? tg_arena_printf(&model->b->module->arena, "%s: %s '%s'", path, kind, shown) : path};
}

static named_value *find_own(const scope *s, const char *name) { return tg_map_get(&s->values, name, strlen(name)); }

static void define(tg_onnx_walk *w, const char *name, named_value value) {
    void **place = tg_map_at(w->model.scratch, &w->scope->values, name, strlen(name));
    if (*place) tg_fail(w->model.b, TG_BAD_FILE, "'%s' is defined twice", name);
    *place = tg_arena_copy(w->model.scratch, &value, sizeof value);
}

static named_value *find(tg_onnx_walk *w, const char *name) {
    tg_builder *b = w->model.b;
    named_value *found = NULL;
    for (const scope *s = w->scope; s && !found; s = s->outer) found = find_own(s, name);
    if (!found) tg_fail(b, TG_BAD_FILE, "'%s' is not an input, an initializer or the output of an earlier node", name);
    return found;
}

static tg_onnx_value look_up(tg_onnx_walk *w, const char *name) {
    tg_builder *b = w->model.b;
    named_value *found = find(w, name);
    const tg_node *earlier = found->value.tensor;
    if (found->initializer.next && (!earlier || !tg_is_in_scope(b, earlier))) {
        tg_origin user = b->origin;
        tg_onnx_blame(&w->model, "initializer", name);
        found->value.tensor =
            found->is_sparse
                ? tg_onnx_sparse_tensor(&w->model, found->initializer)
                : tg_build_constant(b, earlier ? earlier->tensor : tg_onnx_tensor(&w->model, found->initializer));
        b->origin = user;
    }
    return found->value;
}

/* Only DequantizeLinear gets a narrow initializer, since any other op would show that it had been widened. */
static tg_onnx_value look_up_input(tg_onnx_walk *w, const tg_onnx_op *op, const char *name) {
    named_value *found = find(w, name);
    if (!op || strcmp(op->name, "DequantizeLinear") != 0 || !found->initializer.next || found->is_sparse)
        return look_up(w, name);
    if (!found->widened) found->widened = tg_onnx_widened(&w->model, found->initializer);
    return found->widened ? (tg_onnx_value){.tensor = tg_build_constant(w->model.b, found->widened)} : look_up(w, name);
}

/* An input that has been given a value hides the initializer of its name. */
static void define_initializers(tg_onnx_walk *w, tg_wire graph) {
    for (int is_sparse = 0; is_sparse < 2; is_sparse++) {
        int field = is_sparse ? ONNX_GRAPH_SPARSE_INITIALIZER : ONNX_GRAPH_INITIALIZER;
        for (tg_wire rest = graph, proto; tg_wire_next(&rest, field, &proto);) {
            const char *name = tg_onnx_initializer_name(proto, is_sparse);
            const named_value *input = find_own(w->scope, name);
            if (!input || input->initializer.next)
                define(w, name, (named_value){.initializer = proto, .is_sparse = is_sparse});
        }
    }
}

/* An attribute that refers to one of the function's takes its value, or is absent if that is. */
static tg_wire resolve_attribute(tg_onnx_walk *w, tg_wire proto) {
    const char *target = tg_wire_string(proto, ONNX_ATTRIBUTE_REFERENCE);
    if (!*target) return proto;
    if (!w->scope->attributes)
        tg_fail(w->model.b, TG_BAD_FILE, "an attribute refers to '%s' outside a function", target);
    const tg_wire *given = tg_map_get(w->scope->attributes, target, strlen(target));
    if (given && tg_wire_message(*given, ONNX_ATTRIBUTE_GRAPH).next)
        tg_fail(w->model.b, TG_UNSUPPORTED, "a function cannot take a graph, such as '%s'", target);
    return given ? *given : (tg_wire){0};
}

static tg_onnx_call read_call(tg_onnx_walk *w, tg_wire node, tg_onnx_callee callee) {
    tg_onnx_model *model = &w->model;
    tg_onnx_call c = {
        .model = model, .b = model->b, .sizes = &model->b->module->sizes, .opset = callee.opset, .op = callee.op};
    for (tg_wire rest = node, input; tg_wire_next(&rest, ONNX_NODE_INPUT, &input);) {
        tg_onnx_value value =
            input.next == input.end ? (tg_onnx_value){0} : look_up_input(w, callee.op, tg_wire_text(input));
        TG_PUSH(model->scratch, &c.inputs, (tg_onnx_operand){.value = value});
    }
    for (tg_wire rest = node, written; tg_wire_next(&rest, ONNX_NODE_ATTRIBUTE, &written);) {
        tg_onnx_attribute attribute = {tg_wire_string(written, ONNX_ATTRIBUTE_NAME), resolve_attribute(w, written),
                                       false};
        if (attribute.proto.next) TG_PUSH(model->scratch, &c.attributes, attribute);
    }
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
        if (!tg_onnx_is_nothing(c->inputs.items[i].value) && !c->inputs.items[i].was_read)
            tg_fail(c->b, TG_UNSUPPORTED, "input %d is not supported in opset %d", i, c->opset);
}

static void enter(tg_onnx_walk *w, scope *inner) {
    inner->depth = w->scope ? w->scope->depth + 1 : 0;
    if (inner->depth > TG_ONNX_MOST_NESTING)
        tg_fail(w->model.b, TG_UNSUPPORTED, "subgraphs and functions nest more than %d deep", TG_ONNX_MOST_NESTING);
    w->scope = inner;
}

static void import_node(tg_onnx_walk *w, tg_wire node);

static const tg_map *function_attributes(const tg_onnx_call *c, tg_wire function) {
    tg_arena *arena = c->model->scratch;
    tg_map *attributes = TG_NEW(arena, tg_map, 1);
    for (tg_wire proto; tg_wire_next(&function, ONNX_FUNCTION_DEFAULT, &proto);) {
        const char *name = tg_wire_string(proto, ONNX_ATTRIBUTE_NAME);
        *tg_map_at(arena, attributes, name, strlen(name)) = tg_arena_copy(arena, &proto, sizeof proto);
    }
    for (int i = 0; i < c->attributes.count; i++) {
        tg_onnx_attribute *given = &c->attributes.items[i];
        *tg_map_at(arena, attributes, given->name, strlen(given->name)) = &given->proto;
    }
    return attributes;
}

static void call_function(tg_onnx_walk *w, tg_onnx_call *c, const tg_onnx_body *function) {
    tg_origin caller = c->b->origin;
    scope *outer = w->scope, inner = {.body = function, .attributes = function_attributes(c, function->proto)};
    enter(w, &inner);
    int count = 0;
    for (tg_wire rest = function->proto, name; tg_wire_next(&rest, ONNX_FUNCTION_INPUT, &name); count++)
        define(w, tg_wire_text(name), (named_value){.value = tg_onnx_whole_input(c, count)});
    if (c->inputs.count > count)
        tg_fail(c->b, TG_BAD_FILE, "the function takes %d inputs, not %d", count, c->inputs.count);
    for (tg_wire rest = function->proto, node; tg_wire_next(&rest, ONNX_FUNCTION_NODE, &node);) import_node(w, node);
    c->b->origin = caller;
    for (tg_wire rest = function->proto, name; tg_wire_next(&rest, ONNX_FUNCTION_OUTPUT, &name);)
        TG_PUSH(w->model.scratch, &c->whole_outputs, look_up(w, tg_wire_text(name)));
    w->scope = outer;
}

static void call_op(tg_onnx_call *c) {
    c->b->origin.op = c->op->name;
    if (c->opset < c->op->since) tg_fail(c->b, TG_BAD_FILE, "the op does not exist in opset %d", c->opset);
    tg_node *first = c->op->import(c);
    c->outputs[0] = first;
    refuse_leftovers(c);
}

static void import_node(tg_onnx_walk *w, tg_wire node) {
    tg_builder *b = w->model.b;
    tg_onnx_blame(&w->model, "node", tg_onnx_node_name(node));
    w->budget -= tg_onnx_cost(node);
    if (w->budget < 0)
        tg_fail(b, TG_UNSUPPORTED, "too many nested loops and branches change the shapes of their values");
    tg_onnx_callee callee = tg_onnx_find_callee(w, w->scope->body, node);
    b->origin.op = callee.op ? callee.op->name : NULL;
    tg_onnx_call c = read_call(w, node, callee);
    if (callee.op)
        call_op(&c);
    else
        call_function(w, &c, callee.function);
    tg_wire output;
    for (int i = 0; tg_wire_next(&node, ONNX_NODE_OUTPUT, &output); i++) {
        if (output.next == output.end) continue;
        bool is_whole = i < c.whole_outputs.count;
        if (!is_whole && !c.outputs[i]) tg_fail(b, TG_UNSUPPORTED, "output %d is not supported", i);
        define(w, tg_wire_text(output),
               (named_value){.value = is_whole ? c.whole_outputs.items[i] : (tg_onnx_value){.tensor = c.outputs[i]}});
    }
}

/* Its inputs have been defined. */
static tg_onnx_value_list import_graph(tg_onnx_walk *w, tg_wire graph) {
    tg_origin owner = w->model.b->origin;
    define_initializers(w, graph);
    for (tg_wire rest = graph, node; tg_wire_next(&rest, ONNX_GRAPH_NODE, &node);) import_node(w, node);
    w->model.b->origin = owner;
    tg_onnx_value_list outputs = {0};
    for (tg_wire output; tg_wire_next(&graph, ONNX_GRAPH_OUTPUT, &output);)
        TG_PUSH(w->model.scratch, &outputs, look_up(w, tg_wire_string(output, ONNX_VALUE_NAME)));
    if (!outputs.count) tg_fail(w->model.b, TG_BAD_FILE, "the graph has no output");
    return outputs;
}

tg_onnx_value_list tg_onnx_main_graph(tg_onnx_walk *w, const tg_map *inputs) {
    scope *outermost = TG_NEW(w->model.scratch, scope, 1);
    outermost->body = &w->main;
    enter(w, outermost);
    tg_onnx_blame(&w->model, NULL, NULL);
    for (tg_wire rest = w->main.proto, input; tg_wire_next(&rest, ONNX_GRAPH_INPUT, &input);) {
        const char *name = tg_wire_string(input, ONNX_VALUE_NAME);
        const tg_onnx_value *given = tg_map_get(inputs, name, strlen(name));
        if (given) define(w, name, (named_value){.value = *given});
    }
    return import_graph(w, w->main.proto);
}

tg_onnx_value_list tg_onnx_subgraph(tg_onnx_model *model, tg_wire graph, tg_onnx_value_list inputs) {
    tg_onnx_walk *w = (tg_onnx_walk *)model;
    scope *outer = w->scope, inner = {.outer = outer, .body = outer->body, .attributes = outer->attributes};
    enter(w, &inner);
    int count = 0;
    for (tg_wire rest = graph, input; count < inputs.count && tg_wire_next(&rest, ONNX_GRAPH_INPUT, &input); count++)
        define(w, tg_wire_string(input, ONNX_VALUE_NAME), (named_value){.value = inputs.items[count]});
    if (count < inputs.count)
        tg_fail(model->b, TG_BAD_FILE, "the subgraph takes %d inputs, not %d", count, inputs.count);
    tg_onnx_value_list outputs = import_graph(w, graph);
    w->scope = outer;
    return outputs;
}

tg_wire tg_onnx_graph_attribute(tg_onnx_call *c, const char *name) {
    return tg_wire_message(tg_onnx_attribute_proto(c, tg_onnx_required(c, name), ONNX_KIND_GRAPH),
                           ONNX_ATTRIBUTE_GRAPH);
}

void tg_onnx_build_until_settled(tg_onnx_model *model, void (*build)(void *), void *guess) {
    tg_onnx_walk *w = (tg_onnx_walk *)model;
    tg_trap *trap = model->scratch->trap;
    tg_builder before = *model->b;
    scope *outer = w->scope;
    while (tg_try(trap, build, guess) != TG_OK) {
        if (w->restarted != guess) tg_rethrow(trap);
        w->restarted = NULL;
        w->scope = outer;
        *model->b = before;
    }
}

void tg_onnx_restart(tg_onnx_model *model, const void *guess) {
    ((tg_onnx_walk *)model)->restarted = guess;
    tg_fail(model->b, TG_INTERNAL, "a subgraph must be built again");
}
