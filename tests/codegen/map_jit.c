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
    return e->target->runs_here ? tg_jit_load(e->arena, object, name) : NULL;
}

static LLVMValueRef load_operand(tg_emitter *e, map_spec spec, int index, LLVMValueRef position) {
    if (index == 1 && spec.constant) return tg_emit_number(e, spec.from, *spec.constant);
    tg_dtype dtype = spec.op == TG_OP_SELECT && index == 0 ? TG_BOOL : spec.from;
    LLVMTypeRef element = tg_memory_type(e, dtype);
    LLVMValueRef address = tg_emit_address(e, element, LLVMGetParam(tg_current_function(e), index), position);
    return tg_emit_from_memory(e, dtype, tg_emit_load(e, element, spec.lanes, address, NULL));
}

map_fn *compile_map(tg_arena *arena, const tg_target *target, map_spec spec) {
    tg_emitter *e = tg_emitter_create(arena, target);
    LLVMTypeRef parameters[] = {e->pointer, e->pointer, e->pointer, e->pointer, e->i64};
    LLVMValueRef map = tg_emit_function(e, "map", e->none, parameters, TG_COUNT(parameters)), operands[3];
    tg_loop i = tg_emit_for(e, "i", tg_i64(e, 0), LLVMGetParam(map, 4), tg_i64(e, tg_max(spec.lanes, 1)));
    {
        for (int k = 0; k < tg_primitives[spec.op].operand_count; k++) operands[k] = load_operand(e, spec, k, i.index);
        LLVMValueRef result = tg_emit_elementwise(e, spec.op, spec.from, spec.to, operands);
        LLVMValueRef address = tg_emit_address(e, tg_memory_type(e, spec.to), LLVMGetParam(map, 3), i.index);
        tg_emit_store(e, tg_emit_to_memory(e, spec.to, result), address, NULL);
    }
    tg_emit_end_for(e, &i);
    return (map_fn *)finish_and_load(e);
}
