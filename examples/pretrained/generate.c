/* Continues a text with GPT-2, always by the likeliest token:
 *
 *     generate model.onnx tokenizer.json "Once upon a time" [TOKENS]
 *
 * The model keeps the keys and values of the tokens that it has seen in a cache, so it needs to be shown only the new
 * ones. At first that is the whole prompt and the cache is empty. After that it is one token, and the cache is longer
 * every time. One compiled program serves all of these steps. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tengra/tengra.h>

/* The model takes ids, a mask, positions and the parts of its cache. It gives logits, and those parts extended. */
enum { FIRST_PAST = 3, FIRST_PRESENT = 1, MOST_INPUTS = 128, LENGTH_AXIS = 2 };
enum { END_OF_TEXT = 50256, DEFAULT_TOKENS = 40 };

static _Noreturn void fail(const char *message) {
    fprintf(stderr, "generate: %s\n", message);
    exit(EXIT_FAILURE);
}

static int cache_parts(const tg_model *model) { return tg_model_input_count(model) - FIRST_PAST; }
static const tg_model_port *past(const tg_model *model, int part) { return tg_model_input(model, FIRST_PAST + part); }
static const char *present(const tg_model *model, int part) {
    return tg_model_output(model, FIRST_PRESENT + part)->name;
}

static tg_value length_of(tg_graph *g, tg_value x, int axis) {
    return tg_index(g, tg_shape_of(g, x, TG_I64), TG_SUBSCRIPTS(tg_at(axis)));
}

/* From all the tokens so far to those and one more, with their text. */
static void build_step(tg_graph *g, tg_model *model, tg_value tokenizer) {
    tg_value tokens = tg_input(g, "tokens", "i64[count]"), inputs[MOST_INPUTS] = {0};
    for (int i = 0; i < cache_parts(model); i++)
        inputs[FIRST_PAST + i] = tg_input(g, past(model, i)->name, past(model, i)->type);

    tg_value seen = length_of(g, inputs[FIRST_PAST], LENGTH_AXIS), count = length_of(g, tokens, 0);
    tg_value positions = tg_expand_dims(g, tg_range(g, seen, count, tg_scalar(g, TG_I64, 1)), 0);
    inputs[0] = tg_gather(g, tokens, positions, 0, 0);
    inputs[1] = tg_expand_dims(g, tg_ones_like(g, tokens), 0);
    inputs[2] = positions;
    const tg_value *outputs;
    if (tg_call_model(g, model, tg_model_input_count(model), inputs, &outputs) < 0) return;

    tg_value next = tg_argmax(g, tg_index(g, outputs[0], TG_SUBSCRIPTS(tg_whole_axis(), tg_at(-1))), -1);
    tg_value longer = tg_concat(g, 2, (tg_value[]){tokens, next}, 0);
    tg_output(g, "next", next);
    tg_output(g, "longer", longer);
    tg_output(g, "text", tg_detokenize(g, longer, tokenizer, true));
    for (int i = 0; i < cache_parts(model); i++) tg_output(g, present(model, i), outputs[FIRST_PRESENT + i]);
}

static void give(tg_context *context, const char *name, tg_tensor *tensor) {
    if (tg_context_set_input(context, name, tensor) != TG_OK) fail(tg_context_error(context));
    tg_tensor_release(tensor);
}

/* This is done once, so an eager graph serves. */
static tg_tensor *tokenize(const char *tokenizer_path, const char *prompt) {
    tg_graph *g = tg_graph_create(TG_OPTIONS(tg_graph_options, .eager = true));
    tg_tensor *text = tg_tensor_create_strings(0, NULL, &prompt, NULL, NULL);
    tg_value ids = tg_tokenize(g, tg_constant(g, text), tg_load_tokenizer(g, tokenizer_path), TG_NO_LIMIT, false);
    if (!ids) fail(tg_graph_error(g));
    tg_tensor *tokens = tg_tensor_retain(tg_value_tensor(ids));
    tg_tensor_release(text);
    tg_graph_destroy(g);
    return tokens;
}

static void empty_the_cache(tg_context *context, const tg_model *model) {
    for (int i = 0; i < cache_parts(model); i++) {
        const int64_t *dims = past(model, i)->dims, empty[] = {1, dims[1], 0, dims[3]};
        give(context, past(model, i)->name, tg_tensor_create(TG_F32, 4, empty, NULL, NULL, NULL));
    }
}

/* A step's outputs are the next one's inputs, and nothing is copied. */
static void carry_over(tg_context *context, const tg_model *model) {
    tg_context_set_input(context, "tokens", tg_context_output(context, "longer"));
    for (int i = 0; i < cache_parts(model); i++)
        tg_context_set_input(context, past(model, i)->name, tg_context_output(context, present(model, i)));
}

/* Prints what is new. A token may end within a character, which decodes as U+FFFD until the rest of it comes. */
static void show(tg_string text, bool is_last, int64_t *shown) {
    static const char unfinished[] = "\uFFFD";
    int64_t tail = text.length - (int64_t)strlen(unfinished);
    if (!is_last && tail >= 0 && memcmp(text.data + tail, unfinished, strlen(unfinished)) == 0) return;
    fwrite(text.data + *shown, 1, (size_t)(text.length - *shown), stdout);
    if (is_last) putchar('\n');
    fflush(stdout);
    *shown = text.length;
}

int main(int argc, char **argv) {
    long steps = argc == 5 ? strtol(argv[4], NULL, 10) : DEFAULT_TOKENS;
    if (argc < 4 || argc > 5 || !*argv[3] || steps < 1)
        fail("give MODEL.onnx, TOKENIZER.json, a PROMPT and maybe TOKENS");
    tg_error error;
    tg_model *model = tg_model_open(argv[1], NULL, &error);
    if (!model) fail(error.message);
    if (cache_parts(model) < 1 || tg_model_input_count(model) > MOST_INPUTS || past(model, 0)->rank != 4 ||
        tg_model_output_count(model) != FIRST_PRESENT + cache_parts(model))
        fail("the model must take ids, a mask, positions and a cache, and give logits and the cache");

    tg_graph *g = tg_graph_create(NULL);
    build_step(g, model, tg_load_tokenizer(g, argv[2]));
    tg_program *program = tg_compile(g, NULL);
    if (!program) fail(tg_graph_error(g));
    tg_graph_destroy(g);
    tg_context *context = tg_context_create(program, NULL, &error);
    if (!context) fail(error.message);

    give(context, "tokens", tokenize(argv[2], argv[3]));
    empty_the_cache(context, model);
    int64_t shown = 0;
    for (bool is_last = false; !is_last; carry_over(context, model)) {
        if (tg_context_run(context) != TG_OK) fail(tg_context_error(context));
        is_last = --steps == 0 || tg_tensor_get(tg_context_output(context, "next"), 0) == END_OF_TEXT;
        show(tg_tensor_get_string(tg_context_output(context, "text"), 0), is_last, &shown);
    }
    tg_context_destroy(context);
    tg_program_release(program);
    tg_model_release(model);
    return EXIT_SUCCESS;
}
