/* The commands, and the choice between them. */
#include <stdlib.h>
#include <string.h>

#include "cli.h"

enum {
    COMPILING = 1 << FLAG_CPU | 1 << FLAG_DEVICE | 1 << FLAG_TF32 | 1 << FLAG_DISABLE | 1 << FLAG_VERIFY |
                1 << FLAG_TIME_PASSES | 1 << FLAG_OPS,
    RUNNING = COMPILING | 1 << FLAG_INPUT | 1 << FLAG_BLANK | 1 << FLAG_READ | 1 << FLAG_EAGER | 1 << FLAG_THREADS |
              1 << FLAG_NO_CACHE | 1 << FLAG_FUNCTION | 1 << FLAG_WEIGHTS,
    EXPORTING = 1 << FLAG_INPUT | 1 << FLAG_OUTPUT | 1 << FLAG_SHAPE | 1 << FLAG_SHARED | 1 << FLAG_FREESTANDING |
                1 << FLAG_WEIGHTS | 1 << FLAG_TARGET | 1 << FLAG_CPU | 1 << FLAG_DEVICE | 1 << FLAG_ARCH |
                1 << FLAG_TF32 | 1 << FLAG_OPS,
};

static const command commands[] = {
    {"run", "Run a model on tensors from files",
     "Without -o it prints the outputs, and of a large one only the ends of each axis.\n"
     "It reads .npy, .npz, .safetensors, IDX, .pb, PNG, JPEG, JSON, CSV, TSV and lines of text, also gzipped.",
     "  tengra run mlp.tg -i images.npy\n"
     "  tengra run out/libmlp.so -i images.npy\n"
     "  tengra run rows.tg -i 'x=[[1, 2], [3]]'\n"
     "  tengra run prices.tg -i sales.csv --blank discount=0 -o forecast.csv\n"
     "  tengra run model.onnx -i input_ids=ids.npy -i attention_mask=mask.npy -o out.npz\n",
     RUNNING | 1 << FLAG_OUTPUT | 1 << FLAG_COMPRESS, run_command, ONE_MODEL},
    {"bench", "Time a model's compilation and its calls",
     "An input with no -i is random: floats in [-1, 1), and 0 or 1 for integers and bools.\n"
     "A size that nothing gives is 1.",
     "  tengra bench model.onnx --size batch_size=1 --size sequence_length=128\n"
     "  tengra bench mlp.tg --shape x=64x784 --threads 1\n"
     "  tengra bench mlp.tg --shape x=64x784 --profile --trace mlp.json\n"
     "  tengra bench mlp.tg --shape x=4096x784 --device cuda\n",
     RUNNING | 1 << FLAG_SHAPE | 1 << FLAG_SIZE | 1 << FLAG_RUNS | 1 << FLAG_PROFILE | 1 << FLAG_TRACE, bench_command,
     ONE_MODEL},
    {"compile", "Compile models into a C header and a library",
     "The library needs neither Tengra nor LLVM. Its function is NAME_run; write FUNCTION=MODEL to name it, and to\n"
     "put several in one library, where they share their weights.",
     "  tengra compile mlp.tg -o out/mlp\n"
     "  tengra compile encode=a.onnx decode=b.onnx -o out/codec --shared\n"
     "  tengra compile model.onnx -o out/model --shape x=1x128 --target aarch64-linux-gnu\n",
     EXPORTING, compile_command, SEVERAL_MODELS},
    {"dump", "Print a model at one stage of compilation",
     "A stage may also be the name of a pass, for the state just after it.",
     "  tengra dump mlp.tg --stage fused\n"
     "  tengra dump mlp.tg --stage asm --cpu aarch64\n"
     "  tengra dump mlp.tg --stage ptx --arch sm_90\n",
     COMPILING | 1 << FLAG_INPUT | 1 << FLAG_SHAPE | 1 << FLAG_STAGE | 1 << FLAG_ARCH, dump_command, ONE_MODEL},
    {"info", "Print a model's inputs and outputs", "It generates no code.",
     "  tengra info model.onnx\n  tengra info out/libmlp.so\n", 1 << FLAG_FUNCTION | 1 << FLAG_OPS, info_command,
     ONE_MODEL},
    {"devices", "List the devices that can run models", "Where there is no GPU, it says why.", "  tengra devices\n", 0,
     devices_command, NO_MODEL},
};

static void print_overview(FILE *stream) {
    fputs("Tengra compiles tensor graphs to native code, and runs them.\n\n"
          "Usage: tengra COMMAND MODEL [OPTION]...\n"
          "       tengra devices\n"
          "       tengra --version\n\n"
          "MODEL is a .tg or .onnx file. run, bench and info also take a compiled libNAME.so.\n\nCommands:\n",
          stream);
    for (int i = 0; i < COUNT(commands); i++) fprintf(stream, "  %-9s%s\n", commands[i].name, commands[i].summary);
    fputs("\nExamples:\n", stream);
    for (int i = 0; i < COUNT(commands); i++) fputs(commands[i].examples, stream);
    fputs("\n'tengra COMMAND --help' lists a command's options.\n", stream);
}

int main(int argc, char **argv) {
    session s = {0};
    if (argc < 2) {
        print_overview(stderr);
        finish(&s, EXIT_USAGE);
    }
    for (int i = 0; i < COUNT(commands); i++)
        if (strcmp(argv[1], commands[i].name) == 0) s.command = &commands[i];

    if (s.command) {
        parse_arguments(&s, argc - 1, argv + 1);
        if (s.model) s.load_ms = milliseconds_of(load_model, &s);
        s.command->run(&s);
    } else if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 || strcmp(argv[1], "help") == 0) {
        print_overview(stdout);
    } else if (strcmp(argv[1], "--version") == 0) {
        printf("tengra %s\n", tg_version());
    } else {
        fail_usage(&s, "unknown command '%s'", argv[1]);
    }
    finish(&s, EXIT_SUCCESS);
}
