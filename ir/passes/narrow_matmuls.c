/* Rounds the operands of f32 contractions to f16 or bf16. The contraction stays f32, and takes casts of narrow values,
 * which is the form that the back ends multiply fast. Each value is rounded above the views that lead to the
 * contraction, and right after it is made, so that the kernel that makes it can store it narrow. */
#include <string.h>

#include "ir/passes/passes.h"
#include "ir/passes/rewrite.h"
#include "ir/support/mapping.h"
#include "runtime/tensor.h"

/* A shorter sum gains nothing from tensor cores, and is often no layer but a rotation, or positions by frequencies. */
enum { SHORTEST_ROUNDED_SUM = 8 };

typedef struct narrowing {
    tg_dtype dtype;
    tg_map rounded; /* by the f32 tensor, which several regions may hold */
} narrowing;

/* Of an old node. */
typedef struct need {
    const tg_node *viewed; /* what it is a view of, at any depth, or else itself */
    bool is_wanted;
    tg_node *narrow;
} need;

static bool is_f32_contraction(const tg_node *node) {
    return node->op == TG_OP_CONTRACT && node->type.dtype == TG_F32 && !tg_contraction_is_exact(node);
}

/* Counts and positions, which soon have more digits than a narrow float. */
static bool holds_integers(const tg_node *node) {
    if (node->op != TG_OP_CAST) return false;
    tg_dtype from = node->in[0]->type.dtype;
    return tg_dtype_is(from, TG_INTEGER) && tg_dtype_size(from) > 1;
}

/* A product of two such is as fast already, and would only lose range or digits. */
static bool holds_other_halves(const narrowing *n, const tg_node *node) {
    if (node->op != TG_OP_CAST) return false;
    tg_dtype from = node->in[0]->type.dtype;
    return tg_dtype_is_half(from) && from != n->dtype;
}

static bool is_rounded(const narrowing *n, const need *needs, const tg_node *node) {
    if (!is_f32_contraction(node) || node->in[1]->type.shape.dims[node->ints[0]]->highest < SHORTEST_ROUNDED_SUM)
        return false;
    const tg_node *left = needs[node->in[0]->id].viewed, *right = needs[node->in[1]->id].viewed;
    if (holds_other_halves(n, left) && holds_other_halves(n, right)) return false;
    return !holds_integers(left) && !holds_integers(right);
}

/* A concat has to be stored to be a plain load. A slice of an input may be a small part of it. */
static bool is_rounded_above(const need *needs, const tg_node *node) {
    if (!tg_node_is(node, TG_VIEW) || node->op == TG_OP_CONCAT) return false;
    tg_primitive source = needs[node->id].viewed->op;
    return node->op != TG_OP_SLICE || (source != TG_OP_INPUT && source != TG_OP_RESULT);
}

static void *find_needs(tg_rewriter *r, const tg_region *region) {
    need *needs = TG_NEW(r->scratch, need, region->nodes.count);
    for (int id = 0; id < region->nodes.count; id++) {
        const tg_node *node = region->nodes.items[id];
        needs[id].viewed = tg_node_is(node, TG_VIEW) && node->op != TG_OP_CONCAT ? needs[node->in[0]->id].viewed : node;
    }
    for (int id = region->nodes.count - 1; id >= 0; id--) {
        const tg_node *node = region->nodes.items[id];
        if (is_rounded(r->rules->user, needs, node) || (needs[id].is_wanted && is_rounded_above(needs, node)))
            for (int i = 0; i < node->in_count; i++) needs[node->in[i]->id].is_wanted = true;
    }
    return needs;
}

static tg_tensor *round_tensor(tg_arena *arena, const tg_tensor *wide, tg_dtype dtype) {
    enum { PIECE = TG_RESIDENT_BYTES / sizeof(float) };
    tg_tensor *narrow = tg_arena_own_tensor(arena, tg_tensor_allocate(dtype, tg_tensor_rank(wide), tg_tensor_dims(wide),
                                                                      &arena->allocator, &arena->trap->error));
    const uint8_t *from = tg_peek_bytes(wide);
    void *to = tg_tensor_data(narrow);
    for (int64_t i = 0, count = tg_tensor_element_count(wide); i < count; i++) {
        float value;
        memcpy(&value, from + i * sizeof value, sizeof value);
        tg_number_store(dtype, to, i, (tg_number){.f = value});
        if ((i + 1) % PIECE == 0) tg_drop_pages(wide);
    }
    tg_drop_pages(wide);
    return narrow;
}

static tg_node *narrow_value(tg_rewriter *r, tg_node *value) {
    narrowing *n = r->rules->user;
    if (value->op == TG_OP_CAST && value->in[0]->type.dtype == n->dtype) return value->in[0];
    if (value->op != TG_OP_CONSTANT) return tg_build_cast(&r->b, value, n->dtype);
    tg_arena *arena = &r->b.module->arena;
    void **rounded = tg_map_at(arena, &n->rounded, (const void *)&value->tensor, sizeof(tg_tensor *));
    if (!*rounded) *rounded = round_tensor(arena, value->tensor, n->dtype);
    return tg_build_constant(&r->b, *rounded);
}

static tg_node *on_narrow_operands(tg_rewriter *r, const tg_node *old, tg_node proto) {
    const need *needs = r->state;
    tg_node **operands = TG_NEW(r->scratch, tg_node *, old->in_count);
    for (int i = 0; i < old->in_count; i++) {
        operands[i] = needs[old->in[i]->id].narrow;
        if (old->op == TG_OP_CONTRACT) operands[i] = tg_build_cast(&r->b, operands[i], TG_F32);
    }
    proto.in = operands;
    return tg_node_add(&r->b, &proto);
}

static tg_node *narrow(tg_rewriter *r, const tg_node *old, tg_node *proto) {
    need *needs = r->state;
    tg_node *value =
        is_rounded(r->rules->user, needs, old) ? on_narrow_operands(r, old, *proto) : tg_rewrite_keep(r, proto);
    if (needs[old->id].is_wanted)
        needs[old->id].narrow =
            is_rounded_above(needs, old) ? on_narrow_operands(r, old, *proto) : narrow_value(r, value);
    return value;
}

bool tg_has_matmuls_to_narrow(const tg_module *module, tg_dtype dtype) {
    return dtype != TG_F32 && tg_region_has(module->main, is_f32_contraction);
}

void tg_narrow_matmuls(tg_module *module, tg_dtype dtype) {
    if (!tg_has_matmuls_to_narrow(module, dtype)) return;
    tg_rewrite_rules rules = {.prepare = find_needs, .rewrite = narrow, .user = &(narrowing){.dtype = dtype}};
    module->main = tg_rewrite(module, module->main, &rules);
    module->main = tg_rewrite(module, module->main, &(tg_rewrite_rules){.drops_unused = true});
}
