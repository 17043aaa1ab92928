/* One short call per primitive, for passes and for the public ops. None returns NULL. Axes are not negative.
 * No primitive computes on complex numbers, but these calls do: they compose the work from the parts. They also
 * join (add), compare, sort and search strings, with routines. */
#ifndef TG_IR_BUILD_H
#define TG_IR_BUILD_H

#include "ir/graph.h"

static inline tg_size tg_fixed_size(tg_builder *b, int64_t value) { return tg_size_constant(&b->module->sizes, value); }

tg_node *tg_build_input(tg_builder *b, const char *name, const tg_type *type);
tg_node *tg_build_constant(tg_builder *b, tg_tensor *tensor);
tg_node *tg_build_number(tg_builder *b, tg_dtype dtype, tg_number number);
/* `value` cast to the dtype. As a string, 0 is the empty one. */
tg_node *tg_build_scalar(tg_builder *b, tg_dtype dtype, double value);
tg_node *tg_build_filled(tg_builder *b, tg_dtype dtype, tg_number fill, const tg_shape *shape);
tg_node *tg_build_zeros(tg_builder *b, const tg_type *type);
tg_node *tg_build_iota(tg_builder *b, const tg_shape *shape, int axis);
tg_node *tg_build_size(tg_builder *b, tg_size size);                     /* i64[] */
tg_node *tg_build_sizes(tg_builder *b, int count, const tg_size *sizes); /* i64[count] */

tg_node *tg_build_unary(tg_builder *b, tg_primitive op, tg_node *x);
tg_node *tg_build_binary(tg_builder *b, tg_primitive op, tg_node *x, tg_node *y);
tg_node *tg_build_select(tg_builder *b, tg_node *condition, tg_node *x, tg_node *y);
/* A value of a paired dtype, and its parts. */
tg_node *tg_build_pair(tg_builder *b, tg_dtype dtype, tg_node *first, tg_node *second);
tg_node *tg_build_first(tg_builder *b, tg_node *x);
tg_node *tg_build_second(tg_builder *b, tg_node *x);
tg_node *tg_build_philox(tg_builder *b, tg_dtype dtype, tg_node *key, tg_node *low, tg_node *high, tg_node *position);

/* These return `x` itself where they would change nothing. */
tg_node *tg_build_cast(tg_builder *b, tg_node *x, tg_dtype dtype);
tg_node *tg_build_bitcast(tg_builder *b, tg_node *x, tg_dtype dtype);
tg_node *tg_build_reshape(tg_builder *b, tg_node *x, const tg_shape *shape);
tg_node *tg_build_transpose(tg_builder *b, tg_node *x, const int64_t *perm);
tg_node *tg_build_broadcast(tg_builder *b, tg_node *x, const tg_shape *shape);
tg_node *tg_build_slice(tg_builder *b, tg_node *x, const tg_size *starts, const int64_t *steps, const tg_shape *shape);
tg_node *tg_build_pad(tg_builder *b, tg_node *x, tg_node *fill, const tg_size *before, const tg_shape *shape);
/* The same along one axis: `count` elements, which must all be in range; all of them backwards; and all of them after
 * `before` fills, in an axis of size `length`. */
tg_node *tg_build_take(tg_builder *b, tg_node *x, int axis, tg_size start, tg_size count, int64_t step);
tg_node *tg_build_flip(tg_builder *b, tg_node *x, int axis);
tg_node *tg_build_pad_axis(tg_builder *b, tg_node *x, tg_number fill, int axis, tg_size before, tg_size length);

tg_node *tg_build_concat(tg_builder *b, int count, tg_node *const *parts, int axis);
tg_node *tg_build_gather(tg_builder *b, tg_node *x, tg_node *indices, int axis, int batch_dims);
/* Any TG_REDUCTION. Bit i of `axes` stands for axis i. */
tg_node *tg_build_reduce(tg_builder *b, tg_primitive op, tg_node *x, uint32_t axes);
tg_node *tg_build_contract(tg_builder *b, tg_node *x, tg_node *y, int batch_rank);
/* One whose operands no option rounds, for an op that is not a matrix product to its user. A complex one is so too. */
tg_node *tg_build_exact_contract(tg_builder *b, tg_node *x, tg_node *y, int batch_rank);

/* Replaces `axis` by two, of sizes `count` and `width`: element (i, j) is the operand's i * stride + j * dilation,
 * which must be in range. A view. */
tg_node *tg_build_window(tg_builder *b, tg_node *x, int axis, tg_size count, tg_size width, int64_t stride,
                         int64_t dilation);

/* `target`, [n, ...], with row indices[i] combined with updates[i], in the order of i. `indices` is i64[m] and
 * `updates` [m, ...]. The combiner is add, mul, min, max, or TG_REPLACE. An index out of range is skipped.
 * Sums and products of f16 or bf16 are made in f32, between casts. */
tg_node *tg_build_scatter(tg_builder *b, tg_primitive combiner, tg_node *target, tg_node *indices, tg_node *updates);
/* The running reduce_sum, reduce_prod, reduce_max or reduce_min along an axis, each element's own included. */
tg_node *tg_build_scan(tg_builder *b, tg_primitive reduction, tg_node *x, int axis);
/* The i64 positions of the first `count` elements of each row, the last axis, in sorted order. Equal elements keep
 * their order, in either direction. NaN is above all else, and -0 equals 0. */
tg_node *tg_build_argsort(tg_builder *b, tg_node *x, bool descending, tg_size count);
/* For ascending rows [B..., n] and values [B..., M...]: as i64 [B..., M...], how many elements of its row are below
 * each value, or with `right` are not above it. In [0, n] whatever the rows hold. */
tg_node *tg_build_search(tg_builder *b, tg_node *rows, tg_node *values, bool right);

/* Segments of axis 0: segment i is [splits[i], splits[i + 1]), for `splits` i64[count + 1] that start at 0, never fall
 * and end at the axis's size. Other splits give unspecified values, and are safe. Rows need at least one segment.
 * A reduce_sum, reduce_prod, reduce_max or reduce_min of each, which is its identity for an empty one: [count, ...]. */
tg_node *tg_build_segment_reduce(tg_builder *b, tg_primitive reduction, tg_node *x, tg_node *splits);
/* Row i of `rows`, [count, ...], at each place of segment i: [length, ...]. */
tg_node *tg_build_expand(tg_builder *b, tg_node *rows, tg_node *splits, tg_size length);
/* As tg_build_scan() along axis 0, starting anew in each segment. */
tg_node *tg_build_segment_scan(tg_builder *b, tg_primitive reduction, tg_node *x, tg_node *splits);
/* As i64[count + 1], the splits for rows whose `ids` say which segment each is in: split i is the number of ids below
 * i. If the ids do not ascend, each split is some number from 0 to their length. */
tg_node *tg_build_segment_splits(tg_builder *b, tg_node *ids, tg_size count);

/* The value of an integer scalar, as a size that later nodes of the region may use. It may be negative. */
tg_size tg_build_bind(tg_builder *b, tg_node *scalar);
/* The same for one that is never negative, such as a count. */
tg_size tg_build_bind_count(tg_builder *b, tg_node *scalar);
/* As tg_build_bind(), for the element at a row-major position within a tensor of static shape. */
tg_size tg_build_bind_element(tg_builder *b, tg_node *x, int64_t position);
/* The bare primitive, for a symbol that is not yet bound. */
void tg_bind_symbol(tg_builder *b, tg_size symbol, tg_node *x, int64_t position);

/* As i64, the row-major position of the first element that is false, or INT64_MAX. */
tg_node *tg_build_first_failure(tg_builder *b, tg_node *ok);
/* Fails at run time unless every element of `ok` is true. `values`, an integer tensor of that shape, may be NULL. The
 * message is as the check primitive's, and gets the origin in front. */
void tg_build_check(tg_builder *b, tg_node *ok, tg_node *values, const char *message, int size_count,
                    const tg_size *sizes);
/* The same, given the row-major position of the first failure, or INT64_MAX for none. */
void tg_build_check_at(tg_builder *b, tg_node *position, tg_node *values, const char *message, int size_count,
                       const tg_size *sizes);

/* `operands` are the predicate and then the regions' inputs. */
tg_node *tg_build_cond(tg_builder *b, int count, tg_node *const *operands, tg_region *if_true, tg_region *if_false);
/* Runs `body` for as long as a bool scalar is true.
 *   operands:      that scalar; the first values of the `carried_count` loop values; then values that do not change.
 *   body's inputs: the operands after the scalar.
 *   its outputs:   the next scalar; the next loop values; then pieces, each of rank 1 or more.
 *   results:       the last loop values; then each piece of all rounds, joined along axis 0.
 * A loop value's size may change where its input has a symbol of its own, which that input binds. The result then has a
 * fresh symbol, as joined pieces have for axis 0. Any other size of a loop value is required to stay as it is.
 * The other sizes of a piece are tested to be the same in all rounds; where only a round can tell, none gives 0. */
tg_node *tg_build_while(tg_builder *b, int count, tg_node *const *operands, int carried_count, tg_region *body);
/* All but the name may be left out. A size of a result that is a fresh symbol, from tg_size_symbol(sizes, NULL), is the
 * routine's to decide. */
typedef struct tg_call_arguments {
    const char *routine; /* of runtime/routines/routines.def, or a custom op's symbol */
    tg_node *const *inputs;
    const tg_size *integers;
    const tg_bytes *strings;
    const tg_type *results;
    int input_count, integer_count, string_count, result_count;
    /* For a routine that only the engine has, whose name starts with "tg_". Text cannot call it, nor can a library. */
    tg_routine_info in_engine;
} tg_call_arguments;

/* Returns the `result` nodes, in the module's arena. */
tg_node **tg_build_call(tg_builder *b, const tg_call_arguments *call);
tg_node *tg_build_result(tg_builder *b, tg_node *node, int index);

/* The shape that two values broadcast to, with whatever that requires. */
tg_shape tg_broadcast_shapes(tg_builder *b, const tg_type *x, const tg_type *y);

#endif
