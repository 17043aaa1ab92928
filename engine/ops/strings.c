/* Measuring, cutting and hashing strings. The ops that numbers have too are with those. */
#include "ir/strings.h"

#include <string.h>

#include "engine/ops/ragged.h"
#include "engine/typed.h"

enum { IN_BYTES, IN_CHARACTERS };

static tg_node *string_length(tg_builder *b, tg_op_call *c) {
    tg_call_arguments count_characters = {.routine = "utf8_length", .inputs = &c->in[0].node, .input_count = 1};
    tg_node *lengths = c->in[1].integer == IN_BYTES ? tg_build_second(b, c->in[0].node)
                                                    : tg_build_elementwise_call(b, count_characters, TG_I64);
    tg_build_check(b, tg_compose_with_scalar(b, TG_OP_LE, lengths, INT32_MAX), lengths,
                   "element {} has {} bytes, which i32 cannot count", 0, NULL);
    return tg_build_cast(b, lengths, TG_I32);
}

static tg_node *substr(tg_builder *b, tg_op_call *c) {
    tg_node *start = c->in[1].node, *length = c->in[2].node;
    tg_expect_integers(b, start, "'pos'");
    tg_expect_integers(b, length, "'len'");
    tg_require_shape(b, length, "'len', like 'pos',", &start->type.shape);
    tg_node *inputs[] = {c->in[0].node, tg_build_cast(b, start, TG_I64), tg_build_cast(b, length, TG_I64)};
    return tg_build_elementwise_call(
        b,
        (tg_call_arguments){.routine = c->in[3].integer == IN_BYTES ? "substr" : "utf8_substr",
                            .inputs = inputs,
                            .input_count = TG_COUNT(inputs)},
        TG_STRING);
}

static tg_node *to_hash_bucket(tg_builder *b, tg_op_call *c) {
    const tg_argument *key = &c->in[2];
    if (key->present && key->count != 2) tg_reject(b, "the key must have 2 elements, not %d", key->count);
    tg_size integers[3] = {c->in[1].size};
    for (int i = 0; i < key->count; i++) integers[1 + i] = tg_fixed_size(b, key->integers[i]);
    tg_call_arguments call = {.routine = c->op->name + strlen("string_to_"),
                              .inputs = &c->in[0].node,
                              .input_count = 1,
                              .integers = integers,
                              .integer_count = 1 + key->count};
    return tg_build_elementwise_call(b, call, TG_I64);
}

#define INPUT TG_NEEDS("input", OPERAND)
#define BUCKETS TG_NEEDS("num_buckets", SIZE)
#define UNIT TG_CHOOSES("unit", "BYTE|UTF8_CHAR")

const tg_op tg_strings_ops[] = {
    {"string_length", string_length, TG_PARAMETERS(INPUT, UNIT), TG_TEXT, TG_NO_PRIMITIVE},
    {"substr", substr, TG_PARAMETERS(INPUT, TG_NEEDS("pos", TENSOR), TG_NEEDS("len", TENSOR), UNIT), TG_TEXT,
     TG_NO_PRIMITIVE},
    {"string_to_hash_bucket", to_hash_bucket, TG_PARAMETERS(INPUT, BUCKETS), TG_TEXT, TG_NO_PRIMITIVE},
    {"string_to_hash_bucket_fast", to_hash_bucket, TG_PARAMETERS(INPUT, BUCKETS), TG_TEXT, TG_NO_PRIMITIVE},
    {"string_to_hash_bucket_strong", to_hash_bucket, TG_PARAMETERS(INPUT, BUCKETS, TG_NEEDS("key", INTS)), TG_TEXT,
     TG_NO_PRIMITIVE},
    {0},
};

const tg_overload tg_strings_overloads[] = {
    {"string_length", TG_RAGGED, tg_ragged_on_flat_values},
    {"substr", TG_RAGGED, tg_ragged_elementwise},
    {"string_to_hash_bucket", TG_RAGGED, tg_ragged_on_flat_values},
    {"string_to_hash_bucket_fast", TG_RAGGED, tg_ragged_on_flat_values},
    {"string_to_hash_bucket_strong", TG_RAGGED, tg_ragged_on_flat_values},
    {0},
};

tg_value tg_string_scalar_at(tg_loc where, tg_graph *graph, const char *text) {
    return TG_APPLY(where, graph, "constant", tg_give_string(text));
}

tg_value tg_string_length_at(tg_loc where, tg_graph *graph, tg_value input) {
    return TG_APPLY(where, graph, "string_length", tg_give(input));
}

tg_value tg_substr_at(tg_loc where, tg_graph *graph, tg_value input, tg_value pos, tg_value len) {
    return TG_APPLY(where, graph, "substr", tg_give(input), tg_give(pos), tg_give(len));
}

tg_value tg_string_to_hash_bucket_at(tg_loc where, tg_graph *graph, tg_value input, int64_t num_buckets) {
    return TG_APPLY(where, graph, "string_to_hash_bucket", tg_give(input), tg_give_int(num_buckets));
}

tg_value tg_string_to_hash_bucket_fast_at(tg_loc where, tg_graph *graph, tg_value input, int64_t num_buckets) {
    return TG_APPLY(where, graph, "string_to_hash_bucket_fast", tg_give(input), tg_give_int(num_buckets));
}

tg_value tg_string_to_hash_bucket_strong_at(tg_loc where, tg_graph *graph, tg_value input, int64_t num_buckets,
                                            tg_ints key) {
    return TG_APPLY(where, graph, "string_to_hash_bucket_strong", tg_give(input), tg_give_int(num_buckets),
                    tg_give_ints(key));
}
