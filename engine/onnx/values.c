/* Taking values apart, so that they can pass through a cond or a loop. */
#include "engine/onnx/values.h"

#include "engine/ops/axes.h"

static tg_onnx_change widen_shape(tg_builder *b, tg_onnx_kind *kind, const tg_shape *shape) {
    if (kind->has_rank && kind->rank != shape->rank) return TG_ONNX_OTHER_RANK;
    tg_onnx_change change = kind->has_rank ? TG_ONNX_SAME : TG_ONNX_NEW_PARTS;
    for (int axis = 0; axis < shape->rank; axis++) {
        tg_size dim = shape->dims[axis] ? tg_merged_size(b, shape->dims[axis]) : NULL;
        int64_t size = dim && tg_size_is_constant(dim) ? dim->value : -1;
        if (!kind->has_rank) {
            kind->dims[axis] = size;
        } else if (kind->dims[axis] >= 0 && kind->dims[axis] != size) {
            kind->dims[axis] = -1;
            change = TG_ONNX_NEW_SIZES;
        }
    }
    kind->has_rank = true;
    kind->rank = shape->rank;
    return change;
}

static tg_onnx_change widen_sizes(tg_builder *b, tg_onnx_kind *kind, tg_onnx_value value) {
    if (value.tensor) return widen_shape(b, kind, &value.tensor->type.shape);
    if (value.sequence->values) return widen_shape(b, kind, &value.sequence->common);
    tg_onnx_change change = TG_ONNX_SAME;
    for (int i = 0; i < value.sequence->items.count; i++)
        change = (tg_onnx_change)tg_max(change, widen_shape(b, kind, &value.sequence->items.items[i]->type.shape));
    return change;
}

tg_onnx_change tg_onnx_widen(tg_builder *b, tg_onnx_kind *kind, tg_onnx_value value) {
    bool has_new_parts = !kind->may_be_nothing && (value.presence || tg_onnx_is_nothing(value));
    kind->may_be_nothing |= has_new_parts;
    if (tg_onnx_is_nothing(value)) return has_new_parts ? TG_ONNX_NEW_PARTS : TG_ONNX_SAME;
    if (value.tensor ? kind->has_sequences : kind->has_tensors)
        tg_fail(b, TG_BAD_FILE, "a value is a tensor on one path, and a sequence on another");
    tg_dtype dtype = value.tensor ? value.tensor->type.dtype : value.sequence->dtype;
    if (!kind->has_tensors && !kind->has_sequences)
        has_new_parts = true;
    else if (dtype != kind->dtype)
        tg_fail(b, TG_BAD_FILE, "a value is %s on one path, and %s on another", tg_dtype_name(kind->dtype),
                tg_dtype_name(dtype));
    kind->dtype = dtype;
    *(value.tensor ? &kind->has_tensors : &kind->has_sequences) = true;
    return (tg_onnx_change)tg_max(widen_sizes(b, kind, value), has_new_parts ? TG_ONNX_NEW_PARTS : TG_ONNX_SAME);
}

static tg_shape shape_of(tg_builder *b, const tg_onnx_kind *kind, tg_size if_open) {
    tg_shape shape = {.rank = kind->rank};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = kind->dims[axis] < 0 ? if_open : tg_fixed_size(b, kind->dims[axis]);
    return shape;
}

static bool has_presence(const tg_onnx_kind *kind) {
    return kind->may_be_nothing && (kind->has_tensors || kind->has_sequences);
}

void tg_onnx_append_parts(tg_builder *b, tg_nodes *parts, const tg_onnx_kind *kind, tg_onnx_value value) {
    tg_arena *arena = &b->module->arena;
    if (kind->has_tensors) {
        tg_shape least = shape_of(b, kind, tg_fixed_size(b, 0));
        TG_PUSH(arena, parts, value.tensor ? value.tensor : tg_compose_full(b, &least, kind->dtype, 0));
    } else if (kind->has_rank) {
        const tg_onnx_sequence *s =
            tg_onnx_pack(b, value.sequence ? value.sequence : tg_onnx_list(b, kind->dtype, (tg_nodes){0}), kind->rank);
        TG_PUSH(arena, parts, s->values);
        TG_PUSH(arena, parts, s->shapes);
    }
    if (has_presence(kind))
        TG_PUSH(arena, parts,
                value.presence ? value.presence : tg_build_scalar(b, TG_BOOL, !tg_onnx_is_nothing(value)));
}

tg_onnx_value tg_onnx_take_parts(tg_builder *b, const tg_onnx_kind *kind, tg_node *const **parts) {
    tg_onnx_value value = {0};
    if (kind->has_tensors) {
        value.tensor = *(*parts)++;
    } else if (kind->has_rank) {
        value.sequence = tg_onnx_packed(b, (*parts)[0], (*parts)[1], shape_of(b, kind, NULL));
        *parts += 2;
    } else if (kind->has_sequences) {
        value.sequence = tg_onnx_list(b, kind->dtype, (tg_nodes){0});
    }
    if (has_presence(kind)) value.presence = *(*parts)++;
    return value;
}
