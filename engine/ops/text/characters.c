/* Splitting and trimming strings, their case, and their Unicode characters. */
#include <string.h>

#include "engine/ops/text.h"
#include "engine/ops/text/regex.h"
#include "engine/typed.h"
#include "ir/flow.h"
#include "runtime/routines/text/options.h"

static tg_node *string_split(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node, *separator = c->in[1].present ? c->in[1].node : tg_build_string(b, "", 0);
    if (tg_is_ragged(separator)) tg_reject(b, "'sep' must be a scalar, not %s", tg_describe(b, separator));
    tg_expect_scalar(b, separator, "sep");
    tg_call_arguments call = {
        .routine = "split", TG_CALL_INPUTS(tg_flat_values(x), separator), TG_CALL_INTEGERS(b, c->in[2].integer)};
    return tg_call_for_rows(b, call, x, TG_STRING, NULL);
}

static tg_node *bytes_split(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node;
    return tg_call_for_rows(b, (tg_call_arguments){.routine = "bytes_split", TG_CALL_INPUTS(tg_flat_values(x))}, x,
                            TG_STRING, NULL);
}

static tg_node *regex_full_match(tg_builder *b, tg_op_call *c) {
    return tg_compose_full_match(b, c->in[0].node, tg_bytes_or(&c->in[1], ""));
}

static tg_node *string_strip(tg_builder *b, tg_op_call *c) {
    return tg_build_elementwise_call(b, (tg_call_arguments){.routine = "strip", TG_CALL_INPUTS(c->in[0].node)},
                                     TG_STRING);
}

static tg_node *change_case(tg_builder *b, const tg_op_call *c, bool is_upper) {
    tg_bytes encoding = tg_bytes_or(&c->in[1], "");
    if (encoding.length && strcmp(encoding.data, "utf-8") != 0)
        tg_reject(b, "'encoding' takes \"\" or \"utf-8\", not \"%s\"", encoding.data);
    tg_call_arguments call = {
        .routine = "change_case", TG_CALL_INPUTS(c->in[0].node), TG_CALL_INTEGERS(b, is_upper, encoding.length > 0)};
    return tg_build_elementwise_call(b, call, TG_STRING);
}

static tg_node *string_lower(tg_builder *b, tg_op_call *c) { return change_case(b, c, false); }
static tg_node *string_upper(tg_builder *b, tg_op_call *c) { return change_case(b, c, true); }

/* ---- Unicode ---- */

/* Neither case nor hyphens count. */
static bool is_spelling_of(const char *given, const char *name) {
    for (; *given; given++) {
        if (*given == '-' || *given == '_') continue;
        if ((*given >= 'a' && *given <= 'z' ? *given - ('a' - 'A') : *given) != *name++) return false;
    }
    return !*name;
}

static tg_encoding encoding_of(tg_builder *b, const tg_argument *given) {
    static const char *const names[] = {[TG_UTF8] = "UTF8",
                                        [TG_UTF16_BE] = "UTF16BE",
                                        [TG_UTF16_LE] = "UTF16LE",
                                        [TG_UTF32_BE] = "UTF32BE",
                                        [TG_UTF32_LE] = "UTF32LE"};
    for (int i = 0; i < TG_COUNT(names); i++)
        if (is_spelling_of(given->string, names[i])) return (tg_encoding)i;
    tg_reject(b, "the encodings are UTF-8, UTF-16-BE, UTF-16-LE, UTF-32-BE and UTF-32-LE, not \"%s\"", given->string);
}

/* `options` are the op's arguments from its last encoding on. */
static tg_call_arguments unicode_call(tg_builder *b, const char *routine, const tg_op_call *c,
                                      const tg_argument *options) {
    int64_t replacement = options[2].integer;
    if (replacement < 0 || replacement > TG_LAST_CODE_POINT)
        tg_reject(b, "'replacement_char' %L is not a code point", replacement);
    tg_node **input = TG_NEW(&b->module->arena, tg_node *, 1);
    *input = tg_flat_values(c->in[0].node);
    return (tg_call_arguments){.routine = routine,
                               .inputs = input,
                               .input_count = 1,
                               TG_CALL_INTEGERS(b, encoding_of(b, &c->in[1]), encoding_of(b, options),
                                                options[1].integer, replacement, options[3].boolean)};
}

static tg_node *decode_into(tg_builder *b, tg_op_call *c, const char *routine, tg_dtype dtype) {
    tg_call_arguments call = unicode_call(b, routine, c, &c->in[1]);
    if (!strstr(c->op->name, "with_offsets")) return tg_call_for_rows(b, call, c->in[0].node, dtype, NULL);
    tg_node *offsets, *characters = tg_call_for_rows(b, call, c->in[0].node, dtype, &offsets);
    c->results = TG_NODES(b, characters, offsets);
    return NULL;
}

static tg_node *unicode_decode(tg_builder *b, tg_op_call *c) { return decode_into(b, c, "unicode_decode", TG_I32); }
static tg_node *unicode_split(tg_builder *b, tg_op_call *c) { return decode_into(b, c, "unicode_split", TG_STRING); }

static tg_node *unicode_encode(tg_builder *b, tg_op_call *c) {
    tg_expect_exact_dtype(b, c->in[0].node, TG_I32);
    tg_call_arguments call = unicode_call(b, "unicode_encode", c, &c->in[1]);
    call.input_count = 0;
    return tg_call_on_rows(b, call, c->in[0].node);
}

static tg_node *unicode_transcode(tg_builder *b, tg_op_call *c) {
    return tg_build_elementwise_call(b, unicode_call(b, "unicode_transcode", c, &c->in[2]), TG_STRING);
}

#define INPUT TG_NEEDS("input", OPERAND)
#define FROM TG_NEEDS("input_encoding", STRING)
#define TO TG_NEEDS("output_encoding", STRING)
#define ERRORS \
    TG_CHOOSES("errors", "replace|strict|ignore"), TG_DEFAULTS("replacement_char", INT, TG_REPLACEMENT_CHARACTER)
#define CONTROLS TG_DEFAULTS("replace_control_characters", BOOL, false)

const tg_op tg_text_characters_ops[] = {
    {"string_split", string_split, TG_PARAMETERS(INPUT, TG_MAY_TAKE("sep", OPERAND), TG_DEFAULTS("maxsplit", INT, -1)),
     TG_TEXT, TG_NO_PRIMITIVE},
    {"bytes_split", bytes_split, TG_PARAMETERS(INPUT), TG_TEXT, TG_NO_PRIMITIVE},
    {"regex_full_match", regex_full_match, TG_PARAMETERS(INPUT, TG_NEEDS("pattern", STRING)), TG_TEXT, TG_NO_PRIMITIVE},
    {"string_strip", string_strip, TG_PARAMETERS(INPUT), TG_TEXT, TG_NO_PRIMITIVE},
    {"string_lower", string_lower, TG_PARAMETERS(INPUT, TG_MAY_TAKE("encoding", STRING)), TG_TEXT, TG_NO_PRIMITIVE},
    {"string_upper", string_upper, TG_PARAMETERS(INPUT, TG_MAY_TAKE("encoding", STRING)), TG_TEXT, TG_NO_PRIMITIVE},
    {"unicode_decode", unicode_decode, TG_PARAMETERS(INPUT, FROM, ERRORS, CONTROLS), TG_TEXT, TG_NO_PRIMITIVE},
    {"unicode_decode_with_offsets", unicode_decode, TG_PARAMETERS(INPUT, FROM, ERRORS, CONTROLS), TG_TEXT,
     TG_NO_PRIMITIVE},
    {"unicode_split", unicode_split, TG_PARAMETERS(INPUT, FROM, ERRORS), TG_TEXT, TG_NO_PRIMITIVE},
    {"unicode_split_with_offsets", unicode_split, TG_PARAMETERS(INPUT, FROM, ERRORS), TG_TEXT, TG_NO_PRIMITIVE},
    {"unicode_encode", unicode_encode, TG_PARAMETERS(INPUT, TO, ERRORS), TG_SIGNED, TG_NO_PRIMITIVE},
    {"unicode_transcode", unicode_transcode, TG_PARAMETERS(INPUT, FROM, TO, ERRORS, CONTROLS), TG_TEXT,
     TG_NO_PRIMITIVE},
    {0},
};

const tg_overload tg_text_characters_overloads[] = {
    {"string_split", TG_RAGGED, NULL},
    {"bytes_split", TG_RAGGED, NULL},
    {"regex_full_match", TG_RAGGED, tg_ragged_on_flat_values},
    {"string_strip", TG_RAGGED, tg_ragged_on_flat_values},
    {"string_lower", TG_RAGGED, tg_ragged_on_flat_values},
    {"string_upper", TG_RAGGED, tg_ragged_on_flat_values},
    {"unicode_decode", TG_RAGGED, NULL},
    {"unicode_decode_with_offsets", TG_RAGGED, NULL},
    {"unicode_split", TG_RAGGED, NULL},
    {"unicode_split_with_offsets", TG_RAGGED, NULL},
    {"unicode_encode", TG_RAGGED, NULL},
    {"unicode_transcode", TG_RAGGED, tg_ragged_on_flat_values},
    {0},
};

tg_value tg_string_split_at(tg_loc where, tg_graph *graph, tg_value input, const char *sep, int64_t maxsplit) {
    return TG_APPLY(where, graph, "string_split", tg_give(input), tg_give_string(sep), tg_give_int(maxsplit));
}

tg_value tg_bytes_split_at(tg_loc where, tg_graph *graph, tg_value input) {
    return TG_APPLY(where, graph, "bytes_split", tg_give(input));
}

tg_value tg_regex_full_match_at(tg_loc where, tg_graph *graph, tg_value input, const char *pattern) {
    return TG_APPLY(where, graph, "regex_full_match", tg_give(input), tg_give_string(pattern));
}

tg_value tg_string_strip_at(tg_loc where, tg_graph *graph, tg_value input) {
    return TG_APPLY(where, graph, "string_strip", tg_give(input));
}

tg_value tg_string_lower_at(tg_loc where, tg_graph *graph, tg_value input, const char *encoding) {
    return TG_APPLY(where, graph, "string_lower", tg_give(input), tg_give_string(encoding));
}

tg_value tg_string_upper_at(tg_loc where, tg_graph *graph, tg_value input, const char *encoding) {
    return TG_APPLY(where, graph, "string_upper", tg_give(input), tg_give_string(encoding));
}

tg_value tg_unicode_decode_at(tg_loc where, tg_graph *graph, tg_value input, const char *input_encoding,
                              const char *errors) {
    return TG_APPLY(where, graph, "unicode_decode", tg_give(input), tg_give_string(input_encoding),
                    tg_give_string(errors));
}

tg_value tg_unicode_split_at(tg_loc where, tg_graph *graph, tg_value input, const char *input_encoding,
                             const char *errors) {
    return TG_APPLY(where, graph, "unicode_split", tg_give(input), tg_give_string(input_encoding),
                    tg_give_string(errors));
}

void tg_unicode_decode_with_offsets_at(tg_loc where, tg_graph *graph, tg_value input, const char *input_encoding,
                                       const char *errors, tg_value out_results[2]) {
    tg_graph_apply_several(where, graph, "unicode_decode_with_offsets",
                           TG_ARGS(tg_give(input), tg_give_string(input_encoding), tg_give_string(errors)), 2,
                           out_results);
}

void tg_unicode_split_with_offsets_at(tg_loc where, tg_graph *graph, tg_value input, const char *input_encoding,
                                      const char *errors, tg_value out_results[2]) {
    tg_graph_apply_several(where, graph, "unicode_split_with_offsets",
                           TG_ARGS(tg_give(input), tg_give_string(input_encoding), tg_give_string(errors)), 2,
                           out_results);
}

tg_value tg_unicode_encode_at(tg_loc where, tg_graph *graph, tg_value input, const char *output_encoding,
                              const char *errors) {
    return TG_APPLY(where, graph, "unicode_encode", tg_give(input), tg_give_string(output_encoding),
                    tg_give_string(errors));
}

tg_value tg_unicode_transcode_at(tg_loc where, tg_graph *graph, tg_value input, const char *input_encoding,
                                 const char *output_encoding, const char *errors) {
    return TG_APPLY(where, graph, "unicode_transcode", tg_give(input), tg_give_string(input_encoding),
                    tg_give_string(output_encoding), tg_give_string(errors));
}
