/*
 * A process is judged by the threads that have done its work. Where that is in doubt, any progress
 * counts, since a false alarm costs more than a late one.
 *
 * A main thread inside a span that has ended before stands for the process. Only its own progress
 * counts then, and that of the threads that launch kernels or work inside that span.
 *
 * Otherwise the work may be elsewhere. The threads that count are those that launch kernels, or
 * have spent a fair share of the time in spans, which leaves out a heartbeat and a helper that
 * has never left its span. A detached span that is newer than the place of these takes over.
 * A heartbeat that sleeps inside its span is as busy as a worker, and only its name tells.
 * Tasks share a thread, so beats.c tells theirs apart by their timers.
 */
#include "model/position.h"

#include <string.h>

#include "model/beats.h"
#include "model/detached.h"
#include "model/record.h"
#include "model/torch.h"
#include "model/usual.h"

/* A thread has done work if it has been busy for this part of the busiest one's time. */
enum { HELPER_SHARE = 10, MAIN_SHARE = 100 };

/* A thread with its open spans. */
struct stack {
    const telem_thread *thread;
    const telem_open_span *innermost; /* NULL between spans */
    size_t first;                     /* the index of its outermost open span */
    size_t end;                       /* and that past its innermost */
    uint64_t parent;                  /* the span of another thread that it works in, or 0 */
    bool is_main;
};

struct stacks {
    struct stack *at;
    size_t count;
    const struct stack *main; /* NULL if it has not recorded */
};

/* The threads that have had a span, launch or record. free() `at`. */
static struct stacks stacks_of(const telem_snapshot *life)
{
    size_t most = telem_snapshot_summary(life)->thread_count;
    struct stacks stacks = {.at = memory_zeroed(most + 1, sizeof(*stacks.at))};
    const telem_thread *thread;
    size_t next = 0;

    for (size_t i = 0; (thread = telem_snapshot_thread(life, i)); i++) {
        struct stack stack = {.thread = thread,
                              .first = next,
                              .parent = thread->last_parent,
                              .is_main = thread->tid == thread->pid};
        const telem_open_span *span;

        for (; (span = telem_snapshot_open_span(life, next)); next++) {
            if (span->detached || span->tid != thread->tid)
                break;
            if (!stack.innermost)
                stack.parent = span->parent;
            stack.innermost = span;
        }
        stack.end = next;
        if (thread->last_record_ns == TELEM_UNKNOWN)
            continue;
        if (stack.is_main)
            stacks.main = &stacks.at[stacks.count];
        stacks.at[stacks.count++] = stack;
    }
    return stacks;
}

static size_t timer_count(const telem_open_span *span)
{
    return span->path ? span->path_depth : 0;
}

/* A mark is in no path, and neither is a span whose path is unknown. */
static bool ends_its_path(const telem_open_span *span)
{
    size_t count = timer_count(span);

    return count > 0 && span->name && strcmp(span->path[count - 1], span->name) == 0;
}

/* A mark has no timer, so the span around it tells. */
static struct usual usual_for(const telem_snapshot *life, const telem_open_span *span)
{
    size_t count = timer_count(span);

    return usual_of(life, count > 0 ? span->path[count - 1] : span->name);
}

static bool lies_in_repeated(const telem_snapshot *life, const telem_open_span *span)
{
    size_t outer_count = timer_count(span) - ends_its_path(span);

    for (size_t depth = 0; depth < outer_count; depth++)
        if (usual_of(life, span->path[depth]).count > 0)
            return true;
    return false;
}

/* Whether it, or a span around it, has ended before. */
static bool repeats(const telem_snapshot *life, const telem_open_span *span)
{
    return span && (usual_of(life, span->name).count > 0 || lies_in_repeated(life, span));
}

static bool lies_in_step(const telem_snapshot *life, const telem_open_span *span)
{
    size_t outer_count = timer_count(span) - ends_its_path(span);

    for (size_t depth = 0; depth < outer_count; depth++)
        if (is_named_for_step(span->path[depth]) && usual_of(life, span->path[depth]).count > 0)
            return true;
    return false;
}

static bool is_rest(const telem_snapshot *life, const telem_open_span *span)
{
    if (is_named_idle(span->name))
        return true;
    return is_named_for_rest(span->name) && !lies_in_step(life, span);
}

/* A heartbeat's own outermost span may lie in the spans that started its thread. */
static const char *outermost_name(const telem_open_span *span)
{
    for (size_t depth = 0; depth + span->depth < timer_count(span); depth++)
        if (is_named_for_beats(span->path[depth]))
            return span->path[depth];
    return timer_count(span) > 0 ? span->path[0] : span->name;
}

/* Not a thread that sends a heartbeat between its real work, nor one that hangs in it. */
static bool is_heartbeat(const telem_snapshot *life, const struct stack *stack)
{
    const telem_open_span *span = stack->innermost;
    const char *name = span ? outermost_name(span) : stack->thread->last_span;

    if (!is_named_for_beats(name) || stack->thread->last_kernel)
        return false;

    struct usual usual = usual_of(life, name);
    if (span && span->elapsed_ns >= usual.limit_ns)
        return false;
    return usual.total_ns >= stack->thread->busy_ns / 2;
}

static uint64_t later(uint64_t left, uint64_t right)
{
    return left > right ? left : right;
}

/* The limit never falls, for the outer place is still waiting too. */
static void move_to(struct position *position, const telem_open_span *span)
{
    struct usual usual = usual_for(position->snapshot, span);

    position->span = span;
    position->depth = timer_count(span) + !ends_its_path(span);
    position->elapsed_ns = span->elapsed_ns;
    position->usual_ns = usual.median_ns;
    position->limit_ns = later(position->limit_ns, usual.limit_ns);
    position->rests = is_rest(position->snapshot, span);
}

static void set_progress(struct position *position, uint64_t time_ns)
{
    uint64_t now_ns = position->process->now_ns;

    if (known_or_zero(time_ns))
        position->age_ns = now_ns > time_ns ? now_ns - time_ns : 0;
}

static void follow_main(struct position *position, const struct stacks *stacks)
{
    const telem_open_span *span = stacks->main->innermost;
    uint64_t progress_ns = 0;

    for (const struct stack *stack = stacks->at; stack < stacks->at + stacks->count; stack++)
        if (stack->is_main || stack->thread->last_kernel || stack->parent == span->id)
            progress_ns = later(progress_ns, stack->thread->last_record_ns);
    move_to(position, span);
    move_to(position, detached_phase(position->snapshot, span));
    set_progress(position, later(progress_ns, position->span->start_ns));
    position->last_span = stacks->main->thread->last_span;
}

/* The thread's innermost span that has been open for long, if that is overdue; else NULL. */
static const telem_open_span *find_overdue(const telem_snapshot *life, const struct stack *stack)
{
    for (size_t i = stack->end; i > stack->first; i--) {
        const telem_open_span *span = telem_snapshot_open_span(life, i - 1);

        if (span->elapsed_ns < stall_after_ns() || is_named_for_retry(span->name))
            continue;

        struct usual usual = usual_of(life, span->name);
        bool is_overdue = usual.count > 0 && span->elapsed_ns >= usual.limit_ns;
        return is_overdue && !is_rest(life, span) ? span : NULL;
    }
    return NULL;
}

/* Whether the thread waits in a retry inside that span, or has just left one. */
static bool retries_in(const struct stack *stack, const telem_open_span *loop)
{
    const telem_thread *thread = stack->thread;
    const telem_open_span *span = stack->innermost;

    /* One in which the thread has recorded may be the try that works. */
    if (is_named_for_retry(span->name))
        return thread->last_record_ns <= span->start_ns;
    return thread->last_parent == loop->id && is_named_for_retry(thread->last_span);
}

/*
 * Spans that come and go inside an overdue one may be a long evaluation, or a loop without end.
 * Only names tell: retries are no progress, and any other loop is worth a word but no alarm.
 */
static void follow_loop(struct position *position, const struct stack *main)
{
    const telem_open_span *loop = find_overdue(position->snapshot, main);

    if (!loop || position->process->state != TELEM_STATE_RUNNING || position_is_overdue(position))
        return;
    if (retries_in(main, loop)) {
        position->limit_ns = 0;
        move_to(position, loop);
        set_progress(position, loop->start_ns);
    } else if (!position_is_still(position)) {
        move_to(position, loop);
        position->loops = true;
    }
}

/* As opposed to having only set the program up. */
static bool runs_a_loop(const telem_snapshot *life, const telem_thread *thread)
{
    return thread->last_span ? usual_of(life, thread->last_span).count > 1 : thread->busy_ns > 0;
}

static bool is_named_to_rest(const struct stack *stack)
{
    return stack->innermost && is_named_for_rest(stack->innermost->name);
}

/* Setting up, waiting and beating are not the measure of work. */
static uint64_t most_busy_ns(const telem_snapshot *life, const struct stacks *stacks)
{
    uint64_t most_ns = 0;

    for (const struct stack *stack = stacks->at; stack < stacks->at + stacks->count; stack++) {
        if (is_heartbeat(life, stack))
            continue;
        if (stack->is_main ? runs_a_loop(life, stack->thread) : !is_named_to_rest(stack))
            most_ns = later(most_ns, stack->thread->busy_ns);
    }
    return most_ns;
}

static bool does_work(const telem_snapshot *life, const struct stack *stack, uint64_t most_ns)
{
    const telem_thread *thread = stack->thread;

    if (thread->last_kernel)
        return true;
    if (is_heartbeat(life, stack))
        return false;
    if (stack->is_main)
        return !runs_a_loop(life, thread) || thread->busy_ns >= most_ns / MAIN_SHARE;
    return thread->busy_ns > 0 && thread->busy_ns >= most_ns / HELPER_SHARE;
}

static bool is_at_work(const telem_snapshot *life, const struct stack *stack)
{
    return stack->innermost && !is_rest(life, stack->innermost);
}

/* Of two helpers: the one at work in a span, then the busier; between spans, the later. */
static bool says_more(const telem_snapshot *life, const struct stack *one,
                      const struct stack *other)
{
    bool works = is_at_work(life, one);

    if (works != is_at_work(life, other))
        return works;
    if (works)
        return one->thread->busy_ns > other->thread->busy_ns;
    return one->thread->last_record_ns > other->thread->last_record_ns;
}

/* A helper may well finish a thing or two after the main loop has stopped. */
static bool has_taken_over(const telem_snapshot *life, const struct stack *helper,
                           const struct stack *main)
{
    uint64_t grace_ns = runs_a_loop(life, main->thread) ? main->thread->busy_ns : 0;

    return helper->thread->last_record_ns > add_saturating(main->thread->last_record_ns, grace_ns);
}

static void follow_workers(struct position *position, const struct stacks *stacks)
{
    const telem_snapshot *life = position->snapshot;
    uint64_t most_ns = most_busy_ns(life, stacks);
    const struct stack *lead = NULL;
    const struct stack *helper = NULL;
    uint64_t helpers_limit_ns = 0;
    uint64_t listed_ns = 0;
    uint64_t progress_ns = 0;

    for (const struct stack *stack = stacks->at; stack < stacks->at + stacks->count; stack++) {
        listed_ns = later(listed_ns, stack->thread->last_record_ns);
        if (!does_work(life, stack, most_ns))
            continue;
        progress_ns = later(progress_ns, stack->thread->last_record_ns);
        if (stack->is_main) {
            lead = stack;
            continue;
        }
        if (is_at_work(life, stack))
            helpers_limit_ns = later(helpers_limit_ns, usual_for(life, stack->innermost).limit_ns);
        if (!helper || says_more(life, stack, helper))
            helper = stack;
    }

    /* Threads that have ended are not listed, and a detached span starts on no stack. */
    uint64_t newest_ns = known_or_zero(position->process->last_record_ns);
    set_progress(position, newest_ns > listed_ns ? newest_ns : progress_ns);

    if (helper && (!lead || has_taken_over(life, helper, lead)))
        lead = helper;
    if (!lead)
        return;
    position->last_span = lead->thread->last_span;
    if (!lead->is_main)
        position->limit_ns = later(position->limit_ns, helpers_limit_ns);
    if (lead->is_main ? lead->innermost != NULL : is_at_work(life, lead))
        move_to(position, lead->innermost);
}

/* What the detached span waits in; NULL if it is not meant to end soon. */
static const telem_open_span *phase_of(const telem_snapshot *life, const telem_open_span *span)
{
    if (torch_is_step(span->name))
        return NULL;

    const telem_open_span *phase = detached_phase(life, span);
    return is_rest(life, phase) ? NULL : phase;
}

/* A span that has never ended may be a parked one, unless the work last went into it. */
static bool holds_work(const struct position *position, const telem_open_span *phase)
{
    /* The program has said that this one may rightly last. */
    if (phase->detached && !phase->is_async && !lies_in_step(position->snapshot, phase))
        return false;
    if (repeats(position->snapshot, phase))
        return true;
    return position->has_worked && phase->start_ns >= position->process->last_record_ns;
}

static void follow_detached(struct position *position)
{
    struct list groups = detached_groups(position->snapshot);
    uint64_t since_ns = position->span ? position->span->start_ns : 0;

    for (size_t i = 0; i < groups.count; i++) {
        const struct detached_group *group = groups.at[i];
        const telem_open_span *phase = phase_of(position->snapshot, group->oldest);

        if (phase && phase->start_ns >= since_ns && holds_work(position, phase)) {
            position->limit_ns = 0;
            move_to(position, phase);
            break;
        }
    }
    list_free_all(&groups);
}

static void pass_over_beats(struct position *position)
{
    if (position->elapsed_ns < stall_after_ns() || position_is_overdue(position))
        return;

    uint64_t age_ns = known_or_zero(position->age_ns);

    set_progress(position, progress_without_beats_ns(position->snapshot, position->span));
    position->age_ns = later(position->age_ns, age_ns);
}

static void weigh_work(struct position *position, const struct stacks *stacks)
{
    const telem_process *process = position->process;
    uint64_t active_ns = later(known_or_zero(process->last_record_ns), process->start_ns);
    uint64_t least_ns = (active_ns - process->start_ns) / HELPER_SHARE;

    position->only_beats = stacks->count > 0;
    for (const struct stack *stack = stacks->at; stack < stacks->at + stacks->count; stack++) {
        const telem_thread *thread = stack->thread;

        if (thread->last_kernel || thread->busy_ns > 0)
            position->has_worked = true;
        if (thread->last_kernel || thread->busy_ns > least_ns)
            position->only_beats = false;
    }
}

static struct position nowhere(const telem_snapshot *life)
{
    return (struct position){.process = telem_snapshot_process(life, 0),
                             .snapshot = life,
                             .elapsed_ns = TELEM_UNKNOWN,
                             .usual_ns = TELEM_UNKNOWN,
                             .age_ns = TELEM_UNKNOWN,
                             .limit_ns = stall_after_ns()};
}

struct position position_of(const telem_snapshot *life)
{
    struct position position = nowhere(life);
    struct stacks stacks = stacks_of(life);

    weigh_work(&position, &stacks);
    if (stacks.main && repeats(life, stacks.main->innermost) && !is_heartbeat(life, stacks.main)) {
        follow_main(&position, &stacks);
        follow_loop(&position, stacks.main);
    } else {
        follow_workers(&position, &stacks);
        follow_detached(&position);
    }
    if (position.span && position.span->detached)
        pass_over_beats(&position);
    free(stacks.at);
    return position;
}

static void keep_if_more_stuck(struct position *stuck, const telem_open_span *span)
{
    if (!span || span->elapsed_ns < stall_after_ns())
        return;

    struct position own = nowhere(stuck->snapshot);
    move_to(&own, span);
    own.age_ns = span->elapsed_ns;
    if (own.usual_ns == TELEM_UNKNOWN || !position_is_overdue(&own))
        return;
    if (!stuck->span || own.age_ns > stuck->age_ns)
        *stuck = own;
}

struct position position_of_stuck(const telem_snapshot *life)
{
    struct position stuck = nowhere(life);
    struct stacks stacks = stacks_of(life);
    struct list groups = detached_groups(life);

    for (const struct stack *stack = stacks.at; stack < stacks.at + stacks.count; stack++) {
        bool is_quiet = stuck.process->now_ns - stack->thread->last_record_ns >= stall_after_ns();

        if (is_quiet && !stack->is_main && !is_named_to_rest(stack))
            keep_if_more_stuck(&stuck, stack->innermost);
    }
    for (size_t i = 0; i < groups.count; i++) {
        const struct detached_group *group = groups.at[i];

        if (group->oldest->elapsed_ns >= stall_after_ns())
            keep_if_more_stuck(&stuck, phase_of(life, group->oldest));
    }
    list_free_all(&groups);
    free(stacks.at);
    return stuck;
}

bool position_is_still(const struct position *position)
{
    return position->process->state != TELEM_STATE_RUNNING || position->age_ns >= still_after_ns();
}

bool position_waits_for_peers(const struct position *position)
{
    return position->span && is_named_for_peers(position->span->name);
}

bool position_awaits_work(const struct position *position)
{
    bool has_rank = position->process->rank != TELEM_UNKNOWN;

    return has_rank && position->span && is_named_idle(position->span->name);
}

const char *position_name(const struct position *position, size_t depth)
{
    const telem_open_span *span = position->span;

    return depth < timer_count(span) ? span->path[depth] : span->name;
}

const char *position_site(const struct position *position)
{
    return position->span ? position->span->site : NULL;
}

void position_path(struct text *out, const struct position *position)
{
    for (size_t depth = 0; depth < position->depth; depth++) {
        const char *name = position_name(position, depth);

        text_format(out, "%s%s", depth ? " > " : "", name ? name : "-");
    }
}
