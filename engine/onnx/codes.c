/* Pack and Unpack. A group of codes is a number with those as its digits, and a row of numbers is a stream of bits that
 * is cut into words. The lowest digit always comes first. */
#include "engine/onnx/arguments.h"
#include "engine/ops/formula.h"

typedef struct packing {
    int axis;
    int64_t radix, group_size, limit; /* the numbers are below the last */
    int number_bits;
} packing;

static packing read_packing(tg_onnx_call *c) {
    packing p = {.axis = tg_resolve_axis(c->b, tg_onnx_int(c, "axis", -1), tg_rank_of(tg_onnx_input(c, 0))),
                 .limit = 1};
    if (tg_onnx_has(c, "bits")) {
        int64_t bits = tg_onnx_int(c, "bits", 0);
        p.radix = bits >= 1 && bits <= 8 ? 1 << bits : 0;
        p.group_size = 1;
    } else {
        p.radix = tg_onnx_int(c, tg_onnx_required(c, "radix"), 0);
        p.group_size = tg_onnx_int(c, tg_onnx_required(c, "group_size"), 0);
    }
    if (p.radix < 2 || p.radix > UINT8_MAX + 1 || p.group_size < 1)
        tg_reject(c->b, "a code must have 1 to 8 bits, and a group some codes");
    for (int64_t i = 0; i < p.group_size; i++)
        if (__builtin_mul_overflow(p.limit, p.radix, &p.limit)) tg_reject(c->b, "a group must fit in 63 bits");
    while ((p.limit - 1) >> p.number_bits) p.number_bits++;
    return p;
}

static tg_node *powers_of(tg_onnx_call *c, int64_t radix, int64_t count) {
    int64_t powers[64] = {1};
    for (int i = 1; i < count; i++) powers[i] = powers[i - 1] * radix;
    return tg_onnx_vector(c, TG_I64, count, powers);
}

/* Makes a number of each `count` digits along the last axis, which is filled up with zeros. */
static tg_node *join_digits(tg_onnx_call *c, tg_node *digits, int64_t radix, int64_t count) {
    tg_builder *b = c->b;
    int last = tg_rank_of(digits) - 1;
    tg_size width = tg_fixed_size(b, count), numbers = tg_size_ceil_div(c->sizes, tg_dim_of(digits, last), width);
    digits = tg_compose_lengthen(b, digits, last, tg_size_mul(c->sizes, numbers, width));
    digits = split_axis(b, digits, last, numbers, width);
    return tg_build_reduce(b, TG_OP_REDUCE_SUM, mul(b, digits, powers_of(c, radix, count)), 1U << (last + 1));
}

/* The reverse, of which the first `kept` digits are given, or all for NULL. */
static tg_node *split_digits(tg_onnx_call *c, tg_node *numbers, int64_t radix, int64_t count, tg_size kept) {
    tg_builder *b = c->b;
    int last = tg_rank_of(numbers) - 1;
    tg_node *digits = tg_compose_align_first(b, numbers, last + 2);
    digits = radix == 2 ? tg_build_binary(b, TG_OP_SHR, digits, tg_compose_counting(b, tg_fixed_size(b, count)))
                        : over(b, digits, powers_of(c, radix, count));
    digits = tg_compose_merge_axes(b, tg_compose_with_scalar(b, TG_OP_REM, digits, (double)radix), last, last + 2);
    return kept ? tg_build_take(b, digits, last, tg_fixed_size(b, 0), kept, 1) : digits;
}

static int bits_in_word(tg_builder *b, tg_dtype dtype) {
    if (dtype != TG_U8 && dtype != TG_U32) tg_reject(b, "a word must be u8 or u32, not %s", tg_dtype_name(dtype));
    return 8 * (int)tg_dtype_size(dtype);
}

static tg_node *pack(tg_onnx_call *c) {
    tg_builder *b = c->b;
    packing p = read_packing(c);
    tg_dtype dtype = tg_onnx_dtype_or(c, "output_type", TG_U8);
    tg_node *codes =
        tg_checked_integers(b, tg_onnx_input(c, 0), "the codes", tg_fixed_size(b, 0), tg_fixed_size(b, p.radix));
    int last = tg_rank_of(codes) - 1;
    tg_node *numbers = join_digits(c, tg_compose_move_axis(b, codes, p.axis, last), p.radix, p.group_size);
    tg_node *words = join_digits(c, split_digits(c, numbers, 2, p.number_bits, NULL), 2, bits_in_word(b, dtype));
    return tg_compose_move_axis(b, tg_build_cast(b, words, dtype), last, p.axis);
}

static tg_node *unpack(tg_onnx_call *c) {
    tg_builder *b = c->b;
    packing p = read_packing(c);
    tg_node *words = tg_onnx_input(c, 0);
    tg_onnx_input(c, 1);
    int last = tg_rank_of(words) - 1, word_bits = bits_in_word(b, words->type.dtype);
    tg_size count = tg_checked_shape(b, 1, (tg_size[]){tg_onnx_optional_size(c, "count", 1)}).dims[0];
    tg_size groups = tg_size_ceil_div(c->sizes, count, tg_fixed_size(b, p.group_size));
    tg_size used = tg_size_mul(c->sizes, groups, tg_fixed_size(b, p.number_bits));
    tg_size needed = tg_size_ceil_div(c->sizes, used, tg_fixed_size(b, word_bits));
    tg_require(b, tg_dim_of(words, p.axis), TG_EQUAL, needed, "%S codes take %S words, which %T does not have", count,
               needed, &words->type);
    words = tg_build_cast(b, tg_compose_move_axis(b, words, p.axis, last), TG_I64);
    tg_node *numbers = join_digits(c, split_digits(c, words, 2, word_bits, used), 2, p.number_bits);
    if (p.limit & (p.limit - 1))
        numbers = tg_checked_integers(b, numbers, "the groups", tg_fixed_size(b, 0), tg_fixed_size(b, p.limit));
    tg_node *codes = tg_build_cast(b, split_digits(c, numbers, p.radix, p.group_size, count), TG_U8);
    return tg_compose_move_axis(b, codes, last, p.axis);
}

const tg_onnx_op tg_onnx_codes_ops[] = {
    {"Pack", 29, TG_INTEGER, pack, 0},
    {"Unpack", 29, TG_INTEGER, unpack, 0},
    {0},
};
