/* Diagonals and bands of matrices. Diagonal k holds the elements whose column is their row + k. A band is packed as
 * [..., diagonals, longest], highest first, with the shorter ones aligned left or right. */
#include "engine/ops/formula.h"
#include "engine/ops/linalg.h"
#include "engine/typed.h"

static tg_node *counting_down(tg_builder *b, tg_size count) {
    return tg_compose_expand_dims(b, tg_compose_counting(b, count), 2);
}

tg_node *tg_row_numbers(tg_builder *b, const tg_node *x) { return counting_down(b, dim_from_end(x, 2)); }
tg_node *tg_column_numbers(tg_builder *b, const tg_node *x) { return tg_compose_counting(b, dim_from_end(x, 1)); }

static tg_node *gather_from_matrices(tg_builder *b, tg_node *x, tg_node *positions) {
    int batch_rank = tg_rank_of(x) - 2;
    return tg_build_gather(b, tg_compose_merge_axes(b, x, batch_rank, batch_rank + 2), positions, batch_rank, 0);
}

tg_node *tg_compose_diagonal(tg_builder *b, tg_node *x) {
    tg_sizes *sizes = &b->module->sizes;
    tg_expect_axes(b, x, "input", 2);
    tg_node *step = tg_build_size(b, tg_size_add(sizes, dim_from_end(x, 1), tg_fixed_size(b, 1)));
    return gather_from_matrices(
        b, x, mul(b, tg_compose_counting(b, tg_size_min(sizes, dim_from_end(x, 1), dim_from_end(x, 2))), step));
}

tg_node *tg_compose_identities(tg_builder *b, const tg_node *model, tg_size columns) {
    tg_shape shape = model->type.shape;
    shape.dims[shape.rank - 1] = columns;
    tg_node *rows = tg_row_numbers(b, model);
    return tg_build_broadcast(
        b, tg_build_cast(b, is_equal(b, rows, tg_compose_counting(b, columns)), model->type.dtype), &shape);
}

typedef struct band {
    int64_t lowest, highest;
    bool upper_is_left, lower_is_left;
    tg_size rows, columns, longest;
} band;

#define ALIGNMENTS "RIGHT_LEFT|RIGHT_RIGHT|LEFT_LEFT|LEFT_RIGHT"

static band parse_band(tg_builder *b, const tg_argument *k, const tg_argument *align) {
    if (k->count != 1 && k->count != 2) tg_reject(b, "'k' takes one number or two, not %d", k->count);
    band d = {
        k->integers[0], k->integers[k->count - 1], align->integer >= 2, align->integer % 2 == 0, NULL, NULL, NULL};
    if (d.lowest > d.highest || d.lowest < INT32_MIN || d.highest > INT32_MAX)
        tg_reject(b, "the diagonals %L to %L are no band", d.lowest, d.highest);
    return d;
}

static tg_size offset_by(tg_builder *b, tg_size size, int64_t offset) {
    return tg_size_add(&b->module->sizes, size, tg_fixed_size(b, offset));
}

static void place_band(tg_builder *b, band *d, tg_size rows, tg_size columns) {
    const char *format = "a matrix of %S by %S has no diagonal %L";
    if (d->lowest < 0)
        tg_require(b, tg_fixed_size(b, 1 - d->lowest), TG_AT_MOST, rows, format, rows, columns, d->lowest);
    if (d->highest > 0)
        tg_require(b, tg_fixed_size(b, 1 + d->highest), TG_AT_MOST, columns, format, rows, columns, d->highest);
    d->rows = rows;
    d->columns = columns;
    d->longest = tg_size_min(&b->module->sizes, offset_by(b, rows, tg_min(d->highest, 0)),
                             offset_by(b, columns, -tg_max(d->lowest, 0)));
}

static tg_node *diagonal_length(tg_builder *b, const band *d, tg_node *k) {
    tg_node *rows = tg_build_size(b, d->rows), *columns = tg_build_size(b, d->columns);
    rows = add(b, rows, tg_compose_with_scalar(b, TG_OP_MIN, k, 0));
    return tg_build_binary(b, TG_OP_MIN, rows, sub(b, columns, tg_compose_with_scalar(b, TG_OP_MAX, k, 0)));
}

/* Where diagonal k starts within its packed row. */
static tg_node *packed_start(tg_builder *b, const band *d, tg_node *k) {
    tg_node *zero = like(b, k, 0), *longest = tg_build_size(b, d->longest);
    tg_node *spare = sub(b, longest, diagonal_length(b, d, k));
    tg_node *upper = d->upper_is_left ? zero : spare, *lower = d->lower_is_left ? zero : spare;
    return pick(b, is_less(b, k, zero), lower, upper);
}

static tg_node *unpack_band(tg_builder *b, const band *d, tg_node *packed, tg_node *others) {
    tg_node *row = counting_down(b, d->rows), *column = tg_compose_counting(b, d->columns), *k = sub(b, column, row);
    tg_node *lowest = like(b, k, (double)d->lowest), *highest = like(b, k, (double)d->highest);
    tg_node *position = tg_build_binary(b, TG_OP_MIN, row, column), *from_top = sub(b, highest, k);
    if (d->lowest == d->highest)
        return pick(b, is_equal(b, k, lowest), tg_build_gather(b, packed, position, tg_rank_of(packed) - 1, 0), others);
    position = add(b, position, packed_start(b, d, k));
    position = add(b, position, mul(b, from_top, tg_build_size(b, d->longest)));
    tg_node *from_lowest = at_most(b, lowest, k), *inside = both(b, from_lowest, at_most(b, k, highest));
    return pick(b, inside, gather_from_matrices(b, packed, position), others);
}

/* Checks the number of packed diagonals, and returns the rank of their batch. */
static int expect_packed(tg_builder *b, const band *d, const tg_node *packed) {
    int own_axes = d->lowest == d->highest ? 1 : 2;
    tg_expect_axes(b, packed, "diagonal", own_axes);
    int64_t count = d->highest - d->lowest + 1;
    if (own_axes == 2)
        tg_require(b, dim_from_end(packed, 2), TG_EQUAL, tg_fixed_size(b, count), "%T does not hold %L diagonals",
                   &packed->type, count);
    return tg_rank_of(packed) - own_axes;
}

static void require_longest(tg_builder *b, const band *d, const tg_node *packed) {
    tg_require(b, dim_from_end(packed, 1), TG_EQUAL, d->longest, "the diagonals %T do not fit a matrix of %S by %S",
               &packed->type, d->rows, d->columns);
}

static tg_node *padding_value(tg_builder *b, const tg_argument *given, const tg_node *model) {
    if (!given->present) return like(b, model, 0);
    tg_expect_rank(b, given->node, "padding_value", 0);
    return given->node;
}

static tg_node *diag(tg_builder *b, tg_op_call *c) {
    enum { DIAGONAL, K, ROWS, COLUMNS, PADDING_VALUE, ALIGN };
    tg_node *packed = c->in[DIAGONAL].node;
    band d = parse_band(b, &c->in[K], &c->in[ALIGN]);
    expect_packed(b, &d, packed);
    tg_size rows = offset_by(b, dim_from_end(packed, 1), -tg_min(d.highest, 0));
    tg_size columns = offset_by(b, dim_from_end(packed, 1), tg_max(d.lowest, 0));
    bool has_rows = !tg_size_is(c->in[ROWS].size, -1), has_columns = !tg_size_is(c->in[COLUMNS].size, -1);
    if (!has_rows && !has_columns) rows = columns = tg_size_max(&b->module->sizes, rows, columns);
    place_band(b, &d, has_rows ? c->in[ROWS].size : rows, has_columns ? c->in[COLUMNS].size : columns);
    require_longest(b, &d, packed);
    return unpack_band(b, &d, packed, padding_value(b, &c->in[PADDING_VALUE], packed));
}

static tg_node *set_diag(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node, *packed = c->in[1].node;
    band d = parse_band(b, &c->in[2], &c->in[3]);
    int batch_rank = expect_packed(b, &d, packed);
    tg_expect_rank(b, x, "input", batch_rank + 2);
    require_same_leading(b, x, packed, batch_rank);
    place_band(b, &d, dim_from_end(x, 2), dim_from_end(x, 1));
    require_longest(b, &d, packed);
    return unpack_band(b, &d, packed, x);
}

static tg_node *diag_part(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node, *padding = padding_value(b, &c->in[2], x);
    band d = parse_band(b, &c->in[1], &c->in[3]);
    tg_expect_axes(b, x, "input", 2);
    place_band(b, &d, dim_from_end(x, 2), dim_from_end(x, 1));
    tg_node *k = tg_build_scalar(b, TG_I64, (double)d.highest), *along = tg_compose_counting(b, d.longest);
    if (d.lowest < d.highest) k = sub(b, k, counting_down(b, tg_fixed_size(b, d.highest - d.lowest + 1)));
    along = sub(b, along, packed_start(b, &d, k));
    tg_node *row = sub(b, along, tg_compose_with_scalar(b, TG_OP_MIN, k, 0)), *column = add(b, row, k);
    tg_node *values = gather_from_matrices(b, x, add(b, mul(b, row, tg_build_size(b, d.columns)), column));
    tg_node *has_begun = at_most(b, like(b, along, 0), along);
    return pick(b, both(b, has_begun, is_less(b, along, diagonal_length(b, &d, k))), values, padding);
}

static tg_node *band_part(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node;
    tg_expect_axes(b, x, "input", 2);
    tg_node *row = tg_row_numbers(b, x), *column = tg_column_numbers(b, x), *kept[2];
    for (int side = 0; side < 2; side++) {
        tg_size given = c->in[1 + side].size;
        tg_require(b, given, TG_AT_MOST, dim_from_end(x, 2 - side), "'%s' is %S, which is beyond %T",
                   c->op->parameters[1 + side].name, given, &x->type);
        tg_node *limit = tg_build_size(b, given), *is_open = below_k(b, limit, 0);
        kept[side] =
            tg_build_binary(b, TG_OP_OR, is_open, at_most(b, side ? sub(b, column, row) : sub(b, row, column), limit));
    }
    return or_zero(b, both(b, kept[0], kept[1]), x);
}

static tg_node *tensor_diag(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node;
    tg_expect_axes(b, x, "diagonal", 1);
    tg_shape shape = x->type.shape;
    tg_append_dims(b, &shape, &x->type.shape, 0, tg_rank_of(x));
    x = tg_compose_merge_axes(b, x, 0, tg_rank_of(x));
    tg_node *rows = counting_down(b, dim_from_end(x, 1));
    return tg_build_reshape(b, or_zero(b, is_equal(b, rows, tg_column_numbers(b, x)), x), &shape);
}

static tg_node *tensor_diag_part(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node;
    const char *format = "the shape of %T is not one shape twice";
    tg_shape half = x->type.shape;
    half.rank /= 2;
    if (half.rank == 0 || tg_rank_of(x) % 2) tg_reject(b, format, &x->type);
    for (int axis = 0; axis < half.rank; axis++)
        tg_require(b, half.dims[axis], TG_EQUAL, x->type.shape.dims[half.rank + axis], format, &x->type);
    return tg_build_reshape(
        b,
        tg_compose_diagonal(b, tg_compose_merge_axes(b, tg_compose_merge_axes(b, x, 0, half.rank), 1, 1 + half.rank)),
        &half);
}

static tg_node *trace(tg_builder *b, tg_op_call *c) {
    tg_node *diagonal = tg_compose_diagonal(b, c->in[0].node);
    return tg_build_reduce(b, TG_OP_REDUCE_SUM, diagonal, 1U << (tg_rank_of(diagonal) - 1));
}

#define INPUT TG_NEEDS("input", OPERAND)
#define DIAGONALS TG_NEEDS("diagonal", OPERAND)
#define WHICH TG_DEFAULTS("k", INTS, 0)
#define PADDING TG_MAY_TAKE("padding_value", OPERAND)
#define ALIGNMENT TG_CHOOSES("align", ALIGNMENTS)

const tg_op tg_diagonals_ops[] = {
    {"diag", diag,
     TG_PARAMETERS(DIAGONALS, WHICH, TG_DEFAULTS("num_rows", SIZE, -1), TG_DEFAULTS("num_cols", SIZE, -1), PADDING,
                   ALIGNMENT),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"diag_part", diag_part, TG_PARAMETERS(INPUT, WHICH, PADDING, ALIGNMENT), TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"set_diag", set_diag, TG_PARAMETERS(INPUT, DIAGONALS, WHICH, ALIGNMENT), TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"band_part", band_part, TG_PARAMETERS(INPUT, TG_NEEDS("num_lower", SIZE), TG_NEEDS("num_upper", SIZE)),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"tensor_diag", tensor_diag, TG_PARAMETERS(DIAGONALS), TG_ARITHMETIC, TG_NO_PRIMITIVE},
    {"tensor_diag_part", tensor_diag_part, TG_PARAMETERS(INPUT), TG_ARITHMETIC, TG_NO_PRIMITIVE},
    {"trace", trace, TG_PARAMETERS(TG_NEEDS("x", OPERAND)), TG_ARITHMETIC, TG_NO_PRIMITIVE},
    {0},
};

tg_value tg_diag_at(tg_loc where, tg_graph *graph, tg_value diagonal, tg_ints k) {
    return TG_APPLY(where, graph, "diag", tg_give(diagonal), tg_give_ints(k));
}

tg_value tg_diag_part_at(tg_loc where, tg_graph *graph, tg_value input, tg_ints k) {
    return TG_APPLY(where, graph, "diag_part", tg_give(input), tg_give_ints(k));
}

tg_value tg_set_diag_at(tg_loc where, tg_graph *graph, tg_value input, tg_value diagonal, tg_ints k) {
    return TG_APPLY(where, graph, "set_diag", tg_give(input), tg_give(diagonal), tg_give_ints(k));
}

tg_value tg_band_part_at(tg_loc where, tg_graph *graph, tg_value input, int64_t num_lower, int64_t num_upper) {
    return TG_APPLY(where, graph, "band_part", tg_give(input), tg_give_int(num_lower), tg_give_int(num_upper));
}

tg_value tg_tensor_diag_at(tg_loc where, tg_graph *graph, tg_value diagonal) {
    return TG_APPLY(where, graph, "tensor_diag", tg_give(diagonal));
}

tg_value tg_tensor_diag_part_at(tg_loc where, tg_graph *graph, tg_value input) {
    return TG_APPLY(where, graph, "tensor_diag_part", tg_give(input));
}

tg_value tg_trace_at(tg_loc where, tg_graph *graph, tg_value x) { return TG_APPLY(where, graph, "trace", tg_give(x)); }
