#include "web/routes.h"

#include <errno.h>
#include <microhttpd.h>
#include <stdlib.h>

#include "base/memory.h"
#include "prometheus/prometheus.h"
#include "text/escape.h"
#include "trace/trace.h"
#include "web/api.h"

static int answer_metrics(struct request *request)
{
    const struct follower *follower = &request->site->follower;
    const telem_snapshot **snapshots = memory_zeroed(follower->count + 1, sizeof(telem_snapshot *));
    struct prometheus_scrape scrape = {
        .snapshots = snapshots,
        .max_series = request->site->max_series,
        .by = request->site->by,
        .skipped_files = follower->unread_count,
        .dropped_processes = follower_missing(follower),
    };

    for (size_t i = 0; telem_reader_remark(follower->reader, i); i++)
        scrape.skipped_files += telem_reader_remark(follower->reader, i)->skipped;
    for (size_t i = 0; i < follower->count; i++)
        if (site_is_recent(request->site, follower->members[i]))
            snapshots[scrape.snapshot_count++] = follower->members[i]->life;
    prometheus_add_scrape(request->body, &scrape);
    free(snapshots);
    return 0;
}

static bool has_process(const telem_reader *reader, const struct ring_scope *scope)
{
    const telem_process *process;

    for (size_t i = 0; (process = telem_reader_process(reader, i)); i++)
        if (ring_scope_has(scope, process))
            return true;
    return false;
}

static int trace_rings(struct request *request)
{
    struct ring_scope scope = request_scope(request);
    struct trace_options options = {.wants = ring_scope_has, .wanted = &scope};

    if (has_process(request->site->rings, &scope))
        return trace_write(request->site->rings, request->file, &options, NULL, &request->error);
    request->error = (telem_error){
        -ESRCH, "there is no segment to trace; TELEM_KEEP=1 keeps one after its process exits"};
    return request->error.code;
}

static int trace_reading(struct request *request)
{
    struct ring_reading *reading = request_reading(request);

    if (reading && ring_reading_trace(reading, request->file))
        return 0;
    if (reading)
        request->error = (telem_error){-EIO, "cannot write the trace into /tmp; use telem trace"};
    return request->error.code;
}

/* A trace is many times the size of its rings, so it waits for its client in a file. */
static int answer_trace(struct request *request)
{
    request->file = tmpfile();
    if (!request->file) {
        request->error =
            (telem_error){-errno, "cannot make a file for the trace in /tmp; use telem trace"};
        return request->error.code;
    }

    int status = request_value(request, "reading") ? trace_reading(request) : trace_rings(request);
    if (status) {
        (void)fclose(request->file);
        request->file = NULL;
    }
    return status;
}

/* The page's view is of the last period; the others read afresh. */
enum source { HISTORY, FIGURES, RINGS };

static const struct route {
    const char *path;
    int (*answer)(struct request *request);
    enum source source;
    const char *media_type;
} routes[] = {
    {"/metrics", answer_metrics, FIGURES, "text/plain; version=0.0.4; charset=utf-8"},
    {"/api/processes", api_processes, FIGURES, "application/json"},
    {"/api/view", api_view, HISTORY, "application/json"},
    {"/api/timeline", api_timeline, RINGS, "application/json"},
    {ROUTE_OF_TRACE, answer_trace, RINGS, "application/json"},
    {0},
};

struct reply routes_refusal(unsigned status, const char *reason)
{
    struct reply reply = {.status = status, .media_type = "text/plain; charset=utf-8"};

    escape_terminal(&reply.body, reason);
    text_add(&reply.body, "\n");
    return reply;
}

static struct reply answer_asset(const char *path)
{
    for (const struct asset *asset = web_assets; asset->path; asset++) {
        if (strcmp(path, asset->path) == 0) {
            struct reply reply = {.status = MHD_HTTP_OK, .media_type = asset->media_type};

            text_add_bytes(&reply.body, (const char *)asset->bytes, asset->size);
            return reply;
        }
    }
    return routes_refusal(MHD_HTTP_NOT_FOUND, "no such path; try / or /metrics");
}

static int read_for(const struct route *route, struct site *site)
{
    if (route->source == HISTORY)
        return 0;
    if (route->answer == answer_metrics && !(site->by & BY_ANY_ROWS))
        return site_read(site, TELEM_TAKE_NO_ROWS);
    return site_read(site, 0);
}

struct reply routes_answer(struct site *site, const char *path, struct MHD_Connection *connection)
{
    const struct route *route = routes;
    int status = 0;

    while (route->path && strcmp(path, route->path) != 0)
        route++;
    if (!route->path)
        return answer_asset(path);

    pthread_mutex_t *lock = route->source == RINGS ? &site->rings_lock : &site->figures_lock;
    struct reply reply = {.status = MHD_HTTP_OK, .media_type = route->media_type};
    struct request request = {connection, site, &reply.body};
    pthread_mutex_lock(lock);
    if (route->source == RINGS)
        status = telem_reader_refresh(site->rings, &request.error);
    else if ((status = read_for(route, site)))
        request.error = site->follower.failure;
    status = status ? status : route->answer(&request);
    pthread_mutex_unlock(lock);
    reply.download = request.file;
    if (status == 0)
        return reply;
    text_free(&reply.body);
    return routes_refusal(status == -ESRCH ? MHD_HTTP_NOT_FOUND : MHD_HTTP_SERVICE_UNAVAILABLE,
                          request.error.message);
}
