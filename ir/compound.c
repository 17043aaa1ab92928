#include "ir/compound.h"

#include "ir/build.h"
#include "ir/math/segments.h"
#include "ir/shape/shape.h"

static tg_size rows_of(tg_sizes *sizes, const tg_node *x) {
    if (!tg_is_ragged(x)) return x->type.shape.dims[0];
    return tg_size_sub(sizes, x->in[TG_ROW_SPLITS]->type.shape.dims[0], tg_size_constant(sizes, 1));
}

tg_size tg_row_count(tg_builder *b, const tg_node *x) { return tg_merged_size(b, rows_of(&b->module->sizes, x)); }

tg_form tg_form_of(tg_sizes *sizes, const tg_node *x) {
    tg_form form = {tg_layout_of(x), 0, x->type};
    tg_shape *shape = &form.type.shape;
    if (tg_is_sparse(x)) {
        const tg_node *dense_shape = x->in[TG_DENSE_SHAPE];
        shape->rank = (int)dense_shape->type.shape.dims[0]->value;
        for (int axis = 0; axis < shape->rank; axis++)
            shape->dims[axis] = dense_shape->known ? dense_shape->known[axis] : NULL;
    } else if (tg_is_ragged(x)) {
        *shape = (tg_shape){1, {rows_of(sizes, x)}};
        for (; tg_is_ragged(x); x = x->in[TG_VALUES], form.ragged_rank++) shape->dims[shape->rank++] = tg_row_length(x);
        for (int axis = 1; axis < x->type.shape.rank; axis++) shape->dims[shape->rank++] = x->type.shape.dims[axis];
    }
    return form;
}

tg_form tg_form_of_tensor(tg_sizes *sizes, const tg_tensor *tensor) {
    tg_form form = {tensor->layout, tg_tensor_ragged_rank(tensor), {tensor->dtype, {.rank = tensor->rank}}};
    for (int axis = 0; axis < tensor->rank; axis++)
        if (tensor->dims[axis] >= 0) form.type.shape.dims[axis] = tg_size_constant(sizes, tensor->dims[axis]);
    return form;
}

const char *tg_form_string(tg_arena *arena, const tg_form *form) {
    tg_text text = {.arena = arena};
    tg_text_printf(&text, "%s%s[", form->layout == TG_SPARSE ? "sparse " : "", tg_dtype_name(form->type.dtype));
    for (int axis = 0; axis < form->type.shape.rank; axis++) {
        tg_size dim = form->type.shape.dims[axis];
        tg_text_printf(&text, "%s%s", axis ? ", " : "",
                       dim                         ? tg_size_string(arena, dim)
                       : form->layout == TG_RAGGED ? "ragged"
                                                   : "?");
    }
    tg_text_printf(&text, "]");
    return text.chars;
}

static tg_node *make_compound(tg_builder *b, tg_primitive op, int count, tg_node *const *parts, tg_size row_length) {
    tg_arena *arena = &b->module->arena;
    tg_node *node = TG_NEW(arena, tg_node, 1);
    *node = (tg_node){.op = op,
                      .type = parts[TG_VALUES]->type,
                      .in = (tg_node **)tg_arena_copy(arena, (const void *)parts, (size_t)count * sizeof(tg_node *)),
                      .in_count = count,
                      .size_count = row_length != NULL,
                      .sizes = (tg_size *)tg_arena_copy(arena, (const void *)&row_length, sizeof(tg_size)),
                      .region = b->region,
                      .id = -1,
                      .origin = b->origin};
    return node;
}

static void expect_i64(tg_builder *b, const tg_node *x, int rank, const char *what) {
    if (tg_layout_of(x) != TG_DENSE || x->type.dtype != TG_I64 || x->type.shape.rank != rank)
        tg_reject(b, "%s must be a dense i64 tensor of rank %d, not %T", what, rank, &x->type);
}

tg_node *tg_build_ragged(tg_builder *b, tg_node *values, tg_node *row_splits, tg_size row_length) {
    int rank = tg_form_of(&b->module->sizes, values).type.shape.rank;
    if (tg_is_sparse(values) || rank == 0) tg_reject(b, "the values must be dense or ragged, with at least one axis");
    if (rank == TG_MAX_RANK) tg_fail(b, TG_UNSUPPORTED, "the result would have more than %d axes", TG_MAX_RANK);
    expect_i64(b, row_splits, 1, "the row splits");
    tg_require(b, tg_size_constant(&b->module->sizes, 1), TG_AT_MOST, row_splits->type.shape.dims[0],
               "the row splits are empty");
    return make_compound(b, TG_OP_RAGGED, 2, (tg_node *[]){values, row_splits}, row_length);
}

tg_node *tg_build_uniform_rows(tg_builder *b, tg_node *values, tg_size row_count, tg_size row_length) {
    tg_sizes *sizes = &b->module->sizes;
    tg_size value_count = tg_row_count(b, values);
    tg_require(b, tg_size_mul(sizes, row_count, row_length), TG_EQUAL, value_count,
               "%S values do not make %S rows of %S", value_count, row_count, row_length);
    tg_node *rows = tg_build_iota(b, &(tg_shape){1, {tg_size_add(sizes, row_count, tg_size_constant(sizes, 1))}}, 0);
    return tg_build_ragged(b, values, tg_build_binary(b, TG_OP_MUL, rows, tg_build_size(b, row_length)), row_length);
}

tg_node *tg_build_sparse(tg_builder *b, tg_node *indices, tg_node *values, tg_node *dense_shape) {
    expect_i64(b, indices, 2, "the indices");
    expect_i64(b, dense_shape, 1, "the dense shape");
    if (tg_layout_of(values) != TG_DENSE || values->type.shape.rank != 1)
        tg_reject(b, "the values must be a dense vector, not %T", &values->type);
    const tg_size *dims = indices->type.shape.dims;
    tg_require(b, dims[0], TG_EQUAL, values->type.shape.dims[0], "indices %T do not match values %T", &indices->type,
               &values->type);
    tg_require(b, dims[1], TG_EQUAL, dense_shape->type.shape.dims[0], "indices %T do not match a dense shape %T",
               &indices->type, &dense_shape->type);
    tg_size rank = tg_merged_size(b, dims[1]);
    if (!tg_size_is_constant(rank) || rank->value > TG_MAX_RANK)
        tg_reject(b, "a sparse tensor cannot have rank %S", rank);
    dense_shape = tg_build_reshape(b, dense_shape, &(tg_shape){1, {rank}});
    indices = tg_build_reshape(b, indices, &(tg_shape){2, {tg_merged_size(b, dims[0]), rank}});
    return make_compound(b, TG_OP_SPARSE, TG_MOST_PARTS, (tg_node *[]){values, indices, dense_shape}, NULL);
}

static tg_node *place_unless(tg_builder *b, tg_node *ok, tg_node *place) {
    return tg_build_select(b, ok, tg_build_number(b, TG_I64, (tg_number){.i = INT64_MAX}), place);
}

static tg_node *place_unless_split_is(tg_builder *b, tg_node *row_splits, tg_size place, tg_size wanted) {
    tg_node *at = tg_build_size(b, place), *split = tg_build_gather(b, row_splits, at, 0, 0);
    return place_unless(b, tg_build_binary(b, TG_OP_EQ, split, tg_build_size(b, wanted)), at);
}

/* The two ends go apart, which leaves the sweep one comparison of two plain loads. */
void tg_check_row_splits(tg_builder *b, tg_node *row_splits, tg_size value_count) {
    tg_node *starts = tg_build_segment_starts(b, row_splits), *ends = tg_build_segment_ends(b, row_splits);
    tg_node *places = tg_build_iota(b, &starts->type.shape, 0);
    places = tg_build_binary(b, TG_OP_ADD, places, tg_build_scalar(b, TG_I64, 1));
    tg_node *falls = place_unless(b, tg_build_binary(b, TG_OP_LE, starts, ends), places);
    tg_node *first = tg_build_reduce(b, TG_OP_REDUCE_MIN, falls, 1);
    tg_size zero = tg_size_constant(&b->module->sizes, 0), last = starts->type.shape.dims[0];
    first = tg_build_binary(b, TG_OP_MIN, first, place_unless_split_is(b, row_splits, zero, zero));
    first = tg_build_binary(b, TG_OP_MIN, first, place_unless_split_is(b, row_splits, last, value_count));
    tg_build_check_at(b, first, row_splits, TG_BAD_SPLITS, 1, &value_count);
}

tg_node *tg_flat_values(tg_node *x) {
    while (tg_layout_of(x) != TG_DENSE) x = x->in[TG_VALUES];
    return x;
}

tg_node *tg_replace_flat_values(tg_builder *b, const tg_node *x, tg_node *values) {
    if (tg_is_sparse(x)) return tg_build_sparse(b, x->in[TG_INDICES], values, x->in[TG_DENSE_SHAPE]);
    if (tg_is_ragged(x))
        return tg_build_ragged(b, tg_replace_flat_values(b, x->in[TG_VALUES], values), x->in[TG_ROW_SPLITS],
                               tg_row_length(x));
    if (values->type.shape.rank == 0) tg_reject(b, "the flat values cannot be a scalar");
    tg_size count = tg_row_count(b, values), wanted = x->type.shape.dims[0];
    tg_require(b, count, TG_EQUAL, wanted, "there are %S flat values, and the partition has %S", count, wanted);
    return values;
}

static void append_parts(tg_arena *arena, tg_nodes *parts, tg_node *x) {
    if (tg_layout_of(x) == TG_DENSE) TG_PUSH(arena, parts, x);
    for (int i = 0; i < tg_part_count(tg_layout_of(x)); i++) append_parts(arena, parts, x->in[i]);
}

tg_nodes tg_flatten(tg_builder *b, tg_nodes values) {
    tg_nodes parts = {0};
    for (int i = 0; i < values.count; i++) append_parts(&b->module->arena, &parts, values.items[i]);
    return parts;
}

/* The new parts may come out of a branch or a loop, in which only a constant row length holds too. */
static tg_node *rebuild(tg_builder *b, const tg_node *like, tg_node *const **parts) {
    if (tg_layout_of(like) == TG_DENSE) return *(*parts)++;
    tg_node *values = rebuild(b, like->in[TG_VALUES], parts);
    if (tg_is_sparse(like)) {
        tg_node *indices = rebuild(b, like->in[TG_INDICES], parts);
        return tg_build_sparse(b, indices, values, rebuild(b, like->in[TG_DENSE_SHAPE], parts));
    }
    tg_node *splits = rebuild(b, like->in[TG_ROW_SPLITS], parts);
    tg_size length = tg_row_length(like);
    return tg_build_ragged(b, values, splits, length && tg_size_is_constant(length) ? length : NULL);
}

tg_nodes tg_unflatten(tg_builder *b, tg_nodes like, tg_nodes parts) {
    tg_nodes values = {0};
    tg_node *const *next = parts.items;
    for (int i = 0; i < like.count; i++) TG_PUSH(&b->module->arena, &values, rebuild(b, like.items[i], &next));
    while (parts.count && next < parts.items + parts.count) TG_PUSH(&b->module->arena, &values, *next++);
    return values;
}

bool tg_same_layout(const tg_node *x, const tg_node *y) {
    for (; tg_is_ragged(x) && tg_is_ragged(y); x = x->in[TG_VALUES], y = y->in[TG_VALUES]) {
        tg_size length = tg_row_length(x);
        if (length && tg_size_is_constant(length) && length != tg_row_length(y)) return false;
    }
    return tg_layout_of(x) == tg_layout_of(y);
}

tg_node *tg_build_from_parts(tg_builder *b, tg_tensor *tensor, tg_part_builder *build, void *user) {
    if (tensor->layout == TG_DENSE) return build(user, tensor);
    tg_node *values = tg_build_from_parts(b, tensor->parts[TG_VALUES], build, user);
    if (tensor->layout == TG_SPARSE) {
        tg_node *indices = tg_build_from_parts(b, tensor->parts[TG_INDICES], build, user);
        return tg_build_sparse(b, indices, values, tg_build_from_parts(b, tensor->parts[TG_DENSE_SHAPE], build, user));
    }
    tg_node *splits = tg_build_from_parts(b, tensor->parts[TG_ROW_SPLITS], build, user);
    return tg_build_ragged(b, values, splits,
                           tensor->dims[1] < 0 ? NULL : tg_size_constant(&b->module->sizes, tensor->dims[1]));
}

tg_tensor *tg_gather_parts(tg_arena *arena, const tg_node *x, tg_tensor *const **parts) {
    if (tg_layout_of(x) == TG_DENSE) return *(*parts)++;
    tg_tensor *in[TG_MOST_PARTS] = {0};
    in[TG_VALUES] = tg_gather_parts(arena, x->in[TG_VALUES], parts);
    in[TG_ROW_SPLITS] = tg_gather_parts(arena, x->in[TG_ROW_SPLITS], parts); /* or the indices */
    if (tg_is_sparse(x)) in[TG_DENSE_SHAPE] = tg_gather_parts(arena, x->in[TG_DENSE_SHAPE], parts);
    tg_size uniform = tg_is_ragged(x) ? tg_row_length(x) : NULL;
    int64_t length = -1, rows = uniform ? in[TG_ROW_SPLITS]->dims[0] - 1 : 0;
    if (uniform) length = tg_size_is_constant(uniform) ? uniform->value : rows ? in[TG_VALUES]->dims[0] / rows : 0;
    return tg_arena_own_tensor(arena, tg_tensor_assemble(tg_layout_of(x), in, length, &arena->trap->error));
}
