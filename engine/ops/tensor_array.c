/* A tensor array is a tensor with a row for each element, and a write is a scatter, which a loop does in place. One
 * that grows has spare rows, so its user keeps its size beside it. */
#include "engine/ops/axes.h"
#include "engine/ops/control.h"
#include "engine/ops/ops.h"
#include "engine/typed.h"
#include "ir/blank.h"

static tg_size row_count(tg_builder *b, const tg_node *array) {
    if (array->type.shape.rank == 0) tg_reject(b, "%T has no rows", &array->type);
    return array->type.shape.dims[0];
}

static tg_node *build_tensor_array(tg_builder *b, tg_op_call *call) {
    const tg_argument *element = &call->in[2];
    tg_shape shape = tg_checked_shape(b, 1, &call->in[1].size);
    if (!element->present) return tg_build_blank(b, call->in[0].dtype, shape.dims[0]);
    tg_shape rest = tg_checked_shape(b, element->count, element->sizes);
    tg_append_dims(b, &shape, &rest, 0, rest.rank);
    return tg_build_broadcast(b, tg_build_scalar(b, call->in[0].dtype, 0), &shape);
}

/* The two ways in which an array gets a new shape. */
typedef struct reshaping {
    tg_node *array, *other;
} reshaping;

static tg_nodes keep_array(tg_builder *b, void *user, tg_node *const *none) {
    (void)none;
    return tg_nodes_of(b, 1, &((reshaping *)user)->array);
}

static tg_nodes add_rows(tg_builder *b, void *user, tg_node *const *none) {
    (void)none;
    const reshaping *r = user;
    tg_sizes *sizes = &b->module->sizes;
    tg_size rows = tg_dim_of(r->array, 0),
            room = tg_size_max(sizes, tg_size_add(sizes, rows, rows), tg_build_bind_count(b, r->other));
    tg_node *grown = tg_compose_lengthen(b, r->array, 0, room);
    return tg_nodes_of(b, 1, &grown);
}

/* Doubling keeps a loop of writes linear. */
static tg_node *build_reserve(tg_builder *b, tg_op_call *call) {
    reshaping r = {call->in[0].node, tg_compose_position(b, call->in[1].node, "size")};
    tg_node *is_short = tg_build_binary(b, TG_OP_LT, tg_build_size(b, row_count(b, r.array)), r.other);
    return tg_flow_cond(b, is_short, add_rows, keep_array, &r).items[0];
}

static tg_nodes start_afresh(tg_builder *b, void *user, tg_node *const *none) {
    (void)none;
    const reshaping *r = user;
    tg_node *zeros = tg_build_zero_rows(b, r->array, r->other->type.shape);
    return tg_nodes_of(b, 1, &zeros);
}

static tg_nodes require_same_rows(tg_builder *b, void *user, tg_node *const *none) {
    const reshaping *r = user;
    const tg_type *array = &r->array->type, *rows = &r->other->type;
    static const char message[] = "the array %T cannot hold the rows of %T";
    if (array->shape.rank != rows->shape.rank) tg_reject(b, message, array, rows);
    for (int axis = 1; axis < rows->shape.rank; axis++)
        tg_require(b, rows->shape.dims[axis], TG_EQUAL, array->shape.dims[axis], message, array, rows);
    return keep_array(b, user, none);
}

/* An array whose elements have no shape yet takes that of the rows. Within a loop, only the run may know which it is.
 */
static tg_node *array_for(tg_builder *b, tg_node *array, tg_node *rows) {
    reshaping r = {array, rows};
    if (tg_is_blank(array)) return start_afresh(b, &r, NULL).items[0];
    const tg_shape *shape = &array->type.shape;
    tg_size undecided = tg_fixed_size(b, 1);
    for (int axis = 1; shape->rank == rows->type.shape.rank && axis < shape->rank; axis++)
        if (!tg_holds(b, shape->dims[axis], TG_EQUAL, rows->type.shape.dims[axis]))
            undecided = tg_size_mul(&b->module->sizes, undecided, shape->dims[axis]);
    if (tg_size_is_constant(undecided)) return require_same_rows(b, &r, NULL).items[0];
    tg_node *is_empty = tg_compose_with_scalar(b, TG_OP_EQ, tg_build_size(b, undecided), 0);
    return tg_flow_cond(b, is_empty, start_afresh, require_same_rows, &r).items[0];
}

static void check_indices(tg_builder *b, tg_node *indices, tg_node *size) {
    if (size->known && tg_elements_within(b, indices, tg_fixed_size(b, 0),
                                          tg_size_sub(&b->module->sizes, size->known[0], tg_fixed_size(b, 1))))
        return;
    tg_node *is_natural = tg_build_binary(b, TG_OP_LE, tg_build_scalar(b, TG_I64, 0), indices);
    tg_node *is_below = tg_build_binary(b, TG_OP_LT, indices, size);
    tg_build_check(b, tg_build_binary(b, TG_OP_AND, is_natural, is_below), indices,
                   "indices[{}] = {} is out of the array's range", 0, NULL);
}

static tg_node *put_rows(tg_builder *b, tg_node *array, tg_node *indices, tg_node *rows) {
    tg_require(b, indices->type.shape.dims[0], TG_EQUAL, row_count(b, rows),
               "the indices %T do not match the rows of %T", &indices->type, &rows->type);
    check_indices(b, indices, tg_build_size(b, row_count(b, array)));
    return tg_build_scatter(b, TG_REPLACE, array_for(b, array, rows), indices, rows);
}

static tg_node *to_indices(tg_builder *b, tg_node *indices) {
    if (!tg_dtype_is(indices->type.dtype, TG_INTEGER) || indices->type.shape.rank != 1)
        tg_reject(b, "'indices' takes a vector of integers, not %T", &indices->type);
    return tg_build_cast(b, indices, TG_I64);
}

static tg_node *build_write(tg_builder *b, tg_op_call *call) {
    tg_node *indices = tg_compose_expand_dims(b, tg_compose_position(b, call->in[1].node, "index"), 1);
    return put_rows(b, call->in[0].node, indices, tg_compose_expand_dims(b, call->in[2].node, 1));
}

static tg_node *build_scatter(tg_builder *b, tg_op_call *call) {
    return put_rows(b, call->in[0].node, to_indices(b, call->in[1].node), call->in[2].node);
}

static tg_node *build_unstack(tg_builder *b, tg_op_call *call) {
    tg_node *rows = call->in[1].node;
    return put_rows(b, call->in[0].node, tg_build_iota(b, &(tg_shape){1, {row_count(b, rows)}}, 0), rows);
}

static tg_node *get_rows(tg_builder *b, const tg_op_call *call, tg_node *indices) {
    tg_node *array = call->in[0].node, *size = tg_build_size(b, row_count(b, array));
    if (tg_is_blank(array))
        tg_reject(b, "the shape of the elements is not known: write one first, or give element_shape");
    if (call->in[2].present)
        size = tg_build_binary(b, TG_OP_MIN, size, tg_compose_position(b, call->in[2].node, "size"));
    check_indices(b, indices, size);
    return tg_build_gather(b, array, indices, 0, 0);
}

static tg_node *build_read(tg_builder *b, tg_op_call *call) {
    return get_rows(b, call, tg_compose_position(b, call->in[1].node, "index"));
}

static tg_node *build_gather(tg_builder *b, tg_op_call *call) {
    return get_rows(b, call, to_indices(b, call->in[1].node));
}

static tg_node *build_stack(tg_builder *b, tg_op_call *call) {
    tg_node *array = call->in[0].node;
    tg_size room = row_count(b, array), size = call->in[1].present ? call->in[1].size : room;
    tg_require(b, size, TG_AT_MOST, room, "%T does not have %S elements", &array->type, size);
    if (tg_is_blank(array)) {
        tg_require(b, size, TG_EQUAL, tg_fixed_size(b, 0),
                   "the shape of the elements is not known: write one first, or give element_shape");
        return tg_build_reshape(b, array, &(tg_shape){1, {tg_fixed_size(b, 0)}});
    }
    return tg_build_take(b, array, 0, tg_fixed_size(b, 0), size, 1);
}

static tg_node *build_concat(tg_builder *b, tg_op_call *call) {
    tg_node *stack = build_stack(b, call);
    if (tg_is_blank(call->in[0].node)) return stack;
    if (tg_rank_of(stack) < 2) tg_reject(b, "the elements of %T are scalars, which cannot be joined", &stack->type);
    return tg_compose_merge_axes(b, stack, 0, 2);
}

#define ARRAY TG_NEEDS("array", OPERAND)

const tg_op tg_tensor_array_ops[] = {
    {"tensor_array", build_tensor_array,
     TG_PARAMETERS(TG_NEEDS("dtype", DTYPE), TG_NEEDS("size", SIZE), TG_MAY_TAKE("element_shape", SIZES)), TG_ANY_DTYPE,
     TG_NO_PRIMITIVE},
    {"tensor_array_reserve", build_reserve, TG_PARAMETERS(ARRAY, TG_NEEDS("size", TENSOR)), TG_ANY_DTYPE,
     TG_NO_PRIMITIVE},
    {"tensor_array_write", build_write, TG_PARAMETERS(ARRAY, TG_NEEDS("index", TENSOR), TG_NEEDS("value", OPERAND)),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"tensor_array_scatter", build_scatter,
     TG_PARAMETERS(ARRAY, TG_NEEDS("indices", TENSOR), TG_NEEDS("value", OPERAND)), TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"tensor_array_unstack", build_unstack, TG_PARAMETERS(ARRAY, TG_NEEDS("value", OPERAND)), TG_ANY_DTYPE,
     TG_NO_PRIMITIVE},
    {"tensor_array_read", build_read, TG_PARAMETERS(ARRAY, TG_NEEDS("index", TENSOR), TG_MAY_TAKE("size", TENSOR)),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"tensor_array_gather", build_gather,
     TG_PARAMETERS(ARRAY, TG_NEEDS("indices", TENSOR), TG_MAY_TAKE("size", TENSOR)), TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"tensor_array_stack", build_stack, TG_PARAMETERS(ARRAY, TG_MAY_TAKE("size", SIZE)), TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"tensor_array_concat", build_concat, TG_PARAMETERS(ARRAY, TG_MAY_TAKE("size", SIZE)), TG_ANY_DTYPE,
     TG_NO_PRIMITIVE},
    {0}};

tg_value tg_tensor_array_at(tg_loc where, tg_graph *graph, tg_dtype dtype, tg_ints size, tg_ints element_shape) {
    return TG_APPLY(where, graph, "tensor_array", tg_give_dtype(dtype), tg_give_ints(size),
                    tg_give_ints(element_shape));
}

tg_value tg_tensor_array_reserve_at(tg_loc where, tg_graph *graph, tg_value array, tg_value size) {
    return TG_APPLY(where, graph, "tensor_array_reserve", tg_give(array), tg_give(size));
}

tg_value tg_tensor_array_write_at(tg_loc where, tg_graph *graph, tg_value array, tg_value index, tg_value value) {
    return TG_APPLY(where, graph, "tensor_array_write", tg_give(array), tg_give(index), tg_give(value));
}

tg_value tg_tensor_array_scatter_at(tg_loc where, tg_graph *graph, tg_value array, tg_value indices, tg_value value) {
    return TG_APPLY(where, graph, "tensor_array_scatter", tg_give(array), tg_give(indices), tg_give(value));
}

tg_value tg_tensor_array_unstack_at(tg_loc where, tg_graph *graph, tg_value array, tg_value value) {
    return TG_APPLY(where, graph, "tensor_array_unstack", tg_give(array), tg_give(value));
}

tg_value tg_tensor_array_read_at(tg_loc where, tg_graph *graph, tg_value array, tg_value index, tg_value size) {
    return TG_APPLY(where, graph, "tensor_array_read", tg_give(array), tg_give(index), tg_give_optional(size));
}

tg_value tg_tensor_array_gather_at(tg_loc where, tg_graph *graph, tg_value array, tg_value indices, tg_value size) {
    return TG_APPLY(where, graph, "tensor_array_gather", tg_give(array), tg_give(indices), tg_give_optional(size));
}

tg_value tg_tensor_array_stack_at(tg_loc where, tg_graph *graph, tg_value array, tg_value size) {
    return TG_APPLY(where, graph, "tensor_array_stack", tg_give(array), tg_give_optional(size));
}

tg_value tg_tensor_array_concat_at(tg_loc where, tg_graph *graph, tg_value array, tg_value size) {
    return TG_APPLY(where, graph, "tensor_array_concat", tg_give(array), tg_give_optional(size));
}
