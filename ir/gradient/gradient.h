/* Reverse-mode differentiation of the graph as it was built. The gradient is ordinary nodes, so it has a gradient too.
 * That of a complex value is the pair of its parts' gradients, as in TensorFlow. */
#ifndef TG_IR_GRADIENT_GRADIENT_H
#define TG_IR_GRADIENT_GRADIENT_H

#include "ir/term.h"

/* A node, or every read of a variable. A constant stands for all that hold the same tensor, in any region. */
typedef struct tg_source {
    tg_node *node;
    tg_variable *variable;
} tg_source;

/* The nodes with ids in [begin, end). */
typedef struct tg_id_span {
    int begin, end;
} tg_id_span;

typedef struct tg_differentiation {
    tg_nodes targets;
    tg_node *const *seeds; /* the gradient of each target, or NULL for one that takes no part */
    const tg_source *sources;
    int source_count;
    const tg_id_span *spans; /* A gradient reaches any other node, and goes no further. */
    int span_count;
    tg_region *region; /* of the nodes to differentiate, if it is not b->region but one around it */
} tg_differentiation;

/* The gradient of each source, or NULL for one that no target follows from. */
tg_node **tg_differentiate(tg_builder *backward, const tg_differentiation *request);

/* By id, whether each node of the region follows from a source, or with `any_variable` from a read of any variable. */
bool *tg_find_active(tg_builder *backward, const tg_differentiation *request, bool any_variable);

static inline bool tg_has_gradient(tg_dtype dtype) { return tg_dtype_is(dtype, TG_FLOAT | TG_COMPLEX); }

/* ---- Marks, which only differentiation heeds ---- */

/* The gradient of one operand, given the gradient of the result; or NULL if it has none. It may be broadcast. */
typedef struct tg_pullback {
    tg_builder *b;
    const tg_node *node;
    tg_node *const *in; /* of a mark, those after its value */
    tg_node *result, *gradient;
    int operand;
} tg_pullback;

/* `value`, whose gradient goes by the rule to `inputs` and not through the nodes that made it. The rule finds `ints` in
 * p->node->ints, from 1 on. */
tg_node *tg_with_gradient(tg_builder *b, tg_node *value, tg_gradient_rule *rule, tg_nodes inputs, int int_count,
                          const int64_t *ints);
tg_node *tg_without_gradient(tg_builder *b, tg_node *value);
/* What the variable holds now, as a source of gradients. */
tg_node *tg_build_watched_read(tg_builder *b, tg_variable *variable);
/* Likewise for several values, with a rule that `rule` builds: from a gradient for each value, one for each input. */
tg_nodes tg_with_custom_gradient(tg_builder *b, tg_nodes values, tg_nodes inputs, const tg_callable *rule);

/* ---- For rules ---- */

/* Sums a gradient over the axes along which `shape` was broadcast to it. */
tg_node *tg_unbroadcast(tg_builder *b, tg_node *gradient, const tg_shape *shape);
/* True if the gradient is zero but for `*out_rows`, which are added at `*out_indices` of axis 0. */
bool tg_gradient_has_rows(const tg_node *gradient, tg_node **out_indices, tg_node **out_rows);

#endif
