/* Each limit is the best of several short rounds on a pool, since whatever else runs can only slow one down. */
#include "codegen/profile/limits.h"

#include <math.h>
#include <string.h>

#include "codegen/llvm/object.h"
#include "runtime/pool.h"
#include "runtime/watch.h"

enum { COSTLY = 1 << 20 }; /* an item is worth a thread */

static void destroy_pool(void *pool) { tg_pool_destroy(pool); }

/* The shortest time of a job that has one item for each thread. */
static double best_seconds(tg_arena *arena, int threads, tg_kernel_fn *kernel, const void *arguments) {
    enum { FEWEST_ROUNDS = 4 };
    const double budget_seconds = 0.04;
    tg_pool *pool = tg_pool_create(threads, &arena->allocator, &arena->trap->error);
    if (!pool) tg_rethrow(arena->trap);
    tg_arena_defer(arena, destroy_pool, pool);
    double best = INFINITY, spent = 0;
    for (int round = 0; round < FEWEST_ROUNDS || spent < budget_seconds; round++) {
        double start = tg_now_seconds();
        if (!tg_pool_run(pool, &(tg_job){kernel, arguments, threads, COSTLY, 0}, NULL, &arena->trap->error))
            tg_rethrow(arena->trap);
        double seconds = tg_now_seconds() - start;
        best = fmin(best, seconds);
        spent += seconds;
    }
    return best;
}

/* ---- Arithmetic ---- */

enum { FMA_STEPS = 200000, MOST_SUMS = 24 };

/* A tg_kernel_fn, generated so that it has the vectors that kernels have. The volatile accesses hide the values. */
static void emit_fma_kernel(tg_emitter *e, const char *name, int sum_count, int lanes) {
    LLVMTypeRef parameters[] = {e->pointer, e->i64, e->i64, e->pointer};
    LLVMValueRef kernel = tg_emit_function(e, name, e->none, parameters, TG_COUNT(parameters));
    LLVMSetLinkage(kernel, LLVMExternalLinkage);
    LLVMValueRef opaque = tg_emit_variable(e, tg_emit_splat(e, LLVMConstReal(e->f32, 0.5), lanes));
    LLVMValueRef half = NULL, sums[MOST_SUMS];
    for (int i = 0; i <= sum_count; i++) {
        half = tg_emit_get(e, opaque);
        LLVMSetVolatile(half, true);
        if (i < sum_count) sums[i] = tg_emit_variable(e, half);
    }
    LLVMValueRef items = tg_emit_sub(e, LLVMGetParam(kernel, 2), LLVMGetParam(kernel, 1));
    tg_loop step = tg_emit_for(e, "step", tg_i64(e, 0), tg_emit_mul(e, items, tg_i64(e, FMA_STEPS)), tg_i64(e, 1));
    for (int i = 0; i < sum_count; i++)
        tg_emit_set(e, sums[i], tg_emit_mul_add(e, tg_emit_get(e, sums[i]), half, half));
    tg_emit_end_for(e, &step);
    for (int i = 0; i < sum_count; i++)
        LLVMSetVolatile(LLVMBuildStore(e->builder, tg_emit_get(e, sums[i]), opaque), true);
    LLVMBuildRetVoid(e->builder);
}

double tg_peak_flops(tg_arena *arena, int threads) {
    static const char name[] = "peak_flops";
    const tg_target *target = tg_target_create_cpu(arena, NULL);
    /* Enough independent sums to hide an FMA's latency, and few enough to stay in registers. */
    int sum_count = (int)tg_min(target->vector_registers * 3 / 4, MOST_SUMS);
    int lanes = target->vector_bytes / (int)sizeof(float);
    tg_emitter *e = tg_emitter_create(arena, target);
    emit_fma_kernel(e, name, sum_count, lanes);
    tg_emitter_optimize(e);
    tg_kernel_fn *kernel = (tg_kernel_fn *)tg_jit_load(arena, tg_emitter_generate(e, LLVMObjectFile), name, NULL, 0);
    return 2.0 * lanes * sum_count * FMA_STEPS * threads / best_seconds(arena, threads, kernel, NULL);
}

/* ---- Memory ---- */

typedef struct copying {
    char *memory;
    size_t side_bytes, repeats; /* for each thread */
} copying;

static void copy_sides(const void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const copying *c = argument;
    for (int64_t item = begin; item < end; item++)
        for (size_t i = 0; i < c->repeats; i++) {
            char *sides = c->memory + 2 * (size_t)item * c->side_bytes;
            memcpy(sides, sides + c->side_bytes, c->side_bytes);
            __asm__ volatile("" : : "r"(sides) : "memory"); /* keeps the copy */
        }
}

double tg_copy_bandwidth(tg_arena *arena, int threads, size_t size_bytes) {
    enum { LINE = TG_CACHE_LINE_BYTES, ROUND_BYTES = 8 << 20 };
    size_t lines = size_bytes / (2 * (size_t)threads) / LINE + 1;
    copying c = {tg_arena_array(arena, lines + 1, 2 * (size_t)threads * LINE), lines * LINE,
                 ROUND_BYTES / (lines * LINE) + 1};
    c.memory += -(uintptr_t)c.memory % LINE;
    memset(c.memory, 1, 2 * (size_t)threads * c.side_bytes);
    return 2.0 * (double)(c.side_bytes * c.repeats) * threads / best_seconds(arena, threads, copy_sides, &c);
}
