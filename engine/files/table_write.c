/* Writing tensors side by side as a table. A row holds all that a tensor has at one index of its first axis. */
#include <csv.h>
#include <inttypes.h>

#include "engine/files/table.h"
#include "engine/files/text.h"

typedef struct writer {
    tg_writing *w;
    char delimiter;
    tg_text text;
    bool has_cell; /* on this line */
} writer;

static int64_t row_count(const tg_tensor *tensor) { return tg_tensor_rank(tensor) ? tg_tensor_dims(tensor)[0] : 1; }

/* Where a row starts among the elements. */
static int64_t row_start(const tg_tensor *tensor, int64_t row) {
    if (tg_tensor_layout(tensor) == TG_RAGGED)
        return ((const int64_t *)tg_tensor_data(tg_tensor_row_splits(tensor)))[row];
    for (int axis = 1; axis < tg_tensor_rank(tensor); axis++) row *= tg_tensor_dims(tensor)[axis];
    return row;
}

static void check(const tg_writing *w, int index) {
    const tg_tensor *tensor = w->contents.tensors[index], *first = w->contents.tensors[0];
    if (tg_dtype_is(tg_tensor_dtype(tensor), TG_COMPLEX)) tg_refuse_tensor(w, index, "it is complex, so use .npz");
    if (tg_tensor_layout(tensor) == TG_RAGGED && (w->contents.count > 1 || tg_tensor_rank(tensor) > 2))
        tg_refuse_tensor(w, index, "a table holds a ragged tensor alone and of rank 2, so use .json or .npz");
    if (row_count(tensor) != row_count(first))
        tg_refuse_tensor(w, index, "it has %" PRId64 " rows and '%s' has %" PRId64 ", so use .json or .npz",
                         row_count(tensor), w->contents.names[0], row_count(first));
}

static void start_cell(writer *t) {
    if (t->has_cell) tg_text_append(&t->text, &t->delimiter, 1);
    t->has_cell = true;
}

static void add_string(writer *t, tg_string string) {
    size_t length = (size_t)string.length;
    bool is_plain = length && string.data[0] != ' ' && string.data[length - 1] != ' ';
    for (size_t i = 0; i < length; i++) is_plain &= !strchr("\",;|\t\r\n", string.data[i]);
    if (is_plain) {
        tg_text_append(&t->text, string.data, length);
        return;
    }
    size_t quoted_length = csv_write(NULL, 0, string.data, length);
    char *quoted = TG_NEW(t->w->arena, char, quoted_length);
    tg_text_append(&t->text, quoted, csv_write(quoted, quoted_length, string.data, length));
}

/* A row with no cells is two quotes, since an empty line would be passed over. */
static void end_line(writer *t) {
    tg_text_printf(&t->text, "%s\n", t->has_cell ? "" : "\"\"");
    t->has_cell = false;
    tg_flush_text(t->w, &t->text, false);
}

static void add_names(writer *t, const char *name, const tg_tensor *tensor) {
    for (int64_t i = 0, width = row_start(tensor, 1); i < width; i++) {
        const char *label = width == 1 ? name : tg_arena_printf(t->w->arena, "%s_%" PRId64, name, i);
        start_cell(t);
        add_string(t, (tg_string){label, (int64_t)strlen(label)});
    }
}

static void add_cells(writer *t, const tg_tensor *tensor, int64_t row) {
    const tg_tensor *values = tg_tensor_layout(tensor) == TG_RAGGED ? tg_tensor_values(tensor) : tensor;
    for (int64_t i = row_start(tensor, row), end = row_start(tensor, row + 1); i < end; i++) {
        start_cell(t);
        if (tg_tensor_dtype(values) == TG_STRING)
            add_string(t, tg_tensor_get_string(values, i));
        else
            tg_append_element(&t->text, values, i);
    }
}

void tg_write_table(tg_writing *w, char delimiter) {
    const tg_named_tensors *all = &w->contents;
    for (int i = 0; i < all->count; i++) check(w, i);
    writer t = {w, delimiter, .text.arena = w->arena};
    const tg_tensor *first = all->tensors[0];
    if (all->count > 1 || (tg_tensor_dtype(first) == TG_STRING && tg_tensor_layout(first) == TG_DENSE)) {
        for (int i = 0; i < all->count; i++) add_names(&t, all->names[i], all->tensors[i]);
        end_line(&t);
    }
    for (int64_t row = 0; row < row_count(first); row++) {
        for (int i = 0; i < all->count; i++) add_cells(&t, all->tensors[i], row);
        end_line(&t);
    }
    tg_flush_text(w, &t.text, true);
}
