/* An OpenCL program that has a copy of libtelemetry linked in. */
#include <telemetry/telemetry.h>

#include "opencl_scenes.h"

static void play_readback(void)
{
    open_device();
    make_kernel("increment");

    TELEM_SPAN("forward");
    REQUIRE(first_cell() == 0);
}

const struct scene scenes[] = {
    {"readback", play_readback},
    {NULL, NULL},
};
