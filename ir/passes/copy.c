/* Copies a module, so that compiling leaves the user's graph as it was. */
#include "ir/passes/passes.h"
#include "ir/passes/rewrite.h"
#include "ir/ports.h"

typedef struct copier {
    tg_module *to;
    tg_arena *scratch;
    tg_map strings; /* by the original's address */
} copier;

static const char *copy_string(copier *c, const char *string) {
    if (!string) return NULL;
    void **copy = tg_map_at(c->scratch, &c->strings, &string, sizeof string);
    if (!*copy) *copy = tg_arena_printf(&c->to->arena, "%s", string);
    return *copy;
}

/* With its sizes fixed, a requirement may be known to fail on every run. That is best said now. */
static void refuse_if_broken(tg_rewriter *r, const tg_node *require) {
    int64_t *values = TG_NEW(r->scratch, int64_t, require->size_count);
    for (int i = 0; i < require->size_count; i++) {
        if (!tg_size_is_constant(require->sizes[i])) return;
        values[i] = require->sizes[i]->value;
    }
    if (tg_holds(&r->b, require->sizes[0], (tg_relation)require->ints[0], require->sizes[1])) return;
    tg_error_set_values(&r->scratch->trap->error, TG_INVALID_ARGUMENT, require->text, values + 2);
    tg_rethrow(r->scratch->trap);
}

static tg_node *copy_node(tg_rewriter *r, const tg_node *old, tg_node *proto) {
    copier *c = r->rules->user;
    if (old->op == TG_OP_MARK) {
        r->inlined = (tg_node **)proto->in;
        return NULL;
    }
    r->b.origin.place = copy_string(c, old->origin.place);
    r->b.origin.op = copy_string(c, old->origin.op);
    if (old->op == TG_OP_REQUIRE && !r->b.region->parent) refuse_if_broken(r, proto);
    return tg_rewrite_keep(r, proto);
}

static void keep_variables(tg_arena *arena, tg_variable_ports *ports) {
    tg_variable **kept = TG_NEW(arena, tg_variable *, ports->count);
    for (int i = 0; i < ports->count; i++)
        kept[i] = tg_arena_own_variable(arena, tg_variable_retain(ports->variables[i]));
    ports->variables = kept;
}

static void copy_part_ports(copier *c, const tg_module *from) {
    for (int i = 0; i < from->part_ports.count; i++) {
        const tg_part_port *port = &from->part_ports.items[i];
        TG_PUSH(&c->to->arena, &c->to->part_ports,
                (tg_part_port){copy_string(c, port->name), copy_string(c, port->whole_name),
                               copy_string(c, port->whole_type), port->is_output});
    }
}

static void deinit_module(void *module) { tg_module_deinit(module); }

tg_module *tg_module_clone(tg_arena *owner, const tg_module *from, const int64_t *fixed) {
    tg_module *to = TG_NEW(owner, tg_module, 1);
    tg_arena_defer(owner, deinit_module, to);
    tg_module_init(to, &owner->allocator, owner->trap);
    copier c = {.to = to, .scratch = tg_arena_child(&to->arena)};
    int count = from->sizes.symbols.count;
    tg_size *symbols = TG_NEW(c.scratch, tg_size, count);
    for (int i = 0; i < count; i++) {
        tg_size symbol = from->sizes.symbols.items[i];
        symbols[i] = (symbol->lowest < 0 ? tg_size_signed_symbol : tg_size_symbol)(&to->sizes, symbol->name);
        if (fixed && fixed[i] >= 0) symbols[i] = tg_size_constant(&to->sizes, fixed[i]);
    }
    tg_rewrite_rules rules = {
        .rewrite = copy_node, .symbols = symbols, .symbol_count = count, .size_count = from->sizes.count, .user = &c};
    const tg_region *main = tg_main_with_variables(c.scratch, from, &to->variable_ports);
    keep_variables(&to->arena, &to->variable_ports);
    to->main = tg_rewrite(to, main, &rules);
    copy_part_ports(&c, from);
    tg_arena_deinit(c.scratch);
    return to;
}
