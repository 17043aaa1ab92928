/* Nested lists as a ragged value. They are taken apart one depth at a time, and an array among them counts as the lists
 * that it would print as. */
#include "engine/arguments.h"
#include "engine/ops/ragged.h"
#include "engine/typed.h"

/* Neighbours at one depth: `count` terms, or else the slices of a tensor along its axis 0. */
typedef struct run {
    const tg_term *terms;
    int count;
    tg_term tensor;
} run;
typedef TG_LIST(run) runs;
typedef TG_LIST(tg_term) terms;

typedef struct depths {
    int of_scalars; /* or -1 if there is none */
    int deepest;
} depths;

static void measure(tg_builder *b, const tg_term *term, int depth, depths *found) {
    if (depth > TG_MAX_RANK) tg_fail(b, TG_UNSUPPORTED, "the lists nest more than %d deep", TG_MAX_RANK);
    bool holds_scalars = term->kind != TG_TERM_LIST;
    if (term->kind == TG_TERM_VALUE) {
        if (tg_layout_of(term->node) != TG_DENSE) tg_reject(b, "the lists may hold only dense tensors");
        depth += tg_rank_of(term->node);
        holds_scalars = tg_shape_static_elements(&term->node->type.shape) != 0;
    }
    found->deepest = (int)tg_max(found->deepest, depth + (term->kind == TG_TERM_LIST));
    for (int i = 0; term->kind == TG_TERM_LIST && i < term->count; i++) measure(b, &term->items[i], depth + 1, found);
    if (!holds_scalars) return;
    if (found->of_scalars >= 0 && found->of_scalars != depth)
        tg_reject(b, "all scalars must be nested equally deep, not %d and %d", found->of_scalars, depth);
    found->of_scalars = depth;
}

static run run_within(const tg_term *term) {
    return term->kind == TG_TERM_LIST ? (run){.terms = term->items, .count = term->count} : (run){.tensor = *term};
}

static int64_t length_of(tg_builder *b, const run *r) {
    return r->tensor.node ? tg_static_size(b, tg_dim_of(r->tensor.node, 0), "the length of a row") : r->count;
}

typedef TG_LIST(int64_t) integers;

static void add_row(tg_builder *b, integers *splits, int64_t length) {
    int64_t limit = splits->items[splits->count - 1] + length;
    TG_PUSH(&b->module->arena, splits, limit);
}

/* Goes one depth down, and gives the splits that lead there. */
static tg_node *descend(tg_builder *b, runs *level) {
    tg_arena *arena = &b->module->arena;
    runs next = {0};
    integers splits = {0};
    TG_PUSH(arena, &splits, 0);
    for (int i = 0; i < level->count; i++) {
        run r = level->items[i];
        for (int j = 0; j < r.count; j++) {
            run inner = run_within(&r.terms[j]);
            add_row(b, &splits, length_of(b, &inner));
            TG_PUSH(arena, &next, inner);
        }
        if (!r.tensor.node || length_of(b, &r) == 0) continue;
        int64_t width = tg_static_size(b, tg_dim_of(r.tensor.node, 1), "the length of a row");
        for (int64_t rows = length_of(b, &r); rows > 0; rows--) add_row(b, &splits, width);
        r.tensor.node = tg_compose_merge_axes(b, r.tensor.node, 0, 2);
        TG_PUSH(arena, &next, r);
    }
    *level = next;
    int64_t count = splits.count;
    tg_tensor *tensor =
        tg_arena_own_tensor(arena, tg_tensor_allocate(TG_I64, 1, &count, &arena->allocator, &arena->trap->error));
    for (int i = 0; i < splits.count; i++) ((int64_t *)tg_tensor_data(tensor))[i] = splits.items[i];
    return tg_build_constant(b, tensor);
}

static tg_term list_of(terms items) {
    return (tg_term){.kind = TG_TERM_LIST, .count = items.count, .items = items.items};
}

/* One piece for each tensor, and one for all the terms between two. */
static terms pieces_of(tg_builder *b, runs level) {
    tg_arena *arena = &b->module->arena;
    terms pieces = {0}, pending = {0};
    for (int i = 0; i < level.count; i++) {
        const run *r = &level.items[i];
        for (int j = 0; j < r->count; j++) TG_PUSH(arena, &pending, r->terms[j]);
        if (!r->tensor.node || length_of(b, r) == 0) continue;
        if (pending.count) TG_PUSH(arena, &pieces, list_of(pending));
        TG_PUSH(arena, &pieces, r->tensor);
        pending = (terms){0};
    }
    if (pending.count || !pieces.count) TG_PUSH(arena, &pieces, list_of(pending));
    return pieces;
}

/* By way of the ops that settle dtypes. */
static tg_node *apply(tg_builder *b, const char *op, tg_term first, tg_term second) {
    return tg_op_apply(b, op, (tg_term[]){first, second}, 2).items[0];
}

static tg_node *join(tg_builder *b, terms pieces, const tg_argument *dtype) {
    for (int i = 0; dtype->present && i < pieces.count; i++) {
        pieces.items[i].name = NULL;
        tg_node *x = apply(b, "constant", pieces.items[i], (tg_term){.kind = TG_TERM_DTYPE, .dtype = dtype->dtype});
        pieces.items[i] = (tg_term){.kind = TG_TERM_VALUE, .node = x};
    }
    if (pieces.count == 1) return tg_term_to_tensor(b, "pylist", pieces.items, NULL);
    return apply(b, "concat", list_of(pieces), (tg_term){.kind = TG_TERM_SIZE, .size = tg_fixed_size(b, 0)});
}

enum { PYLIST, DTYPE, RAGGED_RANK, INNER_SHAPE };

static int choose_ragged_rank(tg_builder *b, const tg_argument *in) {
    depths found = {-1, 0};
    measure(b, in[PYLIST].term, 0, &found);
    int scalars = found.of_scalars, inner_rank = in[INNER_SHAPE].count;
    if (scalars >= 0 && found.deepest > scalars) tg_reject(b, "an empty list is nested deeper than the scalars");
    int64_t rank = in[RAGGED_RANK].present ? in[RAGGED_RANK].integer
                   : scalars < 0           ? found.deepest - 1
                                           : tg_max(0, scalars - 1 - inner_rank);
    if (rank < 0 || rank >= TG_MAX_RANK || (scalars >= 0 && rank >= tg_max(scalars, 1)))
        tg_reject(b, "lists that nest %d deep cannot have a ragged_rank of %L", found.deepest, rank);
    return (int)rank;
}

static bool fits_i32(tg_builder *b, const tg_term *term) {
    if (term->kind == TG_TERM_VALUE)
        return term->adapts && tg_dtype_is(term->node->type.dtype, TG_INTEGER) &&
               tg_elements_within(b, term->node, tg_fixed_size(b, INT32_MIN), tg_fixed_size(b, INT32_MAX));
    for (int i = 0; term->kind == TG_TERM_LIST && i < term->count; i++)
        if (!fits_i32(b, &term->items[i])) return false;
    return term->kind != TG_TERM_SIZE || (term->size->lowest >= INT32_MIN && term->size->highest <= INT32_MAX);
}

static tg_node *with_inner_shape(tg_builder *b, tg_node *values, const tg_argument *inner) {
    tg_shape shape = {1, {tg_dim_of(values, 0)}}, given = tg_checked_shape(b, inner->count, inner->sizes);
    tg_append_dims(b, &shape, &given, 0, given.rank);
    if (tg_size_is(shape.dims[0], 0)) return tg_build_reshape(b, values, &shape);
    tg_require_shape(b, values, "the innermost values", &shape);
    return values;
}

static tg_node *ragged_constant(tg_builder *b, tg_op_call *c) {
    const tg_term *whole = c->in[PYLIST].term;
    int ragged_rank = choose_ragged_rank(b, c->in);
    terms pieces = {0};
    TG_PUSH(&b->module->arena, &pieces, *whole);
    runs level = {0};
    TG_PUSH(&b->module->arena, &level, run_within(whole));
    tg_node *splits[TG_MAX_RANK];
    for (int i = 0; i < ragged_rank; i++) splits[i] = descend(b, &level);
    tg_node *x = join(b, ragged_rank ? pieces_of(b, level) : pieces, &c->in[DTYPE]);
    bool lists_numbers = ragged_rank > 0 && tg_rank_of(x) == 1 && !c->in[DTYPE].present;
    if (lists_numbers && x->type.dtype == TG_I64 && fits_i32(b, whole)) x = tg_build_cast(b, x, TG_I32);
    if (c->in[INNER_SHAPE].present && tg_rank_of(x) > 0) x = with_inner_shape(b, x, &c->in[INNER_SHAPE]);
    while (ragged_rank-- > 0) x = tg_build_ragged(b, x, splits[ragged_rank], NULL);
    return x;
}

const tg_op tg_ragged_constant_ops[] = {
    {"ragged_constant", ragged_constant,
     TG_PARAMETERS(TG_NEEDS("pylist", TERM), TG_MAY_TAKE("dtype", DTYPE), TG_MAY_TAKE("ragged_rank", INT),
                   TG_MAY_TAKE("inner_shape", SIZES)),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {0},
};

tg_value tg_ragged_constant_at(tg_loc where, tg_graph *graph, tg_arg lists, tg_dtype dtype) {
    return TG_APPLY(where, graph, "ragged_constant", lists, tg_give_dtype(dtype));
}
