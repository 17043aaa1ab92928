/* The state of the fusion sweep, shared by the sweep itself (fuse.c) and its rules (rules.c). */
#ifndef TG_IR_FUSE_ACCESS_H
#define TG_IR_FUSE_ACCESS_H

#include "ir/fuse/fuse.h"
#include "ir/fuse/traits.h"

typedef struct tg_open_group {
    tg_group group;
    tg_axis_set domain; /* the axes of its first store */
    int op_count, view_count;
    bool has_segment_results; /* it reduces segments, or stores a value for each */
    const tg_node *updated;   /* for a scatter, the value whose memory the plan might let it take over */
} tg_open_group;

/* A group's need for one element of a node. Indices are interned, so two paths to one element are one access. */
typedef struct tg_access {
    tg_open_group *by;
    tg_index index;
    int32_t conditional; /* under a pad, concat, gather, scatter or sort: not every iteration needs it */
    int32_t multiplied;  /* it feeds an operand of the group's contraction */
    int32_t windowed;    /* under windows that overlap, or that a contraction reads */
    int32_t parted;      /* under a concat along a fast axis */
} tg_access;

typedef struct tg_demand {
    TG_LIST(tg_access) accesses;
    const char *in_memory; /* why the host needs it stored, if it does */
    int needed_at;         /* and the position of the first step that does */
    bool is_read_flat;     /* see tg_leaves_division() */
} tg_demand;

typedef struct tg_fuser {
    tg_sizes *sizes;
    tg_arena *arena, *scratch;
    tg_stage *stage;
    const tg_node_traits *traits;
    tg_demand *demands; /* by node id */
    tg_map seen_accesses;
    tg_open_group *newest;
    bool enabled;
} tg_fuser;

bool tg_parts_fast_axis(const tg_node *node, const tg_access *access);
/* Why `node` should not be computed at this access, or NULL if it should. */
const char *tg_fusion_objection(const tg_fuser *f, const tg_node *node, const tg_access *access);
/* True for a reshape whose operand, unless it is read from memory, needs a division in an innermost loop. */
bool tg_leaves_division(const tg_fuser *f, const tg_node *node, const tg_access *access);
/* As tg_fusion_objection(), for computing it at every one of several. */
const char *tg_duplication_objection(const tg_fuser *f, const tg_node *node);
/* True if the access reaches each element exactly once and in order, so that its group could store the node too. */
bool tg_access_covers(const tg_access *access, const tg_node *node);

#endif
