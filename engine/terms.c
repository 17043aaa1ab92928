#include "engine/terms.h"

#include <string.h>

enum { SLICE_PARTS = 3 };

static tg_term to_term(tg_term_maker *maker, const tg_arg *arg, const char *name, int depth);

static void expect_items(tg_builder *b, const void *items, int count, const char *name) {
    if (count < 0) tg_fail(b, TG_INVALID_ARGUMENT, "'%s' has a count of %d", name, count);
    if (count > 0 && !items) tg_fail(b, TG_INVALID_ARGUMENT, "'%s' is NULL", name);
}

bool tg_arg_is_list(const tg_arg *arg) {
    return arg->kind == TG_ARG_LIST || arg->kind == TG_ARG_INTS || arg->kind == TG_ARG_VALUES ||
           arg->kind == TG_ARG_SLICE;
}

int tg_arg_item_count(const tg_arg *list) { return list->kind == TG_ARG_SLICE ? SLICE_PARTS : list->count; }

tg_arg tg_arg_item(const tg_arg *list, int index) {
    if (list->kind == TG_ARG_INTS) return (tg_arg){.kind = TG_ARG_INT, .as.integer = list->as.integers[index]};
    if (list->kind == TG_ARG_VALUES) return (tg_arg){.kind = TG_ARG_VALUE, .as.value = list->as.values[index]};
    return list->as.items[index];
}

static tg_term to_list(tg_term_maker *maker, const tg_arg *arg, const char *name, int depth) {
    bool is_slice = arg->kind == TG_ARG_SLICE;
    int count = tg_arg_item_count(arg);
    expect_items(maker->b, arg->as.items, count, name);
    if (depth > TG_MOST_NESTING) tg_fail(maker->b, TG_UNSUPPORTED, "'%s' has more than %d axes", name, TG_MAX_RANK);
    tg_term *items = TG_NEW(&maker->b->module->arena, tg_term, count);
    for (int i = 0; i < count; i++) {
        tg_arg item = tg_arg_item(arg, i);
        items[i] = to_term(maker, &item, name, depth + 1);
    }
    return (tg_term){.kind = is_slice ? TG_TERM_SLICE : TG_TERM_LIST, .count = count, .items = items};
}

static tg_term to_string(tg_builder *b, const tg_arg *arg, const char *name) {
    expect_items(b, arg->as.chars, arg->count, name);
    char *string = TG_NEW(&b->module->arena, char, (size_t)arg->count + 1);
    if (arg->count) memcpy(string, arg->as.chars, (size_t)arg->count);
    return (tg_term){.kind = TG_TERM_STRING, .count = arg->count, .string = string};
}

static tg_term to_term(tg_term_maker *maker, const tg_arg *arg, const char *name, int depth) {
    tg_builder *b = maker->b;
    switch (arg->kind) {
    case TG_ARG_NONE: return (tg_term){.kind = TG_TERM_NONE};
    case TG_ARG_VALUE:
    case TG_ARG_TENSOR:
    case TG_ARG_ARRAY:
        expect_items(b, arg->as.tensor, 1, name);
        return (tg_term){
            .kind = TG_TERM_VALUE, .node = maker->node(maker, arg, name), .adapts = arg->kind == TG_ARG_ARRAY};
    case TG_ARG_VARIABLE:
        expect_items(b, arg->as.variable, 1, name);
        if (!maker->read) return (tg_term){.kind = TG_TERM_VARIABLE, .variable = arg->as.variable};
        return to_term(maker, &(tg_arg){.kind = TG_ARG_TENSOR, .as.tensor = maker->read(maker, arg->as.variable)}, name,
                       depth);
    case TG_ARG_UINT:
        if (arg->as.natural > INT64_MAX) return (tg_term){.kind = TG_TERM_NATURAL, .natural = arg->as.natural};
        __attribute__((fallthrough));
    case TG_ARG_INT:
        return (tg_term){.kind = TG_TERM_SIZE, .size = tg_size_constant(&b->module->sizes, arg->as.integer)};
    case TG_ARG_FLOAT: return (tg_term){.kind = TG_TERM_FLOAT, .real = arg->as.real};
    case TG_ARG_COMPLEX:
        return (tg_term){.kind = TG_TERM_COMPLEX, .real = arg->as.parts[0], .imaginary = arg->as.parts[1]};
    case TG_ARG_BOOL: return (tg_term){.kind = TG_TERM_BOOL, .boolean = arg->as.boolean};
    case TG_ARG_DTYPE: return (tg_term){.kind = TG_TERM_DTYPE, .dtype = arg->as.dtype};
    case TG_ARG_STRING: return to_string(b, arg, name);
    case TG_ARG_LIST:
    case TG_ARG_INTS:
    case TG_ARG_VALUES:
    case TG_ARG_SLICE: return to_list(maker, arg, name, depth);
    case TG_ARG_ELLIPSIS: return (tg_term){.kind = TG_TERM_ELLIPSIS};
    case TG_ARG_BODY:
        if (!arg->as.body.build) tg_fail(b, TG_INVALID_ARGUMENT, "'%s' is NULL", name);
        return (tg_term){.kind = TG_TERM_FUNCTION, .function = maker->function(maker, arg, name)};
    }
    tg_fail(b, TG_INVALID_ARGUMENT, "'%s' is of no kind: %d", name, (int)arg->kind);
}

static bool is_taken_as_variable(const tg_op *op, const char *name, const tg_arg *arg) {
    if (arg->kind != TG_ARG_VARIABLE || !arg->as.variable || !name) return false;
    for (const tg_parameter *parameter = op->parameters; parameter->name; parameter++)
        if (parameter->kind == TG_TAKES_VARIABLE && !strcmp(parameter->name, name)) return true;
    return false;
}

const tg_term *tg_make_terms(tg_term_maker *maker, const tg_op *op, const tg_arg *arguments, int count) {
    expect_items(maker->b, arguments, count, "arguments");
    tg_term *terms = TG_NEW(&maker->b->module->arena, tg_term, count);
    const tg_parameter *parameter = op->parameters;
    for (int i = 0; i < count; i++, parameter += parameter->name != NULL) {
        const char *name = arguments[i].name ? arguments[i].name : parameter->name;
        terms[i] = is_taken_as_variable(op, name, &arguments[i])
                       ? (tg_term){.kind = TG_TERM_VARIABLE, .variable = arguments[i].as.variable}
                       : to_term(maker, &arguments[i], name ? name : "an argument", 0);
        terms[i].name = arguments[i].name;
    }
    return terms;
}
