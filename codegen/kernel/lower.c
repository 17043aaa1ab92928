/* Lowering: asks each store of a group for its element, and follows the indices up to whatever is in memory. */
#include "codegen/kernel/kernel.h"
#include "ir/fuse/plan.h"

typedef struct lowering {
    tg_arena *arena, *scratch;
    tg_sizes *sizes;
    tg_exprs *exprs;
    const tg_stage *stage;
    const tg_group *group;
    tg_kernel *kernel;
    TG_LIST(const tg_node *) buffers;
    tg_map buffer_numbers, lowered;
    bool is_refused; /* the links of attention do not fit its axes */
} lowering;

/* The element at `index`, which is only in range where `guard` holds. */
typedef struct element {
    const tg_node *node;
    tg_expr guard;
    tg_index index;
} element;

static tg_expr lower(lowering *l, const element *wanted);

static bool is_overwritten(const lowering *l, const tg_node *node) {
    for (int i = 0; l->stage->plan && i < l->group->stores.count; i++)
        if (l->stage->plan->overwritten[l->group->stores.items[i].target->id] == node) return true;
    return false;
}

static int buffer_of(lowering *l, const tg_node *node) {
    void **number = tg_map_at(l->scratch, &l->buffer_numbers, &node->id, sizeof node->id);
    if (!*number) {
        *number = tg_arena_copy(l->scratch, &l->buffers.count, sizeof(int));
        TG_PUSH(l->arena, &l->buffers, node);
        TG_PUSH(l->arena, &l->kernel->buffers,
                (tg_buffer){node->type.dtype, node->op == TG_OP_CONSTANT, is_overwritten(l, node)});
    }
    return *(const int *)*number;
}

static bool is_empty(lowering *l, const tg_node *node) {
    return tg_size_is(tg_shape_elements(l->sizes, &node->type.shape), 0);
}

static tg_expr lower_load(lowering *l, const element *wanted) {
    const tg_node *node = wanted->node;
    return tg_expr_intern(l->exprs,
                          &(struct tg_expr_node){.kind = TG_EXPR_LOAD,
                                                 .dtype = node->type.dtype,
                                                 .buffer = buffer_of(l, node),
                                                 .index = tg_index_offset(l->sizes, &wanted->index, &node->type.shape),
                                                 .in = {wanted->guard}});
}

static element operand_of(lowering *l, const element *wanted, int operand, tg_size inner) {
    return (element){wanted->node->in[operand], wanted->guard,
                     tg_operand_index(l->sizes, wanted->node, operand, &wanted->index, inner)};
}

static tg_expr lower_operand(lowering *l, const element *wanted, int operand, tg_size inner) {
    element source = operand_of(l, wanted, operand, inner);
    return lower(l, &source);
}

static tg_expr lower_where(lowering *l, element source, tg_expr condition) {
    source.guard = tg_expr_and(l->exprs, source.guard, condition);
    return lower(l, &source);
}

static tg_expr within(lowering *l, const element *source, int axis) {
    tg_size at = source->index.at[axis];
    tg_expr from_start = tg_expr_less(l->exprs, tg_size_constant(l->sizes, -1), at);
    return tg_expr_and(l->exprs, from_start, tg_expr_less(l->exprs, at, source->node->type.shape.dims[axis]));
}

static tg_expr lower_pad(lowering *l, const element *wanted) {
    element source = operand_of(l, wanted, 0, NULL);
    tg_expr inside = NULL;
    for (int axis = 0; axis < source.node->type.shape.rank; axis++)
        inside = tg_expr_and(l->exprs, inside, within(l, &source, axis));
    tg_expr value = lower_where(l, source, inside);
    tg_expr fill = lower_operand(l, wanted, 1, NULL);
    bool guard_fills = value->kind == TG_EXPR_LOAD && fill == tg_expr_number(l->exprs, fill->dtype, (tg_number){0});
    return guard_fills ? value : tg_expr_select(l->exprs, inside, value, fill);
}

/* Chooses among parts [begin, end) by halving, so that the expression stays shallow. */
static tg_expr lower_concat(lowering *l, const element *wanted, int begin, int end) {
    int axis = (int)wanted->node->ints[0], middle = (begin + end) / 2;
    element source = operand_of(l, wanted, middle, NULL);
    if (end - begin == 1) return lower_where(l, source, within(l, &source, axis));
    tg_expr before = tg_expr_less(l->exprs, source.index.at[axis], tg_size_constant(l->sizes, 0));
    tg_expr first = lower_concat(l, wanted, begin, middle);
    return tg_expr_select(l->exprs, before, first, lower_concat(l, wanted, middle, end));
}

static tg_expr lower_sizes(lowering *l, const element *wanted) {
    const tg_node *node = wanted->node;
    tg_size position = tg_index_offset(l->sizes, &wanted->index, &node->type.shape);
    tg_expr value = tg_expr_index(l->exprs, node->sizes[node->size_count - 1]);
    for (int i = node->size_count - 2; i >= 0; i--)
        value = tg_expr_select(l->exprs, tg_expr_less(l->exprs, position, tg_size_constant(l->sizes, i + 1)),
                               tg_expr_index(l->exprs, node->sizes[i]), value);
    return value;
}

static tg_expr lower_gather(lowering *l, const element *wanted) {
    tg_exprs *exprs = l->exprs;
    tg_size extent = tg_inner_extent(wanted->node);
    tg_expr chosen = lower_operand(l, wanted, 1, NULL);
    /* Unsigned, so that one comparison also rules out a negative index. */
    tg_expr limit = tg_expr_cast(exprs, tg_expr_index(exprs, extent), TG_U64);
    tg_expr valid = tg_expr_binary(exprs, TG_OP_LT, tg_expr_cast(exprs, chosen, TG_U64), limit);
    element source = operand_of(l, wanted, 0, tg_size_loaded(l->sizes, chosen, chosen->axes, extent));
    tg_expr value = lower_where(l, source, valid);
    if (value->kind == TG_EXPR_LOAD) return value;
    return tg_expr_select(exprs, valid, value, tg_expr_number(exprs, value->dtype, (tg_number){0}));
}

static tg_expr lower_search(lowering *l, const element *wanted) {
    const tg_node *node = wanted->node;
    tg_size zero = tg_size_constant(l->sizes, 0);
    element first = operand_of(l, wanted, 0, zero);
    const tg_shape *shape = &first.node->type.shape;
    tg_expr value = lower_operand(l, wanted, 1, NULL), length = tg_expr_index(l->exprs, shape->dims[shape->rank - 1]);
    if (is_empty(l, first.node)) return length;
    return tg_expr_intern(l->exprs, &(struct tg_expr_node){.kind = TG_EXPR_SEARCH,
                                                           .op = node->ints[0] ? TG_OP_LE : TG_OP_LT,
                                                           .dtype = TG_I64,
                                                           .buffer = buffer_of(l, tg_node_unshaped(first.node)),
                                                           .index = tg_index_offset(l->sizes, &first.index, shape),
                                                           .in = {value, length, wanted->guard}});
}

static tg_expr lower_scan(lowering *l, const element *wanted) {
    const tg_node *node = wanted->node;
    struct tg_expr_node proto = {.kind = TG_EXPR_SCAN,
                                 .op = (tg_primitive)node->ints[0],
                                 .dtype = node->type.dtype,
                                 .number.i = node->size_count ? node->sizes[0]->value : 0,
                                 .index = wanted->index.at[node->ints[1]]};
    for (int i = 0; i < node->in_count; i++) proto.in[i] = lower_operand(l, wanted, i, NULL);
    if (proto.index->axes) return tg_expr_intern(l->exprs, &proto);
    return proto.in[1] ? tg_expr_binary(l->exprs, tg_reduction_combiner(proto.op), proto.in[1], proto.in[0])
                       : proto.in[0];
}

/* Narrow integers wrap the same way whether they are narrowed at each step or at the end. */
static tg_dtype accumulator_dtype(tg_dtype dtype) {
    if (tg_dtype_size(dtype) >= sizeof(float)) return dtype;
    return tg_dtype_is(dtype, TG_FLOAT) ? TG_F32 : TG_I32;
}

/* Attention's first product runs along the depth, and its other reductions all share the sweep. */
static int reduced_axis(lowering *l, const element *wanted) {
    const tg_group *group = l->group;
    if (!group->is_attention) return group->sweep;
    int axis = wanted->node == group->links.items[0]->contraction ? group->axis_count : group->sweep;
    l->is_refused |= tg_inner_extent(wanted->node) != l->kernel->extents[axis] ||
                     tg_varies_along(tg_index_axes(&wanted->index), axis);
    return axis;
}

static tg_expr lower_reduction(lowering *l, const element *wanted) {
    const tg_node *node = wanted->node;
    tg_size counter = tg_size_axis(l->sizes, reduced_axis(l, wanted), tg_inner_extent(node));
    struct tg_expr_node proto = {.kind = TG_EXPR_REDUCE, .op = node->op, .dtype = node->type.dtype, .index = counter};
    if (node->op == TG_OP_CONTRACT) {
        proto.dtype = accumulator_dtype(proto.dtype);
        proto.number.i = tg_contraction_is_exact(node);
    }
    for (int i = 0; i < node->in_count; i++) {
        proto.in[i] = lower_operand(l, wanted, i, counter);
        if (node->op == TG_OP_CONTRACT) proto.in[i] = tg_expr_cast(l->exprs, proto.in[i], proto.dtype);
    }

    tg_expr value = proto.in[0];
    if (counter->axes)
        value = tg_expr_intern(l->exprs, &proto);
    else if (node->op == TG_OP_CONTRACT)
        value = tg_expr_binary(l->exprs, TG_OP_MUL, proto.in[0], proto.in[1]);
    else if (node->op == TG_OP_ARGMAX || node->op == TG_OP_ARGMIN)
        value = tg_expr_index(l->exprs, counter);
    return tg_expr_cast(l->exprs, value, node->type.dtype);
}

static tg_expr lower_argsort(lowering *l, const element *wanted) {
    const tg_node *node = wanted->node;
    tg_size counter = tg_size_axis(l->sizes, l->group->sweep, tg_inner_extent(node));
    if (!counter->axes) return tg_expr_index(l->exprs, counter);
    tg_expr place = tg_expr_index(l->exprs, wanted->index.at[node->type.shape.rank - 1]);
    return tg_expr_intern(l->exprs, &(struct tg_expr_node){.kind = TG_EXPR_REDUCE,
                                                           .op = TG_OP_ARGSORT,
                                                           .dtype = TG_I64,
                                                           .index = counter,
                                                           .in = {lower_operand(l, wanted, 0, counter), place}});
}

static tg_expr lower_segments(lowering *l, const element *wanted) {
    const tg_node *node = wanted->node;
    const tg_group *group = l->group;
    int axis = tg_operand_axis(group, node);
    struct tg_expr_node proto = {
        .kind = TG_EXPR_EXPAND,
        .dtype = node->type.dtype,
        .index = tg_size_axis(l->sizes, group->sweep, group->extents[group->sweep]),
        .in = {lower_operand(l, wanted, 0, tg_size_axis(l->sizes, axis, group->extents[axis]))}};
    if (node->op == TG_OP_EXPAND) return tg_expr_intern(l->exprs, &proto);
    proto.kind = node->op == TG_OP_SEGMENT_SCAN ? TG_EXPR_SCAN : TG_EXPR_REDUCE;
    proto.op = (tg_primitive)node->ints[0];
    if (proto.kind == TG_EXPR_REDUCE) proto.in[1] = tg_expr_index(l->exprs, wanted->index.at[0]);
    return tg_expr_intern(l->exprs, &proto);
}

static tg_expr lower_elementwise(lowering *l, const element *wanted) {
    const tg_node *node = wanted->node;
    struct tg_expr_node proto = {.kind = TG_EXPR_OP, .op = node->op, .dtype = node->type.dtype};
    for (int i = 0; i < node->in_count; i++) proto.in[i] = lower_operand(l, wanted, i, NULL);
    return tg_expr_intern(l->exprs, &proto);
}

static bool is_within(const tg_group *writer, const tg_group *group) {
    for (int i = 0; i < group->links.count; i++)
        if (group->links.items[i] == writer) return true;
    return writer == group;
}

static tg_expr lower_afresh(lowering *l, const element *wanted) {
    const tg_node *node = wanted->node;
    tg_dtype dtype = node->type.dtype;
    const tg_group *writer = l->stage->writers[node->id];
    if (is_empty(l, node)) return tg_expr_number(l->exprs, dtype, (tg_number){0});
    if (tg_node_is_immediate(node))
        return tg_expr_number(l->exprs, dtype, tg_number_load(dtype, tg_tensor_data(node->tensor), 0));
    if (tg_node_is_resident(node) || (writer && !is_within(writer, l->group))) return lower_load(l, wanted);
    if (tg_node_is(node, TG_IS_ELEMENTWISE)) return lower_elementwise(l, wanted);
    if (tg_node_is(node, TG_REDUCTION)) return lower_reduction(l, wanted);
    if (tg_node_is(node, TG_SEGMENTED)) return lower_segments(l, wanted);
    switch (node->op) {
    case TG_OP_IOTA: return tg_expr_index(l->exprs, wanted->index.at[node->ints[0]]);
    case TG_OP_SIZE: return lower_sizes(l, wanted);
    case TG_OP_PAD: return lower_pad(l, wanted);
    case TG_OP_CONCAT: return lower_concat(l, wanted, 0, node->in_count);
    case TG_OP_GATHER: return lower_gather(l, wanted);
    case TG_OP_SEARCH: return lower_search(l, wanted);
    case TG_OP_SCAN: return lower_scan(l, wanted);
    case TG_OP_ARGSORT: return lower_argsort(l, wanted);
    case TG_OP_CONTRACT: return lower_reduction(l, wanted);
    default: return lower_operand(l, wanted, 0, NULL);
    }
}

static tg_expr lower(lowering *l, const element *wanted) {
    void **known = tg_map_at(l->scratch, &l->lowered, wanted, sizeof *wanted);
    if (!*known) *known = (void *)lower_afresh(l, wanted);
    return *known;
}

static void lower_scatter(lowering *l) {
    const tg_group_store *store = &l->group->stores.items[0];
    const tg_node *node = l->group->scatter;
    if (is_empty(l, node) || is_empty(l, node->in[2])) return;
    element update = {.node = node, .index = store->index};
    tg_expr row = lower_operand(l, &update, 1, NULL), value = lower_operand(l, &update, 2, NULL);
    tg_size rows = node->type.shape.dims[0];
    update.index.at[0] = tg_size_loaded(l->sizes, row, row->axes, rows);
    struct tg_expr_node proto = {.kind = TG_EXPR_UPDATE,
                                 .op = (tg_primitive)node->ints[0],
                                 .dtype = node->type.dtype,
                                 .buffer = buffer_of(l, store->target),
                                 .index = tg_index_offset(l->sizes, &update.index, &node->type.shape),
                                 .in = {value, row, tg_expr_index(l->exprs, rows)}};
    tg_store lowered = {proto.index, tg_expr_intern(l->exprs, &proto), proto.buffer};
    TG_PUSH(l->arena, &l->kernel->stores, lowered);
}

static void lower_stores(lowering *l) {
    for (int i = 0; i < l->group->stores.count; i++) {
        const tg_group_store *store = &l->group->stores.items[i];
        if (is_empty(l, store->target)) continue;
        tg_expr value = lower(l, &(element){.node = store->source, .index = store->index});
        tg_store lowered = {store->offset, value, buffer_of(l, store->target)};
        TG_PUSH(l->arena, &l->kernel->stores, lowered);
    }
}

/* Returns an equal kernel that the program already has, or else adds this one. */
static const tg_kernel *intern_kernel(tg_kernels *kernels, tg_kernel *kernel, tg_arena *scratch) {
    tg_sizes *sizes = kernels->exprs.sizes;
    tg_text key = {.arena = scratch};
    tg_text_append(&key, (const char *)kernel->extents, sizeof kernel->extents);
    tg_text_printf(&key, "%d %d %d ", kernel->parallel_count, kernel->has_segments, kernel->buffers.count);
    for (int i = 0; i < kernel->buffers.count; i++)
        tg_text_printf(&key, "%d%d", kernel->buffers.items[i].constant, kernel->buffers.items[i].overwritten);
    tg_text_append(&key, (const char *)kernel->stores.items, (size_t)kernel->stores.count * sizeof(tg_store));

    void **known = tg_map_at(sizes->arena, &kernels->by_content, key.chars, key.length);
    if (!*known) {
        *known = kernel;
        kernel->number = kernels->all.count;
        tg_kernel_analyze(sizes, kernel);
        TG_PUSH(sizes->arena, &kernels->all, kernel);
    }
    return *known;
}

static tg_launch *lower_kernel(tg_kernels *kernels, const tg_stage *stage, const tg_group *group, tg_arena *scratch) {
    tg_arena *arena = kernels->exprs.sizes->arena;
    tg_kernel *kernel = TG_NEW(arena, tg_kernel, 1);
    lowering l = {.arena = arena,
                  .scratch = scratch,
                  .sizes = kernels->exprs.sizes,
                  .exprs = &kernels->exprs,
                  .stage = stage,
                  .group = group,
                  .kernel = kernel};
    kernel->has_segments = group->splits;
    if (group->splits) buffer_of(&l, group->splits);
    for (int axis = 0; axis < group->axis_count; axis++) kernel->extents[axis] = group->extents[axis];
    kernel->has_depth = group->is_attention;
    if (kernel->has_depth) kernel->extents[group->axis_count] = tg_inner_extent(group->links.items[0]->contraction);
    (group->scatter ? lower_scatter : lower_stores)(&l);
    if (kernel->stores.count == 0 || l.is_refused) return NULL;
    tg_kernel_tidy_axes(&kernels->exprs, kernel, group);

    tg_launch launch = {intern_kernel(kernels, kernel, scratch), l.buffers.items, NULL, TG_NO_BUFFER, TG_NO_BUFFER};
    return tg_arena_copy(arena, &launch, sizeof launch);
}

static int find_buffer(const tg_launch *launch, const tg_node *node) {
    for (int i = 0; i < launch->kernel->buffers.count; i++)
        if (launch->buffers[i] == node) return i;
    return TG_NO_BUFFER;
}

const tg_launch *tg_lower_group(tg_kernels *kernels, const tg_stage *stage, const tg_group *group, tg_arena *scratch) {
    int link_count = group->is_attention ? 0 : group->links.count;
    const tg_group *const *links = link_count ? group->links.items : &group;
    tg_launch *first = lower_kernel(kernels, stage, links[0], scratch), *last = first;
    for (int i = 1; last && i < link_count; i++) {
        const tg_node *handed = links[i - 1]->stores.items[0].target;
        tg_launch *next = lower_kernel(kernels, stage, links[i], scratch);
        if (!next) return NULL;
        last->handed = find_buffer(last, handed);
        next->taken = find_buffer(next, handed);
        last->next = next;
        last = next;
    }
    *tg_map_at(kernels->exprs.sizes->arena, &kernels->launches, &group, sizeof group) = first;
    return first;
}

static void lower_stage(tg_kernels *kernels, const tg_stage *stage, tg_arena *scratch) {
    for (int i = 0; i < stage->steps.count; i++) {
        const tg_step *step = &stage->steps.items[i];
        if (step->group) tg_lower_group(kernels, stage, step->group, scratch);
        for (int branch = 0; step->node && branch < step->node->region_count; branch++)
            lower_stage(kernels, step->branches[branch], scratch);
        tg_arena_deinit(scratch);
    }
}

tg_kernels *tg_lower(tg_module *module, const tg_stage *stage) {
    tg_kernels *kernels = TG_NEW(&module->arena, tg_kernels, 1);
    kernels->exprs.sizes = &module->sizes;
    lower_stage(kernels, stage, tg_arena_child(&module->arena));
    return kernels;
}

const tg_launch *tg_launch_of(const tg_kernels *kernels, const tg_group *group) {
    return tg_map_get(&kernels->launches, &group, sizeof group);
}
