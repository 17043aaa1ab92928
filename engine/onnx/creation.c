/* Ops that make a tensor from attributes or from sizes. */
#include "engine/onnx/importer.h"

static tg_node *tensor_attribute(tg_onnx_call *c, const char *attribute) {
    tg_wire proto = tg_onnx_attribute_proto(c, attribute, ONNX_KIND_TENSOR);
    return tg_build_constant(c->b, tg_onnx_tensor(c->model, tg_wire_message(proto, ONNX_ATTRIBUTE_TENSOR)));
}

static tg_node *constant(tg_onnx_call *c) {
    static const struct {
        const char *attribute;
        int kind, field, rank;
        tg_dtype dtype;
        tg_wire_type encoding;
    } forms[] = {
        {"value_float", ONNX_KIND_FLOAT, ONNX_ATTRIBUTE_FLOAT, 0, TG_F32, TG_WIRE_FIXED32},
        {"value_floats", ONNX_KIND_FLOATS, ONNX_ATTRIBUTE_FLOATS, 1, TG_F32, TG_WIRE_FIXED32},
        {"value_int", ONNX_KIND_INT, ONNX_ATTRIBUTE_INT, 0, TG_I64, TG_WIRE_VARINT},
        {"value_ints", ONNX_KIND_INTS, ONNX_ATTRIBUTE_INTS, 1, TG_I64, TG_WIRE_VARINT},
    };
    if (tg_onnx_has(c, "value")) return tensor_attribute(c, "value");
    for (int i = 0; i < TG_COUNT(forms); i++) {
        tg_wire proto = tg_onnx_attribute_proto(c, forms[i].attribute, forms[i].kind);
        if (!proto.next) continue;
        tg_wire_numbers numbers = tg_wire_numbers_of(proto, forms[i].field, forms[i].encoding);
        int64_t count = tg_wire_count(numbers);
        return tg_build_constant(c->b, tg_onnx_numbers(c->model, forms[i].dtype, forms[i].rank, &count, numbers));
    }
    tg_fail(c->b, TG_UNSUPPORTED, "only a dense value of numbers or bools is supported");
}

static tg_node *constant_of_shape(tg_onnx_call *c) {
    tg_onnx_sizes dims = tg_onnx_required_sizes(c, "shape", TG_ONNX_ALWAYS_INPUT, 0);
    tg_shape shape = tg_checked_shape(c->b, dims.count, dims.items);
    tg_node *value = tg_onnx_has(c, "value") ? tensor_attribute(c, "value") : tg_build_scalar(c->b, TG_F32, 0);
    return tg_build_broadcast(c->b, tg_compose_squeeze(c->b, value, tg_all_axes(value->type.shape.rank)), &shape);
}

static int clamp_to_rank(int64_t axis, int rank) { return (int)tg_min(tg_max(axis < 0 ? axis + rank : axis, 0), rank); }

static tg_node *shape_of(tg_onnx_call *c) {
    const tg_shape *shape = &tg_onnx_input(c, 0)->type.shape;
    int start = clamp_to_rank(tg_onnx_int(c, "start", 0), shape->rank);
    int end = clamp_to_rank(tg_onnx_int(c, "end", shape->rank), shape->rank);
    return tg_build_sizes(c->b, (int)tg_max(end - start, 0), shape->dims + start);
}

static tg_node *size_of(tg_onnx_call *c) {
    return tg_build_size(c->b, tg_shape_elements(c->sizes, &tg_onnx_input(c, 0)->type.shape));
}

static tg_node *range(tg_onnx_call *c) {
    tg_node *bounds[3];
    for (int i = 0; i < TG_COUNT(bounds); i++) {
        tg_onnx_input(c, i);
        bounds[i] = tg_onnx_optional_scalar(c, i);
    }
    tg_onnx_expect_f32_stash(c);
    return tg_compose_range(c->b, bounds[0], bounds[1], bounds[2]);
}

const tg_onnx_op tg_onnx_creation_ops[] = {
    {"Constant", 1, TG_ANY_DTYPE, constant, 0}, {"ConstantOfShape", 9, TG_INTEGER, constant_of_shape, 0},
    {"Range", 11, TG_NUMBER, range, 0},         {"Shape", 1, TG_ANY_DTYPE, shape_of, 0},
    {"Size", 1, TG_ANY_DTYPE, size_of, 0},      {0},
};
