/* Copies of what a record points to, which lasts only until the next record. */
#ifndef TELEM_REPORT_COPIES_H
#define TELEM_REPORT_COPIES_H

#include <stddef.h>

/* All zero is none. */
struct copies {
    void **blocks;
    size_t count;
    size_t capacity;
};

/* Both return NULL for NULL. */
void *copies_bytes(struct copies *copies, const void *bytes, size_t size);
const char *copies_text(struct copies *copies, const char *text);

void copies_free(struct copies *copies);

#endif
