/* Trims a cond or a loop to what is used. A value that only passes through goes around it, a loop value that never
 * changes becomes a plain operand, and a constant operand moves inside, where it can fold or be packed. */
#include "ir/passes/simplify.h"
#include "ir/shape/shape.h"

typedef struct trimmer {
    tg_rewriter *r;
    const tg_node *node;       /* with its new operands */
    int carried, first_result; /* the output that gives result 0 */
    bool *outputs, *inputs;
    tg_node **results;
} trimmer;

/* The operand that a result always equals, or NULL. */
static tg_node *passed_through(const trimmer *t, int result) {
    const tg_node *node = t->node;
    for (int input = 0; input < node->in_count - 1; input++) {
        bool passes = node->op == TG_OP_COND || (input == result && result < t->carried);
        for (int i = 0; passes && i < node->region_count; i++)
            passes = node->regions[i]->outputs.items[t->first_result + result].value ==
                     node->regions[i]->inputs.items[input];
        if (passes) return node->in[input + 1];
    }
    return NULL;
}

/* A loop value that a round reads must be computed for the next. */
static void mark_used(const trimmer *t) {
    for (bool grew = true; grew;) {
        grew = false;
        for (int i = 0; i < t->node->region_count; i++)
            tg_mark_used_inputs(t->r->scratch, t->node->regions[i], t->outputs, t->inputs);
        for (int i = 0; i < t->carried; i++) {
            bool is_needed = t->inputs[i] && !t->results[i];
            grew |= is_needed && !t->outputs[i + 1];
            t->outputs[i + 1] |= is_needed;
        }
    }
}

static void fix_sizes(const trimmer *t, int input) {
    const tg_region *body = t->node->regions[0];
    const tg_shape *shape = &body->inputs.items[input]->type.shape;
    for (int axis = 0; axis < shape->rank; axis++)
        if (!tg_is_bound_outside(body, shape->dims[axis]))
            tg_rewrite_symbol(t->r, shape->dims[axis], t->node->in[input + 1]->type.shape.dims[axis]);
}

static void rebuild(const trimmer *t, const tg_region_part *part, int carried) {
    tg_rewriter *r = t->r;
    const tg_node *node = t->node;
    tg_node **operands = TG_NEW(r->scratch, tg_node *, part->input_count + 1);
    operands[0] = node->in[0];
    for (int i = 0; i < part->input_count; i++) operands[i + 1] = part->operands[part->inputs[i]];
    for (int i = 0; i < t->carried; i++)
        if (t->results[i]) fix_sizes(t, i);
    tg_region *first = tg_rewrite_part(r, node->regions[0], part);
    tg_node *trimmed = node->op == TG_OP_WHILE ? tg_build_while(&r->b, part->input_count + 1, operands, carried, first)
                                               : tg_build_cond(&r->b, part->input_count + 1, operands, first,
                                                               tg_rewrite_part(r, node->regions[1], part));
    for (int i = 0, kept = 0; i < node->result_count; i++)
        if (t->outputs[t->first_result + i]) t->results[i] = tg_build_result(&r->b, trimmed, kept++);
    r->inlined = t->results;
}

bool tg_trim(tg_rewriter *r, const tg_node *proto) {
    bool is_loop = proto->op == TG_OP_WHILE, keeps_results = true;
    int input_count = proto->in_count - 1;
    trimmer t = {r,
                 proto,
                 is_loop ? (int)proto->ints[0] : 0,
                 is_loop,
                 TG_NEW(r->scratch, bool, proto->result_count + 1),
                 TG_NEW(r->scratch, bool, input_count),
                 TG_NEW(r->scratch, tg_node *, proto->result_count)};
    t.outputs[0] = is_loop;
    for (int i = 0; i < proto->result_count; i++) {
        t.results[i] = passed_through(&t, i);
        t.outputs[t.first_result + i] = r->used_results[i] && !t.results[i];
    }
    mark_used(&t);
    for (int i = 0; i < proto->result_count; i++) keeps_results &= t.outputs[t.first_result + i];

    int *order = TG_NEW(r->scratch, int, input_count), count = 0;
    for (int i = 0; i < t.carried; i++)
        if (t.outputs[i + 1]) order[count++] = i;
    int carried = count;
    for (int i = 0; i < input_count; i++)
        if (t.inputs[i] && !(i < t.carried && t.outputs[i + 1]) && proto->in[i + 1]->op != TG_OP_CONSTANT)
            order[count++] = i;
    if (keeps_results && count == input_count) return false;
    rebuild(&t, &(tg_region_part){order, count, proto->in + 1, t.outputs}, carried);
    return true;
}
