/* Finds an op by its name, and matches the arguments of a call to its parameters. */
#include "engine/registry.h"

#include <string.h>
#include <tengra/apply.h>

#include "engine/arguments.h"
#include "engine/custom/custom.h"
#include "engine/overloads.h"

const tg_op *const tg_op_families[] = {
#define TG_FAMILY(name) tg_##name##_ops,
#include "engine/ops/families.def"
#undef TG_FAMILY
    NULL};

const char *tg_op_name(int index) {
    for (const tg_op *const *family = tg_op_families; *family; family++)
        for (const tg_op *op = *family; op->name; op++)
            if (index-- == 0) return op->name;
    return NULL;
}

enum { LONGEST_NAME = 40, NEAR_DISTANCE = 2 };

/* Levenshtein's, where `name` is at most LONGEST_NAME long. */
static int edit_distance(const char *name, const char *other) {
    int row[LONGEST_NAME + 1], length = (int)strlen(name);
    for (int i = 0; i <= length; i++) row[i] = i;
    for (; *other; other++) {
        int diagonal = row[0]++;
        for (int i = 1; i <= length; i++) {
            int replaced = diagonal + (name[i - 1] != *other);
            diagonal = row[i];
            row[i] = (int)tg_min(replaced, tg_min(row[i], row[i - 1]) + 1);
        }
    }
    return row[length];
}

/* Whether `name` is the start of `other`, as "sub" is, or its last word, as "sum" is. */
static bool abbreviates(const char *name, const char *other) {
    const char *last_word = strrchr(other, '_');
    return (strlen(name) > 2 && !strncmp(name, other, strlen(name))) || (last_word && !strcmp(name, last_word + 1));
}

static const char *nearest_op(const char *name) {
    if (strlen(name) > LONGEST_NAME) return NULL;
    const char *nearest = NULL;
    int64_t least = tg_min(NEAR_DISTANCE, (int64_t)strlen(name) / 2) + 1;
    for (const tg_op *const *family = tg_op_families; *family; family++)
        for (const tg_op *op = *family; op->name; op++) {
            int distance = abbreviates(name, op->name) ? 0 : edit_distance(name, op->name);
            if (distance >= least) continue;
            least = distance;
            nearest = op->name;
        }
    return nearest;
}

const tg_op *tg_op_find(tg_builder *b, const char *name) {
    for (const tg_op *const *family = tg_op_families; *family; family++)
        for (const tg_op *op = *family; op->name; op++)
            if (op->name[0] == name[0] && !strcmp(op->name, name)) return op;
    const tg_op *custom = tg_op_set_find(b->module->custom_ops, name);
    if (custom) return custom;
    b->origin.op = NULL;
    const char *nearest = nearest_op(name);
    if (nearest) tg_fail(b, TG_INVALID_ARGUMENT, "unknown op '%s': did you mean '%s'?", name, nearest);
    tg_fail(b, TG_INVALID_ARGUMENT, "unknown op '%s'", name);
}

static void print_fallback(tg_text *text, const tg_parameter *parameter) {
    char number[TG_NUMBER_TEXT_BYTES];
    if (parameter->choices) {
        tg_text_printf(text, "=\"%.*s\"", (int)strcspn(parameter->choices, "|"), parameter->choices);
        return;
    }
    if (parameter->kind == TG_TAKES_FLOAT)
        tg_number_format(TG_F64, (tg_number){.f = parameter->fallback}, number);
    else
        tg_number_format(parameter->kind == TG_TAKES_BOOL ? TG_BOOL : TG_I64,
                         (tg_number){.i = (int64_t)parameter->fallback}, number);
    tg_text_printf(text, "=%s",
                   parameter->kind == TG_TAKES_DTYPE || parameter->kind == TG_TAKES_OPERAND_DTYPE
                       ? tg_dtype_name((tg_dtype)parameter->fallback)
                       : number);
}

void tg_op_print_signature(tg_text *text, const tg_op *op) {
    tg_text_printf(text, "%s(", op->name);
    for (const tg_parameter *parameter = op->parameters; parameter->name; parameter++) {
        tg_text_printf(text, "%s%s%s", parameter == op->parameters ? "" : ", ", parameter->name,
                       parameter->presence == TG_OPTIONAL ? "?" : "");
        if (parameter->presence == TG_DEFAULTS_TO) print_fallback(text, parameter);
    }
    tg_text_printf(text, ")");
}

static _Noreturn void fail_call(tg_builder *b, const tg_op *op, const char *problem, const char *name) {
    tg_text signature = {.arena = &b->module->arena};
    tg_op_print_signature(&signature, op);
    if (name) tg_fail(b, TG_INVALID_ARGUMENT, "%s '%s' for %s", problem, name, signature.chars);
    tg_fail(b, TG_INVALID_ARGUMENT, "%s for %s", problem, signature.chars);
}

static int find_parameter(tg_builder *b, const tg_op *op, const char *name) {
    for (int i = 0; op->parameters[i].name; i++)
        if (!strcmp(op->parameters[i].name, name)) return i;
    fail_call(b, op, "unknown argument", name);
}

/* Puts each argument at its parameter's index. */
static void match_arguments(tg_builder *b, const tg_op *op, const tg_term *arguments, int count,
                            const tg_term **out_terms) {
    for (int i = 0; i < count; i++) {
        const char *name = arguments[i].name;
        if (!name && i > 0 && arguments[i - 1].name) fail_call(b, op, "a positional argument follows a keyword", NULL);
        if (!name && !op->parameters[i].name) fail_call(b, op, "too many arguments", NULL);
        int index = name ? find_parameter(b, op, name) : i;
        if (out_terms[index]) fail_call(b, op, "repeated argument", name);
        out_terms[index] = &arguments[i];
    }
    /* `none` leaves an argument out, but for a required term it may mean something, as an index does. */
    for (int i = 0; op->parameters[i].name; i++) {
        bool keeps_none = op->parameters[i].kind == TG_TAKES_TERM && op->parameters[i].presence == TG_REQUIRED;
        if (out_terms[i] && out_terms[i]->kind == TG_TERM_NONE && !keeps_none) out_terms[i] = NULL;
    }
}

static tg_term fallback_term(tg_builder *b, const tg_parameter *parameter) {
    double fallback = parameter->fallback;
    switch (parameter->kind) {
    case TG_TAKES_FLOAT: return (tg_term){.kind = TG_TERM_FLOAT, .real = fallback};
    case TG_TAKES_BOOL: return (tg_term){.kind = TG_TERM_BOOL, .boolean = fallback != 0};
    case TG_TAKES_OPERAND_DTYPE:
    case TG_TAKES_DTYPE: return (tg_term){.kind = TG_TERM_DTYPE, .dtype = (tg_dtype)fallback};
    case TG_TAKES_CHOICE:
        return (tg_term){
            .kind = TG_TERM_STRING, .string = parameter->choices, .count = (int)strcspn(parameter->choices, "|")};
    default: return (tg_term){.kind = TG_TERM_SIZE, .size = tg_size_constant(&b->module->sizes, (int64_t)fallback)};
    }
}

static void prepare(tg_builder *b, const tg_op *op, const tg_term *arguments, int count, tg_op_call *out_call) {
    const tg_term *terms[TG_MAX_PARAMETERS] = {0};
    match_arguments(b, op, arguments, count, terms);
    for (int i = 0; op->parameters[i].name; i++) {
        const tg_parameter *parameter = &op->parameters[i];
        if (terms[i] && parameter->kind != TG_TAKES_VARIABLE) terms[i] = tg_read_variables(b, terms[i]);
        if (terms[i] || parameter->presence == TG_OPTIONAL) continue;
        if (parameter->presence == TG_REQUIRED) fail_call(b, op, "missing argument", parameter->name);
        tg_term fallback = fallback_term(b, parameter);
        terms[i] = tg_arena_copy(&b->module->arena, &fallback, sizeof fallback);
    }
    *out_call = (tg_op_call){.op = op};
    tg_convert_arguments(b, out_call, terms);
}

void tg_op_prepare(tg_builder *b, const tg_op *op, const tg_term *arguments, int count, tg_op_call *out_call) {
    b->origin.op = op->name;
    prepare(b, op, arguments, count, out_call);
}

tg_nodes tg_op_expand(tg_builder *b, const tg_op_call *prepared) {
    tg_op_call call = *prepared;
    tg_node *result = tg_op_dispatch(b, &call);
    if (result) TG_PUSH(&b->module->arena, &call.results, result);
    return call.results;
}

tg_nodes tg_op_build(tg_builder *b, const tg_op *op, const tg_term *arguments, int count) {
    tg_op_call call;
    tg_op_prepare(b, op, arguments, count, &call);
    return tg_op_expand(b, &call);
}

tg_nodes tg_op_apply(tg_builder *b, const char *name, const tg_term *arguments, int count) {
    tg_op_call call;
    prepare(b, tg_op_find(b, name), arguments, count, &call);
    return tg_op_expand(b, &call);
}
