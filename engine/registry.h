/* Public ops. Each has one descriptor, and the typed C functions and .tg text both build through it. A builder
 * composes primitives, so an op gets shapes, eager mode and every target for nothing. */
#ifndef TG_ENGINE_REGISTRY_H
#define TG_ENGINE_REGISTRY_H

#include "ir/build.h"
#include "ir/term.h"

/* What a parameter accepts, and the fields of tg_argument that it fills. */
typedef enum tg_parameter_kind {
    TG_TAKES_OPERAND,       /* node. An op's operands share a dtype, which numbers and lists among them take. */
    TG_TAKES_OPERANDS,      /* count, nodes: a list of operands */
    TG_TAKES_TENSOR,        /* node, whose dtype is its own */
    TG_TAKES_TENSORS,       /* count, nodes, is_list: one or several, which may be none, each with its own dtype */
    TG_TAKES_INT,           /* integer */
    TG_TAKES_INTS,          /* count, integers, is_list: one or several */
    TG_TAKES_SIZE,          /* size */
    TG_TAKES_SIZES,         /* count, sizes, is_list: one or several */
    TG_TAKES_PAIRS,         /* count, sizes: in lists of two, or flat */
    TG_TAKES_FLOAT,         /* real */
    TG_TAKES_BOOL,          /* boolean */
    TG_TAKES_DTYPE,         /* dtype */
    TG_TAKES_OPERAND_DTYPE, /* dtype: the one that numbers among the operands take */
    TG_TAKES_STRING,        /* string, count */
    TG_TAKES_CHOICE,        /* integer: the position of a string among the parameter's `choices` */
    TG_TAKES_VARIABLE,      /* variable. If it comes first, the operands take its dtype. */
    TG_TAKES_FUNCTION,      /* function */
    TG_TAKES_TERM,          /* only `term`, for the builder to make sense of */
} tg_parameter_kind;

typedef enum tg_presence { TG_REQUIRED, TG_OPTIONAL, TG_DEFAULTS_TO } tg_presence;

typedef struct tg_parameter {
    const char *name;
    tg_parameter_kind kind;
    tg_presence presence;
    double fallback;     /* the number, bool or dtype that TG_DEFAULTS_TO gives */
    const char *choices; /* as "VALID|SAME" */
} tg_parameter;

enum { TG_MAX_PARAMETERS = 12 };
#define TG_PARAMETERS(...) ((const tg_parameter[]){__VA_ARGS__, {0}})
#define TG_NEEDS(name, kind) {name, TG_TAKES_##kind, TG_REQUIRED, 0, NULL}
#define TG_MAY_TAKE(name, kind) {name, TG_TAKES_##kind, TG_OPTIONAL, 0, NULL}
#define TG_DEFAULTS(name, kind, fallback) {name, TG_TAKES_##kind, TG_DEFAULTS_TO, fallback, NULL}
/* The first choice is the default. */
#define TG_CHOOSES(name, choices) {name, TG_TAKES_CHOICE, TG_DEFAULTS_TO, 0, choices}

typedef struct tg_argument {
    bool present, is_list, boolean;
    int count;
    tg_node *node;
    tg_node *const *nodes;
    int64_t integer;
    const int64_t *integers;
    tg_size size;
    const tg_size *sizes;
    double real;
    tg_dtype dtype;
    const char *string;
    tg_variable *variable;
    const tg_callable *function;
    const tg_term *term; /* as it was written, whatever the kind */
} tg_argument;

typedef struct tg_op tg_op;

typedef struct tg_op_call {
    const tg_op *op;
    tg_argument in[TG_MAX_PARAMETERS]; /* in the order of the parameters */
    tg_nodes results;                  /* for a builder that has several */
} tg_op_call;

struct tg_op {
    const char *name;
    /* Returns the result, or fills call->results and returns NULL. */
    tg_node *(*build)(tg_builder *b, tg_op_call *call);
    const tg_parameter *parameters; /* the last has no name */
    tg_dtype_class dtypes;          /* of the operands */
    tg_primitive primitive;         /* for a builder that serves several ops, or else TG_NO_PRIMITIVE */
};

#define TG_NO_PRIMITIVE TG_OP_COUNT

/* One table for each file of engine/ops/. The last op of a table has no name, and the last family is NULL. */
#define TG_FAMILY(name) extern const tg_op tg_##name##_ops[];
#include "engine/ops/families.def"
#undef TG_FAMILY
extern const tg_op *const tg_op_families[];

/* Throws if there is no such op. */
const tg_op *tg_op_find(tg_builder *b, const char *name);
/* Builds an op from positional arguments followed by keyword ones. Throws on any mistake. */
tg_nodes tg_op_build(tg_builder *b, const tg_op *op, const tg_term *arguments, int count);
/* Its two halves: matching and converting the arguments, and running the builder. */
void tg_op_prepare(tg_builder *b, const tg_op *op, const tg_term *arguments, int count, tg_op_call *out_call);
tg_nodes tg_op_expand(tg_builder *b, const tg_op_call *prepared);
/* Builds an op as a part of another, which takes the blame for its errors and its nodes. */
tg_nodes tg_op_apply(tg_builder *b, const char *name, const tg_term *arguments, int count);

/* As "softmax(logits, axis=-1)". */
void tg_op_print_signature(tg_text *text, const tg_op *op);

#endif
