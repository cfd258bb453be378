#include "commands/gate_source.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/attach.h"
#include "model/processes.h"
#include "model/rules/rank_samples.h"
#include "model/verdict.h"

/* A copy's mark begins with a T, and no text has a NUL. */
static bool starts_with_copy(int fd)
{
    char start[64] = "";
    ssize_t count = pread(fd, start, sizeof start, 0);

    return count > 0 && start[0] == 'T' && memchr(start, '\0', (size_t)count);
}

static bool holds_copies(const char *path)
{
    struct stat file;

    if (stat(path, &file) != 0)
        return false;
    if (!S_ISREG(file.st_mode))
        return S_ISDIR(file.st_mode);

    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;

    bool holds = starts_with_copy(fd);
    close(fd);
    return holds;
}

enum source source_classify(const char *source, char target[PATH_MAX])
{
    if (strcmp(source, "-") != 0)
        return holds_copies(source) && realpath(source, target) ? SOURCE_COPIES : SOURCE_OTHER;
    if (!attach_keep_input())
        return SOURCE_UNREADABLE;
    stpcpy(target, source);
    return starts_with_copy(STDIN_FILENO) ? SOURCE_COPIES : SOURCE_OTHER;
}

static void add_verdicts(struct sample *sample, telem_reader *reader)
{
    struct verdicts verdicts = verdicts_take(reader, NULL);
    const telem_process *process;

    sample->stalled_ns = verdicts_stalled_ns(&verdicts);
    for (size_t i = 0; (process = telem_snapshot_process(sample->snapshot, i)); i++)
        if (process_is_dismissed(sample->snapshot, process) &&
            verdicts_tell_death(&verdicts, process))
            list_add(&sample->killed, process);
    verdicts_free(&verdicts);
}

bool source_sample(struct suite *suite, telem_reader *reader, const char *window,
                   const struct budget *budget)
{
    telem_error error;

    if (!reader)
        return false;

    telem_snapshot *snapshot = telem_snapshot_take(reader, window ? window : TELEM_DEFAULT_WINDOW,
                                                   TELEM_TAKE_NO_EVENTS, &error);
    bool sampled = snapshot != NULL;

    if (snapshot) {
        struct sample sample = sample_of(snapshot);

        if (budget && budget_is_by_rank(budget))
            sampled = sample_take_ranks(&sample, reader, &error);
        if (budget && budget_needs_verdicts(budget))
            add_verdicts(&sample, reader);
        suite_add(suite, sample);
    }
    telem_reader_close(reader);
    return sampled || refuse("%s", error.message);
}
