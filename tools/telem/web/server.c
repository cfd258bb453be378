#include "web/server.h"

#include <errno.h>
#include <microhttpd.h>
#include <signal.h>

#include "cli/clock.h"
#include "cli/message.h"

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
    struct MHD_Response *response =
        MHD_create_response_from_buffer(reply.body.length, reply.body.data, MHD_RESPMEM_MUST_FREE);

    if (!response) {
        text_free(&reply.body);
        return MHD_NO;
    }
    MHD_add_response_header(response, "Content-Type", reply.media_type);
    for (size_t i = 0; i < sizeof fixed_headers / sizeof fixed_headers[0]; i++)
        MHD_add_response_header(response, fixed_headers[i][0], fixed_headers[i][1]);
    if (reply.disposition)
        MHD_add_response_header(response, "Content-Disposition", reply.disposition);
    if (reply.status == MHD_HTTP_METHOD_NOT_ALLOWED)
        MHD_add_response_header(response, "Allow", "GET, HEAD");

    enum MHD_Result result = MHD_queue_response(connection, reply.status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result vet_request(const struct server *server, struct MHD_Connection *connection,
                                   const char *method)
{
    const char *host = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host");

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
 * end closes the connection, so only refusals come early.
 */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *upload, size_t *upload_size, void **vetted)
{
    struct server *server = context;

    (void)version;
    (void)upload;
    if (!*vetted) {
        *vetted = server;
        return vet_request(server, connection, method);
    }
    if (*upload_size) {
        *upload_size = 0;
        return MHD_YES;
    }
    const char *process = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "process");
    pthread_mutex_lock(&server->site_lock);
    struct reply reply = routes_answer(&server->site, path, process);
    pthread_mutex_unlock(&server->site_lock);
    return send_reply(connection, reply);
}

bool server_start(struct server *server)
{
    sigset_t blocked;
    sigset_t usual;

    /* The thread inherits this mask, so that these signals wake the caller. */
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGINT);
    sigaddset(&blocked, SIGTERM);
    sigaddset(&blocked, SIGHUP);
    pthread_mutex_init(&server->site_lock, NULL);
    pthread_sigmask(SIG_BLOCK, &blocked, &usual);
    server->daemon =
        MHD_start_daemon(MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, on_request,
                         server, MHD_OPTION_LISTEN_SOCKET, server->listener.fd,
                         MHD_OPTION_CONNECTION_LIMIT, (unsigned)SERVER_MAX_CONNECTIONS,
                         MHD_OPTION_CONNECTION_TIMEOUT, server->idle_seconds, MHD_OPTION_END);
    int cause = errno;
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    if (!server->daemon)
        fail("cannot start the server: %s; check the limits on threads and open files",
             strerror(cause));
    return server->daemon != NULL;
}

void server_refresh(struct server *server)
{
    pthread_mutex_lock(&server->site_lock);
    /* A failure that lasts reaches the client of the next request. */
    roster_refresh(&server->site.roster, clock_now_ns(), NULL);
    pthread_mutex_unlock(&server->site_lock);
}

void server_stop(struct server *server)
{
    MHD_stop_daemon(server->daemon);
    pthread_mutex_destroy(&server->site_lock);
}
