/* How a compiler hands a program to the runtime. */
#ifndef TG_RUNTIME_PROGRAM_H
#define TG_RUNTIME_PROGRAM_H

#include <tengra/program.h>

#include "runtime/abi.h"

typedef struct tg_program_parts {
    const tg_port *inputs, *outputs;
    int input_count, output_count;
    const int *const *input_symbols; /* [input][axis]: the symbol that the axis binds, or -1 if its size is fixed */
    int symbol_count;
    tg_tensor *const *constants;
    int constant_count;
    int slot_count;
    tg_entry_fn *entry;
    void *code; /* owns the entry and everything that the fields above point to */
    void (*release_code)(void *code);
} tg_program_parts;

/* Owns `parts->code` from here on, and has released it if it returns NULL. */
tg_program *tg_program_create(const tg_program_parts *parts, const tg_allocator *allocator, tg_error *error);

tg_program *tg_program_retain(tg_program *program);
const tg_program_parts *tg_program_get_parts(const tg_program *program);

/* For an entry that is written in C: where to record a failure, and where to get memory. */
tg_error *tg_call_error(tg_call *call);
const tg_allocator *tg_call_allocator(tg_call *call);

#endif
