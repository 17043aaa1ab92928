/* The sizes that choose one of their args: min, max, select and broadcast. Each folds where the choice is provable. */
#include "ir/size/algebra.h"

static bool wins(tg_sizes *sizes, tg_size_kind kind, tg_size a, tg_size b) {
    return a && b && (kind == TG_SIZE_MIN ? tg_size_at_most(sizes, a, b) : tg_size_at_most(sizes, b, a));
}

/* max(max(x, y) + k, b) is max(x + k, b) if b >= y + k, so a chain of clamps stays one clamp. */
static tg_size drop_inner_loser(tg_sizes *sizes, tg_size_kind kind, tg_size a, tg_size b) {
    bool has_offset = a->kind == TG_SIZE_SUM && a->count == 1 && a->scales[0] == 1;
    tg_size inner = has_offset ? a->args[0] : a;
    int64_t offset = has_offset ? a->value : 0;
    for (int i = 0; inner->kind == kind && i < 2; i++)
        if (wins(sizes, kind, b, tg_size_try_offset(sizes, inner->args[i], offset)))
            return tg_size_try_extreme(sizes, kind, tg_size_try_offset(sizes, inner->args[1 - i], offset), b);
    return NULL;
}

tg_size tg_size_try_extreme(tg_sizes *sizes, tg_size_kind kind, tg_size a, tg_size b) {
    if (!a || !b) return NULL;
    if (wins(sizes, kind, a, b)) return a;
    if (wins(sizes, kind, b, a)) return b;
    tg_size simpler = drop_inner_loser(sizes, kind, a, b);
    if (!simpler) simpler = drop_inner_loser(sizes, kind, b, a);
    if (simpler) return simpler;
    tg_size args[] = {a->id < b->id ? a : b, a->id < b->id ? b : a};
    return tg_size_intern(sizes, &(struct tg_size_node){.kind = kind, .count = 2, .args = args});
}

tg_size tg_size_min(tg_sizes *sizes, tg_size a, tg_size b) {
    return tg_size_checked(sizes, tg_size_try_extreme(sizes, TG_SIZE_MIN, a, b));
}

tg_size tg_size_max(tg_sizes *sizes, tg_size a, tg_size b) {
    return tg_size_checked(sizes, tg_size_try_extreme(sizes, TG_SIZE_MAX, a, b));
}

/* True if a == b wherever `test` is 0, because they differ by a multiple of it. */
static bool agree_at_zero(tg_sizes *sizes, tg_size test, tg_size a, tg_size b) {
    tg_size difference = tg_size_try_add(sizes, a, -1, b);
    if (!difference) return false;
    if (difference == test || tg_size_try_negate(sizes, difference) == test) return true;
    if (tg_size_term_count(test) > 1) return false;
    return tg_size_split_by(sizes, difference, tg_size_term_at(test, 0)).rest == tg_size_constant(sizes, 0);
}

tg_size tg_size_try_select(tg_sizes *sizes, tg_size test, tg_size if_zero, tg_size otherwise) {
    if (!test || !if_zero || !otherwise) return NULL;
    if (tg_size_is(test, 0) || if_zero == otherwise) return if_zero;
    if (tg_size_is_never(sizes, test, 0) || agree_at_zero(sizes, test, if_zero, otherwise)) return otherwise;
    /* A comparison's result, used as a condition. */
    if (test->kind == TG_SIZE_SELECT && tg_size_is_constant(test->args[1]) && tg_size_is_constant(test->args[2]))
        return tg_size_try_select(sizes, test->args[0], test->args[1]->value ? otherwise : if_zero,
                                  test->args[2]->value ? otherwise : if_zero);
    tg_size args[] = {test, if_zero, otherwise};
    return tg_size_intern(sizes, &(struct tg_size_node){.kind = TG_SIZE_SELECT, .count = 3, .args = args});
}

tg_size tg_size_select(tg_sizes *sizes, tg_size test, tg_size if_zero, tg_size otherwise) {
    return tg_size_checked(sizes, tg_size_try_select(sizes, test, if_zero, otherwise));
}

tg_size tg_size_broadcast(tg_sizes *sizes, tg_size a, tg_size b) {
    if (a == b || tg_size_is(b, 1)) return a;
    if (tg_size_is(a, 1) || tg_size_is_constant(b)) return b;
    if (tg_size_is_never(sizes, a, 1)) return a;
    if (tg_size_is_never(sizes, b, 1)) return b;

    bool a_is_many = a->kind == TG_SIZE_BROADCAST, b_is_many = b->kind == TG_SIZE_BROADCAST;
    const tg_size *x = a_is_many ? a->args : &a, *x_end = x + (a_is_many ? a->count : 1);
    const tg_size *y = b_is_many ? b->args : &b, *y_end = y + (b_is_many ? b->count : 1);
    tg_size args[TG_SIZE_MAX_ARGS];
    int count = 0;
    while (x < x_end || y < y_end) {
        tg_size next = y == y_end || (x < x_end && (*x)->id < (*y)->id) ? *x++ : *y++;
        if (count > 0 && args[count - 1] == next) continue;
        if (count == TG_SIZE_MAX_ARGS) return tg_size_checked(sizes, tg_size_give_up(sizes, true));
        args[count++] = next;
    }
    struct tg_size_node proto = {.kind = TG_SIZE_BROADCAST, .count = count, .args = args};
    return tg_size_checked(sizes, tg_size_intern(sizes, &proto));
}
