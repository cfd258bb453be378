/* A producer for the timeline's tests: `timeline_scenes SCENE [NUMBER]`. */
#ifndef TESTS_SCENES_H
#define TESTS_SCENES_H

#include <inttypes.h>

#include <telemetry/telemetry.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Ends the program with status 1 unless `condition` holds. */
#define EXPECT(condition) expect(condition, #condition)
void expect(bool holds, const char *what);

/* Prints "key value", for the test to compare with what it reads back. */
void tell(const char *key, uint64_t value);

/* Prints "ready" and waits for a line, or the end, of stdin. */
void pause_for_test(void);

void run_on_thread(void *(*body)(void *), void *argument);
telem_span begin_span(const char *name, unsigned flags);

/* NUMBER, or 0. */
extern uint64_t scene_number;

void scene_guards(void);
void scene_sessions(void);
void scene_marks_only(void);
void scene_misuse(void);
void scene_phases(void);
void scene_hang(void);
void scene_flood(void);
void scene_turns(void);
void scene_chain(void);
void scene_orphan(void);
void scene_rounds(void);
void scene_old_and_new(void);

void scene_requests(void);
void scene_gather(void);

void scene_details(void);
void scene_training(void);
void scene_churn(void);
void scene_accelerator(void);
void scene_submissions(void);
void scene_overlaps(void);
void scene_adjacent(void);
void scene_hostile(void);

#endif
