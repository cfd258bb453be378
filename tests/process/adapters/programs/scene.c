#include "scene.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

void scene_fail(const char *condition, const char *file, int line)
{
    fprintf(stderr, "%s:%d: %s does not hold\n", file, line, condition);
    abort();
}

void scene_pause(void)
{
    printf("%d\n", getpid());
    fflush(stdout);
    for (int byte = 0; byte != '\n' && byte != EOF;)
        byte = getchar();
}

void scene_on_other_thread(void *(*function)(void *), void *argument)
{
    pthread_t thread;

    REQUIRE(pthread_create(&thread, NULL, function, argument) == 0);
    REQUIRE(pthread_join(thread, NULL) == 0);
}

/*
 * LeakSanitizer asks this at exit. A fork's child lacks the threads that hold the driver's memory.
 */
int __lsan_is_turned_off(void);
static bool in_child;

int __lsan_is_turned_off(void)
{
    return in_child;
}

void scene_fork_and_exit(void)
{
    int status = -1;
    pid_t child = fork();

    in_child = child == 0;
    if (in_child)
        exit(0);
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}
