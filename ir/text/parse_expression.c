/* Expressions, and the sizes in types, which have the same grammar. Arithmetic on numbers and sizes is done here, and
 * all else is a public op. */
#include <math.h>
#include <string.h>

#include "ir/state.h"
#include "ir/text/parser.h"

enum { LOOSEST = 1, SUM = 2, NEGATION = 4, MOST_LIST_ITEMS = 1 << 20 };

typedef struct infix {
    const char *spelling, *op;
    int precedence;
    tg_size (*on_sizes)(tg_sizes *, tg_size, tg_size);
} infix;

static const infix infixes[] = {
    {"==", "equal", 1, NULL},
    {"!=", "not_equal", 1, NULL},
    {"<", "less", 1, NULL},
    {"<=", "less_equal", 1, NULL},
    {">", "greater", 1, NULL},
    {">=", "greater_equal", 1, NULL},
    {"+", "add", 2, tg_size_add},
    {"-", "subtract", 2, tg_size_sub},
    {"*", "multiply", 3, tg_size_mul},
    {"/", "divide", 3, tg_size_div},
    {"//", "floordiv", 3, tg_size_div},
    {"%", "floormod", 3, tg_size_mod},
    {"@", "matmul", 3, NULL},
    {"**", "pow", 5, NULL},
};

static tg_sizes *sizes_of(const tg_parser *p) { return &p->b->module->sizes; }
static tg_term size_term(tg_size size) { return (tg_term){.kind = TG_TERM_SIZE, .size = size}; }
static tg_term integer_term(tg_parser *p, int64_t value) { return size_term(tg_size_constant(sizes_of(p), value)); }
static tg_term float_term(double real) { return (tg_term){.kind = TG_TERM_FLOAT, .real = real}; }
static tg_term list_term(tg_terms list) {
    return (tg_term){.kind = TG_TERM_LIST, .count = list.count, .items = list.items};
}

static bool is_integer(tg_term term) { return term.kind == TG_TERM_SIZE && tg_size_is_constant(term.size); }
static bool is_number(tg_term term) { return term.kind == TG_TERM_FLOAT || is_integer(term); }
static double real_of(tg_term term) { return term.size ? (double)term.size->value : term.real; }

static bool is_complex(tg_term term) { return term.kind == TG_TERM_COMPLEX; }
static tg_term complex_term(double real, double imaginary) {
    return (tg_term){.kind = TG_TERM_COMPLEX, .real = real, .imaginary = imaginary};
}

/* The results of a public op, as a list. */
static tg_term apply(tg_parser *p, tg_token at, const char *op, const tg_term *arguments, int count) {
    if (p->reading != TG_READ_TERMS) tg_parser_fail(p, at, "%s does not give a size", op);
    if (!p->hooks) tg_parser_fail(p, at, "%s is a public op, and only primitives are accepted here", op);
    tg_parser_blame(p, at, op);
    tg_nodes nodes = p->hooks->apply(p->hooks->user, p->b, op, arguments, count);
    tg_terms results = {0};
    for (int i = 0; i < nodes.count; i++) TG_PUSH(p->scratch, &results, tg_value_term(nodes.items[i]));
    return list_term(results);
}

/* Several results stay a list, so that concat(split(x, 2), 1) works. */
static tg_term one_term(tg_term results) { return results.count == 1 ? results.items[0] : results; }

static tg_term apply_infix(tg_parser *p, tg_token at, const infix *f, tg_term x, tg_term y) {
    bool are_sizes = x.kind == TG_TERM_SIZE && y.kind == TG_TERM_SIZE;
    bool is_true_division = tg_token_is(at, "/") && p->reading == TG_READ_TERMS;
    if (are_sizes && f->on_sizes && !is_true_division) {
        if (tg_size_is(y.size, 0) && (f->on_sizes == tg_size_div || f->on_sizes == tg_size_mod))
            tg_parser_fail(p, at, "division by zero");
        return size_term(f->on_sizes(sizes_of(p), x.size, y.size));
    }
    if (tg_token_is(at, "**") && are_sizes && is_integer(y) && y.size->value >= 0 && y.size->value < 64) {
        tg_size power = tg_size_constant(sizes_of(p), 1);
        for (int i = 0; i < y.size->value; i++) power = tg_size_mul(sizes_of(p), power, x.size);
        return size_term(power);
    }
    if (is_number(x) && is_number(y)) {
        if (tg_token_is(at, "+")) return float_term(real_of(x) + real_of(y));
        if (tg_token_is(at, "-")) return float_term(real_of(x) - real_of(y));
        if (tg_token_is(at, "*")) return float_term(real_of(x) * real_of(y));
        if (tg_token_is(at, "/")) return float_term(real_of(x) / real_of(y));
        if (tg_token_is(at, "**")) return float_term(pow(real_of(x), real_of(y)));
    }
    if (f->precedence == SUM && (is_complex(x) || is_number(x)) && (is_complex(y) || is_number(y))) {
        double sign = tg_token_is(at, "-") ? -1 : 1;
        return complex_term(real_of(x) + sign * real_of(y), x.imaginary + sign * y.imaginary);
    }
    return one_term(apply(p, at, f->op, (tg_term[]){x, y}, 2));
}

/* NULL unless the call is one of the functions that sizes print with. */
static tg_size call_on_sizes(tg_parser *p, tg_token name, tg_terms arguments) {
    const tg_term *a = arguments.items;
    if (arguments.count < 2) return NULL;
    for (int i = 0; i < arguments.count; i++)
        if (a[i].kind != TG_TERM_SIZE || a[i].name) return NULL;
    if (tg_token_is(name, "select") && arguments.count == 3)
        return tg_size_select(sizes_of(p), a[0].size, a[1].size, a[2].size);
    tg_size (*combine)(tg_sizes *, tg_size, tg_size) = tg_token_is(name, "min")         ? tg_size_min
                                                       : tg_token_is(name, "max")       ? tg_size_max
                                                       : tg_token_is(name, "broadcast") ? tg_size_broadcast
                                                                                        : NULL;
    if (!combine) return NULL;
    tg_size size = a[0].size;
    for (int i = 1; i < arguments.count; i++) size = combine(sizes_of(p), size, a[i].size);
    return size;
}

static tg_terms parse_arguments(tg_parser *p) {
    tg_terms arguments = {0};
    tg_parser_expect(p, "(");
    while (tg_parser_next_item(p, arguments.count, ")")) {
        const char *keyword = NULL;
        if (p->lexer.token.kind == TG_TOKEN_NAME && tg_token_is(tg_parser_peek(p), "=")) {
            keyword = tg_token_text(p->scratch, tg_parser_take(p));
            tg_parser_take(p);
        } else if (arguments.count && arguments.items[arguments.count - 1].name) {
            tg_parser_unexpected(p, "a keyword argument after another");
        }
        tg_term argument = tg_parse_expression(p);
        argument.name = keyword;
        TG_PUSH(p->scratch, &arguments, argument);
    }
    return arguments;
}

/* Through names, a short text could make a list too deep or too long to walk. */
static void weigh(tg_parser *p, tg_token at, const tg_term *term, int depth, int *total) {
    if (depth > TG_MAX_NESTING || ++*total > MOST_LIST_ITEMS) tg_parser_fail(p, at, "the list is too large");
    for (int i = 0; term->items && i < term->count; i++) weigh(p, at, &term->items[i], depth + 1, total);
}

static tg_term parse_call(tg_parser *p) {
    tg_token name = tg_parser_take(p);
    tg_terms arguments = parse_arguments(p);
    const tg_term *named = p->reading == TG_READ_TERMS ? tg_parser_find(p, name) : NULL;
    if (named && named->kind == TG_TERM_FUNCTION) {
        tg_term results = list_term(tg_parser_inline(p, name, named->function, arguments));
        weigh(p, name, &results, 0, &(int){0});
        return one_term(results);
    }
    tg_size size = call_on_sizes(p, name, arguments);
    if (size) return size_term(size);
    if (tg_token_is(name, "load")) tg_parser_fail(p, name, "a file is loaded by: const NAME = load(\"FILE\")");
    return one_term(apply(p, name, tg_token_text(&p->b->module->arena, name), arguments.items, arguments.count));
}

static tg_term parse_bound(tg_parser *p) {
    bool is_left_out = tg_parser_at(p, ":") || tg_parser_at(p, ",") || tg_parser_at(p, "]");
    return is_left_out ? (tg_term){.kind = TG_TERM_NONE} : tg_parse_expression(p);
}

/* An item of a list, which may be what an index holds. */
static tg_term parse_item(tg_parser *p) {
    enum { SLICE_PARTS = 3 };
    if (tg_parser_accept(p, "...")) return (tg_term){.kind = TG_TERM_ELLIPSIS};
    tg_term first = tg_parser_at(p, ":") ? parse_bound(p) : tg_parse_expression(p);
    if (!tg_parser_accept(p, ":")) return first;
    tg_term *parts = TG_NEW(p->scratch, tg_term, SLICE_PARTS);
    parts[0] = first;
    parts[1] = parse_bound(p);
    parts[2] = tg_parser_accept(p, ":") ? parse_bound(p) : (tg_term){.kind = TG_TERM_NONE};
    return (tg_term){.kind = TG_TERM_SLICE, .count = SLICE_PARTS, .items = parts};
}

static tg_term parse_list(tg_parser *p) {
    tg_token at = tg_parser_take(p);
    tg_terms items = {0};
    for (int total = 0; tg_parser_next_item(p, items.count, "]");) {
        tg_term item = parse_item(p);
        weigh(p, at, &item, 1, &total);
        TG_PUSH(p->scratch, &items, item);
    }
    return list_term(items);
}

tg_size tg_parser_new_symbol(tg_parser *p, const char *name, bool is_signed) {
    bool is_taken = tg_map_get(&sizes_of(p)->symbols_by_name, name, strlen(name));
    tg_size symbol = (is_signed ? tg_size_signed_symbol : tg_size_symbol)(sizes_of(p), is_taken ? NULL : name);
    *tg_map_at(p->scratch, &p->symbols, name, strlen(name)) = (void *)symbol;
    return symbol;
}

static tg_term parse_symbol(tg_parser *p, tg_token token) {
    const char *name = tg_token_text(p->scratch, token);
    tg_size symbol = tg_map_get(&p->symbols, name, strlen(name));
    if (symbol && !tg_map_get(&p->closed, &symbol->id, sizeof symbol->id)) return size_term(symbol);
    if (p->reading == TG_READ_NEW_SIZES) return size_term(tg_parser_new_symbol(p, name, false));
    if (symbol) tg_parser_fail(p, token, "the symbol '%s' belongs to a block that has ended", name);
    if (p->reading == TG_READ_TERMS) tg_parser_fail(p, token, "unknown name '%s'", name);
    if (p->reading == TG_READ_SIZES) tg_parser_fail(p, token, "no input has bound the symbol '%s'", name);
    symbol = tg_size_symbol(sizes_of(p), name);
    *tg_map_at(p->scratch, &p->symbols, name, strlen(name)) = (void *)symbol;
    return size_term(symbol);
}

static tg_term parse_name(tg_parser *p) {
    tg_token name = tg_parser_take(p);
    const tg_term *named = tg_parser_find(p, name);
    if (named && (p->reading == TG_READ_TERMS || named->kind == TG_TERM_SIZE)) return *named;
    if (name.kind == TG_TOKEN_NODE) tg_parser_fail(p, name, "unknown name '%s'", tg_token_text(p->scratch, name));
    if (p->reading != TG_READ_TERMS) return parse_symbol(p, name);
    if (tg_token_is(name, "true") || tg_token_is(name, "false"))
        return (tg_term){.kind = TG_TERM_BOOL, .boolean = tg_token_is(name, "true")};
    if (tg_token_is(name, "none")) return (tg_term){.kind = TG_TERM_NONE};
    if (tg_token_is(name, "inf")) return float_term(INFINITY);
    if (tg_token_is(name, "nan")) return float_term(NAN);
    tg_term dtype = {.kind = TG_TERM_DTYPE};
    return tg_dtype_from_name(tg_token_text(p->scratch, name), &dtype.dtype) ? dtype : parse_symbol(p, name);
}

static tg_term parse_integer(tg_parser *p, bool negative) {
    tg_token token = tg_parser_take(p);
    tg_number value;
    if (!tg_token_integer(token, &value.u) || (negative && value.u > (uint64_t)INT64_MAX + 1))
        tg_parser_fail(p, token, "the integer does not fit in 64 bits");
    if (!negative && value.u > INT64_MAX) return (tg_term){.kind = TG_TERM_NATURAL, .natural = value.u};
    if (negative) value.u = 0 - value.u;
    return integer_term(p, value.i);
}

static tg_term parse_operators(tg_parser *p, int lowest);

static tg_term parse_negation(tg_parser *p) {
    tg_token at = tg_parser_take(p);
    if (p->lexer.token.kind == TG_TOKEN_INTEGER && !tg_token_is(tg_parser_peek(p), "**")) return parse_integer(p, true);
    tg_term x = parse_operators(p, NEGATION);
    if (x.kind == TG_TERM_FLOAT) return float_term(-x.real);
    if (is_complex(x)) return complex_term(-x.real, -x.imaginary);
    if (x.kind == TG_TERM_SIZE) return size_term(tg_size_sub(sizes_of(p), tg_size_constant(sizes_of(p), 0), x.size));
    return one_term(apply(p, at, "negative", &x, 1));
}

static tg_term parse_string(tg_parser *p) {
    tg_token token = tg_parser_take(p);
    size_t count;
    const char *string = tg_token_bytes(&p->b->module->arena, token, &count);
    if (count > INT32_MAX) tg_parser_fail(p, token, "the string is too long");
    return (tg_term){.kind = TG_TERM_STRING, .count = (int)count, .string = string};
}

static tg_term parse_operand(tg_parser *p) {
    tg_token token = p->lexer.token;
    switch (token.kind) {
    case TG_TOKEN_INTEGER: return parse_integer(p, false);
    case TG_TOKEN_FLOAT:
    case TG_TOKEN_IMAGINARY: {
        double real = tg_token_real(tg_parser_take(p));
        if (isinf(real)) tg_parser_fail(p, token, "the number does not fit in f64");
        return token.kind == TG_TOKEN_FLOAT ? float_term(real) : complex_term(0, real);
    }
    case TG_TOKEN_STRING: return p->reading == TG_READ_TERMS ? parse_string(p) : parse_symbol(p, tg_parser_take(p));
    case TG_TOKEN_BYTES: return parse_string(p);
    case TG_TOKEN_NAME: return tg_token_is(tg_parser_peek(p), "(") ? parse_call(p) : parse_name(p);
    case TG_TOKEN_NODE: return parse_name(p);
    default: break;
    }
    if (tg_parser_at(p, "-")) return parse_negation(p);
    if (tg_parser_at(p, "[")) return parse_list(p);
    if (p->reading == TG_READ_INPUT_SIZES && tg_parser_accept(p, "?"))
        return size_term(tg_size_symbol(sizes_of(p), NULL));
    if (!tg_parser_accept(p, "(")) tg_parser_unexpected(p, p->reading == TG_READ_TERMS ? "an expression" : "a size");
    tg_term inner = tg_parse_expression(p);
    tg_parser_expect(p, ")");
    return inner;
}

/* One integer picks an item of a list, which need not make a tensor. */
static tg_term index_term(tg_parser *p, tg_token at, tg_term x, tg_term key) {
    if (x.kind != TG_TERM_LIST || key.count != 1 || !is_integer(key.items[0]))
        return one_term(apply(p, at, "index", (tg_term[]){x, key}, 2));
    int64_t index = key.items[0].size->value;
    if (index < -x.count || index >= x.count)
        tg_parser_fail(p, at, "the index is out of range for a list of %d", x.count);
    return x.items[index < 0 ? index + x.count : index];
}

static tg_term parse_indexed(tg_parser *p) {
    tg_term x = parse_operand(p);
    while (p->reading == TG_READ_TERMS && tg_parser_at(p, "[")) {
        tg_token at = p->lexer.token;
        x = index_term(p, at, x, parse_list(p));
    }
    return x;
}

static const infix *infix_at(const tg_parser *p) {
    for (int i = 0; p->lexer.token.kind == TG_TOKEN_MARK && i < TG_COUNT(infixes); i++)
        if (tg_parser_at(p, infixes[i].spelling)) return &infixes[i];
    return NULL;
}

/* An expression whose operators all have at least that precedence. */
static tg_term parse_operators(tg_parser *p, int lowest) {
    tg_parser_nest(p);
    tg_term left = parse_indexed(p);
    for (const infix *f; (f = infix_at(p)) && f->precedence >= lowest;) {
        tg_token at = tg_parser_take(p);
        tg_term right = parse_operators(p, f->precedence > NEGATION ? NEGATION : f->precedence + 1);
        left = apply_infix(p, at, f, left, right);
    }
    p->depth--;
    return left;
}

tg_term tg_parse_expression(tg_parser *p) { return parse_operators(p, LOOSEST); }

tg_node *tg_parser_to_tensor(tg_parser *p, tg_token at, tg_term term) {
    if (term.kind == TG_TERM_VARIABLE) return tg_build_read(p->b, term.variable);
    if (term.kind == TG_TERM_LIST && term.count && term.items[0].kind == TG_TERM_VALUE)
        tg_parser_fail(p, at, "expected one tensor, found a list of %d", term.count);
    if (term.kind != TG_TERM_VALUE) term = one_term(apply(p, at, "identity", &term, 1));
    return term.node;
}

tg_node *tg_parse_tensor(tg_parser *p) {
    tg_token at = p->lexer.token;
    return tg_parser_to_tensor(p, at, tg_parse_expression(p));
}

tg_size tg_parse_size(tg_parser *p, tg_reading reading) {
    tg_token at = p->lexer.token;
    p->reading = reading;
    tg_term term = tg_parse_expression(p);
    p->reading = TG_READ_TERMS;
    if (term.kind != TG_TERM_SIZE) tg_parser_fail(p, at, "a size is an integer, a symbol, or arithmetic on them");
    return term.size;
}

/* A ragged axis, if they are allowed, has no size. */
static tg_type parse_type(tg_parser *p, tg_reading reading, bool may_be_ragged) {
    tg_type type = {0};
    tg_token name = p->lexer.token;
    if (name.kind != TG_TOKEN_NAME || !tg_dtype_from_name(tg_token_text(p->scratch, name), &type.dtype))
        tg_parser_unexpected(p, "a type such as f32[batch, 4]");
    tg_parser_take(p);
    tg_parser_expect(p, "[");
    while (tg_parser_next_item(p, type.shape.rank, "]")) {
        tg_token at = p->lexer.token;
        if (type.shape.rank == TG_MAX_RANK) tg_parser_fail(p, at, "a type has at most %d axes", TG_MAX_RANK);
        bool is_ragged = may_be_ragged && tg_parser_accept(p, "ragged");
        if (is_ragged && type.shape.rank == 0) tg_parser_fail(p, at, "the first axis cannot be ragged");
        tg_size size = is_ragged ? NULL : tg_parse_size(p, reading);
        if (size && tg_size_is_constant(size) && size->value < 0) tg_parser_fail(p, at, "a size cannot be negative");
        type.shape.dims[type.shape.rank++] = size;
    }
    return type;
}

tg_type tg_parse_sized_type(tg_parser *p, tg_reading reading) { return parse_type(p, reading, false); }

tg_form tg_parse_input_form(tg_parser *p) {
    tg_form form = {.layout = tg_parser_accept(p, "sparse") ? TG_SPARSE : TG_DENSE};
    form.type = parse_type(p, TG_READ_INPUT_SIZES, form.layout == TG_DENSE);
    for (int axis = 0; axis < form.type.shape.rank; axis++)
        if (!form.type.shape.dims[axis]) form.ragged_rank = axis;
    if (form.ragged_rank) form.layout = TG_RAGGED;
    return form;
}
