/* Every public math function of one argument, with a reference that is exact as far as f32 can tell. */
#ifndef TG_TESTS_CODEGEN_MATH_FUNCTIONS_H
#define TG_TESTS_CODEGEN_MATH_FUNCTIONS_H

#include <stdio.h>

#include <mpfr.h>

typedef struct math_function {
    const char *name;
    double (*reference)(double);
    int (*exact)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t); /* NULL if MPFR lacks it */
    double bound_ulps;                               /* in f32 */
    /* For a result that is a difference or underflows early: the magnitude below which its error stops shrinking. */
    double (*scale)(double x);
    const char *call; /* NULL for NAME(x) */
} math_function;

extern const math_function math_functions[];
extern const int math_function_count;

#endif
