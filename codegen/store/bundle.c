#include "codegen/store/bundle.h"

#include <inttypes.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "ir/ports.h"
#include "ir/routines.h"
#include "ir/support/mapping.h"
#include "ir/text/tg.h"

static const char *hexadecimal(tg_arena *arena, XXH128_hash_t hash) {
    return tg_arena_printf(arena, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
}

const char *tg_bytes_hash(tg_arena *arena, const void *bytes, size_t size_bytes) {
    return hexadecimal(arena, XXH3_128bits(bytes, size_bytes));
}

static void into_hash(void *state, const void *bytes, size_t size_bytes) {
    XXH3_128bits_update(state, bytes, size_bytes);
}

static void hash_tensor(XXH3_state_t *state, const tg_tensor *tensor) {
    if (tg_tensor_dtype(tensor) != TG_STRING) {
        tg_pour_tensor(tensor, into_hash, state);
        return;
    }
    for (int64_t i = 0; i < tg_tensor_element_count(tensor); i++) {
        tg_string element = tg_tensor_get_string(tensor, i);
        XXH3_128bits_update(state, &element.length, sizeof element.length);
        XXH3_128bits_update(state, element.data, (size_t)element.length);
    }
}

/* What the text leaves out, and the code holds. */
static void hash_unprinted(tg_arena *arena, XXH3_state_t *state, const tg_region *region) {
    for (int id = 0; id < region->nodes.count; id++) {
        const tg_node *node = region->nodes.items[id];
        if (node->tensor) hash_tensor(state, node->tensor);
        const char *origin = node->op == TG_OP_CALL ? tg_call_origin(arena, node) : "";
        XXH3_128bits_update(state, origin, strlen(origin));
        for (int i = 0; i < node->region_count; i++) hash_unprinted(arena, state, node->regions[i]);
    }
}

const char *tg_module_hash(tg_arena *arena, const tg_module *module) {
    tg_text text = {.arena = tg_arena_child(arena)};
    tg_module_print(&text, module, TG_NO_VALUES);
    XXH3_state_t state = {0};
    XXH3_128bits_reset(&state);
    XXH3_128bits_update(&state, text.chars, text.length);
    hash_unprinted(text.arena, &state, module->main);
    tg_arena_deinit(text.arena);
    return hexadecimal(arena, XXH3_128bits_digest(&state));
}

static size_t padding_after(int64_t size_bytes) { return (size_t)(-size_bytes & (TG_WEIGHT_ALIGNMENT - 1)); }

static tg_weight_range add_weight(tg_bundle *bundle, const tg_tensor *tensor) {
    int64_t size_bytes = (int64_t)tg_tensor_size_bytes(tensor);
    XXH3_state_t state = {0};
    XXH3_128bits_reset(&state);
    tg_pour_tensor(tensor, into_hash, &state);
    XXH128_hash_t content = XXH3_128bits_digest(&state);
    void **known = tg_map_at(bundle->arena, &bundle->by_content, &content, sizeof content);
    if (!*known) {
        *known = tg_arena_copy(bundle->arena, &bundle->weights_bytes, sizeof bundle->weights_bytes);
        TG_PUSH(bundle->arena, &bundle->weights, tensor);
        bundle->weights_bytes += size_bytes + (int64_t)padding_after(size_bytes);
    }
    return (tg_weight_range){*(const int64_t *)*known, size_bytes};
}

void tg_bundle_add(tg_bundle *bundle, const char *name, const tg_module *source, const tg_program_parts *parts) {
    tg_weight_range *ranges = TG_NEW(bundle->arena, tg_weight_range, parts->constant_count);
    for (int i = 0; i < parts->constant_count; i++) ranges[i] = add_weight(bundle, parts->constants[i]);
    TG_PUSH(bundle->arena, &bundle->functions, (tg_manifest_function){name, *parts, ranges});
    bundle->model_hashes.arena = bundle->arena;
    tg_text_printf(&bundle->model_hashes, "%s", tg_module_hash(bundle->arena, source));
}

static const tg_variable_port *store_variable(tg_bundle *bundle, tg_variable *variable) {
    tg_arena *arena = bundle->arena;
    void **known = tg_map_at(arena, &bundle->variables, (const void *)&variable, sizeof(tg_variable *));
    if (*known) return *known;
    if (tg_variable_dtype(variable) == TG_STRING)
        tg_throw(arena->trap, TG_UNSUPPORTED,
                 "a library cannot hold the variable \"%s\", which is of strings: make it a constant or an input",
                 tg_variable_name(variable));
    tg_variable_port *stored = *known = TG_NEW(arena, tg_variable_port, 1);
    const tg_tensor *value = tg_variable_on_host(arena, variable);
    stored->port.name = tg_unique_variable_name(arena, &bundle->variable_names, variable);
    stored->number = (int64_t)bundle->variables.count - 1;
    stored->offset = add_weight(bundle, value).offset;
    tg_text_printf(&bundle->model_hashes, "%s",
                   tg_bytes_hash(arena, tg_tensor_data(value), tg_tensor_size_bytes(value)));
    return stored;
}

void tg_bundle_add_variables(tg_bundle *bundle) {
    tg_program_parts *parts = &bundle->functions.items[bundle->functions.count - 1].parts;
    tg_variable_port *ports = TG_NEW(bundle->arena, tg_variable_port, parts->variable_count);
    for (int i = 0; i < parts->variable_count; i++) {
        const tg_variable_port *stored = store_variable(bundle, parts->variables[i]);
        ports[i] = parts->variable_ports[i];
        ports[i].port.name = stored->port.name;
        ports[i].number = stored->number;
        ports[i].offset = stored->offset;
    }
    parts->variable_ports = ports;
}

static void pour_weights(const tg_bundle *bundle, tg_byte_sink *sink, void *user) {
    static const char zeros[TG_WEIGHT_ALIGNMENT];
    for (int i = 0; i < bundle->weights.count; i++) {
        const tg_tensor *tensor = bundle->weights.items[i];
        tg_pour_tensor(tensor, sink, user);
        sink(user, zeros, padding_after((int64_t)tg_tensor_size_bytes(tensor)));
    }
}

static void into_file(void *file, const void *bytes, size_t size_bytes) { tg_output_write(file, bytes, size_bytes); }

void tg_bundle_write_weights(const tg_bundle *bundle, tg_output_file *file) { pour_weights(bundle, into_file, file); }

tg_manifest tg_bundle_manifest(const tg_bundle *bundle, const char *target) {
    XXH3_state_t weights = {0};
    XXH3_128bits_reset(&weights);
    pour_weights(bundle, into_hash, &weights);
    return (tg_manifest){.version = tg_version(),
                         .target = target,
                         .model_hash =
                             tg_bytes_hash(bundle->arena, bundle->model_hashes.chars, bundle->model_hashes.length),
                         .weights_hash = hexadecimal(bundle->arena, XXH3_128bits_digest(&weights)),
                         .weights_bytes = bundle->weights_bytes,
                         .functions = bundle->functions.items,
                         .function_count = bundle->functions.count};
}
