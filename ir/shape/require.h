/* A relation between two sizes that is yet to be proved, refuted or required. */
#ifndef TG_IR_SHAPE_REQUIRE_H
#define TG_IR_SHAPE_REQUIRE_H

#include "ir/graph.h"

typedef struct tg_claim {
    tg_size left;
    tg_relation relation;
    tg_size right;
} tg_claim;

/* With merged sizes, and with TG_EQUAL for a broadcast that cannot stretch. */
tg_claim tg_claim_merged(tg_builder *b, tg_claim claim);
/* Whether a merged claim can be refuted. */
bool tg_claim_is_false(tg_sizes *sizes, tg_claim claim);

#endif
