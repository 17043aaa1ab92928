/* The archive is in the System V format, with GNU's table of long names. Its members are the code, and an object that
 * holds only the weights. Both supported architectures are little-endian, so ELF's structs are written as they are. */
#include "codegen/aot/archive.h"

#include <elf.h>
#include <string.h>

enum { PAGE_BYTES = 4096, MANY_PAGES = 16, MEMBER_HEADER_BYTES = 60 };

/* ---- The object of weights: its headers and tables, and then the weights ---- */

enum { NO_SECTION, WEIGHTS, STACK_NOTE, SYMBOLS, STRINGS, SECTION_COUNT };

typedef struct object_head {
    Elf64_Ehdr file;
    Elf64_Shdr sections[SECTION_COUNT];
    Elf64_Sym symbols[2];
} object_head;

static Elf64_Word add_string(tg_text *strings, const char *string) {
    size_t offset = strings->length;
    tg_text_append(strings, string, strlen(string) + 1);
    return (Elf64_Word)offset;
}

static Elf64_Ehdr file_header(int machine) {
    return (Elf64_Ehdr){.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                        .e_type = ET_REL,
                        .e_machine = (Elf64_Half)machine,
                        .e_version = EV_CURRENT,
                        .e_shoff = offsetof(object_head, sections),
                        .e_ehsize = sizeof(Elf64_Ehdr),
                        .e_shentsize = sizeof(Elf64_Shdr),
                        .e_shnum = SECTION_COUNT,
                        .e_shstrndx = STRINGS};
}

/* All that comes before the weights. */
static tg_object weights_head(tg_arena *arena, const tg_archive *archive) {
    Elf64_Xword weights_bytes = (Elf64_Xword)archive->bundle->weights_bytes;
    bool is_worth_padding = weights_bytes >= (Elf64_Xword)MANY_PAGES * PAGE_BYTES;
    tg_text strings = {.arena = arena};
    add_string(&strings, "");
    object_head head = {.file = file_header(archive->elf_machine)};
    head.symbols[1] = (Elf64_Sym){.st_name = add_string(&strings, archive->weights_symbol),
                                  .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_OBJECT),
                                  .st_other = STV_HIDDEN,
                                  .st_shndx = WEIGHTS,
                                  .st_size = weights_bytes};
    head.sections[WEIGHTS] = (Elf64_Shdr){.sh_name = add_string(&strings, ".rodata.weights"),
                                          .sh_type = SHT_PROGBITS,
                                          .sh_flags = SHF_ALLOC,
                                          .sh_size = weights_bytes,
                                          .sh_addralign = is_worth_padding ? PAGE_BYTES : TG_WEIGHT_ALIGNMENT};
    /* Without this section, linkers give the whole program an executable stack. */
    head.sections[STACK_NOTE] =
        (Elf64_Shdr){.sh_name = add_string(&strings, ".note.GNU-stack"), .sh_type = SHT_PROGBITS, .sh_addralign = 1};
    head.sections[SYMBOLS] = (Elf64_Shdr){.sh_name = add_string(&strings, ".symtab"),
                                          .sh_type = SHT_SYMTAB,
                                          .sh_offset = offsetof(object_head, symbols),
                                          .sh_size = sizeof head.symbols,
                                          .sh_link = STRINGS,
                                          .sh_info = 1, /* the first symbol that is not local */
                                          .sh_addralign = _Alignof(Elf64_Sym),
                                          .sh_entsize = sizeof(Elf64_Sym)};
    head.sections[STRINGS] = (Elf64_Shdr){
        .sh_name = add_string(&strings, ".strtab"), .sh_type = SHT_STRTAB, .sh_offset = sizeof head, .sh_addralign = 1};
    head.sections[STRINGS].sh_size = strings.length;
    size_t head_bytes = (sizeof head + strings.length + 7) / 8 * 8; /* the linker aligns them */
    head.sections[WEIGHTS].sh_offset = head_bytes;

    char *bytes = TG_NEW(arena, char, head_bytes);
    memcpy(bytes, &head, sizeof head);
    memcpy(bytes + sizeof head, strings.chars, strings.length);
    return (tg_object){bytes, head_bytes};
}

/* ---- The archive ---- */

static size_t space_for_member(size_t size_bytes) { return MEMBER_HEADER_BYTES + size_bytes + size_bytes % 2; }

static void begin_member(tg_output_file *file, const char *name, size_t size_bytes) {
    const char *header =
        tg_arena_printf(file->arena, "%-16s%-12d%-6d%-6d%-8d%-10zu`\n", name, 0, 0, 0, 644, size_bytes);
    tg_output_write(file, header, MEMBER_HEADER_BYTES);
}

static void end_member(tg_output_file *file) {
    if (file->size_bytes % 2) tg_output_write(file, "\n", 1);
}

static void write_member(tg_output_file *file, const char *name, const char *bytes, size_t size_bytes) {
    begin_member(file, name, size_bytes);
    tg_output_write(file, bytes, size_bytes);
    end_member(file);
}

static void write_big_endian(tg_output_file *file, size_t word) {
    tg_output_write(file, (uint8_t[]){word >> 24 & 0xff, word >> 16 & 0xff, word >> 8 & 0xff, word & 0xff}, 4);
}

/* Which member defines each symbol. The code follows the index after `gap_bytes`, and the weights follow the code. */
static void write_index(const tg_archive *archive, tg_output_file *file, size_t gap_bytes) {
    tg_text names = {.arena = file->arena};
    for (int i = 0; i < archive->symbols.count; i++) add_string(&names, archive->symbols.items[i]);
    if (archive->weights_symbol) add_string(&names, archive->weights_symbol);
    size_t count = (size_t)archive->symbols.count + (archive->weights_symbol != NULL);
    size_t index_bytes = sizeof(uint32_t) * (1 + count) + names.length;
    size_t code_offset = (size_t)file->size_bytes + space_for_member(index_bytes) + gap_bytes;

    begin_member(file, "/", index_bytes);
    write_big_endian(file, count);
    for (int i = 0; i < archive->symbols.count; i++) write_big_endian(file, code_offset);
    if (archive->weights_symbol) write_big_endian(file, code_offset + space_for_member(archive->code.size_bytes));
    tg_output_write(file, names.chars, names.length);
    end_member(file);
}

void tg_archive_write(const tg_archive *archive, tg_output_file *file) {
    static const char magic[] = "!<arch>\n";
    tg_arena *arena = file->arena;
    /* A member called "/N" has the name at offset N of this table. */
    tg_text names = {.arena = arena};
    tg_text_printf(&names, "%s.o/\n", archive->name);
    const char *weights_member = tg_arena_printf(arena, "/%zu", names.length);
    tg_text_printf(&names, "%s.weights.o/\n", archive->name);

    tg_output_write(file, magic, strlen(magic));
    write_index(archive, file, space_for_member(names.length));
    write_member(file, "//", names.chars, names.length);
    write_member(file, "/0", archive->code.bytes, archive->code.size_bytes);
    if (!archive->weights_symbol) return;

    tg_object head = weights_head(arena, archive);
    begin_member(file, weights_member, head.size_bytes + (size_t)archive->bundle->weights_bytes);
    tg_output_write(file, head.bytes, head.size_bytes);
    tg_bundle_write_weights(archive->bundle, file);
    end_member(file);
}
