#include "tests/cuda/product_check.h"

#include <stdio.h>
#include <unistd.h>

#include "tests/cuda/archs.h"
#include "tests/cuda/counters.h"
#include "tests/support/test.h"

enum { INPUTS = 3, TEXT_BYTES = 2048 };

static bool is_tf32(const product_case *c) { return strcmp(c->dtype, "tf32") == 0; }

static void append(char *text, const product_case *c, const char *pattern, const char *symbols) {
    for (; *pattern; pattern++) {
        char *end = text + strlen(text);
        size_t room = TEXT_BYTES - strlen(text);
        bool is_size = strchr("MNK", *pattern) && !(pattern[1] >= 'A' && pattern[1] <= 'Z');
        if (*pattern == 'T')
            snprintf(end, room, "%s", is_tf32(c) ? "f32" : c->dtype);
        else if (is_size && !strchr(symbols, *pattern))
            snprintf(end, room, "%d", *pattern == 'M' ? c->m : *pattern == 'N' ? c->n : c->k);
        else
            snprintf(end, room, "%c", *pattern);
    }
}

static tg_tensor *make_input(const product_case *c, int number) {
    char type[TEXT_BYTES] = "";
    append(type, c, c->types[number], "");
    tg_graph *graph = tg_graph_create(NULL);
    tg_value declared = tg_input(graph, "x", type);
    int64_t dims[TG_MAX_RANK];
    for (int axis = 0; axis < tg_value_rank(declared); axis++) dims[axis] = tg_value_dim(declared, axis);
    tg_dtype dtype = tg_value_dtype(declared);
    tg_tensor *tensor = tg_tensor_create(dtype, tg_value_rank(declared), dims, NULL, NULL, NULL);
    ck_assert_msg(tensor, "%s: %s", type, tg_graph_error(graph));
    tg_graph_destroy(graph);
    uint64_t state = (uint64_t)number;
    void *data = tg_tensor_data(tensor);
    for (int64_t i = 0, count = tg_tensor_element_count(tensor); i < count; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        tg_number value = {.i = (int64_t)(state >> 33) % 3 - (dtype != TG_I64)};
        tg_number_store(dtype, data, i, tg_number_cast(value, TG_I64, dtype));
    }
    return tensor;
}

static tg_graph *make_graph(const product_case *c, tg_tensor *const *inputs) {
    char text[TEXT_BYTES] = "", path[TEXT_BYTES / 2];
    snprintf(path, sizeof path, "%s/product_%d.safetensors", binary_folder(), (int)getpid());
    for (int i = 0; i < INPUTS && inputs[i]; i++) {
        char *end = text + strlen(text);
        if (i == 1 && strchr(c->symbols, 'b')) {
            ck_assert_int_eq(tg_tensor_save(path, inputs[i], NULL, NULL), TG_OK);
            snprintf(end, TEXT_BYTES - strlen(text), "\nconst b = load(\"%s\")", path);
        } else {
            snprintf(end, TEXT_BYTES - strlen(text), "\ninput %c: ", 'a' + i);
            append(text, c, c->types[i], c->symbols);
        }
    }
    append(text, c, "\noutput y = ", "");
    append(text, c, c->formula, c->symbols);
    tg_graph *graph = tg_graph_create(NULL);
    tg_graph_parse(graph, "case.tg", text);
    remove(path);
    return graph;
}

static tg_tensor *run(tg_graph *graph, const tg_compile_options *options, tg_tensor *const *inputs, const char *label) {
    tg_program *program = tg_compile(graph, options);
    ck_assert_msg(program, "%s: %s", label, tg_graph_error(graph));
    tg_context *context = tg_context_create(program, NULL, NULL);
    for (int i = 0; i < tg_program_input_count(program); i++) {
        const char *name = tg_program_input(program, i)->name;
        tg_context_set_input(context, name, inputs[name[0] - 'a']);
    }
    ck_assert_msg(tg_context_run(context) == TG_OK, "%s: %s", label, tg_context_error(context));
    tg_tensor *output = tg_tensor_retain(tg_context_output(context, "y"));
    tg_context_destroy(context);
    tg_program_release(program);
    return output;
}

int64_t check_product(const product_case *c, int arch_turn, const char *expected) {
    tg_compile_options options = gpu_options(arch_turn);
    options.tf32 = is_tf32(c);
    options.experimental = c->experimental;
    char label[TEXT_BYTES];
    snprintf(label, sizeof label, "%s of %s and %s in %s, M=%d N=%d K=%d, symbols \"%s\", %s on %s", c->formula,
             c->types[0], c->types[1], c->dtype, c->m, c->n, c->k, c->symbols, c->experimental, options.arch);
    tg_tensor *inputs[INPUTS] = {0};
    for (int i = 0; i < INPUTS && c->types[i]; i++) inputs[i] = make_input(c, i);
    tg_graph *graph = make_graph(c, inputs);
    if (expected) {
        const char *ptx = tg_dump(graph, "ptx", TG_OPTIONS(tg_dump_options, .compile = &options));
        ck_assert_msg(ptx && strstr(ptx, expected), "%s: no %s %s", label, expected, ptx ? "" : tg_graph_error(graph));
    }
    start_counting();
    tg_tensor *wanted = run(graph, NULL, inputs, label), *found = run(graph, &options, inputs, label);
    ck_assert_int_eq(tg_tensor_element_count(found), tg_tensor_element_count(wanted));
    bool same_bits = memcmp(tg_tensor_data(found), tg_tensor_data(wanted), tg_tensor_size_bytes(wanted)) == 0;
    for (int64_t i = 0; !same_bits && i < tg_tensor_element_count(wanted); i++)
        if (tg_tensor_get(found, i) != tg_tensor_get(wanted, i))
            ck_abort_msg("%s: element %d is %g, not %g", label, (int)i, tg_tensor_get(found, i),
                         tg_tensor_get(wanted, i));
    tg_tensor_release(wanted);
    tg_tensor_release(found);
    for (int i = 0; i < INPUTS; i++) tg_tensor_release(inputs[i]);
    tg_graph_destroy(graph);
    return has_standin() ? COUNTED(launches) : -1;
}
