/* Checks a product on the GPU against the CPU. The data are small integers, so every order of summing gives one answer.
 */
#ifndef TG_TESTS_CUDA_PRODUCT_CHECK_H
#define TG_TESTS_CUDA_PRODUCT_CHECK_H

#include <tengra/tengra.h>

/* The inputs are a, b and c. In their types and in the formula, T stands for the dtype, and M, N and K for sizes. */
typedef struct product_case {
    const char *dtype; /* or "tf32" */
    const char *types[3], *formula;
    int m, n, k;
    const char *symbols; /* which of M, N and K are not known when compiling; "b" makes b a constant */
    const char *experimental;
} product_case;

/* Asserts equal results, and that the PTX holds `expected`, unless that is NULL. Returns how many launches the run
 * made, or -1 on a real GPU. */
int64_t check_product(const product_case *c, int arch_turn, const char *expected);

#endif
