/* Statements, and the parser's two entries. No word is reserved: `input` starts a declaration only if it is not being
 * assigned to. */
#include <string.h>

#include "ir/build.h"
#include "ir/state.h"
#include "ir/text/parser.h"
#include "ir/text/spelling.h"

static bool at_keyword(const tg_parser *p, const char *keyword) {
    if (!tg_parser_at(p, keyword)) return false;
    tg_token next = tg_parser_peek(p);
    return !tg_token_is(next, "=") && !tg_token_is(next, ",");
}

void tg_parser_skip_newlines(tg_parser *p) {
    while (p->lexer.token.kind == TG_TOKEN_NEWLINE) tg_parser_take(p);
}

static void end_statement(tg_parser *p) {
    if (p->lexer.token.kind != TG_TOKEN_END && !tg_parser_at(p, "}"))
        tg_parser_expect_kind(p, TG_TOKEN_NEWLINE, "the end of the line");
    tg_parser_skip_newlines(p);
}

static void parse_input(tg_parser *p) {
    tg_token at = tg_parser_take(p);
    if (p->b->region->parent || p->scope->outer) tg_parser_fail(p, at, "an input is declared outside any block");
    tg_token name = tg_parser_expect_kind(p, TG_TOKEN_NAME, "the input's name");
    tg_parser_expect(p, ":");
    tg_form form = tg_parse_input_form(p);
    tg_parser_blame(p, at, "input");
    tg_parser_bind(p, name, tg_value_term(tg_build_port_input(p->b, tg_token_text(p->scratch, name), &form)));
}

/* A `const` or a `var`. */
static void parse_declaration(tg_parser *p) {
    tg_token at = tg_parser_take(p), name = tg_parser_expect_kind(p, TG_TOKEN_NAME, "a name");
    bool has_type = tg_parser_accept(p, ":");
    tg_token type_at = p->lexer.token;
    tg_type type = has_type ? tg_parse_sized_type(p, TG_READ_SIZES) : (tg_type){0};
    tg_parser_expect(p, "=");
    if (!has_type && !tg_parser_at(p, "load"))
        tg_parser_fail(p, type_at, "these values need a type, as in: const b: f32[3] = [1, 2, 3]");
    tg_tensor *tensor = tg_parser_at(p, "load") ? tg_parse_load(p) : tg_parse_values(p, &type);
    tg_parser_blame(p, at, "const");
    tg_term term = {.kind = TG_TERM_VARIABLE};
    if (tg_token_is(at, "var"))
        term.variable = tg_parser_add_variable(p, at, tg_token_text(p->scratch, name), tensor);
    else
        term = tg_value_term(tg_build_constant(p->b, tensor));
    if (has_type) tg_parser_check_type(p, type_at, tg_parser_to_tensor(p, at, term), &type);
    tg_parser_bind(p, name, term);
}

static void add_output(tg_parser *p, tg_token at, const char *name, tg_node *value) {
    tg_parser_blame(p, at, "output");
    tg_add_port_output(p->b, name, value);
}

static tg_nodes parse_if_with(tg_parser *p, int count) {
    tg_token at = p->lexer.token;
    tg_nodes results = tg_parse_if(p);
    if (results.count != count) tg_parser_fail(p, at, "the if yields %d, for %d names", results.count, count);
    return results;
}

static tg_node *parse_output_value(tg_parser *p) {
    return tg_parser_at(p, "if") ? parse_if_with(p, 1).items[0] : tg_parse_tensor(p);
}

static void parse_output(tg_parser *p) {
    tg_token at = tg_parser_take(p), name = p->lexer.token;
    if (p->scope->outer) tg_parser_fail(p, at, "a block ends with yield or return, and has no output");
    if (p->b->region->parent) {
        add_output(p, at, NULL, tg_parse_tensor(p));
        return;
    }
    if (name.kind != TG_TOKEN_NAME && name.kind != TG_TOKEN_STRING) tg_parser_unexpected(p, "the output's name");
    tg_token_kind next = tg_parser_peek(p).kind;
    bool defines = name.kind == TG_TOKEN_NAME && next != TG_TOKEN_NEWLINE && next != TG_TOKEN_END;
    if (defines || name.kind == TG_TOKEN_STRING) tg_parser_take(p);
    if (defines) tg_parser_expect(p, "=");
    tg_node *value = parse_output_value(p);
    add_output(p, name, tg_token_text(p->scratch, name), value);
    if (defines) tg_parser_bind(p, name, tg_value_term(value));
}

static tg_tokens parse_targets(tg_parser *p) {
    tg_tokens names = {0};
    do {
        if (p->lexer.token.kind != TG_TOKEN_NAME && p->lexer.token.kind != TG_TOKEN_NODE)
            tg_parser_unexpected(p, names.count ? "a name" : "a statement");
        TG_PUSH(p->scratch, &names, tg_parser_take(p));
    } while (tg_parser_accept(p, ","));
    tg_parser_expect(p, "=");
    return names;
}

static bool at_call(const tg_parser *p) {
    return p->lexer.token.kind == TG_TOKEN_NAME && tg_token_is(tg_parser_peek(p), "(");
}

/* "constant (1.0, 2.0) : c64[]" begins as a call of the public op does. */
static bool at_primitive(const tg_parser *p) {
    if (!at_call(p)) return p->lexer.token.kind == TG_TOKEN_NAME;
    if (!tg_parser_at(p, "constant")) return false;
    tg_lexer ahead = p->lexer;
    do tg_lexer_advance(&ahead);
    while (ahead.open_brackets && ahead.token.kind != TG_TOKEN_END && ahead.token.kind != TG_TOKEN_BAD);
    tg_lexer_advance(&ahead);
    return tg_token_is(ahead.token, ":");
}

static void parse_assignment(tg_parser *p) {
    tg_tokens names = parse_targets(p);
    tg_token at = p->lexer.token;
    bool is_loop = tg_parser_at(p, "while") && names.items[0].kind == TG_TOKEN_NAME; /* or else the primitive */
    if (is_loop || tg_parser_at(p, "if")) {
        tg_nodes results = is_loop ? tg_parse_while(p, names) : parse_if_with(p, names.count);
        for (int i = 0; i < names.count; i++) tg_parser_bind(p, names.items[i], tg_value_term(results.items[i]));
    } else if (names.count > 1) {
        tg_term list = tg_parse_expression(p);
        int count = list.kind == TG_TERM_LIST ? list.count : 1;
        if (count != names.count) tg_parser_fail(p, at, "this gives %d, for %d names", count, names.count);
        for (int i = 0; i < count; i++) tg_parser_bind(p, names.items[i], list.items[i]);
    } else if (tg_parser_at(p, "var") && tg_parser_peek(p).kind == TG_TOKEN_STRING) {
        tg_parser_bind(p, names.items[0], tg_value_term(tg_build_read(p->b, tg_parse_printed_variable(p))));
    } else if (names.items[0].kind == TG_TOKEN_NODE && at_primitive(p)) {
        tg_node *node = tg_parse_primitive(p);
        if (tg_node_is(node, TG_EFFECT)) tg_parser_fail(p, at, "%s has no result", tg_primitives[node->op].name);
        tg_parser_bind(p, names.items[0], tg_value_term(node));
    } else {
        tg_parser_bind(p, names.items[0], tg_parse_expression(p));
    }
}

static void parse_statement(tg_parser *p) {
    if (at_keyword(p, "output"))
        parse_output(p);
    else if (at_keyword(p, "if"))
        parse_if_with(p, 0);
    else if (at_keyword(p, "while"))
        tg_parse_while(p, (tg_tokens){0});
    else if (at_call(p))
        tg_parse_expression(p);
    else if (at_keyword(p, "input"))
        parse_input(p);
    else if (at_keyword(p, "const") || at_keyword(p, "var"))
        parse_declaration(p);
    else if (at_keyword(p, "def"))
        tg_parse_def(p);
    else if (at_keyword(p, "store"))
        tg_parse_store(p);
    else if (at_keyword(p, "require") || at_keyword(p, "check") || at_keyword(p, "bind"))
        tg_parse_primitive(p);
    else
        parse_assignment(p);
    end_statement(p);
}

static tg_terms parse_ending(tg_parser *p, const char *keyword) {
    tg_terms listed = {0};
    tg_parser_expect(p, keyword);
    if (p->lexer.token.kind != TG_TOKEN_NEWLINE && !tg_parser_at(p, "}")) {
        do TG_PUSH(p->scratch, &listed, tg_parse_expression(p));
        while (tg_parser_accept(p, ","));
    }
    end_statement(p);
    return listed;
}

static bool at_block_end(const tg_parser *p) {
    return p->lexer.token.kind == TG_TOKEN_END || tg_parser_at(p, "}") || at_keyword(p, "yield") ||
           at_keyword(p, "return");
}

tg_terms tg_parse_block(tg_parser *p, const char *ending) {
    tg_parser_expect(p, "{");
    tg_parser_skip_newlines(p);
    while (!at_block_end(p)) parse_statement(p);
    tg_terms listed = ending ? parse_ending(p, ending) : (tg_terms){0};
    tg_parser_expect(p, "}");
    return listed;
}

static void parse_version(tg_parser *p) {
    tg_parser_take(p);
    tg_token token = tg_parser_expect_kind(p, TG_TOKEN_INTEGER, "the format's version");
    uint64_t version;
    if (!tg_token_integer(token, &version) || version > TG_TEXT_VERSION)
        tg_parser_fail(p, token, "the text is of version %s, and this Tengra reads up to version %d",
                       tg_token_text(p->scratch, token), TG_TEXT_VERSION);
    end_statement(p);
}

/* Text may be added to a graph that has inputs already. */
static void bind_existing_symbols(tg_parser *p) {
    const tg_region *main_region = p->b->module->main;
    for (int i = 0; i < main_region->inputs.count; i++) {
        const tg_shape *shape = &main_region->inputs.items[i]->type.shape;
        for (int axis = 0; axis < shape->rank; axis++) {
            tg_size size = shape->dims[axis];
            if (size->kind == TG_SIZE_SYMBOL)
                *tg_map_at(p->scratch, &p->symbols, size->name, strlen(size->name)) = (void *)size;
        }
    }
}

static void parse_file(void *parser) {
    tg_parser *p = parser;
    bind_existing_symbols(p);
    tg_parser_skip_newlines(p);
    if (at_keyword(p, "tengra")) parse_version(p);
    while (p->lexer.token.kind != TG_TOKEN_END) parse_statement(p);
}

/* Sizes, tensors and regions throw without knowing the place. */
static _Noreturn void rethrow_with_place(const tg_parser *p, tg_trap *trap) {
    const tg_error *error = &trap->error;
    size_t length = strlen(p->name);
    if (strncmp(error->message, p->name, length) == 0 && error->message[length] == ':') tg_rethrow(trap);
    tg_throw(trap, error->status, "%s:%zu:%zu: %s", p->name, p->lexer.token.line, p->lexer.token.column,
             error->message);
}

void tg_parse(tg_builder *b, const char *name, const char *text, size_t length, const tg_parse_hooks *hooks) {
    tg_trap *trap = b->module->arena.trap;
    tg_builder before = *b;
    tg_scope scope = {0};
    tg_parser p = {.b = b,
                   .hooks = hooks,
                   .name = name,
                   .scratch = tg_arena_child(&b->module->arena),
                   .lexer = tg_lexer_start(text, length),
                   .scope = &scope};
    tg_status status = tg_try(trap, parse_file, &p);
    tg_arena_deinit(p.scratch);
    *b = before;
    if (status != TG_OK) rethrow_with_place(&p, trap);
}

tg_form tg_parse_form(tg_builder *b, const char *text) {
    tg_scope scope = {0};
    tg_parser p = {.b = b,
                   .text = text,
                   .scratch = tg_arena_child(&b->module->arena),
                   .lexer = tg_lexer_start(text, strlen(text)),
                   .scope = &scope};
    tg_form form = tg_parse_input_form(&p);
    tg_parser_expect_kind(&p, TG_TOKEN_END, "nothing more");
    tg_arena_deinit(p.scratch);
    return form;
}
