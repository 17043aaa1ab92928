/* The steps of a random ragged or sparse model, each with what it does to a padded grid. */
#include <math.h>
#include <stdlib.h>

#include "tests/codegen/random_irregular.h"
#include "tests/support/test.h"

grid create_grid(int rows, int columns) {
    return (grid){rows, columns, calloc((size_t)rows * (size_t)columns + 1, sizeof(cell))};
}

int row_length(const grid *g, int row) {
    int length = 0;
    for (int column = 0; column < g->columns; column++) length += cell_at(g, row, column)->stored;
    return length;
}

static double sum_between(const grid *g, int row, int first, int end) {
    double sum = 0;
    for (int column = first; column < end; column++) sum += cell_at(g, row, column)->value;
    return sum;
}

double row_sum(const grid *g, int row) { return sum_between(g, row, 0, g->columns); }

static double modulo(double x, double divisor) { return x - divisor * floor(x / divisor); }
static double value(const grid *x, int i, int j) { return cell_at(x, i, j)->value; }
static cell with_value(const grid *x, int i, int j, double v) { return (cell){cell_at(x, i, j)->stored, v}; }
static cell only_if(const grid *x, int i, int j, bool kept) { return kept ? *cell_at(x, i, j) : (cell){0}; }

static cell folded(const grid *x, int i, int j) { return with_value(x, i, j, fabs(value(x, i, j))); }
static cell shifted(const grid *x, int i, int j) { return with_value(x, i, j, value(x, i, j) - 2); }
static cell negated(const grid *x, int i, int j) { return with_value(x, i, j, -value(x, i, j)); }
static cell centred(const grid *x, int i, int j) {
    return with_value(x, i, j, value(x, i, j) - modulo(row_sum(x, i), 3));
}
static cell summed(const grid *x, int i, int j) { return with_value(x, i, j, modulo(sum_between(x, i, 0, j + 1), 7)); }
static cell summed_back(const grid *x, int i, int j) {
    return with_value(x, i, j, modulo(sum_between(x, i, j + 1, x->columns), 5));
}
static cell chosen(const grid *x, int i, int j) {
    return with_value(x, i, j, value(x, i, j) > 1 ? -1 : value(x, i, j));
}
static cell mirrored(const grid *x, int i, int j) { return *cell_at(x, i, x->columns - 1 - j); }
static cell flipped(const grid *x, int i, int j) { return *cell_at(x, x->rows - 1 - i, j); }
static cell turned(const grid *x, int i, int j) { return *cell_at(x, j, i); }
static cell after_first(const grid *x, int i, int j) { return only_if(x, i, j, j > 0); }
static cell last_two(const grid *x, int i, int j) { return only_if(x, i, j, j >= row_length(x, i) - 2); }
static cell every_other(const grid *x, int i, int j) { return only_if(x, i, j, j % 2 == 0); }
static cell positive(const grid *x, int i, int j) { return only_if(x, i, j, value(x, i, j) > 0); }
static cell not_zero(const grid *x, int i, int j) { return only_if(x, i, j, value(x, i, j) != 0); }
static cell doubled(const grid *x, int i, int j) {
    return with_value(x, i, j, value(x, i, j) + fmax(value(x, i, j), 0));
}

static cell then_negated(const grid *x, int i, int j) {
    return i < x->rows && j < x->columns ? *cell_at(x, i, j) : negated(x, i % x->rows, j % x->columns);
}

static cell sorted(const grid *x, int i, int j) {
    for (int k = 0, length = row_length(x, i); k < length; k++) {
        int below = 0, at_most = 0;
        for (int other = 0; other < length; other++) {
            below += value(x, i, other) < value(x, i, k);
            at_most += value(x, i, other) <= value(x, i, k);
        }
        if (below <= j && j < at_most) return *cell_at(x, i, k);
    }
    return (cell){0};
}

static bool is_not_first(const grid *x, int i) {
    (void)x;
    return i > 0;
}
static bool is_not_short(const grid *x, int i) { return row_length(x, i) != 1; }

#define RAGGED(...) {TG_RAGGED, TG_RAGGED, .expression = __VA_ARGS__}
#define SPARSE(...) {TG_SPARSE, TG_SPARSE, .expression = __VA_ARGS__}

const irregular_step irregular_steps[] = {
    RAGGED("abs(x)", folded),
    RAGGED("x - 2", shifted),
    RAGGED("x - reduce_sum(x, axis=1, keepdims=true) % 3", centred),
    RAGGED("cumsum(x, axis=1) % 7", summed),
    RAGGED("cumsum(x, axis=1, exclusive=true, reverse=true) % 5", summed_back),
    RAGGED("where(x > 1, x * 0 - 1, x)", chosen),
    RAGGED("reverse(x, [1])", mirrored),
    RAGGED("x[::-1]", flipped),
    RAGGED("x[:, 1:]", after_first),
    RAGGED("x[:, -2:]", last_two),
    RAGGED("x[:, ::2]", every_other),
    RAGGED("x[1:]", .keeps_row = is_not_first),
    RAGGED("boolean_mask(x, row_lengths(x) != 1)", .keeps_row = is_not_short),
    RAGGED("ragged_boolean_mask(x, x > 0)", positive),
    RAGGED("concat([x, -x], axis=0)", then_negated, TWICE_THE_ROWS),
    RAGGED("concat([x, -x], axis=1)", then_negated, TWICE_THE_COLUMNS),
    RAGGED("sort(x, axis=1)", sorted),
    RAGGED("ragged_from_tensor(ragged_to_tensor(x), row_lengths(x))"),
    RAGGED("ragged_from_value_rowids(values(x), value_rowids(x), nrows(x))"),
    RAGGED("ragged_from_sparse(ragged_to_sparse(x))"),
    {TG_RAGGED, TG_SPARSE, .expression = "ragged_to_sparse(x)"},
    SPARSE("abs(x)", folded),
    SPARSE("x * -1", negated),
    SPARSE("sparse_transpose(x)", turned, TRANSPOSED),
    SPARSE("sparse_retain(x, values(x) > 0)", positive),
    SPARSE("sparse_add(x, sparse_retain(x, values(x) > 0))", doubled),
    SPARSE("sparse_maximum(x, -x)", folded),
    SPARSE("sparse_from_dense(sparse_to_dense(x))", not_zero),
    SPARSE("sparse_slice(x, [1, 0], [1000, 1000])", .keeps_row = is_not_first),
    SPARSE("sparse_concat([x, -x], 0)", then_negated, TWICE_THE_ROWS),
    SPARSE("sparse_concat([x, -x], 1)", then_negated, TWICE_THE_COLUMNS),
    SPARSE("sparse_reorder(sparse_tensor(indices(x)[::-1], values(x)[::-1], dense_shape(x)))"),
};

const int irregular_step_count = TG_COUNT(irregular_steps);

static grid create_result(const irregular_step *step, const grid *x) {
    if (step->shape == TRANSPOSED) return create_grid(x->columns, x->rows);
    int columns = step->shape == TWICE_THE_COLUMNS ? 2 * x->columns : x->columns;
    if (step->from != step->to) { /* the bounding shape */
        columns = 0;
        for (int i = 0; i < x->rows; i++) columns = (int)tg_max(columns, row_length(x, i));
    }
    return create_grid(step->shape == TWICE_THE_ROWS ? 2 * x->rows : x->rows, columns);
}

grid take_step(const irregular_step *step, grid x) {
    grid y = create_result(step, &x);
    int row = 0;
    for (int i = 0; i < y.rows; i++) {
        if (step->keeps_row && !step->keeps_row(&x, i)) continue;
        for (int j = 0, length = 0; j < y.columns; j++) {
            cell c = step->compute ? step->compute(&x, i, j) : *cell_at(&x, i, j);
            if (c.stored) *cell_at(&y, row, step->to == TG_RAGGED ? length++ : j) = c;
        }
        row++;
    }
    y.rows = row;
    free(x.cells);
    return y;
}
