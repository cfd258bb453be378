/* Passes the signals that telem receives on to the program that it runs. */
#ifndef JOB_SIGNALS_H
#define JOB_SIGNALS_H

#include <sys/types.h>

/* Takes the signals over, and holds them back until signals_forward_to(). */
void signals_begin(void);

/* With 0, signals are only noted. Say so before reaping the program, whose PID is then free. */
void signals_forward_to(pid_t program);

/* Puts all back as it was, also in a forked child. Returns the request to stop that came, or 0. */
int signals_end(void);

/* Such as "SEGV"; NULL if it has none. `number` is 0 or a signal's. */
const char *signals_name(int number);

#endif
