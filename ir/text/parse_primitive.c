/* The form that the printer writes. It only fills in a node: the shape rule judges it. */
#include "ir/text/parser.h"
#include "ir/text/spelling.h"

typedef TG_LIST(tg_size) size_list;

static tg_primitive parse_primitive_name(tg_parser *p) {
    tg_token name = tg_parser_expect_kind(p, TG_TOKEN_NAME, "a primitive");
    for (int op = 0; op < TG_OP_COUNT; op++)
        if (tg_token_is(name, tg_primitives[op].name)) return (tg_primitive)op;
    tg_parser_fail(p, name, "unknown primitive '%s'", tg_token_text(p->scratch, name));
}

static bool at_attribute(const tg_parser *p) {
    return p->lexer.token.kind == TG_TOKEN_NAME && tg_token_is(tg_parser_peek(p), "=");
}

static void parse_operands(tg_parser *p, tg_node *proto) {
    if (p->lexer.token.kind != TG_TOKEN_NODE && (p->lexer.token.kind != TG_TOKEN_NAME || at_attribute(p))) return;
    tg_nodes operands = {0};
    do {
        tg_token name = p->lexer.token;
        if (name.kind != TG_TOKEN_NODE && name.kind != TG_TOKEN_NAME) tg_parser_unexpected(p, "an operand");
        const tg_term *term = tg_parser_find(p, tg_parser_take(p));
        if (!term) tg_parser_fail(p, name, "unknown name '%s'", tg_token_text(p->scratch, name));
        if (term->kind != TG_TERM_VALUE && term->kind != TG_TERM_VARIABLE)
            tg_parser_fail(p, name, "an operand must be a tensor");
        TG_PUSH(p->scratch, &operands, tg_parser_to_tensor(p, name, *term));
    } while (tg_parser_accept(p, ","));
    proto->in = operands.items;
    proto->in_count = operands.count;
}

static size_list parse_sizes(tg_parser *p) {
    size_list sizes = {0};
    bool is_list = tg_parser_accept(p, "[");
    while (is_list ? tg_parser_next_item(p, sizes.count, "]") : sizes.count == 0) {
        tg_size size = tg_parse_size(p, TG_READ_SIZES);
        TG_PUSH(p->scratch, &sizes, size);
    }
    return sizes;
}

static void parse_relation(tg_parser *p, tg_node *proto) {
    int64_t relation = 0;
    while (!tg_parser_accept(p, tg_relation_names[relation]))
        if (++relation == TG_COUNT(tg_relation_names)) tg_parser_unexpected(p, "equal, at_most or broadcasts_to");
    proto->ints = tg_arena_copy(p->scratch, &relation, sizeof relation);
    proto->int_count = 1;
}

static void parse_ints(tg_parser *p, tg_node *proto) {
    tg_token at = p->lexer.token;
    size_list sizes = parse_sizes(p);
    int64_t *ints = TG_NEW(p->scratch, int64_t, sizes.count);
    for (int i = 0; i < sizes.count; i++) {
        if (!tg_size_is_constant(sizes.items[i]))
            tg_parser_fail(p, at, "%s takes no symbols", tg_primitives[proto->op].ints_name);
        ints[i] = sizes.items[i]->value;
    }
    proto->ints = ints;
    proto->int_count = sizes.count;
}

static void parse_strings(tg_parser *p, tg_node *proto) {
    TG_LIST(tg_bytes) strings = {0};
    tg_parser_expect(p, "[");
    while (tg_parser_next_item(p, strings.count, "]")) TG_PUSH(p->scratch, &strings, tg_parser_expect_bytes(p));
    proto->strings = strings.items;
    proto->string_count = strings.count;
}

static void parse_attribute(tg_parser *p, tg_node *proto) {
    const tg_primitive_info *info = &tg_primitives[proto->op];
    tg_token name = tg_parser_take(p);
    tg_parser_expect(p, "=");
    if (proto->op == TG_OP_CALL && tg_token_is(name, "strings") && !proto->strings) {
        parse_strings(p, proto);
        return;
    }
    bool is_ints = info->ints_name && tg_token_is(name, info->ints_name);
    if (!is_ints && !(info->sizes_name && tg_token_is(name, info->sizes_name)))
        tg_parser_fail(p, name, "%s has no attribute '%s'", info->name, tg_token_text(p->scratch, name));
    if (is_ints ? proto->ints != NULL : proto->sizes != NULL)
        tg_parser_fail(p, name, "%s is given twice", tg_token_text(p->scratch, name));
    if (is_ints) {
        (proto->op == TG_OP_REQUIRE ? parse_relation : parse_ints)(p, proto);
        return;
    }
    size_list sizes = parse_sizes(p);
    proto->sizes = sizes.items;
    proto->size_count = sizes.count;
}

static tg_primitive parse_combiner(tg_parser *p) {
    return tg_parser_accept(p, tg_combiner_name(TG_REPLACE)) ? TG_REPLACE : parse_primitive_name(p);
}

static void prepend_int(tg_parser *p, tg_node *proto, int64_t first) {
    int64_t *ints = TG_NEW(p->scratch, int64_t, proto->int_count + 1);
    ints[0] = first;
    for (int i = 0; i < proto->int_count; i++) ints[i + 1] = proto->ints[i];
    proto->ints = ints;
    proto->int_count++;
}

static void parse_regions(tg_parser *p, tg_node *proto, int count) {
    tg_region **regions = TG_NEW(p->scratch, tg_region *, count), *outer = p->b->region;
    tg_scope *scope = p->scope;
    tg_parser_nest(p);
    for (int i = 0; i < count; i++) {
        if (i) tg_parser_expect(p, "else");
        regions[i] = tg_region_create(p->b->module, p->b->region);
        p->b->region = regions[i];
        tg_parser_open_scope(p, NULL);
        tg_parse_block(p, NULL);
        p->b->region = outer;
        tg_parser_close_symbols(p, regions[i], 0);
    }
    p->scope = scope;
    p->depth--;
    proto->regions = regions;
    proto->region_count = count;
}

static void parse_bound_symbol(tg_parser *p, tg_node *proto) {
    tg_parser_expect(p, "as");
    bool is_signed = tg_parser_at(p, "signed") && tg_parser_peek(p).kind == TG_TOKEN_NAME;
    if (is_signed) tg_parser_take(p);
    const char *name = tg_token_text(p->scratch, tg_parser_expect_kind(p, TG_TOKEN_NAME, "a symbol's name"));
    tg_size symbol = tg_parser_new_symbol(p, name, is_signed);
    proto->sizes = tg_arena_copy(p->scratch, &symbol, sizeof(tg_size));
    proto->size_count = 1;
}

static void parse_results(tg_parser *p, tg_node *proto) {
    TG_LIST(tg_type) types = {0};
    do {
        tg_type type = tg_parse_sized_type(p, TG_READ_NEW_SIZES);
        TG_PUSH(p->scratch, &types, type);
    } while (tg_parser_accept(p, ","));
    proto->results = types.items;
    proto->result_count = types.count;
}

/* The values come before the type that says how to read them. */
tg_tensor *tg_parse_typed_values(tg_parser *p) {
    if (tg_parser_at(p, "load")) return tg_parse_load(p);
    tg_lexer at_values = p->lexer;
    tg_parser_skip_values(p);
    tg_parser_expect(p, ":");
    tg_type type = tg_parse_sized_type(p, TG_READ_SIZES);
    p->lexer = at_values;
    tg_tensor *tensor = tg_parse_values(p, &type);
    if (!tg_parser_at(p, ":")) tg_parser_unexpected(p, "':'");
    return tensor;
}

static void check_type(tg_parser *p, tg_token at, const tg_type *type, const tg_type *written) {
    if (type->dtype == written->dtype && tg_shape_equal(&type->shape, &written->shape)) return;
    const char *actual = tg_type_string(p->scratch, type);
    tg_parser_fail(p, at, "the type is %s, not %s", actual, tg_type_string(p->scratch, written));
}

void tg_parser_check_type(tg_parser *p, tg_token at, const tg_node *node, const tg_type *written) {
    check_type(p, at, &node->type, written);
}

tg_node *tg_parse_primitive(tg_parser *p) {
    tg_token at = p->lexer.token;
    tg_node proto = {.op = parse_primitive_name(p)};
    const char *name = tg_primitives[proto.op].name;
    if (proto.op == TG_OP_INPUT && p->scope->outer) tg_parser_fail(p, at, "an input is declared outside any block");
    if (proto.op == TG_OP_CONSTANT) proto.tensor = tg_parse_typed_values(p);
    tg_primitive combiner = tg_node_is(&proto, TG_COMBINES) ? parse_combiner(p) : TG_OP_COUNT;
    parse_operands(p, &proto);
    if (p->lexer.token.kind == TG_TOKEN_STRING) proto.text = tg_token_text(p->scratch, tg_parser_take(p));
    while (at_attribute(p)) parse_attribute(p, &proto);
    if (tg_node_is(&proto, TG_COMBINES)) prepend_int(p, &proto, combiner);
    if (proto.op == TG_OP_BIND) parse_bound_symbol(p, &proto);
    if (proto.op == TG_OP_COND || proto.op == TG_OP_WHILE) parse_regions(p, &proto, proto.op == TG_OP_COND ? 2 : 1);
    if (tg_node_is(&proto, TG_SEVERAL_RESULTS) && tg_parser_accept(p, ":")) parse_results(p, &proto);

    bool has_type = !tg_node_is(&proto, TG_EFFECT | TG_SEVERAL_RESULTS) && tg_parser_accept(p, ":");
    if (!has_type && tg_node_is(&proto, TG_GIVEN_DTYPE | TG_GIVEN_SHAPE))
        tg_parser_unexpected(p, tg_arena_printf(p->scratch, "':' and the type that %s gives", name));
    tg_token type_at = p->lexer.token;
    tg_reading of_inputs = p->b->region->parent ? TG_READ_NEW_SIZES : TG_READ_INPUT_SIZES;
    if (has_type) proto.type = tg_parse_sized_type(p, proto.op == TG_OP_INPUT ? of_inputs : TG_READ_SIZES);

    tg_parser_blame(p, at, name);
    if (proto.op == TG_OP_CALL && p->hooks && p->hooks->resolve_call) p->hooks->resolve_call(p->b, &proto);
    tg_node *node = tg_node_add(p->b, &proto);
    if (has_type) tg_parser_check_type(p, type_at, node, &proto.type);
    for (int i = 0; i < proto.result_count; i++) check_type(p, at, &node->results[i], &proto.results[i]);
    return node;
}
