/* The input is a tokenizer.json, a zero byte, and text for it. */
#include <stdlib.h>

#include "tests/fuzz/sandbox.h"

static const char source[] = "input x: string[n]\n"
                             "t = load_tokenizer(\"tokenizer.json\")\n"
                             "ids = tokenize(x, t)\n"
                             "output again = detokenize(ids, t, false)\n"
                             "output any = detokenize(range(-1, 40), t)\n"
                             "pairs, types = tokenize_pairs(x, x[0], t, 9)\n"
                             "output pairs\n"
                             "output types\n";

void fuzz_tokenizer(fuzz_input input) {
    write_whole_file(scratch_path("tokenizer.json").text, take_until(&input, 0));
    tg_graph *graph = create_graph();
    tg_graph_parse(graph, scratch_path("model.tg").text, source);
    if (succeeded_within_memory(tg_graph_status(graph), tg_graph_error(graph))) {
        char *text = (char *)exact_copy(input);
        tg_string texts[] = {{text, (int64_t)input.size_bytes}, {NULL, 0}, {"A fig!", 6}};
        tg_tensor *x = tg_tensor_wrap(TG_STRING, 1, (int64_t[]){TG_COUNT(texts)}, texts, NULL, NULL, NULL, NULL);
        evaluate_graph(graph, x);
        tg_tensor_release(x);
        free(text);
    }
    tg_graph_destroy(graph);
}
