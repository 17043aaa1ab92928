/* When fusing would be wrong or slow. Each objection is worded for the "fused" dump. */
#include "ir/fuse/access.h"

/* These bound compile time, register pressure and the depth of recursion over a kernel. */
enum { MOST_OPS = 64, MOST_VIEWS = 128 };
enum { CHEAP_CYCLES = 2, MOST_GUARDED_PARTS = 4, MOST_SERIAL_OPS = 8 };

static int last_axis(tg_axis_set axes) { return axes ? 63 - __builtin_clzll(axes) : TG_NO_AXIS; }

static bool at_most_one(tg_axis_set axes) { return (axes & (axes - 1)) == 0; }

/* The axes that may end up in vector lanes or in an innermost loop. */
static tg_axis_set fast_axes(const tg_open_group *open) {
    return tg_axis_bit(last_axis(open->domain)) | (open->group.scatter ? 0 : tg_axis_bit(open->group.sweep));
}

/* The axes along which the access needs the same element again and again. Each row is in one segment. */
static tg_axis_set repeated_axes(const tg_access *access) {
    const tg_group *group = &access->by->group;
    tg_axis_set axes = tg_index_axes(&access->index), segment = tg_axis_bit(group->segment);
    return (access->by->domain | segment) & ~(axes & tg_axis_bit(group->sweep) ? axes | segment : axes);
}

static bool contains(tg_size size, tg_size_kind kind, tg_axis_set axes) {
    if (size->kind == kind && (!axes || size->axes & axes)) return true;
    if (size->kind == TG_SIZE_AXIS || size->kind == TG_SIZE_LOADED) return false;
    for (int i = 0; i < size->count; i++)
        if (contains(size->args[i], kind, axes)) return true;
    return false;
}

/* With `axes`, only a part that depends on one of them counts. */
static bool index_contains(const tg_index *index, tg_size_kind kind, tg_axis_set axes) {
    for (int axis = 0; axis < TG_MAX_RANK && index->at[axis]; axis++)
        if (contains(index->at[axis], kind, axes)) return true;
    return false;
}

/* A quotient, or a stride that may be 0, gives several iterations the same element. */
static bool may_revisit(const tg_access *access) {
    return access->conditional || index_contains(&access->index, TG_SIZE_DIV, ~(tg_axis_set)0) ||
           index_contains(&access->index, TG_SIZE_SELECT, 0);
}

bool tg_leaves_division(const tg_fuser *f, const tg_node *node, const tg_access *access) {
    tg_axis_set fast = fast_axes(access->by);
    /* Windows are many times the size of what they view, and the schedules divide once for a row or a tap. */
    if (f->traits[node->id].windows) fast = access->multiplied ? 0 : fast & ~tg_axis_bit(access->by->group.sweep);
    /* Weights are packed when compiling. */
    if (access->multiplied && f->traits[node->id].rearranges_constant) return false;
    if (node->op != TG_OP_RESHAPE || !fast || f->traits[node->in[0]->id].flat) return false;
    tg_index inner = tg_operand_index(f->sizes, node, 0, &access->index, NULL);
    return index_contains(&inner, TG_SIZE_DIV, fast);
}

bool tg_parts_fast_axis(const tg_node *node, const tg_access *access) {
    return node->op == TG_OP_CONCAT && access->index.at[node->ints[0]]->axes & fast_axes(access->by);
}

static const char *view_objection(const tg_fuser *f, const tg_node *node, const tg_access *access) {
    if (access->by->view_count + node->in_count > MOST_VIEWS) return "its consumer's kernel is full";
    if (node->in_count > MOST_GUARDED_PARTS && tg_parts_fast_axis(node, access))
        return "it has many parts along its consumer's vector axis";
    if (access->windowed && access->multiplied && node->in_count > 1) return "a contraction reads its windows in place";
    /* An operand that has other uses is stored in its place: it may well be stored anyway. */
    if (tg_leaves_division(f, node, access) && f->traits[node->in[0]->id].use_count == 1)
        return "it would leave a division on the vector axis";
    return NULL;
}

/* True if the repeats are the iterations of one inner loop, which the value can be lifted out of. */
static bool is_hoistable(const tg_fuser *f, const tg_node *node, const tg_access *access) {
    const tg_open_group *open = access->by;
    tg_axis_set repeated = repeated_axes(access);
    if (!repeated || !tg_index_axes(&access->index)) return true;
    if (open->group.scatter) return tg_index_axes(&access->index) == tg_axis_bit(open->group.sweep);
    if (open->group.sweep != TG_NO_AXIS && !open->group.contraction) return repeated == tg_axis_bit(open->group.sweep);
    /* The reduction upstream will make that axis the group's sweep. */
    if (f->traits[node->id].after_reduction) return at_most_one(repeated);
    return repeated == tg_axis_bit(last_axis(open->domain));
}

/* The contraction cannot follow its tail there, and would be stored in its place. */
static bool is_guarded_tail(const tg_fuser *f, const tg_node *node, const tg_access *access) {
    return access->conditional && f->traits[node->id].after_contraction;
}

/* For elementwise ops, gathers and searches. */
static const char *map_objection(const tg_fuser *f, const tg_node *node, const tg_access *access) {
    const tg_node_traits *traits = &f->traits[node->id];
    bool cheap = tg_node_is(node, TG_IS_ELEMENTWISE) && tg_primitives[node->op].cycles <= CHEAP_CYCLES;
    if (node->op == TG_OP_GATHER && access->parted) return "under a concat, each lane would look up its own row";
    if (tg_node_rounds_to_halves(node) &&
        (access->multiplied ? repeated_axes(access) : is_guarded_tail(f, node, access)))
        return "it takes half the room of its operand";
    if (access->multiplied) {
        if (tg_node_widens_integers(node) || tg_node_widens_halves(node)) return NULL; /* narrow ones multiply faster */
        if (traits->after_contraction || traits->after_reduction)
            return "it finishes one kernel and feeds a contraction";
        return cheap ? NULL : "a contraction would recompute it for each tile";
    }
    return cheap || is_hoistable(f, node, access) ? NULL : "it is costly, and its consumer broadcasts it";
}

static const char *reduction_objection(const tg_node *node, const tg_access *access) {
    const tg_group *group = &access->by->group;
    tg_axis_set repeated = repeated_axes(access), sweep = tg_axis_bit(group->sweep);
    if (group->contraction) return "its consumer's kernel has a contraction";
    if (group->splits) return "its consumer's kernel sweeps segments";
    if (group->scan || group->scatter) return "its consumer's kernel has a scan or a scatter";
    if (group->sort) return "its consumer's kernel has a sort";
    if (tg_index_axes(&access->index) & sweep) return "it varies along the axis that its consumer reduces";
    if (may_revisit(access) || (sweep ? repeated & ~sweep : !at_most_one(repeated)))
        return "its consumer would repeat the reduction";
    int along = sweep ? group->sweep : last_axis(repeated);
    if (along != TG_NO_AXIS && group->extents[along] != tg_inner_extent(node))
        return "its consumer sweeps a row of another length";
    return NULL;
}

static const char *contraction_objection(const tg_fuser *f, const tg_node *node, const tg_access *access) {
    const tg_open_group *open = access->by;
    if (open->group.sweep != TG_NO_AXIS || open->group.scan)
        return "its consumer's kernel already has a reduction or a contraction";
    const tg_shape *shape = &node->type.shape, *domain = &open->group.stores.items[0].source->type.shape;
    tg_index identity = tg_index_identity(f->sizes, domain);
    bool in_order = tg_index_offset(f->sizes, &access->index, shape) == tg_index_offset(f->sizes, &identity, domain);
    int last = shape->rank - 1;
    while (last >= 0 && !access->index.at[last]->axes) last--;
    bool whole_rows = last < 0 || access->index.at[last]->kind == TG_SIZE_AXIS;
    return in_order && whole_rows && !may_revisit(access) ? NULL : "its consumer reads it in another order";
}

/* A scan makes its elements one after another, so its consumer must loop along that very axis. */
static const char *scan_objection(const tg_node *node, const tg_access *access) {
    const tg_group *group = &access->by->group;
    if (group->sweep != TG_NO_AXIS || group->scan) return "its consumer's kernel already has a sweep";
    if (node->type.shape.rank == 1 && node->in_count == 1 && access->by->op_count > MOST_SERIAL_OPS)
        return "its one line would keep a costly consumer on one thread";
    return tg_access_covers(access, node) ? NULL : "its consumer reads it in another order";
}

/* A sort makes each place once, and all of a row's together. */
static const char *sort_objection(const tg_node *node, const tg_access *access) {
    const tg_group *group = &access->by->group;
    if (group->sweep != TG_NO_AXIS || group->scan) return "its consumer's kernel already has a sweep";
    return tg_access_covers(access, node) ? NULL : "its consumer reads it in another order";
}

/* True if a loop counter runs along all of the node's first axis, and no other axis depends on it or on `others`. */
static bool loops_over_rows(const tg_node *node, const tg_access *access, tg_axis_set others) {
    tg_size first = access->index.at[0];
    if (first->kind != TG_SIZE_AXIS || first->args[0] != node->type.shape.dims[0]) return false;
    for (int axis = 1; axis < node->type.shape.rank; axis++)
        if (access->index.at[axis]->axes & (first->axes | others)) return false;
    return true;
}

static const char *segments_objection(const tg_node *node, const tg_access *access) {
    const tg_group *group = &access->by->group;
    if (!group->splits && (group->sweep != TG_NO_AXIS || group->scan || group->contraction))
        return "its consumer's kernel already has a sweep";
    if (access->conditional || !loops_over_rows(node, access, tg_axis_bit(group->sweep) | tg_axis_bit(group->segment)))
        return "its consumer reads it in another order";
    if (group->splits &&
        (group->splits != tg_node_unshaped(node->in[1]) || access->index.at[0]->value != tg_result_axis(group, node) ||
         group->extents[tg_operand_axis(group, node)] != tg_inner_extent(node)))
        return "its consumer sweeps other segments";
    if (node->op == TG_OP_EXPAND) return NULL;
    if (group->scan) return "its consumer's kernel has a scan";
    if (node->op == TG_OP_SEGMENT_SCAN && access->by->has_segment_results)
        return "its consumer's kernel has a result for each segment";
    return may_revisit(access) || repeated_axes(access) & ~tg_axis_bit(group->sweep) ? "its consumer would repeat it"
                                                                                     : NULL;
}

/* Reading first leaves the scatter free to work in the old value's memory. */
static bool reads_updated_value(const tg_node *node, const tg_access *access) {
    return (node->op == TG_OP_GATHER || node->op == TG_OP_SLICE) &&
           tg_node_unshaped(node->in[0]) == access->by->updated;
}

const char *tg_fusion_objection(const tg_fuser *f, const tg_node *node, const tg_access *access) {
    if (node->in_count == 0) return NULL;
    if (!f->enabled) return "fusion is off";
    if (node->op == TG_OP_SCATTER) return "a scatter works in memory";
    if (reads_updated_value(node, access)) return "it reads what its consumer updates";
    if (tg_node_is(node, TG_VIEW)) return view_objection(f, node, access);
    if (access->windowed) return "each window would compute it again";
    if (access->by->op_count >= MOST_OPS) return "its consumer's kernel is full";
    if (tg_node_is(node, TG_REDUCTION)) return reduction_objection(node, access);
    if (tg_node_is(node, TG_SEGMENTED)) return segments_objection(node, access);
    if (node->op == TG_OP_SCAN) return scan_objection(node, access);
    if (node->op == TG_OP_ARGSORT) return sort_objection(node, access);
    if (node->op == TG_OP_CONTRACT) return contraction_objection(f, node, access);
    return map_objection(f, node, access);
}

const char *tg_duplication_objection(const tg_fuser *f, const tg_node *node) {
    const tg_demand *demand = &f->demands[node->id];
    if (demand->accesses.count <= 1 || node->in_count == 0 || tg_node_is(node, TG_VIEW)) return NULL;
    if (tg_node_widens_integers(node)) return NULL; /* its operand takes less room */
    return f->traits[node->id].cycles <= TG_RECOMPUTE_CYCLES ? NULL : "it has several consumers";
}

bool tg_access_covers(const tg_access *access, const tg_node *node) {
    const tg_group *group = &access->by->group;
    if (access->conditional || access->multiplied || access->windowed) return false;
    if (repeated_axes(access) & ~(group->scan ? 0 : tg_axis_bit(group->sweep))) return false;
    tg_axis_set seen = 0, unordered = tg_axis_bit(group->sweep) | tg_axis_bit(group->segment);
    for (int axis = 0; axis < node->type.shape.rank; axis++) {
        tg_size at = access->index.at[axis], dim = node->type.shape.dims[axis];
        if (tg_size_is(dim, 1) && tg_size_is(at, 0)) continue;
        if (at->kind != TG_SIZE_AXIS || at->args[0] != dim || seen & at->axes) return false;
        if (!(at->axes & unordered) && (seen & ~unordered) > at->axes) return false;
        seen |= at->axes;
    }
    return true;
}
