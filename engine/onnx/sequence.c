/* The ops on sequences. */
#include "engine/onnx/arguments.h"
#include "engine/onnx/walk.h"
#include "engine/ops/ragged.h"
#include "ir/flow.h"

static const tg_onnx_sequence *sequence_input(tg_onnx_call *c, int index) {
    tg_onnx_value value = tg_onnx_whole_input(c, index);
    if (!value.sequence || value.presence) tg_fail(c->b, TG_BAD_FILE, "input %d must be a sequence", index);
    return value.sequence;
}

static tg_node *give(tg_onnx_call *c, const tg_onnx_sequence *s) {
    return tg_onnx_give(c, (tg_onnx_value){.sequence = s});
}

static tg_size plus(tg_onnx_call *c, tg_size size, int64_t more) {
    return tg_size_add(c->sizes, size, tg_fixed_size(c->b, more));
}

/* An input counted from the start, which is at most `last` and by default that. */
static tg_size position_input(tg_onnx_call *c, int index, tg_size length, tg_size last) {
    tg_size zero = tg_fixed_size(c->b, 0), given = tg_onnx_optional_size(c, "position", index);
    if (!given) given = last;
    tg_size position = given == last ? last
                                     : tg_size_select(c->sizes, tg_size_min(c->sizes, given, zero), given,
                                                      tg_size_add(c->sizes, given, length));
    const char *message = "position %S is out of range for a sequence of length %S";
    tg_require(c->b, zero, TG_AT_MOST, position, message, given, length);
    tg_require(c->b, position, TG_AT_MOST, last, message, given, length);
    return position;
}

static tg_node *construct(tg_onnx_call *c) {
    tg_nodes items = TG_NODES(c->b, tg_onnx_input(c, 0));
    for (int i = 1; i < c->inputs.count; i++) TG_PUSH(&c->b->module->arena, &items, tg_onnx_input(c, i));
    return give(c, tg_onnx_list(c->b, items.items[0]->type.dtype, items));
}

static tg_node *empty(tg_onnx_call *c) {
    tg_dtype dtype = tg_onnx_dtype_or(c, "dtype", TG_F32);
    return give(c, tg_onnx_list(c->b, dtype, (tg_nodes){0}));
}

static tg_node *length(tg_onnx_call *c) { return tg_build_size(c->b, tg_onnx_length(c->b, sequence_input(c, 0))); }

static tg_node *at(tg_onnx_call *c) {
    const tg_onnx_sequence *s = sequence_input(c, 0);
    tg_size count = tg_onnx_length(c->b, s);
    tg_onnx_input(c, 1);
    return tg_onnx_element(c->b, s, tg_onnx_is_empty_list(s) ? count : position_input(c, 1, count, plus(c, count, -1)));
}

static tg_node *insert(tg_onnx_call *c) {
    const tg_onnx_sequence *s = sequence_input(c, 0);
    tg_size count = tg_onnx_length(c->b, s), position = position_input(c, 2, count, count);
    return give(c, tg_onnx_splice(c->b, s, position, position, tg_onnx_input(c, 1)));
}

static tg_node *erase(tg_onnx_call *c) {
    const tg_onnx_sequence *s = sequence_input(c, 0);
    tg_size count = tg_onnx_length(c->b, s), position = position_input(c, 1, count, plus(c, count, -1));
    return give(c, tg_onnx_splice(c->b, s, position, plus(c, position, 1), NULL));
}

/* A tensor as [outer, size along the axis, inner]. Its pieces along that axis are packed as rows of `inner` elements.
 */
typedef struct cut {
    tg_size outer, inner;
    tg_partition pieces; /* of the axis */
} cut;

static cut cut_along(tg_builder *b, const tg_shape *shape, int axis, tg_partition pieces) {
    tg_sizes *sizes = &b->module->sizes;
    return (cut){tg_shape_product(sizes, shape, 0, axis), tg_shape_product(sizes, shape, axis + 1, shape->rank),
                 pieces};
}

static tg_node *times_plus(tg_builder *b, tg_node *x, tg_node *factor, tg_node *term) {
    return tg_build_binary(b, TG_OP_ADD, tg_build_binary(b, TG_OP_MUL, x, factor), term);
}

static tg_node *reorder_rows(tg_builder *b, const cut *k, tg_node *x, tg_node *rows) {
    tg_shape shape = {2, {tg_size_mul(&b->module->sizes, k->outer, k->pieces.total), k->inner}};
    return tg_build_gather(b, tg_build_reshape(b, x, &shape), rows, 0, 0);
}

static tg_node *join_packed(tg_builder *b, const cut *k, tg_node *values) {
    if (tg_size_is(k->outer, 1)) return values;
    tg_partition p = k->pieces;
    tg_node *first = tg_partition_runs(
        b, p, tg_build_binary(b, TG_OP_MUL, tg_partition_starts(b, p), tg_build_size(b, k->outer)), NULL);
    tg_node *outer = tg_build_iota(b, &(tg_shape){2, {k->outer, tg_fixed_size(b, 1)}}, 0);
    return reorder_rows(b, k, values,
                        times_plus(b, outer, tg_partition_spread(b, p, tg_partition_lengths(b, p)), first));
}

static tg_node *split_packed(tg_builder *b, const cut *k, tg_node *x) {
    if (tg_size_is(k->outer, 1)) return tg_compose_flatten(b, x);
    tg_partition p = k->pieces;
    tg_partition rows = {tg_build_binary(b, TG_OP_MUL, p.splits, tg_build_size(b, k->outer)),
                         tg_size_mul(&b->module->sizes, k->outer, p.total), NULL};
    tg_node *place = tg_partition_places(b, rows), *width = tg_partition_spread(b, rows, tg_partition_lengths(b, p));
    tg_node *within = tg_build_binary(b, TG_OP_ADD, tg_partition_spread(b, rows, tg_partition_starts(b, p)),
                                      tg_compose_remainder(b, place, width, TG_DOWN));
    tg_node *source = times_plus(b, tg_compose_quotient(b, place, width, TG_DOWN), tg_build_size(b, p.total), within);
    return tg_compose_flatten(b, reorder_rows(b, k, x, source));
}

/* The size that all elements must have along an axis. */
static tg_size shared_size(tg_builder *b, const tg_onnx_sequence *s, int axis) {
    if (s->common.dims[axis]) return s->common.dims[axis];
    tg_node *sizes = tg_onnx_sizes_along(b, s, axis),
            *first = tg_build_gather(b, sizes, tg_build_scalar(b, TG_I64, 0), 0, 0);
    tg_size shown[] = {tg_fixed_size(b, axis), tg_build_bind_count(b, first)};
    tg_build_check(b, tg_build_binary(b, TG_OP_EQ, sizes, first), sizes,
                   "element {} has size {} along axis {}, and the first has {}", TG_COUNT(shown), shown);
    return shown[1];
}

static tg_node *concat(tg_onnx_call *c) {
    tg_builder *b = c->b;
    const tg_onnx_sequence *s = sequence_input(c, 0);
    bool stacks = tg_onnx_flag(c, "new_axis", false);
    tg_size count = tg_onnx_length(b, s);
    tg_require(b, tg_fixed_size(b, 1), TG_AT_MOST, count, "the sequence is empty");
    int rank = s->values ? s->common.rank : tg_rank_of(tg_onnx_element(b, s, tg_fixed_size(b, 0)));
    int axis = tg_resolve_axis(b, tg_onnx_int(c, tg_onnx_required(c, "axis"), 0), rank + stacks);
    if (!s->values)
        return stacks ? tg_compose_stack(b, s->items.count, s->items.items, axis)
                      : tg_build_concat(b, s->items.count, s->items.items, axis);
    tg_shape shape = {stacks, {count}};
    for (int i = 0; i < rank; i++) tg_shape_append(c->sizes, &shape, stacks || i != axis ? shared_size(b, s, i) : NULL);
    if (stacks) return tg_compose_move_axis(b, tg_build_reshape(b, s->values, &shape), 0, axis);
    cut k = cut_along(b, &shape, axis, tg_partition_from_lengths(b, tg_onnx_sizes_along(b, s, axis)));
    shape.dims[axis] = k.pieces.total;
    return tg_build_reshape(b, join_packed(b, &k, s->values), &shape);
}

/* The pieces' sizes along the axis, as i64[count]. */
static tg_node *piece_sizes(tg_onnx_call *c, tg_node *given, tg_size whole) {
    tg_builder *b = c->b;
    if (given && tg_rank_of(given) > 0) {
        tg_expect_rank(b, given, "split", 1);
        return tg_checked_integers(b, given, "split", tg_fixed_size(b, 0), plus(c, whole, 1));
    }
    tg_size most = given ? tg_onnx_optional_size(c, "split", 1) : tg_fixed_size(b, 1);
    tg_require(b, tg_fixed_size(b, 1), TG_AT_MOST, most, "the pieces cannot have size %S", most);
    most = tg_size_max(c->sizes, most, tg_fixed_size(b, 1));
    tg_size count = tg_size_ceil_div(c->sizes, whole, most);
    if (tg_size_is_constant(count) && count->value <= TG_ONNX_LONGEST_LIST) {
        tg_size *sizes = TG_NEW(c->model->scratch, tg_size, count->value);
        for (int i = 0; i < count->value; i++)
            sizes[i] = tg_size_min(c->sizes, most,
                                   tg_size_sub(c->sizes, whole, tg_size_mul(c->sizes, most, tg_fixed_size(b, i))));
        return tg_build_sizes(b, (int)count->value, sizes);
    }
    tg_node *taken = tg_build_binary(b, TG_OP_MUL, tg_compose_counting(b, count), tg_build_size(b, most));
    return tg_build_binary(b, TG_OP_MIN, tg_build_binary(b, TG_OP_SUB, tg_build_size(b, whole), taken),
                           tg_build_size(b, most));
}

static const tg_onnx_sequence *split_to_list(tg_builder *b, tg_node *x, int axis, tg_node *sizes, bool keeps_axis) {
    int count;
    const tg_size *known = tg_known_elements(b, sizes, "'split'", &count);
    tg_nodes items = {TG_NEW(&b->module->arena, tg_node *, count), count, count};
    tg_compose_split(b, x, axis, count, known, items.items);
    for (int i = 0; !keeps_axis && i < count; i++) items.items[i] = tg_compose_squeeze(b, items.items[i], 1U << axis);
    return tg_onnx_list(b, x->type.dtype, items);
}

static tg_node *split(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *x = tg_onnx_input(c, 0), *given = tg_onnx_optional_input(c, 1);
    int axis = tg_resolve_axis(b, tg_onnx_int(c, "axis", 0), tg_rank_of(x));
    bool keeps_axis = tg_onnx_flag(c, "keepdims", true) || given;
    tg_size whole = tg_dim_of(x, axis);
    tg_node *sizes = piece_sizes(c, given, whole);
    tg_size count = tg_dim_of(sizes, 0);
    if (tg_size_is_constant(count) && count->value > 0 && count->value <= TG_ONNX_LONGEST_LIST)
        return give(c, split_to_list(b, x, axis, sizes, keeps_axis));
    if (!given) {
        tg_node *rows = tg_compose_move_axis(b, x, axis, 0);
        return give(c, tg_onnx_from_rows(b, keeps_axis ? tg_compose_expand_dims(b, rows, 2U << axis) : rows));
    }
    tg_partition pieces = tg_partition_from_lengths(b, sizes);
    tg_require(b, pieces.total, TG_EQUAL, whole, "the pieces add up to %S, not %S", pieces.total, whole);
    pieces.total = whole;
    tg_shape common = x->type.shape;
    tg_node *columns[TG_MAX_RANK];
    for (int i = 0; i < common.rank; i++)
        columns[i] = i == axis ? sizes : tg_build_broadcast(b, tg_build_size(b, common.dims[i]), &sizes->type.shape);
    cut k = cut_along(b, &common, axis, pieces);
    common.dims[axis] = NULL;
    return give(c, tg_onnx_packed(b, split_packed(b, &k, x), tg_compose_stack(b, common.rank, columns, 1), common));
}

typedef struct mapping {
    tg_onnx_call *call;
    tg_wire body;
    tg_shape *common; /* of each output */
} mapping;

/* Each output gives two pieces: its values and its shape. */
static tg_onnx_round map_one(void *user, tg_node *index, tg_onnx_value_list none) {
    const mapping *m = user;
    tg_onnx_call *c = m->call;
    tg_builder *b = c->b;
    tg_size position = tg_build_bind_count(b, index);
    tg_onnx_value_list inputs = {0};
    for (int i = 0; i < c->inputs.count; i++) {
        tg_onnx_value given = tg_onnx_whole_input(c, i);
        if (given.sequence) given = (tg_onnx_value){.tensor = tg_onnx_element(b, given.sequence, position)};
        TG_PUSH(c->model->scratch, &inputs, given);
    }
    tg_onnx_value_list outputs = tg_onnx_subgraph(c->model, m->body, inputs);
    if (outputs.count != c->output_count)
        tg_fail(b, TG_BAD_FILE, "the body has %d outputs, and the node %d", outputs.count, c->output_count);
    tg_onnx_round round = {.carried = none};
    for (int i = 0; i < outputs.count; i++) {
        tg_node *y = tg_onnx_expect_tensor(b, outputs.items[i], "the body's output", i);
        const tg_onnx_sequence *one = tg_onnx_pack(b, tg_onnx_list(b, y->type.dtype, TG_NODES(b, y)), 0);
        tg_nodes_append(b, &round.pieces, TG_NODES(b, one->values, one->shapes));
        m->common[i] = one->common;
        for (int axis = 0; axis < one->common.rank; axis++)
            if (!tg_is_bound_outside(b->region, one->common.dims[axis])) m->common[i].dims[axis] = NULL;
    }
    return round;
}

static tg_node *map(tg_onnx_call *c) {
    tg_size count = tg_onnx_length(c->b, sequence_input(c, 0));
    for (int i = 1; i < c->inputs.count; i++) {
        const tg_onnx_sequence *other = tg_onnx_whole_input(c, i).sequence;
        tg_size own = other ? tg_onnx_length(c->b, other) : count;
        tg_require(c->b, own, TG_EQUAL, count, "the sequences have lengths %S and %S, which differ", count, own);
    }
    mapping m = {c, tg_onnx_graph_attribute(c, "body"), TG_NEW(c->model->scratch, tg_shape, c->output_count)};
    tg_node *const *pieces =
        tg_onnx_run_loop(c->model, &(tg_onnx_loop){.limit = count, .step = map_one, .user = &m}).pieces.items;
    for (int i = 0; i < c->output_count; i++, pieces += 2)
        give(c, tg_onnx_packed(c->b, pieces[0], tg_build_take(c->b, pieces[1], 0, tg_fixed_size(c->b, 0), count, 1),
                               m.common[i]));
    return NULL;
}

const tg_onnx_op tg_onnx_sequence_ops[] = {
    {"ConcatFromSequence", 11, TG_ANY_DTYPE, concat, 0},   {"SequenceAt", 11, TG_ANY_DTYPE, at, 0},
    {"SequenceConstruct", 11, TG_ANY_DTYPE, construct, 0}, {"SequenceEmpty", 11, TG_ANY_DTYPE, empty, 0},
    {"SequenceErase", 11, TG_ANY_DTYPE, erase, 0},         {"SequenceInsert", 11, TG_ANY_DTYPE, insert, 0},
    {"SequenceLength", 11, TG_ANY_DTYPE, length, 0},       {"SequenceMap", 17, TG_ANY_DTYPE, map, 0},
    {"SplitToSequence", 11, TG_ANY_DTYPE, split, 0},       {0},
};
