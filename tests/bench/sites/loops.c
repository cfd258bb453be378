/* The loops of sites.py, which calls them without the GIL. Each returns the ns of one turn. */
#include <unistd.h>

#include <telemetry/telemetry.h>

/* NOLINTBEGIN(readability-identifier-naming) */
int PyGILState_Ensure(void);
void PyGILState_Release(int state);
void *PyEval_GetFrame(void);
int PyFrame_GetLineNumber(void *frame);
/* NOLINTEND(readability-identifier-naming) */

double find_site(int turns);
double transfer(int turns);
double transfer_at_site(int turns);
double wait_plainly(int turns);
double wait_at_site(int turns);
double ask_python(int turns);

static telem_counter download_bytes;
static telem_timer waits;

__attribute__((constructor)) static void register_metrics(void)
{
    telem_metric_options options = TELEM_METRIC_OPTIONS_INIT;

    options.by_span = true;
    download_bytes = telem_counter_register("download_bytes", &options);
    waits = telem_timer_register("sync", NULL);
}

static double each_since(uint64_t start_ns, int turns)
{
    return (double)(telem_now_ns() - start_ns) / turns;
}

double find_site(int turns)
{
    uint64_t start_ns = telem_now_ns();

    for (int turn = 0; turn < turns; turn++)
        telem_site_path();
    return each_since(start_ns, turns);
}

double transfer(int turns)
{
    uint64_t start_ns = telem_now_ns();

    for (int turn = 0; turn < turns; turn++)
        telem_counter_add_in(download_bytes, 1, telem_span_path());
    return each_since(start_ns, turns);
}

double transfer_at_site(int turns)
{
    uint64_t start_ns = telem_now_ns();

    for (int turn = 0; turn < turns; turn++)
        telem_counter_add_in(download_bytes, 1, telem_site_path());
    return each_since(start_ns, turns);
}

double wait_plainly(int turns)
{
    uint64_t start_ns = telem_now_ns();

    for (int turn = 0; turn < turns; turn++) {
        telem_span span = telem_span_begin(waits);

        telem_span_end(&span);
    }
    return each_since(start_ns, turns);
}

double wait_at_site(int turns)
{
    uint64_t start_ns = telem_now_ns();

    for (int turn = 0; turn < turns; turn++) {
        telem_span span = telem_wait_begin(waits);

        telem_span_end(&span);
    }
    return each_since(start_ns, turns);
}

/* Less than a site: only the innermost frame's line, and not its file. */
double ask_python(int turns)
{
    /* Time for a busy thread to take the GIL. */
    usleep(1000);

    uint64_t start_ns = telem_now_ns();

    for (int turn = 0; turn < turns; turn++) {
        int state = PyGILState_Ensure();

        PyFrame_GetLineNumber(PyEval_GetFrame());
        PyGILState_Release(state);
    }
    return each_since(start_ns, turns);
}
