/* Discrete Fourier transforms. */
#ifndef TENGRA_OPS_FOURIER_H
#define TENGRA_OPS_FOURIER_H

#include <tengra/apply.h>

/* The transform of complex numbers along the last one, two or three axes, and its inverse, which divides by the length.
 */
TG_API tg_value tg_fft_at(tg_loc where, tg_graph *graph, tg_value input);
TG_API tg_value tg_ifft_at(tg_loc where, tg_graph *graph, tg_value input);
TG_API tg_value tg_fft2d_at(tg_loc where, tg_graph *graph, tg_value input);
TG_API tg_value tg_ifft2d_at(tg_loc where, tg_graph *graph, tg_value input);
TG_API tg_value tg_fft3d_at(tg_loc where, tg_graph *graph, tg_value input);
TG_API tg_value tg_ifft3d_at(tg_loc where, tg_graph *graph, tg_value input);
#define tg_fft(...) tg_fft_at(TG_HERE, __VA_ARGS__)
#define tg_ifft(...) tg_ifft_at(TG_HERE, __VA_ARGS__)
#define tg_fft2d(...) tg_fft2d_at(TG_HERE, __VA_ARGS__)
#define tg_ifft2d(...) tg_ifft2d_at(TG_HERE, __VA_ARGS__)
#define tg_fft3d(...) tg_fft3d_at(TG_HERE, __VA_ARGS__)
#define tg_ifft3d(...) tg_ifft3d_at(TG_HERE, __VA_ARGS__)

/* The same from and to floats, with only the first n / 2 + 1 frequencies of the last axis. `fft_length` has the real
 * signal's length n for each axis, to which the input is cut or padded with zeros. It may be TG_DEFAULT_INTS. */
TG_API tg_value tg_rfft_at(tg_loc where, tg_graph *graph, tg_value input_tensor, tg_ints fft_length);
TG_API tg_value tg_irfft_at(tg_loc where, tg_graph *graph, tg_value input_tensor, tg_ints fft_length);
TG_API tg_value tg_rfft2d_at(tg_loc where, tg_graph *graph, tg_value input_tensor, tg_ints fft_length);
TG_API tg_value tg_irfft2d_at(tg_loc where, tg_graph *graph, tg_value input_tensor, tg_ints fft_length);
TG_API tg_value tg_rfft3d_at(tg_loc where, tg_graph *graph, tg_value input_tensor, tg_ints fft_length);
TG_API tg_value tg_irfft3d_at(tg_loc where, tg_graph *graph, tg_value input_tensor, tg_ints fft_length);
#define tg_rfft(...) tg_rfft_at(TG_HERE, __VA_ARGS__)
#define tg_irfft(...) tg_irfft_at(TG_HERE, __VA_ARGS__)
#define tg_rfft2d(...) tg_rfft2d_at(TG_HERE, __VA_ARGS__)
#define tg_irfft2d(...) tg_irfft2d_at(TG_HERE, __VA_ARGS__)
#define tg_rfft3d(...) tg_rfft3d_at(TG_HERE, __VA_ARGS__)
#define tg_irfft3d(...) tg_irfft3d_at(TG_HERE, __VA_ARGS__)

#endif
