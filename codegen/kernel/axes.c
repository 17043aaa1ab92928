/* A group loops over the axes of a value. Its kernel should have as few loops as its memory accesses allow: long
 * ones fill the vectors, and [batch, length, k] by [k, n] becomes one tall matrix product. */
#include "codegen/kernel/kernel.h"

typedef struct renaming {
    tg_exprs *exprs;
    tg_arena *arena;
    tg_size counters[TG_MAX_AXES]; /* what each old loop counter becomes */
    tg_map renamed;
} renaming;

static tg_size rename_leaf(void *user, tg_size leaf) {
    renaming *r = user;
    if (leaf->kind == TG_SIZE_AXIS) return r->counters[leaf->value];
    if (leaf->kind == TG_SIZE_SYMBOL) return leaf;
    tg_expr source = tg_map_get(&r->renamed, &leaf->source, sizeof leaf->source);
    return tg_size_loaded(r->exprs->sizes, source, source->axes, leaf->args[0]);
}

static tg_size rename_index(renaming *r, tg_size index) {
    return tg_size_substitute(r->exprs->sizes, index, rename_leaf, r);
}

static tg_expr renamed(const renaming *r, tg_expr expr) { return tg_map_get(&r->renamed, &expr, sizeof expr); }

static void rename_kernel(renaming *r, tg_kernel *kernel, const tg_expr_list *all) {
    for (int i = 0; i < all->count; i++) {
        tg_expr old = all->items[i];
        struct tg_expr_node proto = *old;
        if (old->index) proto.index = rename_index(r, old->index);
        for (int j = 0; j < TG_COUNT(old->in) && old->in[j]; j++) proto.in[j] = renamed(r, old->in[j]);
        *tg_map_at(r->arena, &r->renamed, &old, sizeof old) = (void *)tg_expr_intern(r->exprs, &proto);
    }
    for (int i = 0; i < kernel->stores.count; i++) {
        tg_store *store = &kernel->stores.items[i];
        store->offset = rename_index(r, store->offset);
        store->value = renamed(r, store->value);
    }
}

/* True if a step along `outer` moves the index as far as running all along `inner` does. */
static bool runs_straight(tg_sizes *sizes, tg_size index, int outer, int inner, tg_size inner_extent) {
    tg_size outer_stride = tg_size_stride(sizes, index, outer), inner_stride = tg_size_stride(sizes, index, inner);
    return outer_stride && inner_stride && outer_stride == tg_size_mul(sizes, inner_stride, inner_extent);
}

/* A loaded index is no obstacle in itself: what counts is how its source is indexed. */
static tg_size drop_loaded(void *sizes, tg_size leaf) {
    return leaf->kind == TG_SIZE_LOADED ? tg_size_loaded(sizes, leaf->source, 0, leaf->args[0]) : leaf;
}

static bool can_join(tg_sizes *sizes, const tg_kernel *kernel, const tg_expr_list *all, int outer, int inner) {
    tg_size extent = kernel->extents[inner];
    for (int i = 0; i < all->count; i++) {
        tg_expr expr = all->items[i];
        if (expr->index &&
            !runs_straight(sizes, tg_size_substitute(sizes, expr->index, drop_loaded, sizes), outer, inner, extent))
            return false;
    }
    for (int i = 0; i < kernel->stores.count; i++)
        if (!runs_straight(sizes, kernel->stores.items[i].offset, outer, inner, extent)) return false;
    return true;
}

/* The first of the axes before a contraction's columns that are all rows of one separable left operand. */
static int first_row_axis(const tg_kernel *kernel, const tg_expr_list *all) {
    int columns = kernel->parallel_count - 1, first = columns;
    for (int i = 0; i < all->count && columns > 0; i++) {
        tg_expr product = all->items[i];
        if (product->kind != TG_EXPR_REDUCE || product->op != TG_OP_CONTRACT) continue;
        int right = tg_varies_along(product->in[1]->axes, columns);
        tg_expr left = tg_separable_load(product->in[!right], tg_sweep_axis(kernel), tg_axis_bit(columns) - 1);
        if (!left || tg_varies_along(left->axes, columns)) continue;
        while (first > 0 && !tg_varies_along(product->in[right]->axes, first - 1)) first--;
    }
    return first;
}

/* The pixels of a convolution do not run straight, but tiles should fill with them however narrow the image is. So
 * they become one axis, which the schedule takes apart once for each row. */
static void join_rows(tg_exprs *exprs, tg_kernel *kernel, tg_arena *scratch) {
    tg_sizes *sizes = exprs->sizes;
    tg_expr_list all = tg_kernel_exprs(scratch, kernel);
    int first = first_row_axis(kernel, &all), columns = kernel->parallel_count - 1, dropped = columns - first - 1;
    if (dropped <= 0) return;

    renaming r = {.exprs = exprs, .arena = scratch};
    tg_size rows = tg_size_constant(sizes, 1);
    for (int axis = first; axis < columns; axis++) rows = tg_size_mul(sizes, rows, kernel->extents[axis]);
    tg_size rest = tg_size_axis(sizes, first, rows);
    for (int axis = columns - 1; axis > first; axis--) {
        r.counters[axis] = tg_size_mod(sizes, rest, kernel->extents[axis]);
        rest = tg_size_div(sizes, rest, kernel->extents[axis]);
    }
    r.counters[first] = rest;
    kernel->extents[first] = rows;
    for (int axis = 0; axis < first; axis++) r.counters[axis] = tg_size_axis(sizes, axis, kernel->extents[axis]);
    for (int axis = columns; axis <= columns + 1; axis++) {
        tg_size extent = kernel->extents[axis - dropped] = kernel->extents[axis];
        r.counters[axis] = tg_size_axis(sizes, axis - dropped, extent);
    }
    kernel->parallel_count -= dropped;
    for (int axis = kernel->parallel_count + 1; axis < TG_MAX_AXES; axis++) kernel->extents[axis] = NULL;
    rename_kernel(&r, kernel, &all);
}

void tg_kernel_tidy_axes(tg_exprs *exprs, tg_kernel *kernel, const tg_group *group) {
    tg_sizes *sizes = exprs->sizes;
    renaming r = {.exprs = exprs, .arena = tg_arena_child(sizes->arena)};
    tg_expr_list all = tg_kernel_exprs(r.arena, kernel);

    /* In a run of joined axes, the last one's counter covers them all and the others stay at 0. */
    tg_size extents[TG_MAX_AXES] = {0};
    int count = kernel->has_segments, previous = TG_NO_AXIS, sweep = group->sweep;
    for (int axis = 0; axis < group->axis_count; axis++) {
        tg_size extent = kernel->extents[axis];
        r.counters[axis] = tg_size_constant(sizes, 0);
        if (axis == group->segment)
            r.counters[axis] = tg_size_axis(sizes, TG_SEGMENT_AXIS, extents[TG_SEGMENT_AXIS] = extent);
        if (axis == sweep || axis == group->segment || tg_size_is(extent, 1)) continue;
        if (previous != TG_NO_AXIS && can_join(sizes, kernel, &all, previous, axis)) {
            r.counters[previous] = r.counters[axis];
            extent = tg_size_mul(sizes, extents[--count], extent);
        }
        extents[count] = extent;
        r.counters[axis] = tg_size_axis(sizes, count++, extent);
        previous = axis;
    }
    kernel->parallel_count = count;
    kernel->has_sweep = sweep != TG_NO_AXIS && !tg_size_is(kernel->extents[sweep], 1);
    if (kernel->has_sweep) {
        extents[count] = kernel->extents[sweep];
        r.counters[sweep] = tg_size_axis(sizes, count, extents[count]);
    }
    if (kernel->has_depth) {
        extents[count + 1] = kernel->extents[group->axis_count];
        r.counters[group->axis_count] = tg_size_axis(sizes, count + 1, extents[count + 1]);
    }

    for (int axis = 0; axis < TG_MAX_AXES; axis++) kernel->extents[axis] = extents[axis];
    rename_kernel(&r, kernel, &all);
    if (kernel->has_sweep && !kernel->has_depth) join_rows(exprs, kernel, r.arena);
    tg_arena_deinit(r.arena);
}
