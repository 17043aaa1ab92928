/* Both tools take the names from the object's own symbol table, so code from the compile cache has them too. */
#include "codegen/llvm/announce.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ir/support/text.h"
#include "runtime/fork.h"

/* A copy of an object, in which the section of code has its address. */
typedef struct image {
    char *bytes;
    size_t size_bytes;
    const Elf64_Sym *symbols;
    size_t symbol_count;
    const char *names;
    int code_section;
    uint64_t code_address;
} image;

static image place_image(tg_arena *arena, tg_object object, const char *symbol, uint64_t address) {
    image placed = {.bytes = tg_arena_copy(arena, object.bytes, object.size_bytes), .size_bytes = object.size_bytes};
    const Elf64_Ehdr *header = (const void *)placed.bytes;
    Elf64_Shdr *sections = (void *)(placed.bytes + header->e_shoff);
    for (const Elf64_Shdr *section = sections; section < sections + header->e_shnum; section++) {
        if (section->sh_type != SHT_SYMTAB) continue;
        placed.symbols = (const void *)(placed.bytes + section->sh_offset);
        placed.symbol_count = section->sh_size / sizeof *placed.symbols;
        placed.names = placed.bytes + sections[section->sh_link].sh_offset;
    }
    for (size_t i = 0; i < placed.symbol_count; i++) {
        if (strcmp(placed.names + placed.symbols[i].st_name, symbol) != 0) continue;
        placed.code_section = placed.symbols[i].st_shndx;
        placed.code_address = sections[placed.code_section].sh_addr = address - placed.symbols[i].st_value;
    }
    for (int i = 0; i < header->e_shnum; i++)
        if (i != placed.code_section) sections[i].sh_flags &= ~(uint64_t)SHF_ALLOC;
    return placed;
}

/* ---- perf ---- */

static void write_perf_map(tg_arena *arena, const image *placed) {
    tg_text lines = {.arena = tg_arena_child(arena)};
    for (size_t i = 0; i < placed->symbol_count; i++) {
        const Elf64_Sym *symbol = &placed->symbols[i];
        if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx == placed->code_section)
            tg_text_printf(&lines, "%" PRIx64 " %" PRIx64 " %s\n", placed->code_address + symbol->st_value,
                           symbol->st_size, placed->names + symbol->st_name);
    }
    /* perf fixes the path, in a folder where another user may have put something first. */
    const char *path = tg_arena_printf(lines.arena, "/tmp/perf-%d.map", getpid());
    int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, S_IRUSR | S_IWUSR);
    struct stat status;
    const char *why = NULL;
    if (file < 0 || fstat(file, &status) != 0)
        why = strerror(errno);
    else if (!S_ISREG(status.st_mode) || status.st_uid != geteuid() || status.st_nlink != 1)
        why = "it is not a plain file of this user's";
    else if (write(file, lines.chars, lines.length) != (ssize_t)lines.length)
        why = "it could not take every name";
    if (file >= 0) close(file);
    if (why) tg_throw(arena->trap, TG_IO_ERROR, "%s: cannot write, as TENGRA_PERF_MAP asks: %s", path, why);
    tg_arena_deinit(lines.arena);
}

/* ---- gdb ---- */

/* gdb's JIT interface is one list for the process, and a function that it breaks on. LLVM defines both, but its own
 * way to fill the list never takes an entry out. */
typedef struct gdb_entry {
    struct gdb_entry *next, *previous;
    const char *object;
    uint64_t size_bytes;
} gdb_entry;

enum { GDB_REGISTER = 1, GDB_UNREGISTER };

extern struct {
    uint32_t version, action;
    gdb_entry *relevant, *first;
} gdb_list __asm__("__jit_debug_descriptor");
void gdb_breakpoint(void) __asm__("__jit_debug_register_code");

static pthread_mutex_t gdb_mutex = PTHREAD_MUTEX_INITIALIZER;

static void change_gdb_list(gdb_entry *entry, uint32_t action) {
    tg_delay_forks();
    pthread_mutex_lock(&gdb_mutex);
    if (action == GDB_REGISTER) {
        entry->next = gdb_list.first;
        gdb_list.first = entry;
    } else {
        *(entry->previous ? &entry->previous->next : &gdb_list.first) = entry->next;
    }
    if (entry->next) entry->next->previous = action == GDB_REGISTER ? entry : entry->previous;
    gdb_list.relevant = entry;
    gdb_list.action = action;
    gdb_breakpoint();
    pthread_mutex_unlock(&gdb_mutex);
    tg_allow_forks();
}

static void withdraw(void *entry) { change_gdb_list(entry, GDB_UNREGISTER); }

void tg_announce_code(tg_arena *owner, tg_object object, const char *symbol, uint64_t address) {
    image placed = place_image(owner, object, symbol, address);
    gdb_entry *entry = TG_NEW(owner, gdb_entry, 1);
    *entry = (gdb_entry){.object = placed.bytes, .size_bytes = placed.size_bytes};
    change_gdb_list(entry, GDB_REGISTER);
    tg_arena_defer(owner, withdraw, entry);
    const char *wanted = secure_getenv("TENGRA_PERF_MAP");
    if (wanted && strcmp(wanted, "1") == 0) write_perf_map(owner, &placed);
}
