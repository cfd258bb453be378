/* Does not link the library: a thread loads a plugin that does, records, unloads it and ends. */
#include <dlfcn.h>
#include <pthread.h>
#include <stddef.h>

static void *use_plugin(void *path)
{
    void *plugin = dlopen(path, RTLD_NOW);
    void (*record)(void) = plugin ? (void (*)(void))dlsym(plugin, "plugin_record") : NULL;

    if (!record)
        return NULL;
    record();
    return dlclose(plugin) == 0 ? path : NULL;
}

int main(int argc, char **argv)
{
    for (int round = 0; round < 3; round++) {
        pthread_t thread;
        void *result = NULL;

        if (argc != 2 || pthread_create(&thread, NULL, use_plugin, argv[1]) != 0 ||
            pthread_join(thread, &result) != 0 || !result)
            return 1;
    }
    return 0;
}
