/* CSV and its relatives. A file is cut into rows once, then its header is found, and then any columns can be read. */
#ifndef TG_ENGINE_FILES_TABLE_H
#define TG_ENGINE_FILES_TABLE_H

#include <string.h>

#include "engine/files/formats.h"

/* Stands for a cell that is two quotes, which is an empty string and not a blank. No UTF-8 has this byte. */
#define TG_QUOTED_NOTHING "\xff"

typedef struct tg_row {
    const char *cells; /* one after another, each with a 0 after it */
    int64_t line;
    int count, used; /* the second stops at the last cell that is not empty */
    bool follows_gap;
} tg_row;

static inline const char *tg_next_cell(const char *cell) { return cell + strlen(cell) + 1; }
/* NULL for a blank. */
static inline const char *tg_cell_text(const char *cell) {
    return !*cell ? NULL : *cell == *TG_QUOTED_NOTHING ? "" : cell;
}

/* Two quotes alone, as writers spell a row of nothing. */
static inline bool tg_is_empty_row(const tg_row *row) { return row->used == 1 && *row->cells == *TG_QUOTED_NOTHING; }

typedef struct tg_table {
    TG_LIST(tg_row) rows; /* without those that are blank */
    char delimiter, decimal;

    const tg_row *header; /* or NULL */
    const char *doubt;    /* what is unclear about the header or else the first row, or NULL */
    int first_row, end_row, columns;
} tg_table;

/* Sets the first three. The file's arena owns the rows. */
void tg_cut_table(tg_tensor_file *file, tg_table *table);
/* Sets the rest. */
void tg_find_table_body(const tg_file_options *options, tg_table *table);

void tg_write_table(tg_writing *w, char delimiter);

#endif
