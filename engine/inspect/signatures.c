/* tg_op_describe(): an op's signature, and what each of its parameters takes. */
#include <stdio.h>

#include "engine/inspect/frame.h"
#include "engine/registry.h"

static const char *const kinds[] = {
    [TG_TAKES_OPERAND] = "a tensor",
    [TG_TAKES_OPERANDS] = "a list of tensors",
    [TG_TAKES_TENSOR] = "a tensor, with a dtype of its own",
    [TG_TAKES_TENSORS] = "a tensor or a list of them, each with a dtype of its own",
    [TG_TAKES_INT] = "an integer",
    [TG_TAKES_INTS] = "an integer or a list of them",
    [TG_TAKES_SIZE] = "a size",
    [TG_TAKES_SIZES] = "a size or a list of them",
    [TG_TAKES_PAIRS] = "a list of pairs of sizes",
    [TG_TAKES_FLOAT] = "a number",
    [TG_TAKES_BOOL] = "true or false",
    [TG_TAKES_DTYPE] = "a dtype",
    [TG_TAKES_OPERAND_DTYPE] = "a dtype",
    [TG_TAKES_STRING] = "a string",
    [TG_TAKES_CHOICE] = "one of ",
    [TG_TAKES_VARIABLE] = "a variable",
    [TG_TAKES_FUNCTION] = "a function",
    [TG_TAKES_TERM] = "several forms: see docs/ops.md",
};
_Static_assert(TG_COUNT(kinds) == TG_TAKES_TERM + 1, "each kind of parameter has its words");

static void print_dtypes(tg_text *text, tg_dtype_class dtypes) {
    static const struct {
        tg_dtype_class dtypes;
        const char *words;
    } classes[] = {{TG_BOOLEAN, "bools"},
                   {TG_INTEGER, "integers"},
                   {TG_SIGNED, "signed integers"},
                   {TG_UNSIGNED, "unsigned integers"},
                   {TG_FLOAT, "floats"},
                   {TG_COMPLEX, "complex numbers"},
                   {TG_TEXT, "strings"}};
    unsigned left = dtypes == TG_ANY_DTYPE ? 0 : dtypes;
    for (int i = 0; i < TG_COUNT(classes); i++) {
        if ((left & classes[i].dtypes) != classes[i].dtypes) continue;
        bool is_first = left == dtypes;
        left &= ~classes[i].dtypes;
        tg_text_printf(text, "%s%s", is_first ? " of " : left ? ", " : " or ", classes[i].words);
    }
}

typedef struct request {
    const char *name;
    char *buffer;
    size_t capacity, length;
} request;

static void describe(tg_arena *arena, const tg_module *module, void *argument) {
    request *r = argument;
    if (!r->name) tg_throw(arena->trap, TG_INVALID_ARGUMENT, "the op's name is NULL");
    tg_module reader = *module;
    const tg_op *op = tg_op_find(&(tg_builder){.module = &reader}, r->name);
    tg_text text = {.arena = arena};
    tg_op_print_signature(&text, op);
    for (const tg_parameter *p = op->parameters; p->name; p++) {
        tg_text_printf(&text, "\n    %s: %s%s", p->name, kinds[p->kind], p->choices ? p->choices : "");
        if (p->kind == TG_TAKES_OPERAND || p->kind == TG_TAKES_OPERANDS) print_dtypes(&text, op->dtypes);
        if (p->presence == TG_OPTIONAL) tg_text_printf(&text, " (optional)");
    }
    r->length = (size_t)snprintf(r->buffer, r->capacity, "%s\n", text.chars);
}

size_t tg_op_describe(const char *name, tg_op_set *custom_ops, char *buffer, size_t capacity, tg_error *error) {
    request r = {name, .capacity = capacity};
    r.buffer = buffer;
    tg_graph *graph = tg_graph_create(TG_OPTIONS(tg_graph_options, .custom_ops = custom_ops));
    tg_inspect(graph, describe, &r, error);
    tg_graph_destroy(graph);
    return r.length;
}
