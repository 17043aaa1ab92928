/* How a compiler hands a program to the runtime. */
#ifndef TG_RUNTIME_PROGRAM_H
#define TG_RUNTIME_PROGRAM_H

#include <tengra/program.h>

#include "runtime/abi.h"
#include "runtime/experiments.h"

typedef struct tg_device_kernel {
    const char *name;
    int word_count, threads, shared_bytes;
    int map_count; /* the entry point takes its tensor maps before its words */
    /* If not 0, the grid has at most this many blocks for each multiprocessor, which share out the work of all. */
    int resident_blocks;
} tg_device_kernel;

/* What a program for a GPU has beside its host code. */
typedef struct tg_device_code {
    int ordinal;
    const char *ptx;
    const tg_device_kernel *kernels;
    int kernel_count;
    tg_experiments experiments;
} tg_device_code;

/* Reads "cpu" (or NULL), "cuda" or "cuda:N", with no need for a driver. The CPU's ordinal is TG_HOST. */
enum { TG_HOST = -1 };
tg_status tg_device_parse(const char *name, int *out_ordinal, tg_error *error);
/* The compute capability, such as 86. Fails if there is no driver or no such device, or the card is too old. */
tg_status tg_device_capability(int ordinal, int *out_sm, tg_error *error);

typedef struct tg_variable_port {
    tg_port port;
    bool in_place; /* the code allows its output to be the memory of its input */
    /* In a compiled library: its position among the variables of all functions, and its first value's in the weights.
     */
    int64_t number, offset;
} tg_variable_port;

/* An axis of an input, whose size is a symbol plus `excess`. The symbol is -1 if the size is fixed. */
typedef struct tg_input_axis {
    int symbol, excess;
} tg_input_axis;

typedef struct tg_program_parts {
    const tg_port *inputs, *outputs;
    int input_count, output_count;
    const tg_input_axis *const *input_axes; /* [input][axis] */
    int symbol_count;
    bool sizes_follow_data; /* an output's size is known only once kernels have run */
    tg_tensor *const *constants;
    int constant_count;
    /* To the code, variables are further inputs, and the first `assigned_count` of them are further outputs. */
    const tg_variable_port *variable_ports;
    tg_variable *const *variables;
    int variable_count, assigned_count;
    int slot_count;
    const tg_device_code *device; /* NULL for the CPU */
    tg_entry_fn *entry;
    void *code; /* owns the entry and everything that the fields above point to */
    void (*release_code)(void *code);
} tg_program_parts;

/* Owns `parts->code` from here on, and has released it if it returns NULL. */
tg_program *tg_program_create(const tg_program_parts *parts, const tg_allocator *allocator, tg_error *error);

const tg_program_parts *tg_program_get_parts(const tg_program *program);

/* For an entry that is written in C: where to record a failure, and where to get memory and threads. */
tg_error *tg_call_error(tg_call *call);
const tg_allocator *tg_call_allocator(tg_call *call);
struct tg_pool *tg_call_pool(tg_call *call);
/* NULL if nobody may stop the run. */
struct tg_watch *tg_call_watch(tg_call *call);
/* Moves the bytes of strings to memory that lasts until the run ends. */
bool tg_call_hold_text(tg_call *call, tg_string *strings, int64_t count);

#endif
