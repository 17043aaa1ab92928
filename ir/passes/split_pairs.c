/* Replaces each value of a paired dtype by its two parts, so that fusion and the back ends meet only plain dtypes. What
 * crosses the edge of a region is interleaved: a plain tensor with a last axis of 2, which is how pairs lie in memory.
 * During the sweep a `pair` node holds each value's parts. Nothing uses it in the end, and a second sweep drops it. */
#include "ir/passes/passes.h"
#include "ir/passes/rewrite.h"

static bool is_paired(const tg_node *node) { return tg_dtype_is(node->type.dtype, TG_PAIRED); }

static tg_shape with_last_axis(tg_builder *b, tg_shape shape, int size) {
    tg_shape_append(&b->module->sizes, &shape, tg_size_constant(&b->module->sizes, size));
    return shape;
}

/* A plain operand, such as a gather's indices, serves both parts. */
static tg_node *part_of(tg_builder *b, tg_node *x, int which) {
    return is_paired(x) ? tg_build_broadcast(b, x->in[which], &x->type.shape) : x;
}

/* The state is a map from a pair to its interleaved form, so that what is only passed on is not copied. */
static void **interleaved_form(tg_rewriter *r, const tg_node *pair) {
    return tg_map_at(r->scratch, r->state, &pair->id, sizeof pair->id);
}

static tg_node *pair_of(tg_builder *b, tg_node *interleaved, tg_dtype dtype) {
    tg_shape shape = interleaved->type.shape;
    shape.rank--;
    tg_node *parts[2];
    for (int which = 0; which < 2; which++) {
        tg_node *column = tg_build_take(b, interleaved, shape.rank, tg_fixed_size(b, which), tg_fixed_size(b, 1), 1);
        parts[which] = tg_build_reshape(b, column, &shape);
    }
    return tg_build_pair(b, dtype, parts[0], parts[1]);
}

static tg_node *take_apart(tg_rewriter *r, tg_node *interleaved, tg_dtype dtype) {
    tg_node *pair = pair_of(&r->b, interleaved, dtype);
    *interleaved_form(r, pair) = interleaved;
    return pair;
}

static tg_node *interleave(tg_rewriter *r, tg_node *x) {
    if (!is_paired(x)) return x;
    void **form = interleaved_form(r, x);
    if (*form) return *form;
    tg_shape column = with_last_axis(&r->b, x->type.shape, 1);
    tg_node *parts[2];
    for (int which = 0; which < 2; which++) parts[which] = tg_build_reshape(&r->b, part_of(&r->b, x, which), &column);
    return *form = tg_build_concat(&r->b, 2, parts, x->type.shape.rank);
}

static void release_tensor(void *tensor) { tg_tensor_release(tensor); }

static tg_tensor *as_interleaved(tg_arena *arena, tg_tensor *pairs, const tg_type *type) {
    int64_t dims[TG_MAX_RANK];
    tg_shape_to_dims(&type->shape, dims);
    tg_tensor *view = tg_tensor_wrap(type->dtype, type->shape.rank, dims, tg_tensor_data(pairs), release_tensor, pairs,
                                     &arena->allocator, &arena->trap->error);
    if (view) tg_tensor_retain(pairs);
    return tg_arena_own_tensor(arena, view);
}

/* For inputs, constants, results, and the nodes that have those. */
static tg_node *keep_interleaved(tg_rewriter *r, const tg_node *old, tg_node *proto) {
    tg_node **operands = TG_NEW(r->scratch, tg_node *, old->in_count);
    for (int i = 0; i < old->in_count; i++) operands[i] = interleave(r, proto->in[i]);
    proto->in = operands;
    if (!is_paired(old)) return tg_rewrite_keep(r, proto);
    proto->type = (tg_type){tg_dtype_part(old->type.dtype), with_last_axis(&r->b, proto->type.shape, 2)};
    if (old->tensor) proto->tensor = as_interleaved(r->scratch, old->tensor, &proto->type);
    return take_apart(r, tg_rewrite_keep(r, proto), old->type.dtype);
}

/* The memory is the same, so a routine still sees pairs. */
static void interleave_call(tg_rewriter *r, tg_node *call) {
    tg_dtype *seen_as = TG_NEW(r->scratch, tg_dtype, call->in_count + call->result_count);
    tg_type *results = TG_NEW(r->scratch, tg_type, call->result_count);
    for (int i = 0; i < call->in_count; i++) seen_as[i] = call->in[i]->type.dtype;
    for (int i = 0; i < call->result_count; i++) {
        tg_type type = results[i] = call->results[i];
        seen_as[call->in_count + i] = type.dtype;
        if (tg_dtype_is(type.dtype, TG_PAIRED))
            results[i] = (tg_type){tg_dtype_part(type.dtype), with_last_axis(&r->b, type.shape, 2)};
    }
    call->seen_as = seen_as;
    call->results = results;
}

static tg_node *place_text(tg_rewriter *r, const tg_text *text) {
    tg_builder *b = &r->b;
    tg_node call = {.op = TG_OP_CALL,
                    .text = "string_constant",
                    .strings = &(tg_bytes){tg_text_string(text), (int64_t)text->length},
                    .string_count = 1,
                    .results = &(tg_type){TG_STRING, {0}},
                    .result_count = 1};
    interleave_call(r, &call);
    return take_apart(r, tg_build_result(b, tg_node_add(b, &call), 0), TG_STRING)->in[0];
}

/* A stored program holds no address: the bytes go with the code, and the elements are offsets from where a run finds
 * them. */
static tg_node *split_string_constant(tg_rewriter *r, const tg_tensor *strings) {
    tg_arena *arena = r->scratch;
    tg_tensor *parts[2];
    for (int i = 0; i < 2; i++)
        parts[i] =
            tg_arena_own_tensor(arena, tg_tensor_allocate(TG_I64, tg_tensor_rank(strings), tg_tensor_dims(strings),
                                                          &arena->allocator, &arena->trap->error));
    int64_t *offsets = tg_tensor_data(parts[0]), *lengths = tg_tensor_data(parts[1]);
    tg_text text = {.arena = arena};
    for (int64_t i = 0; i < tg_tensor_element_count(strings); i++) {
        tg_string element = tg_tensor_get_string(strings, i);
        offsets[i] = (int64_t)text.length;
        lengths[i] = element.length;
        tg_text_append(&text, element.data, (size_t)element.length);
    }
    tg_node *addresses = tg_build_constant(&r->b, parts[0]);
    if (text.length) addresses = tg_build_binary(&r->b, TG_OP_ADD, addresses, place_text(r, &text));
    return tg_build_pair(&r->b, TG_STRING, addresses, tg_build_constant(&r->b, parts[1]));
}

static tg_node *move_each_part(tg_rewriter *r, const tg_node *proto) {
    tg_node **operands = TG_NEW(r->scratch, tg_node *, proto->in_count), *parts[2], moved = *proto;
    moved.in = operands;
    for (int which = 0; which < 2; which++) {
        for (int i = 0; i < proto->in_count; i++) operands[i] = part_of(&r->b, proto->in[i], which);
        parts[which] = tg_node_add(&r->b, &moved);
    }
    return tg_build_pair(&r->b, proto->type.dtype, parts[0], parts[1]);
}

static tg_node *split(tg_rewriter *r, const tg_node *old, tg_node *proto) {
    if (old->op == TG_OP_FIRST || old->op == TG_OP_SECOND) return part_of(&r->b, proto->in[0], old->op == TG_OP_SECOND);
    if (old->tensor && old->type.dtype == TG_STRING) return split_string_constant(r, old->tensor);
    if (old->op == TG_OP_CALL) interleave_call(r, proto);
    if (old->in_count == 0 || old->op == TG_OP_RESULT || tg_node_is(old, TG_SEVERAL_RESULTS))
        return keep_interleaved(r, old, proto);
    return is_paired(old) && old->op != TG_OP_PAIR ? move_each_part(r, proto) : tg_rewrite_keep(r, proto);
}

static void *start_map(tg_rewriter *r, const tg_region *old) {
    (void)old;
    return TG_NEW(r->scratch, tg_map, 1);
}

static bool gives_pairs(const tg_node *node) {
    for (int i = 0; i < node->result_count; i++)
        if (tg_dtype_is(node->results[i].dtype, TG_PAIRED)) return true;
    return is_paired(node);
}

void tg_split_pairs(tg_module *module) {
    if (!tg_region_has(module->main, gives_pairs)) return;
    module->unsplit = module->main;
    const tg_rewrite_rules rules = {.prepare = start_map, .rewrite = split, .output = interleave};
    tg_region *plain = tg_rewrite(module, module->main, &rules);
    module->main = tg_rewrite(module, plain, &(tg_rewrite_rules){.drops_unused = true});
}

static bool passes_pairs(const tg_node *node) {
    for (int i = 0; node->seen_as && i < node->in_count + node->result_count; i++)
        if (tg_dtype_is(node->seen_as[i], TG_PAIRED)) return true;
    return false;
}

static bool has_string_port(const tg_region *region) {
    for (int i = 0; i < region->inputs.count; i++)
        if (region->inputs.items[i]->type.dtype == TG_STRING) return true;
    for (int i = 0; i < region->outputs.count; i++)
        if (region->outputs.items[i].value->type.dtype == TG_STRING) return true;
    return false;
}

static tg_node *join_input(tg_rewriter *r, const tg_node *old, tg_node *proto) {
    tg_builder *b = &r->b;
    const tg_node *const *originals = r->rules->user;
    if (b->region->parent || !originals[old->id] || !is_paired(originals[old->id])) return tg_rewrite_keep(r, proto);
    proto->type.dtype = originals[old->id]->type.dtype;
    proto->type.shape.rank--;
    tg_shape column = with_last_axis(b, proto->type.shape, 1);
    tg_node *input = tg_rewrite_keep(r, proto), *parts[2];
    parts[0] = tg_build_reshape(b, tg_build_first(b, input), &column);
    parts[1] = tg_build_reshape(b, tg_build_second(b, input), &column);
    return tg_build_concat(b, 2, parts, input->type.shape.rank);
}

bool tg_join_ports(tg_module *module) {
    const tg_region *unsplit = module->unsplit, *split_main = module->main;
    if (!unsplit) return true;
    if (has_string_port(unsplit) || tg_region_has(split_main, passes_pairs)) return false;
    const tg_node **originals = TG_NEW(&module->arena, const tg_node *, split_main->nodes.count);
    for (int i = 0; i < split_main->inputs.count; i++)
        originals[split_main->inputs.items[i]->id] = unsplit->inputs.items[i];
    module->main =
        tg_rewrite(module, split_main, &(tg_rewrite_rules){.rewrite = join_input, .user = (void *)originals});
    module->unsplit = NULL;
    for (int i = 0; i < unsplit->outputs.count; i++) {
        const tg_node *original = unsplit->outputs.items[i].value;
        tg_node **value = &module->main->outputs.items[i].value;
        tg_builder b = {module, module->main, original->origin};
        if (is_paired(original)) *value = pair_of(&b, *value, original->type.dtype);
    }
    return true;
}
