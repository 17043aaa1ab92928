/* A vector holds whole blocks, with their words in the order of the stream. A round is then one widening
 * multiplication, one shuffle, one shift and two exclusive ors, and its result needs no transposing. */
#include "codegen/math/philox.h"

#include "codegen/math/real.h"
#include "ir/eval/philox.h"

enum { WORDS = TG_PHILOX_WORDS };

static LLVMValueRef *new_lanes(tg_emitter *e, int count) { return TG_NEW(e->arena, LLVMValueRef, count); }
static LLVMValueRef word(tg_emitter *e, uint32_t value) { return LLVMConstInt(e->i32, value, false); }

static LLVMValueRef shuffle(tg_emitter *e, LLVMValueRef x, LLVMValueRef y, LLVMValueRef *sources, int count) {
    return LLVMBuildShuffleVector(e->builder, x, y, LLVMConstVector(sources, (unsigned)count), "");
}

static LLVMValueRef as_words(tg_emitter *e, LLVMValueRef pairs) {
    return LLVMBuildBitCast(e->builder, pairs, tg_with_lanes(e->i32, 2 * tg_lanes_of(pairs)), "");
}

static LLVMValueRef as_pairs(tg_emitter *e, LLVMValueRef words) {
    return LLVMBuildBitCast(e->builder, words, tg_with_lanes(e->i64, tg_lanes_of(words) / 2), "");
}

/* Blocks that have `first` as their first pair of words, and `second` as the other. */
static LLVMValueRef interleave(tg_emitter *e, LLVMValueRef first, LLVMValueRef second, int blocks) {
    LLVMValueRef *sources = new_lanes(e, 2 * blocks);
    for (int i = 0; i < 2 * blocks; i++) sources[i] = word(e, (uint32_t)(i / 2 + i % 2 * blocks));
    first = tg_emit_splat(e, first, blocks);
    return shuffle(e, first, tg_emit_splat(e, second, blocks), sources, 2 * blocks);
}

static LLVMValueRef in_each_block(tg_emitter *e, const uint32_t constants[2], int blocks) {
    return interleave(e, tg_i64(e, constants[0]), tg_i64(e, constants[1]), blocks);
}

static LLVMValueRef reverse_each_block(tg_emitter *e, LLVMValueRef pairs) {
    LLVMValueRef words = as_words(e, pairs), *sources = new_lanes(e, tg_lanes_of(words));
    for (int i = 0; i < tg_lanes_of(words); i++) sources[i] = word(e, (uint32_t)i ^ (WORDS - 1));
    return as_pairs(e, shuffle(e, words, words, sources, tg_lanes_of(words)));
}

/* The blocks with these numbers, as pairs of words. */
static LLVMValueRef encrypt(tg_emitter *e, tg_philox_stream stream, LLVMValueRef numbers, int blocks) {
    LLVMValueRef low = tg_emit_add(e, stream.low, numbers);
    LLVMValueRef carry = tg_emit_convert(e, LLVMZExt, tg_emit_icmp(e, LLVMIntULT, low, stream.low), e->i64);
    LLVMValueRef pairs = interleave(e, low, tg_emit_add(e, stream.high, carry), blocks);
    LLVMValueRef first_key = tg_int_k(e, LLVMAnd, stream.key, UINT32_MAX);
    LLVMValueRef keys = as_words(e, interleave(e, first_key, tg_int_k(e, LLVMLShr, stream.key, 32), blocks));
    LLVMValueRef multipliers = in_each_block(e, tg_philox_multipliers, blocks);
    LLVMValueRef key_steps = as_words(e, in_each_block(e, tg_philox_key_steps, blocks));
    for (int round = 0; round < TG_PHILOX_ROUNDS; round++) {
        LLVMValueRef products = tg_emit_mul(e, tg_int_k(e, LLVMAnd, pairs, UINT32_MAX), multipliers);
        LLVMValueRef odd_words = tg_int_k(e, LLVMLShr, pairs, 32);
        LLVMValueRef keyed = tg_emit_binary(e, LLVMXor, odd_words, as_pairs(e, keys));
        pairs = tg_emit_binary(e, LLVMXor, reverse_each_block(e, products), keyed);
        keys = tg_emit_add(e, keys, key_steps);
    }
    return pairs;
}

/* The results for positions first, first + step, ..., counted from the start of `blocks`. `later` starts one block
 * further on. */
static LLVMValueRef pick(tg_emitter *e, tg_dtype dtype, LLVMValueRef blocks, LLVMValueRef later, int first, int step,
                         int lanes) {
    int width = dtype == TG_U64 ? 2 : 1, count = 2 * tg_lanes_of(blocks);
    LLVMValueRef *sources = new_lanes(e, lanes);
    for (int i = 0; i < lanes; i++) {
        int position = first + i * step;
        sources[i] = word(e, (uint32_t)((position < count ? position : count + position - WORDS) / width));
    }
    if (dtype == TG_U64) return shuffle(e, blocks, later, sources, lanes);
    LLVMValueRef words = as_words(e, blocks);
    return shuffle(e, words, as_words(e, later), sources, lanes);
}

LLVMValueRef tg_emit_philox(tg_emitter *e, tg_dtype dtype, tg_philox_stream stream, LLVMValueRef position) {
    int lanes = tg_emit_same_lanes(e, (LLVMValueRef[]){stream.key, stream.low, stream.high, position}, 4);
    int count = lanes ? lanes : 1;
    LLVMValueRef blocks = encrypt(e, stream, tg_int_k(e, LLVMLShr, position, 2), count);
    LLVMValueRef in_second = tg_icmp_k(e, LLVMIntNE, tg_int_k(e, LLVMAnd, position, 2), 0);
    LLVMValueRef first = pick(e, TG_U64, blocks, blocks, 0, WORDS, count);
    LLVMValueRef result = tg_emit_select(e, in_second, pick(e, TG_U64, blocks, blocks, 2, WORDS, count), first);
    if (!lanes) result = LLVMBuildExtractElement(e->builder, result, word(e, 0), "");
    if (dtype == TG_U64) return result;
    LLVMValueRef skipped_bits = tg_int_k(e, LLVMShl, tg_int_k(e, LLVMAnd, position, 1), 5);
    return tg_emit_convert(e, LLVMTrunc, tg_emit_binary(e, LLVMLShr, result, skipped_bits), e->i32);
}

LLVMValueRef tg_emit_philox_run(tg_emitter *e, tg_dtype dtype, tg_philox_stream stream, LLVMValueRef first, int step,
                                int lanes) {
    int count = lanes * step / WORDS;
    LLVMValueRef numbers = tg_emit_add(e, tg_int_k(e, LLVMAShr, first, 2), tg_lane_numbers(e->i64, 0, count));
    LLVMValueRef blocks = encrypt(e, stream, numbers, count);
    LLVMValueRef result = tg_emit_variable(e, pick(e, dtype, blocks, blocks, 0, step, lanes));

    LLVMValueRef skipped = tg_int_k(e, LLVMAnd, first, WORDS - 1);
    tg_branch starts_within_a_block = tg_emit_if(e, tg_icmp_k(e, LLVMIntNE, skipped, 0));
    LLVMValueRef later = encrypt(e, stream, tg_int_k(e, LLVMAdd, numbers, 1), count);
    LLVMValueRef shifted = pick(e, dtype, blocks, later, 1, step, lanes);
    for (int i = 2; i < WORDS; i++) {
        LLVMValueRef applies = tg_icmp_k(e, LLVMIntEQ, skipped, i);
        shifted = tg_emit_select(e, applies, pick(e, dtype, blocks, later, i, step, lanes), shifted);
    }
    tg_emit_set(e, result, shifted);
    tg_emit_end_if(e, &starts_within_a_block);
    return tg_emit_get(e, result);
}
