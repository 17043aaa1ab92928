/* Names from a model may hold any bytes. They enter C text only through here, and the result is valid C and C++. */
#ifndef TG_CODEGEN_AOT_C_TEXT_H
#define TG_CODEGEN_AOT_C_TEXT_H

#include "ir/support/map.h"
#include "ir/support/text.h"
#include "runtime/program.h"

/* The identifiers that are taken in one scope. Start one as {.arena = arena}. */
typedef struct tg_c_scope {
    tg_arena *arena;
    const struct tg_c_scope *outer; /* whose names must not be hidden; may be NULL */
    tg_map taken;
} tg_c_scope;

/* Keeps an identifier of the caller's own from being handed out. */
void tg_c_reserve(tg_c_scope *scope, const char *identifier);
/* A fresh name for a parameter or a field, as close to `name` as can be. It is in lower case, to keep clear of macros.
 * One that would be empty or start with a digit starts with `kind`: "0" gives "input_0". */
const char *tg_c_local(tg_c_scope *scope, const char *name, const char *kind);
/* A fresh "PREFIX_NAME" that is also fresh with each of `suffixes`, a list that ends in NULL. Takes them all. */
const char *tg_c_global(tg_c_scope *scope, const char *prefix, const char *name, const char *const *suffixes);

/* What a library's symbols start with: "all-MiniLM" gives "all_MiniLM". Throws if the name does not start with a
 * letter, or would give Tengra's own prefix. */
const char *tg_c_prefix(tg_arena *arena, const char *library_name);
const char *tg_c_upper_case(tg_arena *arena, const char *identifier);

/* A string literal with its quotes, in ASCII and on one line. It is safe inside a comment too. */
const char *tg_c_string(tg_arena *arena, const char *text);
/* The same without the quotes, for a comment. */
const char *tg_c_comment(tg_arena *arena, const char *text);

/* "float" for TG_F32. Bool is uint8_t, and f16 and bf16 are uint16_t. */
const char *tg_c_type(tg_dtype dtype);
/* For a comment: "f32[batch, 784]", with the model's name for the port if that is not `identifier`. */
const char *tg_c_describe_port(tg_arena *arena, const tg_port *port, const char *identifier);

#endif
