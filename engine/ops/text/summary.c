/* A ragged value as text, in the way of Python's nested lists. */
#include <string.h>

#include "engine/ops/text.h"

static tg_bytes bytes_of(const char *text) { return (tg_bytes){text, (int64_t)strlen(text)}; }

static tg_node *enclose(tg_builder *b, const char *left, tg_node *x, const char *right) {
    tg_node *open = tg_compose_literal(b, left), *close = tg_compose_literal(b, right);
    return tg_compose_join(b, 3, (tg_node *[]){open, x, close}, bytes_of(""));
}

static tg_node *join_rows(tg_builder *b, tg_node *rows, tg_bytes separator) {
    return tg_call_on_rows(b, (tg_call_arguments){.routine = "join_rows", .strings = &separator, .string_count = 1},
                           rows);
}

static tg_node *replace(tg_builder *b, tg_node *x, const char *old, const char *new) {
    tg_call_arguments split = {
        .routine = "split", TG_CALL_INPUTS(x, tg_compose_literal(b, old)), TG_CALL_INTEGERS(b, -1)};
    return join_rows(b, tg_call_for_rows(b, split, x, TG_STRING, NULL), bytes_of(new));
}

static tg_node *show_elements(tg_builder *b, tg_node *x) {
    if (tg_is_string(x)) return enclose(b, "'", replace(b, replace(b, x, "\\", "\\\\"), "'", "\\'"), "'");
    return tg_op_apply(b, "as_string", &(tg_term){.kind = TG_TERM_VALUE, .node = x}, 1).items[0];
}

/* One string for each row. */
static tg_node *show_rows(tg_builder *b, tg_node *x, int64_t edge) {
    if (tg_full_rank(x) == 1) return show_elements(b, x);
    tg_partition p = tg_partition_of(b, x);
    tg_node *items = show_rows(b, tg_compose_joined_rows(b, x), edge), *places = tg_partition_places(b, p);
    tg_node *nothing = tg_compose_literal(b, ""), *comma = tg_compose_literal(b, ", ");
    tg_node *before = tg_build_select(b, tg_compose_with_scalar(b, TG_OP_EQ, places, 0), nothing, comma);
    if (edge >= 0) {
        tg_node *limit = tg_build_number(b, TG_I64, (tg_number){.i = edge});
        tg_node *from_end =
            tg_build_binary(b, TG_OP_SUB, tg_partition_spread(b, p, tg_partition_lengths(b, p)), places);
        tg_node *is_inner = tg_build_binary(b, TG_OP_LT, limit, from_end);
        tg_node *is_dots = tg_build_binary(b, TG_OP_AND, is_inner, tg_build_binary(b, TG_OP_EQ, limit, places));
        tg_node *is_hidden = tg_build_binary(b, TG_OP_AND, is_inner, tg_build_binary(b, TG_OP_LT, limit, places));
        items =
            tg_build_select(b, is_hidden, nothing, tg_build_select(b, is_dots, tg_compose_literal(b, "..."), items));
        before = tg_build_select(b, is_hidden, nothing, before);
    }
    return enclose(b, "[", join_rows(b, tg_partition_values(b, p, tg_strings_add(b, before, items)), bytes_of("")),
                   "]");
}

tg_node *tg_compose_ragged_summary(tg_builder *b, tg_node *x, int64_t edge) {
    return tg_build_reshape(b, show_rows(b, tg_compose_new_axis(b, x, 0), edge), &(tg_shape){0});
}
