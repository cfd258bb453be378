#include "common/names.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* FNV-1a: the same in every process and release, so shortened names compare across runs. */
uint64_t name_hash(const char *name)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);

    for (; *name; name++)
        hash = (hash ^ (unsigned char)*name) * UINT64_C(0x100000001b3);
    return hash;
}

static bool continues_character(char byte)
{
    return ((unsigned char)byte & 0xc0U) == 0x80U;
}

const char *name_fit(const char *name, char shortened[NAME_SIZE])
{
    int kept = NAME_SIZE - (int)sizeof("...#0123456789abcdef");

    if (strnlen(name, NAME_SIZE) < NAME_SIZE)
        return name;
    for (int backed = 0; backed < 3 && continues_character(name[kept]); backed++)
        kept--;
    snprintf(shortened, NAME_SIZE, "%.*s...#%016" PRIx64, kept, name, name_hash(name));
    return shortened;
}
