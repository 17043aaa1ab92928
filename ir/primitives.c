#include "ir/graph.h"

const tg_primitive_info tg_primitives[TG_OP_COUNT] = {
#define TG_PRIMITIVE(id, text, operands, rule, flags, ints, sizes) \
    [TG_OP_##id] = {text, operands, flags, ints, sizes, TG_ANY_DTYPE, 1},
#define TG_ELEMENTWISE(id, text, operands, dtypes, flags, cycles) \
    [TG_OP_##id] = {text, operands, TG_IS_ELEMENTWISE | (flags), NULL, NULL, dtypes, cycles},
#include "ir/primitives.def"
#undef TG_PRIMITIVE
#undef TG_ELEMENTWISE
};

tg_number tg_reduction_identity(tg_primitive op, tg_dtype dtype) {
    if (op == TG_OP_REDUCE_MAX || op == TG_OP_ARGMAX) return tg_number_lowest(dtype);
    if (op == TG_OP_REDUCE_MIN || op == TG_OP_ARGMIN) return tg_number_highest(dtype);
    return tg_number_cast((tg_number){.i = op == TG_OP_REDUCE_PROD}, TG_I64, dtype);
}

tg_primitive tg_reduction_combiner(tg_primitive op) {
    switch (op) {
    case TG_OP_REDUCE_SUM: return TG_OP_ADD;
    case TG_OP_REDUCE_PROD: return TG_OP_MUL;
    case TG_OP_REDUCE_MAX: return TG_OP_MAX;
    default: return TG_OP_MIN;
    }
}

tg_primitive tg_combiner_reduction(tg_primitive combiner) {
    tg_primitive reduction = TG_OP_REDUCE_SUM;
    while (tg_reduction_combiner(reduction) != combiner) reduction++;
    return reduction;
}
