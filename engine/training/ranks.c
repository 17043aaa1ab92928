/* Starting and ending MPI, and giving all ranks the same variables. */
#include <stdlib.h>
#include <string.h>
#include <tengra/distribute.h>
#include <unistd.h>

#include "runtime/routines/mpi.h"

enum { THREAD_SERIALIZED = 2 };

/* A rank that fails must not wait for the others, which may be waiting for it: the launcher ends them. */
static void leave(int status, void *joined_process) {
    tg_mpi mpi;
    if (status == 0 && (intptr_t)joined_process == getpid() && tg_mpi_open(&mpi, NULL) && mpi.flavour) mpi.finalize();
}

static bool join(tg_mpi *mpi, tg_error *error) {
    if (!tg_mpi_open(mpi, error)) return false;
    if (mpi->is_running) return true;
    if (!tg_mpi_check(mpi, mpi->init_thread(NULL, NULL, THREAD_SERIALIZED, &(int){0}), error)) return false;
    mpi->comm_set_errhandler(mpi->constants[TG_MPI_COMM_WORLD], mpi->constants[TG_MPI_ERRORS_RETURN]);
    on_exit(leave, (void *)(intptr_t)getpid()); /* NOLINT(performance-no-int-to-ptr) */
    return tg_mpi_open(mpi, error);
}

static tg_status report(const tg_error *failure, tg_error *error) {
    if (error) *error = *failure;
    return failure->status;
}

tg_status tg_ranks_join(int *out_rank, int *out_size, tg_error *error) {
    tg_mpi mpi;
    tg_error failure;
    if (!join(&mpi, &failure)) return report(&failure, error);
    if (out_rank) *out_rank = mpi.rank;
    if (out_size) *out_size = mpi.size;
    return TG_OK;
}

static bool send_bytes(const tg_mpi *mpi, void *data, size_t size_bytes, int root, tg_error *error) {
    for (size_t done = 0; done < size_bytes; done += TG_MPI_MOST_ELEMENTS) {
        int count = (int)tg_min((int64_t)(size_bytes - done), TG_MPI_MOST_ELEMENTS);
        int code = mpi->bcast((char *)data + done, count, mpi->constants[TG_MPI_BYTE], root,
                              mpi->constants[TG_MPI_COMM_WORLD]);
        if (!tg_mpi_check(mpi, code, error)) return false;
    }
    return true;
}

static bool has_type_of_root(const tg_mpi *mpi, const tg_variable *variable, int root, tg_error *error) {
    int64_t own[2 + TG_MAX_RANK] = {tg_variable_dtype(variable), tg_variable_rank(variable)}, roots[TG_COUNT(own)];
    for (int axis = 0; axis < own[1]; axis++) own[2 + axis] = tg_variable_dims(variable)[axis];
    memcpy(roots, own, sizeof own);
    if (!send_bytes(mpi, roots, sizeof roots, root, error)) return false;
    if (memcmp(own, roots, sizeof own) == 0) return true;
    tg_error_set(error, TG_INVALID_ARGUMENT, "variable \"%s\" has another type on rank %d", tg_variable_name(variable),
                 root);
    return false;
}

static bool broadcast(const tg_mpi *mpi, tg_variable *variable, int root, const tg_allocator *allocator,
                      tg_error *error) {
    if (!variable || tg_variable_dtype(variable) == TG_STRING) {
        tg_error_set(error, TG_INVALID_ARGUMENT, "cannot broadcast a variable that is NULL or holds strings");
        return false;
    }
    if (mpi->size == 1) return true;
    if (!has_type_of_root(mpi, variable, root, error)) return false;
    tg_tensor *held = tg_variable_get(variable), *copy = tg_tensor_to_host(held, allocator, error);
    tg_tensor_release(held);
    bool succeeded = copy && send_bytes(mpi, tg_tensor_data(copy), tg_tensor_size_bytes(copy), root, error) &&
                     tg_variable_set(variable, copy, error) == TG_OK;
    tg_tensor_release(copy);
    return succeeded;
}

tg_status tg_ranks_broadcast(int count, tg_variable *const *variables, int root, const tg_allocator *allocator,
                             tg_error *error) {
    tg_mpi mpi;
    tg_error failure;
    if (!join(&mpi, &failure)) return report(&failure, error);
    if (root < 0 || root >= mpi.size)
        return tg_error_set(error, TG_INVALID_ARGUMENT, "there is no rank %d among %d", root, mpi.size);
    for (int i = 0; i < count; i++)
        if (!broadcast(&mpi, variables ? variables[i] : NULL, root, allocator, &failure))
            return report(&failure, error);
    return TG_OK;
}
