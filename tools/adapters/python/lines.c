#include "python/lines.h"

#include "python/layout.h"

struct table {
    const uint8_t *next;
    const uint8_t *end;
    int line;
};

/* Pairs of bytes: how far on the next line starts, and how much its number differs. */
static int find_in_3_9(struct table table, ssize_t offset)
{
    for (; table.end - table.next >= 2; table.next += 2) {
        offset -= table.next[0];
        if (offset < 0)
            break;
        table.line += (int8_t)table.next[1];
    }
    return table.line;
}

/* Pairs of bytes: the length of a range, and how much its line differs. */
static int find_in_3_10(struct table table, ssize_t offset)
{
    for (; table.end - table.next >= 2; table.next += 2) {
        bool has_line = (int8_t)table.next[1] != INT8_MIN;

        if (has_line)
            table.line += (int8_t)table.next[1];
        offset -= table.next[0];
        if (offset < 0)
            return has_line ? table.line : 0;
    }
    return 0;
}

/* Six bits a byte, lowest first, with 64 for "more follows". The lowest of all is the sign. */
static int read_signed(const uint8_t *next, const uint8_t *end)
{
    unsigned value = 0;

    for (unsigned shift = 0; next < end && shift < 32; shift += 6, next++) {
        value |= (*next & 63U) << shift;
        if (!(*next & 64))
            break;
    }
    return value & 1 ? -(int)(value >> 1) : (int)(value >> 1);
}

/* Only the first byte of an entry has the top bit. It holds a form, and the length less 1. */
static int find_since_3_11(struct table table, ssize_t index)
{
    enum { SAME_LINE = 10, NO_COLUMNS = 13, LONG = 14, NO_LINE = 15 };

    for (; table.next < table.end; table.next++) {
        int form = *table.next >> 3 & 15;

        if (!(*table.next & 128))
            continue;
        if (form == NO_COLUMNS || form == LONG)
            table.line += read_signed(table.next + 1, table.end);
        else if (form > SAME_LINE && form < NO_COLUMNS)
            table.line += form - SAME_LINE;
        index -= (*table.next & 7) + 1;
        if (index < 0)
            return form == NO_LINE ? 0 : table.line;
    }
    return 0;
}

int lines_find(const void *code, ssize_t index)
{
    const void *bytes = pointer_at(code, layout.code_lines);
    const uint8_t *start = (const uint8_t *)PyBytes_AsString(bytes);
    struct table table = {start, start + length_of(bytes), int_at(code, layout.code_first_line)};

    if (layout.minor_version == 9)
        return find_in_3_9(table, 2 * index);
    if (layout.minor_version == 10)
        return find_in_3_10(table, 2 * index);
    return find_since_3_11(table, index);
}
