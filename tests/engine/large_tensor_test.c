/* Tensors of more than 2^31 elements, and what lies beyond the limits. The large ones are bytes, nearly all in pages
 * that are never written, and each test holds at most two that are not. */
#include <stdio.h>
#include <sys/mman.h>

#include "tests/engine/scratch_files.h"
#include "tests/engine/variable_cases.h"

/* x is u8[ROWS, COLUMNS]. It has 3 at its start, 9 in row FAR_ROW, which lies beyond 2^31, and 5 at its end. */
enum { ROWS = 32772, COLUMNS = 65536, FAR_ROW = 32770, FAR_COLUMN = 77 };
#define COUNT ((int64_t)ROWS * COLUMNS)
#define FAR ((int64_t)FAR_ROW * COLUMNS + FAR_COLUMN)

static void unmap(void *pages) { munmap(pages, COUNT); }

static tg_tensor *create_x(void) {
    uint8_t *x = mmap(NULL, COUNT, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    ck_assert_ptr_ne(x, MAP_FAILED);
    madvise(x, COUNT, MADV_HUGEPAGE);
    x[0] = 3;
    x[FAR] = 9;
    x[COUNT - 1] = 5;
    return tg_tensor_wrap(TG_U8, 2, (int64_t[]){ROWS, COLUMNS}, x, unmap, x, NULL, NULL);
}

/* `flat` is x as a vector, and `far` is the position of the 9 in it. */
static const struct {
    const char *source;
    int64_t position, value;
} cases[] = {
    {"x + 1", FAR, 10},
    {"reduce_sum(cast(x, i64) + 1)", 0, COUNT + 17},
    {"reduce_max(x, 0)", FAR_COLUMN, 9},
    {"reduce_max(x, 1)", FAR_ROW, 9},
    {"argmax(flat)", 0, FAR},
    {"transpose(x)", (int64_t)(COLUMNS - 1) * ROWS + ROWS - 1, 5},
    {"reverse(flat, [0])", COUNT - 1 - FAR, 9},
    {"concat([flat[1:], flat[:1]], 0)", COUNT - 1, 3},
    {"gather(flat, far)", 0, 9},
    {"gather(x, range(32771, -1, -1))", COUNT - COLUMNS, 3},
    {"tensor_scatter_nd_add(flat, [[far]], flat[:1])", FAR, 12},
    {"cumsum(flat)", COUNT - 1, 17},
    {"cumsum(x, 0)", FAR + COLUMNS, 9},
    {"matmul(x, fill([65536, 2], x[0, 0]), output_type=i32)", 2 * FAR_ROW + 1, 27},
    {"matmul(x[:, 77:78], x[:1] + 2)", FAR, 18},
};

static tg_graph *parse_case(const char *source, bool is_symbolic) {
    char text[256];
    snprintf(text, sizeof text, "input x: u8[%s]\nflat = reshape(x, [-1])\nconst far: i64[] = %lld\noutput y = %s",
             is_symbolic ? "n, m" : "32772, 65536", (long long)FAR, source);
    return parse_graph(text);
}

START_TEST(an_op_reaches_beyond_two_billion) {
    tg_graph *graph = parse_case(cases[_i / 2].source, _i % 2);
    tg_program *program = tg_compile(graph, NULL);
    ck_assert_msg(program, "%s", tg_graph_error(graph));
    tg_context *context =
        tg_context_create(program, TG_OPTIONS(tg_context_options, .memory_limit_bytes = 2 * COUNT + (1 << 28)), NULL);
    tg_tensor *x = create_x();
    tg_context_set_input(context, "x", x);
    ck_assert_msg(tg_context_run(context) == TG_OK, "%s", tg_context_error(context));
    ck_assert_int_eq((int64_t)tg_tensor_get(tg_context_output(context, "y"), cases[_i / 2].position),
                     cases[_i / 2].value);
    tg_tensor_release(x);
    tg_context_destroy(context);
    tg_program_release(program);
    tg_graph_destroy(graph);
}
END_TEST

static const char *const files[] = {"x.npy", "x.npz", "x.safetensors"};

START_TEST(a_file_holds_more_than_two_billion) {
    tg_tensor *x = create_x();
    tg_error error = {0};
    tg_tensor *read =
        tg_tensor_save(files[_i], x, NULL, &error) == TG_OK ? tg_tensor_load(files[_i], NULL, &error) : NULL;
    remove(files[_i]);
    ck_assert_msg(read, "%s", error.message);
    ck_assert_int_eq(tg_tensor_element_count(read), COUNT);
    ck_assert(memcmp(tg_tensor_data(read), tg_tensor_data(x), COUNT) == 0);
    tg_tensor_release(read);
    tg_tensor_release(x);
}
END_TEST

static const struct {
    const char *text, *message;
} excesses[] = {
    {"input x: f32[1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1]", "at most 16 axes"},
    {"input x: f32[1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1]\ny = expand_dims(x, 0)", "16 axes"},
    {"input x: f32[4294967296, 4294967296]", "too many elements"},
    {"input x: f32[4611686018427387904]", "too many elements"},
    {"input x: u8[4294967296]\ny = expand_dims(x, 1) + x", "too many elements"},
    {"input x: u8[4294967296]\noutput y = sort(x)", "cannot sort"},
    {"input x: u8[2147483649]\ny = argmax(x, output_type=i32)", "i32"},
    {"input x: u8[2147483649]\ny = argsort(x)", "i32"},
    {"input x: u8[2147483649]\ny, i = top_k(x)", "i32"},
    {"input x: u8[2147483649]\ny = shape(x)", "i32"},
    {"input x: u8[2147483649]\ny = size(x)", "i32"},
};

START_TEST(too_much_is_refused_before_any_run) {
    tg_graph *graph = tg_graph_create(NULL);
    tg_graph_parse(graph, "model.tg", excesses[_i].text);
    ck_assert_ptr_null(tg_compile(graph, NULL));
    assert_contains(tg_graph_error(graph), excesses[_i].message);
    tg_graph_destroy(graph);
}
END_TEST

typedef struct nest {
    tg_value go;
    int levels_left;
} nest;

static void yield_go(tg_graph *g, void *user, int count, const tg_value *none) {
    (void)count, (void)none;
    tg_yield(g, ((nest *)user)->go);
}

static void nest_deeper(tg_graph *g, void *user, int count, const tg_value *none) {
    (void)count, (void)none;
    nest *n = user;
    tg_value result = n->go;
    if (n->levels_left-- > 0) tg_cond(g, n->go, nest_deeper, yield_go, n, 1, &result);
    tg_yield(g, result);
}

START_TEST(branches_nest_a_hundred_deep_and_no_more) {
    tg_graph *g = tg_graph_create(NULL);
    nest n = {tg_input(g, "go", "bool[]"), 99 + _i};
    tg_value result;
    tg_cond(g, n.go, nest_deeper, yield_go, &n, 1, &result);
    tg_output(g, "y", result);
    tg_program *program = tg_compile(g, NULL);
    ck_assert_int_eq(program == NULL, _i);
    assert_contains(tg_graph_error(g), _i ? "nest more than 100 deep" : "");
    tg_program_release(program);
    tg_graph_destroy(g);
}
END_TEST

void add_tests(TCase *tests) {
    run_in_scratch_folders(tests);
    tcase_add_loop_test(tests, too_much_is_refused_before_any_run, 0, TG_COUNT(excesses));
    tcase_add_loop_test(tests, branches_nest_a_hundred_deep_and_no_more, 0, 2);
    if (!testing_in_full()) return;
    tcase_add_loop_test(tests, an_op_reaches_beyond_two_billion, 0, 2 * TG_COUNT(cases));
    tcase_add_loop_test(tests, a_file_holds_more_than_two_billion, 0, TG_COUNT(files));
}
