#include "vulkan/sides.h"

enum {
    SOURCE = VK_BUFFER_USAGE_TRANSFER_SRC_BIT,
    DESTINATION = VK_BUFFER_USAGE_TRANSFER_DST_BIT,
    COPIED = SOURCE | DESTINATION,
    ADDRESSED = VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT,
    /* With no other usage, the layer sees each way in which a kernel could get the buffer. */
    FOLLOWED = COPIED | ADDRESSED | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
               VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT,
    READ_ONLY = SOURCE | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT |
                VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT | VK_BUFFER_USAGE_INDEX_BUFFER_BIT |
                VK_BUFFER_USAGE_VERTEX_BUFFER_BIT | VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT |
                VK_BUFFER_USAGE_CONDITIONAL_RENDERING_BIT_EXT,
    EITHER_WAY = HIDES_UPLOADS | HIDES_DOWNLOADS
};

static bool overlap(struct stretch left, struct stretch right)
{
    return left.first < right.end && right.first < left.end;
}

static enum place place_by_usage(uint64_t usage)
{
    if (usage == SOURCE || usage == DESTINATION)
        return PLACE_HOST;
    return usage == COPIED ? PLACE_BETWEEN : PLACE_DEVICE;
}

static unsigned hidden_by_usage(uint64_t usage)
{
    if (!(usage & ~(uint64_t)COPIED) || (usage & BUFFER_USAGE_DESCRIPTORS))
        return 0;
    return usage & ~(uint64_t)READ_ONLY ? EITHER_WAY : HIDES_UPLOADS;
}

static void close_mapping(const struct device *device, struct side *side)
{
    /* Before the device has run anything on it, it holds nothing to read back. */
    bool has_results = device->submissions > side->reached_at;

    mapping_close(&side->mapping, has_results ? EITHER_WAY : HIDES_UPLOADS);
}

static void update_mapping(const struct device *device, struct side *side)
{
    if (side->reached && overlap(side->bytes, side->view->mapped))
        mapping_open(&side->mapping, side->may_hide);
    else
        close_mapping(device, side);
}

static void reach(const struct device *device, struct side *side, uint64_t submissions)
{
    if (!side->view || side->reached)
        return;
    side->reached = true;
    side->reached_at = submissions;
    /* The host may have filled it before. */
    if (overlap(side->bytes, side->view->ever_mapped) && !overlap(side->bytes, side->view->mapped))
        mapping_count_closed(side->may_hide & HIDES_UPLOADS);
    update_mapping(device, side);
}

void view_map(const struct device *device, struct host_view *view, struct stretch mapped)
{
    struct stretch *ever = &view->ever_mapped;

    view->mapped = mapped;
    if (mapped.end && (!ever->end || mapped.first < ever->first))
        ever->first = mapped.first;
    if (mapped.end > ever->end)
        ever->end = mapped.end;
    for (struct side *side = LIST_FIRST(&view->sides); side; side = LIST_NEXT(side, link))
        update_mapping(device, side);
}

void view_forget(const struct device *device, struct host_view *view)
{
    while (!LIST_EMPTY(&view->sides))
        side_unbind(device, LIST_FIRST(&view->sides));
}

void side_bind(struct device *device, struct side *side, struct host_view *view,
               struct stretch bytes)
{
    bool is_followed = !(side->usage & ~(uint64_t)FOLLOWED);

    /* Each plane of an image may be bound on its own. */
    side_unbind(device, side);
    LIST_INSERT_HEAD(&view->sides, side, link);
    side->view = view;
    side->bytes = bytes;
    side->place = view->device_local ? place_by_usage(side->usage) : PLACE_HOST;
    side->may_hide = hidden_by_usage(side->usage) & device->habits.maps_for;
    if (side->place != PLACE_DEVICE)
        device->staging_usages |= side->usage & COPIED;
    else if (is_followed)
        side->role = ROLE_OPEN;
    if (!is_followed)
        reach(device, side, device->submissions);
}

void side_unbind(const struct device *device, struct side *side)
{
    if (!side->view)
        return;
    close_mapping(device, side);
    LIST_REMOVE(side, link);
    side->view = NULL;
    side->role = ROLE_SETTLED;
    side->reached = false;
}

/* What was taken for a staging buffer may be the device's after all. */
static void count_misjudged(struct side *side)
{
    telem_metric_options options = TELEM_METRIC_OPTIONS_INIT;

    if (side->staged_bytes == 0)
        return;
    options.unit = "bytes";
    options.help = "Bytes counted as moved to or from a staging buffer that kernels can use";
    telem_counter_add(telem_counter_register("misjudged_bytes", &options), side->staged_bytes);
    side->staged_bytes = 0;
}

void side_give_to_kernels(const struct device *device, struct side *side)
{
    if (!side->view || side->given)
        return;
    count_misjudged(side);
    side->role = ROLE_SETTLED;
    side->given = true;
    reach(device, side, device->submissions);
    update_mapping(device, side);
}

void side_give_address(const struct device *device, struct side *side)
{
    if (!device->habits.passes_addresses)
        return;
    count_misjudged(side);
    reach(device, side, device->submissions);
}

/* A program that has a plain staging buffer for this end of a copy needs no other. */
static bool may_be_staging(const struct device *device, struct copy_end end, uint64_t usage)
{
    if (!end.side || end.side->role == ROLE_SETTLED)
        return false;
    if (end.side->role == ROLE_STAGING)
        return true;
    return !(device->staging_usages & usage) &&
           overlap(end.side->bytes, end.side->view->ever_mapped);
}

static enum place judge_end(const struct device *device, struct copy_end end, bool is_staging,
                            uint64_t bytes)
{
    if (is_staging) {
        end.side->role = ROLE_STAGING;
        end.side->staged_bytes += bytes;
        if (end.side->reached)
            count_misjudged(end.side);
        return PLACE_BETWEEN;
    }
    if (end.side && end.place == PLACE_DEVICE) {
        end.side->role = ROLE_SETTLED;
        reach(device, end.side, 0);
    }
    return end.place;
}

enum transfer sides_judge_copy(const struct device *device, struct copy_end from,
                               struct copy_end to, uint64_t bytes)
{
    bool from_staging = may_be_staging(device, from, SOURCE);
    bool to_staging = may_be_staging(device, to, DESTINATION);
    enum place source;
    enum place destination;

    /* A copy has one staging buffer. Of two new ones it is the source, which the host has filled.
     */
    if (to_staging && to.side->role == ROLE_OPEN)
        to_staging = from.place == PLACE_DEVICE && !from_staging;
    if (from_staging && from.side->role == ROLE_OPEN)
        from_staging = to.place == PLACE_DEVICE && !to_staging;
    source = judge_end(device, from, from_staging, bytes);
    destination = judge_end(device, to, to_staging, bytes);
    if (source == destination)
        return TRANSFER_COPY;
    return source > destination ? TRANSFER_UPLOAD : TRANSFER_DOWNLOAD;
}
