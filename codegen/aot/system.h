/* The systems that a library can be made for, and the CPUs that it then holds code for. */
#ifndef TG_CODEGEN_AOT_SYSTEM_H
#define TG_CODEGEN_AOT_SYSTEM_H

#include "ir/support/arena.h"

/* The runtime, as tools/cmake/bitcode.cmake builds it. It serves glibc and musl alike. */
typedef struct tg_bitcode {
    const unsigned char *bytes;
    size_t size_bytes;
} tg_bitcode;

extern const tg_bitcode tg_runtime_for_x86_64, tg_runtime_for_aarch64;

enum { TG_MOST_CPUS = 4 };

typedef struct tg_system {
    const char *triple; /* in its plain spelling, such as "aarch64-linux-musl" */
    int elf_machine;
    const tg_bitcode *runtime;
    const char *baseline;           /* the CPU that every machine of the architecture can stand in for */
    const char *cpus[TG_MOST_CPUS]; /* oldest first */
    int cpu_count;
} tg_system;

/* `triple` and `cpu` are as in tg_export_options. Throws on any that is not supported, because LLVM would abort. */
tg_system tg_system_choose(tg_arena *arena, const char *triple, const char *cpu, bool for_gpu);

#endif
