/* Reading some of a table's columns as a tensor. */
#include "engine/files/table.h"

#include <inttypes.h>
#include <strings.h>

#include "engine/files/cells.h"

static void index_table(tg_tensor_file *file) {
    tg_table *table = TG_NEW(&file->arena, tg_table, 1);
    tg_cut_table(file, table);
    tg_find_table_body(&file->options, table);
    file->contents = table;
    tg_reserve_names(file, table->header ? table->columns : 0);
    const char *cell = table->header ? table->header->cells : "";
    for (int i = 0; i < file->name_count; i++, cell = tg_next_cell(cell))
        file->names[i] = *cell ? tg_cell_text(cell) : "";
}

/* -1 if there is none. The letter case counts only where names differ by nothing else. */
static int find_column(const tg_tensor_file *file, const char *name, int *out_matches) {
    int found = -1;
    *out_matches = 0;
    for (int pass = 0; pass < 2 && found < 0; pass++)
        for (int i = 0; i < file->name_count; i++)
            if ((pass ? strcasecmp : strcmp)(file->names[i], name) == 0 && !(*out_matches)++) found = i;
    return found;
}

static bool table_has(tg_arena *arena, const tg_tensor_file *file, const char *name) {
    (void)arena;
    int matches;
    return find_column(file, name, &matches) >= 0;
}

/* The cells that make the tensor. */
typedef struct selection {
    tg_reading *r;
    const tg_table *table;
    const tg_row *rows;
    int row_count;
    TG_LIST(int) columns;
    bool is_named, is_ragged;
    int reach;          /* one more than the last of the columns */
    const char **cells; /* of one row, as far as that */
} selection;

#define FAIL(s, status, ...) tg_file_fail((s)->r->arena, (s)->r->file->path, status, __VA_ARGS__)

static void select_column(selection *s, const char *name) {
    const tg_tensor_file *file = s->r->file;
    int matches, column = find_column(file, name, &matches);
    if (matches > 1)
        FAIL(s, TG_BAD_FILE, "line %" PRId64 ": %d columns are called '%s'", s->table->header->line, matches, name);
    if (column < 0 && !s->table->header)
        FAIL(s, TG_INVALID_ARGUMENT,
             "no column is called '%s': no header was found among its %d columns; see the options 'header', "
             "'skip_lines' "
             "and 'delimiter'",
             name, s->table->columns);
    if (column < 0)
        FAIL(s, TG_INVALID_ARGUMENT, "no column is called '%s': the header on line %" PRId64 " has %s", name,
             s->table->header->line, tg_list_names(s->r->arena, file));
    TG_PUSH(s->r->arena, &s->columns, column);
}

static void select_by_name(selection *s, const char *names) {
    s->is_named = true;
    if (table_has(s->r->arena, s->r->file, names)) {
        select_column(s, names);
        return;
    }
    for (char *rest = tg_arena_printf(s->r->arena, "%s", names), *name; (name = strsep(&rest, ","));)
        select_column(s, name + strspn(name, " "));
}

static void select_all(selection *s) {
    const tg_table *table = s->table;
    const tg_reading *r = s->r;
    /* Where numbers are wanted, a header of words is certain, and the row below it has a mistake. */
    if (table->doubt && (!table->header || !r->type.text || r->type.dtype == TG_STRING))
        FAIL(s, TG_BAD_FILE, "line %" PRId64 " %s", (table->header ? table->header : s->rows)->line, table->doubt);
    /* A first column with no name holds the labels of the rows, as pandas and R write them. */
    bool has_labels = table->header && table->columns > 1 && !*r->file->names[0];
    /* With no header, only the type can tell a last column of blanks from a delimiter at the end of each line. */
    bool keeps_last = !table->header && r->type.rank == 2 && r->type.dims[1] == s->rows->count;
    for (int column = has_labels; column < (keeps_last ? s->rows->count : table->columns); column++)
        TG_PUSH(r->arena, &s->columns, column);
}

/* Ragged rows have no columns, so words above more words are data. */
static void select_ragged(selection *s) {
    const tg_tensor_file *file = s->r->file;
    s->is_ragged = true;
    if (s->r->type.dtype == TG_STRING && file->options.header == TG_HEADER_DETECTED) {
        s->rows = s->table->rows.items;
        s->row_count = (int)tg_min(s->table->rows.count, file->options.max_rows ? file->options.max_rows : INT64_MAX);
    }
    for (int i = 0; i < s->row_count; i++)
        while (s->columns.count < s->rows[i].used) TG_PUSH(s->r->arena, &s->columns, s->columns.count);
}

static bool means_all(const selection *s) {
    const tg_reading *r = s->r;
    if (!r->options.name_is_optional || table_has(r->arena, r->file, r->options.name)) return false;
    return !s->table->header || s->table->columns == 1 || r->type.rank > 1;
}

static void check_widths(const selection *s) {
    const tg_table *table = s->table;
    for (const tg_row *row = s->rows; row < s->rows + s->row_count; row++)
        if (row->count < tg_max(table->columns, s->reach) || row->used > table->columns)
            FAIL(s, TG_BAD_FILE, "line %" PRId64 " has %d cell%s, and the table has %d column%s", row->line, row->count,
                 row->count == 1 ? "" : "s", table->columns, table->columns == 1 ? "" : "s");
}

static void refuse_totals(const selection *s) {
    static const char *const labels[] = {"total", "totals", "total:", "grand total", "sum"};
    if (s->row_count < 2 || s->r->file->options.max_rows) return;
    const tg_row *last = &s->rows[s->row_count - 1];
    bool has_label = false, has_number = false;
    const char *cell = last->cells;
    for (int column = 0; column < last->used && !has_number; column++, cell = tg_next_cell(cell)) {
        for (int i = 0; i < TG_COUNT(labels); i++) has_label |= strcasecmp(cell, labels[i]) == 0;
        has_number = tg_is_value(tg_kind_of_cell(cell, 0));
    }
    if (has_label && has_number)
        FAIL(s, TG_BAD_FILE,
             "line %" PRId64 " looks like a row of totals: remove it, or set the option 'max_rows' to the rows of data",
             last->line);
}

/* Fills s->cells, and returns how many of the selected columns the row has. */
static int open_row(const selection *s, const tg_row *row) {
    const char *cell = row->cells;
    for (int i = 0; i < tg_min(s->reach, row->count); i++, cell = tg_next_cell(cell)) s->cells[i] = tg_cell_text(cell);
    if (!s->is_ragged) return s->columns.count;
    return tg_is_empty_row(row) ? 0 : row->used;
}

static tg_dtype infer_dtype(const selection *s) {
    int64_t counts[TG_CELL_KIND_COUNT] = {0};
    for (const tg_row *row = s->rows; row < s->rows + s->row_count; row++)
        for (int i = 0, width = open_row(s, row); i < width; i++)
            counts[tg_kind_of_cell(s->cells[s->columns.items[i]], s->table->decimal)]++;
    if (counts[TG_CELL_BLANK]) counts[tg_kind_of_cell(s->r->options.blank, '.')]++;
    return tg_dtype_for_cells(counts);
}

static _Noreturn void refuse_cell(const selection *s, const tg_row *row, int column, const char *problem) {
    const tg_tensor_file *file = s->r->file;
    const char *label = column < file->name_count && !s->is_ragged
                            ? tg_arena_printf(s->r->arena, "'%s'", file->names[column])
                            : tg_arena_printf(s->r->arena, "%d", column + 1);
    bool may_be_above = row == s->rows && tg_kind_of_cell(s->cells[column], 0) == TG_CELL_WORDS;
    FAIL(s, TG_BAD_CONVERSION, "line %" PRId64 ", column %s: %s%s", row->line, label, problem,
         may_be_above ? "; if the data starts lower, see the options 'header' and 'skip_lines'" : "");
}

/* A spreadsheet counts days, so its numbers among times would be far off. */
static void refuse_numbers_among_times(const selection *s) {
    const tg_row **last_time = TG_NEW(s->r->arena, const tg_row *, s->reach);
    const tg_row **last_number = TG_NEW(s->r->arena, const tg_row *, s->reach);
    for (const tg_row *row = s->rows; row < s->rows + s->row_count; row++)
        for (int i = 0, width = open_row(s, row); i < width; i++) {
            int column = s->columns.items[i];
            const char *cell = s->cells[column];
            if (!cell || !tg_is_digit(*cell)) continue;
            (tg_parse_time(cell, &(tg_time){0}) ? last_time : last_number)[column] = row;
            if (last_time[column] && last_number[column])
                FAIL(s, TG_BAD_CONVERSION, "column %d has a time on line %" PRId64 " and a number on line %" PRId64,
                     column + 1, last_time[column]->line, last_number[column]->line);
        }
}

static tg_tensor *read_cells(const selection *s, int rank, const int64_t *dims) {
    const tg_reading *r = s->r;
    tg_cell_reader reader = tg_start_cells(r, r->type.text ? r->type.dtype : infer_dtype(s), s->table->decimal);
    tg_tensor *tensor = tg_new_tensor(r->arena, reader.dtype, rank, dims);
    void *data = tg_tensor_data(tensor);
    int64_t position = 0;
    for (const tg_row *row = s->rows; row < s->rows + s->row_count; row++)
        for (int i = 0, width = open_row(s, row); i < width; i++) {
            const char *problem = tg_store_cell(&reader, s->cells[s->columns.items[i]], data, position++);
            if (problem) refuse_cell(s, row, s->columns.items[i], problem);
        }
    if (reader.has_met_times && !s->is_ragged) refuse_numbers_among_times(s);
    return tg_keep_strings(r->arena, tensor);
}

static tg_tensor *read_ragged(const selection *s) {
    tg_tensor *row_splits = tg_new_tensor(s->r->arena, TG_I64, 1, (int64_t[]){s->row_count + 1});
    int64_t *splits = tg_tensor_data(row_splits);
    splits[0] = 0;
    for (int i = 0; i < s->row_count; i++) splits[i + 1] = splits[i] + open_row(s, &s->rows[i]);
    return tg_new_ragged(s->r->arena, read_cells(s, 1, &splits[s->row_count]), row_splits);
}

/* Whether a row holds the type's axes after the first, flattened. */
static bool row_fills(const tg_wanted_type *type, int64_t width) {
    int64_t product = 1;
    for (int axis = 1; axis < type->rank; axis++)
        if (type->dims[axis] == TG_ANY || __builtin_mul_overflow(product, type->dims[axis], &product)) return false;
    return product == width;
}

static tg_tensor *read_dense(const selection *s) {
    const tg_wanted_type *type = &s->r->type;
    int64_t height = s->row_count, width = s->columns.count, dims[TG_MAX_RANK] = {height, width};
    int rank = 2;
    if (type->rank == 0 && height * width == 1) {
        rank = 0;
    } else if (type->rank == 1 ? width == 1 || height == 1 : type->rank == TG_ANY && s->is_named && width == 1) {
        rank = 1;
        dims[0] = height * width;
    } else if (type->rank > 2 && row_fills(type, width)) {
        rank = type->rank;
        memcpy(dims + 1, type->dims + 1, (size_t)(rank - 1) * sizeof *dims);
    } else if (type->rank == 1) {
        FAIL(s, TG_INVALID_ARGUMENT, "line %" PRId64 " has %" PRId64 " columns, and %s takes one%s",
             s->table->rows.items[tg_min(s->table->first_row, s->table->rows.count - 1)].line, width, type->text,
             s->table->delimiter == ',' ? ": if the commas are decimal marks, set the option 'decimal'" : "");
    }
    return read_cells(s, rank, dims);
}

static tg_tensor *read_table(tg_reading *r) {
    tg_index_file(r->file);
    const tg_table *table = r->file->contents;
    if (!table->rows.count) tg_file_fail(r->arena, r->file->path, TG_BAD_FILE, "the file is empty");
    if (table->first_row == table->rows.count && r->file->indexed_as)
        tg_file_fail(r->arena, r->file->path, TG_BAD_FILE, "not a tensor file, or a truncated one: it has only words");
    selection s = {r, table, table->rows.items + table->first_row, .row_count = table->end_row - table->first_row};
    const char *name = r->options.name;
    if (name && !means_all(&s))
        select_by_name(&s, name);
    else if (r->type.layout == TG_RAGGED)
        select_ragged(&s);
    else
        select_all(&s);
    if (!s.columns.items) s.columns.items = TG_NEW(r->arena, int, 0); /* ragged rows may all be empty */
    for (int i = 0; i < s.columns.count; i++) s.reach = (int)tg_max(s.reach, s.columns.items[i] + 1);
    s.cells = TG_NEW(r->arena, const char *, s.reach);
    if (s.is_ragged) return read_ragged(&s);
    refuse_totals(&s);
    check_widths(&s);
    return read_dense(&s);
}

static void write_csv(tg_writing *w) { tg_write_table(w, ','); }
static void write_tsv(tg_writing *w) { tg_write_table(w, '\t'); }

const tg_file_format tg_csv_format = {"csv",
                                      .index = index_table,
                                      .has = table_has,
                                      .read = read_table,
                                      .write = write_csv,
                                      .writes_several = true,
                                      .writes_ragged = true};
const tg_file_format tg_tsv_format = {"tsv",
                                      .index = index_table,
                                      .has = table_has,
                                      .read = read_table,
                                      .write = write_tsv,
                                      .writes_several = true,
                                      .writes_ragged = true};
