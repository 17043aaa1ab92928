#include "ir/strings.h"

#include "ir/shape/shape.h"

tg_node *tg_build_string(tg_builder *b, const char *bytes, int64_t length) {
    tg_arena *arena = &b->module->arena;
    tg_tensor *tensor =
        tg_tensor_create(TG_STRING, 0, NULL, &(tg_string){bytes, length}, &arena->allocator, &arena->trap->error);
    return tg_build_constant(b, tg_arena_own_tensor(arena, tensor));
}

tg_node *tg_build_elementwise_call(tg_builder *b, tg_call_arguments call, tg_dtype result_dtype) {
    tg_type whole = call.inputs[0]->type;
    for (int i = 1; i < call.input_count; i++) whole.shape = tg_broadcast_shapes(b, &whole, &call.inputs[i]->type);
    tg_node **inputs = TG_NEW(&b->module->arena, tg_node *, call.input_count);
    for (int i = 0; i < call.input_count; i++) {
        tg_node *x = call.inputs[i];
        inputs[i] = tg_shape_static_elements(&x->type.shape) == 1 ? tg_build_reshape(b, x, &(tg_shape){0})
                                                                  : tg_build_broadcast(b, x, &whole.shape);
    }
    whole.dtype = result_dtype;
    call.inputs = inputs;
    call.results = &whole;
    call.result_count = 1;
    return tg_build_call(b, &call)[0];
}

/* For a routine that takes one flag. */
static tg_call_arguments with_flag(tg_builder *b, const char *routine, int count, tg_node *const *inputs, bool flag) {
    tg_size *integer = TG_NEW(&b->module->arena, tg_size, 1);
    *integer = tg_size_constant(&b->module->sizes, flag);
    return (tg_call_arguments){
        .routine = routine, .inputs = inputs, .input_count = count, .integers = integer, .integer_count = 1};
}

tg_node *tg_strings_add(tg_builder *b, tg_node *x, tg_node *y) {
    tg_expect_same_dtype(b, &x->type, &y->type);
    tg_call_arguments call = {.routine = "add_strings", .inputs = (tg_node *[]){x, y}, .input_count = 2};
    return tg_build_elementwise_call(b, call, TG_STRING);
}

static bool is_empty_scalar(const tg_node *x) {
    return x->op == TG_OP_CONSTANT && x->type.shape.rank == 0 && tg_tensor_get_string(x->tensor, 0).length == 0;
}

tg_node *tg_strings_compare(tg_builder *b, tg_primitive op, tg_node *x, tg_node *y) {
    tg_expect_same_dtype(b, &x->type, &y->type);
    if (is_empty_scalar(x) || is_empty_scalar(y))
        return tg_build_binary(b, op, tg_build_second(b, x), tg_build_second(b, y));
    bool needs_order = op != TG_OP_EQ && op != TG_OP_NE;
    tg_node *sign =
        tg_build_elementwise_call(b, with_flag(b, "compare_strings", 2, (tg_node *[]){x, y}, needs_order), TG_I8);
    return tg_build_binary(b, op, sign, tg_build_scalar(b, TG_I8, 0));
}

static tg_node *call_for_positions(tg_builder *b, tg_call_arguments call, const tg_shape *shape) {
    call.results = &(tg_type){TG_I64, *shape};
    call.result_count = 1;
    return tg_build_call(b, &call)[0];
}

tg_node *tg_strings_argsort(tg_builder *b, tg_node *x, bool descending, tg_size count) {
    tg_shape shape = x->type.shape;
    tg_node *order = call_for_positions(b, with_flag(b, "sort_strings", 1, &x, descending), &shape);
    return tg_build_take(b, order, shape.rank - 1, tg_fixed_size(b, 0), count, 1);
}

tg_node *tg_strings_search(tg_builder *b, tg_node *rows, tg_node *values, bool right) {
    return call_for_positions(b, with_flag(b, "search_strings", 2, (tg_node *[]){rows, values}, right),
                              &values->type.shape);
}
