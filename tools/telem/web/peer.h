/* Who is at the other end of a TCP connection within this machine. */
#ifndef WEB_PEER_H
#define WEB_PEER_H

#include <stdbool.h>
#include <sys/types.h>

/* Finds the user who made the client's socket. False if the kernel does not tell. */
bool peer_user(int connection_fd, uid_t *user);

#endif
