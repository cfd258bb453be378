/*
 * Each process pairs its host's monotonic clock with real time as it starts. That pair is the same
 * in every renewal, and so is the shift that puts the process on the reader's time line.
 *
 * Three kinds of clock meet here, and any may be wrong: the hosts', the file server's and the
 * reader's. Staleness goes by the files' times, and by a host's clock only where another's agrees
 * with it. A host's skew is only reported, never undone.
 */
#include "clocks.h"

#include <stdlib.h>
#include <time.h>

#include "../base/clock.h"
#include "../metric/metric.h"

#define SECOND_NS INT64_C(1000000000)
/* How far a host's clock may be from its file's time. A copy takes a while to reach its file. */
#define MOST_AHEAD_NS (2 * SECOND_NS)
#define MOST_BEHIND_NS (10 * SECOND_NS)
/* Between two clocks, where no file gives a better measure. */
#define CLOCK_SLACK_NS (60 * SECOND_NS)

enum { MISSED_RENEWALS = 3 };

/* This machine's own time line, unless the job is older than its boot. */
static void choose_epoch(struct copies *copies, struct segment *const *images, size_t count)
{
    copies->epoch_unix_ns = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_MONOTONIC);
    copies->has_epoch = true;
    for (size_t i = 0; i < count; i++) {
        uint64_t before_ns = saturating_subtract(images[i]->process.start_unix_ns, SECOND_NS);

        if (before_ns < copies->epoch_unix_ns)
            copies->epoch_unix_ns = before_ns;
    }
}

static void place(const struct copies *copies, struct segment *image)
{
    telem_process *process = &image->process;
    uint64_t start_ns = saturating_subtract(process->start_unix_ns, copies->epoch_unix_ns);

    if (image->saved_as.is_placed)
        return;
    image->saved_as.is_placed = true;
    if (start_ns < SECOND_NS)
        start_ns = SECOND_NS;
    image->shift_ns = start_ns - process->start_ns;
    process->start_ns = start_ns;
    process->now_ns = segment_time_ns(image, process->now_ns);
    process->failure.time_ns = segment_time_ns(image, process->failure.time_ns);
}

/* Whether it is a renewal or a last copy, and has not been joined since. */
static bool is_from_a_writer(const struct segment *image)
{
    return image->saved_as.copy.every_ns && !segment_copy_is(image, SHM_COPY_JOINED);
}

/* Whether the time of its file tells when its writer last renewed it. */
static bool is_as_written(const struct segment *image)
{
    return image->saved_as.written_unix_ns && is_from_a_writer(image);
}

/* By the host's clock. */
static uint64_t saved_unix_ns(const struct segment *image)
{
    return image->process.start_unix_ns + (image->saved_as.saved_ns - image->saved_as.start_ns);
}

/* How far the host's clock was ahead of the file's time, when it wrote the copy. */
static int64_t lead_ns(const struct segment *image)
{
    return (int64_t)(saved_unix_ns(image) - image->saved_as.written_unix_ns);
}

/* Outside a folder a copy has no file of its own, so its host's clock must do. */
static uint64_t renewed_unix_ns(const struct segment *image)
{
    return image->saved_as.written_unix_ns ? image->saved_as.written_unix_ns : saved_unix_ns(image);
}

/* What all hosts agree that the file server's clock is behind. */
static uint64_t server_lag_ns(struct segment *const *images, size_t count)
{
    int64_t least_ns = INT64_MAX;

    for (size_t i = 0; i < count; i++) {
        if (is_as_written(images[i]) && lead_ns(images[i]) < least_ns)
            least_ns = lead_ns(images[i]);
    }
    return least_ns > 0 ? (uint64_t)least_ns : 0;
}

/* When the copies were looked at: now, for a folder, or when their one file was written. */
static uint64_t look_unix_ns(const struct copies *copies, struct segment *const *images,
                             size_t count)
{
    if (!copies->folder)
        return timespec_ns(images[0]->file.st_mtim);
    return saturating_subtract(clock_ns(CLOCK_REALTIME), server_lag_ns(images, count));
}

/*
 * The newest copy's time will not do alone: when one host dies, a launcher ends the others at once,
 * and a full disk stops them all.
 */
static uint64_t present_unix_ns(const struct copies *copies, struct segment *const *images,
                                size_t count)
{
    const struct segment *newest = NULL;

    for (size_t i = 0; i < count; i++) {
        if (is_from_a_writer(images[i]) &&
            (!newest || renewed_unix_ns(images[i]) > renewed_unix_ns(newest)))
            newest = images[i];
    }
    if (!newest)
        return 0;

    uint64_t slack_ns = segment_copy_is(newest, SHM_COPY_LAST) ? 0 : CLOCK_SLACK_NS;
    uint64_t look_ns = saturating_subtract(look_unix_ns(copies, images, count), slack_ns);
    uint64_t newest_ns = copies->folder ? copies->newest_unix_ns : renewed_unix_ns(newest);
    return look_ns > newest_ns ? look_ns : newest_ns;
}

/* When a source began by its host's clock, and the time of its file. */
struct source_times {
    uint64_t start_unix_ns;
    uint64_t written_unix_ns;
    size_t image_count;
};

/* Of the first image's source, whose images lie together. */
static struct source_times times_of_source(struct segment *const *images, size_t count)
{
    struct source_times times = {.start_unix_ns = UINT64_MAX,
                                 .written_unix_ns = images[0]->saved_as.written_unix_ns};

    for (size_t i = 0; i < count && images[i]->saved_as.source == images[0]->saved_as.source; i++) {
        if (images[i]->process.start_unix_ns < times.start_unix_ns)
            times.start_unix_ns = images[i]->process.start_unix_ns;
        times.image_count++;
    }
    return times;
}

/* Of the sources that have left their last copies, the latest to begin. All 0 if there is none. */
static struct source_times find_ended_source(struct segment *const *images, size_t count)
{
    struct source_times latest = {0};

    for (size_t first = 0; first < count;) {
        struct source_times times = times_of_source(&images[first], count - first);

        if (segment_copy_is(images[first], SHM_COPY_LAST) &&
            times.start_unix_ns > latest.start_unix_ns)
            latest = times;
        first += times.image_count;
    }
    return latest;
}

static bool are_close(uint64_t one_ns, uint64_t other_ns)
{
    return one_ns <= other_ns + CLOCK_SLACK_NS && other_ns <= one_ns + CLOCK_SLACK_NS;
}

/*
 * A folder that was fetched after its job has new file times, by which a lost host would seem to
 * run on. If that host began when an ended one did, its clock is good, and tells the copy's age.
 */
static bool may_have_been_fetched(struct source_times source, struct source_times ended)
{
    return ended.written_unix_ns && are_close(source.written_unix_ns, ended.written_unix_ns) &&
           are_close(source.start_unix_ns, ended.start_unix_ns);
}

static uint64_t age_of(const struct segment *image, uint64_t present_ns, bool may_be_fetched)
{
    uint64_t by_file_ns = saturating_subtract(present_ns, renewed_unix_ns(image));

    if (!may_be_fetched)
        return by_file_ns;

    uint64_t by_host_ns =
        saturating_subtract(clock_ns(CLOCK_REALTIME) - CLOCK_SLACK_NS, saved_unix_ns(image));
    return by_host_ns > by_file_ns ? by_host_ns : by_file_ns;
}

static void judge_renewal(struct segment *image, uint64_t age_ns)
{
    const struct shm_copy *copy = &image->saved_as.copy;
    telem_joined *joined = &image->process.joined;

    if (!is_from_a_writer(image) || segment_copy_is(image, SHM_COPY_LAST)) {
        joined->stale = segment_copy_is(image, SHM_COPY_STALE);
        joined->silent_ns = copy->silent_ns;
    } else if (age_ns / MISSED_RENEWALS >= copy->every_ns) {
        joined->stale = true;
        joined->silent_ns = age_ns;
    } else if (is_as_written(image)) {
        joined->renewal_ns = copy->every_ns;
    }
}

void clocks_place(struct copies *copies, struct segment *const *images, size_t count)
{
    if (!copies->has_epoch)
        choose_epoch(copies, images, count);

    uint64_t present_ns = present_unix_ns(copies, images, count);
    struct source_times ended = find_ended_source(images, count);
    for (size_t first = 0; first < count;) {
        struct source_times source = times_of_source(&images[first], count - first);
        bool may_be_fetched = may_have_been_fetched(source, ended);

        for (size_t i = first; i < first + source.image_count; i++) {
            place(copies, images[i]);
            judge_renewal(images[i], age_of(images[i], present_ns, may_be_fetched));
        }
        first += source.image_count;
    }
}

/* False unless some host agrees with the files' times, which may be those of a later `cp`. */
static bool find_skews_by_files(struct segment *const *run, size_t count)
{
    bool one_agrees = false;

    for (size_t i = 0; i < count; i++) {
        int64_t lead = lead_ns(run[i]);

        one_agrees |= is_as_written(run[i]) && -MOST_AHEAD_NS <= lead && lead <= MOST_AHEAD_NS;
    }
    for (size_t i = 0; one_agrees && i < count; i++) {
        int64_t lead = lead_ns(run[i]);

        if (is_as_written(run[i]) && (lead > MOST_AHEAD_NS || lead < -MOST_BEHIND_NS))
            run[i]->process.joined.clock_skew_ns = lead;
    }
    return one_agrees;
}

/* A source's images of one run, oldest first. */
struct life {
    struct segment *const *images;
    size_t count;
};

static uint64_t start_of(const struct life *life)
{
    return life->images[0]->process.start_ns;
}

static int compare_lives(const void *left, const void *right)
{
    return COMPARE(start_of(left), start_of(right));
}

static bool was_saved_long_before(const struct life *life, const struct life *other)
{
    uint64_t saved_ns = segment_time_ns(life->images[0], life->images[0]->saved_as.saved_ns);

    return saturating_subtract(start_of(other), saved_ns) > CLOCK_SLACK_NS;
}

static bool seem_never_to_meet(const struct life *life, const struct life *other)
{
    const telem_process *one = &life->images[0]->process;
    const telem_process *two = &other->images[0]->process;

    if (one->world_size == TELEM_UNKNOWN || two->world_size == TELEM_UNKNOWN ||
        text_compare(one->host, two->host) == 0)
        return false;
    return was_saved_long_before(life, other) || was_saved_long_before(other, life);
}

/* The ranks of one world run at the same time. The host that starts in the middle is believed. */
static void find_skews_by_lives(struct segment *const *run, size_t count, struct life *lives)
{
    size_t life_count = 0;

    for (size_t i = 0; i < count; i++) {
        if (i == 0 || run[i]->saved_as.source != run[i - 1]->saved_as.source)
            lives[life_count++] = (struct life){.images = &run[i]};
        lives[life_count - 1].count++;
    }
    qsort(lives, life_count, sizeof(*lives), compare_lives);

    const struct life *middle = &lives[(life_count - 1) / 2];
    for (const struct life *life = lives; life < lives + life_count; life++) {
        if (!seem_never_to_meet(life, middle))
            continue;
        for (size_t i = 0; i < life->count; i++)
            life->images[i]->process.joined.clock_skew_ns =
                (int64_t)(start_of(life) - start_of(middle));
    }
}

/* By run, source and age. */
static int compare_images(const void *left_item, const void *right_item)
{
    const telem_process *left = &(*(struct segment *const *)left_item)->process;
    const telem_process *right = &(*(struct segment *const *)right_item)->process;

    if (left->joined.run != right->joined.run)
        return COMPARE(left->joined.run, right->joined.run);
    if (left->joined.source != right->joined.source)
        return COMPARE(left->joined.source, right->joined.source);
    return COMPARE(left->start_ns, right->start_ns);
}

static size_t count_run(struct segment *const *images, size_t count)
{
    size_t same = 1;

    while (same < count && images[same]->process.joined.run == images[0]->process.joined.run)
        same++;
    return same;
}

/* Copies that were joined before keep what was seen then, when their files still had their times.
 */
static bool take_stored_skews(struct segment *const *run, size_t count)
{
    bool all_were_joined = true;

    for (size_t i = 0; i < count; i++) {
        run[i]->process.joined.clock_skew_ns = run[i]->saved_as.copy.skew_ns;
        all_were_joined &= segment_copy_is(run[i], SHM_COPY_JOINED);
    }
    return all_were_joined;
}

bool clocks_find_skews(struct segment **images, size_t count)
{
    struct life *lives = calloc(count, sizeof(*lives));

    if (!lives)
        return false;
    qsort((void *)images, count, sizeof(void *), compare_images);
    for (size_t first = 0, length = 0; first < count; first += length) {
        struct segment *const *run = &images[first];

        length = count_run(run, count - first);
        if (!take_stored_skews(run, length) && !find_skews_by_files(run, length))
            find_skews_by_lives(run, length, lives);
    }
    free(lives);
    return true;
}
