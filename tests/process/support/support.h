/*
 * Helpers for Criterion tests: #include "support/support.h", and
 *
 *     TestSuite(window, .init = support_setup, .fini = support_teardown, .timeout = 60);
 *
 * cr_skip_test("why") shows its reason.
 * A helper that cannot do its job fails the test, so call none in a forked child.
 */
#ifndef TESTS_SUPPORT_H
#define TESTS_SUPPORT_H

#include <criterion/criterion.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

#include "wait.h"

/* Clears every TELEM_* variable, then points TELEM_DIR at a new directory under /dev/shm. */
void support_setup(void);
/* Kills the children of support_spawn() that are left, and removes the directory. */
void support_teardown(void);
/* The value of TELEM_DIR. */
const char *support_dir(void);
/* A path for a scratch file outside TELEM_DIR. Like all strings here, valid until the teardown. */
const char *support_scratch(const char *name);
/* Makes TELEM_DIR a tmpfs of `bytes` for this thread and its children, or skips the test. */
void support_small_tmpfs(size_t bytes);

/* The paths of telem and of an entry of `test_programs`. */
const char *support_telem(void);
const char *support_program(const char *name);

#define SUPPORT_ARGV(...) ((const char *const[]){__VA_ARGS__, NULL})

struct support_result {
    int status; /* the exit status, or 128 plus the signal */
    const char *out;
    const char *err;
};

/* Runs a program to its end: support_run(SUPPORT_ARGV(support_telem(), "list")). */
struct support_result support_run(const char *const *argv);

struct support_child {
    pid_t pid;
    FILE *in;  /* its stdin, unbuffered */
    FILE *out; /* its stdout */
    FILE *err; /* a file that collects its stderr */
};

/* Starts a program that dies with the calling thread at the latest. */
struct support_child *support_spawn(const char *const *argv);
/* The next line of its stdout without the newline. Fails the test at the end of the output. */
const char *support_read_line(struct support_child *child);
/* Closes its stdin, collects the rest of its output and waits for its end. */
struct support_result support_finish(struct support_child *child);

#endif
