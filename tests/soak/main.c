/* The long run: random graphs until the time is up. Each fault is shrunk and printed, and the run goes on. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

#include "tests/soak/isolate.h"
#include "tests/soak/shrink.h"
#include "tests/soak/writer.h"

enum { MOST_SHRINKING_TRIES = 60 };

static const char usage[] =
    "usage: soak [--minutes N] [--seed FIRST]    run random graphs: for 60 minutes, from seed 0\n"
    "       soak --show SEED                     print the script of one\n"
    "       soak FILE...                         run scripts again, and shrink those that fail\n";

typedef struct op_coverage {
    unsigned dtypes, layouts; /* a bit for each */
    bool is_differentiated;
} op_coverage;

typedef struct tally {
    int64_t graphs, verdicts[HUNG + 1], value_trials, error_trials, elements, loose_elements, gradients,
        threaded_graphs;
    op_coverage *ops;
} tally;

/* Shared with the process that writes the script and runs it. */
typedef struct attempt {
    uint64_t seed;
    writing writing;
    outcome outcome;
} attempt;

static void write_and_run(void *argument) {
    attempt *a = argument;
    write_script(a->seed, false, &a->writing);
    run_experiment(&a->writing.workbench.script, true, &a->outcome);
}

static bool fails_alike(void *user, const script *candidate) {
    outcome *fault = user, o = run_isolated_experiment(candidate);
    if (o.verdict != fault->verdict || o.stage != fault->stage) return false;
    *fault = o;
    return true;
}

static void print_outcome(const outcome *o) {
    static const char *const verdicts[] = {"agreed", "refused", "too costly", "DIFFERED", "FAILED", "CRASHED", "HUNG"};
    static const char *const stages[] = {"building", "evaluating",         "compiling",
                                         "running",  "running on threads", "evaluating with fixed sizes"};
    printf("# %s", verdicts[o->verdict]);
    if (o->verdict != AGREED) printf(" while %s, in trial %d: %s", stages[o->stage], o->trial, o->message);
    printf("\n");
}

static void report_fault(script s, outcome fault) {
    shrink(&s, fails_alike, &fault, fault.verdict == HUNG ? MOST_SHRINKING_TRIES / 10 : MOST_SHRINKING_TRIES);
    printf("%s", s.text);
    print_outcome(&fault);
    printf("\n");
}

/* An op counts once a graph that holds it has given values that agree. */
static void count(tally *t, const attempt *a) {
    const outcome *o = &a->outcome;
    t->graphs++;
    t->threaded_graphs += o->shared_kernels > 0;
    t->verdicts[o->verdict]++;
    t->value_trials += o->value_trials;
    t->error_trials += o->error_trials;
    t->elements += o->elements;
    t->loose_elements += o->loose_elements;
    for (const step *s = a->writing.steps; o->value_trials && s < a->writing.steps + a->writing.step_count; s++) {
        t->ops[s->op].dtypes |= 1U << s->dtype;
        t->ops[s->op].layouts |= 1U << s->layout;
        t->ops[s->op].is_differentiated |= s->is_differentiated;
        t->gradients += s->is_differentiated;
    }
}

static void print_coverage(const tally *t) {
    int reached = 0, pairs = 0, differentiated = 0, irregular = 0;
    unsigned dtypes = 0;
    printf("# not reached:");
    for (int i = 0; i < op_count(); i++) {
        const op_coverage *c = &t->ops[i];
        if (!c->dtypes) printf(" %s%s", op_at(i)->name, reason_to_leave_out(op_at(i)) ? " (left out)" : "");
        reached += c->dtypes != 0;
        pairs += __builtin_popcount(c->dtypes);
        differentiated += c->is_differentiated;
        irregular += (c->layouts & ~(1U << TG_DENSE)) != 0;
        dtypes |= c->dtypes;
    }
    printf("\n# reached %d of %d ops, %d of %d dtypes, and %d pairs of the two; %d ops on ragged or sparse values\n",
           reached, op_count(), __builtin_popcount(dtypes), TG_DTYPE_COUNT, pairs, irregular);
    printf("# took %" PRId64 " gradients, for the operands of %d ops; %" PRId64
           " graphs were large enough for threads\n",
           t->gradients, differentiated, t->threaded_graphs);
    printf("# %" PRId64 " trials agreed on values, and %" PRId64 " on an error; of %" PRId64 " elements, %" PRId64
           " differed where rounding can change anything\n",
           t->value_trials, t->error_trials, t->elements, t->loose_elements);
}

static double cpu_minutes(void) {
    struct rusage used;
    getrusage(RUSAGE_CHILDREN, &used);
    return (double)(used.ru_utime.tv_sec + used.ru_stime.tv_sec) / 60;
}

static int soak(uint64_t first_seed, double minutes) {
    attempt *a = allocate_shared(sizeof *a);
    tally t = {.ops = allocate_shared((size_t)op_count() * sizeof(op_coverage))};
    time_t start = time(NULL);
    for (a->seed = first_seed; difftime(time(NULL), start) < 60 * minutes; a->seed++) {
        run_isolated(write_and_run, a, &a->outcome);
        count(&t, a);
        if (is_fault(&a->outcome)) report_fault(a->writing.workbench.script, a->outcome);
        if (a->outcome.verdict == REFUSED)
            printf("# seed %" PRIu64 " was refused: %s\n\n", a->seed, a->outcome.message);
    }
    print_coverage(&t);
    int64_t unjudged = t.verdicts[REFUSED] + t.verdicts[TOO_COSTLY], faults = t.graphs - t.verdicts[AGREED] - unjudged;
    printf("# %" PRId64 " graphs from seed %" PRIu64 ", in %.1f minutes and %.1f of CPU time: %" PRId64
           " faults, %" PRId64 " refused, %" PRId64 " too costly to judge\n",
           t.graphs, first_seed, difftime(time(NULL), start) / 60, cpu_minutes(), faults, t.verdicts[REFUSED],
           t.verdicts[TOO_COSTLY]);
    return faults ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int replay(char **paths) {
    int status = EXIT_SUCCESS;
    for (; *paths; paths++) {
        script s;
        if (!script_read(&s, *paths)) {
            fprintf(stderr, "soak: cannot read %s, or it has %d bytes or more\n", *paths, SCRIPT_BYTES - 1);
            return EXIT_FAILURE;
        }
        outcome o = run_isolated_experiment(&s);
        printf("# %s\n", *paths);
        if (o.verdict != AGREED) status = EXIT_FAILURE;
        if (is_fault(&o))
            report_fault(s, o);
        else
            print_outcome(&o);
    }
    return status;
}

static int show(uint64_t seed) {
    writing w;
    write_script(seed, false, &w);
    printf("%s", w.workbench.script.text);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv) {
    setenv("TENGRA_CACHE", "off", true);
    if (argc > 1 && argv[1][0] != '-') return replay(argv + 1);
    double minutes = 60;
    uint64_t seed = 0;
    for (int i = 1; i < argc; i += 2) {
        char *end = NULL;
        double number = i + 1 < argc ? strtod(argv[i + 1], &end) : 0;
        bool is_number = end && end != argv[i + 1] && !*end && number >= 0 && number < 0x1p53;
        if (is_number && !strcmp(argv[i], "--show")) return show((uint64_t)number);
        if (is_number && !strcmp(argv[i], "--minutes")) {
            minutes = number;
        } else if (is_number && !strcmp(argv[i], "--seed")) {
            seed = (uint64_t)number;
        } else {
            fputs(usage, stderr);
            return 2;
        }
    }
    return soak(seed, minutes);
}
