/* A loop's body gets an input for a variable as soon as it reads one, since it may yet assign it. */
#include "ir/state.h"

#include "ir/build.h"
#include "ir/capture.h"

static int index_of(tg_builder *b, tg_variable *variable) {
    tg_module *module = b->module;
    tg_arena *arena = &module->arena;
    void **index = tg_map_at(arena, &module->variable_indices, (const void *)&variable, sizeof(tg_variable *));
    if (!*index) {
        tg_arena_own_variable(arena, tg_variable_retain(variable));
        tg_type type = {tg_variable_dtype(variable),
                        tg_shape_from_dims(&module->sizes, tg_variable_rank(variable), tg_variable_dims(variable))};
        int next = module->variables.count;
        tg_builder outermost = {module, module->main, b->origin};
        tg_node *input = tg_build_input(&outermost, tg_arena_printf(arena, "variable:%d", next), &type);
        TG_PUSH(arena, &module->variables, (tg_variable_use){variable, input, input});
        *index = tg_arena_copy(arena, &next, sizeof next);
    }
    return *(const int *)*index;
}

static tg_region_frame *frame_of(tg_builder *b) {
    if (!b->region->frame) tg_fail(b, TG_INVALID_ARGUMENT, "a region of a primitive cannot use variables");
    return b->region->frame;
}

static tg_frame_variable *follow(tg_builder *b, int index) {
    tg_arena *arena = &b->module->arena;
    tg_region_frame *frame = frame_of(b);
    void **place = tg_map_at(arena, &frame->variables_by_index, &index, sizeof index);
    if (*place) return *place;
    tg_frame_variable *followed = *place = TG_NEW(arena, tg_frame_variable, 1);
    followed->index = index;
    if (!frame->twin)
        followed->current = followed->input = tg_build_input(b, NULL, &b->module->variables.items[index].input->type);
    TG_PUSH(arena, &frame->variables, followed);
    return followed;
}

static tg_node *held(tg_builder b, int index) {
    for (; b.region->parent; b.region = b.region->frame->outer)
        if (!frame_of(&b)->twin || tg_map_get(&b.region->frame->variables_by_index, &index, sizeof index))
            return follow(&b, index)->current;
    return b.module->variables.items[index].current;
}

tg_node *tg_build_read(tg_builder *b, tg_variable *variable) { return held(*b, index_of(b, variable)); }

void tg_build_assign(tg_builder *b, tg_variable *variable, tg_node *value) {
    int index = index_of(b, variable);
    value = tg_capture(b, value);
    if (b->region->parent)
        follow(b, index)->current = value;
    else
        b->module->variables.items[index].current = value;
}

tg_variable *tg_variable_of_input(const tg_module *module, const tg_node *input) {
    int begin = 0, end = module->variables.count;
    while (begin < end) {
        int middle = begin + (end - begin) / 2;
        const tg_variable_use *use = &module->variables.items[middle];
        if (use->input == input) return use->variable;
        if (use->input->id < input->id)
            begin = middle + 1;
        else
            end = middle;
    }
    return NULL;
}
