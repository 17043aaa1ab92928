/* A freestanding object's header, which is all the manual that its user needs. */
#include "codegen/aot/c_writer.h"
#include "codegen/aot/freestanding_function.h"

static const char introduction[] =
    " *\n"
    " * Link the object with the compiler's helper library (libgcc or compiler-rt). It has no writable data, so calls\n"
    " * with separate workspaces may run at once. A workspace need not be initialised, and keeps nothing between "
    "calls.\n"
    " *\n"
    " * Tensors are row-major and without gaps, and need only their element's alignment. An output or the workspace "
    "must\n"
    " * not overlap any other argument. Only an empty tensor may be NULL. After a call fails, its outputs hold nothing "
    "of\n"
    " * use. */\n";

static const char status_type[] =
    "typedef enum $_status {\n"
    "    @_OK,\n"
    "    @_INVALID_ARGUMENT /* a wrong pointer or workspace, or input that the model refuses */\n"
    "} $_status;\n"
    "\n";

tg_c_scope tg_freestanding_scope(tg_arena *arena, const char *name) {
    tg_c_scope scope = {.arena = arena};
    static const char *const types[] = {"status", "error"};
    static const char *const macros[] = {"OK", "INVALID_ARGUMENT", "WORKSPACE_ALIGNMENT", "TENGRA_H"};
    for (int i = 0; i < TG_COUNT(types); i++) tg_c_reserve(&scope, tg_arena_printf(arena, "%s_%s", name, types[i]));
    for (int i = 0; i < TG_COUNT(macros); i++)
        tg_c_reserve(&scope, tg_arena_printf(arena, "%s_%s", tg_c_upper_case(arena, name), macros[i]));
    return scope;
}

static void write_function(tg_c_writer *w, tg_c_scope *globals, const tg_freestanding_function *f) {
    tg_arena *arena = w->arena;
    const char *macro = tg_c_global(globals, tg_c_upper_case(arena, f->symbol), "WORKSPACE_BYTES", NULL);
    tg_text_printf(&w->text, "\n#define %s %lld\n\n", macro, (long long)f->workspace_bytes);
    tg_text_printf(&w->text, "/* Runs the function %s, and writes its outputs into the caller's memory.\n",
                   tg_c_string(arena, f->name));

    tg_c_scope locals = {.arena = arena, .outer = globals};
    tg_c_list parameters = {0};
    TG_PUSH(arena, &parameters, "void *workspace");
    TG_PUSH(arena, &parameters, "size_t workspace_bytes");
    tg_c_reserve(&locals, "workspace");
    tg_c_reserve(&locals, "workspace_bytes");
    tg_c_reserve(&locals, "error");
    for (int i = 0; i < tg_port_count(&f->parts); i++) {
        const tg_port *port = tg_port_at(&f->parts, i);
        bool is_input = i < f->parts.input_count;
        const char *kind = is_input ? "input" : "output", *identifier = tg_c_local(&locals, port->name, kind);
        tg_text_printf(&w->text, " *   %-7s %s: %s\n", kind, identifier, tg_c_describe_port(arena, port, identifier));
        TG_PUSH(arena, &parameters,
                tg_arena_printf(arena, "%s%s *%s", is_input ? "const " : "", tg_c_type(port->dtype), identifier));
    }
    TG_PUSH(arena, &parameters, tg_arena_printf(arena, "%s_error *error", w->prefix));
    tg_text_printf(&w->text, " * The workspace has at least %s. `error` may be NULL. */\n", macro);
    tg_c_write_call(w, "", tg_arena_printf(arena, "%s_status %s", w->prefix, f->symbol), &parameters, ";");
}

const char *tg_freestanding_header(tg_c_scope *globals, const char *name, const tg_freestanding_function *functions,
                                   int function_count) {
    tg_arena *arena = globals->arena;
    const tg_emitter *e = functions[0].e;
    int64_t message_bytes = 0;
    for (int i = 0; i < function_count; i++) message_bytes = tg_max(message_bytes, functions[i].message_bytes);

    tg_c_writer w = tg_c_writer_for(arena, name);
    tg_text_printf(&w.text, "/* %s: a freestanding model that Tengra %s compiled for %s (%s).\n", name, tg_version(),
                   LLVMGetTarget(e->module), e->target->name);
    tg_c_write(&w, introduction);
    tg_c_write_opening(&w);
    tg_c_write(&w, status_type);
    tg_text_printf(&w.text,
                   "/* Only a call that fails writes here. Every message fits. */\n"
                   "typedef struct %s_error {\n    char message[%lld];\n} %s_error;\n\n",
                   name, (long long)message_bytes, name);
    tg_text_printf(&w.text, "#define %s_WORKSPACE_ALIGNMENT %d\n", w.upper_prefix, tg_workspace_alignment(e->target));
    for (int i = 0; i < function_count; i++) write_function(&w, globals, &functions[i]);
    tg_c_write_closing(&w);
    return tg_text_string(&w.text);
}
