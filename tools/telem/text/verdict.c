#include "text/verdict.h"

#include "base/json.h"
#include "text/names.h"
#include "text/rank_set.h"
#include "text/units.h"
#include "text/verdict_clauses.h"

enum { MOST_JOBS = 4 };

static bool has_sentence(const struct job_verdict *verdict)
{
    return verdict->groups.count > 0 || verdict->stuck.span || verdict->slow;
}

static void add_job(struct text *out, const struct verdicts *verdicts,
                    const struct job_verdict *verdict)
{
    if (verdicts->count > 1)
        text_format(out, "%s: ", verdict->name);
}

static void add_opening(struct text *out, const struct verdicts *verdicts,
                        const struct job_verdict *verdict)
{
    add_job(out, verdicts, verdict);
    if (verdict->stalled_ns)
        text_add(out, "stalled: ");
}

static void add_joined(struct text *out, const struct list *clauses)
{
    for (size_t i = 0; i < clauses->count; i++)
        text_format(out, "%s%s", i ? "; " : "", (const char *)clauses->at[i]);
}

void verdict_sentence(struct text *out, const struct verdicts *verdicts, size_t index)
{
    const struct job_verdict *verdict = &verdicts->at[index];
    struct clauses clauses = clauses_of(verdict);

    add_opening(out, verdicts, verdict);
    add_joined(out, &clauses.places);
    if (clauses.places.count > 0 && clauses.notes.count > 0)
        text_add(out, "; ");
    add_joined(out, &clauses.notes);
    clauses_free(&clauses);
}

/* A heading already says that a lone process is dead. */
static bool is_grave(const struct job_verdict *verdict)
{
    if (verdict->finding != JOB_FAILED || verdict->stalled_ns)
        return verdict->finding <= JOB_SILENT;

    const struct rank_group *first = verdict->groups.at[0];
    return first->kind != GROUP_DEAD || verdict->groups.count > 1 ||
           first->ranks.processes.count > 1;
}

static enum colour colour_of(const struct job_verdict *verdict)
{
    if (verdict->finding <= JOB_STALLED)
        return COLOUR_RED;
    return verdict->finding == JOB_SILENT ? COLOUR_YELLOW : COLOUR_NONE;
}

/* Empties `raw`. */
static void add_line(struct text *out, struct text *raw, enum colour colour,
                     const struct style *style)
{
    struct text line = {0};

    name_shorten(&line, text_string(raw), style->width ? style->width : SIZE_MAX);
    style_add(out, style, colour, "%s", text_string(&line));
    text_add_char(out, '\n');
    text_free(&line);
    text_clear(raw);
}

static void add_lines(struct text *out, const struct verdicts *verdicts,
                      const struct job_verdict *verdict, const struct style *style)
{
    struct clauses clauses = clauses_of(verdict);
    struct text raw = {0};

    if (clauses.places.count > 0)
        add_opening(&raw, verdicts, verdict);
    for (size_t i = 0; i < clauses.places.count; i++) {
        const char *clause = clauses.places.at[i];
        bool fits = !style->width || raw.length + strlen("; ") + strlen(clause) <= style->width;

        if (i > 0 && !fits)
            add_line(out, &raw, colour_of(verdict), style);
        text_format(&raw, "%s%s", i == 0 ? "" : fits ? "; " : "  ", clause);
    }
    if (clauses.places.count > 0)
        add_line(out, &raw, colour_of(verdict), style);
    for (size_t i = 0; i < clauses.notes.count; i++) {
        add_job(&raw, verdicts, verdict);
        text_add(&raw, clauses.notes.at[i]);
        add_line(out, &raw, colour_of(verdict), style);
    }
    text_free(&raw);
    clauses_free(&clauses);
}

/* Plain facts give way to grave ones, however many jobs there are. */
static void add_jobs(struct text *out, const struct verdicts *verdicts, bool grave,
                     const struct style *style)
{
    size_t count = 0;

    for (size_t i = 0; i < verdicts->count; i++) {
        const struct job_verdict *verdict = &verdicts->at[i];

        if (!has_sentence(verdict) || is_grave(verdict) != grave)
            continue;
        if (count < MOST_JOBS)
            add_lines(out, verdicts, verdict, style);
        count++;
    }
    if (count > MOST_JOBS)
        text_format(out, "and %s more %s; give one as the target\n",
                    units_count(count - MOST_JOBS).text, PLURAL(count - MOST_JOBS, "job", "jobs"));
}

void verdicts_text(struct text *out, const struct verdicts *verdicts, enum verdicts_shown shown,
                   const struct style *style)
{
    if (shown & VERDICTS_GRAVE)
        add_jobs(out, verdicts, true, style);
    if (shown & VERDICTS_PLAIN)
        add_jobs(out, verdicts, false, style);
}

static void write_path(struct text *out, const struct rank_group *group)
{
    const struct position *first = group->first;
    const telem_failure *failure = &first->process->failure;

    json_begin_list(out, "path");
    for (size_t i = 0; failure->exception && i < failure->depth; i++)
        json_text(out, NULL, failure->path[i]);
    for (size_t i = 0; !failure->exception && i < first->depth; i++)
        json_text(out, NULL, position_name(first, i));
    json_end_list(out);
    json_text(out, "site", failure->exception ? failure->site : position_site(first));
}

static void write_group(struct text *out, const struct rank_group *group)
{
    const struct position *first = group->first;
    bool has_place = group->kind != GROUP_MOVING;

    json_begin(out, NULL);
    json_text(out, "state", telem_state_name(first->process->state));
    if (has_place) {
        write_path(out, group);
    } else {
        json_raw(out, "path", "null");
        json_raw(out, "site", "null");
    }
    json_known(out, "elapsed_ns", has_place ? first->elapsed_ns : TELEM_UNKNOWN);
    json_known(out, "usual_ns", has_place ? first->usual_ns : TELEM_UNKNOWN);
    ranks_json(out, "processes", &group->ranks);
    json_end(out);
}

static void write_verdict(struct text *out, const char *key, const struct verdicts *verdicts,
                          size_t index)
{
    static const char *const findings[] = {
        [JOB_FAILED] = "failed", [JOB_STALLED] = "stalled", [JOB_SILENT] = "silent",
        [JOB_STANDS] = "stands", [JOB_IDLE] = "idle",       [JOB_ADVANCES] = "advances"};
    const struct job_verdict *verdict = &verdicts->at[index];
    struct text sentence = {0};

    verdict_sentence(&sentence, verdicts, index);
    json_begin(out, key);
    json_text(out, "job", verdict->name);
    json_text(out, "finding", findings[verdict->finding]);
    json_uint(out, "stalled_ns", verdict->stalled_ns);
    json_text(out, "sentence", text_string(&sentence));
    json_begin_list(out, "groups");
    for (size_t i = 0; i < verdict->groups.count; i++)
        write_group(out, verdict->groups.at[i]);
    json_end_list(out);
    json_end(out);
    text_free(&sentence);
}

void verdicts_json(struct text *out, const struct verdicts *verdicts)
{
    json_begin_list(out, "verdicts");
    for (size_t i = 0; i < verdicts->count; i++)
        if (has_sentence(&verdicts->at[i]))
            write_verdict(out, NULL, verdicts, i);
    json_end_list(out);
}

void stall_json(struct text *out, const struct verdicts *verdicts)
{
    if (verdicts_stalled_ns(verdicts))
        write_verdict(out, "stall", verdicts, 0);
    else
        json_raw(out, "stall", "null");
}
