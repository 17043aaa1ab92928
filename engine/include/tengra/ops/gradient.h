/* Gradients within a graph. They are values like any other, so they fuse, and have gradients too. */
#ifndef TENGRA_OPS_GRADIENT_H
#define TENGRA_OPS_GRADIENT_H

#include <tengra/apply.h>

/* The gradient of the sum of `ys` with respect to each of `xs`: zeros if `ys` does not follow from it. A value that
 * tg_read_variable() gave stands for every read of that variable. */
TG_API void tg_gradients_at(tg_loc where, tg_graph *graph, tg_value ys, int count, const tg_value *xs,
                            tg_value *out_results);
#define tg_gradients(...) tg_gradients_at(TG_HERE, __VA_ARGS__)

/* The same value, through which no gradient passes. */
TG_API tg_value tg_stop_gradient_at(tg_loc where, tg_graph *graph, tg_value input);
#define tg_stop_gradient(...) tg_stop_gradient_at(TG_HERE, __VA_ARGS__)

/* The same value, with a gradient of the caller's: the body gets the value's gradient, and yields one for each input.
 */
TG_API tg_value tg_custom_gradient_at(tg_loc where, tg_graph *graph, tg_value value, int count, const tg_value *inputs,
                                      tg_body *gradient, void *user);
#define tg_custom_gradient(...) tg_custom_gradient_at(TG_HERE, __VA_ARGS__)

#endif
