/* A snapshot's ranks, hosts and runs in words. Each call appends nothing if it has nothing to say.
 */
#ifndef TEXT_HOSTS_H
#define TEXT_HOSTS_H

#include <telemetry/reader.h>

#include "base/text.h"

/* After a count of processes: " of ranks 0 to 15 of 64 on 2 hosts in 3 runs". */
void hosts_describe(struct text *out, const telem_snapshot *snapshot);

/* " of ranks 0 to 7 of 64", unless it has its whole world. */
void hosts_describe_part(struct text *out, const telem_snapshot *snapshot);

/* " (ranks 3, 8 to 15 of 64)" */
void hosts_name_absent_ranks(struct text *out, const telem_snapshot *snapshot);

/* " (gpu-07, gpu-08)". The names are raw bytes: escape the result for where it goes. */
void hosts_name_stale(struct text *out, const telem_snapshot *snapshot);

/* A sentence for a timeline, in raw bytes too. False if the hosts' clocks are not seen to disagree.
 */
bool hosts_tell_of_clocks(struct text *out, const telem_snapshot *snapshot);

#endif
