/* Prints each path's name and then runs it in counted(), after every first use is behind it. */
#include <stdio.h>

#include "paths.h"

enum { CALLS = 1000, WARM_UP_CALLS = 20000 };

static void repeat(const struct path *path, uint32_t handle, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        path->call(handle, 1000 + i % CALLS * 97);
}

void counted(const struct path *path, uint32_t handle);

__attribute__((noinline)) void counted(const struct path *path, uint32_t handle)
{
    repeat(path, handle, CALLS);
}

int main(void)
{
    for (const struct path *path = paths; path->name; path++) {
        uint32_t handle = path->prepare();

        printf("%s %u %d\n", path->name, handle, CALLS);
        repeat(path, handle, WARM_UP_CALLS);
        counted(path, handle);
    }
    return 0;
}
