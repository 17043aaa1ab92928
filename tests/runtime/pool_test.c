#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "runtime/pool.h"
#include "tests/support/allocators.h"
#include "tests/support/test.h"

enum { MOST_ITEMS = 5000, COSTLY = 1000000, LONGER_THAN_A_SPIN_US = 3000 };

static int visits[MOST_ITEMS];
static atomic_int calls, arrivals;

/* Counts by way of the scratch memory, which goes wrong if two threads share it. */
static void visit(const void *arguments, int64_t begin, int64_t end, void *scratch) {
    (void)arguments;
    volatile int64_t *item = scratch;
    for (*item = begin; *item < end; ++*item) visits[*item]++;
    calls++;
}

static bool visits_each_once(tg_pool *pool, int64_t items, int64_t item_cycles) {
    memset(visits, 0, sizeof visits);
    if (!tg_pool_run(pool, &(tg_job){visit, NULL, items, item_cycles, sizeof(int64_t)}, NULL, NULL)) return false;
    for (int i = 0; i < MOST_ITEMS; i++)
        if (visits[i] != (i < items)) return false;
    return true;
}

static const int thread_counts[] = {1, 2, 3, 7, 32};

START_TEST(every_item_is_done_once) {
    static const int64_t items[] = {0, 1, 2, 5, 33, 1000, MOST_ITEMS}, cycles[] = {0, 10, 3000, COSTLY, INT64_MAX};
    tg_pool *pool = tg_pool_create(thread_counts[_i], &guarded_allocator, NULL);
    for (int round = 0; round < (testing_in_full() ? 100000 : 2000); round++) {
        if (round % 100 == 99) usleep(LONGER_THAN_A_SPIN_US);
        if (!visits_each_once(pool, items[round % TG_COUNT(items)], cycles[round % TG_COUNT(cycles)]))
            ck_abort_msg("round %d went wrong", round);
    }
    tg_pool_destroy(pool);
}
END_TEST

/* Returns only when every item is under way, each on its own thread. Workers then keep the caller waiting. */
static void meet(const void *expected, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    arrivals += (int)(end - begin);
    while (arrivals < *(const int *)expected) sched_yield();
    if (begin) usleep(LONGER_THAN_A_SPIN_US);
}

static bool all_threads_meet(tg_pool *pool, int threads) {
    arrivals = 0;
    return tg_pool_run(pool, &(tg_job){meet, &threads, threads, COSTLY, 0}, NULL, NULL) && arrivals == threads;
}

START_TEST(sleeping_threads_all_wake) {
    tg_pool *pool = tg_pool_create(thread_counts[_i], NULL, NULL);
    for (int round = 0; round < 3; round++) {
        ck_assert(all_threads_meet(pool, thread_counts[_i]));
        usleep(LONGER_THAN_A_SPIN_US);
    }
    tg_pool_destroy(pool);
}
END_TEST

START_TEST(an_idle_pool_uses_no_processor) {
    tg_pool *pool = tg_pool_create(thread_counts[_i], NULL, NULL);
    ck_assert(all_threads_meet(pool, thread_counts[_i]));
    usleep(10 * LONGER_THAN_A_SPIN_US);
    clock_t before = clock();
    usleep(100000);
    ck_assert_int_lt(clock() - before, CLOCKS_PER_SEC / 100);
    tg_pool_destroy(pool);
}
END_TEST

static void set_default_stack(size_t size_bytes) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, size_bytes);
    ck_assert_int_eq(pthread_setattr_default_np(&attributes), 0);
    pthread_attr_destroy(&attributes);
}

START_TEST(only_large_jobs_need_threads_to_start) {
    tg_pool *pool = tg_pool_create(4, NULL, NULL);
    set_default_stack((size_t)1 << 60);
    calls = 0;
    ck_assert(visits_each_once(pool, 1000, 14));
    ck_assert_int_eq(calls, 1);
    for (int round = 0; round < 10; round++) {
        ck_assert(visits_each_once(pool, 1000, 100));
        usleep(LONGER_THAN_A_SPIN_US);
    }
    tg_error error;
    ck_assert(!tg_pool_run(pool, &(tg_job){visit, NULL, 4, COSTLY, sizeof(int64_t)}, NULL, &error));
    assert_contains(error.message, "cannot start thread 2 of 4");
    set_default_stack(8 << 20);
    ck_assert(all_threads_meet(pool, 4));
    tg_pool_destroy(pool);
}
END_TEST

START_TEST(a_forked_child_starts_its_own_workers) {
    tg_pool *pool = tg_pool_create(3, NULL, NULL);
    ck_assert(all_threads_meet(pool, 3));
    usleep(LONGER_THAN_A_SPIN_US);
    pid_t child = fork();
    bool met = all_threads_meet(pool, 3);
    tg_pool_destroy(pool);
    if (child == 0) _exit(!met);
    int status;
    ck_assert(met && waitpid(child, &status, 0) == child && status == 0);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, every_item_is_done_once, 0, TG_COUNT(thread_counts));
    tcase_add_loop_test(tests, sleeping_threads_all_wake, 0, TG_COUNT(thread_counts));
    tcase_add_loop_test(tests, an_idle_pool_uses_no_processor, 1, TG_COUNT(thread_counts));
    tcase_add_test(tests, only_large_jobs_need_threads_to_start);
    tcase_add_test(tests, a_forked_child_starts_its_own_workers);
}
