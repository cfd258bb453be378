/* From a target as the user wrote it to a reader of a file or of the directory, and its life. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../base/error.h"
#include "../fold/fold.h"
#include "../fold/keeper.h"
#include "arrivals.h"
#include "directory.h"
#include "folder.h"
#include "jobs.h"
#include "maps.h"
#include "refresh.h"
#include "segment_open.h"
#include "spool.h"

static telem_reader *finish_attach(telem_reader *reader, int status)
{
    if (!status)
        return reader;
    telem_reader_close(reader);
    return NULL;
}

/* A reader of files that has none yet. Saved copies of several jobs take `name` for theirs. */
static telem_reader *new_file_reader(const char *name, telem_error *error)
{
    telem_reader *reader = calloc(1, sizeof(*reader));

    if (reader) {
        reader->selection = (struct selection){.kind = TARGET_FILE, .rank = TELEM_UNKNOWN};
        reader->copies.name = strdup(name);
    }
    return finish_attach(reader, reader && reader->copies.name ? 0 : fail_memory(error));
}

static telem_reader *open_files(char *const *paths, size_t count, telem_error *error)
{
    telem_reader *reader = new_file_reader(basename(paths[0]), error);
    int status = reader ? 0 : -ENOMEM;

    for (size_t i = 0; !status && i < count; i++)
        status = segment_open(paths[i], true, &reader->segments, error);
    return finish_attach(reader, status ? status : reader_refresh(reader, true, error));
}

static telem_reader *open_standard_input(telem_error *error)
{
    if (isatty(STDIN_FILENO)) {
        error_describe(error, -EINVAL, "standard input is a terminal; pipe saved copies into it");
        return NULL;
    }

    telem_reader *reader = new_file_reader("stdin", error);
    if (!reader)
        return NULL;
    reader->copies.is_piped = true;

    int status = spool_open(STDIN_FILENO, "standard input", &reader->segments, error);
    return finish_attach(reader, status ? status : reader_refresh(reader, true, error));
}

static telem_reader *open_folder(const char *path, unsigned flags, telem_error *error)
{
    char *folder = strdup(path);
    size_t length = strlen(path);

    if (!folder) {
        fail_memory(error);
        return NULL;
    }
    while (length > 1 && folder[length - 1] == '/')
        folder[--length] = '\0';

    telem_reader *reader = new_file_reader(basename(folder), error);
    if (!reader) {
        free(folder);
        return NULL;
    }
    reader->copies.folder = folder;

    int status = reader_refresh(reader, true, error);
    if (!status && !(flags & TELEM_ATTACH_EMPTY))
        status = folder_fail_if_empty(reader, error);
    return finish_attach(reader, status);
}

static telem_reader *open_file(const char *path, unsigned flags, telem_error *error)
{
    /* Its baselines lie beside the real file, whatever link leads to it. */
    char *real_path = realpath(path, NULL);
    const char *name = real_path ? real_path : path;
    struct stat file;
    bool is_folder =
        stat(name, &file) == 0 ? S_ISDIR(file.st_mode) : strrchr(path, '\0')[-1] == '/';
    telem_reader *reader =
        is_folder ? open_folder(name, flags, error) : open_files((char **)&name, 1, error);

    free(real_path);
    return reader;
}

static telem_reader *open_directory(const char *directory, const char *target, unsigned flags,
                                    telem_error *error)
{
    telem_reader *reader = calloc(1, sizeof(*reader));

    if (reader)
        reader->directory = directory_resolve(directory);

    int status = reader && reader->directory
                     ? selection_parse(&reader->selection, target, flags, error)
                     : fail_memory(error);
    if (!status && flags & TELEM_ATTACH_AWAIT) {
        reader->arrivals = arrivals_new();
        status = reader->arrivals ? 0 : fail_memory(error);
    }
    if (!status)
        status = reader_refresh(reader, flags & TELEM_ATTACH_EMPTY, error);
    return finish_attach(reader, status);
}

/* Unlike a folder of sources or a build's, which may well have the name of a process. */
static bool is_meant_for_copies(const char *target, const struct stat *file, int failure)
{
    return S_ISDIR(file->st_mode) &&
           (failure == -EBADMSG || strchr(target, '/') || folder_is_empty(target));
}

/* The target is the name of a file, and may be that of a process too, as a program's often is. */
static telem_reader *open_either(const char *directory, const char *target, unsigned flags,
                                 const struct stat *status, telem_error *error)
{
    telem_error file_error;
    telem_error process_error = {0};
    telem_reader *file = open_file(target, 0, &file_error);
    bool awaits_copies = !file && is_meant_for_copies(target, status, file_error.code);

    if (!file && !awaits_copies && status->st_mode & S_IXUSR)
        return open_directory(directory, target, flags, error);

    telem_reader *process =
        open_directory(directory, target, flags & TELEM_ATTACH_AWAIT, &process_error);
    if (file && (process || process_error.code == -EINVAL)) {
        error_describe(error, -EINVAL,
                       "'%.200s' is ambiguous; write ./%.200s for the file, or put pid:, job: or "
                       "name: before it",
                       target, target);
        telem_reader_close(process);
        return finish_attach(file, -EINVAL);
    }
    if (awaits_copies && !process && process_error.code != -EINVAL)
        return open_file(target, flags, error);
    if (!file && !process && error)
        *error = process_error.code == -EINVAL ? process_error : file_error;
    return file ? file : process;
}

static bool is_only_a_path(const char *target)
{
    if (*target == '/' || strncmp(target, "./", 2) == 0 || strncmp(target, "../", 3) == 0)
        return true;
    return *target && target[strlen(target) - 1] == '/';
}

static telem_reader *open_target(const char *directory, const char *target, unsigned flags,
                                 telem_error *error)
{
    struct stat file;

    if (!target || selection_has_prefix(target))
        return open_directory(directory, target, flags, error);
    if (strcmp(target, "-") == 0)
        return open_standard_input(error);
    if (is_only_a_path(target))
        return open_file(target, flags, error);
    if (stat(target, &file) == 0)
        return open_either(directory, target, flags, &file, error);
    return open_directory(directory, target, flags, error);
}

/* The job that the reader folds: its target, FOLD_ALL_JOBS or 0. */
static uint64_t job_to_fold(const telem_reader *reader)
{
    if (reader->selection.kind == TARGET_ALL)
        return FOLD_ALL_JOBS;
    if (reader->selection.kind == TARGET_JOB || reader->selection.kind == TARGET_WORD)
        return shm_job_hash(reader->selection.text);

    const struct segment *newest = reader_segment(reader, reader->segments.count - 1);
    return newest && reader->selection.kind == TARGET_NAME ? newest->job : 0;
}

telem_reader *telem_reader_attach(const char *directory, const char *target, unsigned flags,
                                  telem_error *error)
{
    if (flags &
        ~(TELEM_ATTACH_ALL | TELEM_ATTACH_EMPTY | TELEM_ATTACH_FOLLOW | TELEM_ATTACH_AWAIT)) {
        error_describe(error, -EINVAL, "unknown flags %#x for attaching", flags);
        return NULL;
    }

    telem_reader *reader = open_target(directory, target, flags, error);
    if (reader && reader->directory && flags & TELEM_ATTACH_FOLLOW)
        reader->keeper = keeper_start(reader->directory, job_to_fold(reader));
    return reader;
}

telem_reader *telem_reader_attach_self(telem_error *error)
{
    struct list paths = {0};
    struct arena arena = {0};
    telem_reader *reader = NULL;
    int status = maps_find_segments("/proc/self/maps", (uint32_t)getpid(), &paths, &arena, error);

    if (!status && paths.count)
        reader = open_files((char **)paths.items, paths.count, error);
    else if (!status)
        error_describe(
            error, -ESRCH,
            "this process has no segment; telem_status() makes it, or says why it cannot");
    free(paths.items);
    arena_release(&arena);
    return reader;
}

int telem_reader_refresh(telem_reader *reader, telem_error *error)
{
    int status = reader_refresh(reader, true, error);

    /* After the listing, so that a cursor still finds the rings of what is folded now. */
    if (reader->keeper)
        keeper_follow(reader->keeper, job_to_fold(reader));
    else if (!status && reader->directory)
        fold_if_due(reader->directory, job_to_fold(reader));
    return status;
}

void telem_reader_close(telem_reader *reader)
{
    if (!reader)
        return;
    keeper_stop(reader->keeper);
    arrivals_free(reader->arrivals);
    jobs_let_go(reader);
    reader_release(reader);
    free(reader);
}
