/* The HTTP server: a thread that vets requests and hands them to the routes. */
#ifndef WEB_SERVER_H
#define WEB_SERVER_H

#include <pthread.h>

#include "web/listener.h"
#include "web/routes.h"

#define SERVER_MAX_CONNECTIONS 128
#define SERVER_IDLE_SECONDS 10

/* Fill in the first three fields. It must not move while it runs. */
struct server {
    struct listener listener;
    struct site site;
    unsigned idle_seconds;
    pthread_mutex_t site_lock;
    struct MHD_Daemon *daemon;
};

/* Has said why if it returns false. */
bool server_start(struct server *server);

/* Notices the processes that come and go while nobody asks. */
void server_refresh(struct server *server);

/* Closes the connections and the listener. The site stays the caller's. */
void server_stop(struct server *server);

#endif
