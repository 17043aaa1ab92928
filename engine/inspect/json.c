#include "engine/inspect/json.h"

#include <math.h>
#include <string.h>

#include "engine/files/json_tree.h"
#include "ir/fuse/plan.h"
#include "ir/ports.h"
#include "runtime/hosted/escape.h"
#include "runtime/routines/text/utf.h"

enum { FORMAT_VERSION = 1, SHOWN_ELEMENTS = 8 };

/* ---- Values ---- */

static _Noreturn void run_out(tg_arena *arena) { tg_throw(arena->trap, TG_OUT_OF_MEMORY, "out of memory for JSON"); }

json_object *tg_json_add(tg_arena *arena, json_object *parent, const char *key, json_object *child) {
    if (child && (key ? json_object_object_add(parent, key, child) : json_object_array_add(parent, child)) == 0)
        return child;
    json_object_put(child);
    run_out(arena);
}

/* JSON must be UTF-8, so any other byte becomes the text "\xHH". */
void tg_json_add_text(tg_arena *arena, json_object *parent, const char *key, const char *text) {
    if (!text) return;
    tg_text valid = {.arena = arena};
    tg_string bytes = {text, (int64_t)strlen(text)};
    int64_t copied = 0;
    for (int64_t at = 0, start = 0; at < bytes.length; start = at) {
        if (tg_read_character(TG_UTF8, bytes, &at) != TG_MALFORMED) continue;
        tg_text_append(&valid, text + copied, (size_t)(start - copied));
        tg_text_printf(&valid, "\\x%02x", (unsigned char)text[start]);
        copied = at = start + 1;
    }
    if (copied) tg_text_printf(&valid, "%s", text + copied);
    tg_json_add(arena, parent, key, json_object_new_string(copied ? valid.chars : text));
}

/* What is replaced occurs only within strings, where json-c has escaped the lowest controls already. */
void tg_print_json(tg_text *text, json_object *json, bool is_indented) {
    size_t length;
    int flags = JSON_C_TO_STRING_NOSLASHESCAPE | (is_indented ? JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED : 0);
    const char *printed = json_object_to_json_string_length(json, flags, &length);
    if (!printed) run_out(text->arena);
    tg_string all = {printed, (int64_t)length};
    for (int64_t at = 0, start = 0; at < all.length; start = at) {
        int32_t c = tg_read_character(TG_UTF8, all, &at);
        if (c == '\n' || (c != '<' && tg_plain_character_bytes(printed + start, (size_t)(at - start))))
            tg_text_append(text, printed + start, (size_t)(at - start));
        else
            tg_text_printf(text, "\\u%04x", (unsigned)c);
    }
    tg_text_printf(text, "\n");
}

/* ---- The graph ---- */

typedef struct writer {
    tg_arena *arena;
    const tg_snapshot *snapshot;
    const int64_t *symbols;
    const tg_profile_site *const *next_site;
} writer;

static json_object *add_object(const writer *w, json_object *parent, const char *key) {
    return tg_json_add(w->arena, parent, key, json_object_new_object());
}

static json_object *add_array(const writer *w, json_object *parent, const char *key) {
    return tg_json_add(w->arena, parent, key, json_object_new_array());
}

static void add_integer(const writer *w, json_object *parent, const char *key, int64_t value) {
    tg_json_add(w->arena, parent, key, json_object_new_int64(value));
}

static void add_real(const writer *w, json_object *parent, const char *key, double value) {
    if (isfinite(value)) tg_json_add(w->arena, parent, key, json_object_new_double(value));
}

static void add_text(const writer *w, json_object *parent, const char *key, const char *text) {
    tg_json_add_text(w->arena, parent, key, text);
}

static bool is_known(void *symbols, tg_size symbol) { return symbols && ((int64_t *)symbols)[symbol->value] >= 0; }

static void add_bytes(const writer *w, json_object *json, const tg_type *type) {
    int64_t bytes = (int64_t)tg_dtype_size(type->dtype), size;
    for (int axis = 0; axis < type->shape.rank; axis++) {
        tg_size dim = type->shape.dims[axis];
        if (!tg_size_all_symbols(dim, is_known, (void *)w->symbols) || !tg_size_evaluate(dim, w->symbols, &size) ||
            __builtin_mul_overflow(bytes, size, &bytes))
            return;
    }
    add_integer(w, json, "bytes", bytes);
}

static void add_memory(const writer *w, json_object *json, const tg_plan *plan, const tg_node *node) {
    static const char *const kinds[] = {[TG_IN_INPUT] = "input",
                                        [TG_IN_CONSTANT] = "constant",
                                        [TG_IN_OUTPUT] = "output",
                                        [TG_IN_SLOT] = "slot",
                                        [TG_IN_LOOP] = "loop"};
    tg_place place = plan->places[node->id];
    if (place.kind == TG_NOWHERE) return;
    json_object *memory = add_object(w, json, "memory");
    add_text(w, memory, "kind", kinds[place.kind]);
    if (place.kind != TG_IN_CONSTANT && place.index >= 0) add_integer(w, memory, "index", place.index);
    if (plan->overwritten[node->id]) add_integer(w, memory, "over", plan->overwritten[node->id]->id);
}

static void add_origin(const writer *w, json_object *json, const tg_origin *origin) {
    json_object *fields = add_object(w, json, "origin");
    add_text(w, fields, "op", origin->op);
    add_text(w, fields, "place", origin->place);
    if (origin->is_gradient) tg_json_add(w->arena, fields, "gradient", json_object_new_boolean(true));
}

static void add_region(writer *w, json_object *json, const tg_region *region, const tg_stage *stage);

static void add_regions(writer *w, json_object *json, const tg_node *owner, tg_stage *const *branches) {
    json_object *regions = owner->region_count ? add_array(w, json, "regions") : NULL;
    for (int i = 0; i < owner->region_count; i++)
        add_region(w, add_object(w, regions, NULL), owner->regions[i], branches ? branches[i] : NULL);
}

static void add_node(writer *w, json_object *json, const tg_node *node, const tg_stage *stage) {
    add_integer(w, json, "id", node->id);
    add_text(w, json, "op", tg_primitives[node->op].name);
    json_object *operands = add_array(w, json, "operands");
    for (int i = 0; i < node->in_count; i++) add_integer(w, operands, NULL, node->in[i]->id);
    if (node->op == TG_OP_CALL) add_text(w, json, "routine", node->text);
    if (!tg_node_is(node, TG_EFFECT | TG_SEVERAL_RESULTS)) {
        add_text(w, json, "type", tg_type_string(w->arena, &node->type));
        add_bytes(w, json, &node->type);
    }
    tg_text line = {.arena = w->arena};
    tg_node_print(&line, node, SHOWN_ELEMENTS);
    add_text(w, json, "text", line.chars);
    add_origin(w, json, &node->origin);
    if (stage) add_text(w, json, "reason", stage->reasons[node->id]);
    if (stage && stage->plan) add_memory(w, json, stage->plan, node);
    if (!stage) add_regions(w, json, node, NULL);
}

/* ---- Steps ---- */

static void add_profile(writer *w, json_object *json, const char *name) {
    if (!w->next_site) return;
    const tg_profile_site *site = *w->next_site++;
    if (!site || strcmp(site->name, name) != 0)
        tg_throw(w->arena->trap, TG_INTERNAL, "the profile does not follow the program at %s", name);
    if (!site->calls) return;
    json_object *profile = add_object(w, json, "profile");
    add_text(w, profile, "shapes", site->shapes);
    add_integer(w, profile, "calls", site->calls);
    add_real(w, profile, "seconds", site->seconds);
    add_real(w, profile, "flops", site->flops);
    add_real(w, profile, "bytes", site->bytes);
    add_real(w, profile, "limit_share", site->limit_share);
    add_integer(w, profile, "items", site->items);
    add_integer(w, profile, "threads", site->threads);
}

static void add_reads(const writer *w, json_object *json, const tg_node *const *nodes, int count) {
    json_object *reads = add_array(w, json, "reads");
    tg_map listed = {0};
    for (int i = 0; i < count; i++) {
        void **is_listed = tg_map_at(w->arena, &listed, &nodes[i]->id, sizeof nodes[i]->id);
        if (!*is_listed) add_integer(w, reads, NULL, nodes[i]->id);
        *is_listed = reads;
    }
}

static void add_group(writer *w, json_object *json, const tg_group *group) {
    json_object *nodes = add_array(w, json, "nodes");
    for (int i = group->members.count - 1; i >= 0; i--) add_integer(w, nodes, NULL, group->members.items[i]->id);
    add_reads(w, json, group->reads.items, group->reads.count);
    json_object *stores = add_array(w, json, "stores");
    for (int i = 0; i < group->stores.count; i++) add_integer(w, stores, NULL, group->stores.items[i].target->id);
    const tg_launch *launch = w->snapshot->kernels ? tg_launch_of(w->snapshot->kernels, group) : NULL;
    if (!launch) return;
    const char *name = tg_launch_name(w->arena, launch);
    add_text(w, json, "name", name);
    json_object *kernels = add_array(w, json, "kernels");
    for (; launch; launch = launch->next) add_text(w, kernels, NULL, launch->kernel->name);
    add_profile(w, json, name);
}

static void add_step(writer *w, json_object *json, const tg_step *step) {
    if (step->group) {
        add_group(w, json, step->group);
        return;
    }
    add_integer(w, json, "node", step->node->id);
    add_reads(w, json, (const tg_node *const *)step->node->in, step->node->in_count);
    if (step->node->op == TG_OP_CALL) add_profile(w, json, step->node->text);
    add_regions(w, json, step->node, step->branches);
}

static void add_port(const writer *w, json_object *ports, const tg_node *node, const char *name,
                     const tg_variable *variable) {
    json_object *port = add_object(w, ports, NULL);
    add_text(w, port, variable ? "variable" : "name", variable ? tg_variable_name(variable) : name);
    add_integer(w, port, "node", node->id);
}

static void add_region(writer *w, json_object *json, const tg_region *region, const tg_stage *stage) {
    json_object *nodes = add_array(w, json, "nodes"), *inputs = add_array(w, json, "inputs");
    json_object *outputs = add_array(w, json, "outputs"), *steps = stage ? add_array(w, json, "steps") : NULL;
    for (int id = 0; id < region->nodes.count; id++)
        add_node(w, add_object(w, nodes, NULL), region->nodes.items[id], stage);
    const tg_module *module = w->snapshot->module;
    for (int i = 0; i < region->inputs.count; i++)
        add_port(w, inputs, region->inputs.items[i], region->inputs.items[i]->text,
                 region->parent ? NULL : tg_variable_at_input(module, i));
    for (int i = 0; i < region->outputs.count; i++)
        add_port(w, outputs, region->outputs.items[i].value, region->outputs.items[i].name,
                 region->parent ? NULL : tg_variable_at_output(module, i));
    for (int i = 0; stage && i < stage->steps.count; i++)
        add_step(w, add_object(w, steps, NULL), &stage->steps.items[i]);
}

static void add_kernels(const writer *w, json_object *json) {
    for (int i = 0; i < w->snapshot->kernels->all.count; i++) {
        const tg_kernel *kernel = w->snapshot->kernels->all.items[i];
        tg_text text = {.arena = w->arena};
        tg_kernel_print(&text, kernel);
        add_text(w, json, kernel->name, text.chars);
    }
}

json_object *tg_describe_snapshot(tg_arena *arena, const tg_snapshot *snapshot, const tg_run_facts *facts) {
    writer w = {arena, snapshot, facts->symbols, facts->sites};
    json_object *json = json_object_new_object();
    if (!json) run_out(arena);
    tg_arena_own_json(arena, json);
    add_integer(&w, json, "tengra", FORMAT_VERSION);
    add_text(&w, json, "pass", snapshot->pass->name);
    add_text(&w, json, "target", snapshot->target);
    add_region(&w, add_object(&w, json, "graph"), snapshot->module->main, snapshot->stage);
    if (snapshot->kernels) add_kernels(&w, add_object(&w, json, "kernels"));
    add_text(&w, json, "llvm", snapshot->llvm);
    add_text(&w, json, "ptx", snapshot->ptx);
    add_text(&w, json, "asm", snapshot->assembly);
    return json;
}
