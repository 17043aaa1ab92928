/* Builds the graph of an op case, and judges its result. */
#include <math.h>
#include <stdlib.h>

#include "tests/engine/op_cases.h"

const op_input op_inputs[] = {
    {"x", "f32[n, m]", TG_F32, 2, {2, 3}, "1 -2 3 -4 5 -6.5"},
    {"h", "f16[n, m]", TG_F16, 2, {2, 3}, "1 -2 3 -4 5 -6.5"},
    {"v", "f32[?]", TG_F32, 1, {3}, "0.5 2 -3"},
    {"s", "f32[?]", TG_F32, 1, {6}, "nan inf -inf 0 -0 2.5"},
    {"t", "f32[?, m, ?]", TG_F32, 3, {2, 3, 4}, "0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23"},
    {"e", "f32[z, m]", TG_F32, 2, {0, 3}, ""},
    {"i", "i32[?]", TG_I32, 1, {4}, "7 -7 0 -9"},
    {"j", "i32[?]", TG_I32, 1, {4}, "2 2 -3 -4"},
    {"u", "u8[?]", TG_U8, 1, {4}, "250 3 0 128"},
    {"k", "i64[?, ?]", TG_I64, 2, {2, 2}, "2 0 1 1"},
    {"p", "bool[m]", TG_BOOL, 1, {3}, "1 0 1"},
};
const int op_input_count = TG_COUNT(op_inputs);

static double next_number(const char **text) {
    char *end;
    double number = strtod(*text, &end);
    ck_assert_ptr_ne(end, *text);
    *text = end;
    return number;
}

tg_tensor *op_input_tensor(const op_input *input) {
    tg_tensor *tensor = tg_tensor_create(input->dtype, input->rank, input->dims, NULL, NULL, NULL);
    const char *text = input->values;
    for (int64_t i = 0; i < tg_tensor_element_count(tensor); i++)
        tg_number_store(input->dtype, tg_tensor_data(tensor), i,
                        tg_number_cast((tg_number){.f = next_number(&text)}, TG_F64, input->dtype));
    return tensor;
}

tg_graph *create_fed_graph(const tg_graph_options *options) {
    tg_graph *graph = tg_graph_create(options);
    for (int i = 0; i < op_input_count; i++) {
        tg_tensor *tensor = op_input_tensor(&op_inputs[i]);
        tg_graph_feed(graph, op_inputs[i].name, tensor);
        tg_tensor_release(tensor);
    }
    return graph;
}

static tg_error type_text(tg_dtype dtype, int rank, const int64_t *dims) {
    tg_error text = {0};
    tg_error_append_type(&text, dtype, rank, dims);
    return text;
}

tg_graph *create_case_graph(const char *source, bool eager, bool symbolic) {
    return create_case_graph_with(source, TG_OPTIONS(tg_graph_options, .eager = eager), symbolic);
}

tg_graph *create_case_graph_with(const char *source, const tg_graph_options *options, bool symbolic) {
    tg_error text = {0};
    for (const op_input *in = op_inputs; in < op_inputs + op_input_count; in++) {
        tg_error fixed = type_text(in->dtype, in->rank, in->dims);
        tg_error_append(&text, "input %s: %s\n", in->name, symbolic ? in->symbolic_type : fixed.message);
    }
    if (!symbolic) tg_error_append(&text, "n = 2\nm = 3\nz = 0\n");
    for (const char *end; (end = strchr(source, ';')); source = end + 1)
        tg_error_append(&text, "%.*s\n", (int)(end - source), source);
    tg_error_append(&text, "output y = %s\n", source);
    tg_graph *graph = create_fed_graph(options);
    tg_graph_parse(graph, "case.tg", text.message);
    return graph;
}

static bool agrees(tg_dtype dtype, double got, double want) {
    if (isnan(want)) return isnan(got);
    if (want == 0 || isinf(want) || !tg_dtype_is(dtype, TG_FLOAT)) return got == want && signbit(got) == signbit(want);
    double tolerance = dtype == TG_F64 ? 1e-15 : dtype == TG_F32 ? 2e-6 : 1e-3;
    return fabs(got - want) <= tolerance * fabs(want);
}

void assert_tensor(const char *label, const tg_tensor *tensor, const char *type, const char *values) {
    ck_assert_msg(tensor, "%s gave nothing", label);
    tg_error actual = type_text(tg_tensor_dtype(tensor), tg_tensor_rank(tensor), tg_tensor_dims(tensor));
    ck_assert_msg(!strcmp(actual.message, type), "%s is %s, not %s", label, actual.message, type);
    for (int i = 0; i < tg_tensor_element_count(tensor); i++) {
        double got = tg_tensor_get(tensor, i), want = next_number(&values);
        ck_assert_msg(agrees(tg_tensor_dtype(tensor), got, want), "%s: element %d is %.17g, not %.17g", label, i, got,
                      want);
    }
    ck_assert_str_eq(values, "");
}

void assert_same(tg_value value, const char *source) {
    tg_graph *reference = create_case_graph(source, true, false);
    ck_assert_msg(value && tg_graph_status(reference) == TG_OK, "%s: %s", source, tg_graph_error(reference));
    char got[1024], want[1024];
    tg_tensor_format(tg_value_tensor(value), 0, got, sizeof got);
    tg_tensor_format(tg_value_tensor(tg_graph_output(reference, 0, NULL)), 0, want, sizeof want);
    ck_assert_msg(!strcmp(got, want), "%s is %s, not %s", source, got, want);
    tg_graph_destroy(reference);
}
