/* Valid as C and as C++. Prints why nothing is exported, or 0. */
#include <stdio.h>
#include <telemetry/telemetry.h>

int main(void)
{
    telem_options options = TELEM_OPTIONS_INIT;
    telem_metric_options in_bytes = TELEM_METRIC_OPTIONS_INIT;
    telem_launch launch = TELEM_LAUNCH_INIT;

    options.keep = TELEM_KEEP_ALWAYS;
    in_bytes.unit = "bytes";
    if (telem_init("client", &options) != 0)
        return 1;

    TELEM_SPAN("main");
    telem_counter_add(telem_counter_register("uploaded", &in_bytes), 4096);
    telem_gauge_set(telem_gauge_register("depth", NULL), 3);
    telem_kernel_record(telem_kernel_register("matmul", "f32", NULL, NULL), &launch);
    printf("%d\n", -telem_status());
    return 0;
}
