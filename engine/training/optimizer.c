/* tg_optimizer: owns the slots, and applies the ops of engine/ops/optimizers.c to each weight. */
#include <math.h>
#include <tengra/distribute.h>
#include <tengra/optimizer.h>

#include "engine/graph.h"
#include "engine/typed.h"

enum { MOST_SLOTS = 3, FIRST_SLOT_AFTER_WEIGHTS = 2 };

struct tg_optimizer {
    tg_trap trap;
    tg_arena arena;
    const char *op;
    tg_optimizer_options options;
    TG_LIST(tg_variable *) variables; /* as tg_optimizer_variables() gives them */
    int weight_count, slot_count;
    struct {
        const char *name, *parameter;
    } slots[MOST_SLOTS];
    TG_LIST(tg_arg) settings; /* the op's keyword arguments that are the same for every weight */
};

typedef struct request {
    tg_optimizer *optimizer;
    tg_optimizer_kind kind;
    tg_variable *const *weights;
} request;

static tg_arg named(const char *name, tg_arg arg) {
    arg.name = name;
    return arg;
}

static bool is_given(double field) { return field != 0 || signbit(field); }

static void set(tg_optimizer *o, const char *name, tg_arg arg) { TG_PUSH(&o->arena, &o->settings, named(name, arg)); }

static void add_slot(tg_optimizer *o, bool is_needed, const char *name, const char *parameter) {
    if (!is_needed) return;
    o->slots[o->slot_count].name = name;
    o->slots[o->slot_count++].parameter = parameter;
}

static void choose_rule(tg_optimizer *o, tg_optimizer_kind kind) {
    const tg_optimizer_options *given = &o->options;
    if ((unsigned)kind > TG_RMSPROP)
        tg_throw(&o->trap, TG_INVALID_ARGUMENT, "there is no optimizer number %d", (int)kind);
    bool is_sgd = kind == TG_SGD, is_rmsprop = kind == TG_RMSPROP, is_adam = !is_sgd && !is_rmsprop;
    o->op = is_sgd ? "apply_sgd" : is_adam ? "apply_adam" : "apply_rmsprop";
    const struct {
        const char *name;
        double value;
        bool applies;
    } fields[] = {
        {"weight_decay", kind == TG_ADAMW && !is_given(given->weight_decay) ? 0.004 : given->weight_decay, true},
        {"momentum", given->momentum, !is_adam},
        {"beta_1", given->beta_1, is_adam},
        {"beta_2", given->beta_2, is_adam},
        {"rho", given->rho, is_rmsprop},
        {"epsilon", given->epsilon, !is_sgd},
    };
    const char *useless = given->nesterov && !is_sgd       ? "nesterov"
                          : given->amsgrad && !is_adam     ? "amsgrad"
                          : given->centered && !is_rmsprop ? "centered"
                                                           : NULL;
    for (int i = 0; i < TG_COUNT(fields); i++) {
        if (!is_given(fields[i].value)) continue;
        if (!fields[i].applies) useless = fields[i].name;
        set(o, fields[i].name, tg_give_float(fields[i].value));
    }
    if (useless) tg_throw(&o->trap, TG_INVALID_ARGUMENT, "this kind of optimizer has no use for '%s'", useless);
    if (given->nesterov) set(o, "nesterov", tg_give_bool(true));
    add_slot(o, is_adam || given->momentum != 0, "momentum", "momentums");
    add_slot(o, !is_sgd, "velocity", "velocities");
    add_slot(o, given->amsgrad, "velocity_hat", "velocity_hats");
    add_slot(o, given->centered, "average_gradient", "average_gradients");
}

static void keep(tg_optimizer *o, tg_variable *variable) {
    tg_arena_own_variable(&o->arena, variable);
    TG_PUSH(&o->arena, &o->variables, variable);
}

static void add_zeros(tg_optimizer *o, const char *name, tg_dtype dtype, int rank, const int64_t *dims) {
    name = tg_arena_printf(&o->arena, "%s/%s", o->options.name ? o->options.name : "optimizer", name);
    tg_tensor *zeros = tg_tensor_create(dtype, rank, dims, NULL, &o->arena.allocator, &o->trap.error);
    tg_variable *variable = zeros ? tg_variable_create(zeros, name, &o->trap.error) : NULL;
    tg_tensor_release(zeros);
    keep(o, variable);
}

static void keep_weights(tg_optimizer *o, tg_variable *const *weights) {
    if (o->weight_count < 1 || !weights) tg_throw(&o->trap, TG_INVALID_ARGUMENT, "an optimizer needs weights");
    tg_map seen = {0};
    for (int i = 0; i < o->weight_count; i++) {
        if (!weights[i] || !tg_dtype_is(tg_variable_dtype(weights[i]), TG_FLOAT))
            tg_throw(&o->trap, TG_INVALID_ARGUMENT, "weight %d is not a variable of floats", i);
        void **known = tg_map_at(&o->arena, &seen, (const void *)&weights[i], sizeof(tg_variable *));
        if (*known)
            tg_throw(&o->trap, TG_INVALID_ARGUMENT, "weight \"%s\" is listed twice", tg_variable_name(weights[i]));
        *known = o;
        keep(o, tg_variable_retain(weights[i]));
    }
}

static void fill(void *argument) {
    const request *r = argument;
    tg_optimizer *o = r->optimizer;
    choose_rule(o, r->kind);
    keep_weights(o, r->weights);
    add_zeros(o, "iterations", TG_I64, 0, NULL);
    add_zeros(o, "learning_rate", TG_F32, 0, NULL);
    if (r->kind == TG_ADAM || r->kind == TG_ADAMW) set(o, "iterations", tg_give_variable(tg_optimizer_iterations(o)));
    double rate = is_given(o->options.learning_rate) ? o->options.learning_rate : r->kind == TG_SGD ? 0.01 : 0.001;
    if (tg_optimizer_set_learning_rate(o, rate, &o->trap.error) != TG_OK) tg_rethrow(&o->trap);
    for (int i = 0; i < o->weight_count; i++) {
        const tg_variable *weight = r->weights[i];
        for (int slot = 0; slot < o->slot_count; slot++)
            add_zeros(o, tg_arena_printf(&o->arena, "%s/%s", tg_variable_name(weight), o->slots[slot].name),
                      tg_variable_dtype(weight), tg_variable_rank(weight), tg_variable_dims(weight));
    }
}

tg_optimizer *tg_optimizer_create(tg_optimizer_kind kind, int count, tg_variable *const *weights,
                                  const tg_optimizer_options *options, tg_error *error) {
    tg_optimizer_options given;
    if (tg_options_read(&given, sizeof given, options, error) != TG_OK) return NULL;
    tg_optimizer *o = tg_allocate_zeros(given.allocator, sizeof *o, error);
    if (!o) return NULL;
    tg_arena_init(&o->arena, given.allocator, &o->trap);
    o->options = given;
    o->weight_count = count;
    if (tg_try(&o->trap, fill, &(request){o, kind, weights}) == TG_OK) return o;
    if (error) *error = o->trap.error;
    tg_optimizer_destroy(o);
    return NULL;
}

void tg_optimizer_destroy(tg_optimizer *optimizer) {
    if (!optimizer) return;
    tg_allocator allocator = optimizer->arena.allocator;
    tg_arena_deinit(&optimizer->arena);
    tg_deallocate(&allocator, optimizer, sizeof *optimizer);
}

tg_variable *tg_optimizer_iterations(const tg_optimizer *optimizer) {
    return optimizer ? optimizer->variables.items[optimizer->weight_count] : NULL;
}

tg_variable *tg_optimizer_learning_rate(const tg_optimizer *optimizer) {
    return optimizer ? optimizer->variables.items[optimizer->weight_count + 1] : NULL;
}

tg_status tg_optimizer_set_learning_rate(tg_optimizer *optimizer, double learning_rate, tg_error *error) {
    if (!optimizer) return tg_error_set(error, TG_INVALID_ARGUMENT, "'optimizer' is NULL");
    tg_tensor *rate =
        tg_tensor_create(TG_F32, 0, NULL, &(float){(float)learning_rate}, &optimizer->arena.allocator, error);
    tg_status status = rate ? tg_variable_set(tg_optimizer_learning_rate(optimizer), rate, error) : TG_OUT_OF_MEMORY;
    tg_tensor_release(rate);
    return status;
}

tg_variable *const *tg_optimizer_variables(const tg_optimizer *optimizer, int *out_count) {
    if (out_count) *out_count = optimizer ? optimizer->variables.count : 0;
    return optimizer ? optimizer->variables.items : NULL;
}

/* ---- A step ---- */

typedef struct step {
    tg_graph *graph;
    const tg_optimizer *optimizer;
    tg_value *values; /* room for one for each weight */
} step;

static void make_room(void *argument) {
    step *s = argument;
    tg_graph_expect_argument(s->graph, s->optimizer, "optimizer");
    s->values = TG_NEW(&s->graph->module.arena, tg_value, s->optimizer->weight_count);
}

static tg_value *room_for_values(tg_loc where, tg_graph *graph, const char *call, const tg_optimizer *optimizer) {
    step s = {graph, optimizer, NULL};
    return tg_graph_run(graph, where, call, make_room, &s) ? s.values : NULL;
}

static void refuse_no_gradients(void *graph) {
    tg_fail(&((tg_graph *)graph)->builder, TG_INVALID_ARGUMENT, "no weight has a gradient");
}

static void update(tg_loc where, tg_graph *graph, const tg_optimizer *o, int weight, tg_value gradient) {
    tg_variable *const *slots =
        &o->variables.items[o->weight_count + FIRST_SLOT_AFTER_WEIGHTS + weight * o->slot_count];
    tg_arg arguments[TG_MAX_PARAMETERS] = {tg_give_variable(o->variables.items[weight]), tg_give(gradient),
                                           tg_give_variable(tg_optimizer_learning_rate(o))};
    int count = 3;
    for (int i = 0; i < o->slot_count; i++)
        arguments[count++] = named(o->slots[i].parameter, tg_give_variable(slots[i]));
    for (int i = 0; i < o->settings.count; i++) arguments[count++] = o->settings.items[i];
    tg_graph_apply_several(where, graph, o->op, count, arguments, 0, NULL);
}

void tg_apply_gradients_at(tg_loc where, tg_graph *graph, const tg_optimizer *optimizer, const tg_value *gradients) {
    tg_value *present = room_for_values(where, graph, "apply_gradients", optimizer);
    if (!present) return;
    const tg_optimizer_options *given = &optimizer->options;
    int count = 0;
    for (int i = 0; gradients && i < optimizer->weight_count; i++)
        if (gradients[i])
            present[count++] =
                given->average_across_ranks ? tg_all_reduce_at(where, graph, gradients[i], "mean") : gradients[i];
    if (count == 0) {
        tg_graph_run(graph, where, "apply_gradients", refuse_no_gradients, graph);
        return;
    }
    const tg_value *next = present;
    bool clips = given->clipvalue != 0 || given->clipnorm != 0 || given->global_clipnorm != 0;
    if (clips && tg_apply_at(where, graph, "clip_gradients",
                             TG_ARGS(tg_give_values(count, present), tg_give_float(given->clipvalue),
                                     tg_give_float(given->clipnorm), tg_give_float(given->global_clipnorm)),
                             &next) < 0)
        return;
    for (int i = 0; i < optimizer->weight_count; i++)
        if (gradients[i]) update(where, graph, optimizer, i, *next++);
    tg_graph_apply_several(where, graph, "assign_add",
                           TG_ARGS(tg_give_variable(tg_optimizer_iterations(optimizer)), tg_give_int(1)), 0, NULL);
}

void tg_minimize_at(tg_loc where, tg_graph *graph, const tg_optimizer *optimizer, tg_value loss) {
    tg_value *weights = room_for_values(where, graph, "minimize", optimizer);
    tg_value *gradients = room_for_values(where, graph, "minimize", optimizer);
    if (!gradients) return;
    for (int i = 0; i < optimizer->weight_count; i++)
        weights[i] = tg_read_variable_at(where, graph, optimizer->variables.items[i]);
    tg_gradients_at(where, graph, loss, optimizer->weight_count, weights, gradients);
    tg_apply_gradients_at(where, graph, optimizer, gradients);
}
