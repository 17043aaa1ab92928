/* The host program: one native function that checks sizes, obtains memory and launches kernels. A back end supplies
 * only what depends on where the kernels run. */
#ifndef TG_CODEGEN_HOST_HOST_H
#define TG_CODEGEN_HOST_HOST_H

#include "codegen/emit/point.h"
#include "codegen/host/words.h"
#include "codegen/kernel/counted_loop.h"

#define TG_ENTRY_NAME "tengra_entry"

typedef struct tg_host tg_host;

/* A launcher's words are the arguments of its kernel, or of each link of its chain, and then this many that it may use
 * itself. */
enum { TG_SPARE_WORDS = 1 };

typedef struct tg_kernel_backend {
    /* Emits the kernel, and the body of its launcher, which returns whether the launch succeeded. */
    void (*emit_launcher)(tg_host *host, const tg_launch *launch, LLVMValueRef call, LLVMValueRef words);
    /* An integer that kernels have written, or a short array of them. */
    LLVMValueRef (*emit_read)(tg_host *host, LLVMTypeRef type, LLVMValueRef address);
    /* Copies bytes between places that kernels use. */
    void (*emit_copy)(tg_host *host, LLVMValueRef to, LLVMValueRef from, LLVMValueRef size_bytes);
    /* What to pass in place of a constant buffer, or NULL. The function itself may be NULL. */
    tg_tensor *(*repack)(tg_host *host, const tg_launch *launch, int buffer);
    /* The number of the kernel for tg_services.check_device. If this is NULL, each check is read at once. */
    int (*define_check_kernel)(tg_host *host);
    /* The number of the first of a counted loop's two kernels. If this is NULL, its rounds run one by one. */
    int (*define_loop_kernels)(tg_host *host, const tg_counted_loop *loop);
} tg_kernel_backend;

struct tg_host {
    tg_emitter *e;
    tg_sizes *sizes;
    const tg_kernels *kernels;
    const tg_kernel_backend *backend;
    struct tg_recorder *recorder;
    TG_LIST(tg_tensor *) constants; /* the program's, in the order that the code expects */
    tg_map repacked;                /* what weights.c has made of constants */

    LLVMValueRef call;
    LLVMBasicBlockRef setup, failed;
    int loop_depth;
    tg_map slots; /* by number in the program */
    struct tg_host_scope *scope;
    tg_frame frame;
    tg_map constant_numbers;
    LLVMValueRef words;
    int word_count;
};

/* Adds TG_ENTRY_NAME, a tg_entry_fn, to the emitter's module. The stage's memory has been planned. With a
 * recorder, it times its steps. */
tg_host *tg_emit_host(tg_emitter *e, const tg_kernels *kernels, const tg_stage *stage, const tg_kernel_backend *backend,
                      struct tg_recorder *recorder);
/* Once the module is optimised: keeps the time to generate a long host program in proportion to its length. */
void tg_ease_long_host(tg_emitter *e);

/* ---- For host/ and the back ends ---- */

void tg_host_launch(tg_host *host, const tg_launch *launch);
int tg_launch_argument_count(const tg_launch *launch);
tg_frame tg_read_kernel_frame(const tg_host *host, const tg_kernel *kernel, LLVMValueRef words);
LLVMValueRef tg_host_size(tg_host *host, tg_size size);
/* Of a value that the current stage has in memory. */
LLVMValueRef tg_host_address(tg_host *host, const tg_node *node);
LLVMValueRef tg_host_constant(tg_host *host, tg_tensor *tensor);
/* Stack memory for the arguments of one call. */
LLVMValueRef tg_host_words(tg_host *host, int count);
/* Ends the program, as failed, if a service's result is 0 or NULL. */
void tg_host_proceed_if(tg_host *host, LLVMValueRef result);

#endif
