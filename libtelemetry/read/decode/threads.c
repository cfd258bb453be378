/* Lists a process's threads, and where each of them is. */
#include "../metric/metric.h"
#include "catalog.h"
#include "open_spans.h"
#include "records.h"

enum { FEW_RECORDS = 8, MANY_RECORDS = 1024, RECENT_TIMERS = 4 };

/*
 * Launches can be recorded long after their submission and start later than the next one's. So the
 * newest in the ring outranks a published kernel only if it is the thread's own and has no device.
 */
static bool find_last_kernel(struct reading *reading, const struct shm_lane *lane,
                             telem_thread *thread)
{
    /* Acquire: the time must not be older than the kernel. */
    uint32_t id = load_acquire(&lane->submitted_kernel);
    uint64_t time_ns = load_relaxed(&lane->submitted_ns);
    const uint64_t *words;
    size_t length;

    if (!lane_newest_record(reading->segment, &lane->launches, &reading->scratch->ring, &words,
                            &length))
        return false;
    if (length > SHM_LAUNCH_WORDS && shm_origin_tid(words[SHM_AT_ORIGIN]) == thread->tid) {
        bool placed = shm_trailer_flags(words[length - 1]) & SHM_RECORD_PLACED;

        if (!id || (!placed && words[SHM_AT_TIME] > time_ns)) {
            id = shm_trailer_subject(words[length - 1]);
            time_ns = record_end_ns(words);
        }
    }
    if (!id)
        return true;

    const struct entry *kernel = catalog_entry(reading->segment, id, TELEM_KIND_KERNEL);
    if (!kernel)
        return false;
    thread->last_kernel = kernel->name;
    thread->last_kernel_age_ns =
        saturating_subtract(reading->process->now_ns, segment_time_ns(reading->segment, time_ns));
    return true;
}

static bool read_newest(struct reading *reading, const struct shm_lane *lane, uint64_t most,
                        struct shm_ring_copy *copy)
{
    uint64_t count;

    if (!lane_ring_count(reading->segment, &lane->records, &count))
        return false;
    return lane_read_ring(reading->segment, &lane->records, saturating_subtract(count, most),
                          &reading->scratch->ring, copy);
}

/* Looks among the few newest records, which even a renewed copy has. */
static bool find_last_span(struct reading *reading, const struct shm_lane *lane,
                           telem_thread *thread)
{
    struct segment *segment = reading->segment;
    struct shm_ring_copy copy;

    if (!read_newest(reading, lane, FEW_RECORDS, &copy))
        return false;
    for (size_t left = copy.word_count; left;) {
        uint64_t trailer = copy.words[left - 1];
        unsigned type = shm_trailer_type(trailer);

        left -= shm_trailer_length(trailer);
        if (type != SHM_RECORD_SPAN && type != SHM_RECORD_MARK)
            continue;
        if (!shm_trailer_subject(trailer) || shm_trailer_length(trailer) <= SHM_HEAD_WORDS)
            continue;

        const struct entry *timer =
            catalog_entry(segment, shm_trailer_subject(trailer), TELEM_KIND_TIMER);
        if (!timer)
            return false;
        thread->last_span = timer->name;
        thread->last_parent = copy.words[left + SHM_AT_PARENT];
        break;
    }
    return true;
}

/* 0 stands for no record, and one that was made during the read must not lie in the future. */
static uint64_t known_past(const telem_process *process, uint64_t time_ns)
{
    if (!time_ns)
        return TELEM_UNKNOWN;
    return time_ns < process->now_ns ? time_ns : process->now_ns;
}

/* What a walk from the newest record backwards has found. */
struct recent {
    telem_recent_span spans[RECENT_TIMERS];
    uint32_t timers[RECENT_TIMERS];
    size_t count;
    uint64_t before_ns; /* the end of the record at which the walk has stopped */
    bool is_whole;      /* older records would change nothing */
};

static bool has_timer(const struct recent *recent, uint32_t timer)
{
    for (size_t i = 0; i < recent->count; i++)
        if (recent->timers[i] == timer)
            return true;
    return false;
}

static bool walk_back(struct reading *reading, const struct shm_lane *lane, uint64_t most,
                      struct recent *recent)
{
    struct shm_ring_copy copy;

    if (!read_newest(reading, lane, most, &copy))
        return false;
    *recent = (struct recent){.is_whole = true};
    for (size_t left = copy.word_count; left;) {
        uint64_t trailer = copy.words[left - 1];
        uint32_t id = shm_trailer_subject(trailer);

        left -= shm_trailer_length(trailer);
        if (shm_trailer_length(trailer) <= SHM_HEAD_WORDS)
            continue;

        const uint64_t *words = &copy.words[left];
        recent->before_ns = segment_time_ns(reading->segment, record_end_ns(words));
        if (shm_trailer_type(trailer) != SHM_RECORD_SPAN || !id)
            return true;
        if (has_timer(recent, id))
            continue;
        if (recent->count == RECENT_TIMERS)
            return true;

        const struct entry *timer = catalog_entry(reading->segment, id, TELEM_KIND_TIMER);
        if (!timer)
            return false;
        recent->timers[recent->count] = id;
        recent->spans[recent->count++] =
            (telem_recent_span){timer->name, words[SHM_AT_PARENT], recent->before_ns};
    }
    recent->is_whole = copy.first == 0;
    return true;
}

/* Tasks share a thread, so its newest record may be a heartbeat's while the work stands still. */
static bool find_recent_spans(struct reading *reading, const struct shm_lane *lane,
                              telem_thread *thread)
{
    struct recent recent;

    if (!load_relaxed(&reading->segment->header->detached_blocks))
        return true;
    if (!walk_back(reading, lane, FEW_RECORDS, &recent))
        return false;
    if (!recent.is_whole && !walk_back(reading, lane, MANY_RECORDS, &recent))
        return false;
    thread->before_recent_ns = recent.before_ns;
    thread->recent_count = recent.count;
    thread->recent = arena_copy(reading->arena, recent.spans, recent.count, sizeof(*recent.spans));
    return thread->recent || !recent.count;
}

static bool list_thread(struct reading *reading, size_t number)
{
    const struct shm_lane *lane = lane_at(reading->segment, number);
    const struct list *busy = &reading->scratch->busy;
    /* Acquire: the name must not be that of the lane's last owner. */
    telem_thread thread = {.pid = reading->process->pid,
                           .process_id = segment_joined_id(reading->segment),
                           .tid = load_acquire(&lane->tid),
                           .last_kernel_age_ns = TELEM_UNKNOWN};

    if (!thread.tid)
        return true;
    if (!lane_newest(reading->segment, lane, &reading->scratch->ring, &thread.last_record_ns))
        return false;
    thread.last_record_ns = known_past(reading->process, thread.last_record_ns);
    if (number < busy->count)
        thread.busy_ns = ((const uint64_t *)busy->items)[number];
    return lane_name(reading->segment, lane, reading->arena, &thread.name) &&
           find_last_kernel(reading, lane, &thread) && find_last_span(reading, lane, &thread) &&
           find_recent_spans(reading, lane, &thread) &&
           list_append(reading->threads, &thread, sizeof(thread)) &&
           open_spans_list_stack(reading, lane, thread.tid);
}

static int compare_threads(const void *left, const void *right)
{
    return COMPARE(((const telem_thread *)left)->tid, ((const telem_thread *)right)->tid);
}

static int compare_spans(const void *left_item, const void *right_item)
{
    const telem_open_span *left = left_item;
    const telem_open_span *right = right_item;

    if (left->detached != right->detached)
        return COMPARE(left->detached, right->detached);
    if (left->detached && left->start_ns != right->start_ns)
        return COMPARE(left->start_ns, right->start_ns);
    if (left->detached)
        return COMPARE(left->id, right->id);
    return left->tid != right->tid ? COMPARE(left->tid, right->tid)
                                   : COMPARE(left->depth, right->depth);
}

static void sort_from(const struct list *list, size_t first, size_t size,
                      int (*compare)(const void *, const void *))
{
    if (first < list->count)
        list_sort(&(struct list){(char *)list->items + first * size, list->count - first, 0}, size,
                  compare);
}

static bool list_detached(struct reading *reading)
{
    const struct shm_header *header = reading->segment->header;
    telem_process *process = reading->process;
    size_t first = reading->open_spans->count;

    if (!open_spans_list_detached(reading))
        return false;
    process->unlisted_spans = load_relaxed(&header->unlisted_spans);
    for (size_t i = first; i < reading->open_spans->count; i++) {
        uint64_t start_ns = ((const telem_open_span *)reading->open_spans->items)[i].start_ns;

        if (process->last_record_ns == TELEM_UNKNOWN || start_ns > process->last_record_ns)
            process->last_record_ns = known_past(process, start_ns);
    }
    return true;
}

bool threads_read(struct reading *reading)
{
    struct segment *segment = reading->segment;
    telem_process *process = reading->process;
    size_t first_thread = reading->threads->count;
    size_t first_span = reading->open_spans->count;
    uint64_t newest_ns = 0;

    if (!lanes_newest(segment, &reading->scratch->ring, &newest_ns))
        return false;
    reading->part->totals.head.time_ns = segment_now_ns(segment);
    if (process->state != TELEM_STATE_EXITED)
        process->now_ns = reading->part->totals.head.time_ns;
    process->last_record_ns = known_past(process, newest_ns);
    for (size_t i = 0; reading->detail.threads && i < segment->lanes.count; i++) {
        if (!list_thread(reading, i))
            return false;
    }
    if (reading->detail.threads && !list_detached(reading))
        return false;
    sort_from(reading->threads, first_thread, sizeof(telem_thread), compare_threads);
    sort_from(reading->open_spans, first_span, sizeof(telem_open_span), compare_spans);
    return true;
}
