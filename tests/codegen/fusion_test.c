/* Which kernels a graph becomes. That they give the right numbers is for random_graph_test.c to show. */
#include <stdio.h>
#include <tengra/tengra.h>

#include "tests/support/test.h"
#include "tests/support/text_cases.h"

static const char folder[] = "tests/codegen/stages";

static const char *dump(tg_graph *graph, const char *name, const char *text, const char *stage, const char *disable) {
    tg_graph_parse(graph, name, text);
    const char *dumped = tg_dump(
        graph, stage,
        TG_OPTIONS(tg_dump_options, .compile = TG_OPTIONS(tg_compile_options, .verify = true, .disable = disable)));
    ck_assert_msg(dumped, "%s", tg_graph_error(graph));
    return dumped;
}

START_TEST(stage_gives_the_expected_text) {
    text_case test = text_case_read(folder, _i);
    tg_graph *graph = tg_graph_create(NULL);
    text_case_finish(&test, dump(graph, strrchr(test.path, '/') + 1, test.input, test.name, NULL));
    tg_graph_destroy(graph);
}
END_TEST

static const char inputs[] = "input x: f32[m, n]\ninput z: f32[m, n]\ninput t: f32[n, m]\ninput w: f32[n, 40]\n"
                             "input b: f32[40]\ninput v: f32[n]\ninput cube: f32[m, 10, n]\ninput i: i64[m]\n"
                             "input s: i64[k]\n";

static const struct {
    const char *text, *kinds, *disable;
} graphs[] = {
    {"output y = gelu(x + v) + z", "map", NULL},
    {"output y = exp(x) + z", "map map", "fuse"},
    {"e = exp(x)\noutput y = e + 1\noutput u = e * z", "map", NULL},
    {"output y = x + transpose(t)", "transpose", NULL},
    {"output y = softmax(x * 0.5 + v)", "row", NULL},
    {"output y = softmax(x)", "row", "broadcast,simplify"},
    {"output y = softmax(v)", "row", NULL},
    {"output y = log_softmax(x)", "row", NULL},
    {"output y = softmax(cube, axis=1)", "column", NULL},
    {"s = x + z\noutput y = s\noutput u = s - reduce_mean(s, 1, keepdims=true)", "row", NULL},
    {"output y = argmax(x - z, 1)", "row", NULL},
    {"output y = reduce_sum(x * x, 0)", "column column", NULL},
    {"output y = reduce_sum(x)", "row row", NULL},
    {"output y = gelu(matmul(x, w) + b)", "contraction", NULL},
    {"output y = matmul(x, t) * 2", "contraction", NULL},
    {"output y = matmul(exp(x), w)", "map contraction", NULL},
    {"output y = softmax(matmul(x, w) + b)", "contraction row", NULL},
    {"output y = matmul(x, reshape(v, [n, 1]))", "row", NULL},
    {"output y = concat([gather(x, i), z], 0)", "row row map", NULL},
    {"output y = concat([gather(x, i), z], 1)", "row row map map", NULL},
    {"output y = x * tanh(v)", "map map", NULL},
    {"e = exp(x)\n%0 = scan reduce_sum e axis=1\noutput y = %0 * z", "scan", NULL},
    {"%0 = scan reduce_sum x axis=0\noutput y = transpose(%0)", "scan transpose", NULL},
    {"%0 = scan reduce_max v axis=0\noutput y = %0", "row scan scan", NULL},
    {"e = exp(x)\n%0 = search b, e right=0\noutput y = %0 + 1", "map", NULL},
    {"r = i % 7\ne = exp(x)\nzero = z * 0\n%0 = scatter add zero, r, e\noutput y = reshape(%0, [-1])", "map scatter",
     NULL},
    {"%0 = scatter add z, i, x\n%1 = scatter max %0, i, x\noutput y = %1", "map scatter scatter", NULL},
    {"%0 = gather z, i axis_batch=[0, 0]\n%1 = scatter add z, i, %0\noutput y = %1", "map map scatter", NULL},
    {"%0 = gather z, i axis_batch=[0, 0]\n%1 = segment_reduce reduce_sum %0, s\noutput y = %1 * v", "segment", NULL},
    {"%0 = segment_reduce reduce_max v, s\n%1 = expand %0, s length=n\ne = exp(v - %1)\n"
     "%2 = segment_reduce reduce_sum e, s\n%3 = expand %2, s length=n\noutput y = e / %3\noutput u = %2",
     "segment", NULL},
    {"%0 = segment_reduce reduce_sum x, s\n%1 = expand %0, s length=m\n%2 = segment_scan reduce_max %1, s\noutput y = "
     "%2",
     "segment segment", NULL},
    {"output y = concat([x, z], 1) + 1", "map", NULL},
};

START_TEST(graph_becomes_these_kernels) {
    char text[1024], kinds[256] = "";
    snprintf(text, sizeof text, "%s%s", inputs, graphs[_i].text);
    tg_graph *graph = tg_graph_create(NULL);
    const char *at = dump(graph, "case.tg", text, "kernels", graphs[_i].disable);
    for (size_t length = 0; (at = strstr(at, "kernel ")); length = strlen(kinds)) {
        at += strlen("kernel ");
        snprintf(kinds + length, sizeof kinds - length, "%s%.*s", length ? " " : "", (int)strcspn(at, "_"), at);
    }
    ck_assert_str_eq(kinds, graphs[_i].kinds);
    tg_graph_destroy(graph);
}
END_TEST

static const struct {
    const char *cpu, *instruction;
} targets[] = {{"x86-64", "mulps"}, {"x86-64-v3", "ymm"}, {"x86-64-v4", "zmm"}, {"aarch64", "fmla\tv"}};

START_TEST(each_target_gets_its_own_vectors) {
    tg_graph *graph = tg_graph_create(NULL);
    tg_graph_parse(graph, "case.tg", "input x: f32[m, n]\ninput t: f32[k, n]\noutput y = softmax(x @ transpose(t))");
    const char *assembly = tg_dump(
        graph, "asm", TG_OPTIONS(tg_dump_options, .compile = TG_OPTIONS(tg_compile_options, .cpu = targets[_i].cpu)));
    ck_assert_msg(assembly, "%s", tg_graph_error(graph));
    ck_assert_ptr_nonnull(strstr(assembly, targets[_i].instruction));
    tg_graph_destroy(graph);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, stage_gives_the_expected_text, 0, text_case_count(folder));
    tcase_add_loop_test(tests, graph_becomes_these_kernels, 0, TG_COUNT(graphs));
    tcase_add_loop_test(tests, each_target_gets_its_own_vectors, 0, TG_COUNT(targets));
}
