/* The input is a tokenizer.json, a zero byte, text for it, a record separator, and damage for the loaded tables. */
#include <stdlib.h>

#include "engine/graph.h"
#include "tests/fuzz/sandbox.h"

static const char source[] = "input x: string[n]\n"
                             "t = load_tokenizer(\"tokenizer.json\")\n"
                             "ids = tokenize(x, t)\n"
                             "output again = detokenize(ids, t, false)\n"
                             "output any = detokenize(range(-1, 40), t)\n"
                             "pairs, types = tokenize_pairs(x, x[0], t, 9)\n"
                             "output pairs\n"
                             "output types\n";

/* The tables are a constant, which a model file can spell as it likes. Each three bytes give a place and a value. */
static void damage_tables(tg_graph *graph, fuzz_input damage) {
    static const int32_t edges[] = {-1, -2, -3, 256, 1 << 16, 1 << 21, 1 << 30, INT32_MAX, INT32_MIN};
    enum { SMALL_VALUES = 100 };
    tg_node *const *node = graph->module.main->nodes.items;
    while (!(*node)->tensor) node++;
    int32_t *words = tg_tensor_data((*node)->tensor);
    while (damage.size_bytes) {
        size_t place = (size_t)take_choice(&damage, UINT8_MAX + 1);
        place += (size_t)take_choice(&damage, 8) << 8;
        int value = take_choice(&damage, 2 * SMALL_VALUES);
        words[place % (tg_tensor_size_bytes((*node)->tensor) / sizeof *words)] =
            value < SMALL_VALUES ? value : edges[value % TG_COUNT(edges)];
    }
}

void fuzz_tokenizer(fuzz_input input) {
    write_whole_file(scratch_path("tokenizer.json").text, take_until(&input, 0));
    tg_graph *graph = create_graph();
    tg_graph_parse(graph, scratch_path("model.tg").text, source);
    if (succeeded_within_memory(tg_graph_status(graph), tg_graph_error(graph))) {
        fuzz_input given = take_until(&input, RECORD_SEPARATOR);
        damage_tables(graph, input);
        char *text = (char *)exact_copy(given);
        tg_string texts[] = {{text, (int64_t)given.size_bytes}, {NULL, 0}, {"A fig!", 6}};
        tg_tensor *x = tg_tensor_wrap(TG_STRING, 1, (int64_t[]){TG_COUNT(texts)}, texts, NULL, NULL, NULL, NULL);
        evaluate_graph(graph, x);
        tg_tensor_release(x);
        free(text);
    }
    tg_graph_destroy(graph);
}
