/* A context's variables, around a run. */
#ifndef TG_RUNTIME_STATE_H
#define TG_RUNTIME_STATE_H

#include "runtime/program.h"

typedef struct tg_variable_state {
    tg_variable *variable;
    tg_tensor *spare; /* for the next value, if that cannot go where the present one is */
    /* During a run. */
    tg_tensor **held;   /* in the variable, which is locked; NULL if the run only reads it */
    tg_tensor *current; /* with a reference, if the run only reads it */
    tg_tensor *next;
} tg_variable_state;

/* Has the program's variable number `index` stand for another of its type. */
void tg_context_bind_variable(tg_context *context, int index, tg_variable *variable);
/* Returns to the program's own, and frees the memory that was kept for the others. */
void tg_context_reset_variables(tg_context *context);
void tg_context_drop_variables(tg_context *context);

/* Gives the program each variable's data. Whether or not that succeeds, the second call follows. */
bool tg_context_read_variables(tg_context *context);
void tg_context_finish_variables(tg_context *context, bool assigns);

#endif
