#include "ir/build.h"

#include "ir/math/complex.h"
#include "ir/shape/shape.h"
#include "ir/strings.h"

tg_node *tg_build_input(tg_builder *b, const char *name, const tg_type *type) {
    return tg_node_add(b, &(tg_node){.op = TG_OP_INPUT, .type = *type, .text = name});
}

tg_node *tg_build_constant(tg_builder *b, tg_tensor *tensor) {
    return tg_node_add(b, &(tg_node){.op = TG_OP_CONSTANT, .tensor = tensor});
}

tg_node *tg_build_number(tg_builder *b, tg_dtype dtype, tg_number number) {
    tg_arena *arena = &b->module->arena;
    tg_tensor *tensor =
        tg_arena_own_tensor(arena, tg_tensor_allocate(dtype, 0, NULL, &arena->allocator, &arena->trap->error));
    tg_number_store(dtype, tg_tensor_data(tensor), 0, number);
    return tg_build_constant(b, tensor);
}

tg_node *tg_build_scalar(tg_builder *b, tg_dtype dtype, double value) {
    if (dtype == TG_STRING && value != 0) tg_fail(b, TG_INVALID_ARGUMENT, "%g is not a string", value);
    return tg_build_number(b, dtype, tg_number_cast((tg_number){.f = value}, TG_F64, dtype));
}

tg_node *tg_build_filled(tg_builder *b, tg_dtype dtype, tg_number fill, const tg_shape *shape) {
    return tg_build_broadcast(b, tg_build_number(b, dtype, fill), shape);
}

tg_node *tg_build_zeros(tg_builder *b, const tg_type *type) {
    return tg_build_broadcast(b, tg_build_scalar(b, type->dtype, 0), &type->shape);
}

tg_node *tg_build_iota(tg_builder *b, const tg_shape *shape, int axis) {
    return tg_node_add(b, &(tg_node){.op = TG_OP_IOTA, .type.shape = *shape, .int_count = 1, .ints = &(int64_t){axis}});
}

tg_node *tg_build_size(tg_builder *b, tg_size size) {
    return tg_node_add(b, &(tg_node){.op = TG_OP_SIZE, .size_count = 1, .sizes = &size});
}

tg_node *tg_build_sizes(tg_builder *b, int count, const tg_size *sizes) {
    tg_shape shape = {1, {tg_size_constant(&b->module->sizes, count)}};
    return tg_node_add(b, &(tg_node){.op = TG_OP_SIZE, .type.shape = shape, .size_count = count, .sizes = sizes});
}

tg_node *tg_build_unary(tg_builder *b, tg_primitive op, tg_node *x) {
    if (tg_is_complex(x)) return tg_complex_unary(b, op, x);
    return tg_node_add(b, &(tg_node){.op = op, .in = &x, .in_count = 1});
}

tg_node *tg_build_binary(tg_builder *b, tg_primitive op, tg_node *x, tg_node *y) {
    if (tg_is_complex(x)) return tg_complex_binary(b, op, x, y);
    if (tg_is_string(x) && op == TG_OP_ADD) return tg_strings_add(b, x, y);
    if (tg_is_string(x) && (tg_primitives[op].flags & TG_COMPARES)) return tg_strings_compare(b, op, x, y);
    return tg_node_add(b, &(tg_node){.op = op, .in = (tg_node *[]){x, y}, .in_count = 2});
}

tg_node *tg_build_philox(tg_builder *b, tg_dtype dtype, tg_node *key, tg_node *low, tg_node *high, tg_node *position) {
    tg_node *operands[] = {key, low, high, position};
    return tg_node_add(b, &(tg_node){.op = TG_OP_PHILOX, .type.dtype = dtype, .in = operands, .in_count = 4});
}

tg_node *tg_build_select(tg_builder *b, tg_node *condition, tg_node *x, tg_node *y) {
    return tg_node_add(b, &(tg_node){.op = TG_OP_SELECT, .in = (tg_node *[]){condition, x, y}, .in_count = 3});
}

tg_node *tg_build_pair(tg_builder *b, tg_dtype dtype, tg_node *first, tg_node *second) {
    tg_node *in[] = {first, second};
    return tg_node_add(b, &(tg_node){.op = TG_OP_PAIR, .type.dtype = dtype, .in = in, .in_count = 2});
}

tg_node *tg_build_first(tg_builder *b, tg_node *x) {
    return tg_node_add(b, &(tg_node){.op = TG_OP_FIRST, .in = &x, .in_count = 1});
}

tg_node *tg_build_second(tg_builder *b, tg_node *x) {
    return tg_node_add(b, &(tg_node){.op = TG_OP_SECOND, .in = &x, .in_count = 1});
}

static tg_node *convert(tg_builder *b, tg_primitive op, tg_node *x, tg_dtype dtype) {
    if (x->type.dtype == dtype) return x;
    return tg_node_add(b, &(tg_node){.op = op, .type.dtype = dtype, .in = &x, .in_count = 1});
}

tg_node *tg_build_cast(tg_builder *b, tg_node *x, tg_dtype dtype) {
    if (tg_is_string(x) != (dtype == TG_STRING))
        tg_reject(b, "cannot cast %T to %s: use %s", &x->type, tg_dtype_name(dtype),
                  tg_is_string(x) ? "string_to_number" : "as_string");
    if (x->type.dtype != dtype && (tg_is_complex(x) || tg_dtype_is(dtype, TG_COMPLEX)))
        return tg_complex_cast(b, x, dtype);
    return convert(b, TG_OP_CAST, x, dtype);
}

tg_node *tg_build_bitcast(tg_builder *b, tg_node *x, tg_dtype dtype) { return convert(b, TG_OP_BITCAST, x, dtype); }

static tg_node *view_as(tg_builder *b, tg_primitive op, tg_node *x, const tg_shape *shape) {
    if (tg_shape_equal(&x->type.shape, shape)) return x;
    return tg_node_add(b, &(tg_node){.op = op, .type.shape = *shape, .in = &x, .in_count = 1});
}

tg_node *tg_build_reshape(tg_builder *b, tg_node *x, const tg_shape *shape) {
    return view_as(b, TG_OP_RESHAPE, x, shape);
}

tg_node *tg_build_broadcast(tg_builder *b, tg_node *x, const tg_shape *shape) {
    return view_as(b, TG_OP_BROADCAST, x, shape);
}

tg_node *tg_build_transpose(tg_builder *b, tg_node *x, const int64_t *perm) {
    int rank = x->type.shape.rank;
    bool changes = false;
    for (int i = 0; i < rank; i++) changes |= perm[i] != i;
    if (!changes) return x;
    return tg_node_add(b, &(tg_node){.op = TG_OP_TRANSPOSE, .in = &x, .in_count = 1, .int_count = rank, .ints = perm});
}

tg_node *tg_build_slice(tg_builder *b, tg_node *x, const tg_size *starts, const int64_t *steps, const tg_shape *shape) {
    bool changes = !tg_shape_equal(&x->type.shape, shape);
    for (int i = 0; i < shape->rank; i++) changes |= !tg_size_is(starts[i], 0) || steps[i] != 1;
    if (!changes) return x;
    return tg_node_add(b, &(tg_node){.op = TG_OP_SLICE,
                                     .type.shape = *shape,
                                     .in = &x,
                                     .in_count = 1,
                                     .int_count = shape->rank,
                                     .ints = steps,
                                     .size_count = shape->rank,
                                     .sizes = starts});
}

tg_node *tg_build_pad(tg_builder *b, tg_node *x, tg_node *fill, const tg_size *before, const tg_shape *shape) {
    bool changes = !tg_shape_equal(&x->type.shape, shape);
    for (int i = 0; i < shape->rank; i++) changes |= !tg_size_is(before[i], 0);
    bool fill_is_valid = fill->type.dtype == x->type.dtype && fill->type.shape.rank == 0;
    if (!changes && fill_is_valid) return x;
    return tg_node_add(b, &(tg_node){.op = TG_OP_PAD,
                                     .type.shape = *shape,
                                     .in = (tg_node *[]){x, fill},
                                     .in_count = 2,
                                     .size_count = shape->rank,
                                     .sizes = before});
}

tg_node *tg_build_take(tg_builder *b, tg_node *x, int axis, tg_size start, tg_size count, int64_t step) {
    tg_size starts[TG_MAX_RANK] = {0};
    int64_t steps[TG_MAX_RANK] = {0};
    tg_shape shape = x->type.shape;
    for (int i = 0; i < shape.rank; i++) {
        starts[i] = i == axis ? start : tg_fixed_size(b, 0);
        steps[i] = i == axis ? step : 1;
    }
    shape.dims[axis] = count;
    return tg_build_slice(b, x, starts, steps, &shape);
}

tg_node *tg_build_flip(tg_builder *b, tg_node *x, int axis) {
    tg_size length = x->type.shape.dims[axis];
    return tg_build_take(b, x, axis, tg_size_sub(&b->module->sizes, length, tg_fixed_size(b, 1)), length, -1);
}

tg_node *tg_build_pad_axis(tg_builder *b, tg_node *x, tg_number fill, int axis, tg_size before, tg_size length) {
    tg_shape shape = x->type.shape;
    tg_size corner[TG_MAX_RANK] = {0};
    for (int i = 0; i < shape.rank; i++) corner[i] = i == axis ? before : tg_fixed_size(b, 0);
    shape.dims[axis] = length;
    return tg_build_pad(b, x, tg_build_number(b, x->type.dtype, fill), corner, &shape);
}

/* A kernel tests each part of a concat for each element, so many parts are joined in rounds. */
tg_node *tg_build_concat(tg_builder *b, int count, tg_node *const *parts, int axis) {
    enum { MOST_PARTS = 32 };
    if (count > MOST_PARTS) {
        int joined_count = (count + MOST_PARTS - 1) / MOST_PARTS;
        tg_node **joined = TG_NEW(&b->module->arena, tg_node *, joined_count);
        for (int i = 0, first = 0; i < joined_count; i++, first += MOST_PARTS)
            joined[i] = tg_build_concat(b, (int)tg_min(count - first, MOST_PARTS), parts + first, axis);
        return tg_build_concat(b, joined_count, joined, axis);
    }
    return tg_node_add(
        b, &(tg_node){.op = TG_OP_CONCAT, .in = parts, .in_count = count, .int_count = 1, .ints = &(int64_t){axis}});
}

tg_node *tg_build_window(tg_builder *b, tg_node *x, int axis, tg_size count, tg_size width, int64_t stride,
                         int64_t dilation) {
    return tg_node_add(b, &(tg_node){.op = TG_OP_WINDOW,
                                     .in = &x,
                                     .in_count = 1,
                                     .int_count = 3,
                                     .ints = (int64_t[]){axis, stride, dilation},
                                     .size_count = 2,
                                     .sizes = (tg_size[]){count, width}});
}

tg_node *tg_build_gather(tg_builder *b, tg_node *x, tg_node *indices, int axis, int batch_dims) {
    tg_node *in[] = {x, indices};
    int64_t ints[] = {axis, batch_dims};
    return tg_node_add(b, &(tg_node){.op = TG_OP_GATHER, .in = in, .in_count = 2, .int_count = 2, .ints = ints});
}

tg_node *tg_build_scatter(tg_builder *b, tg_primitive combiner, tg_node *target, tg_node *indices, tg_node *updates) {
    if (tg_is_complex(target) && combiner == TG_OP_ADD) return tg_complex_scatter_add(b, target, indices, updates);
    tg_dtype dtype = target->type.dtype;
    bool rounds = combiner == TG_OP_ADD || combiner == TG_OP_MUL;
    if (rounds && tg_dtype_is_half(dtype) && updates->type.dtype == dtype) {
        target = tg_build_cast(b, target, TG_F32);
        updates = tg_build_cast(b, updates, TG_F32);
    }
    tg_node *in[] = {target, indices, updates};
    tg_node *scatter = tg_node_add(
        b, &(tg_node){.op = TG_OP_SCATTER, .in = in, .in_count = 3, .int_count = 1, .ints = &(int64_t){combiner}});
    return tg_build_cast(b, scatter, dtype);
}

tg_node *tg_build_scan(tg_builder *b, tg_primitive reduction, tg_node *x, int axis) {
    if (tg_is_complex(x)) return tg_complex_scan(b, reduction, x, axis);
    int64_t ints[] = {reduction, axis};
    return tg_node_add(b, &(tg_node){.op = TG_OP_SCAN, .in = &x, .in_count = 1, .int_count = 2, .ints = ints});
}

static tg_node *combine_segments(tg_builder *b, tg_primitive op, tg_primitive reduction, tg_node *x, tg_node *splits) {
    if (tg_is_complex(x)) return tg_complex_segments(b, op, reduction, x, splits);
    tg_node *in[] = {x, splits};
    return tg_node_add(b, &(tg_node){.op = op, .in = in, .in_count = 2, .int_count = 1, .ints = &(int64_t){reduction}});
}

tg_node *tg_build_segment_reduce(tg_builder *b, tg_primitive reduction, tg_node *x, tg_node *splits) {
    return combine_segments(b, TG_OP_SEGMENT_REDUCE, reduction, x, splits);
}

tg_node *tg_build_segment_scan(tg_builder *b, tg_primitive reduction, tg_node *x, tg_node *splits) {
    return combine_segments(b, TG_OP_SEGMENT_SCAN, reduction, x, splits);
}

tg_node *tg_build_expand(tg_builder *b, tg_node *rows, tg_node *splits, tg_size length) {
    tg_node *in[] = {rows, splits};
    return tg_node_add(b, &(tg_node){.op = TG_OP_EXPAND, .in = in, .in_count = 2, .size_count = 1, .sizes = &length});
}

tg_node *tg_build_segment_splits(tg_builder *b, tg_node *ids, tg_size count) {
    return tg_node_add(
        b, &(tg_node){.op = TG_OP_SEGMENT_SPLITS, .in = &ids, .in_count = 1, .size_count = 1, .sizes = &count});
}

tg_node *tg_build_argsort(tg_builder *b, tg_node *x, bool descending, tg_size count) {
    if (tg_is_string(x)) return tg_strings_argsort(b, x, descending, count);
    return tg_node_add(b, &(tg_node){.op = TG_OP_ARGSORT,
                                     .in = &x,
                                     .in_count = 1,
                                     .int_count = 1,
                                     .ints = &(int64_t){descending},
                                     .size_count = 1,
                                     .sizes = &count});
}

tg_node *tg_build_search(tg_builder *b, tg_node *rows, tg_node *values, bool right) {
    if (tg_is_string(rows)) return tg_strings_search(b, rows, values, right);
    tg_node *in[] = {rows, values};
    return tg_node_add(
        b, &(tg_node){.op = TG_OP_SEARCH, .in = in, .in_count = 2, .int_count = 1, .ints = &(int64_t){right}});
}

tg_node *tg_build_reduce(tg_builder *b, tg_primitive op, tg_node *x, uint32_t axes) {
    if (tg_is_complex(x)) return tg_complex_reduce(b, op, x, axes);
    int64_t listed[32];
    int count = 0;
    for (int axis = 0; axis < TG_COUNT(listed); axis++)
        if (axes >> axis & 1) listed[count++] = axis;
    return tg_node_add(b, &(tg_node){.op = op, .in = &x, .in_count = 1, .int_count = count, .ints = listed});
}

static tg_node *contract(tg_builder *b, tg_node *x, tg_node *y, int batch_rank, bool is_exact) {
    if (tg_is_complex(x)) return tg_complex_contract(b, x, y, batch_rank);
    return tg_node_add(b, &(tg_node){.op = TG_OP_CONTRACT,
                                     .in = (tg_node *[]){x, y},
                                     .in_count = 2,
                                     .int_count = 1,
                                     .ints = &(int64_t){batch_rank},
                                     .size_count = is_exact,
                                     .sizes = is_exact ? &(tg_size){tg_fixed_size(b, 1)} : NULL});
}

tg_node *tg_build_contract(tg_builder *b, tg_node *x, tg_node *y, int batch_rank) {
    return contract(b, x, y, batch_rank, false);
}

tg_node *tg_build_exact_contract(tg_builder *b, tg_node *x, tg_node *y, int batch_rank) {
    return contract(b, x, y, batch_rank, true);
}

tg_node *tg_build_first_failure(tg_builder *b, tg_node *ok) {
    const tg_shape *shape = &ok->type.shape;
    tg_shape flat = {1, {tg_shape_elements(&b->module->sizes, shape)}};
    tg_node *positions = tg_build_reshape(b, tg_build_iota(b, &flat, 0), shape);
    tg_node *none = tg_build_number(b, TG_I64, (tg_number){.i = INT64_MAX});
    return tg_build_reduce(b, TG_OP_REDUCE_MIN, tg_build_select(b, ok, none, positions), (1u << shape->rank) - 1);
}

void tg_build_check(tg_builder *b, tg_node *ok, tg_node *values, const char *message, int size_count,
                    const tg_size *sizes) {
    tg_build_check_at(b, tg_build_first_failure(b, ok), values, message, size_count, sizes);
}

void tg_build_check_at(tg_builder *b, tg_node *position, tg_node *values, const char *message, int size_count,
                       const tg_size *sizes) {
    tg_text text = {.arena = &b->module->arena};
    tg_print_escaped_origin(&text, b->origin);
    tg_text_printf(&text, "%s", message);
    tg_node *in[] = {position, values};
    tg_node_add(b, &(tg_node){.op = TG_OP_CHECK,
                              .in = in,
                              .in_count = values ? 2 : 1,
                              .size_count = size_count,
                              .sizes = sizes,
                              .text = tg_text_string(&text)});
}

tg_node *tg_build_cond(tg_builder *b, int count, tg_node *const *operands, tg_region *if_true, tg_region *if_false) {
    tg_region *regions[] = {if_true, if_false};
    return tg_node_add(
        b, &(tg_node){.op = TG_OP_COND, .in = operands, .in_count = count, .region_count = 2, .regions = regions});
}

tg_node *tg_build_while(tg_builder *b, int count, tg_node *const *operands, int carried_count, tg_region *body) {
    return tg_node_add(b, &(tg_node){.op = TG_OP_WHILE,
                                     .in = operands,
                                     .in_count = count,
                                     .int_count = 1,
                                     .ints = &(int64_t){carried_count},
                                     .region_count = 1,
                                     .regions = &body});
}

tg_node **tg_build_call(tg_builder *b, const tg_call_arguments *call) {
    tg_node *node = tg_node_add(b, &(tg_node){.op = TG_OP_CALL,
                                              .text = call->routine,
                                              .routine = call->in_engine.routine,
                                              .ints = &(int64_t){1},
                                              .int_count = call->in_engine.has_effect,
                                              .in = call->inputs,
                                              .in_count = call->input_count,
                                              .sizes = call->integers,
                                              .size_count = call->integer_count,
                                              .strings = call->strings,
                                              .string_count = call->string_count,
                                              .results = call->results,
                                              .result_count = call->result_count});
    tg_node **results = TG_NEW(&b->module->arena, tg_node *, call->result_count);
    for (int i = 0; i < call->result_count; i++) results[i] = tg_build_result(b, node, i);
    return results;
}

tg_node *tg_build_result(tg_builder *b, tg_node *node, int index) {
    return tg_node_add(
        b, &(tg_node){.op = TG_OP_RESULT, .in = &node, .in_count = 1, .int_count = 1, .ints = &(int64_t){index}});
}
