/* Tokenizers. One is an i64 vector that load_tokenizer makes while the graph is built, and routines do the rest. */
#include <string.h>

#include "engine/ops/text.h"
#include "engine/tokenizer/tokenizer.h"
#include "engine/typed.h"
#include "ir/flow.h"
#include "runtime/routines/tokens/tokenizer.h"

typedef struct loading {
    tg_arena *arena;
    const char *path;
    tg_tensor *vector;
} loading;

static void load(void *argument) {
    loading *l = argument;
    l->vector = tg_read_tokenizer(l->arena, l->path);
}

static tg_node *load_tokenizer(tg_builder *b, tg_op_call *c) {
    loading l = {&b->module->arena, c->in[0].string, NULL};
    if (strlen(c->in[0].term->string) != (size_t)c->in[0].count) tg_reject(b, "the path has a NUL in it");
    if (tg_try(l.arena->trap, load, &l) == TG_OK) return tg_build_constant(b, l.vector);
    tg_error error = l.arena->trap->error;
    tg_fail(b, error.status, "%s", error.message);
}

static tg_node *tokenizer_of(tg_builder *b, const tg_argument *given) {
    tg_node *x = given->node;
    if (tg_layout_of(x) != TG_DENSE || x->type.dtype != TG_I64 || tg_rank_of(x) != 1)
        tg_reject(b, "the tokenizer must be one that load_tokenizer made, not %s", tg_describe(b, x));
    return x;
}

/* `options` are the op's arguments from max_length on. */
static tg_call_arguments tokenize_call(tg_builder *b, const tg_argument *options) {
    int64_t max_length = options[0].present ? options[0].integer : 0;
    if (options[0].present && max_length <= 0 && max_length != TG_NO_LIMIT)
        tg_reject(b, "'max_length' must be positive, or -1 for no limit, not %L", max_length);
    return (tg_call_arguments){.routine = "tokenize", TG_CALL_INTEGERS(b, max_length, options[1].boolean)};
}

static tg_node *tokenize(tg_builder *b, tg_op_call *c) {
    tg_call_arguments call = tokenize_call(b, &c->in[2]);
    tg_node *inputs[] = {tokenizer_of(b, &c->in[1]), tg_flat_values(c->in[0].node)};
    call.inputs = inputs;
    call.input_count = TG_COUNT(inputs);
    return tg_call_for_rows(b, call, c->in[0].node, TG_I64, NULL);
}

static tg_node *tokenize_pairs(tg_builder *b, tg_op_call *c) {
    tg_node *first = c->in[0].node, *second = c->in[1].node, *type_ids;
    if (tg_is_sparse(first) || tg_is_sparse(second)) tg_reject(b, "does not take sparse texts");
    if (tg_full_rank(first) && tg_full_rank(second)) {
        if (tg_is_ragged(first) || tg_is_ragged(second)) tg_require_same_partitions(b, first, second);
        tg_require_shape(b, tg_flat_values(second), "the second texts", &tg_flat_values(first)->type.shape);
    }
    tg_call_arguments call = tokenize_call(b, &c->in[3]);
    tg_node *inputs[] = {tokenizer_of(b, &c->in[2]), tg_flat_values(first), tg_flat_values(second)};
    call.inputs = inputs;
    call.input_count = TG_COUNT(inputs);
    tg_node *ids = tg_call_for_rows(b, call, tg_full_rank(first) ? first : second, TG_I64, &type_ids);
    c->results = TG_NODES(b, ids, type_ids);
    return NULL;
}

static tg_node *detokenize(tg_builder *b, tg_op_call *c) {
    tg_node *ids = c->in[0].node;
    ids = tg_replace_flat_values(b, ids, tg_ragged_integers(b, tg_flat_values(ids), "the ids"));
    tg_call_arguments call = {
        .routine = "detokenize", TG_CALL_INPUTS(tokenizer_of(b, &c->in[1])), TG_CALL_INTEGERS(b, c->in[2].boolean)};
    return tg_call_on_rows(b, call, ids);
}

#define TOKENIZER TG_NEEDS("tokenizer", TENSOR)
#define OPTIONS TG_MAY_TAKE("max_length", INT), TG_DEFAULTS("add_special_tokens", BOOL, true)

const tg_op tg_text_tokens_ops[] = {
    {"load_tokenizer", load_tokenizer, TG_PARAMETERS(TG_NEEDS("path", STRING)), TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"tokenize", tokenize, TG_PARAMETERS(TG_NEEDS("input", OPERAND), TOKENIZER, OPTIONS), TG_TEXT, TG_NO_PRIMITIVE},
    {"tokenize_pairs", tokenize_pairs,
     TG_PARAMETERS(TG_NEEDS("first", OPERAND), TG_NEEDS("second", OPERAND), TOKENIZER, OPTIONS), TG_TEXT,
     TG_NO_PRIMITIVE},
    {"detokenize", detokenize,
     TG_PARAMETERS(TG_NEEDS("ids", TENSOR), TOKENIZER, TG_DEFAULTS("skip_special_tokens", BOOL, true)), TG_ANY_DTYPE,
     TG_NO_PRIMITIVE},
    {0},
};

const tg_overload tg_text_tokens_overloads[] = {
    {"tokenize", TG_RAGGED, NULL},
    {"tokenize_pairs", TG_RAGGED, NULL},
    {"detokenize", TG_RAGGED, NULL},
    {0},
};

/* ---- The typed C functions ---- */

static tg_arg give_limit(int64_t max_length) {
    return max_length == TG_TOKENIZER_LIMIT ? tg_give_nothing() : tg_give_int(max_length);
}

tg_value tg_load_tokenizer_at(tg_loc where, tg_graph *graph, const char *path) {
    return TG_APPLY(where, graph, "load_tokenizer", tg_give_string(path));
}

tg_value tg_tokenize_at(tg_loc where, tg_graph *graph, tg_value input, tg_value tokenizer, int64_t max_length,
                        bool add_special_tokens) {
    return TG_APPLY(where, graph, "tokenize", tg_give(input), tg_give(tokenizer), give_limit(max_length),
                    tg_give_bool(add_special_tokens));
}

void tg_tokenize_pairs_at(tg_loc where, tg_graph *graph, tg_value first, tg_value second, tg_value tokenizer,
                          int64_t max_length, bool add_special_tokens, tg_value out_results[2]) {

    tg_graph_apply_several(where, graph, "tokenize_pairs",
                           TG_ARGS(tg_give(first), tg_give(second), tg_give(tokenizer), give_limit(max_length),
                                   tg_give_bool(add_special_tokens)),
                           2, out_results);
}

tg_value tg_detokenize_at(tg_loc where, tg_graph *graph, tg_value ids, tg_value tokenizer, bool skip_special_tokens) {
    return TG_APPLY(where, graph, "detokenize", tg_give(ids), tg_give(tokenizer), tg_give_bool(skip_special_tokens));
}
