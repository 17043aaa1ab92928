#include "runtime/routines/mpi.h"

#include "runtime/libc.h"

typedef struct tg_mpi_flavour {
    const char *name, *size_variable, *libraries[2];
    bool has_symbols; /* for its constants, in place of numbers */
} tg_mpi_flavour;

static const tg_mpi_flavour flavours[] = {
    {"Open MPI", "OMPI_COMM_WORLD_SIZE", {"libmpi.so.40", "libmpi.so.20"}, true},
    {"MPICH", "PMI_SIZE", {"libmpich.so.12", "libmpi.so.12"}, false},
};

static const struct {
    tg_mpi_handle number;
    const char *symbol;
} constants[TG_MPI_CONSTANT_COUNT] = {
    [TG_MPI_COMM_WORLD] = {0x44000000, "ompi_mpi_comm_world"},
    [TG_MPI_ERRORS_RETURN] = {0x54000001, "ompi_mpi_errors_return"},
    [TG_MPI_BYTE] = {0x4c00010d, "ompi_mpi_byte"},
    [TG_MPI_FLOAT] = {0x4c00040a, "ompi_mpi_float"},
    [TG_MPI_DOUBLE] = {0x4c00080b, "ompi_mpi_double"},
    [TG_MPI_INT64] = {0x4c00083a, "ompi_mpi_int64_t"},
    [TG_MPI_UINT64] = {0x4c00083e, "ompi_mpi_uint64_t"},
    [TG_MPI_SUM] = {0x58000003, "ompi_mpi_op_sum"},
    [TG_MPI_MIN] = {0x58000002, "ompi_mpi_op_min"},
    [TG_MPI_MAX] = {0x58000001, "ompi_mpi_op_max"},
};

static const struct {
    const char *name;
    size_t offset;
} functions[] = {
    {"MPI_Init_thread", offsetof(tg_mpi, init_thread)},
    {"MPI_Initialized", offsetof(tg_mpi, initialized)},
    {"MPI_Finalized", offsetof(tg_mpi, finalized)},
    {"MPI_Finalize", offsetof(tg_mpi, finalize)},
    {"MPI_Comm_size", offsetof(tg_mpi, comm_size)},
    {"MPI_Comm_rank", offsetof(tg_mpi, comm_rank)},
    {"MPI_Comm_set_errhandler", offsetof(tg_mpi, comm_set_errhandler)},
    {"MPI_Allreduce", offsetof(tg_mpi, allreduce)},
    {"MPI_Bcast", offsetof(tg_mpi, bcast)},
    {"MPI_Error_string", offsetof(tg_mpi, error_string)},
};

static bool find_launcher(tg_mpi *mpi, tg_error *error) {
    for (int i = 0; i < TG_COUNT(flavours); i++) {
        const char *text = getenv(flavours[i].size_variable);
        if (!text) continue;
        char *end;
        long long size = strtoll(text, &end, 10);
        if (*end || size < 1 || size > INT32_MAX) {
            tg_error_set(error, TG_INVALID_ARGUMENT, "%s is \"%s\", which is no count of ranks",
                         flavours[i].size_variable, text);
            return false;
        }
        mpi->size = (int)size;
        mpi->flavour = size > 1 ? &flavours[i] : NULL;
        break;
    }
    return true;
}

static bool load(tg_mpi *mpi, tg_error *error) {
    const char *chosen = getenv("TENGRA_MPI_LIBRARY");
    for (int i = 0; !mpi->library && i < TG_COUNT(mpi->flavour->libraries); i++) /* its plugins need it global */
        mpi->library =
            dlopen(chosen && *chosen ? chosen : mpi->flavour->libraries[i], RTLD_NOW | RTLD_GLOBAL | RTLD_NODELETE);
    if (!mpi->library) {
        tg_error_set(error, TG_DEVICE_ERROR,
                     "%s started %d ranks, but its library does not load: %s. TENGRA_MPI_LIBRARY may give its path",
                     mpi->flavour->name, mpi->size, dlerror());
        return false;
    }
    const char *missing = NULL;
    for (int i = 0; i < TG_COUNT(functions); i++) {
        void *address = dlsym(mpi->library, functions[i].name);
        memcpy((char *)mpi + functions[i].offset, (const void *)&address, sizeof address);
        if (!address) missing = functions[i].name;
    }
    for (int i = 0; i < TG_MPI_CONSTANT_COUNT; i++) {
        /* A program that links Open MPI may hold the only true copy of a constant. */
        mpi->constants[i] =
            mpi->flavour->has_symbols ? (uintptr_t)dlsym(NULL, constants[i].symbol) : constants[i].number;
        if (!mpi->constants[i]) missing = constants[i].symbol;
    }
    if (!mpi->flavour->has_symbols && dlsym(mpi->library, constants[TG_MPI_COMM_WORLD].symbol)) missing = "MPICH's ABI";
    dlclose(mpi->library);
    if (!missing) return true;
    tg_error_set(error, TG_DEVICE_ERROR, "%s started the ranks, but the MPI library lacks %s", mpi->flavour->name,
                 missing);
    return false;
}

bool tg_mpi_check(const tg_mpi *mpi, int code, tg_error *error) {
    if (code == 0) return true;
    char text[1024] = "";
    mpi->error_string(code, text, &(int){0});
    tg_error_set(error, TG_DEVICE_ERROR, "MPI failed: %s", text);
    return false;
}

bool tg_mpi_open(tg_mpi *out_mpi, tg_error *error) {
    tg_mpi *mpi = out_mpi;
    *mpi = (tg_mpi){.is_running = true, .size = 1};
    if (!find_launcher(mpi, error)) return false;
    if (!mpi->flavour) return true;
    if (!load(mpi, error)) return false;
    int has_started = 0, has_ended = 0, size = 0;
    mpi->initialized(&has_started);
    mpi->finalized(&has_ended);
    if (has_ended) {
        tg_error_set(error, TG_DEVICE_ERROR, "MPI has been finalized");
        return false;
    }
    mpi->is_running = has_started;
    if (!has_started) return true;
    tg_mpi_handle world = mpi->constants[TG_MPI_COMM_WORLD];
    if (!tg_mpi_check(mpi, mpi->comm_size(world, &size), error) ||
        !tg_mpi_check(mpi, mpi->comm_rank(world, &mpi->rank), error))
        return false;
    if (size == mpi->size) return true;
    tg_error_set(error, TG_DEVICE_ERROR,
                 "the launcher started %d ranks (%s), but MPI_Comm_size is %d: use the "
                 "mpirun that belongs to the MPI library",
                 mpi->size, mpi->flavour->size_variable, size);
    return false;
}
