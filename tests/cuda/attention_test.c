/* Fused attention against the reference evaluator. In a case's text, B, M and N are its batch, its queries and its
 * keys, T is its dtype, D its depth and E the width of its values. */
#include <ctype.h>
#include <math.h>
#include <stdio.h>

#include "tests/cuda/attention_runs.h"
#include "tests/support/test.h"

enum { TEXT_BYTES = 2048 };

#define QKV "input q: T[B, M, D]\ninput k: T[B, N, D]\ninput v: T[B, N, E]\n"
#define SCORES "i = expand_dims(range(M), 1)\nj = range(N)\ns = q @ transpose(k, [0, 2, 1]) * 0.75\n"
#define ATTEND(scores) "output y = softmax(" scores ") @ v"
#define SPELLED "e = exp(s - reduce_max(s, axis=-1, keepdims=true))\nt = reduce_sum(e, axis=-1, keepdims=true)\n"

#define PLAIN QKV SCORES ATTEND("s")
#define CAUSAL QKV SCORES ATTEND("where(j <= i, s, -inf)")
#define BANDED QKV SCORES ATTEND("where(abs(i - j) < 40, s, -inf)")
#define ADDS_INFINITY QKV SCORES ATTEND("s + cast(where(j <= i, 0.0, -inf), T)")
#define ADDS_MUCH QKV SCORES ATTEND("s + (1 - band_part(ones([M, N], T), -1, 0)) * -1e4")
#define HIDES_FIRST_ROWS QKV SCORES ATTEND("where(j + 70 <= i, s, -inf)")
#define GIVEN_MASK QKV "input seen: bool[M, N]\n" SCORES ATTEND("where(seen, s, -inf)")
#define PADDED QKV "input seen: bool[B, 1, N]\n" SCORES ATTEND("s + (1 - cast(seen, T)) * -3.4028235e38")
#define COUNTED QKV "input count: i32[B, 1, 1]\n" SCORES ATTEND("where(j < count, s, -inf)")
#define BIASED QKV "input bias: T[B, M, N]\n" SCORES ATTEND("s + bias")
#define CAPPED QKV SCORES ATTEND("tanh(s * 0.25) * 4")
#define DROPS_NANS QKV SCORES "p = softmax(where(j + 3 <= i, s, -inf))\noutput y = where(is_nan(p), 0, p) @ v"
#define DIVIDES_FIRST QKV SCORES SPELLED "output y = (e / t) @ v"
#define DIVIDES_LAST QKV SCORES SPELLED "output y = (e @ v) / t"
#define COMPUTED QKV "output y = softmax((q * 0.5) @ transpose(k + 0.25, [0, 2, 1])) @ abs(v)"
#define WITH_TAIL QKV "input r: T[B, M, E]\n" SCORES "output y = relu(softmax(s) @ v + r) * 0.5"
#define TURNED                                                        \
    "input q: T[B, D, M]\ninput k: T[B, D, N]\ninput v: T[B, E, N]\n" \
    "output y = softmax(transpose(q, [0, 2, 1]) @ k * 0.75) @ transpose(v, [0, 2, 1])"
#define HEADS_INSIDE                                                                \
    "input q: T[B, M, 2, D]\ninput k: T[B, N, 2, D]\ninput v: T[B, N, 2, E]\n"      \
    "p = softmax(transpose(q, [0, 2, 1, 3]) @ transpose(k, [0, 2, 3, 1]) * 0.75)\n" \
    "output y = reshape(transpose(p @ transpose(v, [0, 2, 1, 3]), [0, 2, 1, 3]), [B, M, 2 * E])"
#define GROUPED(scores)                                                        \
    "input q: T[B, 3, M, D]\ninput k: T[B, 1, N, D]\ninput v: T[B, 1, N, E]\n" \
    "i = expand_dims(range(M), 1)\nj = range(N)\ns = q @ transpose(k, [0, 1, 3, 2]) * 0.75\n" ATTEND(scores)
#define CACHED                                         \
    QKV "input k2: T[B, 9, D]\ninput v2: T[B, 9, E]\n" \
        "output y = softmax(q @ transpose(concat([k, k2], 1), [0, 2, 1])) @ concat([v, v2], 1)"

typedef struct attention_case {
    const char *text, *dtype;
    int batch, queries, keys, depth, width;
    attention_form form;
    const char *variant; /* the best that it is to offer */
    bool is_symbolic;
} attention_case;

static int size_named(const attention_case *c, char name) {
    return name == 'B'   ? c->batch
           : name == 'M' ? c->queries
           : name == 'N' ? c->keys
           : name == 'D' ? c->depth
                         : c->width;
}

static tg_graph *make_graph(const attention_case *c) {
    char text[TEXT_BYTES], *end = text;
    for (const char *at = c->text; *at; at++) {
        size_t room = (size_t)(text + sizeof text - end);
        if (*at == 'T')
            end += snprintf(end, room, "%s", c->dtype);
        else if (isupper((unsigned char)*at) && !(c->is_symbolic && strchr("BMN", *at)))
            end += snprintf(end, room, "%d", size_named(c, *at));
        else
            end += snprintf(end, room, "%c", *at);
    }
    return parse_graph(text);
}

static void make_inputs(const attention_case *c, tg_graph *graph, tg_tensor **inputs) {
    tg_program *program = tg_compile(graph, TG_OPTIONS(tg_compile_options, .eager = true));
    for (int i = 0; i < tg_program_input_count(program); i++) {
        const tg_port *port = tg_program_input(program, i);
        int64_t dims[TG_MAX_RANK];
        for (int axis = 0; axis < port->rank; axis++)
            dims[axis] = port->dims[axis] < 0 ? size_named(c, *port->dim_names[axis]) : port->dims[axis];
        inputs[i] = make_operand(port->dtype, port->rank, dims, (uint64_t)i);
    }
    tg_program_release(program);
}

/* An element to spoil, of the first batch. */
typedef struct poison {
    int input, line;
    double value;
} poison;

/* The counts are 0 if the card cannot run the case. */
static attention_result check_case(const attention_case *c, const poison *poisons, int poison_count) {
    tg_compile_options options;
    if (!attention_options(&options, c->form)) return (attention_result){0};
    tg_graph *graph = make_graph(c);
    const char *plan = dump_graph(graph, "plan-memory", &options);
    ck_assert_msg(!strstr(plan, " in slot ") && !strstr(plan, "kernel 1 "), "it is not one kernel:\n%s", plan);
    if (c->variant) assert_contains(dump_graph(graph, "emit-llvm", &options), c->variant);

    tg_tensor *inputs[MOST_ATTENTION_INPUTS] = {0};
    make_inputs(c, graph, inputs);
    for (const poison *p = poisons; p && p < poisons + poison_count; p++) {
        tg_tensor *input = inputs[p->input];
        int64_t place = p->line * tg_tensor_dims(input)[tg_tensor_rank(input) - 1] + 1;
        tg_number_store(tg_tensor_dtype(input), tg_tensor_data(input), place, (tg_number){.f = p->value});
    }
    /* Spelled out in halves, the difference, the exp and the sum each round too. */
    attention_result result = run_against_evaluator(graph, &options, inputs, strstr(c->text, "exp(") ? 2 : 1);
    if (result.is_counted && result.launches == 1)
        ck_assert_int_eq(result.stored_bytes, tg_tensor_size_bytes(result.output));
    for (int i = 0; i < MOST_ATTENTION_INPUTS; i++) tg_tensor_release(inputs[i]);
    tg_tensor_release(result.output);
    tg_graph_destroy(graph);
    return result;
}

/* ---- Spellings, sizes and forms ---- */

static const attention_case cases[] = {
    {PLAIN, "bf16", 2, 70, 131, 80, 80, BY_WARPS, "mma_64x64", true},
    {PLAIN, "f32", 2, 67, 75, 20, 36, BY_WARPS, "fma_64x64", false},
    {CAUSAL, "f32", 1, 150, 150, 32, 32, BY_WARPS_IN_TF32, "mma_64x64", false},
    {CAUSAL, "bf16", 5, 130, 290, 128, 128, BY_WARPGROUPS, "wgmma_128x128", false},
    {PLAIN, "f16", 256, 65, 17, 16, 16, BY_WARPS, "mma_128x64", false},
    {PADDED, "f32", 3, 17, 70, 32, 32, BY_WARPS, NULL, false},
    {GIVEN_MASK, "f16", 1, 33, 66, 16, 24, BY_WARPS, NULL, false},
    {TURNED, "bf16", 1, 40, 72, 32, 16, BY_WARPS, NULL, false},
    {GROUPED("s"), "bf16", 2, 30, 140, 32, 40, BY_WARPGROUPS, "wgmma", false},
    {COMPUTED, "f16", 1, 20, 70, 13, 11, BY_WARPS, NULL, false},
    {PLAIN, "f32", 2, 3, 0, 8, 8, BY_WARPS, NULL, true},
    {DIVIDES_LAST, "f16", 3, 17, 900, 16, 16, BY_WARPS, "merge", false},
};

static const attention_case further_cases[] = {
    {PLAIN, "bf16", 1, 128, 256, 128, 128, BY_WARPS, "mma_64x64", false},
    {PLAIN, "bf16", 1, 40, 70, 256, 256, BY_WARPS, "mma_64x32", false},
    {PLAIN, "f16", 1, 40, 70, 192, 128, BY_WARPGROUPS, "mma_64x32", false},
    {PLAIN, "bf16", 256, 100, 70, 128, 128, BY_WARPS, "mma_128x64", false},
    {CAUSAL, "f32", 256, 70, 70, 64, 64, BY_WARPS_IN_TF32, "mma_128x64", false},
    {PLAIN, "f32", 1, 70, 70, 128, 128, BY_WARPS, "fma_64x32", false},
    {PLAIN, "f32", 1, 70, 70, 128, 100, BY_WARPS_IN_TF32, "mma_64x32", false},
    {PLAIN, "f32", 1, 70, 70, 127, 3, BY_WARPS, NULL, false},
    {PLAIN, "bf16", 1, 70, 70, 255, 131, BY_WARPS, NULL, false},
    {PLAIN, "f16", 3, 1, 300, 64, 64, BY_WARPS, NULL, true},
    {PADDED, "f32", 12, 1, 1100, 64, 64, BY_WARPS, "merge", true},
    {PLAIN, "bf16", 1, 130, 4200, 16, 16, BY_WARPGROUPS, "merge", false},
    {TURNED, "f16", 2, 5, 777, 40, 24, BY_WARPS, "merge_for_mma_64x64_unaligned", true},
    {DIVIDES_LAST, "f32", 1, 20, 70, 8, 8, BY_WARPS, NULL, false},
    {PLAIN, "f16", 0, 5, 5, 64, 64, BY_WARPGROUPS, NULL, true},
    {PLAIN, "f16", 2, 0, 5, 64, 64, BY_WARPGROUPS, NULL, true},
    {CAUSAL, "f16", 2, 100, 0, 64, 64, BY_WARPGROUPS, NULL, true},
    {PLAIN, "bf16", 3, 256, 384, 128, 128, BY_WARPGROUPS, "wgmma_128x128", false},
    {PLAIN, "f16", 7, 129, 1, 64, 64, BY_WARPGROUPS, "wgmma_128x128", true},
    {PLAIN, "f16", 2, 200, 333, 80, 80, BY_WARPGROUPS, "wgmma_128x128", true},
    {BIASED, "bf16", 2, 100, 200, 32, 64, BY_WARPGROUPS, "wgmma_128x64", false},
    {BIASED, "bf16", 2, 100, 201, 32, 64, BY_WARPS, NULL, true},
    {GIVEN_MASK, "bf16", 2, 100, 201, 64, 64, BY_WARPGROUPS, "wgmma", true},
    {PADDED, "f32", 3, 5, 3, 32, 32, BY_WARPS_IN_TF32, NULL, true},
    {COUNTED, "f16", 9, 20, 140, 32, 32, BY_WARPS, NULL, false},
    {COUNTED, "f16", 9, 70, 140, 32, 32, BY_WARPGROUPS, "wgmma", true},
    {CAPPED, "f32", 1, 40, 100, 32, 32, BY_WARPS, NULL, false},
    {CAPPED, "bf16", 1, 70, 100, 32, 32, BY_WARPGROUPS, "wgmma", false},
    {BANDED, "bf16", 1, 300, 300, 32, 32, BY_WARPS, NULL, true},
    {ADDS_MUCH, "f32", 1, 100, 100, 32, 32, BY_WARPS, NULL, true},
    {DIVIDES_FIRST, "f16", 2, 20, 70, 32, 32, BY_WARPS, NULL, false},
    {DIVIDES_FIRST, "f32", 2, 20, 70, 32, 32, BY_WARPS, NULL, true},
    {DIVIDES_LAST, "bf16", 2, 70, 170, 32, 32, BY_WARPGROUPS, "wgmma", false},
    {DIVIDES_LAST, "f32", 2, 3, 0, 8, 8, BY_WARPS, NULL, true},
    {COMPUTED, "bf16", 2, 70, 70, 64, 64, BY_WARPGROUPS, "mma_64x64", false},
    {COMPUTED, "f32", 2, 70, 70, 64, 64, BY_WARPS, NULL, true},
    {WITH_TAIL, "bf16", 2, 70, 70, 64, 64, BY_WARPGROUPS, "wgmma", false},
    {WITH_TAIL, "f32", 2, 70, 70, 8, 7, BY_WARPS, NULL, false},
    {TURNED, "f16", 2, 72, 136, 40, 24, BY_WARPS, "unaligned", true},
    {TURNED, "f16", 2, 71, 135, 40, 24, BY_WARPS, "unaligned", true},
    {TURNED, "f32", 2, 71, 135, 40, 24, BY_WARPS, NULL, false},
    {TURNED, "f32", 2, 72, 136, 40, 24, BY_WARPS_IN_TF32, NULL, false},
    {HEADS_INSIDE, "f32", 2, 33, 33, 32, 32, BY_WARPS, NULL, true},
    {HEADS_INSIDE, "bf16", 2, 133, 133, 32, 32, BY_WARPGROUPS, "wgmma", true},
    {GROUPED("where(j <= i, s, -inf)"), "f16", 2, 70, 70, 32, 32, BY_WARPS, NULL, true},
    {GROUPED("where(j <= i, s, -inf)"), "f16", 2, 70, 70, 32, 32, BY_WARPGROUPS, "wgmma", false},
    {CACHED, "bf16", 2, 20, 61, 32, 32, BY_WARPS, NULL, true},
};

START_TEST(agrees_with_the_evaluator) {
    check_case(_i < TG_COUNT(cases) ? &cases[_i] : &further_cases[_i - TG_COUNT(cases)], NULL, 0);
}
END_TEST

/* ---- NaNs and infinities ---- */

/* Each mask hides whole tiles, and some hide whole rows. */
static const attention_case poisoned_cases[] = {
    {HIDES_FIRST_ROWS, "bf16", 2, 140, 140, 16, 16, BY_WARPS, NULL, false},
    {DROPS_NANS, "f32", 2, 140, 260, 8, 8, BY_WARPS, "merge", false},
    {HIDES_FIRST_ROWS, "f16", 2, 140, 270, 16, 16, BY_WARPGROUPS, "wgmma", false},
    {DROPS_NANS, "bf16", 2, 140, 140, 16, 16, BY_WARPGROUPS, "wgmma", false},
    {BANDED, "f32", 2, 200, 140, 8, 8, BY_WARPS_IN_TF32, NULL, false},
    {ADDS_INFINITY, "f32", 2, 140, 140, 8, 8, BY_WARPS, NULL, false},
    {DIVIDES_LAST, "f32", 2, 140, 140, 8, 8, BY_WARPS, NULL, false},
    {HIDES_FIRST_ROWS, "f32", 2, 270, 400, 8, 8, BY_WARPS, "merge", false},
};

enum { QUERIES, KEYS, VALUES };

static const poison poisons[][2] = {
    {{VALUES, 139, INFINITY}, {QUERIES, 100, NAN}},
    {{KEYS, 66, INFINITY}, {QUERIES, 90, -INFINITY}},
    {{VALUES, 0, NAN}, {KEYS, 139, NAN}},
};

START_TEST(spoils_what_the_plain_softmax_spoils) {
    int count = TG_COUNT(poisoned_cases);
    check_case(&poisoned_cases[_i % count], poisons[(_i % count + _i / count) % TG_COUNT(poisons)], TG_COUNT(*poisons));
}
END_TEST

/* ---- Skipping ---- */

static const struct {
    attention_case with;
    poison prevented_by; /* in a place that the first queries never see */
} skips[] = {
    {{CAUSAL, "f32", 1, 250, 250, 8, 8, BY_WARPS, NULL, false}, {VALUES, 249, INFINITY}},
    {{ADDS_MUCH, "f32", 1, 260, 260, 8, 8, BY_WARPS, "survey", false}, {KEYS, 259, 1e5}},
    {{BANDED, "bf16", 1, 520, 520, 8, 8, BY_WARPGROUPS, "survey_for_spans_for_wgmma", false}, {VALUES, 519, NAN}},
    {{ADDS_INFINITY, "f16", 2, 520, 600, 16, 8, BY_WARPS, "survey", true}, {KEYS, 519, NAN}},
    {{ADDS_INFINITY, "bf16", 3, 640, 640, 8, 8, BY_WARPGROUPS, "survey", true}, {QUERIES, 3, INFINITY}},
    {{BANDED, "f32", 1, 300, 300, 9, 7, BY_WARPS, "survey", false}, {VALUES, 299, -INFINITY}},
};

START_TEST(skips_hidden_tiles_unless_they_matter) {
    attention_result clean = check_case(&skips[_i].with, NULL, 0);
    attention_result spoiled = check_case(&skips[_i].with, &skips[_i].prevented_by, 1);
    /* Both runs make the same survey. A quarter of the scores are in hidden tiles, and each takes a lane 16
     * instructions. */
    const attention_case *c = &skips[_i].with;
    int64_t saved = (int64_t)c->batch * c->queries * c->keys / 4 * 16 / 32;
    if (clean.is_counted) ck_assert_int_gt(spoiled.instructions - clean.instructions, saved);
}
END_TEST

/* ---- Shared memory ---- */

static const attention_case regular_cases[] = {
    {PLAIN, "bf16", 1, 64, 64, 64, 128, BY_WARPS, NULL, false},
    {PLAIN, "f32", 1, 64, 64, 32, 64, BY_WARPS, NULL, false},
    {PLAIN, "f32", 1, 64, 64, 64, 32, BY_WARPS_IN_TF32, NULL, false},
};

START_TEST(has_no_bank_conflicts) { ck_assert_int_eq(check_case(&regular_cases[_i], NULL, 0).bank_conflicts, 0); }
END_TEST

/* ---- What stays apart ---- */

static const attention_case refusals[] = {
    {PLAIN, "f64", 2, 70, 70, 32, 32, BY_WARPS, NULL, false},
    {PLAIN, "f32", 2, 1, 70, 32, 32, BY_WARPS, NULL, false},
    {PLAIN, "f32", 2, 70, 70, 129, 32, BY_WARPS, NULL, false},
    {QKV SCORES "output y = softmax(s, axis=1) @ v", "f32", 2, 70, 70, 32, 32, BY_WARPS, NULL, false},
    {QKV SCORES "output p = softmax(s)\noutput y = p @ v", "f32", 2, 70, 70, 32, 32, BY_WARPS, NULL, false},
    {QKV SCORES "output y = transpose(softmax(s), [0, 2, 1]) @ v", "f32", 2, 70, 70, 32, 32, BY_WARPS, NULL, false},
    {QKV SCORES "output y = softmax(s) * s @ v", "f32", 2, 70, 70, 32, 32, BY_WARPS, NULL, false},
    {QKV SCORES SPELLED "output y = e / (t + 1) @ v", "f32", 2, 70, 70, 32, 32, BY_WARPS, NULL, false},
    {QKV SCORES "output y = exp(s * 2 - reduce_max(s, axis=-1, keepdims=true)) @ v", "f32", 2, 70, 70, 32, 32, BY_WARPS,
     NULL, false},
    {QKV SCORES ATTEND("s + transpose(s, [0, 2, 1])"), "f32", 2, 70, 70, 32, 32, BY_WARPS, NULL, false},
};

START_TEST(leaves_the_rest_to_the_plain_kernels) {
    tg_compile_options options;
    attention_options(&options, BY_WARPS);
    tg_graph *graph = make_graph(&refusals[_i]);
    const char *kernels = dump_graph(graph, "kernels", &options);
    ck_assert_msg(!strstr(kernels, "attention"), "%s", kernels);
    tg_graph_destroy(graph);
}
END_TEST

START_TEST(is_off_unless_it_is_asked_for) {
    tg_compile_options options;
    attention_options(&options, BY_WARPS);
    options.experimental = "none";
    tg_graph *graph = make_graph(&cases[0]);
    ck_assert(!strstr(dump_graph(graph, "kernels", &options), "attention"));
    tg_graph_destroy(graph);
}
END_TEST

void add_tests(TCase *tests) {
    enum { QUICK_POISONED = 3, QUICK_SKIPS = 2 };
    bool full = testing_in_full();
    add_compiling_loop_test(tests, agrees_with_the_evaluator, 0,
                            TG_COUNT(cases) + (full ? TG_COUNT(further_cases) : 0));
    add_compiling_loop_test(tests, spoils_what_the_plain_softmax_spoils, 0,
                            full ? TG_COUNT(poisoned_cases) * TG_COUNT(poisons) : QUICK_POISONED);
    add_compiling_loop_test(tests, skips_hidden_tiles_unless_they_matter, 0, full ? TG_COUNT(skips) : QUICK_SKIPS);
    add_compiling_loop_test(tests, has_no_bank_conflicts, 0, TG_COUNT(regular_cases));
    tcase_add_loop_test(tests, leaves_the_rest_to_the_plain_kernels, 0, TG_COUNT(refusals));
    tcase_add_test(tests, is_off_unless_it_is_asked_for);
}
