/* Numbers and lists become tensors by TensorFlow's rules: beside a tensor they take its dtype, if that loses nothing
 * but a float's precision, and alone they are bool, i32, i64, f32, c128 or string. Tensors become sizes where
 * those are known. */
#include "engine/arguments.h"

#include <string.h>

#include "engine/ops/axes.h"
#include "engine/ops/ops.h"
#include "ir/gradient/gradient.h"
#include "runtime/tensor.h"

static const char *describe(tg_builder *b, const tg_term *term) {
    switch (term->kind) {
    case TG_TERM_VALUE: return tg_type_string(&b->module->arena, &term->node->type);
    case TG_TERM_SIZE: return tg_size_is_constant(term->size) ? "an integer" : "a size";
    case TG_TERM_NATURAL: return "a very large integer";
    case TG_TERM_FLOAT: return "a float";
    case TG_TERM_COMPLEX: return "a complex number";
    case TG_TERM_VARIABLE: return "a variable";
    case TG_TERM_FUNCTION: return "a function";
    case TG_TERM_SLICE: return "a slice";
    case TG_TERM_ELLIPSIS: return "an ellipsis";
    case TG_TERM_NONE: return "none";
    case TG_TERM_BOOL: return "a bool";
    case TG_TERM_DTYPE: return "a dtype";
    case TG_TERM_STRING: return "a string";
    case TG_TERM_LIST: break;
    }
    return "a list";
}

static _Noreturn void fail_kind(tg_builder *b, const char *name, const char *wanted, const tg_term *term) {
    tg_fail(b, TG_INVALID_ARGUMENT, "'%s' takes %s, not %s", name, wanted, describe(b, term));
}

/* What the terms that share a dtype hold. */
typedef struct survey {
    const tg_node *first_tensor, *first_array; /* the second kind adapts */
    bool has_complex, has_float, has_integer, has_wide_integer, has_natural, has_bool, has_symbol, has_string;
} survey;

static void survey_term(tg_builder *b, survey *s, const char *name, const tg_term *term, int depth) {
    switch (term->kind) {
    case TG_TERM_VALUE:
        if (term->adapts) {
            if (!s->first_array) s->first_array = term->node;
            break;
        }
        if (!s->first_tensor) s->first_tensor = term->node;
        tg_expect_same_dtype(b, &s->first_tensor->type, &term->node->type);
        break;
    case TG_TERM_SIZE:
        s->has_integer = true;
        s->has_symbol |= !tg_size_is_constant(term->size);
        s->has_wide_integer |= tg_size_is_constant(term->size) && term->size->value != (int32_t)term->size->value;
        break;
    case TG_TERM_NATURAL: s->has_natural = true; break;
    case TG_TERM_FLOAT: s->has_float = true; break;
    case TG_TERM_COMPLEX: s->has_complex = true; break;
    case TG_TERM_BOOL: s->has_bool = true; break;
    case TG_TERM_STRING: s->has_string = true; break;
    case TG_TERM_LIST:
        if (depth > TG_MAX_RANK) tg_fail(b, TG_UNSUPPORTED, "'%s' has more than %d axes", name, TG_MAX_RANK);
        for (int i = 0; i < term->count; i++) survey_term(b, s, name, &term->items[i], depth + 1);
        break;
    default: tg_fail(b, TG_BAD_CONVERSION, "'%s' takes a tensor, not %s", name, describe(b, term));
    }
}

static tg_dtype surveyed_dtype(const survey *s) {
    if (s->first_tensor) return s->first_tensor->type.dtype;
    if (s->has_string) return TG_STRING;
    tg_dtype_class needed = s->has_complex ? TG_COMPLEX : s->has_float ? TG_INEXACT : TG_ANY_DTYPE;
    if (s->first_array && tg_dtype_is(s->first_array->type.dtype, needed)) return s->first_array->type.dtype;
    if (s->has_complex) return TG_C128;
    if (s->has_float) return TG_F32;
    if (s->has_natural) return TG_U64;
    if (s->has_integer) return s->has_wide_integer ? TG_I64 : TG_I32;
    return s->has_bool ? TG_BOOL : TG_F32;
}

static bool holds_integer(tg_dtype dtype, int64_t value) {
    if (tg_dtype_is(dtype, TG_UNSIGNED)) return value >= 0 && (uint64_t)value <= tg_number_highest(dtype).u;
    return tg_dtype_is(dtype, TG_INEXACT) ||
           (value >= tg_number_lowest(dtype).i && value <= tg_number_highest(dtype).i);
}

static tg_number to_number(tg_builder *b, const tg_term *term, tg_dtype dtype) {
    tg_number number = {.i = term->boolean};
    tg_dtype from = TG_BOOL;
    bool fits = tg_dtype_is(dtype, TG_BOOLEAN | TG_ARITHMETIC);
    if (term->kind == TG_TERM_COMPLEX) {
        if (tg_dtype_is(dtype, TG_COMPLEX)) return (tg_number){.f = term->real};
        tg_fail(b, TG_BAD_CONVERSION, "cannot convert a complex number to %s", tg_dtype_name(dtype));
    } else if (term->kind == TG_TERM_FLOAT) {
        number.f = term->real;
        from = TG_F64;
        fits = tg_dtype_is(dtype, TG_INEXACT);
    } else if (term->kind == TG_TERM_NATURAL) {
        number.u = term->natural;
        from = TG_U64;
        fits = dtype == TG_U64 || tg_dtype_is(dtype, TG_INEXACT);
    } else if (term->kind == TG_TERM_SIZE) {
        number.i = term->size->value;
        from = TG_I64;
        fits = tg_dtype_is(dtype, TG_ARITHMETIC) && holds_integer(dtype, number.i);
    }
    if (fits) return tg_number_cast(number, from, dtype);
    char text[TG_NUMBER_TEXT_BYTES];
    tg_number_format(from, number, text);
    tg_fail(b, TG_BAD_CONVERSION, "cannot convert %s to %s", text, tg_dtype_name(dtype));
}

static void expect_rectangular(tg_builder *b, const tg_term *term, int rank, const int64_t *dims) {
    if ((term->kind == TG_TERM_LIST) != (rank > 0) || (rank > 0 && term->count != dims[0]))
        tg_fail(b, TG_BAD_CONVERSION, "the nested lists are not rectangular");
    for (int i = 0; rank > 0 && i < term->count; i++) expect_rectangular(b, &term->items[i], rank - 1, dims + 1);
}

static void store_elements(tg_builder *b, const tg_term *term, tg_tensor *tensor, int64_t *position) {
    tg_dtype dtype = tg_tensor_dtype(tensor);
    if (term->kind == TG_TERM_LIST) {
        for (int i = 0; i < term->count; i++) store_elements(b, &term->items[i], tensor, position);
        return;
    }
    if (term->kind == TG_TERM_STRING) {
        if (dtype != TG_STRING) tg_fail(b, TG_BAD_CONVERSION, "cannot convert a string to %s", tg_dtype_name(dtype));
        ((tg_string *)tg_tensor_data(tensor))[(*position)++] = (tg_string){term->string, term->count};
        return;
    }
    tg_number_store(dtype, tg_tensor_data(tensor), *position, to_number(b, term, dtype));
    if (term->kind == TG_TERM_COMPLEX)
        tg_number_store(tg_dtype_part(dtype), tg_tensor_data(tensor), 2 * *position + 1,
                        (tg_number){.f = term->imaginary});
    ++*position;
}

static tg_node *to_constant(tg_builder *b, const tg_term *term, tg_dtype dtype) {
    int64_t dims[TG_MAX_RANK + 1], position = 0;
    int rank = 0;
    for (const tg_term *first = term; first->kind == TG_TERM_LIST; first = first->items) {
        dims[rank++] = first->count;
        if (!first->count) break;
    }
    expect_rectangular(b, term, rank, dims);
    tg_arena *arena = &b->module->arena;
    tg_tensor *tensor =
        tg_arena_own_tensor(arena, tg_tensor_allocate(dtype, rank, dims, &arena->allocator, &arena->trap->error));
    store_elements(b, term, tensor, &position);
    if (!tg_tensor_keep_text(tensor, &arena->trap->error)) tg_rethrow(arena->trap);
    return tg_build_constant(b, tensor);
}

static tg_node *to_tensor(tg_builder *b, const char *name, const tg_term *term, tg_dtype dtype);

static tg_node **to_tensors(tg_builder *b, const char *name, const tg_term *list, tg_dtype dtype) {
    tg_node **nodes = TG_NEW(&b->module->arena, tg_node *, list->count);
    for (int i = 0; i < list->count; i++) nodes[i] = to_tensor(b, name, &list->items[i], dtype);
    return nodes;
}

/* Bool, integers, floats and complex numbers: each kind can stand for those before it. */
static bool keeps_kind(tg_dtype from, tg_dtype to) {
    if (from == TG_STRING) return to == TG_STRING;
    if (from == TG_BOOL) return tg_dtype_is(to, TG_BOOLEAN | TG_ARITHMETIC);
    if (tg_dtype_is(from, TG_INTEGER)) return tg_dtype_is(to, TG_ARITHMETIC);
    return from == to || tg_dtype_is(to, tg_dtype_is(from, TG_FLOAT) ? TG_INEXACT : TG_COMPLEX);
}

static tg_node *adapt(tg_builder *b, tg_node *array, tg_dtype dtype) {
    if (!keeps_kind(array->type.dtype, dtype) && tg_shape_static_elements(&array->type.shape) != 0)
        tg_fail(b, TG_BAD_CONVERSION, "cannot convert %s to %s", tg_type_of(b, array), tg_dtype_name(dtype));
    if ((array->type.dtype == TG_STRING) != (dtype == TG_STRING))
        return tg_compose_full(b, &array->type.shape, dtype, 0); /* which is empty */
    return tg_build_cast(b, array, dtype);
}

static tg_node *to_tensor(tg_builder *b, const char *name, const tg_term *term, tg_dtype dtype) {
    if (term->kind == TG_TERM_VALUE) return term->adapts ? adapt(b, term->node, dtype) : term->node;
    survey s = {0};
    survey_term(b, &s, name, term, 0);
    if (s.has_bool && (s.has_integer || s.has_float || s.has_complex))
        tg_fail(b, TG_BAD_CONVERSION, "'%s' mixes bools and numbers", name);
    if (!s.first_tensor && !s.first_array && !s.has_symbol) return to_constant(b, term, dtype);
    if (term->kind == TG_TERM_LIST) return tg_compose_stack(b, term->count, to_tensors(b, name, term, dtype), 0);
    if (dtype == TG_BOOL) fail_kind(b, name, "bool", term);
    return tg_build_cast(b, tg_build_size(b, term->size), dtype);
}

tg_node *tg_term_to_tensor(tg_builder *b, const char *name, const tg_term *term, const tg_dtype *dtype) {
    survey own = {0};
    survey_term(b, &own, name, term, 0);
    return to_tensor(b, name, term, dtype && !own.first_tensor ? *dtype : surveyed_dtype(&own));
}

bool tg_term_adapts_to(tg_builder *b, const char *name, const tg_term *term, tg_dtype dtype) {
    survey own = {0};
    survey_term(b, &own, name, term, 0);
    return !own.first_tensor && keeps_kind(surveyed_dtype(&own), dtype);
}

static void convert_tensors(tg_builder *b, const char *name, const tg_term *term, tg_argument *out) {
    out->is_list = term->kind == TG_TERM_LIST;
    out->count = out->is_list ? term->count : 1;
    tg_node **nodes = TG_NEW(&b->module->arena, tg_node *, out->count);
    for (int i = 0; i < out->count; i++)
        nodes[i] = tg_term_to_tensor(b, name, out->is_list ? &term->items[i] : term, NULL);
    out->nodes = nodes;
}

static int64_t to_choice(tg_builder *b, const tg_parameter *parameter, const tg_term *term) {
    const char *choice = parameter->choices;
    for (int position = 0; term->kind == TG_TERM_STRING && *choice; position++) {
        size_t length = strcspn(choice, "|");
        if (length == (size_t)term->count && !memcmp(choice, term->string, length)) return position;
        choice += length + (choice[length] == '|');
    }
    if (term->kind != TG_TERM_STRING) fail_kind(b, parameter->name, parameter->choices, term);
    tg_fail(b, TG_INVALID_ARGUMENT, "'%s' takes %s, not \"%s\"", parameter->name, parameter->choices, term->string);
}

typedef TG_LIST(tg_size) size_list;

/* `rank` is how many levels of lists or axes `term` may have. Below the first, each has two entries. */
static void collect_sizes(tg_builder *b, size_list *sizes, const char *name, const tg_term *term, int rank, int depth) {
    tg_arena *arena = &b->module->arena;
    if (term->kind == TG_TERM_SIZE) {
        TG_PUSH(arena, sizes, term->size);
    } else if (term->kind == TG_TERM_LIST && depth < rank) {
        if (depth > 0 && term->count != 2) fail_kind(b, name, "pairs", term);
        for (int i = 0; i < term->count; i++) collect_sizes(b, sizes, name, &term->items[i], rank, depth + 1);
    } else if (term->kind == TG_TERM_VALUE && depth + term->node->type.shape.rank <= rank) {
        const tg_shape *shape = &term->node->type.shape;
        if (shape->rank > 0 && depth + shape->rank == 2 && tg_static_size(b, shape->dims[shape->rank - 1], name) != 2)
            fail_kind(b, name, "pairs", term);
        int count;
        const tg_size *known = tg_known_elements(b, term->node, tg_arena_printf(arena, "'%s'", name), &count);
        for (int i = 0; i < count; i++) TG_PUSH(arena, sizes, known[i]);
    } else {
        fail_kind(b, name, "integers", term);
    }
}

static void convert_integers(tg_builder *b, const tg_parameter *parameter, const tg_term *term, tg_argument *out) {
    tg_parameter_kind kind = parameter->kind;
    size_list sizes = {0};
    collect_sizes(b, &sizes, parameter->name, term, kind == TG_TAKES_PAIRS ? 2 : 1, 0);
    out->is_list = term->kind == TG_TERM_LIST || (term->kind == TG_TERM_VALUE && term->node->type.shape.rank > 0);
    out->count = sizes.count;
    out->sizes = sizes.items;
    if (kind == TG_TAKES_INT || kind == TG_TAKES_SIZE) {
        if (sizes.count != 1) fail_kind(b, parameter->name, "one integer", term);
        out->size = sizes.items[0];
    }
    if (kind != TG_TAKES_INT && kind != TG_TAKES_INTS) return;
    int64_t *integers = TG_NEW(&b->module->arena, int64_t, sizes.count);
    for (int i = 0; i < sizes.count; i++) integers[i] = tg_static_size(b, sizes.items[i], parameter->name);
    out->integers = integers;
    if (kind == TG_TAKES_INT) out->integer = integers[0];
}

/* Takes TensorFlow's "float32" as well as "f32". */
static tg_dtype named_dtype(tg_builder *b, const char *name) {
    static const char *const prefixes[][2] = {
        {"float", "f"}, {"bfloat", "bf"}, {"int", "i"}, {"uint", "u"}, {"complex", "c"},
    };
    static const char *const aliases[][2] = {{"half", "f16"}, {"float", "f32"}, {"double", "f64"}};
    const char *brief = name;
    size_t letters = strcspn(name, "0123456789");
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        if (strlen(prefixes[i][0]) == letters && !strncmp(name, prefixes[i][0], letters))
            brief = tg_arena_printf(&b->module->arena, "%s%s", prefixes[i][1], name + letters);
    for (size_t i = 0; i < sizeof aliases / sizeof *aliases; i++)
        if (!strcmp(name, aliases[i][0])) brief = aliases[i][1];
    tg_dtype dtype;
    if (!tg_dtype_from_name(brief, &dtype)) tg_fail(b, TG_BAD_CONVERSION, "\"%s\" is not a dtype", name);
    return dtype;
}

static tg_dtype to_dtype(tg_builder *b, const char *name, const tg_term *term) {
    if (term->kind == TG_TERM_STRING) return named_dtype(b, term->string);
    if (term->kind != TG_TERM_DTYPE) fail_kind(b, name, "a dtype", term);
    if (!tg_dtype_name(term->dtype)) tg_fail(b, TG_INVALID_ARGUMENT, "%d is not a dtype", (int)term->dtype);
    return term->dtype;
}

static bool has_variable(const tg_term *term) {
    for (int i = 0; (term->kind == TG_TERM_LIST || term->kind == TG_TERM_SLICE) && i < term->count; i++)
        if (has_variable(&term->items[i])) return true;
    return term->kind == TG_TERM_VARIABLE;
}

const tg_term *tg_read_variables(tg_builder *b, const tg_term *term) {
    if (!has_variable(term)) return term;
    tg_term *read = tg_arena_copy(&b->module->arena, term, sizeof *term);
    if (term->kind == TG_TERM_VARIABLE) {
        *read = (tg_term){.kind = TG_TERM_VALUE, .name = term->name, .node = tg_build_watched_read(b, term->variable)};
        return read;
    }
    tg_term *items = TG_NEW(&b->module->arena, tg_term, term->count);
    for (int i = 0; i < term->count; i++) items[i] = *tg_read_variables(b, &term->items[i]);
    read->items = items;
    return read;
}

static tg_dtype operand_dtype(tg_builder *b, const tg_op *op, const tg_term *const *terms) {
    survey s = {0};
    for (int i = 0; op->parameters[i].name; i++) {
        const tg_parameter *parameter = &op->parameters[i];
        if (!terms[i]) continue;
        if (parameter->kind == TG_TAKES_OPERAND_DTYPE) return to_dtype(b, parameter->name, terms[i]);
        if (i == 0 && terms[i]->kind == TG_TERM_VARIABLE) return tg_variable_dtype(terms[i]->variable);
        if (parameter->kind == TG_TAKES_OPERAND || parameter->kind == TG_TAKES_OPERANDS)
            survey_term(b, &s, parameter->name, terms[i], 0);
    }
    s.has_string |= op->dtypes == TG_TEXT; /* which an empty list then holds */
    return surveyed_dtype(&s);
}

/* A number, or a scalar constant such as NumPy's scalars make. */
static bool is_real_constant(const tg_term *term, double *out_value) {
    const tg_node *node = term->kind == TG_TERM_VALUE ? term->node : NULL;
    if (node && node->op == TG_OP_CONSTANT && node->type.shape.rank == 0 &&
        tg_dtype_is(node->type.dtype, TG_BOOLEAN | TG_INTEGER | TG_FLOAT))
        *out_value = tg_tensor_get(node->tensor, 0);
    else if (term->kind == TG_TERM_SIZE && tg_size_is_constant(term->size))
        *out_value = (double)term->size->value;
    else if (term->kind == TG_TERM_FLOAT || term->kind == TG_TERM_BOOL)
        *out_value = term->kind == TG_TERM_BOOL ? term->boolean : term->real;
    else
        return false;
    return true;
}

static tg_argument convert(tg_builder *b, const tg_parameter *parameter, const tg_term *term, tg_dtype dtype) {
    const char *name = parameter->name;
    tg_argument out = {.present = true, .term = term};
    switch (parameter->kind) {
    case TG_TAKES_OPERAND: out.node = to_tensor(b, name, term, dtype); break;
    case TG_TAKES_OPERANDS:
        if (term->kind != TG_TERM_LIST) fail_kind(b, name, "a list of tensors", term);
        if (term->count == 0) tg_fail(b, TG_INVALID_ARGUMENT, "'%s' is empty", name);
        out.count = term->count;
        out.nodes = to_tensors(b, name, term, dtype);
        break;
    case TG_TAKES_TENSOR: out.node = tg_term_to_tensor(b, name, term, NULL); break;
    case TG_TAKES_TENSORS: convert_tensors(b, name, term, &out); break;
    case TG_TAKES_INT:
    case TG_TAKES_INTS:
    case TG_TAKES_SIZE:
    case TG_TAKES_SIZES:
    case TG_TAKES_PAIRS: convert_integers(b, parameter, term, &out); break;
    case TG_TAKES_FLOAT:
        if (!is_real_constant(term, &out.real) || term->kind == TG_TERM_BOOL) fail_kind(b, name, "a number", term);
        break;
    case TG_TAKES_BOOL:
        if (!is_real_constant(term, &out.real) || (out.real != 0 && out.real != 1))
            fail_kind(b, name, "true or false", term);
        out.boolean = out.real != 0;
        break;
    case TG_TAKES_DTYPE:
    case TG_TAKES_OPERAND_DTYPE: out.dtype = to_dtype(b, name, term); break;
    case TG_TAKES_STRING:
        if (term->kind != TG_TERM_STRING) fail_kind(b, name, "a string", term);
        out.string = term->string;
        out.count = term->count;
        break;
    case TG_TAKES_CHOICE: out.integer = to_choice(b, parameter, term); break;
    case TG_TAKES_VARIABLE:
        if (term->kind != TG_TERM_VARIABLE) fail_kind(b, name, "a variable", term);
        out.variable = term->variable;
        break;
    case TG_TAKES_FUNCTION:
        if (term->kind != TG_TERM_FUNCTION) fail_kind(b, name, "a function", term);
        out.function = term->function;
        break;
    case TG_TAKES_TERM: break;
    }
    return out;
}

void tg_convert_arguments(tg_builder *b, tg_op_call *call, const tg_term *const *terms) {
    const tg_op *op = call->op;
    tg_dtype dtype = operand_dtype(b, op, terms);
    for (int i = 0; op->parameters[i].name; i++) {
        if (!terms[i]) continue;
        call->in[i] = convert(b, &op->parameters[i], terms[i], dtype);
        if (op->parameters[i].kind == TG_TAKES_OPERAND) tg_expect_dtype(b, &call->in[i].node->type, op->dtypes);
    }
}
