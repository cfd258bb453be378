/*
 * A process that makes all the calls on a shared folder. A call on a hung file system may never
 * return, not even for SIGKILL, and a thread that is caught in one would keep telem from exiting.
 */
#ifndef JOB_FOLDER_WRITER_H
#define JOB_FOLDER_WRITER_H

#include <stdbool.h>

/*
 * Returns a socket to it, or -1 with errno set. It makes the folder, and answers that and each
 * later request with an int: 0 or an errno. It ends when the socket is closed.
 *
 * A launcher cancels with SIGTERM and then SIGKILL, which may come before telem has sent its last
 * copy. The writer then saves `target` itself, unless that is NULL. It is also the witness of
 * job/witness.h.
 *
 * Call it before any thread is started.
 */
int folder_writer_start(const char *folder, const char *target);

/* Asks it to put the contents of `copy_fd` in the place of its file. Never blocks. */
bool folder_writer_send(int socket, int copy_fd, bool is_last);

#endif
