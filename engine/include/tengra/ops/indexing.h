/* Ops that pick parts of a tensor. */
#ifndef TENGRA_OPS_INDEXING_H
#define TENGRA_OPS_INDEXING_H

#include <tengra/apply.h>

/* One entry between Python's brackets. Make it with the functions below. */
typedef struct tg_subscript {
    tg_arg_kind kind;
    int64_t numbers[3];
    tg_value values[3]; /* where one is not NULL, it takes the number's place */
} tg_subscript;

/* A bound or a step that is left out. */
#define TG_OPEN INT64_MIN

static inline tg_subscript tg_make_subscript(tg_arg_kind kind, int64_t begin, int64_t end, int64_t step) {
    tg_subscript made = {kind, {begin, end, step}, {NULL, NULL, NULL}};
    return made;
}
/* x[index], x[begin:end:step], x[:], x[...] and x[None]. */
static inline tg_subscript tg_at(int64_t index) { return tg_make_subscript(TG_ARG_INT, index, 0, 0); }
static inline tg_subscript tg_span(int64_t begin, int64_t end, int64_t step) {
    return tg_make_subscript(TG_ARG_SLICE, begin, end, step);
}
static inline tg_subscript tg_whole_axis(void) { return tg_span(TG_OPEN, TG_OPEN, 1); }
static inline tg_subscript tg_ellipsis(void) { return tg_make_subscript(TG_ARG_ELLIPSIS, 0, 0, 0); }
static inline tg_subscript tg_new_axis(void) { return tg_make_subscript(TG_ARG_NONE, 0, 0, 0); }
/* x[index], for an integer scalar, or for a bool mask that stands alone. */
static inline tg_subscript tg_at_value(tg_value index) {
    tg_subscript made = {TG_ARG_VALUE, {0, 0, 0}, {index, NULL, NULL}};
    return made;
}
/* x[begin:end:step], for integer scalars, each of which may be NULL. */
static inline tg_subscript tg_span_of_values(tg_value begin, tg_value end, tg_value step) {
    tg_subscript made = {TG_ARG_SLICE, {TG_OPEN, TG_OPEN, TG_OPEN}, {begin, end, step}};
    return made;
}

#ifndef __cplusplus
/* Stands for the two arguments `count` and `subscripts`. */
#define TG_SUBSCRIPTS(...) \
    (int)(sizeof((tg_subscript[]){__VA_ARGS__}) / sizeof(tg_subscript)), (const tg_subscript[]) { __VA_ARGS__ }
#endif

/* Python's x[-1, ..., ::2] is tg_index(g, x, TG_SUBSCRIPTS(tg_at(-1), tg_ellipsis(), tg_span(TG_OPEN, TG_OPEN, 2))).
 * The update gives all of `x`, with `value` broadcast into that part. */
TG_API tg_value tg_index_at(tg_loc where, tg_graph *graph, tg_value x, int count, const tg_subscript *subscripts);
TG_API tg_value tg_index_update_at(tg_loc where, tg_graph *graph, tg_value x, int count, const tg_subscript *subscripts,
                                   tg_value value);
#define tg_index(...) tg_index_at(TG_HERE, __VA_ARGS__)
#define tg_index_update(...) tg_index_update_at(TG_HERE, __VA_ARGS__)

/* The `num` slices along an axis of that size, each without the axis. */
TG_API void tg_unstack_at(tg_loc where, tg_graph *graph, tg_value value, int num, int axis, tg_value *out_results);
#define tg_unstack(...) tg_unstack_at(TG_HERE, __VA_ARGS__)

/* Cuts an axis into `count` parts: equal ones by default, or else of `sizes`, of which one may be -1 for the rest. */
TG_API void tg_split_at(tg_loc where, tg_graph *graph, tg_value x, int count, tg_ints sizes, int axis,
                        tg_value *out_results);
#define tg_split(...) tg_split_at(TG_HERE, __VA_ARGS__)

/* A block, which must lie within `input`. A size of -1 reaches the end of its axis. */
TG_API tg_value tg_slice_at(tg_loc where, tg_graph *graph, tg_value input, tg_ints begin, tg_ints size);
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
TG_API tg_value tg_reverse_at(tg_loc where, tg_graph *graph, tg_value tensor, tg_ints axis);
#define tg_reverse(...) tg_reverse_at(TG_HERE, __VA_ARGS__)

/* Repeats the whole of axis i multiples[i] times. */
TG_API tg_value tg_tile_at(tg_loc where, tg_graph *graph, tg_value input, tg_ints multiples);
#define tg_tile(...) tg_tile_at(TG_HERE, __VA_ARGS__)

#endif
