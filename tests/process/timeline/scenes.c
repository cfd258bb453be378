#include "scenes.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

uint64_t scene_number;

void expect(bool holds, const char *what)
{
    if (!holds) {
        (void)fprintf(stderr, "expected %s\n", what);
        exit(1);
    }
}

void tell(const char *key, uint64_t value)
{
    printf("%s %" PRIu64 "\n", key, value);
}

void pause_for_test(void)
{
    puts("ready");
    EXPECT(fflush(stdout) == 0);
    (void)getchar();
}

void run_on_thread(void *(*body)(void *), void *argument)
{
    pthread_t thread;

    EXPECT(pthread_create(&thread, NULL, body, argument) == 0);
    EXPECT(pthread_join(thread, NULL) == 0);
}

telem_span begin_span(const char *name, unsigned flags)
{
    return telem_span_begin_as(telem_timer_register(name, NULL), flags);
}
