/* Sizes from data: the tg_build_bind() family of build.h. */
#include "ir/build.h"
#include "ir/shape/shape.h"

void tg_bind_symbol(tg_builder *b, tg_size symbol, tg_node *x, int64_t position) {
    tg_node_add(b, &(tg_node){.op = TG_OP_BIND,
                              .in = &x,
                              .in_count = 1,
                              .int_count = 1,
                              .ints = &position,
                              .size_count = 1,
                              .sizes = &symbol});
}

typedef struct element {
    const tg_node *node;
    int64_t position;
} element;

/* Steps to where a view or a widening cast takes the element from. The sizes are static. */
static bool step_back(element *e) {
    const tg_node *node = e->node, *x = node->in_count ? node->in[0] : NULL;
    if (!x || !tg_dtype_is(x->type.dtype, TG_INTEGER)) return false;
    if (node->op == TG_OP_CONCAT && node->ints[0] == 0) {
        for (int i = 0; i < node->in_count; i++) {
            int64_t count = tg_shape_static_elements(&node->in[i]->type.shape);
            if (count < 0) return false;
            e->node = node->in[i];
            if (e->position < count) break;
            e->position -= count;
        }
        return true;
    }
    bool slices = node->op == TG_OP_SLICE && node->type.shape.rank == 1 && tg_size_is_constant(node->sizes[0]);
    bool widens = node->op == TG_OP_CAST && node->type.dtype == TG_I64 && x->type.dtype != TG_U64;
    if (slices) e->position = node->sizes[0]->value + e->position * node->ints[0];
    e->node = x;
    return (slices || widens || node->op == TG_OP_RESHAPE) && e->position >= 0 &&
           e->position < tg_shape_static_elements(&x->type.shape);
}

/* Sees through the ops that put a shape together, so that what is known of its other elements stays known. */
static element source_of(element e) {
    for (element earlier = e; !e.node->known && step_back(&earlier);) e = earlier;
    return e;
}

static tg_size bind(tg_builder *b, tg_node *x, int64_t position, bool is_signed) {
    tg_expect_dtype(b, &x->type, TG_INTEGER);
    element source = source_of((element){x, position});
    if (source.node->known) return source.node->known[source.position];

    /* In the region of `x`, so that a loop within binds it once and can take it for a size that does not change. */
    tg_builder home = *b;
    for (const tg_region *region = b->region; region; region = region->parent)
        if (region == x->region) home.region = x->region;
    void **symbol = tg_map_at(&b->module->arena, &home.region->bound, &source, sizeof source);
    if (*symbol) return *symbol;
    is_signed &= tg_dtype_is(x->type.dtype, TG_SIGNED);
    tg_size fresh = (is_signed ? tg_size_signed_symbol : tg_size_symbol)(&b->module->sizes, NULL);
    tg_bind_symbol(&home, fresh, x, position);
    *symbol = (void *)fresh;
    return fresh;
}

static tg_size bind_scalar(tg_builder *b, tg_node *scalar, bool is_signed) {
    if (scalar->type.shape.rank != 0) tg_reject(b, "a size must be a scalar, not %T", &scalar->type);
    return bind(b, scalar, 0, is_signed);
}

tg_size tg_build_bind(tg_builder *b, tg_node *scalar) { return bind_scalar(b, scalar, true); }

tg_size tg_build_bind_count(tg_builder *b, tg_node *scalar) { return bind_scalar(b, scalar, false); }

tg_size tg_build_bind_element(tg_builder *b, tg_node *x, int64_t position) { return bind(b, x, position, true); }
