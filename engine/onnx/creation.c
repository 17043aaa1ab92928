/* Ops that make a tensor from attributes or from sizes. */
#include "engine/onnx/arguments.h"
#include "engine/ops/formula.h"

static tg_node *constant(tg_onnx_call *c) {
    static const struct {
        const char *attribute;
        int kind;
    } forms[] = {
        {"value", ONNX_KIND_TENSOR},          {"value_float", ONNX_KIND_FLOAT}, {"value_floats", ONNX_KIND_FLOATS},
        {"value_int", ONNX_KIND_INT},         {"value_ints", ONNX_KIND_INTS},   {"value_string", ONNX_KIND_STRING},
        {"value_strings", ONNX_KIND_STRINGS},
    };
    for (int i = 0; i < TG_COUNT(forms); i++)
        if (tg_onnx_has(c, forms[i].attribute)) return tg_onnx_values(c, forms[i].attribute, forms[i].kind);
    if (!tg_onnx_has(c, "sparse_value")) tg_onnx_required(c, "value");
    tg_wire sparse = tg_onnx_attribute_proto(c, "sparse_value", ONNX_KIND_SPARSE);
    return tg_onnx_sparse_tensor(c->model, tg_wire_message(sparse, ONNX_ATTRIBUTE_SPARSE));
}

static tg_node *constant_of_shape(tg_onnx_call *c) {
    tg_onnx_sizes dims = tg_onnx_required_sizes(c, "shape", TG_ONNX_ALWAYS_INPUT, 0);
    tg_shape shape = tg_checked_shape(c->b, dims.count, dims.items);
    tg_node *value = tg_onnx_values(c, "value", ONNX_KIND_TENSOR);
    if (!value) value = tg_build_scalar(c->b, TG_F32, 0);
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

static tg_node *eye_like(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *x = tg_onnx_input(c, 0);
    tg_expect_rank(b, x, "the input", 2);
    tg_node *rows = tg_build_iota(b, &x->type.shape, 0), *diagonals = sub(b, tg_build_iota(b, &x->type.shape, 1), rows);
    tg_node *ones = is_equal(b, diagonals, tg_build_size(b, tg_fixed_size(b, tg_onnx_int(c, "k", 0))));
    return tg_build_cast(b, ones, tg_onnx_dtype_or(c, "dtype", x->type.dtype));
}

/* The indices and the depth may be floats. */
static tg_node *one_hot(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *indices = tg_build_cast(b, tg_onnx_input(c, 0), TG_I64), *values = tg_onnx_input(c, 2), *off_and_on[2];
    tg_onnx_input(c, 1);
    int count;
    tg_size depth = *tg_known_elements(b, tg_build_cast(b, tg_onnx_optional_scalar(c, 1), TG_I64), "the depth", &count);
    tg_require_shape(b, values, "the values", &(tg_shape){1, {tg_fixed_size(b, 2)}});
    tg_compose_split(b, values, 0, 2, NULL, off_and_on);
    if (c->opset >= 11) indices = pick(b, below_k(b, indices, 0), add(b, indices, tg_build_size(b, depth)), indices);
    int rank = tg_rank_of(indices) + 1, axis = tg_resolve_axis(b, tg_onnx_int(c, "axis", -1), rank);
    tg_node *classes =
        tg_compose_align_first(b, tg_compose_counting(b, tg_checked_shape(b, 1, &depth).dims[0]), rank - axis);
    return pick(b, is_equal(b, tg_compose_expand_dims(b, indices, 1U << axis), classes), off_and_on[1], off_and_on[0]);
}

const tg_onnx_op tg_onnx_creation_ops[] = {
    {"Constant", 1, TG_ANY_DTYPE, constant, 0}, {"ConstantOfShape", 9, TG_INTEGER, constant_of_shape, 0},
    {"EyeLike", 9, TG_PLAIN, eye_like, 0},      {"OneHot", 9, TG_NUMBER, one_hot, 0},
    {"Range", 11, TG_NUMBER, range, 0},         {"Shape", 1, TG_ANY_DTYPE, shape_of, 0},
    {"Size", 1, TG_ANY_DTYPE, size_of, 0},      {0},
};
