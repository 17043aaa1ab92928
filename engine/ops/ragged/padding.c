/* Between ragged values and dense ones that are padded. Both ways are gathers, so they move elements of any dtype. */
#include "engine/arguments.h"
#include "engine/ops/formula.h"
#include "engine/ops/ragged.h"
#include "engine/ops/subscript.h"
#include "engine/typed.h"

/* The sizes that `shape` gives, with NULL for none and -1. */
static tg_shape given_sizes(tg_builder *b, const tg_node *x, const tg_argument *shape) {
    tg_shape given = {.rank = tg_full_rank(x)};
    const tg_term *term = shape->term;
    if (!shape->present) return given;
    int count = term->count;
    const tg_size *listed = term->kind == TG_TERM_LIST
                                ? NULL
                                : tg_known_elements(b, tg_term_to_tensor(b, "shape", term, NULL), "'shape'", &count);
    if (count != given.rank)
        tg_reject(b, "'shape' needs one entry for each axis of %s, and has %d", tg_describe(b, x), count);
    for (int i = 0; i < count; i++) given.dims[i] = listed ? listed[i] : tg_index_size(b, &term->items[i]);
    return given;
}

static tg_shape padded_shape(tg_builder *b, tg_node *x, const tg_argument *shape) {
    tg_shape padded = given_sizes(b, x, shape);
    for (int axis = 0; axis < padded.rank; axis++) {
        tg_size given = padded.dims[axis];
        if (given && !tg_may_be_rest(b, given)) continue;
        tg_size bound = tg_bounding_size(b, x, axis);
        padded.dims[axis] = given ? tg_size_or_rest(b, given, bound) : bound;
    }
    return tg_checked_shape(b, padded.rank, padded.dims);
}

/* Each element of the result finds its position among the values, or -1, one axis at a time. */
static tg_node *to_tensor(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node, *fill = c->in[1].node;
    tg_expect_rows(b, x, "the input", 1);
    tg_shape shape = padded_shape(b, x, &c->in[2]), own = tg_form_of(&b->module->sizes, x).type.shape;
    if (fill && (tg_layout_of(fill) != TG_DENSE || tg_rank_of(fill) >= tg_rank_of(x)))
        tg_reject(b, "a default value %s cannot stand for a flat value of %s", tg_describe(b, fill), tg_describe(b, x));
    int depth = shape.rank - 1;
    while (depth > tg_ragged_rank(x) && shape.dims[depth] == own.dims[depth]) depth--;
    tg_node *positions = tg_compose_counting(b, shape.dims[0]);
    positions = unless_k(b, positions, at_most(b, tg_build_size(b, own.dims[0]), positions), -1);
    for (int axis = 1; axis <= depth; axis++) {
        tg_node *splits = tg_partition_of(b, x).splits, *rows = tg_compose_align_first(b, positions, axis + 1);
        positions = add(b, tg_build_gather(b, splits, rows, 0, 0), tg_compose_counting(b, shape.dims[axis]));
        tg_node *limits = tg_build_gather(b, splits, add_k(b, rows, 1), 0, 0);
        positions = unless_k(b, positions, at_most(b, limits, positions), -1);
        x = tg_compose_joined_rows(b, x);
    }
    tg_node *padded = tg_build_gather(b, x, positions, 0, 0);
    if (!fill) return padded;
    tg_node *is_padding = tg_compose_align_first(b, below_k(b, positions, 0), shape.rank);
    return pick(b, is_padding, tg_build_broadcast(b, fill, &shape), padded);
}

/* The first `lengths` values of each row, or all that it has. */
static tg_node *crop_rows(tg_builder *b, tg_node *x, tg_node *lengths) {
    tg_partition from = tg_partition_of(b, x);
    tg_expect_rows(b, lengths, "the lengths", 1);
    lengths = tg_compose_flatten(b, tg_ragged_integers(b, tg_flat_values(lengths), "the lengths"));
    tg_require_shape(b, lengths, "the lengths", &(tg_shape){1, {tg_row_count(b, x)}});
    lengths = tg_build_binary(b, TG_OP_MIN, lengths, tg_partition_lengths(b, from));
    tg_partition to = tg_partition_from_lengths(b, tg_compose_with_scalar(b, TG_OP_MAX, lengths, 0));
    tg_node *positions = tg_partition_runs(b, to, tg_partition_starts(b, from), NULL);
    return tg_partition_values(b, to, tg_compose_gather_rows(b, tg_compose_joined_rows(b, x), positions));
}

/* With one vector of lengths for each axis from 1. */
static tg_node *crop_nested(tg_builder *b, tg_node *x, const tg_term *lengths, int count) {
    if (count == 0) return x;
    x = crop_rows(b, x, tg_term_to_tensor(b, "lengths", lengths, NULL));
    return tg_partition_values(b, tg_partition_of(b, x), crop_nested(b, x->in[TG_VALUES], lengths + 1, count - 1));
}

static tg_node *unpadded_lengths(tg_builder *b, tg_node *x, tg_node *padding) {
    if (tg_rank_of(padding) > tg_rank_of(x) - 2)
        tg_reject(b, "a padding %T cannot stand for a value in the rows of %T", &padding->type, &x->type);
    tg_node *differs = tg_build_binary(b, TG_OP_NE, x, tg_build_broadcast(b, padding, &x->type.shape));
    differs = tg_compose_reduce(b, TG_OP_REDUCE_MAX, differs, tg_all_axes(tg_rank_of(x)) & ~3U, false);
    tg_node *ends = or_zero(b, differs, add_k(b, tg_compose_counting(b, tg_dim_of(x, 1)), 1));
    return tg_build_reduce(b, TG_OP_REDUCE_MAX, ends, 1U << 1);
}

static bool is_nested(const tg_term *lengths) {
    if (lengths->kind != TG_TERM_LIST || lengths->count == 0) return false;
    return lengths->items->kind == TG_TERM_LIST ||
           (lengths->items->kind == TG_TERM_VALUE && tg_rank_of(lengths->items->node));
}

static tg_node *from_tensor(tg_builder *b, tg_op_call *c) {
    enum { TENSOR, LENGTHS, PADDING, RAGGED_RANK };
    tg_node *x = c->in[TENSOR].node, *padding = c->in[PADDING].node;
    const tg_term *lengths = c->in[LENGTHS].term;
    if (lengths && padding) tg_reject(b, "takes 'lengths' or 'padding', not both");
    int64_t ragged_rank = c->in[RAGGED_RANK].integer;
    bool nests = lengths && is_nested(lengths);
    if (nests && ragged_rank == 1) ragged_rank = lengths->count;
    if (ragged_rank < 1 || ragged_rank >= tg_rank_of(x) || (nests && ragged_rank != lengths->count))
        tg_reject(b, "cannot give %T a ragged_rank of %L", &x->type, ragged_rank);
    if (nests) return crop_nested(b, x, lengths->items, lengths->count);
    x = tg_compose_as_ragged(b, x, (int)ragged_rank - 1);
    tg_node *rows = tg_flat_values(x);
    if (!lengths && !padding) return tg_compose_as_ragged(b, x, (int)ragged_rank);
    tg_node *kept = padding ? unpadded_lengths(b, rows, padding) : tg_term_to_tensor(b, "lengths", lengths, NULL);
    return tg_replace_flat_values(b, x, crop_rows(b, rows, kept));
}

const tg_op tg_ragged_padding_ops[] = {
    {"ragged_to_tensor", to_tensor,
     TG_PARAMETERS(TG_NEEDS("x", OPERAND), TG_MAY_TAKE("default_value", OPERAND), TG_MAY_TAKE("shape", TERM)),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"ragged_from_tensor", from_tensor,
     TG_PARAMETERS(TG_NEEDS("tensor", OPERAND), TG_MAY_TAKE("lengths", TERM), TG_MAY_TAKE("padding", OPERAND),
                   TG_DEFAULTS("ragged_rank", INT, 1)),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {0},
};

const tg_overload tg_ragged_padding_overloads[] = {{"ragged_to_tensor", TG_RAGGED, NULL}, {0}};

tg_value tg_ragged_from_tensor_at(tg_loc where, tg_graph *graph, tg_value tensor, tg_value lengths, tg_value padding,
                                  int ragged_rank) {
    return TG_APPLY(where, graph, "ragged_from_tensor", tg_give(tensor), tg_give_optional(lengths),
                    tg_give_optional(padding), tg_give_int(ragged_rank));
}

tg_value tg_ragged_to_tensor_at(tg_loc where, tg_graph *graph, tg_value x, tg_value default_value, tg_ints shape) {
    return TG_APPLY(where, graph, "ragged_to_tensor", tg_give(x), tg_give_optional(default_value), tg_give_ints(shape));
}
