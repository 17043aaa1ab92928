/* Values written as text, in the cells of a table or in JSON: numbers as people spell them, bools and times. */
#ifndef TG_ENGINE_FILES_CELLS_H
#define TG_ENGINE_FILES_CELLS_H

#include <locale.h>

#include "engine/files/formats.h"

typedef enum tg_cell_kind {
    TG_CELL_BLANK, /* also "NA" and the like */
    TG_CELL_WORDS,
    TG_CELL_BOOL,
    TG_CELL_INTEGER,
    TG_CELL_REAL,
    TG_CELL_TIME,
    TG_CELL_KIND_COUNT
} tg_cell_kind;

/* `decimal` is the decimal mark, or 0 if that is not known. Only a number such as 1,234 depends on it. */
tg_cell_kind tg_kind_of_cell(const char *text, char decimal);
static inline bool tg_is_value(tg_cell_kind kind) { return kind > TG_CELL_WORDS; }
/* The decimal mark that a number's spelling proves, or 0. */
char tg_decimal_mark_of(const char *text);
/* The dtype for cells of which there are so many of each kind. */
tg_dtype tg_dtype_for_cells(const int64_t counts[TG_CELL_KIND_COUNT]);

typedef struct tg_cell_reader {
    tg_arena *arena;
    tg_dtype dtype;
    char decimal;
    const char *blank;
    int64_t ticks_per_second;
    locale_t plain_locale;
    bool has_met_times;
} tg_cell_reader;

tg_cell_reader tg_start_cells(const tg_reading *r, tg_dtype dtype, char decimal);
/* Stores an element, or else returns what is wrong. `text` is NULL for a blank. A string points into the text. */
const char *tg_store_cell(tg_cell_reader *cells, const char *text, void *data, int64_t position);

typedef struct tg_time {
    int64_t seconds, nanoseconds; /* since 1970 UTC */
} tg_time;

/* An ISO 8601 date, with a time and an offset or without. */
bool tg_parse_time(const char *text, tg_time *out_time);

#endif
