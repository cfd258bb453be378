#include "web/listener.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cli/message.h"

#define HIGHEST_PORT 65535

/* Copies the host of "HOST[:PORT]". Returns the port, "" if there is none, or NULL if malformed. */
static const char *split_address(const char *address, char host[NI_MAXHOST])
{
    bool bracketed = address[0] == '[';
    size_t length = strcspn(address + bracketed, bracketed ? "]" : ":");
    const char *rest = address + bracketed + length;

    if (length == 0 || length >= NI_MAXHOST || (bracketed && *rest++ != ']'))
        return NULL;
    memcpy(host, address + bracketed, length);
    host[length] = '\0';
    if (*rest && *rest++ != ':')
        return NULL;
    if (rest[strspn(rest, "0123456789")] || strtoul(rest, NULL, 10) > HIGHEST_PORT)
        return NULL;
    return rest;
}

static bool is_loopback_address(const char *host)
{
    struct in6_addr wide;
    struct in_addr narrow;

    if (inet_pton(AF_INET, host, &narrow) == 1)
        return ntohl(narrow.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return inet_pton(AF_INET6, host, &wide) == 1 &&
           (IN6_IS_ADDR_LOOPBACK(&wide) ||
            (IN6_IS_ADDR_V4MAPPED(&wide) && wide.s6_addr[12] == IN_LOOPBACKNET));
}

/* Returns the socket, or -errno. */
static int listen_on(const struct addrinfo *address)
{
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    int on = 1;

    if (fd < 0)
        return -errno;
    if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
        bind(fd, address->ai_addr, address->ai_addrlen) != 0 || listen(fd, SOMAXCONN) != 0) {
        int cause = errno;

        close(fd);
        return -cause;
    }
    return fd;
}

static bool describe(struct listener *listener)
{
    struct sockaddr_storage bound = {0};
    socklen_t size = sizeof bound;
    char host[NI_MAXHOST];
    char port[NI_MAXSERV];

    if (getsockname(listener->fd, (struct sockaddr *)&bound, &size) != 0 ||
        getnameinfo((struct sockaddr *)&bound, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        return false;
    listener->loopback = is_loopback_address(host);
    snprintf(listener->url, sizeof listener->url,
             bound.ss_family == AF_INET6 ? "http://[%s]:%s/" : "http://%s:%s/", host, port);
    return true;
}

bool listener_open(struct listener *listener, const char *address)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    const char *port = split_address(address, listener->host);
    struct addrinfo *found;

    if (!port || !*port) {
        fail("cannot listen on '%s': give HOST:PORT, such as 127.0.0.1:8080 or [::1]:8080",
             address);
        return false;
    }
    int status = getaddrinfo(listener->host, port, &hints, &found);
    if (status != 0) {
        fail("cannot listen on '%s': %s; name an address of this machine", address,
             gai_strerror(status));
        return false;
    }
    listener->fd = -EADDRNOTAVAIL;
    for (const struct addrinfo *next = found;
         next && listener->fd < 0 && listener->fd != -EADDRINUSE; next = next->ai_next)
        listener->fd = listen_on(next);
    freeaddrinfo(found);
    if (listener->fd < 0) {
        fail("cannot listen on '%s': %s; choose another with --listen (port 0 takes a free one)",
             address, strerror(-listener->fd));
        return false;
    }
    if (!describe(listener)) {
        fail("cannot tell which address '%s' is: %s", address, strerror(errno));
        close(listener->fd);
        return false;
    }
    return true;
}

bool listener_answers_to(const struct listener *listener, const char *host_header)
{
    char host[NI_MAXHOST];

    /* Browsers always send the header. Any port will do, for a tunnel has one of its own. */
    if (!listener->loopback || !host_header)
        return true;
    return split_address(host_header, host) &&
           (is_loopback_address(host) || strcasecmp(host, "localhost") == 0 ||
            strcasecmp(host, listener->host) == 0);
}
