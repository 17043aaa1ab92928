/* Complex arithmetic, composed from the parts. ir/build.h comes here when it is given a complex operand. */
#ifndef TG_IR_MATH_COMPLEX_H
#define TG_IR_MATH_COMPLEX_H

#include "ir/math/functions.h"

static inline bool tg_is_complex(const tg_node *x) { return tg_dtype_is(x->type.dtype, TG_COMPLEX); }

/* From f32 or f64 parts, which broadcast. */
tg_node *tg_build_complex(tg_builder *b, tg_node *real, tg_node *imaginary);
/* A real number is its own. */
tg_node *tg_build_conjugate(tg_builder *b, tg_node *x);

/* abs gives a real number. These throw for an op that needs an order. */
tg_node *tg_complex_unary(tg_builder *b, tg_primitive op, tg_node *z);
tg_node *tg_complex_binary(tg_builder *b, tg_primitive op, tg_node *z, tg_node *w);
/* To or from a complex dtype. To any other it drops the imaginary part. */
tg_node *tg_complex_cast(tg_builder *b, tg_node *x, tg_dtype dtype);

tg_node *tg_complex_reduce(tg_builder *b, tg_primitive op, tg_node *z, uint32_t axes);
tg_node *tg_complex_scan(tg_builder *b, tg_primitive reduction, tg_node *z, int axis);
/* `op` is segment_reduce or segment_scan. */
tg_node *tg_complex_segments(tg_builder *b, tg_primitive op, tg_primitive reduction, tg_node *z, tg_node *splits);
tg_node *tg_complex_contract(tg_builder *b, tg_node *z, tg_node *w, int batch_rank);
tg_node *tg_complex_scatter_add(tg_builder *b, tg_node *target, tg_node *indices, tg_node *updates);

/* f(iz) / i, which makes a circular function of a hyperbolic one, and the reverse. */
tg_node *tg_complex_turned(tg_builder *b, tg_function_builder *f, tg_node *z);
tg_function_builder tg_complex_sinh, tg_complex_cosh, tg_complex_tanh;
tg_function_builder tg_complex_asin, tg_complex_acos, tg_complex_acosh, tg_complex_atanh;

#endif
