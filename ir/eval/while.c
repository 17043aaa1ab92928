/* Loops. Only the values of one round are held at a time, and the pieces, in room that doubles. */
#include <string.h>

#include "ir/eval/control.h"
#include "ir/shape/shape.h"
#include "runtime/tensor.h"

typedef struct joined {
    tg_tensor *room; /* of bytes */
    int64_t used_bytes, dims[TG_MAX_RANK];
} joined;

typedef struct loop {
    const tg_evaluator *e;
    const tg_node *node;
    tg_tensor *const *operands;
    int carried;
    tg_arena arena;
    tg_tensor **inputs, **outputs; /* of the body. The loop values and all outputs are references, or NULL. */
    joined *pieces;                /* by result */
} loop;

static void poll(const loop *l) {
    if (l->e->watch && !tg_watch_ask(l->e->watch, &l->e->trap->error)) tg_rethrow(l->e->trap);
}

static tg_tensor *allocate(const loop *l, tg_dtype dtype, int rank, const int64_t *dims) {
    tg_tensor *tensor = tg_tensor_allocate(dtype, rank, dims, l->e->allocator, &l->e->trap->error);
    if (!tensor) tg_rethrow(l->e->trap);
    return tensor;
}

/* Takes over the reference that `*from` holds. */
static void move(tg_tensor **to, tg_tensor **from) {
    tg_tensor_release(*to);
    *to = *from;
    *from = NULL;
}

static void join_dims(loop *l, int result, const tg_tensor *piece) {
    joined *j = &l->pieces[result];
    const int64_t *dims = tg_tensor_dims(piece);
    for (int axis = 1; axis < tg_tensor_rank(piece); axis++) {
        if (j->room && j->dims[axis] != dims[axis]) {
            tg_error_set_values(&l->e->trap->error, TG_INVALID_ARGUMENT, tg_ragged_pieces_message(&l->arena, l->node),
                                (int64_t[]){result, axis, j->dims[axis], dims[axis]});
            tg_rethrow(l->e->trap);
        }
        j->dims[axis] = dims[axis];
    }
    if (__builtin_add_overflow(j->dims[0], dims[0], &j->dims[0]))
        tg_throw(l->e->trap, TG_INVALID_ARGUMENT, "a size overflows 64 bits");
}

static void append(loop *l, int result, tg_tensor *piece) {
    if (tg_tensor_dtype(piece) == TG_STRING) tg_arena_own_tensor(&l->arena, tg_tensor_retain(piece)); /* its bytes */
    join_dims(l, result, piece);
    joined *j = &l->pieces[result];
    int64_t size_bytes = (int64_t)tg_tensor_size_bytes(piece);
    if (!j->room || j->used_bytes + size_bytes > tg_tensor_element_count(j->room)) {
        tg_tensor *larger = allocate(l, TG_U8, 1, &(int64_t){2 * (j->used_bytes + size_bytes)});
        if (j->room && j->used_bytes) memcpy(tg_tensor_data(larger), tg_tensor_data(j->room), (size_t)j->used_bytes);
        move(&j->room, &larger);
    }
    if (size_bytes) memcpy((char *)tg_tensor_data(j->room) + j->used_bytes, tg_tensor_data(piece), (size_t)size_bytes);
    j->used_bytes += size_bytes;
}

static tg_tensor *finish_joining(loop *l, int result) {
    joined *j = &l->pieces[result];
    const tg_type *type = &l->node->results[result];
    for (int axis = 1; !j->room && axis < type->shape.rank; axis++) {
        const tg_node *binder = tg_binder_of(l->node->region, type->shape.dims[axis]);
        if (binder != l->node && !tg_size_evaluate(type->shape.dims[axis], l->e->symbols, &j->dims[axis]))
            tg_throw(l->e->trap, TG_INVALID_ARGUMENT, "a size overflows 64 bits");
    }
    tg_tensor *whole = allocate(l, type->dtype, type->shape.rank, j->dims);
    if (j->used_bytes) memcpy(tg_tensor_data(whole), tg_tensor_data(j->room), (size_t)j->used_bytes);
    return whole;
}

static bool is_true(const tg_tensor *predicate) { return *(const uint8_t *)tg_tensor_data(predicate); }

static bool run_round(loop *l) {
    tg_eval_region(l->e, l->node->regions[0], l->inputs, l->outputs);
    bool continues = is_true(l->outputs[0]);
    for (int i = 0; i < l->carried; i++) move(&l->inputs[i], &l->outputs[i + 1]);
    for (int i = l->carried; i < l->node->result_count; i++) append(l, i, l->outputs[i + 1]);
    for (int i = 0; i <= l->node->result_count; i++) move(&l->outputs[i], &(tg_tensor *){NULL});
    return continues;
}

/* Leaves the results among the outputs. */
static void run_rounds(void *argument) {
    loop *l = argument;
    const tg_node *node = l->node;
    l->inputs = TG_NEW(&l->arena, tg_tensor *, node->in_count);
    l->outputs = TG_NEW(&l->arena, tg_tensor *, node->result_count + 1);
    l->pieces = TG_NEW(&l->arena, joined, node->result_count);
    for (int i = 0; i + 1 < node->in_count; i++)
        l->inputs[i] = i < l->carried ? tg_tensor_retain(l->operands[i + 1]) : l->operands[i + 1];
    for (bool continues = is_true(l->operands[0]); continues; poll(l)) continues = run_round(l);
    for (int i = 0; i < l->carried; i++) move(&l->outputs[i + 1], &l->inputs[i]);
    for (int i = l->carried; i < node->result_count; i++) {
        l->outputs[i + 1] = finish_joining(l, i);
        if (!tg_tensor_keep_text(l->outputs[i + 1], &l->e->trap->error)) tg_rethrow(l->e->trap);
    }
}

void tg_eval_while(const tg_evaluator *e, const tg_node *node, tg_tensor *const *operands, tg_tensor **out_results) {
    loop l = {.e = e, .node = node, .operands = operands, .carried = (int)node->ints[0]};
    tg_arena_init(&l.arena, e->allocator, e->trap);
    tg_status status = tg_try(e->trap, run_rounds, &l);
    for (int i = 0; l.pieces && i < node->result_count; i++) {
        if (status == TG_OK) out_results[i] = tg_tensor_retain(l.outputs[i + 1]);
        if (i < l.carried) tg_tensor_release(l.inputs[i]);
        tg_tensor_release(l.pieces[i].room);
    }
    for (int i = 0; l.pieces && i <= node->result_count; i++) tg_tensor_release(l.outputs[i]);
    tg_arena_deinit(&l.arena);
    if (status != TG_OK) tg_rethrow(e->trap);
}
