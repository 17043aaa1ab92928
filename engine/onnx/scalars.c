/* Sizes and conditions that ops work out in floats, such as the length of a resized axis. Where the operands are
 * constants they are settled while loading, so that shapes stay static. */
#include "engine/onnx/network.h"
#include "ir/eval/eval.h"

enum { MOST_STEPS = 200, MOST_ELEMENTS = 64 };

static bool is_foldable(tg_sizes *sizes, const tg_node *x) {
    if (!tg_node_is(x, TG_IS_ELEMENTWISE | TG_VIEW | TG_REDUCTION) && x->op != TG_OP_SIZE && x->op != TG_OP_GATHER)
        return false;
    for (int i = 0; i < x->size_count; i++)
        if (!tg_size_is_constant(x->sizes[i])) return false;
    for (int axis = 0; axis < tg_rank_of(x); axis++)
        if (!tg_size_is_constant(tg_dim_of(x, axis))) return false;
    return tg_shape_elements(sizes, &x->type.shape)->value <= MOST_ELEMENTS;
}

static tg_tensor *evaluate(tg_onnx_call *c, const tg_node *x, int *steps_left) {
    if (x->op == TG_OP_CONSTANT) return x->tensor;
    if (--*steps_left < 0 || !is_foldable(c->sizes, x)) return NULL;
    tg_arena *arena = c->model->scratch;
    tg_tensor **operands = TG_NEW(arena, tg_tensor *, x->in_count), *result;
    for (int i = 0; i < x->in_count; i++) {
        operands[i] = evaluate(c, x->in[i], steps_left);
        if (!operands[i]) return NULL;
    }
    tg_eval_node(&(tg_evaluator){.trap = arena->trap, .allocator = &arena->allocator}, x, operands, &result);
    return tg_arena_own_tensor(arena, result);
}

bool tg_onnx_fold(tg_onnx_call *c, const tg_node *scalar, double *out_value) {
    const tg_tensor *value = evaluate(c, scalar, &(int){MOST_STEPS});
    if (value) *out_value = tg_tensor_get(value, 0);
    return value != NULL;
}

tg_size tg_onnx_count(tg_onnx_call *c, tg_node *scalar) {
    tg_node *count = tg_build_cast(c->b, scalar, TG_I64);
    const tg_tensor *value = evaluate(c, count, &(int){MOST_STEPS});
    if (!value) return tg_build_bind_count(c->b, count);
    return tg_fixed_size(c->b, tg_max(tg_number_load(TG_I64, tg_tensor_data(value), 0).i, 0));
}

void tg_onnx_demand(tg_onnx_call *c, tg_node *ok, tg_status status, const char *message) {
    double holds;
    if (!tg_onnx_fold(c, ok, &holds))
        tg_build_check(c->b, ok, NULL, message, 0, NULL);
    else if (holds == 0)
        tg_fail(c->b, status, "%s", message);
}
