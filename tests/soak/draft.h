/* A script that is being written, and the values that it has so far. It holds no pointer, so a copy undoes a step. */
#ifndef TG_TESTS_SOAK_DRAFT_H
#define TG_TESTS_SOAK_DRAFT_H

#include <tengra/irregular.h>

#include "tests/soak/recipes.h"
#include "tests/soak/script.h"

enum { MOST_VALUES = 150, MOST_AXES = 6 };

typedef struct value {
    tg_layout layout;
    tg_dtype dtype;
    int rank;
    int64_t dims[MOST_AXES]; /* in the first trial; -1 where they depend on data */
    bool is_input, is_used;
    bool is_alias; /* its op had nothing to do, so a gradient cannot tell it from the operand */
} value;

typedef enum scale { TINY, SMALL, MEDIUM, LARGE } scale;

typedef struct draft {
    script script;
    value values[MOST_VALUES]; /* v0, v1 and so on */
    int value_count, local_count, node_count;
    uint64_t seed;
    scale scale;
    int symbol_quarters; /* how many sizes in 4 are symbols */
} draft;

/* Where each text is put before it is built, so that a crash or an internal error leaves its cause there. */
typedef struct workbench {
    script script;
    bool has_failed;
} workbench;

typedef struct writer {
    draft draft;
    dice dice;
    workbench *workbench;
} writer;

/* A size for an axis, of at most `most`, with a liking for the edges of vectors, tiles and blocks. */
int64_t choose_size(dice *d, int64_t most, bool near_most);
tg_dtype choose_dtype(dice *d, tg_dtype_class dtypes);

/* Each gives the first new value. After -1, which means that it does not build or costs too much, the caller must put
 * back a copy of the draft. recipes.def describes the text. */
int add_input(writer *w, const value *type);
int add_recipe(writer *w, const char *text, const tg_op *op, int subject);

/* Builds the draft, and learns the types of the values from `first` on. */
bool check_draft(writer *w, int first);

#endif
