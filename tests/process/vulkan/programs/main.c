#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "scenes.h"

/* The leaks of a library that was unloaded could not be told from ours. */
static void keep_loaded(const char *library)
{
    (void)dlopen(library, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

int main(int count, char **words)
{
    const struct scene *lists[] = {dispatch_scenes, copy_scenes,  mapping_scenes,
                                   wait_scenes,     newer_scenes, NULL};

    for (const struct scene **list = lists; *list && count == 2; list++)
        for (const struct scene *scene = *list; scene->name; scene++)
            if (strcmp(scene->name, words[1]) == 0) {
                gpu_open();
                keep_loaded("libvulkan_lvp.so");
                keep_loaded("libVkLayer_khronos_validation.so");
                if (*list != mapping_scenes)
                    gpu_give(gpu.sum.handle);
                scene->play();
                printf("sum %u\n", gpu.sum.words[0]);
                gpu_close();
                return 0;
            }
    fputs("no such scene\n", stderr);
    return 2;
}
