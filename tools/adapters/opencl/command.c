#include "opencl/command.h"

#include "common/adapter.h"

void command_begin(struct command *command, cl_command_queue queue, cl_bool blocking,
                   cl_uint wait_count, const cl_event *wait_list, cl_event *event)
{
    *command = (struct command){.submission.place = queue_place_of(queue),
                                .event = event ? event : &command->own_event,
                                .blocking = blocking,
                                .wait_count = wait_count,
                                .wait_list = wait_list};
    command->submission.origin = origin_here();
    if (blocking)
        command->wait = telem_wait_begin(adapter_metrics.sync);
}

bool command_accepted(struct command *command, cl_int status)
{
    adapter_end_call(&command->wait, status == CL_SUCCESS);
    return status == CL_SUCCESS;
}

static void finish(struct command *command)
{
    if (command->blocking)
        pending_hand_over_events(1, command->event);
    /* An event lives until its callbacks have run, so this reference is not needed for that. */
    if (command->own_event)
        next.clReleaseEvent(command->own_event);
}

void command_launched(struct command *command)
{
    command->submission.is_launch = true;
    pending_add(&command->submission, command->wait_count, command->wait_list, *command->event);
    finish(command);
}

void command_moved(struct command *command, enum transfer transfer, uint64_t bytes)
{
    if (bytes) {
        command->submission.transfer = transfer;
        command->submission.bytes = bytes;
        work_count_bytes(transfer, bytes, telem_site_path());
        pending_add(&command->submission, command->wait_count, command->wait_list, *command->event);
    }
    finish(command);
}
