/* Which ranks, hosts and runs a snapshot has, and which it lacks. */
#ifndef MODEL_HOSTS_H
#define MODEL_HOSTS_H

#include <telemetry/reader.h>

#include "base/list.h"

struct rank_range {
    uint64_t first;
    uint64_t last;
};

/* free() `ranges`. */
struct rank_ranges {
    struct rank_range *ranges; /* ascending, and apart from each other */
    size_t range_count;
    uint64_t count;
    uint64_t world_size; /* 0 if it is unknown */
};

/* Of the largest world, since a launcher may have a rank in a world of hosts. */
struct rank_ranges ranks_present(const telem_snapshot *snapshot);

/* Those that the latest run with such a lack has no copy of. No ranges if only the count is known.
 */
struct rank_ranges ranks_absent(const telem_snapshot *snapshot);

enum host_choice { ALL_HOSTS, STALE_HOSTS, SKEWED_HOSTS };

/* One process of each such host of joined copies, by the host's name. free() its `at`. */
struct list hosts_of(const telem_snapshot *snapshot, enum host_choice choice);

/* Of joined copies; otherwise 0. */
uint32_t runs_of(const telem_snapshot *snapshot);

/* Whether it is read from a copy that is not its host's last, and so has only the newest records.
 */
static inline bool process_has_trimmed_rings(const telem_process *process)
{
    return process->joined.renewal_ns || process->joined.stale;
}

#endif
