/* The `tengra` command. It uses the public API alone, so whatever it does, a user's program can do too. */
#ifndef TG_TOOLS_CLI_CLI_H
#define TG_TOOLS_CLI_CLI_H

#include <stdio.h>
#include <tengra/tengra.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

enum { EXIT_USAGE = 2, EXIT_DIFFERENCE = 3 };

typedef enum flag_id {
    FLAG_INPUT,
    FLAG_BLANK,
    FLAG_READ,
    FLAG_OUTPUT,
    FLAG_COMPRESS,
    FLAG_STAGE,
    FLAG_PASSES,
    FLAG_FORMAT,
    FLAG_SHAPE,
    FLAG_SIZE,
    FLAG_FIX_SHAPES,
    FLAG_RTOL,
    FLAG_ATOL,
    FLAG_FUNCTION,
    FLAG_WEIGHTS,
    FLAG_CUSTOM_OPS,
    FLAG_RUNS,
    FLAG_PROFILE,
    FLAG_NO_PROFILE,
    FLAG_TRACE,
    FLAG_SHARED,
    FLAG_FREESTANDING,
    FLAG_TARGET,
    FLAG_EAGER,
    FLAG_THREADS,
    FLAG_MEMORY_LIMIT,
    FLAG_CPU,
    FLAG_DEVICE,
    FLAG_ARCH,
    FLAG_TF32,
    FLAG_MATMUL_DTYPE,
    FLAG_EXPERIMENTAL,
    FLAG_DISABLE,
    FLAG_NO_CACHE,
    FLAG_CHECK_NUMERICS,
    FLAG_VERIFY,
    FLAG_TIME_PASSES,
    FLAG_HELP,
    FLAG_COUNT
} flag_id;

typedef struct session session;

typedef uint64_t flag_set; /* bit i stands for flag i */
typedef enum operand_kind { ONE_MODEL, SEVERAL_MODELS, OPTIONAL_NAME, NO_OPERAND } operand_kind;

typedef struct command {
    const char *name, *summary, *details, *examples;
    void (*run)(session *s);
    flag_set flags, needed_flags;
    operand_kind operands;
} command;

static inline bool takes_flag(const command *c, int flag) { return flag == FLAG_HELP || c->flags >> flag & 1; }
static inline bool needs_flag(const command *c, int flag) { return c->needed_flags >> flag & 1; }
static inline bool takes_model(const command *c) { return c->operands == ONE_MODEL || c->operands == SEVERAL_MODELS; }

typedef struct flag_uses {
    int count;
    const char **values;
} flag_uses;

/* Owns all that a command makes, so that a failure anywhere leaves the same way. */
struct session {
    const command *command;
    const char *model; /* of a command that takes one */
    flag_uses operands;
    flag_uses flags[FLAG_COUNT];

    tg_op_set *custom_ops;
    tg_graph *graph;
    tg_model *onnx;           /* in place of the graph, while the inputs that settle it are read */
    int *onnx_inputs;         /* which of its inputs each of the session's is */
    tg_library_info *library; /* in place of the graph, if the model is already compiled */
    double load_ms;
    flag_uses fixed_shapes; /* as the compile option */
    tg_profile *profile;
    tg_program *program;
    tg_context *context;
    bool stays_on_device; /* inputs and outputs do, if the program runs on one */
    int input_count;
    tg_tensor **inputs;   /* in the graph's order; NULL where none is given yet */
    tg_tensor_file *file; /* the one that is being read */
    struct symbol *symbols;
    tg_export_function *functions;
    int function_count;
    struct allocation *allocations;
};

/* ---- session.c ---- */

/* Frees everything and exits, with a failure if standard output could not be written. */
_Noreturn void finish(session *s, int status);
/* Both print "tengra: message" and finish. The second is for a wrong command line, and points to --help. */
_Noreturn void fail(session *s, const char *format, ...) __attribute__((format(printf, 2, 3)));
_Noreturn void fail_usage(session *s, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Zeroed, and freed with the session. */
void *allocate(session *s, size_t count, size_t element_bytes);
/* A name from a model, made safe for a terminal. */
const char *shown(session *s, const char *text);
void print_port(session *s, const char *direction, const char *name, const char *type);
bool is_same_file(const char *a, const char *b);
double milliseconds_of(void (*step)(session *), session *s);

bool runs_model(const session *s);
void load_custom_ops(session *s);
/* `out_graph` is somewhere that the session frees. */
void load_graph(session *s, const char *path, tg_graph **out_graph);
void load_model(session *s);
tg_compile_options compile_options(const session *s);
void compile_model(session *s);
void bind_inputs(session *s);
void run_model(session *s);

/* ---- help.c ---- */

typedef struct flag_info {
    const char *name;
    const char *value; /* NULL if it takes none */
    const char *help;
    char letter;
    bool repeats;
} flag_info;

flag_info describe_flag(const command *c, int flag);
const char *flag_name(flag_id flag);
void print_help(const command *c);

/* ---- flags.c ---- */

/* `argv[0]` is the command's name. Shows the command's help and finishes, if that is asked for. */
void parse_arguments(session *s, int argc, char **argv);
/* NULL if the flag is not given. */
const char *flag_value(const session *s, flag_id flag);
/* Each is 0 if the flag is not given. The first and the last are otherwise positive. */
int flag_number(session *s, flag_id flag);
double flag_real(session *s, flag_id flag);
size_t flag_bytes(session *s, flag_id flag);
/* Reads decimal digits and moves past them. Returns -1 if there are none, or too many. */
int64_t parse_number(const char **text);
/* What follows "NAME=" at the start of `argument`, or NULL. */
const char *value_for(const char *argument, const char *name);

/* ---- inputs.c ---- */

const char *input_name(const session *s, int index);
const char *input_type(const session *s, int index);
_Noreturn void refuse_missing_input(session *s, int index);
/* As in "a, b". */
const char *input_names(session *s);
/* The input that "NAME=VALUE" means. A model with one input takes VALUE alone. */
int find_input(session *s, const char *argument, const char **out_value);
/* Says that it names no input, or that it must name one. */
_Noreturn void refuse_unnamed_input(session *s, const char *argument);
/* Whether both are parts of one ragged or sparse value. Either may be NULL. */
bool is_same_whole(const tg_port *a, const tg_port *b);

/* ---- feed.c ---- */

/* Reads the files and the literals of -i into s->inputs. */
void load_inputs(session *s);

/* ---- reading.c ---- */

tg_file_options file_options(session *s);
tg_read_options read_options(const session *s, const char *input);

/* ---- settle.c ---- */

bool names_onnx_model(const char *path);
static inline const tg_model_port *onnx_input(const session *s, int index) {
    return tg_model_input(s->onnx, s->onnx_inputs[index]);
}
/* Whether -i names something that is no input of the graph. */
bool feeds_other_names(const session *s, tg_graph *graph);
/* Reads the inputs, and builds the model's graph for them. */
void settle_model(session *s, const char *path, tg_graph **out_graph);

/* ---- sizes.c ---- */

typedef struct symbol {
    const char *name;
    int64_t value; /* -1 while it is open */
    struct symbol *next;
} symbol;

/* A symbol plus `excess`, or that alone. */
typedef struct axis_size {
    symbol *symbol;
    int64_t excess;
} axis_size;

typedef struct type_sizes {
    int rank;
    axis_size axes[TG_MAX_RANK];
} type_sizes;

/* Gives symbols their values from the loaded inputs and the flags, once the model is compiled. */
void collect_sizes(session *s);
type_sizes sizes_of_type(session *s, const char *type);
/* -1 if it is open. */
int64_t value_of(axis_size size);
/* The size's value. A symbol that is open becomes `otherwise`. */
int64_t settle_size(session *s, axis_size size, int64_t otherwise);
/* Both set s->fixed_shapes: from --shape, for a command that runs nothing; and from the inputs, under --fix-shapes.
 * `graph` is the only model, or NULL. */
void take_shapes(session *s, tg_graph *graph);
void fix_input_shapes(session *s);

/* ---- invent.c ---- */

/* Makes random tensors for the inputs that are left, once the model is compiled. */
void invent_inputs(session *s);
/* The same before it is, and then fix_input_shapes(). */
void invent_inputs_early(session *s);

/* ---- library.c ---- */

bool names_library(const char *path);
/* Also makes the program, for a command that runs one. */
void load_library(session *s);
/* For a model that is not a library. */
void refuse_library_flags(session *s);
void describe_library(session *s);

/* ---- commands.c ---- */

void run_command(session *s);
void bench_command(session *s);
void info_command(session *s);
void devices_command(session *s);

/* ---- inspect.c ---- */

void dump_command(session *s);
void opt_command(session *s);
void explain_command(session *s);
void check_command(session *s);
void ops_command(session *s);

/* ---- compile.c ---- */

void compile_command(session *s);

#endif
