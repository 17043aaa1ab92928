/* Reads a module's directives, variables and functions. The top level is read first, and then each kernel, so that
 * a function may be defined after its callers. */
#include "tests/cuda_standin/parser.h"

enum { MAX_VARIABLE_BYTES = 1 << 30, MAX_REGISTERS = 1 << 24, LOCAL_ALIGNMENT = 16 };

static type parse_type(parser *p) {
    const char *text = next(p);
    type t = type_named(text + 1);
    if (*text != '.' || !t.kind) reject(p, "unknown type '%s'", text);
    return t;
}

static uint32_t parse_count(parser *p, uint32_t most) {
    uint64_t count = parse_number(p);
    if (count < 1 || count > most) reject(p, "a count is out of range");
    return (uint32_t)count;
}

static void parse_registers(parser *p) {
    int bits = parse_type(p).bits;
    do {
        symbol *s = declare(p, next(p), REGISTER);
        s->bits = bits;
        if (take(p, "<")) {
            s->count = parse_count(p, MAX_REGISTERS);
            expect(p, ">");
        }
        s->places = zeroed((s->count + 1) * sizeof *s->places);
    } while (take(p, ","));
    expect(p, ";");
}

/* An array with no length has no bytes. */
static symbol *parse_variable(parser *p, state_space space) {
    uint32_t alignment = take(p, ".align") ? parse_count(p, SHARED_START) : 0;
    int bits = parse_type(p).bits;
    if (bits < 8) reject(p, "a predicate cannot be in memory");
    if (take(p, ".ptr")) {
        take(p, ".global");
        if (take(p, ".align")) parse_number(p);
    }
    symbol *s = declare(p, next(p), VARIABLE);
    s->space = space;
    s->bits = bits;
    s->bytes = bits / 8;
    s->alignment = alignment ? alignment : s->bytes;
    while (take(p, "[")) {
        s->bytes *= at_number(p) && s->bytes ? parse_count(p, MAX_VARIABLE_BYTES / s->bytes) : 0;
        expect(p, "]");
    }
    return s;
}

static void parse_table(parser *p, state_space space) {
    symbol *s = parse_variable(p, space);
    allocation *a = allocate(space == GLOBAL ? GLOBAL_VARIABLE : CONSTANT_VARIABLE, p->device, s->bytes);
    if (!a) reject(p, "no memory for '%s'", s->name);
    *APPEND(p->module->variables, p->module->variable_count) = a;
    memset(a->host, 0, a->bytes);
    s->value = a->address;
    if (take(p, "=")) {
        bool is_list = take(p, "{");
        uint32_t offset = 0, size = s->bits / 8;
        do {
            uint64_t value = parse_number(p);
            if (offset + size > s->bytes) reject(p, "too many values for '%s'", s->name);
            memcpy(a->host + offset, &value, size);
            offset += size;
        } while (is_list && take(p, ","));
        if (is_list) expect(p, "}");
    }
    expect(p, ";");
}

/* Takes a declaration that may stand both in a function and outside. */
static bool take_common_declaration(parser *p) {
    if (take(p, ".global")) {
        parse_table(p, GLOBAL);
    } else if (take(p, ".const")) {
        parse_table(p, CONSTANT);
    } else if (take(p, ".shared")) {
        const symbol *s = parse_variable(p, SHARED);
        if (!s->bytes && s->alignment > p->dynamic_alignment) p->dynamic_alignment = s->alignment;
        expect(p, ";");
    } else if (take(p, ".pragma")) {
        while (!take(p, ";")) next(p);
    } else {
        return false;
    }
    return true;
}

/* The parameters of calls live in local memory too, but are reached by generic addresses. */
static extent parse_local(parser *p, state_space space) {
    symbol *s = parse_variable(p, space);
    uint32_t offset = reserve(&p->kernel->local_bytes, s);
    s->value = offset + (space == PARAMETER ? LOCAL_WINDOW : 0);
    return (extent){offset, s->bytes};
}

static int nesting(const token *t) { return (*t->text == '{') - (*t->text == '}'); }
static bool is_label(const token *t) { return *t->text && *t[1].text == ':'; }

static void declare_labels(parser *p) {
    int depth = 0;
    for (const token *t = p->at; *t->text && depth >= 0; depth += nesting(t++))
        if (!depth && is_label(t)) declare(p, t->text, LABEL)->value = new_label(p);
}

static void parse_branch_targets(parser *p) {
    int after = new_label(p);
    emit(p, (instruction){.flow = BRANCH, .target = after});
    do {
        const symbol *label = look_up(p, next(p));
        if (!label || label->kind != LABEL) reject(p, "a branch target must be a label");
        emit(p, (instruction){.flow = BRANCH, .target = (int32_t)label->value});
    } while (take(p, ","));
    expect(p, ";");
    p->labels[after] = (int32_t)p->kernel->code_count;
}

static void parse_block(parser *p, int depth) {
    if (depth > 64) reject(p, "blocks nest too deeply");
    int outer = p->symbol_count;
    declare_labels(p);
    while (!take(p, "}")) {
        if (take(p, "{")) {
            parse_block(p, depth + 1);
        } else if (is_label(p->at)) {
            const symbol *label = look_up(p, next(p));
            if (label->kind != LABEL) reject(p, "'%s' is declared twice", label->name);
            p->labels[label->value] = (int32_t)p->kernel->code_count;
            expect(p, ":");
            if (take(p, ".branchtargets")) parse_branch_targets(p);
        } else if (take(p, ".reg")) {
            parse_registers(p);
        } else if (same(p->at->text, ".local") || same(p->at->text, ".param")) {
            parse_local(p, same(next(p), ".local") ? LOCAL : PARAMETER);
            expect(p, ";");
        } else if (!take_common_declaration(p)) {
            parse_instruction(p);
        }
    }
    close_scope(p, outer);
}

static void parse_parameters(parser *p, function *f) {
    kernel *k = p->kernel;
    if (!take(p, "(") || take(p, ")")) return;
    do {
        expect(p, ".param");
        if (!f->is_entry) {
            extent parameter = parse_local(p, PARAMETER);
            *APPEND(f->parameters, f->parameter_count) = parameter;
            continue;
        }
        symbol *s = parse_variable(p, PARAMETER);
        uint32_t offset = reserve(&k->parameter_bytes, s);
        if (k->parameter_bytes > MAX_PARAMETER_BYTES)
            reject(p, "%s has over %d bytes of parameters", k->name, MAX_PARAMETER_BYTES);
        s->value = PARAMETER_WINDOW + offset;
        *APPEND(k->parameters, k->parameter_count) = (extent){offset, s->bytes};
    } while (take(p, ","));
    expect(p, ")");
}

static void parse_threads(parser *p, uint32_t *threads) {
    for (int axis = 0; axis < 3; axis++) threads[axis] = !axis || take(p, ",") ? parse_count(p, 1024) : 1;
}

static void parse_tuning(parser *p) {
    while (!take(p, "{")) {
        uint32_t most[3];
        if (take(p, ".reqntid")) {
            parse_threads(p, p->kernel->required_threads);
        } else if (take(p, ".maxntid")) {
            parse_threads(p, most);
            p->kernel->max_threads = most[0] * most[1] * most[2];
        } else if (take(p, ".minnctapersm")) {
            p->kernel->min_blocks = parse_count(p, 32);
        } else if (take(p, ".maxnreg")) {
            p->kernel->max_registers = parse_count(p, 255);
        } else if (!take(p, ".noreturn")) {
            reject(p, "unknown directive '%s'", next(p));
        }
    }
}

void parse_function(parser *p, function *f) {
    const token *resume = p->at;
    function *caller = p->function;
    int outer = p->symbol_count;
    p->at = f->header;
    p->function = f;
    f->is_open = true;
    f->parameter_count = 0;
    f->return_register = new_register(p, 32);
    parse_parameters(p, f);
    const char *name = next(p);
    if (f->is_entry) p->kernel->name = duplicate(name, strlen(name));
    parse_parameters(p, f);
    parse_tuning(p);
    parse_block(p, 0);
    emit(p, (instruction){.flow = f->is_entry ? EXIT : RETURN, .at = {f->return_register}});
    close_scope(p, outer);
    f->is_open = false;
    p->function = caller;
    p->at = resume;
}

static void parse_kernel(parser *p, function *entry) {
    kernel *k = p->kernel = APPEND(p->module->kernels, p->module->kernel_count);
    /* Swizzles depend on the address, so code that may use them gets no more alignment than it declares. */
    *k = (kernel){.dynamic_shared_start = SHARED_START + (p->targets_sm_90a ? p->dynamic_alignment % SHARED_START : 0)};
    p->register_capacity = 0;
    memset(p->constants, 0, sizeof p->constants);
    for (int s = 0; s < p->symbol_count; s++) p->symbols[s].placed = false;
    for (int f = 0; f < p->function_count; f++) p->functions[f].start = 0;
    new_register(p, 64); /* place 0 stands for no operand */
    k->carry = new_register(p, 32);
    parse_function(p, entry);
    for (instruction *i = k->code; i < k->code + k->code_count; i++)
        if (i->flow == BRANCH || i->flow == INDEXED_BRANCH) i->target = p->labels[i->target];
    rank_instructions(k);
    k->local_bytes = (k->local_bytes + LOCAL_ALIGNMENT - 1) / LOCAL_ALIGNMENT * LOCAL_ALIGNMENT;
    k->max_dynamic_shared_bytes = DEFAULT_SHARED_BYTES - k->shared_bytes;
}

/* Records where a definition is. A mere declaration is dropped. */
static void skip_function(parser *p, bool is_entry) {
    const token *header = p->at;
    if (take(p, "("))
        while (!take(p, ")")) next(p);
    const char *name = next(p);
    for (; !take(p, "{"); next(p))
        if (take(p, ";")) return;
    for (int depth = 1; depth; next(p)) depth += nesting(p->at);
    if (look_up(p, name)) reject(p, "'%s' is defined twice", name);
    declare(p, name, FUNCTION)->value = p->function_count;
    *APPEND(p->functions, p->function_count) = (function){.header = header, .is_entry = is_entry};
}

static void parse_header(parser *p) {
    expect(p, ".version");
    next(p);
    expect(p, ".target");
    const char *target = next(p);
    char *suffix = NULL;
    if (!strncmp(target, "sm_", 3)) p->target_sm = (int)strtol(target + 3, &suffix, 10);
    p->targets_sm_90a = same(target, "sm_90a");
    if (!suffix || (*suffix && !p->targets_sm_90a)) reject(p, "unknown .target '%s'", target);
    if (p->target_sm > p->card_sm || (*suffix && p->target_sm != p->card_sm))
        reject(p, ".target %s does not run on sm_%d", target, p->card_sm);
    expect(p, ".address_size");
    expect(p, "64");
}

static bool parse_all(parser *p) {
    if (setjmp(p->on_error)) return false;
    parse_header(p);
    while (*p->at->text) {
        if (take(p, ".visible") || take(p, ".extern") || take(p, ".weak") || take_common_declaration(p)) continue;
        const char *directive = next(p);
        if (!same(directive, ".entry") && !same(directive, ".func")) reject(p, "unknown directive '%s'", directive);
        skip_function(p, same(directive, ".entry"));
    }
    for (int f = 0; f < p->function_count; f++)
        if (p->functions[f].is_entry) parse_kernel(p, &p->functions[f]);
    return true;
}

bool parse_module(ptx_module *m, const char *text, int device, int card_sm, char *log, size_t log_bytes) {
    parser *p = zeroed(sizeof *p);
    p->module = m;
    p->device = device;
    p->card_sm = card_sm;
    p->log = log;
    p->log_bytes = log_bytes;
    tokenise(p, text);
    bool parsed = parse_all(p);
    close_scope(p, 0);
    for (int f = 0; f < p->function_count; f++) free(p->functions[f].parameters);
    free(p->functions);
    free(p->labels);
    free(p->symbols);
    free(p->tokens);
    free(p->spellings);
    free(p);
    return parsed;
}

void destroy_module(ptx_module *m) {
    for (int k = 0; k < m->kernel_count; k++) {
        free(m->kernels[k].name);
        free(m->kernels[k].code);
        free(m->kernels[k].parameters);
        free(m->kernels[k].accumulators);
        free(m->kernels[k].fresh_registers);
    }
    for (int v = 0; v < m->variable_count; v++) release(m->variables[v]);
    free(m->kernels);
    free(m->variables);
}
