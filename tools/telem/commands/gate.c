#include "commands/gate.h"

#include "cli/message.h"
#include "cli/output.h"
#include "gate/sample_file.h"

static bool read_threshold(const char *word, double *threshold)
{
    struct amount amount;
    char cause[CAUSE_SIZE];

    if (!amount_parse(word, DIMENSION_NUMBER, &amount, cause) || amount.value < 0 ||
        amount.dimension != DIMENSION_NUMBER) {
        fail("--threshold '%s': expected a percentage from 0 up, such as 5 or 2.5%%", word);
        return false;
    }
    if (!amount.percent && amount.value > 0 && amount.value < 1) {
        fail("--threshold '%s' could be a share or a percentage; write %Lg%% or %Lg%%", word,
             amount.value * 100, amount.value);
        return false;
    }
    *threshold = (double)(amount.percent ? amount.value : amount.value / 100);
    return true;
}

/* The bit of the extra whose name is the first `length` bytes of `word`, or 0. */
static unsigned find_extra(const char *word, size_t length)
{
    static const char *const names[] = {"tails", "gauges", "ops", "rows"};

    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (strlen(names[i]) == length && strncmp(names[i], word, length) == 0)
            return 1U << i;
    return 0;
}

static bool read_extra_list(const char *list, unsigned *extras)
{
    const char *word = list;

    for (;;) {
        size_t length = strcspn(word, ",");
        unsigned extra = find_extra(word, length);

        if (!extra)
            return refuse("--judge '%s': expected " JUDGE_CHOICES ", or several with commas", list);
        *extras |= extra;
        if (word[length] == '\0')
            return true;
        word += length + 1;
    }
}

/* --judge may be repeated, and each may list several with commas. */
static bool read_extras(const struct arguments *arguments, unsigned *extras)
{
    size_t count;
    const char *const *lists = option_values(arguments, "judge", &count);

    for (size_t i = 0; i < count; i++)
        if (!read_extra_list(lists[i], extras))
            return false;
    return true;
}

bool read_comparison_options(const struct arguments *arguments, struct comparison_request *request)
{
    const char *threshold = option_value(arguments, "threshold");
    struct selection *selection = &request->options.selection;

    *request = (struct comparison_request){
        .options = {.threshold = DEFAULT_THRESHOLD,
                    .allow_new = option_given(arguments, "allow-new"),
                    .allow_vanished = option_given(arguments, "allow-vanished")},
        .format = VERDICT_TEXT,
        .all = option_given(arguments, "all")};
    selection->counts_only = option_given(arguments, "counts-only");
    selection->totals_only = option_given(arguments, "totals");
    selection->filters = option_values(arguments, "filter", &selection->filter_count);
    selection->ignores = option_values(arguments, "ignore", &selection->ignore_count);
    return option_choice(arguments, "format", &request->format) &&
           read_extras(arguments, &selection->extras) &&
           (!threshold || read_threshold(threshold, &request->options.threshold));
}

bool load_samples(struct suite *suite, const char *path, int fd)
{
    struct text_file file = {0};
    telem_error error;
    bool loaded = (fd < 0 ? text_file_read(&file, path, SAMPLE_FILE_LIMIT_MIB, &error)
                          : text_file_read_fd(&file, fd, path, SAMPLE_FILE_LIMIT_MIB, &error)) &&
                  suite_parse(suite, &file, &error);

    free(file.text);
    if (!loaded)
        fail("%s", error.message);
    else if (suite->superseded)
        remark("%s: left out %zu %s, since the next covers the same window of the same "
               "processes; separate samples need 'telem snapshot --reset' or runs of their own",
               file.name, suite->superseded, PLURAL(suite->superseded, "snapshot", "snapshots"));
    if (loaded && suite->summarised)
        remark("%s has only a median for some benchmarks, which is one sample; %s", file.name,
               suite->summarised);
    return loaded;
}

bool remark_if_incomplete(const struct suite *suite)
{
    const struct sample *sample = suite_incomplete(suite);
    struct text causes = {0};

    print_incomplete(&causes, NULL, sample);
    if (sample)
        remark("%s", causes.data);
    text_free(&causes);
    return sample;
}

bool check_names_differ(const struct suite *suite)
{
    FOR_EACH_BENCHMARK (samples, suite)
        if (samples->shares_name)
            return refuse("several benchmarks have the name '%s'; rename them",
                          samples->benchmark ? samples->benchmark : "");
    return true;
}

struct sample sample_of_job(const struct job_result *result)
{
    return (struct sample){
        .snapshot = result->snapshot,
        .run = {result->wall_ns, result->user_ns + result->system_ns, result->peak_rss_bytes}};
}

bool job_succeeded(const struct job_result *result, const char *program, struct text *complaint)
{
    if (result->status == 0 && !result->interrupted)
        return true;
    text_format(complaint, "'%s' ", program);
    if (result->interrupted)
        text_add(complaint, "was interrupted");
    else
        job_describe_end(complaint, result);
    return false;
}

int emit_report(int fd, struct text *report, enum outcome outcome)
{
    bool written = output_write(&(struct output){.fd = fd}, report);

    text_free(report);
    return written ? (int)outcome : STATUS_ERROR;
}

/* A misspelt filter beside a good one would leave its metric unguarded, without a word. */
static void remark_on_idle_filters(const struct list *chosen, const struct selection *selection)
{
    for (size_t i = 0; i < selection->filter_count; i++) {
        bool used = false;

        for (size_t k = 0; !used && k < chosen->count; k++)
            used = series_matches(chosen->at[k], &selection->filters[i], 1);
        if (!used)
            remark("--filter '%s' chooses no figure; it must match a whole name, so try a * in it",
                   selection->filters[i]);
    }
}

static void remark_on_lone_runs(const struct list *chosen)
{
    for (size_t i = 0; i < chosen->count; i++) {
        const struct series *series = chosen->at[i];
        const struct side *sides = series->sides;

        if (figure_is_of_run(&series->figure) && sides[BASE].sample_count &&
            sides[NEXT].sample_count && !(sides[BASE].present && sides[NEXT].present)) {
            remark("only %s has wall time, CPU time or peak memory, which is then not compared",
                   sides[BASE].present ? "BASE" : "NEW");
            return;
        }
    }
}

int compare_and_report(struct suite *base, struct suite *next,
                       const struct comparison_request *request, int fd)
{
    struct comparison comparison = comparison_make(base, next, &request->options);
    const struct list *chosen = &comparison.series.chosen;
    struct verdict_style how = {request->format, style_of(fd), request->all};
    struct text report = {0};

    remark_on_lone_runs(chosen);
    remark_on_idle_filters(chosen, &request->options.selection);
    print_comparison(&report, &comparison, &how);
    comparison_release(&comparison);
    return emit_report(fd, &report, comparison.outcome);
}
