#include <errno.h>

#include <telemetry/accel.h>

#include "lane.h"
#include "registry.h"
#include "start.h"
#include "writer.h"

#define RANGES_PER_PIECE 120 /* fits a ring that could not grow */

/* Registers metrics under one list of labels, and remembers why the first one failed. */
struct set {
    struct process *process;
    const telem_label *labels;
    size_t label_count;
    bool hands_out; /* the program gets the handles */
    int status;
};

static int status_of(enum shm_error cause)
{
    switch (cause) {
    case SHM_ERROR_NAME_TOO_LONG:
        return -ENAMETOOLONG;
    case SHM_ERROR_KIND_CONFLICT:
        return -EEXIST;
    case SHM_ERROR_TOO_MANY_KEYS:
        return -E2BIG;
    case SHM_ERROR_TOO_MANY_METRICS:
        return -EDQUOT;
    case SHM_ERROR_NO_SPACE:
        return -ENOSPC;
    case SHM_ERROR_SEGMENT_FULL:
        return -EFBIG;
    case SHM_ERROR_NO_MEMORY:
        return -ENOMEM;
    case SHM_ERROR_NOT_PERMITTED:
        return -EPERM;
    case SHM_ERROR_REENTERED:
        return -EDEADLK;
    default:
        return -EINVAL;
    }
}

static bool accepts(struct process *process, const telem_accel *accel)
{
    if (IS_INITIALISED(accel))
        return true;
    process_error(process, SHM_ERROR_BAD_ARGUMENT);
    return false;
}

enum sense { LOWER_IS_BETTER, HIGHER_IS_BETTER };

static uint32_t add_member(struct set *set, enum shm_kind kind, const char *name, const char *unit,
                           enum sense sense, const char *help)
{
    telem_metric_options options = TELEM_METRIC_OPTIONS_INIT;

    options.unit = unit;
    options.help = help;
    options.labels = set->labels;
    options.label_count = set->label_count;
    options.higher_is_better = sense == HIGHER_IS_BETTER;
    options.saturating = true;
    options.by_span = unit != NULL;

    uint32_t id = registry_metric(set->process, kind, name, &options);

    if (!id && !set->status)
        set->status = status_of(process_last_error);
    return set->hands_out ? registry_hand_out(set->process, id) : id;
}

static telem_timer add_timer(struct set *set, const char *name, const char *help)
{
    return (telem_timer){add_member(set, SHM_TIMER, name, NULL, LOWER_IS_BETTER, help)};
}

static telem_counter add_bytes(struct set *set, const char *name, const char *help)
{
    return (telem_counter){add_member(set, SHM_COUNTER, name, "bytes", LOWER_IS_BETTER, help)};
}

static telem_counter add_count(struct set *set, const char *name, const char *help)
{
    return (telem_counter){add_member(set, SHM_COUNTER, name, NULL, LOWER_IS_BETTER, help)};
}

static telem_counter add_hits(struct set *set, const char *name, const char *help)
{
    return (telem_counter){add_member(set, SHM_COUNTER, name, NULL, HIGHER_IS_BETTER, help)};
}

/* Outside the process's state, for a fork inherits the handles too. */
static bool is_registered;

bool telem_accel_is_registered(void)
{
    return load_relaxed(&is_registered);
}

int telem_accel_register(telem_accel *accel, const telem_label *labels, size_t label_count)
{
    struct set set = {process_running(), labels, label_count, true, 0};

    if (!set.process)
        return process_status_unless_off();
    if (!accepts(set.process, accel)) {
        (void)registry_hand_out(set.process, 0);
        return -EINVAL;
    }
    accel->fused_elementwise = add_timer(&set, "fused_elementwise", "Fused elementwise dispatches");
    accel->fused_reduction = add_timer(&set, "fused_reduction", "Fused reduction dispatches");
    accel->matmul = add_timer(&set, "matmul", "Matrix multiplications");
    accel->upload_bytes = add_bytes(&set, "upload_bytes", "Bytes sent to the device");
    accel->download_bytes = add_bytes(&set, "download_bytes", "Bytes read back from the device");
    accel->fusion_cache_hits = add_hits(&set, "fusion_cache_hits", "Fused kernels found ready");
    accel->fusion_cache_misses = add_count(&set, "fusion_cache_misses", "Fused kernels built");
    accel->bind_group_cache_hits = add_hits(&set, "bind_group_cache_hits", "Bind groups reused");
    accel->bind_group_cache_misses = add_count(&set, "bind_group_cache_misses", "Bind groups made");
    accel->submissions = add_count(&set, "submissions", "Submissions to a queue");
    accel->full_readbacks = add_count(&set, "full_readbacks", "Readbacks of a whole tensor");
    accel->scalar_syncs = add_count(&set, "scalar_syncs", "Waits for a scalar result");
    if (accel->upload_bytes.id)
        store_relaxed(&is_registered, true);
    return set.status;
}

static void add_or_drop(struct process *process, telem_counter counter, uint64_t amount)
{
    if (counter.id)
        telem_counter_add(counter, amount);
    else if (amount)
        process_drop_sample(process);
}

void telem_accel_bind_group(const telem_accel *accel, const char *layout, uint64_t hits,
                            uint64_t misses)
{
    telem_label labels[TELEM_MAX_KEYS + 1];
    struct set set = {process_running(), labels, 0, false, 0};

    if (!set.process || !accepts(set.process, accel) || !accel->bind_group_cache_hits.id)
        return;
    telem_counter_add(accel->bind_group_cache_hits, hits);
    telem_counter_add(accel->bind_group_cache_misses, misses);
    if (!layout)
        return;
    set.label_count = registry_labels(set.process, accel->bind_group_cache_hits.id, labels);
    labels[set.label_count++] = (telem_label){"layout", layout};
    add_or_drop(set.process, add_hits(&set, "bind_group_layout_hits", "Bind groups reused"), hits);
    add_or_drop(set.process, add_count(&set, "bind_group_layout_misses", "Bind groups made"),
                misses);
}

static void write_submission(struct writer *writer, uint32_t counter, const telem_range *ranges,
                             size_t range_count)
{
    struct thread *thread = writer->thread;
    struct head head = writer->head;
    size_t next = 0;
    uint32_t pieces = 0;

    head.time_ns = clock_now(&thread->clock);
    head.id = thread->lane->submissions;
    do {
        size_t end = range_count - next > RANGES_PER_PIECE ? next + RANGES_PER_PIECE : range_count;

        writer->head = head;
        writer_word(writer, range_count);
        writer_word(writer, next);
        for (; next < end; next++) {
            writer_word(writer, ranges[next].offset);
            writer_word(writer, ranges[next].bytes);
        }
        pieces += writer_commit(writer, SHM_RECORD_SUBMISSION, 0, counter);
    } while (next < range_count && writer_begin(writer, thread->process, thread));
    if (pieces > 1)
        shm_ring_add_extras(&thread->lane->records, pieces - 1);
    /* Release: a reader that counts the submission must find all its pieces in the ring. */
    store_release(&thread->lane->submissions, head.id + 1);
}

void telem_accel_submit(const telem_accel *accel, const telem_range *ranges, size_t range_count)
{
    struct process *process = process_running();
    struct writer writer;

    if (!process || !accepts(process, accel) || !accel->submissions.id)
        return;
    if (!ranges && range_count) {
        process_error(process, SHM_ERROR_BAD_ARGUMENT);
        range_count = 0;
    }
    telem_counter_add(accel->submissions, 1);
    if (registry_descriptor(process, accel->submissions.id) &&
        writer_begin(&writer, process, thread_with_lane(process)))
        write_submission(&writer, accel->submissions.id, ranges, range_count);
    else
        add_relaxed(&process->header->dropped_submissions, 1);
}
