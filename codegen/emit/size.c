/* Sizes and indices as i64 arithmetic. */
#include "codegen/emit/point.h"

static LLVMValueRef emit(tg_point *point, tg_size size, bool per_lane);

static LLVMValueRef arithmetic(const tg_frame *frame, LLVMOpcode opcode, LLVMValueRef x, LLVMValueRef y) {
    tg_emitter *e = frame->e;
    if (!frame->overflow) return tg_emit_binary(e, opcode, x, y);
    LLVMValueRef pair =
        tg_emit_intrinsic2(e, opcode == LLVMAdd ? "llvm.sadd.with.overflow" : "llvm.smul.with.overflow", x, y);
    LLVMValueRef overflowed = LLVMBuildExtractValue(e->builder, pair, 1, "");
    tg_emit_set(e, frame->overflow, tg_emit_binary(e, LLVMOr, tg_emit_get(e, frame->overflow), overflowed));
    return LLVMBuildExtractValue(e->builder, pair, 0, "");
}

/* Adds the terms of the outer loops first, so that each partial sum can leave the loops that it does not depend on. */
static LLVMValueRef emit_sum(tg_point *point, tg_size sum, bool per_lane) {
    tg_emitter *e = point->frame->e;
    LLVMValueRef total = sum->value ? tg_i64(e, sum->value) : NULL;
    for (int loops = 0; loops <= TG_MAX_AXES; loops++)
        for (int i = 0; i < sum->count; i++) {
            tg_axis_set axes = sum->args[i]->axes;
            if ((axes ? 64 - __builtin_clzll(axes) : 0) != loops) continue;
            LLVMValueRef term = emit(point, sum->args[i], per_lane);
            if (sum->scales[i] != 1) term = arithmetic(point->frame, LLVMMul, term, tg_i64(e, sum->scales[i]));
            total = total ? arithmetic(point->frame, LLVMAdd, total, term) : term;
        }
    return total;
}

static LLVMValueRef emit_product(tg_point *point, tg_size product, bool per_lane) {
    LLVMValueRef total = NULL;
    for (int varying = 0; varying < 2; varying++)
        for (int i = 0; i < product->count; i++) {
            if ((product->args[i]->axes != 0) != varying) continue;
            LLVMValueRef factor = emit(point, product->args[i], per_lane);
            total = total ? arithmetic(point->frame, LLVMMul, total, factor) : factor;
        }
    return total;
}

static LLVMValueRef emit_floor_div(tg_emitter *e, tg_size size, LLVMValueRef x, LLVMValueRef y) {
    LLVMValueRef zero = tg_i64(e, 0), one = tg_i64(e, 1);
    if (size->args[0]->lowest >= 0 && size->args[1]->lowest > 0) return tg_emit_binary(e, LLVMUDiv, x, y);

    /* Dividing by 0 would trap, and so could dividing by -1. For those two, the answer is x * y. */
    LLVMValueRef special = tg_emit_icmp(e, LLVMIntULE, tg_emit_add(e, y, one), one);
    LLVMValueRef divisor = tg_emit_select(e, special, one, y);
    LLVMValueRef quotient = tg_emit_binary(e, LLVMSDiv, x, divisor);
    LLVMValueRef inexact = tg_emit_icmp(e, LLVMIntNE, tg_emit_mul(e, quotient, divisor), x);
    LLVMValueRef negative = tg_emit_icmp(e, LLVMIntSLT, tg_emit_binary(e, LLVMXor, x, divisor), zero);
    LLVMValueRef rounded_up = tg_emit_convert(e, LLVMZExt, tg_emit_binary(e, LLVMAnd, inexact, negative), e->i64);
    return tg_emit_select(e, special, tg_emit_mul(e, x, y), tg_emit_sub(e, quotient, rounded_up));
}

static LLVMValueRef emit_broadcast(tg_point *point, tg_size size) {
    tg_emitter *e = point->frame->e;
    LLVMValueRef result = emit(point, size->args[0], false);
    for (int i = 1; i < size->count; i++) {
        LLVMValueRef next = emit(point, size->args[i], false);
        result = tg_emit_select(e, tg_emit_icmp(e, LLVMIntEQ, result, tg_i64(e, 1)), next, result);
    }
    return result;
}

static LLVMValueRef emit_afresh(tg_point *point, tg_size size, bool per_lane) {
    tg_emitter *e = point->frame->e;
    LLVMValueRef args[3] = {0};
    if (size->kind >= TG_SIZE_DIV && size->kind <= TG_SIZE_SELECT)
        for (int i = 0; i < size->count; i++) args[i] = emit(point, size->args[i], per_lane);
    switch (size->kind) {
    case TG_SIZE_CONSTANT: return tg_i64(e, size->value);
    case TG_SIZE_SUM: return emit_sum(point, size, per_lane);
    case TG_SIZE_PRODUCT: return emit_product(point, size, per_lane);
    case TG_SIZE_SYMBOL: return point->frame->symbols[size->value];
    case TG_SIZE_AXIS:
        if (!per_lane) return point->axes[size->value];
        return tg_emit_add(e, point->axes[size->value], tg_lane_numbers(e->i64, 0, point->lanes));
    case TG_SIZE_LOADED: return tg_emit_expr(point, size->source);
    case TG_SIZE_DIV: return emit_floor_div(e, size, args[0], args[1]);
    case TG_SIZE_MIN: return tg_emit_min(e, args[0], args[1]);
    case TG_SIZE_MAX: return tg_emit_max(e, args[0], args[1]);
    case TG_SIZE_SELECT: return tg_emit_select(e, tg_emit_icmp(e, LLVMIntEQ, args[0], tg_i64(e, 0)), args[1], args[2]);
    case TG_SIZE_BROADCAST: return emit_broadcast(point, size);
    }
    __builtin_unreachable();
}

static LLVMValueRef emit(tg_point *point, tg_size size, bool per_lane) {
    per_lane &= tg_varies_along(size->axes, point->lane_axis);
    LLVMValueRef known = tg_point_find(point, size, per_lane);
    return known ? known : tg_point_remember(point, size, per_lane, emit_afresh(point, size, per_lane));
}

LLVMValueRef tg_emit_size(tg_point *point, tg_size size) { return emit(point, size, false); }

LLVMValueRef tg_emit_size_lanes(tg_point *point, tg_size size) { return emit(point, size, true); }

LLVMValueRef tg_emit_is_broken(tg_point *point, const tg_node *require) {
    tg_emitter *e = point->frame->e;
    LLVMValueRef left = tg_emit_size(point, require->sizes[0]), right = tg_emit_size(point, require->sizes[1]);
    LLVMValueRef broken = tg_emit_icmp(e, require->ints[0] == TG_AT_MOST ? LLVMIntSGT : LLVMIntNE, left, right);
    if (require->ints[0] != TG_BROADCASTS_TO) return broken;
    return tg_emit_binary(e, LLVMAnd, broken, tg_emit_icmp(e, LLVMIntNE, left, tg_i64(e, 1)));
}
