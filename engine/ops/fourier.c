/* Discrete Fourier transforms, in O(n log n) for every length. Cooley and Tukey's step factors a length until the
 * pieces are short enough to be matrix products, and Bluestein's turns a long prime one into a convolution. The factors
 * decide what is built, so a length is static. */
#include <string.h>

#include "engine/ops/axes.h"
#include "engine/ops/math.h"
#include "engine/ops/ops.h"
#include "engine/typed.h"
#include "ir/math/formula.h"

enum { LONGEST_DIRECT = 32, LONGEST_TRANSFORM = 1 << 30 };

typedef enum root_layout { PRODUCTS, SQUARES } root_layout;

/* A [rows, columns] constant of e^(-2 pi i k / n), where k is the product of the indices or the column's square. */
static tg_node *roots_of_unity(tg_builder *b, tg_dtype dtype, int64_t rows, int64_t columns, int64_t n,
                               root_layout layout) {
    tg_arena *arena = &b->module->arena;
    tg_tensor *roots = tg_arena_own_tensor(
        arena, tg_tensor_allocate(dtype, 2, (int64_t[]){rows, columns}, &arena->allocator, &arena->trap->error));
    for (int64_t at = 0; at < rows * columns; at++) {
        int64_t column = at % columns, quarters = 4 * ((layout == SQUARES ? column : at / columns) * column % n);
        /* Whole quarter turns are taken exactly. */
        double rest = M_PI_2 * (double)(quarters % n) / (double)n,
               cycle[] = {cos(rest), 0 - sin(rest), 0 - cos(rest), sin(rest)};
        for (int part = 0; part < 2; part++)
            tg_number_store(tg_dtype_part(dtype), tg_tensor_data(roots), 2 * at + part,
                            (tg_number){.f = cycle[(quarters / n + part) % 4]});
    }
    return tg_build_constant(b, roots);
}

static tg_node *swap_axes(tg_builder *b, tg_node *x, int first, int second) {
    int64_t perm[TG_MAX_RANK];
    for (int axis = 0; axis < x->type.shape.rank; axis++)
        perm[axis] = axis == first ? second : axis == second ? first : axis;
    return tg_build_transpose(b, x, perm);
}

static tg_node *resized(tg_builder *b, tg_node *x, int axis, int64_t length) {
    return tg_compose_with_length(b, x, axis, tg_fixed_size(b, length));
}

/* ---- Along the last axis, whose size is the constant n ---- */

static tg_node *transform(tg_builder *b, tg_node *z, int64_t n);

static tg_node *inverse_transform(tg_builder *b, tg_node *z, int64_t n) {
    z = transform(b, tg_build_conjugate(b, z), n);
    tg_node *re = tg_compose_with_scalar(b, TG_OP_DIV, tg_build_first(b, z), (double)n);
    return tg_build_complex(b, re, tg_compose_with_scalar(b, TG_OP_DIV, negated(b, tg_build_second(b, z)), (double)n));
}

/* The largest factor that is short enough, or else the smallest, which for a prime is n. */
static int64_t radix_of(int64_t n) {
    for (int64_t radix = LONGEST_DIRECT / 2; radix > 1; radix--)
        if (n % radix == 0) return radix;
    for (int64_t radix = LONGEST_DIRECT / 2; radix * radix <= n; radix++)
        if (n % radix == 0) return radix;
    return n;
}

static tg_node *transform_by_factors(tg_builder *b, tg_node *z, int64_t radix, int64_t rest) {
    const tg_shape *shape = &z->type.shape;
    tg_size batch = tg_shape_product(&b->module->sizes, shape, 0, shape->rank - 1);
    tg_node *x = tg_build_reshape(b, z, &(tg_shape){3, {batch, tg_fixed_size(b, radix), tg_fixed_size(b, rest)}});
    x = transform(b, swap_axes(b, x, 1, 2), radix);
    x = mul(b, x, roots_of_unity(b, z->type.dtype, rest, radix, radix * rest, PRODUCTS));
    x = transform(b, swap_axes(b, x, 1, 2), rest);
    return tg_build_reshape(b, swap_axes(b, x, 1, 2), shape);
}

/* jk = (j^2 + k^2 - (k - j)^2) / 2 */
static tg_node *transform_by_convolution(tg_builder *b, tg_node *z, int64_t n) {
    int last = z->type.shape.rank - 1;
    int64_t padded = 1;
    while (padded < 2 * n - 1) padded *= 2;
    tg_node *chirp = tg_compose_squeeze(b, roots_of_unity(b, z->type.dtype, 1, n, 2 * n, SQUARES), 1);
    tg_node *index = tg_compose_counting(b, tg_fixed_size(b, padded));
    tg_node *distance = tg_build_binary(b, TG_OP_MIN, index, sub(b, like(b, index, (double)padded), index));
    tg_node *filter = transform(b, tg_build_gather(b, tg_build_conjugate(b, chirp), distance, 0, 0), padded);
    tg_node *spectrum = transform(b, resized(b, mul(b, z, chirp), last, padded), padded);
    return mul(b, resized(b, inverse_transform(b, mul(b, spectrum, filter), padded), last, n), chirp);
}

static tg_node *transform(tg_builder *b, tg_node *z, int64_t n) {
    if (n <= 1) return z;
    if (n <= LONGEST_DIRECT) return tg_build_contract(b, z, roots_of_unity(b, z->type.dtype, n, n, n, PRODUCTS), 0);
    int64_t radix = radix_of(n);
    return radix == n ? transform_by_convolution(b, z, n) : transform_by_factors(b, z, radix, n / radix);
}

/* The real signal whose spectrum begins with `z`, and goes on with its conjugates in reverse. */
static tg_node *inverse_real_transform(tg_builder *b, tg_node *z, int64_t n) {
    tg_node *index = tg_compose_counting(b, tg_fixed_size(b, n)), *mirrored = sub(b, like(b, index, (double)n), index);
    tg_node *is_mirrored = is_less(b, mirrored, index);
    z = tg_build_gather(b, z, pick(b, is_mirrored, mirrored, index), z->type.shape.rank - 1, 0);
    return tg_build_first(b, inverse_transform(b, pick(b, is_mirrored, tg_build_conjugate(b, z), z), n));
}

/* ---- The ops ---- */

typedef tg_node *last_axis_transform(tg_builder *b, tg_node *z, int64_t n);

static tg_node *along(tg_builder *b, last_axis_transform *f, tg_node *z, int axis, int64_t n) {
    int last = z->type.shape.rank - 1;
    return swap_axes(b, f(b, swap_axes(b, resized(b, z, axis, n), axis, last), n), axis, last);
}

/* How many of the last axes an op transforms, which its name says, and to what lengths. */
typedef struct plan {
    int first_axis, last_axis;
    int64_t lengths[TG_MAX_RANK]; /* by axis */
} plan;

static plan plan_for(tg_builder *b, const tg_op_call *c, bool is_half_spectrum) {
    const tg_node *x = c->in[0].node;
    const tg_argument *given = &c->in[1];
    const char *digit = strpbrk(c->op->name, "23");
    int rank = x->type.shape.rank, count = digit ? *digit - '0' : 1;
    if (rank < count) tg_fail(b, TG_INVALID_ARGUMENT, "%s has too few axes", tg_type_of(b, x));
    if (given->present && given->count != count)
        tg_fail(b, TG_INVALID_ARGUMENT, "'fft_length' must have length %d, not %d", count, given->count);
    plan p = {.first_axis = rank - count, .last_axis = rank - 1};
    for (int axis = p.first_axis; axis < rank; axis++) {
        int64_t n = given->present ? given->integers[axis - p.first_axis]
                                   : tg_static_size(b, x->type.shape.dims[axis], "the length");
        if (n < 0 || n > LONGEST_TRANSFORM)
            tg_fail(b, TG_INVALID_ARGUMENT, "a length must be from 0 to %d", LONGEST_TRANSFORM);
        p.lengths[axis] = !given->present && is_half_spectrum && axis == p.last_axis ? tg_max(2 * n - 2, 0) : n;
    }
    return p;
}

static tg_node *along_all_but_last(tg_builder *b, last_axis_transform *f, tg_node *z, const plan *p) {
    for (int axis = p->first_axis; axis < p->last_axis; axis++) z = along(b, f, z, axis, p->lengths[axis]);
    return z;
}

static tg_node *along_all(tg_builder *b, const tg_op_call *c, last_axis_transform *outer, last_axis_transform *inner) {
    plan p = plan_for(b, c, inner == inverse_real_transform);
    return along(b, inner, along_all_but_last(b, outer, c->in[0].node, &p), p.last_axis, p.lengths[p.last_axis]);
}

static tg_node *fft(tg_builder *b, tg_op_call *c) { return along_all(b, c, transform, transform); }
static tg_node *ifft(tg_builder *b, tg_op_call *c) { return along_all(b, c, inverse_transform, inverse_transform); }
static tg_node *irfft(tg_builder *b, tg_op_call *c) {
    return along_all(b, c, inverse_transform, inverse_real_transform);
}

static tg_node *rfft(tg_builder *b, tg_op_call *c) {
    plan p = plan_for(b, c, false);
    int64_t n = p.lengths[p.last_axis];
    tg_node *z = tg_build_cast(b, c->in[0].node, c->in[0].node->type.dtype == TG_F64 ? TG_C128 : TG_C64);
    z = resized(b, along(b, transform, z, p.last_axis, n), p.last_axis, n ? n / 2 + 1 : 0);
    return along_all_but_last(b, transform, z, &p);
}

static const tg_parameter whole[] = {TG_NEEDS("input", OPERAND), {0}};
static const tg_parameter sized[] = {TG_NEEDS("input_tensor", OPERAND), TG_MAY_TAKE("fft_length", INTS), {0}};

const tg_op tg_fourier_ops[] = {
    {"fft", fft, whole, TG_COMPLEX, TG_NO_PRIMITIVE},
    {"ifft", ifft, whole, TG_COMPLEX, TG_NO_PRIMITIVE},
    {"rfft", rfft, sized, TG_FLOAT, TG_NO_PRIMITIVE},
    {"irfft", irfft, sized, TG_COMPLEX, TG_NO_PRIMITIVE},
    {"fft2d", fft, whole, TG_COMPLEX, TG_NO_PRIMITIVE},
    {"ifft2d", ifft, whole, TG_COMPLEX, TG_NO_PRIMITIVE},
    {"rfft2d", rfft, sized, TG_FLOAT, TG_NO_PRIMITIVE},
    {"irfft2d", irfft, sized, TG_COMPLEX, TG_NO_PRIMITIVE},
    {"fft3d", fft, whole, TG_COMPLEX, TG_NO_PRIMITIVE},
    {"ifft3d", ifft, whole, TG_COMPLEX, TG_NO_PRIMITIVE},
    {"rfft3d", rfft, sized, TG_FLOAT, TG_NO_PRIMITIVE},
    {"irfft3d", irfft, sized, TG_COMPLEX, TG_NO_PRIMITIVE},
    {0},
};

tg_value tg_fft_at(tg_loc where, tg_graph *graph, tg_value input) {
    return TG_APPLY(where, graph, "fft", tg_give(input));
}

tg_value tg_ifft_at(tg_loc where, tg_graph *graph, tg_value input) {
    return TG_APPLY(where, graph, "ifft", tg_give(input));
}

tg_value tg_fft2d_at(tg_loc where, tg_graph *graph, tg_value input) {
    return TG_APPLY(where, graph, "fft2d", tg_give(input));
}

tg_value tg_ifft2d_at(tg_loc where, tg_graph *graph, tg_value input) {
    return TG_APPLY(where, graph, "ifft2d", tg_give(input));
}

tg_value tg_fft3d_at(tg_loc where, tg_graph *graph, tg_value input) {
    return TG_APPLY(where, graph, "fft3d", tg_give(input));
}

tg_value tg_ifft3d_at(tg_loc where, tg_graph *graph, tg_value input) {
    return TG_APPLY(where, graph, "ifft3d", tg_give(input));
}

tg_value tg_rfft_at(tg_loc where, tg_graph *graph, tg_value input_tensor, tg_ints fft_length) {
    return TG_APPLY(where, graph, "rfft", tg_give(input_tensor), tg_give_ints(fft_length));
}

tg_value tg_irfft_at(tg_loc where, tg_graph *graph, tg_value input_tensor, tg_ints fft_length) {
    return TG_APPLY(where, graph, "irfft", tg_give(input_tensor), tg_give_ints(fft_length));
}

tg_value tg_rfft2d_at(tg_loc where, tg_graph *graph, tg_value input_tensor, tg_ints fft_length) {
    return TG_APPLY(where, graph, "rfft2d", tg_give(input_tensor), tg_give_ints(fft_length));
}

tg_value tg_irfft2d_at(tg_loc where, tg_graph *graph, tg_value input_tensor, tg_ints fft_length) {
    return TG_APPLY(where, graph, "irfft2d", tg_give(input_tensor), tg_give_ints(fft_length));
}

tg_value tg_rfft3d_at(tg_loc where, tg_graph *graph, tg_value input_tensor, tg_ints fft_length) {
    return TG_APPLY(where, graph, "rfft3d", tg_give(input_tensor), tg_give_ints(fft_length));
}

tg_value tg_irfft3d_at(tg_loc where, tg_graph *graph, tg_value input_tensor, tg_ints fft_length) {
    return TG_APPLY(where, graph, "irfft3d", tg_give(input_tensor), tg_give_ints(fft_length));
}
