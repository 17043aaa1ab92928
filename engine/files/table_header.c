/* Where a table's data starts. Above it there may be titles and notes, which are narrower and start with a word, and
 * then a header, which is as wide as the data and holds no values. A row that may be data is never passed over. */
#include <stdlib.h>

#include "engine/files/cells.h"
#include "engine/files/table.h"

enum { SAMPLE_ROWS = 64 };

/* Most rows have the same number of cells, of which the last may all be empty. */
static int count_columns(const tg_row *rows, int count) {
    int sample = (int)tg_min(count, SAMPLE_ROWS), usual = 0, most = 0, columns = 0;
    for (int i = 0; i < sample; i++) {
        int alike = 0;
        for (int j = 0; j < sample; j++) alike += rows[j].count == rows[i].count;
        if (alike < most || (alike == most && tg_is_value(tg_kind_of_cell(rows[0].cells, 0)))) continue;
        most = alike;
        usual = rows[i].count;
    }
    for (int i = 0; i < count; i++)
        if (rows[i].count == usual) columns = (int)tg_max(columns, rows[i].used);
    return columns;
}

/* Not a value, nor a spoiled one such as 12kg, $5 or #DIV/0!. */
static bool is_word(const char *cell) {
    bool is_error = *cell == '#' && strchr("!?", cell[strlen(cell) - 1]);
    return tg_kind_of_cell(tg_cell_text(cell), 0) == TG_CELL_WORDS && !is_error &&
           !tg_is_digit(cell[strspn(cell, "+-.($<>~ ")]);
}

static int count_cells(const tg_row *row, bool (*test)(const char *cell)) {
    int count = 0;
    const char *cell = row->cells;
    for (int i = 0; i < row->used; i++, cell = tg_next_cell(cell)) count += test(cell);
    return count;
}

static bool is_value(const char *cell) { return tg_is_value(tg_kind_of_cell(cell, 0)); }
static bool is_real(const char *cell) { return tg_kind_of_cell(cell, '.') == TG_CELL_REAL; }
static bool is_filled(const char *cell) { return *cell; }

static bool may_be_header(const tg_row *row, int columns) {
    return row->used >= columns && !count_cells(row, is_value) && count_cells(row, is_word);
}

/* pandas names columns 0, 1, 2 by default, after an empty cell for its index. */
static bool counts_from_zero(const tg_row *row) {
    bool has_index = !*row->cells;
    const char *cell = has_index ? tg_next_cell(row->cells) : row->cells;
    for (int i = 0; i < row->used - has_index; i++, cell = tg_next_cell(cell)) {
        char *end;
        if (!tg_is_digit(*cell) || strtol(cell, &end, 10) != i || *end) return false;
    }
    return row->used > 1;
}

/* -1 if there is none. Notes that are as wide as the table end at an empty row. */
static int find_header(const tg_row *rows, int count, int columns) {
    int header = -1;
    for (int i = 0; i < tg_min(count, SAMPLE_ROWS); i++) {
        if (may_be_header(&rows[i], columns)) {
            bool follows_gap = rows[i].follows_gap || (i && tg_is_empty_row(&rows[i - 1]));
            if (header < 0 || (follows_gap && i + 1 < count && is_value(rows[i + 1].cells))) header = i;
        } else if (!tg_is_empty_row(&rows[i]) && (rows[i].used >= columns || !is_word(rows[i].cells))) {
            break;
        }
    }
    return header;
}

static int count_titles(const tg_row *rows, int count, int columns) {
    int titles = 0;
    while (columns > 1 && titles < count && count_cells(&rows[titles], is_filled) == 1 && is_word(rows[titles].cells))
        titles++;
    /* Above more words, they may as well be data. */
    return titles < count && is_value(rows[titles].cells) ? titles : 0;
}

static void detect_header(tg_table *t) {
    const tg_row *rows = t->rows.items;
    int count = t->rows.count, header = find_header(rows, count, t->columns);
    if (header >= 0) {
        t->header = &rows[header];
        if (header + 1 < count && !count_cells(&rows[header + 1], is_value))
            t->doubt = "may be a header or data, since the row below it is text too: set the option 'header'";
        return;
    }
    t->first_row = count_titles(rows, count, t->columns);
    const tg_row *first = &rows[t->first_row];
    if (t->first_row && !first->follows_gap && first[-1].count == 1 && t->delimiter == ',' && t->columns == 2 &&
        !count_cells(first, is_real))
        t->doubt =
            "may be two columns below a title, or one with a decimal comma: set the option 'skip_lines' or 'decimal'";
    if (t->first_row + 1 == count || !counts_from_zero(first)) return;
    if (!*first->cells)
        t->header = first;
    else if (count_cells(first + 1, is_real) == first->used)
        t->doubt = "may be a header or data, since it counts from 0 as pandas names columns: set the option 'header'";
}

void tg_find_table_body(const tg_file_options *options, tg_table *t) {
    const tg_row *rows = t->rows.items;
    int count = t->end_row = t->rows.count;
    if (!count) return;
    t->columns = count_columns(rows, count);
    if (options->header == TG_HEADER_DETECTED) detect_header(t);
    if (options->header == TG_HEADER_PRESENT) t->header = &rows[tg_max(find_header(rows, count, t->columns), 0)];
    if (t->header) {
        t->first_row = (int)(t->header - rows) + 1;
        t->columns = t->header->used;
    }
    if (options->max_rows) t->end_row = t->first_row + (int)tg_min(count - t->first_row, options->max_rows);
}
