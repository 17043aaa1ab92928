/* Attributes as tensors and as text, and the engine's public ops as parts of ONNX's. */
#ifndef TG_ENGINE_ONNX_ARGUMENTS_H
#define TG_ENGINE_ONNX_ARGUMENTS_H

#include "engine/onnx/importer.h"
#include "engine/registry.h"

/* The bytes of a string attribute, which are followed by a 0. */
tg_bytes tg_onnx_text(tg_onnx_call *c, const char *attribute, const char *if_absent);
/* An attribute of any kind that holds numbers or strings, as a constant: a scalar, a vector, or the tensor that it is.
 * NULL if it is absent. */
tg_node *tg_onnx_values(tg_onnx_call *c, const char *attribute, int kind);
static inline tg_node *tg_onnx_required_values(tg_onnx_call *c, const char *attribute, int kind) {
    return tg_onnx_values(c, tg_onnx_required(c, attribute), kind);
}
/* The attribute that has the stem, and a suffix such as "_floats" that tells its kind. */
tg_node *tg_onnx_list_named(tg_onnx_call *c, const char *stem);
/* A constant vector, with a copy of the elements. */
tg_node *tg_onnx_vector(tg_onnx_call *c, tg_dtype dtype, int64_t count, const void *elements);
/* The type that an attribute names. */
tg_dtype tg_onnx_dtype_or(tg_onnx_call *c, const char *attribute, tg_dtype if_absent);

/* The first result of a public op. Its errors name the ONNX op. */
#define TG_ONNX_APPLY(c, op, ...) \
    tg_op_apply((c)->b, op, (tg_term[]){__VA_ARGS__}, TG_COUNT(((tg_term[]){__VA_ARGS__}))).items[0]
/* For each element of `x`, the i64 position of the first of the keys that equals it, or -1. Of strings or integers. */
tg_node *tg_onnx_find(tg_onnx_call *c, tg_node *keys, tg_node *x);

static inline tg_term node_term(tg_node *x) { return (tg_term){.kind = TG_TERM_VALUE, .node = x}; }
static inline tg_term integer_term(tg_onnx_call *c, int64_t value) {
    return (tg_term){.kind = TG_TERM_SIZE, .size = tg_size_constant(c->sizes, value)};
}
static inline tg_term text_term(tg_bytes text) {
    return (tg_term){.kind = TG_TERM_STRING, .string = text.data, .count = (int)text.length};
}

#endif
