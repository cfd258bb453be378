/* Where the running CPython keeps what a site is made of. This adapter is built against none. */
#ifndef ADAPTERS_PYTHON_LAYOUT_H
#define ADAPTERS_PYTHON_LAYOUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/types.h>

/* Offsets in bytes. Those that say so are 0 where a version lacks them. */
struct layout {
    unsigned minor_version;
    size_t object_type;
    size_t object_length;
    size_t type_name;
    size_t thread_frame;
    size_t cframe_frame; /* 3.11 and 3.12, where `thread_frame` leads to a C frame first */
    size_t frame_previous;
    size_t frame_code;
    size_t frame_instruction; /* an index up to 3.10, and then a pointer */
    size_t frame_copy;        /* free-threaded from 3.14: which copy of the instructions it runs */
    size_t code_copies;       /* likewise */
    size_t code_instructions; /* a bytes object up to 3.10, and then the instructions themselves */
    size_t code_file;
    size_t code_first_line;
    size_t code_lines;
};

extern struct layout layout;

/* `version` is sys.hexversion. False for an interpreter that is not known. */
bool layout_choose(uint32_t version);

static inline const char *pointer_at(const void *object, size_t offset)
{
    const char *pointer;

    memcpy((void *)&pointer, (const char *)object + offset, sizeof(pointer));
    return pointer;
}

static inline int int_at(const void *object, size_t offset)
{
    int value;

    memcpy(&value, (const char *)object + offset, sizeof(value));
    return value;
}

static inline ssize_t length_of(const void *object)
{
    ssize_t length;

    memcpy(&length, (const char *)object + layout.object_length, sizeof(length));
    return length;
}

/* Python's own. These calls only read, so they need no GIL. */
/* NOLINTBEGIN(*reserved-identifier,cert-dcl*,readability-identifier-naming) */
extern char PyCode_Type[];
extern const char _Py_NoneStruct[];
extern const uint64_t _PyRuntime[];
const void *PyGILState_GetThisThreadState(void);
const char *PyBytes_AsString(const void *bytes);
ssize_t PyUnicode_GetLength(const void *text);
uint32_t PyUnicode_ReadChar(const void *text, ssize_t index);
/* NOLINTEND(*reserved-identifier,cert-dcl*,readability-identifier-naming) */

#endif
