/* The names of experiments. */
#ifndef TG_CODEGEN_EXPERIMENTS_H
#define TG_CODEGEN_EXPERIMENTS_H

#include "ir/support/arena.h"
#include "runtime/experiments.h"

/* `names` is as tg_compile_options.experimental. Throws on one that is unknown. */
tg_experiments tg_experiments_parse(tg_arena *arena, const char *names);
/* With commas between. */
const char *tg_experiments_print(tg_arena *arena, tg_experiments chosen);

#endif
