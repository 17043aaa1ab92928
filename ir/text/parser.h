/* What the parts of the parser share. It descends recursively, and builds nodes as it goes. */
#ifndef TG_IR_TEXT_PARSER_H
#define TG_IR_TEXT_PARSER_H

#include "ir/text/lexer.h"
#include "ir/text/tg.h"

typedef TG_LIST(tg_term) tg_terms;
typedef TG_LIST(tg_token) tg_tokens;

typedef struct tg_scope {
    tg_map names;                 /* -> tg_term */
    const struct tg_scope *outer; /* of a block or a function. A primitive's region sees no outer names. */
} tg_scope;

/* What a name, a string or "/" means in an expression. */
typedef enum tg_reading {
    TG_READ_TERMS,
    TG_READ_SIZES,       /* in a type or an attribute */
    TG_READ_INPUT_SIZES, /* which may bind new symbols */
    TG_READ_NEW_SIZES,   /* likewise, in a node that computes them */
} tg_reading;

typedef struct tg_parser {
    tg_builder *b;
    const tg_parse_hooks *hooks;
    const char *name; /* NULL for a lone type, which has no place of its own */
    const char *text;
    tg_arena *scratch;
    tg_lexer lexer;
    tg_scope *scope;
    tg_map symbols; /* name -> tg_size, of those that have been bound */
    tg_map closed;  /* those of them whose region has ended */
    tg_reading reading;
    int depth;
    size_t reread_bytes; /* of functions and loops, whose text is read again each time that they are built */
} tg_parser;

enum { TG_MAX_NESTING = 100 };

/* ---- parser.c: tokens, errors and names ---- */

_Noreturn void tg_parser_fail(tg_parser *p, tg_token at, const char *format, ...) TG_PRINTF(3);
/* "expected WHAT, found ..." at the current token. */
_Noreturn void tg_parser_unexpected(tg_parser *p, const char *what);
/* Makes `at` and `op` the origin of what is built next. */
void tg_parser_blame(tg_parser *p, tg_token at, const char *op);

static inline bool tg_parser_at(const tg_parser *p, const char *spelling) {
    return tg_token_is(p->lexer.token, spelling);
}
/* The token after the current one. */
tg_token tg_parser_peek(const tg_parser *p);
tg_token tg_parser_take(tg_parser *p);
bool tg_parser_accept(tg_parser *p, const char *spelling);
void tg_parser_expect(tg_parser *p, const char *spelling);
tg_token tg_parser_expect_kind(tg_parser *p, tg_token_kind kind, const char *what);
/* Steps through a list whose opening bracket has been taken: true before each item, and false after `closer`. */
bool tg_parser_next_item(tg_parser *p, int index, const char *closer);
/* Limits recursion. Undo it with p->depth--. */
void tg_parser_nest(tg_parser *p);

/* Undo it by restoring p->scope, and with tg_parser_close_symbols(). */
void tg_parser_open_scope(tg_parser *p, const tg_scope *outer);
/* Ends the use of the symbols that the region's nodes bind, from that one on. */
void tg_parser_close_symbols(tg_parser *p, const tg_region *region, int first_id);
void tg_parser_bind(tg_parser *p, tg_token name, tg_term term);
/* NULL if nothing has the name. */
const tg_term *tg_parser_find(tg_parser *p, tg_token name);
static inline tg_term tg_value_term(tg_node *node) { return (tg_term){.kind = TG_TERM_VALUE, .node = node}; }

/* ---- parse_expression.c ---- */

tg_term tg_parse_expression(tg_parser *p);
/* A number, a variable or the like as a tensor. */
tg_node *tg_parser_to_tensor(tg_parser *p, tg_token at, tg_term term);
/* An expression that must give a tensor. */
tg_node *tg_parse_tensor(tg_parser *p);
tg_size tg_parse_size(tg_parser *p, tg_reading reading);
/* For a node that binds it. It gets another name if the module has one of this name already. */
tg_size tg_parser_new_symbol(tg_parser *p, const char *name, bool is_signed);
tg_type tg_parse_sized_type(tg_parser *p, tg_reading reading);
tg_form tg_parse_input_form(tg_parser *p);

/* ---- parse_constant.c ---- */

/* Reads the values of a constant of that type, which the module then owns. */
tg_tensor *tg_parse_values(tg_parser *p, const tg_type *type);
/* Reads load("FILE") or load("FILE", "NAME"). */
tg_tensor *tg_parse_load(tg_parser *p);
void tg_parser_skip_values(tg_parser *p);
/* A string that may hold any bytes. They are in the scratch arena. */
tg_bytes tg_parser_expect_bytes(tg_parser *p);

/* ---- parse_primitive.c ---- */

/* Reads the values of "VALUES : TYPE", and stops before the type. */
tg_tensor *tg_parse_typed_values(tg_parser *p);
/* From the primitive's name on. */
tg_node *tg_parse_primitive(tg_parser *p);
/* Throws unless the node has the type that was written at `at`. */
void tg_parser_check_type(tg_parser *p, tg_token at, const tg_node *node, const tg_type *written);

/* ---- parse.c ---- */

void tg_parser_skip_newlines(tg_parser *p);
/* "{", statements in the current scope, the statement that starts with `ending` unless that is NULL, and "}". Returns
 * what that statement lists. */
tg_terms tg_parse_block(tg_parser *p, const char *ending);

/* ---- parse_flow.c ---- */

/* Each starts at its keyword. The first two give their results. */
tg_nodes tg_parse_if(tg_parser *p);
tg_nodes tg_parse_while(tg_parser *p, tg_tokens names);
void tg_parse_def(tg_parser *p);
/* Builds a `def` in place, and gives what it returns. */
tg_terms tg_parser_inline(tg_parser *p, tg_token at, const tg_callable *function, tg_terms arguments);

/* ---- parse_variable.c ---- */

/* One that starts with the tensor, and that the module lists and owns. */
tg_variable *tg_parser_add_variable(tg_parser *p, tg_token at, const char *name, tg_tensor *initial);
/* The printer's two statements, from "var" and from "store" on. */
tg_variable *tg_parse_printed_variable(tg_parser *p);
void tg_parse_store(tg_parser *p);

#endif
