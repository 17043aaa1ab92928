/* The host program: one native function that checks sizes, obtains memory and launches kernels. A back end supplies
 * only what depends on where the kernels run. */
#ifndef TG_CODEGEN_HOST_HOST_H
#define TG_CODEGEN_HOST_HOST_H

#include "codegen/emit/point.h"
#include "codegen/host/words.h"

#define TG_ENTRY_NAME "tengra_entry"

typedef struct tg_host tg_host;

typedef struct tg_backend {
    void (*launch)(tg_host *host, const tg_launch *launch);
    /* One element of what kernels have written. */
    LLVMValueRef (*read)(tg_host *host, LLVMTypeRef element, LLVMValueRef address);
} tg_backend;

struct tg_host {
    tg_emitter *e;
    tg_sizes *sizes;
    const tg_kernels *kernels;
    const tg_backend *backend;
    TG_LIST(tg_tensor *) constants; /* the program's, in the order that the code expects */
    tg_map derived_constants;       /* for the back end to remember what it has made of constants */

    LLVMValueRef call;
    LLVMBasicBlockRef failed;
    struct tg_host_scope *scope;
    tg_frame frame;
    tg_map constant_numbers;
    LLVMValueRef words;
    int word_count;
};

/* Adds TG_ENTRY_NAME, a tg_entry_fn, to the emitter's module. The stage's memory has been planned. */
tg_host *tg_emit_host(tg_emitter *e, const tg_kernels *kernels, const tg_stage *stage, const tg_backend *backend);

/* ---- For back ends ---- */

LLVMValueRef tg_host_size(tg_host *host, tg_size size);
/* Of a value that the current stage has in memory. */
LLVMValueRef tg_host_address(tg_host *host, const tg_node *node);
LLVMValueRef tg_host_constant(tg_host *host, tg_tensor *tensor);
/* Stack memory for the arguments of one call. */
LLVMValueRef tg_host_words(tg_host *host, int count);
/* Ends the program, as failed, if a service's result is 0 or NULL. */
void tg_host_proceed_if(tg_host *host, LLVMValueRef result);

#endif
