#include "python/codes.h"

#include <stdlib.h>

#include "libtelemetry/plumbing/utf8.h"
#include "python/files.h"
#include "python/layout.h"
#include "python/lines.h"
#include "python/names.h"

/* In every version a type has its name, two sizes, and then its destructor. */
enum { FROM_NAME_TO_DESTRUCTOR = 3 * sizeof(void *) };

struct known_code codes[(1 << CODE_BITS) + CODE_PROBES];
_Atomic uint16_t codes_of_library[1];
const void *_Atomic codes_to_skip[1 << CODE_BITS];

static void (*destroy_code)(void *code);

static void forget_and_destroy(void *code)
{
    struct known_code *first = codes_first_place(code);

    if (codes_is_plainly_librarys(code))
        codes_to_skip[codes_hash(code)] = NULL;
    for (struct known_code *known = first; known < first + CODE_PROBES; known++) {
        if (known->code != code)
            continue;

        _Atomic uint16_t *sites = atomic_exchange(&known->sites, NULL);

        /* Last: the next code object in this place must not find these sites. */
        known->code = NULL;
        if (sites != codes_of_library)
            free((void *)sites);
    }
    destroy_code(code);
}

ssize_t codes_length(const void *code)
{
    if (layout.minor_version > 10)
        return length_of(code);
    return length_of(pointer_at(code, layout.code_instructions)) / 2;
}

static _Atomic uint16_t *remember(const void *code, bool is_users)
{
    struct known_code *first = codes_first_place(code);

    if (!is_users)
        codes_to_skip[codes_hash(code)] = code;
    for (struct known_code *known = first; known < first + CODE_PROBES; known++) {
        const void *there = NULL;

        if (atomic_compare_exchange_strong(&known->code, &there, code))
            known->sites =
                is_users ? calloc((size_t)codes_length(code), sizeof(uint16_t)) : codes_of_library;
        if (!there || there == code)
            return known->sites;
    }
    return NULL;
}

/* Python 3.12 has a call for watching code objects, but older ones have only this way. */
void codes_watch(void)
{
    void (*replacement)(void *) = forget_and_destroy;
    char *slot = PyCode_Type + layout.type_name + FROM_NAME_TO_DESTRUCTOR;

    if (destroy_code)
        return;
    /* A frame that only marks an entry from C has None for its code. */
    remember(_Py_NoneStruct, false);
    memcpy((void *)&destroy_code, slot, sizeof(destroy_code));
    memcpy(slot, (void *)&replacement, sizeof(replacement));
}

static char *put_utf8(char *out, uint32_t character)
{
    /* This is how Python keeps a byte of a file's name that is not UTF-8. */
    if (character >= 0xdc80 && character <= 0xdcff) {
        *out = (char)(character & 0xffU);
        return out + 1;
    }
    return utf8_encode(out, character);
}

/* PyUnicode_AsUTF8() would need the GIL, for it allocates. */
static void read_file_name(const void *code, char name[PATH_MAX])
{
    const void *text = pointer_at(code, layout.code_file);
    ssize_t length = PyUnicode_GetLength(text);
    char *out = name;

    for (ssize_t i = 0; i < length && out < name + PATH_MAX - UTF8_MOST_BYTES; i++)
        out = put_utf8(out, PyUnicode_ReadChar(text, i));
    *out = '\0';
}

uint16_t codes_resolve(const void *code, ssize_t index)
{
    char file[PATH_MAX];
    char short_name[PATH_MAX];

    read_file_name(code, file);

    bool is_users = files_shorten(file, short_name);
    _Atomic uint16_t *sites = codes_sites(code);

    if (!sites)
        sites = remember(code, is_users);
    if (!is_users)
        return SITE_FURTHER_OUT;

    int line = lines_find(code, index);
    uint16_t site = line > 0 ? (uint16_t)names_number(short_name, line) : SITE_FURTHER_OUT;

    if (!site)
        site = SITE_UNNUMBERED;
    if (sites && sites != codes_of_library)
        sites[index] = site;
    return site;
}
