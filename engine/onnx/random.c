/* Random ops. Each node has a variable of its own that holds its stream, so every run draws new numbers, and a model
 * that is loaded again draws the same ones again. */
#include "engine/onnx/arguments.h"
#include "engine/onnx/network.h"

/* A node with no seed is told from the others by how many variables there are. */
static tg_term new_state(tg_onnx_call *c) {
    tg_arena *arena = c->model->scratch;
    int64_t unseeded = tg_onnx_has(c, "seed") ? 0 : 1 + c->b->module->variables.count;
    tg_number seed = {.f = tg_onnx_float(c, "seed", 0)};
    tg_node *initial = tg_onnx_vector(c, TG_I64, 3, (int64_t[]){0, unseeded, seed.i});
    const char *name = tg_arena_printf(arena, "random_state_%d", c->b->module->variables.count);
    tg_variable *state = tg_arena_own_variable(arena, tg_variable_create(initial->tensor, name, &arena->trap->error));
    return (tg_term){.kind = TG_TERM_VARIABLE, .variable = state};
}

/* `op` takes two numbers that describe its distribution. */
static tg_node *draw(tg_onnx_call *c, const char *op, const tg_type *type, double first, double second) {
    tg_builder *b = c->b;
    tg_expect_dtype(b, type, TG_FLOAT);
    tg_term dims[TG_MAX_RANK];
    for (int i = 0; i < type->shape.rank; i++) dims[i] = (tg_term){.kind = TG_TERM_SIZE, .size = type->shape.dims[i]};
    tg_node *numbers[] = {tg_build_scalar(b, type->dtype, first), tg_build_scalar(b, type->dtype, second)};
    return TG_ONNX_APPLY(c, op, {.kind = TG_TERM_LIST, .count = type->shape.rank, .items = dims}, new_state(c),
                         node_term(numbers[0]), node_term(numbers[1]), {.kind = TG_TERM_DTYPE, .dtype = type->dtype});
}

static tg_type wanted_type(tg_onnx_call *c) {
    if (c->inputs.count) {
        const tg_type *model = &tg_onnx_input(c, 0)->type;
        return (tg_type){tg_onnx_dtype_or(c, "dtype", model->dtype), model->shape};
    }
    tg_onnx_sizes dims = tg_onnx_required_sizes(c, "shape", TG_ONNX_NEVER_INPUT, 0);
    return (tg_type){tg_onnx_dtype_or(c, "dtype", TG_F32), tg_checked_shape(c->b, dims.count, dims.items)};
}

static tg_node *normal(tg_onnx_call *c) {
    tg_type type = wanted_type(c);
    return draw(c, "random_normal", &type, tg_onnx_float(c, "mean", 0), tg_onnx_float(c, "scale", 1));
}

static tg_node *uniform(tg_onnx_call *c) {
    tg_type type = wanted_type(c);
    return draw(c, "random_uniform", &type, tg_onnx_float(c, "low", 0), tg_onnx_float(c, "high", 1));
}

static tg_node *bernoulli(tg_onnx_call *c) {
    tg_node *chances = tg_compose_widen(c->b, tg_onnx_input(c, 0));
    tg_node *hits = is_less(c->b, draw(c, "random_uniform", &chances->type, 0, 1), chances);
    return tg_build_cast(c->b, hits, wanted_type(c).dtype);
}

static tg_node *multinomial(tg_onnx_call *c) {
    return TG_ONNX_APPLY(c, "random_categorical", node_term(tg_onnx_input(c, 0)), new_state(c),
                         integer_term(c, tg_onnx_int(c, "sample_size", 1)),
                         {.kind = TG_TERM_DTYPE, .dtype = tg_onnx_dtype_or(c, "dtype", TG_I32)});
}

/* The share of elements that Dropout drops, which is 0 unless it trains. */
static tg_node *dropped_share(tg_onnx_call *c) {
    tg_builder *b = c->b;
    if (c->opset < 12) {
        double ratio = tg_onnx_float(c, "ratio", 0.5);
        return tg_build_scalar(b, TG_F32, c->opset < 7 && !tg_onnx_flag(c, "is_test", false) ? ratio : 0);
    }
    tg_node *ratio = tg_onnx_optional_scalar(c, 1), *trains = tg_onnx_optional_scalar(c, 2);
    double mode = 0;
    if (!trains || (tg_onnx_fold(c, trains, &mode) && mode == 0)) return tg_build_scalar(b, TG_F32, 0);
    return or_zero(b, trains, ratio ? tg_compose_widen(b, ratio) : tg_build_scalar(b, TG_F32, 0.5));
}

/* A seed promises the mask of some other generator, so it is only taken where nothing is dropped. */
static tg_node *dropout(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *x = tg_onnx_input(c, 0), *share = dropped_share(c), *mask = tg_compose_full(b, &x->type.shape, TG_BOOL, 1);
    double value;
    if (tg_onnx_has(c, "seed")) {
        tg_onnx_int(c, "seed", 0);
        tg_onnx_demand(c, equals_k(b, share, 0), TG_UNSUPPORTED, "training with a seed is not supported");
    } else if (!tg_onnx_fold(c, share, &value) || value != 0) {
        tg_onnx_demand(c, both(b, at_most(b, like(b, share, 0), share), below_k(b, share, 1)), TG_INVALID_ARGUMENT,
                       "the ratio must be in [0, 1)");
        tg_node *wide = tg_compose_widen(b, x);
        share = tg_build_cast(b, share, wide->type.dtype);
        mask = at_most(b, share, draw(c, "random_uniform", &wide->type, 0, 1));
        x = tg_build_cast(b, or_zero(b, mask, over(b, wide, one_minus(b, share))), x->type.dtype);
    }
    if (c->output_count > 1) c->outputs[1] = tg_build_cast(b, mask, c->opset < 10 ? x->type.dtype : TG_BOOL);
    return x;
}

const tg_onnx_op tg_onnx_random_ops[] = {
    {"Bernoulli", 15, TG_FLOAT, bernoulli, 0},          {"Dropout", 1, TG_FLOAT, dropout, 0},
    {"Multinomial", 7, TG_FLOAT, multinomial, 0},       {"RandomNormal", 1, TG_ANY_DTYPE, normal, 0},
    {"RandomNormalLike", 1, TG_ANY_DTYPE, normal, 0},   {"RandomUniform", 1, TG_ANY_DTYPE, uniform, 0},
    {"RandomUniformLike", 1, TG_ANY_DTYPE, uniform, 0}, {0},
};
