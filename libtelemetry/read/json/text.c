#include "text.h"

#include <telemetry/reader.h>

#include "libtelemetry/plumbing/json_string.h"

const char *const json_kind_keys[] = {"counters", "gauges", "timers", "kernels", "ops", NULL};
const char *const json_better_names[] = {"lower", "higher", NULL};
const char *const json_combine_names[] = {"sum", "max", "min", NULL};
const char *const json_span_kind_names[] = {"function", "op", "module", NULL};
const char *const json_state_names[] = {"running", "exited", "dead", NULL};

const char *telem_state_name(telem_state state)
{
    return json_state_names[state <= TELEM_STATE_DEAD ? state : TELEM_STATE_DEAD];
}

size_t telem_json_quote(char *out, size_t capacity, const char *text)
{
    return json_string_quote(out, capacity, text);
}
