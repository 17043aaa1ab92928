/* Memory planning: gives each stored value a place. Intermediates share workspace slots by liveness. Sizes may be
 * symbolic, so the sharing is fixed now, and each slot is as large as its largest tenant turns out to be.
 * Ensures: a step never writes over a live value, or over an operand of its own except as in_place.h allows. */
#ifndef TG_IR_FUSE_PLAN_H
#define TG_IR_FUSE_PLAN_H

#include "ir/fuse/fuse.h"

/* Inputs and outputs are those of the value's own region. A loop's result is wherever the loop leaves it: in one of its
 * own slots or, if no round changed it, in the memory of its operand, which is kept for as long. */
typedef enum tg_place_kind {
    TG_NOWHERE,
    TG_IN_INPUT,
    TG_IN_CONSTANT,
    TG_IN_OUTPUT,
    TG_IN_SLOT,
    TG_IN_LOOP
} tg_place_kind;

typedef struct tg_place {
    tg_place_kind kind;
    int index;
} tg_place;

typedef struct tg_slot {
    TG_LIST(tg_size) tenant_bytes; /* distinct, and only of those that are sized early */
} tg_slot;

typedef struct tg_plan {
    tg_place *places; /* by node id */
    /* By node id, for a node that has several results. Each of a loop's also has the next slot. The two trade memory,
     * so they have no other tenants. */
    int **result_slots;
    /* By node id: the value whose memory it takes, or may take if that is an input's; or NULL. */
    const tg_node **overwritten;
    bool *in_place; /* by output: it may be given the memory of the input of its variable or its loop value */
    TG_LIST(tg_slot) slots;
    int first_slot; /* slots are numbered within a stage; this makes the numbers unique in the program */
} tg_plan;

/* Whether a value's memory is obtained before its stage runs, and not by the step that writes it. */
bool tg_is_sized_early(const tg_stage *stage, const tg_type *type);
tg_size tg_type_bytes(tg_sizes *sizes, const tg_type *type);

/* Plans the stage and those within it, and returns the number of slots. Without `share`, no slot is used twice. */
int tg_plan_memory(tg_module *module, tg_stage *stage, bool share);

#endif
