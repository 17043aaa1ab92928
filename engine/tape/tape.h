/* The inside of a tape. Each step is one run of a graph, whose gradient is another graph: see derivative.c. */
#ifndef TG_ENGINE_TAPE_TAPE_H
#define TG_ENGINE_TAPE_TAPE_H

#include "engine/execute/executor.h"

/* A tensor or a variable that the tape follows. */
typedef struct tg_track {
    tg_watched watched;
    int number;
} tg_track;

typedef struct tg_tape_step {
    tg_run run;           /* which has no graph if the step is custom */
    tg_tensors constants; /* of that graph, which the tape follows */
    tg_custom_step custom;
    TG_LIST(const tg_track *) sources; /* for each input and then each of `constants`; or NULL */
    TG_LIST(const tg_track *) results; /* for each output; or NULL */
} tg_tape_step;

struct tg_tape {
    tg_arena arena;
    tg_trap trap;
    bool watches_variables;
    tg_map tracks; /* by the address of the tensor or variable */
    TG_LIST(tg_variable *) variables;
    TG_LIST(const tg_tape_step *) steps;
};

/* NULL if the tape does not follow it. */
const tg_track *tg_tape_find(const tg_tape *tape, tg_watched watched);

/* Whether a recording tape follows the tensor, or the variable that held it if there is one. */
bool tg_tapes_follow(const tg_executor *executor, tg_tensor *tensor, tg_variable *variable);
/* Records a run whose outputs are the executor's results. Throws. */
void tg_tapes_record(tg_executor *executor, const tg_run *run);

/* As one call of the executor: gives a result for each source of the step, which is NULL unless it is wanted and the
 * outputs that have a seed follow from it. */
int tg_execute_derivative(tg_executor *executor, const tg_tape_step *step, tg_tensor *const *seeds,
                          const bool *is_wanted, tg_tensor *const **out_results);

#endif
