/* A thread for the routes that read rings. They can take seconds, which a scrape must not wait. */
#ifndef WEB_WORKER_H
#define WEB_WORKER_H

#include <pthread.h>

#include "web/routes.h"

/* One request. Its strings are the connection's. */
struct errand {
    struct MHD_Connection *connection;
    const char *path;
    const char *process;
    struct reply reply;
    struct errand *next;
};

/* Set `reader`, and zero the rest. It must not move while it runs. */
struct worker {
    telem_reader *reader; /* of the site's target, and for this thread alone */
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    struct errand *queue;
    bool stopping;
};

/* Returns 0 or an errno. */
int worker_start(struct worker *worker);

/* Suspends the errand's connection until its reply is there. Returns false once it is stopping. */
bool worker_take(struct worker *worker, struct errand *errand);

/* Leaves no connection suspended. */
void worker_stop(struct worker *worker);

#endif
