/* What ops do with ragged and sparse arguments. An op's own builder sees only dense ones: a call that has another kind
 * goes to the overload for that op and layout, and is refused if there is none. */
#ifndef TG_ENGINE_OVERLOADS_H
#define TG_ENGINE_OVERLOADS_H

#include "engine/registry.h"
#include "ir/compound.h"

typedef struct tg_overload {
    const char *op;
    tg_layout layout; /* of the first argument that is not dense */
    /* NULL if the op's own builder takes that layout too. tg_op_call.op is still the op's descriptor. */
    tg_node *(*build)(tg_builder *b, tg_op_call *call);
} tg_overload;

/* Each table ends with an entry that has no op. */
#define TG_OVERLOADS(name) extern const tg_overload tg_##name##_overloads[];
#include "engine/ops/overloads.def"
#undef TG_OVERLOADS

/* Runs the builder that the call's arguments select. */
tg_node *tg_op_dispatch(tg_builder *b, tg_op_call *call);

#endif
