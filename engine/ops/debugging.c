/* Printing and assertions. They happen in program order, and are kept though nothing uses them. */
#include <string.h>

#include "engine/arguments.h"
#include "engine/ops/text.h"
#include "engine/typed.h"
#include "ir/compound.h"
#include "ir/flow.h"
#include "runtime/routines/routines.h"

/* ---- Text with tensors in it ---- */

typedef struct wording {
    tg_builder *b;
    tg_nodes tensors;
    TG_LIST(tg_bytes) strings; /* one before each tensor */
    tg_text rest;
    int64_t summarize;
} wording;

static void end_string(wording *m) {
    TG_PUSH(m->rest.arena, &m->strings, (tg_bytes){tg_text_string(&m->rest), (int64_t)m->rest.length});
    m->rest = (tg_text){.arena = m->rest.arena};
}

static void add_tensor(wording *m, tg_node *x) {
    end_string(m);
    TG_PUSH(m->rest.arena, &m->tensors, x);
}

static void add_number(wording *m, tg_dtype dtype, tg_number number) {
    char digits[TG_NUMBER_TEXT_BYTES];
    tg_number_format(dtype, number, digits);
    tg_text_printf(&m->rest, "%s", digits);
}

static void add_items(wording *m, const tg_term *term, const char *separator, int separator_length);

static void add_value(wording *m, tg_node *x) {
    if (!tg_is_ragged(x)) {
        add_tensor(m, x);
        return;
    }
    tg_text_printf(&m->rest, "ragged(values: ");
    add_value(m, x->in[TG_VALUES]);
    tg_text_printf(&m->rest, ", row_splits: ");
    add_tensor(m, x->in[TG_ROW_SPLITS]);
    tg_text_printf(&m->rest, ")");
}

static void add_term(wording *m, const tg_term *term) {
    if (term->kind == TG_TERM_STRING) {
        tg_text_append(&m->rest, term->string, (size_t)term->count);
    } else if (term->kind == TG_TERM_LIST) {
        tg_text_printf(&m->rest, "[");
        add_items(m, term, ", ", 2);
        tg_text_printf(&m->rest, "]");
    } else if (term->kind == TG_TERM_SIZE && tg_size_is_constant(term->size)) {
        add_number(m, TG_I64, (tg_number){.i = term->size->value});
    } else if (term->kind == TG_TERM_FLOAT) {
        add_number(m, TG_F64, (tg_number){.f = term->real});
    } else {
        add_value(m, tg_term_to_tensor(m->b, "inputs", term, NULL));
    }
}

/* Those of a list, or else the term alone. */
static void add_items(wording *m, const tg_term *term, const char *separator, int separator_length) {
    if (term->kind != TG_TERM_LIST) add_term(m, term);
    for (int i = 0; term->kind == TG_TERM_LIST && i < term->count; i++) {
        if (i) tg_text_append(&m->rest, separator, (size_t)separator_length);
        add_term(m, &term->items[i]);
    }
}

/* For a routine of runtime/routines/print.c. */
static tg_call_arguments call_with_wording(tg_builder *b, wording *m, const char *routine, int flags) {
    end_string(m);
    for (int i = 0; i < m->tensors.count; i++) {
        tg_node *x = m->tensors.items[i];
        bool is_narrow = tg_dtype_is(x->type.dtype, TG_BITS) && x->type.dtype != TG_U64;
        m->tensors.items[i] = is_narrow ? tg_build_cast(b, x, TG_I64) : tg_compose_widen(b, x);
    }
    return (tg_call_arguments){.routine = routine,
                               .inputs = m->tensors.items,
                               .input_count = m->tensors.count,
                               TG_CALL_INTEGERS(b, m->summarize, flags),
                               .strings = m->strings.items,
                               .string_count = m->strings.count};
}

static tg_node *print(tg_builder *b, tg_op_call *c) {
    const tg_argument *separator = &c->in[3], *end = &c->in[4];
    wording m = {.b = b, .rest.arena = &b->module->arena, .summarize = c->in[2].integer};
    add_items(&m, c->in[0].term, separator->present ? separator->string : " ",
              separator->present ? separator->count : 1);
    bool is_alone = m.tensors.count == 1 && m.strings.items[0].length == 0 && m.rest.length == 0;
    tg_text_append(&m.rest, end->present ? end->string : "\n", end->present ? (size_t)end->count : 1);
    tg_call_arguments call = call_with_wording(
        b, &m, "print", (c->in[1].integer == 1 ? TG_TO_STDOUT : 0) | (is_alone ? 0 : TG_QUOTES_SCALARS));
    tg_build_call(b, &call);
    return NULL;
}

/* Adds it to `parts` as a string, and starts it anew. */
static void format_wording(wording *m, tg_nodes *parts) {
    tg_call_arguments call = call_with_wording(m->b, m, "format", TG_QUOTES_SCALARS);
    call.results = &(tg_type){.dtype = TG_STRING};
    call.result_count = 1;
    tg_node *text = tg_build_call(m->b, &call)[0];
    TG_PUSH(m->rest.arena, parts, text);
    *m = (wording){.b = m->b, .rest.arena = m->rest.arena, .summarize = m->summarize};
}

static void format_input(wording *m, const tg_term *input, tg_nodes *parts) {
    tg_node *x = tg_term_to_tensor(m->b, "inputs", input, NULL);
    tg_expect_rows(m->b, x, "an input", 0);
    if (!tg_is_ragged(x)) {
        add_tensor(m, x);
        return;
    }
    format_wording(m, parts);
    tg_node *summary = tg_compose_ragged_summary(m->b, x, m->summarize);
    TG_PUSH(m->rest.arena, parts, summary);
}

static tg_node *string_format(tg_builder *b, tg_op_call *c) {
    tg_bytes rest = tg_bytes_or(&c->in[0], ""), mark = tg_bytes_or(&c->in[2], "{}");
    const tg_term *inputs = c->in[1].term;
    int count = inputs->kind == TG_TERM_LIST ? inputs->count : 1, used = 0;
    if (!mark.length) tg_reject(b, "'placeholder' cannot be empty");
    wording m = {.b = b, .rest.arena = &b->module->arena, .summarize = c->in[3].integer};
    tg_nodes parts = {0};
    for (const char *found; (found = memmem(rest.data, (size_t)rest.length, mark.data, (size_t)mark.length)); used++) {
        tg_text_append(&m.rest, rest.data, (size_t)(found - rest.data));
        const tg_term *input = inputs->kind == TG_TERM_LIST && used < count ? &inputs->items[used] : inputs;
        if (used < count) format_input(&m, input, &parts);
        rest = (tg_bytes){found + mark.length, rest.length - (found - rest.data) - mark.length};
    }
    if (used != count) tg_reject(b, "the template has %d placeholders, for %d inputs", used, count);
    tg_text_append(&m.rest, rest.data, (size_t)rest.length);
    format_wording(&m, &parts);
    return parts.count == 1 ? parts.items[0] : tg_compose_join(b, parts.count, parts.items, (tg_bytes){"", 0});
}

/* ---- Assertions ---- */

/* The user's text, made safe for a check's message, and then `problem`. */
static const char *explain(tg_builder *b, const char *text, const char *problem) {
    tg_text all = {.arena = &b->module->arena};
    tg_print_escaped_origin(&all, (tg_origin){.op = text && *text ? text : NULL});
    tg_text_printf(&all, "%s", problem);
    return tg_text_string(&all);
}

static tg_nodes succeed(tg_builder *b, void *user, tg_node *const *arguments) {
    (void)b, (void)user, (void)arguments;
    return (tg_nodes){0};
}

static tg_nodes fail(tg_builder *b, void *user, tg_node *const *arguments) {
    tg_call_arguments call = call_with_wording(b, user, "fail", 0);
    tg_build_call(b, &call);
    return succeed(b, user, arguments);
}

/* Without tensors to show, a check serves, which needs no routine. */
static tg_node *assert_true(tg_builder *b, tg_op_call *c) {
    tg_node *condition = c->in[0].node;
    tg_node *holds = tg_compose_reduce(b, TG_OP_REDUCE_MIN, condition, tg_all_axes(condition->type.shape.rank), false);
    wording m = {.b = b, .rest.arena = &b->module->arena, .summarize = c->in[2].integer};
    if (c->in[1].present) add_items(&m, c->in[1].term, " ", 1);
    if (m.tensors.count == 0) {
        tg_build_check(b, holds, NULL, explain(b, m.rest.chars, "the condition is false"), 0, NULL);
        return NULL;
    }
    tg_text_printf(&m.rest, ": the condition is false");
    tg_flow_cond(b, holds, succeed, fail, &m);
    return NULL;
}

static void check_elements(tg_builder *b, tg_node *ok, tg_node *x, const tg_argument *text, const char *condition) {
    bool shows_x = tg_dtype_is(x->type.dtype, TG_INTEGER) && x->type.dtype != TG_U64;
    const char *problem = tg_arena_printf(&b->module->arena, "%s does not hold at element {}%s", condition,
                                          shows_x ? ", where x is {}" : "");
    tg_node *values = shows_x ? tg_build_broadcast(b, x, &ok->type.shape) : NULL;
    tg_build_check(b, ok, values, explain(b, text->string, problem), 0, NULL);
}

static tg_node *apply(tg_builder *b, const char *op, tg_node *x, tg_node *y) {
    tg_term operands[] = {{.kind = TG_TERM_VALUE, .node = x}, {.kind = TG_TERM_VALUE, .node = y}};
    return tg_op_apply(b, op, operands, y ? 2 : 1).items[0];
}

static const struct comparison {
    const char *assertion, *op, *text;
} comparisons[] = {
    {"assert_equal", "equal", "x == y"},
    {"assert_none_equal", "not_equal", "x != y"},
    {"assert_less", "less", "x < y"},
    {"assert_less_equal", "less_equal", "x <= y"},
    {"assert_greater", "greater", "x > y"},
    {"assert_greater_equal", "greater_equal", "x >= y"},
    {"assert_positive", "greater", "x > 0"},
    {"assert_negative", "less", "x < 0"},
    {"assert_non_negative", "greater_equal", "x >= 0"},
    {"assert_non_positive", "less_equal", "x <= 0"},
};

static void check_comparison(tg_builder *b, const tg_op_call *c, tg_node *y, const tg_argument *text) {
    const struct comparison *comparison = comparisons;
    while (strcmp(comparison->assertion, c->op->name) != 0) comparison++;
    check_elements(b, apply(b, comparison->op, c->in[0].node, y), c->in[0].node, text, comparison->text);
}

static tg_node *assert_order(tg_builder *b, tg_op_call *c) {
    check_comparison(b, c, c->in[1].node, &c->in[2]);
    return NULL;
}

static tg_node *assert_sign(tg_builder *b, tg_op_call *c) {
    check_comparison(b, c, tg_build_scalar(b, c->in[0].node->type.dtype, 0), &c->in[1]);
    return NULL;
}

/* By default, ten times the dtype's epsilon. */
static tg_node *tolerance(tg_builder *b, const tg_argument *given, const char *name, tg_dtype dtype) {
    double epsilon = dtype == TG_F64 ? 0x1p-52 : dtype == TG_F32 ? 0x1p-23 : dtype == TG_F16 ? 0x1p-10 : 0x1p-7;
    if (!given->present) return tg_build_scalar(b, dtype, 10 * epsilon);
    return tg_term_to_tensor(b, name, given->term, &dtype);
}

static tg_node *assert_near(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node, *y = c->in[1].node;
    tg_dtype real = tg_dtype_part(x->type.dtype);
    tg_node *distance = apply(b, "abs", apply(b, "subtract", x, y), NULL), *scale = apply(b, "abs", y, NULL);
    tg_node *relative = tg_build_binary(b, TG_OP_MUL, tolerance(b, &c->in[2], "rtol", real), scale);
    tg_node *limit = tg_build_binary(b, TG_OP_ADD, tolerance(b, &c->in[3], "atol", real), relative);
    check_elements(b, tg_build_binary(b, TG_OP_LT, distance, limit), x, &c->in[4], "|x - y| < atol + rtol * |y|");
    return NULL;
}

static tg_node *assert_rank(tg_builder *b, tg_op_call *c) {
    const tg_type *type = &c->in[0].node->type;
    const char *text = c->in[2].present ? c->in[2].string : "";
    tg_require(b, tg_fixed_size(b, type->shape.rank), TG_EQUAL, c->in[1].size, "%s%s%T must have rank %S", text,
               *text ? ": " : "", type, c->in[1].size);
    return NULL;
}

static tg_node *check_numerics(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node;
    tg_node *is_finite = tg_compose_with_scalar(b, TG_OP_LT, tg_build_unary(b, TG_OP_ABS, x), __builtin_inf());
    tg_build_check(b, is_finite, NULL, explain(b, c->in[1].string, "element {} is NaN or infinite"), 0, NULL);
    return x;
}

/* The result's type shows the sizes that have been required. */
static tg_node *ensure_shape(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node;
    tg_type wanted = x->type;
    tg_expect_one_per_axis(b, x, "shape", c->in[1].count);
    for (int axis = 0; axis < wanted.shape.rank; axis++)
        if (!tg_size_is(c->in[1].sizes[axis], -1)) wanted.shape.dims[axis] = c->in[1].sizes[axis];
    tg_size starts[TG_MAX_RANK];
    int64_t steps[TG_MAX_RANK];
    for (int axis = 0; axis < wanted.shape.rank; axis++) {
        tg_require(b, wanted.shape.dims[axis], TG_EQUAL, x->type.shape.dims[axis], "%T is not %T", &x->type, &wanted);
        starts[axis] = tg_fixed_size(b, 0);
        steps[axis] = 1;
    }
    return tg_build_slice(b, x, starts, steps, &wanted.shape);
}

#define MESSAGE TG_MAY_TAKE("message", STRING)
#define OF_TWO TG_PARAMETERS(TG_NEEDS("x", OPERAND), TG_NEEDS("y", OPERAND), MESSAGE)
#define OF_ONE TG_PARAMETERS(TG_NEEDS("x", OPERAND), MESSAGE)

const tg_op tg_debugging_ops[] = {
    {"print", print,
     TG_PARAMETERS(TG_NEEDS("inputs", TERM), TG_CHOOSES("output_stream", "stderr|stdout"),
                   TG_DEFAULTS("summarize", INT, 3), TG_MAY_TAKE("sep", STRING), TG_MAY_TAKE("end", STRING)),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"string_format", string_format,
     TG_PARAMETERS(TG_NEEDS("template", STRING), TG_NEEDS("inputs", TERM), TG_MAY_TAKE("placeholder", STRING),
                   TG_DEFAULTS("summarize", INT, 3)),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"assert", assert_true,
     TG_PARAMETERS(TG_NEEDS("condition", OPERAND), TG_MAY_TAKE("data", TERM), TG_DEFAULTS("summarize", INT, 3)),
     TG_BOOLEAN, TG_NO_PRIMITIVE},
    {"assert_equal", assert_order, OF_TWO, TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"assert_none_equal", assert_order, OF_TWO, TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"assert_less", assert_order, OF_TWO, TG_NUMBER, TG_NO_PRIMITIVE},
    {"assert_less_equal", assert_order, OF_TWO, TG_NUMBER, TG_NO_PRIMITIVE},
    {"assert_greater", assert_order, OF_TWO, TG_NUMBER, TG_NO_PRIMITIVE},
    {"assert_greater_equal", assert_order, OF_TWO, TG_NUMBER, TG_NO_PRIMITIVE},
    {"assert_positive", assert_sign, OF_ONE, TG_NUMBER, TG_NO_PRIMITIVE},
    {"assert_negative", assert_sign, OF_ONE, TG_NUMBER, TG_NO_PRIMITIVE},
    {"assert_non_negative", assert_sign, OF_ONE, TG_NUMBER, TG_NO_PRIMITIVE},
    {"assert_non_positive", assert_sign, OF_ONE, TG_NUMBER, TG_NO_PRIMITIVE},
    {"assert_near", assert_near,
     TG_PARAMETERS(TG_NEEDS("x", OPERAND), TG_NEEDS("y", OPERAND), TG_MAY_TAKE("rtol", TERM), TG_MAY_TAKE("atol", TERM),
                   MESSAGE),
     TG_INEXACT, TG_NO_PRIMITIVE},
    {"assert_rank", assert_rank, TG_PARAMETERS(TG_NEEDS("x", OPERAND), TG_NEEDS("rank", SIZE), MESSAGE), TG_ANY_DTYPE,
     TG_NO_PRIMITIVE},
    {"check_numerics", check_numerics, TG_PARAMETERS(TG_NEEDS("tensor", OPERAND), MESSAGE), TG_FLOAT, TG_NO_PRIMITIVE},
    {"assert_all_finite", check_numerics, OF_ONE, TG_FLOAT, TG_NO_PRIMITIVE},
    {"ensure_shape", ensure_shape, TG_PARAMETERS(TG_NEEDS("x", OPERAND), TG_NEEDS("shape", SIZES)), TG_ANY_DTYPE,
     TG_NO_PRIMITIVE},
    {0},
};

#define STATE(where, graph, name, ...) tg_graph_apply_several(where, graph, name, TG_ARGS(__VA_ARGS__), 0, NULL)

void tg_print_at(tg_loc where, tg_graph *graph, const char *label, tg_value x) {
    tg_arg items[] = {tg_give_string(label), tg_give(x)};
    STATE(where, graph, "print", label ? (tg_arg){.kind = TG_ARG_LIST, .count = 2, .as.items = items} : items[1]);
}

void tg_assert_at(tg_loc where, tg_graph *graph, tg_value condition, const char *message) {
    STATE(where, graph, "assert", tg_give(condition), tg_give_string(message));
}

void tg_assert_equal_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y, const char *message) {
    STATE(where, graph, "assert_equal", tg_give(x), tg_give(y), tg_give_string(message));
}

void tg_assert_none_equal_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y, const char *message) {
    STATE(where, graph, "assert_none_equal", tg_give(x), tg_give(y), tg_give_string(message));
}

void tg_assert_less_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y, const char *message) {
    STATE(where, graph, "assert_less", tg_give(x), tg_give(y), tg_give_string(message));
}

void tg_assert_less_equal_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y, const char *message) {
    STATE(where, graph, "assert_less_equal", tg_give(x), tg_give(y), tg_give_string(message));
}

void tg_assert_greater_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y, const char *message) {
    STATE(where, graph, "assert_greater", tg_give(x), tg_give(y), tg_give_string(message));
}

void tg_assert_greater_equal_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y, const char *message) {
    STATE(where, graph, "assert_greater_equal", tg_give(x), tg_give(y), tg_give_string(message));
}

void tg_assert_positive_at(tg_loc where, tg_graph *graph, tg_value x, const char *message) {
    STATE(where, graph, "assert_positive", tg_give(x), tg_give_string(message));
}

void tg_assert_negative_at(tg_loc where, tg_graph *graph, tg_value x, const char *message) {
    STATE(where, graph, "assert_negative", tg_give(x), tg_give_string(message));
}

void tg_assert_non_negative_at(tg_loc where, tg_graph *graph, tg_value x, const char *message) {
    STATE(where, graph, "assert_non_negative", tg_give(x), tg_give_string(message));
}

void tg_assert_non_positive_at(tg_loc where, tg_graph *graph, tg_value x, const char *message) {
    STATE(where, graph, "assert_non_positive", tg_give(x), tg_give_string(message));
}

void tg_assert_near_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y, double rtol, double atol,
                       const char *message) {
    STATE(where, graph, "assert_near", tg_give(x), tg_give(y), tg_give_float(rtol), tg_give_float(atol),
          tg_give_string(message));
}

void tg_assert_rank_at(tg_loc where, tg_graph *graph, tg_value x, int rank, const char *message) {
    STATE(where, graph, "assert_rank", tg_give(x), tg_give_int(rank), tg_give_string(message));
}

tg_value tg_check_numerics_at(tg_loc where, tg_graph *graph, tg_value tensor, const char *message) {
    return TG_APPLY(where, graph, "check_numerics", tg_give(tensor), tg_give_string(message));
}

tg_value tg_assert_all_finite_at(tg_loc where, tg_graph *graph, tg_value x, const char *message) {
    return TG_APPLY(where, graph, "assert_all_finite", tg_give(x), tg_give_string(message));
}

tg_value tg_ensure_shape_at(tg_loc where, tg_graph *graph, tg_value x, tg_ints shape) {
    return TG_APPLY(where, graph, "ensure_shape", tg_give(x), tg_give_ints(shape));
}

tg_value tg_string_format_at(tg_loc where, tg_graph *graph, const char *text, int count, const tg_value *inputs) {
    return TG_APPLY(where, graph, "string_format", tg_give_string(text), tg_give_values(count, inputs));
}
