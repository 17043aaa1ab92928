#include "engine/ops/axes.h"

void tg_expect_rank(tg_builder *b, const tg_node *x, const char *what, int rank) {
    if (tg_rank_of(x) != rank) tg_reject(b, "%s must have rank %d, not be %T", what, rank, &x->type);
}

void tg_expect_axes(tg_builder *b, const tg_node *x, const char *what, int least_rank) {
    if (tg_rank_of(x) < least_rank) tg_reject(b, "%s must have rank %d or more, not be %T", what, least_rank, &x->type);
}

void tg_expect_integers(tg_builder *b, const tg_node *x, const char *what) {
    if (!tg_dtype_is(x->type.dtype, TG_INTEGER)) tg_reject(b, "%s must be integers, not %T", what, &x->type);
}

void tg_require_shape(tg_builder *b, const tg_node *x, const char *what, const tg_shape *shape) {
    const char *mismatch = "%s must be %T, not %T";
    tg_type wanted = {x->type.dtype, *shape};
    if (tg_rank_of(x) != shape->rank) tg_reject(b, mismatch, what, &wanted, &x->type);
    for (int i = 0; i < shape->rank; i++)
        tg_require(b, tg_dim_of(x, i), TG_EQUAL, shape->dims[i], mismatch, what, &wanted, &x->type);
}

void tg_require_axes(tg_builder *b, const tg_node *x, const char *what, int axis, const tg_shape *shape) {
    tg_expect_axes(b, x, what, axis + shape->rank);
    tg_shape wanted = x->type.shape;
    for (int i = 0; i < shape->rank; i++) wanted.dims[axis + i] = shape->dims[i];
    tg_require_shape(b, x, what, &wanted);
}

uint32_t tg_reduced_axes(tg_builder *b, const tg_node *x, const tg_argument *axes) {
    return axes->present ? tg_resolve_axes(b, axes->count, axes->integers, tg_rank_of(x)) : tg_all_axes(tg_rank_of(x));
}

tg_node *tg_checked_integers(tg_builder *b, tg_node *x, const char *what, tg_size lowest, tg_size limit) {
    tg_expect_integers(b, x, what);
    tg_node *given = tg_build_cast(b, x, TG_I64);
    if (tg_elements_within(b, x, lowest, limit ? tg_size_sub(&b->module->sizes, limit, tg_fixed_size(b, 1)) : NULL))
        return given;
    tg_node *ok = lowest ? tg_build_binary(b, TG_OP_LE, tg_build_size(b, lowest), given) : NULL;
    if (limit) {
        tg_node *is_below = tg_build_binary(b, TG_OP_LT, given, tg_build_size(b, limit));
        ok = ok ? tg_build_binary(b, TG_OP_AND, ok, is_below) : is_below;
    }
    const char *rule = !limit ? "below {}" : !lowest ? "not below {}" : "not in [{}, {})";
    tg_build_check(b, ok, x, tg_arena_printf(&b->module->arena, "element {} of %s is {}, which is %s", what, rule),
                   lowest && limit ? 2 : 1, (tg_size[]){lowest ? lowest : limit, limit});
    return given;
}

tg_node *tg_narrow_positions(tg_builder *b, tg_node *positions, tg_dtype dtype, tg_size most) {
    if (!tg_dtype_is(dtype, TG_INTEGER)) tg_reject(b, "gives integers, not %s", tg_dtype_name(dtype));
    if (dtype != TG_I64 && dtype != TG_U64)
        tg_require(b, most, TG_AT_MOST, tg_fixed_size(b, tg_number_highest(dtype).i), "a result of %S would not fit %s",
                   most, tg_dtype_name(dtype));
    return tg_build_cast(b, positions, dtype);
}

bool tg_may_be_rest(tg_builder *b, tg_size size) {
    return size->lowest <= -1 && size->highest >= -1 && !tg_holds(b, tg_fixed_size(b, 0), TG_AT_MOST, size);
}

tg_size tg_size_or_rest(tg_builder *b, tg_size size, tg_size rest) {
    if (!tg_may_be_rest(b, size)) return size;
    return tg_size_select(&b->module->sizes, tg_size_add(&b->module->sizes, size, tg_fixed_size(b, 1)), rest, size);
}

tg_size tg_count_rests(tg_builder *b, int count, const tg_size *sizes) {
    tg_size total = tg_fixed_size(b, 0);
    for (int i = 0; i < count; i++) {
        tg_size is_rest = tg_size_sub(&b->module->sizes, tg_size_or_rest(b, sizes[i], tg_fixed_size(b, 0)), sizes[i]);
        total = tg_size_add(&b->module->sizes, total, is_rest);
    }
    tg_require(b, total, TG_AT_MOST, tg_fixed_size(b, 1), "only one size may be -1");
    return total;
}

tg_nodes tg_room_for_parts(tg_builder *b, int64_t count) {
    enum { MOST_PARTS = 1 << 20 };
    if (count < 0 || count > MOST_PARTS) tg_reject(b, "cannot make %L parts", count);
    return (tg_nodes){TG_NEW(&b->module->arena, tg_node *, count), (int)count, (int)count};
}

tg_node *tg_compose_full(tg_builder *b, const tg_shape *shape, tg_dtype dtype, double value) {
    return tg_build_broadcast(b, tg_build_scalar(b, dtype, value), shape);
}

tg_node *tg_compose_counting(tg_builder *b, tg_size count) { return tg_build_iota(b, &(tg_shape){1, {count}}, 0); }

tg_node *tg_compose_merge_axes(tg_builder *b, tg_node *x, int begin, int end) {
    tg_sizes *sizes = &b->module->sizes;
    const tg_shape *old = &x->type.shape;
    tg_shape shape = {0};
    tg_append_dims(b, &shape, old, 0, begin);
    tg_shape_append(sizes, &shape, tg_shape_product(sizes, old, begin, end));
    tg_append_dims(b, &shape, old, end, old->rank);
    return tg_build_reshape(b, x, &shape);
}

tg_node *tg_compose_align_first(tg_builder *b, tg_node *x, int rank) {
    return tg_compose_expand_dims(b, x, tg_all_axes(rank) & ~tg_all_axes(tg_rank_of(x)));
}

tg_node *tg_compose_move_axis(tg_builder *b, tg_node *x, int from, int to) {
    int64_t perm[TG_MAX_RANK] = {0};
    for (int axis = 0, other = 0; axis < tg_rank_of(x); axis++) {
        other += other == from;
        perm[axis] = axis == to ? from : other++;
    }
    return tg_build_transpose(b, x, perm);
}

tg_node *tg_compose_at(tg_builder *b, tg_node *x, int axis, int64_t position) {
    tg_node *slab = tg_build_take(b, x, axis, tg_fixed_size(b, position), tg_fixed_size(b, 1), 1);
    return tg_compose_squeeze(b, slab, 1U << axis);
}

tg_node *tg_compose_lengthen(tg_builder *b, tg_node *x, int axis, tg_size length) {
    return tg_build_pad_axis(b, x, (tg_number){0}, axis, tg_fixed_size(b, 0), length);
}

tg_node *tg_compose_with_length(tg_builder *b, tg_node *x, int axis, tg_size length) {
    tg_size kept = tg_size_min(&b->module->sizes, tg_dim_of(x, axis), length);
    return tg_compose_lengthen(b, tg_build_take(b, x, axis, tg_fixed_size(b, 0), kept, 1), axis, length);
}

tg_node *tg_compose_delay(tg_builder *b, tg_node *x, int axis, tg_node *first) {
    tg_size before[TG_MAX_RANK] = {0}, after[TG_MAX_RANK] = {0}, zero = tg_fixed_size(b, 0);
    for (int i = 0; i < tg_rank_of(x); i++) before[i] = after[i] = zero;
    before[axis] = tg_fixed_size(b, 1);
    return tg_build_take(b, tg_compose_pad(b, x, before, after, first), axis, zero, tg_dim_of(x, axis), 1);
}
