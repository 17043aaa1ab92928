/* What ops ask of their arguments, and what can be known of a tensor before it is computed. */
#include <inttypes.h>
#include <string.h>

#include "engine/ops/ops.h"

int tg_resolve_axis(tg_builder *b, int64_t axis, int rank) {
    if (axis < -rank || axis >= rank)
        tg_fail(b, TG_INVALID_ARGUMENT, "axis %" PRId64 " is out of range for rank %d", axis, rank);
    return (int)(axis < 0 ? axis + rank : axis);
}

uint32_t tg_resolve_axes(tg_builder *b, int count, const int64_t *axes, int rank) {
    if (rank > TG_MAX_RANK) tg_fail(b, TG_UNSUPPORTED, "a tensor has at most %d axes, not %d", TG_MAX_RANK, rank);
    uint32_t set = 0;
    for (int i = 0; i < count; i++) {
        int axis = tg_resolve_axis(b, axes[i], rank);
        if (set >> axis & 1) tg_fail(b, TG_INVALID_ARGUMENT, "axis %d is given twice", axis);
        set |= 1U << axis;
    }
    return set;
}

void tg_expect_one_per_axis(tg_builder *b, const tg_node *x, const char *what, int count) {
    if (count != x->type.shape.rank)
        tg_fail(b, TG_INVALID_ARGUMENT, "'%s' needs one entry for each axis of %s, and has %d", what, tg_type_of(b, x),
                count);
}

void tg_expect_scalar(tg_builder *b, const tg_node *x, const char *what) {
    if (x->type.shape.rank != 0)
        tg_fail(b, TG_INVALID_ARGUMENT, "'%s' must be a scalar, not %s", what, tg_type_of(b, x));
}

void tg_expect_exact_dtype(tg_builder *b, const tg_node *x, tg_dtype dtype) {
    if (x->type.dtype != dtype)
        tg_fail(b, TG_BAD_CONVERSION, "%s is not of dtype %s: cast it", tg_type_of(b, x), tg_dtype_name(dtype));
}

tg_shape tg_checked_shape(tg_builder *b, int rank, const tg_size *dims) {
    tg_shape shape = {0};
    for (int axis = 0; axis < rank; axis++) {
        tg_require(b, tg_fixed_size(b, 0), TG_AT_MOST, dims[axis], "size %S is negative", dims[axis]);
        tg_shape_append(&b->module->sizes, &shape, dims[axis]);
    }
    return shape;
}

const char *tg_quote_for(const char *what) { return strchr(what, ' ') ? "" : "'"; }

static int64_t pin(tg_builder *b, tg_size size, bool only_if_one, const char *what) {
    size = tg_merged_size(b, size);
    if (tg_size_is_constant(size)) return size->value;
    tg_specializer *specializer = b->module->specializer;
    const char *quote = tg_quote_for(what);
    if (!specializer)
        tg_fail(b, TG_UNSUPPORTED, "%s%s%s must be constant, and %s is known only at run time", quote, what, quote,
                tg_size_string(&b->module->arena, size));
    int64_t value = specializer->pin(specializer, size, only_if_one, what);
    if (value == 1 || !only_if_one)
        tg_require(b, size, TG_EQUAL, tg_fixed_size(b, value), "'%s' was compiled as %S, but is %S", what,
                   tg_fixed_size(b, value), size);
    return value;
}

int64_t tg_static_size(tg_builder *b, tg_size size, const char *what) { return pin(b, size, false, what); }

bool tg_static_is_one(tg_builder *b, tg_size size, const char *what) {
    return size->lowest <= 1 && size->highest >= 1 && pin(b, size, true, what) == 1;
}

/* A u64 that is too large for a size is larger than any size. */
static int64_t element(const tg_tensor *tensor, int64_t position) {
    tg_dtype dtype = tg_tensor_dtype(tensor);
    int64_t value = tg_number_load(dtype, tg_tensor_data(tensor), position).i;
    return dtype == TG_U64 && value < 0 ? INT64_MAX : value;
}

const tg_size *tg_known_elements(tg_builder *b, const tg_node *x, const char *what, int *out_count) {
    if (!tg_dtype_is(x->type.dtype, TG_INTEGER))
        tg_fail(b, TG_INVALID_ARGUMENT, "%s must hold integers, not %s", what, tg_type_of(b, x));
    enum { MOST_BOUND = 4096 };
    tg_size length = tg_shape_elements(&b->module->sizes, &x->type.shape);
    int64_t count = tg_static_size(b, length, tg_arena_printf(&b->module->arena, "the length of %s", what));
    bool is_constant = x->op == TG_OP_CONSTANT;
    if (count > (is_constant ? INT32_MAX : MOST_BOUND))
        tg_fail(b, TG_UNSUPPORTED, "%s is too long to be a list of sizes: %s", what, tg_type_of(b, x));
    *out_count = (int)count;
    if (x->known) return x->known;
    tg_size *elements = TG_NEW(&b->module->arena, tg_size, count);
    tg_node *list = (tg_node *)x;
    if (!tg_size_is_constant(length)) list = tg_build_reshape(b, list, &(tg_shape){1, {tg_fixed_size(b, count)}});
    for (int i = 0; i < count; i++)
        elements[i] = is_constant ? tg_fixed_size(b, element(x->tensor, i)) : tg_build_bind_element(b, list, i);
    return elements;
}

static bool size_within(tg_sizes *sizes, tg_size size, tg_size lowest, tg_size highest) {
    return (!lowest || tg_size_at_most(sizes, lowest, size)) && (!highest || tg_size_at_most(sizes, size, highest));
}

bool tg_elements_within(tg_builder *b, const tg_node *x, tg_size lowest, tg_size highest) {
    tg_sizes *sizes = &b->module->sizes;
    if (x->known_is_exact) {
        int64_t count = tg_shape_elements(sizes, &x->type.shape)->value;
        for (int64_t i = 0; i < count; i++)
            if (!size_within(sizes, x->known[i], lowest, highest)) return false;
        return true;
    }
    int64_t least = tg_number_lowest(x->type.dtype).i;
    int64_t most = x->type.dtype == TG_U64 ? INT64_MAX : tg_number_highest(x->type.dtype).i;
    if (x->op == TG_OP_CONSTANT) {
        if (tg_tensor_element_count(x->tensor) == 0) return true;
        least = most = element(x->tensor, 0);
        for (int64_t i = 1; i < tg_tensor_element_count(x->tensor); i++) {
            least = tg_min(least, element(x->tensor, i));
            most = tg_max(most, element(x->tensor, i));
        }
    }
    return (!lowest || least >= lowest->highest) && (!highest || (most < INT64_MAX && most <= highest->lowest));
}
