/* Evaluates small integer and bool tensors symbolically, so that a shape which a model computes is still a list of
 * sizes. Whatever cannot be followed faithfully is simply not known: NULL, which the size algebra passes on. */
#include <math.h>
#include <string.h>

#include "ir/shape/shape.h"
#include "ir/size/algebra.h"

enum { MAX_KNOWN_ELEMENTS = 32 };

/* Tensors wrap where sizes would overflow. A result is kept if it fits for modest symbols, and is exact if it fits for
 * symbols beyond the size of any tensor in memory. */
static const double modest_symbol = 0x1p8, huge_symbol = 0x1p40;

typedef struct inference {
    tg_sizes *sizes;
    tg_size zero, one;
    bool is_exact;
} inference;

/* An upper bound of the absolute value, where no symbol exceeds `symbol`. */
static double magnitude(tg_size size, double symbol) {
    if (size->kind == TG_SIZE_SYMBOL) return symbol;
    double total = size->kind == TG_SIZE_PRODUCT ? 1 : fabs((double)size->value);
    for (int i = size->kind == TG_SIZE_SELECT; i < size->count; i++) {
        double arg = magnitude(size->args[i], symbol);
        if (size->kind == TG_SIZE_SUM)
            total += fabs((double)size->scales[i]) * arg;
        else
            total = size->kind == TG_SIZE_PRODUCT ? total * arg : fmax(total, arg);
    }
    return total;
}

/* Passes on the result of 64-bit arithmetic, unless it may well have wrapped. */
static tg_size unwrapped(inference *k, tg_size size) {
    if (!size || tg_size_is_constant(size) || (size->lowest > -INT64_MAX && size->highest < INT64_MAX)) return size;
    k->is_exact &= magnitude(size, huge_symbol) < 0x1p62;
    return magnitude(size, modest_symbol) < 0x1p62 ? size : NULL;
}

/* Models often cast a shape to i32 and back, so that is followed though it may not fit. */
static tg_size narrowed(inference *k, tg_size size, tg_dtype dtype) {
    if (!size) return NULL;
    int64_t highest = dtype == TG_U64 ? INT64_MAX : tg_number_highest(dtype).i;
    if (size->lowest >= tg_number_lowest(dtype).i && size->highest <= highest) return size;
    k->is_exact = false;
    return dtype == TG_I32 && !tg_size_is_constant(size) && magnitude(size, 1) < 0x1p30 ? size : NULL;
}

static tg_size choose(inference *k, tg_size condition, tg_size if_true, tg_size if_false) {
    return tg_size_try_select(k->sizes, condition, if_false, if_true);
}

static tg_size is_zero(inference *k, tg_size x) { return choose(k, x, k->zero, k->one); }
static tg_size subtract(inference *k, tg_size x, tg_size y) {
    return unwrapped(k, tg_size_try_add(k->sizes, x, -1, y));
}
static tg_size positive_part(inference *k, tg_size x) { return tg_size_try_extreme(k->sizes, TG_SIZE_MAX, x, k->zero); }

static tg_size is_equal(inference *k, tg_size x, tg_size y) {
    if (x == y) return k->one;
    return x->highest < y->lowest || y->highest < x->lowest ? k->zero : is_zero(k, subtract(k, x, y));
}

static tg_size is_at_most(inference *k, tg_size x, tg_size y) {
    if (tg_size_at_most(k->sizes, x, y)) return k->one;
    return x->lowest > y->highest ? k->zero : is_zero(k, positive_part(k, subtract(k, x, y)));
}

/* Truncates, where a size rounds down. */
static tg_size divide(inference *k, tg_size x, tg_size y) {
    if (tg_size_is_constant(x) && tg_size_is_constant(y) && y->value != 0 && y->value != -1)
        return tg_size_constant(k->sizes, x->value / y->value);
    if (y->highest < 0) {
        x = subtract(k, k->zero, x);
        y = subtract(k, k->zero, y);
    }
    if (!x || !y || y->lowest < 0) return NULL;
    tg_size above = tg_size_try_div(k->sizes, positive_part(k, x), y);
    tg_size below = tg_size_try_div(k->sizes, positive_part(k, subtract(k, k->zero, x)), y);
    return choose(k, y, subtract(k, above, below), k->zero);
}

/* An op of one or two operands of `dtype`. */
static tg_size apply(inference *k, tg_primitive op, tg_dtype dtype, tg_size x, tg_size y) {
    if (!x || !y) return NULL;
    bool is_bool = dtype == TG_BOOL;
    switch (op) {
    case TG_OP_NEG: return subtract(k, k->zero, x);
    case TG_OP_ABS: return tg_size_try_extreme(k->sizes, TG_SIZE_MAX, x, subtract(k, k->zero, x));
    case TG_OP_NOT: return is_bool ? is_zero(k, x) : NULL;
    case TG_OP_ADD: return unwrapped(k, tg_size_try_add(k->sizes, x, 1, y));
    case TG_OP_SUB: return subtract(k, x, y);
    case TG_OP_MUL: return unwrapped(k, tg_size_try_mul(k->sizes, x, y));
    case TG_OP_DIV: return divide(k, x, y);
    case TG_OP_REM: return choose(k, y, subtract(k, x, tg_size_try_mul(k->sizes, y, divide(k, x, y))), k->zero);
    case TG_OP_MIN: return tg_size_try_extreme(k->sizes, TG_SIZE_MIN, x, y);
    case TG_OP_MAX: return tg_size_try_extreme(k->sizes, TG_SIZE_MAX, x, y);
    case TG_OP_AND: return is_bool ? choose(k, x, y, k->zero) : NULL;
    case TG_OP_OR: return is_bool ? choose(k, x, k->one, y) : NULL;
    case TG_OP_XOR: return is_bool ? is_zero(k, is_equal(k, x, y)) : NULL;
    case TG_OP_EQ: return is_equal(k, x, y);
    case TG_OP_NE: return is_zero(k, is_equal(k, x, y));
    case TG_OP_LE: return is_at_most(k, x, y);
    case TG_OP_LT: return is_zero(k, is_at_most(k, y, x));
    default: return NULL;
    }
}

static int64_t dim(const tg_node *node, int axis) { return node->type.shape.dims[axis]->value; }

static void unravel(const tg_node *node, int64_t position, int64_t *out_index) {
    for (int axis = node->type.shape.rank - 1; axis >= 0; axis--) {
        out_index[axis] = position % dim(node, axis);
        position /= dim(node, axis);
    }
}

/* NULL outside the tensor. */
static tg_size element_at(const tg_node *x, const int64_t *index) {
    int64_t position = 0;
    for (int axis = 0; axis < x->type.shape.rank; axis++) {
        if (index[axis] < 0 || index[axis] >= dim(x, axis)) return NULL;
        position = position * dim(x, axis) + index[axis];
    }
    return x->known[position];
}

static tg_size broadcast_element(const tg_node *node, int operand, const int64_t *index) {
    const tg_node *x = node->in[operand];
    int64_t from[TG_MAX_RANK] = {0};
    for (int axis = 0, added = node->type.shape.rank - x->type.shape.rank; axis < x->type.shape.rank; axis++)
        from[axis] = dim(x, axis) == 1 ? 0 : index[added + axis];
    return element_at(x, from);
}

static tg_size elementwise_element(inference *k, const tg_node *node, const int64_t *index) {
    tg_size x = broadcast_element(node, 0, index), y = broadcast_element(node, node->in_count - 1, index);
    if (node->op == TG_OP_SELECT) return choose(k, x, broadcast_element(node, 1, index), y);
    if (node->op == TG_OP_CAST) return node->type.dtype == TG_BOOL ? choose(k, x, k->one, k->zero) : x;
    return apply(k, node->op, node->in[0]->type.dtype, x, y);
}

static tg_size view_element(const tg_node *node, const int64_t *index) {
    int64_t from[TG_MAX_RANK] = {0};
    for (int i = 0; i < node->size_count; i++)
        if (!tg_size_is_constant(node->sizes[i])) return NULL;
    for (int i = 0; i < node->type.shape.rank; i++) {
        if (node->op == TG_OP_TRANSPOSE) from[node->ints[i]] = index[i];
        if (node->op == TG_OP_SLICE) from[i] = node->sizes[i]->value + index[i] * node->ints[i];
        if (node->op == TG_OP_PAD) from[i] = index[i] - node->sizes[i]->value;
    }
    tg_size element = element_at(node->in[0], from);
    return !element && node->op == TG_OP_PAD ? node->in[1]->known[0] : element;
}

static tg_size concat_element(const tg_node *node, int64_t *index) {
    int axis = (int)node->ints[0], part = 0;
    while (index[axis] >= dim(node->in[part], axis)) index[axis] -= dim(node->in[part++], axis);
    return element_at(node->in[part], index);
}

static tg_size gather_element(inference *k, const tg_node *node, const int64_t *index) {
    const tg_node *x = node->in[0], *indices = node->in[1];
    int axis = (int)node->ints[0], batch_rank = (int)node->ints[1], added = indices->type.shape.rank - batch_rank;
    int64_t from[TG_MAX_RANK] = {0};
    for (int i = 0; i < indices->type.shape.rank; i++) from[i] = index[i < batch_rank ? i : axis + i - batch_rank];
    tg_size chosen = element_at(indices, from);
    if (!chosen || !tg_size_is_constant(chosen)) return NULL;
    for (int i = 0; i < x->type.shape.rank; i++)
        from[i] = i == axis ? chosen->value : index[i < axis ? i : i + added - 1];
    tg_size element = element_at(x, from);
    return element ? element : k->zero;
}

/* Whether the operand's element at `position` goes into the reduction's at `index`. */
static bool reduces_into(const tg_node *node, int64_t position, const int64_t *index) {
    int64_t from[TG_MAX_RANK] = {0};
    unravel(node->in[0], position, from);
    for (int axis = 0, dropped = 0; axis < node->in[0]->type.shape.rank; axis++) {
        if (dropped < node->int_count && node->ints[dropped] == axis)
            dropped++;
        else if (from[axis] != index[axis - dropped])
            return false;
    }
    return true;
}

static tg_size reduced_element(inference *k, const tg_node *node, tg_primitive op, tg_size total,
                               const int64_t *index) {
    const tg_node *x = node->in[0];
    for (int64_t position = 0; position < tg_shape_static_elements(&x->type.shape); position++)
        if (reduces_into(node, position, index)) total = apply(k, op, x->type.dtype, total, x->known[position]);
    return total;
}

static tg_size from_number(inference *k, tg_dtype dtype, tg_number number) {
    return dtype == TG_U64 && number.i < 0 ? NULL : tg_size_constant(k->sizes, number.i);
}

static tg_size element(inference *k, const tg_node *node, int64_t position) {
    int64_t index[TG_MAX_RANK] = {0};
    unravel(node, position, index);
    tg_dtype dtype = node->type.dtype;
    switch (node->op) {
    case TG_OP_CONSTANT: return from_number(k, dtype, tg_number_load(dtype, tg_tensor_data(node->tensor), position));
    case TG_OP_IOTA: return tg_size_constant(k->sizes, index[node->ints[0]]);
    case TG_OP_SIZE: return node->sizes[position];
    case TG_OP_RESHAPE: return node->in[0]->known[position];
    case TG_OP_BROADCAST: return broadcast_element(node, 0, index);
    case TG_OP_TRANSPOSE:
    case TG_OP_SLICE:
    case TG_OP_PAD: return view_element(node, index);
    case TG_OP_CONCAT: return concat_element(node, index);
    case TG_OP_GATHER: return gather_element(k, node, index);
    case TG_OP_REDUCE_SUM: return reduced_element(k, node, TG_OP_ADD, k->zero, index);
    case TG_OP_REDUCE_PROD: return reduced_element(k, node, TG_OP_MUL, k->one, index);
    case TG_OP_REDUCE_MAX:
        return reduced_element(k, node, TG_OP_MAX, from_number(k, dtype, tg_number_lowest(dtype)), index);
    case TG_OP_REDUCE_MIN:
        return reduced_element(k, node, TG_OP_MIN, from_number(k, dtype, tg_number_highest(dtype)), index);
    default: return tg_node_is(node, TG_IS_ELEMENTWISE) ? elementwise_element(k, node, index) : NULL;
    }
}

void tg_infer_known(tg_sizes *sizes, tg_node *node) {
    node->known = NULL;
    node->known_is_exact = false;
    int64_t count = tg_shape_static_elements(&node->type.shape);
    if (!tg_dtype_is(node->type.dtype, TG_BITS) || count < 0 || count > MAX_KNOWN_ELEMENTS) return;
    inference k = {sizes, tg_size_constant(sizes, 0), tg_size_constant(sizes, 1), true};
    for (int i = 0; count > 0 && i < node->in_count; i++) {
        if (!node->in[i]->known) return;
        k.is_exact &= node->in[i]->known_is_exact;
    }
    tg_size elements[MAX_KNOWN_ELEMENTS];
    for (int64_t i = 0; i < count; i++) {
        elements[i] = narrowed(&k, element(&k, node, i), node->type.dtype);
        if (!elements[i]) return;
    }
    /* One to spare, so that an empty list is not NULL either. */
    tg_size *known = TG_NEW(sizes->arena, tg_size, count + 1);
    node->known = memcpy(known, elements, (size_t)count * sizeof(tg_size));
    node->known_is_exact = k.is_exact;
}
