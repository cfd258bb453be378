/* The adapters that are installed, and the environment that loads them into a program. */
#ifndef JOB_ADAPTERS_H
#define JOB_ADAPTERS_H

#include <telemetry/reader.h>

#include "cli/command.h"

enum { ADAPTER_COUNT = 6 };
enum { ADAPTER_SETTING_COUNT = ADAPTER_COUNT + 2 };

/* The option of every command that runs a program. */
#define ADAPTERS_OPTION                                                                            \
    {                                                                                              \
        "adapters", 0, "LIST",                                                                     \
            "which of opencl, nvtx, cuda, vulkan, python and torch to load, with commas, or "      \
            "none; "                                                                               \
            "default: all that are installed"                                                      \
    }

struct adapters {
    /* "VARIABLE=value" for each adapter, or NULL if it is off; then PYTHONPATH and
     * TELEM_LIBRARY_PATH. */
    char *settings[ADAPTER_SETTING_COUNT];
    bool listed; /* the user chose them */
};

/* `list` is the value of --adapters, or NULL. Has said why, and holds nothing, if it fails. */
bool adapters_choose(struct adapters *adapters, const char *list);

/* Says on stderr which adapters attached to the snapshot's processes, and which could not. */
void adapters_report(const struct adapters *adapters, const telem_snapshot *snapshot);

void adapters_free(struct adapters *adapters);

#endif
