/* Combines a tensor over the ranks. The sizes are compared first: on a mismatch MPI hangs or corrupts memory. */
#include "runtime/libc.h"
#include "runtime/routines/mpi.h"
#include "runtime/routines/routines.h"

static bool reduce(const tg_mpi *mpi, const void *from, void *to, int64_t count, tg_dtype dtype, tg_mpi_constant op,
                   tg_error *error) {
    tg_mpi_constant type = dtype == TG_F32   ? TG_MPI_FLOAT
                           : dtype == TG_F64 ? TG_MPI_DOUBLE
                           : dtype == TG_I64 ? TG_MPI_INT64
                                             : TG_MPI_UINT64;
    for (int64_t done = 0; done < count; done += TG_MPI_MOST_ELEMENTS) {
        size_t offset = (size_t)done * tg_dtype_size(dtype);
        int code = mpi->allreduce((const char *)from + offset, (char *)to + offset,
                                  (int)tg_min(count - done, TG_MPI_MOST_ELEMENTS), mpi->constants[type],
                                  mpi->constants[op], mpi->constants[TG_MPI_COMM_WORLD]);
        if (!tg_mpi_check(mpi, code, error)) return false;
    }
    return true;
}

static void divide(const tg_view *sums, int size) {
    for (int64_t i = 0; sums->dtype == TG_F32 && i < sums->count; i++) ((float *)sums->data)[i] /= (float)size;
    for (int64_t i = 0; sums->dtype == TG_F64 && i < sums->count; i++) ((double *)sums->data)[i] /= size;
}

bool tg_routine_all_reduce(tg_routine_call *call) {
    const tg_view *x = &call->inputs[0], *result = &call->outputs[0];
    tg_mpi mpi;
    tg_error error;
    if (!tg_mpi_open(&mpi, &error)) return call->fail(call, "%s", error.message);
    if (!mpi.is_running) return call->fail(call, "MPI is not running: call tg_ranks_join() or MPI_Init() first");
    if (mpi.size == 1) {
        if (x->count) memcpy(result->data, x->data, (size_t)x->count * tg_dtype_size(x->dtype));
        return true;
    }
    int64_t own[] = {x->count, -x->count, x->dtype, -(int64_t)x->dtype}, most[TG_COUNT(own)];
    if (!reduce(&mpi, own, most, TG_COUNT(own), TG_I64, TG_MPI_MAX, &error))
        return call->fail(call, "%s", error.message);
    if (most[0] != -most[1])
        return call->fail(call, "one rank has %lld elements, and another %lld", (long long)-most[1],
                          (long long)most[0]);
    if (most[2] != -most[3]) return call->fail(call, "the ranks have different dtypes");
    int64_t reduction = call->integers[0];
    tg_mpi_constant op = reduction == TG_RANKS_MIN ? TG_MPI_MIN : reduction == TG_RANKS_MAX ? TG_MPI_MAX : TG_MPI_SUM;
    if (!reduce(&mpi, x->data, result->data, x->count, x->dtype, op, &error))
        return call->fail(call, "%s", error.message);
    if (reduction == TG_RANKS_MEAN) divide(result, mpi.size);
    return true;
}
