/* Einstein summation. Each axis has a label, and operands are contracted two at a time, in the cheapest order that
 * is found. tensordot is the same with labels of its own making. */
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "engine/arguments.h"
#include "engine/ops/formula.h"
#include "engine/typed.h"

/* Labels below LETTERS are A to Z and a to z. The rest are the axes of the ellipsis, last first. */
enum { ALPHABET = 26, LETTERS = 2 * ALPHABET, MOST_LABELS = 64 };
/* Up to this many operands every order is tried. A symbolic size is weighed as a large one. */
enum { MOST_SEARCHED_OPERANDS = 6, SYMBOLIC_SIZE = 256 };

typedef uint64_t label_set;

typedef struct labelled {
    tg_node *node;
    int rank, labels[TG_MAX_RANK];
} labelled;

typedef struct summation {
    tg_builder *b;
    tg_size dims[MOST_LABELS];
    int count;
    labelled *operands, result;
} summation;

static label_set bit(int label) { return (label_set)1 << label; }

static label_set labels_of(const labelled *x) {
    label_set set = 0;
    for (int axis = 0; axis < x->rank; axis++) set |= bit(x->labels[axis]);
    return set;
}

static int axis_of(const labelled *x, int label) {
    int axis = 0;
    while (x->labels[axis] != label) axis++;
    return axis;
}

static void append_label(tg_builder *b, labelled *x, int label) {
    if (x->rank == TG_MAX_RANK || label >= MOST_LABELS) tg_fail(b, TG_UNSUPPORTED, "there are too many axes");
    x->labels[x->rank++] = label;
}

/* Those of `from` that are in `chosen`, in its order. */
static void append_labels(tg_builder *b, labelled *x, const labelled *from, label_set chosen) {
    for (int axis = 0; axis < from->rank; axis++)
        if (chosen & bit(from->labels[axis])) append_label(b, x, from->labels[axis]);
}

/* ---- Contracting ---- */

/* With its axes in the order of `order`, whose other labels become axes of size 1. */
static tg_node *arranged(tg_builder *b, const labelled *x, const labelled *order) {
    int64_t perm[TG_MAX_RANK] = {0};
    uint32_t missing = 0;
    for (int axis = 0, found = 0; axis < order->rank; axis++) {
        if (labels_of(x) & bit(order->labels[axis]))
            perm[found++] = axis_of(x, order->labels[axis]);
        else
            missing |= 1U << axis;
    }
    return tg_compose_expand_dims(b, tg_build_transpose(b, x->node, perm), missing);
}

static labelled summed(tg_builder *b, const labelled *x, label_set kept) {
    uint32_t axes = 0;
    for (int axis = 0; axis < x->rank; axis++) axes |= (uint32_t)!(kept & bit(x->labels[axis])) << axis;
    labelled sum = {.node = tg_compose_reduce(b, TG_OP_REDUCE_SUM, x->node, axes, false)};
    append_labels(b, &sum, x, kept);
    return sum;
}

static labelled contracted(tg_builder *b, labelled x, labelled y, label_set kept) {
    x = summed(b, &x, kept | labels_of(&y));
    y = summed(b, &y, kept | labels_of(&x));
    label_set shared = labels_of(&x) & labels_of(&y), batch = shared & kept, inner = shared & ~kept;
    labelled left = {0};
    append_labels(b, &left, &x, batch);
    labelled right = left;
    append_labels(b, &left, &x, ~shared);
    labelled product = left;
    append_labels(b, &product, &y, ~shared);
    if (!inner) {
        tg_node *factor = arranged(b, &x, &product);
        product.node = mul(b, factor, arranged(b, &y, &product));
        return product;
    }
    int batch_rank = right.rank, rows_end = left.rank;
    append_labels(b, &left, &x, inner);
    append_labels(b, &right, &x, inner);
    append_labels(b, &right, &y, ~shared);
    tg_node *rows = tg_compose_merge_axes(b, arranged(b, &x, &left), rows_end, left.rank);
    tg_node *columns = tg_compose_merge_axes(b, arranged(b, &y, &right), batch_rank, batch_rank + left.rank - rows_end);
    product.node = tg_build_contract(b, rows, columns, batch_rank);
    return product;
}

static double volume(const summation *s, label_set labels) {
    double product = 1;
    for (; labels; labels &= labels - 1) {
        tg_size dim = s->dims[__builtin_ctzll(labels)];
        product *= tg_size_is_constant(dim) ? (double)dim->value : SYMBOLIC_SIZE;
    }
    return product;
}

typedef struct pairing {
    int first, second;
    double cost;
} pairing;

/* The labels that outlive the contraction of two operands. */
static label_set needed_after(const summation *s, const label_set *sets, int count, pairing pair) {
    label_set needed = labels_of(&s->result);
    for (int i = 0; i < count; i++)
        if (i != pair.first && i != pair.second) needed |= sets[i];
    return needed;
}

/* The product takes the place of the first, and the last operand that of the second. */
static pairing cheapest_pair(const summation *s, const label_set *sets, int count) {
    pairing best = {0, 1, INFINITY};
    for (int second = 1; second < count; second++)
        for (int first = 0; first < second; first++) {
            pairing pair = {first, second, volume(s, sets[first] | sets[second])};
            if (count > 2 && count <= MOST_SEARCHED_OPERANDS && pair.cost < best.cost) {
                label_set rest[MOST_SEARCHED_OPERANDS];
                memcpy(rest, sets, (size_t)count * sizeof *sets);
                rest[first] = (sets[first] | sets[second]) & needed_after(s, sets, count, pair);
                rest[second] = sets[count - 1];
                pair.cost += cheapest_pair(s, rest, count - 1).cost;
            }
            if (pair.cost < best.cost) best = pair;
        }
    return best;
}

static tg_node *sum_up(summation *s) {
    labelled *operands = s->operands;
    label_set *sets = TG_NEW(&s->b->module->arena, label_set, s->count);
    label_set last = s->result.rank ? bit(s->result.labels[s->result.rank - 1]) : 0;
    for (; s->count > 1; s->count--) {
        for (int i = 0; i < s->count; i++) sets[i] = labels_of(&operands[i]);
        pairing pair = cheapest_pair(s, sets, s->count);
        bool swaps = sets[pair.first] & ~sets[pair.second] & last; /* so that the columns end up last */
        operands[pair.first] =
            contracted(s->b, operands[swaps ? pair.second : pair.first], operands[swaps ? pair.first : pair.second],
                       needed_after(s, sets, s->count, pair));
        operands[pair.second] = operands[s->count - 1];
    }
    labelled total = summed(s->b, &operands[0], labels_of(&s->result));
    return arranged(s->b, &total, &s->result);
}

/* ---- Operands ---- */

static void record_sizes(summation *s, const labelled *x) {
    for (int axis = 0; axis < x->rank; axis++) {
        tg_size dim = x->node->type.shape.dims[axis], *known = &s->dims[x->labels[axis]];
        if (!*known) {
            *known = dim;
        } else if (x->labels[axis] >= LETTERS) {
            tg_type before = {x->node->type.dtype, {1, {*known}}}, own = {before.dtype, {1, {dim}}};
            *known = tg_broadcast_shapes(s->b, &before, &own).dims[0];
        } else {
            tg_require(s->b, dim, TG_EQUAL, *known, "axis %d of %T is paired with one of size %S", axis, &x->node->type,
                       *known);
        }
    }
}

/* Leaves out the axes that only broadcast, and stretches those that may. */
static labelled conformed(const summation *s, const labelled *x) {
    tg_shape own = {0}, wanted = {0};
    labelled result = {0};
    for (int axis = 0; axis < x->rank; axis++) {
        tg_size dim = x->node->type.shape.dims[axis], full = s->dims[x->labels[axis]];
        if (x->labels[axis] >= LETTERS && tg_size_is(dim, 1) && dim != full) continue;
        own.dims[own.rank++] = dim;
        wanted.dims[wanted.rank++] = x->labels[axis] >= LETTERS ? full : dim;
        append_label(s->b, &result, x->labels[axis]);
    }
    result.node = tg_build_broadcast(s->b, tg_build_reshape(s->b, x->node, &own), &wanted);
    return result;
}

/* Takes the diagonal of each two axes that share a label. */
static labelled without_repeats(tg_builder *b, labelled x) {
    for (int axis = 1; axis < x.rank; axis++) {
        int label = x.labels[axis], twin = axis_of(&x, label);
        if (twin == axis) continue;
        tg_node *square = tg_compose_move_axis(b, tg_compose_move_axis(b, x.node, twin, 0), axis, 1);
        tg_node *positions = tg_compose_counting(b, square->type.shape.dims[0]);
        x.node = tg_compose_move_axis(b, tg_build_gather(b, square, positions, 1, 1), 0, twin);
        for (int i = axis--; i + 1 < x.rank; i++) x.labels[i] = x.labels[i + 1];
        x.rank--;
    }
    return x;
}

static tg_node *evaluate(summation *s) {
    for (int i = 0; i < s->count; i++) record_sizes(s, &s->operands[i]);
    for (int i = 0; i < s->count; i++) s->operands[i] = without_repeats(s->b, conformed(s, &s->operands[i]));
    return sum_up(s);
}

/* ---- Equations ---- */

static int label_of(char letter) {
    if (letter >= 'A' && letter <= 'Z') return letter - 'A';
    return letter >= 'a' && letter <= 'z' ? letter - 'a' + ALPHABET : -1;
}

static int count_letters(const char *text) {
    int count = 0;
    for (; *text && *text != ',' && *text != '-'; text++) count += label_of(*text) >= 0;
    return count;
}

/* Reads labels up to a comma, an arrow or the end. */
static labelled parse_labels(tg_builder *b, const char **text, int ellipsis_rank) {
    labelled x = {0};
    for (bool has_ellipsis = false; **text && **text != ',' && **text != '-'; ++*text) {
        if (label_of(**text) >= 0) {
            append_label(b, &x, label_of(**text));
        } else if (!has_ellipsis && !strncmp(*text, "...", 3)) {
            for (int back = ellipsis_rank - 1; back >= 0; back--) append_label(b, &x, LETTERS + back);
            has_ellipsis = true;
            *text += 2;
        } else if (!isspace((unsigned char)**text)) {
            tg_reject(b, "cannot read the equation from \"%s\" on", *text);
        }
    }
    return x;
}

/* Without an arrow, the result has the ellipsis and then, in order, the letters that occur once. */
static labelled parse_result(tg_builder *b, const char *text, label_set seen, label_set repeated) {
    int ellipsis_rank = __builtin_popcountll(seen >> LETTERS);
    bool has_arrow = !strncmp(text, "->", 2);
    const char *rest = has_arrow ? text + 2 : "...";
    labelled result = parse_labels(b, &rest, ellipsis_rank);
    if (has_arrow ? *rest : *text) tg_reject(b, "the equation has more terms than there are inputs");
    for (int label = 0; !has_arrow && label < LETTERS; label++)
        if (seen & ~repeated & bit(label)) append_label(b, &result, label);
    label_set labels = labels_of(&result);
    if (labels & ~seen) tg_reject(b, "the result \"%s\" has a label that no input has", text);
    if (__builtin_popcountll(labels) != result.rank) tg_reject(b, "the result \"%s\" repeats a label", text);
    if ((seen & ~labels) >> LETTERS) tg_reject(b, "the result \"%s\" lacks the inputs' ellipsis", text);
    return result;
}

static tg_node *einsum(tg_builder *b, tg_op_call *c) {
    const char *text = c->in[0].string;
    summation s = {.b = b, .count = c->in[1].count, .operands = TG_NEW(&b->module->arena, labelled, c->in[1].count)};
    label_set seen = 0, repeated = 0;
    for (int i = 0; i < s.count; i++) {
        if (i > 0 && *text++ != ',') tg_reject(b, "the equation has fewer terms than there are inputs");
        tg_node *node = c->in[1].nodes[i];
        tg_expect_dtype(b, &node->type, TG_ARITHMETIC);
        labelled *x = &s.operands[i];
        *x = parse_labels(b, &text, tg_rank_of(node) - count_letters(text));
        x->node = node;
        if (x->rank != tg_rank_of(node)) tg_reject(b, "input %d is %T, but has %d labels", i, &node->type, x->rank);
        for (int axis = 0; axis < x->rank; axis++) {
            repeated |= seen & bit(x->labels[axis]);
            seen |= bit(x->labels[axis]);
        }
    }
    s.result = parse_result(b, text, seen, repeated);
    return evaluate(&s);
}

/* ---- tensordot ---- */

typedef struct axis_list {
    int count;
    const tg_size *items;
} axis_list;

static axis_list to_axis_list(tg_builder *b, const tg_term *term) {
    axis_list list;
    list.items = tg_known_elements(b, tg_term_to_tensor(b, "axes", term, &(tg_dtype){TG_I64}), "'axes'", &list.count);
    return list;
}

/* Fills in the axes of each operand that are summed over, and returns how many pairs there are. */
static int paired_axes(tg_builder *b, const tg_term *term, const labelled *operands, int64_t axes[2][TG_MAX_RANK]) {
    bool is_pair = term->kind == TG_TERM_LIST;
    if (is_pair && term->count != 2) tg_reject(b, "'axes' takes a number or two lists");
    axis_list lists[] = {to_axis_list(b, is_pair ? term->items : term), {0}};
    int64_t most = tg_min(operands[0].rank, operands[1].rank);
    if (!is_pair && lists[0].count == 1) {
        int64_t count = tg_static_size(b, lists[0].items[0], "axes");
        if (count < 0 || count > most) tg_reject(b, "'axes' must be in [0, %L], not %L", most, count);
        for (int i = 0; i < count; i++) {
            axes[0][i] = i - count;
            axes[1][i] = i;
        }
        return (int)count;
    }
    int count = is_pair ? lists[0].count : lists[0].count / 2;
    lists[1] = is_pair ? to_axis_list(b, term->items + 1) : (axis_list){lists[0].count - count, lists[0].items + count};
    if (lists[1].count != count || count > most)
        tg_reject(b, "'axes' takes two equally long lists of the operands' axes");
    for (int i = 0; i < 2 * count; i++) axes[i % 2][i / 2] = tg_static_size(b, lists[i % 2].items[i / 2], "axes");
    return count;
}

static tg_node *tensordot(tg_builder *b, tg_op_call *c) {
    labelled operands[2] = {{.node = c->in[0].node}, {.node = c->in[1].node}};
    for (int i = 0; i < 2; i++)
        for (int axis = 0; axis < tg_rank_of(operands[i].node); axis++)
            append_label(b, &operands[i], i * TG_MAX_RANK + axis);
    int64_t axes[2][TG_MAX_RANK];
    int count = paired_axes(b, c->in[2].term, operands, axes);
    for (int i = 0; i < 2; i++) tg_resolve_axes(b, count, axes[i], operands[i].rank);
    for (int i = 0; i < count; i++)
        operands[1].labels[tg_resolve_axis(b, axes[1][i], operands[1].rank)] =
            tg_resolve_axis(b, axes[0][i], operands[0].rank);
    summation s = {.b = b, .count = 2, .operands = operands};
    for (int i = 0; i < 2; i++) append_labels(b, &s.result, &operands[i], ~labels_of(&operands[1 - i]));
    return evaluate(&s);
}

const tg_op tg_einsum_ops[] = {
    {"einsum", einsum, TG_PARAMETERS(TG_NEEDS("equation", STRING), TG_NEEDS("inputs", OPERANDS)), TG_ARITHMETIC,
     TG_NO_PRIMITIVE},
    {"tensordot", tensordot, TG_PARAMETERS(TG_NEEDS("a", OPERAND), TG_NEEDS("b", OPERAND), TG_NEEDS("axes", TERM)),
     TG_ARITHMETIC, TG_NO_PRIMITIVE},
    {0},
};

tg_value tg_einsum_at(tg_loc where, tg_graph *graph, const char *equation, int count, const tg_value *inputs) {
    return TG_APPLY(where, graph, "einsum", tg_give_string(equation), tg_give_values(count, inputs));
}

tg_value tg_tensordot_at(tg_loc where, tg_graph *graph, tg_value a, tg_value b, tg_ints a_axes, tg_ints b_axes) {
    const tg_arg lists[] = {tg_give_ints(a_axes), tg_give_ints(b_axes)};
    tg_arg axes = {.kind = TG_ARG_LIST, .count = TG_COUNT(lists), .as.items = lists};
    return TG_APPLY(where, graph, "tensordot", tg_give(a), tg_give(b), axes);
}
