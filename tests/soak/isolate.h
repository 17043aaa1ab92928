/* Runs work in a process of its own, with bounds on its time and memory, so that a crash or a hang is one more outcome.
 */
#ifndef TG_TESTS_SOAK_ISOLATE_H
#define TG_TESTS_SOAK_ISOLATE_H

#include "tests/soak/experiment.h"

/* Zeros that such a process shares with its parent. Never freed. */
void *allocate_shared(size_t size_bytes);
/* `shared_outcome` is the one that the work keeps current. It gets the verdict if the work does not return. */
void run_isolated(void (*work)(void *argument), void *argument, outcome *shared_outcome);
outcome run_isolated_experiment(const script *s);

#endif
