#include "ir/capture.h"
#include "ir/compound.h"

#include "ir/build.h"

bool tg_is_in_scope(const tg_builder *b, const tg_node *node) {
    const tg_region *region = b->region;
    while (region != node->region && region->frame) region = region->parent;
    return region == node->region;
}

static void **stand_in_of(tg_builder *b, const tg_node *outer) {
    return tg_map_at(&b->module->arena, &b->region->frame->stand_ins, &outer->id, sizeof outer->id);
}

static bool is_exactly_known(const tg_node *node) { return node->known && node->known_is_exact; }

/* A shape as i32 is not exact, since it may wrap, but it wraps in the same way when it is made again. */
static bool can_be_rebuilt(const tg_node *node) {
    return node->op == TG_OP_CONSTANT || is_exactly_known(node) ||
           (node->op == TG_OP_CAST && is_exactly_known(node->in[0]));
}

/* An input would hide the value from the passes. */
static tg_node *rebuild(tg_builder *b, const tg_node *outer) {
    if (outer->op == TG_OP_CONSTANT) return tg_build_constant(b, outer->tensor);
    int count = (int)tg_shape_static_elements(&outer->type.shape);
    const tg_node *exact = is_exactly_known(outer) ? outer : outer->in[0];
    tg_node *sizes = tg_build_reshape(b, tg_build_sizes(b, count, exact->known), &outer->type.shape);
    return tg_build_cast(b, tg_build_cast(b, sizes, exact->type.dtype), outer->type.dtype);
}

static void add_input(tg_builder b, tg_node *outer) {
    tg_node *input = tg_build_input(&b, NULL, &outer->type);
    input->known = outer->known; /* not exact, but it still serves as a shape */
    TG_PUSH(&b.module->arena, &b.region->frame->captured, outer);
    TG_PUSH(&b.module->arena, &b.region->frame->inputs, input);
    *stand_in_of(&b, outer) = input;
}

/* Recurses no deeper than regions nest. */
static tg_node *stand_in(tg_module *module, tg_region *region, tg_node *node) {
    if (node->region == region) return node;
    const tg_region_frame *frame = region->frame;
    tg_node *outer = stand_in(module, frame->outer, node);
    tg_builder b = {module, region, outer->origin};
    void **place = stand_in_of(&b, outer);
    if (*place) return *place;
    if (can_be_rebuilt(outer)) {
        *place = rebuild(&b, outer);
    } else {
        add_input(b, outer);
        if (frame->twin) add_input((tg_builder){module, frame->twin, outer->origin}, outer);
    }
    return *place;
}

tg_node *tg_capture(tg_builder *b, tg_node *node) {
    if (tg_node_is(node, TG_COMPOUND)) {
        tg_form form = tg_form_of(&b->module->sizes, node);
        tg_fail(b, TG_INVALID_ARGUMENT, "takes a dense tensor, not %s", tg_form_string(&b->module->arena, &form));
    }
    if (node->region == b->region) return node;
    if (!tg_is_in_scope(b, node))
        tg_fail(b, TG_INVALID_ARGUMENT, "a value belongs to another region, such as a branch or a loop that has ended");
    if (tg_node_is(node, TG_EFFECT | TG_SEVERAL_RESULTS))
        tg_fail(b, TG_INVALID_ARGUMENT, "a %s is not a value", tg_primitives[node->op].name);
    return stand_in(b->module, b->region, node);
}

tg_region *tg_open_region(tg_builder *b) {
    tg_region *region = tg_region_create(b->module, b->region);
    region->frame = TG_NEW(&b->module->arena, tg_region_frame, 1);
    region->frame->outer = b->region;
    return region;
}

tg_nodes tg_close_region(tg_region *region) {
    tg_nodes captured = region->frame->captured;
    region->frame = NULL;
    return captured;
}
