/* The square root, correctly rounded, also on cores that have no instruction for it. */
#include <math.h>

#include "codegen/math/math.h"
#include "codegen/math/real.h"

/* For a finite, positive double. Takes one bit more than the result has, which decides: a root is never a tie. */
static LLVMValueRef root_by_digits(tg_emitter *e, const LLVMValueRef *arguments) {
    enum { FRACTION_BITS = 52, BIAS = 1023, ROOT_BITS = FRACTION_BITS + 2 };
    tg_unpacked x = tg_real_unpack(e, arguments[0]);
    LLVMValueRef operands[] = {x.significand, LLVMConstNull(e->i1)};
    LLVMValueRef zeros = tg_emit_intrinsic(e, "llvm.ctlz", &e->i64, 1, operands, TG_COUNT(operands));
    LLVMValueRef subnormal_bits = tg_int_k(e, LLVMSub, zeros, 63 - FRACTION_BITS);
    LLVMValueRef exponent = tg_int_k(e, LLVMSub, tg_emit_sub(e, x.exponent, subnormal_bits), BIAS);
    LLVMValueRef shift = tg_emit_add(e, subnormal_bits, tg_int_k(e, LLVMAnd, exponent, 1));

    LLVMValueRef rest = tg_emit_variable(e, tg_emit_binary(e, LLVMShl, x.significand, shift));
    LLVMValueRef root = tg_emit_variable(e, tg_i64(e, 0));
    LLVMValueRef digit = tg_emit_variable(e, tg_i64(e, INT64_C(1) << (ROOT_BITS - 1)));
    tg_loop step = tg_emit_for(e, "digit", tg_i64(e, 0), tg_i64(e, ROOT_BITS), tg_i64(e, 1));
    {
        LLVMValueRef bit = tg_emit_get(e, digit), so_far = tg_emit_get(e, root);
        LLVMValueRef left = tg_int_k(e, LLVMShl, tg_emit_get(e, rest), 1);
        LLVMValueRef cost = tg_emit_add(e, tg_int_k(e, LLVMShl, so_far, 1), bit);
        LLVMValueRef fits = tg_emit_icmp(e, LLVMIntULE, cost, left);
        tg_emit_set(e, rest, tg_emit_select(e, fits, tg_emit_sub(e, left, cost), left));
        tg_emit_set(e, root, tg_emit_select(e, fits, tg_emit_add(e, so_far, bit), so_far));
        tg_emit_set(e, digit, tg_int_k(e, LLVMLShr, bit, 1));
    }
    tg_emit_end_for(e, &step);

    /* The root's leading one adds itself to the exponent field. */
    LLVMValueRef rounded = tg_int_k(e, LLVMLShr, tg_int_k(e, LLVMAdd, tg_emit_get(e, root), 1), 1);
    LLVMValueRef field = tg_int_k(e, LLVMAdd, tg_int_k(e, LLVMAShr, exponent, 1), BIAS - 1);
    return tg_from_bits(e, tg_emit_add(e, tg_int_k(e, LLVMShl, field, FRACTION_BITS), rounded));
}

/* A float's root may go through a double's, which is wide enough that rounding twice does no harm. */
LLVMValueRef tg_math_sqrt(tg_emitter *e, LLVMValueRef x) {
    static const tg_slow_path by_digits = {"tg_long_sqrt", 1, root_by_digits};
    bool lacks_instruction = tg_is_f64(e, x) ? e->target->lacks_f64_sqrt : e->target->lacks_f32_sqrt;
    if (!lacks_instruction) return tg_emit_intrinsic1(e, "llvm.sqrt", x);
    LLVMValueRef special = tg_emit_select(e, tg_fcmp_k(e, LLVMRealOLT, x, 0), tg_real_like(e, x, NAN), x);
    LLVMValueRef positive = tg_fcmp_k(e, LLVMRealOGT, x, 0);
    LLVMValueRef ordinary = tg_emit_binary(e, LLVMAnd, positive, tg_fcmp_k(e, LLVMRealOLT, x, INFINITY));
    return tg_redo_lanes(e, special, ordinary, &by_digits, &x);
}
