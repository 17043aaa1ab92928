/* Variables. In printed text the name of one stands for what it holds at first, and `store` leaves its last value. */
#include "ir/state.h"
#include "ir/text/parser.h"

tg_variable *tg_parser_add_variable(tg_parser *p, tg_token at, const char *name, tg_tensor *initial) {
    if (p->scope->outer || p->b->region->parent) tg_parser_fail(p, at, "a variable is declared outside any block");
    tg_parser_blame(p, at, "var");
    tg_variable *variable = tg_variable_create(initial, name, &p->scratch->trap->error);
    tg_arena_own_variable(p->scratch, variable);
    tg_build_read(p->b, variable);
    return variable;
}

tg_variable *tg_parse_printed_variable(tg_parser *p) {
    tg_token at = tg_parser_take(p), name = tg_parser_expect_kind(p, TG_TOKEN_STRING, "the variable's name in quotes");
    tg_tensor *initial = tg_parse_typed_values(p);
    tg_parser_expect(p, ":");
    tg_token type_at = p->lexer.token;
    tg_type type = tg_parse_sized_type(p, TG_READ_SIZES);
    tg_variable *variable = tg_parser_add_variable(p, at, tg_token_text(p->scratch, name), initial);
    tg_parser_check_type(p, type_at, tg_build_read(p->b, variable), &type);
    return variable;
}

void tg_parse_store(tg_parser *p) {
    tg_token at = tg_parser_take(p), name = p->lexer.token;
    const tg_node *first = tg_parse_tensor(p);
    const tg_module *module = p->b->module;
    int index = 0;
    while (index < module->variables.count && module->variables.items[index].input != first) index++;
    if (index == module->variables.count) tg_parser_fail(p, name, "expected the node of a variable");
    tg_parser_expect(p, ",");
    tg_token value_at = p->lexer.token;
    tg_node *value = tg_parse_tensor(p);
    tg_parser_check_type(p, value_at, value, &first->type);
    tg_parser_blame(p, at, "store");
    tg_build_assign(p->b, module->variables.items[index].variable, value);
}
