/* What the flags are and what they mean, for the parser and for --help. */
#include <string.h>

#include "cli.h"

static const flag_info flags[FLAG_COUNT] = {
    [FLAG_INPUT] = {"input", "NAME=FILE",
                    "an input, from a file or a literal; FILE alone feeds the inputs that it names", 'i', true},
    [FLAG_BLANK] = {"blank", "NAME=VALUE", "what an input's empty cells mean; VALUE alone is for all inputs", 0, true},
    [FLAG_READ] = {"read", "OPTION=VALUE",
                   "how to read the inputs' files: format, encoding, delimiter, decimal, header, skip_lines, max_rows, "
                   "ignore_quotes or time_unit",
                   0, true},
    [FLAG_OUTPUT] = {"output", "FILE",
                     "write the outputs as .npz, .safetensors, .json, .csv or .tsv, or one as .npy, .pb, .txt or .png",
                     'o', false},
    [FLAG_COMPRESS] = {"compress", NULL, "compress the entries of an .npz", 0, false},
    [FLAG_STAGE] = {"stage", "STAGE", "graph (the default), optimized, fused, kernels, llvm, asm or ptx", 0, false},
    [FLAG_PASSES] = {"passes", "PASSES",
                     "run these in this order: any of check-numerics, split-pairs, sink-transposes, broadcast, "
                     "simplify, narrow-matmuls, expand and split-reductions, with commas between",
                     0, false},
    [FLAG_FORMAT] = {"format", "FORMAT", "text, dot or json (default: text, or by the extension of -o)", 0, false},
    [FLAG_SHAPE] = {"shape", "NAME=1x128", "a random input's shape", 0, true},
    [FLAG_SIZE] = {"size", "SYMBOL=N", "a named size of the random inputs", 0, true},
    [FLAG_FIX_SHAPES] = {"fix-shapes", NULL, "compile for the inputs' shapes alone, and not for every size", 0, false},
    [FLAG_RTOL] = {"rtol", "X", "the relative error that floats may have (default: by dtype, and 1e-4 for f32)", 0,
                   false},
    [FLAG_ATOL] = {"atol", "X", "the absolute error that floats may have beside that (default: 0)", 0, false},
    [FLAG_FUNCTION] = {"function", "NAME", "which of a compiled library's functions to use", 0, false},
    [FLAG_WEIGHTS] = {"weights", "FILE", "the file that holds a compiled library's weights", 0, false},
    [FLAG_CUSTOM_OPS] = {"custom-ops", "FILE", "a shared object with custom ops", 0, true},
    [FLAG_RUNS] = {"runs", "N", "calls to time (default: enough for a second, and at least 5)", 0, false},
    [FLAG_PROFILE] = {"profile", NULL, "show each kernel's time and speed, and its share of the machine's limit", 0,
                      false},
    [FLAG_NO_PROFILE] = {"no-profile", NULL, "do not run the model", 0, false},
    [FLAG_TRACE] = {"trace", "FILE", "write the first calls' kernels as JSON, for Perfetto", 0, false},
    [FLAG_SHARED] = {"shared", NULL, "write libNAME.so, linked by $CC or cc", 0, false},
    [FLAG_FREESTANDING] = {"freestanding", NULL, "write NAME.o, for static shapes and no operating system", 0, false},
    [FLAG_TARGET] = {"target", "TRIPLE", "x86_64 or aarch64, then -linux-gnu or -linux-musl (default: this machine)", 0,
                     false},
    [FLAG_EAGER] = {"eager", NULL, "generate no code: run op by op with the reference evaluator", 0, false},
    [FLAG_THREADS] = {"threads", "N", "threads to use (default: one per core)", 0, false},
    [FLAG_MEMORY_LIMIT] = {"memory-limit", "BYTES", "fail a run that needs more, as in 512M or 2G", 0, false},
    [FLAG_CPU] = {"cpu", "CPU", "native (the default), x86-64, x86-64-v2, x86-64-v3, x86-64-v4 or aarch64", 0, false},
    [FLAG_DEVICE] = {"device", "DEVICE", "cpu (the default), cuda or cuda:N", 0, false},
    [FLAG_ARCH] = {"arch", "ARCH", "the GPU to generate code for, from sm_75 up (default: sm_80)", 0, false},
    [FLAG_TF32] = {"tf32", NULL, "let f32 matrix products on a GPU round their operands to TF32", 0, false},
    [FLAG_MATMUL_DTYPE] = {"matmul-dtype", "DTYPE",
                           "round the operands of f32 products and convolutions to bf16 or f16", 0, false},
    [FLAG_EXPERIMENTAL] = {"experimental", "NAMES", "on a GPU, try all, none or some of the experiments in the manual",
                           0, false},
    [FLAG_DISABLE] =
        {"disable", "PASSES",
         "skip any of sink-transposes, broadcast, simplify, fuse, chain and plan-memory, with commas between", 0,
         false},
    [FLAG_NO_CACHE] = {"no-cache", NULL, "neither read nor write the compile cache", 0, false},
    [FLAG_CHECK_NUMERICS] = {"check-numerics", NULL, "stop at the first op that makes a NaN or an infinity", 0, false},
    [FLAG_VERIFY] = {"verify", NULL, "verify the graph after each pass", 0, false},
    [FLAG_TIME_PASSES] = {"time-passes", NULL, "print each pass's time to standard error", 0, false},
    [FLAG_HELP] = {"help", NULL, "show this text", 'h', false},
};

/* Where a flag means something else to the commands that are listed. */
static const struct {
    const char *commands;
    flag_id flag;
    const char *value, *help;
} rewordings[] = {
    {"compile dump opt", FLAG_INPUT, "NAME=FILE", "make an ONNX model's input a constant, from a file or a literal"},
    {"compile dump opt", FLAG_SHAPE, "NAME=1x128", "compile for this shape of an input alone"},
    {"dump opt", FLAG_OUTPUT, "FILE", "write it to a file"},
    {"explain", FLAG_OUTPUT, "FILE", "the HTML page to write"},
    {"compile", FLAG_OUTPUT, "DIR/NAME", "write DIR/NAME.h and DIR/libNAME.a"},
    {"compile", FLAG_WEIGHTS, "FILE", "write the weights to a file of their own (required above 1 GB)"},
    {"compile", FLAG_CPU, "CPU",
     "only native, x86-64, x86-64-v2, x86-64-v3, x86-64-v4 or aarch64 (default: chosen at load)"},
    {"compile", FLAG_DEVICE, "DEVICE", "cpu (the default) or cuda"},
    {"compile", FLAG_ARCH, "ARCH", "the oldest GPU to run on (default: sm_75, or sm_80 with --tf32)"},
};

flag_info describe_flag(const command *c, int flag) {
    flag_info info = flags[flag];
    for (int i = 0; i < COUNT(rewordings); i++) {
        if ((int)rewordings[i].flag != flag || !strstr(rewordings[i].commands, c->name)) continue;
        info.value = rewordings[i].value;
        info.help = rewordings[i].help;
    }
    return info;
}

const char *flag_name(flag_id flag) { return flags[flag].name; }

/* The cursor is at `indent` already. */
static void print_wrapped(const char *text, int indent) {
    enum { WIDTH = 100 };
    for (int column = indent; *text; text += strspn(text, " ")) {
        int length = (int)strcspn(text, " ");
        if (column > indent && column + 1 + length > WIDTH) column = printf("\n%*s", indent, "") - 1;
        column += printf("%s%.*s", column > indent ? " " : "", length, text);
        text += length;
    }
    putchar('\n');
}

static void print_usage(const command *c) {
    static const char *const operands[] = {[ONE_MODEL] = " MODEL",
                                           [SEVERAL_MODELS] = " [FUNCTION=]MODEL...",
                                           [OPTIONAL_NAME] = " [NAME]",
                                           [NO_OPERAND] = ""};
    printf("Usage: tengra %s%s", c->name, operands[c->operands]);
    for (int i = 0; i < FLAG_COUNT; i++) {
        flag_info info = describe_flag(c, i);
        if (needs_flag(c, i) && info.letter) printf(" -%c %s", info.letter, info.value);
        if (needs_flag(c, i) && !info.letter) printf(" --%s %s", info.name, info.value);
    }
    printf("%s\n\n%s.\n", c->flags ? " [OPTION]..." : "", c->summary);
    if (takes_model(c))
        printf("MODEL is a .tg or .onnx file%s.\n", takes_flag(c, FLAG_FUNCTION) ? ", or a compiled libNAME.so" : "");
}

void print_help(const command *c) {
    enum { HELP_COLUMN = 28 };
    print_usage(c);
    print_wrapped(c->details, 0);
    puts("\nOptions:");
    for (int i = 0; i < FLAG_COUNT; i++) {
        if (!takes_flag(c, i)) continue;
        flag_info info = describe_flag(c, i);
        int width = info.letter ? printf("  -%c, ", info.letter) : printf("      ");
        width += printf("--%s %s", info.name, info.value ? info.value : "");
        printf("%*s", HELP_COLUMN - width, "");
        print_wrapped(info.help, HELP_COLUMN);
    }
    printf("\nExamples:\n%s", c->examples);
}
