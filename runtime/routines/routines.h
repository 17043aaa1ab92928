#ifndef TG_RUNTIME_ROUTINES_ROUTINES_H
#define TG_RUNTIME_ROUTINES_ROUTINES_H

#include <tengra/routine.h>

#define TG_ROUTINE(name, ...) tg_routine tg_routine_##name;
#include "runtime/routines/routines.def"
#undef TG_ROUTINE

#endif
