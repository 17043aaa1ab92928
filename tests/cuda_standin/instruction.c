/* Reads one instruction: its operands as written, then its opcode, whose signature says what they must be. */
#include "tests/cuda_standin/machine.h"
#include "tests/cuda_standin/parser.h"

typedef struct {
    enum { IN_REGISTER, IMMEDIATE, TO_LABEL, DISCARDED } form;
    uint64_t value; /* a place, a number or a label */
    int bits;
    bool is_address, negated;
    state_space space; /* of a variable that was named */
    int64_t displacement;
} written_operand;

typedef struct {
    written_operand items[MAX_OPERANDS + MAX_ACCUMULATORS];
    int count;
} operand_list;

instruction *emit(parser *p, instruction i) {
    instruction *added = APPEND(p->kernel->code, p->kernel->code_count);
    *added = i;
    added->line = p->at[-1].line;
    return added;
}

int new_label(parser *p) {
    *APPEND(p->labels, p->label_count) = 0;
    return p->label_count - 1;
}

static uint32_t parse_predicate(parser *p) {
    const char *name = next(p);
    int bits = 0;
    uint32_t at = find_register(p, name, &bits);
    if (bits != 1) reject(p, "'%s' is not a predicate", name);
    return at;
}

static written_operand parse_value(parser *p) {
    if (at_number(p)) return (written_operand){.form = IMMEDIATE, .value = parse_number(p)};
    if (take(p, "_")) return (written_operand){.form = DISCARDED};
    if (take(p, "WARP_SZ")) return (written_operand){.form = IMMEDIATE, .value = WARP};
    written_operand x = {.negated = take(p, "!")};
    const char *name = next(p);
    x.value = find_register(p, name, &x.bits);
    if (x.value) return x;
    symbol *s = look_up(p, name);
    if (s && s->kind == LABEL) return (written_operand){.form = TO_LABEL, .value = s->value};
    if (!s || s->kind != VARIABLE) reject(p, "unknown name '%s'", name);
    return (written_operand){.form = IMMEDIATE, .value = address_of(p, s), .space = s->space};
}

static void parse_element(parser *p, operand_list *list) {
    if (list->count == COUNT(list->items)) reject(p, "too many operands");
    bool is_address = take(p, "[");
    written_operand x = parse_value(p);
    x.is_address = is_address;
    /* The address of a function's parameter, taken as a value, is a local one. */
    if (!is_address && x.space == PARAMETER && x.value < PARAMETER_WINDOW) x.value -= LOCAL_WINDOW;
    while (take(p, "+")) x.displacement += (int64_t)parse_number(p);
    if (x.form == IMMEDIATE) {
        x.value += x.displacement;
        x.displacement = 0;
    }
    if (x.displacement != (is_address ? (int32_t)x.displacement : 0)) reject(p, "bad displacement");
    list->items[list->count++] = x;
}

/* A tensor map and its coordinates, [map, {x, y}], are two operands. */
static void parse_operands(parser *p, opcode *o, instruction *i, operand_list *list) {
    for (bool in_brackets = false; in_brackets || !take(p, ";");) {
        if (o->operand_count == MAX_OPERANDS) reject(p, "too many operands");
        if (o->operand_count) expect(p, ",");
        int before = list->count;
        bool is_vector = take(p, "{");
        do parse_element(p, list);
        while (is_vector && take(p, ","));
        if (is_vector) expect(p, "}");
        if (in_brackets) expect(p, "]");
        in_brackets = list->items[before].is_address && !take(p, "]");
        if (!o->operand_count && take(p, "|")) i->second_result = parse_predicate(p);
        o->widths[o->operand_count++] = list->count - before;
    }
}

static int bits_for(char letter, const instruction *i) {
    switch (letter) {
    case 's': return i->source.bits;
    case 'w': return 2 * i->type.bits;
    case 'e': return i->type.bits / i->width;
    case 'u': return 32;
    case 'p': return 1;
    case 'q':
    case 'a': return 64;
    default: return i->type.bits;
    }
}

static bool fits(char letter, const instruction *i, int register_bits) {
    int bits = bits_for(letter, i);
    if (letter == 'a' && i->space >= SHARED) return register_bits >= 32;
    bool may_be_wider = letter == 'T' || (letter == 's' && (!is_float(i->source) || is_half(i->source)));
    return may_be_wider ? register_bits >= bits : register_bits == bits;
}

static bool bind(parser *p, instruction *i, char letter, written_operand x, int *addresses) {
    if (x.is_address != (letter == 'a') || (x.form == TO_LABEL) != (letter == 'l')) return false;
    if (x.form == TO_LABEL) {
        i->target = (int32_t)x.value;
        return true;
    }
    if (letter == 'D') {
        *APPEND(p->kernel->accumulators, p->kernel->accumulator_count) = (uint32_t)x.value;
        return x.form == IN_REGISTER && x.bits == 32;
    }
    if (x.is_address) i->displacement[(*addresses)++] = (int32_t)x.displacement;
    if (x.is_address && i->space == GENERIC) x.value += window_of(x.space);
    int k = i->operand_count++;
    i->negated |= x.negated << k;
    i->bits[k] = x.form == IN_REGISTER ? x.bits : bits_for(letter, i);
    i->at[k] = x.form == IMMEDIATE ? constant_register(p, x.value, i->bits[k]) : (uint32_t)x.value;
    return x.form != IN_REGISTER || fits(letter, i, x.bits);
}

static bool bind_all(parser *p, const opcode *o, instruction *i, const operand_list *list) {
    int written = 0, bound = 0, addresses = 0;
    for (const char *letter = o->signature; *letter; letter++, written++) {
        int width = *letter <= '9' ? *letter++ - '0' : *letter == 'D' ? i->width : 1;
        if (!written && !strchr("alD", *letter)) i->result_count = width;
        if (written == o->operand_count || o->widths[written] != width) return false;
        for (int k = 0; k < width; k++)
            if (!bind(p, i, *letter, list->items[bound++], &addresses)) return false;
    }
    return written == o->operand_count;
}

/* ---- Calls ---- */

static void copy_parameter(const instruction *i, warp *w, lanes active) {
    EACH_LANE(lane, active) {
        uint8_t *local = w->local + (size_t)lane * w->block->launch->kernel->local_bytes;
        memcpy(local + i->displacement[0], local + i->displacement[1], i->target);
    }
}

static void set_return_address(const instruction *i, warp *w, lanes active) {
    EACH_LANE(lane, active) set(i, w, 0, lane, i->target);
}

static void emit_copy(parser *p, extent to, extent from) {
    if (to.bytes != from.bytes) reject(p, "an argument and its parameter differ in size");
    emit(p, (instruction){.run = copy_parameter,
                          .displacement = {(int32_t)to.offset, (int32_t)from.offset},
                          .target = (int32_t)to.bytes});
}

static extent parse_argument(parser *p) {
    const symbol *s = look_up(p, next(p));
    if (!s || s->space != PARAMETER || s->value - LOCAL_WINDOW >= WINDOW_BYTES)
        reject(p, "an argument must be a .param");
    return (extent){(uint32_t)(s->value - LOCAL_WINDOW), s->bytes};
}

/* The first call places the function's code, and jumps over it. */
static function *parse_callee(parser *p) {
    const char *name = next(p);
    const symbol *s = look_up(p, name);
    if (!s || s->kind != FUNCTION) reject(p, "unresolved function '%s'", name);
    function *f = &p->functions[s->value];
    if (f->is_open || f->is_entry) reject(p, "'%s' cannot be called here", name);
    if (f->start) return f;
    int after = new_label(p);
    emit(p, (instruction){.flow = BRANCH, .target = after});
    f->start = new_label(p);
    p->labels[f->start] = (int32_t)p->kernel->code_count;
    parse_function(p, f);
    p->labels[after] = (int32_t)p->kernel->code_count;
    return f;
}

static void parse_call(parser *p) {
    extent returned = {0};
    bool returns = take(p, "(");
    if (returns) {
        returned = parse_argument(p);
        expect(p, ")");
        expect(p, ",");
    }
    const function *f = parse_callee(p);
    int given = returns;
    if (take(p, ",")) {
        expect(p, "(");
        for (; given < f->parameter_count; given++) {
            if (given > returns) expect(p, ",");
            emit_copy(p, f->parameters[given], parse_argument(p));
        }
        expect(p, ")");
    }
    expect(p, ";");
    if (given != f->parameter_count) reject(p, "the call has the wrong number of arguments");
    int32_t back = (int32_t)p->kernel->code_count + 2;
    emit(p, (instruction){.run = set_return_address, .at = {f->return_register}, .target = back});
    emit(p, (instruction){.flow = BRANCH, .target = f->start});
    if (returns) emit_copy(p, returned, f->parameters[0]);
}

void parse_instruction(parser *p) {
    instruction i = {0};
    if (take(p, "@")) {
        i.guard_negated = take(p, "!");
        i.guard = parse_predicate(p);
    } else if (take(p, "call") || take(p, "call.uni")) {
        parse_call(p);
        return;
    }
    const char *text = next(p);
    opcode o = {0};
    operand_list list;
    list.count = 0;
    parse_operands(p, &o, &i, &list);
    if (!decode(&o, text, &i)) reject(p, "unknown instruction '%s'", text);
    if (o.needed_sm > p->target_sm) reject(p, "'%s' requires .target sm_%d or higher", text, o.needed_sm);
    if (o.needs_sm_90a && !p->targets_sm_90a) reject(p, "'%s' requires .target sm_90a", text);
    i.first_accumulator = p->kernel->accumulator_count;
    if (!bind_all(p, &o, &i, &list)) reject(p, "the operands do not suit '%s'", text);
    if (i.flow == RETURN && p->function->is_entry) i.flow = EXIT;
    if (i.flow == RETURN) i.at[0] = p->function->return_register;
    p->kernel->has_barrier |= i.flow == BARRIER || o.is_asynchronous;
    p->kernel->polls |= i.flow == POLL;
    p->kernel->has_warpgroups |= o.needs_sm_90a;
    p->kernel->is_asynchronous |= o.is_asynchronous;
    emit(p, i);
}
