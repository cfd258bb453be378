/* Reads a reader's processes one by one for their verdicts. */
#include "model/processes.h"
#include "model/record.h"
#include "model/verdict.h"

/* A job may have thousands of processes that exited and had no rank. Only the last few matter. */
enum { NEWEST_EXITS = 64 };
enum { TAKE_FLAGS = TELEM_TAKE_NO_EVENTS | TELEM_TAKE_NO_KERNELS };

static bool may_have_a_say(const telem_process *process, bool is_among_newest)
{
    if (process->folded)
        return false;
    if (process->state != TELEM_STATE_EXITED || process->rank != TELEM_UNKNOWN)
        return true;
    return is_among_newest || process->failure.exception;
}

/* `windows` has the window of each process that has been reset, by its id. */
static void narrow_to_window(void *windows, const telem_process *process, telem_metric *timer)
{
    keyed_text(windows, process->id);

    const telem_snapshot *const *window = (const telem_snapshot *const *)keyed_find(windows);
    if (!window)
        return;

    const telem_metric *own = telem_snapshot_lookup(*window, timer);
    timer->tally = own ? own->tally : (telem_tally){0};
}

static char *find_main_site(const telem_metric *timer)
{
    const telem_row *longest = NULL;

    for (size_t i = 0; timer && i < timer->by_site_count; i++)
        if (!longest || timer->by_site[i].total_ns > longest->total_ns)
            longest = &timer->by_site[i];
    return longest && longest->site ? memory_copy_string(longest->site) : NULL;
}

/* Rows are read for this one process alone. */
static char *find_slow_site(telem_reader *reader, const char *window, const struct spread *slow)
{
    const telem_process *process;

    for (size_t i = 0; (process = telem_reader_process(reader, i)); i++) {
        if (strcmp(process->id, slow->outlier->id) != 0)
            continue;

        telem_snapshot *rows =
            telem_snapshot_take_process(reader, i, window, TELEM_TAKE_FIGURES_ONLY, NULL);
        char *site = rows ? find_main_site(telem_snapshot_lookup(rows, slow->timer)) : NULL;
        telem_snapshot_free(rows);
        return site;
    }
    return NULL;
}

/* What is usual does not start afresh with a window. NULL if it cannot be read. */
static telem_snapshot *take_life(telem_reader *reader, size_t index, telem_snapshot *window,
                                 struct keyed *windows)
{
    const telem_process *process = telem_snapshot_process(window, 0);

    if (!known_or_zero(process->window_sequence))
        return telem_snapshot_hold(window);
    keyed_text(windows, process->id);
    *(telem_snapshot **)keyed_get(windows, sizeof(void *), NULL) = window;
    return telem_snapshot_take_process(reader, index, NULL, TAKE_FLAGS, NULL);
}

struct verdicts verdicts_take(telem_reader *reader, const char *window)
{
    size_t most;
    size_t *indexes = processes_by_rank(reader, &most);
    telem_snapshot **taken = (telem_snapshot **)memory_zeroed(most + 1, sizeof(void *));
    size_t count = 0;
    struct list lives = {0};
    struct keyed windows = {0};

    for (size_t i = 0; i < most; i++) {
        const telem_process *process = telem_reader_process(reader, indexes[i]);

        if (!process || !may_have_a_say(process, indexes[i] + NEWEST_EXITS >= most))
            continue;
        taken[count] = telem_snapshot_take_process(reader, indexes[i], window, TAKE_FLAGS, NULL);
        if (!taken[count])
            continue;

        telem_snapshot *life = take_life(reader, indexes[i], taken[count++], &windows);
        if (life)
            list_add(&lives, life);
    }

    struct verdicts verdicts = verdicts_of((const telem_snapshot *const *)lives.at, lives.count,
                                           narrow_to_window, &windows);
    verdicts.taken = taken;
    verdicts.lives = lives;
    for (size_t i = 0; i < verdicts.count; i++)
        if (verdicts.at[i].slow)
            verdicts.at[i].slow_site = find_slow_site(reader, window, verdicts.at[i].slow);
    keyed_free(&windows, NULL);
    free(indexes);
    return verdicts;
}
