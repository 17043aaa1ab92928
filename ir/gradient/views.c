/* The gradients of views, each of which puts elements back where they came from. */
#include "ir/gradient/rules.h"
#include "ir/shape/shape.h"

tg_node *tg_pull_reshape(const tg_pullback *p) { return tg_build_reshape(p->b, p->gradient, &p->in[0]->type.shape); }

tg_node *tg_pull_broadcast(const tg_pullback *p) { return p->gradient; }

tg_node *tg_pull_transpose(const tg_pullback *p) {
    int64_t inverse[TG_MAX_RANK];
    for (int axis = 0; axis < p->node->int_count; axis++) inverse[p->node->ints[axis]] = axis;
    return tg_build_transpose(p->b, p->gradient, inverse);
}

static tg_node *positions(tg_builder *b, const tg_shape *shape, int axis, tg_size start, int64_t step) {
    tg_node *scaled = mul(b, tg_build_iota(b, shape, axis), tg_build_size(b, tg_fixed_size(b, step)));
    return tg_build_binary(b, TG_OP_ADD, scaled, tg_build_size(b, start));
}

/* offset / step where that is whole and in [0, count), and elsewhere -1, which a gather takes for 0. */
static tg_node *whole_steps(tg_builder *b, tg_node *offset, int64_t step, tg_size count) {
    tg_node *divisor = tg_build_size(b, tg_fixed_size(b, step)), *steps = over(b, offset, divisor);
    tg_node *is_whole = tg_build_binary(b, TG_OP_EQ, mul(b, steps, divisor), offset);
    tg_node *is_within = tg_build_binary(b, TG_OP_LT, steps, tg_build_size(b, count));
    return tg_build_select(b, tg_build_binary(b, TG_OP_AND, is_whole, is_within), steps, like(b, steps, -1));
}

static tg_node *unslice_axis(tg_builder *b, tg_node *gradient, int axis, tg_size start, int64_t step, tg_size length) {
    tg_sizes *sizes = &b->module->sizes;
    tg_size count = gradient->type.shape.dims[axis];
    if (step == 1) return tg_build_pad_axis(b, gradient, (tg_number){0}, axis, start, length);
    if (step == -1 && count == length) return tg_build_flip(b, gradient, axis);
    tg_node *offset = positions(b, &(tg_shape){1, {length}}, 0, tg_size_sub(sizes, tg_fixed_size(b, 0), start), 1);
    return tg_build_gather(b, gradient, whole_steps(b, offset, step, count), axis, 0);
}

tg_node *tg_pull_slice(const tg_pullback *p) {
    tg_builder *b = p->b;
    const tg_node *slice = p->node;
    const tg_type *whole = &p->in[0]->type;
    if (tg_shape_static_elements(&slice->type.shape) == 0) return tg_build_zeros(b, whole);
    tg_node *gradient = p->gradient;
    for (int axis = whole->shape.rank - 1; axis >= 0; axis--) {
        tg_size start = slice->sizes[axis], count = slice->type.shape.dims[axis];
        /* A loop that takes a few rows in each round then adds those in each, and not the whole tensor. */
        if (axis == 0 && !tg_size_is_constant(start) && (tg_size_is_constant(count) || b->region->parent))
            return tg_build_scatter(b, TG_OP_ADD, tg_build_zeros(b, whole),
                                    positions(b, &(tg_shape){1, {count}}, 0, start, slice->ints[0]), gradient);
        gradient = unslice_axis(b, gradient, axis, start, slice->ints[axis], whole->shape.dims[axis]);
    }
    return gradient;
}

tg_node *tg_pull_pad(const tg_pullback *p) {
    tg_builder *b = p->b;
    const tg_shape *inner = &p->in[0]->type.shape;
    int64_t steps[TG_MAX_RANK];
    for (int axis = 0; axis < inner->rank; axis++) steps[axis] = 1;
    if (p->operand == 0) return tg_build_slice(b, p->gradient, p->node->sizes, steps, inner);
    tg_node *inside = tg_build_zeros(b, &(tg_type){TG_BOOL, *inner});
    return tg_only_where(b, tg_build_pad(b, inside, like(b, inside, 1), p->node->sizes, &p->node->type.shape),
                         p->gradient);
}

tg_node *tg_pull_concat(const tg_pullback *p) {
    int axis = (int)p->node->ints[0];
    tg_size start = tg_fixed_size(p->b, 0);
    for (int i = 0; i < p->operand; i++)
        start = tg_size_add(&p->b->module->sizes, start, p->in[i]->type.shape.dims[axis]);
    return tg_build_take(p->b, p->gradient, axis, start, p->in[p->operand]->type.shape.dims[axis], 1);
}

static tg_node *join_axes(tg_builder *b, tg_node *x, int axis) {
    const tg_shape *shape = &x->type.shape;
    tg_shape joined = {0};
    tg_append_dims(b, &joined, shape, 0, axis);
    tg_shape_append(&b->module->sizes, &joined, tg_shape_product(&b->module->sizes, shape, axis, axis + 2));
    tg_append_dims(b, &joined, shape, axis + 2, shape->rank);
    return tg_build_reshape(b, x, &joined);
}

/* Each element sums what it got at each place j of a window, from the one window that has it there. */
tg_node *tg_pull_window(const tg_pullback *p) {
    tg_builder *b = p->b;
    int axis = (int)p->node->ints[0];
    int64_t stride = p->node->ints[1], dilation = p->node->ints[2];
    tg_size count = p->node->sizes[0], width = p->node->sizes[1], length = p->in[0]->type.shape.dims[axis],
            zero = tg_fixed_size(b, 0);
    tg_node *flat = join_axes(b, p->gradient, axis);
    if (dilation == 1 && tg_size_is(width, stride))
        return tg_build_pad_axis(b, flat, (tg_number){0}, axis, zero, length);
    tg_shape pairs = {2, {length, width}};
    tg_node *place = tg_build_iota(b, &pairs, 1), *element = tg_build_iota(b, &pairs, 0);
    tg_node *window =
        whole_steps(b, tg_build_binary(b, TG_OP_SUB, element, positions(b, &pairs, 1, zero, dilation)), stride, count);
    tg_node *first = mul(b, window, tg_build_size(b, width));
    tg_node *shares = tg_build_gather(b, flat, tg_build_binary(b, TG_OP_ADD, first, place), axis, 0);
    return tg_build_reduce(b, TG_OP_REDUCE_SUM, shares, 1U << (axis + 1));
}
