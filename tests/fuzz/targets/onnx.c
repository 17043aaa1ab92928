/* The input is an ONNX model. It is read from memory, where a sanitizer sees its end, and then from a file, which is
 * also the only external data that it can name. */
#include "tests/fuzz/sandbox.h"

void fuzz_onnx(fuzz_input input) {
    tg_error error = {0};
    tg_model_release(tg_model_open_bytes("model", input.bytes, input.size_bytes, &bounded_allocator, &error));
    if (!succeeded(error.status, error.message) && error.status != TG_UNSUPPORTED) return;

    file_path path = scratch_path("model.onnx");
    write_whole_file(path.text, input);
    tg_graph *graph = create_graph();
    tg_graph_load(graph, path.text);
    if (graph_succeeded(graph)) exercise_graph(graph);
    tg_graph_destroy(graph);
}
