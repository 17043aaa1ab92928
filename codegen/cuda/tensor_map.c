/* A start that varies is two more axes of the map, which count its digits: in 16 bytes, and in 16 MiB. The engine only
 * multiplies and adds, so axes may overlap, and that serves any batch: broadcast, grouped or gathered. */
#include "codegen/cuda/tensor_map.h"

#include "codegen/cuda/hopper.h"
#include "codegen/host/words.h"
#include "codegen/math/elementwise.h"
#include "codegen/math/real.h"

enum { DIGIT = 1 << 20, LONGEST_AXIS = 1 << 30 };
static const int64_t longest_pitch = (int64_t)1 << 36;

static int element_bytes(const tg_map_plan *plan) { return (int)tg_dtype_size(plan->load->dtype); }

static tg_size extent_of(tg_sizes *sizes, const tg_kernel *kernel, int axis) {
    return axis == TG_NO_AXIS ? tg_size_constant(sizes, 1) : kernel->extents[axis];
}

static tg_size counter_of(tg_sizes *sizes, const tg_kernel *kernel, int axis) {
    return axis == TG_NO_AXIS ? tg_size_constant(sizes, 0) : tg_size_axis(sizes, axis, kernel->extents[axis]);
}

static void need_between(tg_sizes *sizes, tg_conditions *conditions, tg_size lowest, tg_size size, int64_t highest) {
    tg_need_at_most(sizes, conditions, lowest, size);
    tg_need_at_most(sizes, conditions, size, tg_size_constant(sizes, highest));
}

bool tg_plan_map(tg_map_plan *out_plan, tg_sizes *sizes, tg_conditions *conditions, const tg_kernel *kernel,
                 tg_expr load, int inner_axis, int outer_axis) {
    if (load->kind != TG_EXPR_LOAD || load->in[0] || inner_axis == TG_NO_AXIS) return false;
    if (load->dtype != TG_F32 && !tg_dtype_is_half(load->dtype)) return false;
    tg_map_plan plan = {load, inner_axis, outer_axis, .box_rows = 0};
    int lanes = TG_ACCESS_BYTES / element_bytes(&plan);
    tg_size one = tg_size_constant(sizes, 1), length = kernel->extents[inner_axis];
    plan.pitch = outer_axis == TG_NO_AXIS ? tg_size_round_up(sizes, length, lanes)
                                          : tg_size_stride(sizes, load->index, outer_axis);
    if (tg_size_stride(sizes, load->index, inner_axis) != one || !plan.pitch || plan.pitch->axes) return false;
    bool rows_overlap = plan.pitch != length && tg_size_at_most(sizes, plan.pitch, length);
    if (rows_overlap) return false;
    tg_size row = tg_size_mul(sizes, plan.pitch, counter_of(sizes, kernel, outer_axis));
    plan.start = tg_size_sub(sizes, load->index, tg_size_add(sizes, row, counter_of(sizes, kernel, inner_axis)));

    tg_conditions needs = {0};
    if (!tg_need_aligned(sizes, &needs, load->index, inner_axis, lanes)) return false;
    need_between(sizes, &needs, one, length, LONGEST_AXIS);
    need_between(sizes, &needs, one, extent_of(sizes, kernel, outer_axis), LONGEST_AXIS);
    need_between(sizes, &needs, length, plan.pitch, longest_pitch);
    if (!tg_could_hold(&needs)) return false;
    tg_need_all(sizes, conditions, &needs);
    *out_plan = plan;
    return true;
}

static bool start_varies(const tg_map_plan *plan) { return plan->start->axes || plan->load->needs.count; }

static int driver_element(tg_dtype dtype) {
    return dtype == TG_F32 ? TG_MAP_ROUNDED_TO_TF32 : dtype == TG_F16 ? TG_MAP_F16 : TG_MAP_BF16;
}

void tg_emit_map_description(tg_point *root, const tg_map_plan *plan, LLVMValueRef descriptions, int number) {
    const tg_frame *frame = root->frame;
    tg_emitter *e = frame->e;
    tg_dtype dtype = plan->load->dtype;
    LLVMValueRef words = tg_emit_address(e, e->i8, descriptions, tg_i64(e, number * (int64_t)sizeof(tg_tensor_map)));
    LLVMValueRef start = start_varies(plan) ? tg_i64(e, 0) : tg_emit_size(root, plan->start);
    LLVMValueRef address = tg_emit_address(e, tg_memory_type(e, dtype), frame->buffers[plan->load->buffer], start);
    tg_emit_write_word(e, address, words, TG_WORD_OF(tg_tensor_map, address));
    tg_emit_write_word(e, tg_i64(e, driver_element(dtype)), words, TG_WORD_OF(tg_tensor_map, element));
    tg_emit_write_word(e, tg_i64(e, start_varies(plan) ? 4 : 2), words, TG_WORD_OF(tg_tensor_map, rank));

    LLVMValueRef one = tg_i64(e, 1), digit = tg_i64(e, DIGIT),
                 length = tg_emit_size(root, frame->kernel->extents[plan->inner_axis]);
    LLVMValueRef rows = tg_emit_size(root, extent_of(frame->sizes, frame->kernel, plan->outer_axis));
    LLVMValueRef sizes[TG_MAP_AXES] = {length, rows, digit, digit, one};
    LLVMValueRef box[TG_MAP_AXES] = {tg_i64(e, TG_SWIZZLED_BYTES / element_bytes(plan)), tg_i64(e, plan->box_rows), one,
                                     one, one};
    LLVMValueRef strides[TG_MAP_AXES - 1] = {tg_int_k(e, LLVMMul, tg_emit_size(root, plan->pitch), element_bytes(plan)),
                                             tg_i64(e, TG_ACCESS_BYTES), tg_i64(e, (int64_t)TG_ACCESS_BYTES * DIGIT),
                                             tg_i64(e, 0)};
    for (int axis = 0; axis < TG_MAP_AXES; axis++) {
        tg_emit_write_word(e, sizes[axis], words, TG_WORD_OF(tg_tensor_map, sizes) + axis);
        tg_emit_write_word(e, box[axis], words, TG_WORD_OF(tg_tensor_map, box) + axis);
        if (axis) tg_emit_write_word(e, strides[axis - 1], words, TG_WORD_OF(tg_tensor_map, strides_bytes) + axis - 1);
    }
}

static LLVMValueRef map_parameter(tg_emitter *e, int number) {
    return LLVMGetParam(tg_current_function(e), (unsigned)number);
}

void tg_emit_prefetch_map(tg_emitter *e, int number) {
    tg_emit_ptx(e, e->none, "prefetch.tensormap [$0];", "l", (LLVMValueRef[]){map_parameter(e, number)}, 1);
}

#define BOX_LOAD(rank, coordinates)                                                                              \
    "cp.async.bulk.tensor." rank ".shared::cluster.global.mbarrier::complete_tx::bytes [$1], [$0, {" coordinates \
    "}], [$2];"

void tg_emit_box_load(tg_point *corner, const tg_map_plan *plan, int number, LLVMValueRef to, LLVMValueRef mailbox) {
    enum { FIRST_COORDINATE = 3, MOST_OPERANDS = FIRST_COORDINATE + 4 };
    tg_emitter *e = corner->frame->e;
    LLVMValueRef operands[MOST_OPERANDS] = {map_parameter(e, number), tg_emit_shared_address(e, to)};
    int count = 2;
    operands[count++] = tg_emit_shared_address(e, mailbox);
    operands[count++] = corner->axes[plan->inner_axis];
    operands[count++] = plan->outer_axis == TG_NO_AXIS ? tg_i64(e, 0) : corner->axes[plan->outer_axis];
    if (start_varies(plan)) {
        LLVMValueRef chunk =
            tg_int_k(e, LLVMUDiv, tg_emit_size(corner, plan->start), TG_ACCESS_BYTES / element_bytes(plan));
        operands[count++] = tg_int_k(e, LLVMURem, chunk, DIGIT);
        operands[count++] = tg_int_k(e, LLVMUDiv, chunk, DIGIT);
    }
    for (int i = FIRST_COORDINATE; i < count; i++) operands[i] = tg_emit_convert(e, LLVMTrunc, operands[i], e->i32);
    if (start_varies(plan))
        tg_emit_ptx(e, e->none, BOX_LOAD("4d", "$3, $4, $5, $6"), "l,r,r,r,r,r,r", operands, count);
    else
        tg_emit_ptx(e, e->none, BOX_LOAD("2d", "$3, $4"), "l,r,r,r,r", operands, count);
}
