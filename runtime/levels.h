/* Which of a library's CPU levels this machine can run. */
#ifndef TG_RUNTIME_LEVELS_H
#define TG_RUNTIME_LEVELS_H

#include "runtime/library/image.h"

/* The first whose features the processor has and the system has switched on. If there is none, returns -1 and names
 * what the last one lacks. A feature that this runtime does not know counts as lacking. */
int tg_choose_level(const tg_cpu_level *levels, int64_t count, tg_error *error);

#endif
