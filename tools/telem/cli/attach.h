/* Attaching to a TARGET, with the reader's remarks and errors passed on to stderr. */
#ifndef CLI_ATTACH_H
#define CLI_ATTACH_H

#include <telemetry/reader.h>

#include "cli/arguments.h"
#include "cli/message.h"

static inline void attach_print_remarks(const telem_reader *reader)
{
    for (size_t i = 0; telem_reader_remark(reader, i); i++)
        remark("%s", telem_reader_remark(reader, i)->message);
}

/* As telem_reader_attach() in the usual directory. Has said why if it returns NULL. */
static inline telem_reader *attach_target(const char *target, unsigned flags)
{
    telem_error error;
    telem_reader *reader = telem_reader_attach(NULL, target, flags, &error);

    if (reader)
        attach_print_remarks(reader);
    else
        fail("%s", error.message);
    return reader;
}

/* Whether the target, which may be NULL, is written as a path and leads to a folder. */
bool attach_is_folder(const char *target);

/* Moves standard input into a file, so that lseek() lets it be read again. False after a message.
 */
bool attach_keep_input(void);

/* As attach_target(), narrowed by --rank. With TELEM_ATTACH_EMPTY that rank may be yet to come. */
telem_reader *attach_ranked(const struct arguments *arguments, const char *target, unsigned flags);

#endif
