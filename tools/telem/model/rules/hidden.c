#include "model/rules/hidden.h"

#include <string.h>

uint64_t hidden_excess_in(const telem_snapshot *snapshot, const char *counter)
{
    static const char *const by_side[] = {"upload_bytes", "download_bytes", "copy_bytes",
                                          "driver_upload_bytes", "driver_download_bytes"};

    for (size_t i = 0; i < sizeof by_side / sizeof *by_side; i++) {
        if (strcmp(counter, by_side[i]) != 0)
            continue;

        const telem_metric *misjudged =
            telem_snapshot_find(snapshot, TELEM_KIND_COUNTER, "misjudged_bytes", NULL, 0);

        return misjudged ? misjudged->value : 0;
    }
    return 0;
}

bool hidden_bytes_in(const telem_snapshot *snapshot, const char *counter)
{
    const telem_label label = {"hides", counter};
    const telem_metric *open =
        telem_snapshot_find(snapshot, TELEM_KIND_GAUGE, "open_mappings", &label, 1);
    const telem_metric *closed =
        telem_snapshot_find(snapshot, TELEM_KIND_COUNTER, "closed_mappings", &label, 1);

    return (open && open->level > 0) || (closed && closed->value > 0) ||
           hidden_excess_in(snapshot, counter) > 0;
}
