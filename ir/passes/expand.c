#include "ir/passes/expand.h"

#include "ir/passes/rewrite.h"

typedef struct target {
    tg_machine machine;
    tg_experiments experiments;
} target;

static tg_node *expand_splits(tg_rewriter *r, const tg_node *old, tg_node *proto) {
    const target *t = r->rules->user;
    if (old->op != TG_OP_SEGMENT_SPLITS) return tg_rewrite_keep(r, proto);
    return tg_expand_segment_splits(&r->b, proto, tg_tries(t->experiments, TG_TRY_SEGMENTS));
}

static bool finds_splits(const tg_node *node) { return node->op == TG_OP_SEGMENT_SPLITS; }

static tg_node *expand(tg_rewriter *r, const tg_node *old, tg_node *proto) {
    const target *t = r->rules->user;
    tg_machine machine = t->machine;
    if (old->op == TG_OP_SCAN) return tg_expand_scan(&r->b, proto, machine == TG_FOR_GPU, t->experiments);
    if (old->op == TG_OP_ARGSORT) return tg_expand_argsort(&r->b, proto, machine, t->experiments);
    if (old->op == TG_OP_SCATTER && machine == TG_FOR_GPU) return tg_expand_gpu_scatter(&r->b, proto, t->experiments);
    if (tg_node_is(old, TG_SEGMENTED)) return tg_expand_segments(&r->b, proto, machine, t->experiments);
    return tg_rewrite_keep(r, proto);
}

static bool needs_expanding(const tg_node *node) {
    return node->op == TG_OP_SCAN || node->op == TG_OP_ARGSORT || node->op == TG_OP_SCATTER ||
           tg_node_is(node, TG_SEGMENTED);
}

void tg_expand(tg_module *module, tg_machine machine, tg_experiments experiments) {
    target t = {machine, experiments};
    if (tg_region_has(module->main, finds_splits))
        module->main = tg_rewrite(module, module->main, &(tg_rewrite_rules){.rewrite = expand_splits, .user = &t});
    if (tg_region_has(module->main, needs_expanding))
        module->main = tg_rewrite(module, module->main, &(tg_rewrite_rules){.rewrite = expand, .user = &t});
}
