/* The ops of neural networks. */
#ifndef TENGRA_OPS_NN_H
#define TENGRA_OPS_NN_H

#include <tengra/apply.h>

/* 1 / (1 + exp(-x)), and max(x, 0). */
TG_API tg_value tg_sigmoid_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_relu_at(tg_loc where, tg_graph *graph, tg_value x);
#define tg_sigmoid(...) tg_sigmoid_at(TG_HERE, __VA_ARGS__)
#define tg_relu(...) tg_relu_at(TG_HERE, __VA_ARGS__)

/* x * P(X <= x) for a standard normal X, or its approximation by tanh. */
TG_API tg_value tg_gelu_at(tg_loc where, tg_graph *graph, tg_value x, bool approximate);
#define tg_gelu(...) tg_gelu_at(TG_HERE, __VA_ARGS__)

/* exp(x) / sum(exp(x)) along an axis, and its logarithm. Neither overflows. */
TG_API tg_value tg_softmax_at(tg_loc where, tg_graph *graph, tg_value x, int axis);
TG_API tg_value tg_log_softmax_at(tg_loc where, tg_graph *graph, tg_value x, int axis);
#define tg_softmax(...) tg_softmax_at(TG_HERE, __VA_ARGS__)
#define tg_log_softmax(...) tg_log_softmax_at(TG_HERE, __VA_ARGS__)

/* (x - mean) / sqrt(variance + epsilon) * scale + offset, with the statistics taken over `axes` (by default the last).
 */
TG_API tg_value tg_layer_norm_at(tg_loc where, tg_graph *graph, tg_value x, tg_value scale, tg_value offset,
                                 tg_ints axes, double epsilon);
#define tg_layer_norm(...) tg_layer_norm_at(TG_HERE, __VA_ARGS__)

#endif
