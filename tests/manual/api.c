#include <tengra/tengra.h>

#include "c-api.9.functions.inc"
#include "check.h"
#include "custom-ops.1.functions.inc"

#define ZEROS(...) zeros_of(TG_F32, TG_INTS(__VA_ARGS__))

static int64_t used;

static void use(const tg_tensor *tensor) { used = tg_tensor_element_count(tensor); }

static tg_tensor *zeros_of(tg_dtype dtype, tg_ints shape) {
    return tg_tensor_create(dtype, shape.count, shape.items, NULL, NULL, NULL);
}

static tg_graph *loaded(const char *path) {
    tg_graph *graph = tg_graph_create(NULL);
    CHECK(tg_graph_load(graph, path) == TG_OK);
    return graph;
}

static int first_program(void) {
    tg_tensor *weights = ZEROS(784, 5), *images = ZEROS(2, 784);
#include "c-api.1.inc"
    return used != 10;
}

static void readme(void) {
    tg_tensor *weights = ZEROS(784, 10), *images = ZEROS(2, 784);
#include "README.1.inc"
    CHECK(used == 20);
}

static void lists(void) {
    tg_graph *g = tg_graph_create(NULL);
    tg_value x = tg_input(g, "x", "f32[n, 784]"), y = tg_input(g, "y", "f32[784, n]");
#include "c-api.2.inc"
    CHECK(!tg_graph_status(g));
}

static void eager_graph(void) {
    tg_tensor *images = ZEROS(1, 784);
#include "c-api.3.inc"
    CHECK(strstr(text, "f32[1, 784]"));
}

static void eager_op(void) {
    tg_tensor *x = ZEROS(2, 3);
#include "c-api.4.inc"
    CHECK(tg_tensor_element_count(results[0]) == 6);
}

static void variables(void) {
    tg_graph *g = tg_graph_create(NULL);
    tg_tensor *zeros = ZEROS(3);
#include "c-api.5.inc"
#include "c-api.6.inc"
    CHECK(program && now && !tg_graph_status(g));
}

static void loading(void) {
#include "c-api.8.inc"
    CHECK(program);
}

static void loops(void) {
    tg_graph *g = tg_graph_create(NULL);
    tg_value x = tg_scalar(g, TG_I32, 3), limit = tg_scalar(g, TG_I32, 20);
#include "c-api.9.inc"
    CHECK(tg_tensor_get(tg_value_evaluate(y, NULL), 0) == 24);
}

static void exporting(void) {
    tg_graph *graph = loaded("mlp.tg"), *encoder = graph, *decoder = graph;
#include "aot.1.inc"
    CHECK(remove("out/libmlp.so") == 0 && remove("out/libcodec.a") == 0);
}

static void files(void) {
    tg_error error;
#include "files.1.inc"
    CHECK(remove("cat.npy.gz") == 0 && tg_tensor_get(price, 0) == 1.5);
}

static void models(void) {
    tg_error error;
    tg_graph *g = tg_graph_create(NULL);
    tg_value ids = tg_input(g, "ids", "i64[b, n]"), mask = tg_input(g, "mask", "i64[b, n]");
#include "onnx.1.inc"
    CHECK(tg_graph_output_count(g) == 1);
}

static void tokens(void) {
    tg_graph *g = tg_graph_create(NULL);
#include "tokenizers.1.inc"
    CHECK(tg_value_layout(ids) == TG_RAGGED);
}

static void ragged(void) {
    tg_error error;
    tg_graph *g = tg_graph_create(NULL);
    tg_tensor *values = ZEROS(0, 64), *row_splits = zeros_of(TG_I64, TG_INTS(3));
    tg_context *context;
#define ELIDED context = tg_context_create(tg_compile(g, NULL), NULL, NULL);
#include "c-api.7.inc"
    CHECK(tg_tensor_layout(y) == TG_RAGGED);
}

static void declare_results(tg_graph *g, void *user, const tg_arg *arguments) {
    tg_value x = arguments[0].as.value;
#include "custom-ops.2.inc"
    ++*(int *)user;
}

static bool refuse(tg_routine_call *call) { return !call; }

static void custom_ops(void) {
    tg_error error;
    int declared = 0;
    tg_op_set *ops = tg_op_set_create(NULL, NULL);
#include "custom-ops.1.inc"
    tg_op_set_add(ops,
                  TG_OPTIONS(tg_custom_op, .name = "two", .parameters = parameters, .build = declare_results,
                             .kernel = refuse, .symbol = "refuse", .user = &declared),
                  &error);
    tg_graph *g = tg_graph_create(TG_OPTIONS(tg_graph_options, .custom_ops = ops));
    tg_graph_parse(g, "m.tg", "output y = lerp(2.0, 6.0, 0.25)\na, b = two([1.0], [2.0], 0)");
    fputs(tg_graph_error(g), stderr);
    CHECK(declared && tg_tensor_get(tg_value_evaluate(tg_graph_output(g, 0, NULL), NULL), 0) == 3);
}

static void gpus(void) {
    tg_error error;
    tg_graph *g = loaded("mlp.tg");
    tg_tensor *images = ZEROS(3, 4);
#include "gpu.1.inc"
#include "gpu.2.inc"
    CHECK(tg_tensor_element_count(y) == 12);
}

static void training(void) {
    tg_error error;
    tg_graph *g = tg_graph_create(NULL);
    tg_value x = tg_input(g, "x", "f32[n, 4]"), total;
    tg_variable *all[4];
    for (int i = 0; i < 4; i++) all[i] = tg_variable_create(ZEROS(4, 2), (char[]){(char)('a' + i), 0}, NULL);
    {
        tg_variable *weights = all[0];
#include "training.1.inc"
        CHECK(tg_value_dim(gradient, 1) == 2);
        total = loss;
    }
    tg_variable **weights = all;
    tg_value loss = total;
#include "training.2.inc"
    CHECK(step);
}

int main(void) {
    readme();
    lists();
    eager_graph();
    eager_op();
    variables();
    loading();
    loops();
    exporting();
    files();
    models();
    tokens();
    ragged();
    custom_ops();
    gpus();
    training();
    return first_program();
}
