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
