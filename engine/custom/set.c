/* Sets of custom ops. Each op gets a descriptor like a built-in one's, so its arguments are converted alike. */
#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>

#include "engine/custom/custom.h"
#include "ir/routines.h"

struct tg_op_set {
    atomic_int references;
    tg_trap trap;
    tg_arena arena;
    TG_LIST(const tg_added_op *) ops;
    tg_map ops_by_name, routines;
};

tg_op_set *tg_op_set_create(const tg_allocator *allocator, tg_error *error) {
    tg_op_set *set = tg_allocate_zeros(allocator, sizeof *set, error);
    if (!set) return NULL;
    set->references = 1;
    tg_arena_init(&set->arena, allocator, &set->trap);
    return set;
}

tg_op_set *tg_op_set_retain(tg_op_set *set) {
    if (set) set->references++;
    return set;
}

void tg_op_set_release(tg_op_set *set) {
    if (!set || --set->references > 0) return;
    tg_allocator allocator = set->arena.allocator;
    tg_arena_deinit(&set->arena);
    tg_deallocate(&allocator, set, sizeof *set);
}

const char *tg_op_set_name(const tg_op_set *set, int index) {
    return set && index >= 0 && index < set->ops.count ? set->ops.items[index]->op.name : NULL;
}

const tg_op *tg_op_set_find(const tg_op_set *set, const char *name) {
    return set ? tg_map_get(&set->ops_by_name, name, strlen(name)) : NULL;
}

static void release_set(void *set) { tg_op_set_release(set); }

void tg_module_use_ops(tg_module *module, tg_op_set *set) {
    if (!set) return;
    tg_arena_defer(&module->arena, release_set, tg_op_set_retain(set));
    module->custom_ops = set;
    module->custom_routines = &set->routines;
}

typedef struct addition {
    tg_op_set *set;
    tg_custom_op op;
} addition;

static _Noreturn void refuse(const addition *a, const char *why) {
    tg_throw(&a->set->trap, TG_INVALID_ARGUMENT, "cannot add the op \"%s\": %s", a->op.name ? a->op.name : "", why);
}

static bool is_identifier(const char *name) {
    const char *end = name;
    while (end && tg_is_word_char(*end)) end++;
    return end != name && !*end && !tg_is_digit(*name);
}

static tg_parameter_kind parameter_kind(const addition *a, tg_arg_kind kind) {
    switch (kind) {
    case TG_ARG_VALUE: return TG_TAKES_TENSOR;
    case TG_ARG_VALUES: return TG_TAKES_TENSORS;
    case TG_ARG_INT: return TG_TAKES_INT;
    case TG_ARG_INTS: return TG_TAKES_INTS;
    case TG_ARG_FLOAT: return TG_TAKES_FLOAT;
    case TG_ARG_BOOL: return TG_TAKES_BOOL;
    case TG_ARG_DTYPE: return TG_TAKES_DTYPE;
    case TG_ARG_STRING: return TG_TAKES_STRING;
    default: refuse(a, "a parameter is of a kind that custom ops do not take");
    }
}

static const tg_parameter *describe_parameters(const addition *a) {
    tg_arena *arena = &a->set->arena;
    tg_parameter *parameters = TG_NEW(arena, tg_parameter, TG_MAX_PARAMETERS + 1);
    const tg_custom_parameter *given = a->op.parameters;
    for (int i = 0; given && given[i].name; i++) {
        if (i == TG_MAX_PARAMETERS) refuse(a, "it has too many parameters");
        if (given[i].optional && a->op.kernel) refuse(a, "a kernel's parameters cannot be optional");
        parameters[i] = (tg_parameter){.name = tg_arena_printf(arena, "%s", given[i].name),
                                       .kind = parameter_kind(a, given[i].kind),
                                       .presence = given[i].optional ? TG_OPTIONAL : TG_REQUIRED};
    }
    return parameters;
}

static void check_name(const addition *a) {
    if (!is_identifier(a->op.name)) refuse(a, "a name is made of letters, digits and underscores");
    bool is_taken = tg_op_set_find(a->set, a->op.name);
    for (int i = 0; !is_taken && tg_op_name(i); i++) is_taken = !strcmp(tg_op_name(i), a->op.name);
    if (is_taken) refuse(a, "there is already an op of that name");
}

/* Returns the symbol's copy. Ops may share a kernel. */
static const char *add_kernel(const addition *a) {
    static const char *const own_prefixes[] = {"tg_", "tengra_", "launch_"};
    tg_arena *arena = &a->set->arena;
    const char *symbol = a->op.symbol;
    if (!is_identifier(symbol)) refuse(a, "a kernel needs `symbol`, its name in C");
    bool is_reserved = tg_is_built_in_routine(symbol);
    for (int i = 0; i < TG_COUNT(own_prefixes); i++)
        is_reserved |= !strncmp(symbol, own_prefixes[i], strlen(own_prefixes[i]));
    if (is_reserved) refuse(a, "its kernel's symbol is one that Tengra keeps for itself");
    tg_routine_info info = {a->op.kernel, a->op.has_effect};
    void **entry = tg_map_at(arena, &a->set->routines, symbol, strlen(symbol));
    const tg_routine_info *earlier = *entry;
    if (earlier && (earlier->routine != info.routine || earlier->has_effect != info.has_effect))
        refuse(a, "another kernel has the same symbol");
    *entry = tg_arena_copy(arena, &info, sizeof info);
    return tg_arena_printf(arena, "%s", symbol);
}

static void add(void *argument) {
    const addition *a = argument;
    tg_arena *arena = &a->set->arena;
    check_name(a);
    if (!a->op.build) refuse(a, "`build` is NULL");
    if (!a->op.kernel && (a->op.symbol || a->op.has_effect)) refuse(a, "`kernel` is NULL");
    tg_added_op *added = TG_NEW(arena, tg_added_op, 1);
    const char *name = tg_arena_printf(arena, "%s", a->op.name);
    added->op = (tg_op){name, tg_build_custom, describe_parameters(a), TG_ANY_DTYPE, TG_NO_PRIMITIVE};
    added->build = a->op.build;
    added->user = a->op.user;
    added->symbol = a->op.kernel ? add_kernel(a) : NULL;
    void **entry = tg_map_at(arena, &a->set->ops_by_name, name, strlen(name));
    TG_PUSH(arena, &a->set->ops, added);
    *entry = added;
}

tg_status tg_op_set_add(tg_op_set *set, const tg_custom_op *op, tg_error *error) {
    addition a = {.set = set};
    if (!set || !op) return tg_error_set(error, TG_INVALID_ARGUMENT, "the %s is NULL", set ? "op" : "set");
    tg_status status = tg_options_read(&a.op, sizeof a.op, op, error);
    if (status != TG_OK || tg_try(&set->trap, add, &a) == TG_OK) return status;
    return tg_error_set(error, set->trap.error.status, "%s", set->trap.error.message);
}

tg_status tg_op_set_load(tg_op_set *set, const char *path, tg_error *error) {
    if (!set || !path) return tg_error_set(error, TG_INVALID_ARGUMENT, "the %s is NULL", set ? "path" : "set");
    /* Without a slash, the system's libraries would be searched. */
    tg_error scratch = {0};
    tg_error_set(&scratch, TG_OK, "%s%s", strchr(path, '/') ? "" : "./", path);
    void *object = dlopen(scratch.message, RTLD_NOW | RTLD_NODELETE);
    if (!object) return tg_error_set(error, TG_IO_ERROR, "cannot load custom ops: %s", dlerror());
    tg_status (*add_ops)(tg_op_set *, tg_error *);
    void *address = dlsym(object, "tengra_add_ops");
    memcpy((void *)&add_ops, (void *)&address, sizeof address);
    tg_error_set(&scratch, TG_BAD_FILE, "%s",
                 address ? "its tengra_add_ops() failed" : "it defines no tengra_add_ops()");
    tg_status status = address ? add_ops(set, &scratch) : TG_BAD_FILE;
    dlclose(object);
    return status == TG_OK ? TG_OK : tg_error_set(error, status, "%s: %s", path, scratch.message);
}
