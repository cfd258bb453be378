#ifndef TESTS_SUPPORT_INTERNAL_H
#define TESTS_SUPPORT_INTERNAL_H

/* Returns `memory`, which the teardown will free. */
void *support_own(void *memory);
void support_free_owned(void);
void support_kill_children(void);

#endif
