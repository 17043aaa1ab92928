/* The vocabulary that the math functions are written in: floats of either width, their bits, and polynomials.
 * A helper whose name ends in _k takes its last operand as a C constant. */
#ifndef TG_CODEGEN_MATH_REAL_H
#define TG_CODEGEN_MATH_REAL_H

#include "codegen/llvm/emit.h"

static inline bool tg_is_f64(tg_emitter *e, LLVMValueRef x) { return tg_element_type_of(x) == e->f64; }
static inline int tg_fraction_bits(tg_emitter *e, LLVMValueRef x) { return tg_is_f64(e, x) ? 52 : 23; }
static inline int tg_exponent_bias(tg_emitter *e, LLVMValueRef x) { return tg_is_f64(e, x) ? 1023 : 127; }

static inline LLVMValueRef tg_to_bits(tg_emitter *e, LLVMValueRef x) {
    return tg_emit_convert(e, LLVMBitCast, x, tg_is_f64(e, x) ? e->i64 : e->i32);
}

static inline LLVMValueRef tg_from_bits(tg_emitter *e, LLVMValueRef bits) {
    return tg_emit_convert(e, LLVMBitCast, bits, tg_element_type_of(bits) == e->i64 ? e->f64 : e->f32);
}

static inline LLVMValueRef tg_int_k(tg_emitter *e, LLVMOpcode opcode, LLVMValueRef x, int64_t k) {
    return tg_emit_binary(e, opcode, x, tg_int_like(e, x, k));
}

static inline LLVMValueRef tg_real_k(tg_emitter *e, LLVMOpcode opcode, LLVMValueRef x, double k) {
    return tg_emit_binary(e, opcode, x, tg_real_like(e, x, k));
}

static inline LLVMValueRef tg_icmp_k(tg_emitter *e, LLVMIntPredicate predicate, LLVMValueRef x, int64_t k) {
    return tg_emit_icmp(e, predicate, x, tg_int_like(e, x, k));
}

static inline LLVMValueRef tg_fcmp_k(tg_emitter *e, LLVMRealPredicate predicate, LLVMValueRef x, double k) {
    return tg_emit_fcmp(e, predicate, x, tg_real_like(e, x, k));
}

/* z + x * k */
static inline LLVMValueRef tg_add_product_k(tg_emitter *e, LLVMValueRef z, LLVMValueRef x, double k) {
    return tg_emit_mul_add(e, x, tg_real_like(e, x, k), z);
}

static inline LLVMValueRef tg_real_is_nan(tg_emitter *e, LLVMValueRef x) { return tg_emit_fcmp(e, LLVMRealUNO, x, x); }
static inline LLVMValueRef tg_fneg(tg_emitter *e, LLVMValueRef x) { return LLVMBuildFNeg(e->builder, x, ""); }
static inline LLVMValueRef tg_fabs(tg_emitter *e, LLVMValueRef x) { return tg_emit_intrinsic1(e, "llvm.fabs", x); }

static inline LLVMValueRef tg_real_copysign(tg_emitter *e, LLVMValueRef magnitude, LLVMValueRef sign) {
    return tg_emit_intrinsic2(e, "llvm.copysign", magnitude, sign);
}

/* These three let a NaN through, and take one instruction per bound on x86. */
static inline LLVMValueRef tg_real_at_most(tg_emitter *e, LLVMValueRef x, double high) {
    return tg_emit_select(e, tg_fcmp_k(e, LLVMRealOGT, x, high), tg_real_like(e, x, high), x);
}

static inline LLVMValueRef tg_real_at_least(tg_emitter *e, LLVMValueRef x, double low) {
    return tg_emit_select(e, tg_fcmp_k(e, LLVMRealOLT, x, low), tg_real_like(e, x, low), x);
}

static inline LLVMValueRef tg_real_clamp(tg_emitter *e, LLVMValueRef x, double low, double high) {
    return tg_real_at_most(e, tg_real_at_least(e, x, low), high);
}

/* Adding this rounds a much smaller float to an integer, which the low bits of the sum then hold. */
static inline double tg_rounder(tg_emitter *e, LLVMValueRef x) { return tg_is_f64(e, x) ? 0x1.8p52 : 0x1.8p23; }

/* The float whose exponent field is the low bits of `biased`. */
LLVMValueRef tg_power_of_two(tg_emitter *e, LLVMValueRef biased);

/* A finite, positive double as significand * 2^(exponent - 1075). */
typedef struct tg_unpacked {
    LLVMValueRef significand, exponent;
} tg_unpacked;

tg_unpacked tg_real_unpack(tg_emitter *e, LLVMValueRef x);

typedef struct tg_polynomial {
    const double *coefficients; /* lowest power first */
    int count;
} tg_polynomial;

#define TG_POLYNOMIAL(table) ((tg_polynomial){table, TG_COUNT(table)})
/* NAME_f32 or NAME_f64, as suits x. */
#define TG_POLYNOMIAL_FOR(e, x, name) (tg_is_f64(e, x) ? TG_POLYNOMIAL(name##_f64) : TG_POLYNOMIAL(name##_f32))

LLVMValueRef tg_horner(tg_emitter *e, tg_polynomial p, LLVMValueRef x);

/* The unevaluated sum of two doubles, which has about twice the precision of one. */
typedef struct tg_pair {
    LLVMValueRef high, low;
} tg_pair;

/* The first 26 bits of a double, and the rest. */
tg_pair tg_real_split(tg_emitter *e, LLVMValueRef x);
/* Exact if |x| >= |y|, or if the sum is a double. */
tg_pair tg_pair_sum(tg_emitter *e, LLVMValueRef x, LLVMValueRef y);
tg_pair tg_pair_product(tg_emitter *e, LLVMValueRef x, LLVMValueRef y);

/* The slow way to compute a function of one or two scalar doubles. It is emitted once per module, under its name. */
typedef struct tg_slow_path {
    const char *name;
    int argument_count;
    LLVMValueRef (*emit)(tg_emitter *e, const LLVMValueRef *arguments);
} tg_slow_path;

/* `result`, with the lanes where `rare` holds recomputed one by one. No lane's value depends on another's. */
LLVMValueRef tg_redo_lanes(tg_emitter *e, LLVMValueRef result, LLVMValueRef rare, const tg_slow_path *path,
                           const LLVMValueRef *arguments);

/* To and from double, where x is not of that type already. */
LLVMValueRef tg_real_widen(tg_emitter *e, LLVMValueRef x);
LLVMValueRef tg_real_narrow_like(tg_emitter *e, LLVMValueRef like, LLVMValueRef x);

#endif
