/* The input is a .tg file. */
#include "tests/fuzz/sandbox.h"

void fuzz_text(fuzz_input input) {
    file_path path = scratch_path("model.tg");
    write_whole_file(path.text, input);
    tg_graph *graph = create_graph();
    tg_graph_load(graph, path.text);
    if (graph_succeeded(graph)) exercise_graph(graph);
    tg_graph_destroy(graph);
}
