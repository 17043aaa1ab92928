/* What the parts of the host program's emitter share. */
#ifndef TG_CODEGEN_HOST_SCOPE_H
#define TG_CODEGEN_HOST_SCOPE_H

#include "codegen/host/host.h"
#include "ir/fuse/plan.h"

/* Variables of the host program that follow a slot. A loop has two slots trade them, and so their memory. */
typedef struct tg_host_slot {
    LLVMValueRef number, memory, capacity_bytes;
} tg_host_slot;

/* A slot that only one stage's own kernels use, outside all loops, needs no variables. LLVM takes time for each
 * variable in proportion to the whole program. */
typedef struct tg_plain_slot {
    bool holds_results; /* of a branch, a loop or a routine, so it is not plain after all */
    LLVMValueRef memory;
} tg_plain_slot;

/* Where an inner stage writes one of its outputs. */
typedef struct tg_destination {
    const tg_host_slot *slot;
    bool is_reserved;
    LLVMValueRef memory; /* in place of a slot: an output of the stage around it */
} tg_destination;

/* The stage that is being emitted. */
typedef struct tg_host_scope {
    struct tg_host_scope *outer;
    const tg_stage *stage;
    tg_point point;
    LLVMValueRef *inputs, *outputs;     /* an output is NULL until its memory has been obtained */
    const tg_destination *destinations; /* NULL for the program's outputs */
    LLVMValueRef **loop_results;        /* by the loop's id */
    tg_plain_slot *plain_slots;         /* by index in the stage; NULL within a loop */
    tg_map read_shapes;                 /* by node: what tg_host_read_size() has read whole */
    bool is_committed;                  /* variables are being written in place */
    int required_until;                 /* the requirements before this one have been tested */
} tg_host_scope;

/* ---- host.c ---- */

/* Runs a stage, and stays in its scope, where its values and sizes can be read, until tg_host_leave(). */
void tg_host_enter(tg_host *host, const tg_stage *stage, LLVMValueRef *inputs, const tg_destination *destinations);
void tg_host_leave(tg_host *host);
/* A variable that is set once in a run, to a constant, wherever it is first needed. */
LLVMValueRef tg_host_variable(tg_host *host, LLVMValueRef initial);
/* An integer or bool, widened to i64. */
LLVMValueRef tg_host_read(tg_host *host, const tg_node *node, LLVMValueRef position);
/* The same for a step of the current stage. What may be a shape is read whole and once, since a GPU waits each time. */
LLVMValueRef tg_host_read_size(tg_host *host, const tg_node *node, int64_t position);
/* `leading` values come before the sizes in the message. */
void tg_host_fail(tg_host *host, const char *message, const LLVMValueRef *leading, int leading_count,
                  const tg_size *sizes, int size_count);
void tg_host_check_overflow(tg_host *host);
void tg_host_require(tg_host *host, const tg_node *node);

/* ---- memory.c ---- */

const tg_host_slot *tg_host_slot_of(tg_host *host, const tg_stage *stage, int index);
/* Leaves the slot with room for so many bytes, and with nothing of use in it. */
/* Of the current stage. */
LLVMValueRef tg_host_slot_memory(tg_host *host, int index);
void tg_host_reserve(tg_host *host, const tg_host_slot *slot, LLVMValueRef size_bytes);
void tg_host_trade(tg_host *host, const tg_host_slot *a, const tg_host_slot *b);
/* Obtains the memory of the values that are sized early: of the current stage, or of a stage and all within it. */
void tg_host_obtain_early(tg_host *host);
void tg_host_obtain_for_loop(tg_host *host, const tg_stage *body);
/* Obtains the memory of a value that a kernel is about to write, unless it has it. */
void tg_host_obtain(tg_host *host, const tg_node *node);

/* ---- check.c ---- */

void tg_host_check(tg_host *host, const tg_node *node);

/* ---- control.c ---- */

void tg_host_bind(tg_host *host, const tg_node *node);
void tg_host_cond(tg_host *host, const tg_step *step);
void tg_host_while(tg_host *host, const tg_step *step);

/* ---- counted_loop.c ---- */

void tg_host_counted_loop(tg_host *host, const tg_counted_loop *loop);

/* ---- call.c ---- */

/* Before any kernel is emitted, so that none takes a routine's name. */
void tg_host_declare_routines(tg_host *host, const tg_region *main);
void tg_host_call(tg_host *host, const tg_node *call);

/* ---- timing.c ---- */

/* These emit nothing unless the host has a recorder. The others take what the first gives. */
LLVMValueRef tg_host_start_timing(tg_host *host, bool is_launch);
void tg_host_record_run(tg_host *host, LLVMValueRef started);
void tg_host_record_launch(tg_host *host, LLVMValueRef started, const tg_group *group, const tg_launch *launch);
/* A launch whose amounts of work only the device knows. */
void tg_host_record_part(tg_host *host, LLVMValueRef started, const char *name, const tg_node *origin);
void tg_host_record_call(tg_host *host, LLVMValueRef started, const tg_node *call);

#endif
