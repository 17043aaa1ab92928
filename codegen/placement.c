#include "codegen/placement.h"

#include <stdlib.h>
#include <string.h>

#include "codegen/experiments.h"
#include "runtime/program.h"

enum { DEFAULT_SM = 80, OLDEST_SM = 75, OLDEST_SM_WITH_TF32 = 80, MOST_SM_DIGITS = 3 };

static int parse_ordinal(tg_trap *trap, const char *device) {
    int ordinal;
    if (tg_device_parse(device, &ordinal, &trap->error) != TG_OK) tg_rethrow(trap);
    return ordinal;
}

static int parse_arch(tg_trap *trap, const char *arch) {
    static const char prefix[] = "sm_";
    const char *number = strncmp(arch, prefix, strlen(prefix)) == 0 ? arch + strlen(prefix) : "";
    size_t digits = strspn(number, "0123456789");
    if (digits == 0 || digits > MOST_SM_DIGITS || number[digits])
        tg_throw(trap, TG_INVALID_ARGUMENT, "unknown arch \"%s\": name one such as sm_75, sm_80 or sm_90", arch);
    return (int)strtol(number, NULL, 10);
}

const char *tg_gpu_setting_in(const tg_compile_settings *settings) {
    return settings->arch ? "arch" : settings->tf32 ? "tf32" : settings->experimental ? "experimental" : NULL;
}

static void refuse_gpu_settings(tg_trap *trap, const tg_compile_settings *settings) {
    const char *setting = tg_gpu_setting_in(settings);
    if (setting) tg_throw(trap, TG_INVALID_ARGUMENT, "%s applies only to a GPU, and the device is the CPU", setting);
}

static const tg_target *absent_gpu(tg_arena *arena, const tg_compile_settings *settings, int default_sm) {
    int sm = settings->arch ? parse_arch(arena->trap, settings->arch) : default_sm;
    return tg_target_create_cuda(arena, sm, settings->tf32, tg_experiments_parse(arena, settings->experimental));
}

static const tg_target *present_gpu(tg_arena *arena, const tg_compile_settings *settings, int ordinal) {
    tg_trap *trap = arena->trap;
    int present;
    if (tg_device_capability(ordinal, &present, &trap->error) != TG_OK) tg_rethrow(trap);
    int sm = settings->arch ? parse_arch(trap, settings->arch) : present;
    if (sm > present)
        tg_throw(trap, TG_UNSUPPORTED, "cuda:%d is sm_%d, and cannot run code for sm_%d", ordinal, present, sm);
    tg_experiments experiments = tg_experiments_parse(arena, settings->experimental);
    if (sm != present) experiments &= ~(1U << TG_TRY_HOPPER); /* later cards lack its instructions */
    return tg_target_create_cuda(arena, sm, settings->tf32, experiments);
}

tg_placement tg_place_here(tg_arena *arena, const tg_compile_settings *settings) {
    tg_trap *trap = arena->trap;
    tg_placement placement = {.ordinal = parse_ordinal(trap, settings->device)};
    if (settings->recorder && settings->eager)
        tg_throw(trap, TG_UNSUPPORTED, "only compiled code can be profiled: eager mode has no kernels");
    if (placement.ordinal == TG_HOST)
        refuse_gpu_settings(trap, settings);
    else if (settings->eager)
        tg_throw(trap, TG_UNSUPPORTED, "eager mode runs only on the CPU, not on %s", settings->device);
    else
        placement.gpu = present_gpu(arena, settings, placement.ordinal);
    if (settings->eager) return placement;

    placement.cpu = tg_target_create_cpu(arena, settings->cpu);
    if (!placement.cpu->runs_here)
        tg_throw(trap, TG_UNSUPPORTED, "this machine cannot run code for %s", placement.cpu->name);
    return placement;
}

tg_placement tg_place_for_dump(tg_arena *arena, const tg_compile_settings *settings, bool needs_gpu) {
    tg_trap *trap = arena->trap;
    tg_placement placement = {tg_target_create_cpu(arena, settings->cpu), NULL, parse_ordinal(trap, settings->device)};
    bool implies_gpu = !settings->device && (needs_gpu || settings->arch);
    if (placement.ordinal != TG_HOST || implies_gpu)
        placement.gpu = absent_gpu(arena, settings, DEFAULT_SM);
    else if (needs_gpu)
        tg_throw(trap, TG_INVALID_ARGUMENT, "a program for the CPU has no PTX");
    else
        refuse_gpu_settings(trap, settings);
    return placement;
}

const tg_target *tg_gpu_for_library(tg_arena *arena, const tg_compile_settings *settings) {
    tg_trap *trap = arena->trap;
    int ordinal = parse_ordinal(trap, settings->device);
    if (ordinal == TG_HOST) {
        refuse_gpu_settings(trap, settings);
        return NULL;
    }
    if (ordinal != 0)
        tg_throw(trap, TG_INVALID_ARGUMENT, "a library's GPU is chosen when it runs: use cuda, not %s",
                 settings->device);
    return absent_gpu(arena, settings, settings->tf32 ? OLDEST_SM_WITH_TF32 : OLDEST_SM);
}
