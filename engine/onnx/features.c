/* The ops of ai.onnx.ml that encode and scale features, which lie along the last axis. */
#include <string.h>

#include "engine/onnx/arguments.h"
#include "engine/ops/formula.h"
#include "ir/strings.h"

static tg_node *as_f32(tg_onnx_call *c) { return tg_build_cast(c->b, tg_onnx_input(c, 0), TG_F32); }

/* ---- Encoders ---- */

/* What a hash table takes. All NaNs are one key, and so are both zeros. */
static tg_node *as_keys(tg_builder *b, tg_node *x) {
    if (!tg_dtype_is(x->type.dtype, TG_FLOAT)) return x;
    tg_node *bits = tg_build_bitcast(b, tg_build_cast(b, x, TG_F64), TG_I64);
    return unless_k(b, unless_k(b, bits, equals_k(b, x, 0), 0), is_nan(b, x), -1);
}

/* The attributes default_string, default_int64 and default_float apply to values of their type, if to any. */
static tg_node *fallback_for(tg_onnx_call *c, const tg_node *values) {
    tg_builder *b = c->b;
    tg_bytes text = tg_onnx_text(c, "default_string", "_Unused");
    tg_node *integer = tg_build_size(b, tg_fixed_size(b, tg_onnx_int(c, "default_int64", -1)));
    tg_node *real = tg_build_scalar(b, TG_F32, tg_onnx_float(c, "default_float", -0.0));
    tg_node *given = tg_onnx_values(c, "default_tensor", ONNX_KIND_TENSOR);
    if (given) return tg_compose_squeeze(b, given, tg_all_axes(tg_rank_of(given)));
    if (tg_is_string(values)) return tg_build_string(b, text.data, text.length);
    return tg_build_cast(b, tg_dtype_is(values->type.dtype, TG_FLOAT) ? real : integer, values->type.dtype);
}

/* Constant keys stay constant, so that their table is built just once. */
static tg_node *reversed(tg_onnx_call *c, tg_node *keys) {
    if (!keys->tensor) return tg_build_flip(c->b, keys, 0);
    size_t width = tg_dtype_size(keys->type.dtype), size_bytes = width * (size_t)tg_tensor_element_count(keys->tensor);
    char *copy = TG_NEW(c->model->scratch, char, size_bytes);
    for (size_t at = 0; at < size_bytes; at += width)
        memcpy(copy + size_bytes - width - at, (const char *)tg_tensor_data(keys->tensor) + at, width);
    return tg_onnx_vector(c, keys->type.dtype, tg_tensor_element_count(keys->tensor), copy);
}

/* Of keys that repeat, the last counts. */
static tg_node *translate(tg_onnx_call *c, tg_node *keys, tg_node *values) {
    tg_builder *b = c->b;
    tg_node *x = tg_onnx_input(c, 0);
    tg_expect_same_dtype(b, &x->type, &keys->type);
    tg_expect_rank(b, keys, "the keys", 1);
    tg_require_shape(b, values, "the values", &keys->type.shape);
    keys = as_keys(b, reversed(c, keys));
    tg_node *positions = tg_onnx_find(c, keys, as_keys(b, x));
    tg_node *found = tg_build_gather(b, tg_build_flip(b, values, 0), positions, 0, 0);
    return pick(b, below_k(b, positions, 0), fallback_for(c, values), found);
}

static tg_node *translate_either_way(tg_onnx_call *c, tg_node *strings, tg_node *integers) {
    return tg_is_string(tg_onnx_input(c, 0)) ? translate(c, strings, integers) : translate(c, integers, strings);
}

static tg_node *label_encoder(tg_onnx_call *c) {
    tg_node *keys = tg_onnx_list_named(c, c->opset < 2 ? "classes" : "keys");
    if (c->opset < 2) return translate_either_way(c, keys, tg_compose_counting(c->b, tg_dim_of(keys, 0)));
    return translate(c, keys, tg_onnx_list_named(c, "values"));
}

static tg_node *category_mapper(tg_onnx_call *c) {
    tg_node *strings = tg_onnx_required_values(c, "cats_strings", ONNX_KIND_STRINGS);
    return translate_either_way(c, strings, tg_onnx_required_values(c, "cats_int64s", ONNX_KIND_INTS));
}

static tg_node *one_hot_encoder(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *x = tg_onnx_input(c, 0), *categories = tg_onnx_list_named(c, "cats");
    if (!tg_is_string(x)) x = tg_build_cast(b, x, TG_I64);
    tg_expect_same_dtype(b, &x->type, &categories->type);
    tg_node *positions = tg_onnx_find(c, categories, x);
    if (!tg_onnx_flag(c, "zeros", true))
        tg_build_check(b, above_k(b, positions, -1), NULL, "element {} is none of the categories", 0, NULL);
    positions = tg_compose_align_first(b, positions, tg_rank_of(x) + 1);
    return tg_build_cast(b, is_equal(b, positions, tg_compose_counting(b, dim_from_end(categories, 1))), TG_F32);
}

/* ---- Numbers ---- */

static tg_node *extract_features(tg_onnx_call *c) {
    tg_node *x = tg_onnx_input(c, 0), *rows = tg_compose_expand_dims(c->b, x, tg_rank_of(x) == 1);
    return tg_compose_gather(c->b, rows, tg_compose_flatten(c->b, tg_onnx_input(c, 1)), -1, 0, false);
}

static tg_node *binarizer(tg_onnx_call *c) {
    tg_node *x = tg_onnx_input(c, 0);
    tg_node *exact = x->type.dtype == TG_F32 ? x : tg_build_cast(c->b, x, TG_F64);
    return tg_build_cast(c->b, above_k(c->b, exact, tg_onnx_float(c, "threshold", 0)), x->type.dtype);
}

/* One value, or one for each feature. */
static tg_node *per_feature(tg_builder *b, tg_node *values, const tg_node *x) {
    return tg_build_broadcast(b, tg_build_cast(b, values, x->type.dtype), &x->type.shape);
}

static tg_node *imputer(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *x = tg_onnx_input(c, 0);
    double real = tg_onnx_float(c, "replaced_value_float", 0);
    tg_node *integer = tg_build_size(b, tg_fixed_size(b, tg_onnx_int(c, "replaced_value_int64", 0)));
    tg_node *is_missing = !tg_dtype_is(x->type.dtype, TG_FLOAT) ? is_equal(b, tg_build_cast(b, x, TG_I64), integer)
                          : isnan(real)                         ? is_nan(b, x)
                                                                : equals_k(b, x, real);
    return pick(b, is_missing, per_feature(b, tg_onnx_list_named(c, "imputed_value"), x), x);
}

static tg_node *scaler(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *x = tg_onnx_input(c, 0)->type.dtype == TG_F64 ? tg_onnx_input(c, 0) : as_f32(c);
    x = sub(b, x, per_feature(b, tg_onnx_required_values(c, "offset", ONNX_KIND_FLOATS), x));
    return tg_build_cast(b, mul(b, x, per_feature(b, tg_onnx_required_values(c, "scale", ONNX_KIND_FLOATS), x)),
                         TG_F32);
}

static tg_node *normalizer(tg_onnx_call *c) {
    enum { MAX, L1, L2 };
    tg_builder *b = c->b;
    tg_node *x = as_f32(c);
    int norm = tg_onnx_choice(c, "norm", (const char *[]){"MAX", "L1", "L2", NULL});
    uint32_t last = 1U << tg_resolve_axis(b, -1, tg_rank_of(x));
    tg_node *terms = norm == MAX ? x : norm == L1 ? abs_of(b, x) : squared(b, x);
    tg_node *divisors = tg_compose_reduce(b, norm == MAX ? TG_OP_REDUCE_MAX : TG_OP_REDUCE_SUM, terms, last, true);
    if (norm == L2) divisors = sqrt_of(b, divisors);
    return over(b, x, unless_k(b, divisors, equals_k(b, divisors, 0), 1));
}

const tg_onnx_op tg_onnx_features_ops[] = {
    {"ai.onnx.ml.ArrayFeatureExtractor", 1, TG_ANY_DTYPE, extract_features, 0},
    {"ai.onnx.ml.Binarizer", 1, TG_NUMBER, binarizer, 0},
    {"ai.onnx.ml.CategoryMapper", 1, TG_INTEGER | TG_TEXT, category_mapper, 0},
    {"ai.onnx.ml.Imputer", 1, TG_NUMBER, imputer, 0},
    {"ai.onnx.ml.LabelEncoder", 1, TG_NUMBER | TG_TEXT, label_encoder, 0},
    {"ai.onnx.ml.Normalizer", 1, TG_NUMBER, normalizer, 0},
    {"ai.onnx.ml.OneHotEncoder", 1, TG_NUMBER | TG_TEXT, one_hot_encoder, 0},
    {"ai.onnx.ml.Scaler", 1, TG_NUMBER, scaler, 0},
    {0},
};
