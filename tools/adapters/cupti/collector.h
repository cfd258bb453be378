/* Fetches CUPTI's records ten times a second, and at exit. */
#ifndef ADAPTERS_CUPTI_COLLECTOR_H
#define ADAPTERS_CUPTI_COLLECTOR_H

/* Starts the collector's thread, and registers the exit handler. */
void collector_start(void);

#endif
