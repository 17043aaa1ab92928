/* What the sweep and the rules of the primitives share. */
#ifndef TG_IR_GRADIENT_RULES_H
#define TG_IR_GRADIENT_RULES_H

#include "ir/gradient/gradient.h"
#include "ir/math/formula.h"

tg_gradient_rule tg_pull_elementwise;
tg_gradient_rule tg_pull_reshape, tg_pull_transpose, tg_pull_broadcast, tg_pull_slice, tg_pull_pad, tg_pull_concat,
    tg_pull_window;
tg_gradient_rule tg_pull_gather, tg_pull_scatter, tg_pull_scan, tg_pull_reduce, tg_pull_expand, tg_pull_contract;

/* The backward step of a node that owns regions. */
typedef struct tg_region_step {
    tg_builder *b;
    const tg_node *node;
    tg_node *const *seeds;    /* by result; some may be NULL */
    const bool *is_active;    /* by operand */
    const tg_source *sources; /* the variables and constants that its regions use */
    int source_count;
} tg_region_step;

/* Each gives a gradient or NULL for every operand, and then for every source. */
tg_node **tg_pull_cond(const tg_region_step *step);
tg_node **tg_pull_while(const tg_region_step *step);

tg_type tg_source_type(tg_builder *b, tg_source source);
/* Either may be NULL. Rows that are added to zeros are added to `sum` instead. */
tg_node *tg_accumulate(tg_builder *b, tg_node *sum, tg_node *addend);
/* The transpose of a gather: zeros of that shape, with the gradient added where each index points. */
tg_node *tg_ungather(tg_builder *b, tg_node *gradient, tg_node *indices, const tg_shape *shape, int axis,
                     int batch_dims);

/* `x` where the condition holds, and 0 elsewhere. */
static inline tg_node *tg_only_where(tg_builder *b, tg_node *condition, tg_node *x) {
    return tg_build_select(b, condition, x, like(b, x, 0));
}

#endif
