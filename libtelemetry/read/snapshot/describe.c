/* What makes a snapshot a sample: its benchmark, iterations and context. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "../metric/metric.h"
#include "snapshot.h"

static const char *keep(telem_snapshot *snapshot, const char *text)
{
    return arena_text(&snapshot->arena, text, strlen(text));
}

static bool set_context(telem_snapshot *snapshot, telem_label label)
{
    telem_label copy = {keep(snapshot, label.key), keep(snapshot, label.value)};
    telem_label *context = snapshot->context.items;

    if (!copy.key || !copy.value)
        return false;
    for (size_t i = 0; i < snapshot->context.count; i++) {
        if (strcmp(context[i].key, copy.key) == 0) {
            context[i] = copy;
            return true;
        }
    }
    if (!list_append(&snapshot->context, &copy, sizeof(copy)))
        return false;
    labels_sort(snapshot->context.items, snapshot->context.count);
    snapshot->summary.context_count = snapshot->context.count;
    return true;
}

int telem_snapshot_describe(telem_snapshot *snapshot, const char *benchmark, uint64_t iterations,
                            const telem_label *context, size_t context_count)
{
    bool valid = iterations && (!benchmark || *benchmark) && (context || !context_count);

    for (size_t i = 0; valid && i < context_count; i++)
        valid = context[i].key && context[i].value;
    if (!valid)
        return -EINVAL;

    const char *name = benchmark ? keep(snapshot, benchmark) : snapshot->summary.benchmark;
    if (benchmark && !name)
        return -ENOMEM;
    snapshot->summary.benchmark = name;
    if (iterations != TELEM_UNKNOWN)
        snapshot->summary.iterations = iterations;
    for (size_t i = 0; i < context_count; i++) {
        if (!set_context(snapshot, context[i]))
            return -ENOMEM;
    }
    return 0;
}

/* The first processor's model, or NULL where the kernel names none. */
static const char *read_cpu_model(char model[static 128])
{
    FILE *file = fopen("/proc/cpuinfo", "re");
    char line[256];
    bool found = false;

    while (file && !found && fgets(line, sizeof(line), file))
        found = sscanf(line, "model name : %127[^\n]", model) == 1;
    if (file)
        (void)fclose(file);
    return found ? model : NULL;
}

/* NULL if no variable names one. */
static const char *find_commit(void)
{
    static const char *const variables[] = {"TELEM_COMMIT", "GITHUB_SHA", "CI_COMMIT_SHA"};

    for (size_t i = 0; i < sizeof(variables) / sizeof(*variables); i++) {
        const char *commit = getenv(variables[i]);

        if (commit && *commit)
            return commit;
    }
    return NULL;
}

int telem_snapshot_describe_host(telem_snapshot *snapshot)
{
    struct utsname system;
    char model[128];

    if (uname(&system))
        return -errno;

    const char *cpu = read_cpu_model(model);
    const char *commit = find_commit();
    const telem_label context[] = {
        {"host", system.nodename}, {"cpu", cpu ? cpu : system.machine}, {"commit", commit}};
    return telem_snapshot_describe(snapshot, NULL, TELEM_UNKNOWN, context, commit ? 3 : 2);
}
