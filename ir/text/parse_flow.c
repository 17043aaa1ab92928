/* `if`, `while` and `def`. There is no syntax tree: a function or a loop keeps its place in the text, which is read
 * again each time that it is built. */
#include "ir/flow.h"
#include "ir/text/parser.h"

/* Functions that call others twice would otherwise let a short text make a graph that never ends. */
enum { MOST_REREAD_BYTES = 1 << 22 };

/* What parsing a block changes in the parser. */
typedef struct context {
    tg_builder *b;
    tg_origin origin;
    tg_scope *scope;
    int node_count;
} context;

static context enter(tg_parser *p, tg_builder *b, const tg_scope *outer) {
    tg_parser_nest(p);
    context before = {p->b, b->origin, p->scope, b->region->nodes.count};
    p->b = b;
    tg_parser_open_scope(p, outer);
    return before;
}

static void leave(tg_parser *p, context before) {
    tg_parser_close_symbols(p, p->b->region, before.node_count);
    p->b->origin = before.origin;
    p->b = before.b;
    p->scope = before.scope;
    p->depth--;
}

static void charge(tg_parser *p, tg_token from) {
    p->reread_bytes += (size_t)(p->lexer.token.start - from.start);
    if (p->reread_bytes > MOST_REREAD_BYTES)
        tg_parser_fail(p, from, "functions and loops expand to more than %d MiB of text", MOST_REREAD_BYTES >> 20);
}

/* The results of an op that has several count as several. */
static tg_nodes to_tensors(tg_parser *p, tg_token at, tg_terms terms) {
    tg_nodes nodes = {0};
    for (const tg_term *term = terms.items; term && term < terms.items + terms.count; term++) {
        bool is_several = term->kind == TG_TERM_LIST && term->count && term->items[0].kind == TG_TERM_VALUE;
        for (int i = 0; i < (is_several ? term->count : 1); i++)
            TG_PUSH(&p->b->module->arena, &nodes, tg_parser_to_tensor(p, at, is_several ? term->items[i] : *term));
    }
    return nodes;
}

static tg_nodes parse_yielding_block(tg_parser *p) {
    tg_token at = p->lexer.token;
    return to_tensors(p, at, tg_parse_block(p, "yield"));
}

/* ---- if ---- */

static tg_nodes parse_then(tg_builder *b, void *parser, tg_node *const *none) {
    (void)none;
    tg_parser *p = parser;
    context before = enter(p, b, p->scope);
    tg_nodes results = parse_yielding_block(p);
    leave(p, before);
    return results;
}

static tg_nodes parse_else(tg_builder *b, void *parser, tg_node *const *none) {
    tg_parser *p = parser;
    tg_parser_skip_newlines(p);
    tg_parser_expect(p, "else");
    if (!tg_parser_at(p, "if")) return parse_then(b, p, none);
    context before = enter(p, b, p->scope);
    tg_nodes results = tg_parse_if(p);
    leave(p, before);
    return results;
}

tg_nodes tg_parse_if(tg_parser *p) {
    tg_token at = tg_parser_take(p);
    tg_node *predicate = tg_parse_tensor(p);
    tg_parser_blame(p, at, "if");
    return tg_flow_branch(p->b, predicate, parse_then, parse_else, p);
}

/* ---- while ---- */

typedef struct loop {
    tg_parser *p;
    tg_tokens names;
    tg_lexer condition, body, end;
} loop;

static context enter_round(const loop *l, tg_builder *b, tg_lexer start, tg_node *const *values) {
    context before = enter(l->p, b, l->p->scope);
    for (int i = 0; i < l->names.count; i++) tg_parser_bind(l->p, l->names.items[i], tg_value_term(values[i]));
    l->p->lexer = start;
    return before;
}

static tg_nodes parse_condition(tg_builder *b, void *user, tg_node *const *values) {
    loop *l = user;
    context before = enter_round(l, b, l->condition, values);
    tg_node *holds = tg_parse_tensor(l->p);
    charge(l->p, l->condition.token);
    l->body = l->p->lexer;
    leave(l->p, before);
    return tg_nodes_of(b, 1, &holds);
}

static tg_nodes parse_loop_body(tg_builder *b, void *user, tg_node *const *values) {
    loop *l = user;
    context before = enter_round(l, b, l->body, values);
    tg_nodes next = parse_yielding_block(l->p);
    if (next.count != l->names.count)
        tg_parser_fail(l->p, l->body.token, "the loop yields %d, for %d names", next.count, l->names.count);
    if (l->end.next) charge(l->p, l->body.token);
    l->end = l->p->lexer;
    leave(l->p, before);
    return next;
}

tg_nodes tg_parse_while(tg_parser *p, tg_tokens names) {
    tg_token at = tg_parser_take(p);
    loop l = {p, names, .condition = p->lexer};
    tg_flow_loop flow = {.condition = parse_condition, .body = parse_loop_body, .user = &l};
    for (int i = 0; i < names.count; i++) {
        const tg_term *first = tg_parser_find(p, names.items[i]);
        if (!first)
            tg_parser_fail(p, names.items[i], "'%s' needs a value before the loop",
                           tg_token_text(p->scratch, names.items[i]));
        TG_PUSH(p->scratch, &flow.initial, tg_parser_to_tensor(p, names.items[i], *first));
    }
    tg_parser_blame(p, at, "while");
    tg_nodes results = tg_flow_while(p->b, &flow);
    p->lexer = l.end;
    return results;
}

/* ---- def ---- */

typedef struct definition {
    tg_callable callable;
    tg_parser *p;
    tg_token name;
    tg_tokens parameters;
    const tg_scope *scope;
    tg_lexer body;
    bool *is_running;
} definition;

static int find_parameter(const definition *d, tg_token at, const char *name) {
    for (int i = 0; i < d->parameters.count; i++)
        if (tg_token_is(d->parameters.items[i], name)) return i;
    tg_parser_fail(d->p, at, "%s has no parameter '%s'", tg_token_text(d->p->scratch, d->name), name);
}

static void bind_parameters(const definition *d, tg_token at, tg_terms arguments) {
    tg_parser *p = d->p;
    if (arguments.count != d->parameters.count)
        tg_parser_fail(p, at, "%s takes %d arguments, not %d", tg_token_text(p->scratch, d->name), d->parameters.count,
                       arguments.count);
    for (int i = 0; i < arguments.count; i++) {
        const char *keyword = arguments.items[i].name;
        tg_token name = d->parameters.items[keyword ? find_parameter(d, at, keyword) : i];
        if (tg_map_get(&p->scope->names, name.start, name.length))
            tg_parser_fail(p, at, "'%s' is given twice", tg_token_text(p->scratch, name));
        tg_parser_bind(p, name, arguments.items[i]);
    }
}

static tg_terms run_definition(const definition *d, tg_token at, tg_terms arguments) {
    tg_parser *p = d->p;
    if (*d->is_running) tg_parser_fail(p, at, "%s calls itself", tg_token_text(p->scratch, d->name));
    bind_parameters(d, at, arguments);
    tg_lexer caller = p->lexer;
    p->lexer = d->body;
    *d->is_running = true;
    tg_terms results = tg_parse_block(p, "return");
    *d->is_running = false;
    charge(p, d->body.token);
    p->lexer = caller;
    return results;
}

tg_terms tg_parser_inline(tg_parser *p, tg_token at, const tg_callable *function, tg_terms arguments) {
    const definition *d = (const definition *)function;
    context before = enter(p, p->b, d->scope);
    tg_terms results = run_definition(d, at, arguments);
    leave(p, before);
    return results;
}

static tg_nodes build_definition(const tg_callable *function, tg_builder *b, int count, tg_node *const *values) {
    const definition *d = (const definition *)function;
    tg_parser *p = d->p;
    tg_terms arguments = {0};
    for (int i = 0; i < count; i++) TG_PUSH(p->scratch, &arguments, tg_value_term(values[i]));
    context before = enter(p, b, d->scope);
    tg_nodes results = to_tensors(p, d->name, run_definition(d, d->name, arguments));
    leave(p, before);
    return results;
}

static void skip_block(tg_parser *p) {
    tg_parser_expect(p, "{");
    for (size_t depth = 1; depth > 0; tg_parser_take(p)) {
        if (p->lexer.token.kind == TG_TOKEN_END || p->lexer.token.kind == TG_TOKEN_BAD) tg_parser_unexpected(p, "'}'");
        depth += tg_parser_at(p, "{");
        depth -= tg_parser_at(p, "}");
    }
}

void tg_parse_def(tg_parser *p) {
    tg_parser_take(p);
    definition *d = TG_NEW(p->scratch, definition, 1);
    *d = (definition){{build_definition, NULL},
                      p,
                      tg_parser_expect_kind(p, TG_TOKEN_NAME, "the function's name"),
                      .scope = p->scope,
                      .is_running = TG_NEW(p->scratch, bool, 1)};
    tg_parser_expect(p, "(");
    while (tg_parser_next_item(p, d->parameters.count, ")"))
        TG_PUSH(p->scratch, &d->parameters, tg_parser_expect_kind(p, TG_TOKEN_NAME, "a parameter's name"));
    d->body = p->lexer;
    skip_block(p);
    tg_parser_bind(p, d->name, (tg_term){.kind = TG_TERM_FUNCTION, .function = &d->callable});
}
