/* The typed C functions of the ops in math.c. */
#include "engine/typed.h"

tg_value tg_expm1_at(tg_loc where, tg_graph *graph, tg_value x) { return TG_APPLY(where, graph, "expm1", tg_give(x)); }

tg_value tg_log1p_at(tg_loc where, tg_graph *graph, tg_value x) { return TG_APPLY(where, graph, "log1p", tg_give(x)); }

tg_value tg_tan_at(tg_loc where, tg_graph *graph, tg_value x) { return TG_APPLY(where, graph, "tan", tg_give(x)); }

tg_value tg_asin_at(tg_loc where, tg_graph *graph, tg_value x) { return TG_APPLY(where, graph, "asin", tg_give(x)); }

tg_value tg_acos_at(tg_loc where, tg_graph *graph, tg_value x) { return TG_APPLY(where, graph, "acos", tg_give(x)); }

tg_value tg_atan_at(tg_loc where, tg_graph *graph, tg_value x) { return TG_APPLY(where, graph, "atan", tg_give(x)); }

tg_value tg_sinh_at(tg_loc where, tg_graph *graph, tg_value x) { return TG_APPLY(where, graph, "sinh", tg_give(x)); }

tg_value tg_cosh_at(tg_loc where, tg_graph *graph, tg_value x) { return TG_APPLY(where, graph, "cosh", tg_give(x)); }

tg_value tg_asinh_at(tg_loc where, tg_graph *graph, tg_value x) { return TG_APPLY(where, graph, "asinh", tg_give(x)); }

tg_value tg_acosh_at(tg_loc where, tg_graph *graph, tg_value x) { return TG_APPLY(where, graph, "acosh", tg_give(x)); }

tg_value tg_atanh_at(tg_loc where, tg_graph *graph, tg_value x) { return TG_APPLY(where, graph, "atanh", tg_give(x)); }

tg_value tg_erfc_at(tg_loc where, tg_graph *graph, tg_value x) { return TG_APPLY(where, graph, "erfc", tg_give(x)); }

tg_value tg_erfinv_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "erfinv", tg_give(x));
}

tg_value tg_erfcinv_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "erfcinv", tg_give(x));
}

tg_value tg_ndtri_at(tg_loc where, tg_graph *graph, tg_value x) { return TG_APPLY(where, graph, "ndtri", tg_give(x)); }

tg_value tg_lgamma_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "lgamma", tg_give(x));
}

tg_value tg_digamma_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "digamma", tg_give(x));
}

tg_value tg_lbeta_at(tg_loc where, tg_graph *graph, tg_value x) { return TG_APPLY(where, graph, "lbeta", tg_give(x)); }

tg_value tg_log_sigmoid_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "log_sigmoid", tg_give(x));
}

tg_value tg_rint_at(tg_loc where, tg_graph *graph, tg_value x) { return TG_APPLY(where, graph, "rint", tg_give(x)); }

tg_value tg_softplus_at(tg_loc where, tg_graph *graph, tg_value features) {
    return TG_APPLY(where, graph, "softplus", tg_give(features));
}

tg_value tg_softsign_at(tg_loc where, tg_graph *graph, tg_value features) {
    return TG_APPLY(where, graph, "softsign", tg_give(features));
}

tg_value tg_is_nan_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "is_nan", tg_give(x));
}

tg_value tg_is_inf_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "is_inf", tg_give(x));
}

tg_value tg_is_finite_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "is_finite", tg_give(x));
}

tg_value tg_atan2_at(tg_loc where, tg_graph *graph, tg_value y, tg_value x) {
    return TG_APPLY(where, graph, "atan2", tg_give(y), tg_give(x));
}

tg_value tg_zeta_at(tg_loc where, tg_graph *graph, tg_value x, tg_value q) {
    return TG_APPLY(where, graph, "zeta", tg_give(x), tg_give(q));
}

tg_value tg_realdiv_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y) {
    return TG_APPLY(where, graph, "realdiv", tg_give(x), tg_give(y));
}

tg_value tg_truncatediv_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y) {
    return TG_APPLY(where, graph, "truncatediv", tg_give(x), tg_give(y));
}

tg_value tg_truncatemod_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y) {
    return TG_APPLY(where, graph, "truncatemod", tg_give(x), tg_give(y));
}

tg_value tg_divide_no_nan_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y) {
    return TG_APPLY(where, graph, "divide_no_nan", tg_give(x), tg_give(y));
}

tg_value tg_multiply_no_nan_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y) {
    return TG_APPLY(where, graph, "multiply_no_nan", tg_give(x), tg_give(y));
}

tg_value tg_reciprocal_no_nan_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "reciprocal_no_nan", tg_give(x));
}

tg_value tg_xdivy_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y) {
    return TG_APPLY(where, graph, "xdivy", tg_give(x), tg_give(y));
}

tg_value tg_xlogy_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y) {
    return TG_APPLY(where, graph, "xlogy", tg_give(x), tg_give(y));
}

tg_value tg_xlog1py_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y) {
    return TG_APPLY(where, graph, "xlog1py", tg_give(x), tg_give(y));
}

tg_value tg_scalar_mul_at(tg_loc where, tg_graph *graph, tg_value scalar, tg_value x) {
    return TG_APPLY(where, graph, "scalar_mul", tg_give(scalar), tg_give(x));
}

tg_value tg_add_n_at(tg_loc where, tg_graph *graph, int count, const tg_value *inputs) {
    return TG_APPLY(where, graph, "add_n", tg_give_values(count, inputs));
}

tg_value tg_polyval_at(tg_loc where, tg_graph *graph, int count, const tg_value *coeffs, tg_value x) {
    return TG_APPLY(where, graph, "polyval", tg_give_values(count, coeffs), tg_give(x));
}

tg_value tg_clip_by_norm_at(tg_loc where, tg_graph *graph, tg_value t, tg_value clip_norm, tg_ints axes) {
    return TG_APPLY(where, graph, "clip_by_norm", tg_give(t), tg_give(clip_norm), tg_give_ints(axes));
}

tg_value tg_global_norm_at(tg_loc where, tg_graph *graph, int count, const tg_value *t_list) {
    return TG_APPLY(where, graph, "global_norm", tg_give_values(count, t_list));
}

void tg_clip_by_global_norm_at(tg_loc where, tg_graph *graph, int count, const tg_value *t_list, tg_value clip_norm,
                               tg_value *out_results) {
    tg_graph_apply_several(where, graph, "clip_by_global_norm",
                           TG_ARGS(tg_give_values(count, t_list), tg_give(clip_norm)), count + 1, out_results);
}

tg_value tg_igamma_at(tg_loc where, tg_graph *graph, tg_value a, tg_value x) {
    return TG_APPLY(where, graph, "igamma", tg_give(a), tg_give(x));
}

tg_value tg_igammac_at(tg_loc where, tg_graph *graph, tg_value a, tg_value x) {
    return TG_APPLY(where, graph, "igammac", tg_give(a), tg_give(x));
}

tg_value tg_bessel_i0_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "bessel_i0", tg_give(x));
}

tg_value tg_bessel_i0e_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "bessel_i0e", tg_give(x));
}

tg_value tg_bessel_i1_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "bessel_i1", tg_give(x));
}

tg_value tg_bessel_i1e_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "bessel_i1e", tg_give(x));
}
