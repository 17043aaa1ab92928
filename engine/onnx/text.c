/* Ops on strings, and counts of n-grams. */
#include "engine/ops/text.h"

#include <string.h>

#include "engine/onnx/arguments.h"
#include "engine/ops/formula.h"
#include "engine/ops/gather.h"
#include "engine/ops/selection.h"

static tg_node *concat(tg_onnx_call *c) {
    tg_node *x = tg_onnx_input(c, 0);
    return add(c->b, x, tg_onnx_input(c, 1));
}

static tg_node *split(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *x = tg_onnx_input(c, 0), *strings = tg_compose_flatten(b, x);
    tg_bytes delimiter = tg_onnx_text(c, "delimiter", "");
    int64_t most_cuts = tg_onnx_int(c, "maxsplit", -1);
    if (!delimiter.length) strings = TG_ONNX_APPLY(c, "string_strip", node_term(strings));
    tg_node *rows =
        TG_ONNX_APPLY(c, "string_split", node_term(strings), text_term(delimiter), integer_term(c, most_cuts));
    if (!delimiter.length && most_cuts == 0) { /* a blank string has no word, even uncut */
        tg_node *is_word = TG_ONNX_APPLY(c, "not_equal", node_term(rows), node_term(like(b, x, 0)));
        rows = TG_ONNX_APPLY(c, "ragged_boolean_mask", node_term(rows), node_term(is_word));
    }
    if (c->output_count > 1)
        c->outputs[1] = tg_build_reshape(b, TG_ONNX_APPLY(c, "row_lengths", node_term(rows)), &x->type.shape);
    tg_node *padded = TG_ONNX_APPLY(c, "ragged_to_tensor", node_term(rows));
    tg_shape shape = x->type.shape;
    tg_shape_append(c->sizes, &shape, tg_dim_of(padded, 1));
    return tg_build_reshape(b, padded, &shape);
}

static tg_node *full_match(tg_onnx_call *c) {
    return TG_ONNX_APPLY(c, "regex_full_match", node_term(tg_onnx_input(c, 0)),
                         text_term(tg_onnx_text(c, "pattern", "")));
}

static tg_node *with_case(tg_onnx_call *c, const char *op, tg_node *x) {
    return TG_ONNX_APPLY(c, op, node_term(x), text_term((tg_bytes){"utf-8", strlen("utf-8")}));
}

static void expect_plain_casing(tg_onnx_call *c) {
    static const char *const exceptions[] = {"az", "lt", "tr"};
    const char *locale = tg_onnx_text(c, "locale", "").data;
    for (int i = 0; i < TG_COUNT(exceptions); i++)
        if (!strncmp(locale, exceptions[i], 2))
            tg_fail(c->b, TG_UNSUPPORTED, "the rules of case in locale '%s' are not supported", locale);
}

static tg_node *without_stop_words(tg_onnx_call *c, tg_node *words) {
    tg_node *stop_words = tg_onnx_values(c, "stopwords", ONNX_KIND_STRINGS), *compared = words;
    bool ignores_case = !tg_onnx_flag(c, "is_case_sensitive", false);
    if (!stop_words) return words;
    if (ignores_case) stop_words = with_case(c, "string_lower", stop_words);
    if (ignores_case) compared = with_case(c, "string_lower", words);
    return tg_compose_boolean_mask(c->b, words, below_k(c->b, tg_onnx_find(c, stop_words, compared), 0), 0);
}

/* If no word is left, it gives one that is empty. */
static tg_node *normalize(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *x = tg_onnx_input(c, 0);
    if (tg_rank_of(x) != 1) tg_expect_rank(b, x, "X", 2);
    uint32_t outer = tg_all_axes(tg_rank_of(x) - 1);
    expect_plain_casing(c);
    tg_node *words = without_stop_words(c, tg_compose_squeeze(b, x, outer));
    int action = tg_onnx_choice(c, "case_change_action", (const char *[]){"NONE", "LOWER", "UPPER", NULL});
    if (action) words = with_case(c, action == 1 ? "string_lower" : "string_upper", words);
    words = tg_compose_lengthen(b, words, 0, tg_size_max(c->sizes, tg_dim_of(words, 0), tg_fixed_size(b, 1)));
    return tg_compose_expand_dims(b, words, outer);
}

/* ---- TfIdfVectorizer. The known n-grams make a trie, which the n-grams at all places and skips walk down together. A
 * token is 1 more than its first position in the pool, and a state is 1 more than that of the edge to it. ---- */

typedef struct trie {
    int64_t token_limit;
    TG_LIST(int64_t) edges; /* state * token_limit + token */
    TG_LIST(int64_t) grams; /* for each edge: the number of the n-gram that it ends, or -1 */
    tg_map tokens, states;
    int depth;
    int64_t width; /* of the result */
} trie;

/* `next`, unless the key has a number already. */
static int64_t number_of(tg_arena *arena, tg_map *numbers, const void *key, size_t key_bytes, int64_t next) {
    void **place = tg_map_at(arena, numbers, key, key_bytes);
    if (!*place) *place = tg_arena_copy(arena, &next, sizeof next);
    return *(int64_t *)*place;
}

static int64_t grow(tg_arena *arena, trie *t, int64_t state, tg_tensor *pool, int64_t position) {
    tg_string word = tg_tensor_dtype(pool) == TG_STRING
                         ? tg_tensor_get_string(pool, position)
                         : (tg_string){(const char *)((int64_t *)tg_tensor_data(pool) + position), sizeof(int64_t)};
    int64_t token = number_of(arena, &t->tokens, word.length ? word.data : "", (size_t)word.length, position + 1);
    int64_t edge = state * t->token_limit + token;
    state = number_of(arena, &t->states, &edge, sizeof edge, t->edges.count + 1);
    if (state <= t->edges.count) return state;
    TG_PUSH(arena, &t->edges, edge);
    TG_PUSH(arena, &t->grams, -1);
    return state;
}

static tg_onnx_ints required_ints(tg_onnx_call *c, const char *attribute) {
    return tg_onnx_optional_ints(c, tg_onnx_required(c, attribute), TG_ONNX_NEVER_INPUT, 0);
}

static trie read_trie(tg_onnx_call *c, tg_tensor *pool) {
    tg_onnx_ints starts = required_ints(c, "ngram_counts"), columns = required_ints(c, "ngram_indexes");
    int64_t size = tg_tensor_element_count(pool), at = 0;
    trie t = {.token_limit = size + 1};
    int grams = 0;
    for (int n = 1; n <= starts.count; n++) {
        int64_t end = n < starts.count ? starts.items[n] : size;
        if (starts.items[n - 1] != at || end < at || end > size || (end - at) % n ||
            (end - at) / n > columns.count - grams)
            tg_reject(c->b, "ngram_counts and ngram_indexes do not fit the %d-grams of the pool", n);
        for (; at < end; grams++, t.depth = n) {
            int64_t state = 0, column = columns.items[grams];
            if (column < 0 || column >= INT32_MAX) tg_reject(c->b, "ngram_indexes holds %L", column);
            for (int i = 0; i < n; i++) state = grow(c->model->scratch, &t, state, pool, at++);
            t.grams.items[state - 1] = grams;
            t.width = tg_max(t.width, column + 1);
        }
    }
    return t;
}

/* For tokens [rows, length], of which 0 is unknown. */
static tg_node *score_grams(tg_onnx_call *c, const trie *t, tg_node *tokens) {
    enum { TF, IDF };
    tg_builder *b = c->b;
    int64_t shortest = tg_onnx_int(c, tg_onnx_required(c, "min_gram_length"), 0);
    int64_t longest = tg_onnx_int(c, tg_onnx_required(c, "max_gram_length"), 0);
    int64_t most_skipped = tg_onnx_int(c, tg_onnx_required(c, "max_skip_count"), 0);
    if (shortest < 1 || longest < shortest || most_skipped < 0 || most_skipped > INT32_MAX)
        tg_reject(b, "cannot count %L- to %L-grams that skip up to %L", shortest, longest, most_skipped);
    tg_size rows = tg_dim_of(tokens, 0), length = tg_dim_of(tokens, 1), width = tg_fixed_size(b, t->width);
    tg_node *edges = tg_onnx_vector(c, TG_I64, t->edges.count, t->edges.items);
    tg_node *grams = tg_onnx_vector(c, TG_I64, t->grams.count, t->grams.items);
    tg_node *columns = tg_onnx_values(c, "ngram_indexes", ONNX_KIND_INTS),
            *weights = tg_onnx_values(c, "weights", ONNX_KIND_FLOATS);
    int mode = tg_onnx_choice(c, tg_onnx_required(c, "mode"), (const char *[]){"TF", "IDF", "TFIDF", NULL});
    if (!weights || mode == TF) weights = tg_compose_full(b, &columns->type.shape, TG_F32, 1);
    tg_require_shape(b, weights, "the weights", &columns->type.shape);
    tg_node *row_starts = tg_compose_align_first(b, mul(b, tg_compose_counting(b, rows), tg_build_size(b, width)), 3);
    tg_node *skips = tg_compose_counting(b, tg_size_min(c->sizes, tg_fixed_size(b, most_skipped + 1), length));
    tg_node *steps = tg_compose_align_first(b, add_k(b, skips, 1), 2);
    tg_node *places = tg_compose_expand_dims(b, tg_compose_counting(b, length), 1), *states = like(b, tokens, 0);
    tg_node *scores = tg_compose_full(b, &(tg_shape){1, {tg_size_mul(c->sizes, rows, width)}}, TG_F32, 0);
    for (int n = 1; n <= tg_min(longest, t->depth); n++, places = add(b, places, steps)) {
        tg_node *taken = add(b, mul_k(b, states, (double)t->token_limit), tg_build_gather(b, tokens, places, 1, 0));
        tg_node *found = tg_onnx_find(c, edges, taken), *is_lost = below_k(b, found, 0);
        states = unless_k(b, add_k(b, found, 1), is_lost, -1);
        if (n < shortest) continue;
        tg_node *gram = unless_k(b, tg_build_gather(b, grams, found, 0, 0), is_lost, -1);
        tg_node *at = unless_k(b, add(b, row_starts, tg_build_gather(b, columns, gram, 0, 0)), below_k(b, gram, 0), -1);
        scores = tg_compose_scatter_rows(b, mode == IDF ? TG_REPLACE : TG_OP_ADD, scores, at,
                                         tg_build_gather(b, weights, gram, 0, 0));
    }
    return tg_build_reshape(b, scores, &(tg_shape){2, {rows, width}});
}

static tg_node *tf_idf(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *x = tg_onnx_input(c, 0);
    if (tg_rank_of(x) != 1) tg_expect_rank(b, x, "X", 2);
    tg_node *pool = tg_is_string(x) ? tg_onnx_required_values(c, "pool_strings", ONNX_KIND_STRINGS)
                                    : tg_onnx_required_values(c, "pool_int64s", ONNX_KIND_INTS);
    trie t = read_trie(c, pool->tensor);
    tg_node *tokens = add_k(b, tg_onnx_find(c, pool, x), 1);
    tg_node *scores = score_grams(c, &t, tg_compose_merge_axes(b, tokens, 0, tg_rank_of(x) - 1));
    return tg_compose_squeeze(b, scores, tg_rank_of(x) == 1);
}

const tg_onnx_op tg_onnx_text_ops[] = {
    {"RegexFullMatch", 20, TG_TEXT, full_match, 0},          {"StringConcat", 20, TG_TEXT, concat, 0},
    {"StringNormalizer", 10, TG_TEXT, normalize, 0},         {"StringSplit", 20, TG_TEXT, split, 0},
    {"TfIdfVectorizer", 9, TG_INTEGER | TG_TEXT, tf_idf, 0}, {0},
};
