/* The stand-in's model of Hopper: tensor maps, wgmma's layouts, and each mistake of timing that it must catch. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/cuda/written_ptx.h"

enum { U16 = 1, F32 = 7, TF32 = 11 };
enum { BIG_BYTES = 32 << 10, BIG_WORDS = BIG_BYTES / 4, MOST_SHARED_BYTES = 227 << 10 };

static tg_cu_tensor_map map;
static tg_cu_address big;
static union {
    uint32_t words[BIG_WORDS];
    uint16_t halves[2 * BIG_WORDS];
    float floats[BIG_WORDS];
} data;

static void start_hopper(void) {
    start("90");
    succeed(cu.cuMemAlloc_v2(&big, BIG_BYTES));
}

/* As load(), with `data` in %g and the map in %m. %first is thread 0, and %second the second warpgroup. Two mbarriers
 * that count to 1 lie at %full and %empty. */
static int run_hopper(const char *body, unsigned threads) {
    static char text[8192];
    snprintf(text, sizeof text,
             ".version 8.0\n.target sm_90a\n.address_size 64\n.extern .shared .align 1024 .b8 dynamic[];\n"
             ".visible .entry k(.param .u64 out, .param .align 64 .b8 map[128]) .maxntid 384 .minnctapersm 1 {\n"
             ".reg .pred %%p, %%first, %%second; .reg .b32 %%r<16>, %%f<64>, %%t, %%s, %%st, %%full, %%empty;\n"
             ".reg .b64 %%d<4>, %%g, %%gt, %%m;\n"
             "ld.param.u64 %%g, [out]; mov.b64 %%m, map; cvta.param.u64 %%m, %%m; mov.u32 %%s, dynamic;\n"
             "mov.u32 %%t, %%tid.x; mad.wide.u32 %%gt, %%t, 4, %%g; mad.lo.u32 %%st, %%t, 4, %%s;\n"
             "setp.eq.u32 %%first, %%t, 0; setp.ge.u32 %%second, %%t, 128;\n"
             "add.u32 %%full, %%s, %d; add.u32 %%empty, %%full, 8;\n"
             "@%%first mbarrier.init.shared.b64 [%%full], 1; @%%first mbarrier.init.shared.b64 [%%empty], 1;\n"
             "fence.mbarrier_init.release.cluster; bar.sync 0;\n%s\nret;\n}\n",
             MOST_SHARED_BYTES - 16, body);
    tg_cu_handle function;
    ck_assert_msg(!load_text(text), "%s", error_log);
    succeed(cu.cuModuleGetFunction(&function, module, "k"));
    succeed(cu.cuFuncSetAttribute(function, TG_CU_MAX_DYNAMIC_SHARED_BYTES, MOST_SHARED_BYTES));
    succeed(cu.cuMemcpyHtoDAsync_v2(big, &data, BIG_BYTES, NULL));
    succeed(cu.cuLaunchKernel(function, 1, 1, 1, threads, 1, 1, MOST_SHARED_BYTES, NULL, (void *[]){&big, &map}, NULL));
    succeed(cu.cuMemcpyDtoHAsync_v2(&data, big, BIG_BYTES, NULL));
    return cu.cuStreamSynchronize(NULL);
}

#define WAIT(barrier, parity) \
    "{ .reg .pred p; again: mbarrier.try_wait.parity.shared::cta.b64 p, [" barrier "], " #parity "; @!p bra again; }"
#define EXPECT(bytes) "@%first mbarrier.arrive.expect_tx.shared::cta.b64 _, [%full], " #bytes ";"
#define LOADING ".shared::cluster.global.mbarrier::complete_tx::bytes "
#define STORING ".global.shared::cta.bulk_group "
#define LOAD_RANGE(offset, bytes) "@%first cp.async.bulk" LOADING "[%s+" #offset "], [%g], " #bytes ", [%full];"
#define STORE_RANGE(bytes) "@%first cp.async.bulk" STORING "[%g+16384], [%s], " #bytes "; cp.async.bulk.commit_group;"
#define AWAIT_STORES "cp.async.bulk.wait_group.read 0;"
#define PROXY_FENCE "fence.proxy.async.shared::cta;"
#define SYNC "bar.sync 0;"

/* ---- Tensor maps ---- */

typedef struct {
    int type;
    unsigned rank, offset;
    uint64_t sizes[5], strides[4];
    unsigned box[5], steps[5];
    int swizzle;
} layout;

static int encode(const layout *l) {
    return cu.cuTensorMapEncodeTiled(&map, l->type, l->rank, (void *)(uintptr_t)(big + l->offset), l->sizes, l->strides,
                                     l->box, l->steps, TG_CU_NOT_INTERLEAVED, l->swizzle, 0, TG_CU_FILL_ZEROS);
}

START_TEST(bad_tensor_maps_are_refused) {
    static const layout bad[] = {
        {U16, 0, 0, {64, 8}, {128}, {64, 8}, {1, 1}, 3},   {U16, 6, 0, {64, 8}, {128}, {64, 8}, {1, 1}, 3},
        {U16, 2, 8, {64, 8}, {128}, {64, 8}, {1, 1}, 3},   {U16, 2, 0, {64, 0}, {128}, {64, 8}, {1, 1}, 3},
        {U16, 2, 0, {64, 8}, {136}, {64, 8}, {1, 1}, 3},   {U16, 2, 0, {64, 8}, {1ull << 40}, {64, 8}, {1, 1}, 3},
        {U16, 2, 0, {64, 8}, {128}, {64, 257}, {1, 1}, 3}, {U16, 2, 0, {64, 8}, {128}, {4, 8}, {1, 1}, 0},
        {F32, 2, 0, {64, 8}, {256}, {64, 8}, {1, 1}, 3},   {U16, 2, 0, {64, 8}, {128}, {64, 8}, {1, 0}, 3},
        {U16, 2, 0, {64, 8}, {128}, {64, 8}, {1, 9}, 3},   {99, 2, 0, {64, 8}, {128}, {64, 8}, {1, 1}, 3},
    };
    start_hopper();
    for (int n = 0; n < ROWS(bad); n++) ck_assert_msg(encode(&bad[n]) == INVALID_VALUE, "row %d is accepted", n);
    expect_result(encode(&(layout){U16, 2, 0, {64, 8}, {128}, {32, 8}, {1, 1}, 3}), NOT_SUPPORTED);
}
END_TEST

/* The box hangs over the start of one axis and the ends of two, and takes every other place along the last. */
START_TEST(a_box_is_swizzled_and_filled_with_zeros) {
    start_hopper();
    for (int k = 0; k < 8192; k++) data.halves[k] = k + 1;
    succeed(encode(&(layout){U16, 3, 0, {50, 6, 9}, {112, 672}, {64, 8, 4}, {1, 1, 2}, 3}));
    succeed(run_hopper("prefetch.tensormap [%m];" EXPECT(2048) "@%first cp.async.bulk.tensor.3d" LOADING
                                                               "[%s], [%m, {8, -1, 5}], [%full];" WAIT("%full", 0)
                                                                   STORE_RANGE(2048) AWAIT_STORES,
                       32));
    for (int row = 0; row < 16; row++)
        for (int column = 0; column < 64; column++) {
            int x = 8 + column, y = row % 8 - 1, z = 5 + row / 8 * 2;
            ck_assert_int_eq(data.halves[8192 + 64 * row + (column ^ row % 8 * 8)],
                             x < 50 && y >= 0 && y < 6 ? 1 + x + 56 * y + 336 * z : 0);
        }
}
END_TEST

START_TEST(a_store_is_clipped) {
    start_hopper();
    memset(&data, 0, sizeof data);
    succeed(encode(&(layout){F32, 5, 0, {6, 3, 1, 1, 2}, {32, 96, 96, 96}, {4, 8, 1, 1, 1}, {1, 1, 1, 1, 1}, 0}));
    succeed(run_hopper("add.u32 %r0, %t, 1; st.shared.b32 [%st], %r0;" PROXY_FENCE SYNC
                       "@%first cp.async.bulk.tensor.5d" STORING
                       "[%m, {4, 1, 0, 0, 1}], [%s]; cp.async.bulk.commit_group;" AWAIT_STORES,
                       32));
    const uint32_t want[128] = {[36] = 1, 2, [44] = 5, 6};
    ck_assert_mem_eq(data.words, want, sizeof want);
}
END_TEST

START_TEST(a_tf32_map_rounds) {
    start_hopper();
    data.words[0] = 0x3f801001, data.words[1] = 0x3f800fff;
    succeed(encode(&(layout){TF32, 1, 0, {4}, {0}, {4}, {1}, 0}));
    succeed(run_hopper(EXPECT(16) "@%first cp.async.bulk.tensor.1d" LOADING "[%s], [%m, {0}], [%full];" WAIT("%full", 0)
                           STORE_RANGE(16) AWAIT_STORES,
                       32));
    ck_assert(data.words[4096] == 0x3f802000 && data.words[4097] == 0x3f800000);
}
END_TEST

/* ---- Layouts, of a product of 64 rows by 80 columns ---- */

/* The steps in bytes of the canonical layouts in the PTX manual: within 8 lines or depths, and between such groups. */
typedef struct {
    bool transposed;
    int span, leading, stride;
} matrix;

enum { COLUMNS = 80, B_START = 4096, IN_REGISTERS = 0 };

static const struct {
    const char *types;
    matrix a, b;
} products[] = {
    {"k16.f32.bf16.bf16", {false, 64, 16, 512}, {true, 128, 4096, 1024}},
    {"k16.f32.f16.f16", {true, 128, 16, 2048}, {false, 64, 16, 512}},
    {"k16.f32.bf16.bf16", {true, 16, 128, 256}, {false, 16, 128, 256}},
    {"k16.f32.f16.f16", {.span = IN_REGISTERS}, {true, 32, 512, 256}},
    {"k8.f32.tf32.tf32", {false, 32, 16, 256}, {false, 128, 16, 1024}},
    {"k8.f32.tf32.tf32", {.span = IN_REGISTERS}, {false, 16, 2048, 128}},
};

static int offset_in(matrix m, int line, int k, int size) {
    if (m.span == IN_REGISTERS) {
        int thread = line / 16 * 32 + line % 8 * 4 + k * size % 16 / 4;
        return 512 * (k * size / 16 * 2 + line / 8 % 2) + 4 * thread + k * size % 4;
    }
    int at, lines_across = m.span / size;
    if (m.span == 16)
        at = line / 8 * m.stride + (m.transposed ? line % 8 * 2 + k % 8 * 16 + k / 8 * m.leading
                                                 : line % 8 * 16 + k * size % 16 + k * size / 16 * m.leading);
    else if (m.transposed)
        at = line % lines_across * size + line / lines_across * m.leading + k % 8 * m.span + k / 8 * m.stride;
    else
        at = line % 8 * m.span + line / 8 * m.stride + k * size;
    return at ^ at / 128 % (m.span / 16) * 16;
}

static void put(const char *types, int offset, int x) {
    union {
        float value;
        uint32_t bits;
    } f = {(float)x};
    if (strstr(types, "tf32"))
        data.words[offset / 4] = f.bits | 0x1fff;
    else
        data.halves[offset / 2] = strstr(types, "bf16") ? f.bits >> 16 : (f.bits - 0x38000000) >> 13;
}

static unsigned long long descriptor(matrix m) {
    unsigned long long mode = m.span == 128 ? 1 : m.span == 64 ? 2 : m.span == 32 ? 3 : 0;
    return mode << 62 | (unsigned long long)m.stride / 16 << 32 | (unsigned long long)m.leading / 16 << 16;
}

static int a_at(int m, int k) { return 1 + (17 * m + 5 * k * k) % 251; }
static int b_at(int k, int n) { return 1 + (29 * k + 7 * n) % 241; }

#define FILL EXPECT(16384) LOAD_RANGE(0, 16384) WAIT("%full", 0)
#define START_OF_SHARED "shr.u32 %r0, %s, 4; cvt.u64.u32 %d0, %r0;"

/* Twice, first in place of the accumulators' poison and then added to that. */
static void write_product(char *end, const char *types, matrix a, matrix b) {
    end += sprintf(end, "%s add.u64 %%d1, %%d0, %llu; add.u64 %%d2, %%d0, %llu;", FILL START_OF_SHARED, descriptor(a),
                   descriptor(b) + B_START / 16);
    for (int r = 0; r < 4; r++) end += sprintf(end, "ld.shared.b32 %%r%d, [%%st+%d];", r, 512 * r);
    end += sprintf(end, "wgmma.fence.sync.aligned;");
    for (int adds = 0; adds < 2; adds++) {
        end += sprintf(end, "setp.ne.u32 %%p, %d, 0; wgmma.mma_async.sync.aligned.m64n%d%s ", adds, COLUMNS, types);
        for (int r = 0; r < COLUMNS / 2; r++) end += sprintf(end, "%c%%f%d", r ? ',' : '{', r);
        end += sprintf(end, "}, %s, %%d2, %%p, 1, 1", a.span ? "%d1" : "{%r0, %r1, %r2, %r3}");
        if (!strstr(types, "tf32") && a.span) end += sprintf(end, ", %d", a.transposed);
        if (!strstr(types, "tf32")) end += sprintf(end, ", %d", b.transposed);
        end += sprintf(end, ";");
    }
    end += sprintf(end, "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;");
    for (int r = 0; r < COLUMNS / 2; r++) end += sprintf(end, "st.global.b32 [%%gt+%d], %%f%d;", 512 * r, r);
}

START_TEST(wgmma_reads_each_layout) {
    char body[4096];
    const char *types = products[_i].types;
    int size = strstr(types, "tf32") ? 4 : 2, depth = 32 / size;
    memset(&data, 0xff, sizeof data);
    for (int k = 0; k < depth; k++) {
        for (int m = 0; m < 64; m++) put(types, offset_in(products[_i].a, m, k, size), a_at(m, k));
        for (int n = 0; n < COLUMNS; n++) put(types, B_START + offset_in(products[_i].b, n, k, size), b_at(k, n));
    }
    write_product(body, types, products[_i].a, products[_i].b);
    start_hopper();
    succeed(run_hopper(body, 128));
    for (int m = 0; m < 64; m++)
        for (int n = 0; n < COLUMNS; n++) {
            int want = 0, thread = m / 16 * 32 + m % 8 * 4 + n % 8 / 2;
            for (int k = 0; k < depth; k++) want += 2 * a_at(m, k) * b_at(k, n);
            float got = data.floats[128 * (n / 8 * 4 + m / 8 % 2 * 2 + n % 2) + thread];
            if (got != (float)want) ck_abort_msg("[%d,%d] is %g, not %d", m, n, (double)got, want);
        }
}
END_TEST

START_TEST(stmatrix_undoes_ldmatrix) {
    start_hopper();
    for (int k = 0; k < 256; k++) data.halves[k] = k;
    succeed(run_hopper(
        FILL "mad.lo.u32 %r4, %t, 16, %s;"
             "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%r0, %r1, %r2, %r3}, [%r4];" SYNC
             "stmatrix.sync.aligned.m8n8.x2.shared.b16 [%r4+256], {%r0, %r1};"
             "stmatrix.sync.aligned.m8n8.x2.trans.shared.b16 [%r4], {%r2, %r3};" PROXY_FENCE SYNC STORE_RANGE(512)
                 AWAIT_STORES,
        32));
    for (int k = 0; k < 128; k++) {
        ck_assert_int_eq(data.halves[8192 + k], 128 + k / 64 * 64 + k % 8 * 8 + k / 8 % 8);
        ck_assert_int_eq(data.halves[8192 + 128 + k], k);
    }
}
END_TEST

/* ---- Timing, with two warpgroups. Each mistake follows the sound code that it spoils. ---- */

#define READ "ld.shared.b32 %r0, [%st];"
#define WRITE "st.shared.b32 [%st], %t;"
#define READ_OTHER "xor.b32 %r1, %st, 512; ld.shared.b32 %r0, [%r1];"
#define ROLES(first, second) "@%second bra other;" first "ret; other:" second
#define ARM START_OF_SHARED "or.b64 %d0, %d0, 0x4000004000010000; setp.ne.u32 %p, 0, 0;"
#define FENCE "wgmma.fence.sync.aligned;"
#define WGMMA(a) "wgmma.mma_async.sync.aligned.m64n8k8.f32.tf32.tf32 {%f0, %f1, %f2, %f3}, " a ", %d0, %p, 1, 1;"
#define COMMIT "wgmma.commit_group.sync.aligned;"
#define PRODUCT ARM FENCE WGMMA("%d0") COMMIT
#define FINISH(latest) "wgmma.wait_group.sync.aligned " #latest ";"
#define USE "st.global.b32 [%gt+16384], %f0;"
#define FREE "setp.eq.u32 %p, %t, 128; @%p mbarrier.arrive.shared::cta.b64 _, [%empty];"
#define FILL_TWICE EXPECT(8192) LOAD_RANGE(0, 8192) WAIT("%empty", 0) EXPECT(8192) LOAD_RANGE(0, 8192) WAIT("%full", 1)
#define COPY "cp.async.ca.shared.global [%st], [%gt], 4;"
#define COPY_AND_SIGNAL                                                                                   \
    "@%first mbarrier.inval.shared.b64 [%full]; @%first mbarrier.init.shared.b64 [%full], 256;" SYNC COPY \
    "cp.async.mbarrier.arrive.noinc.shared.b64 [%full];"
#define REGISTERS(less, more) \
    ROLES("setmaxnreg.dec.sync.aligned.u32 " #less ";", "setmaxnreg.inc.sync.aligned.u32 " #more ";")

static const struct {
    const char *code, *complaint;
} timings[] = {
    {FILL READ, NULL},
    {EXPECT(1024) LOAD_RANGE(0, 1024) SYNC READ WAIT("%full", 0), "the copy at PTX line 14 may still be writing"},
    {EXPECT(1024) LOAD_RANGE(0, 1024), "no thread has waited"},
    {EXPECT(1040) LOAD_RANGE(0, 1024) WAIT("%full", 0), "lacks 0 arrivals and 16 bytes"},
    {EXPECT(512) LOAD_RANGE(0, 512) LOAD_RANGE(512, 512) WAIT("%full", 0), "too few arrivals or bytes"},
    {"@%first st.shared.b32 [%full], 0;" SYNC WAIT("%full", 1), "no initialised mbarrier"},
    {"@%first mbarrier.init.shared.b64 [%s], 1;" WAIT("%s", 1), "race"},
    {"@%first mbarrier.init.shared.b64 [%s], 1; mov.b32 %full, %s;" LOAD_RANGE(128, 16), "no fence.mbarrier_init"},
    {ROLES(FILL_TWICE, WAIT("%full", 0) PRODUCT FINISH(0) FREE USE), NULL},
    {ROLES(FILL_TWICE, WAIT("%full", 0) PRODUCT FINISH(1) FREE FINISH(0)), "the wgmma at PTX line 14 may still be"},
    {ROLES(FILL_TWICE, WAIT("%full", 0) READ "bar.sync 1, 128;" FREE), NULL},
    {ROLES(FILL_TWICE, WAIT("%full", 0) READ FREE), "may still be reading"},
    {PRODUCT "mov.b32 %f4, %f0;" FINISH(0) "mov.b32 %f0, %f4;" USE, NULL},
    {PRODUCT "mov.b32 %f4, %f0; add.f32 %f4, %f4, %f4;" FINISH(0), "touches an accumulator"},
    {ARM FENCE WGMMA("%d0") FINISH(0) USE, "touches an accumulator"},
    {PRODUCT, "wgmma is pending"},
    {ARM WGMMA("%d0") COMMIT FINISH(0), "no wgmma.fence"},
    {ARM FENCE READ WGMMA("{%r0, %r0, %r0, %r0}") COMMIT FINISH(0), "last use of its A registers"},
    {ARM READ FENCE WGMMA("{%r0, %r0, %r0, %r0}") COMMIT READ FINISH(0), "overwrites an A register"},
    {WRITE PROXY_FENCE SYNC PRODUCT FINISH(0), NULL},
    {WRITE SYNC PRODUCT FINISH(0), "no fence.proxy.async"},
    {WRITE PROXY_FENCE "bar.warp.sync -1;" PRODUCT FINISH(0), "race"},
    {COPY PROXY_FENCE "cp.async.wait_all;" SYNC PRODUCT FINISH(0), "no fence.proxy.async"},
    {COPY_AND_SIGNAL WAIT("%full", 0) READ_OTHER PROXY_FENCE PRODUCT FINISH(0), NULL},
    {COPY_AND_SIGNAL WAIT("%full", 0) PRODUCT FINISH(0), "no fence.proxy.async"},
    {COPY_AND_SIGNAL SYNC READ_OTHER, "may still be writing"},
    {WRITE PROXY_FENCE SYNC STORE_RANGE(1024) AWAIT_STORES SYNC WRITE, NULL},
    {WRITE PROXY_FENCE SYNC STORE_RANGE(1024) SYNC WRITE AWAIT_STORES, "the bulk store at"},
    {WRITE PROXY_FENCE SYNC STORE_RANGE(1024), "bulk store is pending"},
    {ROLES(READ_OTHER "bar.sync 1, 256;", "bar.sync 1, 256;" WRITE), NULL},
    {ROLES("bar.sync 1, 256;" READ_OTHER, WRITE "bar.arrive 1, 256;"), NULL},
    {ROLES("bar.sync 1, 256;" READ_OTHER, "bar.arrive 1, 256;" WRITE), "race"},
    {"bar.sync 1, 128;", "its last use may not be over"},
    {ROLES("bar.sync 1, 256;", "bar.sync 2, 256;"), "deadlock"},
    {REGISTERS(104, 232), NULL},
    {REGISTERS(112, 232), "deadlock"},
    {"elect.sync _|%p, -1; shr.u32 %r1, %t, 5; mad.lo.u32 %r1, %r1, 4, %s; @%p st.shared.b32 [%r1], %t;", NULL},
};

START_TEST(mistakes_of_timing_fail) {
    start_hopper();
    listen_for_complaints();
    expect_complaint(run_hopper(timings[_i].code, 256), timings[_i].complaint);
}
END_TEST

START_TEST(hopper_code_needs_its_target) {
    start(_i ? "100" : "90");
    expect_result(load(_i ? "sm_90a" : "sm_90", "", FENCE), INVALID_PTX);
    assert_contains(error_log, _i ? "does not run on sm_100" : "requires .target sm_90a");
}
END_TEST

START_TEST(the_driver_loads) { load_driver(); }
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, the_driver_loads);
    if (!driver_symbol(TG_STANDIN_COUNT)) return;
    tcase_add_test(tests, bad_tensor_maps_are_refused);
    tcase_add_test(tests, a_box_is_swizzled_and_filled_with_zeros);
    tcase_add_test(tests, a_store_is_clipped);
    tcase_add_test(tests, a_tf32_map_rounds);
    tcase_add_loop_test(tests, wgmma_reads_each_layout, 0, ROWS(products));
    tcase_add_test(tests, stmatrix_undoes_ldmatrix);
    tcase_add_loop_test(tests, mistakes_of_timing_fail, 0, ROWS(timings));
    tcase_add_loop_test(tests, hopper_code_needs_its_target, 0, 2);
}
