/* Sums and products of sizes. The terms of a sum and the factors of a product are kept in order of id. */
#include <string.h>

#include "ir/size/algebra.h"

/* A sum under construction. Start one with begin(), which spares clearing the arrays. */
typedef struct polynomial {
    tg_sizes *sizes;
    bool failed;
    int count;
    int64_t constant;
    tg_size products[TG_SIZE_MAX_ARGS];
    int64_t scales[TG_SIZE_MAX_ARGS];
} polynomial;

static void begin(polynomial *sum, tg_sizes *sizes) {
    sum->sizes = sizes;
    sum->failed = false;
    sum->count = 0;
    sum->constant = 0;
}

static void fail(polynomial *sum, bool too_complex) {
    sum->failed = true;
    tg_size_give_up(sum->sizes, too_complex);
}

/* The place of a product's scale, which is 0 if it is new; or NULL if there is no room. */
static int64_t *scale_of(polynomial *sum, tg_size product) {
    if (!product) return &sum->constant;
    int at = sum->count;
    while (at > 0 && sum->products[at - 1]->id > product->id) at--;
    if (at > 0 && sum->products[at - 1] == product) return &sum->scales[at - 1];
    if (sum->count == TG_SIZE_MAX_ARGS) return NULL;
    size_t moved = (size_t)(sum->count++ - at);
    memmove(&sum->products[at + 1], &sum->products[at], moved * sizeof(tg_size));
    memmove(&sum->scales[at + 1], &sum->scales[at], moved * sizeof(int64_t));
    sum->products[at] = product;
    sum->scales[at] = 0;
    return &sum->scales[at];
}

static void add_term(polynomial *sum, int64_t times, tg_size_term term) {
    int64_t added, *scale = scale_of(sum, term.product);
    if (!scale || __builtin_mul_overflow(times, term.scale, &added) || __builtin_add_overflow(*scale, added, scale))
        fail(sum, !scale);
}

static void add_size(polynomial *sum, int64_t times, tg_size size) {
    for (int i = 0; i < tg_size_term_count(size); i++) add_term(sum, times, tg_size_term_at(size, i));
}

static tg_size finish(polynomial *sum) {
    if (sum->failed) return NULL;
    int count = 0;
    for (int i = 0; i < sum->count; i++) {
        sum->products[count] = sum->products[i];
        sum->scales[count] = sum->scales[i];
        count += sum->scales[i] != 0;
    }
    if (count == 0) return tg_size_constant(sum->sizes, sum->constant);
    if (count == 1 && sum->scales[0] == 1 && sum->constant == 0) return sum->products[0];
    struct tg_size_node proto = {
        .kind = TG_SIZE_SUM, .value = sum->constant, .count = count, .args = sum->products, .scales = sum->scales};
    return tg_size_intern(sum->sizes, &proto);
}

int tg_size_term_count(tg_size size) {
    return size->kind == TG_SIZE_CONSTANT || size->kind == TG_SIZE_SUM ? size->count + (size->value != 0) : 1;
}

static tg_size_term term_of(int64_t scale, tg_size product) {
    return (tg_size_term){scale, product->kind == TG_SIZE_PRODUCT ? product->count : 1, product};
}

tg_size_term tg_size_term_at(tg_size size, int index) {
    if (size->kind != TG_SIZE_CONSTANT && size->kind != TG_SIZE_SUM) return term_of(1, size);
    return index < size->count ? term_of(size->scales[index], size->args[index]) : (tg_size_term){size->value, 0, NULL};
}

tg_size tg_size_from_term(tg_sizes *sizes, tg_size_term term) {
    polynomial sum;
    begin(&sum, sizes);
    add_term(&sum, 1, term);
    return finish(&sum);
}

/* `scale` times the factors, which are in order. */
static tg_size from_factors(tg_sizes *sizes, int64_t scale, int degree, const tg_size *factors) {
    if (degree == 0) return tg_size_constant(sizes, scale);
    struct tg_size_node proto = {.kind = TG_SIZE_PRODUCT, .count = degree, .args = factors};
    tg_size product = degree == 1 ? factors[0] : tg_size_intern(sizes, &proto);
    return product && scale != 1 ? tg_size_from_term(sizes, term_of(scale, product)) : product;
}

/* The product of two terms, without their scales. */
static tg_size merge_factors(tg_sizes *sizes, tg_size_term a, tg_size_term b) {
    if (a.degree + b.degree > TG_SIZE_MAX_DEGREE) return tg_size_give_up(sizes, true);
    tg_size factors[TG_SIZE_MAX_DEGREE];
    int i = 0, j = 0, degree = 0;
    while (i < a.degree || j < b.degree) {
        bool from_a = j == b.degree || (i < a.degree && tg_size_factor(a, i)->id < tg_size_factor(b, j)->id);
        factors[degree++] = from_a ? tg_size_factor(a, i++) : tg_size_factor(b, j++);
    }
    return from_factors(sizes, 1, degree, factors);
}

tg_size tg_size_try_add(tg_sizes *sizes, tg_size a, int64_t scale, tg_size b) {
    if (!a || !b) return NULL;
    polynomial sum;
    begin(&sum, sizes);
    add_size(&sum, 1, a);
    add_size(&sum, scale, b);
    return finish(&sum);
}

tg_size tg_size_try_offset(tg_sizes *sizes, tg_size a, int64_t offset) {
    return tg_size_try_add(sizes, a, offset, tg_size_constant(sizes, 1));
}

tg_size tg_size_try_negate(tg_sizes *sizes, tg_size a) {
    return tg_size_try_add(sizes, tg_size_constant(sizes, 0), -1, a);
}

tg_size tg_size_try_mul(tg_sizes *sizes, tg_size a, tg_size b) {
    if (!a || !b) return NULL;
    polynomial sum;
    begin(&sum, sizes);
    for (int i = 0; i < tg_size_term_count(a); i++)
        for (int j = 0; j < tg_size_term_count(b); j++) {
            tg_size_term x = tg_size_term_at(a, i), y = tg_size_term_at(b, j);
            int64_t scale;
            if (__builtin_mul_overflow(x.scale, y.scale, &scale)) return tg_size_give_up(sizes, false);
            tg_size product = merge_factors(sizes, x, y);
            if (!product || sum.failed) return NULL;
            add_size(&sum, scale, product);
        }
    return finish(&sum);
}

tg_size tg_size_term_quotient(tg_sizes *sizes, tg_size_term a, tg_size_term b) {
    if ((a.scale == INT64_MIN && b.scale == -1) || a.scale % b.scale != 0) return NULL;
    tg_size factors[TG_SIZE_MAX_DEGREE];
    int cancelled = 0, degree = 0;
    for (int i = 0; i < a.degree; i++) {
        if (cancelled < b.degree && tg_size_factor(a, i) == tg_size_factor(b, cancelled))
            cancelled++;
        else
            factors[degree++] = tg_size_factor(a, i);
    }
    return cancelled == b.degree ? from_factors(sizes, a.scale / b.scale, degree, factors) : NULL;
}

tg_size_split tg_size_split_by(tg_sizes *sizes, tg_size size, tg_size_term factor) {
    polynomial quotient, rest;
    begin(&quotient, sizes);
    begin(&rest, sizes);
    for (int i = 0; i < tg_size_term_count(size); i++) {
        tg_size_term term = tg_size_term_at(size, i);
        tg_size divided = tg_size_term_quotient(sizes, term, factor);
        if (divided)
            add_size(&quotient, 1, divided);
        else
            add_term(&rest, 1, term);
    }
    tg_size_split split = {.quotient = finish(&quotient)};
    split.rest = finish(&rest);
    return split;
}

static uint64_t gcd_with(uint64_t a, int64_t scale) {
    for (uint64_t b = scale < 0 ? -(uint64_t)scale : (uint64_t)scale; b;) {
        uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* Keeps the factors that `term` has too, and returns how many those are. */
static int keep_shared(tg_size *factors, int degree, tg_size_term term) {
    int kept = 0;
    for (int i = 0, j = 0; i < degree; i++) {
        while (j < term.degree && tg_size_factor(term, j)->id < factors[i]->id) j++;
        if (j < term.degree && tg_size_factor(term, j) == factors[i]) factors[kept++] = tg_size_factor(term, j++);
    }
    return kept;
}

tg_size tg_size_common_factor(tg_sizes *sizes, tg_size a, tg_size b) {
    if (!a || !b) return NULL;
    tg_size factors[TG_SIZE_MAX_DEGREE];
    tg_size_term first = tg_size_term_at(a, 0);
    int degree = 0, a_count = tg_size_term_count(a);
    for (int i = 0; i < first.degree; i++)
        if (tg_size_factor(first, i)->lowest >= 0) factors[degree++] = tg_size_factor(first, i);
    uint64_t scale = 0;
    for (int i = 0; i < a_count + tg_size_term_count(b); i++) {
        tg_size_term term = i < a_count ? tg_size_term_at(a, i) : tg_size_term_at(b, i - a_count);
        scale = gcd_with(scale, term.scale);
        degree = keep_shared(factors, degree, term);
    }
    return from_factors(sizes, scale == 0 || scale > INT64_MAX ? 1 : (int64_t)scale, degree, factors);
}

tg_size tg_size_add(tg_sizes *sizes, tg_size a, tg_size b) {
    return tg_size_checked(sizes, tg_size_try_add(sizes, a, 1, b));
}

tg_size tg_size_sub(tg_sizes *sizes, tg_size a, tg_size b) {
    return tg_size_checked(sizes, tg_size_try_add(sizes, a, -1, b));
}

tg_size tg_size_mul(tg_sizes *sizes, tg_size a, tg_size b) {
    return tg_size_checked(sizes, tg_size_try_mul(sizes, a, b));
}

tg_size tg_size_stride(tg_sizes *sizes, tg_size size, int axis) {
    tg_size stride = tg_size_constant(sizes, 0);
    for (int i = 0; i < tg_size_term_count(size); i++) {
        tg_size_term term = tg_size_term_at(size, i);
        tg_size counter = NULL;
        for (int j = 0; j < term.degree; j++) {
            tg_size factor = tg_size_factor(term, j);
            if (!(factor->axes >> axis & 1)) continue;
            if (counter || factor->kind != TG_SIZE_AXIS || factor->value != axis) return NULL;
            counter = factor;
        }
        if (counter)
            stride = tg_size_try_add(sizes, stride, 1, tg_size_term_quotient(sizes, term, term_of(1, counter)));
    }
    return stride;
}
