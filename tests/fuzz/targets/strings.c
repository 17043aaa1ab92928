/* The input is a byte that chooses a row of strings.def, a byte each for `i` and `j`, and then `p` and the elements of
 * `x`, with a record separator between them. */
#include <stdlib.h>

#include "ir/support/text.h"
#include "tests/fuzz/fuzz.h"

enum { MOST_STRINGS = 8 };

static const char *const rows[] = {
#define ROW(source) source,
#include "tests/fuzz/targets/strings.def"
};

/* Mostly small, and otherwise at an edge. */
static long long take_integer(fuzz_input *input) {
    static const int64_t edges[] = {-INT64_MAX, INT32_MIN, -100,     -2,        -1,        400,       1100,
                                    0xd800,     0x10ffff,  0x110000, INT32_MAX, 1LL << 32, 1LL << 62, INT64_MAX};
    int choice = take_choice(input, 32 + TG_COUNT(edges));
    return choice < 32 ? choice : edges[choice - 32];
}

static void parse_row(tg_graph *graph, fuzz_input *input) {
    tg_arena arena;
    tg_arena_init(&arena, NULL, &(tg_trap){0});
    tg_text source = {.arena = &arena};
    const char *row = TAKE_ONE_OF(input, rows);
    tg_text_printf(&source, "input x: string[n]\ni = %lld\n", take_integer(input));
    tg_text_printf(&source, "j = %lld\np = ", take_integer(input));
    fuzz_input p = take_until(input, RECORD_SEPARATOR);
    tg_text_quote_bytes(&source, (const char *)p.bytes, p.size_bytes);
    tg_text_printf(&source, "\n%s\n", row);
    if (tg_graph_parse(graph, "row.tg", tg_text_string(&source)) == TG_BAD_FILE && !p.size_bytes)
        fault("the row is misspelt: %s", tg_graph_error(graph));
    tg_arena_deinit(&arena);
}

void fuzz_strings(fuzz_input input) {
    tg_graph *graph = create_graph();
    parse_row(graph, &input);
    tg_string strings[MOST_STRINGS];
    int64_t count = 0;
    for (; input.size_bytes && count < MOST_STRINGS; count++) {
        fuzz_input string = take_until(&input, RECORD_SEPARATOR);
        strings[count] = (tg_string){string.size_bytes ? (char *)exact_copy(string) : NULL, (int64_t)string.size_bytes};
    }
    tg_tensor *x = tg_tensor_wrap(TG_STRING, 1, &count, strings, NULL, NULL, NULL, NULL);
    if (succeeded_within_memory(tg_graph_status(graph), tg_graph_error(graph))) evaluate_graph(graph, x);
    tg_tensor_release(x);
    while (count) free((void *)strings[--count].data);
    tg_graph_destroy(graph);
}
