/*
 * Of the images with one id the newest counts. A process that a newer copy no longer lists has
 * moved into that copy's past, if the past spans its start. A job and one inside it fold the same
 * members into different pasts, so there the outer job's copy stands for both.
 */
#include "join.h"

#include <stdlib.h>
#include <string.h>

#include "../decode/catalog.h"
#include "../metric/metric.h"
#include "clocks.h"
#include "runs.h"

/* By id, and the one that counts first. */
static int compare_versions(const void *left_item, const void *right_item)
{
    const struct segment *left = *(struct segment *const *)left_item;
    const struct segment *right = *(struct segment *const *)right_item;

    if (left->id != right->id)
        return COMPARE(left->id, right->id);
    if (left->saved_as.is_outdated != right->saved_as.is_outdated)
        return COMPARE(left->saved_as.is_outdated, right->saved_as.is_outdated);
    if (left->saved_as.saved_ns != right->saved_as.saved_ns)
        return COMPARE(right->saved_as.saved_ns, left->saved_as.saved_ns);
    return COMPARE(segment_copy_is(left, SHM_COPY_JOINED), segment_copy_is(right, SHM_COPY_JOINED));
}

static void outdate_older_versions(struct list *images)
{
    struct segment **all = segments_of(images);

    list_sort(images, sizeof(void *), compare_versions);
    for (size_t i = 1; i < images->count; i++)
        all[i]->saved_as.is_outdated |= all[i]->id == all[i - 1]->id;
}

static bool lay_inside(const struct segment *inner, const struct segment *outer)
{
    if (!outer->job || inner->saved_as.boot != outer->saved_as.boot)
        return false;
    for (size_t i = 0; i < SHM_COPY_OUTER_JOBS; i++) {
        if (inner->saved_as.copy.outer_jobs[i] == outer->job)
            return true;
    }
    return false;
}

/* Whether the outer image's copy has all of the inner one's, or will at its next renewal. */
static bool stands_for(const struct segment *outer, const struct segment *inner)
{
    if (!lay_inside(inner, outer) || !segment_copy_is(outer, SHM_COPY_OF_JOB) ||
        segment_copy_is(outer, SHM_COPY_ONE_RANK))
        return false;
    if (outer->saved_as.saved_ns >= inner->saved_as.saved_ns)
        return true;
    return outer->saved_as.copy.every_ns &&
           !segment_copy_is(outer, SHM_COPY_LAST | SHM_COPY_JOINED);
}

static bool is_in_outer_copy(const struct list *images, const struct segment *inner)
{
    for (size_t i = 0; inner->saved_as.copy.outer_jobs[0] && i < images->count; i++) {
        if (stands_for(segments_of(images)[i], inner))
            return true;
    }
    return false;
}

/* The images of each copy lie together. */
static void outdate_inner_copies(struct list *images)
{
    struct segment **all = segments_of(images);
    bool is_outdated = false;

    for (size_t i = 0; i < images->count; i++) {
        if (i == 0 || all[i]->saved_as.copy.id != all[i - 1]->saved_as.copy.id)
            is_outdated = is_in_outer_copy(images, all[i]);
        all[i]->saved_as.is_outdated = is_outdated;
    }
}

static int compare_copies_and_jobs(const struct segment *left, const struct segment *right)
{
    if (left->saved_as.copy.id != right->saved_as.copy.id)
        return COMPARE(left->saved_as.copy.id, right->saved_as.copy.id);
    return COMPARE(left->job, right->job);
}

static int compare_ages_in_copies(const void *left_item, const void *right_item)
{
    const struct segment *left = *(struct segment *const *)left_item;
    const struct segment *right = *(struct segment *const *)right_item;
    int order = compare_copies_and_jobs(left, right);

    return order ? order : COMPARE(left->saved_as.start_ns, right->saved_as.start_ns);
}

/*
 * Containers that share a directory have host names of their own, and yet one past. So a job's
 * images in one copy take the source of the oldest, whose host a past keeps.
 */
static void unite_sources(struct list *images)
{
    struct segment **all = segments_of(images);

    list_sort(images, sizeof(void *), compare_ages_in_copies);
    for (size_t i = 1; i < images->count; i++) {
        if (all[i]->job && compare_copies_and_jobs(all[i - 1], all[i]) == 0)
            all[i]->saved_as.source = all[i - 1]->saved_as.source;
    }
}

/* By source, and the pasts first. */
static int compare_sources(const void *left_item, const void *right_item)
{
    const struct segment *left = *(struct segment *const *)left_item;
    const struct segment *right = *(struct segment *const *)right_item;

    if (left->saved_as.source != right->saved_as.source)
        return COMPARE(left->saved_as.source, right->saved_as.source);
    return COMPARE(right->process.folded, left->process.folded);
}

/* A member that ran on may have set its rank since. A copy of all ranks lists it or holds it. */
static bool may_share_a_rank(const struct segment *member, const struct segment *past)
{
    if (member->process.rank == past->process.rank)
        return true;
    return member->process.state == TELEM_STATE_RUNNING &&
           !segment_copy_is(past, SHM_COPY_ONE_RANK);
}

static bool has_moved_into(const struct segment *member, const struct segment *past)
{
    const struct saved_as *own = &member->saved_as;

    if (past->saved_as.is_outdated || past->saved_as.copy.id == own->copy.id ||
        past->saved_as.saved_ns < own->saved_ns || !may_share_a_rank(member, past))
        return false;
    return past->saved_as.start_ns <= own->start_ns && own->start_ns <= past->exit_ns;
}

/* The images are sorted by compare_sources(). */
static void outdate_folded(struct segment *const *images, size_t count)
{
    size_t first = 0;

    for (size_t i = 0; i < count; i++) {
        if (images[i]->saved_as.source != images[first]->saved_as.source)
            first = i;
        for (size_t past = first; past < count && images[past]->process.folded; past++) {
            if (images[past]->saved_as.source != images[i]->saved_as.source)
                break;
            images[i]->saved_as.is_outdated |= has_moved_into(images[i], images[past]);
        }
    }
}

/* Copies of one source count the same members. The images are sorted by compare_sources(). */
static uint64_t count_dropped(struct segment *const *images, size_t count)
{
    uint64_t sum = 0;
    uint64_t most = 0;

    for (size_t i = 0; i < count; i++) {
        if (images[i]->dropped_processes > most)
            most = images[i]->dropped_processes;
        if (i + 1 == count || images[i + 1]->saved_as.source != images[i]->saved_as.source) {
            sum = saturating_add(sum, most);
            most = 0;
        }
    }
    return sum;
}

static bool are_joined(const struct copies *copies, struct segment *const *images, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct shm_copy *copy = &images[i]->saved_as.copy;

        if (segment_copy_is(images[i], SHM_COPY_JOINED) || copy->id != images[0]->saved_as.copy.id)
            return true;
        /* It was written for a folder, of which it may be all that has come. */
        if (copies->is_piped && copy->every_ns)
            return true;
    }
    return copies->folder != NULL;
}

static bool have_one_job(struct segment *const *images, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!images[i]->job || images[i]->job != images[0]->job)
            return false;
    }
    return true;
}

/* By the reader, or by whoever has saved the one file that it reads. */
static bool is_one_rank_chosen(const telem_reader *reader, struct segment *const *images,
                               size_t count)
{
    if (reader->selection.rank != TELEM_UNKNOWN)
        return true;
    for (size_t i = 0; i < count; i++) {
        if (!segment_copy_is(images[i], SHM_COPY_ONE_RANK) ||
            images[i]->process.rank != images[0]->process.rank)
            return false;
    }
    return !reader->copies.folder && !reader->copies.is_piped;
}

/* Snapshots outlive the reader, so the name lies in the catalog. */
static bool rename_job(struct segment *image, const char *name)
{
    if (!image->outer_job)
        image->outer_job = arena_text(&image->catalog->arena, name, strlen(name));
    return image->outer_job != NULL;
}

/* `current` are those that count, sorted by source. */
static bool join_current(telem_reader *reader, const struct list *current)
{
    struct copies *copies = &reader->copies;
    struct segment **images = segments_of(current);
    size_t count = current->count;
    bool keeps_name = !copies->folder && have_one_job(images, count);

    for (size_t i = 0; i < count; i++) {
        if (!keeps_name && !rename_job(images[i], copies->name))
            return false;
        images[i]->process.joined = (telem_joined){.source = images[i]->saved_as.source};
    }
    clocks_place(copies, images, count);
    return runs_find(images, count, !is_one_rank_chosen(reader, images, count)) &&
           clocks_find_skews(images, count);
}

/* Sorts the images by source, and lists those that count. */
static bool find_current(telem_reader *reader, struct list *current)
{
    struct list *images = &reader->segments;

    unite_sources(images);
    outdate_inner_copies(images);
    outdate_older_versions(images);
    list_sort(images, sizeof(void *), compare_sources);
    outdate_folded(segments_of(images), images->count);
    for (size_t i = 0; i < images->count; i++) {
        struct segment *image = reader_segment(reader, i);

        image->saved_as.is_outdated |= segment_copy_is(image, SHM_COPY_EMPTY);
        /* Or it would stay for one more refresh, as a process does that has left the target. */
        image->listed &= !image->saved_as.is_outdated;
        if (!image->saved_as.is_outdated &&
            !list_append(current, (const void *)&image, sizeof(void *)))
            return false;
    }
    return true;
}

bool join_copies(telem_reader *reader)
{
    struct copies *copies = &reader->copies;
    struct list current = {0};

    if (reader->segments.count > 0 && !segments_of(&reader->segments)[0]->process.saved)
        return true;

    bool joined = find_current(reader, &current);
    if (joined && current.count && are_joined(copies, segments_of(&current), current.count))
        joined = join_current(reader, &current);
    copies->dropped_processes =
        saturating_add(count_dropped(segments_of(&reader->segments), reader->segments.count),
                       copies->damaged_count);
    copies->is_renewed = false;
    for (size_t i = 0; i < current.count; i++)
        copies->is_renewed |= segments_of(&current)[i]->process.joined.renewal_ns != 0;
    free(current.items);
    return joined;
}
