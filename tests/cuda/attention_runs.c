#include "tests/cuda/attention_runs.h"

#include <math.h>

#include "runtime/program.h"
#include "tests/cuda/archs.h"
#include "tests/cuda/counters.h"
#include "tests/support/test.h"

enum { SM_80 = 1, SM_90 }; /* turns of gpu_options() */

bool attention_options(tg_compile_options *out_options, attention_form form) {
    *out_options = gpu_options(form == BY_WARPGROUPS ? SM_90 : SM_80);
    out_options->tf32 = form == BY_WARPS_IN_TF32;
    out_options->experimental = form == BY_WARPGROUPS ? "attention,hopper" : "attention";
    int sm;
    ck_assert_int_eq(tg_device_capability(0, &sm, NULL), TG_OK);
    return form == BY_WARPGROUPS ? sm == 90 : sm >= 80;
}

const char *dump_graph(tg_graph *graph, const char *stage, const tg_compile_options *options) {
    const char *text = tg_dump(graph, stage, TG_OPTIONS(tg_dump_options, .compile = options));
    ck_assert_msg(text, "%s", tg_graph_error(graph));
    return text;
}

tg_tensor *make_operand(tg_dtype dtype, int rank, const int64_t *dims, uint64_t seed) {
    tg_tensor *tensor = tg_tensor_create(dtype, rank, dims, NULL, NULL, NULL);
    for (int64_t i = 0; i < tg_tensor_element_count(tensor); i++) {
        seed = seed * 6364136223846793005U + 1442695040888963407U;
        int draw = (int)(seed >> 40);
        double value = dtype == TG_BOOL ? draw % 4 : tg_dtype_is(dtype, TG_FLOAT) ? (draw % 17 - 8) / 8.0 : draw % 100;
        tg_number_store(dtype, tg_tensor_data(tensor), i, tg_number_cast((tg_number){.f = value}, TG_F64, dtype));
    }
    return tensor;
}

static attention_result run(tg_graph *graph, const tg_compile_options *options, tg_tensor *const *inputs) {
    tg_program *program = tg_compile(graph, options);
    ck_assert_msg(program, "%s", tg_graph_error(graph));
    tg_context *context = tg_context_create(program, NULL, NULL);
    for (int i = 0; i < tg_program_input_count(program); i++)
        tg_context_set_input(context, tg_program_input(program, i)->name, inputs[i]);
    tg_standin_counters before = counters();
    ck_assert_msg(tg_context_run(context) == TG_OK, "%s", tg_context_error(context));
    tg_standin_counters after = counters();
    attention_result result = {.is_counted = has_standin()};
    result.output = tg_tensor_retain(tg_context_output(context, tg_program_output(program, 0)->name));
    result.launches = after.launches - before.launches;
    result.waits = after.synchronisations - before.synchronisations;
    result.instructions = after.traffic.instructions - before.traffic.instructions;
    result.stored_bytes = after.traffic.stores.bytes - before.traffic.stores.bytes;
    result.bank_conflicts = after.traffic.wavefronts - after.traffic.ideal_wavefronts -
                            (before.traffic.wavefronts - before.traffic.ideal_wavefronts);
    tg_context_destroy(context);
    tg_program_release(program);
    return result;
}

/* Outputs are means of values in [-1, 1]. Either side rounds its weights and its result, each by half of this. f32 is
 * allowed a few more bits, for exp and for the sums. */
static double rounding_of(tg_dtype dtype, const tg_compile_options *options) {
    return dtype == TG_BF16 ? 0x1p-7 : dtype == TG_F16 || options->tf32 ? 0x1p-10 : 0x1p-20;
}

attention_result run_against_evaluator(tg_graph *graph, const tg_compile_options *options, tg_tensor *const *inputs,
                                       double gain) {
    tg_tensor *expected = run(graph, TG_OPTIONS(tg_compile_options, .eager = true), inputs).output;
    attention_result result = run(graph, options, inputs);
    double tolerance = gain * rounding_of(tg_tensor_dtype(expected), options);
    ck_assert_int_eq(tg_tensor_element_count(result.output), tg_tensor_element_count(expected));
    for (int64_t i = 0; i < tg_tensor_element_count(expected); i++) {
        double found = tg_tensor_get(result.output, i), wanted = tg_tensor_get(expected, i);
        if (found != wanted && !(isnan(found) && isnan(wanted)) && !(fabs(found - wanted) <= tolerance))
            ck_abort_msg("element %d is %.9g, not %.9g", (int)i, found, wanted);
    }
    tg_tensor_release(expected);
    return result;
}
