/*
 * What is known of code objects, by address. Any thread, without a lock.
 *
 * Addresses are reused, so an entry goes when its code object does. A thread asks only about code
 * that it is running, and so no entry goes while it is in use.
 */
#ifndef ADAPTERS_PYTHON_CODES_H
#define ADAPTERS_PYTHON_CODES_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "libtelemetry/plumbing/hash.h"

enum { CODE_BITS = 13, CODE_PROBES = 8 };

/* In place of a site: the frame is none of the user's, so the next one counts. */
#define SITE_FURTHER_OUT UINT16_MAX
/* Likewise: it is the user's, but there is no number left for it. */
#define SITE_UNNUMBERED (UINT16_MAX - 1)

struct known_code {
    const void *_Atomic code;
    /* NULL at first; then `codes_of_library`, or each instruction's site, 0 until it is known. */
    _Atomic uint16_t *_Atomic sites;
};

extern struct known_code codes[(1 << CODE_BITS) + CODE_PROBES];
extern _Atomic uint16_t codes_of_library[1];
/* Most frames are a library's, so their code is here too, where one comparison finds it. */
extern const void *_Atomic codes_to_skip[1 << CODE_BITS];

/* Before all else, and while no other thread runs Python. */
void codes_watch(void);

static inline size_t codes_hash(const void *code)
{
    return (uintptr_t)code * HASH_MULTIPLIER >> (64 - CODE_BITS);
}

static inline struct known_code *codes_first_place(const void *code)
{
    return &codes[codes_hash(code)];
}

/* True for nearly all of a library's code that is known, and for no code of the user's. */
static inline bool codes_is_plainly_librarys(const void *code)
{
    return codes_to_skip[codes_hash(code)] == code;
}

/* The code's `sites`, or NULL. */
static inline _Atomic uint16_t *codes_sites(const void *code)
{
    struct known_code *first = codes_first_place(code);

    for (struct known_code *known = first; known < first + CODE_PROBES; known++) {
        if (known->code == code)
            return known->sites;
    }
    return NULL;
}

/* How many instructions it has, in units of two bytes. */
ssize_t codes_length(const void *code);

/* The site of an instruction that lies in the code. It is remembered if there is room. */
uint16_t codes_resolve(const void *code, ssize_t index);

#endif
