#include "web/api_values.h"

#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "base/json.h"
#include "model/torch.h"
#include "text/names.h"

void api_remarks(struct text *out, const struct follower *follower)
{
    json_begin_list(out, "remarks");
    for (size_t i = 0; telem_reader_remark(follower->reader, i); i++)
        json_text(out, NULL, telem_reader_remark(follower->reader, i)->message);
    if (follower->failure.code)
        json_text(out, NULL, follower->failure.message);
    json_end_list(out);
}

void api_name(struct text *out, const telem_process *process)
{
    if (process->rank != TELEM_UNKNOWN) {
        name_rank(out, process);
        text_add(out, ", ");
    }
    text_format(out, "%s (pid %" PRIu32 ")", process->name ? process->name : "-", process->pid);
}

void api_key(struct text *out, const char *name, uint64_t key)
{
    json_key(out, name);
    text_format(out, "\"%" PRIx64 "\"", key);
}

void api_spell(struct text *out, const telem_metric *metric)
{
    text_add(out, metric->name);
    if (!torch_is_label(metric))
        name_labels(out, metric->labels, metric->label_count);
}

void api_take_text(struct text *out, const char *key, struct text *text)
{
    json_text(out, key, text_string(text));
    text_free(text);
}

static uint64_t unix_offset_ns(void)
{
    return clock_read_ns(CLOCK_REALTIME) - clock_now_ns();
}

void api_moment(struct text *out, const char *key, uint64_t time_ns)
{
    json_uint(out, key, (time_ns + unix_offset_ns()) / NS_PER_MS);
}

uint64_t api_time_of_moment(uint64_t unix_ms)
{
    uint64_t offset_ns = unix_offset_ns();

    if (unix_ms > UINT64_MAX / NS_PER_MS)
        return 0;
    return unix_ms > offset_ns / NS_PER_MS ? unix_ms * NS_PER_MS - offset_ns : 1;
}

void api_rough(struct text *out, double value)
{
    json_key(out, NULL);
    if (isfinite(value))
        text_format(out, "%.4g", value);
    else
        text_add(out, "null");
}
