#include "web/server.h"

#include <errno.h>
#include <malloc.h>
#include <microhttpd.h>
#include <signal.h>
#include <unistd.h>

#include "cli/message.h"
#include "web/peer.h"

static const char *const fixed_headers[][2] = {
    {"Cache-Control", "no-store"},
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
     "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
     "require-trusted-types-for 'script'"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"X-Content-Type-Options", "nosniff"},
};

static enum MHD_Result send_reply(struct MHD_Connection *connection, struct reply reply)
{
    bool download = reply.download;
    struct MHD_Response *response =
        download ? MHD_create_response_from_fd64((uint64_t)ftello(reply.download),
                                                 dup(fileno(reply.download)))
                 : MHD_create_response_from_buffer(reply.body.length, reply.body.data,
                                                   MHD_RESPMEM_MUST_FREE);

    if (download)
        (void)fclose(reply.download);
    if (!response) {
        text_free(&reply.body);
        return MHD_NO;
    }
    MHD_add_response_header(response, "Content-Type", reply.media_type);
    for (size_t i = 0; i < sizeof fixed_headers / sizeof fixed_headers[0]; i++)
        MHD_add_response_header(response, fixed_headers[i][0], fixed_headers[i][1]);
    if (download)
        MHD_add_response_header(response, "Content-Disposition",
                                "attachment; filename=\"telem-trace.json\"");
    if (reply.status == MHD_HTTP_METHOD_NOT_ALLOWED)
        MHD_add_response_header(response, "Allow", "GET, HEAD");

    enum MHD_Result result = MHD_queue_response(connection, reply.status, response);
    MHD_destroy_response(response);
    return result;
}

/* Segments are closed to other users, and so is what we read from them. NULL admits the client. */
static const char *objection_to_user(const struct server *server, struct MHD_Connection *connection)
{
    if (!server->listener.loopback || server->all_users)
        return NULL;

    int fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    uid_t user;

    if (!peer_user(fd, &user))
        return "this server answers only its own user and root, and the kernel does not say who "
               "you are; to let every user of this machine in, start it with --all-users";
    if (user != geteuid() && user != 0)
        return "this server answers only its own user and root; ask as that user, or start it "
               "with --all-users";
    return NULL;
}

static enum MHD_Result vet_request(const struct server *server, struct MHD_Connection *connection,
                                   const char *method)
{
    const char *host = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host");
    const char *objection = objection_to_user(server, connection);

    if (objection)
        return send_reply(connection, routes_refusal(MHD_HTTP_FORBIDDEN, objection));
    if (!listener_answers_to(&server->listener, host))
        return send_reply(connection,
                          routes_refusal(MHD_HTTP_FORBIDDEN,
                                         "this server is on loopback and that Host is foreign; "
                                         "ask for localhost, or start it with --listen"));
    if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
        return send_reply(connection, routes_refusal(MHD_HTTP_METHOD_NOT_ALLOWED,
                                                     "nothing can be changed; use GET or HEAD"));
    return MHD_YES;
}

/*
 * Called for the head of a request, for each piece of its body, and at its end. A reply before the
 * end closes the connection, so only refusals come early. A download's `state` is its count.
 */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *upload, size_t *upload_size, void **state)
{
    struct server *server = context;

    (void)version;
    (void)upload;
    if (!*state) {
        *state = server;
        return vet_request(server, connection, method);
    }
    if (*upload_size) {
        *upload_size = 0;
        return MHD_YES;
    }
    if (strcmp(path, ROUTE_OF_TRACE) == 0) {
        if (server->downloads++ >= SERVER_MAX_DOWNLOADS) {
            server->downloads--;
            return send_reply(connection,
                              routes_refusal(MHD_HTTP_SERVICE_UNAVAILABLE,
                                             "too many traces are being downloaded; try again "
                                             "shortly, or use telem trace"));
        }
        *state = (void *)&server->downloads;
    }
    return send_reply(connection, routes_answer(&server->site, path, connection));
}

static void on_request_end(void *context, struct MHD_Connection *connection, void **state,
                           enum MHD_RequestTerminationCode cause)
{
    struct server *server = context;

    (void)connection;
    (void)cause;
    if (*state == &server->downloads)
        server->downloads--;
    *state = NULL;
}

bool server_start(struct server *server)
{
    sigset_t blocked;
    sigset_t usual;

    /* The threads inherit this mask, so that these signals wake the caller. */
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGINT);
    sigaddset(&blocked, SIGTERM);
    sigaddset(&blocked, SIGHUP);
    /* Or each thread would keep a heap as large as its largest answer. */
    mallopt(M_ARENA_MAX, 1);
    pthread_sigmask(SIG_BLOCK, &blocked, &usual);
    server->daemon = MHD_start_daemon(
        MHD_USE_INTERNAL_POLLING_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC, 0, NULL,
        NULL, on_request, server, MHD_OPTION_NOTIFY_COMPLETED, on_request_end, server,
        MHD_OPTION_LISTEN_SOCKET, server->listener.fd, MHD_OPTION_CONNECTION_LIMIT,
        (unsigned)SERVER_MAX_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, server->idle_seconds,
        MHD_OPTION_THREAD_STACK_SIZE, (size_t)1 << 20, MHD_OPTION_END);
    if (!server->daemon)
        fail("cannot start the server: %s; check the limits on threads and open files",
             strerror(errno));
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    return server->daemon != NULL;
}

void server_stop(struct server *server)
{
    MHD_stop_daemon(server->daemon);
}
