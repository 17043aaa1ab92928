/* The update rules of the optimizers, each for one variable and its slots, and the clipping that comes before them.
 * A gradient that is zero but for some rows gives what its dense form would, and is never made dense. */
#include "engine/ops/formula.h"
#include "engine/ops/gather.h"
#include "ir/gradient/gradient.h"
#include "ir/state.h"

/* Dense if `indices` is NULL. Otherwise values[i] is added to row indices[i] of zeros. */
typedef struct rows {
    tg_node *indices, *values;
} rows;

static rows rows_of(tg_node *gradient) {
    rows g;
    return tg_gradient_has_rows(gradient, &g.indices, &g.values) ? g : (rows){NULL, gradient};
}

/* The first of each run of equal indices gets their sum and the others 0, so any f with f(0) = 0 may be applied. */
static rows merged(tg_builder *b, rows g) {
    if (!g.indices) return g;
    tg_node *order = tg_build_argsort(b, g.indices, false, tg_dim_of(g.indices, 0));
    tg_node *sorted = tg_build_gather(b, g.indices, order, 0, 0), *first = tg_build_search(b, sorted, g.indices, false);
    return (rows){sorted, tg_build_scatter(b, TG_OP_ADD, tg_build_zeros(b, &g.values->type), first, g.values)};
}

/* `x` plus a function of the gradient, whose values are `addend`. */
static tg_node *plus(tg_builder *b, tg_node *x, rows g, tg_node *addend) {
    return g.indices ? tg_build_scatter(b, TG_OP_ADD, x, g.indices, addend) : add(b, x, addend);
}

static rows indexed_rows(tg_builder *b, tg_node *indices, tg_node *values, tg_size limit) {
    tg_expect_integers(b, indices, "indices");
    tg_expect_axes(b, values, "the gradient", tg_rank_of(indices));
    tg_require_axes(b, values, "the gradient", 0, &indices->type.shape);
    indices = tg_checked_integers(b, indices, "indices", tg_fixed_size(b, 0), limit);
    return (rows){tg_compose_flatten(b, indices), tg_compose_merge_axes(b, values, 0, tg_rank_of(indices))};
}

/* ---- Updates ---- */

/* The parameters that every rule starts with. */
enum { VARIABLE, GRADIENT, LEARNING_RATE, INDICES, WEIGHT_DECAY, OWN };

/* Its nodes are f32 for a variable of f16 or bf16. */
typedef struct update {
    tg_builder *b;
    tg_variable *variable;
    tg_node *weight; /* after its decay */
    tg_node *rate;
    rows g;
} update;

static rows gradient_for(tg_builder *b, const tg_op_call *c, const tg_node *weight) {
    tg_node *given = c->in[GRADIENT].node;
    tg_shape shape = weight->type.shape;
    if (!c->in[INDICES].present) {
        tg_require_shape(b, given, "the gradient", &shape);
        return rows_of(given);
    }
    tg_expect_axes(b, weight, "the variable", 1);
    rows g = indexed_rows(b, c->in[INDICES].node, given, shape.dims[0]);
    shape.dims[0] = tg_dim_of(g.indices, 0);
    tg_require_shape(b, g.values, "the gradient", &shape);
    return g;
}

static double within(tg_builder *b, const tg_op_call *c, int parameter, double highest) {
    double value = c->in[parameter].real;
    if (!(value >= 0 && value <= highest))
        tg_fail(b, TG_INVALID_ARGUMENT, "'%s' is %g, and must be in [0, %g]", c->op->parameters[parameter].name, value,
                highest);
    return value;
}

static update begin(tg_builder *b, const tg_op_call *c) {
    tg_node *old = tg_build_read(b, c->in[VARIABLE].variable);
    tg_expect_dtype(b, &old->type, TG_FLOAT);
    tg_expect_scalar(b, c->in[LEARNING_RATE].node, "learning_rate");
    update u = {b, c->in[VARIABLE].variable, tg_compose_widen(b, old), .g = gradient_for(b, c, old)};
    u.rate = tg_build_cast(b, c->in[LEARNING_RATE].node, u.weight->type.dtype);
    u.g.values = tg_build_cast(b, u.g.values, u.weight->type.dtype);
    double decay = within(b, c, WEIGHT_DECAY, INFINITY);
    if (decay > 0) u.weight = sub(b, u.weight, mul(b, mul_k(b, u.weight, decay), u.rate));
    return u;
}

static tg_node *read_slot(const update *u, tg_variable *slot) {
    tg_node *old = tg_build_read(u->b, slot);
    tg_expect_dtype(u->b, &old->type, TG_FLOAT);
    tg_require_shape(u->b, old, tg_variable_name(slot), &u->weight->type.shape);
    return tg_build_cast(u->b, old, u->weight->type.dtype);
}

static tg_node *store(const update *u, tg_variable *variable, tg_node *value) {
    tg_node *narrow = tg_build_cast(u->b, value, tg_variable_dtype(variable));
    tg_build_assign(u->b, variable, tg_build_reshape(u->b, narrow, &u->weight->type.shape));
    return value;
}

/* A slot that decays with no gradient would end among the subnormals and stay there, where a CPU is many times slower.
 */
static tg_node *read_decaying_slot(const update *u, tg_variable *slot) {
    tg_node *old = read_slot(u, slot);
    double least = old->type.dtype == TG_F64 ? 0x1p-990 : 0x1p-100;
    return unless_k(u->b, old, below_k(u->b, abs_of(u->b, old), least), 0);
}

/* Moves a slot toward `target`, a function of the gradient. */
static tg_node *average(const update *u, tg_variable *slot, tg_node *target, double decay) {
    tg_builder *b = u->b;
    tg_node *old = read_decaying_slot(u, slot);
    if (!u->g.indices) return store(u, slot, add(b, old, mul_k(b, sub(b, target, old), 1 - decay)));
    tg_node *decayed = sub(b, old, mul_k(b, old, 1 - decay));
    return store(u, slot, plus(b, decayed, u->g, mul_k(b, target, 1 - decay)));
}

/* Adds `step`, a function of the gradient, to what remains of a slot. */
static tg_node *gather_speed(const update *u, tg_variable *slot, tg_node *step, double momentum) {
    return store(u, slot, plus(u->b, mul_k(u->b, read_decaying_slot(u, slot), momentum), u->g, step));
}

static double momentum_of(tg_builder *b, const tg_op_call *c, int slot, int parameter) {
    double momentum = within(b, c, parameter, 1);
    if (momentum > 0 && !c->in[slot].present) tg_fail(b, TG_INVALID_ARGUMENT, "'momentum' needs 'momentums'");
    return momentum;
}

static tg_node *apply_sgd(tg_builder *b, tg_op_call *c) {
    enum { MOMENTUMS = OWN, MOMENTUM, NESTEROV };
    update u = begin(b, c);
    double momentum = momentum_of(b, c, MOMENTUMS, MOMENTUM);
    tg_node *step = mul(b, u.g.values, negated(b, u.rate));
    tg_node *speed = c->in[MOMENTUMS].present ? gather_speed(&u, c->in[MOMENTUMS].variable, step, momentum) : NULL;
    if (speed && c->in[NESTEROV].boolean) speed = plus(b, mul_k(b, speed, momentum), u.g, step);
    store(&u, u.variable, speed ? add(b, u.weight, speed) : plus(b, u.weight, u.g, step));
    return NULL;
}

/* How far an average that started at 0 has come. */
static tg_node *reached(tg_builder *b, double decay, tg_node *steps) {
    return one_minus(b, tg_compose_pow(b, like(b, steps, decay), steps));
}

static tg_node *apply_adam(tg_builder *b, tg_op_call *c) {
    enum { ITERATIONS = OWN, MOMENTUMS, VELOCITIES, VELOCITY_HATS, BETA_1, BETA_2, EPSILON };
    update u = begin(b, c);
    u.g = merged(b, u.g);
    double beta_1 = within(b, c, BETA_1, 1), beta_2 = within(b, c, BETA_2, 1);
    tg_expect_scalar(b, c->in[ITERATIONS].node, "iterations");
    tg_node *steps = add_k(b, tg_build_cast(b, c->in[ITERATIONS].node, u.rate->type.dtype), 1);
    tg_node *rate = mul(b, u.rate, sqrt_of(b, reached(b, beta_2, steps)));
    rate = over(b, rate, reached(b, beta_1, steps));

    tg_node *m = average(&u, c->in[MOMENTUMS].variable, u.g.values, beta_1);
    tg_node *v = average(&u, c->in[VELOCITIES].variable, squared(b, u.g.values), beta_2);
    tg_variable *highest = c->in[VELOCITY_HATS].variable;
    if (highest) v = store(&u, highest, tg_build_binary(b, TG_OP_MAX, read_slot(&u, highest), v));
    tg_node *scale = add_k(b, sqrt_of(b, v), within(b, c, EPSILON, INFINITY));
    store(&u, u.variable, sub(b, u.weight, over(b, mul(b, m, rate), scale)));
    return NULL;
}

static tg_node *apply_rmsprop(tg_builder *b, tg_op_call *c) {
    enum { VELOCITIES = OWN, MOMENTUMS, AVERAGES, RHO, MOMENTUM, EPSILON };
    update u = begin(b, c);
    u.g = merged(b, u.g);
    double rho = within(b, c, RHO, 1), momentum = momentum_of(b, c, MOMENTUMS, MOMENTUM);
    tg_node *variance = average(&u, c->in[VELOCITIES].variable, squared(b, u.g.values), rho);
    if (c->in[AVERAGES].present)
        variance = sub(b, variance, squared(b, average(&u, c->in[AVERAGES].variable, u.g.values, rho)));
    if (u.g.indices) variance = tg_build_gather(b, variance, u.g.indices, 0, 0);
    tg_node *scale = sqrt_of(b, add_k(b, variance, within(b, c, EPSILON, INFINITY)));
    tg_node *step = over(b, mul(b, u.rate, u.g.values), scale);
    tg_variable *speed = c->in[MOMENTUMS].variable;
    store(&u, u.variable,
          speed ? sub(b, u.weight, gather_speed(&u, speed, step, momentum)) : plus(b, u.weight, u.g, negated(b, step)));
    return NULL;
}

/* ---- Clipping ---- */

static tg_node *merge_rows(tg_builder *b, tg_op_call *c) {
    rows g = merged(b, indexed_rows(b, c->in[1].node, c->in[0].node, NULL));
    TG_PUSH(&b->module->arena, &c->results, g.values);
    TG_PUSH(&b->module->arena, &c->results, g.indices);
    return NULL;
}

static tg_nodes clip_with(tg_builder *b, const char *op, tg_term clipped, double limit) {
    tg_term arguments[] = {clipped, {TG_TERM_FLOAT, .real = limit}};
    return tg_op_apply(b, op, arguments, TG_COUNT(arguments));
}

static tg_node *clip_gradients(tg_builder *b, tg_op_call *c) {
    double by_value = within(b, c, 1, INFINITY), by_norm = within(b, c, 2, INFINITY),
           in_all = within(b, c, 3, INFINITY);
    if ((by_value > 0) + (by_norm > 0) + (in_all > 0) > 1)
        tg_fail(b, TG_INVALID_ARGUMENT, "takes only one of 'clipvalue', 'clipnorm' and 'global_clipnorm'");
    tg_arena *arena = &b->module->arena;
    int count = c->in[0].count;
    rows *g = TG_NEW(arena, rows, count);
    tg_term *values = TG_NEW(arena, tg_term, count);
    for (int i = 0; i < count; i++) {
        tg_expect_dtype(b, &c->in[0].nodes[i]->type, TG_FLOAT);
        g[i] = merged(b, rows_of(c->in[0].nodes[i]));
        values[i] = (tg_term){TG_TERM_VALUE, .node = g[i].values};
    }
    tg_nodes together = {0};
    if (in_all > 0)
        together = clip_with(b, "clip_by_global_norm", (tg_term){TG_TERM_LIST, count, .items = values}, in_all);
    for (int i = 0; i < count; i++) {
        tg_node *x = together.count ? together.items[i] : g[i].values;
        if (by_norm > 0) x = clip_with(b, "clip_by_norm", values[i], by_norm).items[0];
        if (by_value > 0) x = tg_compose_clip(b, x, like(b, x, -by_value), like(b, x, by_value));
        if (g[i].indices) x = plus(b, tg_build_zeros(b, &c->in[0].nodes[i]->type), g[i], x);
        TG_PUSH(arena, &c->results, x);
    }
    return NULL;
}

#define UPDATE_PARAMETERS(...)                                                                                      \
    TG_PARAMETERS(TG_NEEDS("variable", VARIABLE), TG_NEEDS("gradient", OPERAND), TG_NEEDS("learning_rate", TENSOR), \
                  TG_MAY_TAKE("indices", TENSOR), TG_DEFAULTS("weight_decay", FLOAT, 0), __VA_ARGS__)

const tg_op tg_optimizers_ops[] = {
    {"apply_sgd", apply_sgd,
     UPDATE_PARAMETERS(TG_MAY_TAKE("momentums", VARIABLE), TG_DEFAULTS("momentum", FLOAT, 0),
                       TG_DEFAULTS("nesterov", BOOL, false)),
     TG_FLOAT, TG_NO_PRIMITIVE},
    {"apply_adam", apply_adam,
     UPDATE_PARAMETERS(TG_NEEDS("iterations", TENSOR), TG_NEEDS("momentums", VARIABLE),
                       TG_NEEDS("velocities", VARIABLE), TG_MAY_TAKE("velocity_hats", VARIABLE),
                       TG_DEFAULTS("beta_1", FLOAT, 0.9), TG_DEFAULTS("beta_2", FLOAT, 0.999),
                       TG_DEFAULTS("epsilon", FLOAT, 1e-7)),
     TG_FLOAT, TG_NO_PRIMITIVE},
    {"apply_rmsprop", apply_rmsprop,
     UPDATE_PARAMETERS(TG_NEEDS("velocities", VARIABLE), TG_MAY_TAKE("momentums", VARIABLE),
                       TG_MAY_TAKE("average_gradients", VARIABLE), TG_DEFAULTS("rho", FLOAT, 0.9),
                       TG_DEFAULTS("momentum", FLOAT, 0), TG_DEFAULTS("epsilon", FLOAT, 1e-7)),
     TG_FLOAT, TG_NO_PRIMITIVE},
    {"merge_rows", merge_rows, TG_PARAMETERS(TG_NEEDS("values", OPERAND), TG_NEEDS("indices", TENSOR)), TG_FLOAT,
     TG_NO_PRIMITIVE},
    {"clip_gradients", clip_gradients,
     TG_PARAMETERS(TG_NEEDS("gradients", TENSORS), TG_DEFAULTS("clipvalue", FLOAT, 0),
                   TG_DEFAULTS("clipnorm", FLOAT, 0), TG_DEFAULTS("global_clipnorm", FLOAT, 0)),
     TG_FLOAT, TG_NO_PRIMITIVE},
    {0},
};
