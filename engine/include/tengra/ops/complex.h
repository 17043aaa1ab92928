/* Complex numbers. */
#ifndef TENGRA_OPS_COMPLEX_H
#define TENGRA_OPS_COMPLEX_H

#include <tengra/apply.h>

/* A c64 from f32 parts, or a c128 from f64 ones. */
TG_API tg_value tg_complex_at(tg_loc where, tg_graph *graph, tg_value real, tg_value imag);
#define tg_complex(...) tg_complex_at(TG_HERE, __VA_ARGS__)

/* The parts, the conjugate, and the angle in [-pi, pi]. A real number has no imaginary part. */
TG_API tg_value tg_real_at(tg_loc where, tg_graph *graph, tg_value input);
TG_API tg_value tg_imag_at(tg_loc where, tg_graph *graph, tg_value input);
TG_API tg_value tg_conj_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_angle_at(tg_loc where, tg_graph *graph, tg_value input);
#define tg_real(...) tg_real_at(TG_HERE, __VA_ARGS__)
#define tg_imag(...) tg_imag_at(TG_HERE, __VA_ARGS__)
#define tg_conj(...) tg_conj_at(TG_HERE, __VA_ARGS__)
#define tg_angle(...) tg_angle_at(TG_HERE, __VA_ARGS__)

#endif
