#include "job/adapters.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/message.h"
#include "job/caveats.h"

#define BUILD_TREE_BINDIR "/tools/telem"

enum { OPENCL, NVTX, CUDA, VULKAN, PYTHON, TORCH };
enum { LIBRARY_PATH = ADAPTER_COUNT, PYTHON_PATH };
enum joining { ALONE, LAST_IN_LIST, AS_FOLDER, AS_SWITCH };

static const struct adapter {
    const char *name;
    const char *module;
    const char *variable;
    enum joining joining;
} known[ADAPTER_COUNT] = {
    [OPENCL] = {"opencl", "libtelem-opencl.so", "OPENCL_LAYERS", LAST_IN_LIST},
    [NVTX] = {"nvtx", "libtelem-nvtx.so", "NVTX_INJECTION64_PATH", ALONE},
    [CUDA] = {"cuda", "libtelem-cupti.so", "CUDA_INJECTION64_PATH", ALONE},
    [VULKAN] = {"vulkan", "libtelem-vulkan.so", "XDG_CONFIG_DIRS", AS_FOLDER},
    [PYTHON] = {"python", "python/sitecustomize.py", "TELEM_ADAPTER_PYTHON", AS_SWITCH},
    [TORCH] = {"torch", "libtelem-torch.so", "TELEM_ADAPTER_TORCH", AS_SWITCH},
};

/* Appends a folder, which is given from that of `telem`: in a build tree, and once installed. */
static void add_folder(struct text *path, const char *in_build_tree, const char *installed)
{
    char home[PATH_MAX] = "";
    char resolved[PATH_MAX];
    struct text folder = {0};
    size_t tail = strlen(BUILD_TREE_BINDIR);

    if (readlink("/proc/self/exe", home, sizeof(home) - 1) > 0)
        *strrchr(home, '/') = '\0';
    if (strlen(home) >= tail && strcmp(home + strlen(home) - tail, BUILD_TREE_BINDIR) == 0)
        text_format(&folder, "%s/%s", home, in_build_tree);
    else
        text_format(&folder, "%s/%s", home, installed);
    text_format(path, "%s", realpath(folder.data, resolved) ? resolved : folder.data);
    text_free(&folder);
}

static void set_path(struct text *path, const char *file)
{
    text_clear(path);
    add_folder(path, "../adapters", TELEM_BINDIR_TO_LIBDIR "/telemetry");
    text_format(path, "/%s", file);
}

/* For a program that loads the libraries as it runs, as the Rust crate does. */
static char *make_library_setting(void)
{
    struct text setting = {0};
    struct text reader = {0};

    text_format(&setting, "TELEM_LIBRARY_PATH=");
    add_folder(&setting, "../../libtelemetry/record", TELEM_BINDIR_TO_LIBDIR);
    add_folder(&reader, "../../libtelemetry/read", TELEM_BINDIR_TO_LIBDIR);
    if (!strstr(setting.data, reader.data))
        text_format(&setting, ":%s", reader.data);
    text_free(&reader);
    return setting.data;
}

/* NULL if the variable holds one path only, and that is another tool's. */
static char *make_setting(const struct adapter *adapter, const char *value)
{
    const char *variable = adapter->variable;
    const char *present = getenv(variable);
    struct text setting = {0};

    if (!present || !*present)
        text_format(&setting, "%s=%s", variable, value);
    else if (strstr(present, basename(value))) /* a second copy would count everything twice */
        text_format(&setting, "%s=%s", variable, present);
    else if (adapter->joining == LAST_IN_LIST)
        text_format(&setting, "%s=%s:%s", variable, present, value);
    else
        remark("the %s adapter stays off: %s already names %s; unset it to record", adapter->name,
               variable, present);
    return setting.data;
}

/*
 * Vulkan's loader finds an implicit layer under the folders of XDG_CONFIG_DIRS, unless it is given
 * the only places to look. It would warn the program of a layer that VK_INSTANCE_LAYERS names.
 */
static char *make_folder_setting(const struct adapter *adapter, struct text *path)
{
    static const char only_places[] = "VK_IMPLICIT_LAYER_PATH";
    const char *places = getenv(only_places);
    const char *variable = adapter->variable;
    const char *present = getenv(variable);
    struct text setting = {0};

    set_path(path, "");
    if (places) {
        /* An old loader does not know that variable, but then nobody has a reason to set it. */
        variable = only_places;
        present = places;
        set_path(path, "vulkan/implicit_layer.d");
    } else if (!present || !*present) {
        present = "/etc/xdg";
    }
    if (strstr(present, path->data))
        text_format(&setting, "%s=%s", variable, present);
    else
        text_format(&setting, "%s=%s:%s", variable, present, path->data);
    return setting.data;
}

/* First, for Python runs only one sitecustomize. Ours then runs the one that it hides. */
static char *make_python_path_setting(struct text *folder)
{
    const char *present = getenv("PYTHONPATH");
    struct text setting = {0};

    set_path(folder, "python");
    if (!present || !*present)
        text_format(&setting, "PYTHONPATH=%s", folder->data);
    else if (strcspn(present, ":") == folder->length && strstr(present, folder->data) == present)
        text_format(&setting, "PYTHONPATH=%s", present);
    else
        text_format(&setting, "PYTHONPATH=%s:%s", folder->data, present);
    return setting.data;
}

/* `path` is that of the adapter's module, and may be overwritten. */
static char *switch_on(const struct adapter *adapter, struct text *path)
{
    struct text setting = {0};

    if (adapter->joining == AS_FOLDER)
        return make_folder_setting(adapter, path);
    if (adapter->joining != AS_SWITCH)
        return make_setting(adapter, path->data);
    text_format(&setting, "%s=1", adapter->variable);
    return setting.data;
}

/* By the first `length` bytes of `word`; ADAPTER_COUNT if there is none. */
static size_t find_adapter(const char *word, size_t length)
{
    for (size_t i = 0; i < ADAPTER_COUNT; i++)
        if (strlen(known[i].name) == length && strncmp(known[i].name, word, length) == 0)
            return i;
    return ADAPTER_COUNT;
}

static bool parse_list(const char *list, bool *wanted)
{
    if (strcmp(list, "none") == 0)
        return true;
    for (;;) {
        size_t length = strcspn(list, ",");
        size_t i = find_adapter(list, length);

        if (i == ADAPTER_COUNT) {
            fail("--adapters: unknown adapter '%.*s'; list opencl, nvtx, cuda, vulkan, python and "
                 "torch with commas, or say none",
                 (int)length, list);
            return false;
        }
        wanted[i] = true;
        if (!list[length])
            return true;
        list += length + 1;
    }
}

bool adapters_choose(struct adapters *adapters, const char *list)
{
    bool wanted[ADAPTER_COUNT] = {false};
    struct text path = {0};
    bool found = true;

    *adapters = (struct adapters){.listed = list != NULL};
    if (list && !parse_list(list, wanted))
        return false;
    for (size_t i = 0; i < ADAPTER_COUNT && found; i++) {
        if (list && !wanted[i])
            continue;
        set_path(&path, known[i].module);
        if (access(path.data, R_OK) == 0) {
            adapters->settings[i] = switch_on(&known[i], &path);
        } else if (list) {
            fail("the %s adapter is not installed: there is no %s; build libtelemetry where the "
                 "adapter's headers are found",
                 known[i].name, path.data);
            found = false;
        }
    }
    if (adapters->settings[PYTHON] || adapters->settings[TORCH])
        adapters->settings[PYTHON_PATH] = make_python_path_setting(&path);
    adapters->settings[LIBRARY_PATH] = make_library_setting();
    text_free(&path);
    if (!found)
        adapters_free(adapters);
    return found;
}

static void add_to_list(struct text *list, const char *name)
{
    text_format(list, "%s%s", list->length ? ", " : "", name);
}

/* A loader passes over a module in silence if a library that the module needs is missing. */
static bool explain_missing_library(const struct adapter *adapter)
{
    struct text path = {0};
    const char *error;
    bool missing;

    set_path(&path, adapter->module);
    error = dlopen(path.data, RTLD_LAZY) ? NULL : dlerror();
    missing = error && strncmp(error, path.data, path.length) != 0;
    if (missing)
        remark("the %s adapter cannot be loaded: %s; install that library, or add its folder to "
               "LD_LIBRARY_PATH",
               adapter->name, error);
    text_free(&path);
    return missing;
}

/* A loader that has layers must hold the name of their variable. */
static int explain_if_layerless(struct dl_phdr_info *object, size_t size, void *unused)
{
    const char *variable = known[OPENCL].variable;

    (void)size, (void)unused;
    if (!strstr(object->dlpi_name, "/libOpenCL.so"))
        return 0;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
         part++)
        if (part->p_type == PT_LOAD && (part->p_flags & (PF_R | PF_W)) == PF_R &&
            memmem((void *)(object->dlpi_addr + part->p_vaddr), part->p_filesz, variable,
                   strlen(variable)))
            return 0;
    remark("the opencl adapter cannot see OpenCL calls: the loader %s has no layers; put the "
           "folder of ocl-icd's or Khronos's libOpenCL.so.1 first in LD_LIBRARY_PATH",
           object->dlpi_name);
    return 1;
}

static const telem_metric *attachment(const telem_snapshot *snapshot, size_t i)
{
    const telem_label label = {"adapter", known[i].name};

    return telem_snapshot_find(snapshot, TELEM_KIND_GAUGE, "adapter_attached", &label, 1);
}

/* Says why an adapter that was on could not be loaded, if that can be told from here. */
static bool explain_absence(const telem_snapshot *snapshot, size_t i)
{
    /* A program that used a device in another way has probably made no OpenCL call. */
    bool suspect_loader =
        i == OPENCL && !attachment(snapshot, CUDA) && !attachment(snapshot, VULKAN);

    return explain_missing_library(&known[i]) ||
           (suspect_loader && dlopen("libOpenCL.so.1", RTLD_LAZY) &&
            dl_iterate_phdr(explain_if_layerless, NULL));
}

/* The adapter `python` loads no library of ours, so only its findings tell that it was there. */
static bool has_sites(const telem_snapshot *snapshot)
{
    const telem_metric *metric;
    const telem_open_span *span;
    const telem_process *process;
    bool found = false;

    for (size_t i = 0; (metric = telem_snapshot_metric(snapshot, i)); i++)
        found |= metric->by_site != NULL;
    for (size_t i = 0; (span = telem_snapshot_open_span(snapshot, i)); i++)
        found |= span->site != NULL;
    for (size_t i = 0; (process = telem_snapshot_process(snapshot, i)); i++)
        found |= process->failure.exception != NULL;
    return found;
}

void adapters_report(const struct adapters *adapters, const telem_snapshot *snapshot)
{
    struct text attached = {0};
    struct text unused = {0};

    for (size_t i = 0; i < ADAPTER_COUNT; i++) {
        const telem_metric *gauge = attachment(snapshot, i);

        if (i == PYTHON ? has_sites(snapshot) : gauge && gauge->level > 0)
            add_to_list(&attached, known[i].name);
        else if (gauge)
            remark("the %s adapter was loaded but could not attach; its line on the program's "
                   "stderr gives the cause and the way out",
                   known[i].name);
        else if (i != PYTHON && adapters->settings[i] && !explain_absence(snapshot, i))
            add_to_list(&unused, known[i].name);
    }
    if (unused.length)
        remark("adapters attached: %s (not loaded by the program: %s)",
               attached.length ? attached.data : "none", unused.data);
    else if (attached.length)
        remark("adapters attached: %s", attached.data);
    caveats_remark(snapshot);
    text_free(&attached);
    text_free(&unused);
}

void adapters_free(struct adapters *adapters)
{
    for (size_t i = 0; i < ADAPTER_SETTING_COUNT; i++) {
        free(adapters->settings[i]);
        adapters->settings[i] = NULL;
    }
}
