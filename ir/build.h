/* One short call per primitive, for passes and for the public ops. None returns NULL. Axes are not negative. */
#ifndef TG_IR_BUILD_H
#define TG_IR_BUILD_H

#include "ir/graph.h"

tg_node *tg_build_input(tg_builder *b, const char *name, const tg_type *type);
tg_node *tg_build_constant(tg_builder *b, tg_tensor *tensor);
tg_node *tg_build_number(tg_builder *b, tg_dtype dtype, tg_number number);
/* `value` cast to the dtype. */
tg_node *tg_build_scalar(tg_builder *b, tg_dtype dtype, double value);
tg_node *tg_build_iota(tg_builder *b, const tg_shape *shape, int axis);
tg_node *tg_build_size(tg_builder *b, tg_size size);                     /* i64[] */
tg_node *tg_build_sizes(tg_builder *b, int count, const tg_size *sizes); /* i64[count] */

tg_node *tg_build_unary(tg_builder *b, tg_primitive op, tg_node *x);
tg_node *tg_build_binary(tg_builder *b, tg_primitive op, tg_node *x, tg_node *y);
tg_node *tg_build_select(tg_builder *b, tg_node *condition, tg_node *x, tg_node *y);

/* These return `x` itself where they would change nothing. */
tg_node *tg_build_cast(tg_builder *b, tg_node *x, tg_dtype dtype);
tg_node *tg_build_bitcast(tg_builder *b, tg_node *x, tg_dtype dtype);
tg_node *tg_build_reshape(tg_builder *b, tg_node *x, const tg_shape *shape);
tg_node *tg_build_transpose(tg_builder *b, tg_node *x, const int64_t *perm);
tg_node *tg_build_broadcast(tg_builder *b, tg_node *x, const tg_shape *shape);
tg_node *tg_build_slice(tg_builder *b, tg_node *x, const tg_size *starts, const int64_t *steps, const tg_shape *shape);
tg_node *tg_build_pad(tg_builder *b, tg_node *x, tg_node *fill, const tg_size *before, const tg_shape *shape);

tg_node *tg_build_concat(tg_builder *b, int count, tg_node *const *parts, int axis);
tg_node *tg_build_gather(tg_builder *b, tg_node *x, tg_node *indices, int axis, int batch_dims);
/* Any TG_REDUCTION. Bit i of `axes` stands for axis i. */
tg_node *tg_build_reduce(tg_builder *b, tg_primitive op, tg_node *x, uint32_t axes);
tg_node *tg_build_contract(tg_builder *b, tg_node *x, tg_node *y, int batch_rank);

/* Fails at run time unless every element of `ok` is true. `values`, an integer tensor of that shape, may be NULL. The
 * message is as the check primitive's, and gets the origin in front. */
void tg_build_check(tg_builder *b, tg_node *ok, tg_node *values, const char *message, int size_count,
                    const tg_size *sizes);

/* `operands` are the predicate and then the regions' inputs. */
tg_node *tg_build_cond(tg_builder *b, int count, tg_node *const *operands, tg_region *if_true, tg_region *if_false);
tg_node *tg_build_result(tg_builder *b, tg_node *node, int index);

/* The shape that two values broadcast to, with whatever that requires. */
tg_shape tg_broadcast_shapes(tg_builder *b, const tg_type *x, const tg_type *y);

#endif
