#include "fold.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "../attach/claims.h"
#include "../attach/directory.h"
#include "../attach/jobs.h"
#include "../attach/pasts.h"
#include "../attach/scan.h"
#include "../attach/segment_state.h"
#include "../window/baseline.h"
#include "census.h"
#include "choice.h"
#include "draft.h"
#include "shm/past.h"

static const struct fold_limits usual_limits = {
    .kept = 128, .kept_dead = 32, .fewest = 64, .only_if_running = true, .spares_ranks = true};
static const struct fold_limits short_of_room_limits = {.kept = 8, .kept_dead = 4, .fewest = 4};

/* Rings stop growing at twice the reserve. */
enum { SHORT_OF_ROOM_PERCENT_OF_RESERVE = 225 };

struct fold {
    const char *path;
    int directory;
    struct fold_limits limits;
    struct fold_result result;
    telem_reader survey; /* of one job and those inside it; nothing is mapped but the pasts */
};

static const struct known_job *own_job(const struct fold *fold)
{
    return reader_job_at(&fold->survey, 0);
}

static bool remove_old_baselines(const char *name, void *context)
{
    const struct fold *fold = context;
    struct shm_file file;

    if (!shm_file_parse(name, SHM_WINDOWS_SUFFIX, &file) || file.pid ||
        file.job != own_job(fold)->hash)
        return true;
    for (size_t i = 0; i < fold->survey.segments.count; i++) {
        if (reader_segment(&fold->survey, i)->generation == file.id)
            return true;
    }
    shm_folder_remove(fold->directory, name);
    return true;
}

struct removal {
    struct fold *fold;
    int status;
};

static bool remove_absorbed(const char *name, void *context)
{
    struct removal *removal = context;
    struct fold *fold = removal->fold;
    struct shm_file file;
    struct stat segment;

    if (!shm_file_parse(name, SHM_SEGMENT_SUFFIX, &file))
        return true;

    const struct known_job *job = reader_job(&fold->survey, file.job);
    if (!job || !pasts_hold(job, file.id) || fstatat(fold->directory, name, &segment, 0))
        return true;

    int status = shm_file_remove(fold->directory, &file);
    if (status && status != -ENOENT)
        removal->status = status;
    fold->result.removed_count++;
    fold->result.removed_bytes += (uint64_t)segment.st_blocks * S_BLKSIZE;
    return true;
}

/* Opens the pasts, and removes what the job's own has taken over. Returns 0 or -errno. */
static int finish_last_fold(struct fold *fold, uint64_t job)
{
    telem_reader *survey = &fold->survey;
    struct removal removal = {fold, 0};

    reader_release(survey);
    *survey = (telem_reader){.directory = strdup(fold->path), .selection.kind = TARGET_NONE};

    int status = survey->directory ? jobs_read_family(survey, fold->directory, job) : -ENOMEM;
    if (!status)
        status = pasts_open(survey, NULL);
    if (status)
        return status;

    const struct segment *past = own_job(fold)->past;
    if (!past && own_job(fold)->past_inode)
        return -EBADMSG;
    shm_directory_each(fold->directory, remove_old_baselines, fold);
    if (!past)
        return 0;
    status = shm_directory_each(fold->directory, remove_absorbed, &removal);

    const struct shm_absorbed *absorbed = past->absorbed.items;
    for (size_t i = 0; i < past->absorbed.count; i++) {
        if (!absorbed[i].id && reader_job(survey, absorbed[i].job))
            directory_remove_job(fold->directory, absorbed[i].job);
    }
    return status ? status : removal.status;
}

static bool is_own_past(const struct fold *fold, const struct segment *segment)
{
    return segment->process.folded && segment->job == own_job(fold)->hash;
}

/* A damaged member stays, and counts as missing. So then does the rest of an inner job. */
static int gather_inputs(const struct fold *fold, struct list *inputs)
{
    for (size_t i = 0; i < fold->survey.segments.count; i++) {
        struct segment *segment = reader_segment(&fold->survey, i);

        if (!segment->wanted && !is_own_past(fold, segment))
            continue;
        segment->is_fleeting = true;

        int status = segment_update(segment, NULL);
        bool is_own_member = segment->job == own_job(fold)->hash && !segment->process.folded;
        if (status && segment->fault && is_own_member)
            continue;
        if (status)
            return status;
        if (!list_append(inputs, (const void *)&segment, sizeof(void *)))
            return -ENOMEM;
    }
    return 0;
}

/* To free(); NULL with no memory. */
static struct shm_past *list_absorbed(const struct fold *fold, const struct list *inputs)
{
    const struct known_job *own = own_job(fold);
    size_t most = inputs->count + fold->survey.jobs.count;
    struct shm_past *list = calloc(1, sizeof(*list) + most * sizeof(list->absorbed[0]));

    if (!list)
        return NULL;
    list->own_count = own->past ? own->past->own_folded : 0;
    for (size_t i = 0; i < inputs->count; i++) {
        const struct segment *segment = segments_of(inputs)[i];

        if (segment->job == own->hash && !segment->process.folded) {
            list->absorbed[list->absorbed_count++] = (struct shm_absorbed){own->hash, segment->id};
            list->own_count++;
        }
    }
    for (size_t i = 1; i < fold->survey.jobs.count; i++) {
        const struct known_job *inner = reader_job_at(&fold->survey, i);

        if (inner->is_absorbed)
            list->absorbed[list->absorbed_count++] = (struct shm_absorbed){inner->hash, 0};
    }
    qsort(list->absorbed, list->absorbed_count, sizeof(list->absorbed[0]), shm_absorbed_compare);
    return list;
}

/* The inputs come by rank. */
static int write_images(const struct fold *fold, struct draft *draft, const struct list *inputs)
{
    struct segment **segments = segments_of(inputs);
    struct segment *earlier = NULL;
    size_t first = 0;

    for (size_t i = 0; i < inputs->count; i++) {
        if (is_own_past(fold, segments[i]))
            earlier = segments[i];
        if (i + 1 < inputs->count && segments[i + 1]->process.rank == segments[i]->process.rank)
            continue;

        int status = draft_add_image(draft, segments + first, i + 1 - first, earlier);
        if (status)
            return status;
        first = i + 1;
        earlier = NULL;
    }
    return 0;
}

/* Segments go before their baselines: if all are still there, no baseline was missed. */
static bool are_all_there(const struct list *inputs)
{
    for (size_t i = 0; i < inputs->count; i++) {
        if (!segment_has_its_name(segments_of(inputs)[i]))
            return false;
    }
    return true;
}

/* The name of a job is in its members. An outer job may have none, and then its holder tells. */
static const char *find_job_name(const struct fold *fold, char held_name[SHM_MAX_STRING + 1])
{
    for (size_t i = 0; i < fold->survey.segments.count; i++) {
        const struct segment *segment = reader_segment(&fold->survey, i);

        if (segment->job == own_job(fold)->hash && segment->process.job)
            return segment->process.job;
    }
    return directory_read_held_name(fold->directory, own_job(fold)->hash, held_name) ? held_name
                                                                                     : NULL;
}

/* Nobody may read the sum who could not read each of its parts. */
static struct stat common_access(const struct list *inputs)
{
    struct stat like = segments_of(inputs)[0]->file;

    for (size_t i = 0; i < inputs->count; i++) {
        const struct stat *file = &segments_of(inputs)[i]->file;

        like.st_mode &= file->st_mode;
        if (file->st_uid != like.st_uid)
            like.st_uid = geteuid();
        if (file->st_gid != like.st_gid)
            like.st_mode &= ~(mode_t)S_IRWXG;
    }
    return like;
}

static int replace_past(struct fold *fold, const struct list *inputs, const struct shm_past *list)
{
    char held_name[SHM_MAX_STRING + 1];
    char passing[SHM_FILE_NAME_BYTES];
    char final[SHM_FILE_NAME_BYTES];
    struct draft draft = {.directory = fold->directory,
                          .directory_path = fold->path,
                          .job = own_job(fold)->hash,
                          .job_name = find_job_name(fold, held_name),
                          .like = common_access(inputs),
                          .scratch = &fold->survey.scratch,
                          .list = list};

    if (!draft.job_name)
        return -ESRCH;
    /* Only one fold has the job, so a draft that is there is a killed one's. */
    shm_file_name(&(struct shm_file){.job = draft.job}, SHM_NEW_SUFFIX, passing);
    shm_job_file_name(draft.job, SHM_PAST_SUFFIX, final);
    unlinkat(fold->directory, passing, 0);
    draft.fd = openat(fold->directory, passing, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (draft.fd < 0)
        return -errno;

    int status = shm_file_lock(draft.fd);
    baseline_share(draft.fd, &draft.like);
    if (!status)
        status = write_images(fold, &draft, inputs);
    if (!status && !are_all_there(inputs))
        status = -ESTALE;
    if (!status && renameat(fold->directory, passing, fold->directory, final))
        status = -errno;
    if (status)
        unlinkat(fold->directory, passing, 0);
    close(draft.fd);
    return status;
}

static int fold_chosen(struct fold *fold)
{
    struct list inputs = {0};
    int status = gather_inputs(fold, &inputs);
    struct shm_past *list = status ? NULL : list_absorbed(fold, &inputs);

    if (!status && !list)
        status = -ENOMEM;
    if (!status)
        status = list->absorbed_count ? replace_past(fold, &inputs, list) : -ENOENT;
    free(list);
    free(inputs.items);
    return status;
}

static bool claim_inner_jobs(const struct fold *fold)
{
    for (size_t i = 1; i < fold->survey.jobs.count; i++) {
        const struct known_job *inner = reader_job_at(&fold->survey, i);

        if (inner->is_absorbed && !claims_take_for_fold(fold->directory, inner->hash))
            return false;
    }
    return true;
}

static void fold_once(struct fold *fold, uint64_t job)
{
    if (scan_directory(&fold->survey, fold->directory, false, NULL))
        return;
    /* The inner jobs that the last fold took are gone by now. */
    pasts_supersede_members(&fold->survey);
    reader_close_superseded(&fold->survey);
    jobs_balance(&fold->survey, fold->directory);
    if (!choice_make(&fold->survey, fold->directory, &fold->limits) || !claim_inner_jobs(fold))
        return;
    fold_chosen(fold);
    /* After a failure too, for the baselines that it has left. */
    finish_last_fold(fold, job);
}

static bool is_short_of_room(int directory)
{
    struct statfs space;

    if (fstatfs(directory, &space) || !space.f_blocks)
        return false;

    uint64_t reserve = shm_reserve_of(space.f_blocks * (uint64_t)space.f_bsize);
    return space.f_bavail * (uint64_t)space.f_bsize <
           reserve * SHORT_OF_ROOM_PERCENT_OF_RESERVE / 100;
}

static void fold_job(struct fold *fold, uint64_t job)
{
    uint64_t removed_before;

    do {
        removed_before = fold->result.removed_count;
        if (claims_take_for_fold(fold->directory, job) && finish_last_fold(fold, job) == 0)
            fold_once(fold, job);
        claims_release(fold->directory);
    } while (fold->result.removed_count - removed_before >= CHOICE_MOST_AT_ONCE);
}

static struct fold_result fold_jobs(const char *path, uint64_t job, bool however_few)
{
    struct fold fold = {.path = path, .directory = job ? directory_open(path, 0, NULL) : -1};
    struct list census = {0};

    if (fold.directory < 0)
        return fold.result;
    if (faccessat(fold.directory, ".", W_OK, AT_EACCESS) == 0)
        census_take(fold.directory, &census);
    fold.limits = is_short_of_room(fold.directory) ? short_of_room_limits : usual_limits;
    if (however_few) {
        fold.limits.fewest = 1;
        fold.limits.only_if_running = true;
    }

    const struct member_count *jobs = census.items;
    for (size_t i = 0; i < census.count; i++) {
        bool is_meant = job == FOLD_ALL_JOBS || job == jobs[i].job;

        if (is_meant && jobs[i].count >= fold.limits.kept + fold.limits.fewest)
            fold_job(&fold, jobs[i].job);
    }
    free(census.items);
    reader_release(&fold.survey);
    close(fold.directory);
    return fold.result;
}

struct fold_result fold_if_due(const char *directory, uint64_t job)
{
    return fold_jobs(directory, job, false);
}

struct fold_result fold_all_now(const char *directory)
{
    return fold_jobs(directory, FOLD_ALL_JOBS, true);
}
