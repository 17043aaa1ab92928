/* Walks over a size: searching, substituting and evaluating. They recurse, since depth and weight are limited. */
#include "ir/size/algebra.h"

bool tg_size_contains(tg_size size, tg_size part) {
    for (int i = 0; size->depth > part->depth && i < size->count; i++)
        if (tg_size_contains(size->args[i], part)) return true;
    return size == part;
}

bool tg_size_all_symbols(tg_size size, bool (*test)(void *user, tg_size symbol), void *user) {
    for (int i = 0; i < size->count; i++)
        if (!tg_size_all_symbols(size->args[i], test, user)) return false;
    return size->kind != TG_SIZE_SYMBOL || test(user, size);
}

/* Folds the next arg of a sum, product, quotient, min, max or broadcast into those before it. */
static tg_size combine(tg_sizes *sizes, tg_size size, int index, tg_size so_far, tg_size arg) {
    switch (size->kind) {
    case TG_SIZE_SUM: return tg_size_checked(sizes, tg_size_try_add(sizes, so_far, size->scales[index], arg));
    case TG_SIZE_PRODUCT: return tg_size_mul(sizes, so_far, arg);
    case TG_SIZE_DIV: return tg_size_div(sizes, so_far, arg);
    case TG_SIZE_BROADCAST: return tg_size_broadcast(sizes, so_far, arg);
    default: return tg_size_checked(sizes, tg_size_try_extreme(sizes, size->kind, so_far, arg));
    }
}

tg_size tg_size_substitute(tg_sizes *sizes, tg_size size, tg_size_replacer *replace, void *user) {
    if (size->kind == TG_SIZE_SYMBOL || size->kind == TG_SIZE_AXIS || size->kind == TG_SIZE_LOADED)
        return replace(user, size);
    if (size->kind == TG_SIZE_SELECT) {
        tg_size args[3];
        for (int i = 0; i < 3; i++) args[i] = tg_size_substitute(sizes, size->args[i], replace, user);
        return tg_size_select(sizes, args[0], args[1], args[2]);
    }
    bool has_constant = size->kind == TG_SIZE_CONSTANT || size->kind == TG_SIZE_SUM;
    tg_size result =
        has_constant ? tg_size_constant(sizes, size->value) : tg_size_substitute(sizes, size->args[0], replace, user);
    for (int i = has_constant ? 0 : 1; i < size->count; i++)
        result = combine(sizes, size, i, result, tg_size_substitute(sizes, size->args[i], replace, user));
    return result;
}

/* As combine(), on values. False on overflow. */
static bool accumulate(tg_size size, int index, int64_t *total, int64_t arg) {
    switch (size->kind) {
    case TG_SIZE_SUM:
        return !__builtin_mul_overflow(arg, size->scales[index], &arg) && !__builtin_add_overflow(*total, arg, total);
    case TG_SIZE_PRODUCT: return !__builtin_mul_overflow(*total, arg, total);
    case TG_SIZE_DIV:
        if (*total == INT64_MIN && arg == -1) return false;
        *total = tg_floor_div(*total, arg);
        return true;
    case TG_SIZE_MIN: *total = tg_min(*total, arg); return true;
    case TG_SIZE_MAX: *total = tg_max(*total, arg); return true;
    case TG_SIZE_BROADCAST: *total = *total == 1 ? arg : *total; return true;
    default: return false;
    }
}

bool tg_size_evaluate(tg_size size, const int64_t *symbols, int64_t *out_value) {
    if (size->kind == TG_SIZE_AXIS || size->kind == TG_SIZE_LOADED) return false;
    int64_t total = size->kind == TG_SIZE_SYMBOL ? symbols[size->value] : size->value;
    int first = size->count > 0 && size->kind != TG_SIZE_SUM;
    if (first && !tg_size_evaluate(size->args[0], symbols, &total)) return false;
    if (size->kind == TG_SIZE_SELECT) return tg_size_evaluate(size->args[total == 0 ? 1 : 2], symbols, out_value);
    for (int i = first; i < size->count; i++) {
        int64_t arg;
        if (!tg_size_evaluate(size->args[i], symbols, &arg) || !accumulate(size, i, &total, arg)) return false;
    }
    *out_value = total;
    return true;
}
