/* A script is .tg text that also says how to run it, so the text alone repeats an experiment:
 *
 *     # seed 7 cpu native disable chain
 *     input v0: f32[n17, 3]
 *     input v1: f32[3, 8] # constant
 *     input v2: i32[5] # below n17
 *     output v3 = gather(v0 @ v1, v2)
 *
 * The seed decides the data. A symbol n17 is 17 in the first trials and less in the others. data.h lists what the
 * comment of an input or a variable may ask of its elements. */
#ifndef TG_TESTS_SOAK_SCRIPT_H
#define TG_TESTS_SOAK_SCRIPT_H

#include <ctype.h>

#include "runtime/support.h"

enum { SCRIPT_BYTES = 12000 };

typedef struct script {
    int length;
    char text[SCRIPT_BYTES];
} script;

/* What does not fit is dropped, which leaves a script that does not parse. */
void script_printf(script *s, const char *format, ...) TG_PRINTF(2);
/* False if the file cannot be read, or is too long. */
bool script_read(script *out_script, const char *path);
/* With numbers in place of its symbols. */
script script_with_fixed_sizes(const script *s);
/* The path that the parser is given, beside which it finds files. */
const char *script_path(void);

/* The length of the name or number that starts at `text`. */
static inline int word_length(const char *text) {
    int length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_') length++;
    return length;
}

static inline bool is_symbol(const char *word) { return word[0] == 'n' && isdigit((unsigned char)word[1]); }

#endif
