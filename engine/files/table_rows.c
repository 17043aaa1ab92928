/* Cutting text into rows and cells with libcsv, after finding what separates them. libcsv takes no allocator, so its
 * buffer for one cell comes from the C library. */
#include <csv.h>
#include <inttypes.h>
#include <limits.h>

#include "engine/files/cells.h"
#include "engine/files/table.h"
#include "engine/files/text.h"

enum { SAMPLE_LINES = 64, CELL_BUFFER_STEP = 1 << 16 };

typedef struct usage {
    int lines, agreeing; /* the second have the delimiter, and equally often */
} usage;

static usage measure_usage(tg_string text, char delimiter, bool ignore_quotes) {
    int64_t counts[SAMPLE_LINES] = {0};
    usage u = {0};
    for (bool is_quoted = false; text.length && u.lines < SAMPLE_LINES;) {
        tg_string line = tg_take_line(&text);
        for (int64_t i = 0; i < line.length; i++) {
            char before = i ? line.data[i - 1] : ',';
            if (line.data[i] == '"' && !ignore_quotes && (is_quoted || strchr(",;|\t \"", before)))
                is_quoted = !is_quoted;
            counts[u.lines] += line.data[i] == delimiter && !is_quoted;
        }
        u.lines += line.length && !is_quoted;
    }
    for (int i = 0; i < u.lines; i++) {
        int agreeing = 0;
        for (int j = 0; j < u.lines; j++) agreeing += counts[i] && counts[j] == counts[i];
        u.agreeing = (int)tg_max(u.agreeing, agreeing);
    }
    return u;
}

/* The comma is last, so that it loses a tie: with any other delimiter it is often the decimal mark. */
static char find_delimiter(const tg_tensor_file *file, tg_string text) {
    bool is_named = file->format == &tg_csv_format || file->format == &tg_tsv_format;
    char usual = file->format == &tg_tsv_format ? '\t' : ',', best = 0;
    int most = 0;
    for (const char *candidate = usual == '\t' ? "\t" : "\t;|,"; *candidate; candidate++) {
        if (*candidate == file->options.decimal) continue;
        usage u = measure_usage(text, *candidate, file->options.ignore_quotes);
        if (u.agreeing <= most || (*candidate != usual && 3 * u.agreeing <= u.lines)) continue;
        most = u.agreeing;
        best = *candidate;
    }
    if (best) return best;
    if (is_named) return usual == file->options.decimal ? ';' : usual;
    return ' '; /* as NumPy's savetxt() writes */
}

/* Excel's way to name the delimiter. */
static char take_delimiter_line(tg_string *text) {
    static const char start[] = "sep=";
    tg_string rest = *text, line = tg_take_line(&rest);
    if (line.length != sizeof start || strncmp(line.data, start, strlen(start)) != 0) return 0;
    *text = rest;
    return line.data[strlen(start)];
}

/* NumPy's savetxt() puts this before the names of the columns. */
static void take_header_mark(tg_string *text) {
    const int64_t length = strlen("# ");
    if (text->length > length && strncmp(text->data, "# ", length) == 0 && tg_is_word_char(text->data[length]) &&
        !tg_is_digit(text->data[length]))
        *text = (tg_string){text->data + length, text->length - length};
}

typedef struct cutter {
    struct csv_parser parser;
    tg_tensor_file *file;
    tg_table *table;
    char *end; /* of the cells so far */
    tg_row row;
    int64_t line;
    bool is_inside_row;
} cutter;

static _Noreturn void fail(const cutter *c, tg_status status, int64_t line, const char *problem) {
    tg_file_fail(&c->file->arena, c->file->path, status, "line %" PRId64 ": %s", line, problem);
}

static void add_cell(void *text, size_t length, void *user) {
    cutter *c = user;
    if (!text && c->table->delimiter == ' ') return;
    if (c->row.count == INT_MAX - 1) fail(c, TG_UNSUPPORTED, c->line, "there are too many cells");
    c->row.count++;
    if (text) {
        c->end = length ? mempcpy(c->end, text, length) : stpcpy(c->end, TG_QUOTED_NOTHING);
        c->row.used = c->row.count;
    }
    *c->end++ = 0;
}

static void end_row(int terminator, void *user) {
    (void)terminator;
    cutter *c = user;
    if (c->row.used) TG_PUSH(&c->file->arena, &c->table->rows, c->row);
    c->row = (tg_row){c->end, .follows_gap = !c->row.used};
    c->is_inside_row = false;
}

/* Strict parsing catches quotes that would swallow the lines after them. But it also refuses a harmless one within an
 * unquoted cell, as in 12" pipe, so that alone is fed leniently. */
static void feed(cutter *c, tg_string text) {
    const unsigned char strict = (unsigned char)csv_get_opts(&c->parser);
    for (size_t at = 0, length = (size_t)text.length; at < length;) {
        at += csv_parse(&c->parser, text.data + at, length - at, add_cell, end_row, c);
        if (at == length) return;
        if (csv_error(&c->parser) != CSV_EPARSE) fail(c, TG_OUT_OF_MEMORY, c->line, "out of memory for a cell");
        if (c->parser.quoted)
            fail(c, TG_BAD_FILE, c->row.line,
                 "text follows a closing quote: double each quote within a cell, or set the option 'ignore_quotes'");
        csv_set_opts(&c->parser, strict & ~CSV_STRICT);
        at += csv_parse(&c->parser, text.data + at, 1, add_cell, end_row, c);
        csv_set_opts(&c->parser, strict);
    }
}

static void release_parser(void *parser) { csv_free(parser); }

static void cut_rows(cutter *c, tg_string text) {
    csv_init(&c->parser, CSV_STRICT | CSV_STRICT_FINI | CSV_EMPTY_IS_NULL | CSV_REPALL_NL);
    tg_arena_defer(&c->file->arena, release_parser, &c->parser);
    csv_set_delim(&c->parser, (unsigned char)c->table->delimiter);
    csv_set_blk_size(&c->parser, CELL_BUFFER_STEP);
    if (c->file->options.ignore_quotes) csv_set_quote(&c->parser, 0);
    while (text.length) {
        tg_string line = tg_take_line(&text);
        c->line++;
        if (!c->is_inside_row) c->row.line = c->line;
        c->is_inside_row = true;
        feed(c, line);
        feed(c, (tg_string){"\n", 1});
    }
    if (c->is_inside_row)
        fail(c, TG_BAD_FILE, c->row.line, "a quote is never closed: close it, or set the option 'ignore_quotes'");
}

/* The mark of numbers such as 1,234, as the table's other numbers show it. 0 if they do not. */
static char find_decimal_mark(const char *cells, const char *end, char delimiter) {
    if (delimiter != ';' && !memchr(cells, ',', (size_t)(end - cells))) return '.';
    bool has_point = false, has_comma = false, has_doubtful_comma = false;
    for (const char *cell = cells; cell < end; cell = tg_next_cell(cell)) {
        char mark = tg_decimal_mark_of(cell);
        has_point |= mark == '.';
        has_comma |= mark == ',';
        has_doubtful_comma |= !mark && strchr(cell, ',') && tg_is_value(tg_kind_of_cell(cell, 0));
    }
    if (has_comma) return has_point || delimiter == ',' ? 0 : ',';
    return has_point || (delimiter != ';' && !has_doubtful_comma) ? '.' : 0;
}

void tg_cut_table(tg_tensor_file *file, tg_table *table) {
    const tg_file_options *options = &file->options;
    tg_string text = tg_decode_text(&file->arena, file);
    cutter *c = TG_NEW(&file->arena, cutter, 1);
    *c = (cutter){.file = file, .table = table};
    for (; c->line < options->skip_lines && text.length; c->line++) tg_take_line(&text);
    table->delimiter = take_delimiter_line(&text);
    c->line += table->delimiter != 0;
    take_header_mark(&text);
    if (options->delimiter) table->delimiter = options->delimiter;
    if (!table->delimiter) table->delimiter = find_delimiter(file, text);

    /* Each cell's 0 takes the place of a delimiter or a line end, and the last line may have none. */
    char *cells = c->end = TG_NEW(&file->arena, char, text.length + 1);
    c->row.cells = cells;
    cut_rows(c, text);
    table->decimal = options->decimal;
    if (!table->decimal) table->decimal = find_decimal_mark(cells, c->end, table->delimiter);
}
