/* For commands that go on until they are told to stop, and then have something to finish. */
#ifndef CLI_INTERRUPT_H
#define CLI_INTERRUPT_H

#include <stdbool.h>
#include <stdint.h>

/* From now on the first SIGINT, SIGTERM or SIGHUP is only noted; a second of its kind kills. */
void interrupt_catch(void);

/* Sleeps until clock_now_ns() reaches `deadline_ns`. False, at once, if a signal has been noted. */
bool interrupt_sleep_until(uint64_t deadline_ns);

#endif
