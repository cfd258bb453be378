/* What each path answers. Knows nothing of sockets. */
#ifndef WEB_ROUTES_H
#define WEB_ROUTES_H

#include "web/request.h"

#define ROUTE_OF_TRACE "/api/trace"

/* The files of the page, which the build puts into the program. Ends with {0}. */
extern const struct asset {
    const char *path; /* of its URL */
    const char *media_type;
    const unsigned char *bytes;
    size_t size;
} web_assets[];

struct reply {
    unsigned status;
    const char *media_type;
    struct text body;
    FILE *download; /* instead of the body, and at its end */
};

/* The answer to a GET. Any thread. */
struct reply routes_answer(struct site *site, const char *path, struct MHD_Connection *connection);

/* A failure, as a line of plain text. */
struct reply routes_refusal(unsigned status, const char *reason);

#endif
