/* Compiles all the way from raw text to sentence vectors into one library, which search.c calls:
 *
 *     write_encoder model.onnx tokenizer.json out/encoder
 *
 * The model is all-MiniLM-L6-v2, or another that takes BERT's three inputs. */
#include <stdio.h>
#include <stdlib.h>
#include <tengra/tengra.h>

enum { MOST_TOKENS = 256 };

static _Noreturn void fail(const char *message) {
    fprintf(stderr, "write_encoder: %s\n", message);
    exit(EXIT_FAILURE);
}

static tg_value encode(tg_graph *g, tg_value texts, tg_value tokenizer, tg_model *model) {
    /* Each text has its own number of tokens, and the model wants them padded to the longest. */
    tg_value tokens = tg_tokenize(g, texts, tokenizer, MOST_TOKENS, true);
    tg_value ids = tg_ragged_to_tensor(g, tokens, NULL, TG_DEFAULT_INTS);
    tg_value mask = tg_ragged_to_tensor(g, tg_ones_like(g, tokens), NULL, TG_DEFAULT_INTS);

    const tg_value *outputs;
    if (tg_call_model(g, model, 3, (tg_value[]){ids, mask, tg_zeros_like(g, ids)}, &outputs) < 1) return NULL;

    /* Without the padding the states are ragged again, so the mean of a row is that of its own tokens. */
    tg_value states = tg_ragged_from_tensor(g, outputs[0], tg_row_lengths(g, tokens, 1), NULL, 1);
    return tg_l2_normalize(g, tg_reduce_mean(g, states, TG_INTS(1), false), TG_INTS(1), 1e-12);
}

int main(int argc, char **argv) {
    if (argc != 4) fail("give MODEL.onnx, TOKENIZER.json and the library's DIR/NAME");
    tg_error error;
    tg_model *model = tg_model_open(argv[1], NULL, &error);
    if (!model) fail(error.message);

    tg_graph *g = tg_graph_create(NULL);
    tg_value texts = tg_input(g, "texts", "string[batch]");
    tg_output(g, "vectors", encode(g, texts, tg_load_tokenizer(g, argv[2]), model));
    if (tg_export(g, argv[3], NULL, &error) != TG_OK) fail(error.message);
    tg_graph_destroy(g);
    tg_model_release(model);
    return EXIT_SUCCESS;
}
