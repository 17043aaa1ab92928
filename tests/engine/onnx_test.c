/* The ONNX wire format, memory and damage, on models that are encoded here. The ops are tested from Python. */
#include <stdio.h>
#include <tengra/tengra.h>

#include "engine/onnx/schema.h"
#include "tests/engine/scratch_files.h"
#include "tests/support/allocators.h"

static void put_varint(bytes *to, uint64_t value) {
    for (; value >= 0x80; value >>= 7) append_bytes(to, &(uint8_t){(uint8_t)(value | 0x80)}, 1);
    append_bytes(to, &(uint8_t){(uint8_t)value}, 1);
}

static bytes number(int field, int64_t value) {
    bytes out = {0};
    put_varint(&out, (uint64_t)field << 3);
    put_varint(&out, (uint64_t)value);
    return out;
}

static bytes blob(int field, const void *data, size_t size_bytes) {
    bytes out = {0};
    put_varint(&out, (uint64_t)field << 3 | 2);
    put_varint(&out, size_bytes);
    append_bytes(&out, data, size_bytes);
    return out;
}

static bytes text(int field, const char *string) { return blob(field, string, strlen(string)); }

/* A `field` of 0 only joins the parts. */
static bytes message(int field, const bytes *parts, size_t count) {
    bytes body = {0};
    for (size_t i = 0; i < count; i++) append_bytes(&body, parts[i].data, parts[i].size);
    return field ? blob(field, body.data, body.size) : body;
}
#define MESSAGE(field, ...) message(field, (bytes[]){__VA_ARGS__}, sizeof((bytes[]){__VA_ARGS__}) / sizeof(bytes))

enum { INT32 = 6, UNKNOWN_FIELD = 999 };

/* y = Sub(x: i32[n, 2], w), where `weights` are the sizes and the data of w. `padding` moves them in the file. */
static bytes model_with(bytes weights, size_t padding) {
    bytes shape = MESSAGE(ONNX_TENSOR_TYPE_SHAPE, MESSAGE(ONNX_SHAPE_DIM, text(ONNX_DIM_PARAM, "n")),
                          MESSAGE(ONNX_SHAPE_DIM, number(ONNX_DIM_VALUE, 2)));
    bytes type = MESSAGE(ONNX_TYPE_TENSOR, number(ONNX_TENSOR_TYPE_DTYPE, INT32), shape);
    bytes input = MESSAGE(ONNX_GRAPH_INPUT, text(ONNX_VALUE_NAME, "x"), MESSAGE(ONNX_VALUE_TYPE, type));
    bytes node = MESSAGE(ONNX_GRAPH_NODE, text(ONNX_NODE_INPUT, "x"), text(ONNX_NODE_INPUT, "w"),
                         text(ONNX_NODE_OUTPUT, "y"), text(ONNX_NODE_OP, "Sub"));
    bytes initializer =
        MESSAGE(ONNX_GRAPH_INITIALIZER, text(ONNX_TENSOR_NAME, "w"), number(ONNX_TENSOR_DTYPE, INT32), weights);
    bytes outputs = MESSAGE(0, MESSAGE(ONNX_GRAPH_OUTPUT, text(ONNX_VALUE_NAME, "y")),
                            MESSAGE(ONNX_GRAPH_OUTPUT, text(ONNX_VALUE_NAME, "w")));
    bytes graph = MESSAGE(ONNX_MODEL_GRAPH, node, initializer, input, outputs);
    return MESSAGE(0, blob(UNKNOWN_FIELD, "....", padding), graph,
                   MESSAGE(ONNX_MODEL_OPSET, number(ONNX_OPSET_VERSION, 13)));
}

static const int32_t w[] = {300, -2};

static bytes raw_weights(void) { return MESSAGE(0, number(ONNX_TENSOR_DIMS, 2), blob(ONNX_TENSOR_RAW, w, sizeof w)); }

static void write_model(bytes model) { write_file("m.onnx", model.data, model.size); }

static tg_graph *run_eagerly(const tg_allocator *allocator) {
    tg_graph *g = tg_graph_create(TG_OPTIONS(tg_graph_options, .eager = true, .allocator = allocator));
    tg_tensor *x = tg_tensor_create(TG_I32, 2, (int64_t[]){1, 2}, (int32_t[]){1, 5}, NULL, NULL);
    tg_graph_feed(g, "x", x);
    tg_tensor_release(x);
    tg_graph_load(g, "m.onnx");
    return g;
}

static tg_status attempt(const tg_allocator *allocator, void *user) {
    (void)user;
    tg_graph *g = run_eagerly(allocator);
    tg_status status = tg_graph_status(g);
    const int32_t want[] = {-299, 7};
    if (status == TG_OK)
        ck_assert_mem_eq(tg_tensor_data(tg_value_tensor(tg_graph_output(g, 0, NULL))), want, sizeof want);
    tg_graph_destroy(g);
    return status;
}

static void expect_failure(tg_status status, const char *part) {
    tg_graph *g = run_eagerly(NULL);
    ck_assert_msg(tg_graph_status(g) == status, "%s", tg_graph_error(g));
    assert_contains(tg_graph_error(g), part);
    tg_graph_destroy(g);
}

START_TEST(reads_every_encoding_of_weights) {
    bytes packed = {0};
    for (int i = 0; i < TG_COUNT(w); i++) put_varint(&packed, (uint64_t)(int64_t)w[i]);
    const bytes encodings[] = {
        raw_weights(),
        MESSAGE(0, text(ONNX_TENSOR_DIMS, "\2"), blob(ONNX_TENSOR_INT32S, packed.data, packed.size)),
        MESSAGE(0, number(ONNX_TENSOR_INT32S, w[0]), number(ONNX_TENSOR_DIMS, 2), number(ONNX_TENSOR_INT32S, w[1])),
    };
    for (int i = 0; i < TG_COUNT(encodings); i++) {
        write_model(model_with(encodings[i], (size_t)_i));
        fail_each_allocation(attempt, NULL);
    }
}
END_TEST

/* A mapping starts at a page, so a weight inside it keeps its offset in the file; a copy starts a cache line. */
START_TEST(aligned_weights_stay_in_the_file_and_outlive_the_graph) {
    enum { PAGE_BYTES = 4096 };
    bytes model = model_with(raw_weights(), (size_t)_i);
    size_t offset = (size_t)((uint8_t *)memmem(model.data, model.size, w, sizeof w) - model.data);
    write_model(model);
    tg_graph *g = run_eagerly(NULL);
    tg_tensor *weights = tg_tensor_retain(tg_value_tensor(tg_graph_output(g, 1, NULL)));
    tg_graph_destroy(g);
    ck_assert_mem_eq(tg_tensor_data(weights), w, sizeof w);
    ck_assert_int_eq((uintptr_t)tg_tensor_data(weights) % PAGE_BYTES == offset, offset % sizeof *w == 0);
    tg_tensor_release(weights);
}
END_TEST

START_TEST(refuses_every_truncation) {
    bytes model = model_with(raw_weights(), 0);
    for (size_t size = 0; size < model.size; size++) {
        write_file("m.onnx", model.data, size);
        expect_failure(TG_BAD_FILE, "m.onnx: truncated");
    }
}
END_TEST

START_TEST(survives_damage_to_any_byte) {
    const bytes model = model_with(raw_weights(), 0);
    for (size_t bit = 0; bit < 8 * model.size; bit++) {
        bytes damaged = model;
        damaged.data[bit / 8] ^= 1U << bit % 8;
        write_model(damaged);
        tg_graph *g = run_eagerly(NULL);
        ck_assert_msg(tg_graph_status(g) != TG_INTERNAL && tg_graph_status(g) != TG_OUT_OF_MEMORY, "%s",
                      tg_graph_error(g));
        tg_graph_destroy(g);
    }
}
END_TEST

START_TEST(believes_no_size_without_its_data) {
    bytes huge = number(ONNX_TENSOR_DIMS, INT64_C(1) << 40), raw = blob(ONNX_TENSOR_RAW, w, sizeof w);
    write_model(model_with(MESSAGE(0, huge, raw), 0));
    expect_failure(TG_BAD_FILE, "m.onnx: initializer 'w': damaged: the tensor holds 8 bytes");
    write_model(model_with(huge, 0));
    expect_failure(TG_BAD_FILE, "holds 0 elements");
    write_model(model_with(MESSAGE(0, huge, huge), 0));
    expect_failure(TG_BAD_FILE, "overflow");
    write_model(model_with(MESSAGE(0, number(ONNX_TENSOR_DIMS, -2), raw), 0));
    expect_failure(TG_BAD_FILE, "negative");
}
END_TEST

static void call_twice(tg_graph *g, void *model, int count, const tg_value *inputs) {
    const tg_value *outputs;
    if (tg_call_model(g, model, count, inputs, &outputs) == 2 && tg_call_model(g, model, 1, outputs, &outputs) == 2)
        tg_output(g, "y", outputs[0]);
}

static tg_status call_from_memory(const tg_allocator *allocator, void *user) {
    (void)user;
    bytes encoded = model_with(raw_weights(), 0);
    tg_error error;
    tg_model *model = tg_model_open_bytes("m", encoded.data, encoded.size, allocator, &error);
    if (!model) return error.status;
    memset(encoded.data, 0, encoded.size);
    ck_assert_str_eq(tg_model_input(model, 0)->type, "i32[n, 2]");
    ck_assert_str_eq(tg_model_output(model, 1)->type, "i32[2]");
    ck_assert(!tg_model_input(model, 1) && !tg_model_must_know(model));

    tg_graph *g = tg_graph_create(TG_OPTIONS(tg_graph_options, .eager = true, .allocator = allocator));
    tg_tensor *x = tg_tensor_create(TG_I32, 2, (int64_t[]){1, 2}, (int32_t[]){1, 5}, NULL, NULL);
    call_twice(g, model, 1, (tg_value[]){tg_constant(g, x)});
    tg_tensor_release(x);
    tg_model_release(model);
    tg_status status = tg_graph_status(g);
    const int32_t want[] = {-599, 9};
    if (status == TG_OK)
        ck_assert_mem_eq(tg_tensor_data(tg_value_tensor(tg_graph_output(g, 0, NULL))), want, sizeof want);
    tg_graph_destroy(g);
    return status;
}

START_TEST(a_model_from_memory_is_called_within_a_graph) { fail_each_allocation(call_from_memory, NULL); }
END_TEST

static const struct {
    const char *call, *message;
} wrong_calls[] = {
    {"[]", "input 'x': it is given no value"},
    {"[x, x]", "the model has 1 inputs, not 2"},
    {"[x], names=[\"z\"]", "the model has no input 'z'"},
    {"[cast(x, f32)]", "input 'x': it takes dense i32, not f32[n, 2]"},
    {"[reshape(x, [-1])]", "input 'x': it takes rank 2, not i32[2*n]"},
    {"[concat([x, x], 1)]", "input 'x': axis 1 must have size 2, not 4"},
};

START_TEST(a_call_must_fit_the_model) {
    write_model(model_with(raw_weights(), 0));
    char source[200];
    snprintf(source, sizeof source, "input x: i32[n, 2]\ny, w = call_model(\"m.onnx\", %s)", wrong_calls[_i].call);
    tg_graph *g = tg_graph_create(NULL);
    ck_assert_int_eq(tg_graph_parse(g, "t.tg", source), TG_INVALID_ARGUMENT);
    assert_contains(tg_graph_error(g), "t.tg:2:");
    assert_contains(tg_graph_error(g), wrong_calls[_i].message);
    tg_graph_destroy(g);
}
END_TEST

void add_tests(TCase *tests) {
    run_in_scratch_folders(tests);
    tcase_add_loop_test(tests, reads_every_encoding_of_weights, 0, sizeof *w);
    tcase_add_loop_test(tests, aligned_weights_stay_in_the_file_and_outlive_the_graph, 0, sizeof *w);
    tcase_add_test(tests, a_model_from_memory_is_called_within_a_graph);
    tcase_add_loop_test(tests, a_call_must_fit_the_model, 0, TG_COUNT(wrong_calls));
    tcase_add_test(tests, refuses_every_truncation);
    tcase_add_test(tests, survives_damage_to_any_byte);
    tcase_add_test(tests, believes_no_size_without_its_data);
}
