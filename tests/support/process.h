/* What the test's own process holds. */
#ifndef TG_TESTS_SUPPORT_PROCESS_H
#define TG_TESTS_SUPPORT_PROCESS_H

#include <stddef.h>

int count_descriptors(void);
/* A sanitizer's allocator maps memory as it pleases, so under one this counts only the mappings of code. */
int count_mappings(void);
/* Of malloc(), which LLVM uses too. 0 under a sanitizer, which finds leaks itself. */
size_t heap_bytes(void);

#endif
