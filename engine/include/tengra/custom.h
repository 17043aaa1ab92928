/* Ops from outside the library. Once in a set, one is called by its name like any other: by tg_apply(), by tg_execute()
 * and in .tg text. docs/custom-ops.md has an example of each kind. */
#ifndef TENGRA_CUSTOM_H
#define TENGRA_CUSTOM_H

#include <tengra/apply.h>
#include <tengra/routine.h>

typedef struct tg_custom_parameter {
    const char *name;
    /* TG_ARG_VALUE, TG_ARG_VALUES, TG_ARG_INT, TG_ARG_INTS, TG_ARG_FLOAT, TG_ARG_BOOL, TG_ARG_DTYPE or TG_ARG_STRING */
    tg_arg_kind kind;
    bool optional; /* if it is left out, its kind is TG_ARG_NONE. A kernel has none of these. */
} tg_custom_parameter;

/* Gets one argument for each parameter, of that kind, and a graph that is valid only during the call. Any size may be
 * symbolic, even in eager mode. It reports a mistake with tg_graph_fail() or an assertion. */
typedef void tg_op_builder(tg_graph *graph, void *user, const tg_arg *arguments);

typedef struct tg_custom_op {
    size_t size;
    const char *name;
    const tg_custom_parameter *parameters; /* at most 12, and then one with no name */
    /* Without a kernel it builds the op from others, and passes each result to tg_yield(). With one it is the shape
     * rule, and describes each result to tg_declare_result(). */
    tg_op_builder *build;
    void *user; /* must outlive the set */

    /* Its inputs are the values, and each float as an f64 scalar. Its integers are the ints, bools and dtypes, and its
     * strings the strings. All are in the order of the parameters, with lists laid end to end. */
    tg_routine *kernel;
    const char *symbol; /* the kernel's name in C, by which a compiled library calls it */
    bool has_effect;    /* it runs though nothing uses its results, and in order with other effects */
} tg_custom_op;

/* Threads may share a set while none adds to it. Whatever is given one keeps a reference. NULL on failure. */
TG_API tg_op_set *tg_op_set_create(const tg_allocator *allocator, tg_error *error);
TG_API tg_op_set *tg_op_set_retain(tg_op_set *set);
TG_API void tg_op_set_release(tg_op_set *set);

/* Copies the description. No other op may have its name. */
TG_API tg_status tg_op_set_add(tg_op_set *set, const tg_custom_op *op, tg_error *error);
/* The name of each op in turn, and then NULL. */
TG_API const char *tg_op_set_name(const tg_op_set *set, int index);

/* Calls the tengra_add_ops() of a shared object, which stays loaded until the process ends. */
TG_API tg_status tg_op_set_load(tg_op_set *set, const char *path, tg_error *error);
/* For such an object to define. */
TG_API tg_status tengra_add_ops(tg_op_set *set, tg_error *error);

/* Adds a result to the kernel whose shape rule is running. A size that is a negative constant is the kernel's to
 * decide, and those with the same number must be equal. */
TG_API void tg_declare_result_at(tg_loc where, tg_graph *graph, tg_dtype dtype, tg_ints shape);
#define tg_declare_result(...) tg_declare_result_at(TG_HERE, __VA_ARGS__)

#endif
