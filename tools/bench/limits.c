/* Measures what the hardware can do, and prints one number.
 *
 *     limits THREADS          f32 operations per second, in fused multiply-adds that touch no memory
 *     limits THREADS BYTES    bytes read and written per second, by a copy whose two sides total BYTES */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Enough independent sums to hide an FMA's latency, and few enough to stay in registers. */
#if defined(__AVX512F__)
enum { VECTOR_BYTES = 64, SUMS = 24 };
#elif defined(__AVX__)
enum { VECTOR_BYTES = 32, SUMS = 12 };
#elif defined(__aarch64__)
enum { VECTOR_BYTES = 16, SUMS = 24 };
#else
enum { VECTOR_BYTES = 16, SUMS = 12 };
#endif
enum { LANES = VECTOR_BYTES / sizeof(float), FMA_STEPS = 100000, ROUNDS = 8 };
static const double round_seconds = 0.01;

typedef float vector __attribute__((vector_size(VECTOR_BYTES)));

typedef struct worker {
    pthread_t thread;
    pthread_barrier_t *barrier;
    size_t side_bytes; /* 0 to measure arithmetic */
    double rates[ROUNDS];
} worker;

static _Noreturn void fail(const char *message) {
    fprintf(stderr, "limits: %s\n", message);
    exit(EXIT_FAILURE);
}

static double now_seconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double multiply_and_add(void) {
    volatile float opaque = 0.5F;
    vector sums[SUMS], half = (vector){0} + opaque;
    for (int i = 0; i < SUMS; i++) sums[i] = half * (float)i;
    for (int step = 0; step < FMA_STEPS; step++) {
#pragma GCC unroll 24
        for (int i = 0; i < SUMS; i++) sums[i] = sums[i] * half + half;
    }
    for (int i = 0; i < SUMS; i++)
        for (int lane = 0; lane < LANES; lane++) opaque += sums[i][lane];
    return 2.0 * LANES * SUMS * FMA_STEPS;
}

static double copy(char *sides, size_t side_bytes) {
    memcpy(sides, sides + side_bytes, side_bytes);
    __asm__ volatile("" : : "r"(sides) : "memory"); /* keeps the copy */
    return 2.0 * (double)side_bytes;
}

static void *measure(void *argument) {
    worker *self = argument;
    char *sides = malloc(2 * self->side_bytes + 1);
    if (!sides) fail("out of memory");
    memset(sides, 1, 2 * self->side_bytes);
    for (int round = 0; round < ROUNDS; round++) {
        pthread_barrier_wait(self->barrier);
        double start = now_seconds(), work = 0, seconds = 0;
        while (seconds < round_seconds) {
            work += self->side_bytes ? copy(sides, self->side_bytes) : multiply_and_add();
            seconds = now_seconds() - start;
        }
        self->rates[round] = work / seconds;
    }
    free(sides);
    return NULL;
}

static double best_total_rate(const worker *workers, size_t threads) {
    double best = 0;
    for (int round = 0; round < ROUNDS; round++) {
        double total = 0;
        for (size_t i = 0; i < threads; i++) total += workers[i].rates[round];
        if (total > best) best = total;
    }
    return best;
}

int main(int argc, char **argv) {
    size_t threads = argc > 1 ? strtoul(argv[1], NULL, 10) : 0;
    if (!threads || argc > 3) fail("usage: limits THREADS [BYTES]");
    size_t side_bytes = argc > 2 ? strtoul(argv[2], NULL, 10) / (2 * threads) + 1 : 0;
    worker *workers = calloc(threads, sizeof *workers);
    pthread_barrier_t barrier;
    if (!workers || pthread_barrier_init(&barrier, NULL, (unsigned)threads)) fail("out of memory");
    for (size_t i = 0; i < threads; i++) {
        workers[i] = (worker){.barrier = &barrier, .side_bytes = side_bytes};
        if (pthread_create(&workers[i].thread, NULL, measure, &workers[i])) fail("cannot start a thread");
    }
    for (size_t i = 0; i < threads; i++) pthread_join(workers[i].thread, NULL);
    printf("%.0f\n", best_total_rate(workers, threads));
    free(workers);
    return EXIT_SUCCESS;
}
