/* What the sweep and the rules of the primitives share. */
#ifndef TG_IR_GRADIENT_RULES_H
#define TG_IR_GRADIENT_RULES_H

#include "ir/build.h"
#include "ir/gradient/gradient.h"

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

tg_node *tg_slice_axis(tg_builder *b, tg_node *x, int axis, tg_size start, int64_t step, tg_size count);
tg_node *tg_reverse_axis(tg_builder *b, tg_node *x, int axis);

static inline tg_size tg_int_size(tg_builder *b, int64_t value) { return tg_size_constant(&b->module->sizes, value); }
static inline tg_node *tg_like(tg_builder *b, const tg_node *x, double value) {
    return tg_build_scalar(b, x->type.dtype, value);
}
static inline tg_node *tg_times(tg_builder *b, tg_node *x, tg_node *y) { return tg_build_binary(b, TG_OP_MUL, x, y); }
static inline tg_node *tg_over(tg_builder *b, tg_node *x, tg_node *y) { return tg_build_binary(b, TG_OP_DIV, x, y); }
/* `x` where the condition holds, and 0 elsewhere. */
static inline tg_node *tg_only_where(tg_builder *b, tg_node *condition, tg_node *x) {
    return tg_build_select(b, condition, x, tg_like(b, x, 0));
}

#endif
