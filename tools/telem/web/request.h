/* A request, as those see it who answer one. */
#ifndef WEB_REQUEST_H
#define WEB_REQUEST_H

#include <stdio.h>

#include "base/text.h"
#include "web/site.h"

struct MHD_Connection;

struct request {
    struct MHD_Connection *connection; /* it has the query; NULL: there is none */
    struct site *site;
    struct text *body;
    FILE *file; /* instead of the body */
    telem_error error;
};

/* The query's value for `key`: NULL or TELEM_UNKNOWN if it has none. */
const char *request_value(const struct request *request, const char *key);
uint64_t request_number(const struct request *request, const char *key, int base);

/* The processes whose rings the query names. */
struct ring_scope request_scope(const struct request *request);

/* The reading of the rings that it names; NULL, with the error filled, if that has gone. */
struct ring_reading *request_reading(struct request *request);

#endif
