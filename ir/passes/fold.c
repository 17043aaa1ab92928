/* Computes at compile time what follows from sizes or from constants. A constant never grows much by folding, and a
 * view of a large one stays a view, which costs a kernel nothing. Quantised weights stay narrow. */
#include "ir/eval/eval.h"
#include "ir/passes/simplify.h"

enum { SMALL_ELEMENTS = 32, LARGEST_FOLDED_VIEW = 256, MAX_VIEW_DEPTH = 4, MAX_MULTIPLICATIONS = 1 << 24 };

static tg_node *constant_from_known(tg_rewriter *r, const tg_node *node, int count) {
    tg_arena *arena = r->scratch;
    int64_t dims[TG_MAX_RANK];
    tg_shape_to_dims(&node->type.shape, dims);
    tg_tensor *tensor = tg_arena_own_tensor(arena, tg_tensor_allocate(node->type.dtype, node->type.shape.rank, dims,
                                                                      &arena->allocator, &arena->trap->error));
    for (int i = 0; i < count; i++)
        tg_number_store(node->type.dtype, tg_tensor_data(tensor), i, (tg_number){.i = node->known[i]->value});
    return tg_simplified_constant(r, tensor);
}

/* A kernel does better with a broadcast or an iota than with a table of its values. */
tg_node *tg_fold_known(tg_rewriter *r, tg_node *node) {
    if (!node->known_is_exact || node->op == TG_OP_CONSTANT) return NULL;
    int count = (int)tg_shape_static_elements(&node->type.shape);
    if ((node->op == TG_OP_BROADCAST || node->op == TG_OP_IOTA) && count > 1) return NULL;
    bool is_constant = true;
    for (int i = 0; i < count; i++) is_constant &= tg_size_is_constant(node->known[i]);
    if (is_constant) return constant_from_known(r, node, count);
    if (node->op == TG_OP_SIZE) return NULL;
    tg_node sizes = {.op = TG_OP_SIZE, .type.shape = node->type.shape, .size_count = count, .sizes = node->known};
    return tg_simplified_cast(r, tg_simplified(r, &sizes), node->type.dtype);
}

/* What it takes to compute a node from constants and from views of them. */
typedef struct cost {
    int64_t stored_elements;  /* in those constants */
    int64_t largest_elements; /* of any tensor on the way */
} cost;

static bool measure(const tg_node *node, int depth, cost *total) {
    int64_t elements = tg_shape_static_elements(&node->type.shape);
    if (elements < 0) return false;
    total->largest_elements = tg_max(total->largest_elements, elements);
    if (node->op == TG_OP_CONSTANT) {
        total->stored_elements += elements;
        return true;
    }
    /* Each user of a concat would walk all its parts, so that is not looked into. */
    bool is_thin_view = (tg_node_is(node, TG_VIEW) && node->op != TG_OP_CONCAT) || node->op == TG_OP_IOTA ||
                        tg_node_widens_integers(node);
    if (depth > MAX_VIEW_DEPTH || (depth > 0 && !is_thin_view)) return false;
    for (int i = 0; i < node->size_count; i++)
        if (!tg_size_is_constant(node->sizes[i])) return false;
    for (int i = 0; i < node->in_count; i++)
        if (!measure(node->in[i], depth + 1, total)) return false;
    return true;
}

static bool is_worth_folding(const tg_node *node) {
    cost total = {0};
    if (node->in_count == 0 || tg_node_is(node, TG_EFFECT) || !measure(node, 0, &total)) return false;
    if (node->op == TG_OP_BROADCAST && total.largest_elements > total.stored_elements) return false;
    if ((tg_node_is(node, TG_VIEW) || tg_node_widens_integers(node)) && total.stored_elements > LARGEST_FOLDED_VIEW)
        return false;
    if (node->op == TG_OP_CONTRACT) {
        int64_t inner = node->in[1]->type.shape.dims[node->ints[0]]->value;
        if (inner > MAX_MULTIPLICATIONS / tg_max(tg_shape_static_elements(&node->type.shape), 1)) return false;
    }
    return total.largest_elements <= tg_max(total.stored_elements, SMALL_ELEMENTS);
}

/* The arena owns the result. */
static tg_tensor *evaluate(tg_arena *arena, const tg_node *node) {
    tg_tensor *result, **operands = TG_NEW(arena, tg_tensor *, node->in_count);
    for (int i = 0; i < node->in_count; i++) operands[i] = evaluate(arena, node->in[i]);
    tg_eval_node(&(tg_evaluator){.trap = arena->trap, .allocator = &arena->allocator}, node, operands, &result);
    return tg_arena_own_tensor(arena, result);
}

tg_node *tg_fold_constants(tg_rewriter *r, tg_node *node) {
    if (!is_worth_folding(node)) return NULL;
    tg_arena *temporaries = tg_arena_child(r->scratch);
    tg_node *constant = tg_simplified_constant(r, evaluate(temporaries, node));
    tg_arena_deinit(temporaries);
    return constant;
}
