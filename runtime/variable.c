/* Variables. One holds a reference to a tensor, and a tensor that anybody else holds is never written: so reading is
 * taking another reference, and assigning is swapping the pointer. */
#include "runtime/variable.h"
#include "runtime/backend.h"
#include "runtime/fork.h"
#include "runtime/irregular.h"
#include "runtime/libc.h"

struct tg_variable {
    tg_lock lock;
    tg_tensor *tensor;
    atomic_long references;
    atomic_int gpu; /* the tensor's, for those who do not hold the lock */
    tg_allocator allocator;
    size_t size_bytes; /* with the name, which follows */
    tg_dtype dtype;
    int rank;
    int64_t dims[TG_MAX_RANK];
    char name[];
};

static void note_place(tg_variable *variable) {
    const tg_device *device = variable->tensor->device;
    atomic_store_explicit(&variable->gpu, device ? device->ordinal : TG_HOST, memory_order_relaxed);
}

tg_variable *tg_variable_create(tg_tensor *initial, const char *name, tg_error *error) {
    if (!initial) {
        tg_error_set(error, TG_INVALID_ARGUMENT, "cannot make a variable: its initial value is NULL");
        return NULL;
    }
    if (!tg_tensor_expect_dense(initial, "a variable", error)) return NULL;
    if (!name || !*name) name = "variable";
    size_t name_bytes = strlen(name) + 1;
    tg_variable *variable = tg_allocate_zeros(&initial->allocator, sizeof *variable + name_bytes, error);
    if (!variable) return NULL;
    variable->tensor = tg_tensor_retain(initial);
    note_place(variable);
    atomic_init(&variable->references, 1);
    variable->allocator = initial->allocator;
    variable->size_bytes = sizeof *variable + name_bytes;
    variable->dtype = initial->dtype;
    variable->rank = initial->rank;
    for (int axis = 0; axis < initial->rank; axis++) variable->dims[axis] = initial->dims[axis];
    memcpy(variable->name, name, name_bytes);
    return variable;
}

tg_variable *tg_variable_retain(tg_variable *variable) {
    if (variable) atomic_fetch_add_explicit(&variable->references, 1, memory_order_relaxed);
    return variable;
}

void tg_variable_release(tg_variable *variable) {
    if (!variable || atomic_fetch_sub_explicit(&variable->references, 1, memory_order_acq_rel) > 1) return;
    tg_tensor_release(variable->tensor);
    tg_deallocate(&variable->allocator, variable, variable->size_bytes);
}

bool tg_variable_is_shared(tg_variable *variable) {
    return atomic_load_explicit(&variable->references, memory_order_acquire) > 1;
}

const char *tg_variable_name(const tg_variable *variable) { return variable ? variable->name : ""; }

tg_dtype tg_variable_dtype(const tg_variable *variable) { return variable ? variable->dtype : TG_BOOL; }

int tg_variable_rank(const tg_variable *variable) { return variable ? variable->rank : -1; }

const int64_t *tg_variable_dims(const tg_variable *variable) { return variable ? variable->dims : NULL; }

int tg_variable_gpu(const tg_variable *variable) {
    return variable ? atomic_load_explicit(&variable->gpu, memory_order_relaxed) : TG_HOST;
}

tg_tensor **tg_variable_lock(tg_variable *variable) {
    tg_lock_take(&variable->lock);
    return &variable->tensor;
}

tg_tensor **tg_variable_try_lock(tg_variable *variable) {
    return tg_lock_try(&variable->lock) ? &variable->tensor : NULL;
}

void tg_variable_unlock(tg_variable *variable) {
    note_place(variable);
    tg_lock_give(&variable->lock);
}

tg_tensor *tg_variable_get(tg_variable *variable) {
    if (!variable) return NULL;
    tg_tensor *tensor = tg_tensor_retain(*tg_variable_lock(variable));
    tg_variable_unlock(variable);
    return tensor;
}

static tg_status refuse_type(const tg_variable *variable, const tg_tensor *tensor, tg_error *error) {
    tg_error_set(error, TG_INVALID_ARGUMENT, "cannot assign ");
    tg_error_append_type(error, tensor->dtype, tensor->rank, tensor->dims);
    tg_error_append(error, " to variable \"%s\", which is ", variable->name);
    tg_error_append_type(error, variable->dtype, variable->rank, variable->dims);
    return TG_INVALID_ARGUMENT;
}

tg_status tg_variable_set(tg_variable *variable, tg_tensor *tensor, tg_error *error) {
    if (!variable || !tensor)
        return tg_error_set(error, TG_INVALID_ARGUMENT, "cannot assign: the %s is NULL",
                            variable ? "tensor" : "variable");
    if (!tg_tensor_expect_dense(tensor, "a variable", error)) return TG_INVALID_ARGUMENT;
    if (tensor->dtype != variable->dtype || tensor->rank != variable->rank ||
        !tg_tensor_has_dims(tensor, variable->dims))
        return refuse_type(variable, tensor, error);
    tg_tensor **held = tg_variable_lock(variable), *old = *held;
    *held = tg_tensor_retain(tensor);
    tg_variable_unlock(variable);
    tg_tensor_release(old);
    return TG_OK;
}
