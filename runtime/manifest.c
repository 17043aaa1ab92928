/* Reading a manifest. It is a run of little-endian 8-byte words, in the order that the functions below take them. A
 * string is its length, and then its bytes and a terminator, padded to whole words. codegen/store/ writes it. */
#include "runtime/manifest.h"

#include "runtime/backend.h"
#include "runtime/libc.h"
#include "runtime/tensor.h"

/* It is read twice: once to check it and measure the result, with `block` NULL, and once to fill that in. */
typedef struct reader {
    const int64_t *next, *end;
    bool damaged;
    char *block;
    size_t used_bytes;
} reader;

typedef struct stored_manifest {
    tg_manifest manifest;
    tg_allocator allocator;
    size_t size_bytes;
} stored_manifest;

static const int64_t *take_words(reader *r, int64_t count) {
    r->damaged |= count > r->end - r->next;
    if (r->damaged) return NULL;
    r->next += count;
    return r->next - count;
}

/* After any damage this gives `lowest`, so that reading comes to a harmless end. */
static int64_t take(reader *r, int64_t lowest, int64_t highest) {
    const int64_t *word = take_words(r, 1);
    r->damaged |= !word || *word < lowest || *word > highest;
    return r->damaged || !word ? lowest : *word;
}

static int take_int(reader *r) { return (int)take(r, 0, INT32_MAX); }
/* Of things that each take at least a word. */
static int take_count(reader *r) { return (int)take(r, 0, tg_min(r->end - r->next, INT32_MAX)); }

static const char *take_string(reader *r) {
    int64_t length = take(r, 0, INT32_MAX);
    const char *text = (const char *)take_words(r, length / 8 + 1);
    r->damaged |= !text || text[length];
    return r->damaged ? "" : text;
}

static void *carve(reader *r, int count, size_t element_bytes) {
    void *array = r->block ? r->block + r->used_bytes : NULL;
    r->used_bytes += ((size_t)count * element_bytes + 7) / 8 * 8;
    return array;
}

static tg_port take_port(reader *r) {
    tg_port port = {.name = take_string(r)};
    port.type = take_string(r);
    port.dtype = (tg_dtype)take(r, 0, TG_DTYPE_COUNT - 1);
    port.rank = (int)take(r, 0, TG_MAX_RANK);
    port.dims = r->next;
    for (int axis = 0; axis < port.rank; axis++) take(r, -1, INT64_MAX);
    const char **names = (const char **)carve(r, port.rank, sizeof *names);
    for (int axis = 0; axis < port.rank; axis++) {
        const char *name = take_string(r);
        if (names) names[axis] = name;
    }
    port.dim_names = names;
    if (take(r, false, true)) {
        port.whole_name = take_string(r);
        port.whole_type = take_string(r);
    }
    return port;
}

/* With `axes`, each is followed by what each of its axes binds. */
static const tg_port *take_ports(reader *r, int count, int symbol_count, const tg_input_axis ***axes) {
    tg_port *ports = carve(r, count, sizeof *ports);
    if (axes) *axes = (const tg_input_axis **)carve(r, count, sizeof(tg_input_axis *));
    for (int i = 0; i < count; i++) {
        tg_port port = take_port(r);
        if (ports) ports[i] = port;
        if (!axes) continue;
        tg_input_axis *bound = carve(r, port.rank, sizeof *bound);
        for (int axis = 0; axis < port.rank; axis++) {
            int symbol = (int)take(r, -1, symbol_count - 1);
            int excess = take_int(r);
            if (bound) bound[axis] = (tg_input_axis){symbol, excess};
        }
        if (*axes) (*axes)[i] = bound;
    }
    return ports;
}

static const tg_device_code *take_device_code(reader *r) {
    if (!take(r, false, true)) return NULL;
    tg_device_code code = {.ptx = take_string(r)}, *kept = carve(r, 1, sizeof code);
    code.experiments = (tg_experiments)take(r, 0, (1 << TG_EXPERIMENT_COUNT) - 1);
    code.kernel_count = take_count(r);
    tg_device_kernel *kernels = carve(r, code.kernel_count, sizeof *kernels);
    for (int i = 0; i < code.kernel_count; i++) {
        tg_device_kernel kernel = {.name = take_string(r)};
        kernel.word_count = take_int(r);
        kernel.threads = take_int(r);
        kernel.shared_bytes = take_int(r);
        kernel.map_count = (int)take(r, 0, TG_MOST_TENSOR_MAPS);
        kernel.resident_blocks = take_int(r);
        if (kernels) kernels[i] = kernel;
    }
    code.kernels = kernels;
    if (kept) *kept = code;
    return kept;
}

static void take_variables(reader *r, tg_program_parts *parts, int64_t weights_bytes) {
    parts->variable_count = take_count(r);
    parts->assigned_count = (int)take(r, 0, parts->variable_count);
    tg_variable_port *ports = carve(r, parts->variable_count, sizeof *ports);
    for (int i = 0; i < parts->variable_count; i++) {
        tg_variable_port variable = {.port = take_port(r)};
        const tg_port *port = &variable.port;
        size_t size_bytes = 0;
        r->damaged = r->damaged || !tg_tensor_measure(port->dtype, port->rank, port->dims, &size_bytes, NULL);
        variable.in_place = take(r, false, true);
        variable.number = take(r, -1, INT32_MAX - 1);
        variable.offset = take(r, 0, variable.number < 0 ? 0 : weights_bytes - (int64_t)size_bytes);
        if (ports) ports[i] = variable;
    }
    parts->variable_ports = ports;
}

static tg_manifest_function take_function(reader *r, int64_t weights_bytes) {
    tg_manifest_function function = {.name = take_string(r)};
    tg_program_parts *parts = &function.parts;
    const tg_input_axis **axes;
    parts->symbol_count = take_int(r);
    parts->slot_count = take_int(r);
    parts->sizes_follow_data = take(r, false, true);
    parts->input_count = take_count(r);
    parts->inputs = take_ports(r, parts->input_count, parts->symbol_count, &axes);
    parts->input_axes = axes;
    parts->output_count = take_count(r);
    parts->outputs = take_ports(r, parts->output_count, 0, NULL);
    parts->constant_count = take_count(r);
    function.constants = (const tg_weight_range *)r->next;
    for (int i = 0; i < parts->constant_count; i++) take(r, 0, weights_bytes - take(r, 0, weights_bytes));
    parts->device = take_device_code(r);
    take_variables(r, parts, weights_bytes);
    return function;
}

static tg_manifest take_manifest(reader *r) {
    tg_manifest manifest = {.version = take_string(r)};
    manifest.target = take_string(r);
    manifest.model_hash = take_string(r);
    manifest.weights_hash = take_string(r);
    manifest.weights_bytes = take(r, 0, INT64_MAX);
    manifest.function_count = take_count(r);
    tg_manifest_function *functions = carve(r, manifest.function_count, sizeof *functions);
    for (int i = 0; i < manifest.function_count; i++) {
        tg_manifest_function function = take_function(r, manifest.weights_bytes);
        if (functions) functions[i] = function;
    }
    manifest.functions = functions;
    return manifest;
}

tg_manifest *tg_manifest_read(const void *bytes, size_t size_bytes, const tg_allocator *allocator, tg_error *error) {
    reader start = {
        .next = bytes, .end = (const int64_t *)bytes + size_bytes / 8, .used_bytes = sizeof(stored_manifest)};
    int64_t format = take(&start, 1, INT64_MAX);
    if (format > TG_MANIFEST_FORMAT) {
        tg_error_set(error, TG_UNSUPPORTED,
                     "it was compiled by a newer Tengra, in format %lld; this one reads up to %d", (long long)format,
                     TG_MANIFEST_FORMAT);
        return NULL;
    }
    reader measured = start;
    take_manifest(&measured);
    if (measured.damaged || measured.next != measured.end) {
        tg_error_set(error, TG_BAD_FILE, "its description of the compiled functions is damaged");
        return NULL;
    }
    stored_manifest *stored = tg_allocate(allocator, measured.used_bytes, error);
    if (!stored) return NULL;
    start.block = (char *)stored;
    *stored = (stored_manifest){take_manifest(&start), tg_allocator_or_default(allocator), measured.used_bytes};
    return &stored->manifest;
}

void tg_manifest_destroy(tg_manifest *manifest) {
    if (!manifest) return;
    stored_manifest stored = *(stored_manifest *)manifest;
    tg_deallocate(&stored.allocator, manifest, stored.size_bytes);
}

/* ---- Programs ---- */

typedef struct bound_function {
    tg_manifest_binding binding;
    tg_allocator allocator;
    tg_device_code device;
    int constant_count, variable_count;
    tg_variable **variables; /* after the constants */
    tg_tensor *constants[];
} bound_function;

static size_t bound_bytes(int constant_count, int variable_count) {
    return sizeof(bound_function) + (size_t)constant_count * sizeof(tg_tensor *) +
           (size_t)variable_count * sizeof(tg_variable *);
}

static void release_bound(void *code) {
    bound_function *bound = code, head = *bound;
    for (int i = 0; i < head.constant_count; i++) tg_tensor_release(bound->constants[i]);
    for (int i = 0; i < head.variable_count; i++) tg_variable_release(bound->variables[i]);
    tg_deallocate(&head.allocator, bound, bound_bytes(head.constant_count, head.variable_count));
    if (head.binding.release) head.binding.release(head.binding.owner);
}

static tg_variable *load_variable(const bound_function *bound, const tg_variable_port *stored, tg_error *error) {
    if (stored->number < 0) {
        tg_error_set(error, TG_BAD_FILE, "variable \"%s\" has no initial value", stored->port.name);
        return NULL;
    }
    const tg_port *port = &stored->port;
    char *data = bound->binding.weights ? (char *)bound->binding.weights + stored->offset : NULL;
    tg_tensor *initial =
        bound->binding.lends_weights
            ? tg_tensor_wrap(port->dtype, port->rank, port->dims, data, NULL, NULL, &bound->allocator, error)
            : tg_tensor_create(port->dtype, port->rank, port->dims, data, &bound->allocator, error);
    tg_variable *variable = initial ? tg_variable_create(initial, port->name, error) : NULL;
    tg_tensor_release(initial);
    return variable;
}

static bool bind_variables(bound_function *bound, const tg_variable_port *ports, tg_error *error) {
    tg_variable *const *given = bound->binding.variables;
    for (int i = 0; i < bound->variable_count; i++) {
        bound->variables[i] = given ? tg_variable_retain(given[i]) : load_variable(bound, &ports[i], error);
        if (!bound->variables[i]) return false;
    }
    return true;
}

tg_program *tg_manifest_program(const tg_manifest_function *function, const tg_manifest_binding *binding,
                                const tg_allocator *allocator, tg_error *error) {
    tg_program_parts parts = function->parts;
    bound_function *bound =
        tg_allocate_zeros(allocator, bound_bytes(parts.constant_count, parts.variable_count), error);
    if (!bound) {
        if (binding->release) binding->release(binding->owner);
        return NULL;
    }
    bound->binding = *binding;
    bound->allocator = tg_allocator_or_default(allocator);
    bound->constant_count = parts.constant_count;
    bound->variable_count = parts.variable_count;
    bound->variables = (tg_variable **)(bound->constants + parts.constant_count);
    if (!bind_variables(bound, parts.variable_ports, error)) {
        release_bound(bound);
        return NULL;
    }
    for (int i = 0; i < parts.constant_count; i++) {
        const tg_weight_range *range = &function->constants[i];
        char *data = range->size_bytes ? (char *)binding->weights + range->offset : NULL;
        bound->constants[i] = tg_tensor_wrap(TG_U8, 1, &range->size_bytes, data, NULL, NULL, allocator, error);
        if (bound->constants[i]) continue;
        release_bound(bound);
        return NULL;
    }
    if (parts.device) {
        bound->device = *parts.device;
        bound->device.ordinal = binding->ordinal;
        parts.device = &bound->device;
    }
    parts.constants = bound->constants;
    parts.variables = bound->variables;
    parts.entry = binding->entry;
    parts.code = bound;
    parts.release_code = release_bound;
    return tg_program_create_on(parts.device ? binding->backend : NULL, &parts, allocator, error);
}
