/* Inputs and outputs that are ragged or sparse, as one port for each dense part. */
#include "ir/build.h"
#include "ir/compound.h"
#include "ir/shape/shape.h"

static const char *part_name(tg_builder *b, const char *name, tg_layout layout, int part) {
    return tg_arena_printf(&b->module->arena, "%s%s", name, tg_part_name(layout, part));
}

static tg_size fresh(tg_builder *b) { return tg_size_symbol(&b->module->sizes, NULL); }

static bool is_unbound(tg_builder *b, tg_size size) {
    return size->kind == TG_SIZE_SYMBOL && !tg_binder_of(b->region, size);
}

/* Whether an input's shape can hold it. */
static bool suits_an_input(tg_builder *b, tg_size size) {
    tg_size symbol = tg_input_size_of(size).symbol;
    const tg_node *binder = symbol ? tg_binder_of(b->region, symbol) : NULL;
    return tg_size_is_constant(size) || (symbol && (!binder || binder->op == TG_OP_INPUT));
}

/* Only a lone symbol can take its value from the parts of a ragged or sparse input. */
static void expect_bound(tg_builder *b, const char *name, int axis, tg_size declared) {
    if (!tg_is_bound(b->region, declared))
        tg_reject(b, "axis %d of \"%s\" is %S, whose symbols must come from an earlier input", axis, name, declared);
}

/* Ties a size of the declared type to what the parts hold. */
static void declare_size(tg_builder *b, const char *name, int axis, tg_size declared, tg_size actual) {
    expect_bound(b, name, axis, declared);
    tg_require(b, actual, TG_EQUAL, declared, "axis %d of \"%s\" must have size %S, not %S", axis, name, declared,
               actual);
}

/* As "?" gives. */
static bool is_unnamed(tg_size symbol) { return symbol->name[0] == '_' && tg_is_digit(symbol->name[1]); }

/* The levels of a ragged input from `axis` on. */
static tg_node *ragged_input(tg_builder *b, const char *whole_name, const char *name, const tg_form *form, int axis) {
    const tg_shape *shape = &form->type.shape;
    tg_sizes *sizes = &b->module->sizes;
    if (axis == form->ragged_rank) {
        tg_type flat = {form->type.dtype, {1, {fresh(b)}}};
        tg_append_dims(b, &flat.shape, shape, axis + 1, shape->rank);
        return tg_build_input(b, name, &flat);
    }
    tg_node *values = ragged_input(b, whole_name, part_name(b, name, TG_RAGGED, TG_VALUES), form, axis + 1);
    tg_size rows = axis == 0 && suits_an_input(b, shape->dims[0]) ? shape->dims[0] : fresh(b);
    tg_size split_count = tg_size_add(sizes, rows, tg_size_constant(sizes, 1));
    tg_node *splits =
        tg_build_input(b, part_name(b, name, TG_RAGGED, TG_ROW_SPLITS), &(tg_type){TG_I64, {1, {split_count}}});
    tg_node *ragged = tg_build_ragged(b, values, splits, NULL);
    tg_check_row_splits(b, splits, tg_row_count(b, values));
    tg_size length = shape->dims[axis + 1];
    if (!length || (is_unbound(b, length) && is_unnamed(length))) return ragged;
    if (is_unbound(b, length)) {
        tg_size mean = tg_size_div(sizes, tg_row_count(b, values), tg_row_count(b, ragged));
        tg_bind_symbol(b, length, tg_build_size(b, mean), 0);
    }
    expect_bound(b, whole_name, axis + 1, length);
    ragged = tg_build_uniform_rows(b, values, tg_row_count(b, ragged), length);
    tg_build_check(b, tg_build_binary(b, TG_OP_EQ, splits, ragged->in[TG_ROW_SPLITS]), splits,
                   "element {} of the row splits is {}, but each row must have {} values", 1, &length);
    return ragged;
}

static tg_node *sparse_input(tg_builder *b, const char *name, const tg_type *type) {
    tg_size count = fresh(b), rank = tg_size_constant(&b->module->sizes, type->shape.rank), dims[TG_MAX_RANK];
    tg_node *values =
        tg_build_input(b, part_name(b, name, TG_SPARSE, TG_VALUES), &(tg_type){type->dtype, {1, {count}}});
    tg_node *indices =
        tg_build_input(b, part_name(b, name, TG_SPARSE, TG_INDICES), &(tg_type){TG_I64, {2, {count, rank}}});
    tg_node *given = tg_build_input(b, part_name(b, name, TG_SPARSE, TG_DENSE_SHAPE), &(tg_type){TG_I64, {1, {rank}}});
    bool may_be_negative = false; /* a negative size binds 0, which a positive declared size refuses */
    for (int axis = 0; axis < type->shape.rank; axis++) {
        tg_size declared = type->shape.dims[axis];
        may_be_negative |= declared->lowest < 1;
        dims[axis] = is_unbound(b, declared) ? declared : fresh(b);
        tg_bind_symbol(b, dims[axis], given, axis);
        declare_size(b, name, axis, declared, dims[axis]);
    }
    if (may_be_negative)
        tg_build_check(b, tg_build_binary(b, TG_OP_LE, tg_build_scalar(b, TG_I64, 0), given), given,
                       "size {} of the dense shape is {}", 0, NULL);
    return tg_build_sparse(b, indices, values, tg_build_sizes(b, type->shape.rank, dims));
}

static void note_parts(tg_builder *b, const char *name, const tg_node *value, tg_part_port port) {
    tg_layout layout = tg_layout_of(value);
    port.name = name;
    if (layout == TG_DENSE) TG_PUSH(&b->module->arena, &b->module->part_ports, port);
    for (int i = 0; i < tg_part_count(layout); i++) note_parts(b, part_name(b, name, layout, i), value->in[i], port);
}

static void note_whole(tg_builder *b, const char *name, const tg_node *value, const tg_form *form, bool is_output) {
    tg_arena *arena = &b->module->arena;
    note_parts(b, name, value,
               (tg_part_port){NULL, tg_arena_printf(arena, "%s", name), tg_form_string(arena, form), is_output});
}

/* By the dense shape of a sparse input, or as the row length of a ragged one. */
static bool is_bound_by_parts(tg_builder *b, tg_size size) {
    const tg_node *binder = size->kind == TG_SIZE_SYMBOL ? tg_binder_of(b->region, size) : NULL;
    if (!binder || binder->op != TG_OP_BIND || size->lowest < 0) return false;
    return binder->in[0]->op == TG_OP_INPUT || binder->in[0]->op == TG_OP_SIZE;
}

/* Such a size is not known until the run has begun, so a dense input gets another that must be equal. */
static tg_node *dense_input(tg_builder *b, const char *name, const tg_type *declared) {
    tg_type type = *declared;
    for (int axis = 0; axis < type.shape.rank; axis++)
        if (is_bound_by_parts(b, type.shape.dims[axis])) type.shape.dims[axis] = fresh(b);
    tg_node *input = tg_build_input(b, name, &type);
    for (int axis = 0; axis < type.shape.rank; axis++)
        declare_size(b, name, axis, declared->shape.dims[axis], type.shape.dims[axis]);
    return input;
}

tg_node *tg_build_port_input(tg_builder *b, const char *name, const tg_form *form) {
    if (form->layout == TG_DENSE) return dense_input(b, name, &form->type);
    tg_node *input =
        form->layout == TG_SPARSE ? sparse_input(b, name, &form->type) : ragged_input(b, name, name, form, 0);
    if (form->layout == TG_RAGGED) declare_size(b, name, 0, form->type.shape.dims[0], tg_row_count(b, input));
    note_whole(b, name, input, form, false);
    return input;
}

static void add_parts(tg_builder *b, const char *name, tg_node *value) {
    tg_layout layout = tg_layout_of(value);
    if (layout == TG_DENSE) tg_region_add_output(b, name, value);
    for (int i = 0; i < tg_part_count(layout); i++)
        add_parts(b, name ? part_name(b, name, layout, i) : NULL, value->in[i]);
}

void tg_add_port_output(tg_builder *b, const char *name, tg_node *value) {
    add_parts(b, name, value);
    if (!name || tg_layout_of(value) == TG_DENSE) return;
    tg_form form = tg_form_of(&b->module->sizes, value);
    note_whole(b, name, value, &form, true);
}
