/* Linear algebra. */
#ifndef TENGRA_OPS_LINALG_H
#define TENGRA_OPS_LINALG_H

#include <tengra/apply.h>

/* [..., m, k] by [..., k, n] gives [..., m, n]. The leading axes broadcast. */
TG_API tg_value tg_matmul_at(tg_loc where, tg_graph *graph, tg_value a, tg_value b);
#define tg_matmul(...) tg_matmul_at(TG_HERE, __VA_ARGS__)
/* The same, after swapping the last two axes of either operand, which makes no copy. */
TG_API tg_value tg_matmul_transposed_at(tg_loc where, tg_graph *graph, tg_value a, tg_value b, bool transpose_a,
                                        bool transpose_b);
#define tg_matmul_transposed(...) tg_matmul_transposed_at(TG_HERE, __VA_ARGS__)

#endif
