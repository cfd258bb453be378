#include "web/request.h"

#include <errno.h>
#include <microhttpd.h>
#include <stdlib.h>

#include "web/api_values.h"

const char *request_value(const struct request *request, const char *key)
{
    return MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, key);
}

uint64_t request_number(const struct request *request, const char *key, int base)
{
    const char *value = request_value(request, key);
    char *end = NULL;
    uint64_t number = value && *value ? strtoull(value, &end, base) : 0;

    return end && !*end ? number : TELEM_UNKNOWN;
}

struct ring_scope request_scope(const struct request *request)
{
    uint64_t since_ms = request_number(request, "since", 10);

    return (struct ring_scope){request_value(request, "process"), request_value(request, "target"),
                               since_ms < UINT64_MAX / NS_PER_MS ? since_ms * NS_PER_MS : 0};
}

struct ring_reading *request_reading(struct request *request)
{
    struct ring_reading *reading =
        ring_readings_find(&request->site->readings, request_number(request, "reading", 10));

    if (!reading)
        request->error = (telem_error){
            -ESRCH, "the server no longer has these events; press Follow for new ones"};
    return reading;
}
