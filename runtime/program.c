/* A program: the compiler's parts, kept alive by a count of their users. */
#include <stdatomic.h>

#include "runtime/backend.h"
#include "runtime/support.h"

struct tg_program {
    tg_program_parts parts;
    tg_loaded *loaded;
    atomic_long references;
    tg_allocator allocator;
};

static void release_code(const tg_program_parts *parts) {
    if (parts->release_code) parts->release_code(parts->code);
}

tg_program *tg_program_create_on(const tg_backend *backend, const tg_program_parts *parts,
                                 const tg_allocator *allocator, tg_error *error) {
    tg_program *program = tg_allocate(allocator, sizeof *program, error);
    if (!program) {
        release_code(parts);
        return NULL;
    }
    program->parts = *parts;
    atomic_init(&program->references, 1);
    program->allocator = tg_allocator_or_default(allocator);
    program->loaded = backend ? backend->load(&program->parts, allocator, error) : NULL;
    if (!backend || program->loaded) return program;
    tg_program_release(program);
    return NULL;
}

tg_program *tg_program_retain(tg_program *program) {
    if (program) atomic_fetch_add_explicit(&program->references, 1, memory_order_relaxed);
    return program;
}

void tg_program_release(tg_program *program) {
    if (!program || atomic_fetch_sub_explicit(&program->references, 1, memory_order_acq_rel) > 1) return;
    if (program->loaded) program->loaded->backend->unload(program->loaded);
    release_code(&program->parts);
    tg_deallocate(&program->allocator, program, sizeof *program);
}

const tg_program_parts *tg_program_get_parts(const tg_program *program) { return &program->parts; }

const tg_loaded *tg_program_get_loaded(const tg_program *program) { return program->loaded; }

tg_device *tg_program_device(const tg_program *program) {
    return program && program->loaded ? program->loaded->device : NULL;
}

const char *tg_device_name(const tg_device *device) { return device ? device->name : "cpu"; }

int tg_program_input_count(const tg_program *program) { return program ? program->parts.input_count : 0; }

int tg_program_output_count(const tg_program *program) { return program ? program->parts.output_count : 0; }

const tg_port *tg_program_input(const tg_program *program, int index) {
    return index >= 0 && index < tg_program_input_count(program) ? &program->parts.inputs[index] : NULL;
}

const tg_port *tg_program_output(const tg_program *program, int index) {
    return index >= 0 && index < tg_program_output_count(program) ? &program->parts.outputs[index] : NULL;
}

int tg_program_variable_count(const tg_program *program) { return program ? program->parts.variable_count : 0; }

const tg_port *tg_program_variable_port(const tg_program *program, int index) {
    return tg_program_variable(program, index) ? &program->parts.variable_ports[index].port : NULL;
}

tg_variable *tg_program_variable(const tg_program *program, int index) {
    return index >= 0 && index < tg_program_variable_count(program) ? program->parts.variables[index] : NULL;
}
