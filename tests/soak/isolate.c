#include "tests/soak/isolate.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EVALUATING_SECONDS = 4, CPU_SECONDS = 20, WALL_SECONDS = 300 };
#define MOST_DATA_BYTES ((rlim_t)2 << 30)

static _Noreturn void give_up(const char *what) {
    perror(what);
    exit(EXIT_FAILURE);
}

void *allocate_shared(size_t size_bytes) {
    void *memory = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) give_up("mmap");
    return memory;
}

static volatile outcome *watched;

/* Each second of CPU time is charged to the stage in which it ends. */
static void on_second(int signal_number) {
    static int evaluating, others;
    (void)signal_number;
    bool is_evaluating = watched->stage == EVALUATING;
    if (is_evaluating ? ++evaluating < EVALUATING_SECONDS : ++others < CPU_SECONDS) return;
    watched->verdict = is_evaluating ? TOO_COSTLY : HUNG;
    _exit(EXIT_SUCCESS);
}

void run_isolated(void (*work)(void *argument), void *argument, outcome *shared_outcome) {
    *shared_outcome = (outcome){0};
    fflush(NULL);
    pid_t child = fork();
    if (child < 0) give_up("fork");
    if (child == 0) {
        watched = shared_outcome;
        sigaction(SIGPROF, &(struct sigaction){.sa_handler = on_second, .sa_flags = SA_RESTART}, NULL);
        setitimer(ITIMER_PROF, &(struct itimerval){{1, 0}, {1, 0}}, NULL);
        alarm(WALL_SECONDS);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        setrlimit(RLIMIT_DATA, &(struct rlimit){MOST_DATA_BYTES, MOST_DATA_BYTES});
        work(argument);
        _exit(EXIT_SUCCESS);
    }
    int status;
    if (waitpid(child, &status, 0) < 0) give_up("waitpid");
    if (status == 0) return;
    shared_outcome->verdict = WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM ? HUNG : CRASHED;
    snprintf(shared_outcome->message, sizeof shared_outcome->message, "%s",
             WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "the process was ended");
}

typedef struct request {
    const script *script;
    outcome *outcome;
} request;

static void run_request(void *argument) {
    request *r = argument;
    run_experiment(r->script, true, r->outcome);
}

outcome run_isolated_experiment(const script *s) {
    static outcome *shared;
    if (!shared) shared = allocate_shared(sizeof *shared);
    run_isolated(run_request, &(request){s, shared}, shared);
    return *shared;
}
