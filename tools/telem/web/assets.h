/* The files of the page, which the build puts into the program. */
#ifndef WEB_ASSETS_H
#define WEB_ASSETS_H

#include <stddef.h>

struct asset {
    const char *path; /* of its URL */
    const char *media_type;
    const unsigned char *bytes;
    size_t size;
};

/* Ends with {0}. */
extern const struct asset web_assets[];

#endif
