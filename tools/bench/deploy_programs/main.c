/* A small program that serves a text encoder, linked once with each contender. It writes its first result to a file,
 * and prints its measurements as JSON. deploy.py drives it. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "contender.h"

const char *const input_names[INPUT_COUNT] = {"input_ids", "attention_mask", "token_type_ids"};

void die(const char *message) {
    fprintf(stderr, "%s\n", message);
    exit(EXIT_FAILURE);
}

void *allocate(size_t size_bytes) {
    void *memory = calloc(1, size_bytes);
    if (!memory) die("out of memory");
    return memory;
}

static double now_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* getrusage() would count the parent's memory too, from before the exec. */
static long peak_kilobytes(void) {
    static const char label[] = "VmHWM:";
    FILE *status = fopen("/proc/self/status", "r");
    if (!status) die("cannot read /proc/self/status");
    long peak = 0;
    for (char line[256]; fgets(line, sizeof line, status);)
        if (strncmp(line, label, strlen(label)) == 0) peak = strtol(line + strlen(label), NULL, 10);
    fclose(status);
    return peak;
}

static void read_inputs(request *sentence, const char *path) {
    FILE *file = fopen(path, "rb");
    size_t size_bytes = (size_t)sentence->length * sizeof(int64_t);
    for (int i = 0; i < INPUT_COUNT; i++) {
        sentence->inputs[i] = allocate(size_bytes);
        if (!file || fread(sentence->inputs[i], size_bytes, 1, file) != 1) die("cannot read the inputs");
    }
    fclose(file);
}

static void write_result(const float *result, size_t size_bytes, const char *path) {
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(result, size_bytes, 1, file) != 1 || fclose(file) != 0) die("cannot write the result");
}

typedef struct client {
    pthread_t thread;
    pthread_barrier_t *all_warm;
    const request *sentence;
    double seconds, calls_per_second;
} client;

static void *keep_calling(void *argument) {
    client *self = argument;
    caller *mine = create_caller(self->sentence);
    call_model(mine);
    call_model(mine); /* ONNX Runtime plans its memory in the second */
    pthread_barrier_wait(self->all_warm);
    double start = now_seconds(), elapsed = 0;
    long calls = 0;
    while (elapsed < self->seconds) {
        call_model(mine);
        calls++;
        elapsed = now_seconds() - start;
    }
    self->calls_per_second = (double)calls / elapsed;
    return NULL;
}

static double throughput(const request *sentence, int count, double seconds) {
    client *clients = allocate((size_t)count * sizeof *clients);
    pthread_barrier_t all_warm;
    pthread_barrier_init(&all_warm, NULL, (unsigned)count);
    for (int i = 0; i < count; i++) {
        clients[i] = (client){.all_warm = &all_warm, .sentence = sentence, .seconds = seconds};
        if (pthread_create(&clients[i].thread, NULL, keep_calling, &clients[i]) != 0) die("cannot start a thread");
    }
    double total = 0;
    for (int i = 0; i < count; i++) {
        pthread_join(clients[i].thread, NULL);
        total += clients[i].calls_per_second;
    }
    free(clients);
    return total;
}

int main(int argc, char **argv) {
    enum { MODEL = 1, INPUTS, LENGTH, RESULT, RESULT_BYTES, THREADS, CALLERS, SECONDS, ARGUMENT_COUNT };
    if (argc != ARGUMENT_COUNT) die("usage: PROGRAM MODEL INPUTS LENGTH RESULT RESULT_BYTES THREADS CALLERS SECONDS");
    request sentence = {strtol(argv[LENGTH], NULL, 10), .result_bytes = strtoul(argv[RESULT_BYTES], NULL, 10)};
    read_inputs(&sentence, argv[INPUTS]);

    double start = now_seconds();
    load_model(argv[MODEL], (int)strtol(argv[THREADS], NULL, 10));
    caller *first = create_caller(&sentence);
    double load_seconds = now_seconds() - start;
    const float *result = call_model(first);
    double result_at = now_seconds();
    long peak = peak_kilobytes();
    write_result(result, sentence.result_bytes, argv[RESULT]);

    int callers = (int)strtol(argv[CALLERS], NULL, 10);
    double rate = callers ? throughput(&sentence, callers, strtod(argv[SECONDS], NULL)) : 0;
    printf("{\"load_seconds\": %.9f, \"result_at\": %.9f, \"peak_kilobytes\": %ld, \"calls_per_second\": %f}\n",
           load_seconds, result_at, peak, rate);
    return EXIT_SUCCESS;
}
