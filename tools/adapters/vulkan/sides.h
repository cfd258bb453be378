/*
 * Whether a buffer or image is the host's or the device's, and whether a mapping of it hides bytes.
 *
 * On a discrete GPU its memory tells. Memory that both share does not, so its usage has to. Some
 * programs give their staging buffers every usage, too: then a mapped buffer that no kernel was
 * given is taken for one. A resource that the device works on hides bytes while it is mapped.
 *
 * All calls need process_lock() held.
 */
#ifndef ADAPTERS_VULKAN_SIDES_H
#define ADAPTERS_VULKAN_SIDES_H

#include "common/mappings.h"
#include "vulkan/device.h"

/* A copy to a lower place is an upload, and one to a higher place a download. */
enum place {
    PLACE_DEVICE,
    PLACE_BETWEEN, /* in memory that both share, and used only for copies, either way */
    PLACE_HOST
};

enum role {
    ROLE_SETTLED,
    ROLE_OPEN,   /* the device's by its usage, but its copies may show it to be a staging buffer */
    ROLE_STAGING /* they have */
};

/* Bytes of an allocation. Empty if `end` is 0. */
struct stretch {
    uint64_t first;
    uint64_t end;
};

/* What the host sees of an allocation that can be mapped. */
struct host_view {
    bool device_local;
    struct stretch mapped;
    struct stretch ever_mapped;
    LIST_HEAD(, side) sides;
};

struct side {
    LIST_ENTRY(side) link;
    struct host_view *view; /* NULL unless it is bound to memory that can be mapped */
    struct stretch bytes;
    uint64_t usage; /* in the bits of a buffer's */
    enum place place;
    enum role role;
    uint64_t staged_bytes; /* counted on the strength of ROLE_STAGING */
    unsigned may_hide;
    bool given;          /* to kernels */
    bool reached;        /* by the device's work, other than as a staging buffer */
    uint64_t reached_at; /* the device's submissions until then */
    struct mapping mapping;
};

/* An end of a copy. */
struct copy_end {
    struct side *side; /* or NULL */
    enum place place;
};

/* An empty stretch unmaps it. */
void view_map(const struct device *device, struct host_view *view, struct stretch mapped);
void view_forget(const struct device *device, struct host_view *view);

void side_bind(struct device *device, struct side *side, struct host_view *view,
               struct stretch bytes);
void side_unbind(const struct device *device, struct side *side);

/* A descriptor names it. */
void side_give_to_kernels(const struct device *device, struct side *side);

/* The program has its address, which it may or may not pass to a kernel. */
void side_give_address(const struct device *device, struct side *side);

/* For a copy that has run. */
enum transfer sides_judge_copy(const struct device *device, struct copy_end from,
                               struct copy_end to, uint64_t bytes);

#endif
