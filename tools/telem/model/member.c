#include "model/member.h"

#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "model/record.h"

/* A new process may be missed for this long, since its segment shows only after its start. */
#define APPEARING_NS (NS_PER_SECOND / 10)

char *member_group_name(const telem_process *process)
{
    struct text name = {0};

    if (process->job)
        text_format(&name, "job:%s", process->job);
    else if (process->rank != TELEM_UNKNOWN)
        text_add(&name, "ranks");
    else
        text_format(&name, "name:%s", process->name ? process->name : "");
    return name.data;
}

static bool is_of_telem_run(const struct member *member)
{
    const char *job = member->process->job;

    return job && strncmp(job, JOB_RUN_PREFIX, strlen(JOB_RUN_PREFIX)) == 0;
}

bool member_is_restart_of(const struct member *member, const struct member *ended)
{
    const telem_process *next = member->process;
    bool are_runs = is_of_telem_run(member) && is_of_telem_run(ended);

    if (member_is_past(member) || !next->name || !ended->process->name)
        return false;
    if (!are_runs && strcmp(member->group, ended->group) != 0)
        return false;
    return next->start_ns > ended->alive_ns && next->rank == ended->process->rank &&
           strcmp(next->name, ended->process->name) == 0;
}

int member_compare(const struct member *left, const struct member *right)
{
    int order = member_runs(right) - member_runs(left);

    if (order)
        return order;
    if (member_runs(left)) {
        order = compare_numbers(left->process->start_ns, right->process->start_ns);
    } else {
        order = compare_numbers(right->seen_ns, left->seen_ns);
        if (!order)
            order = compare_numbers(right->process->start_ns, left->process->start_ns);
    }
    return order ? order : strcmp(left->process->id, right->process->id);
}

/* A killed process does not record when it died. */
static uint64_t last_sign_of_life_ns(const telem_process *process)
{
    bool dead = process->state == TELEM_STATE_DEAD;
    uint64_t sign_ns = known_or_zero(dead ? process->last_record_ns : process->now_ns);

    return sign_ns > process->start_ns ? sign_ns : process->start_ns;
}

void member_set_life(struct member *member, telem_snapshot *life, uint64_t now_ns)
{
    const telem_process *process = telem_snapshot_process(life, 0);
    uint64_t alive_ns = last_sign_of_life_ns(process);

    telem_snapshot_free(member->life);
    member->life = life;
    member->process = process;
    member->seen_ns = now_ns;
    if (alive_ns > member->alive_ns)
        member->alive_ns = alive_ns;
    free(member->group);
    member->group = member_group_name(process);
}

void member_clear_mark(struct member *member, enum mark mark)
{
    struct list *lives = &member->marks[mark];

    for (size_t i = 0; i < lives->count; i++)
        telem_snapshot_free(lives->at[i]);
    lives->count = 0;
}

void member_set_mark(struct member *member, enum mark mark)
{
    member_clear_mark(member, mark);
    list_add(&member->marks[mark], telem_snapshot_hold(member->life));
    if (mark == MARK_INTERVAL)
        member->has_news = false;
}

/* What a process did before the mark is not new, though it has only now taken the target's name. */
void member_join(struct member *member, enum mark mark, uint64_t mark_ns)
{
    bool older = member->process->start_ns + APPEARING_NS < mark_ns;

    /* A host's first copy comes seconds after its start, and all in it is new. */
    if (member->process->joined.source)
        return;
    /* A new past is as old as its members, which have handed it their marks. */
    if (older && member->marks[mark].count == 0)
        member_set_mark(member, mark);
}

void member_hand_marks_to(struct member *member, struct member *past)
{
    for (enum mark mark = 0; mark < MARK_COUNT; mark++) {
        struct list *lives = &member->marks[mark];

        for (size_t i = 0; i < lives->count; i++)
            list_add(&past->marks[mark], lives->at[i]);
        lives->count = 0;
    }
}

const telem_snapshot *member_life_at(const struct member *member, enum mark mark)
{
    return member->marks[mark].count ? member->marks[mark].at[0] : NULL;
}

bool member_ran_in_interval(const struct member *member)
{
    return member_runs(member) || member_life_at(member, MARK_INTERVAL) != member->life;
}

static telem_snapshot *sum_of(const struct list *snapshots, uint64_t missing)
{
    return memory_or_exit(telem_snapshot_sum((const telem_snapshot *const *)snapshots->at,
                                             snapshots->count, missing, NULL));
}

static telem_snapshot *difference_of(const struct list *lives, const struct list *marked,
                                     uint64_t missing)
{
    /* Most are of one process, and need no sums. */
    if (lives->count == 1 && marked->count == 1 && missing == 0 &&
        !telem_snapshot_process(lives->at[0], 0)->folded)
        return memory_or_exit(telem_snapshot_diff(lives->at[0], marked->at[0], NULL));

    telem_snapshot *later = sum_of(lives, missing);
    telem_snapshot *earlier = sum_of(marked, 0);
    telem_snapshot *difference = memory_or_exit(telem_snapshot_diff(later, earlier, NULL));

    telem_snapshot_free(earlier);
    telem_snapshot_free(later);
    return difference;
}

telem_snapshot *members_figures(struct member *const *members, size_t count, enum mark since,
                                uint64_t missing)
{
    struct list lives = {0};
    struct list marked = {0};

    for (size_t i = 0; i < count; i++) {
        const struct list *marks = &members[i]->marks[since];

        list_add(&lives, members[i]->life);
        for (size_t k = 0; k < marks->count; k++)
            list_add(&marked, marks->at[k]);
    }

    telem_snapshot *figures =
        marked.count > 0 ? difference_of(&lives, &marked, missing) : sum_of(&lives, missing);
    free(marked.at);
    free(lives.at);
    return figures;
}

struct member *member_copy(const struct member *member)
{
    struct member *copy = memory_zeroed(1, sizeof(*copy));

    *copy = *member;
    copy->life = telem_snapshot_hold(member->life);
    copy->group = memory_copy_string(member->group);
    copy->attachment = NULL;
    memset(copy->marks, 0, sizeof(copy->marks));
    return copy;
}

void member_free(struct member *member)
{
    for (enum mark mark = 0; mark < MARK_COUNT; mark++) {
        member_clear_mark(member, mark);
        free(member->marks[mark].at);
    }
    telem_snapshot_free(member->life);
    free(member->group);
    free(member);
}
