/* Branches, and the ops that pass on a value of any kind: Identity and the optionals. */
#include "engine/ops/control.h"
#include "engine/onnx/walk.h"

typedef struct branches {
    tg_onnx_call *call;
    tg_node *condition;
    tg_wire graphs[2];
    tg_onnx_kind *kinds;
    tg_onnx_value_list outputs[2];
    bool ranks_differ;
    tg_nodes parts;
} branches;

static tg_onnx_value_list import_branch(const branches *both, int side) {
    tg_onnx_call *c = both->call;
    tg_onnx_value_list outputs = tg_onnx_subgraph(c->model, both->graphs[side], (tg_onnx_value_list){0});
    if (outputs.count != c->output_count)
        tg_fail(c->b, TG_BAD_FILE, "a branch has %d outputs, and the node %d", outputs.count, c->output_count);
    return outputs;
}

static tg_nodes branch_parts(tg_builder *b, branches *both, int side) {
    tg_onnx_value_list outputs = both->outputs[side] = import_branch(both, side);
    tg_onnx_change change = TG_ONNX_SAME;
    for (int i = 0; i < outputs.count; i++)
        change = (tg_onnx_change)tg_max(change, tg_onnx_widen(b, &both->kinds[i], outputs.items[i]));
    both->ranks_differ = change == TG_ONNX_OTHER_RANK;
    if (both->ranks_differ || (side == 1 && change == TG_ONNX_NEW_PARTS)) tg_onnx_restart(both->call->model, both);
    tg_nodes parts = {0};
    for (int i = 0; i < outputs.count; i++) tg_onnx_append_parts(b, &parts, &both->kinds[i], outputs.items[i]);
    return parts;
}

static tg_nodes then_parts(tg_builder *b, void *both, tg_node *const *none) {
    (void)none;
    return branch_parts(b, both, 0);
}

static tg_nodes else_parts(tg_builder *b, void *both, tg_node *const *none) {
    (void)none;
    return branch_parts(b, both, 1);
}

static void build_branches(void *guess) {
    branches *both = guess;
    if (!both->ranks_differ) both->parts = tg_flow_branch(both->call->b, both->condition, then_parts, else_parts, both);
}

static bool is_bound(void *region, tg_size symbol) { return tg_binder_of(region, symbol); }

/* Where the condition and the branches' sizes follow from earlier sizes, so do the result's. */
static tg_node *with_chosen_sizes(const branches *both, tg_node *result, const tg_node *if_true,
                                  const tg_node *if_false) {
    tg_onnx_call *c = both->call;
    tg_shape shape = result->type.shape;
    for (int axis = 0; both->condition->known_is_exact && axis < shape.rank; axis++) {
        tg_size chosen = tg_size_select(c->sizes, both->condition->known[0], if_false->type.shape.dims[axis],
                                        if_true->type.shape.dims[axis]);
        if (tg_size_all_symbols(chosen, is_bound, c->b->region)) shape.dims[axis] = chosen;
    }
    return tg_build_reshape(c->b, result, &shape);
}

/* Where the condition alone says whether an optional has its value, that can be known without running a branch. */
static tg_onnx_value take_output(const branches *both, int index, tg_node *const **parts) {
    tg_builder *b = both->call->b;
    tg_onnx_value output = tg_onnx_take_parts(b, &both->kinds[index], parts);
    tg_onnx_value if_true = both->outputs[0].items[index], if_false = both->outputs[1].items[index];
    if (if_true.tensor && if_false.tensor)
        output.tensor = with_chosen_sizes(both, output.tensor, if_true.tensor, if_false.tensor);
    if (output.presence && !if_true.presence && !if_false.presence)
        output.presence = tg_onnx_is_nothing(if_true) ? tg_build_unary(b, TG_OP_NOT, both->condition) : both->condition;
    return output;
}

static tg_node *import_if(tg_onnx_call *c) {
    tg_node *condition = tg_compose_truth(c->b, tg_onnx_input(c, 0));
    branches both = {.call = c,
                     .condition = condition,
                     .graphs = {tg_onnx_graph_attribute(c, "then_branch"), tg_onnx_graph_attribute(c, "else_branch")},
                     .kinds = TG_NEW(c->model->scratch, tg_onnx_kind, c->output_count)};
    bool is_constant = condition->known_is_exact && tg_size_is_constant(tg_merged_size(c->b, condition->known[0]));
    if (!is_constant) tg_onnx_build_until_settled(c->model, build_branches, &both);
    if (is_constant || both.ranks_differ) {
        bool holds = tg_onnx_static_truth(c->b, condition, "the choice between branches of different ranks");
        c->whole_outputs = import_branch(&both, !holds);
        return NULL;
    }
    tg_node *const *parts = both.parts.items;
    for (int i = 0; i < c->output_count; i++) tg_onnx_give(c, take_output(&both, i, &parts));
    return NULL;
}

static tg_node *identity(tg_onnx_call *c) {
    if (c->inputs.count == 0) tg_onnx_input(c, 0);
    return tg_onnx_give(c, tg_onnx_whole_input(c, 0));
}

/* The type of an empty one follows from the values that it meets. */
static tg_node *optional(tg_onnx_call *c) {
    tg_onnx_attribute_proto(c, "type", ONNX_KIND_TYPE);
    return tg_onnx_give(c, tg_onnx_whole_input(c, 0));
}

static tg_node *optional_has_element(tg_onnx_call *c) {
    tg_onnx_value value = tg_onnx_whole_input(c, 0);
    return value.presence ? value.presence : tg_build_scalar(c->b, TG_BOOL, !tg_onnx_is_nothing(value));
}

static tg_node *optional_get_element(tg_onnx_call *c) {
    tg_onnx_value value = tg_onnx_whole_input(c, 0);
    if (tg_onnx_is_nothing(value)) tg_fail(c->b, TG_INVALID_ARGUMENT, "the optional has no value");
    if (value.presence) {
        tg_size present = tg_build_bind_count(c->b, tg_build_cast(c->b, value.presence, TG_I64));
        tg_require(c->b, tg_fixed_size(c->b, 1), TG_AT_MOST, present, "the optional has no value");
    }
    value.presence = NULL;
    return tg_onnx_give(c, value);
}

const tg_onnx_op tg_onnx_control_ops[] = {
    {"Identity", 1, TG_ANY_DTYPE, identity, 0},
    {"If", 1, TG_BOOLEAN, import_if, 0},
    {"Optional", 15, TG_ANY_DTYPE, optional, 0},
    {"OptionalGetElement", 15, TG_ANY_DTYPE, optional_get_element, 0},
    {"OptionalHasElement", 15, TG_ANY_DTYPE, optional_has_element, 0},
    {0},
};
