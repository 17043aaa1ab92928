/* The C names of a library's functions and of their parameters, on which its header and its wrappers must agree. */
#ifndef TG_CODEGEN_AOT_SIGNATURE_H
#define TG_CODEGEN_AOT_SIGNATURE_H

#include "ir/support/arena.h"
#include "runtime/manifest.h"

typedef struct tg_size_parameter {
    int symbol;
    const char *name, *identifier;
    const char *meaning; /* of one that counts the values or rows of a part, and has no name of its own; or NULL */
} tg_size_parameter;

/* The parameters are the context, the sizes, the inputs and the outputs, in that order. */
typedef struct tg_signature {
    const tg_manifest_function *function;
    const char *identifier; /* with the library's prefix; its variants add a suffix */
    TG_LIST(tg_size_parameter)
    sizes; /* in the order in which the inputs first use them, and then the counts of parts */
    const char **inputs, **outputs;
} tg_signature;

/* One for each of the manifest's functions. */
const tg_signature *tg_name_functions(tg_arena *arena, const char *prefix, const tg_manifest *manifest);

typedef TG_LIST(const tg_port *) tg_port_list;

/* Those of all functions, each once, by number. */
tg_port_list tg_list_variables(tg_arena *arena, const tg_manifest *manifest);
bool tg_has_string_ports(const tg_manifest *manifest);

#endif
