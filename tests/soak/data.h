/* The elements of a script's inputs and variables. A declaration's comment may ask for:
 *
 *     below N        integers in [0, N). Now and then, a wild trial puts one just outside.
 *     ascending N    the same, in order
 *     splits N       the same, from 0 to N
 *     permutation    each of [0, count) once
 *     positive       numbers above 0, or strings that spell them
 *     constant       any elements, which the compiler gets to see */
#ifndef TG_TESTS_SOAK_DATA_H
#define TG_TESTS_SOAK_DATA_H

#include "ir/support/text.h"
#include "tests/soak/script.h"

/* The odd trials are wild: their data has NaNs, infinities, -0, subnormals and the ends of each range. After the first
 * two, some symbols are smaller: fewer with each trial. */
enum { FULL_SIZE_TRIALS = 2, TRIAL_COUNT = 16 };

typedef struct declaration {
    char name[16];
    bool is_variable, is_constant;
    tg_dtype dtype;
    const char *dims, *wish; /* within the script: after the '[', and after the '#' or else at the end of the line */
} declaration;

/* False if the line declares no input or variable. */
bool read_declaration(const char *line, declaration *out_declaration);
/* Belongs to the arena, and ends at a guard page. */
tg_tensor *make_data(tg_arena *arena, const declaration *d, uint64_t seed, int trial);
/* As the values of a .tg constant. */
void print_data(tg_text *text, const tg_tensor *tensor);

#endif
