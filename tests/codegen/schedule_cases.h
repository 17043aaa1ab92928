/* Graphs that are large enough to reach every block, edge and split of a schedule, which random graphs are not. */
#ifndef TG_TESTS_CODEGEN_SCHEDULE_CASES_H
#define TG_TESTS_CODEGEN_SCHEDULE_CASES_H

#include <tengra/tengra.h>

/* Each graph is two cases: with fixed sizes, and with symbolic ones. */
int schedule_case_count(void);
/* Asserts that the case, compiled with `options`, agrees with eager, and has the same bits on 1, 2 and 7 threads. */
void check_schedule_case(int index, const tg_compile_options *options);

#endif
