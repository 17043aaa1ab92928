/* Between text and a model's token ids, with the same results as Hugging Face's `tokenizers`. These run on the host.
 *
 *     tg_value tokenizer = tg_load_tokenizer(g, "tokenizer.json");
 *     tg_value ids = tg_tokenize(g, tg_input(g, "text", "string[batch]"), tokenizer, TG_TOKENIZER_LIMIT, true);
 */
#ifndef TENGRA_OPS_TOKENS_H
#define TENGRA_OPS_TOKENS_H

#include <tengra/apply.h>

/* Reads a WordPiece or byte-level BPE tokenizer.json now, and gives it as a constant, so that no program needs the
 * file. Whatever it has that is not supported is an error. */
TG_API tg_value tg_load_tokenizer_at(tg_loc where, tg_graph *graph, const char *path);
#define tg_load_tokenizer(...) tg_load_tokenizer_at(TG_HERE, __VA_ARGS__)

/* For `max_length`: to truncate as the file says, and not at all. */
enum { TG_TOKENIZER_LIMIT = 0, TG_NO_LIMIT = -1 };

/* The i64 ids of each UTF-8 string, along a new ragged axis. `max_length` counts special tokens too. Rows are never
 * padded, whatever the file says: tg_ragged_to_tensor() does that. */
TG_API tg_value tg_tokenize_at(tg_loc where, tg_graph *graph, tg_value input, tg_value tokenizer, int64_t max_length,
                               bool add_special_tokens);
#define tg_tokenize(...) tg_tokenize_at(TG_HERE, __VA_ARGS__)

/* The ids and the type ids, in one row for each pair of texts. The two have one shape, unless one is a scalar. */
TG_API void tg_tokenize_pairs_at(tg_loc where, tg_graph *graph, tg_value first, tg_value second, tg_value tokenizer,
                                 int64_t max_length, bool add_special_tokens, tg_value out_results[2]);
#define tg_tokenize_pairs(...) tg_tokenize_pairs_at(TG_HERE, __VA_ARGS__)

/* Strings from the integers along the last axis, which may be ragged. An id that no token has is left out. */
TG_API tg_value tg_detokenize_at(tg_loc where, tg_graph *graph, tg_value ids, tg_value tokenizer,
                                 bool skip_special_tokens);
#define tg_detokenize(...) tg_detokenize_at(TG_HERE, __VA_ARGS__)

#endif
