/* Optimizers, with Keras 3's formulas and defaults. All their state is in variables, so a training step is one program:
 *
 *     tg_optimizer *adam = tg_optimizer_create(TG_ADAM, 4, weights, NULL, &error);
 *     tg_minimize(g, adam, loss);
 *     tg_program *step = tg_compile(g, NULL);
 *
 * The update rules are the ops apply_sgd, apply_adam and apply_rmsprop, which tg_apply() reaches too. */
#ifndef TENGRA_OPTIMIZER_H
#define TENGRA_OPTIMIZER_H

#include <tengra/apply.h>

typedef struct tg_optimizer tg_optimizer;

typedef enum tg_optimizer_kind { TG_SGD, TG_ADAM, TG_ADAMW, TG_RMSPROP } tg_optimizer_kind;

/* Asks for 0 in a field whose default is something else. */
#define TG_EXACTLY_ZERO (-0.0)

/* Setting a field that the kind has no use for is an error. */
typedef struct tg_optimizer_options {
    size_t size;
    double learning_rate;  /* 0.01 for SGD, and 0.001 for the others */
    double weight_decay;   /* 0.004 for AdamW */
    double momentum;       /* SGD and RMSprop */
    bool nesterov;         /* SGD */
    double beta_1, beta_2; /* Adam and AdamW: 0.9 and 0.999 */
    bool amsgrad;          /* Adam and AdamW */
    double rho;            /* RMSprop: 0.9 */
    bool centered;         /* RMSprop */
    double epsilon;        /* all but SGD: 1e-7 */
    /* At most one of these limits: on each element, on each gradient's norm, or on the norm of them all. */
    double clipvalue, clipnorm, global_clipnorm;
    bool average_across_ranks; /* before clipping; see distribute.h */
    const char *name;          /* its variables' names start with this, by default "optimizer" */
    const tg_allocator *allocator;
} tg_optimizer_options;

/* For distinct float variables, which it retains. Returns NULL on failure. A program outlives its optimizer. */
TG_API tg_optimizer *tg_optimizer_create(tg_optimizer_kind kind, int count, tg_variable *const *weights,
                                         const tg_optimizer_options *options, tg_error *error);
TG_API void tg_optimizer_destroy(tg_optimizer *optimizer);

/* Builds one step, from a gradient for each weight. A weight whose gradient is NULL stays as it is, but not all may. */
TG_API void tg_apply_gradients_at(tg_loc where, tg_graph *graph, const tg_optimizer *optimizer,
                                  const tg_value *gradients);
#define tg_apply_gradients(...) tg_apply_gradients_at(TG_HERE, __VA_ARGS__)

/* The same, with the gradients of `loss`. */
TG_API void tg_minimize_at(tg_loc where, tg_graph *graph, const tg_optimizer *optimizer, tg_value loss);
#define tg_minimize(...) tg_minimize_at(TG_HERE, __VA_ARGS__)

/* Borrowed: an i64 count of steps, and an f32 scalar, to which a graph may assign a schedule's value. */
TG_API tg_variable *tg_optimizer_iterations(const tg_optimizer *optimizer);
TG_API tg_variable *tg_optimizer_learning_rate(const tg_optimizer *optimizer);
/* Programs that are compiled already use it from their next run. */
TG_API tg_status tg_optimizer_set_learning_rate(tg_optimizer *optimizer, double learning_rate, tg_error *error);

/* Borrowed: what a checkpoint needs. These are the weights, the two above, and then each weight's slots, with names
 * such as "optimizer/iterations" and "optimizer/w1/momentum". */
TG_API tg_variable *const *tg_optimizer_variables(const tg_optimizer *optimizer, int *out_count);

#endif
