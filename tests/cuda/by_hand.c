#include "tests/cuda/by_hand.h"

#include "tests/support/test.h"

/* out[i] = in[i] + *step. Like generated code, it relies on 16-byte alignment: it writes nothing without it. */
const char add_ptx[] = ".version 7.0\n.target sm_75\n.address_size 64\n"
                       ".visible .entry add(.param .u64 out, .param .u64 in, .param .u64 step, .param .u64 n)\n"
                       "{\n"
                       ".reg .pred %p<2>;\n.reg .b32 %r<3>;\n.reg .f32 %f<3>;\n.reg .b64 %rd<8>;\n"
                       "ld.param.u64 %rd0, [out];\nld.param.u64 %rd1, [in];\n"
                       "ld.param.u64 %rd2, [step];\nld.param.u64 %rd3, [n];\n"
                       "mov.u32 %r0, %ctaid.x;\nmov.u32 %r1, %tid.x;\nmad.lo.s32 %r2, %r0, 32, %r1;\n"
                       "cvt.u64.u32 %rd4, %r2;\nsetp.ge.s64 %p0, %rd4, %rd3;\n@%p0 bra DONE;\n"
                       "or.b64 %rd7, %rd0, %rd1;\nand.b64 %rd7, %rd7, 15;\n"
                       "setp.ne.s64 %p1, %rd7, 0;\n@%p1 bra DONE;\n"
                       "shl.b64 %rd4, %rd4, 2;\nadd.s64 %rd5, %rd0, %rd4;\nadd.s64 %rd6, %rd1, %rd4;\n"
                       "ld.global.f32 %f0, [%rd6];\nld.global.f32 %f1, [%rd2];\n"
                       "add.rn.f32 %f2, %f0, %f1;\nst.global.f32 [%rd5], %f2;\n"
                       "DONE:\nret;\n}\n";
const tg_device_kernel add_kernel = {"add", 4, THREADS, .shared_bytes = SHARED_BYTES};
const tg_device_code add_code = {0, add_ptx, &add_kernel, .kernel_count = 1};

bool add_step(tg_call *call, void *out, const void *in) {
    int64_t n = call->symbols[0], words[] = {(intptr_t)out, (intptr_t)in, (intptr_t)call->constants[0], n};
    return out && call->services->launch_device(call, 0, words, (n + THREADS - 1) / THREADS);
}

tg_program *try_program(const tg_device_code *code, tg_entry_fn *entry, const tg_allocator *allocator,
                        tg_error *error) {
    static const int64_t dims[] = {-1};
    static const char *const names[] = {"n"};
    static const tg_input_axis axis = {0, 0}, *const axes[] = {&axis};
    static const tg_port x = {"x", "f32[n]", TG_F32, 1, dims, .dim_names = names};
    static const tg_port y = {"y", "f32[n]", TG_F32, 1, dims, .dim_names = names};
    static tg_tensor *step;
    if (!step) step = tg_tensor_create(TG_F32, 0, NULL, (float[]){0.5f}, NULL, NULL);
    tg_program_parts parts = {.inputs = &x,
                              .outputs = &y,
                              .input_count = 1,
                              .output_count = 1,
                              .input_axes = axes,
                              .symbol_count = 1,
                              .constants = &step,
                              .constant_count = 1,
                              .slot_count = 2,
                              .device = code,
                              .entry = entry};
    return tg_program_create(&parts, allocator, error);
}

tg_tensor *ramp(int64_t count, int first, tg_device *device) {
    tg_tensor *host = tg_tensor_create(TG_F32, 1, &count, NULL, NULL, NULL);
    for (int i = 0; i < count; i++) ((float *)tg_tensor_data(host))[i] = (float)(first + i);
    if (!device) return host;
    tg_error error;
    tg_tensor *copy = tg_tensor_to_device(host, device, &error);
    ck_assert_msg(copy, "%s", error.message);
    tg_tensor_release(host);
    return copy;
}

void assert_ramp(const tg_tensor *tensor, int64_t count, int first) {
    tg_tensor *host = tg_tensor_to_host(tensor, NULL, NULL);
    ck_assert_int_eq(tg_tensor_element_count(host), count);
    int wrong = 0;
    for (int i = 0; i < count; i++) wrong += tg_tensor_get(host, i) != first + i;
    ck_assert_int_eq(wrong, 0);
    tg_tensor_release(host);
}

void feed(tg_context *context, tg_tensor *x) {
    tg_context_set_input(context, "x", x);
    tg_tensor_release(x);
}

tg_tensor *run(tg_context *context) {
    ck_assert_msg(tg_context_run(context) == TG_OK, "%s", tg_context_error(context));
    return tg_context_output(context, "y");
}

void assert_fails(tg_context *context, tg_status status, const char *message) {
    ck_assert_int_eq(tg_context_run(context), status);
    assert_contains(tg_context_error(context), message);
}

tg_program *program_by_hand(tg_entry_fn *entry, tg_experiments experiments, const tg_allocator *allocator,
                            tg_error *error) {
    static tg_device_code codes[1 << TG_EXPERIMENT_COUNT];
    codes[experiments] = add_code;
    codes[experiments].experiments = experiments;
    return try_program(&codes[experiments], entry, allocator, error);
}

tg_context *context_by_hand(tg_entry_fn *entry, tg_experiments experiments, const tg_context_options *options,
                            tg_device **out_device) {
    tg_error error;
    tg_program *program = program_by_hand(entry, experiments, NULL, &error);
    tg_context *context = program ? tg_context_create(program, options, &error) : NULL;
    ck_assert_msg(context, "%s", error.message);
    *out_device = tg_program_device(program);
    tg_program_release(program);
    return context;
}
