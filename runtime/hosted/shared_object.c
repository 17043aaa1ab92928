/* dlopen() crashes on a truncated file, calls one for another architecture missing, and gives an earlier file that
 * had the same name if that is still loaded. So the file is checked first, and opened under a name of its own. */
#include "runtime/hosted/shared_object.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/support.h"

typedef ElfW(Ehdr) elf_header;
typedef ElfW(Phdr) elf_segment;

/* The linker's name for the header of the file that this code is in. */
extern const elf_header own_header __asm__("__ehdr_start") __attribute__((visibility("hidden")));

static bool read_at(int file, void *to, size_t size_bytes, uint64_t offset) {
    return pread(file, to, size_bytes, (off_t)offset) == (ssize_t)size_bytes;
}

static bool fits(uint64_t offset, uint64_t size_bytes, uint64_t file_bytes) {
    return offset <= file_bytes && size_bytes <= file_bytes - offset;
}

static bool is_whole(int file, const elf_header *header, uint64_t file_bytes) {
    for (int i = 0; i < header->e_phnum; i++) {
        elf_segment segment;
        if (!read_at(file, &segment, sizeof segment, header->e_phoff + i * sizeof segment)) return false;
        if (!fits(segment.p_offset, segment.p_filesz, file_bytes)) return false;
    }
    return fits(header->e_shoff, (uint64_t)header->e_shnum * header->e_shentsize, file_bytes);
}

static const char *architecture_of(const elf_header *header) {
    if (header->e_ident[EI_CLASS] != own_header.e_ident[EI_CLASS]) return "another word size";
    if (header->e_machine == EM_X86_64) return "x86-64";
    return header->e_machine == EM_AARCH64 ? "AArch64" : "another architecture";
}

static tg_status check_file(int file, const char *path, struct stat *out_facts, tg_error *error) {
    if (file < 0 || fstat(file, out_facts) != 0)
        return tg_error_set(error, TG_IO_ERROR, "cannot open %s: %s", path, strerror(errno));
    if (!S_ISREG(out_facts->st_mode)) return tg_error_set(error, TG_IO_ERROR, "%s is not a regular file", path);

    elf_header header = {0};
    bool has_header = read_at(file, &header, sizeof header, 0);
    if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || (has_header && header.e_type == ET_REL))
        return tg_error_set(error, TG_BAD_FILE, "%s is not a shared library; 'tengra compile --shared' makes one",
                            path);
    bool native = header.e_ident[EI_CLASS] == own_header.e_ident[EI_CLASS] && header.e_machine == own_header.e_machine;
    if (has_header && !native)
        return tg_error_set(error, TG_UNSUPPORTED, "%s is compiled for %s, and this process is %s", path,
                            architecture_of(&header), architecture_of(&own_header));
    if (!has_header || !is_whole(file, &header, (uint64_t)out_facts->st_size))
        return tg_error_set(error, TG_BAD_FILE, "%s is truncated or damaged", path);
    return TG_OK;
}

enum { INODE_BITS = sizeof(ino_t) * CHAR_BIT, NAME_BYTES = PATH_MAX + 2 * INODE_BITS };

/* Spells the inode's bits as "/" and "/." before an absolute path, which still names the same file. */
static void make_name_unique(char name[NAME_BYTES], ino_t inode) {
    char prefix[2 * INODE_BITS + 1], *end = prefix;
    for (; inode; inode >>= 1) end = stpcpy(end, inode & 1 ? "/." : "/");
    size_t length = (size_t)(end - prefix);
    memmove(name + length, name, strlen(name) + 1);
    memcpy(name, prefix, length);
}

void *tg_shared_object_open(const char *path, tg_error *error) {
    char name[NAME_BYTES];
    struct stat facts = {0};
    int file = realpath(path, name) ? open(name, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    tg_status status = check_file(file, path, &facts, error);
    if (file >= 0) close(file);
    if (status != TG_OK) return NULL;

    void *namesake = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
    if (namesake) {
        dlclose(namesake);
        make_name_unique(name, facts.st_ino);
    }
    void *handle = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (!handle) tg_error_set(error, TG_BAD_FILE, "cannot load %s: %s", path, dlerror());
    return handle;
}
