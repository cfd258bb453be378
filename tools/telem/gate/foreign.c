#include "gate/foreign.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>

#include "base/memory.h"
#include "libtelemetry/plumbing/json_tree.h"

enum { MOST_CONTEXT_KEYS = 4 };

struct harness_file {
    struct suite *suite;
    telem_label context[MOST_CONTEXT_KEYS];
    size_t context_count;
    struct keyed names; /* of what the document has listed so far */
    char cause[CAUSE_SIZE];
};

/* The whole text has been checked, so only memory can be lacking. */
static struct json_value *element(struct json_value *array, size_t index)
{
    struct json_fault fault;

    return memory_or_exit(json_element(array, index, &fault));
}

static const char *text_of(struct json_value *object, const char *key)
{
    struct json_value *value = json_member(object, key);

    return json_is(value, JSON_STRING) ? value->text : NULL;
}

static double real_of(struct json_value *object, const char *key)
{
    return json_to_real(json_member(object, key));
}

static bool is_text(struct json_value *object, const char *key, const char *wanted)
{
    return text_of(object, key) && strcmp(text_of(object, key), wanted) == 0;
}

static void add_context(struct harness_file *in, const char *key, struct json_value *from,
                        const char *their_key)
{
    struct json_value *value = json_member(from, their_key);

    if (value && value->text)
        in->context[in->context_count++] = (telem_label){key, value->text};
}

/* Gives the snapshot its benchmark and the file's context. */
static telem_snapshot *described(const struct harness_file *in, telem_snapshot *snapshot,
                                 const char *name)
{
    if (telem_snapshot_describe(snapshot, name, TELEM_UNKNOWN, in->context, in->context_count))
        memory_or_exit(NULL);
    return snapshot;
}

static bool check_time(struct harness_file *in, const char *name, long double time)
{
    return (time >= 0 && isfinite(time)) ||
           fail_with(in->cause, "a time of '%.100s' is missing, negative or no number", name);
}

/* A sample for each of the `seconds`, or else for `median`. Millions may share the snapshot. */
static bool add_rounds(struct harness_file *in, const char *name, struct json_value *seconds,
                       double median)
{
    telem_snapshot *empty = memory_or_exit(telem_snapshot_from_gauges(NULL, NULL, 0, NULL, NULL));
    struct sample sample = {.snapshot = described(in, empty, name), .run = {NAN, NAN, NAN}};
    size_t rounds = json_length(seconds);

    for (size_t i = 0; i < (rounds ? rounds : 1); i++) {
        double time = rounds ? json_to_real(element(seconds, i)) : median;

        sample.run[FIGURE_WALL_TIME] = time * 1e9L;
        suite_add(in->suite, sample);
        sample.borrowed = true;
        if (!check_time(in, name, time))
            return false;
    }
    return true;
}

static void note_failure(struct harness_file *in, const char *name, const char *failure)
{
    samples_note_failure(suite_get(in->suite, name), failure ? failure : "an error");
}

/* Call it once for each benchmark. One name in two documents is two runs of one benchmark. */
static void claim_name(struct harness_file *in, const char *name)
{
    bool added;

    keyed_text(&in->names, name);
    keyed_get(&in->names, 1, &added);
    if (!added)
        samples_note_shared_name(suite_get(in->suite, name));
}

static bool is_google_counter(const struct json_value *member)
{
    /* The last two only repeat the time. */
    static const char *const others[] = {"family_index",    "per_family_instance_index",
                                         "repetitions",     "repetition_index",
                                         "threads",         "iterations",
                                         "real_time",       "cpu_time",
                                         "exact",           "bytes_per_second",
                                         "items_per_second"};

    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        if (strcmp(member->key, others[i]) == 0)
            return false;
    return *member->key && isfinite(json_to_real(member));
}

/* Gauges, since the file does not say what a user's counter counts, nor whether by the iteration.
 */
static telem_snapshot *google_counters(struct json_value *run, telem_error *error)
{
    const char **names = (const char **)memory_zeroed(run->count, sizeof *names);
    double *levels = memory_zeroed(run->count, sizeof *levels);
    const char *incomplete = real_of(run, "exact") == 0 ? "not_exact" : NULL;
    size_t count = 0;

    for (const struct json_value *member = run->first; member; member = member->next) {
        if (is_google_counter(member)) {
            names[count] = member->key;
            levels[count] = json_to_real(member);
            count++;
        }
    }

    telem_snapshot *snapshot = telem_snapshot_from_gauges(names, levels, count, incomplete, error);
    free((void *)names);
    free(levels);
    return snapshot;
}

/* Its times are already by the iteration. */
static bool read_google_run(struct harness_file *in, struct json_value *run, const char *name)
{
    struct amount unit = amount_of_unit(text_of(run, "time_unit"));

    if (json_is_true(json_member(run, "error_occurred"))) {
        note_failure(in, name, text_of(run, "error_message"));
        return true;
    }
    if (json_is_true(json_member(run, "skipped")))
        return true;
    if (is_text(run, "run_type", "aggregate"))
        in->suite->summarised = "leave out --benchmark_report_aggregates_only";
    if (unit.dimension != DIMENSION_TIME)
        return fail_with(in->cause, "the time_unit of '%.100s' is none of ns, us, ms and s", name);

    telem_error error;
    telem_snapshot *counters = google_counters(run, &error);
    if (!counters)
        return fail_with(in->cause, "'%.100s': %.300s", name, error.message);

    long double wall_ns = real_of(run, "real_time") * unit.value;
    long double cpu_ns = real_of(run, "cpu_time") * unit.value;
    suite_add(in->suite, (struct sample){.snapshot = described(in, counters, name),
                                         .run = {wall_ns, cpu_ns, NAN}});
    return check_time(in, name, wall_ns) && check_time(in, name, cpu_ns);
}

/* What the runs of one name have shown so far. */
struct google_name {
    bool has_repetitions;
    double family;
    double instance;
};

/* Before version 1.5.4 there are no families, and only a second start shows a second benchmark. */
static bool starts_google_benchmark(struct google_name *known, struct json_value *run,
                                    bool is_first)
{
    double family = real_of(run, "family_index");
    double instance = real_of(run, "per_family_instance_index");
    bool moved = islessgreater(family, known->family) || islessgreater(instance, known->instance);

    known->family = family;
    known->instance = instance;
    if (is_first)
        return true;
    if (!isnan(family))
        return moved;
    return real_of(run, "repetition_index") == 0 && !is_text(run, "run_type", "aggregate");
}

static bool read_google(struct harness_file *in, struct json_value *root, struct json_value *runs)
{
    struct json_value *context = json_member(root, "context");
    const char *executable = text_of(context, "executable");
    struct keyed seen = {0};
    bool good = true;

    in->suite->hides_rates = true;
    add_context(in, "host", context, "host_name");
    add_context(in, "cpus", context, "num_cpus");
    add_context(in, "library_build_type", context, "library_build_type");
    if (executable)
        in->context[in->context_count++] = (telem_label){"executable", basename(executable)};
    for (size_t i = 0; good && i < json_length(runs); i++) {
        struct json_value *run = element(runs, i);
        const char *name = text_of(run, text_of(run, "run_name") ? "run_name" : "name");
        bool aggregate = is_text(run, "run_type", "aggregate");
        bool is_first;

        if (!name || !*name) {
            good = fail_with(in->cause, "benchmark %zu has no name", i + 1);
            break;
        }
        if (aggregate && !is_text(run, "aggregate_name", "median"))
            continue;
        keyed_text(&seen, name);

        struct google_name *known = keyed_get(&seen, sizeof *known, &is_first);

        if (starts_google_benchmark(known, run, is_first))
            claim_name(in, name);
        /* Aggregates follow their repetitions, and count only where those were left out. */
        known->has_repetitions |= !aggregate;
        if (!aggregate || !known->has_repetitions)
            good = read_google_run(in, run, name);
    }
    keyed_free(&seen, NULL);
    return good;
}

/* "data" has the seconds of one iteration for each round. A test that failed is not listed. */
static bool read_pytest(struct harness_file *in, struct json_value *root, struct json_value *tests)
{
    struct json_value *machine = json_member(root, "machine_info");
    struct json_value *cpu = json_member(machine, "cpu");

    add_context(in, "host", machine, "node");
    add_context(in, "cpu", cpu, text_of(cpu, "brand_raw") ? "brand_raw" : "brand");
    add_context(in, "python", machine, "python_version");
    for (size_t i = 0; i < json_length(tests); i++) {
        struct json_value *test = element(tests, i);
        struct json_value *stats = json_member(test, "stats");
        struct json_value *data = json_member(stats, "data");
        const char *name = text_of(test, text_of(test, "fullname") ? "fullname" : "name");

        if (!name || !*name)
            return fail_with(in->cause, "benchmark %zu has no name", i + 1);
        claim_name(in, name);
        if (!json_is(data, JSON_ARRAY))
            in->suite->summarised = "use --benchmark-json, or add --benchmark-save-data";
        if (!add_rounds(in, name, data, real_of(stats, "median")))
            return false;
    }
    return true;
}

static bool continue_a_word(char left, char right)
{
    unsigned char a = (unsigned char)left;
    unsigned char b = (unsigned char)right;

    return (isdigit(a) && isdigit(b)) || (isalpha(a) && isalpha(b));
}

/* `gzip -6` shows a 6, but `sha256` does not. */
static bool shows(const char *command, const char *value)
{
    size_t length = strlen(value);

    if (length == 0)
        return true;
    for (const char *at = command; (at = strstr(at, value)); at++) {
        bool starts = at == command || !continue_a_word(at[-1], *at);

        if (starts && !continue_a_word(at[length - 1], at[length]))
            return true;
    }
    return false;
}

/* Leaves out those that `command` shows, unless it is NULL. */
static void add_parameters(struct text *out, struct json_value *result, const char *command)
{
    const struct json_value *parameters = json_member(result, "parameters");

    if (!json_is(parameters, JSON_OBJECT))
        return;
    for (const struct json_value *each = parameters->first; each; each = each->next)
        if (each->type != JSON_NULL && each->text && !(command && shows(command, each->text)))
            text_format(out, "%s(%s = %s)", out->length ? " " : "", each->key, each->text);
}

/* How many results have come under the short name of this one. */
static size_t *namesakes(struct keyed *tally, struct json_value *result, const char *command)
{
    struct text name = {0};

    text_add(&name, command);
    add_parameters(&name, result, command);
    keyed_text(tally, name.data);
    text_free(&name);
    return keyed_get(tally, sizeof(size_t), NULL);
}

/* Only wall time is given for each run. A run that a signal ended has no exit code. */
static bool read_hyperfine_result(struct harness_file *in, struct json_value *result,
                                  struct keyed *tally)
{
    const char *command = text_of(result, "command");
    struct json_value *codes = json_member(result, "exit_codes");
    bool needs_all_parameters = *namesakes(tally, result, command) > 1;
    struct text name = {0};
    struct text parameters = {0};

    text_add(&name, command);
    add_parameters(&name, result, needs_all_parameters ? NULL : command);
    claim_name(in, name.data);
    add_parameters(&parameters, result, NULL);
    in->context[0] = (telem_label){"parameters", parameters.data};
    in->context_count = parameters.length ? 1 : 0;
    for (size_t i = 0; i < json_length(codes); i++)
        if (json_to_real(element(codes, i)) != 0)
            note_failure(in, name.data, "it did not exit with 0");

    bool good = add_rounds(in, name.data, json_member(result, "times"), real_of(result, "median"));

    text_free(&name);
    text_free(&parameters);
    return good;
}

static bool read_hyperfine(struct harness_file *in, struct json_value *results)
{
    struct keyed tally = {0};
    bool good = true;

    in->suite->named_by_command = true;
    for (size_t i = 0; good && i < json_length(results); i++) {
        struct json_value *result = element(results, i);
        const char *command = text_of(result, "command");

        if (command && *command)
            ++*namesakes(&tally, result, command);
        else
            good = fail_with(in->cause, "result %zu has no command", i + 1);
    }
    for (size_t i = 0; good && i < json_length(results); i++)
        good = read_hyperfine_result(in, element(results, i), &tally);
    keyed_free(&tally, NULL);
    return good;
}

/* Other harnesses have lists of the same names. An empty one may be anybody's. */
static bool lists_objects_with(struct json_value *list, const char *key)
{
    if (!json_is(list, JSON_ARRAY))
        return false;
    return json_length(list) == 0 || json_member(element(list, 0), key);
}

/* Of the three, only Google Benchmark numbers its format so far. */
static bool check_version(struct harness_file *in, struct json_value *object, const char *key,
                          double known)
{
    struct json_value *version = json_member(object, key);

    if (!version || json_to_real(version) == known)
        return true;
    return fail_with(in->cause, "unknown %s '%.40s'; " FORMATS_READ, key,
                     version->text ? version->text : "");
}

static bool read_results(struct harness_file *in, struct json_value *root)
{
    struct json_value *benchmarks = json_member(root, "benchmarks");
    struct json_value *results = json_member(root, "results");

    if (!check_version(in, root, "schema_version", NAN) ||
        !check_version(in, json_member(root, "context"), "json_schema_version", 1))
        return false;
    if (lists_objects_with(benchmarks, "stats"))
        return read_pytest(in, root, benchmarks);
    if (lists_objects_with(benchmarks, "real_time") || lists_objects_with(benchmarks, "run_type"))
        return read_google(in, root, benchmarks);
    if (lists_objects_with(results, "command"))
        return read_hyperfine(in, results);
    return fail_with(in->cause, "unknown format; " FORMATS_READ);
}

/* Also one that lacks its "schema", so that the error can say so. */
static bool is_snapshot(struct json_value *root)
{
    if (text_of(root, "schema"))
        return true;
    return json_member(root, "counters") || json_member(root, "timers");
}

enum foreign foreign_parse(struct suite *suite, const struct text_file *file, size_t *at,
                           telem_error *error)
{
    struct harness_file in = {.suite = suite};
    enum foreign found = FOREIGN_NOT;
    struct json_tree tree;
    struct json_fault fault;
    bool parsed = json_parse(&tree, file->text + *at, file->length - *at, JSON_LENIENT, &fault);

    if (!parsed && fault.code == -ENOMEM)
        memory_or_exit(NULL);
    if (parsed && !is_snapshot(tree.root))
        found = read_results(&in, tree.root) ? FOREIGN_READ : FOREIGN_BAD;
    keyed_free(&in.names, NULL);
    if (found == FOREIGN_BAD)
        input_error(error, file->name, text_file_line(file, *at), "%s", in.cause);
    if (found != FOREIGN_NOT)
        *at = (size_t)(tree.end - file->text);
    json_tree_free(&tree);
    return found;
}
