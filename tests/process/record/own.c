#include "own.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

static telem_snapshot *latest;

void own_teardown(void)
{
    telem_snapshot_free(latest);
    support_teardown();
}

const telem_snapshot *own_snapshot(pid_t pid)
{
    telem_error error;
    char target[32];

    snprintf(target, sizeof target, "pid:%d", pid);

    telem_reader *reader =
        pid ? telem_reader_attach(NULL, target, 0, &error) : telem_reader_attach_self(&error);

    cr_assert(reader, "%s", error.message);
    telem_snapshot_free(latest);
    latest = telem_snapshot_take(reader, NULL, 0, &error);
    cr_assert(latest, "%s", error.message);
    telem_reader_close(reader);
    return latest;
}

const telem_summary *own_summary(void)
{
    return telem_snapshot_summary(latest);
}

const telem_process *own_process(void)
{
    return telem_snapshot_process(latest, 0);
}

const telem_metric *own_metric(telem_kind kind, const char *name)
{
    const telem_metric *metric;

    for (size_t i = 0; (metric = kind == TELEM_KIND_OP ? telem_snapshot_op(latest, i)
                                                       : telem_snapshot_metric(latest, i));
         i++) {
        if (metric->kind == kind && strcmp(metric->name, name) == 0)
            return metric;
    }
    cr_assert_fail("no metric %s", name);
    abort();
}

uint64_t own_counter(const char *name)
{
    return own_metric(TELEM_KIND_COUNTER, name)->value;
}

uint64_t own_errors(const char *cause)
{
    const telem_error_count *error;

    for (size_t i = 0; (error = telem_snapshot_error(latest, i)); i++) {
        if (strcmp(error->cause, cause) == 0)
            return error->count;
    }
    return 0;
}

size_t own_file_count(void)
{
    DIR *directory = opendir(support_dir());
    size_t count = 0;

    if (!directory)
        abort();
    for (struct dirent *entry; (entry = readdir(directory));)
        count += entry->d_name[0] != '.' && !strstr(entry->d_name, ".forks");
    closedir(directory);
    return count;
}

pthread_t own_start(void *(*body)(void *), void *argument)
{
    pthread_attr_t small;
    pthread_t thread;

    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 128 * 1024);
    cr_assert_eq(pthread_create(&thread, &small, body, argument), 0);
    pthread_attr_destroy(&small);
    return thread;
}

void own_run_threads(size_t count, void *(*body)(void *), void *argument)
{
    static pthread_t threads[1024];

    for (size_t i = 0; i < count; i++)
        threads[i] = own_start(body, argument);
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

int own_wait(pid_t child)
{
    int status;

    cr_assert_eq(waitpid(child, &status, 0), child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
