/* Random chains of public ops on ragged and sparse values. Eager, unfused and fused code must all give what the same
 * steps give on a padded grid, with every buffer ending at a guard page. */
#ifndef TG_TESTS_CODEGEN_RANDOM_IRREGULAR_H
#define TG_TESTS_CODEGEN_RANDOM_IRREGULAR_H

#include <tengra/tengra.h>

/* The reference: a matrix with gaps. Those of a ragged value are at the ends of its rows. */
typedef struct cell {
    bool stored;
    double value;
} cell;

typedef struct grid {
    int rows, columns;
    cell *cells;
} grid;

static inline cell *cell_at(const grid *g, int row, int column) { return &g->cells[row * g->columns + column]; }
grid create_grid(int rows, int columns);
/* Of the stored cells. */
int row_length(const grid *g, int row);
double row_sum(const grid *g, int row);

/* One line of a model, which makes a new `x`. Its values are small integers, so they are exact. */
typedef struct irregular_step {
    tg_layout from, to;
    const char *expression;
    cell (*compute)(const grid *x, int row, int column); /* NULL keeps the cell */
    enum { SAME_SHAPE, TWICE_THE_ROWS, TWICE_THE_COLUMNS, TRANSPOSED } shape;
    bool (*keeps_row)(const grid *x, int row); /* NULL keeps all */
} irregular_step;

extern const irregular_step irregular_steps[];
extern const int irregular_step_count;

/* Frees `x`. */
grid take_step(const irregular_step *step, grid x);

/* The seed decides the model and its inputs. */
void run_irregular_experiment(int seed, tg_compile_options options);

#endif
