/* One function of a freestanding object, and what the files that make it share. */
#ifndef TG_CODEGEN_AOT_FREESTANDING_FUNCTION_H
#define TG_CODEGEN_AOT_FREESTANDING_FUNCTION_H

#include "codegen/aot/c_text.h"
#include "codegen/pipeline.h"

typedef struct tg_freestanding_function {
    const char *name, *symbol;
    tg_emitter *e;
    tg_program_parts parts;
    int64_t workspace_bytes; /* never 0, so that C can declare it */
    int64_t message_bytes;   /* of its longest message, with the NUL */
} tg_freestanding_function;

static inline int tg_workspace_alignment(const tg_target *target) { return target->vector_bytes; }

/* The inputs, and then the outputs. */
static inline int tg_port_count(const tg_program_parts *parts) { return parts->input_count + parts->output_count; }
static inline const tg_port *tg_port_at(const tg_program_parts *parts, int index) {
    return index < parts->input_count ? &parts->inputs[index] : &parts->outputs[index - parts->input_count];
}

static inline int64_t tg_port_elements(const tg_port *port) {
    int64_t count = 1;
    for (int axis = 0; axis < port->rank; axis++)
        if (__builtin_mul_overflow(count, port->dims[axis], &count)) count = INT64_MAX;
    return count;
}

/* The services find the caller's memory in these words, at tg_call.code. */
enum { TG_WORKSPACE_WORD, TG_MESSAGE_WORD, TG_FIRST_OUTPUT_WORD };

/* Lays out the workspace, and defines the services that the host program has declared. Sets both sizes. */
void tg_define_services(tg_freestanding_function *function);
/* Adds the public function, with the weights, and makes it the module's one external symbol. */
void tg_define_public_function(tg_freestanding_function *function);

/* Writes a message as tg_services.fail describes it, unless `to` is NULL. */
void tg_emit_message(tg_emitter *e, LLVMValueRef to, LLVMValueRef message, LLVMValueRef values);
/* The most that it can write. */
int64_t tg_message_bytes(const char *message);

/* The names that every header takes. The functions' symbols come from this scope too. */
tg_c_scope tg_freestanding_scope(tg_arena *arena, const char *name);
const char *tg_freestanding_header(tg_c_scope *globals, const char *name, const tg_freestanding_function *functions,
                                   int function_count);

#endif
