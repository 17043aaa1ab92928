/* Dense ops on the flat values of ragged operands. Broadcasting goes down the result's partitions one at a time, and at
 * each brings every operand to one slice for each value, so that in the end all are flat and aligned. */
#include "engine/ops/formula.h"
#include "engine/ops/ragged.h"
#include "engine/ops/selection.h"

typedef TG_LIST(tg_node **) slots;

/* Where the call holds tensors. Lists are copied, so that any may be replaced. */
static slots tensor_slots(tg_builder *b, tg_op_call *call) {
    tg_arena *arena = &b->module->arena;
    slots found = {0};
    for (int i = 0; call->op->parameters[i].name; i++) {
        tg_argument *in = &call->in[i];
        if (in->node) TG_PUSH(arena, &found, &in->node);
        if (!in->nodes) continue;
        tg_node **copy = TG_NEW(arena, tg_node *, in->count);
        for (int j = 0; j < in->count; j++) {
            copy[j] = in->nodes[j];
            TG_PUSH(arena, &found, &copy[j]);
        }
        in->nodes = copy;
    }
    for (int i = 0; i < found.count; i++) tg_expect_rows(b, *found.items[i], "each operand", 0);
    return found;
}

/* Outermost first. */
typedef struct partitions {
    tg_partition items[TG_MAX_RANK];
    int count;
} partitions;

static tg_node *partitioned(tg_builder *b, const partitions *all, tg_node *x) {
    for (int i = all->count - 1; i >= 0; i--) x = tg_partition_values(b, all->items[i], x);
    return x;
}

/* Runs the op's own builder, which gives one slice for each flat value. */
static tg_node *build_and_partition(tg_builder *b, tg_op_call *call, const partitions *all) {
    tg_node *result = call->op->build(b, call);
    for (int i = 0; i < call->results.count; i++) call->results.items[i] = partitioned(b, all, call->results.items[i]);
    return result ? partitioned(b, all, result) : NULL;
}

tg_node *tg_ragged_on_flat_values(tg_builder *b, tg_op_call *call) {
    slots operands = tensor_slots(b, call);
    tg_node *first = NULL;
    for (int i = 0; i < operands.count; i++) {
        tg_node *x = *operands.items[i];
        if (!tg_is_ragged(x)) continue;
        if (first) tg_require_same_partitions(b, first, x);
        if (!first) first = x;
        *operands.items[i] = tg_flat_values(x);
    }
    if (!first) tg_reject(b, "takes no ragged tensor there");
    partitions all = {0};
    for (; tg_is_ragged(first); first = first->in[TG_VALUES]) all.items[all.count++] = tg_partition_of(b, first);
    return build_and_partition(b, call, &all);
}

tg_node *tg_ragged_on_inner_axis(tg_builder *b, tg_op_call *call, int axis_parameter) {
    const tg_node *x = call->in[0].node;
    tg_argument *argument = &call->in[axis_parameter];
    int count = argument->integers ? argument->count : 1;
    int64_t *axes = TG_NEW(&b->module->arena, int64_t, count);
    for (int i = 0; i < count; i++) {
        int axis = tg_resolve_axis(b, argument->integers ? argument->integers[i] : argument->integer, tg_full_rank(x));
        if (axis <= tg_ragged_rank(x))
            tg_reject(b, "works along a uniform inner axis, which axis %d of %s is not", axis, tg_describe(b, x));
        argument->integer = axes[i] = axis - tg_ragged_rank(x);
    }
    argument->integers = axes;
    argument->count = count;
    return tg_ragged_on_flat_values(b, call);
}

/* ---- Broadcasting ---- */

/* Axis 0 of each operand has one slice for each of the result's at this depth. Two kinds of dense operand wait: one of
 * a lower rank, whose axes are yet to come, and a shared one, whose single slice serves for all. */
typedef struct broadcast {
    slots operands;
    bool *is_shared;
    int rank; /* what is left of the result's */
    tg_size rows;
} broadcast;

static bool takes_part(const broadcast *s, const tg_node *x) { return tg_full_rank(x) == s->rank; }

static tg_size broadcast_size(tg_builder *b, tg_size size, tg_size other) {
    return tg_broadcast_shapes(b, &(tg_type){TG_I64, {1, {size}}}, &(tg_type){TG_I64, {1, {other}}}).dims[0];
}

static tg_node *repeat_single_row(tg_builder *b, tg_node *x, tg_size rows) {
    tg_size own = tg_row_count(b, x);
    if (own == rows) return x;
    if (tg_is_ragged(x))
        return tg_compose_gather_rows(b, x, tg_build_broadcast(b, tg_compose_counting(b, own), &(tg_shape){1, {rows}}));
    tg_shape shape = x->type.shape;
    shape.dims[0] = rows;
    return tg_build_broadcast(b, x, &shape);
}

/* Two ragged operands could broadcast along axis 0 only if all their rows had one length. To allow for that at run time
 * would slow every other case, so unless one is known to have a single row they must have as many. */
static void align_rows(tg_builder *b, broadcast *s) {
    tg_node *ragged = NULL;
    for (int i = 0; i < s->operands.count; i++) {
        tg_node *x = *s->operands.items[i];
        if (!tg_is_ragged(x) || tg_size_is(tg_row_count(b, x), 1)) continue;
        if (ragged) tg_require_same_rows(b, ragged, x, 0);
        ragged = x;
    }
    s->rows = tg_fixed_size(b, 1);
    for (int i = 0; i < s->operands.count; i++)
        if (takes_part(s, *s->operands.items[i]))
            s->rows = broadcast_size(b, s->rows, tg_row_count(b, *s->operands.items[i]));
    s->rows = tg_merged_size(b, s->rows);
    for (int i = 0; i < s->operands.count; i++) {
        tg_node **x = s->operands.items[i];
        if (!takes_part(s, *x)) continue;
        s->is_shared[i] = !tg_is_ragged(*x) && tg_size_is(tg_row_count(b, *x), 1);
        if (!s->is_shared[i]) *x = repeat_single_row(b, *x, s->rows);
    }
}

/* The size of axis 1, or NULL if it is ragged. */
static tg_size width_of(tg_builder *b, const tg_node *x) {
    tg_size width = tg_is_ragged(x) ? tg_row_length(x) : tg_dim_of(x, 1);
    return width ? tg_merged_size(b, width) : NULL;
}

static tg_partition common_partition(tg_builder *b, const broadcast *s, int axis) {
    tg_partition p = {0};
    for (int i = 0; i < s->operands.count; i++) {
        tg_node *x = *s->operands.items[i];
        if (!takes_part(s, x) || width_of(b, x)) continue;
        p = p.splits ? tg_partition_match(b, p, tg_partition_of(b, x), axis) : tg_partition_of(b, x);
    }
    if (p.splits) return p;
    tg_size width = tg_fixed_size(b, 1);
    for (int i = 0; i < s->operands.count; i++)
        if (takes_part(s, *s->operands.items[i])) width = broadcast_size(b, width, width_of(b, *s->operands.items[i]));
    return tg_partition_uniform(b, s->rows, width);
}

/* For rows of one width, which is that of each of the partition's, or 1. */
static tg_node *stretch_rows(tg_builder *b, tg_node *x, tg_partition p, int axis) {
    tg_size width = width_of(b, x);
    tg_node *values = tg_compose_joined_rows(b, x);
    if (width == p.length) return values;
    if (tg_size_is(width, 1)) return tg_partition_spread(b, p, values);
    tg_node *size = tg_build_size(b, width), *lengths = tg_partition_lengths(b, p), *is_one = equals_k(b, size, 1);
    const char *message = "along axis %d, row {} has {} values, to which a size of {} does not broadcast";
    tg_build_check(b, either(b, is_one, is_equal(b, lengths, size)), lengths,
                   tg_arena_printf(&b->module->arena, message, axis), 1, &width);
    tg_node *row_ids = tg_partition_row_ids(b, p);
    return tg_compose_gather_rows(b, values, pick(b, is_one, row_ids, tg_compose_counting(b, p.total)));
}

static tg_partition descend(tg_builder *b, broadcast *s, int axis) {
    for (int i = 0; i < s->operands.count; i++) {
        tg_node **x = s->operands.items[i];
        if (tg_full_rank(*x) != s->rank - 1) continue;
        *x = tg_compose_new_axis(b, *x, 0);
        s->is_shared[i] = true;
    }
    tg_partition p = common_partition(b, s, axis);
    for (int i = 0; i < s->operands.count; i++) {
        tg_node **x = s->operands.items[i];
        if (!takes_part(s, *x)) continue;
        tg_size width = width_of(b, *x);
        if (s->is_shared[i] && !tg_size_is(width, 1)) {
            *x = repeat_single_row(b, *x, s->rows);
            s->is_shared[i] = false;
        }
        *x = s->is_shared[i] || !width ? tg_compose_joined_rows(b, *x) : stretch_rows(b, *x, p, axis);
    }
    s->rank--;
    s->rows = p.total;
    return p;
}

tg_node *tg_ragged_elementwise(tg_builder *b, tg_op_call *call) {
    broadcast s = {.operands = tensor_slots(b, call)};
    s.is_shared = TG_NEW(&b->module->arena, bool, s.operands.count);
    for (int i = 0; i < s.operands.count; i++) s.rank = (int)tg_max(s.rank, tg_full_rank(*s.operands.items[i]));
    int depth = 0;
    for (int i = 0; i < s.operands.count; i++) {
        tg_node **x = s.operands.items[i];
        while (tg_is_ragged(*x) && !takes_part(&s, *x)) *x = tg_compose_new_axis(b, *x, 0);
        depth = (int)tg_max(depth, tg_ragged_rank(*x));
    }
    align_rows(b, &s);
    partitions all = {.count = depth};
    for (int i = 0; i < depth; i++) all.items[i] = descend(b, &s, i + 1);
    return build_and_partition(b, call, &all);
}

/* ---- Ops that need a word more ---- */

/* The coordinates of the flat values at those positions, outermost first. */
static tg_node *coordinates_of(tg_builder *b, tg_node *x, tg_node *positions) {
    if (!tg_is_ragged(x)) return tg_compose_coordinates(b, positions, &x->type.shape);
    tg_node *inner = coordinates_of(b, x->in[TG_VALUES], positions);
    tg_size one = tg_fixed_size(b, 1), rest = tg_size_sub(&b->module->sizes, tg_dim_of(inner, 1), one);
    tg_partition p = tg_partition_of(b, x);
    tg_node *values = tg_build_take(b, inner, 1, tg_fixed_size(b, 0), one, 1);
    tg_node *rows = tg_build_gather(b, tg_partition_row_ids(b, p), values, 0, 0);
    tg_node *places = sub(b, values, tg_build_gather(b, p.splits, rows, 0, 0));
    return tg_build_concat(b, 3, (tg_node *[]){rows, places, tg_build_take(b, inner, 1, one, rest, 1)}, 1);
}

static tg_node *where(tg_builder *b, tg_op_call *c) {
    if (c->in[1].present || c->in[2].present) return tg_ragged_elementwise(b, c);
    tg_node *mask = tg_flat_values(c->in[0].node);
    if (mask->type.dtype != TG_BOOL) mask = tg_compose_with_scalar(b, TG_OP_NE, mask, 0);
    return coordinates_of(b, c->in[0].node, tg_compose_true_positions(b, mask));
}

static tg_node *dropout(tg_builder *b, tg_op_call *c) {
    if (c->in[3].present) tg_reject(b, "takes no 'noise_shape' for a ragged tensor");
    return tg_ragged_on_flat_values(b, c);
}

static tg_node *one_hot(tg_builder *b, tg_op_call *c) {
    enum { AXIS = 4 };
    const tg_node *indices = c->in[0].node;
    int axis = tg_resolve_axis(b, c->in[AXIS].integer, tg_full_rank(indices) + 1);
    if (axis <= tg_ragged_rank(indices))
        tg_reject(b, "the new axis must follow the ragged ones of %s", tg_describe(b, indices));
    c->in[AXIS].integer = axis - tg_ragged_rank(indices);
    return tg_ragged_on_flat_values(b, c);
}

static tg_node *layer_norm(tg_builder *b, tg_op_call *c) { return tg_ragged_on_inner_axis(b, c, 3); }

const tg_overload tg_ragged_elementwise_overloads[] = {
    {"where", TG_RAGGED, where},
    {"dropout", TG_RAGGED, dropout},
    {"stateless_dropout", TG_RAGGED, dropout},
    {"one_hot", TG_RAGGED, one_hot},
    {"layer_norm", TG_RAGGED, layer_norm},
    {"identity_n", TG_RAGGED, NULL},
    {"print", TG_RAGGED, NULL},
#define BROADCASTS(op) {#op, TG_RAGGED, tg_ragged_elementwise},
#define MAPS_VALUES(op) {#op, TG_RAGGED, tg_ragged_on_flat_values},
#include "engine/ops/ragged/elementwise.def"
#undef BROADCASTS
#undef MAPS_VALUES
    {0},
};
