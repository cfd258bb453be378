/* TCP has no SO_PEERCRED, so this looks the client's own socket up by sock_diag(7), as ss does. */
#include "web/peer.h"

#include <net/if.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

struct question {
    struct nlmsghdr header;
    struct inet_diag_req_v2 body;
};

struct answer {
    struct nlmsghdr header;
    struct inet_diag_msg body;
};

static void copy_end(const union address *address, __be32 host[4], __be16 *port)
{
    if (address->any.sa_family == AF_INET) {
        host[0] = address->v4.sin_addr.s_addr;
        *port = address->v4.sin_port;
    } else {
        memcpy(host, &address->v6.sin6_addr, sizeof address->v6.sin6_addr);
        *port = address->v6.sin6_port;
    }
}

/* The kernel finds a socket of either family by addresses that are v4-mapped. */
static bool describe_client(int connection_fd, struct inet_diag_req_v2 *request)
{
    union address client = {0};
    union address server = {0};
    socklen_t client_size = sizeof client;
    socklen_t server_size = sizeof server;

    if (getpeername(connection_fd, &client.any, &client_size) != 0 ||
        getsockname(connection_fd, &server.any, &server_size) != 0)
        return false;
    *request = (struct inet_diag_req_v2){
        .sdiag_family = (__u8)client.any.sa_family,
        .sdiag_protocol = IPPROTO_TCP,
        .id = {.idiag_if = if_nametoindex("lo"),
               .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}},
    };
    copy_end(&client, request->id.idiag_src, &request->id.idiag_sport);
    copy_end(&server, request->id.idiag_dst, &request->id.idiag_dport);
    return true;
}

static bool ask_kernel(const struct question *question, struct answer *answer)
{
    int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);

    if (fd < 0)
        return false;

    bool answered = send(fd, question, sizeof *question, 0) == sizeof *question &&
                    recv(fd, answer, sizeof *answer, MSG_DONTWAIT) == sizeof *answer;

    close(fd);
    return answered && answer->header.nlmsg_type == SOCK_DIAG_BY_FAMILY;
}

bool peer_user(int connection_fd, uid_t *user)
{
    struct question question = {.header = {.nlmsg_len = sizeof question,
                                           .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                                           .nlmsg_flags = NLM_F_REQUEST}};
    struct answer answer;

    if (!describe_client(connection_fd, &question.body) || !ask_kernel(&question, &answer))
        return false;
    /* A closed socket has no inode and reads as root's. In place of none, a listener is found. */
    if (answer.body.idiag_inode == 0 || answer.body.idiag_state == TCP_LISTEN)
        return false;
    *user = answer.body.idiag_uid;
    return true;
}
