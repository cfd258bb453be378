/* The samples of one file, or of one command's runs, by benchmark. */
#ifndef GATE_SAMPLES_H
#define GATE_SAMPLES_H

#include "model/rules/ruling.h"

/* Those of one benchmark. */
struct samples {
    char *benchmark; /* NULL: they name none */
    struct sample *at;
    size_t count;
    size_t capacity;
    char *flaw;       /* unless NULL, why they cannot be judged, such as a run that failed */
    bool shares_name; /* they are in truth of several benchmarks */
};

/* Starts as {0}. */
struct suite {
    struct keyed benchmarks; /* of struct samples, in the order of the file */
    size_t sample_count;
    size_t superseded;      /* snapshots left out, since a later one covers the same window */
    bool is_first_release;  /* a snapshot lacks the keys that came after 1.0 */
    bool named_by_command;  /* as hyperfine does, so two builds have two names */
    bool hides_rates;       /* a gauge may be a rate, and not say so */
    const char *summarised; /* unless NULL, a harness kept only medians; how to get more */
};

#define FOR_EACH_BENCHMARK(each, suite)                                                            \
    for (struct samples * (each) = NULL; ((each) = keyed_next(&(suite)->benchmarks, each));)

/* What every row of a report starts with. */
struct judged {
    enum outcome outcome;
    bool routine;       /* a pass that a long report folds away */
    bool changes_suite; /* a whole benchmark came, went or failed, which is never folded away */
    const char *benchmark;
    struct text explanation; /* of a failure: the rows that account for it */
};

/* Appends one line of snapshot JSON, with the run's cost under "run". */
void sample_to_json(struct text *out, const struct sample *sample);

/* The value of a key of its context, or NULL. */
const char *sample_context(const struct sample *sample, const char *key);

/* The samples of that benchmark, which may be NULL. The first makes them if need be. */
struct samples *suite_get(struct suite *suite, const char *benchmark);
const struct samples *suite_find(struct suite *suite, const char *benchmark);

/* Takes the sample over. */
void suite_add(struct suite *suite, struct sample sample);

/* Each sets `flaw`, unless there is one. `how` is the harness's own word. */
void samples_note_failure(struct samples *samples, const char *how);
void samples_note_shared_name(struct samples *samples);

/* The first that is incomplete, or NULL. */
const struct sample *samples_incomplete(const struct samples *samples);
const struct sample *suite_incomplete(const struct suite *suite);

void suite_release(struct suite *suite);

#endif
