#include "codegen/aot/system.h"

#include <elf.h>
#include <string.h>

#include "codegen/llvm/target.h"
#include "ir/support/text.h"

typedef struct cpu_level {
    const char *name;
    bool by_default; /* its vectors are wider than those of the level before */
} cpu_level;

typedef struct architecture {
    const char *name, *other_name;
    int elf_machine;
    const tg_bitcode *runtime;
    cpu_level cpus[TG_MOST_CPUS];
} architecture;

/* clang-format off */
static const architecture architectures[] = {
    {"x86_64",  "amd64", EM_X86_64,  &tg_runtime_for_x86_64,
     {{"x86-64", true}, {"x86-64-v2", false}, {"x86-64-v3", true}, {"x86-64-v4", true}}},
    {"aarch64", "arm64", EM_AARCH64, &tg_runtime_for_aarch64, {{"aarch64", true}}},
};
/* clang-format on */

static bool skip(const char **text, const char *prefix) {
    bool found = strncmp(*text, prefix, strlen(prefix)) == 0;
    if (found) *text += strlen(prefix);
    return found;
}

/* Reads ARCHITECTURE[-VENDOR]-linux[-gnu|-musl]. */
static const architecture *parse_triple(tg_trap *trap, const char *triple, const char **out_libc) {
    for (const architecture *a = architectures; a < architectures + TG_COUNT(architectures); a++) {
        const char *rest = triple;
        if (!(skip(&rest, a->name) || skip(&rest, a->other_name)) || !skip(&rest, "-")) continue;
        const char *after_vendor = rest + strcspn(rest, "-");
        if (skip(&after_vendor, "-linux"))
            rest = after_vendor;
        else if (!skip(&rest, "linux"))
            continue;
        *out_libc = *rest ? rest : "-gnu";
        if (strcmp(*out_libc, "-gnu") == 0 || strcmp(*out_libc, "-musl") == 0) return a;
    }
    tg_throw(trap, TG_UNSUPPORTED,
             "unsupported target \"%s\": choose x86_64-linux-gnu, x86_64-linux-musl, aarch64-linux-gnu or "
             "aarch64-linux-musl. Bare-metal targets need a freestanding build",
             triple);
}

static _Noreturn void refuse_cpu(tg_arena *arena, const architecture *a, const char *triple, const char *cpu) {
    tg_text choices = {.arena = arena};
    for (int i = 0; i < TG_MOST_CPUS && a->cpus[i].name; i++)
        tg_text_printf(&choices, "%s%s", i ? ", " : "", a->cpus[i].name);
    tg_throw(arena->trap, TG_INVALID_ARGUMENT, "cpu \"%s\" is not supported for the target %s: choose from %s", cpu,
             triple, tg_text_string(&choices));
}

tg_system tg_system_choose(tg_arena *arena, const char *triple, const char *cpu, bool for_gpu) {
    const char *libc;
    if (!triple) triple = tg_arena_own_message(arena, LLVMGetDefaultTargetTriple());
    const architecture *a = parse_triple(arena->trap, triple, &libc);
    tg_system system = {.triple = tg_arena_printf(arena, "%s-linux%s", a->name, libc),
                        .elf_machine = a->elf_machine,
                        .runtime = a->runtime,
                        .baseline = a->cpus[0].name};

    /* "native" is this machine's level and no more, since a level is all that the library checks when it is loaded. */
    const char *wanted = cpu && strcmp(cpu, "native") == 0 ? tg_native_level(arena) : cpu;
    if (!wanted && for_gpu) wanted = system.baseline;
    for (int i = 0; i < TG_MOST_CPUS && a->cpus[i].name; i++)
        if (wanted ? strcmp(wanted, a->cpus[i].name) == 0 : a->cpus[i].by_default)
            system.cpus[system.cpu_count++] = a->cpus[i].name;
    if (!system.cpu_count) refuse_cpu(arena, a, system.triple, cpu);
    return system;
}
