/* The optimizers of ai.onnx.preview.training. A node's inputs are the rate, the step's number, and then a group for
 * each role: the tensors, their gradients, and each kind of state. Its outputs are the new tensors and the new state.
 */
#include "engine/onnx/importer.h"
#include "engine/ops/formula.h"

enum { MOST_STATES = 2 };

/* Of one tensor. The gradient includes that of the L2 penalty. */
typedef struct update {
    tg_node *rate, *step, *x, *gradient, *states[MOST_STATES];
} update;

static tg_node *update_each(tg_onnx_call *c, int state_count, void (*rule)(tg_onnx_call *c, update *u)) {
    tg_builder *b = c->b;
    int count = c->output_count / (1 + state_count);
    if (c->output_count % (1 + state_count) || c->inputs.count != 2 + count * (2 + state_count))
        tg_fail(b, TG_BAD_FILE, "%d inputs do not fit %d outputs", c->inputs.count, c->output_count);
    tg_node *rate = tg_onnx_input(c, 0), *step = tg_onnx_input(c, 1);
    for (int i = 0; i < count; i++) {
        update u = {.x = tg_onnx_input(c, 2 + i)};
        tg_expect_dtype(b, &u.x->type, TG_FLOAT);
        u.rate = tg_build_cast(b, rate, u.x->type.dtype);
        u.step = tg_build_cast(b, step, u.x->type.dtype);
        u.gradient = add(b, mul_k(b, u.x, tg_onnx_float(c, "norm_coefficient", 0)), tg_onnx_input(c, 2 + count + i));
        for (int k = 0; k < state_count; k++) u.states[k] = tg_onnx_input(c, 2 + (2 + k) * count + i);
        rule(c, &u);
        c->outputs[i] = u.x;
        for (int k = 0; k < state_count; k++) c->outputs[(1 + k) * count + i] = u.states[k];
    }
    return c->outputs[0];
}

static tg_node *over_root(tg_onnx_call *c, tg_node *x, tg_node *squares) {
    return over(c->b, x, add_k(c->b, sqrt_of(c->b, squares), tg_onnx_float(c, "epsilon", 1e-6F)));
}

static void adagrad_rule(tg_onnx_call *c, update *u) {
    tg_builder *b = c->b;
    tg_node *rate = over(b, u->rate, add_k(b, mul_k(b, u->step, tg_onnx_float(c, "decay_factor", 0)), 1));
    u->states[0] = add(b, u->states[0], squared(b, u->gradient));
    u->x = sub(b, u->x, mul(b, rate, over_root(c, u->gradient, u->states[0])));
}

/* Moves an average towards `x`, and returns the weight that all its terms have had so far. */
static tg_node *accumulate(tg_builder *b, tg_node **average, tg_node *x, double decay, tg_node *step) {
    *average = add(b, mul_k(b, *average, decay), mul_k(b, x, 1 - decay));
    return pick(b, above_k(b, step, 0), one_minus(b, tg_compose_pow(b, like(b, x, decay), step)), like(b, x, 1));
}

static void adam_rule(tg_onnx_call *c, update *u) {
    tg_builder *b = c->b;
    tg_node *first = accumulate(b, &u->states[0], u->gradient, tg_onnx_float(c, "alpha", 0.9F), u->step);
    tg_node *second = accumulate(b, &u->states[1], squared(b, u->gradient), tg_onnx_float(c, "beta", 0.999F), u->step);
    tg_node *rate = over(b, mul(b, u->rate, sqrt_of(b, second)), first);
    u->x = sub(b, u->x, mul(b, rate, over_root(c, u->states[0], u->states[1])));
    u->x = mul_k(b, u->x, 1 - tg_onnx_float(c, "norm_coefficient_post", 0));
}

static void momentum_rule(tg_onnx_call *c, update *u) {
    tg_builder *b = c->b;
    double alpha = tg_onnx_float(c, tg_onnx_required(c, "alpha"), 0),
           beta = tg_onnx_float(c, tg_onnx_required(c, "beta"), 0);
    bool is_nesterov = tg_onnx_choice(c, "mode", (const char *[]){"standard", "nesterov", NULL});
    tg_node *push = pick(b, above_k(b, u->step, 0), mul_k(b, u->gradient, beta), u->gradient);
    u->states[0] = add(b, mul_k(b, u->states[0], alpha), push);
    u->x =
        sub(b, u->x, mul(b, u->rate, is_nesterov ? add(b, u->gradient, mul_k(b, u->states[0], alpha)) : u->states[0]));
}

static tg_node *adagrad(tg_onnx_call *c) { return update_each(c, 1, adagrad_rule); }
static tg_node *adam(tg_onnx_call *c) { return update_each(c, 2, adam_rule); }
static tg_node *momentum(tg_onnx_call *c) { return update_each(c, 1, momentum_rule); }

const tg_onnx_op tg_onnx_optimizers_ops[] = {
    {"ai.onnx.preview.training.Adagrad", 1, TG_FLOAT, adagrad, 0},
    {"ai.onnx.preview.training.Adam", 1, TG_FLOAT, adam, 0},
    {"ai.onnx.preview.training.Momentum", 1, TG_FLOAT, momentum, 0},
    {0},
};
