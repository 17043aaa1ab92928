/* Tensors of strings, the routines on them, and what a text may not do with an address. */
#include <stdio.h>
#include <stdlib.h>

#include "runtime/routines/hashes.h"
#include "runtime/routines/strings.h"
#include "tests/engine/op_cases.h"
#include "tests/engine/string_cases.h"
#include "tests/support/allocators.h"

START_TEST(a_tensor_copies_its_strings) {
    char bytes[] = "a\0b\n";
    tg_tensor *x = tg_tensor_create(TG_STRING, 1, (int64_t[]){3}, (tg_string[]){{bytes, 4}, {0}, {bytes + 2, 1}},
                                    &guarded_allocator, NULL);
    memset(bytes, '?', sizeof bytes);
    assert_shown(x, "string[3] [\"a\\x00b\\x0a\", \"\", \"b\"]");
    ck_assert_int_eq(tg_tensor_get_string(x, 0).length, 4);
    ck_assert_int_eq(tg_tensor_get_string(x, 3).length, -1);
    ck_assert_double_nan(tg_tensor_get(x, 0));
    tg_tensor_release(x);
}
END_TEST

static void count_release(void *count) { ++*(int *)count; }

START_TEST(a_tensor_wraps_bytes_and_offsets) {
    static const char bytes[] = "-figpear";
    int releases = 0;
    tg_tensor *x =
        tg_tensor_wrap_strings(1, (int64_t[]){3}, bytes, (int64_t[]){1, 4, 4, 8}, count_release, &releases, NULL, NULL);
    assert_shown(x, "string[3] [\"fig\", \"\", \"pear\"]");
    ck_assert_ptr_eq(tg_tensor_get_string(x, 2).data, bytes + 4);
    tg_tensor_release(x);
    tg_error error;
    ck_assert_ptr_null(
        tg_tensor_wrap_strings(1, (int64_t[]){2}, bytes, (int64_t[]){0, 4, 3}, count_release, &releases, NULL, &error));
    assert_contains(error.message, "offsets of string 1");
    ck_assert_int_eq(releases, 1);
}
END_TEST

START_TEST(bad_strings_are_refused) {
    tg_error error;
    ck_assert_ptr_null(tg_tensor_create(TG_STRING, 0, NULL, &(tg_string){"a", -1}, NULL, &error));
    assert_contains(error.message, "string 0 has a negative length");
    ck_assert_ptr_null(tg_tensor_create(TG_STRING, 0, NULL, &(tg_string){NULL, 1}, NULL, &error));
    assert_contains(error.message, "its data is NULL");
    ck_assert_ptr_null(tg_tensor_create_strings(1, (int64_t[]){2}, (const char *[]){"a", NULL}, NULL, &error));
    assert_contains(error.message, "string 1 is NULL");
}
END_TEST

/* TensorFlow's fast, plain and strong hashes modulo INT64_MAX, at the lengths where an algorithm changes. */
static const struct {
    int length;
    uint64_t hashes[3];
} known_hashes[] = {
    {0, {0x1ae16a3b2f904050, 0x01769421199f9e3c, 0x0d0bcfbd7f46f455}},
    {1, {0x094935fd3040ca74, 0x008ea93e07302c20, 0x3e3912d62b922716}},
    {3, {0x55c0debf037bbfe6, 0x20d38140ae22e06d, 0x67d3aab58639d411}},
    {4, {0x4cb552f7a639ca76, 0x19fea1c545ec351b, 0x09051bb7cf363be3}},
    {7, {0x5dd692232259cb9d, 0x2a96f6b3a6e8d2fd, 0x1c5b6a5fe7419db8}},
    {8, {0x30cb579db4461cad, 0x3de5d1afe0bcf608, 0x1d7d3cedbcdb6658}},
    {16, {0x3140b1dd3d865b1a, 0x021076d38544f1b6, 0x4fea20a81555d563}},
    {17, {0x6b3df6e1db900c4c, 0x2843e36085cea476, 0x19f3a5001043c38f}},
    {32, {0x6bd7c0da67cb586a, 0x78987b790e75e997, 0x7fb012dfcc596d6f}},
    {33, {0x79c90c56c1803b62, 0x230a7125931638ef, 0x43afb5b8dd89f0fe}},
    {64, {0x684b9d40465ebc16, 0x5b5f48f12af80116, 0x38de5937ea38c944}},
    {65, {0x36b435f64f276ed4, 0x762c3320d271851e, 0x557b36aa3a822ea1}},
    {128, {0x717d2286e341840f, 0x6ed40be005a4e6eb, 0x17c2b9c33bc7f074}},
    {129, {0x10f03472deadf4e5, 0x02cd5daf2776478b, 0x54644688d3f3e29a}},
    {255, {0x7281760df3920e60, 0x799942882e8a071b, 0x63829cf439f1f147}},
};

START_TEST(hashes_are_those_of_tensorflow) {
    int length = known_hashes[_i].length;
    char *bytes = tg_allocate(&guarded_allocator, (size_t)length, NULL);
    for (int i = 0; i < length; i++) bytes[i] = (char)(i * 37 + length * 11 + 5);
    tg_string s = {bytes, length};
    ck_assert_uint_eq(tg_farm_fingerprint(s) % INT64_MAX, known_hashes[_i].hashes[0]);
    ck_assert_uint_eq(tg_murmur_hash(s, 0xdecafcaffe) % INT64_MAX, known_hashes[_i].hashes[1]);
    ck_assert_uint_eq(tg_sip_hash(s, 123, (UINT64_C(1) << 62) + 5) % INT64_MAX, known_hashes[_i].hashes[2]);
    tg_deallocate(&guarded_allocator, bytes, (size_t)length);
}
END_TEST

static const op_error forgeries[] = {
    {"%2 = pair %1, %1 : string[2]", "cannot make a string from numbers"},
    {"%2 = first %0 : i64[2]", "takes complex numbers"},
    {"%2 = bitcast %0 : i64[2]", "takes numbers"},
    {"%2 = cast %1 : string[2]", "takes real numbers or bool"},
    {"%2 = constant [1, 2] : string[2]", "a string"},
    {"%2 = add %0, %0 : string[2]", "takes numbers"},
    {"%2 = scatter add %0, %1, %0 : string[2]", "takes numbers"},
    {"%2 = reduce_max %0 axes=[0] : string[]", "takes real numbers or bool"},
    {"%2 = call %1, %1 \"add_strings\" : string[2]", "takes string as operand 0"},
    {"%2 = call %0, %0 \"add_strings\" : i64[2, 2]", "gives one result, of string"},
    {"%2 = call %0, %0 \"add_strings\" : string[3]", "differ in sizes"},
    {"%2 = call \"string_constant\" strings=[\"a\"] : string[2]", "gives a scalar"},
    {"%2 = call %0, %0 \"find_keys\" : i64[2]", "takes i64 as operand 1"},
};

START_TEST(a_text_cannot_make_or_read_an_address) {
    char text[256];
    snprintf(text, sizeof text, "%%0 = input \"s\" : string[2]\n%%1 = input \"i\" : i64[2]\n%s\n",
             forgeries[_i].source);
    tg_graph *graph = tg_graph_create(NULL);
    tg_graph_parse(graph, "model.tg", text);
    assert_contains(tg_graph_error(graph), forgeries[_i].message);
    tg_graph_destroy(graph);
}
END_TEST

START_TEST(a_damaged_table_is_safe) {
    tg_context *context =
        start_model("input t: i64[n]\noutput y = lookup([\"fig\", \"pear\"], t)", (tg_compile_options){.eager = true});
    tg_context *maker =
        start_model("output t = lookup_table([\"pear\", \"fig\"])", (tg_compile_options){.eager = true});
    ck_assert_int_eq(tg_context_run(maker), TG_OK);
    const tg_tensor *whole = tg_context_output(maker, "t");
    static const int64_t damages[] = {-1, 0, 3, 1 << 20, INT64_MAX};
    for (int i = 0; i < tg_tensor_element_count(whole) * TG_COUNT(damages); i++) {
        tg_tensor *table =
            tg_tensor_create(TG_I64, 1, tg_tensor_dims(whole), tg_tensor_data(whole), &guarded_allocator, NULL);
        ((int64_t *)tg_tensor_data(table))[i / TG_COUNT(damages)] = damages[i % TG_COUNT(damages)];
        tg_context_set_input(context, "t", table);
        tg_tensor_release(table);
        if (tg_context_run(context) != TG_OK)
            assert_contains(tg_context_error(context), "the table");
        else
            ck_assert(tg_tensor_get(tg_context_output(context, "y"), 1) < 1);
    }
    tg_context_destroy(maker);
    tg_context_destroy(context);
}
END_TEST

START_TEST(a_printed_graph_reads_back) {
    tg_graph *graph = tg_graph_create(NULL);
    tg_graph_parse(graph, "model.tg", "output y = substr([\"a\\x00\\n\", \"\\xff\\\\b\"] + \"c\", 1, 9)");
    tg_context *context = start_model(tg_dump(graph, "graph", NULL), (tg_compile_options){0});
    ck_assert_int_eq(tg_context_run(context), TG_OK);
    assert_shown(tg_context_output(context, "y"), "string[2] [\"\\x00\\x0ac\", \"\\\\bc\"]");
    tg_context_destroy(context);
    tg_graph_destroy(graph);
}
END_TEST

/* Few letters and long shared starts, so that ties and the bytes after the eighth both matter. */
static tg_tensor *many_strings(int64_t count) {
    static const char bytes[] = "aaaaaaaaaab\0\0\xff"
                                "aaaaaaaaaaaac\x80"
                                "ba\0aaaaaaaaaaabbbbbbbbbbbbbb";
    tg_tensor *x = tg_tensor_create(TG_STRING, 1, &count, NULL, NULL, NULL);
    unsigned short state[3] = {1, 2, 3};
    for (int64_t i = 0; i < count; i++) {
        const char *start = bytes + nrand48(state) % 32;
        ((tg_string *)tg_tensor_data(x))[i] = (tg_string){start, nrand48(state) % 20};
    }
    return x;
}

START_TEST(many_strings_are_sorted_stably_and_found) {
    tg_context *context = start_model("input x: string[n]\noutput order = argsort(x)\n"
                                      "output first = searchsorted(gather(x, order), x)\n"
                                      "output found = lookup(x, lookup_table(x))\n"
                                      "values, ids = unique(x)\noutput again = gather(values, ids)",
                                      (tg_compile_options){0});
    static const int64_t counts[] = {0, 1, 8, 9, 100, 70001};
    for (const int64_t *count = counts; count < counts + TG_COUNT(counts); count++) {
        tg_tensor *x = many_strings(*count);
        tg_context_set_input(context, "x", x);
        ck_assert_int_eq(tg_context_run(context), TG_OK);
        const tg_string *s = tg_tensor_data(x), *again = tg_tensor_data(tg_context_output(context, "again"));
        const int32_t *order = tg_tensor_data(tg_context_output(context, "order"));
        const int32_t *first = tg_tensor_data(tg_context_output(context, "first"));
        const int64_t *found = tg_tensor_data(tg_context_output(context, "found"));
        bool holds = true;
        for (int64_t i = 0; i < *count; i++) {
            int sign = i ? tg_compare_strings(s[order[i - 1]], s[order[i]]) : -1;
            holds &= sign < 0 || (sign == 0 && order[i - 1] < order[i]);
            holds &= order[first[i]] == found[i] && tg_same_string(s[found[i]], s[i]) && tg_same_string(again[i], s[i]);
        }
        ck_assert(holds);
        tg_tensor_release(x);
    }
    tg_context_destroy(context);
}
END_TEST

START_TEST(a_warm_run_allocates_nothing) {
    tg_graph *graph = tg_graph_create(NULL);
    tg_graph_parse(graph, "model.tg", "input x: string[n]\noutput y = x + x + \"a\" + sort(x)");
    tg_program *program = tg_compile(graph, NULL);
    allocation_counts counts = {0};
    tg_allocator allocator = counting_allocator(&counts);
    tg_context *context = tg_context_create(program, TG_OPTIONS(tg_context_options, .allocator = &allocator), NULL);
    tg_tensor *x = many_strings(100);
    tg_context_set_input(context, "x", x);
    for (int round = 0; round < 2; round++) tg_context_run(context);
    long requests = counts.requests;
    for (int round = 0; round < 2; round++) ck_assert_int_eq(tg_context_run(context), TG_OK);
    ck_assert_int_eq(counts.requests, requests);
    tg_tensor_release(x);
    tg_context_destroy(context);
    tg_program_release(program);
    tg_graph_destroy(graph);
}
END_TEST

START_TEST(typed_functions_reach_their_ops) {
    tg_graph *g = create_fed_graph(TG_OPTIONS(tg_graph_options, .eager = true));
    tg_value s = tg_string_scalar(g, "pear"), one = tg_scalar(g, TG_I32, 1), two = tg_scalar(g, TG_I32, 2);
    assert_same(tg_string_length(g, s), "constant(4)");
    assert_same(tg_substr(g, s, one, two), "constant(\"ea\")");
    assert_same(tg_string_to_hash_bucket(g, s, 999), "string_to_hash_bucket(\"pear\", 999)");
    assert_same(tg_string_to_hash_bucket_fast(g, s, 999), "string_to_hash_bucket_fast(\"pear\", 999)");
    assert_same(tg_string_to_hash_bucket_strong(g, s, 999, TG_INTS(1, 2)),
                "string_to_hash_bucket_strong(\"pear\", 999, [1, 2])");
    tg_value table = tg_lookup_table(g, tg_vector(g, TG_I32, TG_INTS(5, 2)));
    assert_same(tg_lookup_table_size(g, table), "constant(2, i64)");
    assert_same(tg_lookup_ids(g, two, table, 0), "constant(1, i64)");
    assert_same(tg_lookup(g, one, table, tg_fill(g, TG_INTS(2), s), tg_string_scalar(g, "?")), "constant(\"?\")");
    tg_graph_destroy(g);
}
END_TEST

void add_tests(TCase *tests) {
    add_string_cases(tests, "cpu");
    tcase_add_test(tests, a_tensor_copies_its_strings);
    tcase_add_test(tests, a_tensor_wraps_bytes_and_offsets);
    tcase_add_test(tests, bad_strings_are_refused);
    tcase_add_loop_test(tests, hashes_are_those_of_tensorflow, 0, TG_COUNT(known_hashes));
    tcase_add_loop_test(tests, a_text_cannot_make_or_read_an_address, 0, TG_COUNT(forgeries));
    tcase_add_test(tests, a_damaged_table_is_safe);
    tcase_add_test(tests, a_printed_graph_reads_back);
    tcase_add_test(tests, many_strings_are_sorted_stably_and_found);
    tcase_add_test(tests, a_warm_run_allocates_nothing);
    tcase_add_test(tests, typed_functions_reach_their_ops);
}
