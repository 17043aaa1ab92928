#include "ir/capture.h"
#include "ir/flow.h"
#include "ir/gradient/rules.h"
#include "ir/shape/shape.h"
#include "ir/state.h"

static tg_node *mark_one(tg_builder *b, tg_node *value, tg_nodes inputs, tg_node proto) {
    if (!tg_has_gradient(value->type.dtype)) return value;
    tg_nodes operands = TG_NODES(b, value);
    tg_nodes_append(b, &operands, inputs);
    int64_t *ints = TG_NEW(&b->module->arena, int64_t, ++proto.int_count);
    for (int i = 0; i < proto.int_count; i++) ints[i] = i ? proto.ints[i - 1] : 1;
    proto.op = TG_OP_MARK;
    proto.in = operands.items;
    proto.in_count = operands.count;
    proto.ints = ints;
    return tg_build_result(b, tg_node_add(b, &proto), 0);
}

tg_node *tg_with_gradient(tg_builder *b, tg_node *value, tg_gradient_rule *rule, tg_nodes inputs, int int_count,
                          const int64_t *ints) {
    return mark_one(b, value, inputs, (tg_node){.rule = rule, .int_count = int_count, .ints = ints});
}

tg_node *tg_without_gradient(tg_builder *b, tg_node *value) { return mark_one(b, value, (tg_nodes){0}, (tg_node){0}); }

tg_node *tg_build_watched_read(tg_builder *b, tg_variable *variable) {
    return mark_one(b, tg_build_read(b, variable), (tg_nodes){0}, (tg_node){.variable = variable});
}

tg_nodes tg_with_custom_gradient(tg_builder *b, tg_nodes values, tg_nodes inputs, const tg_callable *rule) {
    tg_arena *arena = &b->module->arena;
    tg_builder outer = *b;
    tg_region *region = tg_open_region(b);
    region->frame->twin = tg_open_region(b); /* so that, like a branch, it captures what variables hold now */
    b->region = region;
    tg_nodes seeds = {0}, operands = {0}, results = {0};
    for (int i = 0; i < values.count; i++) TG_PUSH(arena, &seeds, tg_build_input(b, NULL, &values.items[i]->type));
    tg_nodes gradients = rule->build(rule, b, seeds.count, seeds.items);
    if (gradients.count != inputs.count)
        tg_reject(b, "the rule gives %d gradients for %d inputs", gradients.count, inputs.count);
    for (int i = 0; i < gradients.count; i++) {
        const tg_type *type = &inputs.items[i]->type;
        tg_expect_same_dtype(b, type, &gradients.items[i]->type);
        tg_shape shape = tg_broadcast_shapes(b, type, &gradients.items[i]->type);
        tg_region_add_output(b, NULL, tg_build_broadcast(b, gradients.items[i], &shape));
    }
    if (region->frame->variables.count) tg_fail(b, TG_UNSUPPORTED, "the rule assigns to a variable");
    tg_nodes captured = tg_close_region(region);
    *b = outer;
    tg_nodes_append(b, &operands, values);
    tg_nodes_append(b, &operands, inputs);
    tg_nodes_append(b, &operands, captured);
    tg_node *mark = tg_node_add(b, &(tg_node){.op = TG_OP_MARK,
                                              .in = operands.items,
                                              .in_count = operands.count,
                                              .int_count = 1,
                                              .ints = &(int64_t){values.count},
                                              .region_count = 1,
                                              .regions = &region});
    for (int i = 0; i < values.count; i++) TG_PUSH(arena, &results, tg_build_result(b, mark, i));
    return results;
}
