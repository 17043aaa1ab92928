#include "codegen/signature.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "ir/passes/passes.h"
#include "ir/ports.h"

static tg_port describe(tg_arena *arena, const char *name, const tg_type *compiled, tg_dtype dtype) {
    tg_type *type = &(tg_type){dtype, compiled->shape};
    int rank = type->shape.rank -= dtype != compiled->dtype; /* the axis that holds a pair's parts */
    int64_t *dims = TG_NEW(arena, int64_t, rank);
    const char **dim_names = TG_NEW(arena, const char *, rank);
    for (int axis = 0; axis < rank; axis++) {
        tg_size dim = type->shape.dims[axis];
        dims[axis] = tg_size_is_constant(dim) ? dim->value : -1;
        dim_names[axis] = tg_size_string(arena, dim);
    }
    return (tg_port){tg_arena_printf(arena, "%s", name),
                     tg_type_string(arena, type),
                     type->dtype,
                     rank,
                     dims,
                     dim_names,
                     NULL,
                     NULL};
}

static void name_whole(tg_arena *arena, const tg_module *module, bool is_output, tg_port *port) {
    for (int i = 0; i < module->part_ports.count; i++) {
        const tg_part_port *part = &module->part_ports.items[i];
        if (part->is_output != is_output || strcmp(part->name, port->name) != 0) continue;
        port->whole_name = tg_arena_printf(arena, "%s", part->whole_name);
        port->whole_type = tg_arena_printf(arena, "%s", part->whole_type);
    }
}

static const tg_input_axis *describe_axes(tg_arena *arena, const tg_shape *shape) {
    tg_input_axis *axes = TG_NEW(arena, tg_input_axis, shape->rank);
    for (int axis = 0; axis < shape->rank; axis++) {
        tg_input_size size = tg_input_size_of(shape->dims[axis]);
        axes[axis] = size.symbol ? (tg_input_axis){(int)size.symbol->value, (int)size.number} : (tg_input_axis){-1, 0};
    }
    return axes;
}

static bool sizes_follow_data(const tg_region *region) {
    for (int i = 0; i < region->outputs.count; i++) {
        const tg_shape *shape = &region->outputs.items[i].value->type.shape;
        if (!tg_follows_from_inputs(region, shape->dims, shape->rank)) return true;
    }
    return false;
}

static void describe_variables(tg_arena *arena, const tg_module *module, tg_program_parts *parts) {
    const tg_variable_ports *all = &module->variable_ports;
    tg_variable_port *ports = TG_NEW(arena, tg_variable_port, all->count);
    tg_variable **variables = TG_NEW(arena, tg_variable *, all->count);
    tg_map names = {0};
    for (int i = 0; i < all->count; i++) {
        variables[i] = tg_arena_own_variable(arena, tg_variable_retain(all->variables[i]));
        const tg_type *type = &module->main->inputs.items[parts->input_count + i]->type;
        ports[i] = (tg_variable_port){describe(arena, tg_unique_variable_name(arena, &names, variables[i]), type,
                                               tg_variable_dtype(variables[i])),
                                      i < all->assigned_count && all->in_place && all->in_place[i], .number = -1};
    }
    parts->variable_ports = ports;
    parts->variables = variables;
    parts->variable_count = all->count;
    parts->assigned_count = all->assigned_count;
}

tg_program_parts tg_describe_signature(tg_arena *arena, const tg_module *module) {
    const tg_region *region = module->main, *unsplit = module->unsplit ? module->unsplit : region;
    int input_count = region->inputs.count - module->variable_ports.count;
    int output_count = region->outputs.count - module->variable_ports.assigned_count;
    tg_port *inputs = TG_NEW(arena, tg_port, input_count);
    tg_port *outputs = TG_NEW(arena, tg_port, output_count);
    const tg_input_axis **input_axes = TG_NEW(arena, const tg_input_axis *, input_count);
    for (int i = 0; i < input_count; i++) {
        const tg_node *input = region->inputs.items[i];
        inputs[i] = describe(arena, input->text, &input->type, unsplit->inputs.items[i]->type.dtype);
        input_axes[i] = describe_axes(arena, &input->type.shape);
        name_whole(arena, module, false, &inputs[i]);
    }
    for (int i = 0; i < output_count; i++) {
        outputs[i] = describe(arena, region->outputs.items[i].name, &region->outputs.items[i].value->type,
                              unsplit->outputs.items[i].value->type.dtype);
        name_whole(arena, module, true, &outputs[i]);
    }
    tg_program_parts parts = {.inputs = inputs,
                              .outputs = outputs,
                              .input_count = input_count,
                              .output_count = output_count,
                              .input_axes = input_axes,
                              .sizes_follow_data = sizes_follow_data(region),
                              .symbol_count = module->sizes.symbols.count};
    describe_variables(arena, module, &parts);
    return parts;
}

static const tg_node *find_input(tg_arena *arena, const tg_region *region, const char *shape, size_t length) {
    tg_text names = {.arena = arena};
    for (int i = 0; i < region->inputs.count; i++) {
        const char *name = region->inputs.items[i]->text;
        if (strlen(name) == length && strncmp(name, shape, length) == 0) return region->inputs.items[i];
        tg_text_printf(&names, "%s\"%s\"", i ? ", " : "", name);
    }
    tg_throw(arena->trap, TG_INVALID_ARGUMENT, "cannot fix the shape %s: the inputs are %s", shape,
             names.length ? names.chars : "none");
}

/* Records the symbols' values that "NAME=1x128" implies. */
static void read_shape(tg_arena *arena, const tg_module *module, const char *shape, int64_t *values) {
    const char *at = shape ? strrchr(shape, '=') : NULL;
    if (!at)
        tg_throw(arena->trap, TG_INVALID_ARGUMENT, "cannot read the shape \"%s\": write it as NAME=1x128",
                 shape ? shape : "");
    const tg_type *type = &find_input(arena, module->main, shape, (size_t)(at - shape))->type;
    int axis = 0;
    if (type->shape.rank == 0) at++;
    for (; axis < type->shape.rank && *at == (axis ? 'x' : '=') && at[1] >= '0' && at[1] <= '9'; axis++) {
        char *end;
        errno = 0;
        int64_t size = strtoll(at + 1, &end, 10);
        tg_size dim = type->shape.dims[axis], symbol = tg_input_size_of(dim).symbol;
        if (!errno && tg_match_input_size(dim, size, values)) {
            at = end;
        } else if (!errno && symbol && values[symbol->value] >= 0) {
            tg_throw(arena->trap, TG_INVALID_ARGUMENT, "cannot fix the shape %s: %s is already %" PRId64, shape,
                     symbol->name, values[symbol->value]);
        } else {
            break;
        }
    }
    if (axis < type->shape.rank || *at)
        tg_throw(arena->trap, TG_INVALID_ARGUMENT, "cannot fix the shape %s: that input is %s", shape,
                 tg_type_string(arena, type));
}

tg_module *tg_clone_with_shapes(tg_arena *arena, const tg_module *module, const tg_compile_settings *settings) {
    int64_t *values = TG_NEW(arena, int64_t, module->sizes.symbols.count);
    for (int i = 0; i < module->sizes.symbols.count; i++) values[i] = -1;
    for (int i = 0; i < settings->shape_count; i++)
        read_shape(arena, module, settings->shapes ? settings->shapes[i] : NULL, values);
    return tg_module_clone(arena, module, values);
}
