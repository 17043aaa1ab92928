/* The ops of neural networks. */
#ifndef TENGRA_OPS_NN_H
#define TENGRA_OPS_NN_H

#include <tengra/apply.h>

/* 1 / (1 + exp(-x)), and max(x, 0). */
TG_API tg_value tg_sigmoid_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_relu_at(tg_loc where, tg_graph *graph, tg_value features);
#define tg_sigmoid(...) tg_sigmoid_at(TG_HERE, __VA_ARGS__)
#define tg_relu(...) tg_relu_at(TG_HERE, __VA_ARGS__)

/* x * P(X <= x) for a standard normal X, or its approximation by tanh. */
TG_API tg_value tg_gelu_at(tg_loc where, tg_graph *graph, tg_value features, bool approximate);
#define tg_gelu(...) tg_gelu_at(TG_HERE, __VA_ARGS__)

/* exp(x) / sum(exp(x)) along an axis, and its logarithm. Neither overflows. */
TG_API tg_value tg_softmax_at(tg_loc where, tg_graph *graph, tg_value logits, int axis);
TG_API tg_value tg_log_softmax_at(tg_loc where, tg_graph *graph, tg_value logits, int axis);
#define tg_softmax(...) tg_softmax_at(TG_HERE, __VA_ARGS__)
#define tg_log_softmax(...) tg_log_softmax_at(TG_HERE, __VA_ARGS__)

/* (x - mean) / sqrt(variance + epsilon) * scale + offset, with the statistics taken over `axis` (by default the last).
 * `scale` and `offset` may be NULL. */
TG_API tg_value tg_layer_norm_at(tg_loc where, tg_graph *graph, tg_value x, tg_value scale, tg_value offset,
                                 tg_ints axis, double epsilon);
#define tg_layer_norm(...) tg_layer_norm_at(TG_HERE, __VA_ARGS__)

/* min(max(x, 0), 6). */
TG_API tg_value tg_relu6_at(tg_loc where, tg_graph *graph, tg_value features);
#define tg_relu6(...) tg_relu6_at(TG_HERE, __VA_ARGS__)

/* x if it is positive, or else alpha * x. Integers give f32. */
TG_API tg_value tg_leaky_relu_at(tg_loc where, tg_graph *graph, tg_value features, double alpha);
#define tg_leaky_relu(...) tg_leaky_relu_at(TG_HERE, __VA_ARGS__)

/* x if it is positive, or else exp(x) - 1. */
TG_API tg_value tg_elu_at(tg_loc where, tg_graph *graph, tg_value features);
#define tg_elu(...) tg_elu_at(TG_HERE, __VA_ARGS__)

/* The scaled elu, which keeps a mean of 0 and a variance of 1. */
TG_API tg_value tg_selu_at(tg_loc where, tg_graph *graph, tg_value features);
#define tg_selu(...) tg_selu_at(TG_HERE, __VA_ARGS__)

/* x * sigmoid(beta * x), also called swish. */
TG_API tg_value tg_silu_at(tg_loc where, tg_graph *graph, tg_value features, tg_value beta);
#define tg_silu(...) tg_silu_at(TG_HERE, __VA_ARGS__)

/* relu(x) and relu(-x), joined along an axis. */
TG_API tg_value tg_crelu_at(tg_loc where, tg_graph *graph, tg_value features, int axis);
#define tg_crelu(...) tg_crelu_at(TG_HERE, __VA_ARGS__)

/* Adds a vector along the channels, which are last unless the format starts with NC. */
TG_API tg_value tg_bias_add_at(tg_loc where, tg_graph *graph, tg_value value, tg_value bias, const char *data_format);
#define tg_bias_add(...) tg_bias_add_at(TG_HERE, __VA_ARGS__)

/* The mean and the variance. */
TG_API void tg_moments_at(tg_loc where, tg_graph *graph, tg_value x, tg_ints axes, bool keepdims,
                          tg_value out_results[2]);
#define tg_moments(...) tg_moments_at(TG_HERE, __VA_ARGS__)

/* The weighted mean and variance, which are 0 where the weights sum to 0. */
TG_API void tg_weighted_moments_at(tg_loc where, tg_graph *graph, tg_value x, tg_ints axes, tg_value frequency_weights,
                                   bool keepdims, tg_value out_results[2]);
#define tg_weighted_moments(...) tg_weighted_moments_at(TG_HERE, __VA_ARGS__)

/* (x - mean) / sqrt(variance + variance_epsilon) * scale + offset. */
TG_API tg_value tg_batch_normalization_at(tg_loc where, tg_graph *graph, tg_value x, tg_value mean, tg_value variance,
                                          tg_value offset, tg_value scale, double variance_epsilon);
#define tg_batch_normalization(...) tg_batch_normalization_at(TG_HERE, __VA_ARGS__)

/* Divides by sqrt(max(sum of squares, epsilon)), by default over all axes. */
TG_API tg_value tg_l2_normalize_at(tg_loc where, tg_graph *graph, tg_value x, tg_ints axis, double epsilon);
#define tg_l2_normalize(...) tg_l2_normalize_at(TG_HERE, __VA_ARGS__)

/* x / (bias + alpha * the sum of squares of nearby channels) ** beta. */
TG_API tg_value tg_local_response_normalization_at(tg_loc where, tg_graph *graph, tg_value input, int depth_radius,
                                                   double bias, double alpha, double beta);
#define tg_local_response_normalization(...) tg_local_response_normalization_at(TG_HERE, __VA_ARGS__)

/* The cross-entropy of each label with sigmoid(logits). */
TG_API tg_value tg_sigmoid_cross_entropy_with_logits_at(tg_loc where, tg_graph *graph, tg_value labels,
                                                        tg_value logits);
#define tg_sigmoid_cross_entropy_with_logits(...) tg_sigmoid_cross_entropy_with_logits_at(TG_HERE, __VA_ARGS__)

/* The sigmoid cross-entropy, with a weight on positive labels. */
TG_API tg_value tg_weighted_cross_entropy_with_logits_at(tg_loc where, tg_graph *graph, tg_value labels,
                                                         tg_value logits, tg_value pos_weight);
#define tg_weighted_cross_entropy_with_logits(...) tg_weighted_cross_entropy_with_logits_at(TG_HERE, __VA_ARGS__)

/* -sum(labels * log_softmax(logits)) along an axis. */
TG_API tg_value tg_softmax_cross_entropy_with_logits_at(tg_loc where, tg_graph *graph, tg_value labels, tg_value logits,
                                                        int axis);
#define tg_softmax_cross_entropy_with_logits(...) tg_softmax_cross_entropy_with_logits_at(TG_HERE, __VA_ARGS__)

/* -log_softmax(logits) at each integer label. A label out of range is an error. */
TG_API tg_value tg_sparse_softmax_cross_entropy_with_logits_at(tg_loc where, tg_graph *graph, tg_value labels,
                                                               tg_value logits);
#define tg_sparse_softmax_cross_entropy_with_logits(...) \
    tg_sparse_softmax_cross_entropy_with_logits_at(TG_HERE, __VA_ARGS__)

/* exp(log_input) - targets * log_input. The full loss adds Stirling's log(targets!). */
TG_API tg_value tg_log_poisson_loss_at(tg_loc where, tg_graph *graph, tg_value targets, tg_value log_input,
                                       bool compute_full_loss);
#define tg_log_poisson_loss(...) tg_log_poisson_loss_at(TG_HERE, __VA_ARGS__)

/* Half the sum of squares. */
TG_API tg_value tg_l2_loss_at(tg_loc where, tg_graph *graph, tg_value t);
#define tg_l2_loss(...) tg_l2_loss_at(TG_HERE, __VA_ARGS__)

#endif
