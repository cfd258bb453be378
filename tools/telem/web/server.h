/* The HTTP server: a thread that vets requests and hands them to the routes or the worker. */
#ifndef WEB_SERVER_H
#define WEB_SERVER_H

#include <pthread.h>

#include "web/listener.h"
#include "web/routes.h"
#include "web/worker.h"

#define SERVER_MAX_CONNECTIONS 128
/* Each trace is held in memory until its client has taken it. */
#define SERVER_MAX_DOWNLOADS 4
#define SERVER_IDLE_SECONDS 10

/* Fill in the first four fields. It must not move while it runs. */
struct server {
    struct listener listener;
    struct site site;
    struct worker worker;
    unsigned idle_seconds;
    unsigned downloads; /* asked for, and not yet sent in full */
    pthread_mutex_t site_lock;
    struct MHD_Daemon *daemon;
};

/* Has said why if it returns false. */
bool server_start(struct server *server);

/* Notices the processes that come and go while nobody asks. */
void server_refresh(struct server *server);

/* Closes the connections and the listener. The site and the readers stay the caller's. */
void server_stop(struct server *server);

#endif
