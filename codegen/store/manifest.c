/* Writing a manifest, in the order that runtime/manifest.c reads it. */
#include <string.h>

#include "codegen/store/bundle.h"

static void put(tg_text *out, int64_t word) { tg_text_append(out, (const char *)&word, sizeof word); }

static void put_string(tg_text *out, const char *text) {
    static const char zeros[sizeof(int64_t)];
    size_t length = strlen(text);
    put(out, (int64_t)length);
    tg_text_append(out, text, length);
    tg_text_append(out, zeros, sizeof zeros - length % sizeof zeros);
}

static void put_port(tg_text *out, const tg_port *port) {
    put_string(out, port->name);
    put_string(out, port->type);
    put(out, port->dtype);
    put(out, port->rank);
    for (int axis = 0; axis < port->rank; axis++) put(out, port->dims[axis]);
    for (int axis = 0; axis < port->rank; axis++) put_string(out, port->dim_names[axis]);
    put(out, port->whole_name != NULL);
    if (!port->whole_name) return;
    put_string(out, port->whole_name);
    put_string(out, port->whole_type);
}

static void put_ports(tg_text *out, const tg_port *ports, int count, const tg_input_axis *const *axes) {
    put(out, count);
    for (int i = 0; i < count; i++) {
        const tg_port *port = &ports[i];
        put_port(out, port);
        for (int axis = 0; axes && axis < port->rank; axis++) {
            put(out, axes[i][axis].symbol);
            put(out, axes[i][axis].excess);
        }
    }
}

static void put_device_code(tg_text *out, const tg_device_code *code) {
    put(out, code != NULL);
    if (!code) return;
    put_string(out, code->ptx);
    put(out, code->experiments);
    put(out, code->kernel_count);
    for (const tg_device_kernel *kernel = code->kernels; kernel < code->kernels + code->kernel_count; kernel++) {
        put_string(out, kernel->name);
        put(out, kernel->word_count);
        put(out, kernel->threads);
        put(out, kernel->shared_bytes);
        put(out, kernel->map_count);
        put(out, kernel->resident_blocks);
    }
}

static void put_variables(tg_text *out, const tg_program_parts *parts) {
    put(out, parts->variable_count);
    put(out, parts->assigned_count);
    for (int i = 0; i < parts->variable_count; i++) {
        const tg_variable_port *variable = &parts->variable_ports[i];
        put_port(out, &variable->port);
        put(out, variable->in_place);
        put(out, variable->number);
        put(out, variable->offset);
    }
}

static void put_function(tg_text *out, const tg_manifest_function *function) {
    const tg_program_parts *parts = &function->parts;
    put_string(out, function->name);
    put(out, parts->symbol_count);
    put(out, parts->slot_count);
    put(out, parts->sizes_follow_data);
    put_ports(out, parts->inputs, parts->input_count, parts->input_axes);
    put_ports(out, parts->outputs, parts->output_count, NULL);
    put(out, parts->constant_count);
    for (int i = 0; i < parts->constant_count; i++) {
        put(out, function->constants[i].offset);
        put(out, function->constants[i].size_bytes);
    }
    put_device_code(out, parts->device);
    put_variables(out, parts);
}

tg_text tg_manifest_encode(tg_arena *arena, const tg_manifest *manifest) {
    tg_text out = {.arena = arena};
    put(&out, TG_MANIFEST_FORMAT);
    put_string(&out, manifest->version);
    put_string(&out, manifest->target);
    put_string(&out, manifest->model_hash);
    put_string(&out, manifest->weights_hash);
    put(&out, manifest->weights_bytes);
    put(&out, manifest->function_count);
    for (int i = 0; i < manifest->function_count; i++) put_function(&out, &manifest->functions[i]);
    return out;
}
