/* The compiler's front door. Both calls work on a copy of the module, and throw through its trap. */
#ifndef TG_CODEGEN_COMPILE_H
#define TG_CODEGEN_COMPILE_H

#include <tengra/program.h>

#include "ir/graph.h"

/* As the fields of tg_compile_options. */
typedef struct tg_compile_settings {
    bool eager, verify, tf32, no_cache, check_numerics;
    const char *const *shapes;
    int shape_count;
    const char *disable, *cpu, *device, *arch, *experimental, *matmul_dtype;
    void (*on_pass)(void *user, const char *name, double seconds);
    void *user;
    struct tg_recorder *recorder; /* of the profile, or NULL */
} tg_compile_settings;

/* What the option matmul_dtype names, which is TG_F32 for NULL. Throws unless that is f32, bf16 or f16. */
tg_dtype tg_read_matmul_dtype(tg_trap *trap, const char *name);

tg_program *tg_module_compile(const tg_module *module, const tg_compile_settings *settings);
/* As tg_dump(), as text. */
void tg_module_dump(tg_text *text, const tg_module *module, const char *stage, const tg_compile_settings *settings);

#endif
