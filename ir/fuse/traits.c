#include "ir/fuse/traits.h"

#include "ir/fuse/fuse.h"

enum { LOAD_CYCLES = 3, MANY_CYCLES = 1 << 10 };

static bool has_one_element(const tg_node *node) {
    for (int axis = 0; axis < node->type.shape.rank; axis++)
        if (!tg_size_is(node->type.shape.dims[axis], 1)) return false;
    return true;
}

/* True for a slice that takes a run of whole rows, and so only moves the start. */
static bool is_run_of_rows(const tg_node *node) {
    if (node->op != TG_OP_SLICE) return false;
    for (int axis = 0; axis < node->type.shape.rank; axis++)
        if (node->ints[axis] != 1 || (axis && node->type.shape.dims[axis] != node->in[0]->type.shape.dims[axis]))
            return false;
    return true;
}

/* For elementwise ops and views. */
static tg_node_traits inherit(const tg_node *node, const tg_node_traits *all) {
    bool keeps_order = tg_node_is(node, TG_IS_ELEMENTWISE) || node->op == TG_OP_RESHAPE || node->op == TG_OP_BROADCAST;
    if (is_run_of_rows(node))
        return (tg_node_traits){.cycles = all[node->in[0]->id].cycles, .flat = all[node->in[0]->id].flat};
    tg_node_traits traits = {.cycles = tg_primitives[node->op].cycles, .flat = keeps_order};
    traits.windows = node->op == TG_OP_WINDOW || (tg_node_is(node, TG_VIEW) && all[node->in[0]->id].windows);
    for (int i = 0; i < node->in_count; i++) {
        const tg_node *operand = node->in[i];
        const tg_node_traits *from = &all[operand->id];
        bool one_to_one = node->op == TG_OP_RESHAPE || tg_shape_equal(&operand->type.shape, &node->type.shape);
        traits.cycles = (int)tg_min(traits.cycles + from->cycles, MANY_CYCLES);
        traits.flat &= (one_to_one && from->flat) || has_one_element(operand);
        traits.after_reduction |= keeps_order && from->after_reduction;
        traits.after_contraction |= keeps_order && one_to_one && from->after_contraction;
    }
    return traits;
}

static tg_node_traits traits_of(const tg_node *node, const tg_node_traits *all) {
    if (tg_node_is(node, TG_IS_ELEMENTWISE | TG_VIEW)) return inherit(node, all);
    if (tg_node_is_resident(node))
        return (tg_node_traits){.cycles = tg_node_is_immediate(node) ? 0 : LOAD_CYCLES, .flat = true};
    if (node->in_count == 0) return (tg_node_traits){.flat = node->type.shape.rank <= 1};
    return (tg_node_traits){.cycles = MANY_CYCLES,
                            .flat =
                                node->op != TG_OP_GATHER && node->op != TG_OP_SEARCH && !tg_node_is(node, TG_SEGMENTED),
                            .after_reduction = tg_node_is(node, TG_REDUCTION),
                            .after_contraction = node->op == TG_OP_CONTRACT};
}

tg_node_traits *tg_find_traits(tg_arena *arena, const tg_region *region) {
    tg_node_traits *all = TG_NEW(arena, tg_node_traits, region->nodes.count);
    for (int id = 0; id < region->nodes.count; id++) {
        const tg_node *node = region->nodes.items[id];
        all[id] = traits_of(node, all);
        bool rearranges = node->op == TG_OP_RESHAPE || node->op == TG_OP_TRANSPOSE || node->op == TG_OP_SLICE;
        all[id].rearranges_constant =
            rearranges ? all[node->in[0]->id].rearranges_constant : node->op == TG_OP_CONSTANT;
        for (int i = 0; i < node->in_count; i++) all[node->in[i]->id].use_count++;
    }
    for (int i = 0; i < region->outputs.count; i++) all[region->outputs.items[i].value->id].use_count++;
    return all;
}
