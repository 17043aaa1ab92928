/* A thin layer over LLVM's IR builder. It returns plain LLVM values, so the raw API stays within reach.
 * A "value" is a scalar or a vector; where two meet, the scalar is splatted. */
#ifndef TG_CODEGEN_LLVM_EMIT_H
#define TG_CODEGEN_LLVM_EMIT_H

#include <llvm-c/Core.h>

#include "codegen/llvm/target.h"

/* One LLVM module under construction, in a context of its own. */
typedef struct tg_emitter {
    tg_arena *arena;
    const tg_target *target;
    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMBuilderRef builder;
    LLVMTypeRef i1, i8, i16, i32, i64, f32, f64, pointer, none;
    uint32_t used_services;    /* a bit for each word of tg_services that the code calls */
    LLVMValueRef block_number; /* on a GPU, what stands for the block's own number, if anything does */
    char diagnostic[256];      /* the first error that LLVM reported through its handler */
} tg_emitter;

/* The arena owns it. */
tg_emitter *tg_emitter_create(tg_arena *arena, const tg_target *target);

/* ---- Functions ---- */

/* Adds an internal function and moves the builder to its start. */
LLVMValueRef tg_emit_function(tg_emitter *e, const char *name, LLVMTypeRef result, LLVMTypeRef *parameters, int count);
LLVMValueRef tg_current_function(tg_emitter *e);
/* `index` is LLVM's: LLVMAttributeFunctionIndex, or 1 for the first parameter. */
void tg_add_attribute(tg_emitter *e, LLVMValueRef function, LLVMAttributeIndex index, const char *name);
LLVMValueRef tg_emit_call(tg_emitter *e, LLVMValueRef function, LLVMValueRef *arguments, int count);
LLVMValueRef tg_emit_intrinsic(tg_emitter *e, const char *name, LLVMTypeRef *overloads, int overload_count,
                               LLVMValueRef *arguments, int count);
/* For a machine's own, whose element types differ between LLVM's versions. Overwrites `arguments`. */
LLVMValueRef tg_emit_intrinsic_on_bits(tg_emitter *e, const char *name, LLVMValueRef *arguments, int count);
/* An intrinsic that is overloaded on the one type of its operands, such as llvm.fabs or llvm.smin. */
LLVMValueRef tg_emit_intrinsic1(tg_emitter *e, const char *name, LLVMValueRef x);
LLVMValueRef tg_emit_intrinsic2(tg_emitter *e, const char *name, LLVMValueRef x, LLVMValueRef y);
/* Inline assembly whose result follows from its operands alone. */
LLVMValueRef tg_emit_pure_assembly(tg_emitter *e, LLVMTypeRef result, const char *text, const char *constraints,
                                   LLVMValueRef *arguments, int count);

/* ---- Values ---- */

/* 0 for a scalar. */
int tg_lanes_of(LLVMValueRef value);
LLVMTypeRef tg_element_type_of(LLVMValueRef value);
/* `element`, or a vector of it if `lanes` is not 0. */
LLVMTypeRef tg_with_lanes(LLVMTypeRef element, int lanes);
/* Returns a vector, or any value if `lanes` is 0, unchanged. */
LLVMValueRef tg_emit_splat(tg_emitter *e, LLVMValueRef value, int lanes);
/* Splats the scalars among `values` if any is a vector, and returns the lanes that they then share. */
int tg_emit_same_lanes(tg_emitter *e, LLVMValueRef *values, int count);

LLVMValueRef tg_i64(tg_emitter *e, int64_t value);
LLVMValueRef tg_i32(tg_emitter *e, int value);
/* Constants with the type of `like`. */
LLVMValueRef tg_int_like(tg_emitter *e, LLVMValueRef like, int64_t value);
LLVMValueRef tg_real_like(tg_emitter *e, LLVMValueRef like, double value);
/* The vector first, first + 1, ... */
LLVMValueRef tg_lane_numbers(LLVMTypeRef element, int first, int lanes);

LLVMValueRef tg_emit_binary(tg_emitter *e, LLVMOpcode opcode, LLVMValueRef x, LLVMValueRef y);
/* These three take integers or floats. */
LLVMValueRef tg_emit_add(tg_emitter *e, LLVMValueRef x, LLVMValueRef y);
LLVMValueRef tg_emit_sub(tg_emitter *e, LLVMValueRef x, LLVMValueRef y);
LLVMValueRef tg_emit_mul(tg_emitter *e, LLVMValueRef x, LLVMValueRef y);
/* x * y + z. Floats round once if the target has FMA, and twice if not. */
LLVMValueRef tg_emit_mul_add(tg_emitter *e, LLVMValueRef x, LLVMValueRef y, LLVMValueRef z);
LLVMValueRef tg_emit_icmp(tg_emitter *e, LLVMIntPredicate predicate, LLVMValueRef x, LLVMValueRef y);
LLVMValueRef tg_emit_fcmp(tg_emitter *e, LLVMRealPredicate predicate, LLVMValueRef x, LLVMValueRef y);
LLVMValueRef tg_emit_select(tg_emitter *e, LLVMValueRef condition, LLVMValueRef x, LLVMValueRef y);
/* Converts each element, keeping the lanes. */
LLVMValueRef tg_emit_convert(tg_emitter *e, LLVMOpcode opcode, LLVMValueRef x, LLVMTypeRef element);
/* Lanes [first, first + count) of a vector. */
LLVMValueRef tg_emit_lanes(tg_emitter *e, LLVMValueRef vector, int first, int count);
/* As many lanes as `x` has. A source counts through the lanes of `x`, and then through those of `y`. */
LLVMValueRef tg_emit_shuffle(tg_emitter *e, LLVMValueRef x, LLVMValueRef y, const int *sources);
/* True if any lane is. */
LLVMValueRef tg_emit_any(tg_emitter *e, LLVMValueRef condition);

/* Signed arithmetic for counts and indices. Division expects x >= 0 and y > 0. */
LLVMValueRef tg_emit_min(tg_emitter *e, LLVMValueRef x, LLVMValueRef y);
LLVMValueRef tg_emit_max(tg_emitter *e, LLVMValueRef x, LLVMValueRef y);
LLVMValueRef tg_emit_ceil_div(tg_emitter *e, LLVMValueRef x, LLVMValueRef y);
/* The least n for which 1 << n is at least x. */
LLVMValueRef tg_emit_ceil_log2(tg_emitter *e, LLVMValueRef x);

/* ---- Memory ---- */

/* base + index elements. The index may be a vector, and the result need not point into anything. */
LLVMValueRef tg_emit_address(tg_emitter *e, LLVMTypeRef element, LLVMValueRef base, LLVMValueRef index);
/* Consecutive elements, or one from each of a vector of addresses. They need only be aligned as elements. Lanes that
 * `mask` switches off touch no memory and load 0; NULL switches none off. */
LLVMValueRef tg_emit_load(tg_emitter *e, LLVMTypeRef element, int lanes, LLVMValueRef address, LLVMValueRef mask);
void tg_emit_store(tg_emitter *e, LLVMValueRef value, LLVMValueRef address, LLVMValueRef mask);
void tg_emit_prefetch(tg_emitter *e, LLVMValueRef address);
/* Leaves the nearest cache alone. */
void tg_emit_prefetch_for_later(tg_emitter *e, LLVMValueRef address);

/* Stack memory, set aside on entry to the function. */
LLVMValueRef tg_emit_alloca(tg_emitter *e, LLVMTypeRef type);
/* A mutable variable, which LLVM turns into registers. */
LLVMValueRef tg_emit_variable(tg_emitter *e, LLVMValueRef initial);
LLVMValueRef tg_emit_get(tg_emitter *e, LLVMValueRef variable);
void tg_emit_set(tg_emitter *e, LLVMValueRef variable, LLVMValueRef value);

/* ---- Control ---- */

LLVMBasicBlockRef tg_add_block(tg_emitter *e, const char *name);

/* for (index = begin; index < end; index += step), already rotated. */
typedef struct tg_loop {
    LLVMValueRef index, end, step;
    LLVMBasicBlockRef body, exit;
} tg_loop;

tg_loop tg_emit_for(tg_emitter *e, const char *name, LLVMValueRef begin, LLVMValueRef end, LLVMValueRef step);
void tg_emit_end_for(tg_emitter *e, const tg_loop *loop);

/* do { ... } while (condition); */
LLVMBasicBlockRef tg_emit_do(tg_emitter *e, const char *name);
void tg_emit_while(tg_emitter *e, LLVMBasicBlockRef body, LLVMValueRef condition);

typedef struct tg_branch {
    LLVMBasicBlockRef otherwise, join;
} tg_branch;

tg_branch tg_emit_if(tg_emitter *e, LLVMValueRef condition);
void tg_emit_else(tg_emitter *e, tg_branch *branch);
void tg_emit_end_if(tg_emitter *e, const tg_branch *branch);

#endif
