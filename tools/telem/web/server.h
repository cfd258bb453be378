/*
 * The HTTP server: a thread for each connection, which vets requests and hands them to the routes.
 */
#ifndef WEB_SERVER_H
#define WEB_SERVER_H

#include "web/listener.h"
#include "web/routes.h"

#define SERVER_MAX_CONNECTIONS 128
/* Each trace is held in a file until its client has taken it. */
#define SERVER_MAX_DOWNLOADS 4
#define SERVER_IDLE_SECONDS 10

/* Fill in the first four fields. It must not move while it runs. */
struct server {
    struct listener listener;
    struct site site;
    unsigned idle_seconds;
    bool all_users;             /* on loopback, also answer those who are not our user or root */
    _Atomic unsigned downloads; /* asked for, and not yet sent in full */
    struct MHD_Daemon *daemon;
};

/* Has said why if it returns false. */
bool server_start(struct server *server);

/* Closes the connections and the listener. The site stays the caller's. */
void server_stop(struct server *server);

#endif
