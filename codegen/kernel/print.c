#include "codegen/kernel/kernel.h"
#include "ir/text/spelling.h"

typedef struct printer {
    tg_text *text;
    const tg_kernel *kernel;
    tg_sizes sizes; /* where indices are rebuilt with a name for each loaded one */
    tg_map names;
} printer;

static const char *name_of(const printer *p, tg_expr expr) { return tg_map_get(&p->names, &expr, sizeof expr); }

static tg_size name_leaf(void *user, tg_size leaf) {
    printer *p = user;
    if (leaf->kind == TG_SIZE_SYMBOL) return tg_size_symbol(&p->sizes, leaf->name);
    if (leaf->kind == TG_SIZE_LOADED) return tg_size_symbol(&p->sizes, name_of(p, leaf->source));
    return tg_size_symbol(&p->sizes, tg_arena_printf(p->text->arena, "i%d", (int)leaf->value));
}

static const char *index_string(printer *p, tg_size index) {
    return tg_size_string(p->text->arena, tg_size_substitute(&p->sizes, index, name_leaf, p));
}

static void print_operands(const printer *p, tg_expr expr) {
    for (int i = 0; i < TG_COUNT(expr->in) && expr->in[i]; i++)
        tg_text_printf(p->text, "%s %s", i ? "," : "", name_of(p, expr->in[i]));
}

static void print_expr(printer *p, tg_expr expr) {
    char number[TG_NUMBER_TEXT_BYTES];
    switch (expr->kind) {
    case TG_EXPR_NUMBER:
        tg_number_format(expr->dtype, expr->number, number);
        tg_text_printf(p->text, "%s", number);
        break;
    case TG_EXPR_INDEX: tg_text_printf(p->text, "%s", index_string(p, expr->index)); break;
    case TG_EXPR_LOAD:
        tg_text_printf(p->text, "b%d[%s]%s", expr->buffer, index_string(p, expr->index), expr->in[0] ? " if" : "");
        break;
    case TG_EXPR_OP: tg_text_printf(p->text, "%s", tg_primitives[expr->op].name); break;
    case TG_EXPR_SEARCH:
        tg_text_printf(p->text, "search %s from b%d[%s] for", tg_primitives[expr->op].name, expr->buffer,
                       index_string(p, expr->index));
        break;
    case TG_EXPR_EXPAND: tg_text_printf(p->text, "expand"); break;
    case TG_EXPR_UPDATE: tg_text_printf(p->text, "scatter %s", tg_combiner_name(expr->op)); break;
    case TG_EXPR_SCAN: tg_text_printf(p->text, "running "); __attribute__((fallthrough));
    case TG_EXPR_REDUCE:
        tg_text_printf(p->text, "%s over %s of", tg_primitives[expr->op].name, index_string(p, expr->index));
        break;
    }
    print_operands(p, expr);
}

static void print_header(printer *p) {
    const tg_kernel *kernel = p->kernel;
    tg_text_printf(p->text, "kernel %s(", kernel->name);
    for (int i = 0; i < kernel->buffers.count; i++) {
        const tg_buffer *buffer = &kernel->buffers.items[i];
        tg_text_printf(p->text, "%sb%d: %s%s", i ? ", " : "", i, buffer->constant ? "constant " : "",
                       tg_dtype_name(buffer->dtype));
    }
    tg_text_printf(p->text, ")");
    for (int axis = 0; axis < kernel->parallel_count + kernel->has_sweep + kernel->has_depth; axis++)
        tg_text_printf(p->text, " %s i%d < %s", axis < kernel->parallel_count ? "for" : "sweep", axis,
                       index_string(p, kernel->extents[axis]));
    if (kernel->has_segments) tg_text_printf(p->text, " within b%d[i%d]", TG_SPLITS, TG_SEGMENT_AXIS);
    tg_text_printf(p->text, " {\n");
}

void tg_kernel_print(tg_text *text, const tg_kernel *kernel) {
    printer p = {.text = text, .kernel = kernel, .sizes = {.arena = text->arena}};
    print_header(&p);
    for (int i = 0; i < kernel->exprs.count; i++) {
        tg_expr expr = kernel->exprs.items[i];
        *tg_map_at(text->arena, &p.names, &expr, sizeof expr) = tg_arena_printf(text->arena, "v%d", i);
        tg_text_printf(text, "    v%d: %s = ", i, tg_dtype_name(expr->dtype));
        print_expr(&p, expr);
        tg_text_printf(text, "\n");
    }
    for (int i = 0; i < kernel->stores.count; i++) {
        const tg_store *store = &kernel->stores.items[i];
        tg_text_printf(text, "    b%d[%s] = %s\n", (int)store->buffer, index_string(&p, store->offset),
                       name_of(&p, store->value));
    }
    tg_text_printf(text, "}\n");
}

/* Tells apart chains that hand on different buffers of the same kernels. */
const char *tg_launch_name(tg_arena *arena, const tg_launch *launch) {
    if (!launch->next) return launch->kernel->name;
    tg_text name = {.arena = arena};
    tg_text_printf(&name, "chain_%d", launch->kernel->number);
    while ((launch = launch->next)) {
        tg_text_printf(&name, "_%d", launch->kernel->number);
        if (launch->taken) tg_text_printf(&name, "b%d", launch->taken);
    }
    return tg_text_string(&name);
}
