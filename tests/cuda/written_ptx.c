#include "tests/cuda/written_ptx.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

tg_driver cu;
tg_cu_address buffer;
tg_cu_handle module;
char error_log[LOG_BYTES];
static FILE *complaints;

void *driver_symbol(const char *name) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    return library ? dlsym(library, name) : NULL;
}

void load_driver(void) {
    tg_error error;
    ck_assert_msg(tg_driver_load(&cu, &error) == TG_OK, "%s", error.message);
}

void start(const char *sm) {
    tg_cu_handle context;
    setenv("TENGRA_STANDIN_SM", sm, true);
    unsetenv("TENGRA_STANDIN_RACES");
    load_driver();
    succeed(cu.cuDevicePrimaryCtxRetain(&context, 0));
    succeed(cu.cuCtxPushCurrent_v2(context));
    succeed(cu.cuMemAlloc_v2(&buffer, BUFFER_BYTES));
}

int load_text(const char *ptx) {
    int options[] = {TG_CU_JIT_ERROR_LOG, TG_CU_JIT_ERROR_LOG_BYTES};
    return cu.cuModuleLoadDataEx(&module, ptx, 2, options, (void *[]){error_log, (void *)sizeof error_log});
}

int load(const char *target, const char *tuning, const char *body) {
    char text[4096];
    snprintf(
        text, sizeof text,
        ".version 8.0\n.target %s\n.address_size 64\n"
        ".extern .shared .align 16 .b8 dynamic[];\n"
        ".const .align 2 .u16 table[3] = {7, 8};\n"
        ".func (.param .b32 y) twice(.param .b32 x) {\n"
        "  .reg .b32 %%x; mov.b32 %%x, x; ld.local.b32 %%x, [%%x];"
        " add.s32 %%x, %%x, %%x; st.param.b32 [y], %%x; ret; }\n"
        ".visible .entry k(.param .u64 out) %s {\n"
        "  .reg .pred %%p, %%q; .reg .b16 %%h<4>; .reg .b32 %%r<16>, %%t, %%s, %%st; .reg .b64 %%d<4>, %%g, %%gt;\n"
        "  ld.param.u64 %%g, [out]; mov.u32 %%s, dynamic; mov.u32 %%t, %%tid.x;\n"
        "  mad.wide.u32 %%gt, %%t, 4, %%g; mad.lo.u32 %%st, %%t, 4, %%s;\n"
        "  %s\n  ret;\n}\n",
        target, tuning, body);
    return load_text(text);
}

tg_cu_handle compile(const char *tuning, const char *body) {
    tg_cu_handle function;
    ck_assert_msg(!load("sm_80", tuning, body), "%s", error_log);
    succeed(cu.cuModuleGetFunction(&function, module, "k"));
    return function;
}

int launch(tg_cu_handle function, unsigned blocks, unsigned threads, unsigned shared_bytes, tg_cu_handle stream) {
    return cu.cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, shared_bytes, stream, (void *[]){&buffer}, NULL);
}

int run_blocks(const char *body, unsigned blocks, unsigned threads, uint32_t *words) {
    start("80");
    succeed(cu.cuMemcpyHtoDAsync_v2(buffer, words, BUFFER_BYTES, NULL));
    succeed(launch(compile("", body), blocks, threads, SHARED_BYTES, NULL));
    succeed(cu.cuMemcpyDtoHAsync_v2(words, buffer, BUFFER_BYTES, NULL));
    return cu.cuStreamSynchronize(NULL);
}

void listen_for_complaints(void) {
    complaints = tmpfile();
    ck_assert(complaints && dup2(fileno(complaints), STDERR_FILENO) >= 0);
}

void expect_complaint(int outcome, const char *complaint) {
    char text[2048] = {0};
    ck_assert_int_ge(pread(fileno(complaints), text, sizeof text - 1, 0), 0);
    ck_assert_msg(!outcome == !complaint, "the result is %d: %s", outcome, text);
    if (complaint) assert_contains(text, complaint);
}
