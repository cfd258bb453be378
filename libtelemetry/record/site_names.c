#include "site_names.h"

#include <string.h>

static shm_ref place(struct process *process, const char *text)
{
    size_t length = strnlen(text, SHM_MAX_STRING);
    struct shm_string *string =
        space_alloc_for_shape(process, sizeof *string + length + 1, SHM_WORD);

    if (!string)
        return SITE_HAD_NO_ROOM;
    string->length = (uint32_t)length;
    memcpy(string->bytes, text, length);
    return space_ref(process, string);
}

COLD shm_ref site_names_add(struct process *process, uint32_t site)
{
    const char *text = &telem_site_finder_v1 ? telem_site_finder_v1.name(site) : NULL;
    shm_ref ref = 0;

    if (!text || !process_lock(process))
        return 0;

    shm_ref *refs = process->sites;

    if (!refs)
        refs = process_alloc(process, (MOST_SITES + 1) * sizeof *refs);
    if (refs) {
        ref = refs[site] ? refs[site] : place(process, text);
        /* Release, both: a thread that passes a reference on must have seen its bytes. */
        store_release(&refs[site], ref);
        store_release(&process->sites, refs);
    }
    process_unlock(process);
    return ref;
}
