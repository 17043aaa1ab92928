/* The parser's hold on tokens, errors and names. */
#include "ir/text/parser.h"

void tg_parser_fail(tg_parser *p, tg_token at, const char *format, ...) {
    tg_error error;
    va_list arguments;
    va_start(arguments, format);
    tg_error_set_v(&error, TG_BAD_FILE, format, arguments);
    va_end(arguments);
    if (!p->name) tg_fail(p->b, TG_INVALID_ARGUMENT, "in the type \"%.200s\": %s", p->text, error.message);
    tg_throw(p->scratch->trap, TG_BAD_FILE, "%s:%zu:%zu: %s", p->name, at.line, at.column, error.message);
}

void tg_parser_unexpected(tg_parser *p, const char *what) {
    tg_token token = p->lexer.token;
    if (token.kind == TG_TOKEN_BAD) tg_parser_fail(p, token, "%s", token.problem);
    if (token.kind == TG_TOKEN_END || token.kind == TG_TOKEN_NEWLINE)
        tg_parser_fail(p, token, "expected %s, found the end of the %s", what, token.length ? "line" : "text");
    tg_parser_fail(p, token, "expected %s, found '%.*s'", what, (int)tg_min((int64_t)token.length, 60), token.start);
}

void tg_parser_blame(tg_parser *p, tg_token at, const char *op) {
    p->b->origin =
        (tg_origin){tg_arena_printf(&p->b->module->arena, "%s:%zu:%zu", p->name, at.line, at.column), .op = op};
}

tg_token tg_parser_peek(const tg_parser *p) {
    tg_lexer ahead = p->lexer;
    tg_lexer_advance(&ahead);
    return ahead.token;
}

tg_token tg_parser_take(tg_parser *p) {
    tg_token token = p->lexer.token;
    tg_lexer_advance(&p->lexer);
    return token;
}

bool tg_parser_accept(tg_parser *p, const char *spelling) {
    if (!tg_parser_at(p, spelling)) return false;
    tg_lexer_advance(&p->lexer);
    return true;
}

void tg_parser_expect(tg_parser *p, const char *spelling) {
    if (!tg_parser_accept(p, spelling)) tg_parser_unexpected(p, tg_arena_printf(p->scratch, "'%s'", spelling));
}

tg_token tg_parser_expect_kind(tg_parser *p, tg_token_kind kind, const char *what) {
    if (p->lexer.token.kind != kind) tg_parser_unexpected(p, what);
    return tg_parser_take(p);
}

bool tg_parser_next_item(tg_parser *p, int index, const char *closer) {
    if (index > 0 && !tg_parser_accept(p, ",") && !tg_parser_at(p, closer))
        tg_parser_unexpected(p, tg_arena_printf(p->scratch, "',' or '%s'", closer));
    return !tg_parser_accept(p, closer);
}

void tg_parser_nest(tg_parser *p) {
    if (++p->depth > TG_MAX_NESTING) tg_parser_fail(p, p->lexer.token, "nested more than %d deep", TG_MAX_NESTING);
}

void tg_parser_open_scope(tg_parser *p, const tg_scope *outer) {
    p->scope = TG_NEW(p->scratch, tg_scope, 1);
    p->scope->outer = outer;
}

void tg_parser_close_symbols(tg_parser *p, const tg_region *region, int first_id) {
    for (int id = first_id; id < region->nodes.count; id++) {
        const tg_node *node = region->nodes.items[id];
        for (int i = 0; i < node->binding_count; i++)
            *tg_map_at(p->scratch, &p->closed, &node->bindings[i].symbol->id, sizeof(int)) = p;
    }
}

void tg_parser_bind(tg_parser *p, tg_token name, tg_term term) {
    void **place = tg_map_at(p->scratch, &p->scope->names, name.start, name.length);
    if (name.kind == TG_TOKEN_NODE && *place)
        tg_parser_fail(p, name, "%s is defined twice", tg_token_text(p->scratch, name));
    term.name = NULL;
    *place = tg_arena_copy(p->scratch, &term, sizeof term);
}

const tg_term *tg_parser_find(tg_parser *p, tg_token name) {
    const tg_term *term = NULL;
    for (const tg_scope *scope = p->scope; scope && !term; scope = scope->outer)
        term = tg_map_get(&scope->names, name.start, name.length);
    return term;
}
