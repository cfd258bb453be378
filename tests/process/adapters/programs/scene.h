/* Programs that know nothing of libtelemetry and play the scene that their argument names. */
#ifndef TESTS_ADAPTERS_SCENE_H
#define TESTS_ADAPTERS_SCENE_H

#include <stdbool.h>

struct scene {
    const char *name;
    void (*play)(void);
};

/* Each program defines these; the last has no name. */
extern const struct scene scenes[];

#define REQUIRE(condition) ((condition) ? (void)0 : scene_fail(#condition, __FILE__, __LINE__))

_Noreturn void scene_fail(const char *condition, const char *file, int line);

/* Prints the process's id and waits for a line, or the end, of stdin. */
void scene_pause(void);

void scene_on_other_thread(void *(*function)(void *), void *argument);

/* Forks a child that exits in order, and waits for it. */
void scene_fork_and_exit(void);

#endif
