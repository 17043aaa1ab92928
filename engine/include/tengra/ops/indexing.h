/* Ops that pick parts of a tensor. */
#ifndef TENGRA_OPS_INDEXING_H
#define TENGRA_OPS_INDEXING_H

#include <tengra/apply.h>

/* Cuts an axis into `count` parts: equal ones by default, or else of `sizes`, of which one may be -1 for the rest. */
TG_API void tg_split_at(tg_loc where, tg_graph *graph, tg_value x, int count, tg_ints sizes, int axis,
                        tg_value *out_results);
#define tg_split(...) tg_split_at(TG_HERE, __VA_ARGS__)

/* A block, which must lie within `x`. A size of -1 reaches the end of its axis. */
TG_API tg_value tg_slice_at(tg_loc where, tg_graph *graph, tg_value x, tg_ints begin, tg_ints size);
#define tg_slice(...) tg_slice_at(TG_HERE, __VA_ARGS__)

/* Bit i of a mask changes what entry i of a strided slice means. */
typedef struct tg_slice_masks {
    uint32_t begin, end;  /* the bound is left out, as in x[:n] */
    uint32_t ellipsis;    /* x[...] */
    uint32_t new_axis;    /* x[None] */
    uint32_t shrink_axis; /* x[begin] */
} tg_slice_masks;

/* Python's x[begin:end:stride, ...]. Negative bounds count from the end, and bounds are clamped. `masks` may be NULL.
 */
TG_API tg_value tg_strided_slice_at(tg_loc where, tg_graph *graph, tg_value x, tg_ints begin, tg_ints end,
                                    tg_ints strides, const tg_slice_masks *masks);
#define tg_strided_slice(...) tg_strided_slice_at(TG_HERE, __VA_ARGS__)

/* Reverses the order of the elements along each of the axes. */
TG_API tg_value tg_reverse_at(tg_loc where, tg_graph *graph, tg_value x, tg_ints axes);
#define tg_reverse(...) tg_reverse_at(TG_HERE, __VA_ARGS__)

/* Repeats the whole of axis i multiples[i] times. */
TG_API tg_value tg_tile_at(tg_loc where, tg_graph *graph, tg_value x, tg_ints multiples);
#define tg_tile(...) tg_tile_at(TG_HERE, __VA_ARGS__)

/* `paddings` holds, axis by axis, how many copies of the scalar `fill` go before and after. */
TG_API tg_value tg_pad_at(tg_loc where, tg_graph *graph, tg_value x, tg_ints paddings, tg_value fill);
#define tg_pad(...) tg_pad_at(TG_HERE, __VA_ARGS__)

/* Replaces `axis` by the axes of `indices` after the first `batch_dims`, which both operands share. An index that is
 * negative or too large is an error. */
TG_API tg_value tg_gather_at(tg_loc where, tg_graph *graph, tg_value params, tg_value indices, int axis,
                             int batch_dims);
#define tg_gather(...) tg_gather_at(TG_HERE, __VA_ARGS__)

#endif
