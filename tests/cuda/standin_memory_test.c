/* How the stand-in judges global memory: races, the order of blocks, and traffic. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/cuda/written_ptx.h"

/* ---- Races, among 12 blocks of 64 threads. %r15 is the block's number, and %q says that this is its thread 0. ---- */

enum { BLOCKS = 12, THREADS = 64, TOTAL = BLOCKS * (BLOCKS + 1) / 2 };

#define PROLOGUE "mov.u32 %r15, %ctaid.x; setp.eq.u32 %q, %t, 0;"
#define FENCE "fence.acq_rel.gpu;"
#define SYNC "bar.sync 0;"

/* Thread 33 of each block leaves a part, and thread 63 of the last to finish adds them up in word 0. */
#define COUNT_BLOCKS(sync, before, atom, after)                                                                     \
    "mad.wide.u32 %d0, %r15, 4, %g; add.u32 %r0, %r15, 1; setp.eq.u32 %p, %t, 33;"                                  \
    "@%p st.global.b32 [%d0+64], %r0;" sync "@!%q bra counted;" before atom ".global.add.u32 %r1, [%g+4], 1;" after \
    "st.shared.b32 [%s], %r1; counted:" SYNC "ld.shared.b32 %r1, [%s]; mad.lo.u32 %r1, %r1, 64, %t;"                \
    "setp.ne.u32 %p, %r1, 767; @%p ret; mov.b32 %r2, 0; mov.b32 %r3, 0;"                                            \
    "next: mad.wide.u32 %d0, %r3, 4, %g; ld.global.b32 %r0, [%d0+64]; add.u32 %r2, %r2, %r0; add.u32 %r3, %r3, 1;"  \
    "setp.lt.u32 %p, %r3, 12; @%p bra next; st.global.b32 [%g], %r2; st.global.b32 [%g+4], 0;"

/* Tile %r1 has a flag, its own sum and its running sum, in 16 bytes. The last tile's running sum goes in word 0. */
#define TICKET "atom.global.add.u32 %r1, [%g+4], 1;"
#define LOOK_BACK(tile, store, load)                                                                          \
    "@!%q ret;" tile "mad.wide.u32 %d0, %r1, 16, %g; add.u32 %r2, %r1, 1; st.global.b32 [%d0+68], %r2;" store \
    ".global.b32 [%d0+64], 1; mov.b32 %r3, %r1;"                                                              \
    "back: setp.eq.u32 %p, %r3, 0; @%p bra done; sub.u32 %r3, %r3, 1; mad.wide.u32 %d1, %r3, 16, %g;"         \
    "poll:" load ".global.b32 %r4, [%d1+64]; setp.eq.u32 %p, %r4, 0; @%p bra poll;"                           \
    "mad.wide.u32 %d1, %r4, 4, %d1; ld.global.b32 %r5, [%d1+64]; add.u32 %r2, %r2, %r5;"                      \
    "setp.eq.u32 %p, %r4, 1; @%p bra back;"                                                                   \
    "done: st.global.b32 [%d0+72], %r2;" store ".global.b32 [%d0+64], 2;"                                     \
    "setp.eq.u32 %p, %r1, 11; @%p st.global.b32 [%g], %r2;"

#define OWN_WORD "mad.wide.u32 %d0, %r15, 256, %gt;"
#define OTHER_WARP "xor.b64 %d1, %d0, 128;"

static const struct {
    const char *code, *complaint;
    uint32_t first_word;
} patterns[] = {
    {"st.global.b32 [%g], 7;", NULL, 7},
    {"st.global.b32 [%g], %t;", "thread 0 of this block gave another value", 0},
    {"st.global.b32 [%gt], %r15;", "of another block gave another value", 0},
    {"mad.lo.u32 %r0, %r15, 64, %t; mad.wide.u32 %d0, %r0, 1, %g; st.global.b8 [%d0], %r0;", NULL, 0x03020100},
    {OWN_WORD "st.global.b32 [%d0], 1; ld.global.b8 %r0, [%d0+7];", "race: reads", 0},
    {OWN_WORD "ld.global.b32 %r0, [%d0+256]; st.global.b32 [%d0], %r0;", "another block", 0},
    {OWN_WORD OTHER_WARP "ld.global.b32 %r0, [%d1]; setp.ge.u32 %p, %t, 32; @%p st.global.b32 [%d0], 1;", "race", 0},
    {OWN_WORD "xor.b32 %r0, %t, 32; mad.wide.u32 %d1, %r0, 4, %g; mad.wide.u32 %d1, %r15, 256, %d1;"
              "st.global.b32 [%d0], %t;" SYNC "ld.global.b32 %r0, [%d1];" SYNC "st.global.b32 [%d0], %r0;",
     NULL, 32},
    {OWN_WORD "st.global.b32 [%d0], 1; ld.global.nc.b32 %r0, [%d0];", "ld.global.nc", 0},
    {"red.global.add.u32 [%g], 1;", NULL, BLOCKS *THREADS},
    {"red.cta.global.add.u32 [%g], 1;", "another block", 0},
    {"red.global.add.u32 [%g], 1; ld.global.b32 %r0, [%g];", "race", 0},
    {COUNT_BLOCKS(SYNC, FENCE, "atom", FENCE), NULL, TOTAL},
    {COUNT_BLOCKS(SYNC, "", "atom.acq_rel.gpu", ""), NULL, TOTAL},
    {COUNT_BLOCKS("bar.sync 1, 64;", FENCE, "atom", FENCE), NULL, TOTAL},
    {COUNT_BLOCKS("", FENCE, "atom", FENCE), "race: reads", 0},
    {COUNT_BLOCKS(SYNC, "", "atom", FENCE), "race: reads", 0},
    {COUNT_BLOCKS(SYNC, FENCE, "atom", ""), "race: reads", 0},
    {COUNT_BLOCKS(SYNC, "membar.cta;", "atom", FENCE), "race: reads", 0},
    {LOOK_BACK(TICKET, "st.release.gpu", "ld.acquire.gpu"), NULL, TOTAL},
    {LOOK_BACK(TICKET, "membar.gl; st.volatile", "ld.acquire.gpu"), NULL, TOTAL},
    {LOOK_BACK(TICKET, "st.relaxed.gpu", "ld.acquire.gpu"), "race: reads", 0},
    {LOOK_BACK(TICKET, "st.release.gpu", "ld.relaxed.gpu"), "race: reads", 0},
    {LOOK_BACK("mov.b32 %r1, %r15;", "st.release.gpu", "ld.acquire.gpu"), "hangs", 0},
};

START_TEST(races_fail_and_sound_patterns_pass) {
    char body[2048];
    uint32_t words[WORDS] = {0};
    unsetenv("TENGRA_STANDIN_ORDER");
    unsetenv("TENGRA_STANDIN_MULTIPROCESSORS");
    listen_for_complaints();
    snprintf(body, sizeof body, "%s%s", PROLOGUE, patterns[_i].code);
    expect_complaint(run_blocks(body, BLOCKS, THREADS, words), patterns[_i].complaint);
    if (!patterns[_i].complaint) ck_assert_uint_eq(words[0], patterns[_i].first_word);
}
END_TEST

START_TEST(blocks_start_in_the_order_asked_for) {
    uint32_t words[WORDS] = {0}, seen = 0;
    setenv("TENGRA_STANDIN_ORDER", (const char *[]){"0", "1", "2"}[_i], true);
    setenv("TENGRA_STANDIN_MULTIPROCESSORS", "1", true);
    succeed(
        run_blocks(PROLOGUE TICKET "mad.wide.u32 %d0, %r1, 4, %g; st.global.b32 [%d0+64], %r15;", BLOCKS, 1, words));
    int rises = 0;
    for (int n = 0; n < BLOCKS; n++) {
        seen |= 1u << words[16 + n];
        rises += n && words[16 + n] > words[15 + n];
    }
    ck_assert_uint_eq(seen, (1u << BLOCKS) - 1);
    ck_assert(_i == 0 ? !rises : _i == 1 ? rises == BLOCKS - 1 : rises && rises < BLOCKS - 1);
}
END_TEST

/* ---- Traffic, of one warp. The instructions are counted beyond the six of an empty body. ---- */

#define GLOBAL_STRIDE(bytes) "mad.wide.u32 %d0, %t, " #bytes ", %g;"
#define SHARED_STRIDE(bytes) "mad.lo.u32 %r4, %t, " #bytes ", %s;"

static const struct {
    const char *code;
    tg_standin_traffic want;
} traffic[] = {
    {GLOBAL_STRIDE(16) "ld.global.v4.b32 {%r0, %r1, %r2, %r3}, [%d0];", {2, .loads = {1, 16, 512}}},
    {"ld.global.b32 %r0, [%gt+4]; ld.global.b32 %r0, [%g];", {2, .loads = {2, 6, 132}}},
    {GLOBAL_STRIDE(64) "st.global.b16 [%d0], 0;", {2, .stores = {1, 32, 64}}},
    {"cp.async.ca.shared.global [%st], [%gt], 4;", {1, .loads = {1, 4, 128}, .wavefronts = 1, .ideal_wavefronts = 1}},
    {"ld.shared.b32 %r0, [%s];", {1, .wavefronts = 1, .ideal_wavefronts = 1}},
    {SHARED_STRIDE(32) "st.shared.b32 [%r4], 0;", {2, .wavefronts = 8, .ideal_wavefronts = 1}},
    {SHARED_STRIDE(16) "ld.shared.v4.b32 {%r0, %r1, %r2, %r3}, [%r4];", {2, .wavefronts = 4, .ideal_wavefronts = 4}},
    {SHARED_STRIDE(64) "ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%r0, %r1}, [%r4];",
     {2, .wavefronts = 8, .ideal_wavefronts = 2}},
    {".local .b32 word; st.local.b32 [word], 0;", {1, .local_accesses = 1}},
    /* The lanes meet again although one path lies after the end. */
    {"setp.eq.u32 %p, %t, 3; @%p bra aside; back: st.global.b32 [%gt], 0; ret; aside: bra back;",
     {4, .stores = {1, 4, 128}}},
};

START_TEST(traffic_is_counted) {
    tg_standin_count_fn *count;
    uint32_t words[WORDS] = {0};
    *(void **)&count = driver_symbol(TG_STANDIN_COUNT);
    succeed(run(traffic[_i].code, 32, words));
    tg_standin_traffic got = count().traffic;
    ck_assert_int_eq(got.busiest_warp, got.instructions);
    got.busiest_warp = 0;
    got.instructions -= 6;
    ck_assert_mem_eq(&got, &traffic[_i].want, sizeof got);
}
END_TEST

START_TEST(the_driver_loads) { load_driver(); }
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, the_driver_loads);
    if (!driver_symbol(TG_STANDIN_COUNT)) return;
    tcase_add_loop_test(tests, races_fail_and_sound_patterns_pass, 0, ROWS(patterns));
    tcase_add_loop_test(tests, blocks_start_in_the_order_asked_for, 0, 3);
    tcase_add_loop_test(tests, traffic_is_counted, 0, ROWS(traffic));
}
