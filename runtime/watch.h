/* When a run asks its caller whether to stop. Work is counted in estimated cycles, so a small run reads no clock. */
#ifndef TG_RUNTIME_WATCH_H
#define TG_RUNTIME_WATCH_H

#include <tengra/base.h>

/* A millisecond or a few. */
enum { TG_WATCHED_CYCLES = 1 << 23 };

/* All zeros never stops. Only the thread that called the run may use it. */
typedef struct tg_watch {
    bool (*should_stop)(void *user);
    void *user;
    bool only_loops_ask;         /* `should_stop` may want a variable that the run has locked */
    int64_t cycles;              /* since the clock was last read */
    int64_t looked_ns, asked_ns; /* when that was, and when it last asked */
} tg_watch;

/* Asks, unless it has lately. If the answer is to stop, this records TG_CANCELLED and is false. */
bool tg_watch_ask(tg_watch *watch, tg_error *error);

/* Counts work that is about to be done, and asks if enough has added up. Accepts a NULL watch. */
static inline bool tg_watch_allows(tg_watch *watch, int64_t cycles, tg_error *error) {
    if (!watch || watch->only_loops_ask) return true;
    if (cycles >= TG_WATCHED_CYCLES - watch->cycles) return tg_watch_ask(watch, error);
    watch->cycles += cycles;
    return true;
}

/* As tg_services.poll. Accepts a NULL watch. */
int64_t tg_watch_loop(tg_watch *watch, int64_t rounds, tg_error *error);

/* Of a clock that never goes back. */
int64_t tg_now_ns(void);
static inline double tg_now_seconds(void) { return (double)tg_now_ns() * 1e-9; }

#endif
