/* Ops that rearrange a tensor whole. */
#include "engine/onnx/importer.h"
#include "engine/ops/formula.h"

static bool occurs_in(void *shape, tg_size symbol) {
    const tg_shape *within = shape;
    for (int axis = 0; axis < within->rank; axis++)
        if (tg_size_contains(within->dims[axis], symbol)) return true;
    return false;
}

/* A 0 in the new shape stands for the old size. A size that follows from the operand's own is taken at its word, and
 * required not to be such a 0: carrying the choice along would hide that it equals the sizes of other tensors. */
static tg_size copy_if_zero(tg_onnx_call *c, const tg_node *x, int axis, tg_size dim) {
    if (axis >= x->type.shape.rank) {
        if (tg_size_is(dim, 0))
            tg_fail(c->b, TG_INVALID_ARGUMENT, "size %d is 0, and the input has no such axis to copy", axis);
        return dim;
    }
    tg_size old = x->type.shape.dims[axis], zero = tg_size_constant(c->sizes, 0);
    if (dim == zero || dim == old) return old;
    bool is_own =
        tg_size_all_symbols(tg_merged_size(c->b, dim), occurs_in, (tg_shape[]){tg_merged_shape(c->b, &x->type.shape)});
    if (!is_own) return tg_size_select(c->sizes, dim, old, dim);
    tg_require(c->b, tg_size_select(c->sizes, dim, old, zero), TG_AT_MOST, zero,
               "cannot reshape %T: size %d is 0 at run time, which would stand for %S", &x->type, axis, old);
    return dim;
}

static tg_node *reshape(tg_onnx_call *c) {
    tg_node *x = tg_onnx_input(c, 0);
    tg_onnx_sizes dims = tg_onnx_required_sizes(c, "shape", TG_ONNX_ALWAYS_INPUT, 1);
    bool allow_zero = tg_onnx_flag(c, "allowzero", false);
    tg_shape shape = {0};
    for (int axis = 0; axis < dims.count; axis++)
        tg_shape_append(c->sizes, &shape, allow_zero ? dims.items[axis] : copy_if_zero(c, x, axis, dims.items[axis]));
    return tg_compose_reshape(c->b, x, shape.rank, shape.dims);
}

static tg_node *flatten(tg_onnx_call *c) {
    tg_node *x = tg_onnx_input(c, 0);
    const tg_shape *old = &x->type.shape;
    int64_t given = tg_onnx_int(c, "axis", 1);
    int axis = given == old->rank ? old->rank : tg_resolve_axis(c->b, given, old->rank);
    tg_size rows = tg_shape_product(c->sizes, old, 0, axis), columns = tg_shape_product(c->sizes, old, axis, old->rank);
    return tg_build_reshape(c->b, x, &(tg_shape){2, {rows, columns}});
}

static tg_node *squeeze(tg_onnx_call *c) {
    tg_node *x = tg_onnx_input(c, 0);
    tg_onnx_ints axes = tg_onnx_optional_ints(c, "axes", 13, 1);
    return tg_compose_squeeze(c->b, x,
                              axes.items ? tg_resolve_axes(c->b, axes.count, axes.items, x->type.shape.rank)
                                         : tg_unit_axes(c->b, x));
}

static tg_node *unsqueeze(tg_onnx_call *c) {
    tg_node *x = tg_onnx_input(c, 0);
    tg_onnx_ints axes = tg_onnx_constants(c, "axes", tg_onnx_required_sizes(c, "axes", 13, 1));
    int rank = x->type.shape.rank + axes.count;
    if (rank > TG_MAX_RANK) tg_fail(c->b, TG_UNSUPPORTED, "rank %d is beyond the limit of %d", rank, TG_MAX_RANK);
    return tg_compose_expand_dims(c->b, x, tg_resolve_axes(c->b, axes.count, axes.items, rank));
}

static tg_node *transpose(tg_onnx_call *c) {
    tg_onnx_ints perm = tg_onnx_optional_ints(c, "perm", TG_ONNX_NEVER_INPUT, 0);
    return tg_compose_transpose(c->b, tg_onnx_input(c, 0), perm.count, perm.items);
}

static tg_node *expand(tg_onnx_call *c) {
    tg_node *x = tg_onnx_input(c, 0);
    tg_onnx_sizes dims = tg_onnx_required_sizes(c, "shape", TG_ONNX_ALWAYS_INPUT, 1);
    tg_type other = {x->type.dtype, tg_checked_shape(c->b, dims.count, dims.items)};
    tg_shape shape = tg_broadcast_shapes(c->b, &x->type, &other);
    return tg_build_broadcast(c->b, x, &shape);
}

static tg_node *tile(tg_onnx_call *c) {
    tg_onnx_sizes repeats = tg_onnx_required_sizes(c, "repeats", TG_ONNX_ALWAYS_INPUT, 1);
    return tg_compose_tile(c->b, tg_onnx_input(c, 0), repeats.count, repeats.items);
}

static tg_node *concat(tg_onnx_call *c) {
    int axis =
        tg_resolve_axis(c->b, tg_onnx_int(c, tg_onnx_required(c, "axis"), 0), tg_onnx_input(c, 0)->type.shape.rank);
    tg_node **parts = TG_NEW(c->model->scratch, tg_node *, c->inputs.count);
    for (int i = 0; i < c->inputs.count; i++) parts[i] = tg_onnx_input(c, i);
    return tg_build_concat(c->b, c->inputs.count, parts, axis);
}

/* Equal parts, rounded up, and a last one that takes what is left. */
static tg_onnx_sizes uneven_parts(tg_onnx_call *c, tg_size whole) {
    int count = c->output_count;
    if (tg_onnx_int(c, "num_outputs", 0) != count)
        tg_fail(c->b, TG_BAD_FILE, "num_outputs is not the node's %d", count);
    tg_size *parts = TG_NEW(c->model->scratch, tg_size, count);
    tg_size part = tg_size_ceil_div(c->sizes, whole, tg_size_constant(c->sizes, count));
    for (int i = 0; i < count; i++) parts[i] = i < count - 1 ? part : tg_size_constant(c->sizes, -1);
    return (tg_onnx_sizes){count, parts};
}

static tg_node *split(tg_onnx_call *c) {
    tg_node *x = tg_onnx_input(c, 0);
    int axis = tg_resolve_axis(c->b, tg_onnx_int(c, "axis", 0), x->type.shape.rank);
    tg_onnx_sizes parts = tg_onnx_optional_sizes(c, "split", 13, 1);
    if (!parts.count && tg_onnx_has(c, "num_outputs")) parts = uneven_parts(c, x->type.shape.dims[axis]);
    if (parts.count && parts.count != c->output_count)
        tg_fail(c->b, TG_BAD_FILE, "there are %d sizes for %d outputs", parts.count, c->output_count);
    tg_compose_split(c->b, x, axis, c->output_count, parts.count ? parts.items : NULL, c->outputs);
    return c->outputs[0];
}

/* With its blocks apart, an image in space is [batch, channels, height, block, width, block]. In depth, the two axes of
 * the block come before the channels (DCR) or after them (CRD). */
typedef struct blocks {
    tg_node *x;
    tg_size size;
    bool is_crd;
} blocks;

static blocks read_blocks(tg_onnx_call *c) {
    tg_expect_rank(c->b, tg_onnx_input(c, 0), "the input", 4);
    int64_t size = tg_onnx_int(c, tg_onnx_required(c, "blocksize"), 0);
    if (size < 1) tg_reject(c->b, "blocksize %L is not positive", size);
    bool is_crd = tg_onnx_choice(c, "mode", (const char *[]){"DCR", "CRD", NULL});
    return (blocks){tg_onnx_input(c, 0), tg_fixed_size(c->b, size), is_crd};
}

static tg_size divided_dim(tg_onnx_call *c, const tg_node *x, int axis, tg_size divisor) {
    tg_size quotient = tg_size_div(c->sizes, tg_dim_of(x, axis), divisor);
    tg_require(c->b, tg_size_mul(c->sizes, quotient, divisor), TG_EQUAL, tg_dim_of(x, axis),
               "axis %d of %T is no multiple of %S", axis, &x->type, divisor);
    return quotient;
}

static tg_node *depth_to_space(tg_onnx_call *c) {
    tg_builder *b = c->b;
    blocks k = read_blocks(c);
    tg_size area = tg_size_mul(c->sizes, k.size, k.size), channels = divided_dim(c, k.x, 1, area);
    tg_node *x = k.is_crd ? split_axis(b, k.x, 1, channels, area)
                          : tg_compose_move_axis(b, split_axis(b, k.x, 1, area, channels), 1, 2);
    x = tg_build_transpose(b, split_axis(b, x, 2, k.size, k.size), (int64_t[]){0, 1, 4, 2, 5, 3});
    return tg_compose_merge_axes(b, tg_compose_merge_axes(b, x, 4, 6), 2, 4);
}

static tg_node *space_to_depth(tg_onnx_call *c) {
    tg_builder *b = c->b;
    blocks k = read_blocks(c);
    tg_node *x = split_axis(b, k.x, 3, divided_dim(c, k.x, 3, k.size), k.size);
    x = split_axis(b, x, 2, divided_dim(c, k.x, 2, k.size), k.size);
    x = tg_build_transpose(b, x, k.is_crd ? (int64_t[]){0, 1, 3, 5, 2, 4} : (int64_t[]){0, 3, 5, 1, 2, 4});
    return tg_compose_merge_axes(b, x, 1, 4);
}

const tg_onnx_op tg_onnx_shape_ops[] = {
    {"Concat", 1, TG_ANY_DTYPE, concat, 0},       {"DepthToSpace", 1, TG_ANY_DTYPE, depth_to_space, 0},
    {"Expand", 8, TG_ANY_DTYPE, expand, 0},       {"Flatten", 1, TG_ANY_DTYPE, flatten, 0},
    {"Reshape", 1, TG_ANY_DTYPE, reshape, 0},     {"SpaceToDepth", 1, TG_ANY_DTYPE, space_to_depth, 0},
    {"Split", 1, TG_ANY_DTYPE, split, 0},         {"Squeeze", 1, TG_ANY_DTYPE, squeeze, 0},
    {"Tile", 1, TG_ANY_DTYPE, tile, 0},           {"Transpose", 1, TG_ANY_DTYPE, transpose, 0},
    {"Unsqueeze", 1, TG_ANY_DTYPE, unsqueeze, 0}, {0},
};
