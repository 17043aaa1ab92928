/* Between strings and what they stand for: numbers, raw bytes, CSV records and base64. */
#include <string.h>

#include "engine/arguments.h"
#include "engine/ops/text.h"
#include "engine/typed.h"
#include "ir/flow.h"

static tg_node *string_to_number(tg_builder *b, tg_op_call *c) {
    if (!tg_dtype_is(c->in[1].dtype, TG_NUMBER))
        tg_reject(b, "'out_type' must be an integer or a float, not %s", tg_dtype_name(c->in[1].dtype));
    return tg_build_elementwise_call(b, (tg_call_arguments){.routine = "to_number", TG_CALL_INPUTS(c->in[0].node)},
                                     c->in[1].dtype);
}

/* ---- as_string ---- */

enum { PRECISION = 1, SCIENTIFIC, SHORTEST, WIDTH, FILL };

static tg_node *format_plain(tg_builder *b, const tg_op_call *c, tg_node *x) {
    tg_dtype dtype = x->type.dtype;
    if (dtype != TG_STRING)
        x = tg_build_cast(b, x,
                          tg_dtype_is(dtype, TG_FLOAT)    ? TG_F64
                          : tg_dtype_is(dtype, TG_SIGNED) ? TG_I64
                                                          : TG_U64);
    int notation = c->in[SCIENTIFIC].boolean ? 'e' : c->in[SHORTEST].boolean ? 'g' : 'f';
    tg_call_arguments call = {.routine = "as_string",
                              TG_CALL_INPUTS(x),
                              TG_CALL_INTEGERS(b, notation, *tg_bytes_or(&c->in[FILL], "").data,
                                               c->in[PRECISION].integer, c->in[WIDTH].integer)};
    return tg_build_elementwise_call(b, call, TG_STRING);
}

static tg_node *as_string(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node;
    tg_bytes fill = tg_bytes_or(&c->in[FILL], "");
    bool is_scientific = c->in[SCIENTIFIC].boolean, is_shortest = c->in[SHORTEST].boolean;
    if (fill.length > 1 || !strchr(" +-0#", *fill.data))
        tg_reject(b, "'fill' takes one of printf's flags, a space, +, -, 0 or #, not \"%s\"", fill.data);
    if (is_scientific && is_shortest) tg_reject(b, "takes 'scientific' or 'shortest', not both");
    if (tg_dtype_is(x->type.dtype, TG_BITS) && (is_scientific || is_shortest || c->in[PRECISION].integer >= 0))
        tg_reject(b, "'precision', 'scientific' and 'shortest' are for floats, not %T", &x->type);
    if (x->type.dtype == TG_BOOL)
        return tg_build_select(b, x, tg_compose_literal(b, "true"), tg_compose_literal(b, "false"));
    if (x->type.dtype == TG_STRING && c->in[WIDTH].integer <= 0) return x;
    if (!tg_dtype_is(x->type.dtype, TG_COMPLEX)) return format_plain(b, c, x);
    tg_node *real = format_plain(b, c, tg_build_first(b, x)), *imaginary = format_plain(b, c, tg_build_second(b, x));
    tg_node *open = tg_compose_literal(b, "("), *comma = tg_compose_literal(b, ","),
            *close = tg_compose_literal(b, ")");
    tg_node *parts[] = {open, real, comma, imaginary, close};
    return tg_compose_join(b, TG_COUNT(parts), parts, (tg_bytes){"", 0});
}

/* ---- Binary data ---- */

static tg_node *decode_raw(tg_builder *b, tg_op_call *c) {
    tg_sizes *sizes = &b->module->sizes;
    tg_node *x = c->in[0].node;
    tg_dtype dtype = c->in[1].dtype;
    const tg_argument *fixed = &c->in[3];
    if (dtype == TG_STRING) tg_reject(b, "'out_type' cannot be string");
    tg_size element_bytes = tg_fixed_size(b, (int64_t)tg_dtype_size(dtype));
    if (fixed->present) {
        const char *rule = "'fixed_length' must be a positive multiple of %S, not %S";
        tg_require(b, element_bytes, TG_AT_MOST, fixed->size, rule, element_bytes, fixed->size);
        tg_require(b, tg_size_mod(sizes, fixed->size, element_bytes), TG_EQUAL, tg_fixed_size(b, 0), rule,
                   element_bytes, fixed->size);
    }
    tg_size width = fixed->present ? tg_size_div(sizes, fixed->size, element_bytes) : tg_size_symbol(sizes, NULL);
    tg_shape shape = x->type.shape;
    tg_type matrix = {dtype, {2, {tg_shape_elements(sizes, &shape), width}}};
    tg_call_arguments call = {.routine = "decode_raw",
                              TG_CALL_INPUTS(x),
                              TG_CALL_INTEGERS(b, c->in[2].boolean, fixed->present),
                              .results = &matrix,
                              .result_count = 1};
    tg_append_dims(b, &shape, &matrix.shape, 1, 2);
    return tg_build_reshape(b, tg_build_call(b, &call)[0], &shape);
}

static tg_node *encode_base64(tg_builder *b, tg_op_call *c) {
    tg_call_arguments call = {
        .routine = "encode_base64", TG_CALL_INPUTS(c->in[0].node), TG_CALL_INTEGERS(b, c->in[1].boolean)};
    return tg_build_elementwise_call(b, call, TG_STRING);
}

static tg_node *decode_base64(tg_builder *b, tg_op_call *c) {
    return tg_build_elementwise_call(b, (tg_call_arguments){.routine = "decode_base64", TG_CALL_INPUTS(c->in[0].node)},
                                     TG_STRING);
}

/* ---- CSV ---- */

enum { RECORDS, DEFAULTS, DELIMITER, USES_QUOTES, NA_VALUE, SELECTED };

/* A dtype stands for a column that has no default. */
static tg_node *column_default(tg_builder *b, const tg_term *term, int column) {
    bool is_dtype = term->kind == TG_TERM_DTYPE;
    const tg_term nothing = {.kind = TG_TERM_LIST};
    tg_node *x = tg_term_to_tensor(b, "record_defaults", is_dtype ? &nothing : term, is_dtype ? &term->dtype : NULL);
    if (tg_layout_of(x) != TG_DENSE || tg_rank_of(x) > 1 || !tg_dtype_is(x->type.dtype, TG_NUMBER | TG_TEXT))
        tg_reject(b, "the default of column %d must be a number, a string or a vector of one, not %T", column,
                  &x->type);
    if (tg_rank_of(x))
        tg_require(b, tg_dim_of(x, 0), TG_AT_MOST, tg_fixed_size(b, 1), "column %d has %S defaults", column,
                   tg_dim_of(x, 0));
    return x;
}

static const tg_size *csv_options(tg_builder *b, const tg_op_call *c, int columns) {
    const tg_argument *selected = &c->in[SELECTED];
    tg_bytes delimiter = tg_bytes_or(&c->in[DELIMITER], ",");
    if (delimiter.length != 1) tg_reject(b, "'field_delim' must be one byte, not \"%s\"", delimiter.data);
    if (selected->present && selected->count != columns)
        tg_reject(b, "%d columns are selected, but %d have defaults", selected->count, columns);
    int64_t *options = TG_NEW(&b->module->arena, int64_t, 2 + selected->count);
    options[0] = (unsigned char)*delimiter.data;
    options[1] = c->in[USES_QUOTES].boolean;
    for (int i = 0; i < selected->count; i++) {
        if (selected->integers[i] <= (i ? selected->integers[i - 1] : -1))
            tg_reject(b, "'select_cols' must ascend from 0 or more");
        options[2 + i] = selected->integers[i];
    }
    return tg_fixed_sizes(b, 2 + selected->count, options);
}

static tg_node *decode_csv(tg_builder *b, tg_op_call *c) {
    const tg_term *defaults = c->in[DEFAULTS].term;
    if (defaults->kind != TG_TERM_LIST || !defaults->count)
        tg_reject(b, "'record_defaults' takes a list, with one for each column");
    int columns = defaults->count;
    tg_node **inputs = TG_NEW(&b->module->arena, tg_node *, 1 + columns);
    tg_type *results = TG_NEW(&b->module->arena, tg_type, columns);
    inputs[0] = c->in[RECORDS].node;
    for (int i = 0; i < columns; i++) {
        inputs[1 + i] = column_default(b, &defaults->items[i], i);
        results[i] = (tg_type){inputs[1 + i]->type.dtype, inputs[0]->type.shape};
    }
    tg_bytes missing = tg_bytes_or(&c->in[NA_VALUE], "");
    tg_call_arguments call = {.routine = "decode_csv",
                              .inputs = inputs,
                              .input_count = 1 + columns,
                              .integers = csv_options(b, c, columns),
                              .integer_count = 2 + c->in[SELECTED].count,
                              .strings = &missing,
                              .string_count = 1,
                              .results = results,
                              .result_count = columns};
    c->results = tg_nodes_of(b, columns, tg_build_call(b, &call));
    return NULL;
}

#define INPUT TG_NEEDS("input", OPERAND)

const tg_op tg_text_conversion_ops[] = {
    {"string_to_number", string_to_number, TG_PARAMETERS(INPUT, TG_DEFAULTS("out_type", DTYPE, TG_F32)), TG_TEXT,
     TG_NO_PRIMITIVE},
    {"as_string", as_string,
     TG_PARAMETERS(INPUT, TG_DEFAULTS("precision", INT, -1), TG_DEFAULTS("scientific", BOOL, false),
                   TG_DEFAULTS("shortest", BOOL, false), TG_DEFAULTS("width", INT, -1), TG_MAY_TAKE("fill", STRING)),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"decode_raw", decode_raw,
     TG_PARAMETERS(TG_NEEDS("input_bytes", OPERAND), TG_NEEDS("out_type", DTYPE),
                   TG_DEFAULTS("little_endian", BOOL, true), TG_MAY_TAKE("fixed_length", SIZE)),
     TG_TEXT, TG_NO_PRIMITIVE},
    {"encode_base64", encode_base64, TG_PARAMETERS(INPUT, TG_DEFAULTS("pad", BOOL, false)), TG_TEXT, TG_NO_PRIMITIVE},
    {"decode_base64", decode_base64, TG_PARAMETERS(INPUT), TG_TEXT, TG_NO_PRIMITIVE},
    {"decode_csv", decode_csv,
     TG_PARAMETERS(TG_NEEDS("records", OPERAND), TG_NEEDS("record_defaults", TERM), TG_MAY_TAKE("field_delim", STRING),
                   TG_DEFAULTS("use_quote_delim", BOOL, true), TG_MAY_TAKE("na_value", STRING),
                   TG_MAY_TAKE("select_cols", INTS)),
     TG_TEXT, TG_NO_PRIMITIVE},
    {0},
};

const tg_overload tg_text_conversion_overloads[] = {
    {"string_to_number", TG_RAGGED, tg_ragged_on_flat_values}, {"string_format", TG_RAGGED, NULL},
    {"as_string", TG_RAGGED, tg_ragged_on_flat_values},        {"decode_raw", TG_RAGGED, tg_ragged_on_flat_values},
    {"encode_base64", TG_RAGGED, tg_ragged_on_flat_values},    {"decode_base64", TG_RAGGED, tg_ragged_on_flat_values},
    {"decode_csv", TG_RAGGED, tg_ragged_on_flat_values},       {0},
};

tg_value tg_string_to_number_at(tg_loc where, tg_graph *graph, tg_value input, tg_dtype out_type) {
    return TG_APPLY(where, graph, "string_to_number", tg_give(input), tg_give_dtype(out_type));
}

tg_value tg_as_string_at(tg_loc where, tg_graph *graph, tg_value input, int precision) {
    return TG_APPLY(where, graph, "as_string", tg_give(input), tg_give_int(precision));
}

tg_value tg_decode_raw_at(tg_loc where, tg_graph *graph, tg_value input_bytes, tg_dtype out_type, bool little_endian) {
    return TG_APPLY(where, graph, "decode_raw", tg_give(input_bytes), tg_give_dtype(out_type),
                    tg_give_bool(little_endian));
}

tg_value tg_encode_base64_at(tg_loc where, tg_graph *graph, tg_value input, bool pad) {
    return TG_APPLY(where, graph, "encode_base64", tg_give(input), tg_give_bool(pad));
}

tg_value tg_decode_base64_at(tg_loc where, tg_graph *graph, tg_value input) {
    return TG_APPLY(where, graph, "decode_base64", tg_give(input));
}

void tg_decode_csv_at(tg_loc where, tg_graph *graph, tg_value records, int count, const tg_value *record_defaults,
                      const char *field_delim, tg_value *out_results) {
    tg_graph_apply_several(
        where, graph, "decode_csv",
        TG_ARGS(tg_give(records), tg_give_values(count, record_defaults), tg_give_string(field_delim)), count,
        out_results);
}
