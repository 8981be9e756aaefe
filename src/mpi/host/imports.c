#include "mpi/host/imports.h"

#include "base/environment.h"

#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    const char *pattern, *name;
    any_function *replacement, **previous;
} redirection;

static const ElfW(Phdr) * segment_of(const struct dl_phdr_info *library, ElfW(Word) type)
{
    for (size_t i = 0; i < library->dlpi_phnum; i++)
        if (library->dlpi_phdr[i].p_type == type)
            return &library->dlpi_phdr[i];
    return NULL;
}

/* 0 if the dynamic section lacks the tag. */
static uintptr_t value_of(const struct dl_phdr_info *library, ElfW(Sxword) tag)
{
    const ElfW(Phdr) *const dynamic = segment_of(library, PT_DYNAMIC);
    if (!dynamic)
        return 0;
    const ElfW(Dyn) *entry = (const ElfW(Dyn) *)(library->dlpi_addr + dynamic->p_vaddr);
    while (entry->d_tag != DT_NULL && entry->d_tag != tag)
        entry++;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

/* The loader adds the library's base to these entries on some processors only. */
static const void *address_of(const struct dl_phdr_info *library, ElfW(Sxword) tag)
{
    const uintptr_t value = value_of(library, tag);
    return (const void *)(value < library->dlpi_addr ? library->dlpi_addr + value : value);
}

/* The place in the global offset table that a table of relocations has for the function. */
static any_function **find_slot(const struct dl_phdr_info *library, ElfW(Sxword) table,
                                ElfW(Sxword) table_size, const char *name)
{
    const ElfW(Sym) *const symbols = address_of(library, DT_SYMTAB);
    const char *const names = address_of(library, DT_STRTAB);
    const ElfW(Rela) *const relocations = address_of(library, table);
    for (size_t i = value_of(library, table_size) / sizeof *relocations; i-- > 0;)
        if (!strcmp(names + symbols[ELF64_R_SYM(relocations[i].r_info)].st_name, name))
            return (any_function **)(library->dlpi_addr + relocations[i].r_offset);
    return NULL;
}

/* The loader protects the segment from the start of its first page, but not a partial last one. */
static bool is_protected(const struct dl_phdr_info *library, uintptr_t page, size_t page_bytes)
{
    const ElfW(Phdr) *const relro = segment_of(library, PT_GNU_RELRO);
    const uintptr_t start = relro ? library->dlpi_addr + relro->p_vaddr : 0;
    return relro && page + page_bytes > start && page + page_bytes <= start + relro->p_memsz;
}

static int redirect_in(struct dl_phdr_info *library, size_t size, void *wanted)
{
    (void)size;
    const redirection *const r = wanted;
    if (!text_matches(basename(library->dlpi_name), r->pattern))
        return false;
    any_function **slot = find_slot(library, DT_JMPREL, DT_PLTRELSZ, r->name);
    if (!slot && !(slot = find_slot(library, DT_RELA, DT_RELASZ, r->name))) /* with -fno-plt */
        return false;
    const size_t page_bytes = (size_t)getpagesize();
    const uintptr_t page = (uintptr_t)slot - (uintptr_t)slot % page_bytes;
    const bool protects = is_protected(library, page, page_bytes);
    if (protects && mprotect((void *)page, page_bytes, PROT_READ | PROT_WRITE))
        return false;
    *r->previous = *slot;
    *slot = r->replacement;
    if (protects)
        mprotect((void *)page, page_bytes, PROT_READ);
    return true;
}

bool import_redirect(const char *pattern, const char *name, any_function *replacement,
                     any_function **previous)
{
    return dl_iterate_phdr(redirect_in, &(redirection){pattern, name, replacement, previous});
}
