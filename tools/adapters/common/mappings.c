#include "common/mappings.h"

#include <telemetry/accel.h>

/* The counter that shared_counter_add() would have added to. */
static telem_label label_of(enum transfer transfer)
{
    static const char *const plain[] = {"upload_bytes", "download_bytes"};
    static const char *const beside_own[] = {"driver_upload_bytes", "driver_download_bytes"};

    return (telem_label){"hides", (telem_accel_is_registered() ? beside_own : plain)[transfer]};
}

static telem_metric_options described(const telem_label *label, const char *help)
{
    telem_metric_options options = TELEM_METRIC_OPTIONS_INIT;

    options.labels = label;
    options.label_count = 1;
    options.help = help;
    return options;
}

static telem_gauge open_mappings(enum transfer transfer)
{
    const telem_label label = label_of(transfer);
    const telem_metric_options options =
        described(&label, "Mappings through which bytes can move uncounted");

    return telem_gauge_register("open_mappings", &options);
}

static telem_counter closed_mappings(enum transfer transfer)
{
    const telem_label label = label_of(transfer);
    const telem_metric_options options =
        described(&label, "Mappings through which bytes may have moved uncounted");

    return telem_counter_register("closed_mappings", &options);
}

void mapping_open(struct mapping *mapping, unsigned hides)
{
    unsigned added = hides & ~mapping->hides;

    for (enum transfer transfer = TRANSFER_UPLOAD; transfer <= TRANSFER_DOWNLOAD; transfer++) {
        if (added & 1U << transfer) {
            mapping->open[transfer] = open_mappings(transfer);
            telem_gauge_add(mapping->open[transfer], 1);
        }
    }
    mapping->hides |= hides;
}

void mapping_count_closed(unsigned hid)
{
    for (enum transfer transfer = TRANSFER_UPLOAD; transfer <= TRANSFER_DOWNLOAD; transfer++)
        if (hid & 1U << transfer)
            telem_counter_add(closed_mappings(transfer), 1);
}

void mapping_close(struct mapping *mapping, unsigned possible)
{
    /* First, or a snapshot between the two steps would find the mapping in neither metric. */
    mapping_count_closed(mapping->hides & possible);
    for (enum transfer transfer = TRANSFER_UPLOAD; transfer <= TRANSFER_DOWNLOAD; transfer++)
        if (mapping->hides & 1U << transfer)
            telem_gauge_add(mapping->open[transfer], -1);
    mapping->hides = 0;
}
