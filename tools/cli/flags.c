/* One table says what the flags are, for the parser and for --help. */
#include <getopt.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"

static const struct {
    const char *name;
    const char *value; /* NULL if it takes none */
    const char *help;
    char letter;
    bool repeats;
} flags[FLAG_COUNT] = {
    [FLAG_INPUT] = {"input", "NAME=FILE",
                    "an input, from a file or a literal; FILE alone feeds the inputs that it names", 'i', true},
    [FLAG_BLANK] = {"blank", "NAME=VALUE", "what an input's empty cells mean; VALUE alone is for all inputs", 0, true},
    [FLAG_READ] = {"read", "OPTION=VALUE",
                   "how to read text: format, encoding, delimiter, decimal, header, skip_lines, "
                   "max_rows, ignore_quotes or time_unit",
                   0, true},
    [FLAG_OUTPUT] = {"output", "FILE",
                     "write the outputs as .npz, .safetensors, .json, .csv or .tsv, or one as .npy, .pb, .txt or .png",
                     'o', false},
    [FLAG_COMPRESS] = {"compress", NULL, "compress the entries of an .npz", 0, false},
    [FLAG_SHAPE] = {"shape", "NAME=1x128",
                    "an input's shape: a random one's for bench, and otherwise the only one to compile for", 0, true},
    [FLAG_SIZE] = {"size", "SYMBOL=N", "a named size of the random inputs", 0, true},
    [FLAG_FUNCTION] = {"function", "NAME", "which of a compiled library's functions to use", 0, false},
    [FLAG_WEIGHTS] = {"weights", "FILE", "the file that holds a compiled library's weights", 0, false},
    [FLAG_OPS] = {"ops", "FILE", "a shared object with custom ops for the model to use", 0, true},
    [FLAG_RUNS] = {"runs", "N", "calls to time (default: enough for a second, and at least 5)", 0, false},
    [FLAG_PROFILE] = {"profile", NULL, "show each kernel's time and speed, and its share of the machine's limit", 0,
                      false},
    [FLAG_TRACE] = {"trace", "FILE", "write the first calls' kernels as JSON, for Perfetto", 0, false},
    [FLAG_STAGE] = {"stage", "STAGE", "graph (the default), optimized, fused, kernels, llvm, asm or ptx", 0, false},
    [FLAG_SHARED] = {"shared", NULL, "write libNAME.so, linked by $CC or cc", 0, false},
    [FLAG_FREESTANDING] = {"freestanding", NULL, "write NAME.o, for static shapes and no operating system", 0, false},
    [FLAG_TARGET] = {"target", "TRIPLE", "x86_64 or aarch64, then -linux-gnu or -linux-musl (default: this machine)", 0,
                     false},
    [FLAG_EAGER] = {"eager", NULL, "generate no code: run op by op with the reference evaluator", 0, false},
    [FLAG_THREADS] = {"threads", "N", "threads to use (default: one per core)", 0, false},
    [FLAG_CPU] = {"cpu", "CPU", "native (the default), x86-64, x86-64-v2, -v3, -v4 or aarch64", 0, false},
    [FLAG_DEVICE] = {"device", "DEVICE", "cpu (the default), cuda or cuda:N", 0, false},
    [FLAG_ARCH] = {"arch", "ARCH", "the GPU to generate code for, from sm_75 up (default: sm_80)", 0, false},
    [FLAG_TF32] = {"tf32", NULL, "let f32 matrix products on a GPU round their operands to TF32", 0, false},
    [FLAG_DISABLE] = {"disable", "PASSES", "skip any of sink-transposes,broadcast,simplify,fuse,chain,plan-memory", 0,
                      false},
    [FLAG_NO_CACHE] = {"no-cache", NULL, "neither read nor write the compile cache", 0, false},
    [FLAG_VERIFY] = {"verify", NULL, "verify the graph after each pass", 0, false},
    [FLAG_TIME_PASSES] = {"time-passes", NULL, "print each pass's time to standard error", 0, false},
    [FLAG_HELP] = {"help", NULL, "show this text", 'h', false},
};

/* What some flags mean to the command that makes a library. */
static const struct {
    const char *value, *help;
} library_flags[FLAG_COUNT] = {
    [FLAG_INPUT] = {"NAME=VALUE", "make an ONNX model's input a constant, from a file or a literal"},
    [FLAG_OUTPUT] = {"DIR/NAME", "write DIR/NAME.h and DIR/libNAME.a"},
    [FLAG_SHAPE] = {"NAME=1x128", "fix an input's shape"},
    [FLAG_WEIGHTS] = {"FILE", "write the weights to a file of their own (required above 1 GB)"},
    [FLAG_CPU] = {"CPU", "only native, x86-64, x86-64-v2, -v3, -v4 or aarch64 (default: chosen at load)"},
    [FLAG_DEVICE] = {"DEVICE", "cpu (the default) or cuda"},
    [FLAG_ARCH] = {"ARCH", "the oldest GPU to run on (default: sm_75, or sm_80 with --tf32)"},
};

static bool is_for_library(const command *c, int flag) { return c->run == compile_command && library_flags[flag].help; }

static const char *value_name(const command *c, int flag) {
    return is_for_library(c, flag) ? library_flags[flag].value : flags[flag].value;
}

bool takes_flag(const command *c, int flag) { return flag == FLAG_HELP || c->flags >> flag & 1; }

const char *flag_name(flag_id flag) { return flags[flag].name; }

static void print_help(const command *c) {
    enum { HELP_COLUMN = 27 };
    if (c->models == NO_MODEL)
        printf("Usage: tengra %s\n\n%s.\n", c->name, c->summary);
    else
        printf("Usage: tengra %s MODEL [OPTION]...\n\n%s. MODEL is a .tg or .onnx file%s.\n", c->name, c->summary,
               takes_flag(c, FLAG_FUNCTION) ? ", or a compiled libNAME.so" : "");
    printf("%s\n\nOptions:\n", c->details);
    for (int i = 0; i < FLAG_COUNT; i++) {
        if (!takes_flag(c, i)) continue;
        int width = flags[i].letter ? printf("  -%c, ", flags[i].letter) : printf("      ");
        width += printf("--%s %s", flags[i].name, flags[i].value ? value_name(c, i) : "");
        printf("%*s%s\n", HELP_COLUMN - width, "", is_for_library(c, i) ? library_flags[i].help : flags[i].help);
    }
    printf("\nExamples:\n%s", c->examples);
}

/* What getopt_long() returns for a flag. */
static int code_of(int flag) { return flags[flag].letter ? flags[flag].letter : UCHAR_MAX + 1 + flag; }

static int flag_of(int code) {
    int flag = 0;
    while (flag < FLAG_COUNT && code_of(flag) != code) flag++;
    return flag;
}

static void take_model(session *s, const char *argument) {
    if (s->command->models == NO_MODEL) fail_usage(s, "unexpected argument '%s'", argument);
    if (s->model) fail_usage(s, "unexpected argument '%s' after the model '%s'", argument, s->model);
    if (s->command->models == ONE_MODEL) s->model = argument;
    s->models.values[s->models.count++] = argument;
}

static void take_flag(session *s, int flag, const char *value) {
    flag_uses *uses = &s->flags[flag];
    if (!takes_flag(s->command, flag)) fail_usage(s, "--%s does not apply to '%s'", flags[flag].name, s->command->name);
    if (uses->count && value && !flags[flag].repeats) fail_usage(s, "--%s is given twice", flags[flag].name);
    uses->values[uses->count++] = value ? value : "";
    if (flag != FLAG_HELP) return;
    print_help(s->command);
    finish(s, EXIT_SUCCESS);
}

static _Noreturn void refuse_option(session *s, const char *argument) {
    int flag = flag_of(optopt);
    if (flag < FLAG_COUNT && flags[flag].value)
        fail_usage(s, "--%s needs %s", flags[flag].name, value_name(s->command, flag));
    if (flag < FLAG_COUNT) fail_usage(s, "--%s takes no value", flags[flag].name);
    if (optopt) fail_usage(s, "unknown option '-%c'", optopt);
    fail_usage(s, "unknown option '%s'", argument);
}

void parse_arguments(session *s, int argc, char **argv) {
    enum { OPERAND = 1 };
    struct option options[FLAG_COUNT + 1] = {0};
    char letters[2 * FLAG_COUNT + 2] = "-", *end = letters + 1; /* "-" has operands returned in order */
    for (int i = 0; i < FLAG_COUNT; i++) {
        s->flags[i].values = allocate(s, (size_t)argc, sizeof(const char *));
        options[i] = (struct option){flags[i].name, flags[i].value ? required_argument : no_argument, NULL, code_of(i)};
        if (flags[i].letter) *end++ = flags[i].letter;
        if (flags[i].letter && flags[i].value) *end++ = ':';
    }
    s->models.values = allocate(s, (size_t)argc, sizeof(const char *));
    opterr = 0;
    for (int code; (code = getopt_long(argc, argv, letters, options, NULL)) != -1;) {
        if (code == '?') refuse_option(s, argv[optind - 1]);
        if (code == OPERAND)
            take_model(s, optarg);
        else
            take_flag(s, flag_of(code), optarg);
    }
    while (optind < argc) take_model(s, argv[optind++]);
    if (!s->models.count && s->command->models != NO_MODEL)
        fail_usage(s, "'%s' needs a model: a .tg or .onnx file", s->command->name);
}

const char *flag_value(const session *s, flag_id flag) { return s->flags[flag].values[0]; }

int64_t parse_number(const char **text) {
    enum { MOST_DIGITS = 18 };
    size_t digits = strspn(*text, "0123456789");
    int64_t number = digits && digits <= MOST_DIGITS ? strtoll(*text, NULL, 10) : -1;
    *text += digits;
    return number;
}

int flag_number(session *s, flag_id flag) {
    const char *value = flag_value(s, flag), *end = value;
    if (!value) return 0;
    int64_t number = parse_number(&end);
    if (*end || number < 1 || number > INT_MAX)
        fail_usage(s, "--%s needs a positive whole number, not '%s'", flags[flag].name, value);
    return (int)number;
}

const char *value_for(const char *argument, const char *name) {
    size_t length = strlen(name);
    return strncmp(argument, name, length) == 0 && argument[length] == '=' ? argument + length + 1 : NULL;
}
