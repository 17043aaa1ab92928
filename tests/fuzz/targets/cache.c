/* The input is an entry of the compile cache. It is given the right key and checksum, so that the rest is read. */
#include "codegen/store/cache.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "codegen/store/bundle.h"
#include "engine/graph.h"
#include "tests/fuzz/sandbox.h"

/* These last from one input to the next. */
static tg_graph *graph;
static const tg_cache_entry *entry;
static file_path path;
static tg_cache_header own_header;

static void write_empty_entry(void *unused) {
    (void)unused;
    entry = tg_cache_entry_for(&graph->module.arena, &graph->module, &(tg_compile_settings){0}, (tg_placement){0});
    if (!entry) fault("there is no cache");
    tg_cache_write(entry, &(tg_lowered){.object = {"", 0}});
}

/* The cache keeps its keys to itself, so have it write an entry, and look. */
static void find_entry(void) {
    set_sandboxed(false);
    setenv("XDG_CACHE_HOME", scratch_folder(), true);
    unsetenv("TENGRA_CACHE");
    graph = tg_graph_create(NULL);
    tg_graph_parse(graph, "cached.tg", cached_model);
    glob_t found;
    if (!tg_graph_run(graph, TG_NOWHERE, "cache", write_empty_entry, NULL) ||
        glob(scratch_path("tengra/programs/*.*").text, 0, NULL, &found) != 0 || found.gl_pathc != 1)
        fault("the scratch folder does not hold just one entry: %s", tg_graph_error(graph));
    path = scratch_path(found.gl_pathv[0] + strlen(scratch_folder()) + 1);
    globfree(&found);
    fuzz_input file = read_whole_file(path.text);
    memcpy(&own_header, file.bytes, sizeof own_header);
    free((void *)file.bytes);
    set_sandboxed(true);
}

static void mend_header(tg_arena *arena, tg_cache_header *head, size_t room_bytes) {
    memcpy(head->key, own_header.key, TG_CACHE_HASH_CHARS);
    uint64_t described_bytes = head->manifest_bytes + head->object_bytes;
    if (described_bytes <= room_bytes)
        memcpy(head->checksum, tg_bytes_hash(arena, head + 1, described_bytes), TG_CACHE_HASH_CHARS);
}

static void read_entry(void *argument) {
    const fuzz_input *input = argument;
    tg_arena arena;
    tg_arena_init(&arena, NULL, &graph->trap);
    uint8_t *bytes = tg_arena_copy(&arena, input->bytes, input->size_bytes);
    if (input->size_bytes >= sizeof(tg_cache_header))
        mend_header(&arena, (tg_cache_header *)bytes, input->size_bytes - sizeof(tg_cache_header));
    write_whole_file(path.text, (fuzz_input){bytes, input->size_bytes});
    tg_arena_deinit(&arena);
    exercise_program(tg_cache_read(entry));
}

void fuzz_cache(fuzz_input input) {
    if (!graph) find_entry();
    if (tg_try(&graph->trap, read_entry, &input) != TG_OK)
        fault("a bad entry must be a miss: %s", graph->trap.error.message);
}
