#include "runtime/watch.h"

#include "runtime/libc.h"
#include "runtime/support.h"

enum { BETWEEN_ASKING_NS = 50 * 1000 * 1000 };

int64_t tg_now_ns(void) {
    libc_timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (int64_t)time.seconds * 1000000000 + time.nanoseconds;
}

bool tg_watch_ask(tg_watch *watch, tg_error *error) {
    watch->cycles = 0;
    if (!watch->should_stop) return true;
    watch->looked_ns = tg_now_ns();
    if (watch->looked_ns - watch->asked_ns < BETWEEN_ASKING_NS) return true;
    watch->asked_ns = watch->looked_ns;
    if (!watch->should_stop(watch->user)) return true;
    watch->asked_ns = 0; /* a caller that still wants to stop has its next run stopped at once */
    tg_error_set(error, TG_CANCELLED, "the run was cancelled");
    return false;
}

/* Reading the clock costs as much as many rounds of a small loop, so those go longer and longer without. */
int64_t tg_watch_loop(tg_watch *watch, int64_t rounds, tg_error *error) {
    enum { MOST_ROUNDS = 1024, QUICK_NS = 1000 * 1000 };
    if (!watch) return INT64_MAX;
    int64_t earlier_ns = watch->looked_ns;
    if (!tg_watch_ask(watch, error)) return 0;
    return watch->looked_ns - earlier_ns < QUICK_NS ? tg_min(2 * rounds, MOST_ROUNDS) : 1;
}
