/* Two custom ops: a composite, which fuses like a built-in op, and a C kernel whose result's length depends on the
 * data. Built with -shared, this file also serves `tengra --custom-ops` and tf.load_op_library(). */
#include <stdio.h>
#include <stdlib.h>
#include <tengra/tengra.h>

/* lerp(x, y, weight) is x + weight * (y - x). */
static void build_lerp(tg_graph *g, void *user, const tg_arg *arguments) {
    (void)user;
    tg_value x = arguments[0].as.value, y = arguments[1].as.value;
    tg_value weight = tg_scalar(g, tg_value_dtype(x), arguments[2].as.real);
    tg_yield(g, tg_add(g, x, tg_multiply(g, weight, tg_subtract(g, y, x))));
}

/* run_lengths(x) gives the value and the length of each run of equal elements. */
static void describe_run_lengths(tg_graph *g, void *user, const tg_arg *arguments) {
    (void)user;
    tg_value x = arguments[0].as.value;
    if (tg_value_dtype(x) != TG_F32 || tg_value_rank(x) != 1)
        tg_graph_fail(g, TG_INVALID_ARGUMENT, "takes an f32 vector");
    tg_declare_result(g, TG_F32, TG_INTS(-1));
    tg_declare_result(g, TG_I64, TG_INTS(-1));
}

tg_routine run_lengths_kernel;

/* Measures, asks for the outputs, and fills them. */
bool run_lengths_kernel(tg_routine_call *call) {
    const float *x = call->inputs[0].data;
    int64_t count = call->inputs[0].count, runs = 0;
    for (int64_t i = 0; i < count; i++) {
        if (x[i] != x[i]) return call->fail(call, "element %lld is NaN", (long long)i);
        runs += i == 0 || x[i] != x[i - 1];
    }
    float *values = call->allocate(call, 0, &runs);
    int64_t *lengths = values ? call->allocate(call, 1, &runs) : NULL;
    if (!lengths) return false;
    for (int64_t start = 0, end = 0; start < count; start = end) {
        while (end < count && x[end] == x[start]) end++;
        *values++ = x[start];
        *lengths++ = end - start;
    }
    return true;
}

tg_status tengra_add_ops(tg_op_set *set, tg_error *error) {
    static const tg_custom_parameter of_lerp[] = {
        {"x", TG_ARG_VALUE, false}, {"y", TG_ARG_VALUE, false}, {"weight", TG_ARG_FLOAT, false}, {0}};
    static const tg_custom_parameter of_run_lengths[] = {{"x", TG_ARG_VALUE, false}, {0}};
    tg_status status =
        tg_op_set_add(set, TG_OPTIONS(tg_custom_op, .name = "lerp", .parameters = of_lerp, .build = build_lerp), error);
    if (status != TG_OK) return status;
    return tg_op_set_add(set,
                         TG_OPTIONS(tg_custom_op, .name = "run_lengths", .parameters = of_run_lengths,
                                    .build = describe_run_lengths, .kernel = run_lengths_kernel,
                                    .symbol = "run_lengths_kernel"),
                         error);
}

static _Noreturn void fail(const char *message) {
    fprintf(stderr, "custom_op: %s\n", message);
    exit(EXIT_FAILURE);
}

static tg_program *compile(void) {
    tg_error error;
    tg_op_set *ops = tg_op_set_create(NULL, &error);
    if (!ops || tengra_add_ops(ops, &error) != TG_OK) fail(error.message);
    tg_graph *g = tg_graph_create(TG_OPTIONS(tg_graph_options, .custom_ops = ops));
    tg_op_set_release(ops);
    tg_graph_parse(g, "runs.tg",
                   "input x: f32[n]\n"
                   "values, lengths = run_lengths(lerp(x, 10.0, weight=0.5))\n"
                   "output y = values * cast(lengths, f32)\n");
    tg_program *program = tg_compile(g, NULL);
    if (!program) fail(tg_graph_error(g));
    tg_graph_destroy(g);
    return program;
}

int main(void) {
    tg_error error;
    tg_program *program = compile();
    tg_context *context = tg_context_create(program, NULL, &error);
    tg_tensor *x = tg_tensor_create(TG_F32, 1, (int64_t[]){5}, (float[]){2, 2, 2, 4, 4}, NULL, &error);
    if (!context || !x) fail(error.message);
    tg_context_set_input(context, "x", x);
    if (tg_context_run(context) != TG_OK) fail(tg_context_error(context));

    const tg_tensor *y = tg_context_output(context, "y");
    if (tg_tensor_element_count(y) != 2 || tg_tensor_get(y, 0) != 18 || tg_tensor_get(y, 1) != 14) fail("wrong answer");
    printf("the two runs sum to %g and %g\n", tg_tensor_get(y, 0), tg_tensor_get(y, 1));
    tg_tensor_release(x);
    tg_context_destroy(context);
    tg_program_release(program);
    return EXIT_SUCCESS;
}
