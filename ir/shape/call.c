/* The shape rule of `call`, and the table of built-in routines. */
#include <string.h>

#include "ir/routines.h"
#include "ir/shape/shape.h"
#include "runtime/routines/routines.h"

typedef struct built_in {
    const char *name;
    tg_shape_rule *rule;
    tg_routine_info info;
} built_in;

static const built_in built_ins[] = {
#define TG_ROUTINE(name, rule, has_effect) {#name, tg_rule_call_##rule, {tg_routine_##name, has_effect}},
#include "runtime/routines/routines.def"
#undef TG_ROUTINE
};

static const built_in *find_built_in(const char *name) {
    for (int i = 0; i < TG_COUNT(built_ins); i++)
        if (!strcmp(built_ins[i].name, name)) return &built_ins[i];
    return NULL;
}

bool tg_is_built_in_routine(const char *name) { return find_built_in(name); }

static void find_routine(tg_builder *b, tg_node *node, const built_in *own) {
    static const int64_t yes = 1;
    const tg_map *custom = b->module->custom_routines;
    const tg_routine_info *info = own ? &own->info : custom ? tg_map_get(custom, node->text, strlen(node->text)) : NULL;
    if (!info) tg_reject(b, "there is no kernel \"%s\": load the custom ops that have it", node->text);
    node->routine = info->routine;
    node->ints = &yes;
    node->int_count = info->has_effect;
}

static void check_result(tg_builder *b, tg_type *type) {
    if (!tg_dtype_name(type->dtype)) tg_reject(b, "there is no dtype number %d", (int)type->dtype);
    for (int axis = 0; axis < type->shape.rank; axis++) {
        tg_size dim = type->shape.dims[axis];
        if (!tg_is_bound(b->region, dim) && (dim->kind != TG_SIZE_SYMBOL || dim->lowest < 0))
            tg_reject(b, "a size that the routine decides must be a symbol of its own, not %S", dim);
        tg_require(b, tg_size_constant(&b->module->sizes, 0), TG_AT_MOST, dim, "size %S is negative", dim);
    }
    type->shape = tg_merged_shape(b, &type->shape);
}

void tg_rule_call(tg_builder *b, tg_node *node) {
    if (!node->text) tg_reject(b, "needs the name of a routine");
    if (node->region_count) tg_reject(b, "takes no regions");
    const built_in *own = find_built_in(node->text);
    if (!node->routine) find_routine(b, node, own);
    tg_type *results = TG_NEW(&b->module->arena, tg_type, node->result_count);
    for (int i = 0; i < node->result_count; i++) {
        results[i] = node->results[i];
        check_result(b, &results[i]);
    }
    node->results = results;
    if (own && !node->seen_as) own->rule(b, node); /* which has passed already, before its pairs were split */
}

void tg_rule_call_all_reduce(tg_builder *b, tg_node *node) {
    tg_expect_sizes(b, node, 1);
    const tg_type *x = node->in_count == 1 ? &node->in[0]->type : NULL, *result = node->results;
    if (!x || node->result_count != 1 || result->dtype != x->dtype || result->shape.rank != x->shape.rank)
        tg_reject(b, "takes one operand, and gives a result of its type");
    if (x->dtype != TG_I64 && x->dtype != TG_U64 && x->dtype != TG_F32 && x->dtype != TG_F64)
        tg_reject(b, "cannot send %T: widen it first", x);
    for (int axis = 0; axis < x->shape.rank; axis++)
        tg_require(b, result->shape.dims[axis], TG_EQUAL, x->shape.dims[axis], "cannot make %T from %T", result, x);
}

void tg_rule_call_text(tg_builder *b, tg_node *node) {
    tg_expect_sizes(b, node, 2);
    if (node->string_count != node->in_count + 1 || node->result_count != !strcmp(node->text, "format"))
        tg_reject(b, "takes one more string than operands, and has no results unless it is format");
    if (node->result_count && (node->results->dtype != TG_STRING || node->results->shape.rank))
        tg_reject(b, "gives one string, not %T", node->results);
    for (int i = 0; i < node->in_count; i++) {
        tg_dtype dtype = tg_dtype_part(node->in[i]->type.dtype);
        if (dtype != TG_I64 && dtype != TG_U64 && dtype != TG_F32 && dtype != TG_F64)
            tg_reject(b, "cannot show %T: widen it first", &node->in[i]->type);
    }
}
