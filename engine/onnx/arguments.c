/* Attributes as constants, and calls of public ops. */
#include "engine/onnx/arguments.h"

#include <string.h>

#include "engine/registry.h"

tg_bytes tg_onnx_text(tg_onnx_call *c, const char *attribute, const char *if_absent) {
    tg_wire proto = tg_onnx_attribute_proto(c, attribute, ONNX_KIND_STRING);
    if (!proto.next) return (tg_bytes){if_absent, (int64_t)strlen(if_absent)};
    tg_wire bytes = tg_wire_message(proto, ONNX_ATTRIBUTE_STRING);
    int64_t length = bytes.end - bytes.next;
    char *text = TG_NEW(c->model->scratch, char, length + 1);
    if (length) memcpy(text, bytes.next, (size_t)length);
    return (tg_bytes){text, length};
}

static tg_tensor *copied(tg_arena *arena, tg_dtype dtype, int rank, int64_t count, const void *elements) {
    tg_tensor *tensor = tg_tensor_create(dtype, rank, &count, elements, &arena->allocator, &arena->trap->error);
    return tg_arena_own_tensor(arena, tensor);
}

tg_node *tg_onnx_vector(tg_onnx_call *c, tg_dtype dtype, int64_t count, const void *elements) {
    return tg_build_constant(c->b, copied(c->model->scratch, dtype, 1, count, elements));
}

static tg_tensor *strings_of(tg_arena *arena, tg_wire proto, int field, int rank) {
    TG_LIST(tg_string) strings = {0};
    for (tg_wire bytes; tg_wire_next(&proto, field, &bytes);)
        TG_PUSH(arena, &strings, (tg_string){(const char *)bytes.next, bytes.end - bytes.next});
    return copied(arena, TG_STRING, rank, strings.count, strings.count ? strings.items : &(tg_string){0});
}

tg_node *tg_onnx_values(tg_onnx_call *c, const char *attribute, int kind) {
    static const struct {
        int field, rank;
        tg_dtype dtype;
        tg_wire_type encoding;
    } forms[] = {
        [ONNX_KIND_FLOAT] = {ONNX_ATTRIBUTE_FLOAT, 0, TG_F32, TG_WIRE_FIXED32},
        [ONNX_KIND_FLOATS] = {ONNX_ATTRIBUTE_FLOATS, 1, TG_F32, TG_WIRE_FIXED32},
        [ONNX_KIND_INT] = {ONNX_ATTRIBUTE_INT, 0, TG_I64, TG_WIRE_VARINT},
        [ONNX_KIND_INTS] = {ONNX_ATTRIBUTE_INTS, 1, TG_I64, TG_WIRE_VARINT},
        [ONNX_KIND_STRING] = {ONNX_ATTRIBUTE_STRING, 0, TG_STRING, TG_WIRE_BYTES},
        [ONNX_KIND_STRINGS] = {ONNX_ATTRIBUTE_STRINGS, 1, TG_STRING, TG_WIRE_BYTES},
    };
    tg_wire proto = tg_onnx_attribute_proto(c, attribute, kind);
    if (!proto.next) return NULL;
    if (kind == ONNX_KIND_TENSOR)
        return tg_build_constant(c->b, tg_onnx_tensor(c->model, tg_wire_message(proto, ONNX_ATTRIBUTE_TENSOR)));
    if (forms[kind].dtype == TG_STRING)
        return tg_build_constant(c->b, strings_of(c->model->scratch, proto, forms[kind].field, forms[kind].rank));
    tg_wire_numbers numbers = tg_wire_numbers_of(proto, forms[kind].field, forms[kind].encoding);
    int64_t count = tg_wire_count(numbers);
    return tg_build_constant(c->b, tg_onnx_numbers(c->model, forms[kind].dtype, forms[kind].rank, &count, numbers));
}

tg_node *tg_onnx_list_named(tg_onnx_call *c, const char *stem) {
    static const struct {
        const char *suffix;
        int kind;
    } forms[] = {{"floats", ONNX_KIND_FLOATS},
                 {"int64s", ONNX_KIND_INTS},
                 {"ints", ONNX_KIND_INTS},
                 {"strings", ONNX_KIND_STRINGS},
                 {"tensor", ONNX_KIND_TENSOR}};
    for (int i = 0; i < TG_COUNT(forms); i++) {
        tg_node *list =
            tg_onnx_values(c, tg_arena_printf(c->model->scratch, "%s_%s", stem, forms[i].suffix), forms[i].kind);
        if (list) return list;
    }
    tg_fail(c->b, TG_BAD_FILE, "an attribute '%s_*' is missing", stem);
}

tg_dtype tg_onnx_dtype_or(tg_onnx_call *c, const char *attribute, tg_dtype if_absent) {
    int64_t code = tg_onnx_int(c, attribute, 0);
    return code ? tg_onnx_dtype(c->b, code) : if_absent;
}

tg_node *tg_onnx_find(tg_onnx_call *c, tg_node *keys, tg_node *x) {
    tg_node *table = TG_ONNX_APPLY(c, "lookup_table", node_term(keys));
    return TG_ONNX_APPLY(c, "lookup", node_term(x), node_term(table));
}
