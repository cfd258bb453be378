/* The adapter `python`, if the process has it, and its sites as strings in the segment. */
#ifndef RECORD_SITE_NAMES_H
#define RECORD_SITE_NAMES_H

#include "libtelemetry/plumbing/site_finder.h"
#include "space.h"

/* At the address 0 without that adapter. */
extern const struct site_finder telem_site_finder_v1 __attribute__((weak));

/* The calling thread's site, or 0. */
static inline uint32_t site_names_here(void)
{
    return &telem_site_finder_v1 ? telem_site_finder_v1.find() : 0;
}

#define SITE_HAD_NO_ROOM UINT32_MAX

/* The first use of site_names_ref(). It may give SITE_HAD_NO_ROOM. */
shm_ref site_names_add(struct process *process, uint32_t site);

/*
 * The string of a site, or 0 if it is unknown or had no room. Takes the lock only at the site's
 * first use, and counts no error: no figure is missing for want of a site.
 */
static inline shm_ref site_names_ref(struct process *process, uint32_t site)
{
    if (!site || site > MOST_SITES)
        return 0;

    /* Acquire, both: a thread that passes a reference on must have seen its bytes. */
    const shm_ref *refs = load_acquire(&process->sites);
    shm_ref ref = refs ? load_acquire(&refs[site]) : 0;

    if (unlikely(!ref))
        ref = site_names_add(process, site);
    return ref == SITE_HAD_NO_ROOM ? 0 : ref;
}

#endif
