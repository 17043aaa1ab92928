/* Writes the seeds that come from the C tests and from Tengra's own writers, into text/, files/, cache/ and manifest/
 * of the working folder. seeds.py runs it, and adds the others. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#include "codegen/store/bundle.h"
#include "codegen/store/cache.h"
#include "ir/support/text.h"
#include "tests/engine/op_cases.h"
#include "tests/fuzz/sandbox.h"

static tg_arena arena;

static const char *next_path(const char *target) {
    static int count;
    return tg_arena_printf(&arena, "%s/c%d", target, count++);
}

static void write_seed(const char *target, tg_text text) {
    write_whole_file(next_path(target), (fuzz_input){(const uint8_t *)text.chars, text.length});
}

static bool has_word(const char *text, const char *word) {
    for (const char *at = text; (at = strstr(at, word)); at++)
        if ((at == text || !tg_is_word_char(at[-1])) && !tg_is_word_char(at[strlen(word)])) return true;
    return false;
}

static tg_text case_text(const char *source) {
    tg_text text = {.arena = &arena};
    for (const op_input *in = op_inputs; in < op_inputs + op_input_count; in++)
        if (in == op_inputs || has_word(source, in->name))
            tg_text_printf(&text, "input %s: %s\n", in->name, in->symbolic_type);
    for (const char *end; (end = strchr(source, ';')); source = end + 1)
        tg_text_printf(&text, "%.*s\n", (int)(end - source), source);
    tg_text_printf(&text, "output y = %s\n", source);
    return text;
}

/* Each op case, and some of them as primitives too. */
static void write_texts(void) {
    enum { PRINTED_STEP = 4 };
    for (int i = 0; i < op_case_count; i++) {
        tg_text text = case_text(op_cases[i].source);
        write_seed("text", text);
        if (i % PRINTED_STEP) continue;
        tg_graph *graph = tg_graph_create(NULL);
        if (tg_graph_parse(graph, "case.tg", text.chars) == TG_OK) tg_graph_save(graph, next_path("text"), NULL);
        tg_graph_destroy(graph);
    }
}

static void write_file_seed(const char *name, const void *bytes, size_t size_bytes) {
    static const char default_options[6];
    const char *dot = strchr(name, '.');
    tg_text text = {.arena = &arena};
    tg_text_printf(&text, "%s\n", dot ? dot + 1 : "");
    tg_text_append(&text, default_options, sizeof default_options);
    tg_text_append(&text, bytes, size_bytes);
    write_seed("files", text);
}

static void write_text_files(void) {
#define TEXT(name, text) name, text, sizeof(text) - 1
#define CSV(text) TEXT("t.csv", text)
#define JSON(text) TEXT("t.json", text)
#define CASE(source, ...) write_file_seed(source);
#include "tests/engine/text_file_cases.def"
}

static void write_in_each_format(tg_tensor *tensor) {
    static const char *const names[] = {"t.npy", "t.npz", "t.safetensors", "t.pb",     "t.png",    "t.json",
                                        "t.csv", "t.tsv", "t.txt",         "t.npy.gz", "t.csv.gz", "t.npz.gz"};
    for (int i = 0; i < TG_COUNT(names); i++) {
        file_path path = scratch_path(names[i]);
        if (tg_tensor_file_write(path.text, 1, (const char *[]){"a"}, &tensor, NULL, NULL) != TG_OK) continue;
        fuzz_input file = read_whole_file(path.text);
        write_file_seed(names[i], file.bytes, file.size_bytes);
        free((void *)file.bytes);
    }
}

static void write_tensor_files(void) {
    static const struct {
        const char *json, *type;
    } tensors[] = {{"[[1.5, -2], [3, 4]]", "f32"},
                   {"[1, 2]", "f16"},
                   {"[]", "f64"},
                   {"[true, false]", "bool"},
                   {"7", "i64"},
                   {"[[[1, 2, 3], [4, 5, 6]]]", "u8"},
                   {"[\"a\", \"b,c\"]", "string"},
                   {"[1, 2]", "c64"},
                   {"[[\"a\", \"b\"], []]", "string[n, ragged]"},
                   {"[[1], [2, 3]]", "i32[n, ragged]"},
                   {"{\"indices\": [[0, 1]], \"values\": [2], \"dense_shape\": [2, 2]}", "sparse f32[?, ?]"}};
    for (int i = 0; i < TG_COUNT(tensors); i++) {
        tg_error error;
        tg_tensor_file *file =
            tg_tensor_file_open_bytes("t.json", tensors[i].json, strlen(tensors[i].json), NULL, NULL);
        tg_tensor *tensor = tg_tensor_file_read(file, TG_OPTIONS(tg_read_options, .type = tensors[i].type), &error);
        if (!tensor) fault("%s", error.message);
        write_in_each_format(tensor);
        tg_tensor_release(tensor);
        tg_tensor_file_close(file);
    }
}

/* With variables as a library has them, and a function that is for a GPU. */
static void write_manifests(const tg_manifest *cached) {
    write_seed("manifest", tg_manifest_encode(&arena, cached));
    tg_manifest_function functions[] = {cached->functions[0], cached->functions[0], cached->functions[0]};
    tg_variable_port variable = functions[0].parts.variable_ports[0];
    variable.number = 0;
    functions[0].parts.variable_ports = functions[1].parts.variable_ports = &variable;
    tg_device_kernel kernel = {.name = "kernel", .word_count = 1, .threads = 32};
    functions[2].parts.device = &(tg_device_code){.ptx = "ptx", .kernels = &kernel, .kernel_count = 1};
    tg_manifest manifest = *cached;
    manifest.functions = functions;
    manifest.function_count = TG_COUNT(functions);
    write_seed("manifest", tg_manifest_encode(&arena, &manifest));
}

/* With none of what differs between builds and machines: the hashes, which the target mends, and the object code. */
static void write_entry(const tg_manifest *manifest, const uint8_t *weights) {
    static const char zeros[TG_WEIGHT_ALIGNMENT];
    tg_text described = tg_manifest_encode(&arena, manifest), entry = {.arena = &arena};
    tg_cache_header header = {.manifest_bytes = described.length, .object_bytes = 8};
    tg_text_append(&entry, (const char *)&header, sizeof header);
    tg_text_append(&entry, described.chars, described.length);
    tg_text_append(&entry, zeros, header.object_bytes);
    tg_text_append(&entry, zeros, (0 - entry.length) % TG_WEIGHT_ALIGNMENT);
    tg_text_append(&entry, (const char *)weights, (size_t)manifest->weights_bytes);
    write_seed("cache", entry);
}

static void write_stored_programs(void) {
    setenv("XDG_CACHE_HOME", scratch_folder(), true);
    unsetenv("TENGRA_CACHE");
    tg_graph *graph = tg_graph_create(NULL);
    tg_graph_parse(graph, "cached.tg", cached_model);
    tg_program_release(tg_compile(graph, NULL));
    glob_t found;
    if (glob(scratch_path("tengra/programs/*.*").text, 0, NULL, &found) != 0)
        fault("nothing was cached: %s", tg_graph_error(graph));
    fuzz_input entry = read_whole_file(found.gl_pathv[0]);
    const tg_cache_header *header = (const void *)entry.bytes;
    tg_error error;
    tg_manifest *manifest = tg_manifest_read(header + 1, header->manifest_bytes, NULL, &error);
    if (!manifest) fault("%s", error.message);
    write_entry(manifest, entry.bytes + entry.size_bytes - manifest->weights_bytes);
    write_manifests(manifest);
    tg_manifest_destroy(manifest);
    free((void *)entry.bytes);
    globfree(&found);
    tg_graph_destroy(graph);
}

int main(void) {
    tg_arena_init(&arena, NULL, &(tg_trap){0});
    write_texts();
    write_text_files();
    write_tensor_files();
    write_stored_programs();
    tg_arena_deinit(&arena);
    return 0;
}
