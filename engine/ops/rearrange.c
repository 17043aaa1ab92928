/* Ops that pad, rotate, repeat and regroup axes. They are views, except where data says how far each element moves. */
#include "engine/ops/rearrange.h"

#include "engine/ops/axes.h"
#include "engine/ops/selection.h"
#include "engine/typed.h"

/* How much goes before and after each axis. */
typedef struct margins {
    tg_size before[TG_MAX_RANK], after[TG_MAX_RANK];
} margins;

/* From a pair for each of `count` axes that start at `first`. */
static margins to_margins(tg_builder *b, const tg_node *x, const tg_argument *pairs, int first, int count) {
    if (pairs->count != 2 * count)
        tg_reject(b, "needs a pair for each of %d axes of %T, and has %d numbers", count, &x->type, pairs->count);
    margins m = {0};
    for (int axis = 0; axis < tg_rank_of(x); axis++) m.before[axis] = m.after[axis] = tg_fixed_size(b, 0);
    for (int i = 0; i < pairs->count; i++) (i % 2 ? m.after : m.before)[first + i / 2] = pairs->sizes[i];
    tg_checked_shape(b, tg_rank_of(x), m.before);
    tg_checked_shape(b, tg_rank_of(x), m.after);
    return m;
}

tg_node *tg_compose_mirror_pad(tg_builder *b, tg_node *x, int axis, tg_size before, tg_size after, bool repeats_edge) {
    if (tg_size_is(before, 0) && tg_size_is(after, 0)) return x;
    tg_sizes *sizes = &b->module->sizes;
    tg_size zero = tg_fixed_size(b, 0), one = tg_fixed_size(b, 1), skipped = repeats_edge ? zero : one;
    tg_size mirrored = tg_size_sub(sizes, tg_dim_of(x, axis), skipped);
    tg_require(b, tg_size_max(sizes, before, after), TG_AT_MOST, tg_size_max(sizes, mirrored, zero),
               "axis %d of %T is too short to mirror %S and %S elements", axis, &x->type, before, after);
    tg_node *head = tg_build_take(b, x, axis, tg_size_sub(sizes, tg_size_add(sizes, before, skipped), one), before, -1);
    tg_node *tail = tg_build_take(b, x, axis, tg_size_sub(sizes, mirrored, one), after, -1);
    return tg_build_concat(b, 3, (tg_node *[]){head, x, tail}, axis);
}

static tg_node *pad(tg_builder *b, tg_op_call *c) {
    enum { CONSTANT, REFLECT, SYMMETRIC };
    tg_node *x = c->in[0].node;
    margins m = to_margins(b, x, &c->in[1], 0, tg_rank_of(x));
    if (c->in[2].integer == CONSTANT)
        return tg_compose_pad(b, x, m.before, m.after,
                              c->in[3].present ? c->in[3].node : tg_build_scalar(b, x->type.dtype, 0));
    for (int axis = tg_rank_of(x) - 1; axis >= 0; axis--)
        x = tg_compose_mirror_pad(b, x, axis, m.before[axis], m.after[axis], c->in[2].integer == SYMMETRIC);
    return x;
}

static tg_node *roll_axis(tg_builder *b, tg_node *x, int axis, tg_size shift) {
    tg_sizes *sizes = &b->module->sizes;
    tg_size dim = tg_dim_of(x, axis), moved = tg_size_mod(sizes, shift, tg_size_max(sizes, dim, tg_fixed_size(b, 1)));
    if (tg_size_is(moved, 0)) return x;
    tg_size kept = tg_size_sub(sizes, dim, moved);
    tg_node *tail = tg_build_take(b, x, axis, kept, moved, 1);
    tg_node *head = tg_build_take(b, x, axis, tg_fixed_size(b, 0), kept, 1);
    return tg_build_concat(b, 2, (tg_node *[]){tail, head}, axis);
}

static tg_node *roll(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node;
    if (c->in[1].count != c->in[2].count) tg_reject(b, "'shift' and 'axis' must be equally long");
    for (int i = 0; i < c->in[1].count; i++)
        x = roll_axis(b, x, tg_resolve_axis(b, c->in[2].integers[i], tg_rank_of(x)), c->in[1].sizes[i]);
    return x;
}

static tg_node *repeat_evenly(tg_builder *b, tg_node *x, tg_node *repeats, int axis) {
    int count;
    tg_size copies = tg_checked_shape(b, 1, tg_known_elements(b, repeats, "'repeats'", &count)).dims[0];
    x = tg_compose_expand_dims(b, x, 2U << axis);
    tg_shape shape = x->type.shape;
    shape.dims[axis + 1] = copies;
    return tg_compose_merge_axes(b, tg_build_broadcast(b, x, &shape), axis, axis + 2);
}

/* `repeats` is one integer, or a vector of one or of one for each element. */
static tg_node *repeat_along(tg_builder *b, tg_node *x, tg_node *repeats, int axis) {
    if (tg_rank_of(repeats) > 0) tg_expect_rank(b, repeats, "the repeats", 1);
    if (tg_shape_static_elements(&repeats->type.shape) == 1) return repeat_evenly(b, x, repeats, axis);
    tg_shape each = {1, {tg_dim_of(x, axis)}};
    tg_require(b, tg_dim_of(repeats, 0), TG_BROADCASTS_TO, each.dims[0], "the repeats %T do not match axis %d of %T",
               &repeats->type, axis, &x->type);
    tg_checked_integers(b, repeats, "the repeats", tg_fixed_size(b, 0), NULL);
    repeats = tg_build_broadcast(b, repeats, &each);
    return tg_build_gather(b, x, tg_compose_row_ids(b, repeats, tg_compose_total(b, repeats)), axis, 0);
}

static tg_node *repeat(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node;
    if (!c->in[2].present || tg_rank_of(x) == 0) x = tg_compose_flatten(b, x);
    return repeat_along(b, x, c->in[1].node, tg_resolve_axis(b, c->in[2].integer, tg_rank_of(x)));
}

static tg_node *reverse_sequence(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node, *lengths = c->in[1].node;
    int along = tg_resolve_axis(b, c->in[2].integer, tg_rank_of(x));
    int batch = tg_resolve_axis(b, c->in[3].integer, tg_rank_of(x));
    if (along == batch) tg_reject(b, "'seq_axis' and 'batch_axis' are both %d", along);
    tg_require_shape(b, lengths, "the lengths", &(tg_shape){1, {tg_dim_of(x, batch)}});
    tg_size limit = tg_size_add(&b->module->sizes, tg_dim_of(x, along), tg_fixed_size(b, 1));
    lengths = tg_compose_align_first(b, tg_checked_integers(b, lengths, "the lengths", tg_fixed_size(b, 0), limit), 2);
    tg_node *counter = tg_compose_counting(b, tg_dim_of(x, along));
    tg_node *mirrored = tg_build_binary(b, TG_OP_SUB, tg_compose_with_scalar(b, TG_OP_SUB, lengths, 1), counter);
    tg_node *positions = tg_build_select(b, tg_build_binary(b, TG_OP_LT, counter, lengths), mirrored, counter);
    tg_node *reversed = tg_build_gather(b, tg_compose_move_axis(b, x, batch, 0), positions, along + (along < batch), 1);
    return tg_compose_move_axis(b, reversed, 0, batch);
}

/* Makes two axes of one: an inner one of size `block`, or with `is_outer` an outer one. */
static tg_node *split_axis(tg_builder *b, tg_node *x, int axis, tg_size block, bool is_outer) {
    tg_sizes *sizes = &b->module->sizes;
    tg_require(b, tg_fixed_size(b, 1), TG_AT_MOST, block, "a block's size is %S", block);
    tg_size dim = tg_dim_of(x, axis), rest = tg_size_div(sizes, dim, block);
    tg_require(b, tg_size_mul(sizes, rest, block), TG_EQUAL, dim, "size %S is no multiple of the block size %S", dim,
               block);
    tg_shape shape = {0};
    tg_append_dims(b, &shape, &x->type.shape, 0, axis);
    tg_shape_append(sizes, &shape, is_outer ? block : rest);
    tg_shape_append(sizes, &shape, is_outer ? rest : block);
    tg_append_dims(b, &shape, &x->type.shape, axis + 1, tg_rank_of(x));
    return tg_build_reshape(b, x, &shape);
}

/* Takes a block from the inside of axis `space`, and makes it the outside of axis `store`; and the way back. */
static tg_node *stow_block(tg_builder *b, tg_node *x, int space, int store, tg_size block) {
    x = tg_compose_move_axis(b, split_axis(b, x, space, block, false), space + 1, store);
    return tg_compose_merge_axes(b, x, store, store + 2);
}

static tg_node *restore_block(tg_builder *b, tg_node *x, int space, int store, tg_size block) {
    x = tg_compose_move_axis(b, split_axis(b, x, store, block, true), store, space + 1);
    return tg_compose_merge_axes(b, x, space, space + 2);
}

typedef struct image_axes {
    int height, width, depth;
} image_axes;

static image_axes image_axes_of(tg_builder *b, const tg_op_call *c) {
    tg_expect_rank(b, c->in[0].node, "the input", 4);
    tg_require(b, tg_fixed_size(b, 2), TG_AT_MOST, c->in[1].size, "'block_size' is %S, which is below 2",
               c->in[1].size);
    return c->in[2].integer ? (image_axes){2, 3, 1} : (image_axes){1, 2, 3};
}

static tg_node *space_to_depth(tg_builder *b, tg_op_call *c) {
    image_axes axes = image_axes_of(b, c);
    tg_node *x = stow_block(b, c->in[0].node, axes.width, axes.depth, c->in[1].size);
    return stow_block(b, x, axes.height, axes.depth, c->in[1].size);
}

static tg_node *depth_to_space(tg_builder *b, tg_op_call *c) {
    image_axes axes = image_axes_of(b, c);
    tg_node *x = restore_block(b, c->in[0].node, axes.height, axes.depth, c->in[1].size);
    return restore_block(b, x, axes.width, axes.depth, c->in[1].size);
}

/* One number stands for a square block of an image. */
static int count_spatial_axes(tg_builder *b, const tg_op_call *c) {
    int count = c->in[1].is_list ? c->in[1].count : 2;
    tg_expect_axes(b, c->in[0].node, "the input", count + 1);
    return count;
}

static tg_size block_along(const tg_op_call *c, int axis) { return c->in[1].sizes[c->in[1].is_list ? axis - 1 : 0]; }

static tg_node *space_to_batch(tg_builder *b, tg_op_call *c) {
    int count = count_spatial_axes(b, c);
    tg_node *x = c->in[0].node;
    margins m = to_margins(b, x, &c->in[2], 1, count);
    x = tg_compose_pad(b, x, m.before, m.after, tg_build_scalar(b, x->type.dtype, 0));
    for (int axis = count; axis > 0; axis--) x = stow_block(b, x, axis, 0, block_along(c, axis));
    return x;
}

static tg_node *batch_to_space(tg_builder *b, tg_op_call *c) {
    tg_sizes *sizes = &b->module->sizes;
    int count = count_spatial_axes(b, c);
    tg_node *x = c->in[0].node;
    margins m = to_margins(b, x, &c->in[2], 1, count);
    for (int axis = 1; axis <= count; axis++) {
        x = restore_block(b, x, axis, 0, block_along(c, axis));
        tg_size dim = tg_dim_of(x, axis), cropped = tg_size_add(sizes, m.before[axis], m.after[axis]);
        tg_require(b, cropped, TG_AT_MOST, dim, "cannot crop %S of %S elements along axis %d", cropped, dim, axis);
        x = tg_build_take(b, x, axis, m.before[axis], tg_size_sub(sizes, dim, cropped), 1);
    }
    return x;
}

static const tg_parameter of_images[] = {
    TG_NEEDS("input", OPERAND), TG_NEEDS("block_size", SIZE), TG_CHOOSES("data_format", "NHWC|NCHW"), {0}};

const tg_op tg_rearrange_ops[] = {
    {"pad", pad,
     TG_PARAMETERS(TG_NEEDS("tensor", OPERAND), TG_NEEDS("paddings", PAIRS),
                   TG_CHOOSES("mode", "CONSTANT|REFLECT|SYMMETRIC"), TG_MAY_TAKE("constant_values", OPERAND)),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"roll", roll, TG_PARAMETERS(TG_NEEDS("input", OPERAND), TG_NEEDS("shift", SIZES), TG_NEEDS("axis", INTS)),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"repeat", repeat, TG_PARAMETERS(TG_NEEDS("input", OPERAND), TG_NEEDS("repeats", TENSOR), TG_MAY_TAKE("axis", INT)),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"reverse_sequence", reverse_sequence,
     TG_PARAMETERS(TG_NEEDS("input", OPERAND), TG_NEEDS("seq_lengths", TENSOR), TG_NEEDS("seq_axis", INT),
                   TG_DEFAULTS("batch_axis", INT, 0)),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"space_to_depth", space_to_depth, of_images, TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"depth_to_space", depth_to_space, of_images, TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"space_to_batch", space_to_batch,
     TG_PARAMETERS(TG_NEEDS("input", OPERAND), TG_NEEDS("block_shape", SIZES), TG_NEEDS("paddings", PAIRS)),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"batch_to_space", batch_to_space,
     TG_PARAMETERS(TG_NEEDS("input", OPERAND), TG_NEEDS("block_shape", SIZES), TG_NEEDS("crops", PAIRS)), TG_ANY_DTYPE,
     TG_NO_PRIMITIVE},
    {0},
};

tg_value tg_pad_at(tg_loc where, tg_graph *graph, tg_value tensor, tg_ints paddings, tg_value constant_values) {
    return TG_APPLY(where, graph, "pad", tg_give(tensor), tg_give_ints(paddings), tg_give_nothing(),
                    tg_give_optional(constant_values));
}

tg_value tg_mirror_pad_at(tg_loc where, tg_graph *graph, tg_value tensor, tg_ints paddings, bool symmetric) {
    return TG_APPLY(where, graph, "pad", tg_give(tensor), tg_give_ints(paddings),
                    tg_give_string(symmetric ? "SYMMETRIC" : "REFLECT"));
}

tg_value tg_roll_at(tg_loc where, tg_graph *graph, tg_value input, tg_ints shift, tg_ints axis) {
    return TG_APPLY(where, graph, "roll", tg_give(input), tg_give_ints(shift), tg_give_ints(axis));
}

tg_value tg_repeat_at(tg_loc where, tg_graph *graph, tg_value input, tg_value repeats, int axis) {
    return TG_APPLY(where, graph, "repeat", tg_give(input), tg_give(repeats), tg_give_int(axis));
}

tg_value tg_reverse_sequence_at(tg_loc where, tg_graph *graph, tg_value input, tg_value seq_lengths, int seq_axis,
                                int batch_axis) {
    return TG_APPLY(where, graph, "reverse_sequence", tg_give(input), tg_give(seq_lengths), tg_give_int(seq_axis),
                    tg_give_int(batch_axis));
}

tg_value tg_space_to_depth_at(tg_loc where, tg_graph *graph, tg_value input, int block_size) {
    return TG_APPLY(where, graph, "space_to_depth", tg_give(input), tg_give_int(block_size));
}

tg_value tg_depth_to_space_at(tg_loc where, tg_graph *graph, tg_value input, int block_size) {
    return TG_APPLY(where, graph, "depth_to_space", tg_give(input), tg_give_int(block_size));
}

tg_value tg_space_to_batch_at(tg_loc where, tg_graph *graph, tg_value input, tg_ints block_shape, tg_ints paddings) {
    return TG_APPLY(where, graph, "space_to_batch", tg_give(input), tg_give_ints(block_shape), tg_give_ints(paddings));
}

tg_value tg_batch_to_space_at(tg_loc where, tg_graph *graph, tg_value input, tg_ints block_shape, tg_ints crops) {
    return TG_APPLY(where, graph, "batch_to_space", tg_give(input), tg_give_ints(block_shape), tg_give_ints(crops));
}
