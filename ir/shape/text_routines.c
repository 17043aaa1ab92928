/* Shape rules of the routines in runtime/routines/text/. Each works through n elements, and only how many an operand
 * has matters, not their shape. */
#include <string.h>

#include "ir/shape/shape.h"
#include "runtime/routines/text/options.h"
#include "runtime/routines/tokens/tokenizer.h"

typedef enum extent { ANY_COUNT, EACH, EACH_OR_SCALAR, SPLITS, OPEN, SCALAR } extent;

#define ONLY(dtype) (UINT32_C(1) << (dtype))
enum { STRING = ONLY(TG_STRING), I32 = ONLY(TG_I32), I64 = ONLY(TG_I64) };
enum { WIDE = STRING | I64 | ONLY(TG_U64) | ONLY(TG_F64), NUMBER = 0 /* of class TG_NUMBER */ };

typedef struct port {
    uint32_t dtypes;
    extent extent;
} port;

static const port strings = {STRING, EACH_OR_SCALAR}, integers = {I64, EACH_OR_SCALAR},
                  widened = {WIDE, EACH_OR_SCALAR};
static const port one_string = {STRING, SCALAR}, words = {STRING, ANY_COUNT}, code_points = {I32, ANY_COUNT};
static const port new_strings = {STRING, EACH}, lengths = {I64, EACH}, numbers = {NUMBER, EACH}, splits = {I64, SPLITS};
static const port pieces = {STRING, OPEN}, characters = {I32, OPEN}, offsets = {I64, OPEN};
static const port states = {I32, ANY_COUNT}, verdicts = {ONLY(TG_BOOL), EACH};
static const port tokenizer = {I64, ANY_COUNT}, given_ids = {I64, ANY_COUNT}, ids = {I64, OPEN};

enum { MOST_PORTS = 3 };

typedef struct signature {
    const char *routine;
    const port *inputs[MOST_PORTS], *results[MOST_PORTS];
    int least_integers, string_count;
} signature;

/* A routine with an optional result has two. */
static const signature signatures[] = {
    {"split", {&strings, &one_string}, {&pieces, &splits}, 1, 0},
    {"bytes_split", {&strings}, {&pieces, &splits}, 0, 0},
    {"strip", {&strings}, {&new_strings}, 0, 0},
    {"join_rows", {&words, &splits}, {&new_strings}, 0, 1},
    {"ngrams", {&words, &splits}, {&pieces, &splits}, 2, 3},
    {"change_case", {&strings}, {&new_strings}, 2, 0},
    {"full_match", {&strings, &code_points, &states}, {&verdicts}, 0, 0},
    {"utf8_length", {&strings}, {&lengths}, 0, 0},
    {"utf8_substr", {&strings, &integers, &integers}, {&new_strings}, 0, 0},
    {"unicode_decode", {&strings}, {&characters, &splits}, TG_UNICODE_OPTION_COUNT, 0},
    {"unicode_decode", {&strings}, {&characters, &offsets, &splits}, TG_UNICODE_OPTION_COUNT, 0},
    {"unicode_split", {&strings}, {&pieces, &splits}, TG_UNICODE_OPTION_COUNT, 0},
    {"unicode_split", {&strings}, {&pieces, &offsets, &splits}, TG_UNICODE_OPTION_COUNT, 0},
    {"unicode_transcode", {&strings}, {&new_strings}, TG_UNICODE_OPTION_COUNT, 0},
    {"unicode_encode", {&code_points, &splits}, {&new_strings}, TG_UNICODE_OPTION_COUNT, 0},
    {"to_number", {&strings}, {&numbers}, 0, 0},
    {"as_string", {&widened}, {&new_strings}, TG_NUMBER_OPTION_COUNT, 0},
    {"encode_base64", {&strings}, {&new_strings}, 1, 0},
    {"decode_base64", {&strings}, {&new_strings}, 0, 0},
    {"tokenize", {&tokenizer, &strings}, {&ids, &splits}, TG_TOKENIZE_OPTION_COUNT, 0},
    {"tokenize", {&tokenizer, &strings, &strings}, {&ids, &ids, &splits}, TG_TOKENIZE_OPTION_COUNT, 0},
    {"detokenize", {&given_ids, &splits, &tokenizer}, {&new_strings}, 1, 0},
};

static tg_size count_of(tg_builder *b, const tg_type *type) {
    return tg_shape_elements(&b->module->sizes, &type->shape);
}

static void check_port(tg_builder *b, const tg_type *type, port wanted, tg_size n) {
    tg_sizes *sizes = &b->module->sizes;
    if (wanted.dtypes ? !(wanted.dtypes & ONLY(type->dtype)) : !tg_dtype_is(type->dtype, TG_NUMBER))
        tg_reject(b, "cannot take or give %T there", type);
    tg_size count = count_of(b, type);
    bool is_open = !tg_is_bound(b->region, count);
    if (wanted.extent == OPEN ? !is_open || type->shape.rank != 1 : is_open)
        tg_reject(b, "%s the size of %T", is_open ? "cannot decide" : "must decide", type);
    if (wanted.extent == SCALAR && type->shape.rank) tg_reject(b, "takes a scalar, not %T", type);
    if (wanted.extent == SPLITS) n = tg_size_add(sizes, n, tg_size_constant(sizes, 1));
    if (wanted.extent == SPLITS || wanted.extent == EACH || (wanted.extent == EACH_OR_SCALAR && type->shape.rank))
        tg_require(b, count, TG_EQUAL, n, "%T must have %S elements", type, n);
}

static void expect_attributes(tg_builder *b, const tg_node *node, int least_integers, int string_count) {
    if (node->size_count < least_integers || node->string_count != string_count)
        tg_reject(b, "takes at least %d integers, and %d strings", least_integers, string_count);
}

static int count_ports(const port *const *ports) {
    int count = 0;
    while (count < MOST_PORTS && ports[count]) count++;
    return count;
}

static const signature *find_signature(tg_builder *b, const tg_node *node) {
    for (const signature *s = signatures; s < signatures + TG_COUNT(signatures); s++)
        if (!strcmp(s->routine, node->text) && count_ports(s->inputs) == node->in_count &&
            count_ports(s->results) == node->result_count)
            return s;
    tg_reject(b, "does not take %d operands and give %d results", node->in_count, node->result_count);
}

void tg_rule_call_by_signature(tg_builder *b, tg_node *node) {
    const signature *s = find_signature(b, node);
    expect_attributes(b, node, s->least_integers, s->string_count);
    int last = node->result_count - 1;
    tg_sizes *sizes = &b->module->sizes;
    tg_size n = count_of(b, &node->results[last]), one = tg_size_constant(sizes, 1);
    check_port(b, &node->results[last], (port){s->results[last]->dtypes, ANY_COUNT}, n);
    if (s->results[last] == &splits) {
        tg_require(b, one, TG_AT_MOST, n, "gives at least one split");
        n = tg_size_sub(sizes, n, one);
    }
    for (int i = 0; i < last; i++) check_port(b, &node->results[i], *s->results[i], n);
    for (int i = 0; i < node->in_count; i++) check_port(b, &node->in[i]->type, *s->inputs[i], n);
}

void tg_rule_call_join(tg_builder *b, tg_node *node) {
    if (!node->in_count || node->result_count != 1) tg_reject(b, "takes operands, and gives one result");
    expect_attributes(b, node, 0, 1);
    tg_size n = count_of(b, node->results);
    check_port(b, node->results, new_strings, n);
    for (int i = 0; i < node->in_count; i++) check_port(b, &node->in[i]->type, strings, n);
}

void tg_rule_call_decode_raw(tg_builder *b, tg_node *node) {
    if (node->in_count != 1 || node->result_count != 1 || node->results->shape.rank != 2)
        tg_reject(b, "takes one operand, and gives one matrix");
    expect_attributes(b, node, 2, 0);
    tg_expect_dtype(b, node->results, TG_NOT_TEXT);
    tg_type column = {TG_I64, {1, {node->results->shape.dims[0]}}};
    tg_size n = count_of(b, &node->in[0]->type);
    check_port(b, &node->in[0]->type, strings, n);
    check_port(b, &column, lengths, n);
}

void tg_rule_call_decode_csv(tg_builder *b, tg_node *node) {
    if (!node->result_count || node->in_count != node->result_count + 1)
        tg_reject(b, "takes the records, and a default for each result");
    expect_attributes(b, node, 2, 1);
    tg_size n = count_of(b, &node->in[0]->type);
    check_port(b, &node->in[0]->type, strings, n);
    for (int i = 0; i < node->result_count; i++) {
        const tg_type *column = &node->results[i];
        check_port(b, column, column->dtype == TG_STRING ? new_strings : numbers, n);
        tg_expect_same_dtype(b, column, &node->in[i + 1]->type);
    }
}
