#include "cupti/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/adapter.h"

/* What cuptiGetVersion() gives for CUDA 12.0, and will give for 14.0. */
enum { OLDEST_VERSION = 18, TOO_NEW_VERSION = 140000, OLDEST_MAJOR = 12, NEWEST_MAJOR = 13 };

struct cupti cupti;

/* What the libraries that are already loaded tell. */
struct hints {
    char loaded[PATH_MAX];   /* a CUPTI */
    char runtime[PATH_MAX];  /* the folder of the CUDA runtime */
    char packages[PATH_MAX]; /* Python's folder of packages */
    long major;              /* of the CUDA runtime, or 0 */
};

static int take_hints(struct dl_phdr_info *object, size_t size, void *context)
{
    struct hints *hints = context;
    const char *path = object->dlpi_name;
    const char *file = basename(path);
    const char *suffix = strstr(file, ".so.");
    const char *packages = strstr(path, "-packages/");
    bool is_runtime = suffix && strncmp(file, "libcudart", strlen("libcudart")) == 0;

    (void)size;
    if (suffix && !*hints->loaded && strncmp(file, "libcupti", strlen("libcupti")) == 0)
        snprintf(hints->loaded, PATH_MAX, "%s", path);
    if (is_runtime) {
        snprintf(hints->runtime, PATH_MAX, "%.*s", (int)(file - path), path);
        hints->major = strtol(suffix + strlen(".so."), NULL, 10);
    }
    if (packages && (!*hints->packages || strstr(packages, "/nvidia/")))
        snprintf(hints->packages, PATH_MAX, "%.*s-packages", (int)(packages - path), path);
    return 0;
}

static void *open_major(const struct hints *hints, long major)
{
    char wheel[32];
    /* A folder, and a path below it. The empty folder is the dynamic linker's own search. */
    const char *const places[][2] = {
        {*hints->runtime ? hints->runtime : NULL, ""},
        {*hints->packages ? hints->packages : NULL, wheel},
        {*hints->packages ? hints->packages : NULL, "/nvidia/cuda_cupti/lib/"},
        {"", ""},
        {getenv("CUDA_HOME"), "/lib64/"},
        {getenv("CUDA_HOME"), "/extras/CUPTI/lib64/"},
        {CUPTI_FOLDER, "/"},
        {"/usr/local/cuda", "/lib64/"},
        {"/usr/local/cuda", "/extras/CUPTI/lib64/"},
    };
    void *handle = NULL;

    snprintf(wheel, sizeof(wheel), "/nvidia/cu%ld/lib/", major);
    for (size_t index = 0; !handle && index < sizeof(places) / sizeof(*places); index++) {
        char path[2 * PATH_MAX];

        if (!places[index][0])
            continue;
        snprintf(path, sizeof(path), "%s%slibcupti.so.%ld", places[index][0], places[index][1],
                 major);
        handle = dlopen(path, RTLD_NOW);
    }
    return handle;
}

/* Two copies of CUPTI would contend for the driver, so one that the process has comes first. */
static void *open_any(long newest_major)
{
    static struct hints hints;
    const char *chosen = getenv("TELEM_CUPTI");
    void *handle;

    if (dlsym(RTLD_DEFAULT, "cuptiSubscribe"))
        return dlopen(NULL, RTLD_NOW);
    dl_iterate_phdr(take_hints, &hints);
    if (*hints.loaded)
        return dlopen(hints.loaded, RTLD_NOW);
    if (chosen && *chosen)
        return dlopen(chosen, RTLD_NOW);
    handle = hints.major && hints.major <= newest_major ? open_major(&hints, hints.major) : NULL;
    for (long major = newest_major; !handle && major >= OLDEST_MAJOR; major--)
        handle = open_major(&hints, major);
    return handle;
}

/* The name of a call that is missing, or NULL. */
static const char *bind_calls(void *handle)
{
    const char *missing = NULL;

#define BIND(name)                                                                                 \
    cupti.name = (__typeof__(cupti.name))dlsym(handle, "cupti" #name);                             \
    missing = cupti.name ? missing : "cupti" #name;
    CUPTI_CALLS(BIND)
#undef BIND
    cupti.Subscribe_v2 = (__typeof__(cupti.Subscribe_v2))dlsym(handle, "cuptiSubscribe_v2");
    return missing;
}

/* The newest release of CUDA that the process's driver serves; 0 if it has none. */
static long driver_major(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    __typeof__(cuDriverGetVersion) *get_version = NULL;
    int version = 0;

    if (driver)
        get_version = (__typeof__(get_version))dlsym(driver, "cuDriverGetVersion");
    /* This call needs no cuInit(), which has not returned yet. */
    if (!get_version || get_version(&version) != CUDA_SUCCESS)
        return 0;
    return version / 1000;
}

/* The N of its soname, libcupti.so.N; 0 if it is linked into something else. */
static long major_of(const struct link_map *library)
{
    const char *strings = NULL;
    const Elf64_Dyn *soname = NULL;

    for (const Elf64_Dyn *entry = library->l_ld; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_STRTAB)
            strings = (const char *)entry->d_un.d_ptr;
        else if (entry->d_tag == DT_SONAME)
            soname = entry;
    }
    if (!strings || !soname)
        return 0;

    const char *name = strings + soname->d_un.d_val;
    const char *suffix = strstr(name, ".so.");

    if (!suffix || strncmp(name, "libcupti", strlen("libcupti")) != 0)
        return 0;
    return strtol(suffix + strlen(".so."), NULL, 10);
}

bool library_load(void)
{
    long served = driver_major();
    const char *missing;
    uint32_t version = 0;
    Dl_info found = {.dli_fname = "the library"};
    void *library = NULL;

    if (served < OLDEST_MAJOR) {
        adapter_refused(
            "the process has no NVIDIA driver for CUDA 12 or later; upgrade the driver, "
            "or leave cuda out of --adapters");
        return false;
    }

    void *handle = open_any(served < NEWEST_MAJOR ? served : NEWEST_MAJOR);

    if (!handle) {
        adapter_refused("found no CUPTI (%s); install the one of the program's CUDA release, from "
                        "the toolkit or with pip, or name its libcupti.so in TELEM_CUPTI",
                        dlerror());
        return false;
    }
    missing = bind_calls(handle);
    if (cupti.GetVersion)
        dladdr1((void *)cupti.GetVersion, &found, &library, RTLD_DL_LINKMAP);
    cupti.path = found.dli_fname;
    /* Before any call: a CUPTI that cannot initialise may overflow the stack, as 13.2 does. */
    if (library && major_of(library) > served) {
        adapter_refused(
            "%s is for CUDA %ld, and the driver serves only %ld; upgrade the driver, or "
            "name an older CUPTI in TELEM_CUPTI",
            cupti.path, major_of(library), served);
        return false;
    }
    if (cupti.GetVersion)
        cupti.GetVersion(&version);
    if (version >= TOO_NEW_VERSION)
        adapter_refused("%s is the CUPTI of CUDA %u, which is too new for this adapter; upgrade "
                        "libtelemetry",
                        cupti.path, version / 10000);
    else if (version < OLDEST_VERSION || missing)
        adapter_refused("%s is no CUPTI of CUDA 12 or 13%s%s; name one in TELEM_CUPTI", cupti.path,
                        missing ? ", for it lacks " : "", missing ? missing : "");
    else
        return true;
    return false;
}
