/* Checkpoints. All the variables are locked together, so a run on another thread is seen wholly or not at all. */
#include <stdlib.h>
#include <string.h>

#include "engine/files/formats.h"
#include "engine/graph.h"
#include "ir/support/map.h"
#include "runtime/variable.h"

typedef struct member {
    tg_variable *variable;
    const char *name;
    int position;
    tg_tensor **held, *tensor;
} member;

static int by_address(const void *a, const void *b) {
    uintptr_t x = (uintptr_t)((const member *)a)->variable, y = (uintptr_t)((const member *)b)->variable;
    return (x > y) - (x < y);
}

/* In the order in which they are locked. */
static member *list_members(tg_arena *arena, const char *path, const tg_named_variables *state) {
    if (state->count < 1 || !state->variables)
        tg_throw(arena->trap, TG_INVALID_ARGUMENT, "%s: there are no variables", path);
    member *members = TG_NEW(arena, member, state->count);
    tg_map names = {0};
    for (int i = 0; i < state->count; i++) {
        const char *name = state->names ? state->names[i] : tg_variable_name(state->variables[i]);
        if (!name || !state->variables[i])
            tg_throw(arena->trap, TG_INVALID_ARGUMENT, "%s: variable %d or its name is NULL", path, i);
        void **known = tg_map_at(arena, &names, name, strlen(name));
        if (*known) tg_throw(arena->trap, TG_INVALID_ARGUMENT, "%s: two variables are called \"%s\"", path, name);
        *known = members;
        members[i] = (member){state->variables[i], name, .position = i};
    }
    qsort(members, (size_t)state->count, sizeof *members, by_address);
    for (int i = 1; i < state->count; i++)
        if (members[i].variable == members[i - 1].variable)
            tg_throw(arena->trap, TG_INVALID_ARGUMENT, "%s: variable \"%s\" is listed twice", path, members[i].name);
    return members;
}

static void release_tensor(void *argument) { tg_tensor_release(((member *)argument)->tensor); }

/* Leaves each member with a reference to what its variable held, which takes the member's own tensor if it has one. */
static void exchange(tg_arena *arena, member *members, int count) {
    for (int i = 0; i < count; i++) {
        tg_tensor_retain(members[i].tensor);
        tg_arena_defer(arena, release_tensor, &members[i]);
    }
    for (int i = 0; i < count; i++) members[i].held = tg_variable_lock(members[i].variable);
    for (member *m = members; m < members + count; m++) {
        tg_tensor *old = *m->held;
        *m->held = m->tensor ? m->tensor : tg_tensor_retain(old);
        m->tensor = old;
        tg_variable_unlock(m->variable);
    }
}

void tg_save_variables(tg_arena *arena, const char *path, const tg_named_variables *state) {
    member *members = list_members(arena, path, state);
    exchange(arena, members, state->count);
    const char **names = TG_NEW(arena, const char *, state->count);
    tg_tensor **tensors = TG_NEW(arena, tg_tensor *, state->count);
    for (const member *m = members; m < members + state->count; m++) {
        names[m->position] = m->name;
        tensors[m->position] = tg_tensor_on_host(arena, m->tensor);
    }
    tg_write_tensors(arena, path, &tg_safetensors_format, &(tg_named_tensors){state->count, names, tensors}, false);
}

static void expect_type(tg_arena *arena, const char *path, const member *m) {
    tg_dtype dtype = tg_variable_dtype(m->variable);
    int rank = tg_variable_rank(m->variable);
    const int64_t *dims = tg_variable_dims(m->variable);
    if (m->tensor->dtype == dtype && m->tensor->rank == rank &&
        memcmp(m->tensor->dims, dims, (size_t)rank * sizeof *dims) == 0)
        return;
    tg_error *error = &arena->trap->error;
    tg_error_set(error, TG_INVALID_ARGUMENT, "%s: \"%s\" is ", path, m->name);
    tg_error_append_type(error, m->tensor->dtype, m->tensor->rank, m->tensor->dims);
    tg_error_append(error, ", and its variable is ");
    tg_error_append_type(error, dtype, rank, dims);
    tg_rethrow(arena->trap);
}

void tg_restore_variables(tg_arena *arena, const char *path, const tg_named_variables *state) {
    member *members = list_members(arena, path, state);
    tg_named_tensors saved = tg_safetensors_parse(arena, path);
    tg_map by_name = {0};
    for (int i = 0; i < saved.count; i++)
        *tg_map_at(arena, &by_name, saved.names[i], strlen(saved.names[i])) = saved.tensors[i];
    for (member *m = members; m < members + state->count; m++) {
        m->tensor = tg_map_get(&by_name, m->name, strlen(m->name));
        if (!m->tensor) tg_throw(arena->trap, TG_INVALID_ARGUMENT, "%s: has no tensor \"%s\"", path, m->name);
        expect_type(arena, path, m);
    }
    exchange(arena, members, state->count);
}
