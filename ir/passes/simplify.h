/* What the parts of the simplifier share. */
#ifndef TG_IR_PASSES_SIMPLIFY_H
#define TG_IR_PASSES_SIMPLIFY_H

#include "ir/passes/rewrite.h"

/* A rule gives a simpler node that has the same shape and the same bits, or NULL. The operands are already simple. */
typedef tg_node *tg_simplify_rule(tg_rewriter *r, tg_node *node);
tg_simplify_rule tg_apply_identities, tg_fold_known, tg_fold_constants;

/* Rebuilds a cond or a loop as tg_rewrite_inline() does, if there is anything that it can do without. */
bool tg_trim(tg_rewriter *r, const tg_node *proto);

/* For the rules: each gives the simplest form of a new node, shared with any equal one. */
tg_node *tg_simplified(tg_rewriter *r, const tg_node *proto);
tg_node *tg_simplified_view(tg_rewriter *r, tg_primitive op, tg_node *x, const tg_shape *shape);
tg_node *tg_simplified_cast(tg_rewriter *r, tg_node *x, tg_dtype dtype);
tg_node *tg_simplified_constant(tg_rewriter *r, tg_tensor *tensor);

/* Whether `node` is a constant of one element, or a broadcast of one. */
bool tg_is_uniform(const tg_node *node, tg_number *out_value);

#endif
