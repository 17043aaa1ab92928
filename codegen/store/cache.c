/* An entry is one file, named by its key: a header, a manifest, the object, and the weights, which are mapped. The
 * key covers the compiler's own build, so the layout can change freely. */
#include "codegen/store/cache.h"

#include <elf.h>
#include <link.h>
#include <string.h>

#include "codegen/package.h"
#include "codegen/store/bundle.h"
#include "codegen/store/folder.h"
#include "ir/ports.h"
#include "ir/support/mapping.h"
#include "runtime/fork.h"

struct tg_cache_entry {
    tg_arena *arena;
    const tg_module *source;
    tg_cache_folder folder;
    const char *key, *path;
    int ordinal;
};

/* ---- The key ---- */

typedef struct build_id {
    const char *bytes;
    size_t size_bytes;
} build_id;

static bool holds_this_code(const struct dl_phdr_info *file) {
    for (const ElfW(Phdr) *segment = file->dlpi_phdr; segment < file->dlpi_phdr + file->dlpi_phnum; segment++)
        if (segment->p_type == PT_LOAD &&
            (uintptr_t)holds_this_code - file->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return true;
    return false;
}

static size_t padded(size_t size_bytes, size_t multiple) { return (size_bytes + multiple - 1) / multiple * multiple; }

/* The linker's hash of the file that Tengra is in, which tells apart two builds of one version. */
static int find_build_id(struct dl_phdr_info *file, size_t size_bytes, void *out_id) {
    (void)size_bytes;
    if (!holds_this_code(file)) return false;
    for (const ElfW(Phdr) *segment = file->dlpi_phdr; segment < file->dlpi_phdr + file->dlpi_phnum; segment++) {
        const char *notes = (const char *)(file->dlpi_addr + segment->p_vaddr); /* NOLINT(performance-no-int-to-ptr) */
        for (size_t at = 0; segment->p_type == PT_NOTE && at + sizeof(ElfW(Nhdr)) <= segment->p_memsz;) {
            const ElfW(Nhdr) *note = (const void *)(notes + at);
            at += sizeof *note + padded(note->n_namesz, 4);
            if (note->n_type == NT_GNU_BUILD_ID) *(build_id *)out_id = (build_id){notes + at, note->n_descsz};
            at += padded(note->n_descsz, 4);
        }
    }
    return true;
}

static void describe_target(tg_text *text, const tg_target *target) {
    char *(*const facts[])(LLVMTargetMachineRef) = {LLVMGetTargetMachineTriple, LLVMGetTargetMachineCPU,
                                                    LLVMGetTargetMachineFeatureString};
    for (int i = 0; target && i < TG_COUNT(facts); i++)
        tg_text_printf(text, "%s\n", tg_arena_own_message(text->arena, facts[i](target->machine)));
}

static const char *make_key(tg_arena *arena, const tg_module *source, const tg_compile_settings *settings,
                            tg_placement placement) {
    build_id build = {"", 0};
    unsigned llvm[3];
    tg_delay_forks();
    dl_iterate_phdr(find_build_id, &build);
    tg_allow_forks();
    LLVMGetVersion(&llvm[0], &llvm[1], &llvm[2]);

    tg_text text = {.arena = arena};
    tg_text_printf(&text, "%s %s LLVM %u.%u.%u\n", tg_version(), tg_bytes_hash(arena, build.bytes, build.size_bytes),
                   llvm[0], llvm[1], llvm[2]);
    describe_target(&text, placement.cpu);
    describe_target(&text, placement.gpu);
    tg_text_printf(&text, "%s %d %s %u %s\n", tg_module_hash(arena, source), settings->tf32,
                   tg_dtype_name(tg_read_matmul_dtype(arena->trap, settings->matmul_dtype)),
                   placement.gpu ? placement.gpu->experiments : 0, settings->disable ? settings->disable : "");
    for (int i = 0; i < source->part_ports.count; i++)
        tg_text_printf(&text, "%s: %s\n", source->part_ports.items[i].name, source->part_ports.items[i].whole_type);
    for (int i = 0; i < settings->shape_count; i++) {
        const char *shape = settings->shapes && settings->shapes[i] ? settings->shapes[i] : "";
        tg_text_printf(&text, "%zu %s\n", strlen(shape), shape);
    }
    return tg_bytes_hash(arena, text.chars, text.length);
}

const tg_cache_entry *tg_cache_entry_for(tg_arena *arena, const tg_module *source, const tg_compile_settings *settings,
                                         tg_placement placement) {
    tg_cache_folder folder;
    /* Numeric checks name source lines, which are no part of the key. */
    bool is_debugged = settings->verify || settings->recorder || settings->check_numerics;
    if (settings->no_cache || is_debugged || !tg_cache_folder_open(arena, &folder)) return NULL;
    const char *key = make_key(arena, source, settings, placement);
    tg_cache_entry entry = {arena, source, folder, key, tg_cache_path(arena, &folder, key), placement.ordinal};
    return tg_arena_copy(arena, &entry, sizeof entry);
}

/* ---- Reading and writing ---- */

typedef struct transfer {
    const tg_cache_entry *entry;
    tg_arena *scratch;
    const tg_lowered *lowered;
    tg_program *program;
} transfer;

static void attempt(void (*body)(void *), transfer *t) {
    tg_trap *trap = t->entry->arena->trap;
    t->scratch = tg_arena_child(t->entry->arena);
    tg_status status = tg_try(trap, body, t);
    tg_arena_deinit(t->scratch);
    if (status == TG_OUT_OF_MEMORY || status == TG_DEVICE_ERROR) tg_rethrow(trap); /* no fault of the entry */
    trap->error = (tg_error){0};
}

static void destroy_manifest(void *manifest) { tg_manifest_destroy(manifest); }

static bool has_hash(tg_arena *arena, const void *bytes, size_t size_bytes, const char *hash) {
    return strncmp(tg_bytes_hash(arena, bytes, size_bytes), hash, TG_CACHE_HASH_CHARS) == 0;
}

static void read_entry(void *argument) {
    transfer *t = argument;
    tg_package *package = tg_package_create(t->scratch);
    tg_arena *arena = &package->arena;
    const tg_mapping *file = tg_mapping_open(arena, t->entry->path);
    const tg_cache_header *head = (const void *)file->bytes;
    if (file->size_bytes < sizeof *head || memcmp(head->key, t->entry->key, TG_CACHE_HASH_CHARS) != 0) return;
    size_t room = file->size_bytes - sizeof *head;
    if (head->manifest_bytes > room || head->object_bytes > room - head->manifest_bytes) return;
    size_t described_bytes = head->manifest_bytes + head->object_bytes;
    if (!has_hash(arena, head + 1, described_bytes, head->checksum)) return;

    tg_manifest *manifest = tg_manifest_read(head + 1, head->manifest_bytes, &arena->allocator, &arena->trap->error);
    if (!manifest) tg_rethrow(arena->trap);
    tg_arena_defer(arena, destroy_manifest, manifest);
    size_t weights_at = padded(sizeof *head + described_bytes, TG_WEIGHT_ALIGNMENT);
    if (manifest->function_count != 1 || weights_at + (size_t)manifest->weights_bytes != file->size_bytes) return;
    tg_manifest_binding binding = {.weights = file->bytes + weights_at, .ordinal = t->entry->ordinal};
    if (!has_hash(arena, binding.weights, (size_t)manifest->weights_bytes, manifest->weights_hash)) return;

    tg_variable_ports ports;
    tg_main_with_variables(t->scratch, t->entry->source, &ports);
    if (ports.count != manifest->functions[0].parts.variable_count) return;
    binding.variables = ports.variables;
    tg_object object = {(const char *)(head + 1) + head->manifest_bytes, head->object_bytes};
    binding.entry = tg_package_load(package, object, t->entry->source);
    t->program = tg_package_finish_stored(package, &manifest->functions[0], binding);
}

tg_program *tg_cache_read(const tg_cache_entry *entry) {
    transfer t = {.entry = entry};
    if (tg_cache_claim(entry->path)) attempt(read_entry, &t);
    return t.program;
}

static void write_entry(void *argument) {
    transfer *t = argument;
    const tg_cache_entry *entry = t->entry;
    tg_bundle bundle = {.arena = t->scratch};
    tg_bundle_add(&bundle, "run", entry->source, &t->lowered->parts);
    tg_manifest manifest = tg_bundle_manifest(&bundle, "");
    tg_text described = tg_manifest_encode(t->scratch, &manifest);
    tg_cache_header head = {.manifest_bytes = described.length, .object_bytes = t->lowered->object.size_bytes};
    tg_text_append(&described, t->lowered->object.bytes, head.object_bytes);
    memcpy(head.key, entry->key, TG_CACHE_HASH_CHARS);
    memcpy(head.checksum, tg_bytes_hash(t->scratch, described.chars, described.length), TG_CACHE_HASH_CHARS);

    int64_t size_bytes = (int64_t)padded(sizeof head + described.length, TG_WEIGHT_ALIGNMENT) + bundle.weights_bytes;
    if (!tg_cache_make_room(t->scratch, &entry->folder, size_bytes)) return;
    tg_output_file *file = tg_output_open(t->scratch, entry->path);
    tg_output_write(file, &head, sizeof head);
    tg_output_write(file, described.chars, described.length);
    tg_output_align(file, TG_WEIGHT_ALIGNMENT);
    tg_bundle_write_weights(&bundle, file);
    tg_output_commit(file);
}

void tg_cache_write(const tg_cache_entry *entry, const tg_lowered *lowered) {
    attempt(write_entry, &(transfer){.entry = entry, .lowered = lowered});
}
