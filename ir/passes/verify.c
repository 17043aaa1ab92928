/* The verifier: checks how nodes are linked, and then builds each one again to see that its shape rule agrees. */
#include "ir/passes/rewrite.h"

static void expect(tg_module *module, bool condition, const char *problem, int id) {
    if (!condition) tg_throw(module->arena.trap, TG_INTERNAL, "%%%d %s", id, problem);
}

static bool is_among_first(const tg_region *region, const tg_node *node, int count) {
    return node && node->region == region && node->id >= 0 && node->id < count && region->nodes.items[node->id] == node;
}

typedef struct scope {
    const tg_node *node;
    const struct scope *outer;
} scope;

/* Whether the symbol is bound when the node runs, or when the one that owns its region does. */
static bool is_in_scope(void *user, tg_size symbol) {
    const scope *s = user;
    const tg_node *binder = tg_binder_of(s->node->region, symbol);
    while (binder && s->node->region != binder->region) s = s->outer;
    return binder && (binder->op == TG_OP_INPUT || binder->id < s->node->id || (binder == s->node && s == user));
}

static void verify_links(tg_module *module, const tg_region *region, const scope *outer) {
    int inputs = 0;
    for (int id = 0; id < region->nodes.count; id++) {
        const tg_node *node = region->nodes.items[id];
        expect(module, node->region == region && node->id == id, "is out of place", id);
        for (int i = 0; i < node->in_count; i++)
            expect(module, is_among_first(region, node->in[i], id), "has an operand that does not precede it", id);
        scope here = {node, outer};
        expect(module, tg_node_all_symbols(node, is_in_scope, &here), "uses a symbol that is not bound there", id);
        if (node->op == TG_OP_INPUT) {
            bool is_next = inputs < region->inputs.count && region->inputs.items[inputs] == node;
            bool is_reordered = !region->parent && module->variable_ports.count; /* see ports.h */
            expect(module, is_next || is_reordered, "is not listed as the next input", id);
            inputs++;
        }
        for (int i = 0; i < node->region_count; i++) {
            expect(module, node->regions[i]->parent == region, "owns a region that has another parent", id);
            verify_links(module, node->regions[i], &here);
        }
    }
    if (inputs != region->inputs.count) tg_throw(module->arena.trap, TG_INTERNAL, "an input is not in its region");
    for (int i = 0; i < region->outputs.count; i++)
        if (!is_among_first(region, region->outputs.items[i].value, region->nodes.count))
            tg_throw(module->arena.trap, TG_INTERNAL, "output %d is not in its region", i);
}

static tg_node *verify_type(tg_rewriter *r, const tg_node *old, tg_node *proto) {
    tg_node *node = tg_rewrite_keep(r, proto);
    if (!node) return NULL;
    const tg_type *has = &proto->type, *should_have = &node->type;
    bool agree = has->dtype == should_have->dtype && has->shape.rank == should_have->shape.rank;
    for (int i = 0; agree && i < has->shape.rank; i++)
        agree = tg_holds(&r->b, has->shape.dims[i], TG_EQUAL, should_have->shape.dims[i]);
    if (!agree)
        tg_fail(&r->b, TG_INTERNAL, "%%%d is %s but should be %s", old->id, tg_type_string(r->scratch, has),
                tg_type_string(r->scratch, should_have));
    return node;
}

static void verify(void *argument) {
    tg_module *module = argument;
    verify_links(module, module->main, NULL);
    tg_rewrite(module, module->main, &(tg_rewrite_rules){.rewrite = verify_type});
}

void tg_verify(tg_module *module) {
    tg_trap *trap = module->arena.trap;
    tg_status status = tg_try(trap, verify, module);
    if (status == TG_OUT_OF_MEMORY) tg_rethrow(trap);
    if (status != TG_OK) tg_throw(trap, TG_INTERNAL, "the graph is malformed: %s", trap->error.message);
}
