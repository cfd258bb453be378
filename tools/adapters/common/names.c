#include "common/names.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "libtelemetry/plumbing/hash.h"
#include "libtelemetry/plumbing/utf8.h"

const char *name_fit(const char *name, char shortened[NAME_SIZE])
{
    int kept = NAME_SIZE - (int)sizeof("...#0123456789abcdef");

    if (strnlen(name, NAME_SIZE) < NAME_SIZE)
        return name;
    for (int backed = 0; backed < 3 && utf8_continues(name[kept]); backed++)
        kept--;
    snprintf(shortened, NAME_SIZE, "%.*s...#%016" PRIx64, kept, name, hash_string(name));
    return shortened;
}
