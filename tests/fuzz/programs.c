/* What is asked of a program that was made from a stored description. */
#include "tests/fuzz/fuzz.h"

const char cached_model[] = "input x: f32[n, 3]\ninput r: i32[n, ragged]\nvar v: f32[3] = 1\n"
                            "const w: f32[3] = [1, 2, 3]\nassign(v, v * w)\noutput y = x + v\noutput z = r + 1\n";

bool refuse_to_run(tg_call *call) {
    call->services->fail(call, "there is no code", NULL);
    return false;
}

static void touch_port(const tg_port *port) {
    tg_error text = {0};
    tg_error_append(&text, "%s %s", port->name, port->type);
    if (port->whole_name) tg_error_append(&text, "%s %s", port->whole_name, port->whole_type);
    tg_error_append_type(&text, port->dtype, port->rank, port->dims);
    for (int axis = 0; axis < port->rank; axis++) tg_error_append(&text, "%s", port->dim_names[axis]);
}

static void feed_zeros(tg_context *context, const tg_port *port) {
    enum { LONGEST_AXIS = 4, MOST_AXES = 6 };
    int64_t dims[TG_MAX_RANK];
    for (int axis = 0; axis < port->rank; axis++)
        dims[axis] = port->dims[axis] < 0 || axis >= MOST_AXES ? 1 : tg_min(port->dims[axis], LONGEST_AXIS);
    tg_tensor *zeros = tg_tensor_create(port->dtype, port->rank, dims, NULL, &bounded_allocator, NULL);
    tg_status status = tg_context_set_input(context, port->name, zeros);
    succeeded(status, tg_context_error(context));
    tg_tensor_release(zeros);
}

void exercise_program(tg_program *program) {
    if (!program) return;
    for (int i = 0; i < tg_program_input_count(program); i++) touch_port(tg_program_input(program, i));
    for (int i = 0; i < tg_program_output_count(program); i++) touch_port(tg_program_output(program, i));
    for (int i = 0; i < tg_program_variable_count(program); i++) touch_port(tg_program_variable_port(program, i));
    tg_error error;
    tg_context *context = tg_context_create(
        program, TG_OPTIONS(tg_context_options, .threads = 1, .allocator = &bounded_allocator), &error);
    if (context) {
        for (int i = 0; i < tg_program_input_count(program); i++) feed_zeros(context, tg_program_input(program, i));
        tg_status status = tg_context_run(context);
        succeeded(status, tg_context_error(context));
    } else {
        succeeded(error.status, error.message);
    }
    tg_context_destroy(context);
    tg_program_release(program);
}
