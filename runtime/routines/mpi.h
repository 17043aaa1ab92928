/* MPI, loaded at run time with no header. MPICH and Open MPI differ in ABI, so the launcher's environment chooses the
 * library. What is running belongs to MPI: each use looks it up anew, and nothing is kept here. */
#ifndef TG_RUNTIME_ROUTINES_MPI_H
#define TG_RUNTIME_ROUTINES_MPI_H

#include "runtime/support.h"

/* An int in MPICH, and an address in Open MPI. A register passes either. */
typedef uintptr_t tg_mpi_handle;

typedef enum tg_mpi_constant {
    TG_MPI_COMM_WORLD,
    TG_MPI_ERRORS_RETURN,
    TG_MPI_BYTE,
    TG_MPI_FLOAT,
    TG_MPI_DOUBLE,
    TG_MPI_INT64,
    TG_MPI_UINT64,
    TG_MPI_SUM,
    TG_MPI_MIN,
    TG_MPI_MAX,
    TG_MPI_CONSTANT_COUNT
} tg_mpi_constant;

/* MPI counts in ints, so more elements than this go in several calls. */
enum { TG_MPI_MOST_ELEMENTS = 1 << 27 };

typedef struct tg_mpi {
    const struct tg_mpi_flavour *flavour; /* NULL for a process on its own, which has no library */
    void *library;
    bool is_running;
    int rank, size;
    tg_mpi_handle constants[TG_MPI_CONSTANT_COUNT];
    /* Each returns 0 on success. */
    int (*init_thread)(int *argc, char ***argv, int required, int *out_provided);
    int (*initialized)(int *out_flag), (*finalized)(int *out_flag), (*finalize)(void);
    int (*comm_size)(tg_mpi_handle comm, int *out_size), (*comm_rank)(tg_mpi_handle comm, int *out_rank);
    int (*comm_set_errhandler)(tg_mpi_handle comm, tg_mpi_handle handler);
    int (*allreduce)(const void *from, void *to, int count, tg_mpi_handle type, tg_mpi_handle op, tg_mpi_handle comm);
    int (*bcast)(void *data, int count, tg_mpi_handle type, int root, tg_mpi_handle comm);
    int (*error_string)(int code, char *out_text, int *out_length);
} tg_mpi;

/* Loads the library, for good. If MPI is running, fills in the rank and checks the size against the launcher's. */
bool tg_mpi_open(tg_mpi *out_mpi, tg_error *error);
/* Whether a call's `code` means success. */
bool tg_mpi_check(const tg_mpi *mpi, int code, tg_error *error);

typedef enum tg_rank_reduction { TG_RANKS_SUM, TG_RANKS_MEAN, TG_RANKS_MIN, TG_RANKS_MAX } tg_rank_reduction;

#endif
