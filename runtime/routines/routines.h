#ifndef TG_RUNTIME_ROUTINES_ROUTINES_H
#define TG_RUNTIME_ROUTINES_ROUTINES_H

#include <tengra/routine.h>

#define TG_ROUTINE(name, ...) tg_routine tg_routine_##name;
#include "runtime/routines/routines.def"
#undef TG_ROUTINE

/* The flags of `print` and `fail`. Strings within brackets are always quoted. */
enum { TG_TO_STDOUT = 1, TG_QUOTES_SCALARS = 2 };

#endif
