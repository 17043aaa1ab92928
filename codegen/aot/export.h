/* The front door of the ahead-of-time compiler: from modules to a header and a library. */
#ifndef TG_CODEGEN_AOT_EXPORT_H
#define TG_CODEGEN_AOT_EXPORT_H

#include "codegen/compile.h"

/* Code reaches 2 GB around itself, and must share that with the rest of the program. */
enum { TG_MOST_EMBEDDED_BYTES = 1000 * 1000 * 1000 };

typedef struct tg_named_module {
    const char *name;
    const tg_module *module;
} tg_named_module;

/* As the arguments of tg_export_functions(), and the fields of tg_export_options. */
typedef struct tg_export_request {
    const tg_named_module *functions;
    int function_count;
    const char *path, *weights, *target;
    bool shared, freestanding;
    tg_compile_settings settings;
} tg_export_request;

/* Works on copies of the modules, and throws through the arena's trap. */
void tg_modules_export(tg_arena *arena, const tg_export_request *request);

/* The settings without the shapes that are meant for other functions. */
tg_compile_settings tg_settings_for_function(tg_arena *arena, const tg_compile_settings *settings,
                                             const tg_named_module *functions, int count, int index);

#endif
