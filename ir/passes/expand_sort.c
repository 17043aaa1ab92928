/* Sorting. Keys become unsigned integers of the same order, by elementwise ops that fuse with whatever makes them.
 *
 * A CPU then calls the runtime's routine. A GPU, and a freestanding program, merge. Each key is packed with its
 * position, which makes all items distinct, so an item's place in a merge is just the number of smaller items in all
 * the runs: a sum of searches. A round is a few ordinary kernels. The experiment `sort` has a kernel instead. */
#include "ir/passes/expand.h"

enum { MERGED_RUNS = 8, LONGEST_IN_ONE_ROUND = 128, POSITION_BITS = 32 };

static const tg_number padding = {.u = UINT64_MAX};

static tg_node *with_number(tg_builder *b, tg_primitive op, tg_node *x, uint64_t number) {
    return tg_build_binary(b, op, x, tg_build_number(b, x->type.dtype, (tg_number){.u = number}));
}

static tg_dtype unsigned_like(tg_dtype dtype) {
    size_t bytes = tg_dtype_size(dtype);
    return bytes == 1 ? TG_U8 : bytes == 2 ? TG_U16 : bytes == 4 ? TG_U32 : TG_U64;
}

static tg_node *ascending_keys(tg_builder *b, tg_node *x) {
    tg_dtype dtype = x->type.dtype, key = unsigned_like(dtype);
    if (!tg_dtype_is(dtype, TG_SIGNED | TG_FLOAT)) return tg_build_cast(b, x, key);
    uint64_t sign = (uint64_t)1 << (8 * tg_dtype_size(dtype) - 1);
    tg_node *bits = tg_build_bitcast(b, x, key);
    if (tg_dtype_is(dtype, TG_SIGNED)) return with_number(b, TG_OP_XOR, bits, sign);
    tg_node *is_negative = tg_build_binary(b, TG_OP_LT, x, tg_build_scalar(b, dtype, 0));
    tg_node *inverted = tg_build_unary(b, TG_OP_NOT, bits);
    tg_node *ordered = tg_build_select(b, is_negative, inverted, with_number(b, TG_OP_OR, bits, sign));
    tg_node *is_number = tg_build_binary(b, TG_OP_EQ, x, x);
    return tg_build_select(b, is_number, ordered, tg_build_number(b, key, tg_number_highest(key)));
}

/* ---- Merging ---- */

/* Where each item of [groups, runs, width] goes when the runs of its group are merged, as [groups, runs * width]. */
static tg_node *merged_ranks(tg_builder *b, tg_node *runs, tg_node *items) {
    const tg_size *dims = runs->type.shape.dims;
    tg_size length = items->type.shape.dims[1];
    tg_node *once = tg_build_reshape(b, items, &(tg_shape){3, {dims[0], tg_fixed_size(b, 1), length}});
    tg_node *for_each_run = tg_build_broadcast(b, once, &(tg_shape){3, {dims[0], dims[1], length}});
    return tg_build_reduce(b, TG_OP_REDUCE_SUM, tg_build_search(b, runs, for_each_run, false), 1U << 1);
}

/* Takes sorted runs, [rows, runs, width], to fewer and longer ones, which keep at most `count` items each. */
static tg_node *merge_round(tg_builder *b, tg_node *x, int most_merged, tg_size count) {
    tg_sizes *sizes = &b->module->sizes;
    tg_size rows = x->type.shape.dims[0], run_count = x->type.shape.dims[1], width = x->type.shape.dims[2];
    tg_size fan = tg_size_min(sizes, run_count, tg_fixed_size(b, most_merged));
    tg_size merges = tg_size_ceil_div(sizes, run_count, tg_fixed_size(b, most_merged));
    tg_size groups = tg_size_mul(sizes, rows, merges), length = tg_size_mul(sizes, fan, width);
    tg_size kept = tg_size_min(sizes, length, count);
    x = tg_build_pad_axis(b, x, padding, 1, tg_fixed_size(b, 0), tg_size_mul(sizes, merges, fan));
    tg_node *items = tg_build_reshape(b, x, &(tg_shape){2, {groups, length}});
    tg_node *ranks = merged_ranks(b, tg_build_reshape(b, x, &(tg_shape){3, {groups, fan, width}}), items);

    tg_node *room = tg_build_size(b, kept), *is_item = with_number(b, TG_OP_NE, items, padding.u);
    tg_node *is_kept = tg_build_binary(b, TG_OP_AND, is_item, tg_build_binary(b, TG_OP_LT, ranks, room));
    tg_node *starts = tg_build_binary(b, TG_OP_MUL, tg_build_iota(b, &items->type.shape, 0), room);
    tg_node *places = tg_build_binary(b, TG_OP_ADD, starts, ranks);
    places = tg_build_select(b, is_kept, places, tg_build_scalar(b, TG_I64, -1));

    tg_shape flat = {1, {tg_size_mul(sizes, groups, length)}};
    places = tg_build_reshape(b, places, &flat);
    items = tg_build_reshape(b, items, &flat);
    tg_node *empty = tg_build_filled(b, TG_U64, padding, &(tg_shape){1, {tg_size_mul(sizes, groups, kept)}});
    return tg_build_reshape(b, tg_build_scatter(b, TG_REPLACE, empty, places, items),
                            &(tg_shape){3, {rows, merges, kept}});
}

static tg_node *has_several_runs(tg_builder *b, const tg_node *x) {
    tg_node *one = tg_build_scalar(b, TG_I64, 1);
    return tg_build_binary(b, TG_OP_LT, one, tg_build_size(b, x->type.shape.dims[1]));
}

static tg_node *merge_all(tg_builder *b, tg_node *x, tg_size count, tg_machine machine) {
    if (machine == TG_FOR_FREESTANDING && tg_size_is_constant(x->type.shape.dims[1])) {
        while (x->type.shape.dims[1]->value > 1) x = merge_round(b, x, MERGED_RUNS, count);
        return x;
    }
    if (x->type.shape.dims[1]->highest <= LONGEST_IN_ONE_ROUND) return merge_round(b, x, LONGEST_IN_ONE_ROUND, count);
    tg_builder body = {b->module, tg_region_create(b->module, b->region), b->origin};
    tg_type type = x->type;
    for (int axis = 1; axis < type.shape.rank; axis++) type.shape.dims[axis] = tg_size_symbol(&b->module->sizes, NULL);
    tg_node *merged = merge_round(&body, tg_build_input(&body, NULL, &type), MERGED_RUNS, count);
    tg_region_add_output(&body, NULL, has_several_runs(&body, merged));
    tg_region_add_output(&body, NULL, merged);
    return tg_build_result(b, tg_build_while(b, 2, (tg_node *[]){has_several_runs(b, x), x}, 1, body.region), 0);
}

static void require_short(tg_builder *b, tg_size length) {
    tg_require(b, length, TG_AT_MOST, tg_fixed_size(b, UINT32_MAX), "cannot sort a row of %S elements", length);
}

tg_node *tg_build_merge_sort(tg_builder *b, tg_node *keys, tg_size count, tg_machine machine) {
    tg_shape shape = keys->type.shape;
    require_short(b, shape.dims[1]);
    tg_node *high = with_number(b, TG_OP_SHL, tg_build_cast(b, keys, TG_U64), POSITION_BITS);
    tg_node *items = tg_build_binary(b, TG_OP_OR, high, tg_build_cast(b, tg_build_iota(b, &shape, 1), TG_U64));
    items =
        merge_all(b, tg_build_reshape(b, items, &(tg_shape){3, {shape.dims[0], shape.dims[1], tg_fixed_size(b, 1)}}),
                  count, machine);
    shape.dims[1] = tg_shape_product(&b->module->sizes, &items->type.shape, 1, 3);
    items = tg_build_take(b, tg_build_reshape(b, items, &shape), 1, tg_fixed_size(b, 0), count, 1);
    return tg_build_cast(b, tg_build_cast(b, items, TG_U32), TG_I64);
}

/* Wide keys take two stable sorts, the low half first. */
static tg_node *sort_by_merging(tg_builder *b, tg_node *keys, tg_size count, tg_machine machine) {
    tg_node *low = tg_build_cast(b, keys, TG_U32);
    if (keys->type.dtype != TG_U64) return tg_build_merge_sort(b, low, count, machine);
    tg_node *by_low = tg_build_merge_sort(b, low, keys->type.shape.dims[1], machine);
    tg_node *high = with_number(b, TG_OP_SHR, tg_build_gather(b, keys, by_low, 1, 1), POSITION_BITS);
    return tg_build_gather(b, by_low, tg_build_merge_sort(b, tg_build_cast(b, high, TG_U32), count, machine), 1, 1);
}

/* ---- Sorting ---- */

static tg_node *sort_by_routine(tg_builder *b, tg_node *keys, tg_size count) {
    if (keys->type.dtype != TG_U64) keys = tg_build_cast(b, keys, TG_U32);
    tg_type positions = {TG_I64, {2, {keys->type.shape.dims[0], count}}};
    return tg_build_call(
        b, &(tg_call_arguments){"argsort", &keys, .input_count = 1, .results = &positions, .result_count = 1})[0];
}

tg_node *tg_expand_argsort(tg_builder *b, const tg_node *node, tg_machine machine, tg_experiments experiments) {
    tg_node *keys = ascending_keys(b, node->in[0]);
    if (node->ints[0]) keys = tg_build_unary(b, TG_OP_NOT, keys);
    tg_shape shape = keys->type.shape;
    int last = shape.rank - 1;
    if (tg_tries(experiments, TG_TRY_SORT)) {
        require_short(b, shape.dims[last]);
        return tg_build_argsort(b, keys, false, tg_merged_size(b, node->sizes[0]));
    }
    keys = tg_build_reshape(b, keys,
                            &(tg_shape){2, {tg_shape_product(&b->module->sizes, &shape, 0, last), shape.dims[last]}});
    tg_size count = shape.dims[last] = tg_merged_size(b, node->sizes[0]);
    tg_node *positions =
        machine == TG_FOR_CPU ? sort_by_routine(b, keys, count) : sort_by_merging(b, keys, count, machine);
    return tg_build_reshape(b, positions, &shape);
}
