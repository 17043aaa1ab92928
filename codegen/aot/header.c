/* A library's header, which is all the manual that its user needs. In the texts here, '$' stands for the library's
 * prefix and '@' for the same in upper case. The structs mirror runtime/library/library.h and tengra/base.h. */
#include <string.h>

#include "codegen/aot/c_writer.h"
#include "codegen/aot/interface.h"
#include "codegen/aot/signature.h"

_Static_assert(TG_CANCELLED == 9, "the header spells this out");

static const char types[] =
    "typedef enum $_status {\n"
    "    @_OK,\n"
    "    @_INVALID_ARGUMENT, /* a wrong size, pointer or option, or input that the model refuses */\n"
    "    @_UNSUPPORTED,      /* for one, this machine cannot run the library's code */\n"
    "    @_BAD_FILE,         /* the weights file is damaged, or belongs to another library */\n"
    "    @_IO_ERROR,\n"
    "    @_OUT_OF_MEMORY,\n"
    "    @_INTERNAL,     /* a bug in Tengra */\n"
    "    @_DEVICE_ERROR, /* there is no GPU or no driver, or the driver failed */\n"
    "    @_CANCELLED = 9\n"
    "} $_status;\n"
    "\n"
    "/* `allocate` returns NULL on failure, and is never asked for 0 bytes. `release` gets the size that was asked\n"
    " * for. They are called only from the threads that call this library, and must stay usable until $_shutdown(). "
    "*/\n"
    "typedef struct $_allocator {\n"
    "    void *(*allocate)(void *user, size_t size_bytes, size_t alignment);\n"
    "    void (*release)(void *user, void *memory, size_t size_bytes);\n"
    "    void *user;\n"
    "} $_allocator;\n"
    "\n"
    "/* Calls task(argument, index) once for each index below `count`, on any threads and in any order, and returns\n"
    " * when all have. No task waits for another. */\n"
    "typedef void $_parallel_for(void *user, int count, void (*task)(void *argument, int index), void *argument);\n"
    "\n"
    "/* Start from @_OPTIONS_INIT. Zero is every field's default. */\n"
    "typedef struct $_options {\n"
    "    size_t size; /* of this struct */\n"
    "    /* Counting the caller: 1 starts no thread, and 0 is one per usable core. Results do not depend on it. */\n"
    "    int threads;\n"
    "    /* The GPU's ordinal, if the library is for a GPU. */\n"
    "    int gpu;\n"
    "    /* If the weights are in a file. They are mapped once: a context that finds them mapped does not read this. "
    "*/\n"
    "    const char *weights_path;\n"
    "    /* Copied. NULL means the C library's. */\n"
    "    const $_allocator *allocator;\n"
    "    /* Takes the place of the context's own threads, and is given at most `threads` tasks at a time. */\n"
    "    $_parallel_for *parallel_for;\n"
    "    void *parallel_for_user;\n"
    "    /* A long call asks this on the calling thread, at most 20 times a second. True ends it with @_CANCELLED. */\n"
    "    bool (*should_stop)(void *user);\n"
    "    void *should_stop_user;\n"
    "    /* The most that the context and the outputs that it has made may hold at once. 0 is no limit. */\n"
    "    size_t memory_limit_bytes;\n"
    "} $_options;\n"
    "\n"
    "#define @_OPTIONS_INIT {sizeof($_options), 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, 0}\n"
    "\n";

static const char contexts[] =
    "/* A context holds the threads, the working memory and the error text of one caller at a time. Calls on separate\n"
    " * contexts share the weights, and never wait for each other. */\n"
    "typedef struct $_context $_context;\n"
    "\n"
    "/* `options` may be NULL. After a failure too, pass *out_context to $_error() and then to $_context_destroy(). "
    "*/\n"
    "$_status $_context_create(const $_options *options, $_context **out_context);\n"
    "/* Stops its threads and frees its memory. Accepts NULL. */\n"
    "void $_context_destroy($_context *context);\n"
    "/* Why the context's last call failed, or \"\". Valid until its next call. Accepts NULL. */\n"
    "const char *$_error(const $_context *context);\n"
    "\n"
    "/* Frees what the contexts shared, after which dlclose() is safe and leaves nothing behind. If a context "
    "remains,\n"
    " * does nothing and returns @_INVALID_ARGUMENT. Creating a context starts the library again. */\n"
    "$_status $_shutdown(void);\n"
    "\n"
    "/* The Tengra that compiled this library, a hash of the model with its weights, and what it was compiled for. */\n"
    "const char *$_version(void);\n"
    "const char *$_model_hash(void);\n"
    "const char *$_target(void);\n"
    "/* The CPU whose code this machine runs, or NULL if it can run none of the library's. */\n"
    "const char *$_cpu(void);\n";

static const char variables[] =
    " * Each context has its own, which start with the values that they had when the library was compiled. Its calls\n"
    " * share them. */\n"
    "/* The name of each in turn, and then NULL. */\n"
    "const char *$_variable_name(const $_context *context, int64_t index);\n"
    "/* -1 if there is none of that name. */\n"
    "int64_t $_variable_bytes(const $_context *context, const char *name);\n"
    "/* These copy all of one, so `size_bytes` must be its size. */\n"
    "$_status $_variable_get($_context *context, const char *name, void *out_data, int64_t size_bytes);\n"
    "$_status $_variable_set($_context *context, const char *name, const void *data, int64_t size_bytes);\n";

static const char strings[] =
    "/* Any bytes, with no 0 after them: print one with \"%.*s\". An empty one's `data` may be NULL.\n"
    " * The bytes of an input are not copied. Those of an output follow each other. If its array is the caller's, "
    "they\n"
    " * are the context's, and last until the next call of that function returns. */\n"
    "typedef struct $_string {\n"
    "    const char *data;\n"
    "    int64_t length;\n"
    "} $_string;\n"
    "\n"
    "/* Of text that ends at a 0. */\n"
    "static inline $_string $_string_of(const char *text) {\n"
    "    $_string string = {text, 0};\n"
    "    while (text && text[string.length]) string.length++;\n"
    "    return string;\n"
    "}\n"
    "\n";

static const char *element_type(const tg_c_writer *w, const tg_port *port) {
    return port->dtype == TG_STRING ? tg_arena_printf(w->arena, "%s_string", w->prefix) : tg_c_type(port->dtype);
}

static void write_variables(tg_c_writer *w, const tg_manifest *manifest) {
    tg_port_list list = tg_list_variables(w->arena, manifest);
    if (!list.count) return;
    tg_c_write(w, "\n/* The variables:\n");
    for (int i = 0; i < list.count; i++)
        tg_text_printf(&w->text, " *   %s: %s\n", tg_c_string(w->arena, list.items[i]->name), list.items[i]->type);
    tg_c_write(w, variables);
}

static void write_example(tg_c_writer *w, const tg_signature *s) {
    const tg_program_parts *parts = &s->function->parts;
    tg_c_list arguments = {0};
    TG_PUSH(w->arena, &arguments, "context");
    for (int i = 0; i < s->sizes.count; i++) TG_PUSH(w->arena, &arguments, s->sizes.items[i].identifier);
    for (int i = 0; i < parts->input_count; i++) TG_PUSH(w->arena, &arguments, s->inputs[i]);
    bool allocates = parts->sizes_follow_data;
    for (int i = 0; !allocates && i < parts->output_count; i++) TG_PUSH(w->arena, &arguments, s->outputs[i]);
    if (allocates) TG_PUSH(w->arena, &arguments, "&outputs");
    if (allocates) tg_text_printf(&w->text, " *     %s_outputs outputs = {0};\n", s->identifier);
    tg_c_write(w, " *     $_context *context;\n"
                  " *     if ($_context_create(NULL, &context) != @_OK ||\n");
    tg_c_write_call(w, " *         ", tg_arena_printf(w->arena, "%s%s", s->identifier, allocates ? "_alloc" : ""),
                    &arguments, tg_arena_printf(w->arena, " != %s_OK)", w->upper_prefix));
    tg_c_write(w, " *         fprintf(stderr, \"%s\\n\", $_error(context));\n");
    if (allocates) tg_text_printf(&w->text, " *     %s_free(&outputs);\n", s->identifier);
    tg_c_write(w, " *     $_context_destroy(context);\n"
                  " *\n");
}

static bool has_parts(const tg_manifest *manifest) {
    for (int function = 0; function < manifest->function_count; function++) {
        const tg_program_parts *parts = &manifest->functions[function].parts;
        for (int i = 0; i < parts->input_count; i++)
            if (parts->inputs[i].whole_name) return true;
        for (int i = 0; i < parts->output_count; i++)
            if (parts->outputs[i].whole_name) return true;
    }
    return false;
}

static void write_introduction(tg_c_writer *w, const tg_manifest *manifest, const tg_signature *first,
                               const char *weights_name) {
    tg_text_printf(&w->text, "/* %s: a model that Tengra %s compiled for %s.\n *\n", w->prefix, manifest->version,
                   tg_c_comment(w->arena, manifest->target));
    write_example(w, first);
    tg_text_printf(&w->text, " * A static library is linked with -lm -pthread%s.\n",
                   first->function->parts.device ? " -ldl" : "");
    if (weights_name)
        tg_text_printf(&w->text,
                       " * The weights are in the file %s.\n"
                       " * A file of that name beside the library or the executable comes first, and the option\n"
                       " * weights_path overrides both.\n",
                       tg_c_string(w->arena, weights_name));
    if (has_parts(manifest))
        tg_c_write(
            w,
            " *\n"
            " * A ragged or sparse tensor is passed in dense parts. Row i of a ragged one is the values from\n"
            " * row_splits[i] up to row_splits[i + 1], so the splits start at 0, never fall, and end at the number of\n"
            " * values. A sparse one has a row of indices for each value, and its sizes in dense_shape.\n");
    tg_c_write(
        w, " *\n"
           " * Tensors are in the host's memory, row-major and without gaps, and need only their element's alignment.\n"
           " * An output must not overlap an input or another output. Only an empty tensor may be NULL. After a call\n"
           " * fails, its outputs hold nothing of use, and the context stays usable. */\n");
}

/* The type, with each count of a part called as its parameter is. */
static const char *rename_counts(tg_arena *arena, const tg_signature *s, const char *type) {
    tg_text renamed = {.arena = arena};
    for (size_t length; *type; type += length) {
        for (length = 1; tg_is_word_char(*type) && tg_is_word_char(type[length]);) length++;
        const char *word = tg_arena_printf(arena, "%.*s", (int)length, type);
        for (int i = 0; i < s->sizes.count; i++)
            if (s->sizes.items[i].meaning && !strcmp(word, s->sizes.items[i].name)) word = s->sizes.items[i].identifier;
        tg_text_printf(&renamed, "%s", word);
    }
    return tg_text_string(&renamed);
}

static void write_port_rows(tg_c_writer *w, const tg_signature *s, const char *kind, const tg_port *ports, int count,
                            const char *const *identifiers) {
    const char *whole = NULL;
    for (int i = 0; i < count; i++) {
        tg_port port = ports[i];
        port.type = rename_counts(w->arena, s, port.type);
        if (port.whole_name && (!whole || strcmp(whole, port.whole_name) != 0))
            tg_text_printf(&w->text, " *   %-8s%s: %s, in parts\n", kind, tg_c_comment(w->arena, port.whole_name),
                           tg_c_comment(w->arena, rename_counts(w->arena, s, port.whole_type)));
        whole = port.whole_name;
        if (whole) port.name = identifiers[i]; /* the line above has the model's name */
        tg_text_printf(&w->text, " *   %-*s%s: %s\n", whole ? 10 : 8, whole ? "" : kind, identifiers[i],
                       tg_c_describe_port(w->arena, &port, identifiers[i]));
    }
}

static void write_parameter_table(tg_c_writer *w, const tg_signature *s) {
    const tg_program_parts *parts = &s->function->parts;
    for (int i = 0; i < s->sizes.count; i++) {
        const tg_size_parameter *size = &s->sizes.items[i];
        tg_text_printf(&w->text, " *   size    %s", size->identifier);
        if (size->meaning)
            tg_text_printf(&w->text, ": %s", tg_c_comment(w->arena, size->meaning));
        else if (strcmp(size->name, size->identifier) != 0)
            tg_text_printf(&w->text, ": written %s in the shapes", tg_c_comment(w->arena, size->name));
        tg_text_printf(&w->text, "\n");
    }
    write_port_rows(w, s, "input", parts->inputs, parts->input_count, s->inputs);
    write_port_rows(w, s, "output", parts->outputs, parts->output_count, s->outputs);
}

/* With a suffix, the function gives its outputs in a struct. */
static void write_prototype(tg_c_writer *w, const tg_signature *s, const char *suffix, bool takes_inputs) {
    tg_arena *arena = w->arena;
    const tg_program_parts *parts = &s->function->parts;
    tg_c_list parameters = {0};
    TG_PUSH(arena, &parameters, tg_arena_printf(arena, "%s_context *context", w->prefix));
    for (int i = 0; i < s->sizes.count; i++)
        TG_PUSH(arena, &parameters, tg_arena_printf(arena, "int64_t %s", s->sizes.items[i].identifier));
    for (int i = 0; takes_inputs && i < parts->input_count; i++)
        TG_PUSH(arena, &parameters,
                tg_arena_printf(arena, "const %s *%s", element_type(w, &parts->inputs[i]), s->inputs[i]));
    for (int i = 0; !*suffix && i < parts->output_count; i++)
        TG_PUSH(arena, &parameters,
                tg_arena_printf(arena, "%s *%s", element_type(w, &parts->outputs[i]), s->outputs[i]));
    if (*suffix) TG_PUSH(arena, &parameters, tg_arena_printf(arena, "%s_outputs *out_outputs", s->identifier));
    tg_c_write_call(w, "", tg_arena_printf(arena, "%s_status %s%s", w->prefix, s->identifier, suffix), &parameters,
                    ";");
}

static void write_outputs_struct(tg_c_writer *w, const tg_signature *s) {
    const tg_program_parts *parts = &s->function->parts;
    tg_text_printf(&w->text, "\ntypedef struct %s_outputs {\n    void *private_memory;\n", s->identifier);
    for (int i = 0; i < parts->output_count; i++) {
        const tg_port *port = &parts->outputs[i];
        tg_text_printf(&w->text, "    struct {\n        %s *data;\n        int64_t count; /* of elements */\n",
                       element_type(w, port));
        if (port->rank) tg_text_printf(&w->text, "        int64_t shape[%d];\n", port->rank);
        tg_text_printf(&w->text, "    } %s;\n", s->outputs[i]);
    }
    tg_text_printf(&w->text, "} %s_outputs;\n\n", s->identifier);
}

static void write_function(tg_c_writer *w, const tg_signature *s) {
    tg_text_printf(&w->text, "\n/* Runs the function %s, and writes its outputs into the caller's memory.\n",
                   tg_c_string(w->arena, s->function->name));
    write_parameter_table(w, s);
    tg_c_write(w, s->function->parts.sizes_follow_data
                      ? " * An output's size depends on the inputs' values, so this and _shapes return @_UNSUPPORTED.\n"
                        " * Call the _alloc form. */\n"
                      : " * A call with the same sizes as the context's last allocates nothing. */\n");
    write_prototype(w, s, "", true);
    write_outputs_struct(w, s);
    tg_c_write(w, "/* Checks the sizes, and gives each output's count and shape without running. `data` is NULL. */\n");
    write_prototype(w, s, "_shapes", false);
    tg_c_write(
        w, "/* Runs the function, and allocates its outputs. They are the caller's until it frees them, even if the\n"
           " * context goes first. An output whose size depends on the inputs' values can be had only in this way.\n"
           " * After a failure, *out_outputs is all zeros. */\n");
    write_prototype(w, s, "_alloc", true);
    tg_text_printf(&w->text,
                   "/* Frees them, and leaves all zeros. Accepts that, and NULL. */\n"
                   "void %s_free(%s_outputs *outputs);\n",
                   s->identifier, s->identifier);
}

tg_text tg_interface_header(tg_arena *arena, const char *name, const tg_manifest *manifest, const char *weights_name) {
    const char *prefix = tg_c_prefix(arena, name);
    tg_c_writer w = tg_c_writer_for(arena, prefix);
    const tg_signature *signatures = tg_name_functions(arena, prefix, manifest);
    write_introduction(&w, manifest, signatures, weights_name);
    tg_c_write_opening(&w);
    tg_c_write(&w, types);
    if (tg_has_string_ports(manifest)) tg_c_write(&w, strings);
    tg_c_write(&w, contexts);
    write_variables(&w, manifest);
    for (int i = 0; i < manifest->function_count; i++) write_function(&w, &signatures[i]);
    tg_c_write_closing(&w);
    return w.text;
}
