#include "trace/destination.h"

#include <sys/stat.h>

#include "cli/message.h"

static bool is_being_read(int fd, const telem_reader *reader)
{
    const telem_process *process;
    struct stat destination;
    struct stat source;

    if (fstat(fd, &destination) != 0)
        return false;
    for (size_t i = 0; (process = telem_reader_process(reader, i)); i++) {
        if (process->path && stat(process->path, &source) == 0 &&
            source.st_dev == destination.st_dev && source.st_ino == destination.st_ino)
            return true;
    }
    return false;
}

bool destination_open(struct output *output, const char *path, const telem_reader *reader)
{
    if (!output_open(output, path))
        return false;
    if (is_being_read(output->fd, reader)) {
        fail("cannot write to %s: it is the target; name another file",
             output->path ? output->path : "standard output");
        return false;
    }
    return true;
}

bool destination_save(struct output *output, telem_reader *reader)
{
    telem_error error;

    if (output_write(output, &(struct text){0}) &&
        telem_reader_save(reader, output->fd, &error) < 0) {
        fail("%s: %s", output->path ? output->path : "standard output", error.message);
        output_abandon(output);
    }
    return output_close(output);
}
