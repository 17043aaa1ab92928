/* The stand-in for the driver is the judge of every GPU test, so it is tested itself, on PTX written by hand: values
 * from the PTX manual, the tensor cores' layouts, and each fault and rule that it must enforce.
 * A real driver would answer some of these differently, or hang, so with one they are left out. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/cuda/written_ptx.h"

enum { NON_BLOCKING = 1 };

/* ---- Values ---- */

#define H(code) code "; cvt.u64.u16 %d0, %h0;"
#define R(code) code "; cvt.u64.u32 %d0, %r0;"
#define D(code) code ";"
#define P(code) code "; selp.b64 %d0, 1, 0, %p;"

static const struct {
    const char *code;
    uint64_t want;
} values[] = {
    {R("mul.hi.s32 %r0, -2, 3"), 0xffffffff},
    {D("mul.hi.u64 %d0, -1, -1"), 0xfffffffffffffffe},
    {D("mad.wide.s32 %d0, -2, 3, 1"), (uint64_t)-5},
    {H("mul.hi.u16 %h0, 0xffff, 0xffff"), 0xfffe},
    {H("add.s16 %h1, 0xffff, 3; shr.u16 %h0, %h1, 1"), 1},
    {R("div.s32 %r0, -7, 2"), (uint32_t)-3},
    {D("rem.s64 %d0, -7, 2"), (uint64_t)-1},
    {R("div.s32 %r0, 0x80000000, -1"), 0x80000000},
    {R("div.u32 %r0, 5, -1"), 0},
    {R("shl.b32 %r0, 1, 32"), 0},
    {D("shr.s64 %d0, -8, 200"), (uint64_t)-1},
    {H("abs.s16 %h0, -5"), 5},
    {R("bfe.s32 %r0, 0xf80, 7, 4"), 0xffffffff},
    {R("bfe.u32 %r0, 0xf0000000, 30, 8"), 3},
    {R("bfi.b32 %r0, 0x1ab, -1, 8, 8"), 0xffffabff},
    {R("prmt.b32 %r0, 0x83020100, 0x07060504, 0xb471"), 0xff040701},
    {R("shf.l.wrap.b32 %r0, 0x80000000, 1, 33"), 3},
    {R("shf.r.clamp.b32 %r0, 1, 2, 40"), 2},
    {R("clz.b64 %r0, 1"), 63},
    {R("popc.b32 %r0, -1"), 32},
    {R("brev.b32 %r0, 3"), 0xc0000000},
    {D("add.cc.u64 %d1, -1, 1; addc.u64 %d0, 1, 1"), 3},
    {R("sub.cc.u32 %r1, 0, 1; subc.u32 %r0, 5, 1"), 3},
    {D("mov.b32 {%h0, %h1}, 0x00020001; mov.b64 %d0, {%h1, %h0, %h0, %h1}"), 0x0002000100010002},
    {R("fma.rn.f32 %r0, 0f3F800001, 0f3F800001, 0fBF800002"), 0x28800000},
    {R("add.rn.f32 %r0, 0f7F800000, 0fFF800000"), 0x7fffffff},
    {R("add.rn.ftz.f32 %r0, 0f00000001, 0f00000001"), 0},
    {R("min.f32 %r0, 0f00000000, 0f80000000"), 0x80000000},
    {R("max.f32 %r0, 0f3F800000, 0f7FC00000"), 0x3f800000},
    {R("max.NaN.f32 %r0, 0f3F800000, 0f7FC00000"), 0x7fffffff},
    {R("copysign.f32 %r0, 0fBF800000, 0f40000000"), 0xc0000000},
    {R("mov.b32 %r1, 0x40003c00; add.rn.f16x2 %r0, %r1, %r1"), 0x44004000},
    {P("setp.neu.f32 %p, 0f7FC00000, 0f00000000"), 1},
    {P("setp.ne.f32 %p, 0f7FC00000, 0f00000000"), 0},
    {P("setp.lt.s16 %p, -1, 0"), 1},
    {P("setp.hs.u64 %q, -1, 0; setp.gt.and.s32 %q|%p, -1, 0, %q"), 1},
    {P("testp.subnormal.f32 %p, 0f00000001"), 1},
    {H("cvt.rn.f16.f32 %h0, 0f477FF000"), 0x7c00},
    {H("cvt.rz.f16.f32 %h0, 0f7F000000"), 0x7bff},
    {H("cvt.rn.f16.f32 %h0, 0f33000000"), 0},
    {H("cvt.rp.f16.f32 %h0, 0f00000001"), 1},
    {H("cvt.rn.f16.f64 %h0, 0d3FF0020000000001"), 0x3c01},
    {H("cvt.rn.bf16.f32 %h0, 0f3F818000"), 0x3f82},
    {R("cvt.rn.bf16x2.f32 %r0, 0f3F800000, 0f40000000"), 0x3f804000},
    {R("cvt.rna.tf32.f32 %r0, 0f3F801000"), 0x3f802000},
    {R("mov.b16 %h0, 0x8001; cvt.f32.f16 %r0, %h0"), 0xb3800000},
    {R("cvt.rn.f32.u64 %r0, 0x8000008000000001"), 0x5f000001},
    {R("cvt.rmi.f32.f32 %r0, 0fBF000000"), 0xbf800000},
    {R("cvt.rni.s32.f32 %r0, 0f40200000"), 2},
    {R("cvt.rzi.s32.f32 %r0, 0f4F000000"), 0x7fffffff},
    {R("cvt.rzi.u32.f32 %r0, 0fBF800000"), 0},
    {R("cvt.rzi.s32.f32 %r0, 0f7FC00000"), 0},
    {D("cvt.rzi.s64.f32 %d0, 0f7FC00000"), 0x8000000000000000},
    {D("mov.b64 %d1, 0x180; cvt.s64.s8 %d0, %d1"), (uint64_t)-128},
    {H("cvt.sat.u16.s32 %h0, 70000"), 0xffff},
    {D("ld.const.u16 %d0, [table+2]"), 8},
    {D(".local .align 4 .b8 depot[8]; mov.u64 %d1, depot; cvta.local.u64 %d1, %d1; st.u8 [%d1+5], 0xfe;"
       "ld.local.s8 %d0, [depot+5]"),
     (uint64_t)-2},
    {"mov.b64 %d0, 1; { .reg .b64 %d0; mov.b64 %d0, 2; }", 1},
    {"{ .param .b32 a; .param .b32 b; st.param.b32 [a], 3; call.uni (b), twice, (a); call.uni (a), twice, (b);"
     "ld.param.u32 %d0, [a]; }",
     12},
    {R("atom.global.max.s32 %r1, [%g], 4; atom.global.max.s32 %r0, [%g], -9"), 4},
    {R("ld.shared.b32 %r0, [%s]"), 0xffffffff},
    {R("mov.b32 %r0, %r9"), 0xffffffff},
};

START_TEST(instructions_give_the_manuals_values) {
    char body[512];
    uint32_t words[WORDS] = {0};
    snprintf(body, sizeof body, "%s st.global.b64 [%%g], %%d0;", values[_i].code);
    succeed(run(body, 1, words));
    uint64_t got = (uint64_t)words[1] << 32 | words[0];
    ck_assert_msg(got == values[_i].want, "%s gives 0x%llx", values[_i].code, (unsigned long long)got);
}
END_TEST

/* Of 64 threads, each of whose words starts as 100 + its number. */
static const struct {
    const char *code;
    uint32_t in_thread_1, in_thread_62;
} exchanges[] = {
    {"shfl.sync.bfly.b32 %r0, %t, 16, 31, -1;", 17, 46},
    {"shfl.sync.down.b32 %r0, %t, 2, 31, -1;", 3, 62},
    {"shfl.sync.up.b32 %r0|%p, %t, 2, 0, -1; @!%p mov.b32 %r0, 99;", 99, 60},
    {"shfl.sync.idx.b32 %r0, %t, 3, 0x181f, -1;", 3, 59},
    {"setp.lt.u32 %p, %t, 35; vote.sync.ballot.b32 %r0, !%p, -1;", 0, 0xfffffff8},
    {"setp.eq.u32 %p, %t, 40; vote.sync.any.pred %q, %p, -1; selp.b32 %r0, 1, 0, %q;", 0, 1},
    /* The lanes meet at a block that lies before one of their paths. */
    {"mov.b32 %r1, %t; and.b32 %r2, %t, 1; setp.eq.u32 %p, %r2, 1; @%p bra odd;"
     "join: shfl.sync.bfly.b32 %r0, %r1, 1, 31, -1; bra end; odd: add.u32 %r1, %r1, 100; bra join; end:",
     0, 163},
    {"mov.b32 %r0, 0; again: add.u32 %r0, %r0, 1; setp.le.u32 %p, %r0, %t; @%p bra again; bar.sync 0;", 2, 63},
    {"and.b32 %r1, %t, 1; targets: .branchtargets even, odd; brx.idx %r1, targets;"
     "odd: mov.b32 %r0, 5; bra end; even: mov.b32 %r0, 6; end:",
     5, 6},
    {"st.shared.b32 [%st], %t; bar.sync 0; xor.b32 %r1, %st, 128; ld.shared.b32 %r0, [%r1];", 33, 30},
    {"st.shared.b32 [%st], %t; bar.warp.sync -1; xor.b32 %r1, %st, 4; ld.shared.b32 %r0, [%r1];", 0, 63},
#define TWO_GROUPS                                                      \
    "cp.async.ca.shared.global [%st], [%gt], 4; cp.async.commit_group;" \
    "cp.async.ca.shared.global [%st+256], [%gt], 4, 0; cp.async.commit_group;"
    {TWO_GROUPS "cp.async.wait_group 1; ld.shared.b32 %r0, [%st];", 101, 162},
    {TWO_GROUPS "cp.async.wait_group 1; ld.shared.b32 %r0, [%st+256];", 0xffffffff, 0xffffffff},
    {TWO_GROUPS "cp.async.wait_all; ld.shared.b32 %r0, [%st+256];", 0, 0},
};

START_TEST(threads_exchange_values) {
    char body[512];
    uint32_t words[WORDS];
    for (int k = 0; k < WORDS; k++) words[k] = 100 + k;
    snprintf(body, sizeof body, "%s st.global.b32 [%%gt], %%r0;", exchanges[_i].code);
    succeed(run(body, 64, words));
    ck_assert_uint_eq(words[1], exchanges[_i].in_thread_1);
    ck_assert_uint_eq(words[62], exchanges[_i].in_thread_62);
}
END_TEST

/* ---- Layouts. Register r of lane l is word 32 r + l of the buffer. ---- */

#define LOAD(r, offset) "ld.global.b32 %r" #r ", [%gt+" #offset "];"
#define STORE(r, offset) "st.global.b32 [%gt+" #offset "], %r" #r ";"
#define LOAD_OPERANDS \
    LOAD(4, 0)        \
    LOAD(5, 128)      \
    LOAD(6, 256) LOAD(7, 384) LOAD(8, 512) LOAD(9, 640) LOAD(0, 768) LOAD(1, 896) LOAD(2, 1024) LOAD(3, 1152)
#define STORE_RESULTS STORE(0, 0) STORE(1, 128) STORE(2, 256) STORE(3, 384)

static const struct {
    const char *form;
    int count;
    bool transposes;
} matrix_loads[] = {
    {"x1.shared.b16 {%r0}", 1, false},
    {"x2.trans.shared.b16 {%r0, %r1}", 2, true},
    {"x4.shared.b16 {%r0, %r1, %r2, %r3}", 4, false},
    {"x4.trans.shared.b16 {%r0, %r1, %r2, %r3}", 4, true},
};

/* Shared memory counts up in halves, and lane l points at row 31 - l. */
START_TEST(ldmatrix_deals_rows_to_lanes) {
    char body[1024];
    uint32_t words[WORDS];
    for (uint32_t k = 0; k < WORDS; k++) words[k] = (2 * k + 1) << 16 | 2 * k;
    snprintf(body, sizeof body, "%s ldmatrix.sync.aligned.m8n8.%s, [%%r4]; %s",
             "mad.wide.u32 %d0, %t, 16, %g; mad.lo.u32 %r4, %t, 16, %s; cp.async.cg.shared.global [%r4], [%d0], 16;"
             "cp.async.wait_all; bar.sync 0; xor.b32 %r4, %t, 31; mad.lo.u32 %r4, %r4, 16, %s;",
             matrix_loads[_i].form, STORE_RESULTS);
    succeed(run(body, 32, words));
    for (int k = 0; k < 64 * matrix_loads[_i].count; k++) {
        int matrix = k / 64, lane = k / 2 % 32, half = k % 2, group = lane / 4, within = lane % 4 * 2 + half;
        int row = matrix_loads[_i].transposes ? within : group, column = matrix_loads[_i].transposes ? group : within;
        ck_assert_int_eq(words[k / 2] >> 16 * half & 0xffff, 8 * (31 - 8 * matrix - row) + column);
    }
}
END_TEST

typedef enum { F16, BF16, TF32 } element_type;

static const struct {
    const char *shape, *types, *operands;
    element_type type;
    int depth;
} products[] = {
    {"m16n8k8", "f16.f16", "{%r4, %r5}, {%r8}", F16, 8},
    {"m16n8k8", "bf16.bf16", "{%r4, %r5}, {%r8}", BF16, 8},
    {"m16n8k8", "tf32.tf32", "{%r4, %r5, %r6, %r7}, {%r8, %r9}", TF32, 8},
    {"m16n8k16", "f16.f16", "{%r4, %r5, %r6, %r7}, {%r8, %r9}", F16, 16},
    {"m16n8k16", "bf16.bf16", "{%r4, %r5, %r6, %r7}, {%r8, %r9}", BF16, 16},
};

static uint32_t bits_of(int x) {
    float value = (float)x;
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* Puts a positive integer at `k` in a row of A or a column of B. TF32 also gets low bits that must be ignored. */
static void place(uint32_t *first_register, int register_step, element_type type, int line, int k, int x) {
    int per_lane = type == TF32 ? 1 : 2;
    uint32_t bits = type == TF32   ? bits_of(x) | 0x1fff
                    : type == BF16 ? bits_of(x) >> 16
                                   : (bits_of(x) - 0x38000000) >> 13;
    first_register[32 * register_step * (k / (4 * per_lane)) + 4 * line + k / per_lane % 4] |= bits
                                                                                               << 16 * (k % per_lane);
}

static int a_at(int m, int k) { return 1 + (17 * m + 5 * k * k) % 251; }
static int b_at(int k, int n) { return 1 + (29 * k + 7 * n) % 241; }
static int accumulator_word(int m, int n) { return 32 * (m / 8 * 2 + n % 2) + m % 8 * 4 + n / 2; }

START_TEST(mma_multiplies_fragments) {
    char body[1024];
    uint32_t words[WORDS] = {0};
    for (int k = 0; k < products[_i].depth; k++) {
        for (int m = 0; m < 16; m++) place(words + 32 * (m / 8), 2, products[_i].type, m % 8, k, a_at(m, k));
        for (int n = 0; n < 8; n++) place(words + 32 * 4, 1, products[_i].type, n, k, b_at(k, n));
    }
    for (int e = 0; e < 16 * 8; e++) words[32 * 6 + accumulator_word(e / 8, e % 8)] = bits_of(e);
    snprintf(body, sizeof body,
             "%s mma.sync.aligned.%s.row.col.f32.%s.f32 {%%r0, %%r1, %%r2, %%r3}, %s, {%%r0, %%r1, %%r2, %%r3}; %s",
             LOAD_OPERANDS, products[_i].shape, products[_i].types, products[_i].operands, STORE_RESULTS);
    succeed(run(body, 32, words));
    for (int e = 0; e < 16 * 8; e++) {
        int want = e;
        for (int k = 0; k < products[_i].depth; k++) want += a_at(e / 8, k) * b_at(k, e % 8);
        ck_assert_uint_eq(words[accumulator_word(e / 8, e % 8)], bits_of(want));
    }
}
END_TEST

/* ---- Faults ---- */

static const struct {
    const char *code;
    int error;
} faults[] = {
    {"ld.global.b32 %r0, [%gt+3844];", ILLEGAL_ADDRESS},
    {"st.global.b8 [%gt+-1], 0;", ILLEGAL_ADDRESS},
    {"mov.b64 %d0, 0; ld.b32 %r0, [%d0];", ILLEGAL_ADDRESS},
    {"ld.shared.b32 %r0, [%st+772];", ILLEGAL_ADDRESS},
    {"ld.shared.b32 %r0, [%g];", ILLEGAL_ADDRESS},
    {".shared .b32 word; ld.shared.b32 %r0, [word+4];", ILLEGAL_ADDRESS},
    {".local .b32 word; ld.local.b32 %r0, [word+16];", ILLEGAL_ADDRESS},
    {"ld.const.u16 %h0, [table+6];", ILLEGAL_ADDRESS},
    {"cp.async.ca.shared.global [%st], [%g+4096], 4;", ILLEGAL_ADDRESS},
    {"ld.global.b32 %r0, [%gt+2];", MISALIGNED},
    {"ld.global.v4.b32 {%r0, %r1, %r2, %r3}, [%g+8];", MISALIGNED},
    {"ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r0}, [%st];", MISALIGNED},
    {"setp.eq.u32 %p, %t, 40; @%p ret; bar.sync 0;", LAUNCH_FAILED},
    {"setp.lt.u32 %p, %t, 32; @%p bra other; bar.sync 0; ret; other: bar.sync 0;", LAUNCH_FAILED},
    {"setp.eq.u32 %p, %t, 40; @!%p shfl.sync.bfly.b32 %r0, %t, 1, 31, -1;", LAUNCH_FAILED},
    {"shfl.sync.bfly.b32 %r0, %t, 1, 31, 0xffff;", LAUNCH_FAILED},
    {"st.shared.b32 [%s], %t;", LAUNCH_FAILED},
    {"st.shared.b32 [%st], %t; ld.shared.b8 %r0, [%st+7];", LAUNCH_FAILED},
    {"ld.shared.b32 %r0, [%s]; setp.eq.u32 %p, %t, 63; @%p st.shared.b32 [%s], %t;", LAUNCH_FAILED},
    {"st.shared.b32 [%st], %t; bar.warp.sync -1; ld.shared.b32 %r0, [%s];", LAUNCH_FAILED},
    {"cp.async.ca.shared.global [%st], [%gt], 4; bar.sync 0; cp.async.wait_all; ld.shared.b32 %r0, [%s];",
     LAUNCH_FAILED},
    {"trap;", LAUNCH_FAILED},
};

START_TEST(faults_are_caught_and_stick) {
    uint32_t words[WORDS] = {0};
    expect_result(run(faults[_i].code, 64, words), faults[_i].error);
    expect_result(cu.cuMemAlloc_v2(&buffer, 1), faults[_i].error);
}
END_TEST

static const struct {
    const char *target, *code, *log;
} refusals[] = {
    {"sm_75", "frobnicate.b32 %r0, %r1;", "line 12: unknown instruction 'frobnicate.b32'"},
    {"sm_75", "add.sat.s32 %r0, %r1, %r2;", "unknown instruction"},
    {"sm_75", "add.s32 %r0, %d1, %r2;", "operands do not suit"},
    {"sm_75", "mov.b32 %r16, 0;", "unknown name '%r16'"},
    {"sm_75", "cp.async.wait_all;", "requires .target sm_80"},
    {"sm_75", "call expf;", "unresolved function 'expf'"},
    {"sm_80", "", "does not run on sm_75"},
};

START_TEST(bad_modules_are_refused) {
    start("75");
    expect_result(load(refusals[_i].target, "", refusals[_i].code), INVALID_PTX);
    assert_contains(error_log, refusals[_i].log);
}
END_TEST

/* ---- The driver's rules ---- */

START_TEST(calls_need_initialisation_and_a_context) {
    int count;
    *(void **)&cu.cuDeviceGetCount = driver_symbol("cuDeviceGetCount");
    expect_result(cu.cuDeviceGetCount(&count), NOT_INITIALIZED);
    load_driver();
    expect_result(cu.cuMemAlloc_v2(&buffer, 1), INVALID_CONTEXT);
}
END_TEST

START_TEST(launches_have_limits) {
    start("86");
    expect_result(launch(compile(".reqntid 64", ""), 1, 32, 0, NULL), INVALID_VALUE);
    expect_result(launch(compile(".maxntid 64, 1, 1", ""), 1, 65, 0, NULL), INVALID_VALUE);
    tg_cu_handle function = compile("", "");
    expect_result(launch(function, 0, 1, 0, NULL), INVALID_VALUE);
    expect_result(launch(function, 1, 1025, 0, NULL), INVALID_VALUE);
    expect_result(launch(function, 1, 1, (48 << 10) + 1, NULL), INVALID_VALUE);
    expect_result(cu.cuFuncSetAttribute(function, TG_CU_MAX_DYNAMIC_SHARED_BYTES, (99 << 10) + 1), INVALID_VALUE);
    succeed(cu.cuFuncSetAttribute(function, TG_CU_MAX_DYNAMIC_SHARED_BYTES, 99 << 10));
    succeed(launch(function, 1, 1024, 99 << 10, NULL));
    expect_result(launch(function, 1, 1, 0, error_log), INVALID_HANDLE);
    succeed(cu.cuModuleUnload(module));
    expect_result(launch(function, 1, 1, 0, NULL), INVALID_HANDLE);
}
END_TEST

START_TEST(memory_is_limited_and_counted) {
    tg_standin_count_fn *count;
    *(void **)&count = driver_symbol(TG_STANDIN_COUNT);
    setenv("TENGRA_STANDIN_MEMORY", "5000", true);
    start("80");
    tg_cu_address other;
    expect_result(cu.cuMemAlloc_v2(&other, 0), INVALID_VALUE);
    expect_result(cu.cuMemAlloc_v2(&other, 1000), TG_CU_OUT_OF_MEMORY);
    expect_result(cu.cuMemcpyHtoDAsync_v2(buffer + BUFFER_BYTES - 2, "abc", 3, NULL), INVALID_VALUE);
    succeed(cu.cuMemcpyHtoDAsync_v2(buffer, "abc", 3, NULL));
    ck_assert(count().live_allocations == 1 && count().bytes_uploaded == 3);
    succeed(cu.cuMemFree_v2(buffer));
    expect_result(cu.cuMemFree_v2(buffer), INVALID_VALUE);
    ck_assert_int_eq(count().live_allocations, 0);
    succeed(launch(compile("", "ld.global.b32 %r0, [%g];"), 1, 1, 0, NULL));
    expect_result(cu.cuStreamSynchronize(NULL), ILLEGAL_ADDRESS);
}
END_TEST

static uint32_t first_word(tg_cu_handle stream) {
    uint32_t word = 0;
    succeed(cu.cuMemcpyDtoHAsync_v2(&word, buffer, sizeof word, stream));
    ck_assert_uint_eq(word, 0);
    succeed(cu.cuStreamSynchronize(stream));
    return word;
}

START_TEST(streams_run_only_what_is_awaited) {
    tg_cu_handle writer, reader, event;
    uint32_t word = 7;
    float milliseconds;
    start("80");
    succeed(cu.cuStreamCreate(&writer, 0));
    succeed(cu.cuStreamCreate(&reader, NON_BLOCKING));
    succeed(cu.cuEventCreate(&event, 0));
    succeed(cu.cuMemcpyHtoDAsync_v2(buffer, &word, sizeof word, writer));
    succeed(cu.cuEventRecord(event, writer));
    word = 8;
    succeed(cu.cuMemcpyHtoDAsync_v2(buffer, &word, sizeof word, writer));
    expect_result(cu.cuEventElapsedTime(&milliseconds, event, event), NOT_READY);
    ck_assert_uint_eq(first_word(reader), 0xffffffff);
    succeed(cu.cuStreamWaitEvent(reader, event, 0));
    ck_assert_uint_eq(first_word(reader), 7);
    ck_assert_uint_eq(first_word(NULL), 8);
}
END_TEST

START_TEST(locked_memory_is_read_when_the_stream_comes_to_it) {
    void *locked;
    start("80");
    succeed(cu.cuMemHostAlloc(&locked, sizeof(uint32_t), 0));
    *(uint32_t *)locked = 7;
    succeed(cu.cuMemcpyHtoDAsync_v2(buffer, locked, sizeof(uint32_t), NULL));
    *(uint32_t *)locked = 8;
    ck_assert_uint_eq(first_word(NULL), 8);
    expect_result(cu.cuMemcpyHtoDAsync_v2(buffer, locked, sizeof(uint32_t) + 1, NULL), INVALID_VALUE);
    expect_result(cu.cuMemHostGetDevicePointer_v2(&buffer, locked, 0), INVALID_VALUE);
}
END_TEST

START_TEST(a_graph_keeps_only_the_order_that_it_is_given) {
    bool is_chained = _i;
    tg_cu_handle graph, executable, nodes[2];
    start("80");
    succeed(cu.cuGraphCreate(&graph, 0));
    tg_cu_kernel_node node = {.grid = {1, 1, 1}, .block = {1, 1, 1}, .parameters = (void *[]){&buffer}};
    for (int i = 0; i < 2; i++) {
        node.function = compile("", i ? "st.global.b32 [%g], 2;" : "st.global.b32 [%g], 1;");
        succeed(cu.cuGraphAddKernelNode(&nodes[i], graph, nodes, i && is_chained, &node));
    }
    succeed(cu.cuGraphInstantiateWithFlags(&executable, graph, 0));
    succeed(cu.cuGraphLaunch(executable, NULL));
    succeed(cu.cuGraphExecKernelNodeSetParams(executable, nodes[0], &node));
    ck_assert_uint_eq(first_word(NULL), is_chained ? 2 : 1);
    succeed(cu.cuGraphDestroy(graph));
    expect_result(cu.cuGraphExecKernelNodeSetParams(executable, nodes[0], &node), INVALID_VALUE);
    succeed(cu.cuGraphLaunch(executable, NULL));
    ck_assert_uint_eq(first_word(NULL), 2);
}
END_TEST

START_TEST(the_driver_loads) { load_driver(); }
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, the_driver_loads);
    if (!driver_symbol(TG_STANDIN_COUNT)) return;
    tcase_add_loop_test(tests, instructions_give_the_manuals_values, 0, ROWS(values));
    tcase_add_loop_test(tests, threads_exchange_values, 0, ROWS(exchanges));
    tcase_add_loop_test(tests, ldmatrix_deals_rows_to_lanes, 0, ROWS(matrix_loads));
    tcase_add_loop_test(tests, mma_multiplies_fragments, 0, ROWS(products));
    tcase_add_loop_test(tests, faults_are_caught_and_stick, 0, ROWS(faults));
    tcase_add_loop_test(tests, bad_modules_are_refused, 0, ROWS(refusals));
    tcase_add_test(tests, calls_need_initialisation_and_a_context);
    tcase_add_test(tests, launches_have_limits);
    tcase_add_test(tests, memory_is_limited_and_counted);
    tcase_add_test(tests, streams_run_only_what_is_awaited);
    tcase_add_test(tests, locked_memory_is_read_when_the_stream_comes_to_it);
    tcase_add_loop_test(tests, a_graph_keeps_only_the_order_that_it_is_given, 0, 2);
}
