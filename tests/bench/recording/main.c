#include <string.h>

#include "recording.h"

int main(int argc, char **argv)
{
    const char *mode = argc == 2 ? argv[1] : "";

    draw_durations();
    if (strcmp(mode, "off") == 0) {
        measure_off();
    } else if (strcmp(mode, "watched") == 0) {
        measure_watched();
    } else if (strcmp(mode, "bursts") == 0) {
        measure_span_bursts();
    } else {
        bench_check(strcmp(mode, "on") == 0, "the argument is on, off, watched or bursts");
        measure_counters();
        measure_timers();
        measure_spans();
        measure_launches(); /* last, so that LTTng's snapshot holds them */
    }
    return 0;
}
