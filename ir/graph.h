/* The graph of primitives. A module owns regions; a region is a list of typed, immutable nodes in which operands come
 * before their users. A node is the value that it computes. One that has several results is read through `result`
 * nodes, and one that owns regions passes them all that they use as operands. */
#ifndef TG_IR_GRAPH_H
#define TG_IR_GRAPH_H

#include <tengra/variable.h>

#include <tengra/routine.h>

#include "ir/type.h"

typedef enum tg_primitive {
#define TG_PRIMITIVE(id, ...) TG_OP_##id,
#define TG_ELEMENTWISE(id, ...) TG_OP_##id,
#include "ir/primitives.def"
#undef TG_PRIMITIVE
#undef TG_ELEMENTWISE
    TG_OP_COUNT
} tg_primitive;

typedef enum tg_primitive_flag {
    TG_IS_ELEMENTWISE = 1 << 0,
    TG_VIEW = 1 << 1,
    TG_REDUCTION = 1 << 2,
    TG_EFFECT = 1 << 3, /* has no value, and is kept though nothing uses it */
    TG_SEVERAL_RESULTS = 1 << 4,
    TG_COMMUTES = 1 << 5,
    TG_COMPARES = 1 << 6,    /* gives bool */
    TG_GIVEN_DTYPE = 1 << 7, /* the result's dtype is an attribute, not inferred */
    TG_GIVEN_SHAPE = 1 << 8,
    TG_COMBINES = 1 << 9, /* ints[0] is the primitive that combines elements, and the named ints follow it */
    TG_SEGMENTED = 1 << 10,
    TG_COMPOUND = 1 << 11,
} tg_primitive_flag;

typedef struct tg_primitive_info {
    const char *name;
    int operand_count; /* -1 if it varies */
    unsigned flags;
    const char *ints_name, *sizes_name; /* NULL where it takes none */
    tg_dtype_class dtypes;
    int cycles;
} tg_primitive_info;

enum { TG_MOST_ELEMENTWISE_OPERANDS = 4 };

extern const tg_primitive_info tg_primitives[TG_OP_COUNT];

/* What a reduction or a contraction starts from, given the dtype of its elements. */
tg_number tg_reduction_identity(tg_primitive op, tg_dtype dtype);

/* The elementwise primitive with which reduce_sum, reduce_prod, reduce_max or reduce_min takes in an element. */
tg_primitive tg_reduction_combiner(tg_primitive op);
/* The reverse. */
tg_primitive tg_combiner_reduction(tg_primitive combiner);
/* The combiner of a scatter that keeps only the newer element. */
#define TG_REPLACE TG_OP_SELECT

typedef enum tg_relation {
    TG_EQUAL,
    TG_AT_MOST,
    TG_BROADCASTS_TO, /* equal, or the left one is 1 */
} tg_relation;

/* What the user wrote to make a node. The strings live as long as the module, and any may be NULL. */
typedef struct tg_origin {
    const char *place; /* "mlp.c:12", "model.tg:3:9" or "model.onnx: node 'dense/MatMul'" */
    const char *op;    /* the public op */
    bool is_gradient;  /* of that op */
} tg_origin;

/* An op and its gradient count as one. */
bool tg_is_same_op(const tg_origin *a, const tg_origin *b);

typedef struct tg_node tg_node;
typedef struct tg_region tg_region;
typedef struct tg_region_frame tg_region_frame;

/* A symbol that a node gives its value: the size of an axis of one of its results, unless the node is a `bind`. */
typedef struct tg_binding {
    tg_size symbol;
    int result, axis;
} tg_binding;

struct tg_pullback;
typedef tg_node *tg_gradient_rule(const struct tg_pullback *p);

struct tg_node {
    tg_primitive op;
    tg_type type;
    tg_node *const *in;
    int in_count;

    /* Attributes: primitives.def says what they mean. */
    int int_count, size_count, region_count, string_count;
    const int64_t *ints;
    const tg_size *sizes;
    const char *text;
    tg_tensor *tensor;
    tg_region *const *regions;
    tg_gradient_rule *rule; /* of a mark */
    tg_variable *variable;  /* that a mark is a read of */
    const tg_bytes *strings;
    tg_routine *routine; /* found by its name, if it is not given */
    const tg_dtype
        *seen_as; /* by the routine: each operand and then each result, where tg_split_pairs() changed them */

    /* Of a node that has several results. A size that is a symbol which is not yet bound is bound by this node. Where
     * the shape rule infers the types, any that are given only name the new symbols. */
    const tg_type *results;
    int result_count;

    /* Set by tg_node_add(). */
    int binding_count;
    const tg_binding *bindings;
    tg_region *region;
    int id; /* its position in the region, so passes keep what they know in arrays */
    tg_origin origin;
    const tg_size *known; /* the elements of a small integer or bool tensor that follows from sizes; or NULL */
    bool known_is_exact;  /* false if huge sizes would make the tensor wrap, so that `known` only serves as a shape */
};

static inline bool tg_node_is(const tg_node *node, unsigned flags) { return tg_primitives[node->op].flags & flags; }
static inline bool tg_node_widens_integers(const tg_node *node) {
    return node->op == TG_OP_CAST && tg_dtype_is(node->type.dtype, TG_INTEGER) &&
           tg_dtype_size(node->type.dtype) > tg_dtype_size(node->in[0]->type.dtype);
}
static inline bool tg_node_widens_halves(const tg_node *node) {
    return node->op == TG_OP_CAST && node->type.dtype == TG_F32 && tg_dtype_is_half(node->in[0]->type.dtype);
}
static inline bool tg_node_rounds_to_halves(const tg_node *node) {
    return node->op == TG_OP_CAST && node->in[0]->type.dtype == TG_F32 && tg_dtype_is_half(node->type.dtype);
}
static inline bool tg_contraction_is_exact(const tg_node *node) { return node->size_count > 0; }
/* True for require, check and a call of a routine with an effect, and for a node whose regions hold one of those. */
bool tg_node_has_effect(const tg_node *node);

typedef struct tg_region_output {
    const char *name; /* NULL outside the main region */
    tg_node *value;
} tg_region_output;

struct tg_region {
    const tg_region *parent; /* what it has required of sizes holds here too */
    int depth;
    tg_region_frame *frame; /* while it is being built, and may use the nodes around it: see capture.h */
    TG_LIST(tg_node *) nodes;
    TG_LIST(tg_node *) inputs;
    TG_LIST(tg_region_output) outputs;
    tg_map input_names, output_names;
    bool has_effect;
    TG_LIST(tg_node *) requirements;
    tg_map binders;  /* symbol -> the node that binds it, for the nodes after it and the regions that they own */
    tg_map bound;    /* element of a node -> the symbol that has its value */
    tg_map required; /* so that nothing is required twice */
    tg_map merged;   /* symbol -> the size that it is required to equal, which later nodes use in its place */
};

/* A variable that the module uses: see state.h. It has been assigned if its two nodes differ. */
typedef struct tg_variable_use {
    tg_variable *variable; /* retained by the module */
    tg_node *input;        /* of the main region: what it holds when a run starts */
    tg_node *current;      /* what it holds after the main region's last node */
} tg_variable_use;

/* Knows the call that a module is being built for, where a size decides a rank, an axis or a count of results. */
typedef struct tg_specializer {
    /* Gives the size's value, and notes that the module serves only calls in which it has that value or, with
     * `only_if_one`, in which it is 1 or is not alike. Throws if the size cannot be known before a run. */
    int64_t (*pin)(struct tg_specializer *self, tg_size size, bool only_if_one, const char *what);
} tg_specializer;

/* What a copy of a module has in place of `variables`: see ports.h. The first `assigned_count` have an output. */
typedef struct tg_variable_ports {
    tg_variable **variables;
    int count, assigned_count;
    const bool *in_place; /* by tg_plan_memory(): which outputs may be given the memory of their inputs */
} tg_variable_ports;

/* A port of the main region that is a dense part of a ragged or sparse value: see compound.h. */
typedef struct tg_part_port {
    const char *name, *whole_name, *whole_type;
    bool is_output;
} tg_part_port;

typedef struct tg_routine_info {
    tg_routine *routine;
    bool has_effect;
} tg_routine_info;

/* Must not move once it is initialised. */
typedef struct tg_module {
    tg_arena arena;
    tg_sizes sizes;
    tg_region *main;
    const struct tg_op_set *custom_ops; /* or NULL, as is the next */
    const tg_map *custom_routines;      /* symbol -> tg_routine_info */
    const tg_region
        *unsplit; /* once pairs are split, what `main` was before: its ports have the dtypes that users see */
    tg_specializer *specializer;        /* or NULL */
    TG_LIST(tg_variable_use) variables; /* in the order of first use */
    tg_map variable_indices;
    tg_variable_ports variable_ports;
    TG_LIST(tg_part_port) part_ports;
} tg_module;

/* May throw, and tg_module_deinit() is safe if it did. */
void tg_module_init(tg_module *module, const tg_allocator *allocator, tg_trap *trap);
void tg_module_deinit(tg_module *module);
/* Throws if regions nest too deeply for passes to recurse through them. */
tg_region *tg_region_create(tg_module *module, const tg_region *parent);

/* Where new nodes go, and whom to blame for them. */
typedef struct tg_builder {
    tg_module *module;
    tg_region *region;
    tg_origin origin;
} tg_builder;

/* Appends a node with the op, operands and attributes of `proto`, which are copied (the tensor is retained). Its shape
 * rule validates them all and infers the type. What the rule can refute is thrown, and what it cannot prove is
 * required at run time, by nodes that go first. Never folds, but gives an earlier `require` in place of its repeat.
 * An operand from a region around b->region is captured, as is an output. */
tg_node *tg_node_add(tg_builder *b, const tg_node *proto) __attribute__((returns_nonnull));
/* Throws if the name is taken. */
void tg_region_add_output(tg_builder *b, const char *name, tg_node *value);

/* Throws "PLACE: OP: message". */
_Noreturn void tg_fail(tg_builder *b, tg_status status, const char *format, ...) TG_PRINTF(3);

/* Makes sure that `left` and `right` stand in the relation: by proof, by throwing now, or by a `require` node. In the
 * message, %T takes a `const tg_type *`, %S a tg_size, %s a string and %d an int. A failure at run time shows the
 * actual sizes. The node's text starts with the origin, as tg_fail()'s does. */
void tg_require(tg_builder *b, tg_size left, tg_relation relation, tg_size right, const char *format, ...);

/* Whether the relation can be proved, or has been required, in the builder's region. */
bool tg_holds(tg_builder *b, tg_size left, tg_relation relation, tg_size right);
/* With each merged symbol replaced by the size that it is required to equal. */
tg_size tg_merged_size(tg_builder *b, tg_size size);
tg_shape tg_merged_shape(tg_builder *b, const tg_shape *shape);

/* The node of `region`, or of one around it, that binds the symbol; or NULL. */
const tg_node *tg_binder_of(const tg_region *region, tg_size symbol);
/* Whether every symbol of `size` has one; and whether those all come before `node`. */
bool tg_is_bound(const tg_region *region, tg_size size);
bool tg_is_bound_before(const tg_node *node, tg_size size);
/* The size of an axis of a program's input is a number, or a symbol plus a number, as row splits have `batch + 1`.
 * `symbol` is NULL if the size is neither or has none. */
typedef struct tg_input_size {
    tg_size symbol;
    int64_t number;
} tg_input_size;
tg_input_size tg_input_size_of(tg_size size);
/* Whether such an axis can have size `actual`. Gives its symbol a value, if that is still negative. */
bool tg_match_input_size(tg_size size, int64_t actual, int64_t *symbols);
/* Whether the sizes follow from those of the program's inputs. */
bool tg_follows_from_inputs(const tg_region *region, const tg_size *sizes, int count);
/* As tg_size_all_symbols(), for the node's sizes and types, but not its regions. */
bool tg_node_all_symbols(const tg_node *node, bool (*test)(void *user, tg_size symbol), void *user);

/* Throws TG_INTERNAL unless the module is well formed and each node has the type that its shape rule gives. */
void tg_verify(tg_module *module);

#endif
