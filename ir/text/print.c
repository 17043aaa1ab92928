/* Prints graphs as primitives, a node to a line. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "ir/ports.h"
#include "ir/text/spelling.h"
#include "ir/text/tg.h"

static void print_part(tg_text *text, const tg_tensor *tensor, int64_t position) {
    tg_dtype dtype = tg_dtype_part(tg_tensor_dtype(tensor));
    tg_number number = tg_number_load(dtype, tg_tensor_data(tensor), position);
    char digits[TG_NUMBER_TEXT_BYTES];
    tg_number_format(dtype, number, digits);
    tg_text_append(text, digits, strlen(digits));
    if (!tg_dtype_is(dtype, TG_FLOAT) || !isnan(number.f)) return;
    uint64_t bits = tg_number_load(tg_bits_dtype(dtype), tg_tensor_data(tensor), position).u;
    if (bits != tg_usual_nan_bits(dtype)) tg_text_printf(text, "(0x%" PRIx64 ")", bits);
}

static void print_element(tg_text *text, const tg_tensor *tensor, int64_t position) {
    if (tg_tensor_dtype(tensor) == TG_STRING) {
        tg_string string = tg_tensor_get_string(tensor, position);
        tg_text_quote_bytes(text, string.data, (size_t)string.length);
        return;
    }
    if (!tg_dtype_is(tg_tensor_dtype(tensor), TG_COMPLEX)) {
        print_part(text, tensor, position);
        return;
    }
    for (int part = 0; part < 2; part++) {
        tg_text_printf(text, "%s", part ? ", " : "(");
        print_part(text, tensor, 2 * position + part);
    }
    tg_text_printf(text, ")");
}

static void print_values(tg_text *text, const tg_tensor *tensor, int axis, int64_t *position) {
    if (axis == tg_tensor_rank(tensor)) {
        print_element(text, tensor, (*position)++);
        return;
    }
    tg_text_printf(text, "[");
    for (int64_t i = 0; i < tg_tensor_dims(tensor)[axis] && *position < tg_tensor_element_count(tensor); i++) {
        if (i) tg_text_printf(text, ", ");
        print_values(text, tensor, axis + 1, position);
    }
    tg_text_printf(text, "]");
}

/* What becomes of constants. */
typedef struct policy {
    int64_t max_elements;
    tg_constant_store *aside;
} policy;

static bool is_small(const tg_tensor *tensor, policy constants) {
    return constants.max_elements == 0 || tg_tensor_element_count(tensor) <= constants.max_elements;
}

static void print_tensor(tg_text *text, tg_tensor *tensor, policy constants) {
    bool fits = is_small(tensor, constants);
    const char *name = !fits && constants.aside ? constants.aside->add(constants.aside, tensor) : NULL;
    if (name) {
        tg_text_printf(text, " load(");
        tg_text_quote(text, constants.aside->file);
        tg_text_printf(text, ", \"%s\")", name);
    } else if (fits || constants.aside) {
        tg_text_printf(text, " ");
        print_values(text, tensor, 0, &(int64_t){0});
    } else {
        tg_text_printf(text, " ...");
    }
}

static void print_ints(tg_text *text, const tg_node *node) {
    bool is_one_per_axis = node->op == TG_OP_TRANSPOSE || node->op == TG_OP_SLICE ||
                           (tg_node_is(node, TG_REDUCTION) && node->op != TG_OP_ARGMAX && node->op != TG_OP_ARGMIN);
    tg_text_printf(text, " %s=", tg_primitives[node->op].ints_name);
    if (node->op == TG_OP_REQUIRE) {
        tg_text_printf(text, "%s", tg_relation_names[node->ints[0]]);
    } else if (node->int_count == 1 + tg_node_is(node, TG_COMBINES) && !is_one_per_axis) {
        tg_text_printf(text, "%" PRId64, node->ints[node->int_count - 1]);
    } else {
        for (int i = 0; i < node->int_count; i++) tg_text_printf(text, "%s%" PRId64, i ? ", " : "[", node->ints[i]);
        tg_text_printf(text, "]");
    }
}

static void print_sizes(tg_text *text, const tg_node *node) {
    tg_text_printf(text, " %s=", tg_primitives[node->op].sizes_name);
    for (int i = 0; i < node->size_count; i++) {
        tg_text_printf(text, "%s", i ? ", " : "[");
        tg_size_print(text, node->sizes[i]);
    }
    tg_text_printf(text, "]");
}

static void print_node(tg_text *text, const tg_node *node, policy constants) {
    if (!tg_node_is(node, TG_EFFECT) && node->op != TG_OP_BIND) tg_text_printf(text, "%%%d = ", node->id);
    tg_text_printf(text, "%s", tg_primitives[node->op].name);
    if (tg_node_is(node, TG_COMBINES)) tg_text_printf(text, " %s", tg_combiner_name((tg_primitive)node->ints[0]));
    for (int i = 0; i < node->in_count; i++) tg_text_printf(text, "%s %%%d", i ? "," : "", node->in[i]->id);
    if (node->tensor) print_tensor(text, node->tensor, constants);
    if (node->text) {
        tg_text_printf(text, " ");
        tg_text_quote(text, node->text);
    }
    if (node->int_count > tg_node_is(node, TG_COMBINES)) print_ints(text, node);
    if (node->op == TG_OP_BIND) {
        tg_text_printf(text, " as %s", node->sizes[0]->lowest < 0 ? "signed " : "");
        tg_size_print(text, node->sizes[0]);
    } else if (node->size_count) {
        print_sizes(text, node);
    }
    for (int i = 0; i < node->string_count; i++) {
        tg_text_printf(text, "%s", i ? ", " : " strings=[");
        tg_text_quote_bytes(text, node->strings[i].data, (size_t)node->strings[i].length);
    }
    if (node->string_count) tg_text_printf(text, "]");
    if (tg_node_is(node, TG_EFFECT | TG_SEVERAL_RESULTS)) return;
    tg_text_printf(text, " : ");
    tg_type_print(text, &node->type);
}

void tg_node_print(tg_text *text, const tg_node *node, int64_t max_elements) {
    print_node(text, node, (policy){max_elements, NULL});
}

void tg_node_print_results(tg_text *text, const tg_node *node) {
    for (int i = 0; (node->binding_count || !node->region_count) && i < node->result_count; i++) {
        tg_text_printf(text, "%s", i ? ", " : " : ");
        tg_type_print(text, &node->results[i]);
    }
}

static void print_variable(tg_text *text, tg_variable *variable, const tg_node *input, policy constants) {
    tg_arena *scratch = tg_arena_child(text->arena);
    tg_tensor *tensor = tg_arena_own_tensor(scratch, tg_variable_get(variable));
    tg_text_printf(text, "%%%d = var ", input->id);
    tg_text_quote(text, tg_variable_name(variable));
    bool is_read = is_small(tensor, constants) || constants.aside;
    print_tensor(text, is_read ? tg_variable_on_host(scratch, variable) : tensor, constants);
    tg_text_printf(text, " : ");
    tg_type_print(text, &input->type);
    tg_arena_deinit(scratch);
}

/* `variables` is by id, and may be NULL. */
static void print_region(tg_text *text, const tg_region *region, tg_variable *const *variables, int indent,
                         policy constants) {
    for (int id = 0; id < region->nodes.count; id++) {
        const tg_node *node = region->nodes.items[id];
        tg_text_printf(text, "%*s", indent, "");
        if (variables && variables[id])
            print_variable(text, variables[id], node, constants);
        else
            print_node(text, node, constants);
        for (int i = 0; i < node->region_count; i++) {
            tg_text_printf(text, "%s {\n", i ? " else" : "");
            print_region(text, node->regions[i], NULL, indent + 4, constants);
            tg_text_printf(text, "%*s}", indent, "");
        }
        tg_node_print_results(text, node);
        tg_text_printf(text, "\n");
    }
    for (int i = 0; i < region->outputs.count; i++) {
        tg_region_output output = region->outputs.items[i];
        tg_text_printf(text, "%*soutput%s", indent, "", output.name ? " " : "");
        if (output.name) tg_text_quote(text, output.name);
        tg_text_printf(text, " %%%d\n", output.value->id);
    }
}

void tg_module_print(tg_text *text, const tg_module *module, int64_t max_elements) {
    tg_module_print_with(text, module, max_elements, NULL);
}

void tg_module_print_with(tg_text *text, const tg_module *module, int64_t max_elements, tg_constant_store *aside) {
    tg_text_printf(text, "tengra %d\n", TG_TEXT_VERSION);
    tg_variable_ports ports;
    tg_region main = *tg_main_with_variables(text->arena, module, &ports);
    main.inputs.count -= ports.count;
    main.outputs.count -= ports.assigned_count;
    tg_variable **variables = ports.count ? TG_NEW(text->arena, tg_variable *, main.nodes.count) : NULL;
    for (int i = 0; i < ports.count; i++) variables[main.inputs.items[main.inputs.count + i]->id] = ports.variables[i];
    print_region(text, &main, variables, 0, (policy){max_elements, aside});
    for (int i = 0; i < ports.assigned_count; i++)
        tg_text_printf(text, "store %%%d, %%%d\n", main.inputs.items[main.inputs.count + i]->id,
                       main.outputs.items[main.outputs.count + i].value->id);
}
