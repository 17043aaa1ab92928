/* PTX, decoded once into a form that is quick to run.
 * Every operand is a place in a warp's register file: immediates, addresses of variables and special registers too.
 * A register holds 32 lanes of uint64_t, or of uint32_t for any narrower type, whose extra bits mean nothing. */
#ifndef TG_TESTS_CUDA_STANDIN_PTX_H
#define TG_TESTS_CUDA_STANDIN_PTX_H

#include "tests/cuda_standin/memory.h"

enum { WARP = 32, MAX_OPERANDS = 14, MAX_PARAMETER_BYTES = 4096, DEFAULT_SHARED_BYTES = 48 << 10 };
enum { WARPGROUP_WARPS = 4, MAX_ACCUMULATORS = 128, NARROW_REGISTER_BYTES = WARP * 4 };
/* Dynamic shared memory lies at the bottom of what a matrix descriptor can reach and static at the top, so that
 * running off either is caught. */
enum { SHARED_START = 1024, SHARED_END = 256 << 10 };

typedef uint32_t lanes; /* a set of a warp's lanes */
#define ALL_LANES UINT32_MAX

typedef enum { NO_KIND, PREDICATE, BITS, UNSIGNED, SIGNED, FLOAT, BRAIN_FLOAT, TENSOR_FLOAT } type_kind;
typedef struct {
    uint8_t kind, bits;
    bool paired; /* two 16-bit values in 32 bits */
} type;

typedef enum { GENERIC, GLOBAL, CONSTANT, SHARED, LOCAL, PARAMETER } state_space;
typedef enum { NEAREST_EVEN, TOWARD_ZERO, DOWNWARD, UPWARD, NEAREST_AWAY } rounding_mode;
/* An AWAIT may have to wait for an mbarrier. A POLL may read what another block is about to write. */
typedef enum { PLAIN, BRANCH, INDEXED_BRANCH, RETURN, EXIT, COLLECTIVE, BARRIER, AWAIT, POLL } control_flow;
/* How an access takes part in the memory model. A strong one is volatile, relaxed or more. */
enum { STRONG = 1, ACQUIRES = 2, RELEASES = 4, WITHIN_BLOCK = 8, NONCOHERENT = 16 };

typedef struct warp warp;
typedef struct instruction instruction;
typedef void handler(const instruction *i, warp *w, lanes active);
typedef uint64_t scalar_function(const instruction *i, const uint64_t *sources);

struct instruction {
    handler *run;
    uint32_t guard; /* a predicate, or 0 */
    uint8_t flow;
    bool guard_negated;
    uint8_t operand_count, width; /* width: the elements of a vector */
    uint32_t at[MAX_OPERANDS];    /* with vectors flattened */
    uint8_t bits[MAX_OPERANDS];
    uint16_t negated;       /* a bit for each operand written !p */
    uint32_t second_result; /* the q of p|q, or 0 */
    uint8_t result_count;   /* the first operands */
    bool copies;            /* it is a plain mov */
    uint8_t ordering;
    int32_t displacement[3], target, line;
    int32_t rank;               /* where lanes have parted, the lowest goes first */
    uint32_t first_accumulator; /* of a wgmma, among the kernel's */
    type type, source;
    uint8_t space, rounding, mode, combiner; /* the last two mean what the handler wants */
    bool flushes, saturates, has_members;    /* .ftz; .sat; the last operand is a member mask */
    scalar_function *scalar;
};

typedef struct {
    uint32_t offset, bytes;
} extent;

typedef enum {
    TID = 0,
    NTID = 3,
    CTAID = 6,
    NCTAID = 9,
    LANEID = 12,
    WARPID = 13,
    SPECIAL_COUNT = 14
} special_register;

typedef struct {
    char *name;
    instruction *code;
    extent *parameters;
    uint8_t *fresh_registers; /* poison and constants */
    uint32_t code_count, parameter_count, parameter_bytes, register_bytes, shared_bytes, local_bytes;
    uint32_t specials[SPECIAL_COUNT]; /* 0 if unused */
    uint32_t carry;
    uint32_t required_threads[3], max_threads; /* 0 if not stated */
    uint32_t min_blocks, max_registers;        /* likewise */
    uint32_t dynamic_shared_start, max_dynamic_shared_bytes;
    uint32_t *accumulators, accumulator_count; /* the places of those of every wgmma */
    bool has_barrier, has_warpgroups, polls;
    bool is_asynchronous; /* more than barriers of a whole warp or block orders its accesses */
} kernel;

typedef struct {
    kernel *kernels;
    allocation **variables;
    int kernel_count, variable_count;
} ptx_module;

/* On failure, writes the log. Either way the module must be destroyed. */
bool parse_module(ptx_module *m, const char *text, int device, int card_sm, char *log, size_t log_bytes);
void destroy_module(ptx_module *m);
void rank_instructions(kernel *k);

typedef struct {
    const kernel *kernel;
    uint32_t grid[3], block[3], dynamic_shared_bytes;
    uint8_t *parameters;
    int device;
    bool finds_races;
} launch;

/* A fault is described on stderr. */
result run_launch(const launch *l);

#endif
