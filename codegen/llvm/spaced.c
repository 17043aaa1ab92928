#include "codegen/llvm/spaced.h"

enum { MOST_LANES = 64, NARROWEST_MASKED_BYTES = 32 };

bool tg_loads_spaced(const tg_target *target, int lanes, int64_t spacing, bool masked) {
    return spacing > 1 && spacing <= TG_MOST_SPACING && lanes >= spacing && lanes <= MOST_LANES && !target->sm &&
           !target->is_scalar && (!masked || target->vector_bytes >= NARROWEST_MASKED_BYTES);
}

/* The last piece is moved back, so that it ends with the last element. */
LLVMValueRef tg_emit_spaced_load(tg_emitter *e, LLVMTypeRef element, int lanes, int spacing, LLVMValueRef address,
                                 LLVMValueRef mask) {
    LLVMValueRef result = LLVMGetPoison(tg_with_lanes(element, lanes));
    int wanted[MOST_LANES], taken[MOST_LANES];
    for (int piece = 0; piece < spacing; piece++) {
        int start = piece < spacing - 1 ? piece * lanes : (spacing - 1) * (lanes - 1);
        for (int i = 0; i < lanes; i++) {
            int place = i * spacing - start;
            wanted[i] = (start + i) % spacing ? lanes : (start + i) / spacing;
            taken[i] = place >= 0 && place < lanes ? lanes + place : i;
        }
        LLVMValueRef spread = mask ? tg_emit_shuffle(e, mask, LLVMConstNull(LLVMTypeOf(mask)), wanted) : NULL;
        LLVMValueRef first = tg_emit_address(e, element, address, tg_i64(e, start));
        result = tg_emit_shuffle(e, result, tg_emit_load(e, element, lanes, first, spread), taken);
    }
    return result;
}

void tg_emit_interleaved_store(tg_emitter *e, const LLVMValueRef *vectors, int count, LLVMValueRef address,
                               LLVMValueRef mask) {
    int lanes = tg_lanes_of(vectors[0]), sources[MOST_LANES];
    for (int start = 0; start < count * lanes; start += lanes) {
        LLVMValueRef piece = LLVMGetPoison(LLVMTypeOf(vectors[0]));
        for (int v = 0; v < count; v++) {
            for (int i = 0; i < lanes; i++) sources[i] = (start + i) % count == v ? lanes + (start + i) / count : i;
            piece = tg_emit_shuffle(e, piece, vectors[v], sources);
        }
        for (int i = 0; i < lanes; i++) sources[i] = (start + i) / count;
        LLVMValueRef first = tg_emit_address(e, tg_element_type_of(piece), address, tg_i64(e, start));
        tg_emit_store(e, piece, first, mask ? tg_emit_shuffle(e, mask, mask, sources) : NULL);
    }
}
