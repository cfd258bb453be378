#include "cupti/redirect.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct request {
    const struct redirection *list;
    size_t count;
};

struct symbol_change {
    const Elf64_Sym *symbol;
    uintptr_t to;
};

static uintptr_t page_of(uintptr_t address)
{
    return address & -(uintptr_t)getpagesize();
}

/* What the dynamic linker has left the address's page with; 0 if it is not the object's. */
static int protection_of(const struct dl_phdr_info *object, uintptr_t address)
{
    int protection = 0;

    for (const Elf64_Phdr *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
         part++) {
        uintptr_t start = object->dlpi_addr + part->p_vaddr;
        uintptr_t end = start + part->p_memsz;

        if (part->p_type == PT_GNU_RELRO && address >= page_of(start) && address < page_of(end))
            return PROT_READ;
        if (part->p_type == PT_LOAD && address >= start && address < end)
            protection = PROT_READ | (part->p_flags & PF_W ? PROT_WRITE : 0) |
                         (part->p_flags & PF_X ? PROT_EXEC : 0);
    }
    return protection;
}

/* Does nothing if the word is another object's, or if the system forbids it. */
static void overwrite(const struct dl_phdr_info *object, uintptr_t address, uintptr_t value)
{
    int protection = protection_of(object, address);
    void *page = (void *)page_of(address);

    if (!protection || mprotect(page, 1, protection | PROT_WRITE) != 0)
        return;
    __atomic_store_n((uintptr_t *)address, value, __ATOMIC_RELAXED);
    mprotect(page, 1, protection);
}

static int change_symbols(struct dl_phdr_info *object, size_t size, void *context)
{
    const struct symbol_change *change = context;

    (void)size;
    overwrite(object, (uintptr_t)&change->symbol->st_value, change->to - object->dlpi_addr);
    return 0;
}

static uintptr_t dynamic_entry(const struct dl_phdr_info *object, Elf64_Sxword tag)
{
    for (const Elf64_Phdr *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
         part++)
        if (part->p_type == PT_DYNAMIC)
            for (const Elf64_Dyn *entry = (void *)(object->dlpi_addr + part->p_vaddr); entry->d_tag;
                 entry++)
                if (entry->d_tag == tag)
                    return entry->d_un.d_val;
    return 0;
}

static void change_slots_in(const struct dl_phdr_info *object, const struct request *request,
                            Elf64_Sxword table_tag, Elf64_Sxword size_tag)
{
    const Elf64_Rela *table = (void *)dynamic_entry(object, table_tag);
    size_t count = dynamic_entry(object, size_tag) / sizeof(*table);

    /* glibc has made the address absolute, unless the object's dynamic section is read-only. */
    if (!table || !protection_of(object, (uintptr_t)table))
        return;
    for (size_t row = 0; row < count; row++) {
        uintptr_t slot = object->dlpi_addr + table[row].r_offset;
        void *bound;

        if (!ELF64_R_SYM(table[row].r_info))
            continue;
        memcpy(&bound, (void *)slot, sizeof(bound));
        for (size_t index = 0; bound && index < request->count; index++)
            if (bound == request->list[index].from)
                overwrite(object, slot, (uintptr_t)request->list[index].to);
    }
}

static int change_slots(struct dl_phdr_info *object, size_t size, void *context)
{
    const struct request *request = context;

    (void)size;
    /* The library's calls of its own functions are none of the program's. */
    if (!protection_of(object, (uintptr_t)request->list[0].from)) {
        change_slots_in(object, request, DT_JMPREL, DT_PLTRELSZ);
        change_slots_in(object, request, DT_RELA, DT_RELASZ);
    }
    return 0;
}

/* The library's own entry for the function, or NULL. */
static const Elf64_Sym *symbol_of(const struct redirection *redirection)
{
    void *symbol = NULL;
    Dl_info found;

    if (!redirection->from)
        return NULL;
    if (!dladdr1(redirection->from, &found, &symbol, RTLD_DL_SYMENT) || !symbol)
        return NULL;
    return strcmp(found.dli_sname, redirection->name) == 0 ? symbol : NULL;
}

void redirect(const struct redirection *list, size_t count)
{
    for (size_t index = 0; index < count; index++) {
        struct symbol_change change = {symbol_of(&list[index]), (uintptr_t)list[index].to};

        if (change.symbol)
            dl_iterate_phdr(change_symbols, &change);
    }
    /*
     * dladdr() waits for any dlopen() under way, whose object must not have a page made read-only
     * while it is being relocated. One that is loaded later finds the new symbols, and is left
     * alone.
     */
    dladdr(list[0].from, &(Dl_info){0});
    dl_iterate_phdr(change_slots, &(struct request){list, count});
}
