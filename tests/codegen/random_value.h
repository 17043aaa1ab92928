/* The values of a random graph, and what is known of each. Two correct targets may round sums and math functions
 * differently, so each value carries a bound on that difference, by forward error analysis. An op that jumps (a
 * comparison, floor, a cast to an integer, argmax) is only given values whose bound is 0. The sign of a zero and the
 * bits of a NaN may differ even then, so no op is allowed to see those. */
#ifndef TG_TESTS_CODEGEN_RANDOM_VALUE_H
#define TG_TESTS_CODEGEN_RANDOM_VALUE_H

#include "ir/build.h"
#include "tests/codegen/random_graph.h"

/* The three numbers mean something only for floats. */
typedef struct random_value {
    tg_node *node;
    double bound; /* on its magnitude; INFINITY if it may be anything, even NaN */
    double grain; /* a power of two that divides every element, or 0 */
    double error; /* how far two correct targets can be apart */
} random_value;

typedef struct generator {
    random_graph *graph;
    tg_builder b;
    tg_size dims[3];            /* the sizes that inputs are made of */
    TG_LIST(random_value) pool; /* what the next op may use */
} generator;

uint64_t random_bits(random_graph *graph);
static inline int random_below(generator *g, int64_t count) { return (int)(random_bits(g->graph) % (uint64_t)count); }
static inline bool one_in(generator *g, int count) { return random_below(g, count) == 0; }
#define RANDOM_ITEM(g, array) ((array)[random_below(g, TG_COUNT(array))])

/* Over all trials. */
int64_t largest_size(const generator *g, tg_size size);
int64_t smallest_size(const generator *g, tg_size size);

static inline tg_dtype dtype_of(random_value x) { return x.node->type.dtype; }
static inline tg_shape shape_of(random_value x) { return x.node->type.shape; }
static inline bool is_float(random_value x) { return tg_dtype_is(dtype_of(x), TG_FLOAT); }
static inline bool is_exact(random_value x) { return x.error == 0; }
/* False if the error has grown so much that a wrong answer could hide in it. */
bool is_testable(random_value x);

/* Each is broadcast along the axes whose sizes it cannot have. */
random_value value_input(generator *g, tg_dtype dtype, const tg_shape *shape, data_kind kind);
random_value value_constant(generator *g, tg_dtype dtype, const tg_shape *shape, data_kind kind);
random_value value_scalar(generator *g, tg_dtype dtype, double number);
/* A node whose elements are those of `x` or `y`. */
random_value value_among(tg_node *node, random_value x, random_value y);
/* `x`, with its floats brought into [-4, 4]. */
random_value value_tame(generator *g, random_value x);

/* From a float to anything else, `x` must be exact. */
random_value value_cast(generator *g, random_value x, tg_dtype dtype);
/* neg, abs, not, and on exact values floor, ceil, round and sqrt. */
random_value value_unary(generator *g, tg_primitive op, random_value x);
/* Any math function of one float, which is first brought into a range where the function is well conditioned. */
random_value value_math(generator *g, tg_primitive op, random_value x);
/* On exact values, any binary primitive but pow. Otherwise add, sub, mul, min or max. */
random_value value_binary(generator *g, tg_primitive op, random_value x, random_value y);
/* x / (|y| + 1) and (|x| + 1) ** y, of floats. The second needs exact ones. */
random_value value_ratio(generator *g, random_value x, random_value y);
random_value value_power(generator *g, random_value x, random_value y);
/* Any reduction. Arg-reductions and products of floats need an exact `x`. */
random_value value_reduce(generator *g, tg_primitive op, random_value x, uint32_t axes);
random_value value_scan(generator *g, tg_primitive op, random_value x, int axis);
random_value value_segment_reduce(generator *g, tg_primitive op, random_value x, tg_node *splits);
random_value value_segment_scan(generator *g, tg_primitive op, random_value x, tg_node *splits);
/* Any combiner, but no product of floats. */
random_value value_scatter(generator *g, tg_primitive combiner, random_value target, random_value indices,
                           random_value updates);
random_value value_contract(generator *g, random_value x, random_value y, int batch_rank);
/* A reduction of `x`, with the reduced axes put back as 1. */
random_value value_keep_axes(generator *g, random_value reduced, random_value x, uint32_t axes);
random_value value_softmax(generator *g, random_value x, int axis);
random_value value_normalise(generator *g, random_value x, int axis);

#endif
