/* Fusion decides which values go to memory, and which loop nest, a group, computes each of them. All other values are
 * computed where they are used. */
#ifndef TG_IR_FUSE_FUSE_H
#define TG_IR_FUSE_FUSE_H

#include "ir/index.h"

/* The memory of `target` at `offset` gets the element of `source` at `index`. The two differ by views, if at all. */
typedef struct tg_group_store {
    const tg_node *target, *source;
    tg_index index;
    tg_size offset;
} tg_group_store;

typedef struct tg_group_load {
    const tg_node *node;
    tg_index index;
} tg_group_load;

enum { TG_MAX_AXES = TG_MAX_RANK + 1, TG_NO_AXIS = -1 };

static inline tg_axis_set tg_axis_bit(int axis) { return axis == TG_NO_AXIS ? 0 : (tg_axis_set)1 << axis; }

typedef struct tg_group {
    int position; /* it runs where the node with this id stood */
    int axis_count;
    tg_size extents[TG_MAX_AXES];
    int sweep; /* the axis that all of its reductions run along, or TG_NO_AXIS. Stores may run along it too. */
    const tg_node *contraction, *scan, *sort; /* a group that has one of these has no reduction */
    /* If not NULL, the group sweeps this node's updates, and combines them into the memory of its one store. The step
     * before it has filled that memory: another scatter, or an ordinary group that stores the target there. */
    const tg_node *scatter;
    /* If not NULL, each step along the axis `segment` sweeps only the rows that these splits give that segment. All its
     * reductions and scans are then those of segments. */
    const tg_node *splits;
    int segment;
    /* If not empty, the group is a chain of these, and reads and stores only what enters and leaves it. Each link hands
     * its one store to the next, a few rows at a time, so that value has no place in memory. */
    TG_LIST(const struct tg_group *) links;
    bool is_attention; /* the links are one kernel, with the axes of the last, and may hand values to any later one */
    TG_LIST(tg_group_store) stores;
    TG_LIST(const tg_node *) members;   /* last first */
    TG_LIST(const tg_node *) reads;     /* what it loads from memory, once for each access */
    TG_LIST(tg_group_load) plain_loads; /* those accesses that every iteration makes */
} tg_group;

/* The axis of the group that indexes the first of a segment primitive's result, and the one that indexes its operand.
 */
static inline int tg_result_axis(const tg_group *group, const tg_node *node) {
    return node->op == TG_OP_SEGMENT_REDUCE ? group->segment : group->sweep;
}
static inline int tg_operand_axis(const tg_group *group, const tg_node *node) {
    return node->op == TG_OP_EXPAND ? group->segment : group->sweep;
}

typedef struct tg_stage tg_stage;

/* One thing that the host does: run a group, or carry out a check, a bind, a cond, a while or a call. */
typedef struct tg_step {
    const tg_group *group;
    const tg_node *node;
    tg_stage **branches; /* one for each region of `node` */
} tg_step;

/* A region, fused. A size requirement holds before the steps that stand after it. */
struct tg_stage {
    const tg_region *region;
    const tg_node *owner; /* NULL for the main region */
    TG_LIST(tg_step) steps;
    const tg_group **writers; /* by node id: the group that stores it, if one does */
    const char **reasons;     /* by node id: why it is stored */
    int **result_outputs;     /* by a cond's id and its result, if not NULL: see tg_output_of_result() */
    int settled_step;         /* from this one on, nothing may fail on data or sizes */
    struct tg_plan *plan;     /* set by tg_plan_memory() */
};

/* Whether the stage must write an output into memory that it is given. A loop reads its predicate and its pieces where
 * they are, and leaves alone a value that the body passes through. */
bool tg_stage_delivers(const tg_stage *stage, int output);

/* The stage's output that the branches of a cond write one of its results straight into, or -1. */
static inline int tg_output_of_result(const tg_stage *stage, const tg_node *node, int64_t result) {
    return stage->result_outputs[node->id] ? stage->result_outputs[node->id][result] : -1;
}

/* Expects tg_split_reductions() to have run. Without `enabled`, each node that computes anything is a group. */
tg_stage *tg_fuse(tg_module *module, bool enabled);

/* True for a value that is in memory without a group having stored it. */
static inline bool tg_node_is_resident(const tg_node *node) {
    return node->op == TG_OP_INPUT || node->op == TG_OP_CONSTANT || node->op == TG_OP_RESULT;
}

/* True for a constant that becomes part of the code. */
static inline bool tg_node_is_immediate(const tg_node *node) {
    return node->op == TG_OP_CONSTANT && tg_tensor_element_count(node->tensor) == 1;
}

/* The value whose memory serves for `node` as it is. */
static inline const tg_node *tg_node_unshaped(const tg_node *node) {
    while (node->op == TG_OP_RESHAPE) node = node->in[0];
    return node;
}

/* Each step with its nodes, the reasons for its stores and, once they are planned, their places. */
void tg_stage_print(tg_text *text, const tg_stage *stage);

#endif
