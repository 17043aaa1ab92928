/* The programs here give the manual's blocks of C what they assume, and check what they leave. manual_test.py writes
 * each block to a file, as PAGE.NUMBER.inc. */
#ifndef TG_TESTS_MANUAL_CHECK_H
#define TG_TESTS_MANUAL_CHECK_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))

#endif
