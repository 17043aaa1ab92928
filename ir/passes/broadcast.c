/* Makes broadcasting explicit, and keeps it to the axes that can really stretch. */
#include "ir/passes/passes.h"
#include "ir/passes/rewrite.h"

/* Where a size of `x` is required to equal the one in `shape`, a whole slice renames it. A broadcast would leave the
 * kernel to ask at run time whether that size is 1. */
static tg_node *rename_equal_sizes(tg_builder *b, tg_node *x, const tg_shape *shape) {
    tg_shape renamed = x->type.shape;
    tg_size starts[TG_MAX_RANK];
    int64_t steps[TG_MAX_RANK];
    for (int i = 0; i < renamed.rank; i++) {
        tg_size wanted = shape->dims[shape->rank - renamed.rank + i];
        if (tg_holds(b, renamed.dims[i], TG_EQUAL, wanted)) renamed.dims[i] = wanted;
        starts[i] = tg_size_constant(&b->module->sizes, 0);
        steps[i] = 1;
    }
    return tg_build_slice(b, x, starts, steps, &renamed);
}

static tg_node *expand(tg_builder *b, tg_node *x, const tg_shape *shape) {
    return tg_build_broadcast(b, rename_equal_sizes(b, x, shape), shape);
}

static tg_node *resolve(tg_rewriter *r, const tg_node *old, tg_node *proto) {
    if (old->op != TG_OP_BROADCAST && !tg_node_is(old, TG_IS_ELEMENTWISE)) return tg_rewrite_keep(r, proto);
    tg_shape shape = tg_merged_shape(&r->b, &proto->type.shape);
    if (old->op == TG_OP_BROADCAST) return expand(&r->b, proto->in[0], &shape);
    tg_node *operands[TG_MOST_ELEMENTWISE_OPERANDS];
    for (int i = 0; i < old->in_count; i++) operands[i] = expand(&r->b, proto->in[i], &shape);
    tg_node resolved = *proto;
    resolved.in = operands;
    return tg_node_add(&r->b, &resolved);
}

void tg_resolve_broadcasts(tg_module *module) {
    module->main = tg_rewrite(module, module->main, &(tg_rewrite_rules){.rewrite = resolve});
}
