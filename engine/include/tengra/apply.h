/* What ops take, and calling any op by its name. The typed functions of ops.h are short for this call, which also
 * reaches the arguments that they leave at their defaults, and is what a binding for another language needs. */
#ifndef TENGRA_APPLY_H
#define TENGRA_APPLY_H

#include <tengra/graph.h>
#include <tengra/variable.h>

/* A list of axes or sizes, read during the call that takes it:
 *     TG_INTS(-1, 784)    these numbers;
 *     TG_INTS_OF(value)   the elements of an integer value that follows from constants and tg_shape_of();
 *     TG_NO_INTS          an empty list, such as a scalar's shape;
 *     TG_DEFAULT_INTS     the op's default, and TG_ALL_AXES says the same for a reduction. */
typedef struct tg_ints {
    int count; /* of `items`; or TG_INTS_ARE_DEFAULT, or TG_INTS_ARE_VALUE */
    const int64_t *items;
    tg_value value;
} tg_ints;

enum { TG_INTS_ARE_DEFAULT = -1, TG_INTS_ARE_VALUE = -2 };

#ifdef __cplusplus
#include <initializer_list>
inline tg_ints tg_ints_from_list(std::initializer_list<int64_t> list) { return {int(list.size()), list.begin(), NULL}; }
#define TG_INTS(...) tg_ints_from_list({__VA_ARGS__})
#define TG_MAKE_INTS(count, items, value) (tg_ints{count, items, value})
#else
#define TG_INTS(...) \
    TG_MAKE_INTS((int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), ((const int64_t[]){__VA_ARGS__}), NULL)
#define TG_MAKE_INTS(count, items, value) ((tg_ints){count, items, value})
#endif
#define TG_INTS_OF(value) TG_MAKE_INTS(TG_INTS_ARE_VALUE, NULL, value)
#define TG_NO_INTS TG_MAKE_INTS(0, NULL, NULL)
#define TG_DEFAULT_INTS TG_MAKE_INTS(TG_INTS_ARE_DEFAULT, NULL, NULL)
#define TG_ALL_AXES TG_DEFAULT_INTS

/* Builds a branch, a loop's body or the like from `count` arguments, and passes each of its results to tg_yield().
 * It may use any value made so far. What it makes is not usable outside. */
typedef void tg_body(tg_graph *graph, void *user, int count, const tg_value *arguments);

TG_API void tg_yield_at(tg_loc where, tg_graph *graph, tg_value result);
#define tg_yield(...) tg_yield_at(TG_HERE, __VA_ARGS__)

typedef enum tg_arg_kind {
    TG_ARG_NONE,     /* the parameter's default; in an index, a new axis */
    TG_ARG_VALUE,    /* value */
    TG_ARG_TENSOR,   /* tensor, which is a constant to a graph */
    TG_ARG_ARRAY,    /* tensor, which like a list of numbers takes the dtype of the other operands if there are any */
    TG_ARG_VARIABLE, /* variable; where the op takes a tensor, what the variable holds now */
    TG_ARG_INT,      /* integer */
    TG_ARG_UINT,     /* natural, for what `integer` cannot hold */
    TG_ARG_FLOAT,    /* real */
    TG_ARG_COMPLEX,  /* parts: real and imaginary */
    TG_ARG_BOOL,     /* boolean */
    TG_ARG_DTYPE,    /* dtype */
    TG_ARG_STRING,   /* `count` bytes at chars */
    TG_ARG_LIST,     /* `count` items */
    TG_ARG_INTS,     /* `count` integers: short for a list */
    TG_ARG_VALUES,   /* `count` values: likewise */
    TG_ARG_SLICE,    /* items: begin, end and step, each of which may be TG_ARG_NONE */
    TG_ARG_ELLIPSIS, /* in an index, all the axes that it does not name */
    TG_ARG_BODY      /* body */
} tg_arg_kind;

/* One argument. All that it points to is read during the call that takes it. */
typedef struct tg_arg {
    tg_arg_kind kind;
    int count;
    const char *name; /* of a keyword argument, or NULL */
    union {
        tg_value value;
        tg_tensor *tensor;
        tg_variable *variable;
        int64_t integer;
        uint64_t natural;
        double real, parts[2];
        bool boolean;
        tg_dtype dtype;
        const char *chars;
        const struct tg_arg *items;
        const int64_t *integers;
        const tg_value *values;
        struct {
            tg_body *build;
            void *user;
        } body;
    } as;
} tg_arg;

/* Builds an op from positional arguments followed by keyword ones, as docs/ops.md spells them. Returns how many results
 * it has, or -1 on failure. The array belongs to the graph. */
TG_API int tg_apply_at(tg_loc where, tg_graph *graph, const char *op, int count, const tg_arg *arguments,
                       const tg_value **out_results);
#define tg_apply(...) tg_apply_at(TG_HERE, __VA_ARGS__)

/* The name of each op in turn, and then NULL. */
TG_API const char *tg_op_name(int index);
/* Writes as snprintf would: a line with the signature, as "softmax(logits, axis=-1)", and one for each parameter.
 * Returns the length of the whole text, or 0 on failure. `custom_ops` may be NULL. */
TG_API size_t tg_op_describe(const char *name, tg_op_set *custom_ops, char *buffer, size_t capacity, tg_error *error);

#endif
