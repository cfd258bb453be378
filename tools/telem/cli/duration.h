/* Durations as people type them. */
#ifndef CLI_DURATION_H
#define CLI_DURATION_H

#include <stdint.h>

/* Parses a duration above zero, such as "500ms" or "1.5 s". Returns NULL, or what is wrong. */
const char *duration_parse(const char *word, uint64_t *ns);

#endif
