#include "engine/overloads.h"

#include <string.h>

static const tg_overload *const tables[] = {
#define TG_OVERLOADS(name) tg_##name##_overloads,
#include "engine/ops/overloads.def"
#undef TG_OVERLOADS
};

static const tg_node *irregular_in_term(const tg_term *term) {
    if (term->kind == TG_TERM_VALUE) return tg_layout_of(term->node) == TG_DENSE ? NULL : term->node;
    const tg_node *found = NULL;
    for (int i = 0; term->items && i < term->count && !found; i++) found = irregular_in_term(&term->items[i]);
    return found;
}

static const tg_node *irregular_in(const tg_argument *argument, tg_parameter_kind kind) {
    if (argument->node) return tg_layout_of(argument->node) == TG_DENSE ? NULL : argument->node;
    for (int i = 0; argument->nodes && i < argument->count; i++)
        if (tg_layout_of(argument->nodes[i]) != TG_DENSE) return argument->nodes[i];
    return kind == TG_TAKES_TERM && argument->present ? irregular_in_term(argument->term) : NULL;
}

tg_node *tg_op_dispatch(tg_builder *b, tg_op_call *call) {
    const tg_op *op = call->op;
    const tg_node *irregular = NULL;
    for (int i = 0; op->parameters[i].name && !irregular; i++)
        irregular = irregular_in(&call->in[i], op->parameters[i].kind);
    if (!irregular) return op->build(b, call);
    for (int i = 0; i < TG_COUNT(tables); i++)
        for (const tg_overload *overload = tables[i]; overload->op; overload++)
            if (overload->layout == tg_layout_of(irregular) && !strcmp(overload->op, op->name))
                return (overload->build ? overload->build : op->build)(b, call);
    tg_form form = tg_form_of(&b->module->sizes, irregular);
    tg_fail(b, TG_INVALID_ARGUMENT, "takes dense tensors, not %s", tg_form_string(&b->module->arena, &form));
}
