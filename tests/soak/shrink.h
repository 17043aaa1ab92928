/* Makes a script smaller for as long as it still shows a fault. */
#ifndef TG_TESTS_SOAK_SHRINK_H
#define TG_TESTS_SOAK_SHRINK_H

#include "tests/soak/script.h"

/* Calls `still_fails` at most `most_tries` times. */
void shrink(script *s, bool (*still_fails)(void *user, const script *candidate), void *user, int most_tries);

#endif
