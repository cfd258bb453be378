#include "python/layout.h"

enum { OLDEST = 9, FIRST_TO_PUBLISH = 13, NEWEST = 15, FINAL_RELEASE = 0xf };

struct layout layout;

/* These versions get no more changes. All are for 64 bits, and an object's head of two words. */
static const struct layout frozen[] = {
    {.minor_version = 9,
     .thread_frame = 24,
     .frame_previous = 24,
     .frame_code = 32,
     .frame_instruction = 104,
     .code_instructions = 48,
     .code_file = 104,
     .code_first_line = 40,
     .code_lines = 120},
    {.minor_version = 10,
     .thread_frame = 24,
     .frame_previous = 24,
     .frame_code = 32,
     .frame_instruction = 96,
     .code_instructions = 48,
     .code_file = 104,
     .code_first_line = 40,
     .code_lines = 120},
    {.minor_version = 11,
     .thread_frame = 56,
     .cframe_frame = 8,
     .frame_previous = 48,
     .frame_code = 32,
     .frame_instruction = 56,
     .code_instructions = 184,
     .code_file = 112,
     .code_first_line = 72,
     .code_lines = 136},
    {.minor_version = 12,
     .thread_frame = 56,
     .cframe_frame = 0,
     .frame_previous = 8,
     .frame_code = 0,
     .frame_instruction = 56,
     .code_instructions = 192,
     .code_file = 112,
     .code_first_line = 68,
     .code_lines = 136},
};

/*
 * Later ones publish their offsets at the start of _PyRuntime, in a table that differs with each
 * minor version: _Py_DebugOffsets. These are the numbers of its words that hold them.
 */
static const struct layout published[] = {
    {.minor_version = 13,
     .object_type = 45,
     .object_length = 65,
     .type_name = 47,
     .thread_frame = 23,
     .frame_previous = 29,
     .frame_code = 30,
     .frame_instruction = 31,
     .code_instructions = 43,
     .code_file = 35,
     .code_first_line = 39,
     .code_lines = 38},
    {.minor_version = 14,
     .object_type = 51,
     .object_length = 75,
     .type_name = 53,
     .thread_frame = 26,
     .frame_previous = 32,
     .frame_code = 33,
     .frame_instruction = 34,
     .frame_copy = 38,
     .code_copies = 49,
     .code_instructions = 48,
     .code_file = 40,
     .code_first_line = 44,
     .code_lines = 43},
    {.minor_version = 15,
     .object_type = 59,
     .object_length = 87,
     .type_name = 61,
     .thread_frame = 26,
     .frame_previous = 40,
     .frame_code = 41,
     .frame_instruction = 42,
     .frame_copy = 46,
     .code_copies = 57,
     .code_instructions = 56,
     .code_file = 48,
     .code_first_line = 52,
     .code_lines = 51},
};

static bool read_published(const struct layout *words, uint32_t version)
{
    const uint64_t *table = _PyRuntime;

    if (memcmp(table, "xdebugpy", sizeof(*table)) != 0 || table[1] != version)
        return false;
    layout = (struct layout){.minor_version = words->minor_version,
                             .object_type = table[words->object_type],
                             .object_length = table[words->object_length],
                             .type_name = table[words->type_name],
                             .thread_frame = table[words->thread_frame],
                             .frame_previous = table[words->frame_previous],
                             .frame_code = table[words->frame_code],
                             .frame_instruction = table[words->frame_instruction],
                             .frame_copy = words->frame_copy ? table[words->frame_copy] : 0,
                             .code_copies = words->code_copies ? table[words->code_copies] : 0,
                             .code_instructions = table[words->code_instructions],
                             .code_file = table[words->code_file],
                             .code_first_line = table[words->code_first_line],
                             .code_lines = table[words->code_lines]};
    /* In every version a type's name follows its length. Otherwise the table's words have moved. */
    return layout.type_name == layout.object_length + sizeof(ssize_t);
}

bool layout_choose(uint32_t version)
{
    unsigned major = version >> 24;
    unsigned minor = version >> 16 & 0xff;
    unsigned level = version >> 4 & 0xf;

    if (sizeof(void *) != 8 || major != 3 || minor < OLDEST || minor > NEWEST ||
        level != FINAL_RELEASE)
        return false;
    if (minor >= FIRST_TO_PUBLISH)
        return read_published(&published[minor - FIRST_TO_PUBLISH], version);
    layout = frozen[minor - OLDEST];
    layout.object_type = 8;
    layout.object_length = 16;
    layout.type_name = 24;
    return true;
}
