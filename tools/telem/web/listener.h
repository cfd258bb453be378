/* The socket that the server listens on, and the names under which it may be asked. */
#ifndef WEB_LISTENER_H
#define WEB_LISTENER_H

#include <netdb.h>
#include <stdbool.h>

struct listener {
    int fd;
    bool loopback;
    char host[NI_MAXHOST];     /* as it was given, without brackets */
    char url[NI_MAXHOST + 48]; /* with the address and the port that were bound */
};

/* Listens on "HOST:PORT" or "[HOST]:PORT". Has said why if it returns false. */
bool listener_open(struct listener *listener, const char *address);

/*
 * Whether to answer a request with this Host header, which may be NULL. On loopback a foreign name
 * means that some web site has pointed its name at this machine, to read us through a browser.
 */
bool listener_answers_to(const struct listener *listener, const char *host_header);

#endif
