/* Taking, printing and resetting windows, once or on a beat. */
#ifndef SNAPSHOT_REQUEST_H
#define SNAPSHOT_REQUEST_H

#include <telemetry/reader.h>

struct request {
    const char *window;
    const char *const *globs;
    size_t glob_count;
    uint64_t every_ns; /* 0: once */
    unsigned by;       /* bits of BY_CHOICES */
    bool reset;
    bool json;
    bool csv;
    bool whole_names;
    bool is_sample; /* it gets a context, and these */
    const char *benchmark;
    uint64_t iterations;
    const char *const *context; /* each KEY=VALUE */
    size_t context_count;
};

/* Prints to stdout, and returns the exit status. */
int snapshot_serve(const struct request *request, telem_reader *reader);

#endif
