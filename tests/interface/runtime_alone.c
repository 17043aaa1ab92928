/* A program that has only the runtime's headers and library runs a compiled model, with no LLVM in its process. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tengra/library.h>

static void require(bool holds, const char *otherwise) {
    if (holds) return;
    fprintf(stderr, "%s\n", otherwise);
    exit(EXIT_FAILURE);
}

static bool is_mapped(const char *name) {
    FILE *maps = fopen("/proc/self/maps", "r");
    require(maps, "cannot read /proc/self/maps");
    bool found = false;
    for (char line[8192]; fgets(line, sizeof line, maps);) found |= strstr(line, name) != NULL;
    fclose(maps);
    return found;
}

int main(int argc, char **argv) {
    require(argc == 2, "usage: runtime_alone FOLDER/libaffine.so");
    tg_error error;
    tg_program *program = tg_program_load(argv[1], NULL, &error);
    require(program, error.message);
    tg_context *context = tg_context_create(program, NULL, &error);
    require(context, error.message);
    tg_program_release(program);

    tg_tensor *x = tg_tensor_create(TG_F32, 2, (int64_t[]){1, 2}, (float[]){1, 10}, NULL, &error);
    require(x, error.message);
    tg_context_set_input(context, "x", x);
    tg_tensor_release(x);
    require(tg_context_run(context) == TG_OK, tg_context_error(context));
    const tg_tensor *y = tg_context_output(context, "y");
    require(tg_tensor_get(y, 0) == 32 && tg_tensor_get(y, 1) == 43, "the result is wrong");

    require(is_mapped("/libaffine.so"), "the model is not among the mappings");
    require(!is_mapped("/libLLVM") && !is_mapped("/libtengra.so"), "the compiler is in the process");
    tg_context_destroy(context);
    require(!is_mapped("/libaffine.so"), "the model stays loaded after its last use");
    return EXIT_SUCCESS;
}
