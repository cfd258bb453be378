/* Each test is a process of its own, so it can record and then read itself back. */
#ifndef TESTS_RECORD_OWN_H
#define TESTS_RECORD_OWN_H

#include <pthread.h>

#include <telemetry/reader.h>
#include <telemetry/telemetry.h>

#include "support/support.h"

#define RECORD_SUITE(name)                                                                         \
    TestSuite(name, .init = support_setup, .fini = own_teardown, .timeout = 120)

void own_teardown(void);

/* Lifetime figures of a process, or for 0 of this one. The calls below read the latest. */
const telem_snapshot *own_snapshot(pid_t pid);
const telem_summary *own_summary(void);
const telem_process *own_process(void);
const telem_metric *own_metric(telem_kind kind, const char *name);
uint64_t own_counter(const char *name);
uint64_t own_errors(const char *cause);

/* The entries of TELEM_DIR, but for the count of a live process's forks. */
size_t own_file_count(void);

pthread_t own_start(void *(*body)(void *), void *argument);
void own_run_threads(size_t count, void *(*body)(void *), void *argument);
/* The exit status of a forked child, or 128 plus its signal. */
int own_wait(pid_t child);

#endif
