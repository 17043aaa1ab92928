/* Ragged and sparse values. Each is a node whose operands are its parts, in the order of runtime/irregular.h, and whose
 * `type` is that of its innermost values. It stands in no region and no primitive takes it, so passes never meet one.
 */
#ifndef TG_IR_COMPOUND_H
#define TG_IR_COMPOUND_H

#include "ir/term.h"
#include "runtime/irregular.h"

/* A value's type as users see it. A size is NULL along a ragged axis, and where only a sparse value's data holds it. */
typedef struct tg_form {
    tg_layout layout;
    int ragged_rank;
    tg_type type;
} tg_form;

static inline tg_layout tg_layout_of(const tg_node *x) {
    return x->op == TG_OP_RAGGED ? TG_RAGGED : x->op == TG_OP_SPARSE ? TG_SPARSE : TG_DENSE;
}
static inline bool tg_is_ragged(const tg_node *x) { return x->op == TG_OP_RAGGED; }
static inline bool tg_is_sparse(const tg_node *x) { return x->op == TG_OP_SPARSE; }

tg_form tg_form_of(tg_sizes *sizes, const tg_node *x);
tg_form tg_form_of_tensor(tg_sizes *sizes, const tg_tensor *tensor);
/* As "f32[batch, ragged, 64]" or "sparse f32[?, 3]". */
const char *tg_form_string(tg_arena *arena, const tg_form *form);

/* These check types and sizes, and no data: every primitive is safe on bad splits or indices.
 * `row_length` is NULL unless every row is known to have it. */
tg_node *tg_build_ragged(tg_builder *b, tg_node *values, tg_node *row_splits, tg_size row_length);
tg_node *tg_build_sparse(tg_builder *b, tg_node *indices, tg_node *values, tg_node *dense_shape);
/* Rows of one length. */
tg_node *tg_build_uniform_rows(tg_builder *b, tg_node *values, tg_size row_count, tg_size row_length);
/* Fails at run time unless they partition that many values. */
void tg_check_row_splits(tg_builder *b, tg_node *row_splits, tg_size value_count);

/* The size of axis 0 of a dense or ragged value. */
tg_size tg_row_count(tg_builder *b, const tg_node *x);
static inline tg_size tg_row_length(const tg_node *ragged) { return ragged->size_count ? ragged->sizes[0] : NULL; }
/* The innermost values: `x` itself if it is dense. And `x` with others in their place, which must be as many. */
tg_node *tg_flat_values(tg_node *x);
tg_node *tg_replace_flat_values(tg_builder *b, const tg_node *x, tg_node *values);

/* The dense parts of each value, depth first. And values like those, made of other parts; any further parts follow. */
tg_nodes tg_flatten(tg_builder *b, tg_nodes values);
tg_nodes tg_unflatten(tg_builder *b, tg_nodes like, tg_nodes parts);
/* Whether they have the same parts, whatever their sizes. */
bool tg_same_layout(const tg_node *x, const tg_node *y);

/* Ports of the main region, for values of any layout. An input's splits are checked on each run. */
tg_node *tg_build_port_input(tg_builder *b, const char *name, const tg_form *form);
void tg_add_port_output(tg_builder *b, const char *name, tg_node *value);

/* A value whose dense parts are what `build` makes of the tensor's. */
typedef tg_node *tg_part_builder(void *user, tg_tensor *part);
tg_node *tg_build_from_parts(tg_builder *b, tg_tensor *tensor, tg_part_builder *build, void *user);
/* The reverse: a tensor like `x`, made of the next of `*parts`. The arena owns it. */
tg_tensor *tg_gather_parts(tg_arena *arena, const tg_node *x, tg_tensor *const **parts);

#endif
