/* The arguments of a public op, as they were written. The op's descriptor decides what they mean. */
#ifndef TG_IR_TERM_H
#define TG_IR_TERM_H

#include <tengra/variable.h>

#include "ir/graph.h"

typedef TG_LIST(tg_node *) tg_nodes;

/* A user's function, which an op such as while_loop builds wherever it needs it. */
typedef struct tg_callable {
    /* Builds it in b->region, and returns its results. Throws on failure. */
    tg_nodes (*build)(const struct tg_callable *self, tg_builder *b, int count, tg_node *const *arguments);
    /* What a node holds, if the graph is eager, so that control flow can build just the path that is taken; or NULL. */
    const tg_tensor *(*evaluate)(const struct tg_callable *self, tg_node *node);
} tg_callable;

typedef enum tg_term_kind {
    TG_TERM_VALUE,    /* node, adapts */
    TG_TERM_SIZE,     /* size: an integer, or an expression over symbols */
    TG_TERM_NATURAL,  /* natural: an integer beyond i64 */
    TG_TERM_FLOAT,    /* real */
    TG_TERM_COMPLEX,  /* real, imaginary */
    TG_TERM_BOOL,     /* boolean */
    TG_TERM_DTYPE,    /* dtype */
    TG_TERM_STRING,   /* string, which has `count` bytes and then a 0 */
    TG_TERM_LIST,     /* count, items */
    TG_TERM_VARIABLE, /* variable */
    TG_TERM_FUNCTION, /* function */
    TG_TERM_SLICE,    /* items: begin, end and step */
    TG_TERM_ELLIPSIS,
    TG_TERM_NONE,
} tg_term_kind;

typedef struct tg_term {
    tg_term_kind kind;
    int count;
    const char *name; /* of a keyword argument, or NULL */
    tg_node *node;
    tg_size size;
    uint64_t natural;
    double real, imaginary;
    bool boolean;
    bool adapts; /* like a number, it takes the dtype of the other operands */
    tg_dtype dtype;
    const char *string;
    const struct tg_term *items;
    tg_variable *variable;
    const tg_callable *function;
} tg_term;

#endif
