/* How an op reads its node's inputs and attributes. */
#include <inttypes.h>
#include <string.h>

#include "engine/onnx/importer.h"

tg_onnx_value tg_onnx_whole_input(tg_onnx_call *c, int index) {
    if (index >= c->inputs.count) return (tg_onnx_value){0};
    c->inputs.items[index].was_read = true;
    return c->inputs.items[index].value;
}

tg_node *tg_onnx_give(tg_onnx_call *c, tg_onnx_value output) {
    TG_PUSH(c->model->scratch, &c->whole_outputs, output);
    return NULL;
}

tg_node *tg_onnx_expect_tensor(tg_builder *b, tg_onnx_value value, const char *what, int index) {
    if (!value.tensor || value.presence)
        tg_fail(b, TG_BAD_FILE, "%s %d must be a tensor, not %s", what, index,
                value.sequence ? "a sequence" : "an optional");
    return value.tensor;
}

tg_node *tg_onnx_optional_input(tg_onnx_call *c, int index) {
    tg_onnx_value value = tg_onnx_whole_input(c, index);
    if (tg_onnx_is_nothing(value)) return NULL;
    tg_node *input = tg_onnx_expect_tensor(c->b, value, "input", index);
    if (index == 0) tg_expect_dtype(c->b, &input->type, c->op->dtypes);
    return input;
}

tg_node *tg_onnx_input(tg_onnx_call *c, int index) {
    tg_node *input = tg_onnx_optional_input(c, index);
    if (!input) tg_fail(c->b, TG_BAD_FILE, "input %d is missing", index);
    return input;
}

tg_node *tg_onnx_optional_scalar(tg_onnx_call *c, int index) {
    tg_node *input = tg_onnx_optional_input(c, index);
    return input ? tg_compose_squeeze(c->b, input, tg_all_axes(input->type.shape.rank)) : NULL;
}

tg_size tg_onnx_optional_size(tg_onnx_call *c, const char *name, int index) {
    tg_onnx_sizes list = tg_onnx_optional_sizes(c, name, TG_ONNX_ALWAYS_INPUT, index);
    if (list.items && list.count != 1) tg_reject(c->b, "input '%s' takes 1 number, not %d", name, list.count);
    return list.items ? list.items[0] : NULL;
}

bool tg_onnx_static_truth(tg_builder *b, tg_node *flag, const char *what) {
    return tg_static_size(b, *tg_known_elements(b, tg_build_cast(b, flag, TG_I64), what, &(int){0}), what);
}

static tg_onnx_attribute *find(const tg_onnx_call *c, const char *name) {
    for (int i = 0; i < c->attributes.count; i++)
        if (strcmp(c->attributes.items[i].name, name) == 0) return &c->attributes.items[i];
    return NULL;
}

bool tg_onnx_has(const tg_onnx_call *c, const char *attribute) { return find(c, attribute) != NULL; }

const char *tg_onnx_required(tg_onnx_call *c, const char *attribute) {
    if (!find(c, attribute)) tg_fail(c->b, TG_BAD_FILE, "attribute '%s' is missing", attribute);
    return attribute;
}

tg_wire tg_onnx_attribute_proto(tg_onnx_call *c, const char *attribute, int kind) {
    tg_onnx_attribute *found = find(c, attribute);
    if (!found) return (tg_wire){.file = &c->model->file};
    if (tg_wire_integer(found->proto, ONNX_ATTRIBUTE_KIND, 0) != kind)
        tg_fail(c->b, TG_BAD_FILE, "attribute '%s' has the wrong type", attribute);
    found->was_read = true;
    return found->proto;
}

int64_t tg_onnx_int(tg_onnx_call *c, const char *attribute, int64_t if_absent) {
    tg_wire proto = tg_onnx_attribute_proto(c, attribute, ONNX_KIND_INT);
    return proto.next ? tg_wire_integer(proto, ONNX_ATTRIBUTE_INT, 0) : if_absent;
}

bool tg_onnx_flag(tg_onnx_call *c, const char *attribute, bool if_absent) {
    int64_t value = tg_onnx_int(c, attribute, if_absent);
    if (value != 0 && value != 1)
        tg_fail(c->b, TG_UNSUPPORTED, "attribute '%s' must be 0 or 1, not %" PRId64, attribute, value);
    return value;
}

double tg_onnx_float(tg_onnx_call *c, const char *attribute, double if_absent) {
    tg_wire proto = tg_onnx_attribute_proto(c, attribute, ONNX_KIND_FLOAT);
    if (!proto.next) return if_absent;
    tg_wire_numbers numbers = tg_wire_numbers_of(proto, ONNX_ATTRIBUTE_FLOAT, TG_WIRE_FIXED32);
    uint64_t bits = 0;
    tg_wire_next_number(&numbers, &bits);
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

int tg_onnx_choice(tg_onnx_call *c, const char *attribute, const char *const *choices) {
    tg_wire proto = tg_onnx_attribute_proto(c, attribute, ONNX_KIND_STRING);
    if (!proto.next) return 0;
    const char *value = tg_wire_string(proto, ONNX_ATTRIBUTE_STRING);
    for (int i = 0; choices[i]; i++)
        if (strcmp(choices[i], value) == 0) return i;
    tg_fail(c->b, TG_UNSUPPORTED, "%s '%s' is not supported", attribute, value);
}

static tg_onnx_sizes attribute_sizes(tg_onnx_call *c, const char *attribute) {
    tg_wire proto = tg_onnx_attribute_proto(c, attribute, ONNX_KIND_INTS);
    if (!proto.next) return (tg_onnx_sizes){0};
    tg_wire_numbers numbers = tg_wire_numbers_of(proto, ONNX_ATTRIBUTE_INTS, TG_WIRE_VARINT);
    TG_LIST(tg_size) list = {0};
    for (uint64_t bits; tg_wire_next_number(&numbers, &bits);)
        TG_PUSH(c->model->scratch, &list, tg_size_constant(c->sizes, (int64_t)bits));
    return (tg_onnx_sizes){list.count, list.count ? list.items : TG_NEW(c->model->scratch, tg_size, 1)};
}

tg_onnx_sizes tg_onnx_optional_sizes(tg_onnx_call *c, const char *name, int input_since, int index) {
    if (c->opset < input_since) return attribute_sizes(c, name);
    tg_node *input = tg_onnx_optional_input(c, index);
    tg_onnx_sizes list = {0};
    if (input)
        list.items =
            tg_known_elements(c->b, input, tg_arena_printf(c->model->scratch, "input '%s'", name), &list.count);
    return list;
}

tg_onnx_sizes tg_onnx_required_sizes(tg_onnx_call *c, const char *name, int input_since, int index) {
    tg_onnx_sizes list = tg_onnx_optional_sizes(c, name, input_since, index);
    if (!list.items)
        tg_fail(c->b, TG_BAD_FILE, "%s '%s' is missing", c->opset < input_since ? "attribute" : "input", name);
    return list;
}

tg_onnx_ints tg_onnx_constants(tg_onnx_call *c, const char *name, tg_onnx_sizes list) {
    if (!list.items) return (tg_onnx_ints){0};
    int64_t *values = TG_NEW(c->model->scratch, int64_t, list.count);
    for (int i = 0; i < list.count; i++) values[i] = tg_static_size(c->b, list.items[i], name);
    return (tg_onnx_ints){list.count, values};
}

void tg_onnx_expect_f32_stash(tg_onnx_call *c) {
    if (tg_onnx_has(c, "stash_type") && tg_onnx_dtype(c->b, tg_onnx_int(c, "stash_type", 0)) != TG_F32)
        tg_fail(c->b, TG_UNSUPPORTED, "only a stash_type of float is supported");
}
