/* The parser's hold on tokens, errors and names. */
#include "ir/text/parser.h"

#include "ir/build.h"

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
    p->b->origin = (tg_origin){tg_arena_printf(&p->b->module->arena, "%s:%zu:%zu", p->name, at.line, at.column), op};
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

static const tg_term *bind_in(tg_parser *p, tg_scope *scope, tg_token name, tg_term term) {
    tg_term *kept = tg_arena_copy(p->scratch, &term, sizeof term);
    *tg_map_at(p->scratch, &scope->names, name.start, name.length) = kept;
    return kept;
}

void tg_parser_bind(tg_parser *p, tg_token name, tg_term term) {
    if (name.kind == TG_TOKEN_NODE && tg_map_get(&p->scope->names, name.start, name.length))
        tg_parser_fail(p, name, "%s is defined twice", tg_token_text(p->scratch, name));
    bind_in(p, p->scope, name, term);
}

static bool is_exactly_known(const tg_node *node) { return node->known && node->known_is_exact; }

/* A value that is known while building is made again, since an input would hide it from the ops that need it. */
static tg_node *capture_node(tg_parser *p, tg_scope *scope, tg_node *node) {
    tg_builder b = {p->b->module, scope->region, node->origin};
    if (node->op == TG_OP_CONSTANT) return tg_build_constant(&b, node->tensor);
    if (node->op == TG_OP_CAST && !is_exactly_known(node) && is_exactly_known(node->in[0]))
        return tg_build_cast(&b, capture_node(p, scope, node->in[0]), node->type.dtype);
    if (is_exactly_known(node)) {
        int count = (int)tg_shape_elements(&b.module->sizes, &node->type.shape)->value;
        tg_node *sizes = tg_build_reshape(&b, tg_build_sizes(&b, count, node->known), &node->type.shape);
        return tg_build_cast(&b, sizes, node->type.dtype);
    }
    tg_branches *branches = scope->branches;
    void **place = tg_map_at(p->scratch, &branches->inputs, &node->id, sizeof node->id);
    if (!*place) {
        tg_node **inputs = TG_NEW(p->scratch, tg_node *, 2);
        for (int i = 0; i < 2; i++) {
            b.region = branches->regions[i];
            inputs[i] = tg_build_input(&b, NULL, &node->type);
        }
        TG_PUSH(p->scratch, &branches->operands, node);
        *place = (void *)inputs;
    }
    return ((tg_node **)*place)[scope->region == branches->regions[1]];
}

static tg_term capture(tg_parser *p, tg_scope *scope, tg_term term) {
    if (term.kind == TG_TERM_VALUE) term.node = capture_node(p, scope, term.node);
    if (term.kind != TG_TERM_LIST) return term;
    tg_term *items = TG_NEW(p->scratch, tg_term, term.count);
    for (int i = 0; i < term.count; i++) items[i] = capture(p, scope, term.items[i]);
    term.items = items;
    return term;
}

static const tg_term *find_in(tg_parser *p, tg_scope *scope, tg_token name) {
    const tg_term *term = tg_map_get(&scope->names, name.start, name.length);
    if (term || !scope->outer) return term;
    term = find_in(p, scope->outer, name);
    return term ? bind_in(p, scope, name, capture(p, scope, *term)) : NULL;
}

const tg_term *tg_parser_find(tg_parser *p, tg_token name) { return find_in(p, p->scope, name); }
