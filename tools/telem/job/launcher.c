#include "job/launcher.h"

#include <stdlib.h>
#include <string.h>

#include "model/member.h"

/* The innermost launcher comes first: mpirun inherits the variables of Slurm's batch script. */
static const struct launcher {
    const char *task;
    const char *task_count;
} launchers[] = {
    {"RANK", "WORLD_SIZE"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"PMI_RANK", "PMI_SIZE"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
};

static bool is_set_to_other(const char *variable, const char *value)
{
    const char *found = getenv(variable);

    return found && *found && strcmp(found, value) != 0;
}

/* NULL if there is none, or it has started only this task. */
static const struct launcher *find_launcher(void)
{
    for (size_t i = 0; i < sizeof(launchers) / sizeof(*launchers); i++) {
        const struct launcher *launcher = &launchers[i];

        if (is_set_to_other(launcher->task, "0"))
            return launcher;
        if (getenv(launcher->task) && is_set_to_other(launcher->task_count, "1"))
            return launcher;
    }
    return NULL;
}

void launcher_add_name(struct text *out)
{
    static const struct {
        const char *variable;
        const char *prefix;
    } names[] = {{"TELEM_JOB", ""}, {"SLURM_JOB_ID", "slurm-"}, {"PMIX_NAMESPACE", "mpi-"}};

    for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++) {
        const char *name = getenv(names[i].variable);

        /* The name of a run around this one is its host's alone. */
        if (name && *name && strncmp(name, JOB_RUN_PREFIX, strlen(JOB_RUN_PREFIX)) != 0) {
            text_format(out, "%c%s%s", JOB_LAUNCH_MARK, names[i].prefix, name);
            return;
        }
    }
}

bool launcher_has_other_tasks(void)
{
    return find_launcher() != NULL;
}

bool launcher_is_first(const telem_snapshot *snapshot)
{
    const struct launcher *launcher = find_launcher();
    const telem_process *process;
    bool has_ranks = false;

    if (launcher)
        return !is_set_to_other(launcher->task, "0");
    for (size_t i = 0; (process = telem_snapshot_process(snapshot, i)); i++) {
        if (process->rank == 0)
            return true;
        has_ranks |= process->rank != TELEM_UNKNOWN;
    }
    return !has_ranks;
}
