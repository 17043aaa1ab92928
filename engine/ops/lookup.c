/* Hash tables. A table is an i64 vector that gives each key's position, and the values are gathered from there. */
#include "engine/ops/ragged.h"
#include "engine/typed.h"
#include "ir/eval/eval.h"
#include "ir/strings.h"
#include "runtime/routines/tables.h"

static tg_node *as_keys(tg_builder *b, tg_node *x) {
    tg_expect_dtype(b, &x->type, TG_INTEGER | TG_TEXT);
    return tg_is_string(x) ? x : tg_build_cast(b, x, TG_I64);
}

static tg_node *call(tg_builder *b, const char *routine, int count, tg_node *const *inputs, tg_shape shape) {
    return tg_build_call(b, &(tg_call_arguments){.routine = routine,
                                                 .inputs = inputs,
                                                 .input_count = count,
                                                 .results = &(tg_type){TG_I64, shape},
                                                 .result_count = 1})[0];
}

static tg_node *find(tg_builder *b, tg_node *table, tg_node *keys) {
    return call(b, "find_keys", 2, (tg_node *[]){as_keys(b, keys), table}, keys->type.shape);
}

static void check_repeats(tg_builder *b, tg_node *table, tg_node *keys, tg_node *values) {
    tg_require_shape(b, values, "the values", &keys->type.shape);
    tg_node *firsts = find(b, table, keys);
    tg_node *is_first = tg_build_binary(b, TG_OP_EQ, firsts, tg_compose_counting(b, tg_dim_of(keys, 0)));
    tg_node *agrees = tg_build_binary(b, TG_OP_EQ, tg_build_gather(b, values, firsts, 0, 0), values);
    tg_build_check(b, tg_build_binary(b, TG_OP_OR, is_first, agrees), firsts,
                   "key {} is the same as key {}, but has another value", 0, NULL);
}

/* `values` may be NULL. */
static tg_node *index_keys(tg_builder *b, tg_node *keys, tg_node *values) {
    keys = as_keys(b, keys);
    tg_node *table = call(b, "index_keys", 1, &keys, (tg_shape){1, {tg_size_symbol(&b->module->sizes, NULL)}});
    if (values) check_repeats(b, table, keys, values);
    return table;
}

static void deinit_module(void *module) { tg_module_deinit(module); }

static tg_node *index_constants(tg_builder *b, tg_tensor *keys, tg_tensor *values) {
    tg_arena *arena = tg_arena_child(&b->module->arena);
    tg_module *module = TG_NEW(arena, tg_module, 1);
    tg_arena_defer(arena, deinit_module, module);
    tg_module_init(module, &arena->allocator, arena->trap);
    tg_builder own = {module, module->main, b->origin};
    tg_node *given = values ? tg_build_constant(&own, values) : NULL;
    tg_region_add_output(&own, "table", index_keys(&own, tg_build_constant(&own, keys), given));
    tg_evaluator evaluator = {.trap = arena->trap,
                              .allocator = &arena->allocator,
                              .symbols = TG_NEW(arena, int64_t, module->sizes.symbols.count)};
    tg_tensor *table;
    tg_eval_region(&evaluator, module->main, NULL, &table);
    tg_node *constant = tg_build_constant(b, tg_arena_own_tensor(arena, table));
    tg_arena_deinit(arena);
    return constant;
}

static tg_node *lookup_table(tg_builder *b, tg_op_call *c) {
    tg_node *keys = c->in[0].node, *values = c->in[1].node;
    tg_expect_rank(b, keys, "the keys", 1);
    if (!keys->tensor) return index_keys(b, keys, values);
    tg_node *table = index_constants(b, keys->tensor, values ? values->tensor : NULL);
    if (values && !values->tensor) check_repeats(b, table, keys, values);
    return table;
}

static tg_node *header_word(tg_builder *b, tg_node *table, int position) {
    if (table->type.dtype != TG_I64 || tg_rank_of(table) != 1)
        tg_reject(b, "the table must be one that lookup_table made, not %T", &table->type);
    if (table->tensor && tg_tensor_element_count(table->tensor) > position)
        return tg_build_number(b, TG_I64, tg_number_load(TG_I64, tg_tensor_data(table->tensor), position));
    return tg_build_gather(b, table, tg_build_scalar(b, TG_I64, position), 0, 0);
}

static tg_node *lookup_table_size(tg_builder *b, tg_op_call *c) {
    return header_word(b, c->in[0].node, TG_TABLE_DISTINCT_KEYS);
}

static tg_node *values_at(tg_builder *b, tg_node *table, tg_node *values, tg_node *positions) {
    tg_expect_rank(b, values, "the values", 1);
    tg_size count = tg_dim_of(values, 0);
    tg_size key_count = tg_build_bind(b, header_word(b, table, TG_TABLE_KEYS));
    tg_require(b, key_count, TG_EQUAL, count, "the table has %S keys, but there are %S values", key_count, count);
    return tg_build_gather(b, values, positions, 0, 0);
}

/* The ids after those of the table's keys. An integer is hashed as its digits. */
static tg_node *bucket_of(tg_builder *b, tg_node *table, tg_node *keys, int64_t bucket_count) {
    tg_term arguments[] = {{.kind = TG_TERM_VALUE, .node = keys},
                           {.kind = TG_TERM_SIZE, .size = tg_fixed_size(b, bucket_count)}};
    if (!tg_is_string(keys)) arguments[0].node = tg_op_apply(b, "as_string", arguments, 1).items[0];
    tg_node *buckets = tg_op_apply(b, "string_to_hash_bucket_fast", arguments, 2).items[0];
    return tg_build_binary(b, TG_OP_ADD, buckets, header_word(b, table, TG_TABLE_DISTINCT_KEYS));
}

static tg_node *if_missing(tg_builder *b, const tg_op_call *c, tg_dtype dtype) {
    tg_node *given = c->in[3].node;
    if (c->in[4].integer == 0) {
        if (!given) return tg_build_scalar(b, dtype, dtype == TG_STRING ? 0 : -1);
        tg_expect_scalar(b, given, "default_value");
        return tg_dtype_is(given->type.dtype, TG_INTEGER) ? tg_build_cast(b, given, dtype) : given;
    }
    if (given || dtype != TG_I64) tg_reject(b, "with buckets, the values must be i64, and there is no default");
    return bucket_of(b, c->in[1].node, c->in[0].node, c->in[4].integer);
}

static tg_node *lookup(tg_builder *b, tg_op_call *c) {
    tg_node *table = c->in[1].node, *positions = find(b, table, c->in[0].node);
    tg_node *found = c->in[2].present ? values_at(b, table, c->in[2].node, positions) : positions;
    tg_node *is_missing = tg_compose_with_scalar(b, TG_OP_LT, positions, 0);
    return tg_build_select(b, is_missing, if_missing(b, c, found->type.dtype), found);
}

static tg_node *lookup_in_values(tg_builder *b, tg_op_call *c) {
    for (int i = 1; c->op->parameters[i].kind != TG_TAKES_INT; i++)
        if (c->in[i].present && tg_layout_of(c->in[i].node) != TG_DENSE)
            tg_reject(b, "'%s' must be dense", c->op->parameters[i].name);
    tg_op_call flat = *c;
    flat.in[0].node = tg_flat_values(c->in[0].node);
    return tg_replace_flat_values(b, c->in[0].node, lookup(b, &flat));
}

const tg_op tg_lookup_ops[] = {
    {"lookup_table", lookup_table, TG_PARAMETERS(TG_NEEDS("keys", TENSOR), TG_MAY_TAKE("values", TENSOR)), TG_ANY_DTYPE,
     TG_NO_PRIMITIVE},
    {"lookup_table_size", lookup_table_size, TG_PARAMETERS(TG_NEEDS("table", TENSOR)), TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"lookup", lookup,
     TG_PARAMETERS(TG_NEEDS("keys", TENSOR), TG_NEEDS("table", TENSOR), TG_MAY_TAKE("values", OPERAND),
                   TG_MAY_TAKE("default_value", OPERAND), TG_DEFAULTS("num_oov_buckets", INT, 0)),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {0},
};

const tg_overload tg_lookup_overloads[] = {
    {"lookup", TG_RAGGED, lookup_in_values},
    {"lookup", TG_SPARSE, lookup_in_values},
    {0},
};

tg_value tg_lookup_table_at(tg_loc where, tg_graph *graph, tg_value keys) {
    return TG_APPLY(where, graph, "lookup_table", tg_give(keys));
}

tg_value tg_lookup_table_size_at(tg_loc where, tg_graph *graph, tg_value table) {
    return TG_APPLY(where, graph, "lookup_table_size", tg_give(table));
}

tg_value tg_lookup_at(tg_loc where, tg_graph *graph, tg_value keys, tg_value table, tg_value values,
                      tg_value default_value) {
    return TG_APPLY(where, graph, "lookup", tg_give(keys), tg_give(table), tg_give_optional(values),
                    tg_give_optional(default_value));
}

tg_value tg_lookup_ids_at(tg_loc where, tg_graph *graph, tg_value keys, tg_value table, int64_t num_oov_buckets) {
    return TG_APPLY(where, graph, "lookup", tg_give(keys), tg_give(table), tg_give_nothing(), tg_give_nothing(),
                    tg_give_int(num_oov_buckets));
}
