/* The commands, and the choice between them. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"

#define TAKES(flag) ((flag_set)1 << FLAG_##flag)
#define READING (TAKES(INPUT) | TAKES(BLANK) | TAKES(READ) | TAKES(CUSTOM_OPS))
#define TARGETING (TAKES(CPU) | TAKES(DEVICE) | TAKES(TF32) | TAKES(MATMUL_DTYPE) | TAKES(EXPERIMENTAL))
#define WATCHING (TAKES(VERIFY) | TAKES(TIME_PASSES))
#define INVENTING (TAKES(SHAPE) | TAKES(SIZE))
#define RUNNING                                                                                              \
    (READING | TARGETING | WATCHING | TAKES(DISABLE) | TAKES(EAGER) | TAKES(THREADS) | TAKES(MEMORY_LIMIT) | \
     TAKES(CHECK_NUMERICS) | TAKES(NO_CACHE) | TAKES(FUNCTION) | TAKES(WEIGHTS) | TAKES(FIX_SHAPES))
#define DUMPING (READING | WATCHING | TAKES(SHAPE) | TAKES(OUTPUT) | TAKES(FORMAT))

#define RANDOM_INPUTS \
    "An input with no -i is random: floats in [-1, 1), and 0 or 1 for the rest. A size that nothing gives is 1."

static const command commands[] = {
    {"run", "Run a model on tensors from files",
     "Without -o it prints the outputs, and of a large one only the ends of each axis. "
     "It reads .npy, .npz, .safetensors, IDX, .pb, PNG, JPEG, JSON, CSV, TSV and lines of text, also gzipped.",
     "  tengra run mlp.tg -i images.npy\n"
     "  tengra run out/libmlp.so -i images.npy\n"
     "  tengra run rows.tg -i 'x=[[1, 2], [3]]'\n"
     "  tengra run prices.tg -i sales.csv --blank discount=0 -o forecast.csv\n"
     "  tengra run model.onnx -i input_ids=ids.npy -i attention_mask=mask.npy -o out.npz\n",
     run_command, RUNNING | TAKES(OUTPUT) | TAKES(COMPRESS), 0, ONE_MODEL},
    {"bench", "Time a model's compilation and its calls", RANDOM_INPUTS,
     "  tengra bench model.onnx --size batch_size=1 --size sequence_length=128\n"
     "  tengra bench mlp.tg --shape x=64x784 --threads 1\n"
     "  tengra bench mlp.tg --shape x=64x784 --profile --trace mlp.json\n"
     "  tengra bench mlp.tg --shape x=4096x784 --device cuda\n",
     bench_command, RUNNING | INVENTING | TAKES(RUNS) | TAKES(PROFILE) | TAKES(TRACE), 0, ONE_MODEL},
    {"compile", "Compile models into a C header and a library",
     "The library needs neither Tengra nor LLVM. Its function is NAME_run; write FUNCTION=MODEL to name it, and to "
     "put several in one library, where they share their weights.",
     "  tengra compile mlp.tg -o out/mlp\n"
     "  tengra compile encode=a.onnx decode=b.onnx -o out/codec --shared\n"
     "  tengra compile model.onnx -o out/model --shape x=1x128 --target aarch64-linux-gnu\n",
     compile_command,
     READING | TARGETING | TAKES(OUTPUT) | TAKES(SHAPE) | TAKES(SHARED) | TAKES(FREESTANDING) | TAKES(WEIGHTS) |
         TAKES(TARGET) | TAKES(ARCH),
     TAKES(OUTPUT), SEVERAL_MODELS},
    {"info", "Print a model's inputs and outputs", "It generates no code.",
     "  tengra info model.onnx\n  tengra info out/libmlp.so\n", info_command, TAKES(FUNCTION) | TAKES(CUSTOM_OPS), 0,
     ONE_MODEL},
    {"explain", "Write a page about a model's kernels, memory and time",
     "The page works offline. It has the fusion groups, why each other value is stored, the memory plan, and each "
     "kernel's profile and code. " RANDOM_INPUTS,
     "  tengra explain model.onnx -o report.html\n"
     "  tengra explain mlp.tg -o report.html --size batch=64\n"
     "  tengra explain mlp.tg -o report.html --arch sm_90\n",
     explain_command,
     READING | TARGETING | WATCHING | INVENTING | TAKES(DISABLE) | TAKES(OUTPUT) | TAKES(ARCH) | TAKES(THREADS) |
         TAKES(FIX_SHAPES) | TAKES(NO_PROFILE),
     TAKES(OUTPUT), ONE_MODEL},
    {"check", "Compare a model's compiled code with the reference evaluator",
     "On a difference it names the first op and the pass that is responsible, and the status is 3. " RANDOM_INPUTS,
     "  tengra check model.onnx -i x.npy\n"
     "  tengra check mlp.tg --size batch=5 --rtol 1e-6\n"
     "  tengra check mlp.tg --device cuda\n",
     check_command,
     READING | TARGETING | INVENTING | TAKES(VERIFY) | TAKES(DISABLE) | TAKES(THREADS) | TAKES(FIX_SHAPES) |
         TAKES(RTOL) | TAKES(ATOL),
     0, ONE_MODEL},
    {"dump", "Print a model at one stage of compilation",
     "A stage may also be the name of a pass, for the state just after it. A graph that is written to a file runs "
     "again, with its large constants in FILE.safetensors.",
     "  tengra dump mlp.tg --stage fused\n"
     "  tengra dump model.onnx --stage optimized -o model.tg\n"
     "  tengra dump mlp.tg --stage kernels --format dot | dot -Tsvg > mlp.svg\n"
     "  tengra dump mlp.tg --stage asm --cpu aarch64\n"
     "  tengra dump mlp.tg --stage ptx --arch sm_90\n",
     dump_command, DUMPING | TARGETING | TAKES(STAGE) | TAKES(ARCH) | TAKES(DISABLE), 0, ONE_MODEL},
    {"opt", "Run graph passes on a model, and print the result",
     "A graph that is written to a file runs again, with its large constants in FILE.safetensors.",
     "  tengra opt mlp.tg --passes broadcast,simplify\n"
     "  tengra opt model.onnx --passes sink-transposes,simplify -o model.tg\n",
     opt_command, DUMPING | TAKES(DEVICE) | TAKES(PASSES), TAKES(PASSES), ONE_MODEL},
    {"ops", "Print the signatures of the ops",
     "A parameter with a '?' may be left out. Given a NAME, it also says what each of that op's parameters takes.",
     "  tengra ops conv2d\n  tengra ops | grep segment\n", ops_command, TAKES(CUSTOM_OPS), 0, OPTIONAL_NAME},
    {"devices", "List the devices that can run models", "Where there is no GPU, it says why.", "  tengra devices\n",
     devices_command, 0, 0, NO_OPERAND},
};

static void print_overview(FILE *stream) {
    fputs("Tengra compiles tensor graphs to native code, and runs them.\n\n"
          "Usage: tengra COMMAND [MODEL] [OPTION]...\n"
          "       tengra --version\n\n"
          "MODEL is a .tg or .onnx file. run, bench and info also take a compiled libNAME.so.\n\nCommands:\n",
          stream);
    for (int i = 0; i < COUNT(commands); i++) fprintf(stream, "  %-9s%s\n", commands[i].name, commands[i].summary);
    fputs("\nExamples:\n", stream);
    for (int i = 0; i < COUNT(commands); i++)
        fprintf(stream, "%.*s\n", (int)strcspn(commands[i].examples, "\n"), commands[i].examples);
    fputs("\n'tengra COMMAND --help' lists a command's options, with more examples.\n", stream);
}

static const command *find_command(session *s, const char *name) {
    for (int i = 0; i < COUNT(commands); i++)
        if (strcmp(name, commands[i].name) == 0) return &commands[i];
    fail_usage(s, *name == '-' ? "a command comes first, and '%s' is none" : "unknown command '%s'", name);
}

int main(int argc, char **argv) {
    session s = {0};
    signal(SIGXFSZ, SIG_IGN); /* so that a write beyond `ulimit -f` is an error, which removes its temporary file */
    if (argc < 2) {
        print_overview(stderr);
        finish(&s, EXIT_USAGE);
    }
    bool asks_for_help = strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 || strcmp(argv[1], "help") == 0;
    if (asks_for_help && argc > 2) {
        print_help(find_command(&s, argv[2]));
    } else if (asks_for_help) {
        print_overview(stdout);
    } else if (strcmp(argv[1], "--version") == 0) {
        printf("tengra %s\n", tg_version());
    } else {
        s.command = find_command(&s, argv[1]);
        parse_arguments(&s, argc - 1, argv + 1);
        if (s.model) s.load_ms = milliseconds_of(load_model, &s);
        s.command->run(&s);
    }
    finish(&s, EXIT_SUCCESS);
}
