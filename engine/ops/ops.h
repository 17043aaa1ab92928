/* The composites behind the public ops, on nodes, for importers and for each other. They have TensorFlow's semantics,
 * validate their arguments, and throw. An `axis` may be negative. In a set of `axes`, bit i stands for axis i. */
#ifndef TG_ENGINE_OPS_OPS_H
#define TG_ENGINE_OPS_OPS_H

#include "ir/build.h"
#include "ir/shape/shape.h"

/* ---- Arguments ---- */

/* `axis` counted from the start. Throws unless it is in [-rank, rank). */
int tg_resolve_axis(tg_builder *b, int64_t axis, int rank);
/* Likewise for several, none of which may repeat. */
uint32_t tg_resolve_axes(tg_builder *b, int count, const int64_t *axes, int rank);
static inline uint32_t tg_all_axes(int rank) { return (UINT32_C(1) << rank) - 1; }

void tg_expect_scalar(tg_builder *b, const tg_node *x, const char *what);
void tg_expect_exact_dtype(tg_builder *b, const tg_node *x, tg_dtype dtype);

/* The elements of an integer tensor as sizes. Those that depend on data are bound. How many there are goes through
 * tg_static_size(). */
const tg_size *tg_known_elements(tg_builder *b, const tg_node *x, const char *what, int *out_count);
/* The value of a size that decides a rank, an axis or a count of results, and whether a size is 1. A tg_function
 * compiles once for each answer. In any other graph, a size that is not constant throws TG_UNSUPPORTED. */
int64_t tg_static_size(tg_builder *b, tg_size size, const char *what);
bool tg_static_is_one(tg_builder *b, tg_size size, const char *what);
/* What goes around such a `what` in a message: quotes for a parameter's name, and nothing for a phrase. */
const char *tg_quote_for(const char *what);
/* True if every element of an integer tensor is provably in [lowest, highest]. A bound may be NULL. */
bool tg_elements_within(tg_builder *b, const tg_node *x, tg_size lowest, tg_size highest);

static inline const char *tg_type_of(tg_builder *b, const tg_node *x) {
    return tg_type_string(&b->module->arena, &x->type);
}

/* ---- Elementwise ---- */

typedef enum tg_rounding { TG_TOWARD_ZERO, TG_DOWN } tg_rounding;

/* Division of integers or floats to a whole number, and its remainder. An integer divisor of 0 is an error. */
tg_node *tg_compose_quotient(tg_builder *b, tg_node *x, tg_node *y, tg_rounding rounding);
tg_node *tg_compose_remainder(tg_builder *b, tg_node *x, tg_node *y, tg_rounding rounding);
/* Of floats, or of integers with an exponent that is not negative. */
tg_node *tg_compose_pow(tg_builder *b, tg_node *x, tg_node *y);
tg_node *tg_compose_sign(tg_builder *b, tg_node *x);
tg_node *tg_compose_reciprocal(tg_builder *b, tg_node *x);
tg_node *tg_compose_clip(tg_builder *b, tg_node *x, tg_node *lowest, tg_node *highest);
/* `x op value`, with the value in the dtype of `x`. */
tg_node *tg_compose_with_scalar(tg_builder *b, tg_primitive op, tg_node *x, double value);
/* f16 and bf16 as f32, and anything else as it is. */
tg_node *tg_compose_widen(tg_builder *b, tg_node *x);

/* ---- Reductions ---- */

/* Any TG_REDUCTION. Over no axes it gives `x`. */
tg_node *tg_compose_reduce(tg_builder *b, tg_primitive op, tg_node *x, uint32_t axes, bool keepdims);
tg_node *tg_compose_mean(tg_builder *b, tg_node *x, uint32_t axes, bool keepdims);

/* ---- Linear algebra and neural networks ---- */

/* Both operands have rank 2 or more. */
tg_node *tg_compose_matmul(tg_builder *b, tg_node *x, tg_node *y, bool transpose_x, bool transpose_y);
tg_node *tg_compose_sigmoid(tg_builder *b, tg_node *x);
/* x * sigmoid(gate), in f32 or f64. */
tg_node *tg_compose_gated(tg_builder *b, tg_node *x, tg_node *gate);
tg_node *tg_compose_relu(tg_builder *b, tg_node *x);
tg_node *tg_compose_gelu(tg_builder *b, tg_node *x, bool approximate);
tg_node *tg_compose_softmax(tg_builder *b, tg_node *x, uint32_t axes);
tg_node *tg_compose_log_softmax(tg_builder *b, tg_node *x, uint32_t axes);

typedef struct tg_layer_norm_nodes {
    tg_node *result;
    tg_node *mean, *inverse_deviation; /* with the axes kept; f32 for f16 and bf16 */
} tg_layer_norm_nodes;

/* `scale` and `offset` may be NULL. */
tg_layer_norm_nodes tg_compose_layer_norm(tg_builder *b, tg_node *x, tg_node *scale, tg_node *offset, uint32_t axes,
                                          double epsilon);

/* ---- Shapes and indexing ---- */

/* Requires each size to be at least 0. */
tg_shape tg_checked_shape(tg_builder *b, int rank, const tg_size *dims);
/* Throws unless `what` has one entry for each axis of `x`. */
void tg_expect_one_per_axis(tg_builder *b, const tg_node *x, const char *what, int count);
/* One size may be -1. */
tg_node *tg_compose_reshape(tg_builder *b, tg_node *x, int rank, const tg_size *dims);
/* `axes` are the new ones, as numbered in the result. */
tg_node *tg_compose_expand_dims(tg_builder *b, tg_node *x, uint32_t axes);
tg_node *tg_compose_squeeze(tg_builder *b, tg_node *x, uint32_t axes);
/* The axes of size 1, by tg_static_is_one(). */
uint32_t tg_unit_axes(tg_builder *b, const tg_node *x);
tg_node *tg_compose_stack(tg_builder *b, int count, tg_node *const *parts, int64_t axis);
/* A NULL `perm` reverses the axes. Its entries may be negative. */
tg_node *tg_compose_transpose(tg_builder *b, tg_node *x, int count, const int64_t *perm);
tg_node *tg_compose_tile(tg_builder *b, tg_node *x, int count, const tg_size *multiples);
/* One `before` and one `after` for each axis, none negative. `fill` is a scalar. */
tg_node *tg_compose_pad(tg_builder *b, tg_node *x, const tg_size *before, const tg_size *after, tg_node *fill);

/* Python's begin:end:step. A bound that is NULL is left out. Bounds are clamped, so INT64_MAX and INT64_MIN work. */
typedef struct tg_slice_range {
    tg_size begin, end;
    int64_t step;
} tg_slice_range;

/* One range for each axis of `x`. */
tg_node *tg_compose_slice(tg_builder *b, tg_node *x, const tg_slice_range *ranges);
/* Cuts an axis into `count` parts: equal ones if `sizes` is NULL. One size may be -1, for the rest. */
void tg_compose_split(tg_builder *b, tg_node *x, int64_t axis, int count, const tg_size *sizes, tg_node **out_parts);

/* An index out of range is an error. With `from_end`, one in [-size, 0) is in range and counts from the end. */
tg_node *tg_compose_gather(tg_builder *b, tg_node *x, tg_node *indices, int64_t axis, int batch_dims, bool from_end);

/* The bounds are scalars of one dtype. It is empty if `delta` leads away from `limit`. */
tg_node *tg_compose_range(tg_builder *b, tg_node *start, tg_node *limit, tg_node *delta);

#endif
