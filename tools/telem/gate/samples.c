#include "gate/samples.h"

#include <math.h>

#include "base/json.h"

void sample_to_json(struct text *out, const struct sample *sample)
{
    static const char *const keys[RUN_FIGURE_COUNT] = {"wall_ns", "cpu_ns", "peak_memory_bytes"};

    json_snapshot(out, NULL, sample->snapshot);
    out->length -= strlen("}");
    json_begin(out, "run");
    for (size_t i = 0; i < RUN_FIGURE_COUNT; i++)
        json_known(out, keys[i], isnan(sample->run[i]) ? TELEM_UNKNOWN : (uint64_t)sample->run[i]);
    json_end(out);
    json_end_line(out);
}

static bool has_window_of(const telem_snapshot *snapshot, const telem_process *wanted)
{
    const telem_process *process;

    if (!wanted->id || wanted->window_sequence == TELEM_UNKNOWN)
        return false;
    for (size_t i = 0; (process = telem_snapshot_process(snapshot, i)); i++)
        if (process->id && strcmp(process->id, wanted->id) == 0)
            return process->window_sequence == wanted->window_sequence;
    return false;
}

/* A window that was printed but not reset comes again, grown, in the next snapshot. */
static bool supersedes(const telem_snapshot *later, const telem_snapshot *earlier)
{
    const telem_summary *summary = telem_snapshot_summary(earlier);
    const char *window = telem_snapshot_summary(later)->window;

    if (!window || !summary->window || strcmp(window, summary->window) != 0)
        return false;
    for (size_t i = 0; i < summary->process_count; i++)
        if (!has_window_of(later, telem_snapshot_process(earlier, i)))
            return false;
    return summary->process_count > 0;
}

const char *sample_context(const struct sample *sample, const char *key)
{
    const telem_label *label;

    for (size_t i = 0; (label = telem_snapshot_context(sample->snapshot, i)); i++)
        if (strcmp(label->key, key) == 0)
            return label->value;
    return NULL;
}

struct samples *suite_get(struct suite *suite, const char *benchmark)
{
    bool added;

    keyed_text(&suite->benchmarks, benchmark);

    struct samples *samples = keyed_get(&suite->benchmarks, sizeof *samples, &added);

    if (added && benchmark)
        samples->benchmark = memory_copy_string(benchmark);
    return samples;
}

const struct samples *suite_find(struct suite *suite, const char *benchmark)
{
    keyed_text(&suite->benchmarks, benchmark);
    return keyed_find(&suite->benchmarks);
}

void samples_note_failure(struct samples *samples, const char *how)
{
    struct text flaw = {0};

    if (samples->flaw)
        return;
    text_format(&flaw, "a run failed: %s", how);
    samples->flaw = flaw.data;
}

void samples_note_shared_name(struct samples *samples)
{
    samples->shares_name = true;
    if (!samples->flaw)
        samples->flaw = memory_copy_string("several benchmarks have this name; rename them");
}

/* Several programs may write to one file, and a harness may run one name in several ways. */
static bool are_of_two_benchmarks(const struct sample *left, const struct sample *right)
{
    static const char *const keys[] = {"executable", "parameters", "namesake"};

    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        const char *a = sample_context(left, keys[i]);
        const char *b = sample_context(right, keys[i]);

        if (a && b && strcmp(a, b) != 0)
            return true;
    }
    return false;
}

void suite_add(struct suite *suite, struct sample sample)
{
    const char *benchmark = telem_snapshot_summary(sample.snapshot)->benchmark;
    struct samples *samples = suite_get(suite, benchmark && *benchmark ? benchmark : NULL);

    if (sample_context(&sample, "failure"))
        samples_note_failure(samples, sample_context(&sample, "failure"));
    if (samples->count && are_of_two_benchmarks(&sample, &samples->at[samples->count - 1]))
        samples_note_shared_name(samples);
    if (samples->count && supersedes(sample.snapshot, samples->at[samples->count - 1].snapshot)) {
        sample_release(&samples->at[--samples->count]);
        suite->superseded++;
    } else {
        suite->sample_count++;
    }
    samples->at =
        memory_reserve(samples->at, &samples->capacity, samples->count + 1, sizeof *samples->at);
    samples->at[samples->count++] = sample;
}

const struct sample *samples_incomplete(const struct samples *samples)
{
    for (size_t i = 0; i < samples->count; i++)
        if (sample_is_incomplete(&samples->at[i]))
            return &samples->at[i];
    return NULL;
}

const struct sample *suite_incomplete(const struct suite *suite)
{
    FOR_EACH_BENCHMARK (samples, suite)
        if (samples_incomplete(samples))
            return samples_incomplete(samples);
    return NULL;
}

static void release_samples(void *value)
{
    struct samples *samples = value;

    for (size_t i = 0; i < samples->count; i++)
        sample_release(&samples->at[i]);
    free(samples->at);
    free(samples->benchmark);
    free(samples->flaw);
}

void suite_release(struct suite *suite)
{
    keyed_free(&suite->benchmarks, release_samples);
    *suite = (struct suite){0};
}
