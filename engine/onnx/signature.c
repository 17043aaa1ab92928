/* A model's inputs and outputs: the types that it declares, and the three ways in. As a program it gets ports, within a
 * graph it is given values, and a tg_model tries it out to learn its signature. */
#include <string.h>

#include "engine/onnx/walk.h"
#include "engine/ops/ragged.h"

/* An input or an output as the file has it. */
typedef struct declaration {
    const char *name;
    bool has_dtype, has_rank, is_sequence, is_optional, has_default;
    int64_t dtype_code;
    tg_wire shape;
} declaration;

typedef TG_LIST(declaration) declarations;

typedef struct session {
    tg_onnx_walk walk;
    tg_builder builder;
    tg_onnx_source source;
    declarations inputs, outputs;
    tg_map values;  /* of the inputs: name -> tg_onnx_value */
    tg_map symbols; /* a size's name -> what it is in this call */
    void (*body)(struct session *s);
    void *user;
} session;

static declaration read_declaration(tg_wire proto) {
    declaration d = {.name = tg_wire_string(proto, ONNX_VALUE_NAME)};
    tg_wire type = tg_wire_message(proto, ONNX_VALUE_TYPE), optional = tg_wire_message(type, ONNX_TYPE_OPTIONAL);
    if (optional.next) type = tg_wire_message(optional, ONNX_CONTAINER_ELEMENT);
    tg_wire sequence = tg_wire_message(type, ONNX_TYPE_SEQUENCE);
    if (sequence.next) type = tg_wire_message(sequence, ONNX_CONTAINER_ELEMENT);
    tg_wire tensor = tg_wire_message(type, ONNX_TYPE_TENSOR);
    d.is_optional = optional.next;
    d.is_sequence = sequence.next;
    d.dtype_code = tg_wire_integer(tensor, ONNX_TENSOR_TYPE_DTYPE, 0);
    d.has_dtype = tg_onnx_has_dtype(d.dtype_code);
    d.shape = tg_wire_message(tensor, ONNX_TENSOR_TYPE_SHAPE);
    d.has_rank = d.shape.next;
    return d;
}

static void read_declarations(session *s) {
    tg_arena *arena = s->walk.model.scratch;
    tg_wire graph = s->walk.main.proto;
    tg_map initialized = {0};
    for (int is_sparse = 0; is_sparse < 2; is_sparse++)
        for (tg_wire rest = graph, proto;
             tg_wire_next(&rest, is_sparse ? ONNX_GRAPH_SPARSE_INITIALIZER : ONNX_GRAPH_INITIALIZER, &proto);) {
            const char *name = tg_onnx_initializer_name(proto, is_sparse);
            *tg_map_at(arena, &initialized, name, strlen(name)) = s;
        }
    for (int with_default = 0; with_default < 2; with_default++)
        for (tg_wire rest = graph, proto; tg_wire_next(&rest, ONNX_GRAPH_INPUT, &proto);) {
            declaration d = read_declaration(proto);
            d.has_default = tg_map_get(&initialized, d.name, strlen(d.name));
            if (d.has_default == with_default && (d.has_dtype || !d.has_default)) TG_PUSH(arena, &s->inputs, d);
        }
    for (tg_wire proto; tg_wire_next(&graph, ONNX_GRAPH_OUTPUT, &proto);)
        TG_PUSH(arena, &s->outputs, read_declaration(proto));
}

/* NULL for a size that is fixed, or that is like no other. A name that means something else to Tengra gets a suffix. */
static const char *name_of_dim(tg_wire dim) {
    const char *name = tg_wire_string(dim, ONNX_DIM_PARAM);
    if (!*name || !strcmp(name, "?") || tg_wire_integer(dim, ONNX_DIM_VALUE, -1) >= 0) return NULL;
    return *name == '_' || !strcmp(name, "ragged") ? tg_arena_printf(dim.file->arena, "%s_", name) : name;
}

/* The elements of a sequence are its rows, and may differ in any size that is not fixed. An unnamed size is NULL too.
 */
static tg_form read_form(tg_builder *b, const declaration *d) {
    tg_sizes *sizes = &b->module->sizes;
    if (!d->dtype_code)
        tg_fail(b, TG_UNSUPPORTED, "only dense tensors, and sequences and optionals of them, are supported");
    tg_form form = {.type.dtype = tg_onnx_dtype(b, d->dtype_code)};
    tg_shape *shape = &form.type.shape;
    if (d->is_sequence) shape->rank = 1;
    for (tg_wire rest = d->shape, dim; tg_wire_next(&rest, ONNX_SHAPE_DIM, &dim);) {
        int64_t value = tg_wire_integer(dim, ONNX_DIM_VALUE, -1);
        const char *name = d->is_sequence ? NULL : name_of_dim(dim);
        if (d->is_sequence && (value < 0 || shape->rank == 1)) form.ragged_rank = shape->rank;
        tg_shape_append(sizes, shape,
                        value >= 0 ? tg_size_constant(sizes, value)
                        : name     ? tg_size_symbol(sizes, name)
                                   : NULL);
    }
    for (int axis = 1; axis <= form.ragged_rank; axis++) shape->dims[axis] = NULL;
    if (form.ragged_rank) form.layout = TG_RAGGED;
    return form;
}

static bool is_ragged_axis(const tg_form *form, int axis) { return axis > 0 && axis <= form->ragged_rank; }

static void give(session *s, const declaration *d, tg_node *x) {
    tg_onnx_value value = {0};
    if (x && d->is_sequence)
        value.sequence = tg_onnx_from_rows(&s->builder, x);
    else
        value.tensor = x;
    tg_arena *arena = s->walk.model.scratch;
    *tg_map_at(arena, &s->values, d->name, strlen(d->name)) = tg_arena_copy(arena, &value, sizeof value);
}

static void declare_ports(session *s) {
    tg_builder *b = &s->builder;
    for (int i = 0; i < s->inputs.count && !s->inputs.items[i].has_default; i++) {
        const declaration *d = &s->inputs.items[i];
        tg_onnx_blame(&s->walk.model, "input", d->name);
        tg_form form = read_form(b, d);
        if (!d->has_rank) tg_fail(b, TG_UNSUPPORTED, "its rank is known only at run time");
        for (int axis = 0; axis < form.type.shape.rank; axis++)
            if (!form.type.shape.dims[axis] && !is_ragged_axis(&form, axis))
                form.type.shape.dims[axis] = tg_size_symbol(&b->module->sizes, NULL);
        give(s, d, tg_build_port_input(b, d->name, &form));
    }
}

static void expect_declared_sizes(session *s, const declaration *d, const tg_form *given) {
    tg_builder *b = &s->builder;
    int axis = d->is_sequence;
    for (tg_wire rest = d->shape, dim; tg_wire_next(&rest, ONNX_SHAPE_DIM, &dim); axis++) {
        tg_size actual = given->type.shape.dims[axis];
        int64_t value = tg_wire_integer(dim, ONNX_DIM_VALUE, -1);
        const char *name = name_of_dim(dim);
        if (actual && value >= 0)
            tg_require(b, actual, TG_EQUAL, tg_fixed_size(b, value), "axis %d must have size %S, not %S", axis,
                       tg_fixed_size(b, value), actual);
        if (!name || d->is_sequence) continue;
        void **earlier = tg_map_at(s->walk.model.scratch, &s->symbols, name, strlen(name));
        if (!*earlier) *earlier = (void *)actual;
        tg_require(b, actual, TG_EQUAL, *earlier, "axis %d has size %S, but '%s' is %S", axis, actual, name, *earlier);
    }
}

static void bind_input(session *s, const declaration *d, tg_node *x) {
    tg_builder *b = &s->builder;
    tg_onnx_blame(&s->walk.model, "input", d->name);
    if (!x && d->has_default) return;
    if (!x && !d->is_optional) tg_fail(b, TG_INVALID_ARGUMENT, "it is given no value");
    if (x) {
        tg_form given = tg_form_of(&b->module->sizes, x);
        int rank = d->is_sequence;
        for (tg_wire rest = d->shape, dim; tg_wire_next(&rest, ONNX_SHAPE_DIM, &dim);) rank++;
        tg_dtype dtype = d->has_dtype ? tg_onnx_dtype(b, d->dtype_code) : read_form(b, d).type.dtype;
        if (given.type.dtype != dtype || (given.layout != TG_DENSE && !d->is_sequence))
            tg_fail(b, TG_INVALID_ARGUMENT, "it takes %s%s, not %s", d->is_sequence ? "" : "dense ",
                    tg_dtype_name(dtype), tg_describe(b, x));
        if (d->has_rank && given.type.shape.rank != rank)
            tg_fail(b, TG_INVALID_ARGUMENT, "it takes rank %d, not %s", rank, tg_describe(b, x));
        expect_declared_sizes(s, d, &given);
    }
    give(s, d, x);
}

/* NULL for an optional that has no value. */
static tg_node *take_output(session *s, int index, tg_onnx_value value) {
    tg_builder *b = &s->builder;
    tg_onnx_blame(&s->walk.model, "output", s->outputs.items[index].name);
    if (value.presence && !tg_onnx_static_truth(b, value.presence, "whether it has a value")) return NULL;
    return value.sequence ? tg_onnx_to_rows(b, value.sequence) : value.tensor;
}

static void run_session(void *argument) {
    session *s = argument;
    const tg_mapping *mapping = s->source.mapping;
    tg_onnx_blame(&s->walk.model, NULL, NULL);
    tg_onnx_survey(&s->walk, (tg_wire){&s->walk.model.file, mapping->bytes, mapping->bytes + mapping->size_bytes});
    read_declarations(s);
    s->body(s);
}

/* Sizes, tensors and regions throw without knowing the place. */
static void in_session(const tg_builder *b, tg_onnx_source source, void (*body)(session *), void *user) {
    tg_arena *arena = &b->module->arena, *scratch = tg_arena_child(arena);
    session s = {.builder = *b, .source = source, .body = body, .user = user};
    s.walk.model = (tg_onnx_model){.b = &s.builder,
                                   .scratch = scratch,
                                   .file = {scratch, tg_arena_printf(arena, "%s", source.path), source.mapping},
                                   .is_in_memory = source.is_in_memory};
    tg_status status = tg_try(arena->trap, run_session, &s);
    tg_arena_deinit(scratch);
    if (status == TG_OK) return;
    const char *message = arena->trap->error.message;
    if (status == TG_OUT_OF_MEMORY || !strncmp(message, source.path, strlen(source.path))) tg_rethrow(arena->trap);
    tg_fail(&s.builder, status, "%s", tg_arena_printf(arena, "%s", message));
}

static void import_program(session *s) {
    declare_ports(s);
    tg_onnx_value_list outputs = tg_onnx_main_graph(&s->walk, &s->values);
    for (int i = 0; i < outputs.count; i++) {
        tg_node *output = take_output(s, i, outputs.items[i]);
        if (!output)
            tg_fail(&s->builder, TG_UNSUPPORTED, "it is an optional with no value, which a program cannot give");
        tg_add_port_output(&s->builder, s->outputs.items[i].name, output);
    }
}

void tg_onnx_import(tg_builder *b, const char *path) {
    tg_arena *scratch = tg_arena_child(&b->module->arena);
    in_session(b, (tg_onnx_source){path, tg_mapping_open(scratch, path), false}, import_program, NULL);
    tg_arena_deinit(scratch);
}

typedef struct inlining {
    tg_nodes inputs, outputs;
    const char *const *names;
} inlining;

static int find_input(session *s, const char *name) {
    for (int i = 0; i < s->inputs.count; i++)
        if (!strcmp(s->inputs.items[i].name, name)) return i;
    tg_fail(&s->builder, TG_INVALID_ARGUMENT, "the model has no input '%s'", name);
}

static void import_inline(session *s) {
    inlining *call = s->user;
    tg_builder *b = &s->builder;
    if (call->inputs.count > s->inputs.count)
        tg_fail(b, TG_INVALID_ARGUMENT, "the model has %d inputs, not %d", s->inputs.count, call->inputs.count);
    tg_node **given = TG_NEW(s->walk.model.scratch, tg_node *, s->inputs.count);
    for (int i = 0; i < call->inputs.count; i++) {
        int index = call->names ? find_input(s, call->names[i]) : i;
        if (given[index]) tg_fail(b, TG_INVALID_ARGUMENT, "input '%s' is given twice", s->inputs.items[index].name);
        given[index] = call->inputs.items[i];
    }
    for (int i = 0; i < s->inputs.count; i++) bind_input(s, &s->inputs.items[i], given[i]);
    tg_onnx_value_list outputs = tg_onnx_main_graph(&s->walk, &s->values);
    for (int i = 0; i < outputs.count; i++)
        TG_PUSH(&b->module->arena, &call->outputs, take_output(s, i, outputs.items[i]));
}

tg_nodes tg_onnx_inline(tg_builder *b, tg_onnx_source source, tg_nodes inputs, const char *const *names) {
    inlining call = {.inputs = inputs, .names = names};
    in_session(b, source, import_inline, &call);
    return call.outputs;
}

typedef struct trial {
    tg_specializer specializer;
    tg_model *model;
    tg_module module;
    tg_builder *b;
    bool needs_call;
} trial;

static int64_t ask_for_call(tg_specializer *self, tg_size size, bool only_if_one, const char *what) {
    (void)size, (void)only_if_one;
    trial *t = (trial *)self;
    const char *quote = tg_quote_for(what);
    t->needs_call = true;
    tg_fail(t->b, TG_UNSUPPORTED, "%s%s%s is known only at run time", quote, what, quote);
}

static void set_type(tg_arena *arena, tg_model_port *port, const tg_form *form, bool has_rank) {
    const tg_shape *shape = &form->type.shape;
    int64_t *dims = TG_NEW(arena, int64_t, shape->rank);
    tg_text type = {.arena = arena};
    tg_text_printf(&type, "%s[%s", tg_dtype_name(form->type.dtype), has_rank ? "" : "...");
    for (int axis = 0; has_rank && axis < shape->rank; axis++) {
        tg_size dim = shape->dims[axis];
        dims[axis] = dim && tg_size_is_constant(dim) ? dim->value : -1;
        tg_text_printf(&type, "%s%s", axis ? ", " : "",
                       dim                          ? tg_size_string(arena, dim)
                       : is_ragged_axis(form, axis) ? "ragged"
                                                    : "?");
    }
    tg_text_printf(&type, "]");
    port->type = tg_text_string(&type);
    port->dtype = form->type.dtype;
    port->rank = has_rank ? shape->rank : -1;
    port->dims = dims;
    port->ragged_rank = form->ragged_rank;
}

static tg_model_port declared_port(session *s, const char *side, const declaration *d, bool has_type) {
    tg_arena *arena = &((trial *)s->user)->model->arena;
    tg_model_port port = {.name = tg_arena_printf(arena, "%s", d->name),
                          .rank = -1,
                          .is_sequence = d->is_sequence,
                          .is_optional = d->is_optional,
                          .has_default = d->has_default};
    tg_onnx_blame(&s->walk.model, side, d->name);
    if (!has_type) return port;
    tg_form form = read_form(&s->builder, d);
    set_type(arena, &port, &form, d->has_rank);
    return port;
}

static void import_on_trial(session *s) {
    trial *t = s->user;
    tg_model *model = t->model;
    t->b = &s->builder;
    for (int i = 0; i < s->inputs.count; i++)
        TG_PUSH(&model->arena, &model->inputs, declared_port(s, "input", &s->inputs.items[i], true));
    for (int i = 0; i < s->outputs.count; i++)
        TG_PUSH(&model->arena, &model->outputs,
                declared_port(s, "output", &s->outputs.items[i], s->outputs.items[i].has_dtype));
    for (int i = 0; i < s->inputs.count; i++)
        t->needs_call |= !s->inputs.items[i].has_rank && !s->inputs.items[i].has_default;
    declare_ports(s);
    tg_onnx_value_list outputs = tg_onnx_main_graph(&s->walk, &s->values);
    for (int i = 0; i < outputs.count; i++) {
        tg_model_port *port = &model->outputs.items[i];
        port->is_sequence = outputs.items[i].sequence;
        const tg_node *output = take_output(s, i, outputs.items[i]);
        port->is_optional |= !output;
        if (!output) continue;
        tg_form form = tg_form_of(&t->module.sizes, output);
        set_type(&model->arena, port, &form, true);
    }
}

static void run_trial(void *argument) {
    trial *t = argument;
    tg_module_init(&t->module, &t->model->arena.allocator, &t->model->trap);
    t->module.specializer = &t->specializer;
    in_session(&(tg_builder){.module = &t->module, .region = t->module.main}, t->model->source, import_on_trial, t);
}

void tg_onnx_describe(tg_model *model) {
    trial t = {.specializer = {ask_for_call}, .model = model};
    tg_status status = tg_try(&model->trap, run_trial, &t);
    tg_module_deinit(&t.module);
    if (status == TG_UNSUPPORTED && t.needs_call)
        model->must_know = tg_arena_printf(&model->arena, "%s", model->trap.error.message);
    else if (status != TG_OK)
        tg_rethrow(&model->trap);
}
