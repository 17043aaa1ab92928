#include "tests/codegen/map_jit.h"

#include <elf.h>

#include "codegen/math/elementwise.h"
#include "tests/support/test.h"

const char *const cpu_names[CPU_COUNT] = {"x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4", "aarch64"};

typedef struct call {
    void (*body)(tg_arena *, int);
    tg_arena arena;
    int row;
} call;

static void run_call(void *context) {
    call *c = context;
    c->body(&c->arena, c->row);
}

void with_arena(void (*body)(tg_arena *arena, int row), int row) {
    tg_trap trap = {0};
    call c = {.body = body, .row = row};
    tg_arena_init(&c.arena, NULL, &trap);
    tg_status status = tg_try(&trap, run_call, &c);
    tg_arena_deinit(&c.arena);
    ck_assert_msg(status == TG_OK, "%s", trap.error.message);
}

static void assert_self_contained(tg_emitter *e, tg_object object) {
    const char *bytes = tg_arena_copy(e->arena, object.bytes, object.size_bytes); /* for the alignment */
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)bytes;
    const Elf64_Shdr *sections = (const Elf64_Shdr *)(bytes + header->e_shoff), *table = sections;
    while (table->sh_type != SHT_SYMTAB) table++;
    const Elf64_Sym *symbols = (const Elf64_Sym *)(bytes + table->sh_offset);
    const char *names = bytes + sections[table->sh_link].sh_offset;
    for (size_t i = 1; i < table->sh_size / sizeof *symbols; i++)
        if (symbols[i].st_shndx == SHN_UNDEF)
            ck_abort_msg("code for %s needs %s", e->target->name, names + symbols[i].st_name);
}

tg_any_fn *finish_and_load(tg_emitter *e) {
    LLVMValueRef function = tg_current_function(e);
    const char *name = tg_arena_printf(e->arena, "%s", LLVMGetValueName2(function, &(size_t){0}));
    LLVMBuildRetVoid(e->builder);
    LLVMSetLinkage(function, LLVMExternalLinkage);
    tg_emitter_optimize(e);
    tg_object object = tg_emitter_generate(e, LLVMObjectFile);
    assert_self_contained(e, object);
    return e->target->runs_here ? tg_jit_load(e->arena, object, name, NULL, 0) : NULL;
}

static LLVMValueRef load_operand(tg_emitter *e, map_spec spec, int index, LLVMValueRef position) {
    if (index == 1 && spec.constant) return tg_emit_number(e, spec.from, *spec.constant);
    tg_dtype dtype = spec.op == TG_OP_SELECT && index == 0 ? TG_BOOL : spec.from;
    LLVMTypeRef element = tg_memory_type(e, dtype);
    LLVMValueRef address = tg_emit_address(e, element, LLVMGetParam(tg_current_function(e), index), position);
    return tg_emit_from_memory(e, dtype, tg_emit_load(e, element, spec.lanes, address, NULL));
}

static LLVMValueRef emit_op(tg_emitter *e, map_spec spec, LLVMValueRef position) {
    LLVMValueRef operands[3];
    for (int k = 0; k < tg_primitives[spec.op].operand_count; k++) operands[k] = load_operand(e, spec, k, position);
    return tg_emit_elementwise(e, spec.op, spec.from, spec.to, operands);
}

static LLVMValueRef emit_formula(tg_emitter *e, map_spec spec, const tg_region *formula, LLVMValueRef position) {
    LLVMValueRef *values = TG_NEW(e->arena, LLVMValueRef, formula->nodes.count), operands[3];
    for (int id = 0; id < formula->nodes.count; id++) {
        const tg_node *node = formula->nodes.items[id];
        tg_dtype dtype = node->type.dtype;
        for (int k = 0; k < node->in_count; k++) operands[k] = values[node->in[k]->id];
        if (node->op == TG_OP_INPUT)
            values[id] = load_operand(e, spec, id, position);
        else if (node->op == TG_OP_CONSTANT)
            values[id] = tg_emit_number(e, dtype, tg_number_load(dtype, tg_tensor_data(node->tensor), 0));
        else
            values[id] = tg_emit_elementwise(e, node->op, node->in[node->in_count - 1]->type.dtype, dtype, operands);
    }
    return values[formula->outputs.items[0].value->id];
}

map_fn *compile_map(tg_arena *arena, const tg_target *target, map_spec spec) {
    return compile_formula(arena, target, spec, NULL);
}

map_fn *compile_formula(tg_arena *arena, const tg_target *target, map_spec spec, const tg_region *formula) {
    tg_emitter *e = tg_emitter_create(arena, target);
    LLVMTypeRef parameters[] = {e->pointer, e->pointer, e->pointer, e->pointer, e->i64};
    LLVMValueRef map = tg_emit_function(e, "map", e->none, parameters, TG_COUNT(parameters));
    tg_loop i = tg_emit_for(e, "i", tg_i64(e, 0), LLVMGetParam(map, 4), tg_i64(e, tg_max(spec.lanes, 1)));
    {
        LLVMValueRef result = formula ? emit_formula(e, spec, formula, i.index) : emit_op(e, spec, i.index);
        LLVMValueRef address = tg_emit_address(e, tg_memory_type(e, spec.to), LLVMGetParam(map, 3), i.index);
        tg_emit_store(e, tg_emit_to_memory(e, spec.to, result), address, NULL);
    }
    tg_emit_end_for(e, &i);
    return (map_fn *)finish_and_load(e);
}
