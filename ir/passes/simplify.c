/* The simplifier. One sweep tries the rules on each node, and shares it with any equal one; a last drops what
 * those before it left unused. */
#include "ir/passes/simplify.h"

#include <string.h>

#include "ir/passes/passes.h"
#include "ir/support/mapping.h"

enum { LARGEST_COMPARED_BYTES = 1024, MOST_SWEEPS = 4 };

typedef struct simplifier {
    tg_map values; /* by what they compute */
    tg_text key;
} simplifier;

static void add_word(tg_text *key, int64_t word) { tg_text_append(key, (const char *)&word, sizeof word); }

static void add_tensor(tg_text *key, const tg_tensor *tensor) {
    add_word(key, tg_tensor_dtype(tensor));
    add_word(key, tg_tensor_rank(tensor));
    for (int i = 0; i < tg_tensor_rank(tensor); i++) add_word(key, tg_tensor_dims(tensor)[i]);
    size_t size_bytes = tg_tensor_size_bytes(tensor);
    if (size_bytes > LARGEST_COMPARED_BYTES)
        add_word(key, (int64_t)(intptr_t)tg_peek_bytes(tensor));
    else if (size_bytes > 0)
        tg_text_append(key, tg_tensor_data(tensor), size_bytes);
}

static void **value_of(tg_rewriter *r, const tg_node *proto) {
    simplifier *s = r->state;
    tg_text *key = &s->key;
    key->length = 0;
    add_word(key, proto->op);
    add_word(key, proto->in_count);
    bool swaps = tg_node_is(proto, TG_COMMUTES) && proto->in[0]->id > proto->in[1]->id;
    for (int i = 0; i < proto->in_count; i++) add_word(key, proto->in[swaps ? 1 - i : i]->id);
    if (tg_node_is(proto, TG_GIVEN_DTYPE)) add_word(key, proto->type.dtype);
    int rank = tg_node_is(proto, TG_GIVEN_SHAPE) ? proto->type.shape.rank : 0;
    add_word(key, rank);
    for (int i = 0; i < rank; i++) add_word(key, proto->type.shape.dims[i]->id);
    for (int i = 0; i < proto->int_count; i++) add_word(key, proto->ints[i]);
    add_word(key, proto->size_count);
    for (int i = 0; i < proto->size_count; i++) add_word(key, proto->sizes[i]->id);
    if (proto->text) tg_text_append(key, proto->text, strlen(proto->text));
    if (proto->tensor) add_tensor(key, proto->tensor);
    return tg_map_at(r->scratch, &s->values, key->chars, key->length);
}

tg_node *tg_simplified(tg_rewriter *r, const tg_node *proto) {
    static tg_simplify_rule *const rules[] = {tg_apply_identities, tg_fold_known, tg_fold_constants};
    void **value = value_of(r, proto);
    if (*value) return *value;
    tg_node *node = tg_node_add(&r->b, proto), *simpler = NULL;
    *value = node; /* a rule may arrive at this very node */
    for (int i = 0; !simpler && i < TG_COUNT(rules); i++) simpler = rules[i](r, node);
    if (simpler) *value = simpler;
    return *value;
}

tg_node *tg_simplified_view(tg_rewriter *r, tg_primitive op, tg_node *x, const tg_shape *shape) {
    return tg_simplified(r, &(tg_node){.op = op, .type.shape = *shape, .in = &x, .in_count = 1});
}

tg_node *tg_simplified_cast(tg_rewriter *r, tg_node *x, tg_dtype dtype) {
    return tg_simplified(r, &(tg_node){.op = TG_OP_CAST, .type.dtype = dtype, .in = &x, .in_count = 1});
}

tg_node *tg_simplified_constant(tg_rewriter *r, tg_tensor *tensor) {
    return tg_simplified(r, &(tg_node){.op = TG_OP_CONSTANT, .tensor = tensor});
}

bool tg_is_uniform(const tg_node *node, tg_number *out_value) {
    if (node->op == TG_OP_BROADCAST) node = node->in[0];
    if (node->op != TG_OP_CONSTANT || tg_tensor_element_count(node->tensor) != 1) return false;
    *out_value = tg_number_load(node->type.dtype, tg_tensor_data(node->tensor), 0);
    return true;
}

/* A bind of what is known, or of what is bound already, leaves no node. */
static tg_node *simplify_bind(tg_rewriter *r, const tg_node *old, const tg_node *proto) {
    const tg_node *x = proto->in[0];
    tg_sizes *sizes = &r->b.module->sizes;
    tg_size lowest = tg_size_constant(sizes, proto->sizes[0]->lowest);
    if (x->known_is_exact) {
        tg_size known = x->known[proto->ints[0]];
        tg_rewrite_symbol(r, old->sizes[0], lowest->value < 0 ? known : tg_size_max(sizes, known, lowest));
        return NULL;
    }
    tg_node unnamed = *proto;
    unnamed.sizes = &lowest;
    void **earlier = value_of(r, &unnamed);
    if (!*earlier) *earlier = tg_node_add(&r->b, proto);
    tg_rewrite_symbol(r, old->sizes[0], ((tg_node *)*earlier)->sizes[0]);
    return *earlier;
}

static tg_node *simplify_node(tg_rewriter *r, const tg_node *old, tg_node *proto) {
    tg_number first;
    bool first_is_constant = old->in_count > 0 && tg_is_uniform(proto->in[0], &first);
    if (old->op == TG_OP_CHECK && first_is_constant && first.i == INT64_MAX) return NULL;
    if (old->op == TG_OP_COND && first_is_constant)
        return tg_rewrite_inline(r, old->regions[first.i ? 0 : 1], proto->in + 1);
    if (old->op == TG_OP_BIND) return simplify_bind(r, old, proto);
    if (old->region_count && tg_trim(r, proto)) {
        *(bool *)r->rules->user = true;
        return NULL;
    }
    if (old->op == TG_OP_INPUT || old->op == TG_OP_REQUIRE || tg_node_is(old, TG_SEVERAL_RESULTS))
        return tg_rewrite_keep(r, proto);
    return tg_simplified(r, proto);
}

static void *start_simplifier(tg_rewriter *r, const tg_region *old) {
    (void)old;
    simplifier *s = TG_NEW(r->scratch, simplifier, 1);
    s->key.arena = r->scratch;
    return s;
}

/* Trimming an inner loop can leave the one around it with more to trim. */
void tg_simplify(tg_module *module) {
    bool trimmed = true;
    const tg_rewrite_rules rules = {
        .prepare = start_simplifier, .rewrite = simplify_node, .drops_unused = true, .user = &trimmed};
    for (int sweep = 0; trimmed && sweep < MOST_SWEEPS; sweep++) {
        trimmed = false;
        module->main = tg_rewrite(module, module->main, &rules);
    }
    module->main = tg_rewrite(module, module->main, &(tg_rewrite_rules){.drops_unused = true});
}
