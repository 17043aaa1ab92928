/* The ops that change a dtype, or that look at the bits of one. */
#include <float.h>

#include "engine/ops/math.h"
#include "engine/ops/ops.h"
#include "engine/typed.h"
#include "ir/math/formula.h"

static tg_node *cast(tg_builder *b, tg_op_call *c) { return tg_build_cast(b, c->in[0].node, c->in[1].dtype); }

double tg_largest_finite(tg_dtype dtype) {
    return dtype == TG_F16 ? 0x1.ffcp15 : dtype == TG_BF16 ? 0x1.fep127 : dtype == TG_F32 ? FLT_MAX : DBL_MAX;
}

static tg_node *saturate_integer(tg_builder *b, tg_node *x, tg_dtype to) {
    tg_dtype from = x->type.dtype;
    tg_number lowest = tg_number_lowest(to), highest = tg_number_highest(to);
    if (highest.u < tg_number_highest(from).u) x = tg_build_binary(b, TG_OP_MIN, x, tg_build_number(b, from, highest));
    if (lowest.i > tg_number_lowest(from).i) x = tg_build_binary(b, TG_OP_MAX, x, tg_build_number(b, from, lowest));
    return tg_build_cast(b, x, to);
}

static tg_node *saturate(tg_builder *b, tg_node *x, tg_dtype to) {
    if (tg_dtype_is(to, TG_INTEGER)) /* a float saturates of itself */
        return tg_dtype_is(x->type.dtype, TG_INTEGER) ? saturate_integer(b, x, to) : tg_build_cast(b, x, to);
    double largest = tg_largest_finite(to);
    x = tg_build_cast(b, x, to);
    return tg_compose_clip(b, x, like(b, x, -largest), like(b, x, largest));
}

static tg_node *saturate_cast(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node;
    tg_dtype to = c->in[1].dtype, part = tg_dtype_part(to);
    if (!tg_dtype_is(to, TG_ARITHMETIC)) tg_fail(b, TG_INVALID_ARGUMENT, "gives numbers, not %s", tg_dtype_name(to));
    tg_node *re = saturate(b, tg_is_complex(x) ? tg_build_first(b, x) : x, part);
    if (to == part || !tg_is_complex(x)) return tg_build_cast(b, re, to);
    return tg_build_complex(b, re, saturate(b, tg_build_second(b, x), part));
}

/* ---- Bits ---- */

static tg_dtype unsigned_like(tg_dtype dtype) {
    static const tg_dtype by_size[] = {[1] = TG_U8, [2] = TG_U16, [4] = TG_U32, [8] = TG_U64};
    return by_size[tg_dtype_size(dtype)];
}

static tg_node *bits_of(tg_builder *b, tg_node *x) { return tg_build_bitcast(b, x, unsigned_like(x->type.dtype)); }

/* Where each `part` starts within a little-endian `whole`, in bits. */
static tg_node *part_offsets(tg_builder *b, tg_dtype whole, tg_dtype part) {
    tg_shape shape = {1, {tg_fixed_size(b, (int64_t)(tg_dtype_size(whole) / tg_dtype_size(part)))}};
    return mul_k(b, tg_build_cast(b, tg_build_iota(b, &shape, 0), whole), 8.0 * (double)tg_dtype_size(part));
}

/* The shape of `x` read as `dtype`. */
static tg_shape reread_shape(tg_builder *b, const tg_node *x, tg_dtype dtype) {
    int64_t from = (int64_t)tg_dtype_size(x->type.dtype), to = (int64_t)tg_dtype_size(dtype);
    tg_shape shape = x->type.shape;
    if (to < from) tg_shape_append(&b->module->sizes, &shape, tg_fixed_size(b, from / to));
    if (to <= from) return shape;
    tg_size parts = tg_fixed_size(b, to / from), last = shape.rank ? shape.dims[--shape.rank] : tg_fixed_size(b, 0);
    tg_require(b, last, TG_EQUAL, parts, "to give %s, %T needs a last axis of size %S", tg_dtype_name(dtype), &x->type,
               parts);
    return shape;
}

static tg_node *reread_plain(tg_builder *b, tg_node *x, tg_dtype dtype) {
    tg_dtype from = unsigned_like(x->type.dtype), to = unsigned_like(dtype);
    if (from == to) return tg_build_bitcast(b, x, dtype);
    int rank = x->type.shape.rank;
    tg_node *bits = bits_of(b, x);
    if (tg_dtype_size(to) < tg_dtype_size(from)) {
        bits = tg_compose_expand_dims(b, bits, 1U << rank);
        bits = tg_build_cast(b, tg_build_binary(b, TG_OP_SHR, bits, part_offsets(b, from, to)), to);
    } else {
        bits = tg_build_binary(b, TG_OP_SHL, tg_build_cast(b, bits, to), part_offsets(b, to, from));
        bits = tg_build_reduce(b, TG_OP_REDUCE_SUM, bits, 1U << tg_resolve_axis(b, -1, rank));
    }
    return tg_build_bitcast(b, bits, dtype);
}

/* A complex dtype is read, or made, as its parts in turn. */
static tg_node *bitcast(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node;
    tg_dtype dtype = c->in[1].dtype, part = tg_dtype_part(dtype);
    if (dtype == TG_STRING) tg_fail(b, TG_INVALID_ARGUMENT, "cannot give strings");
    if (dtype == TG_BOOL) tg_fail(b, TG_INVALID_ARGUMENT, "cannot give bool, whose bytes are only 0 and 1");
    tg_shape shape = reread_shape(b, x, dtype);
    if (!tg_is_complex(x) && part == dtype) return reread_plain(b, x, dtype);

    if (tg_is_complex(x)) x = tg_compose_stack(b, 2, (tg_node *[]){tg_build_first(b, x), tg_build_second(b, x)}, -1);
    tg_size rest = tg_fixed_size(b, -1);
    int64_t joined = (int64_t)(tg_dtype_size(part) / tg_dtype_size(x->type.dtype));
    if (joined > 1) x = tg_compose_reshape(b, x, 2, (tg_size[]){rest, tg_fixed_size(b, joined)});
    x = reread_plain(b, x, part);
    if (part != dtype) {
        tg_node *parts[2];
        tg_compose_split(b, tg_compose_reshape(b, x, 2, (tg_size[]){rest, tg_fixed_size(b, 2)}), 1, 2, NULL, parts);
        x = tg_build_complex(b, parts[0], parts[1]);
    }
    return tg_build_reshape(b, x, &shape);
}

/* Adds neighbouring fields of 1, 2, 4... bits. */
static tg_node *population_count(tg_builder *b, tg_op_call *c) {
    tg_node *x = bits_of(b, c->in[0].node);
    tg_dtype dtype = x->type.dtype;
    for (int width = 1; width < 8 * (int)tg_dtype_size(dtype); width *= 2) {
        tg_node *mask = tg_build_number(b, dtype, (tg_number){.u = UINT64_MAX / ((UINT64_C(1) << width) + 1)});
        tg_node *low = both(b, x, mask);
        x = add(b, low, both(b, tg_compose_with_scalar(b, TG_OP_SHR, x, width), mask));
    }
    return tg_build_cast(b, x, TG_U8);
}

/* Floats of one sign are ordered as their bits are. */
static tg_node *next_after(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node, *target = c->in[1].node, *bits = bits_of(b, x), *one = like(b, bits, 1);
    tg_node *grows = is_equal(b, is_less(b, x, target), above_k(b, x, 0));
    tg_node *next = tg_build_bitcast(b, pick(b, grows, add(b, bits, one), sub(b, bits, one)), x->type.dtype);
    tg_node *least = tg_build_binary(b, TG_OP_COPYSIGN, tg_build_bitcast(b, one, x->type.dtype), target);
    next = pick(b, is_equal(b, x, target), target, pick(b, equals_k(b, x, 0), least, next));
    return unless_k(b, next, either(b, is_nan(b, x), is_nan(b, target)), NAN);
}

const tg_op tg_casts_ops[] = {
    {"cast", cast, TG_PARAMETERS(TG_NEEDS("x", OPERAND), TG_NEEDS("dtype", DTYPE)), TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"saturate_cast", saturate_cast, TG_PARAMETERS(TG_NEEDS("value", OPERAND), TG_NEEDS("dtype", DTYPE)), TG_ARITHMETIC,
     TG_NO_PRIMITIVE},
    {"bitcast", bitcast, TG_PARAMETERS(TG_NEEDS("input", OPERAND), TG_NEEDS("type", DTYPE)), TG_ARITHMETIC,
     TG_NO_PRIMITIVE},
    {"population_count", population_count, TG_PARAMETERS(TG_NEEDS("x", OPERAND)), TG_INTEGER, TG_NO_PRIMITIVE},
    {"nextafter", next_after, TG_PARAMETERS(TG_NEEDS("x1", OPERAND), TG_NEEDS("x2", OPERAND)), TG_FLOAT,
     TG_NO_PRIMITIVE},
    {0},
};

tg_value tg_cast_at(tg_loc where, tg_graph *graph, tg_value x, tg_dtype dtype) {
    return TG_APPLY(where, graph, "cast", tg_give(x), tg_give_dtype(dtype));
}

tg_value tg_bitcast_at(tg_loc where, tg_graph *graph, tg_value input, tg_dtype type) {
    return TG_APPLY(where, graph, "bitcast", tg_give(input), tg_give_dtype(type));
}

tg_value tg_saturate_cast_at(tg_loc where, tg_graph *graph, tg_value value, tg_dtype dtype) {
    return TG_APPLY(where, graph, "saturate_cast", tg_give(value), tg_give_dtype(dtype));
}

tg_value tg_population_count_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "population_count", tg_give(x));
}

tg_value tg_nextafter_at(tg_loc where, tg_graph *graph, tg_value x1, tg_value x2) {
    return TG_APPLY(where, graph, "nextafter", tg_give(x1), tg_give(x2));
}
