#include <telemetry/telemetry.h>

void plugin_record(void);

void plugin_record(void)
{
    TELEM_SPAN("plugin");
    telem_counter_add(telem_counter_register("items", NULL), 1);
}
