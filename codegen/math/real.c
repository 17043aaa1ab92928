#include "codegen/math/real.h"

LLVMValueRef tg_power_of_two(tg_emitter *e, LLVMValueRef biased) {
    return tg_from_bits(e, tg_int_k(e, LLVMShl, biased, tg_element_type_of(biased) == e->i64 ? 52 : 23));
}

tg_unpacked tg_real_unpack(tg_emitter *e, LLVMValueRef x) {
    LLVMValueRef bits = tg_to_bits(e, x);
    LLVMValueRef exponent = tg_emit_max(e, tg_int_k(e, LLVMLShr, bits, 52), tg_i64(e, 1));
    /* What is left of the exponent field is the leading one, or nothing for a subnormal. */
    LLVMValueRef significand = tg_emit_sub(e, bits, tg_int_k(e, LLVMShl, tg_int_k(e, LLVMSub, exponent, 1), 52));
    return (tg_unpacked){significand, exponent};
}

LLVMValueRef tg_horner(tg_emitter *e, tg_polynomial p, LLVMValueRef x) {
    LLVMValueRef sum = tg_real_like(e, x, p.coefficients[p.count - 1]);
    for (int i = p.count - 2; i >= 0; i--) sum = tg_emit_mul_add(e, sum, x, tg_real_like(e, x, p.coefficients[i]));
    return sum;
}

tg_pair tg_real_split(tg_emitter *e, LLVMValueRef x) {
    LLVMValueRef high = tg_from_bits(e, tg_int_k(e, LLVMAnd, tg_to_bits(e, x), -(INT64_C(1) << 27)));
    return (tg_pair){high, tg_emit_sub(e, x, high)};
}

tg_pair tg_pair_sum(tg_emitter *e, LLVMValueRef x, LLVMValueRef y) {
    LLVMValueRef high = tg_emit_add(e, x, y);
    return (tg_pair){high, tg_emit_add(e, tg_emit_sub(e, x, high), y)};
}

tg_pair tg_pair_product(tg_emitter *e, LLVMValueRef x, LLVMValueRef y) {
    LLVMValueRef high = tg_emit_mul(e, x, y), low = tg_fneg(e, high);
    if (e->target->has_fma) return (tg_pair){high, tg_emit_mul_add(e, x, y, low)};
    tg_pair a = tg_real_split(e, x), b = tg_real_split(e, y);
    low = tg_emit_mul_add(e, a.high, b.high, low);
    low = tg_emit_mul_add(e, a.high, b.low, low);
    low = tg_emit_mul_add(e, a.low, b.high, low);
    return (tg_pair){high, tg_emit_mul_add(e, a.low, b.low, low)};
}

LLVMValueRef tg_real_widen(tg_emitter *e, LLVMValueRef x) {
    return LLVMBuildFPCast(e->builder, x, tg_with_lanes(e->f64, tg_lanes_of(x)), "");
}

LLVMValueRef tg_real_narrow_like(tg_emitter *e, LLVMValueRef like, LLVMValueRef x) {
    return LLVMBuildFPCast(e->builder, x, tg_with_lanes(tg_element_type_of(like), tg_lanes_of(x)), "");
}

static LLVMValueRef slow_function(tg_emitter *e, const tg_slow_path *path) {
    LLVMValueRef function = LLVMGetNamedFunction(e->module, path->name);
    if (function) return function;
    LLVMBasicBlockRef caller = LLVMGetInsertBlock(e->builder);
    function = tg_emit_function(e, path->name, e->f64, (LLVMTypeRef[]){e->f64, e->f64}, path->argument_count);
    tg_add_attribute(e, function, LLVMAttributeFunctionIndex, "cold");
    LLVMValueRef parameters[2];
    LLVMGetParams(function, parameters);
    LLVMValueRef result = path->emit(e, parameters);
    LLVMBuildRet(e->builder, result);
    LLVMPositionBuilderAtEnd(e->builder, caller);
    return function;
}

static LLVMValueRef lane_at(tg_emitter *e, LLVMValueRef x, LLVMValueRef lane) {
    return tg_lanes_of(x) ? LLVMBuildExtractElement(e->builder, x, lane, "") : x;
}

static LLVMValueRef call_for_lane(tg_emitter *e, const tg_slow_path *path, const LLVMValueRef *arguments,
                                  LLVMValueRef lane) {
    LLVMValueRef scalars[2];
    for (int i = 0; i < path->argument_count; i++) scalars[i] = tg_real_widen(e, lane_at(e, arguments[i], lane));
    return tg_emit_call(e, slow_function(e, path), scalars, path->argument_count);
}

LLVMValueRef tg_redo_lanes(tg_emitter *e, LLVMValueRef result, LLVMValueRef rare, const tg_slow_path *path,
                           const LLVMValueRef *arguments) {
    int lanes = tg_lanes_of(result);
    LLVMValueRef variable = tg_emit_variable(e, result);
    tg_branch if_any = tg_emit_if(e, tg_emit_any(e, rare));
    LLVMValueRef flags = tg_emit_convert(e, LLVMSExt, rare, e->i32);
    tg_loop lane = tg_emit_for(e, "lane", tg_i64(e, 0), tg_i64(e, tg_max(lanes, 1)), tg_i64(e, 1));
    {
        tg_branch if_rare = tg_emit_if(e, tg_icmp_k(e, LLVMIntNE, lane_at(e, flags, lane.index), 0));
        LLVMValueRef value = tg_real_narrow_like(e, result, call_for_lane(e, path, arguments, lane.index));
        if (lanes) value = LLVMBuildInsertElement(e->builder, tg_emit_get(e, variable), value, lane.index, "");
        tg_emit_set(e, variable, value);
        tg_emit_end_if(e, &if_rare);
    }
    tg_emit_end_for(e, &lane);
    tg_emit_end_if(e, &if_any);
    return tg_emit_get(e, variable);
}
