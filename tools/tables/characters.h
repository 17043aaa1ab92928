#ifndef TG_TOOLS_TABLES_CHARACTERS_H
#define TG_TOOLS_TABLES_CHARACTERS_H

#include <stdbool.h>
#include <stdio.h>

/* Defines what runtime/routines/tokens/characters.h declares. False if the tables do not fit their types. */
bool write_characters(FILE *out);

#endif
