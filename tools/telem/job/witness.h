/*
 * Some launchers signal all of a task's processes, and others only the first. A program that gets a
 * signal from both the launcher and telem may break off its orderly end. So another child of telem,
 * the witness, notes its own signals: what has reached it has reached the program too.
 */
#ifndef JOB_WITNESS_H
#define JOB_WITNESS_H

#include <stdbool.h>

/* Before the witness is forked. Without this call there is none. */
void witness_prepare(void);

/* In the witness's signal handler. */
void witness_note(int number);

/* In telem's signal handler: whether the witness got the same signal. May wait for 0.1 s. */
bool witness_has_seen(int number);

#endif
