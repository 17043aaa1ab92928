/* Fourier transforms, windows and mel filters. ONNX keeps the parts of a complex number along a last axis, whose size
 * is 1 for a real one. A transform is compiled for its length. */
#include "engine/onnx/network.h"

/* ---- Transforms ---- */

/* As a real or complex tensor without the last axis. */
static tg_node *numbers_of(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *x = tg_compose_widen(b, tg_onnx_input(c, 0)), *parts[2];
    tg_expect_axes(b, x, "the signal", 2);
    int last = tg_rank_of(x) - 1;
    int count = tg_static_is_one(b, tg_dim_of(x, last), "the signal's last size") ? 1 : 2;
    tg_require_axes(b, x, "the signal", last, &(tg_shape){1, {tg_fixed_size(b, count)}});
    for (int i = 0; i < count; i++) parts[i] = tg_compose_at(b, x, last, i);
    return count == 1 ? parts[0] : tg_build_complex(b, parts[0], parts[1]);
}

static tg_node *parts_of(tg_onnx_call *c, tg_node *z) {
    tg_builder *b = c->b;
    tg_node *parts[] = {tg_is_complex(z) ? tg_build_first(b, z) : z, tg_is_complex(z) ? tg_build_second(b, z) : NULL};
    return tg_build_cast(b, tg_compose_stack(b, 1 + tg_is_complex(z), parts, -1), tg_onnx_input(c, 0)->type.dtype);
}

/* Along the last axis. */
static tg_node *transform(tg_onnx_call *c, tg_node *x, tg_size length, bool is_inverse, bool is_one_sided) {
    tg_builder *b = c->b;
    int64_t n = tg_static_size(b, length, "the transform's length");
    if (n < 1) tg_reject(b, "the transform's length must be at least 1, not %L", n);
    bool takes_real = is_one_sided && !is_inverse;
    if (takes_real && tg_is_complex(x)) tg_reject(b, "a one-sided transform takes a real signal");
    if (!takes_real && !tg_is_complex(x)) x = tg_build_complex(b, x, like(b, x, 0));
    if (is_one_sided) return TG_ONNX_APPLY(c, is_inverse ? "irfft" : "rfft", node_term(x), integer_term(c, n));
    return TG_ONNX_APPLY(c, is_inverse ? "ifft" : "fft",
                         node_term(tg_compose_with_length(b, x, tg_rank_of(x) - 1, tg_fixed_size(b, n))));
}

static tg_node *dft(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *x = numbers_of(c);
    bool is_inverse = tg_onnx_flag(c, "inverse", false), is_one_sided = tg_onnx_flag(c, "onesided", false);
    tg_size given_axis =
        c->opset < 20 ? tg_fixed_size(b, tg_onnx_int(c, "axis", 1)) : tg_onnx_optional_size(c, "axis", 2);
    int last = tg_rank_of(x) - 1;
    int axis = tg_resolve_axis(b, given_axis ? tg_static_size(b, given_axis, "the axis") : -2, last + 2);
    if (axis > last) tg_reject(b, "the last axis holds the parts of a number, and cannot be transformed");
    tg_size length = tg_onnx_optional_size(c, "dft_length", 1), count = tg_dim_of(x, axis);
    if (!length && is_inverse && is_one_sided)
        length = tg_size_sub(c->sizes, tg_size_add(c->sizes, count, count), tg_fixed_size(b, 2));
    x = transform(c, tg_compose_move_axis(b, x, axis, last), length ? length : count, is_inverse, is_one_sided);
    return parts_of(c, tg_compose_move_axis(b, x, last, axis));
}

/* [batch, frames, width] */
static tg_node *frames_of(tg_onnx_call *c, tg_node *x, tg_size width, tg_size step) {
    tg_builder *b = c->b;
    tg_size one = tg_fixed_size(b, 1), length = tg_dim_of(x, 1);
    tg_require(b, one, TG_AT_MOST, step, "'frame_step' must be at least 1, not %S", step);
    tg_require(b, width, TG_AT_MOST, length, "a frame of %S is longer than the signal of %S", width, length);
    tg_size count = tg_size_add(c->sizes, tg_size_div(c->sizes, tg_size_sub(c->sizes, length, width), step), one);
    if (tg_size_is_constant(step)) return tg_build_window(b, x, 1, count, width, step->value, 1);
    tg_node *starts = mul(b, counting_as(b, count, TG_I64, 1), tg_build_size(b, step));
    return tg_build_gather(b, x, add(b, starts, tg_compose_counting(b, width)), 1, 0);
}

static tg_size required_size(tg_onnx_call *c, const char *name, int index) {
    tg_onnx_input(c, index);
    return tg_onnx_optional_size(c, name, index);
}

static tg_node *stft(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_expect_rank(b, tg_onnx_input(c, 0), "signal", 3);
    tg_node *x = numbers_of(c), *window = tg_onnx_optional_input(c, 2);
    tg_size width = tg_onnx_optional_size(c, "frame_length", 3);
    if (window) tg_expect_rank(b, window, "window", 1);
    if (!width) width = window ? tg_dim_of(window, 0) : tg_dim_of(x, 1);
    width =
        tg_checked_shape(b, 1, (tg_size[]){tg_fixed_size(b, tg_static_size(b, width, "the frame's length"))}).dims[0];
    x = frames_of(c, x, width, required_size(c, "frame_step", 1));
    if (window) {
        tg_require_shape(b, window, "window", &(tg_shape){1, {width}});
        x = mul(b, x, tg_build_cast(b, tg_compose_widen(b, window), x->type.dtype));
    }
    return parts_of(c, transform(c, x, width, false, tg_onnx_flag(c, "onesided", true)));
}

/* ---- Windows and filters, which are worked out in f64 ---- */

static tg_node *as_output(tg_onnx_call *c, tg_node *x) {
    tg_dtype dtype = tg_onnx_dtype_or(c, "output_datatype", TG_F32);
    tg_expect_dtype(c->b, &(tg_type){.dtype = dtype}, TG_NUMBER);
    return tg_build_cast(c->b, x, dtype);
}

static tg_size length_input(tg_onnx_call *c, const char *name, int index) {
    return tg_checked_shape(c->b, 1, (tg_size[]){required_size(c, name, index)}).dims[0];
}

static tg_node *cosine_window(tg_onnx_call *c, double constant, double first, double second) {
    tg_builder *b = c->b;
    tg_size length = length_input(c, "size", 0);
    tg_node *period = add_k(b, size_as(b, length, TG_F64), tg_onnx_flag(c, "periodic", true) ? 0 : -1);
    tg_node *angles = over(b, mul_k(b, counting_as(b, length, TG_F64, 0), 2 * M_PI), period);
    tg_node *waves = mul_k(b, cos_of(b, angles), -first);
    if (second != 0) waves = add(b, waves, mul_k(b, cos_of(b, mul_k(b, angles, 2)), second));
    return as_output(c, add_k(b, waves, constant));
}

static tg_node *hann_window(tg_onnx_call *c) { return cosine_window(c, 0.5, 0.5, 0); }
static tg_node *blackman_window(tg_onnx_call *c) { return cosine_window(c, 0.42, 0.5, 0.08); }

static tg_node *hamming_window(tg_onnx_call *c) {
    if (c->opset < 29) return cosine_window(c, 25.0 / 46, 21.0 / 46, 0);
    return cosine_window(c, tg_onnx_float(c, "alpha", 0.54F), tg_onnx_float(c, "beta", 0.46F), 0);
}

/* The mel scale, apart from a factor that cancels. */
static tg_node *pitch(tg_onnx_call *c, int index) {
    tg_onnx_input(c, index);
    tg_node *hertz = tg_build_cast(c->b, tg_onnx_optional_scalar(c, index), TG_F64);
    return log1p_of(c->b, tg_compose_with_scalar(c->b, TG_OP_DIV, hertz, 700));
}

/* Triangles whose corners are whole bins. */
static tg_node *mel_weight_matrix(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_size count = length_input(c, "num_mel_bins", 0), length = length_input(c, "dft_length", 1);
    tg_size two = tg_fixed_size(b, 2), corner_count = tg_size_add(c->sizes, count, two);
    tg_node *rate = size_as(b, required_size(c, "sample_rate", 2), TG_F64), *lowest = pitch(c, 3);
    tg_node *step = over(b, sub(b, pitch(c, 4), lowest), size_as(b, corner_count, TG_F64));
    tg_node *pitches = add(b, mul(b, counting_as(b, corner_count, TG_F64, 0), step), lowest);
    tg_node *hertz = mul_k(b, tg_build_unary(b, TG_OP_EXPM1, pitches), 700);
    tg_node *corners = floor_of(b, over(b, mul(b, add_k(b, size_as(b, length, TG_F64), 1), hertz), rate)), *at[3];
    for (int i = 0; i < TG_COUNT(at); i++) at[i] = tg_build_take(b, corners, 0, tg_fixed_size(b, i), count, 1);
    tg_size bin_count = tg_size_add(c->sizes, tg_size_div(c->sizes, length, two), tg_fixed_size(b, 1));
    tg_node *bins = counting_as(b, bin_count, TG_F64, 1);
    tg_node *foot = pick(b, is_less(b, bins, at[1]), at[0], at[2]);
    tg_node *is_within = both(b, is_less(b, at[0], bins), is_less(b, bins, at[2]));
    tg_node *heights = or_zero(b, is_within, over(b, sub(b, bins, foot), sub(b, at[1], foot)));
    return as_output(c, unless_k(b, heights, is_equal(b, bins, at[1]), 1));
}

const tg_onnx_op tg_onnx_signal_ops[] = {
    {"BlackmanWindow", 17, TG_INTEGER, blackman_window, 0},
    {"DFT", 17, TG_FLOAT, dft, 0},
    {"HammingWindow", 17, TG_INTEGER, hamming_window, 0},
    {"HannWindow", 17, TG_INTEGER, hann_window, 0},
    {"MelWeightMatrix", 17, TG_INTEGER, mel_weight_matrix, 0},
    {"STFT", 17, TG_FLOAT, stft, 0},
    {0},
};
