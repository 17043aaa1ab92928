/* What the families of network ops share. Their images are [batch, channels, lengths...]. */
#ifndef TG_ENGINE_ONNX_NETWORK_H
#define TG_ENGINE_ONNX_NETWORK_H

#include "engine/onnx/arguments.h"
#include "engine/ops/formula.h"
#include "engine/ops/windows.h"

enum { CHANNEL_AXIS = 1, FIRST_SPATIAL_AXIS = 2 };

static inline uint32_t axes_from(int axis, int rank) { return tg_all_axes(rank) & ~tg_all_axes(axis); }
static inline uint32_t spatial_axes(const tg_node *x) { return axes_from(FIRST_SPATIAL_AXIS, tg_rank_of(x)); }

/* The first input. */
static inline tg_node *image(tg_onnx_call *c) {
    tg_expect_axes(c->b, tg_onnx_input(c, 0), "X", FIRST_SPATIAL_AXIS + 1);
    return tg_onnx_input(c, 0);
}

/* One position along an axis, which stays. */
static inline tg_node *part_at(tg_builder *b, tg_node *x, int axis, int64_t position) {
    return tg_build_take(b, x, axis, tg_fixed_size(b, position), tg_fixed_size(b, 1), 1);
}

/* Splits an axis into `count` equal groups, and the places within them. */
static inline tg_node *split_into(tg_builder *b, tg_node *x, int axis, tg_size count) {
    tg_sizes *sizes = &b->module->sizes;
    tg_size length = tg_dim_of(x, axis);
    tg_require(b, tg_fixed_size(b, 1), TG_AT_MOST, count, "there must be at least 1 group or head, not %S", count);
    tg_require(b, tg_size_mod(sizes, length, count), TG_EQUAL, tg_fixed_size(b, 0),
               "axis %d of %T does not divide into %S equal parts", axis, &x->type, count);
    return split_axis(b, x, axis, count, tg_size_div(sizes, length, count));
}

/* ---- scalars.c ---- */

/* False unless the scalar follows from constants in a few steps. */
bool tg_onnx_fold(tg_onnx_call *c, const tg_node *scalar, double *out_value);
/* A scalar that is not negative, rounded down. */
tg_size tg_onnx_count(tg_onnx_call *c, tg_node *scalar);
/* Fails unless a bool scalar is true: with `status` while loading if it folds, and otherwise at run time. */
void tg_onnx_demand(tg_onnx_call *c, tg_node *ok, tg_status status, const char *message);

/* ---- activations.c ---- */

typedef struct tg_onnx_activation {
    const char *name;
    tg_node *(*apply)(tg_builder *b, tg_node *x, const double *parameters); /* to f32 or f64 */
    const char *attributes[2];                                              /* as many as it has parameters */
    double parameters[2];
} tg_onnx_activation;

/* With its default parameters. The name's case does not matter. */
tg_onnx_activation tg_onnx_find_activation(tg_builder *b, const char *name);

/* ---- convolution.c ---- */

/* An attribute of `count` integers, or NULL if it is absent. */
const int64_t *tg_onnx_listed(tg_onnx_call *c, const char *name, int count);

typedef enum tg_onnx_padding { TG_ONNX_NOTSET, TG_ONNX_VALID, TG_ONNX_SAME_UPPER, TG_ONNX_SAME_LOWER } tg_onnx_padding;

/* The node's kernel_shape, strides, dilations and pads, not yet fitted. `widths` is NULL unless an input gives them. */
tg_windows tg_onnx_given_windows(tg_onnx_call *c, int rank, const tg_size *widths, tg_onnx_padding *out_padding);
/* The same, fitted to an image's shape. */
tg_windows tg_onnx_windows(tg_onnx_call *c, const tg_shape *shape, const tg_size *widths);
/* With ceil_mode. `out_overhangs` gets how much of the padding after each axis that adds. */
tg_windows tg_onnx_pooling_windows(tg_onnx_call *c, const tg_node *x, tg_size *out_overhangs);

/* ---- transposed.c ---- */

/* From the first tap of `count` windows to the last. */
tg_size tg_onnx_covered_length(tg_builder *b, const tg_window *w, tg_size count);

/* ---- pooling.c ---- */

/* MaxPool's second output, given its first. */
tg_node *tg_onnx_max_pool_indices(tg_builder *b, tg_node *x, tg_node *maxima, const tg_windows *windows,
                                  bool is_column_major);

#endif
