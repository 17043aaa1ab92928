#include "codegen/compile.h"

#include "codegen/package.h"
#include "codegen/pipeline.h"
#include "codegen/profile/recorder.h"
#include "codegen/snapshot.h"
#include "codegen/store/cache.h"
#include "runtime/watch.h"

typedef struct request {
    tg_arena arena;
    const tg_module *source;
    const tg_compile_settings *settings;
    tg_program *program;
    const char *stage;
    tg_text *dump;
} request;

tg_dtype tg_read_matmul_dtype(tg_trap *trap, const char *name) {
    tg_dtype dtype = TG_F32;
    if (name && (!tg_dtype_from_name(name, &dtype) || (dtype != TG_F32 && !tg_dtype_is_half(dtype))))
        tg_throw(trap, TG_INVALID_ARGUMENT, "the dtype of matrix products is bf16, f16 or f32, not \"%s\"", name);
    return dtype;
}

static tg_program *load(tg_arena *arena, const tg_lowered *lowered, tg_recorder *recorder) {
    tg_package *package = tg_package_create(arena);
    if (recorder) tg_arena_hold_recorder(&package->arena, recorder);
    tg_entry_fn *entry = tg_package_load(package, lowered->object, lowered->module);
    return tg_package_finish(package, lowered->module, &lowered->parts, entry);
}

static void compile(void *argument) {
    request *r = argument;
    tg_placement placement = tg_place_here(&r->arena, r->settings);
    if (r->settings->eager) {
        r->program = tg_package_interpret(tg_package_create(&r->arena), r->source, r->settings);
        return;
    }

    double start_seconds = tg_now_seconds();
    const tg_cache_entry *entry = tg_cache_entry_for(&r->arena, r->source, r->settings, placement);
    if (entry) {
        r->program = tg_cache_read(entry);
        tg_report_pass(r->settings, "read-cache", start_seconds);
        if (r->program) return;
    }
    tg_lowered lowered = tg_lower_to_object(&r->arena, r->source, r->settings, placement);
    if (entry) {
        start_seconds = tg_now_seconds();
        tg_cache_write(entry, &lowered);
        tg_report_pass(r->settings, "write-cache", start_seconds);
    }
    start_seconds = tg_now_seconds();
    r->program = load(&r->arena, &lowered, r->settings->recorder);
    tg_report_pass(r->settings, "load", start_seconds);
}

static void dump(void *argument) {
    request *r = argument;
    tg_snapshot snapshot = tg_snapshot_at(&r->arena, r->source, r->settings, r->stage);
    tg_snapshot_print(r->dump, &snapshot, NULL);
}

static void serve(request *r, void (*body)(void *)) {
    tg_trap *trap = r->source->arena.trap;
    tg_arena_init(&r->arena, &r->source->arena.allocator, trap);
    tg_status status = tg_try(trap, body, r);
    tg_arena_deinit(&r->arena);
    if (status != TG_OK) tg_rethrow(trap);
}

tg_program *tg_module_compile(const tg_module *module, const tg_compile_settings *settings) {
    request r = {.source = module, .settings = settings};
    serve(&r, compile);
    return r.program;
}

void tg_module_dump(tg_text *text, const tg_module *module, const char *stage, const tg_compile_settings *settings) {
    serve(&(request){.source = module, .settings = settings, .stage = stage, .dump = text}, dump);
}
