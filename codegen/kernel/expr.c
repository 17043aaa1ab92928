#include "codegen/kernel/expr.h"

static void add_loaded_sources(tg_arena *arena, struct tg_expr_node *expr, tg_size index) {
    if (index->kind == TG_SIZE_LOADED) TG_PUSH(arena, &expr->needs, (tg_expr)index->source);
    for (int i = 0; i < index->count; i++) add_loaded_sources(arena, expr, index->args[i]);
}

tg_expr tg_expr_intern(tg_exprs *exprs, const struct tg_expr_node *proto) {
    tg_arena *arena = exprs->sizes->arena;
    void **place = tg_map_at(arena, &exprs->interned, proto, offsetof(struct tg_expr_node, axes));
    if (*place) return *place;

    struct tg_expr_node *expr = *place = tg_arena_copy(arena, proto, sizeof *proto);
    expr->axes = 0;
    expr->needs.items = NULL;
    expr->needs.count = 0;
    for (int i = 0; i < TG_COUNT(expr->in) && expr->in[i]; i++) {
        expr->axes |= expr->in[i]->axes;
        TG_PUSH(arena, &expr->needs, expr->in[i]);
    }
    if (expr->kind == TG_EXPR_REDUCE) {
        expr->axes &= ~expr->index->axes;
    } else if (expr->index) {
        expr->axes |= expr->index->axes;
        add_loaded_sources(arena, expr, expr->index);
    }
    return expr;
}

tg_expr tg_expr_number(tg_exprs *exprs, tg_dtype dtype, tg_number number) {
    return tg_expr_intern(exprs, &(struct tg_expr_node){.kind = TG_EXPR_NUMBER, .dtype = dtype, .number = number});
}

tg_expr tg_expr_index(tg_exprs *exprs, tg_size index) {
    if (tg_size_is_constant(index)) return tg_expr_number(exprs, TG_I64, (tg_number){.i = index->value});
    return tg_expr_intern(exprs, &(struct tg_expr_node){.kind = TG_EXPR_INDEX, .dtype = TG_I64, .index = index});
}

static tg_expr make_op(tg_exprs *exprs, tg_primitive op, tg_dtype dtype, tg_expr x, tg_expr y, tg_expr z) {
    return tg_expr_intern(exprs, &(struct tg_expr_node){.kind = TG_EXPR_OP, .op = op, .dtype = dtype, .in = {x, y, z}});
}

tg_expr tg_expr_cast(tg_exprs *exprs, tg_expr x, tg_dtype dtype) {
    return x->dtype == dtype ? x : make_op(exprs, TG_OP_CAST, dtype, x, NULL, NULL);
}

tg_expr tg_expr_binary(tg_exprs *exprs, tg_primitive op, tg_expr x, tg_expr y) {
    return make_op(exprs, op, tg_primitives[op].flags & TG_COMPARES ? TG_BOOL : x->dtype, x, y, NULL);
}

tg_expr tg_expr_and(tg_exprs *exprs, tg_expr x, tg_expr y) {
    if (!x || x == y) return y;
    return y ? tg_expr_binary(exprs, TG_OP_AND, x, y) : x;
}

tg_expr tg_expr_select(tg_exprs *exprs, tg_expr condition, tg_expr x, tg_expr y) {
    return condition ? make_op(exprs, TG_OP_SELECT, x->dtype, condition, x, y) : x;
}

tg_expr tg_expr_less(tg_exprs *exprs, tg_size a, tg_size b) {
    tg_sizes *sizes = exprs->sizes;
    if (tg_size_at_most(sizes, tg_size_add(sizes, a, tg_size_constant(sizes, 1)), b)) return NULL;
    return tg_expr_binary(exprs, TG_OP_LT, tg_expr_index(exprs, a), tg_expr_index(exprs, b));
}
