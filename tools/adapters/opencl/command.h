/* One enqueue call, from before the driver sees it until it returns. */
#ifndef ADAPTERS_OPENCL_COMMAND_H
#define ADAPTERS_OPENCL_COMMAND_H

#include "opencl/pending.h"

struct command {
    struct submission submission;
    cl_event *event; /* for the driver: the program's, or else `own_event` */
    cl_event own_event;
    bool blocking;
    cl_uint wait_count;
    const cl_event *wait_list;
    telem_span wait;
};

void command_begin(struct command *command, cl_command_queue queue, cl_bool blocking,
                   cl_uint wait_count, const cl_event *wait_list, cl_event *event);

/* Whether the driver took the call. If so, one of the two calls below must follow. */
bool command_accepted(struct command *command, cl_int status);

void command_launched(struct command *command);

/* Counts the bytes at once. Without any, the command leaves no record. */
void command_moved(struct command *command, enum transfer transfer, uint64_t bytes);

#endif
